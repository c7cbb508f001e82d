"""A snapshot: the identity of a tree's content, whether or not it is committed.

It is held as `git ls-files --stage -z` would print it, so that a few changed files are spliced
into a large tree without a Python step for each of the others.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
_SHORT_STRETCH = 8192


class Entry(NamedTuple):
    """A path's git mode and object id."""

    mode: str
    id: str


@dataclass(frozen=True)
class Snapshot:
    """Paths are relative to the worktree's root."""

    records: bytes = b""
    ignored: tuple[str, ...] = field(default=(), compare=False)
    """What a worktree also holds but git ignores. A folder that is ignored whole ends in `/`."""
    nested: tuple[str, ...] = field(default=(), compare=False)
    """The folders, each ending in `/`, of other repositories inside a worktree."""
    left_out: bytes = field(default=b"", compare=False)
    """The paths that a sparse checkout leaves out, each between two NULs."""
    unstaged: tuple[bytes, ...] = field(default=(), compare=False)
    """The paths of a worktree that were read, because the index could not vouch for them."""
    uncommitted: tuple[bytes, ...] = field(default=(), compare=False)
    """The paths of a worktree that differ from HEAD, staged or not."""
    taken_at: int = field(default=0, compare=False)
    """When a worktree's snapshot was begun, in nanoseconds since the epoch."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.records).hexdigest()

    def entries(self) -> dict[str, Entry]:
        return parse_records(self.records.split(b"\0"))

    def paths(self) -> list[str]:
        return [record.partition("\t")[2] for record in os.fsdecode(self.records).split("\0")[:-1]]

    def get(self, path: str) -> Entry | None:
        start, end = self._span(os.fsencode(path))
        return parse_records([self.records[start : end - 1]])[path] if end > start else None

    def under(self, prefix: str) -> "Snapshot":
        """The part below a folder, given as `apps/api/`; the whole for an empty prefix."""
        if not prefix:
            return self
        first = os.fsencode(prefix)
        beyond = first[:-1] + b"0"  # The byte after `/`.
        return Snapshot(self.records[self._span(first)[0] : self._span(beyond)[0]])

    def matching(self, wanted: Callable[[str], bool]) -> "Snapshot":
        records = os.fsdecode(self.records).split("\0")[:-1]
        kept = (f"{record}\0" for record in records if wanted(record.partition("\t")[2]))
        return Snapshot(os.fsencode("".join(kept)))

    def changes_since(self, earlier: "Snapshot") -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each path that differs, in order, with its entry before and after."""
        if self.records == earlier.records:
            return {}
        old, new = set[bytes](), set[bytes]()
        for old_part, new_part in _differing_parts(earlier, self):
            old.update(old_part.split(b"\0"))
            new.update(new_part.split(b"\0"))
        before, after = parse_records(old - new), parse_records(new - old)
        return {path: (before.get(path), after.get(path)) for path in sorted(before | after)}

    def with_changes(self, changes: Mapping[bytes, Entry | None]) -> "Snapshot":
        """A copy with these paths set, or removed where the entry is None."""
        if not changes:
            return self
        whole, pieces, copied = memoryview(self.records), [], 0
        for path, entry in sorted(changes.items()):
            start, end = self._span(path)
            pieces.append(whole[copied:start])
            if entry:
                pieces.append(memoryview(f"{entry.mode} {entry.id} 0\t".encode() + path + b"\0"))
            copied = end
        return Snapshot(b"".join([*pieces, whole[copied:]]))

    def _span(self, path: bytes) -> tuple[int, int]:
        """Where the path's record lies, or the empty span where it would go."""
        records, low, high = self.records, 0, len(self.records)
        while low < high:
            start = max(low, records.rfind(b"\0", low, (low + high) // 2) + 1)
            end = records.index(b"\0", start) + 1
            name = records[records.index(b"\t", start) + 1 : end - 1]
            if name == path:
                return start, end
            low, high = (end, high) if name < path else (low, start)
        return low, low


def _differing_parts(old: Snapshot, new: Snapshot) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of stretches that hold every difference, found by halving both at the same path."""
    if old.records == new.records:
        return
    middle = old.records.find(b"\0", len(old.records) // 2) + 1
    if len(old.records) - middle < _SHORT_STRETCH:
        yield old.records, new.records
        return
    path = old.records[old.records.index(b"\t", middle) + 1 : old.records.index(b"\0", middle)]
    same, _ = new._span(path)
    yield from _differing_parts(Snapshot(old.records[:middle]), Snapshot(new.records[:same]))
    yield from _differing_parts(Snapshot(old.records[middle:]), Snapshot(new.records[same:]))


def is_receipt(path: bytes) -> bool:
    return _RECEIPT.search(path) is not None


def without_receipts(records: bytes) -> Snapshot:
    """A snapshot of the records, less the receipts and run files, which describe it."""
    return Snapshot(records).with_changes(dict.fromkeys(receipts_in(records)))


def receipts_in(records: bytes) -> list[bytes]:
    """The paths that are left out of a snapshot as receipts, whichever project's they are."""
    ends = (match.end() for match in re.finditer(rb"\.rapid/r(?:eceipts|uns)/[^\0]*", records))
    rows = (records[records.rfind(b"\0", 0, end) + 1 : end] for end in ends)
    return list(filter(is_receipt, (row.partition(b"\t")[2] for row in rows)))


_RECEIPT = re.compile(rb"(?:\A|/)\.rapid/(?:receipts|runs)/[^/]+\.json\Z")


def parse_records(records: Iterable[str] | Iterable[bytes]) -> dict[str, Entry]:
    """Each path's entry, from rows of `git ls-files --stage`."""
    entries = {}
    for record in records:
        if record:
            facts, _, path = os.fsdecode(record).partition("\t")
            mode, object_id, _ = facts.split(" ")
            entries[path] = Entry(mode, object_id)
    return entries
