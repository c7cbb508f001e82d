"""The OpenSpec change that a run carries: its files, its tasks, and what is wrong with it."""

import os
import re
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.gates.results import Finding
from rapid_core.gates.spec_gate import as_finding
from rapid_core.runs.approvals.statements import Mode
from rapid_core.specs import tasks as spec_tasks
from rapid_core.specs.findings import Item
from rapid_core.specs.metadata import BUILT_IN_SCHEMA
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_item
from rapid_core.text import inert_line
from rapid_core.workspace import sparse
from rapid_core.workspace.files import read_if_present, write_atomically
from rapid_core.workspace.layout import ARCHIVE, CHANGES, METADATA_FILE, SPECS, is_change_name
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project

_PROPOSAL = """\
## Why

<!-- The problem, in a sentence or two. -->

## What Changes

<!-- What will be different afterwards. -->
"""
_TASKS = "## 1. Implementation\n"


@dataclass(frozen=True)
class Task:
    id: str
    """Its number in the list, such as `1.2`; else its place among all the tasks."""
    title: str
    done: bool
    path: str
    line: int


@dataclass(frozen=True)
class Change:
    tree: SpecTree
    name: str

    @cached_property
    def folder(self) -> str:
        """Relative to the project; in the archive, if the change was archived early."""
        return self.tree.change_folder(self.name) or f"{CHANGES}/{self.name}"

    @property
    def archived(self) -> bool:
        return self.folder.startswith(f"{ARCHIVE}/")

    @cached_property
    def task_files(self) -> list[str]:
        return self.tree.task_files(self.folder)

    @cached_property
    def tasks(self) -> list[Task]:
        uses = Counter(box.id for _, box in self._boxes)
        return [
            Task(b.id if b.id and uses[b.id] == 1 else str(place), b.title, b.done, path, b.line)
            for place, (path, b) in enumerate(self._boxes, 1)
        ]

    @cached_property
    def _boxes(self) -> list[tuple[str, spec_tasks.Checkbox]]:
        sources = ((path, self.tree.read(path)) for path in self.task_files)
        return [
            (p, box) for p, file in sources if file for box in spec_tasks.parse_tasks(file.text)
        ]

    @cached_property
    def names(self) -> list[str]:
        """Its files, apart from hidden ones and editors' backups, by their names in the folder."""
        top, names = self.tree.root / self.folder, []
        for folder, subfolders, files in os.walk(top):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            inside = "".join(f"{part}/" for part in Path(folder).relative_to(top).parts)
            names += [
                inside + f for f in files if f == METADATA_FILE or not re.search(r"^[.#]|~$", f)
            ]
        return sorted(name for name in names if (top / name).is_file())

    @property
    def has_deltas(self) -> bool:
        return any(name.startswith("specs/") for name in self.names)

    @property
    def default_mode(self) -> Mode:
        skips_specs = self.tree.metadata(self.folder).wants_skip and not self.has_deltas
        return "chore" if skips_specs else "feature"

    def spec_files(self, snapshot: Snapshot, prefix: str) -> dict[str, bytes | None]:
        """What a spec approval covers: all but the task list, and build output that git ignores."""
        paths = [
            path
            for path in (f"{self.folder}/{name}" for name in self.names)
            if path not in self.task_files
            and (path.endswith((".md", ".yaml")) or snapshot.get(prefix + path))
        ]
        # A delta is covered wherever it lies, even if the schema calls it a task list.
        paths += self.tree.deltas(self.folder).values()
        return {
            path.removeprefix(f"{self.folder}/"): read_if_present(self.tree.root / path)
            for path in sorted(set(paths))
        }

    def findings(self, mode: Mode, options: Options) -> list[Finding]:
        """Its errors and warnings. An archived change is past validating: its deltas are merged."""
        remedy = f"or ask the person to `rapid abort`, then start {self.name} in another mode."
        if mode == "chore" and self.has_deltas:
            message = f"A chore has no deltas. Remove specs/, {remedy}"
            return [self._error("chore-has-deltas", message)]
        if self.archived:
            return []
        if not (self.tree.root / self.folder).is_dir():
            return [self._error("change-missing", "The change's folder is gone. Write it again.")]
        if mode == "feature" and not self.has_deltas:
            message = (
                "A feature needs a delta. Write specs/<capability>/spec.md with `## ADDED "
                "Requirements` (after a `## Purpose`, for a new capability), a `### Requirement: "
                "Name` that says SHALL, and a `#### Scenario: Name` with WHEN and THEN steps; "
                f"{remedy}"
            )
            return [self._error("feature-needs-delta", message)]
        report = validate_item(self.tree, Item(self.name, "change"), options)
        return [as_finding(finding) for finding in report.findings if finding.level != "INFO"]

    def tick(self, task: Task) -> None:
        path, box = self._boxes[self.tasks.index(task)]
        file = self.tree.root / path
        write_atomically(file, spec_tasks.tick(file.read_bytes(), box))

    def _error(self, rule: str, message: str) -> Finding:
        return Finding(rule, "error", message, self.folder)


def require_checked_out(project: Project, change: Change) -> None:
    """A sparse checkout must hold the change, and the approved specs that its deltas are for."""
    sparse.require_checked_out(project, f"{change.folder}/")
    if sparse.left_out(project, f"{SPECS}/"):
        for name in change.names:
            if name.startswith("specs/"):
                sparse.require_checked_out(project, f"{SPECS}/{name.removeprefix('specs/')}")


def is_usable_name(name: str) -> bool:
    """Whether a change that exists can be run under this name."""
    return is_change_name(name) and name.isprintable() and not name.startswith((".", "-"))


def check_name(name: str, root: Path) -> None:
    exists = name in os.listdir(root / CHANGES) if (root / CHANGES).is_dir() else False
    usable = exists and is_usable_name(name)
    if name == "archive" or not (usable or re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)):
        raise RapidError(
            f"`{inert_line(name)}` cannot name a change.",
            "Use lower-case words joined by hyphens, such as `add-two-factor`.",
        )
    if len(name) > 100:
        raise RapidError("That name is too long for a change.", "Use at most 100 characters.")


def scaffold(tree: SpecTree, name: str, mode: Mode) -> None:
    root, schema = tree.root, tree.config.get("schema", BUILT_IN_SCHEMA)
    metadata = f"schema: {schema}\ncreated: {time.strftime('%Y-%m-%d')}\n"
    if mode != "feature":
        metadata += "skip_specs: true\n"
    for file, text in ((METADATA_FILE, metadata), ("proposal.md", _PROPOSAL), ("tasks.md", _TASKS)):
        write_atomically(root / CHANGES / name / file, text.encode())
