"""A project's `openspec/` folder."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from rapid_core.specs.file_cache import FileCache, Kind, Source, unsaved_source
from rapid_core.specs.findings import Item
from rapid_core.specs.metadata import (
    BUILT_IN,
    BUILT_IN_SCHEMA,
    Metadata,
    Schema,
    parse_config,
    parse_metadata,
    parse_schema,
)
from rapid_core.workspace.layout import (
    ARCHIVE,
    CHANGES,
    CONFIG_FILES,
    METADATA_FILE,
    SCHEMAS,
    SPECS,
    TASKS_FILE,
    change_path,
    classify,
    delta_path,
    is_change_name,
    spec_path,
    without_date,
)


class SpecTree:
    """The specs and changes of a project. It reads each file once: make a new one to see edits.

    Paths are relative to `root`, with `/`. `overlay` maps such paths to unsaved text.
    """

    def __init__(self, root: Path, overlay: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.overlay = overlay or {}
        self._files = FileCache(root)
        self._searches = 0

    def active_changes(self) -> list[str]:
        return [name for name in self.folders(CHANGES) if is_change_name(name)]

    def archived_changes(self) -> list[str]:
        return self.folders(ARCHIVE)

    def spec_ids(self) -> list[str]:
        return self._capabilities_in(SPECS)

    def has_item(self, item: Item) -> bool:
        parts = item.id.split("/")
        if any(part[:1] in ("", ".") for part in parts):
            return False
        if item.type == "spec":
            return self._exists(spec_path(item.id), os.path.isfile)
        return is_change_name(item.id) and self._exists(change_path(item.id), os.path.isdir)

    def item_for_path(self, path: str) -> Item | None:
        """The spec or active change that a path belongs to, if that item exists."""
        found = classify(path)
        if found and found.area == "active" and found.change:
            item = Item(found.change, "change")
        elif found and found.area == "approved" and found.capability:
            item = Item(found.capability, "spec")
        else:
            return None
        return item if self.has_item(item) else None

    def change_folder(self, name: str) -> str | None:
        """The active change's folder, else that of its latest archived copy."""
        if self.has_item(Item(name, "change")):
            return change_path(name)
        copies = [
            folder for folder in self.archived_changes() if name in (folder, without_date(folder))
        ]
        return f"{ARCHIVE}/{copies[-1]}" if copies else None

    def deltas(self, folder: str) -> dict[str, str]:
        """The path of each capability's delta in a change."""
        return {name: delta_path(folder, name) for name in self._capabilities_in(f"{folder}/specs")}

    def changes_with_delta(self, capability: str) -> list[str]:
        """The active changes with this delta. Probing beats an index, until it is done often."""
        self._searches += 1
        if self._searches > 12:
            return self._changes_by_capability.get(capability, [])
        delta = f"specs/{capability}/spec.md"
        names = {*self._files.folders_holding(CHANGES, delta)}
        for draft in filter(None, map(classify, self.overlay)):
            if draft.area == "active" and draft.change and draft.inner == delta:
                names.add(draft.change)
        return sorted(name for name in names if is_change_name(name) and name[0] != ".")

    def task_files(self, folder: str) -> list[str]:
        """The change's existing task files, as its schema selects them."""
        if self.has_custom_schemas and (tracked := self.tracked_task_files(folder)):
            return tracked
        return [f"{folder}/{TASKS_FILE}"] if TASKS_FILE in self.entries(folder) else []

    def tracked_task_files(self, folder: str) -> list[str]:
        schema = self.schema_of(folder)
        if schema is None or schema.tasks is None:
            return []
        pattern = schema.tasks.removeprefix("./")
        if not re.search(r"[*?\[{]", pattern):
            return [path] if self._exists(path := f"{folder}/{pattern}", os.path.isfile) else []
        from wcmatch import glob
        from wcmatch._wcparse import PatternLimitException

        flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX
        try:
            names = glob.globfilter(list(self.files(folder)), pattern, flags=flags)
        except (PatternLimitException, RecursionError):
            return []
        return [f"{folder}/{name}" for name in names]

    def metadata(self, folder: str) -> Metadata:
        source = self.read(f"{folder}/{METADATA_FILE}")
        if source is None:
            return Metadata()
        if source.refusal:
            return Metadata(problem=source.refusal)
        metadata = parse_metadata(source.text)
        if metadata.schema and not self._schema(metadata.schema):
            problem = f"the schema `{metadata.schema}` does not exist or does not load"
            return Metadata(problem=problem, wants_skip=metadata.wants_skip)
        return metadata

    def schema_of(self, folder: str) -> Schema | None:
        metadata = self.metadata(folder)
        if metadata.problem:
            return None
        return self._schema(metadata.schema or self.config.get("schema", BUILT_IN_SCHEMA))

    @cached_property
    def config(self) -> dict[str, str]:
        source = next(filter(None, map(self.read, CONFIG_FILES)), None)
        return parse_config(source.text) if source else {}

    @cached_property
    def has_custom_schemas(self) -> bool:
        return any(map(self.entries, _schema_folders()))

    def read(self, path: str) -> Source | None:
        """A file's text, saved or not; None if there is no such file."""
        return (
            unsaved_source(self.overlay[path]) if path in self.overlay else self._files.read(path)
        )

    def entries(self, folder: str) -> Mapping[str, Kind]:
        entries = self._files.entries(folder)
        for path in self.overlay:
            if path.startswith(f"{folder}/"):
                name, deeper, _ = path[len(folder) + 1 :].partition("/")
                if name not in entries:
                    entries = {**entries, name: "folder" if deeper else "file"}
        return entries

    def folders(self, folder: str) -> list[str]:
        entries = self.entries(folder).items()
        return sorted([name for name, kind in entries if kind == "folder" and name[0] != "."])

    def files(self, folder: str) -> Iterator[str]:
        """Every file below `folder`, relative to it, skipping dot entries and linked folders."""
        for name, kind in sorted(self.entries(folder).items()):
            if name[0] != "." and kind == "file":
                yield name
            elif name[0] != "." and kind == "folder":
                yield from (f"{name}/{inner}" for inner in self.files(f"{folder}/{name}"))

    def _capabilities_in(self, folder: str) -> list[str]:
        files = self.files(folder)
        return [name.removesuffix("/spec.md") for name in files if name.endswith("/spec.md")]

    @cached_property
    def _changes_by_capability(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self.active_changes():
            for capability in self.deltas(change_path(name)):
                index.setdefault(capability, []).append(name)
        return index

    def _schema(self, name: str) -> Schema | None:
        for folder in _schema_folders():
            if name in self.entries(folder) and (file := self.read(f"{folder}/{name}/schema.yaml")):
                return parse_schema(file.text)
        return BUILT_IN if name == BUILT_IN_SCHEMA else None

    def _exists(self, path: str, test: Callable[[str], bool]) -> bool:
        below = f"{path}/"
        return test(self._files.locate(path)) or any(
            f"{p}/".startswith(below) for p in self.overlay
        )


def _schema_folders() -> tuple[str, str]:
    home = os.environ.get("XDG_DATA_HOME") or (os.name == "nt" and os.environ.get("LOCALAPPDATA"))
    data = os.path.abspath(home or os.path.expanduser("~/.local/share"))
    return SCHEMAS, f"{data}/{SCHEMAS}"
