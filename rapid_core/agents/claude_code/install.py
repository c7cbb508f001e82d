"""Installing, refreshing and removing the integration: plan every change, then write."""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.agents.claude_code import json_file, registrations, scripts, shared_entries
from rapid_core.agents.claude_code.json_file import Json
from rapid_core.agents.claude_code.registrations import SETTINGS_FILE
from rapid_core.agents.claude_code.scripts import CHECKS, GUARD, MARKER, Script, name_of
from rapid_core.agents.claude_code.shared_entries import MCP_FILE, OWNERSHIP
from rapid_core.errors import Refused
from rapid_core.workspace.files import STAGING_PREFIX, read_if_present, write_atomically
from rapid_core.workspace.project import Project

SKILL_FILE = ".claude/skills/rapid/SKILL.md"


class Change(NamedTuple):
    """`path` is relative to the repository's root. None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    executable: bool = False

    @property
    def action(self) -> Literal["create", "update", "remove"]:
        return "create" if self.old is None else "remove" if self.new is None else "update"


class Conflict(Refused):
    def __init__(self, path: str, problem: str, remedy: str) -> None:
        super().__init__(f"{path} {problem}. Nothing was changed.", remedy)
        self.problem = f"{path} {problem}."


def integrate(project: Project, guard: bool | None = None) -> list[Change]:
    """Install or refresh. With `guard` as None, the guard stays as it is."""
    return _carry_out(project, lambda: plan(project, guard))


def remove(project: Project) -> list[Change]:
    return _carry_out(project, lambda: plan_removal(project))


def plan(project: Project, guard: bool | None = None) -> list[Change]:
    """What `integrate` would write, in an order that is safe to interrupt anywhere."""
    top, name = project.top, name_of(project)
    settings, mcp = read_settings(top), _read_mcp(top)
    if shared_entries.has_foreign_server(mcp):
        problem = "already has a server named `rapid` that does not run rapid-mcp"
        raise Conflict(MCP_FILE, problem, "Rename that server, then run this again.")
    guard = has_guard(project) if guard is None else guard
    wanted = [CHECKS, GUARD] if guard else [CHECKS]
    files = [*(_write_script(top, script, name) for script in wanted), _write_skill(top)]

    ownership = settings.get(OWNERSHIP) or shared_entries.begin_ownership(
        settings, mcp if _read(top, MCP_FILE) is not None else None
    )
    for script in wanted:
        registrations.register(settings, script.path(name), script.registrations)
    settings[OWNERSHIP] = ownership
    obsolete = None if guard else _remove_script(top, settings, GUARD, name)
    shared_entries.join(settings, mcp, name, _commands_folder(top))
    merged = [_write_json(top, SETTINGS_FILE, settings), _write_json(top, MCP_FILE, mcp)]
    return list(filter(None, [*files, *merged, obsolete]))


def plan_removal(project: Project) -> list[Change]:
    """What `remove` would do. Registrations go before their scripts."""
    top, name = project.top, name_of(project)
    settings, mcp = read_settings(top), _read_mcp(top)
    files = [_remove_script(top, settings, script, name) for script in (CHECKS, GUARD)]
    keep_mcp = shared_entries.leave(settings, mcp, name)
    skill = _read(top, SKILL_FILE)
    if skill and _is_generated(skill) and OWNERSHIP not in settings:
        files.append(Change(SKILL_FILE, skill, None))
    server = _write_json(top, MCP_FILE, mcp)
    if server and not keep_mcp and not (top / MCP_FILE).is_symlink():
        server = server._replace(new=None)
    return list(filter(None, [server, _write_json(top, SETTINGS_FILE, settings), *files]))


def has_guard(project: Project) -> bool:
    path = GUARD.path(name_of(project))
    if (content := _read(project.top, path)) is not None:
        return scripts.project_of(content) == name_of(project)
    return bool(registrations.handlers_of(read_settings(project.top), path))


def is_installed(project: Project) -> bool:
    script = _read(project.top, CHECKS.path(name_of(project))) or b""
    listed = shared_entries.projects(read_settings(project.top))
    return name_of(project) in listed or scripts.project_of(script) == name_of(project)


def read_settings(top: Path) -> Json:
    return _read_json(top, SETTINGS_FILE, registrations.check_shape, shared_entries.check_shape)


def _read_mcp(top: Path) -> Json:
    return _read_json(top, MCP_FILE, shared_entries.check_mcp_shape)


def _read_json(top: Path, path: str, *checks: Callable[[Json], None]) -> Json:
    try:
        value = json_file.parse(_read(top, path))
        for check in checks:
            check(value)
    except json_file.Malformed as error:
        raise Conflict(path, str(error), "Correct that file, then try again.") from None
    return value


def _read(top: Path, path: str) -> bytes | None:
    """A target's content, after making sure that a file could be written there."""
    for step in (*reversed(Path(path).parents[:-1]), Path(path)):
        kind, fits = ("file", Path.is_file) if step == Path(path) else ("folder", Path.is_dir)
        if os.path.lexists(top / step) and not fits(top / step):
            raise Conflict(step.as_posix(), f"is not a {kind}", _MOVE_IT)
    return read_if_present(top / path)


