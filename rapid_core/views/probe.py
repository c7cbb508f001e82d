"""A probe's report in words, and as JSON, SARIF 2.1.0 and Markdown."""

import re
from collections.abc import Iterable
from typing import Any

from rapid_core.probe.report import Flag, ProbeOutcome, ProbeReport, UntestedLine
from rapid_core.text import counted, inert_line, inert_markdown, listed, located
from rapid_core.views.sarif import Result, sarif_log

_MEANINGS = {
    "behaviour-changed": "A test of the base fails on the new code, or no longer runs.",
    "hollow-test": "A new or changed test notices nothing.",
    "special-cased": "New code knows the tests: their inputs, their answers, or their runner.",
    "stub": "New code leaves the work undone, or swallows the error.",
    "weakened": "The change asks less of itself: of its tests, or in what its checks read.",
    "scenario-untested": "An added or modified scenario has no passing test.",
    "not-reproduced": "No test of the bugfix fails on the base's code and passes now.",
    "untested": "A changed line can be broken without any test noticing.",
}
_STATUS_LABELS = {"ran": "ran", "partial": "ran in part", "not_run": "did not run"}
_MOST_MARKDOWN_ROWS = 100


def headline(report: ProbeReport) -> str:
    """It never says "No flags" of what was not tried."""
    short = [f"{p.name} {_STATUS_LABELS[p.status]}" for p in report.probes if p.status != "ran"]
    flags = counted(len(report.flags), "flag")
    if not report.flags:
        flags = "Nothing flagged so far" if short else "No flags"
    untested = f", {counted(len(report.untested), 'untested line')}" if report.untested else ""
    return flags + untested + (f"; {', '.join(short)}" if short else "")


def flag_line(flag: Flag) -> str:
    return inert_line(f"{located(flag.path, flag.line)} {flag.kind} {flag.message}")


def untested_line(line: UntestedLine) -> str:
    return inert_line(f"{located(line.path, line.line)} {line.message}")


def outcome_line(outcome: ProbeOutcome) -> str:
    return inert_line(f"{outcome.name} {_STATUS_LABELS[outcome.status]}. {outcome.note}".strip())


def probe_json(report: ProbeReport) -> dict[str, Any]:
    return {
        "base": report.base,
        "flags": [flag._asdict() for flag in report.flags],
        "untested": [line._asdict() for line in report.untested],
        "scenarios": [row._asdict() | {"tests": list(row.tests)} for row in report.scenarios],
        "probes": [outcome._asdict() for outcome in report.probes],
    }


def probe_sarif(report: ProbeReport) -> dict[str, Any]:
    results = [
        *(Result(f.kind, "warning", f.message, f.path, f.line) for f in report.flags),
        *(Result("untested", "note", u.message, u.path, u.line) for u in report.untested),
    ]
    notices = [outcome_line(outcome) for outcome in report.probes if outcome.status != "ran"]
    return sarif_log(
        "Rapid probe", results, finished=not notices, notices=notices, meanings=_MEANINGS
    )


def probe_markdown(report: ProbeReport, level: int = 2) -> str:
    def section(title: str, rows: Iterable[str], head: str = "") -> str:
        shown = list(rows)
        rest = len(shown) - _MOST_MARKDOWN_ROWS
        more = f"\n\nAnd {rest:,} more." if rest > 0 else ""
        body = "\n".join(shown[:_MOST_MARKDOWN_ROWS])
        return f"{'#' * (level + 1)} {title}\n\n{head}{body}{more}" if shown else ""

    base = f" Compared with `{report.base[:9]}`." if report.base else ""
    flags = (
        f"- **{flag.kind}** {_code(located(flag.path, flag.line))}: {_prose(flag.message)}"
        for flag in report.flags
    )
    untested = (f"- {_code(located(u.path, u.line))}: {_prose(u.message)}" for u in report.untested)
    cells = ((r.requirement, r.scenario, listed(list(r.tests)) or "none") for r in report.scenarios)
    blocks = [
        f"{'#' * level} Probe",
        f"**{headline(report)}.**{base}",
        section("Flags", flags),
        section("Untested lines", untested),
        section(
            "Scenarios",
            (f"| {' | '.join(map(inert_markdown, row))} |" for row in cells),
            "| Requirement | Scenario | Passing tests |\n|---|---|---|\n",
        ),
        section("What ran", (f"- {_prose(outcome_line(each))}" for each in report.probes)),
    ]
    return "\n\n".join(filter(None, blocks))


def _prose(message: str) -> str:
    """A message's quoted code stays code, and the rest becomes text."""
    pieces = enumerate(re.split(r"(?<!`)`([^`]+)`(?!`)", message))
    return "".join(_code(text) if index % 2 else _padded(text) for index, text in pieces)


def _padded(text: str) -> str:
    if not text.strip():
        return text and " "
    return " " * text.startswith(" ") + inert_markdown(text) + " " * text.endswith(" ")


def _code(text: str) -> str:
    return inert_markdown(text) if "`" in text else f"`{inert_line(text)}`"
