"""The parsed file at a path in `openspec/`, if it is of the kind asked for."""

from rapid_core.specs.model import Delta, Spec, parse_delta, parse_spec
from rapid_core.specs.tasks import Checkbox, parse_tasks
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import classify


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
