"""Rapid's entries in the settings of an agent that lets it keep no record of them there.

The record is a file beside the scripts. It lists the projects, and what the user had first.
"""

from collections.abc import Iterator, Sequence

from rapid_core.agents import mcp_server
from rapid_core.agents.adapter import OWNERSHIP_NAME, Agent
from rapid_core.agents.install import (
    FileChange,
    is_server_shared,
    plan_settings,
    read_settings,
    read_target,
)
from rapid_core.agents.json_file import Json, MalformedJson, drop_if_empty, lookup
from rapid_core.agents.mcp_server import SERVER
from rapid_core.agents.scripts import HookScript, name_of
from rapid_core.workspace.project import Project

_VERSION = 1


class Entries:
    """One agent's entries in one repository. Planning writes nothing."""

    def __init__(self, agent: Agent, project: Project) -> None:
        self._agent, self._project, self._top = agent, project, project.top
        self._record_file = f"{agent.hooks_folder}/{OWNERSHIP_NAME}"
        self._record = read_settings(self._top, self._record_file, _check_record)
        self._server_place = f"{agent.server_file}:{agent.servers_key}.{SERVER}"

    @property
    def projects(self) -> list[str]:
        return list(self._record.get("projects", []))

    @property
    def owns_server(self) -> bool:
        return bool(self._record) and not self._is_kept(self._server_place)

    def plan(self, add: Sequence[HookScript], drop: Sequence[HookScript]) -> list[FileChange]:
        agent, files = self._agent, self._read_files()
        self._record = self._record or new_record(list(self._users_own(files)))
        self._record["projects"] = sorted({*self.projects, name_of(self._project)})
        files[agent.hooks.file].update(agent.hooks.preamble)
        for script in add:
            agent.hooks.register(files[agent.hooks.file], script, script.path(agent, self._project))
        self._unregister(files, drop)
        if agent.server_file:
            self._add_server(files[agent.server_file].setdefault(agent.servers_key, {}))
        files = {self._record_file: self._record, **files}
        return [change for file in files.items() for change in plan_settings(self._top, *file)]

    def plan_removal(self, drop: Sequence[HookScript]) -> list[FileChange]:
        agent, files = self._agent, self._read_files()
        self._unregister(files, drop)
        others = [name for name in self.projects if name != name_of(self._project)]
        if agent.server_file and self.owns_server and not others:
            self._remove_server(files[agent.server_file].get(agent.servers_key, {}))
            self._drop_emptied(files)
        if files[agent.hooks.file] == agent.hooks.preamble:
            files[agent.hooks.file] = {}
        changes = [change for file in files.items() for change in plan_settings(self._top, *file)]
        changes = [c._replace(new=None) if self._is_spent(c) else c for c in changes]
        if others:
            record = self._record | {"projects": others}
            return changes + plan_settings(self._top, self._record_file, record)
        record_file = read_target(self._top, self._record_file)
        return changes + ([FileChange(self._record_file, record_file, None)] if record_file else [])

    def _read_files(self) -> dict[str, Json]:
        agent = self._agent

        def check_servers(value: Json) -> None:
            if not isinstance(value.get(agent.servers_key, {}), dict):
                raise MalformedJson(f"has an `{agent.servers_key}` that is not an object")

        checks = [(agent.hooks.file, agent.hooks.check_shape), (agent.server_file, check_servers)]
        return {
            path: read_settings(
                self._top,
                path,
                *(check for file, check in checks if file == path),
                comments=agent.allows_comments,
            )
            for path in agent.config_files
        }

    def _add_server(self, servers: Json) -> None:
        """Any other way to start it is left alone, and so are options that the user has tuned."""
        agent = self._agent
        mcp_server.require_free_name(agent.server_file, servers)
        if SERVER in servers and not self.owns_server:
            return
        entry = servers.setdefault(SERVER, mcp_server.start(None))
        mcp_server.adapt(entry, self._top)
        entry.update({k: v for k, v in agent.server_options.items() if k not in entry})

    def _remove_server(self, servers: Json) -> None:
        if mcp_server.is_foreign(servers.get(SERVER)):
            return
        if is_server_shared(self._agent, self._project):
            options = self._agent.server_options.items()
            servers[SERVER] = {k: v for k, v in servers[SERVER].items() if (k, v) not in options}
        else:
            del servers[SERVER]

    def _unregister(self, files: dict[str, Json], scripts: Sequence[HookScript]) -> None:
        agent = self._agent
        for script in scripts:
            if agent.hooks.unregister(files[agent.hooks.file], script.path(agent, self._project)):
                self._drop_emptied(files)

    def _drop_emptied(self, files: dict[str, Json]) -> None:
        """Remove the lists and objects that only Rapid's entries had filled."""
        for file, path in self._containers():
            if not self._is_kept(f"{file}:{path}"):
                drop_if_empty(files[file], path)

    def _containers(self) -> Iterator[tuple[str, str]]:
        """Inner before outer, so that emptying one lets its parent go too."""
        agent = self._agent
        yield from ((agent.hooks.file, f"hooks.{event}") for event in agent.hooks.events)
        yield agent.hooks.file, "hooks"
        if agent.server_file:
            yield agent.server_file, agent.servers_key

    def _users_own(self, files: dict[str, Json]) -> Iterator[str]:
        agent = self._agent
        yield from (file for file in files if not files[file] and (self._top / file).exists())
        for file, path in self._containers():
            if lookup(files[file], path) in ([], {}):
                yield f"{file}:{path}"
        has_server = SERVER in files.get(agent.server_file, {}).get(agent.servers_key, {})
        if has_server and not is_server_shared(agent, self._project):
            yield self._server_place

    def _is_spent(self, change: FileChange) -> bool:
        """Whether Rapid made the file, and nothing is left in it."""
        is_empty = (change.new or b"").strip() in (b"", b"{}")
        is_users = self._is_kept(change.path) or (self._top / change.path).is_symlink()
        return is_empty and not is_users

    def _is_kept(self, place: str) -> bool:
        return place in self._record.get("keep", [])


def new_record(keep: list[str]) -> Json:
    return {"version": _VERSION, "projects": [], **({"keep": keep} if keep else {})}


def is_record(value: Json) -> bool:
    """Whether this is a record of ownership as this version writes it."""
    lists = (value.get("projects"), value.get("keep", []))
    are_texts = (isinstance(each, list) and all(type(x) is str for x in each) for each in lists)
    return value.get("version") == _VERSION and all(are_texts)


def _check_record(value: Json) -> None:
    if value and not is_record(value):
        raise MalformedJson("is not as this version of Rapid writes it")
