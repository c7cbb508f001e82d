"""What an editor can ask of a review. None of it decides anything, or reaches the agent."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pygls.exceptions import JsonRpcInvalidParams
from pygls.uris import to_fs_path

from rapid_core.errors import RapidError
from rapid_core.runs.comments import Side
from rapid_core.runs.drafts import add_draft, edit_draft, new_comment
from rapid_core.runs.file_review import mark_viewed
from rapid_core.text import inert_line
from rapid_lsp.review.feed import ReviewFeed
from rapid_lsp.review.sides import diff_sides
from rapid_lsp.review.state import ReviewState, file_id


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class _Diff(_Arguments):
    file: str


class _Compare(_Arguments):
    against: Literal["base", "last"]


class _Seen(_Arguments):
    id: str
    version: str


class _MarkViewed(_Arguments):
    files: list[_Seen]
    viewed: bool


class _Comment(_Arguments):
    file: str
    line: int = Field(ge=1, le=10_000_000)
    end_line: int | None = Field(None, alias="endLine", ge=1)
    side: Side = "after"
    text: str
    quote: str | None = None


class _EditComment(_Arguments):
    id: str
    text: str


async def run_command(feed: ReviewFeed, name: str, fields: dict[str, Any]) -> object:
    model, handler = _COMMANDS[name]
    try:
        arguments = model.model_validate(fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise JsonRpcInvalidParams(inert_line(f"{name}: {'; '.join(problems)}.")) from None
    return await handler(feed, arguments)


async def _diff(feed: ReviewFeed, arguments: _Diff) -> object:
    state = await feed.current()
    path = _path_of(state, arguments.file)
    if path not in state.files:
        raise RapidError(f"{inert_line(path)} is not among the changed files.", "Open it as it is.")
    return await asyncio.to_thread(diff_sides, state, state.files[path], feed.top())


async def _compare(feed: ReviewFeed, arguments: _Compare) -> None:
    if arguments.against == "last" and not (await feed.current()).changes.work.last:
        raise RapidError("There is no earlier decision to compare with.", "Compare with the base.")
    feed.against = arguments.against
    await feed.read_again()


async def _mark_viewed(feed: ReviewFeed, arguments: _MarkViewed) -> None:
    seen = {(each.id, each.version) for each in arguments.files}
    listed = (await feed.current()).changes.files
    files = [file for file in listed if (file_id(file.path), file.version) in seen]
    mark_viewed(feed.project, files, arguments.viewed)  # On the loop, so that two cannot overlap.
    await feed.send()


async def _comment(feed: ReviewFeed, arguments: _Comment) -> object:
    if arguments.side == "after":
        await feed.read_again()  # The file may have been saved a moment ago.
    draft = await asyncio.to_thread(_add_comment, await feed.current(), arguments)
    await feed.send()
    return {"id": draft}


def _add_comment(state: ReviewState, arguments: _Comment) -> str:
    path, side = _path_of(state, arguments.file), arguments.side
    file = state.files.get(path)
    if file is None and state.changes.work.snapshot.get(path) is None:
        raise RapidError(
            f"{inert_line(path)} is not saved, or git ignores it.", "Comment on a file of the work."
        )
    path, lines = file.path if file else path, state.lines(path, side)
    first, last = sorted((arguments.line, arguments.end_line or arguments.line))
    quoted = (arguments.quote or "").replace("\r\n", "\n").split("\n")[: last - first + 1]
    if arguments.quote is not None:  # With unsaved edits, the editor's numbers are not the file's.
        found = (n + 1 for n in range(len(lines)) if lines[n : n + len(quoted)] == quoted)
        start = min(found, key=lambda line: abs(line - first), default=None)
        if start is None:
            lines = [*[""] * (first - 1), *quoted]
        first, last = start or first, (start or first) + len(quoted) - 1
    if first > len(lines):
        raise RapidError(f"{inert_line(path)} has no line {first}.", "Save it, and try again.")
    comment = new_comment(path, side, lines, first, min(last, len(lines)), arguments.text)
    return add_draft(state.project, comment, file.entries[1] if file else None)


async def _edit_comment(feed: ReviewFeed, arguments: _EditComment) -> None:
    await asyncio.to_thread(edit_draft, feed.project, arguments.id, arguments.text)
    await feed.send()


def _path_of(state: ReviewState, file: str) -> str:
    """A path from the repository's root, for a file's id or URI."""
    spelt = to_fs_path(file) if file.startswith("file:") and "%00" not in file else None
    if spelt is None:
        return os.fsdecode(unquote_to_bytes(file))
    place = Path(os.path.realpath(os.path.dirname(spelt)), os.path.basename(spelt))
    if not place.is_relative_to(state.project.top):
        raise RapidError(
            f"{inert_line(spelt)} is outside the repository.", "Choose a file of the work."
        )
    return place.relative_to(state.project.top).as_posix()


_COMMANDS: dict[str, tuple[type[_Arguments], Callable[[ReviewFeed, Any], Awaitable[object]]]] = {
    "rapid.server.diff": (_Diff, _diff),
    "rapid.server.compare": (_Compare, _compare),
    "rapid.server.markViewed": (_MarkViewed, _mark_viewed),
    "rapid.server.comment": (_Comment, _comment),
    "rapid.server.editComment": (_EditComment, _edit_comment),
}
