"""Reading the content behind snapshot entries, and telling a rebased change from a new one."""

import functools
import os
import stat
from collections.abc import Iterable

from rapid_core.workspace import git
from rapid_core.workspace.identity import blob_id
from rapid_core.workspace.listing import SUBMODULE, Entry
from rapid_core.workspace.project import Repository

Transition = tuple[str | None, str | None]
"""A path's entry before and after, each as `MODE ID`."""
LARGEST_READ = 5_000_000


def format_entry(entry: Entry | None) -> str | None:
    return f"{entry.mode} {entry.id}" if entry else None


def parse_entry(text: str) -> Entry:
    mode, _, object_id = text.partition(" ")
    return Entry(mode, object_id)


def read_entries(repository: Repository, wanted: Iterable[tuple[str, str]]) -> dict[str, bytes]:
    """The content of each (path, entry), by entry, from git or else from the working file.

    A file that is too large, or no longer holds that content, is left out.
    """
    entries = {text: (path, parse_entry(text)) for path, text in wanted}
    ids = [entry.id for _, entry in entries.values() if entry.mode != SUBMODULE]
    stored = git.read_objects(repository, ids, largest=LARGEST_READ)
    found = {}
    for text, (path, entry) in entries.items():
        if entry.mode == SUBMODULE:
            commit, _, changes = entry.id.partition("+")
            state = f" with uncommitted changes {changes[:12]}" if changes else ""
            found[text] = f"Submodule at {commit}{state}\n".encode()
        elif entry.id in stored:
            found[text] = stored[entry.id]
        elif (content := _working_content(repository, path, entry)) is not None:
            found[text] = content
    return found


@functools.lru_cache(maxsize=1024)
def is_same_change(
    repository: Repository, path: str, approved: Transition, now: Transition
) -> bool:
    """Whether `now` is the approved change, carried by a clean merge onto another base.

    Comparing hunks would accept the same lines added at another place. Instead the approved
    content is rebuilt by taking the base's progress back out, and checked against its id; and
    merging that forward again must give exactly what is there now.
    """
    if approved == now or approved[1] == now[0] == now[1]:
        return True
    if approved[0] == now[0] or not (approved[0] and approved[1] and now[0] and now[1]):
        return False
    texts = (approved[0], approved[1], now[0], now[1])
    old, signed, new, current = map(parse_entry, texts)
    if current.mode != (new.mode if signed.mode == old.mode else signed.mode):
        return False
    contents = read_entries(repository, [(path, text) for text in texts])
    old_base, wanted, new_base, present = map(contents.get, texts)
    if old_base is None or new_base is None or present is None:
        return False
    if wanted is None:
        wanted = git.merge_contents(present, new_base, old_base)
        if wanted is None or blob_id(wanted, like=signed.id) != signed.id:
            return False
    return git.merge_contents(wanted, old_base, new_base) == present


def _working_content(repository: Repository, path: str, entry: Entry) -> bytes | None:
    file = repository.worktree / path
    try:
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(file))
        elif stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_READ:
            content = file.read_bytes()
        else:
            return None
    except OSError:
        return None
    for candidate in (content, content.replace(b"\r\n", b"\n")):
        if blob_id(candidate, like=entry.id) == entry.id:
            return candidate
    return content if git.hash_content(repository.worktree, content, path) == entry.id else None
