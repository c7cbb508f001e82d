"""The change under the probe, and other versions of the tree that can be made from it."""

import json
import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rapid_core.probe.reading.change import ChangedTest, changed_tests, renames_in
from rapid_core.probe.reading.paths import (
    is_check_setting,
    is_code,
    is_prose,
    is_test_file,
    is_test_side,
)
from rapid_core.probe.reading.renames import Renames, apply_renames
from rapid_core.probe.word_renames import apply_word_renames, find_word_renames
from rapid_core.setup import package_json
from rapid_core.workspace import git
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.files import read_if_present, stored_size, with_line_feeds
from rapid_core.workspace.identity import blob_id
from rapid_core.workspace.listing import EXECUTABLE, FILE, Entry
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import commit_snapshot, take_snapshot

Version = Mapping[str, bytes | None]
"""The files in which a tree differs from the working tree. None stands for no file."""

_LARGEST_FILE = 5_000_000
_NEVER_TESTED = re.compile(
    r"(?:^|/)(?:openspec|\.(?:rapid|github|agents|claude|codex|gemini|opencode))/"
)
# The new code may not build without what these now say.
_BUILD_SETTINGS = re.compile(
    r"(?:^|/)(?:Cargo\.toml|go\.(?:mod|work)|[tj]sconfig[^/]*|pom\.xml|[^/]*\.gradle(?:\.kts)?)$"
)
_NOT_FOR_TESTS = re.compile(
    r"lint|ruff|mypy|pyright|flake8|biome|prettier|clippy|pre-commit|rapid\."
)
_TEST_KEYS = ("scripts", "jest", "mocha", "ava")
_RUST_TESTS = re.compile(rb"(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}")


@dataclass(frozen=True)
class ProbedChange:
    """All paths start at the repository's root."""

    project: Project
    diffs: Sequence[FileDiff]
    paths: Collection[str]
    """Every file of the working tree."""

    @cached_property
    def own(self) -> list[FileDiff]:
        """The changed files that lie in the project."""
        return [diff for diff in self.diffs if diff.path.startswith(self.project.prefix)]

    @cached_property
    def runnable(self) -> list[FileDiff]:
        """The changed files that may matter to a test."""
        return [
            diff
            for diff in self.own
            if is_test_side(diff.path)
            or not (is_prose(diff.path) or _NEVER_TESTED.search(diff.path))
        ]

    @cached_property
    def code(self) -> list[FileDiff]:
        """The changed files that are under test: no tests, settings or prose."""
        return [d for d in self.runnable if not (is_test_side(d.path) or is_check_setting(d.path))]

    @cached_property
    def tests(self) -> list[ChangedTest]:
        return changed_tests(self.own)

    @cached_property
    def renames(self) -> Renames:
        return renames_in(self.own)

    @cached_property
    def base(self) -> Version:
        return {diff.path: diff.before for diff in self._readable}

    @cached_property
    def base_tests(self) -> Version:
        """The base's tests and settings, with today's names, on the new code."""
        words = find_word_renames([diff for diff in self.code if not is_code(diff.path)])

        def renamed(path: str, content: bytes) -> bytes:
            if is_code(path):
                return apply_renames(path, content, self.renames) if is_test_side(path) else content
            return apply_word_renames(content, words)

        mixed = (
            (d, with_tests_of(d.path, d.before and renamed(d.path, d.before), d.after))
            for d in self._readable
        )
        return {diff.path: content for diff, content in mixed if content != diff.after}

    @cached_property
    def base_code(self) -> Version:
        """The new tests and settings on the base's code."""
        mixed = ((d, with_tests_of(d.path, d.after, d.before)) for d in self._readable)
        return {diff.path: content for diff, content in mixed if content != diff.after}

    @cached_property
    def test_files(self) -> list[str]:
        """The project's files of tests, in the working tree or the base."""
        every = sorted({*self.paths, *self.base})
        return [p for p in every if p.startswith(self.project.prefix) and is_test_file(p)]

    def read(self, path: str, version: Version | None = None) -> bytes | None:
        """A file of the working tree, or of another version."""
        if version and path in version:
            return version[path]
        if path in self._contents:
            return self._contents[path]
        file = self.project.top / path
        return read_if_present(file) if 0 < stored_size(file) <= _LARGEST_FILE else None

    @cached_property
    def _contents(self) -> Version:
        return {diff.path: diff.after for diff in self._readable}

    @cached_property
    def _readable(self) -> list[FileDiff]:
        return [diff for diff in self.diffs if not diff.remark]


def compare_with_base(
    project: Project, base: str | None, left_out: Collection[str]
) -> ProbedChange:
    """Compare the working tree with a commit. This writes nothing."""
    assert project.repository
    snapshot = take_snapshot(project, read_only=True)
    changes = snapshot.changes_since(commit_snapshot(project.repository, base))
    changes = {path: pair for path, pair in changes.items() if path not in left_out}
    ids = [entry.id for pair in changes.values() for entry in pair if entry and _is_file(entry)]
    earlier = {before.id for before, _ in changes.values() if before}
    stored = git.read_objects(project.repository, earlier.intersection(ids), largest=_LARGEST_FILE)
    diffs = []
    for path, (before, after) in changes.items():
        old = stored.get(before.id) if before else None
        new = _working_content(project, path, after) if after else None
        if (before and old is None) or (after and new is None):
            old, new = (b"" if entry else None for entry in (before, after))
            diffs.append(
                FileDiff(path, old, new, remark="too large, or no plain file", hidden=True)
            )
        else:
            diffs.append(FileDiff(path, old, new))
    return ProbedChange(project, add_diff_lines(diffs), snapshot.entries().keys())


def with_tests_of(path: str, tests: bytes | None, code: bytes | None) -> bytes | None:
    """A file with the tests and test settings of one of its contents, and the rest of another."""
    if posixpath.basename(path) == "package.json" and not is_test_side(path):
        return _with_test_keys(tests, code) if tests and code else code
    if is_test_side(path) or _gives_orders(path):
        return tests
    if path.endswith(".rs") and tests is not None and code is not None:
        wanted, present = _RUST_TESTS.findall(tests), _RUST_TESTS.findall(code)
        return code if wanted == present else b"\n".join([_RUST_TESTS.sub(b"", code), *wanted])
    return code


def _gives_orders(path: str) -> bool:
    is_irrelevant = _BUILD_SETTINGS.search(path) or _NOT_FOR_TESTS.search(posixpath.basename(path))
    return is_check_setting(path) and not is_irrelevant


def _with_test_keys(tests: bytes, code: bytes) -> bytes:
    wanted, present = (package_json.parse(t.decode("utf-8-sig", "replace")) for t in (tests, code))
    mixed = {key: value for key, value in present.items() if key not in _TEST_KEYS}
    mixed |= {key: wanted[key] for key in _TEST_KEYS if key in wanted}
    return code if mixed == present else json.dumps(mixed, indent=2).encode()


def _is_file(entry: Entry) -> bool:
    return entry.mode in (FILE, EXECUTABLE)


def _working_content(project: Project, path: str, entry: Entry) -> bytes | None:
    """What git would store, so that line endings that it converts are no change."""
    file = project.top / path
    if not _is_file(entry) or not os.path.isfile(file) or stored_size(file) > _LARGEST_FILE:
        return None
    content = file.read_bytes()
    converted = with_line_feeds(content)
    return converted if blob_id(converted, like=entry.id) == entry.id else content
