"""A project's `openspec/` folder, and reading its files for validation."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.specs import metadata
from rapid_core.specs.findings import FILE_START, Item, Range, SpecFinding, finding
from rapid_core.specs.markdown import split_lines
from rapid_core.specs.metadata import Metadata, Schema
from rapid_core.workspace import layout
from rapid_core.workspace.layout import ARCHIVE, CHANGES, SCHEMAS, SPECS, TASKS_FILE

MAX_FILE_BYTES = 5 * 1024 * 1024

Kind = Literal["file", "folder", "other link"]


class Source(NamedTuple):
    """A file's text. `refusal` says why there is none; `bad_byte` is the first that isn't UTF-8."""

    text: str
    refusal: str | None = None
    bad_byte: tuple[int, int] | None = None


class SpecTree:
    """The specs and changes of a project. It reads each file once: make a new one to see edits.

    Paths are relative to `root`, with `/`. `overlay` maps such paths to unsaved text.
    """

    def __init__(self, root: Path, overlay: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.overlay = overlay or {}
        self._prefix = os.path.join(root, "")
        self._sources: dict[str, Source | None] = {}
        self._listings: dict[str, dict[str, Kind]] = {}
        self._searches = 0

    def active_changes(self) -> list[str]:
        return [name for name in self.folders(CHANGES) if layout.is_change_name(name)]

    def archived_changes(self) -> list[str]:
        return self.folders(ARCHIVE)

    def spec_ids(self) -> list[str]:
        return self._capabilities_in(SPECS)

    def has_item(self, item: Item) -> bool:
        parts = item.id.split("/")
        if any(part[:1] in ("", ".") for part in parts):
            return False
        if item.type == "spec":
            return self._exists(layout.spec_path(item.id), os.path.isfile)
        folder = layout.change_path(item.id)
        return layout.is_change_name(item.id) and self._exists(folder, os.path.isdir)

    def item_for_path(self, path: str) -> Item | None:
        """The spec or active change that a path belongs to, if that item exists."""
        found = layout.classify(path)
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
            return layout.change_path(name)
        copies = [old for old in self.archived_changes() if name in (old, layout.without_date(old))]
        return f"{ARCHIVE}/{copies[-1]}" if copies else None

    def deltas(self, folder: str) -> dict[str, str]:
        """The path of each capability's delta in a change."""
        capabilities = self._capabilities_in(f"{folder}/specs")
        return {name: layout.delta_path(folder, name) for name in capabilities}

    def changes_with_delta(self, capability: str) -> list[str]:
        """The active changes with this delta. Probing beats an index, until it is done often."""
        self._searches += 1
        if self._searches > 12:
            return self._changes_by_capability.get(capability, [])
        delta = f"specs/{capability}/spec.md"
        base = self._locate(CHANGES)
        listed = os.listdir(base) if os.path.isdir(base) else []
        holding = (name for name in listed if os.access(f"{base}/{name}/{delta}", os.F_OK))
        names = {name for name in holding if not os.path.islink(f"{base}/{name}")}
        for draft in filter(None, map(layout.classify, self.overlay)):
            if draft.area == "active" and draft.change and draft.inner == delta:
                names.add(draft.change)
        return sorted(name for name in names if layout.is_change_name(name) and name[0] != ".")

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
        source = self.read(f"{folder}/{layout.METADATA_FILE}")
        if source is None:
            return Metadata()
        if source.refusal:
            return Metadata(problem=source.refusal)
        found = metadata.parse_metadata(source.text)
        if found.schema and not self._schema(found.schema):
            problem = f"the schema `{found.schema}` does not exist or does not load"
            return Metadata(problem=problem, wants_skip=found.wants_skip)
        return found

    def schema_of(self, folder: str) -> Schema | None:
        found = self.metadata(folder)
        if found.problem:
            return None
        return self._schema(found.schema or self.config.get("schema", metadata.BUILT_IN_SCHEMA))

    @cached_property
    def config(self) -> dict[str, str]:
        source = next(filter(None, map(self.read, layout.CONFIG_FILES)), None)
        return metadata.parse_config(source.text) if source else {}

    @cached_property
    def has_custom_schemas(self) -> bool:
        return any(map(self.entries, _schema_folders()))

    def read(self, path: str) -> Source | None:
        """A file's text, saved or not; None if there is no such file."""
        if path in self.overlay:
            return _decode(self.overlay[path][: MAX_FILE_BYTES + 1].encode(errors="replace"))
        if path not in self._sources:
            self._sources[path] = self._read(path)
        return self._sources[path]

    def entries(self, folder: str) -> Mapping[str, Kind]:
        if folder not in self._listings:
            self._listings[folder] = _list(self._locate(folder))
        entries = self._listings[folder]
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
            for capability in self.deltas(layout.change_path(name)):
                index.setdefault(capability, []).append(name)
        return index

    def _schema(self, name: str) -> Schema | None:
        for folder in _schema_folders():
            if name in self.entries(folder) and (file := self.read(f"{folder}/{name}/schema.yaml")):
                return metadata.parse_schema(file.text)
        return metadata.BUILT_IN if name == metadata.BUILT_IN_SCHEMA else None

    def _exists(self, path: str, test: Callable[[str], bool]) -> bool:
        return test(self._locate(path)) or any(f"{p}/".startswith(f"{path}/") for p in self.overlay)

    def _locate(self, path: str) -> str:
        """The absolute path. Only the user's own schemas, outside `openspec/`, have one already."""
        return self._prefix + path if path.startswith(layout.OPENSPEC) else path

    def _read(self, path: str) -> Source | None:
        location = self._locate(path)
        try:
            status = os.lstat(location)
            if stat.S_ISLNK(status.st_mode):
                status = os.stat(location)
                if home := self._folder_left_by(path):
                    return Source("", f"it is a link that leads out of {home}")
            if not stat.S_ISREG(status.st_mode):
                return Source("", "it is not a file")
            if status.st_size > MAX_FILE_BYTES:
                return _TOO_LARGE
            with open(location, "rb", buffering=0) as file:
                return _decode(file.readall())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return Source("", str(error.strerror).lower())

    def _folder_left_by(self, link: str) -> str | None:
        """The `specs/` or change that a link to Markdown leads out of, which OpenSpec refuses."""
        found = layout.classify(link)
        if found is None or not found.inner.endswith(".md"):
            return None
        in_deltas = found.area != "approved" and found.inner.startswith("specs/")
        home = f"{found.folder}/specs" if in_deltas else found.folder
        target, folder = (os.path.realpath(self._locate(path)) for path in (link, home))
        return None if Path(target).is_relative_to(folder) else home


