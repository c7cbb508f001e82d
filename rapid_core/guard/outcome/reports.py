"""What the agent and the person are told about changed files."""

import posixpath

from rapid_core.guard.outcome.check import CallOutcome
from rapid_core.guard.outcome.versions import PathChange, without_implied_folders
from rapid_core.text import inert_line
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import Project

_MOST_SHOWN = 10


def for_agent(project: Project, outcome: CallOutcome) -> str:
    if not outcome.by_agent:
        return ""
    return (
        f"This command changed protected files:\n{_listing(project, outcome.by_agent)}\n"
        "Nothing was reverted, and no run can finish while this stands. Tell the person, who runs "
        f"`{spell_command(project, 'restore')}` or "
        f"`{spell_command(project, 'approve', 'protected')}` in another terminal. "
        "Changes to a spec belong in openspec/changes/<change>/specs/."
    )


def for_person(project: Project, outcome: CallOutcome) -> str:
    notices = []
    if outcome.by_agent:
        notices.append(
            f"Rapid: the agent's command changed protected files:\n"
            f"{_listing(project, outcome.by_agent)}\n"
            f"In another terminal, undo that with `{spell_command(project, 'restore')}` or "
            f"accept it with `{spell_command(project, 'approve', 'protected')}`."
        )
    if outcome.unattributed:
        notices.append(
            "Rapid: unattributed changes to protected files, made by you or by something running "
            f"in the background:\n{_listing(project, outcome.unattributed)}\n"
            f"To undo one, run `{spell_command(project, 'restore', 'PATH')}` in another terminal."
        )
    if outcome.failure:
        notices.append(f"Rapid could not update its record of protected files. {outcome.failure}")
    return "\n".join(notices)


def _kind(change: PathChange) -> str:
    if change.before is None or change.after is None:
        return "deleted" if change.before else "added"
    return "mode changed" if change.before.digest == change.after.digest else "modified"


def _listing(project: Project, changes: list[PathChange]) -> str:
    changes = without_implied_folders(changes)
    lines = [
        f"  {inert_line(posixpath.normpath(project.prefix + change.path)[:300])} ({_kind(change)})"
        for change in changes[:_MOST_SHOWN]
    ]
    if more := len(changes) - len(lines):
        lines.append(f"  and {more:,} more")
    return "\n".join(lines)
