"""Draft comments, which an editor keeps until the person sends them with a rejection.

Anyone can write their file, an agent too. So a draft reaches nobody until the person has read it
in the terminal.
"""

import contextlib
import json
import os
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from filelock import FileLock
from pydantic import Field

from rapid_core.errors import RapidError
from rapid_core.gates.secrets import Secrets
from rapid_core.runs.approvals.statements import Stored
from rapid_core.runs.blobs import format_entry
from rapid_core.runs.comments import LONGEST_COMMENT, Comment, Side, anchor_at
from rapid_core.runs.review_folder import review_folder
from rapid_core.text import inert, shorten
from rapid_core.workspace import git
from rapid_core.workspace.files import stored_size, write_atomically
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project

MOST_DRAFTS = 500
_MOST_QUOTED_LINES = 3
_LONGEST_QUOTED_LINE = 160


class Draft(Stored):
    id: str
    comment: Comment
    branch: str | None
    entry: str | None
    """The changed file as it was commented on, so that the draft follows it to a new branch."""


class _DraftsFile(Stored):
    format: Literal[1]
    drafts: list[Draft] = Field(max_length=MOST_DRAFTS)


def read_drafts(project: Project, snapshot: Snapshot) -> list[Draft]:
    """The drafts on the work that is checked out, in the order of the files."""
    assert project.repository
    if not (drafts := _read_all(project)):
        return []
    branch = git.branch(project.repository)

    def is_here(draft: Draft) -> bool:
        entry = format_entry(snapshot.get(draft.comment.path))
        return draft.branch == branch or (entry is not None and draft.entry == entry)

    return sorted(filter(is_here, drafts), key=lambda d: (d.comment.path, d.comment.line))


def new_comment(
    path: str, side: Side, lines: Sequence[str], line: int, end_line: int, text: str
) -> Comment:
    return Comment(
        path=path,
        line=line,
        end_line=end_line,
        side=side,
        text=text,
        quote="\n".join(lines[line - 1 : end_line][:_MOST_QUOTED_LINES]),
        anchor=anchor_at(lines, line, end_line),
    )


def fit_to_send(project: Project, comments: Iterable[Comment]) -> list[Comment]:
    """The comments without secrets, and with nothing in them that a terminal would not show."""
    secrets = Secrets(project.root, os.environ)

    def clean(text: str) -> str:
        masked = secrets.mask(text.encode(errors="replace")).decode(errors="replace")
        return inert(masked.replace("\r\n", "\n").expandtabs(4))

    def fit(comment: Comment) -> Comment:
        quoted = textwrap.dedent(clean(comment.quote)).split("\n")[:_MOST_QUOTED_LINES]
        quote = "\n".join(shorten(line.rstrip(), _LONGEST_QUOTED_LINE) for line in quoted)
        text = shorten(re.sub(r"\n\s*\n", "\n\n", clean(comment.text).strip()), LONGEST_COMMENT)
        return comment.model_copy(update={"quote": quote, "text": text})

    return list(map(fit, comments))


def add_draft(project: Project, comment: Comment, entry: str | None) -> str:
    """Keep a new draft, and give its id."""
    assert project.repository
    _require_fitting(comment.text)
    draft = Draft(
        id=os.urandom(6).hex(),
        comment=fit_to_send(project, [comment])[0],
        branch=git.branch(project.repository),
        entry=entry,
    )
    with _editing(project) as drafts:
        if len(drafts) >= MOST_DRAFTS:
            raise RapidError(f"There are {MOST_DRAFTS} drafts already.", "Send or delete some.")
        drafts.append(draft)
    return draft.id


def edit_draft(project: Project, draft_id: str, text: str) -> None:
    """Replace a draft's text. Without any, it is deleted."""
    with _editing(project) as drafts:
        index = next((n for n, draft in enumerate(drafts) if draft.id == draft_id), None)
        if index is None:
            raise RapidError("That draft was sent or deleted.", "Write a new comment.")
        if not text.strip():
            del drafts[index]
            return
        _require_fitting(text)
        (comment,) = fit_to_send(project, [drafts[index].comment.model_copy(update={"text": text})])
        drafts[index] = drafts[index].model_copy(update={"comment": comment})


def remove_drafts(project: Project, done: Collection[Draft]) -> None:
    """Remove these very drafts. One that was edited since it was read stays."""
    if done:
        with _editing(project) as drafts:
            drafts[:] = [draft for draft in drafts if draft not in done]


def _require_fitting(text: str) -> None:
    if not 0 < len(text.strip()) <= LONGEST_COMMENT:
        raise RapidError(
            f"A comment has from 1 to {LONGEST_COMMENT:,} characters, not {len(text.strip()):,}.",
            "Write it as several comments." if text.strip() else "Write what should change.",
        )


def _read_all(project: Project) -> list[Draft]:
    file = review_folder(project) / "drafts.json"
    if not stored_size(file):
        return []
    try:
        return _DraftsFile.model_validate(json.loads(file.read_bytes())).drafts
    except (ValueError, RecursionError):
        raise RapidError(
            "The draft comments cannot be read: their file is damaged, or needs a newer Rapid.",
            f"Copy what you need from {file}, then delete it.",
        ) from None


@contextlib.contextmanager
def _editing(project: Project) -> Iterator[list[Draft]]:
    """All drafts, to change in place. Several editors and a terminal may be at them."""
    folder = review_folder(project)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        yield (drafts := _read_all(project))
        content = json.dumps(_DraftsFile(format=1, drafts=drafts).model_dump(), indent=1)
        write_atomically(folder / "drafts.json", content.encode())
