"""`rapid integrate`."""

import argparse
import difflib
import os
from collections.abc import Sequence
from pathlib import Path

from rapid_core.agents import install
from rapid_core.agents.adapter import Agent
from rapid_core.agents.install import FileChange
from rapid_core.agents.registry import AGENTS
from rapid_core.agents.user_install import UserInstall
from rapid_core.cli.output import Line, Style, Styled, fold, paragraphs, print_json, say, show
from rapid_core.errors import RapidError
from rapid_core.text import listed
from rapid_core.workspace import git
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import (
    Project,
    existing_folder,
    find_project,
    find_project_or_folder,
    find_repository,
)
from rapid_core.workspace.snapshot import uses_git

_DONE = {"create": "created", "update": "updated", "remove": "removed"}
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "dim"}


def run_integrate(args: argparse.Namespace) -> int:
    if args.remove and args.guard is not None:
        raise RapidError(
            "--remove takes out the guard too, so it cannot go with a guard flag.",
            "To remove only the guard, use --no-guard-approved-specs alone.",
        )
    if not (agent := AGENTS.get(args.agent)):
        raise RapidError(f"There is no agent `{args.agent}`.", f"Name one of: {', '.join(AGENTS)}.")
    if args.user:
        agent = UserInstall(agent)
        project = agent.home
    elif args.remove:
        project = _project_to_leave(agent, args.directory)
    else:
        project = find_project(args.directory)
    if args.remove:
        changes = (install.plan_removal if args.dry_run else install.remove)(agent, project)
    else:
        changes = (install.plan if args.dry_run else install.integrate)(agent, project, args.guard)

    if args.json:
        files = [{"path": change.path, "action": change.action} for change in changes]
        print_json({"root": str(project.top), "dry_run": args.dry_run, "changes": files})
    elif not changes:
        say("There is nothing to remove." if args.remove else "The integration is up to date.")
    else:
        show(describe(changes, project, dry_run=args.dry_run, in_full=args.user))
        if not args.dry_run and not args.remove:
            show(
                _user_advice(agent)
                if isinstance(agent, UserInstall)
                else _advice(agent, project, changes)
            )
    return 0


def describe(
    changes: list[FileChange], project: Project, dry_run: bool = False, in_full: bool = False
) -> list[Line]:
    """A line for each file; in a dry run, also how each existing one would change."""
    lines: list[Line] = []
    for change in changes:
        verb = f"would {change.action}" if dry_run else _DONE[change.action]
        style: Style = "yellow" if change.action == "remove" else "green"
        file = project.top / change.path
        lines.append([Styled(verb, style), " ", str(file) if in_full else os.path.relpath(file)])
        if dry_run and change.action == "update":
            lines += _difference(change)
    return lines


def _difference(change: FileChange) -> list[Line]:
    old, new = (
        (content or b"").decode("utf-8-sig", errors="replace").splitlines()
        for content in (change.old, change.new)
    )
    hunks = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    return [["    ", Styled(line, _DIFF_STYLES.get(line[:1], ""))] for line in hunks]


def ignored_warning(project: Project, paths: Sequence[str]) -> str:
    """What to say if a plain `git add` would pass over some of these, named from the top."""
    if not paths or not uses_git(project):
        return ""
    ignored = git.untracked_files(project.top, paths, ignored="only")
    return f"Git ignores {listed(ignored, 8)}, so use `git add -f`." if ignored else ""


def _advice(agent: Agent, project: Project, changes: Sequence[FileChange]) -> list[Line]:
    lines: list[Line] = [
        [],
        [f"Commit these files, and start {agent.title} in {project.top}."],
        *paragraphs(ignored_warning(project, [change.path for change in changes]), ""),
        *fold(f"{agent.start_caveat} `rapid doctor` checks the set-up.", "", ""),
        *(fold(agent.permissions, "", "") if agent.permissions else ()),
    ]
    if not find_program("rapid"):
        lines.append([Styled("`rapid` is not on PATH; the hooks will look in .venv.", "yellow")])
    return lines


def _user_advice(installed: UserInstall) -> list[Line]:
    text = (
        "These hooks run only gates that you have accepted. Run `rapid trust` in each project "
        f"that they are to check, then start {installed.title} in any of its folders. "
        f"{installed.agent.user_caveat}"
    )
    return [[], *fold(text.strip(), "", "")]


def _project_to_leave(agent: Agent, directory: Path) -> Project:
    """The project to remove, even if its rapid.toml, or its whole folder, is gone."""
    folder = Path(os.path.realpath(directory))
    named = Project(folder, find_repository(folder))
    if install.is_installed(agent, named):
        return named
    return find_project_or_folder(existing_folder(directory))
