"""Dividing a check's results between the agent and the person, and keeping both short."""

import os
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from rapid_core.errors import as_rapid_error
from rapid_core.gates.results import TEST_RULES, Finding, GateResult
from rapid_core.text import counted, inert, inert_line, listed

MOST_CHARACTERS = 4000
NEEDS_THE_PERSON = "Rapid has a problem that is not the agent's to fix."
_MOST_IN_A_LINE = 400
_MOST_LINES_OF_OUTPUT = 30
_SEVERITIES = ("error", "warning", "info")


class Feedback(NamedTuple):
    """What a hook has to say."""

    objection: str = ""
    """The agent must act on this."""
    advice: str = ""
    """The agent should know this, and may go on."""
    notice: str = ""
    """For the person."""


class Section(NamedTuple):
    title: str
    lines: Sequence[str] = ()
    are_findings: bool = True


class ByAudience(NamedTuple):
    agent: list[Section]
    person: list[Section]


def divide(
    results: Iterable[GateResult], is_protected: Callable[[str], bool], base: str
) -> ByAudience:
    """The agent's share is what it can fix. `base` goes before each finding's path."""
    shares, unreached = ByAudience([], []), []
    for result in (result for result in results if result.blocks):
        if not result.reached:
            unreached.append(result.name)
        elif not result.fixable:
            cause, _, output = result.note.partition("\n")
            shares.person.append(_output(f"{result.name} ({result.status}): {cause}", output))
        elif not result.findings:
            shares.agent.append(_output(f"{result.name} failed:", result.note))
        else:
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


def worded(opening: str, sections: Sequence[Section], closing: Sequence[str] = ()) -> str:
    """At most MOST_CHARACTERS, shared evenly between the sections, with a count of the rest."""
    if not sections:
        return clipped("\n".join(closing))
    ending = clipped("\n".join(closing), MOST_CHARACTERS // 2)
    opening = clipped(opening, _MOST_IN_A_LINE * 2)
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


def error_section(error: Exception) -> Section:
    """Rapid's own failure, for the person."""
    detail = traceback.format_exception(error) if os.environ.get("RAPID_DEBUG") else []
    cause, _, remedy = str(as_rapid_error(error)).partition("\n")
    return Section(cause, "".join([*detail, remedy]).splitlines(), are_findings=False)


def clipped(text: str, most: int = MOST_CHARACTERS - 1) -> str:
    text = inert(text[: most + 1])
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _is_barred(finding: Finding, is_protected: Callable[[str], bool]) -> bool:
    """A protected test that fails is mended in the code that it tests, which the agent can do."""
    return finding.rule not in TEST_RULES and bool(finding.path and is_protected(finding.path))


def _by_importance(section: Section) -> Iterable[str]:
    """Findings matter from the first, and a program's output from the last."""
    yield clipped(section.title, _MOST_IN_A_LINE * 2)
    for line in section.lines if section.are_findings else reversed(section.lines):
        yield "  " + clipped(line, _MOST_IN_A_LINE * (1 if section.are_findings else 2))


def _findings(title: str, findings: list[Finding], base: str) -> Section:
    ordered = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    placed = (replace(f, path=_joined(base, f.path)) if f.path else f for f in ordered)
    return Section(inert_line(title), [finding.one_line for finding in placed])


def _joined(base: str, path: str) -> str:
    return os.path.normpath(os.path.join(base, path)) if base else path


def _output(title: str, output: str) -> Section:
    return Section(inert_line(title), output.splitlines()[-_MOST_LINES_OF_OUTPUT:], False)
