"""`rapid check` and `rapid baseline`."""

import argparse
import functools

import anyio

from rapid_core.api.baseline import BaselineOutcome, GateBaseline, record_baseline
from rapid_core.api.check import check, probe_at_signoff
from rapid_core.cli.check_report import details, progress, report_lines
from rapid_core.cli.output import Line, Styled, paragraphs, reply
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.text import counted, inert_line
from rapid_core.views.check import report_json, report_sarif
from rapid_core.views.probe import headline, probe_json
from rapid_core.workspace.project import BASELINE_FILE, find_project


def run_check(args: argparse.Namespace) -> int:

    args.json = args.json or args.format == "json"  # So that an error is JSON too.
    project = find_project(args.directory)
    request = CheckRequest(
        profile=args.profile,
        gates=args.gate,
        paths=[str((args.directory / path).absolute()) for path in args.path],
        exclude_spec=args.exclude_spec,
        fail_fast=args.fail_fast,
        no_cache=args.no_cache,
        signoff=args.signoff,
    )
    with progress() as observer:
        report = anyio.run(check, project, request, observer)
    probe, lines = probe_at_signoff(project) if args.signoff else None, report_lines(report)
    if probe:
        lines += paragraphs(f"Probe: {headline(probe)}.")
    if args.format == "sarif" and not args.json:
        args.json, as_json = True, report_sarif(report, project.prefix)
    else:
        as_json = report_json(report) | ({"probe": probe_json(probe)} if probe else {})
    return reply(args, as_json, lines, report.passed)


def run_baseline(args: argparse.Namespace) -> int:

    project = find_project(args.directory)
    with progress() as observer:
        options = {"prune": args.prune, "gates": args.gate, "observer": observer}
        outcome = anyio.run(functools.partial(record_baseline, project, **options))
    gates = [_gate_json(gate) for gate in outcome.gates]
    as_json = {"path": BASELINE_FILE, "written": outcome.written, "gates": gates}
    return reply(args, as_json, _lines(outcome), not outcome.unrecorded)


def _gate_json(gate: GateBaseline) -> dict[str, object]:
    return {
        "name": gate.result.name,
        "status": gate.result.status,
        "recorded": gate.result.complete,
        "known": gate.after,
        "known_before": gate.before,
        "note": gate.result.incomplete_reason or gate.result.note,
    }


def _lines(outcome: BaselineOutcome) -> list[Line]:
    width = max((len(inert_line(gate.result.name)) for gate in outcome.gates), default=0)
    lines: list[Line] = []
    for result, before, after in outcome.gates:
        name = f"{inert_line(result.name):<{width}}  "
        if result.complete:
            was = f" (was {before:,})" if before not in (0, after) else ""
            new = f", {len(result.findings):,} new" if result.findings else ""
            lines.append([name, counted(after, "known finding") + was + new])
        else:
            lines += [[name, Styled(f"not recorded: {_why_not(result)}", "red")], *details(result)]
    if outcome.written:
        return [*lines, [f"Wrote {BASELINE_FILE}. Commit it."]]
    return [*lines, ["The baseline is unchanged."]]


def _why_not(result: GateResult) -> str:
    unreadable = result.fixable and not result.changed
    return result.incomplete_reason or (
        "it failed with no readable finding" if unreadable else result.status
    )
