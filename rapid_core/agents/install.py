"""Installing, refreshing and removing an agent's integration: plan every change, then write."""

import codecs
import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.agents import json_file, toml_file
from rapid_core.agents.adapter import Agent
from rapid_core.agents.json_file import Json
from rapid_core.agents.registry import AGENTS
from rapid_core.agents.scripts import CHECKS, GUARD, MARKER, HookScript, name_of, project_of
from rapid_core.errors import Refused
from rapid_core.workspace.files import (
    STAGING_PREFIX,
    read_if_present,
    with_line_feeds,
    write_atomically,
)
from rapid_core.workspace.json_style import biome_misreads_front_matter, json_style
from rapid_core.workspace.project import Project

MOVE_IT = "Move it out of the way, then try again."
_NOT_OURS = "exists, and Rapid did not write it"
_ATTRIBUTES = f"""\
# {MARKER}: shell scripts keep LF line ends on every platform.
{CHECKS.stem}* text eol=lf
{GUARD.stem}* text eol=lf
""".encode()


class FileChange(NamedTuple):
    """`path` is relative to the repository's root. None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    executable: bool = False

    @property
    def action(self) -> Literal["create", "update", "remove"]:
        return "create" if self.old is None else "remove" if self.new is None else "update"


class InstallConflict(Refused):
    def __init__(self, path: str, problem: str, remedy: str) -> None:
        super().__init__(f"{path} {problem}. Nothing was changed.", remedy)
        self.problem = f"{path} {problem}."


def read_target(top: Path, path: str) -> bytes | None:
    """Read a file, after making sure that one could be written there."""
    for step in (*reversed(Path(path).parents[:-1]), Path(path)):
        kind, fits = ("file", Path.is_file) if step == Path(path) else ("folder", Path.is_dir)
        if os.path.lexists(top / step) and not fits(top / step):
            raise InstallConflict(step.as_posix(), f"is not a {kind}", MOVE_IT)
    return read_if_present(top / path)


@contextlib.contextmanager
def conflict_if_malformed(path: str) -> Iterator[None]:
    try:
        yield
    except json_file.MalformedJson as error:
        raise InstallConflict(path, str(error), "Correct that file, then try again.") from None


def read_settings(
    top: Path, path: str, *checks: Callable[[Json], None], comments: bool = False
) -> Json:
    """Read a JSON or TOML target. It is a conflict if it is malformed, or if a check says so."""
    content = read_target(top, path)
    with conflict_if_malformed(path):
        is_toml = path.endswith(".toml")
        value = toml_file.parse(content) if is_toml else json_file.parse(content, comments=comments)
        for check in checks:
            check(value)
    return value


def plan_settings(top: Path, path: str, value: Json) -> list[FileChange]:
    """The change that makes a JSON or TOML file hold `value`, unless it does."""
    if read_settings(top, path, comments=True) == value:
        return []
    old = read_target(top, path)
    with conflict_if_malformed(path):
        if path.endswith(".toml"):
            return [FileChange(path, old, toml_file.rewrite(old, value))]
        return [FileChange(path, old, json_file.rewrite(old, value, json_style(top)))]


def installed_agents(project: Project) -> list[Agent]:
    """Those that have this project, or whose files are too malformed to tell."""

    def may_have(agent: Agent) -> bool:
        try:
            return is_installed(agent, project)
        except InstallConflict:
            return (project.top / CHECKS.path(agent, project)).exists()

    return list(filter(may_have, AGENTS.values()))


def is_server_shared(agent: Agent, project: Project) -> bool:
    """Whether the server's entry in this agent's file was made for another agent too."""
    others = (other for other in AGENTS.values() if other is not agent)
    return any(
        other.server_file == agent.server_file and other.owns_server(project) for other in others
    )


def apply_change(top: Path, change: FileChange) -> None:
    if change.new is not None:
        write_atomically(top / change.path, change.new, mode=0o755 if change.executable else None)
        return
    (top / change.path).unlink()
    with contextlib.suppress(OSError):  # Stop at the first folder that holds something else.
        for folder in Path(change.path).parents[:-1]:
            (top / folder).rmdir()


def integrate(agent: Agent, project: Project, guard: bool | None = None) -> list[FileChange]:
    """Install or refresh. With `guard` as None, the guard stays as it is."""
    return _carry_out(agent, project, lambda: plan(agent, project, guard))


def remove(agent: Agent, project: Project) -> list[FileChange]:
    return _carry_out(agent, project, lambda: plan_removal(agent, project))


def plan(agent: Agent, project: Project, guard: bool | None = None) -> list[FileChange]:
    """What `integrate` would write, in an order that is safe to interrupt anywhere."""
    guard = has_guard(agent, project) if guard is None else guard
    add = [CHECKS, GUARD] if guard else [CHECKS]
    drop, deletions = _plan_deletions(agent, project, [] if guard else [GUARD])
    config = agent.plan_config(project, add, drop)
    files = [_plan_script(agent, project, script) for script in add]
    files += (_plan_file(project, *file) for file in agent.generated_files().items())
    attributes = _plan_attributes(agent, project, wanted=True) if project.repository else []
    return [*filter(None, files), *attributes, *config, *deletions]


def plan_removal(agent: Agent, project: Project) -> list[FileChange]:
    """What `remove` would do. Registrations go before their scripts."""
    drop, deletions = _plan_deletions(agent, project, [CHECKS, GUARD])
    changes = agent.plan_config_removal(project, drop) + deletions
    if set(agent.projects(project)) <= {name_of(project)}:
        changes += _plan_attributes(agent, project, wanted=False)
        for path in agent.generated_files():
            old = read_target(project.top, path)
            if old and _is_generated(old) and not _serves_another(path, agent, project):
                changes.append(FileChange(path, old, None))
    return changes


def has_guard(agent: Agent, project: Project) -> bool:
    if (content := read_target(project.top, GUARD.path(agent, project))) is not None:
        return project_of(content) == name_of(project)
    return bool(agent.timeouts(project, GUARD))


def is_installed(agent: Agent, project: Project) -> bool:
    script = read_target(project.top, CHECKS.path(agent, project)) or b""
    return name_of(project) in (*agent.projects(project), project_of(script))


def _plan_script(agent: Agent, project: Project, script: HookScript) -> FileChange | None:
    path, new = script.path(agent, project), os.fsencode(agent.script_text(script, project))
    old = read_target(project.top, path)
    if old is not None and (owner := project_of(old)) != name_of(project):
        if owner is None:
            raise InstallConflict(path, _NOT_OURS, MOVE_IT)
        remedy = "Rename one of the two folders, so that their scripts get different names."
        raise InstallConflict(path, f"already serves the project {owner}", remedy)
    if old == new and os.access(project.top / path, os.X_OK):
        return None
    return FileChange(path, old, new, executable=True)


def _plan_deletions(
    agent: Agent, project: Project, scripts: list[HookScript]
) -> tuple[list[HookScript], list[FileChange]]:
    """The scripts to unregister, and their files. The user's or another project's stay."""
    ours, deletions = [], []
    for script in scripts:
        path = script.path(agent, project)
        if not (project.top / path).is_file():
            ours.append(script)
        elif project_of(old := (project.top / path).read_bytes()) == name_of(project):
            ours.append(script)
            deletions.append(FileChange(path, old, None))
    return ours, deletions


def _plan_file(project: Project, path: str, new: bytes) -> FileChange | None:
    old = read_target(project.top, path)
    if old is not None and not _is_generated(old):
        raise InstallConflict(path, _NOT_OURS, MOVE_IT)
    new, is_skill = with_line_feeds(new), path.endswith(".md")
    if is_skill and biome_misreads_front_matter(project.top):
        new = re.sub(rb"(?s)\A---\n(.*?)# prettier-ignore\n(.*?)---", rb"---\n\n\1\2\n---", new)
    if old and (old.split() == new.split() if is_skill else with_line_feeds(old) == new):
        return None
    return FileChange(path, old, new.replace(b"\n", json_style(project.top).newline.encode()))


def _plan_attributes(agent: Agent, project: Project, *, wanted: bool) -> list[FileChange]:
    """Add or take out the lines that keep `core.autocrlf` from the scripts."""
    path = f"{agent.hooks_folder}/.gitattributes"
    old = read_target(project.top, path)
    others = re.sub(re.escape(_ATTRIBUTES).replace(b"\\\n", rb"\r?\n"), b"", old or b"")
    if wanted == (others != (old or b"")):
        return []
    rest = others.removeprefix(codecs.BOM_UTF8)
    added = others.removesuffix(rest) + _ATTRIBUTES + rest
    return [FileChange(path, old, added if wanted else others or None)]


def _is_generated(content: bytes) -> bool:
    return bool(re.search(f"(?:<!--|//|#) {MARKER}".encode(), content))


def _serves_another(path: str, agent: Agent, project: Project) -> bool:
    others = (other for other in AGENTS.values() if other is not agent)
    return any(path in other.generated_files() and other.projects(project) for other in others)


def _carry_out(
    agent: Agent, project: Project, make_plan: Callable[[], list[FileChange]]
) -> list[FileChange]:
    from filelock import FileLock

    if not make_plan() and not _leftovers(agent, project):  # A conflict leaves not even a lock.
        return []
    folder = (project.repository or project).cache_dir
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "integrate.lock"):  # Other projects write the same settings.
        changes = make_plan()
        for leftover in _leftovers(agent, project):
            leftover.unlink(missing_ok=True)
        for change in changes:
            apply_change(project.top, change)
    return changes


def _leftovers(agent: Agent, project: Project) -> list[Path]:
    """What a killed run had begun to write."""
    targets = (*agent.config_files, *agent.generated_files(), CHECKS.path(agent, project))
    folders = {(project.top / path).parent for path in targets}
    return [file for folder in folders for file in folder.glob(f"{STAGING_PREFIX}*")]
