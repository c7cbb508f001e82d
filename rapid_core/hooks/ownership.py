"""Whose change a changed file is, told from when it was written and who was doing what then.

So a tool call costs no look at the files. Times are nanoseconds since the epoch.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

Period = tuple[int, int]
ALWAYS: Period = (0, 2**63)


class Activity(NamedTuple):
    """What one agent or subagent did lately."""

    edits: Mapping[str, int]
    """When it last edited each repository path."""
    commands: Sequence[Period]


class FileWrite(NamedTuple):
    path: str
    since: int
    """When the file was last seen as it had been."""
    at: int | None
    """When it was last written; None if that left no trace, as with a deletion."""


def is_own(
    write: FileWrite, own: Activity, others: Sequence[Activity], turn: Period | None
) -> bool:
    """Whether the agent made a change. In its `turn`, what no one else accounts for is its own."""
    path, since, at = write
    if own.edits.get(path, -1) >= since:
        return True
    edited_by_other = max((other.edits.get(path, -1) for other in others), default=-1)
    if at is not None and edited_by_other >= at:
        return False
    if _covers(own.commands, write):
        return True
    if edited_by_other >= since or any(_covers(other.commands, write) for other in others):
        return False
    return turn is not None and _covers([turn], write)


def _covers(periods: Sequence[Period], write: FileWrite) -> bool:
    if write.at is None:
        return any(end > write.since for _, end in periods)
    return any(start <= write.at <= end for start, end in periods)