def _schema_folders() -> tuple[str, str]:
    home = os.environ.get("XDG_DATA_HOME") or (os.name == "nt" and os.environ.get("LOCALAPPDATA"))
    data = os.path.abspath(home or os.path.expanduser("~/.local/share"))
    return SCHEMAS, f"{data}/{SCHEMAS}"


def unreadable_finding(path: str, source: Source, *, compat: bool) -> SpecFinding | None:
    """The finding for a file that cannot be read, if this is one.

    OpenSpec reads bytes that are not UTF-8, and archive then writes U+FFFD in their place.
    """
    if source.refusal:
        message = f"This cannot be read: {source.refusal}. Make it an ordinary file under 5 MB."
        return finding("unreadable-file", path, FILE_START, message)
    if source.bad_byte and not compat:
        line, column = source.bad_byte
        message = "This file is not UTF-8, starting here. Save it as UTF-8."
        return finding("unreadable-file", path, Range(line, column, line, column + 1), message)
    return None


def _list(folder: str) -> dict[str, Kind]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _kind(entry) for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "other link" if entry.is_symlink() and not os.path.isfile(entry) else "file"


def _decode(content: bytes) -> Source:
    if len(content) > MAX_FILE_BYTES:
        return _TOO_LARGE
    try:
        return Source(content.decode())
    except UnicodeDecodeError as error:
        before = split_lines(content[: error.start].decode())
        return Source(content.decode(errors="replace"), None, (len(before), len(before[-1]) + 1))


_TOO_LARGE = Source("", "it is over the limit of 5 MB")
