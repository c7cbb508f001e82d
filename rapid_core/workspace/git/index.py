"""What git's index holds, and which of its entries `git status` cannot vouch for."""

import contextlib
import os
import re
import time
from typing import NamedTuple

from rapid_core.workspace.git.config import setting
from rapid_core.workspace.git.process import finish, run, start
from rapid_core.workspace.listing import Snapshot, without_receipts
from rapid_core.workspace.project import Repository

# Patterns over `git ls-files -v --stage --debug -z`, whose records begin after a line feed.
# They are compiled on use, because most commands find the index in a cache.
_RECORD = rb"\n(%b) (?:%b) \w+ \d\t([^\0]+)\0"
_FLAGGED = _RECORD % (rb"[a-zS]", rb"\d+")
_SUBMODULE = _RECORD % (rb"\w", rb"160000")
_BACKDATED = _RECORD % (rb"H", rb"\d+") + rb"  ctime: (\d+):(\d+)\n  mtime: (?!\3:)"
_UNMERGED = rb"\d+ \w+ [123]\t[^\0]+\0"


class Index(NamedTuple):
    snapshot: Snapshot
    unwatched: list[bytes]
    """Paths that must be read, because git would not notice a change to them."""
    lasting: bool
    """Whether this holds until the index is next written."""


def read_index(repository: Repository) -> Index:
    listing = start(repository.worktree, "ls-files", "--stage", "-z")
    detail = b"\n" + run(repository.worktree, "ls-files", "-v", "--stage", "--debug", "-z")
    records = finish(listing)
    if b"\nM " in detail:
        records = re.sub(_UNMERGED, b"", records)
    flagged = re.findall(_FLAGGED, detail)
    if flagged and setting(repository, "core.sparseCheckout", kind="bool") == "true":
        # Here the bit means "not checked out", and git clears it for a file that appears.
        flagged = [(tag, path) for tag, path in flagged if tag not in b"sS"]
    unwatched = [path for _, path in flagged + re.findall(_SUBMODULE, detail)]

    # Git compares change times in whole seconds. It would miss an edit made within the second
    # it recorded if the modification time, which it otherwise falls back on, was set back.
    lasting, now = True, time.time()
    top = os.fsencode(repository.worktree)
    for _, path, seconds, nanoseconds in re.findall(_BACKDATED, detail):
        lasting = lasting and abs(now - int(seconds)) > 2
        with contextlib.suppress(OSError):
            second, fraction = divmod(os.lstat(top + b"/" + path).st_ctime_ns, 1_000_000_000)
            if second == int(seconds) and fraction != int(nanoseconds):
                unwatched.append(path)
    return Index(without_receipts(records), unwatched, lasting)
