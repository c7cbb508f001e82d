"""Changed files as an editor lists them: renames paired, and each with its mark of being viewed."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from rapid_core.probe.reading.renames import moved_files
from rapid_core.runs.blobs import Transition
from rapid_core.runs.review_folder import review_folder
from rapid_core.workspace import cache
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.project import Project

Viewed = Literal["yes", "no", "changed"]
_MOST_MARKS = 20_000


@dataclass(frozen=True)
class ReviewedFile:
    diff: FileDiff
    entries: Transition
    """At the base and now, whatever `diff` compares it with."""
    old_path: str | None = None

    @property
    def path(self) -> str:
        return self.diff.path

    @property
    def change(self) -> str:
        if self.old_path:
            return "renamed"
        diff = self.diff
        return "deleted" if diff.after is None else "added" if diff.before is None else "modified"

    @cached_property
    def version(self) -> str:
        digest = hashlib.sha256(ascii((self.entries, self.change)).encode())
        digest.update(self.diff.before or b"")
        return digest.hexdigest()[:16]

    @cached_property
    def counts(self) -> tuple[int, int]:
        """Lines added and removed."""
        return len(self.diff.added), len(self.diff.removed)


def with_renames(
    diffs: Sequence[FileDiff], entries: Callable[[str], Transition]
) -> list[ReviewedFile]:
    """The files, each folder's together. A deleted one and an added one like it count as one."""
    whole = tuple(diff for diff in diffs if diff.before is None or diff.after is None)
    renamed = _renames(whole)
    gone = {old_path for old_path, _ in renamed.values()}
    files = []
    for diff in diffs:
        if diff.path in renamed:
            old_path, paired = renamed[diff.path]
            files.append(
                ReviewedFile(paired, (entries(old_path)[0], entries(diff.path)[1]), old_path)
            )
        elif diff.path not in gone:
            files.append(ReviewedFile(diff, entries(diff.path)))
    folders = {folder: n for n, folder in enumerate(dict.fromkeys(map(_folder, files)))}
    return sorted(files, key=lambda file: folders[_folder(file)])


def _folder(file: ReviewedFile) -> str:
    return file.path.rpartition("/")[0]


@functools.lru_cache(maxsize=2)
def _renames(diffs: tuple[FileDiff, ...]) -> dict[str, tuple[str, FileDiff]]:
    """By new path: the old one, and the diff between the two."""
    by_path = {diff.path: diff for diff in diffs}
    deleted = {diff.before: diff.path for diff in diffs if diff.before}
    same = {deleted.pop(d.after): d.path for d in diffs if d.after and d.after in deleted}
    paired = {*same, *same.values()}
    moves = same | moved_files([d for d in diffs if not d.hidden and d.path not in paired])
    pairs = [replace(by_path[new], before=by_path[old].before) for old, new in moves.items()]
    return {d.path: (old, d) for old, d in zip(moves, add_diff_lines(pairs), strict=True)}


def read_marks(project: Project) -> dict[str, Transition]:
    """Each path's entries when it was marked as viewed. They are a memory aid, and no approval."""
    return cache.load(review_folder(project) / "viewed") or {}


def viewed_state(file: ReviewedFile, marks: Mapping[str, Transition]) -> Viewed:
    """A mark that was made against another base is of other work."""
    mark = marks.get(file.path)
    if mark is None or mark[0] != file.entries[0]:
        return "no"
    return "yes" if mark == file.entries else "changed"


def mark_viewed(project: Project, files: Iterable[ReviewedFile], viewed: bool) -> None:
    marks = read_marks(project)
    for file in files:
        marks.pop(file.path, None)
        if viewed:
            marks[file.path] = file.entries
    cache.store(review_folder(project) / "viewed", dict(list(marks.items())[-_MOST_MARKS:]))
