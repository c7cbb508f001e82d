"""`rapid baseline`."""

import argparse
import functools
from typing import TYPE_CHECKING

from rapid_core.cli.output import Line, Styled, add_json_flag, print_json, show
from rapid_core.text import counted, inert_line
from rapid_core.workspace.project import BASELINE_FILE, find_project

if TYPE_CHECKING:
    from rapid_core.api.baseline import BaselineOutcome, GateBaseline
    from rapid_core.gates.results import GateResult


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--prune", action="store_true", help="only drop findings that were fixed")
    add("--gate", action="append", default=[], metavar="G", help="only gate G (repeatable)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    import anyio

    from rapid_core.api.baseline import record_baseline
    from rapid_core.cli.progress import progress

    project = find_project(args.directory)
    with progress() as observer:
        options = {"prune": args.prune, "gates": args.gate, "observer": observer}
        outcome = anyio.run(functools.partial(record_baseline, project, **options))
    if args.json:
        gates = [_gate_json(gate) for gate in outcome.gates]
        print_json({"path": BASELINE_FILE, "written": outcome.written, "gates": gates})
    else:
        show(_lines(outcome))
    return 1 if outcome.unrecorded else 0


def _gate_json(gate: "GateBaseline") -> dict[str, object]:
    return {
        "name": gate.result.name,
        "status": gate.result.status,
        "recorded": gate.result.complete,
        "known": gate.after,
        "known_before": gate.before,
        "note": gate.result.incomplete_reason or gate.result.note,
    }


def _lines(outcome: "BaselineOutcome") -> list[Line]:
    from rapid_core.cli.check_report import details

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


def _why_not(result: "GateResult") -> str:
    unreadable = result.fixable and not result.changed
    return result.incomplete_reason or (
        "it failed with no readable finding" if unreadable else result.status
    )
