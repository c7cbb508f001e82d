"""`rapid init`."""

import argparse
import sys

import anyio

from rapid_core.agents import install
from rapid_core.agents.registry import DEFAULT_AGENT
from rapid_core.api.init import Plan, SetUp, plan_project, project_at, set_up
from rapid_core.cli import init_report as report
from rapid_core.cli.check_report import progress
from rapid_core.cli.commands.integrate import describe
from rapid_core.cli.output import print_json, say, show
from rapid_core.errors import RapidError
from rapid_core.workspace.project import Project

_GUARD_OFFER = f"""\
The guard keeps the agent from changing approved specs and Rapid's own files.
`rapid integrate {DEFAULT_AGENT.name}` can add or remove it later."""


def run_init(args: argparse.Namespace) -> int:
    if args.no_hooks and args.guard is not None:
        raise RapidError("The guard is a hook, and --no-hooks installs none.", "Drop one flag.")
    project = project_at(args.directory)
    plan = plan_project(project, DEFAULT_AGENT.config_files)
    # Planned before anything is written, so that a conflict leaves every file as it was.
    changes = [] if args.no_hooks else install.plan(DEFAULT_AGENT, project, args.guard)
    if not args.json:
        show(report.opening(plan))
    done = None
    if not args.dry_run:
        guard = _ask_about_guard() if _should_offer_guard(args, project) else args.guard
        done = _set_up(project, plan) if plan else None
        changes = [] if args.no_hooks else install.integrate(DEFAULT_AGENT, project, guard)

    if args.json:
        print_json(report.as_json(project, plan, done, changes, dry_run=args.dry_run))
        return 0
    show(report.outcome(project, plan, done))
    show(describe(changes, project, dry_run=args.dry_run))
    if not args.dry_run:
        show(report.next_steps(project, plan, done, changes, has_hooks=not args.no_hooks))
    return 0


def _set_up(project: Project, plan: Plan) -> SetUp:

    sys.stdout.flush()
    with progress() as observer:
        return anyio.run(set_up, project, plan, observer)


def _should_offer_guard(args: argparse.Namespace, project: Project) -> bool:
    undecided = args.guard is None and not args.no_hooks and not args.json
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    return undecided and on_terminal and not install.is_installed(DEFAULT_AGENT, project)


def _ask_about_guard() -> bool:
    say(f"\n{_GUARD_OFFER}")
    while True:
        try:
            answer = input("Install the guard? [y/N] ").strip().lower()
        except EOFError:
            answer = ""
        if answer in ("", "n", "no", "y", "yes"):
            return answer.startswith("y")
