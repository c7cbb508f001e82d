"""`rapid validate`: specs and changes, in any folder that has an `openspec/`."""

import os
from collections.abc import Sequence
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.specs.findings import Item, ItemReport, ItemType
from rapid_core.specs.spelling import nearest
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_all, validate_archived, validate_item
from rapid_core.text import inert_line
from rapid_core.workspace.layout import ARCHIVE, CHANGES, CONFIG_FILES, SPECS, without_date
from rapid_core.workspace.project import CONFIG_FILE, existing_folder


def open_specs(directory: Path) -> SpecTree:
    """The nearest `openspec/` at or above `directory`."""
    start = existing_folder(directory)
    for root in (start, *start.parents):
        tree = SpecTree(root)
        if (root / SPECS).is_dir() or (root / CHANGES).is_dir():
            return tree
        if any((root / name).is_file() for name in CONFIG_FILES):
            if store := tree.config.get("store"):
                raise RapidError(
                    f"{root / 'openspec'} only points to the store {inert_line(store)}.",
                    "Name the store's own folder with -C; `openspec store list` shows it.",
                )
            return tree
    raise RapidError(
        f"There is no openspec/ with specs or changes in {start} or above it.",
        "Name the project's folder with -C, or begin a change with `rapid start <name>`.",
    )


def spec_options(root: Path, *, strict: bool, compat: bool = False) -> Options:
    """With the `[specs]` table of the rapid.toml in `root`, if there is one."""
    path = root / CONFIG_FILE
    if compat or not path.is_file() or b"specs" not in path.read_bytes():
        return Options(strict, compat)
    from rapid_core.config.toml_file import read_toml

    if "specs" not in read_toml(path):
        return Options(strict, compat)
    from rapid_core.config.models import parse_config

    return parse_config(path.read_bytes(), str(path)).specs.options(strict=strict)


def validate(
    tree: SpecTree,
    options: Options,
    names: Sequence[str] = (),
    *,
    directory: Path = Path(),
    everything: bool = False,
    archived: bool = False,
    kind: ItemType | None = None,
) -> list[ItemReport]:
    """`names` are ids, or paths from `directory`. With none, every item is validated."""
    if archived and not (everything and not options.compat):
        return _validate_archived(tree, options, names)
    items = dict.fromkeys(
        item for name in names for item in _find_items(tree, name, directory, kind)
    )
    if items and not everything:
        return [validate_item(tree, item, options) for item in items]
    reports = validate_all(tree, options, kind)
    return [*reports, *validate_archived(tree, options)] if archived else reports


def _find_items(tree: SpecTree, name: str, directory: Path, kind: ItemType | None) -> list[Item]:
    """A name that is both a change and a spec means both."""
    bare = name.rstrip("/")
    items = [item for item in (Item(bare, "change"), Item(bare, "spec")) if tree.has_item(item)]
    for base in (directory, tree.root):
        if items or not os.path.exists(base / name):
            continue
        path = Path(os.path.relpath(os.path.realpath(base / name), tree.root)).as_posix()
        item = tree.item_for_path(path) or tree.item_for_path(f"{path}/spec.md")
        items = [item] if item else []
    if wanted := [item for item in items if kind in (None, item.type)]:
        return wanted
    if (tree.change_folder(bare) or "").startswith(f"{ARCHIVE}/"):
        raise RapidError(
            f"The change {inert_line(bare)} is archived.",
            "Check archived changes with `rapid validate --archived`.",
        )
    known = [] if kind == "spec" else tree.active_changes()
    known += [] if kind == "change" else tree.spec_ids()
    raise _unknown(name, kind or "spec or active change", known)


def _validate_archived(tree: SpecTree, options: Options, names: Sequence[str]) -> list[ItemReport]:
    folders = tree.archived_changes()
    for name in names:
        if not any(name in (folder, without_date(folder)) for folder in folders):
            raise _unknown(name, "archived change", list(map(without_date, folders)))
    reports = validate_archived(tree, options)
    return [r for r in reports if not names or r.id in names or without_date(r.id) in names]


def _unknown(name: str, what: str, known: list[str]) -> RapidError:
    guess = nearest(name, known)
    return RapidError(
        f"There is no {what} named {inert_line(name)}.",
        f"Did you mean {inert_line(guess)}?" if guess else "Leave out the name to validate all.",
    )
