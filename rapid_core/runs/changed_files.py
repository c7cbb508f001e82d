"""A run's changed files as diffs: from the base, and from what the person last decided on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.runs.approvals.statements import Work, with_line_feeds
from rapid_core.runs.approvals.work import lapsed_paths
from rapid_core.runs.blobs import Transition, format_entry, parse_entry
from rapid_core.runs.context import RunContext
from rapid_core.runs.diffs import FileDiff, add_diff_lines
from rapid_core.runs.policy import kept_copies
from rapid_core.workspace.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK

_MODES = {FILE: "file", EXECUTABLE: "executable", SYMLINK: "symlink", SUBMODULE: "submodule"}


class _Lapse(NamedTuple):
    base_moved: bool
    mode_remark: str


def changed_files(context: RunContext, paths: Mapping[str, Transition]) -> list[FileDiff]:
    wanted = ((path, entry) for path, change in paths.items() for entry in change if entry)
    contents, files = context.read(wanted), []
    for path, (before, after) in paths.items():
        old, new = (
            contents.get(entry, entry.encode()) if entry else None for entry in (before, after)
        )
        unread = any(entry and entry not in contents for entry in (before, after))
        files.append(FileDiff(path, old, new, _mode_remark(before, after), hidden=unread))
    return add_diff_lines(files)


def since_last_final(context: RunContext, files: Sequence[FileDiff]) -> list[FileDiff] | None:
    """What is new among `files` since the last final approval or rejection, if there was one."""
    if "final" not in context.run.shown:
        return None
    last = kept_copies(context.project, context.run.shown["final"])
    approval = context.run.approvals.get("final")
    if approval is None:
        paths = [*(file.path for file in files), *last]
        compared = (_against(last, file) for file in _including(context, files, paths))
        return add_diff_lines([file for file in compared if file.before != file.after])
    lapses, news = _lapsed_since(context, approval.final.work), []
    for file in _including(context, files, lapses):
        lapse = lapses[file.path]
        if lapse.base_moved:  # Against the last copy, undoing the base's progress would not show.
            news.append(_remarked(file, "all of it, as the base changed too"))
        else:
            news.append(_remarked(_against(last, file), lapse.mode_remark))
    return add_diff_lines(news)


def _including(
    context: RunContext, files: Sequence[FileDiff], paths: Iterable[str]
) -> list[FileDiff]:
    """A diff for each path, even one that no longer differs from the base."""
    known, wanted = {file.path: file for file in files}, dict.fromkeys(paths)
    entries = {
        path: format_entry(context.snapshot.get(path)) for path in wanted if path not in known
    }
    for file in changed_files(context, {path: (e, e) for path, e in entries.items()}):
        known[file.path] = _remarked(file, "as at the base again")
    return [known[path] for path in wanted]


def _against(last: Mapping[str, bytes | None], file: FileDiff) -> FileDiff:
    before, after = last.get(file.path, file.before), file.after and with_line_feeds(file.after)
    return replace(file, before=before, after=after, lines=())


def _remarked(file: FileDiff, remark: str) -> FileDiff:
    return replace(file, remark=", ".join(dict.fromkeys(filter(None, (file.remark, remark)))))


def _lapsed_since(context: RunContext, approved: Work) -> dict[str, _Lapse]:
    """Each path that keeps an approval from holding. A clean rebase leaves a path out."""
    work, lapses = context.work, {}
    for path in lapsed_paths(approved, work, context.snapshot, context.same):
        entry = format_entry(context.snapshot.get(path))
        base, _ = work.paths.get(path, (entry, entry))
        old_base, signed = approved.paths.get(path, (base, base))
        lapses[path] = _Lapse(base != old_base, _mode_remark(signed, entry))
    folder = f"{context.project.prefix}{context.change.folder}/"
    for name in sorted(approved.change_files | work.change_files):
        signed, entry = approved.change_files.get(name), work.change_files.get(name)
        if signed != entry:
            lapses[folder + name] = _Lapse(False, _mode_remark(signed, entry))
    return lapses


def _mode_remark(before: str | None, after: str | None) -> str:
    old, new = (
        _MODES.get(parse_entry(entry).mode, "file") if entry else None for entry in (before, after)
    )
    if old and new and old != new:
        return f"{old} to {new}"
    return new if new and new != "file" and not old else ""
