"""Asking the person, on their terminal."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys

from rapid_core.api.approve import Question
from rapid_core.cli import approval_screen
from rapid_core.cli.output import Line, Styled, render, say, show, wants_colour
from rapid_core.text import counted, inert_line


def ask(question: Question) -> bool:
    review, phrase = question.review, f"approve {question.name}"
    show(approval_screen.summary(question))
    views = {"d": lambda: approval_screen.everything(review)}
    offer = "`d` shows the whole diff"
    if since := review.since:
        views["s"] = lambda: approval_screen.diff(since)
        offer = "`s` shows what is new, `d` the whole diff"
    while True:
        say()
        if review.flags:
            say(Styled(f"{counted(len(review.flags), 'weakening flag')} above.", "yellow"))
        say(Styled(f"{offer}. Anything else leaves it undecided.", "dim"))
        verb = "sign" if question.signed else "confirm"
        answer = _read(f"Type `{inert_line(phrase)}` to {verb} > ")
        if answer not in views:
            return answer == phrase
        _page(views[answer]())


def ask_reason() -> str:
    return _read("Reason > ")


def _read(prompt: str) -> str:
    print(prompt, end="", flush=True)
    return sys.stdin.readline().strip()


def _page(lines: list[Line]) -> None:
    """A long diff could scroll out of the terminal's memory unseen."""
    pager = shlex.split(os.environ.get("PAGER", "less"))
    if len(lines) < shutil.get_terminal_size().lines or not pager or not shutil.which(pager[0]):
        show(lines)
        return
    text = "".join(render(line, colour=wants_colour(sys.stdout)) + "\n" for line in lines)
    with contextlib.suppress(KeyboardInterrupt):
        options = f"{os.environ.get('LESS', 'FX')} -R"
        subprocess.run(pager, input=text.encode(), env=os.environ | {"LESS": options})
