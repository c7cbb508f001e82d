"""`rapid init`: what it found and did, and what the person does next."""

import argparse
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

import anyio

from rapid_core.agents import install
from rapid_core.agents.adapter import Agent
from rapid_core.agents.install import FileChange
from rapid_core.agents.registry import AGENTS, DEFAULT_AGENT
from rapid_core.api.init import Plan, SetUp, plan_project, project_at, set_up
from rapid_core.cli.check_report import details, headline, progress
from rapid_core.cli.commands.integrate import describe
from rapid_core.cli.output import Line, Styled, fold, paragraphs, print_json, say, show
from rapid_core.errors import RapidError
from rapid_core.setup.proposal import Proposal, command_text
from rapid_core.setup.trial_run import Trial
from rapid_core.text import counted, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import BASELINE_FILE, CONFIG_FILE, Project

_GUARD_OFFER = f"""\
The guard keeps the agent from changing approved specs and Rapid's own files.
`rapid integrate {DEFAULT_AGENT.name}` can add or remove it later."""
_MOST_DETAILS = 12
_WHEN = {
    "edit": "After each edit",
    "turn_end": "At the end of a turn, also",
    "signoff": "At sign-off, also",
    "never": "Turned off",
}


def run_init(args: argparse.Namespace) -> int:
    if args.no_hooks and args.guard is not None:
        raise RapidError("The guard is a hook, and --no-hooks installs none.", "Drop one flag.")
    project = project_at(args.directory)
    plan = plan_project(project, DEFAULT_AGENT.config_files)
    # Planned before anything is written, so that a conflict leaves every file as it was.
    changes = [] if args.no_hooks else install.plan(DEFAULT_AGENT, project, args.guard)
    if not args.json:
        show(_opening(plan))
    done = None
    agents = [] if args.no_hooks else [DEFAULT_AGENT]
    if not args.dry_run:
        guard = _ask_about_guard() if _should_offer_guard(args, project) else args.guard
        for agent in _other_agents(project) if _may_ask(args) else ():
            if _ask(f"{agent.title} is used here too. Install its hooks?"):
                install.plan(agent, project, guard)
                agents.append(agent)
        done = _set_up(project, plan) if plan else None
        changes = [change for each in agents for change in install.integrate(each, project, guard)]

    if args.json:
        print_json(_as_json(project, plan, done, changes, dry_run=args.dry_run))
        return 0
    show(_outcome(project, plan, done))
    show(describe(changes, project, dry_run=args.dry_run))
    if not args.dry_run:
        show(_next_steps(project, plan, done, changes, agents))
    return 0


def _set_up(project: Project, plan: Plan) -> SetUp:
    sys.stdout.flush()
    with progress() as observer:
        return anyio.run(set_up, project, plan, observer)


def _may_ask(args: argparse.Namespace) -> bool:
    return not args.no_hooks and not args.json and sys.stdin.isatty() and sys.stdout.isatty()


def _should_offer_guard(args: argparse.Namespace, project: Project) -> bool:
    undecided = args.guard is None and _may_ask(args)
    return undecided and not install.is_installed(DEFAULT_AGENT, project)


def _ask_about_guard() -> bool:
    say(f"\n{_GUARD_OFFER}")
    return _ask("Install the guard?")


def _ask(question: str) -> bool:
    while True:
        try:
            answer = input(f"{question} [y/N] ").strip().lower()
        except EOFError:
            answer = ""
        if answer in ("", "n", "no", "y", "yes"):
            return answer.startswith("y")


def _other_agents(project: Project) -> list[Agent]:
    """Those without Rapid's hooks that are on PATH, or have files in the repository."""
    served = (DEFAULT_AGENT, *install.installed_agents(project))
    return [
        agent
        for agent in AGENTS.values()
        if agent not in served
        and (shutil.which(agent.program) or any((project.top / s).exists() for s in agent.signs))
    ]


def _opening(plan: Plan | None) -> list[Line]:
    if plan is None:
        return [[f"{CONFIG_FILE} exists, so it and the baseline stay as they are."]]
    found = [f"{s.language} ({s.manager})" if s.manager else s.language for s in plan.stacks]
    found += ["OpenSpec"] if any(gate.uses for gate in plan.gates) else []
    if not plan.gates:
        return [[f"Found {', '.join(found)}, but no checks." if found else "Found no checks."]]
    return [[f"Found {', '.join(found)}: {counted(len(plan.gates), 'gate')} to try."]]


def _outcome(project: Project, plan: Plan | None, done: SetUp | None) -> list[Line]:
    """With nothing `done`, it is a dry run."""
    if plan is None:
        return []
    config = _shown(project, CONFIG_FILE)
    if done is None:
        return [
            [Styled("would create", "green"), f" {config}"],
            [textwrap.indent(plan.text, "    ")],
            *_ignored(project, "would update", plan.ignore),
        ]
    lines: list[Line] = [*_gate_lines(done), [], [Styled("created", "green"), f" {config}"]]
    if done.wrote_baseline:
        lines.append([Styled("created", "green"), f" {_shown(project, BASELINE_FILE)}"])
    return lines + _ignored(project, "updated", done.ignored)


