"""`rapid init`: its questions, the order of its work, and what the person does next."""

import argparse
import contextlib
import os
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence

import anyio

from rapid_core.agents import install
from rapid_core.agents.adapter import Agent
from rapid_core.agents.install import FileChange
from rapid_core.agents.registry import AGENTS, DEFAULT_AGENT
from rapid_core.agents.user_install import with_user_hooks
from rapid_core.api.init import (
    SetUp,
    project_at,
    try_projects,
    undone_on_failure,
    untried,
    write_projects,
)
from rapid_core.cli.commands.integrate import describe, ignored_warning
from rapid_core.cli.init_progress import trial_progress
from rapid_core.cli.init_report import loose_ends, opening, outcome, project_json
from rapid_core.cli.output import Line, Styled, fold, print_json, say, show
from rapid_core.errors import RapidError
from rapid_core.setup.survey import Plan, survey
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import BASELINE_FILE, CONFIG_FILE, Project

_GUARD_OFFER = f"""\
The guard keeps the agent from changing approved specs and Rapid's own files.
`rapid integrate {DEFAULT_AGENT.name}` can add or remove it later."""


def run_init(args: argparse.Namespace) -> int:
    if args.no_hooks and args.guard is not None:
        raise RapidError("The guard is a hook, and --no-hooks installs none.", "Drop one flag.")
    plans = survey(project_at(args.directory), DEFAULT_AGENT.config_files)
    projects = [plan.project for plan in plans if plan.action != "none"]
    agents = [] if args.no_hooks else [DEFAULT_AGENT]
    # Planned before anything is written, so that a conflict leaves every file as it was.
    orders = _installations(agents, projects, args.guard)
    changes = _merged(install.plan(*order) for order in orders)
    if not args.json:
        show(list(opening(plans)))
    setups = list(map(untried, plans))
    if not args.dry_run:
        guard = _ask_about_guard() if _should_offer_guard(args, projects) else args.guard
        for agent in _other_agents(projects) if _may_ask(args) else ():
            if _ask(f"{agent.title} is used here too. Install its hooks?"):
                agents.append(agent)
        orders = _installations(agents, projects, guard)
        for order in orders:
            install.plan(*order)
        setups = _try(plans, is_quiet=args.json)
        with _uninterrupted():
            setups = anyio.run(write_projects, setups)
            changes = _merged(install.integrate(*order) for order in orders)

    if args.json:
        print_json(_as_json(setups, projects, changes, dry_run=args.dry_run))
        return 0
    show(list(outcome(setups, dry_run=args.dry_run)))
    show(describe(changes, projects[0], dry_run=args.dry_run))
    if not args.dry_run:
        show(_next_steps(setups, projects, changes, agents))
    return 0


def _installations(
    agents: Sequence[Agent], projects: Sequence[Project], guard: bool | None
) -> list[tuple[Agent, Project, bool | None]]:
    """A project that has no hooks yet also gets the agents and the guard that the others have."""
    if not agents:
        return []
    old = [project for project in projects if install.is_installed(DEFAULT_AGENT, project)]
    new = [project for project in projects if project not in old]
    theirs = [agent for project in old if new for agent in install.installed_agents(project)]
    is_guarded = any(install.has_guard(DEFAULT_AGENT, project) for project in old)
    inherited = True if guard is None and is_guarded else guard
    return [
        (agent, project, inherited if project in new else guard)
        for agent in AGENTS.values()
        for project in projects
        if agent in agents or (agent in theirs and project in new)
    ]


def _merged(changes: Iterable[Sequence[FileChange]]) -> list[FileChange]:
    """Projects share an agent's settings, and each file is reported once."""
    first: dict[str, FileChange] = {}
    for change in (change for each in changes for change in each):
        first.setdefault(change.path, change)
    return list(first.values())


