"""Reading the content behind snapshot entries, and telling a rebased change from a new one."""

import contextlib
import functools
import os
import stat
from collections.abc import Iterable

from rapid_core.runs.merging import clean_merges, guesses_before_merge
from rapid_core.workspace import git
from rapid_core.workspace.files import stored_size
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


def read_entries(
    repository: Repository, wanted: Iterable[tuple[str, str]], *, fetch: bool = True
) -> dict[str, bytes]:
    """The content of each (path, entry), by entry, from git or else from the working file.

    A file that is too large, or no longer holds that content, is left out. With `fetch`, a
    partial clone gets the rest from its remote.
    """
    entries = {text: (path, parse_entry(text)) for path, text in wanted}
    ids = {entry.id for _, entry in entries.values() if entry.mode != SUBMODULE}
    remote = git.unfetched(repository, ids)
    stored = git.read_objects(repository, ids - remote, largest=LARGEST_READ)
    for path, entry in entries.values():
        if entry.id in ids and entry.id not in stored:
            if (content := _working_content(repository, path, entry)) is not None:
                stored[entry.id] = content
            elif entry.id in remote and _is_large_working_file(repository, path, entry):
                remote.remove(entry.id)
    if fetch:
        stored |= git.read_objects(repository, remote - stored.keys(), largest=LARGEST_READ)
    found = {}
    for text, (_, entry) in entries.items():
        if entry.mode == SUBMODULE:
            commit, _, changes = entry.id.partition("+")
            state = f" with uncommitted changes {changes[:12]}" if changes else ""
            found[text] = f"Submodule at {commit}{state}\n".encode()
        elif entry.id in stored:
            found[text] = stored[entry.id]
    return found


def fetch_bases(repository: Repository, changes: Iterable[tuple[Transition, Transition]]) -> None:
    """Have a partial clone fetch at once what `is_same_change` will need for each pair."""
    moved = ((approved[0], now[0]) for approved, now in changes if approved[0] != now[0])
    entries = [parse_entry(text) for pair in moved for text in pair if text]
    with contextlib.suppress(git.GitError):  # A base that was rewritten may be gone for good.
        git.fetch_objects(repository, (entry.id for entry in entries if entry.mode != SUBMODULE))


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
    fetch_bases(repository, [(approved, now)])
    contents = read_entries(repository, [(path, text) for text in texts], fetch=False)
    old_base, wanted, new_base, present = map(contents.get, texts)
    if present is None:  # Outside a sparse checkout.
        present = read_entries(repository, [(path, now[1])]).get(now[1])
    if old_base is None or new_base is None or present is None:
        return False
    if wanted is None:
        guesses = guesses_before_merge(old_base, new_base, present)
        wanted = next((g for g in guesses if blob_id(g, like=signed.id) == signed.id), None)
    return wanted is not None and present in clean_merges(old_base, wanted, new_base)


def _is_large_working_file(repository: Repository, path: str, entry: Entry) -> bool:
    if stored_size(repository.worktree / path) <= LARGEST_READ:
        return False
    return entry.id in git.hash_files(repository.worktree, [os.fsencode(path)], bool).values()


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
