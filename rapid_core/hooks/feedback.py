"""Dividing a check's results between the agent and the person, and keeping both short."""

import os
import textwrap
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from rapid_core.errors import as_rapid_error
from rapid_core.hooks.events import Reply
from rapid_core.text import counted, inert, inert_line, listed

if TYPE_CHECKING:  # A turn that changed nothing has no results, and should not wait for this.
    from rapid_core.gates.results import Finding, GateResult

MOST_CHARACTERS = 4000
NEEDS_THE_PERSON = "Rapid has a problem that is not the agent's to fix."
_MOST_IN_A_LINE = 400
_MOST_LINES_OF_OUTPUT = 30
_MOST_OF_ONE_CAUSE = 3
_SEVERITIES = ("error", "warning", "info")


class FeedbackSection(NamedTuple):
    title: str
    lines: Sequence[str] = ()
    are_findings: bool = True


class ByAudience(NamedTuple):
    agent: list[FeedbackSection]
    person: list[FeedbackSection]


def divide(
    results: Iterable["GateResult"], is_protected: Callable[[str], bool], base: str
) -> ByAudience:
    """Give the agent the failures that it can fix, and the person the rest.

    `base` goes before each finding's path. A gate that only repeats another is left out.
    """
    shares, unreached, said = ByAudience([], []), [], set["Finding"]()
    for result in (result for result in results if result.blocks):
        if not result.reached:
            unreached.append(result.name)
        elif not result.fixable:
            cause, _, output = result.note.partition("\n")
            shares.person.append(_output(f"{result.name} ({result.status}): {cause}", output))
        elif not result.findings:
            shares.agent.append(_output(f"{result.name} failed:", result.note))
        elif result.note or not said.issuperset(result.findings):
            said.update(f for f in result.findings if f.line and not f.test)
            barred = [f for f in result.findings if _is_barred(f, is_protected)]
            free = [f for f in result.findings if not _is_barred(f, is_protected)]
            if barred:
                title = f"{result.name}, in protected files (fix them, or run `rapid baseline`):"
                shares.person.append(_findings(title, barred, base))
            if not barred or any(finding.severity != "info" for finding in free):
                shares.agent.append(_findings(f"{result.name}:", free, base))
                if result.note:
                    cause, _, output = result.note.partition("\n")
                    shares.agent.append(_output(f"{result.name}: {cause}", output))
    if unreached:
        names = listed(unreached, most=30)
        cause = f"The hook's time ran out before these gates: {names}."
        remedy = "Run `rapid check` for their results, or raise the hook's `timeout`."
        shares.person.append(_output(cause, remedy))
    return shares


def compose(opening: str, sections: Sequence[FeedbackSection], closing: Sequence[str] = ()) -> str:
    """Write a message of at most MOST_CHARACTERS, shared evenly, with a count of the rest."""
    if not sections:
        return clip("\n".join(closing))
    ending = clip("\n".join(closing), MOST_CHARACTERS // 2)
    opening = clip(opening, _MOST_IN_A_LINE * 2)
    room = MOST_CHARACTERS - len(opening) - len(ending) - 100  # The count needs a line too.
    shown: list[list[str]] = [[] for _ in sections]
    for row in zip_longest(*(_by_importance(section) for section in sections)):
        for lines, line in zip(shown, row, strict=True):
            if line is not None and (room := room - len(line) - 1) > 0:
                lines.append(line)
        if room <= 0:
            break
    body, left_out = [], 0
    for section, lines in zip(sections, shown, strict=True):
        body += lines if section.are_findings else [*lines[:1], *reversed(lines[1:])]
        left_out += len(section.lines) - len(lines[1:]) if section.are_findings else not lines
    if left_out:
        body.append(f"... and {counted(left_out, 'more finding')}; see `rapid check --json`.")
    return "\n".join(filter(None, [opening, *body, ending]))


def join_replies(replies: Sequence[Reply]) -> Reply:
    """Make one reply of the checks' replies for several worktrees. Each gets an equal share."""

    def join(texts: Iterable[str]) -> str:
        said = list(dict.fromkeys(filter(None, texts)))
        return "\n".join(clip(text, MOST_CHARACTERS // len(said) - 1) for text in said)

    notice = join(reply.notice for reply in replies)
    if any(reply.objection for reply in replies):
        return Reply(join(reply.objection or reply.advice for reply in replies), notice=notice)
    return Reply(advice=join(reply.advice for reply in replies), notice=notice)


def error_reply(error: Exception) -> Reply:
    return Reply(notice=compose(NEEDS_THE_PERSON, [error_section(error)]))


def error_section(error: Exception) -> FeedbackSection:
    """Rapid's own failure, for the person."""
    detail = traceback.format_exception(error) if os.environ.get("RAPID_DEBUG") else []
    cause, _, remedy = str(as_rapid_error(error)).partition("\n")
    return FeedbackSection(cause, "".join([*detail, remedy]).splitlines(), are_findings=False)


def clip(text: str, most: int = MOST_CHARACTERS - 1) -> str:
    text = inert(text[: most + 1])
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _is_barred(finding: "Finding", is_protected: Callable[[str], bool]) -> bool:
    """Whether the guard keeps the agent from the fix. A failing test is mended in other code."""
    from rapid_core.gates.results import TEST_RULES

    return finding.rule not in TEST_RULES and bool(finding.path and is_protected(finding.path))


def _by_importance(section: FeedbackSection) -> Iterable[str]:
    """Its lines: findings from the first, and a program's output from the last."""
    yield clip(section.title, _MOST_IN_A_LINE * 2)
    for line in section.lines if section.are_findings else reversed(section.lines):
        yield "  " + clip(line, _MOST_IN_A_LINE * (1 if section.are_findings else 2))


def _findings(title: str, findings: list["Finding"], base: str) -> FeedbackSection:
    ordered = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    causes: dict[object, list[Finding]] = {}
    for found in ordered:
        rebased = replace(found, path=_join_path(base, found.path)) if found.path else found
        causes.setdefault((found.rule, found.cause or found.message), []).append(rebased)
    lines = [line for alike in causes.values() for line in _one_cause(alike)]
    return FeedbackSection(inert_line(title), lines)


def _one_cause(findings: list["Finding"]) -> list[str]:
    """A line for each of a few findings. Of many, the first, and where the others are."""
    if len(findings) <= _MOST_OF_ONE_CAUSE:
        return [finding.one_line for finding in findings]
    first, *rest = findings
    intro = f"  The same cause, {len(rest):,} more times:"
    if first.cause:  # One fix will mend all these tests.
        names = [found.test or next(iter(found.files), "") for found in rest]
        return [first.one_line, f"{intro} {listed(names, _MOST_OF_ONE_CAUSE)}"]
    places = ", ".join(inert_line(found.place) for found in rest)
    return [
        first.one_line,
        *textwrap.wrap(
            f"{intro} {places}", _MOST_IN_A_LINE, subsequent_indent="  ", break_on_hyphens=False
        ),
    ]


def _join_path(base: str, path: str) -> str:
    return os.path.normpath(os.path.join(base, path)).replace(os.sep, "/") if base else path


def _output(title: str, output: str) -> FeedbackSection:
    return FeedbackSection(inert_line(title), output.splitlines()[-_MOST_LINES_OF_OUTPUT:], False)
