"""What kind of file a path in `openspec/` is."""

import re

from rapid_core.specs.model import Delta, Spec
from rapid_core.specs.parse import parse_delta, parse_spec
from rapid_core.specs.tasks import Checkbox, parse_tasks
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import SPECS, capability_of, spec_path


def spec_at(tree: SpecTree, path: str) -> Spec | None:
    is_spec = path.startswith(f"{SPECS}/") and capability_of(path)
    source = tree.read(path) if is_spec else None
    return parse_spec(source.text) if source else None


def delta_at(tree: SpecTree, path: str) -> Delta | None:
    source = tree.read(path) if change_folder(path) and capability_of(path) else None
    return parse_delta(source.text) if source else None


def tasks_at(tree: SpecTree, path: str) -> list[Checkbox]:
    folder = change_folder(path)
    source = tree.read(path) if folder and path in tree.task_files(folder) else None
    return parse_tasks(source.text) if source else []


def approved_path(path: str) -> str:
    """The spec that a delta applies to."""
    return spec_path(capability_of(path) or "")


def change_folder(path: str) -> str | None:
    """The folder of the change, active or archived, that holds a file."""
    match = _IN_CHANGE.match(path)
    return match[1] if match else None


_IN_CHANGE = re.compile(r"(openspec/changes/(?:archive/)?[^/]+)/")
