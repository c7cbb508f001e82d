"""The probe's place in a run: what to ask of it, and what to show when it has not run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from rapid_core.config.models import Config, argv
from rapid_core.gates.results import GateResult
from rapid_core.probe.report import Flag, FlagKind, ProbeOutcome, ProbeReport
from rapid_core.probe.request import ChangedScenario, ProbeRequest
from rapid_core.runs.approvals.statements import Decision
from rapid_core.runs.context import RunContext
from rapid_core.specs.changes import requirement_changes
from rapid_core.specs.model import parse_spec
from rapid_core.specs.tree import SpecTree
from rapid_core.text import listed
from rapid_core.workspace.diffs import FileDiff

if TYPE_CHECKING:
    from rapid_core.probe.reading.flags import StaticFlags

ReadFlags = Callable[[Sequence[FileDiff], list[list[str]]], "StaticFlags"]
_NOT_RUN = "The tests run in `rapid probe`, or after a good sign-off of this content."


def probe_request(context: RunContext, results: Sequence[GateResult] = ()) -> ProbeRequest:
    change = context.change
    return ProbeRequest(
        context.base,
        scenarios=list(changed_scenarios(change.tree, change.folder, context.project.prefix)),
        bugfix=context.run.mode == "bugfix",
        results=results,
        left_out=context.left_out,
    )


def changed_scenarios(tree: SpecTree, folder: str, prefix: str = "") -> Iterator[ChangedScenario]:
    """The scenarios that the change adds, or words otherwise than the approved spec."""
    for entry in requirement_changes(tree, folder):
        if entry.operation in ("ADDED", "MODIFIED"):
            before = {name: words for name, _, words in _scenarios(entry.before)}
            for name, offset, words in _scenarios(entry.after):
                if before.get(name) != words:
                    path = prefix + entry.path
                    yield ChangedScenario(entry.name, name, path, entry.line + offset)


def probe_to_show(
    stored: ProbeReport | None,
    files: Sequence[FileDiff],
    config: Config,
    prefix: str,
    read: ReadFlags | None = None,
) -> ProbeReport:
    """A sign-off's report, which is of one project's files; the others are only read.

    Reading runs none of the code.
    """
    unread = [file for file in files if stored is None or not file.path.startswith(prefix)]
    if stored and not unread:
        return stored
    from rapid_core.probe.reading.flags import read_flags

    commands = [argv(gate.command) for gate in config.gates.values() if gate.command]
    found = (read or read_flags)(unread, commands)
    flags = (*found.flags, *found.expectations)
    if stored:
        return replace(stored, flags=(*stored.flags, *flags))
    note = f"Not read: {listed(list(found.unread))}." if found.unread else ""
    outcomes = (
        ProbeOutcome("reading", "partial" if note else "ran", note),
        *(ProbeOutcome(name, "not_run", _NOT_RUN) for name in ("base-tests", "mutants")),
    )
    return ProbeReport("", flags, probes=outcomes)


def with_signed_flags(report: ProbeReport, finals: Iterable[Decision]) -> ProbeReport:
    """Add the flags that earlier approvals of this work were given in spite of."""
    flags, seen = list(report.flags), {flag[:3] for flag in report.flags}
    for final in finals:
        for entry in final.evidence("flag"):
            kind, path, line = entry.get("flag", ""), entry.get("path"), entry.get("line")
            is_placed = isinstance(path, str) and isinstance(line, int | None)
            if kind in get_args(FlagKind) and is_placed and (kind, path, line) not in seen:
                flags.append(
                    Flag(kind, str(path), line, f"{final.author} approved in spite of it.")
                )
    return replace(report, flags=tuple(flags))


def _scenarios(requirement: str | None) -> Iterator[tuple[str, int, list[str]]]:
    """Each scenario's name, how many lines below the requirement's it lies, and its words."""
    text = f"## Requirements\n{requirement or ''}"
    lines = text.split("\n")
    for block in parse_spec(text).requirements:
        for scenario in block.scenarios:
            words = " ".join(lines[scenario.line : scenario.end]).split()
            yield scenario.name, scenario.line - block.line, words
