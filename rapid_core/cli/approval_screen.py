"""The approval screen, and its prompt.

All text that came from files or from the agent is set behind an indent and folded by us, so that
no line of it can pass for one of Rapid's own.
"""

import contextlib
import difflib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from itertools import chain

from rich.cells import chop_cells

from rapid_core.api.asking import Question
from rapid_core.api.reject import Answer
from rapid_core.cli.output import Line, Style, Styled, fold, mark, render, say, show, wants_colour
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.comments import PlacedComment
from rapid_core.runs.review import Review
from rapid_core.specs.changes import RequirementChange
from rapid_core.text import counted, inert_line, shorten
from rapid_core.views import labels
from rapid_core.views.labels import ATTACHED, attachment_row, file_facts, finding_row
from rapid_core.views.probe import flag_line, headline, untested_line
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.programs import find_program

_MOST_ROWS = 12
_PROMPT_ROWS = 5
_LONGEST_INLINE_DIFF = 40
_LONGEST_PROSE = 300
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}
_OPERATIONS: dict[str, Style] = {"ADDED": "green", "REMOVED": "red"}


def ask(question: Question) -> bool:
    review, phrase = question.review, f"approve {question.name}"
    show(shown := summary(question))
    is_repeat = len(shown) + _PROMPT_ROWS > shutil.get_terminal_size().lines
    views = {"d": lambda: everything(review)}
    offer = "`d` shows the whole diff"
    if since := review.since:
        views["s"] = lambda: diff(since)
        offer = "`s` shows what is new, `d` the whole diff"
    while True:
        show(reminders(question, is_repeat=is_repeat))
        say(Styled(f"{offer}. Anything else leaves it undecided.", "dim"))
        verb = "sign" if question.signed else "confirm"
        answer = read_answer(f"Type `{inert_line(phrase)}` to {verb} > ")
        if answer not in views:
            return answer == phrase
        page(views[answer]())
        is_repeat = True