def _write_json(top: Path, path: str, value: Json) -> Change | None:
    old = _read(top, path)
    if json_file.parse(old) == value:
        return None
    return Change(path, old, json_file.rewritten(old, value))


def _write_script(top: Path, script: Script, name: str) -> Change | None:
    path, new = script.path(name), os.fsencode(script.text(name))
    old = _read(top, path)
    if old is not None and (owner := scripts.project_of(old)) != name:
        if owner is None:
            raise Conflict(path, _NOT_OURS, _MOVE_IT)
        remedy = "Rename one of the two folders, so that their scripts get different names."
        raise Conflict(path, f"already serves the project {owner}", remedy)
    current = old == new or (os.name == "nt" and _with_line_feeds(old) == new)
    if current and os.access(top / path, os.X_OK):
        return None
    return Change(path, old, new, executable=True)


def _remove_script(top: Path, settings: Json, script: Script, name: str) -> Change | None:
    """Unregister it, unless it is the user's or another project's."""
    path = script.path(name)
    old = read_if_present(top / path) if (top / path).is_file() else None
    if old is not None and scripts.project_of(old) != name:
        return None
    if registrations.handlers_of(settings, path):
        registrations.register(settings, path, ())
        shared_entries.drop_emptied(settings)
    return None if old is None else Change(path, old, None)


def _write_skill(top: Path) -> Change | None:
    old, new = _read(top, SKILL_FILE), Path(__file__).with_name("skill.md").read_bytes()
    if old is not None and not _is_generated(old):
        raise Conflict(SKILL_FILE, _NOT_OURS, _MOVE_IT)
    return None if _with_line_feeds(old) == _with_line_feeds(new) else Change(SKILL_FILE, old, new)


def _is_generated(skill: bytes) -> bool:
    return f"<!-- {MARKER}".encode() in skill


def _with_line_feeds(content: bytes | None) -> bytes | None:
    return content and content.replace(b"\r\n", b"\n")


def _commands_folder(top: Path) -> str | None:
    """Where Rapid's commands are, if that is a `.venv` of this repository, and so off PATH."""
    environment = Path(os.path.realpath(sys.prefix))
    if os.name == "posix" and environment.name == ".venv" and environment.is_relative_to(top):
        return f"{environment.relative_to(top).as_posix()}/bin"
    return None


def _carry_out(project: Project, planned: Callable[[], list[Change]]) -> list[Change]:
    from filelock import FileLock

    if not planned() and not _leftovers(project.top):  # A conflict leaves not even a lock file.
        return []
    folder = (project.repository or project).cache_dir
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "integrate.lock"):  # Other projects write the same settings.
        changes = planned()
        for leftover in _leftovers(project.top):
            leftover.unlink(missing_ok=True)
        for change in changes:
            _apply(project.top, change)
    return changes


def _leftovers(top: Path) -> list[Path]:
    """What a killed run had begun to write."""
    folders = {(top / path).parent for path in (MCP_FILE, SETTINGS_FILE, SKILL_FILE)}
    folders.add(top / scripts.HOOKS_FOLDER)
    return [file for folder in folders for file in folder.glob(f"{STAGING_PREFIX}*")]


def _apply(top: Path, change: Change) -> None:
    if change.new is not None:
        write_atomically(top / change.path, change.new, mode=0o755 if change.executable else None)
        return
    (top / change.path).unlink()
    with contextlib.suppress(OSError):  # Stop at the first folder that holds something else.
        for folder in Path(change.path).parents[:-1]:
            (top / folder).rmdir()


_NOT_OURS = "exists, and Rapid did not write it"
_MOVE_IT = "Move it out of the way, then try again."