def _try(plans: Sequence[Plan], *, is_quiet: bool) -> list[SetUp]:
    sys.stdout.flush()
    top = plans[0].project.prefix
    folders = [plan.project.prefix.removeprefix(top) for plan in plans if plan.gates]
    total = sum(gate.enabled for plan in plans for gate in plan.gates)
    try:
        with undone_on_failure(plans), trial_progress(folders, total, is_quiet=is_quiet) as shown:
            return anyio.run(try_projects, plans, shown)
    except KeyboardInterrupt:
        say("Stopped, with nothing written. `rapid init` starts afresh.", to=sys.stderr)
        raise


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Writing takes a moment, and is better finished than left half done."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _may_ask(args: argparse.Namespace) -> bool:
    return not args.no_hooks and not args.json and sys.stdin.isatty() and sys.stdout.isatty()


def _should_offer_guard(args: argparse.Namespace, projects: Sequence[Project]) -> bool:
    undecided = args.guard is None and _may_ask(args)
    return undecided and not any(install.is_installed(DEFAULT_AGENT, each) for each in projects)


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


def _other_agents(projects: Sequence[Project]) -> list[Agent]:
    """Those without Rapid's hooks that are on PATH, or have files in the repository."""
    served = [DEFAULT_AGENT, *(a for each in projects for a in install.installed_agents(each))]
    top = projects[0].top
    return [
        agent
        for agent in AGENTS.values()
        if agent not in served
        and (shutil.which(agent.program) or any((top / s).exists() for s in agent.signs))
    ]


def _next_steps(
    setups: Sequence[SetUp],
    projects: Sequence[Project],
    changes: Sequence[FileChange],
    agents: Sequence[Agent],
) -> list[Line]:
    project = projects[0]
    steps = list(dict.fromkeys(step for setup in setups for step in loose_ends(setup)))
    if agents and not shutil.which("rapid"):
        steps.append("Put `rapid` on PATH, where the hooks look for it.")
    if with_user_hooks():
        steps.append("Run `rapid trust`, so that your own hooks run these gates.")
    if not project.repository:
        steps.append("Run `git init`: runs, approvals and the cache need git.")
    if changes or any(setup.plan.action in ("create", "update") for setup in setups):
        own = [each.prefix + name for each in projects for name in (CONFIG_FILE, BASELINE_FILE)]
        warning = ignored_warning(project, [*own, *(change.path for change in changes)])
        commit = "Commit these files, so that everyone is held to the same checks."
        steps.append(f"{commit} {warning}".strip())
    if agents:
        place = "this folder" if os.path.samefile(project.top, ".") else str(project.top)
        steps.append(f"Start Claude Code in {place}; in a subfolder it loads no hooks.")
        for each in agents[1:]:
            steps.append(f"Start {each.title} too. {each.start_caveat} {each.permissions}".strip())
        for agent in _other_agents(projects):
            commands = (f"`{spell_command(each, 'integrate', agent.name)}`" for each in projects)
            steps.append(f"To have {agent.title} checked too, run {' and '.join(commands)}.")
    steps.append("Run the gates yourself with `rapid check`. `rapid doctor` checks the set-up.")
    if below := [each for each in projects if each != setups[0].plan.project]:
        steps[-1] += f" Name a project with -C: `{spell_command(below[0], 'check')}`."
    numbered = (fold(step, f"  {number}. ", "     ") for number, step in enumerate(steps, 1))
    return [[], [Styled("Next", "bold")], *(line for lines in numbered for line in lines)]


def _as_json(
    setups: Sequence[SetUp],
    projects: Sequence[Project],
    changes: Sequence[FileChange],
    *,
    dry_run: bool,
) -> dict[str, object]:
    """The keys of one project stand for the folder that was named."""
    return project_json(setups[0]) | {
        "dry_run": dry_run,
        "projects": [project_json(each) for each in setups if each.plan.project in projects],
        "changes": [{"path": change.path, "action": change.action} for change in changes],
        "other_agents": [agent.name for agent in _other_agents(projects)],
    }
