"""What `rapid init` found and did, for a person and as JSON."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapid_core.api.init import SetUp
from rapid_core.cli.check_report import details, headline
from rapid_core.cli.output import Line, Styled, fold, paragraphs
from rapid_core.setup.proposal import Proposal, command_text
from rapid_core.setup.schedule import Trial
from rapid_core.setup.survey import Plan
from rapid_core.text import counted, inert_line, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import BASELINE_FILE, CONFIG_FILE, Project

_MOST_DETAILS = 12
_WHEN = {
    "edit": "After each edit",
    "turn_end": "At the end of a turn, also",
    "signoff": "At sign-off, also",
    "never": "Turned off",
}


def opening(plans: Sequence[Plan]) -> Iterator[Line]:
    for plan in plans:
        config, where = _shown(plan.project, CONFIG_FILE), _where(plan, plans)
        members = list(dict.fromkeys(gate.directory for gate in plan.gates if gate.directory))
        to_try = counted(sum(gate.enabled for gate in plan.gates), "gate")
        found = [f"{s.language} ({s.manager})" if s.manager else s.language for s in plan.stacks]
        found += ["OpenSpec"] if any(gate.uses for gate in plan.gates) else []
        names = ", ".join(dict.fromkeys(found)) or "checks"
        if plan.action == "keep":
            yield [f"{config} exists, so it and the baseline stay as they are."]
        elif plan.action == "update":
            yield from fold(f"{config} has no gate for {listed(members)}: {to_try} to try.", "", "")
        elif plan.gates:
            also = f", with {counted(len(members), 'package')} below" if members else ""
            yield [f"Found {names}{where}{also}: {to_try} to try."]
        elif plan.action == "create" or where:
            yield [f"Found {names}{where}, but no checks." if found else f"Found no checks{where}."]


def outcome(setups: Sequence[SetUp], *, dry_run: bool) -> Iterator[Line]:
    for each in () if dry_run else setups:
        if each.gates and len(setups) > 1:
            yield from _heading(_shown(each.plan.project, CONFIG_FILE))
        elif each.gates:
            yield []
        yield from _gate_lines(each)
    if any(each.was_busy for each in setups):
        yield ["The machine was busy, so the gates are placed by their processor time."]
    yield from _left_out(setups)
    yield []
    for each in setups:
        yield from _file_lines(each, dry_run=dry_run)


def loose_ends(setup: SetUp) -> Iterator[str]:
    """What the person should do about one project."""
    project = setup.plan.project
    is_here = os.path.samefile(project.root, ".")
    where = "" if is_here else f" in {_shown(project, '.')}"
    baseline = "rapid baseline" if is_here else spell_command(project, "baseline")
    yield from setup.plan.warnings
    for stack in setup.lacking:
        yield f"{stack.install}{where}. Then run `{baseline}`, to record today's findings as known."
    for name, trial in setup.trials.items():
        if trial.result.status == "timeout":
            yield f"Run `{baseline} --gate {name}` when you have time: it did not finish."
        if trial.wrote:
            wrote = listed(list(trial.wrote))
            yield f"Commit, or have git ignore, what `{name}` wrote{where}: {wrote}."
        if trial.rewrote:
            yield f"Look at what `{name}` changed{where}: {listed(list(trial.rewrote))}."
    if error := setup.confinement_error:
        yield f"{error.cause} So the tests stay out of the background. {error.remedy}"
    in_turn = (gate.command and _when(gate) in ("edit", "turn_end") for gate in setup.gates)
    if setup.plan.action == "create" and not any(in_turn):
        config = _shown(project, CONFIG_FILE)
        yield f"Add a gate to {config}: nothing checks the agent's code there as it works."


def project_json(setup: SetUp) -> dict[str, object]:
    plan = setup.plan
    found = dict.fromkeys((stack.language, stack.manager or None) for stack in plan.stacks)
    return {
        "root": str(plan.project.root),
        "config": plan.action,
        "found": [{"language": language, "manager": manager} for language, manager in found],
        "gates": [_gate_json(gate, setup.trials.get(gate.name)) for gate in setup.gates],
        "ignored": list(setup.ignored),
        "left_out": [each._asdict() for each in plan.left_out],
        "warnings": list(plan.warnings),
    }


def _gate_json(gate: Proposal, trial: Trial | None) -> dict[str, object]:
    return {
        "name": gate.name,
        "command": command_text(gate.command) or None,
        "directory": gate.directory or ".",
        "source": gate.source or None,
        "runs": _when(gate),
        "background": bool(gate.background),
        "status": trial and trial.result.status,
        "known": trial and trial.result.known,
        "seconds": trial and round(trial.result.seconds, 2),
        "note": f"{gate.remark}\n{trial.result.note if trial else ''}".strip(),
    }


def _gate_lines(setup: SetUp) -> Iterator[Line]:
    width = max(map(len, setup.trials), default=0)
    for gate in setup.gates:
        if trial := setup.trials.get(gate.name):
            result = trial.result
            yield headline(result, width)
            if result.status == "unavailable":
                yield from paragraphs(result.note.partition("\n")[0], "    ")
            elif result.status != "timeout" and not trial.rewrote:
                yield from details(replace(result, findings=result.findings[:3]))[-_MOST_DETAILS:]
        else:
            yield [Styled("-", "dim"), f" {gate.name}"]
        yield from paragraphs(gate.remark, "    ")
    groups = {label: [g for g in setup.gates if _when(g) == when] for when, label in _WHEN.items()}
    groups["Started early, in the background"] = [gate for gate in setup.gates if gate.background]
    yield from [[]] if setup.gates else ()
    for label, gates in groups.items():
        if gates:
            yield from fold(f"{label}: {listed([gate.name for gate in gates], 12)}", "", "    ")
    if any(gate.directory and gate.inputs for gate in setup.gates):
        yield ["A package's gates run only when it, or something that it depends on, has changed."]
    if known := sum(trial.result.known for trial in setup.trials.values()):
        yield [f"Recorded {counted(known, 'finding')} as known: the agent hears only of new ones."]


def _left_out(setups: Sequence[SetUp]) -> Iterator[Line]:
    groups: dict[str, dict[str, None]] = {}
    for reason, commands in (each for setup in setups for each in setup.plan.left_out):
        groups.setdefault(reason, {}).update(dict.fromkeys(commands))
    if groups:
        yield from _heading("Seen in the project's CI, and left out")
    for reason, listing in groups.items():
        yield from fold(f"{reason}: {listed(list(listing), 4)}", "  ", "    ")


def _file_lines(setup: SetUp, *, dry_run: bool) -> Iterator[Line]:
    def changed(action: str, path: str, more: str = "") -> Line:
        verb = f"would {action}" if dry_run else f"{action}d"
        return [Styled(verb, "green"), f" {_shown(setup.plan.project, path)}{more}"]

    if (action := setup.plan.action) in ("create", "update"):
        yield changed(action, CONFIG_FILE, ", by adding gates" if action == "update" else "")
        if dry_run:
            yield [textwrap.indent(setup.new_text, "    ")]
    if setup.wrote_baseline:
        yield changed(action, BASELINE_FILE)
    if setup.ignored:
        yield changed(
            "update", ".gitignore", f", for what tools write: {listed(list(setup.ignored))}"
        )


def _heading(text: str) -> list[Line]:
    return [[], [Styled(text, "bold")]]


def _when(gate: Proposal) -> str:
    if not gate.enabled or gate.signoff_only:
        return "signoff" if gate.enabled else "never"
    return "edit" if gate.runs_on_edit or gate.uses == "openspec" else "turn_end"


def _where(plan: Plan, plans: Sequence[Plan]) -> str:
    return "" if plan is plans[0] else f" in {_shown(plan.project, '.')}"


def _shown(project: Project, path: str) -> str:
    return inert_line(os.path.relpath(project.root / path))