def reminders(question: Question, *, is_repeat: bool) -> list[Line]:
    """What must be in sight at the prompt. `is_repeat` says that the flags have scrolled away."""
    review, lines = question.review, list[Line]([[]])
    flags = [*map(flag_line, labels.rarest_first(review.probe)), *review.flags]
    counts = [counted(len(flags), "flag")] if flags else []
    if review.probe and review.probe.untested:
        counts.append(counted(len(review.probe.untested), "untested line"))
    if counts:
        end = ":" if is_repeat and flags else " above."
        lines.append([Styled(" and ".join(counts) + end, "yellow")])
    if is_repeat:
        most = max(1, shutil.get_terminal_size().lines // 3)
        lines += map(_one_row, flags[:most])
        if flags[most:]:
            lines.append([Styled(f"  and {len(flags) - most:,} more; `d` shows them", "dim")])
    if question.unsent:
        unsent = counted(len(question.unsent), "draft comment")
        lines += _prose(
            f"{unsent} not sent. Only `rapid approve --reject` sends drafts.", "", "yellow"
        )
    return lines


def confirm_comments(comments: Sequence[PlacedComment]) -> Answer:
    """Show every word that the agent would get."""
    lines: list[Line] = [[Styled("Comments for the agent", "bold")]]
    for number, placed in enumerate(comments, 1):
        lines += [[], *_prose(placed.where(), f"{number}. ", "bold")]
        for line in filter(None, placed.comment.quote.split("\n")):
            lines += fold(line, "   │ ", "   ↳ ", "dim", chop=True)
        for line in placed.comment.text.split("\n"):
            lines += _prose(line, "    ")
    page(lines)
    numbers = {f"drop {index + 1}": index for index in range(len(comments))}
    say()
    say(Styled("`drop N` deletes one. Anything else leaves them as drafts.", "dim"))
    answer = read_answer(f"Type `reject` to send {counted(len(comments), 'comment')} > ")
    return "send" if answer == "reject" else numbers.get(answer, "leave")


def ask_reason() -> str:
    return read_answer("Reason > ")


def read_answer(prompt: str) -> str:
    print(prompt, end="", flush=True)
    return sys.stdin.readline().strip()


def page(lines: list[Line]) -> None:
    """A long diff could scroll out of the terminal's memory unseen."""
    pager = shlex.split(os.environ.get("PAGER", "less"))
    program = find_program(pager[0]) if pager else None
    if len(lines) < shutil.get_terminal_size().lines or not program:
        show(lines)
        return
    text = "".join(render(line, colour=wants_colour(sys.stdout)) + "\n" for line in lines)
    with contextlib.suppress(KeyboardInterrupt):
        options = f"{os.environ.get('LESS', 'FX')} -R"
        subprocess.run(
            [program, *pager[1:]], input=text.encode(), env=os.environ | {"LESS": options}
        )


def summary(question: Question) -> list[Line]:
    title = heading(question.title, question.name, question.mode, question.base)
    unsent = [row for text in question.unsent for row in _prose(shorten(text, _LONGEST_PROSE))]
    body = review_lines(question.review, "`d` shows them")
    return [title, *body, *_section("Draft comments, not sent", unsent)]


def heading(title: str, name: str, mode: str | None, base: str | None) -> Line:
    context = ", ".join(filter(None, (mode, base and f"from {base[:9]}")))
    return [
        Styled(inert_line(f"{title}: {name}"), "bold"),
        Styled(context and f"  {context}", "dim"),
    ]


def review_lines(review: Review, rest: str) -> list[Line]:
    """Enough to decide from: what it is, what is suspect, and what is new since last time.

    `rest` says where to find what a list leaves out.
    """
    first_rows = partial(_first_rows, rest=rest)
    only_news = review.since is not None and review.rest_is_approved
    lines = (
        _prose(shorten(review.purpose, _LONGEST_PROSE)) if review.purpose and not only_news else []
    )
    lines += _section("Feedback", [line for text in review.feedback for line in _prose(text)])
    for title, rows in _probe_rows(review.probe, _LONGEST_PROSE).items():
        lines += _section(title, first_rows(rows))
    flags = [line for flag in review.flags for line in _warning(shorten(flag, _LONGEST_PROSE))]
    lines += _section("Other flags" if review.is_of_work else "Flags", flags)
    findings = [_warning(finding_row(found, _LONGEST_PROSE)) for found in review.findings]
    lines += _section("Findings", first_rows(findings))
    lines += _section("Gates", _gates(review))
    lines += _section(
        "Receipts", first_rows([_prose(labels.receipt_row(r)) for r in review.receipts])
    )
    attachments = [_prose(attachment_row(file, _LONGEST_PROSE)) for file in review.attachments]
    lines += _section(ATTACHED, first_rows(attachments))
    lines += _section(labels.LEFT_OUT, first_rows(list(map(_prose, review.left_out))))
    if review.since is not None:
        title = "Not covered by a receipt" if review.receipts else "Changed since you last decided"
        unchanged: list[Line] = [[Styled("  Nothing.", "dim")]]
        lines += _section(title, first_rows(_files(review.since)) or unchanged)
    if only_news:
        return lines
    first_reading = not review.is_of_work and review.since is None
    requirements = _requirements(review.requirements, whole=first_reading)
    lines += _section("Requirements", first_rows(requirements))
    if not review.is_of_work:
        lines += _section("Tasks", first_rows([_prose(f"{t.id} {t.title}") for t in review.tasks]))
    files = _files(review.files, inline=not review.tasks and review.since is None)
    return lines + _section(f"Files: {_totals(review.files)}", first_rows(files))


def everything(review: Review) -> list[Line]:
    """The whole diff, after each list that the summary may have cut short."""
    lists = {
        **_probe_rows(review.probe, None),
        "Other flags": [_warning(flag) for flag in review.flags],
        "Findings": [_warning(finding_row(found)) for found in review.findings],
        ATTACHED: [_prose(attachment_row(file)) for file in review.attachments],
        labels.LEFT_OUT: list(map(_prose, review.left_out)),
        "Tasks": [_prose(f"{task.id} {task.title}") for task in review.tasks],
        "Requirements": [_requirement(change, whole=True) for change in review.requirements],
    }
    sections = (_section(title, list(chain(*rows))) for title, rows in lists.items())
    return [*chain(*sections), *diff(review.files)]


def diff(files: Sequence[FileDiff]) -> list[Line]:
    lines: list[Line] = []
    for file in files:
        lines += [[], *_fold(file.path, "── ", "bold"), *_file_diff(file)]
    return lines


def _section(title: str, body: list[Line]) -> list[Line]:
    return [[], [Styled(title, "bold")], *body] if body else []


def _first_rows(rows: Sequence[list[Line]], rest: str) -> list[Line]:
    lines = [line for row in rows[:_MOST_ROWS] for line in row]
    if len(rows) > _MOST_ROWS:
        lines.append([Styled(f"  and {len(rows) - _MOST_ROWS:,} more; {rest}", "dim")])
    return lines


def _probe_rows(probe: ProbeReport | None, most: int | None) -> dict[str, list[list[Line]]]:
    if probe is None:
        return {}
    flags = labels.rarest_first(probe)
    notes = dict.fromkeys(outcome.note for outcome in probe.probes if outcome.status != "ran")
    summary = _prose(f"{headline(probe)}.", style="yellow" if notes else "")
    summary += [line for note in notes for line in _prose(shorten(note, most), style="dim")]
    return {
        "Probe": [summary, *(_warning(shorten(flag_line(flag), most)) for flag in flags)],
        "Untested lines": [_prose(shorten(untested_line(u), most)) for u in probe.untested],
        "Scenarios and their passing tests": [
            _prose(labels.scenario_row(row), "  ✓ " if row.tests else "  ✗ ")
            for row in sorted(probe.scenarios, key=lambda row: bool(row.tests))
        ],
    }


def _gates(review: Review) -> list[Line]:
    width = max(map(len, [*(gate.name for gate in review.gates), *review.without_signoff, ""]))
    lines: list[Line] = [
        ["  ", mark(g.status, labels.gate_tone(g)), f" {g.name:<{width}}  {labels.gate_label(g)}"]
        for g in review.gates
    ]
    for name in review.gates_not_run:
        lines.append([Styled(f"  · {name:<{width}}  not run on this content", "dim")])
    if review.without_signoff:
        lines += _prose("There is no sign-off here. `rapid verify` runs the gates.", style="dim")
    for gate, reason in review.waived.items():
        lines += _warning(f"{gate} is waived: {reason}")
    for test in review.reproduced_by[:3]:
        lines += _prose(f"{labels.REPRODUCED}: {test}")
    for test in review.once_failed[:3]:
        lines += _prose(f"{labels.ONCE_FAILED}: {test}")
    return lines


def _one_row(flag: str) -> Line:
    width = max(20, shutil.get_terminal_size().columns - 5)
    first, *rest = chop_cells(inert_line(flag), width)
    return [Styled(f"  ! {first}{'…' if rest else ''}", "yellow")]


def _warning(text: str) -> list[Line]:
    return _prose(text, "  ! ", "yellow")


def _requirements(changes: Sequence[RequirementChange], *, whole: bool) -> list[list[Line]]:
    lines = [line for change in changes for line in _requirement(change, whole=True)]
    if whole and len(lines) <= _LONGEST_INLINE_DIFF:
        return [lines]
    return [_requirement(change, whole=False) for change in changes]


def _requirement(change: RequirementChange, *, whole: bool) -> list[Line]:
    style = _OPERATIONS.get(change.operation, "yellow")
    lines = _prose(labels.requirement_row(change), style=style)
    if whole:
        before, after = (
            (text or "").strip().split("\n")[1:] for text in (change.before, change.after)
        )
        body = list(difflib.unified_diff(before, after, lineterm=""))[3:]
        lines += [line for text in body if text[1:].strip() for line in _diff_line(text)]
    return lines


def _files(files: Sequence[FileDiff], *, inline: bool = True) -> list[list[Line]]:
    rows = [_prose(f"{file.path}  {file_facts(file)}") for file in files]
    if inline and sum(len(file.lines) for file in files) <= _LONGEST_INLINE_DIFF:
        rows = [row + _diff_lines(file) for row, file in zip(rows, files, strict=True)]
    return rows


def _totals(files: Sequence[FileDiff]) -> str:
    added, removed = sum(len(f.added) for f in files), sum(len(f.removed) for f in files)
    return f"{len(files):,} changed, +{added:,} -{removed:,}"


def _file_diff(file: FileDiff) -> list[Line]:
    if file.lines:
        remark: list[Line] = [[Styled(f"    ({file.remark})", "yellow")]] if file.remark else []
        return remark + _diff_lines(file)
    what = "binary or too large to show" if file.hidden else file.remark or "no lines differ"
    return [[Styled(f"    ({what})", "dim")]]


def _diff_lines(file: FileDiff) -> list[Line]:
    return [line for text in file.lines for line in _diff_line(text)]


def _diff_line(text: str) -> list[Line]:
    sign = text[:1]
    if sign == "@":
        return _fold(text, "  ", "cyan")
    return _fold(text[1:].expandtabs(4), f"  {sign} ", _DIFF_STYLES.get(sign, ""))


def _fold(text: str, margin: str, style: Style) -> list[Line]:
    return fold(text, margin, "  ↳ ", style, chop=True)


def _prose(text: str, margin: str = "  ", style: Style = "") -> list[Line]:
    return fold(text, margin, "    ", style, chop=True)
