"""Finding the checkouts in which no gate may run or can, and telling the person once."""

import contextlib
from dataclasses import replace
from pathlib import Path

from rapid_core.hooks.trust import Digests, gate_digests, read_config
from rapid_core.text import inert_line, listed
from rapid_core.workspace import cache
from rapid_core.workspace.project import CONFIG_FILE, Project, project_in_worktree


def with_accepted_gates(project: Project, accepted: list[Digests]) -> Project | None:
    """The project, held to its rapid.toml as it is now; None if those gates are not accepted."""
    content = read_config(project)
    if gate_digests(project, content) not in accepted:
        return None
    with contextlib.suppress(OSError):  # The next change is news again.
        _memo(project).unlink()
    return replace(project, pinned_config=content)


def changed_gates_notice(project: Project) -> str:
    if not _is_news(project, gate_digests(project, read_config(project))):
        return ""
    from rapid_core.gates.running import stop_background
    from rapid_core.workspace.commands import spell_command

    stop_background(project)
    return (
        f"Rapid: the gates in {inert_line(project.prefix)}{CONFIG_FILE} are not those that you "
        "accepted, so none runs. To read and accept them, run this in another terminal: "
        f"{spell_command(project, 'trust')}"
    )


def no_config_notice(project: Project) -> str:
    if not _is_news(project, CONFIG_FILE):
        return ""
    where = inert_line(f"{project.top} has no {project.prefix}{CONFIG_FILE}")
    return f"Rapid: {where}, so nothing is checked there."


def worktrees_notice(home: Project, script: str) -> str:
    """Name the other worktrees that lack rapid.toml, or the hook's `script` if one is given."""
    if not (home.repository and (home.repository.common_dir / "worktrees").is_dir()):
        return ""
    from rapid_core.workspace import git

    lacking = []
    for top in git.worktrees(home.repository):
        needed = filter(None, (home.prefix + CONFIG_FILE, script))
        missing = next((path for path in needed if not (top / path).exists()), "")
        project = project_in_worktree(home, top)
        if missing and top != home.top and _is_news(project, missing.removeprefix(home.prefix)):
            lacking.append(str(top))
    if not lacking:
        return ""
    return (
        f"Rapid: a session that starts in one of these worktrees is not checked: {listed(lacking)}."
        " `rapid doctor` says what each lacks."
    )


def _is_news(project: Project, cause: object) -> bool:
    return cache.load(_memo(project)) != cause and cache.store(_memo(project), cause)


def _memo(project: Project) -> Path:
    return project.cache_dir / "unchecked"
