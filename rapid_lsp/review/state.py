"""One project's review at one moment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from rapid_core.api.editor_review import Changes, Findings
from rapid_core.errors import RapidError
from rapid_core.gates.results import Finding
from rapid_core.runs.blobs import Transition
from rapid_core.runs.comments import Comment, PlacedComment, Side, decode, place, working_lines
from rapid_core.runs.drafts import read_drafts
from rapid_core.runs.file_review import ReviewedFile, read_marks
from rapid_core.workspace.project import CONFIG_FILE, Project


class ShownComment(NamedTuple):
    id: str
    placed: PlacedComment
    sent_by: str | None
    """None for a draft."""


@dataclass(frozen=True)
class ReviewState:
    project: Project
    changes: Changes
    findings: Findings | None = None
    """None while the files are being read."""
    marks: Mapping[str, Transition] = field(default_factory=dict)
    comments: Sequence[ShownComment] = ()
    trouble: RapidError | None = None
    """Why the drafts cannot be read."""

    @cached_property
    def files(self) -> dict[str, ReviewedFile]:
        """By path. A renamed file is under its old one too."""
        listed = self.changes.files
        return {f.old_path: f for f in listed if f.old_path} | {f.path: f for f in listed}

    @cached_property
    def flags_by_file(self) -> dict[Path, list[Finding]]:
        """The probe's flags and untested lines. One on a deleted file goes to rapid.toml."""
        if not (self.findings and self.changes.work.paths):
            return {}
        probe, by_file = self.findings.probe, dict[Path, list[Finding]]()
        found = [Finding(f.kind, "warning", f.message, f.path, f.line) for f in probe.flags]
        found += (Finding("untested", "info", u.message, u.path, u.line) for u in probe.untested)
        for each in found:
            if each.path and self.changes.work.snapshot.get(each.path):
                by_file.setdefault(self.project.top / each.path, []).append(each)
            else:
                homeless = Finding(
                    each.rule, each.severity, f"{each.path}: {each.message}".removeprefix(": ")
                )
                by_file.setdefault(self.project.root / CONFIG_FILE, []).append(homeless)
        return by_file

    def lines(self, path: str, side: Side) -> list[str]:
        """One side of a file. Where the file is not among the changed ones, both are alike."""
        file = self.files.get(path)
        if file is None or (side == "after" and file.diff.hidden):
            return working_lines(self.project, path)
        return decode((file.diff.after if side == "after" else file.diff.before) or b"").split("\n")


def with_notes(project: Project, changes: Changes, findings: Findings | None) -> ReviewState:
    """The review with the reviewer's marks and comments, as they are on disk."""
    bare, trouble = ReviewState(project, changes), None
    try:
        drafts = read_drafts(project, changes.work.snapshot)
    except RapidError as error:
        drafts, trouble = [], error

    def follow(comment: Comment) -> PlacedComment:
        if file := bare.files.get(comment.path):
            comment = comment.model_copy(update={"path": file.path})
        return place(comment, bare.lines(comment.path, comment.side))

    comments = [ShownComment(draft.id, follow(draft.comment), None) for draft in drafts]
    for rejection in changes.work.rejections:
        name = rejection.id[:12]
        for number, comment in enumerate(rejection.comments):
            comments.append(ShownComment(f"{name}-{number}", follow(comment), rejection.by))
    return ReviewState(project, changes, findings, read_marks(project), comments, trouble)


def file_id(path: str) -> str:
    """A path in ASCII, since JSON cannot hold a name that is not UTF-8."""
    return quote(os.fsencode(path))
