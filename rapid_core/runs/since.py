"""What is new in a run's work since the person last decided on it."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rapid_core.ledger.contents import contents_of
from rapid_core.runs.approvals.statements import Work
from rapid_core.runs.approvals.work import lapsed_paths
from rapid_core.runs.blobs import format_entry
from rapid_core.runs.changed_files import changed_files, mode_remark
from rapid_core.runs.context import RunContext
from rapid_core.runs.policy import kept_copies
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.files import with_line_feeds

_MOST_COPIES = 200


class _Lapse(NamedTuple):
    base_moved: bool
    mode_remark: str


def final_contents(files: Sequence[FileDiff]) -> dict[str, bytes | None]:
    """What to keep of a final review, so that the next can show only what is new.

    Each copy waits for the disk. A file without one is read from git, or else shown whole.
    """
    shown = (file for file in files if not file.hidden)
    return {file.path: file.after for file in islice(shown, _MOST_COPIES)}


def since_last_final(context: RunContext, files: Sequence[FileDiff]) -> list[FileDiff] | None:
    """What is new among `files` since the last final approval or rejection, if there was one."""
    if "final" not in context.run.shown:
        return None
    last = kept_copies(context.project, context.run.shown["final"])
    approval = context.run.approvals.get("final")
    decided = context.across_renames(approval.final) if approval else _rejected_work(context)
    if decided is None:
        paths = [*(file.path for file in files), *last]
        compared = (_against(last, file) for file in _diffs_for(context, files, paths))
        return add_diff_lines([file for file in compared if file.before != file.after])
    lapses, news = _lapsed_since(context, decided), []
    last = _approved_contents(context, decided, lapses.keys() - last.keys()) | last
    for file in _diffs_for(context, files, lapses):
        lapse = lapses[file.path]
        if lapse.base_moved:  # Against the last copy, undoing the base's progress would not show.
            news.append(_add_remark(file, "all of it, as the base changed too"))
        else:
            news.append(_add_remark(_against(last, file), lapse.mode_remark))
    return add_diff_lines(news)


def _rejected_work(context: RunContext) -> Work | None:
    """The work as it was rejected, if that happened in this clone."""
    rejection = context.run.rejections.get("final")
    # One that came through git has no copies, and anyone could have written its subject.
    is_own = rejection and rejection.copies
    kept = contents_of(context.project).get(rejection.subject) if rejection and is_own else None
    return Work.model_validate(json.loads(kept)[0]) if kept else None


def _approved_contents(
    context: RunContext, approved: Work, paths: Collection[str]
) -> dict[str, bytes | None]:
    """What these paths held when they were approved, as far as git has it."""
    folder = f"{context.project.prefix}{context.change.folder}/"
    entries = {folder + name: entry for name, entry in approved.change_files.items()}
    entries |= {path: after for path, (_, after) in approved.paths.items() if after}
    contents = context.read((path, entries[path]) for path in paths if path in entries)
    found = (path for path in paths if entries.get(path) in contents)
    return {path: with_line_feeds(contents[entries[path]]) for path in found}


def _diffs_for(
    context: RunContext, files: Sequence[FileDiff], paths: Iterable[str]
) -> list[FileDiff]:
    """A diff for each path, even one that no longer differs from the base."""
    known, wanted = {file.path: file for file in files}, dict.fromkeys(paths)
    entries = {
        path: format_entry(context.content.get(path)) for path in wanted if path not in known
    }
    for file in changed_files(context.read, {path: (e, e) for path, e in entries.items()}):
        known[file.path] = _add_remark(file, "as at the base again")
    return [known[path] for path in wanted]


def _against(last: Mapping[str, bytes | None], file: FileDiff) -> FileDiff:
    before, after = last.get(file.path, file.before), file.after and with_line_feeds(file.after)
    return replace(file, before=before, after=after, lines=())


def _add_remark(file: FileDiff, remark: str) -> FileDiff:
    return replace(file, remark=", ".join(dict.fromkeys(filter(None, (file.remark, remark)))))


def _lapsed_since(context: RunContext, approved: Work) -> dict[str, _Lapse]:
    """Each path that keeps an approval from holding. A clean rebase leaves a path out."""
    work, lapses = context.work, {}
    for path in lapsed_paths(approved, work, context.content, context.same):
        entry = format_entry(context.content.get(path))
        base, _ = work.paths.get(path, (entry, entry))
        old_base, signed = approved.paths.get(path, (base, base))
        lapses[path] = _Lapse(base != old_base, mode_remark(signed, entry))
    folder = f"{context.project.prefix}{context.change.folder}/"
    for name in sorted(approved.change_files | work.change_files):
        signed, entry = approved.change_files.get(name), work.change_files.get(name)
        if signed != entry:
            lapses[folder + name] = _Lapse(False, mode_remark(signed, entry))
    return lapses
