"""The diffs behind changed entries."""

from collections.abc import Mapping

from rapid_core.runs.archiving import Reader
from rapid_core.runs.blobs import Transition, parse_entry
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK

_MODES = {FILE: "file", EXECUTABLE: "executable", SYMLINK: "symlink", SUBMODULE: "submodule"}


def changed_files(read: Reader, paths: Mapping[str, Transition]) -> list[FileDiff]:
    wanted = ((path, entry) for path, change in paths.items() for entry in change if entry)
    contents, files = read(wanted), []
    for path, (before, after) in paths.items():
        old, new = (
            contents.get(entry, entry.encode()) if entry else None for entry in (before, after)
        )
        unread = any(entry and entry not in contents for entry in (before, after))
        files.append(FileDiff(path, old, new, mode_remark(before, after), hidden=unread))
    return add_diff_lines(files)


def mode_remark(before: str | None, after: str | None) -> str:
    old, new = (
        _MODES.get(parse_entry(entry).mode, "file") if entry else None for entry in (before, after)
    )
    if old and new and old != new:
        return f"{old} to {new}"
    return new if new and new != "file" and not old else ""
