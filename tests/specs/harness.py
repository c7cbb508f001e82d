"""Validating projects that exist only as unsaved text."""

from pathlib import Path

from rapid_core.specs.findings import Item
from rapid_core.specs.markdown import split_lines
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_item
from tests.support.spec_text import SPEC

NOWHERE = Path("/nonexistent")
MAIN = "openspec/specs/orders/spec.md"
FOLDER = "openspec/changes/work"
DELTA = f"{FOLDER}/specs/orders/spec.md"
TASKS = f"{FOLDER}/tasks.md"
META = f"{FOLDER}/.openspec.yaml"
OTHER = "openspec/changes/other/specs/orders/spec.md"


def change(delta, files=None):
    """The files of a project with one spec and one change. None leaves a file out."""
    files = {MAIN: SPEC, DELTA: delta, **(files or {})}
    return {path: text for path, text in files.items() if text is not None}


def report(files, **options):
    """For the change, if there is one, else for the spec."""
    tree = SpecTree(NOWHERE, files)
    item = tree.item_for_path(FOLDER) or Item("orders", "spec")
    return validate_item(tree, item, Options(**options))


def found(files, **options):
    """Each finding as `LEVEL code: the text it marks`."""
    return [
        f"{item.level[0]} {item.code}: {marked(files.get(item.path, ''), item.range)}"
        for item in report(files, **options).findings
    ]


def marked(text, where):
    return split_lines(text)[where.line - 1][where.column - 1 : where.end_column - 1]


def apply(files, fix):
    lines = split_lines(files[fix.path])
    for where, text in sorted(fix.edits, reverse=True):
        start = lines[where.line - 1][: where.column - 1]
        rest = lines[where.end_line - 1][where.end_column - 1 :]
        lines[where.line - 1 : where.end_line] = [start + text + rest]
    return {**files, fix.path: "\n".join(lines)}
