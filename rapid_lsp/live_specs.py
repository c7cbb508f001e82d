"""Keeping every item's findings current, by validating again only what an edit can affect."""

import contextlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from rapid_core.specs.findings import Item, SpecFinding
from rapid_core.specs.model import Delta, Spec, parse_delta, parse_spec
from rapid_core.specs.tasks import Checkbox, parse_tasks
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_item
from rapid_core.workspace import layout
from rapid_core.workspace.layout import CHANGES, OPENSPEC, SCHEMAS, SPECS, capability_of, classify

_READ_BY_EVERY_ITEM = (OPENSPEC, SPECS, CHANGES, SCHEMAS, *layout.CONFIG_FILES)


class LiveSpecs:
    """Paths are relative to the root. An edit only queues items, which `validate` then takes."""

    def __init__(self, root: Path, unsaved: Callable[[], Mapping[str, str]]) -> None:
        self._root = root
        self._unsaved = unsaved
        self._options = Options()
        self._index: _DeltaIndex | None = None  # None while every item is outdated.
        self._queue: OrderedDict[Item, None] = OrderedDict()
        self._paths: dict[Item, set[str]] = {}
        self._findings: dict[str, dict[Item, list[SpecFinding]]] = {}

    def tree(self) -> SpecTree:
        """The files as they are now."""
        if self._index is None:
            return SpecTree(self._root, self._unsaved())
        return _IndexedTree(self._root, self._unsaved(), self._index)

    def findings(self, path: str) -> list[SpecFinding]:
        found = self._findings.get(path, {}).values()
        return list(dict.fromkeys(finding for findings in found for finding in findings))

    def configure(self, options: Options) -> None:
        if options != self._options:
            self._options, self._index = options, None

    def invalidate(self, paths: Iterable[str]) -> None:
        """Queue the items that these files, or all files in these folders, can affect."""
        tree = SpecTree(self._root, self._unsaved())
        for path in paths:
            if self._index is None:
                return
            place = layout.classify(path)
            if path in _READ_BY_EVERY_ITEM or path.startswith(f"{SCHEMAS}/"):
                self._index = None
            elif place and place.area == "approved":
                self._enqueue(self._index.update_specs(tree, path))
            elif place and place.area == "active" and place.change:
                if place.inner.partition("/")[0] in ("", "specs"):
                    self._enqueue(self._index.update_change(tree, place.change))
                self._enqueue([Item(place.change, "change")])

    def next_item(self) -> Item | None:
        if self._index is None:
            self._index = _DeltaIndex()
            self._enqueue(self._paths)
            self._enqueue(self._index.fill(SpecTree(self._root, self._unsaved())))
        return next(iter(self._queue), None)

    def validate(self, item: Item) -> set[Path]:
        """Bring one item up to date. Returns the files whose findings may differ."""
        self._queue.pop(item, None)
        before = self._paths.pop(item, set())
        for path in before:
            del self._findings[path][item]
            if not self._findings[path]:
                del self._findings[path]
        tree = self.tree()
        for finding in (
            validate_item(tree, item, self._options).findings if tree.has_item(item) else ()
        ):
            self._paths.setdefault(item, set()).add(finding.path)
            self._findings.setdefault(finding.path, {}).setdefault(item, []).append(finding)
        return {self._root / path for path in before | self._paths.get(item, set())}

    def _enqueue(self, items: Iterable[Item]) -> None:
        self._queue.update(dict.fromkeys(items))


class _DeltaIndex:
    """Which specs exist, and which changes have a delta for each capability."""

    def __init__(self) -> None:
        self.changes: dict[str, set[str]] = {}
        self._capabilities: dict[str, set[str]] = {}
        self._specs: set[str] = set()

    def fill(self, tree: SpecTree) -> list[Item]:
        """Index the whole tree. Returns every item."""
        names = tree.active_changes()
        for folder in tree.folders(SPECS):
            self._specs |= _specs_below(tree, f"{SPECS}/{folder}")
        for name in names:
            self.update_change(tree, name)
        return [*(Item(n, "change") for n in names), *(Item(n, "spec") for n in self._specs)]

    def update_change(self, tree: SpecTree, name: str) -> list[Item]:
        """Index one change. Returns the changes that share a capability with it, or did."""
        before = self._capabilities.pop(name, set())
        now: set[str] = set()
        if not name.startswith("."):
            with contextlib.suppress(OSError):  # Its own validation will say what is wrong.
                now = set(tree.deltas(layout.change_path(name)))
        for capability in before - now:
            self.changes[capability].remove(name)
        for capability in now:
            self.changes.setdefault(capability, set()).add(name)
            self._capabilities[name] = now
        return self._changes_to(before | now)

    def update_specs(self, tree: SpecTree, path: str) -> list[Item]:
        """Index the specs at or below a path. Returns them, and the changes that depend on them."""
        if own := capability_of(path):
            candidates = {own}
        else:
            start = f"{path.removeprefix(f'{SPECS}/')}/"
            known = (spec for spec in self._specs if f"{spec}/".startswith(start))
            candidates = {*_specs_below(tree, path), *known}
        present = {spec for spec in candidates if tree.has_item(Item(spec, "spec"))}
        is_same_set = own is not None and present == candidates & self._specs
        self._specs -= candidates
        self._specs |= present
        # A change to a capability that has no spec is compared with the names of the others.
        unspecified = set() if is_same_set else self.changes.keys() - self._specs
        specs = (Item(spec, "spec") for spec in candidates)
        return [*self._changes_to(candidates | unspecified), *specs]

    def _changes_to(self, capabilities: set[str]) -> list[Item]:
        return [Item(name, "change") for c in capabilities for name in self.changes.get(c, ())]


def _specs_below(tree: SpecTree, folder: str) -> set[str]:
    """The specs in a folder; none if it cannot be listed, which must not hold up the others."""
    with contextlib.suppress(OSError):
        return set(filter(None, (capability_of(f"{folder}/{name}") for name in tree.files(folder))))
    return set()


class _IndexedTree(SpecTree):
    def __init__(self, root: Path, overlay: Mapping[str, str], index: _DeltaIndex) -> None:
        super().__init__(root, overlay)
        self._index = index

    def changes_with_delta(self, capability: str) -> list[str]:
        return sorted(self._index.changes.get(capability, ()))


def spec_at(tree: SpecTree, path: str) -> Spec | None:
    place = classify(path)
    source = tree.read(path) if place and place.is_spec else None
    return parse_spec(source.text) if source else None


def delta_at(tree: SpecTree, path: str) -> Delta | None:
    place = classify(path)
    source = tree.read(path) if place and place.is_delta else None
    return parse_delta(source.text) if source else None


def tasks_at(tree: SpecTree, path: str) -> list[Checkbox]:
    place = classify(path)
    is_tasks = place and place.change and path in tree.task_files(place.folder)
    source = tree.read(path) if is_tasks else None
    return parse_tasks(source.text) if source else []