def _next_steps(
    project: Project,
    plan: Plan | None,
    done: SetUp | None,
    changes: Sequence[FileChange],
    agents: Sequence[Agent],
) -> list[Line]:
    steps = list(_loose_ends(project, plan, done)) if plan and done else []
    if agents and not shutil.which("rapid"):
        steps.append("Put `rapid` on PATH, where the hooks look for it.")
    if not project.repository:
        steps.append("Run `git init`: runs, approvals and the cache need git.")
    if done or changes:
        steps.append("Commit these files, so that everyone is held to the same checks.")
    if agents:
        place = "this folder" if os.path.samefile(project.top, ".") else str(project.top)
        steps.append(f"Start Claude Code in {place}; in a subfolder it loads no hooks.")
        for each in agents[1:]:
            steps.append(f"Start {each.title} too. {each.start_caveat} {each.permissions}".strip())
        for agent in _other_agents(project):
            command = spell_command(project, "integrate", agent.name)
            steps.append(f"To have {agent.title} checked too, run `{command}`.")
    steps.append("Run the gates yourself with `rapid check`. `rapid doctor` checks the set-up.")
    numbered = (fold(step, f"  {number}. ", "     ") for number, step in enumerate(steps, 1))
    return [[], [Styled("Next", "bold")], *(line for lines in numbered for line in lines)]


def _as_json(
    project: Project,
    plan: Plan | None,
    done: SetUp | None,
    changes: Sequence[FileChange],
    *,
    dry_run: bool,
) -> dict[str, object]:
    gates = done.gates if done else plan.gates if plan else []
    return {
        "root": str(project.root),
        "dry_run": dry_run,
        "config": "create" if plan else "keep",
        "found": [
            {"language": stack.language, "manager": stack.manager or None}
            for stack in (plan.stacks if plan else [])
        ],
        "gates": [_gate_json(gate, done.trials.get(gate.name) if done else None) for gate in gates],
        "ignored": list(done.ignored if done else plan.ignore if plan else []),
        "changes": [{"path": change.path, "action": change.action} for change in changes],
        "other_agents": [agent.name for agent in _other_agents(project)],
    }


def _gate_json(gate: Proposal, trial: Trial | None) -> dict[str, object]:
    return {
        "name": gate.name,
        "command": command_text(gate.command) or None,
        "runs": _when(gate),
        "background": bool(gate.background),
        "status": trial and trial.result.status,
        "known": trial and trial.result.known,
        "seconds": trial and round(trial.result.seconds, 2),
        "note": f"{gate.remark}\n{trial.result.note if trial else ''}".strip(),
    }


def _gate_lines(done: SetUp) -> Iterator[Line]:
    width = max(map(len, done.trials), default=0)
    if not done.gates:
        return
    yield []
    for gate in done.gates:
        if trial := done.trials.get(gate.name):
            result = trial.result
            yield headline(result, width)
            if result.status == "unavailable":
                yield [f"    `{gate.command[0]}`, or something that it runs, is not installed."]
            elif result.status != "timeout" and not trial.rewrote:
                yield from details(replace(result, findings=result.findings[:3]))[-_MOST_DETAILS:]
        else:
            yield [Styled("-", "dim"), f" {gate.name}"]
        yield from paragraphs(gate.remark, "    ")
    yield []
    for when, label in _WHEN.items():
        if names := [gate.name for gate in done.gates if _when(gate) == when]:
            yield [f"{label}: {', '.join(names)}"]
    if names := [gate.name for gate in done.gates if gate.background]:
        yield [f"Started early, in the background: {', '.join(names)}"]
    if known := sum(trial.result.known for trial in done.trials.values()):
        yield [f"Recorded {counted(known, 'finding')} as known: the agent hears only of new ones."]


def _loose_ends(project: Project, plan: Plan, done: SetUp) -> Iterator[str]:
    for stack in done.lacking:
        yield f"{stack.install}. Then run `rapid baseline`, to record today's findings as known."
    for name, trial in done.trials.items():
        if trial.result.status == "timeout":
            yield f"Run `rapid baseline --gate {name}` when you have time: it did not finish."
        if trial.wrote:
            yield f"Commit, or have git ignore, what `{name}` wrote: {listed(list(trial.wrote))}."
        if trial.rewrote:
            yield f"Look at what `{name}` changed: {listed(list(trial.rewrote))}."
    if error := done.confinement_error:
        yield f"{error.cause} So the tests stay out of the background. {error.remedy}"
    if plan.other_projects:
        first = shlex.quote(_shown(project, plan.other_projects[0]))
        folders = listed(list(plan.other_projects))
        yield f"Give {folders} gates of their own, as in `rapid init -C {first}`."
    if not any(gate.command and _when(gate) in ("edit", "turn_end") for gate in done.gates):
        yield f"Add a gate to {CONFIG_FILE}: nothing checks the agent's code as it works."


def _when(gate: Proposal) -> str:
    if not gate.enabled or gate.signoff_only:
        return "signoff" if gate.enabled else "never"
    return "edit" if gate.runs_on_edit or gate.uses == "openspec" else "turn_end"


def _ignored(project: Project, verb: str, lines: Sequence[str]) -> list[Line]:
    said = f" {_shown(project, '.gitignore')}, for what tools write: {listed(list(lines))}"
    return [[Styled(verb, "green"), said]] if lines else []


def _shown(project: Project, path: str) -> str:
    return os.path.relpath(project.root / path)
