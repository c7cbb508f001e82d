"""The approval screen.

All text that came from files or from the agent is set behind an indent and folded by us, so that
no line of it can pass for one of Rapid's own.
"""

import difflib
from collections.abc import Sequence
from itertools import chain

from rapid_core.api.approve import Question
from rapid_core.cli.folding import fold
from rapid_core.cli.output import Line, Style, Styled, mark
from rapid_core.runs.diffs import FileDiff
from rapid_core.runs.review import Review
from rapid_core.specs.changes import RequirementChange
from rapid_core.text import inert_line, shorten
from rapid_core.views.labels import gate_label, gate_tone
from rapid_core.views.review import (
    ATTACHED,
    REPRODUCED,
    attachment_row,
    file_facts,
    finding_row,
    requirement_row,
)

_MOST_ROWS = 12
_LONGEST_INLINE_DIFF = 40
_LONGEST_PROSE = 300
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}
_OPERATIONS: dict[str, Style] = {"ADDED": "green", "REMOVED": "red"}


def summary(question: Question) -> list[Line]:
    """Enough to decide from: what it is, what is suspect, and what is new since last time."""
    review = question.review
    base = f", from {question.base[:9]}" if question.base else ""
    context = f"  {question.mode}{base}" if question.mode else ""
    lines: list[Line] = [
        [Styled(inert_line(f"{question.title}: {question.name}"), "bold"), Styled(context, "dim")]
    ]
    only_news = review.since is not None and review.rest_is_approved
    if review.purpose and not only_news:
        lines += _prose(shorten(review.purpose, _LONGEST_PROSE))
    lines += _section("Your feedback", [line for text in review.feedback for line in _prose(text)])
    flags = [line for flag in review.flags for line in _warning(shorten(flag, _LONGEST_PROSE))]
    if flags or review.gates:
        lines += _section("Weakening", flags or [[Styled("  None seen.", "dim")]])
    findings = [_warning(finding_row(found, _LONGEST_PROSE)) for found in review.findings]
    lines += _section("Findings", _bounded(findings))
    lines += _section("Gates", _gates(review))
    attachments = [_prose(attachment_row(file, _LONGEST_PROSE)) for file in review.attachments]
    lines += _section(ATTACHED, _bounded(attachments))
    if review.since is not None:
        unchanged: list[Line] = [[Styled("  Nothing.", "dim")]]
        lines += _section("Changed since you last decided", _files(review.since) or unchanged)
    if only_news:
        return lines
    first_reading = not review.gates and review.since is None
    lines += _section("Requirements", _requirements(review.requirements, whole=first_reading))
    if not review.gates:
        lines += _section("Tasks", _bounded([_prose(f"{t.id} {t.title}") for t in review.tasks]))
    inline = not review.tasks and review.since is None
    return lines + _section(f"Files: {_totals(review.files)}", _files(review.files, inline=inline))


def everything(review: Review) -> list[Line]:
    """The whole diff, after each list that the summary may have cut short."""
    lists = {
        "Weakening": [_warning(flag) for flag in review.flags],
        "Findings": [_warning(finding_row(found)) for found in review.findings],
        ATTACHED: [_prose(attachment_row(file)) for file in review.attachments],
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


def _bounded(rows: Sequence[list[Line]]) -> list[Line]:
    lines = [line for row in rows[:_MOST_ROWS] for line in row]
    if len(rows) > _MOST_ROWS:
        lines.append([Styled(f"  and {len(rows) - _MOST_ROWS:,} more; `d` shows them", "dim")])
    return lines


def _gates(review: Review) -> list[Line]:
    width = max((len(gate.name) for gate in review.gates), default=0)
    lines: list[Line] = [
        ["  ", mark(g.status, gate_tone(g)), f" {g.name:<{width}}  {gate_label(g)}"]
        for g in review.gates
    ]
    for gate, reason in review.waived.items():
        lines += _warning(f"{gate} is waived: {reason}")
    for test in review.reproduced_by[:3]:
        lines += _prose(f"{REPRODUCED}: {test}")
    return lines


def _warning(text: str) -> list[Line]:
    return _prose(text, "  ! ", "yellow")


def _requirements(changes: Sequence[RequirementChange], *, whole: bool) -> list[Line]:
    lines = [line for change in changes for line in _requirement(change, whole=True)]
    if whole and len(lines) <= _LONGEST_INLINE_DIFF:
        return lines
    return _bounded([_requirement(change, whole=False) for change in changes])


def _requirement(change: RequirementChange, *, whole: bool) -> list[Line]:
    style = _OPERATIONS.get(change.operation, "yellow")
    lines = _prose(requirement_row(change), style=style)
    if whole:
        before, after = (
            (text or "").strip().split("\n")[1:] for text in (change.before, change.after)
        )
        body = list(difflib.unified_diff(before, after, lineterm=""))[3:]
        lines += [line for text in body if text[1:].strip() for line in _diff_line(text)]
    return lines


def _files(files: Sequence[FileDiff], *, inline: bool = True) -> list[Line]:
    rows = [_prose(f"{file.path}  {file_facts(file)}") for file in files]
    if inline and sum(len(file.lines) for file in files) <= _LONGEST_INLINE_DIFF:
        rows = [row + _diff_lines(file) for row, file in zip(rows, files, strict=True)]
    return _bounded(rows)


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
