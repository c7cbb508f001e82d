"""What the agent does in a session, derived from two releases of a project."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchmarks.timing import WrongAnswer

Files = Mapping[str, str]

_IMPORT = re.compile(r"\s*$|import |from \S+ import ")
_COMMENTS = {".py": "#", ".ts": "//"}


class Edit(NamedTuple):
    path: str
    old: str
    """Empty for a new file."""
    new: str
    everywhere: bool = False

    def applied_to(self, text: str) -> str:
        if text.count(self.old) != 1 and not self.everywhere:
            raise WrongAnswer(f"{self.path} does not have this exactly once:\n{self.old}")
        return text.replace(self.old, self.new)


class Read(NamedTuple):
    path: str


class Shell(NamedTuple):
    command: str

    @property
    def is_for_rapid(self) -> bool:
        return self.command.startswith("rapid ")


Call = Edit | Read | Shell


class Slip(NamedTuple):
    """A way to get a new line wrong."""

    right: str
    wrong: str
    sign: str
    """What any report of it says."""


class Mistake(NamedTuple):
    sign: str
    fix: Edit


class Reply(NamedTuple):
    """The tool calls of one reply of the model's, and the mistake that they make."""

    calls: Sequence[Call]
    mistake: Mistake | None = None


class Turn(NamedTuple):
    prompt: str
    replies: Sequence[Reply]
    approval: str = ""
    """What the person approves afterwards."""


class Change(NamedTuple):
    """The part of a release that a session builds, and how the agent goes wrong."""

    sources: Sequence[str]
    tests: Sequence[str]
    docs: Sequence[str]
    rename: tuple[str, str]
    slips: Sequence[Slip]
    """Made while the sources are written: one for the linter, and one for the type checker."""
    bug: Slip
    """Made in a turn of its own. Only the tests notice it."""


def session(change: Change, before: Files, after: Files, run_tests: str) -> list[Turn]:
    """Five turns: the feature, a question, a later bug, a rename, and the docs."""
    look = Reply([Read(path) for path in change.sources if path in before])
    feature = [
        *write(change.sources, before, after, change.slips),
        *write(change.tests, before, after),
        Reply([Shell(run_tests)]),
    ]
    built = {**before, **{path: after[path] for path in (*change.sources, *change.tests)}}
    docs = [call for reply in write(change.docs, before, after) for call in reply.calls]
    return [
        Turn("Build the feature, with tests.", [look, *feature]),
        Turn("What did you change?", [Reply([Shell("git diff --stat")])]),
        Turn("Simplify the new condition.", [look, _add_bug(change, before, after)]),
        Turn("Rename it.", [Reply([Shell("git status")]), _rename(*change.rename, built)]),
        Turn("Document the feature.", [Reply([Read(p) for p in change.docs]), Reply(docs)]),
    ]


def write(
    paths: Sequence[str], before: Files, after: Files, slips: Sequence[Slip] = ()
) -> list[Reply]:
    """A reply for each hunk, file by file. Each slip spoils the first hunk that it fits."""
    replies, unmade = [], list(slips)
    for path in paths:
        text = before.get(path, "")
        for step in _steps(text, after[path]):
            spoiled = ((slip, _spoil(text, step, slip)) for slip in unmade)
            slip, wrong = next(((s, wrong) for s, wrong in spoiled if wrong), (None, step))
            mistake = slip and Mistake(slip.sign, _edit_between(path, wrong, step))
            replies.append(Reply([_edit_between(path, text, wrong)], mistake))
            unmade, text = [other for other in unmade if other != slip], step
    if unmade:
        raise WrongAnswer(f"No new line has {unmade[0].right!r}.")
    return replies


def _steps(before: str, after: str) -> Iterator[str]:
    """The text after each of git's hunks: those of imports first, then from the top down."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    groups = difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes()
    hunks = [[opcode[1:] for opcode in group if opcode[0] != "equal"] for group in groups]

    def is_import(hunk: list[tuple[int, int, int, int]]) -> bool:
        return all(_IMPORT.match(line) for a, b, c, d in hunk for line in (*old[a:b], *new[c:d]))

    done = []
    for hunk in sorted(hunks, key=is_import, reverse=True):
        done += hunk
        lines = list(old)
        for a, b, c, d in sorted(done, reverse=True):
            lines[a:b] = new[c:d]
        yield "".join(lines)


def _edit_between(path: str, before: str, after: str) -> Edit:
    """The lines that differ, with as many around them as it takes to name one place."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    differing = [block for block in blocks if block[0] != "equal"]
    head, tail = differing[0][1], len(old) - differing[-1][2]
    while before.count("".join(old[head : len(old) - tail])) != 1:
        head, tail = max(head - 1, 0), max(tail - 1, 0)
    return Edit(path, "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail]))


def _spoil(before: str, after: str, slip: Slip) -> str | None:
    """`after`, with the slip in the first new line that it fits."""
    lines, old = after.splitlines(keepends=True), set(before.splitlines(keepends=True))
    for number, line in enumerate(lines):
        if slip.right in line and line not in old:
            lines[number] = line.replace(slip.right, slip.wrong, 1)
            return "".join(lines)
    return None


def _add_bug(change: Change, before: Files, after: Files) -> Reply:
    """The fix adds a comment, since the content that passed before would need no run."""
    for path in change.sources:
        if wrong := _spoil(before.get(path, ""), after[path], change.bug):
            bug = _edit_between(path, after[path], wrong)
            mended = f"{bug.old.rstrip()}  {_COMMENTS[path[-3:]]} As it was.\n"
            return Reply([bug], Mistake(change.bug.sign, Edit(path, bug.new, mended)))
    raise WrongAnswer(f"No new line has {change.bug.right!r}.")


def _rename(old: str, new: str, files: Files) -> Reply:
    """One batch, with an edit for each file of code that has the name."""
    paths = [p for p in sorted(files) if p.endswith(tuple(_COMMENTS)) and old in files[p]]
    return Reply([Edit(path, old, new, everywhere=True) for path in paths])
