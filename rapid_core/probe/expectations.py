"""Finding the edit with which a change made a failing test of the base pass again."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.gates.parsers.parsed_output import brief
from rapid_core.gates.results import Finding
from rapid_core.probe.reading.paths import is_test_file
from rapid_core.probe.reading.tests import FoundTest
from rapid_core.workspace.diffs import FileDiff

_WORD = re.compile(r"\w+")
LONGEST_QUOTE = 160
_LINES_BELOW_A_TITLE = 60


class LineEdit(NamedTuple):
    """A line that was replaced, removed or added."""

    path: str
    old_line: int
    old: str | None
    new_line: int
    new: str | None

    @property
    def sentence(self) -> str:
        old, new = (text and f"`{brief(text, LONGEST_QUOTE)}`" for text in (self.old, self.new))
        return f"It had {old}, which is now {new or 'gone'}." if old else f"The change adds {new}."


def find_edit(
    diffs: Sequence[FileDiff], failure: Finding, test: FoundTest | None
) -> LineEdit | None:
    """The edited line that has most to do with a failure, whose path is the repository's."""
    said = set(_WORD.findall(f"{failure.message} {failure.cause}"))
    scored = [
        (_relevance(edit, diff, failure, said, test), edit)
        for diff in diffs
        for edit in line_edits(diff)
    ]
    score, edit = max(scored, key=lambda pair: pair[0], default=(0, None))
    return edit if score >= 2 else None


def line_edits(diff: FileDiff) -> Iterator[LineEdit]:
    old = new = 0
    for is_edit, group in itertools.groupby(diff.lines, key=lambda line: line[:1] in "+-\\"):
        lines = list(group)
        if not is_edit:
            for line in lines:
                hunk = re.match(r"@@ -(\d+)\S* \+(\d+)", line)
                old, new = (int(hunk[1]), int(hunk[2])) if hunk else (old + 1, new + 1)
            continue
        removed, added = ([ln[1:].strip() for ln in lines if ln[0] == sign] for sign in "-+")
        for offset, text in enumerate(removed):
            if text and text not in added:
                at = _counterpart(text, added, offset if len(added) == len(removed) else None)
                replacement = None if at is None else added[at]
                yield LineEdit(diff.path, old + offset, text, max(1, new + (at or 0)), replacement)
        if not removed and any(added):
            yield LineEdit(diff.path, old - 1, None, new, " ".join(filter(None, added)))
        old, new = old + len(removed), new + len(added)


def _counterpart(text: str, added: list[str], same_place: int | None) -> int | None:
    if same_place is not None:
        return same_place
    words = set(_WORD.findall(text))
    shared = [len(words.intersection(_WORD.findall(line))) for line in added[:200]]
    return shared.index(max(shared)) if shared and 2 * max(shared) >= len(words) else None


def _relevance(
    edit: LineEdit, diff: FileDiff, failure: Finding, said: set[str], test: FoundTest | None
) -> float:
    if edit.old is None and is_test_file(edit.path):  # That is most often another test.
        return 0
    old, new = (set(_WORD.findall(text or "")) for text in (edit.old, edit.new))
    score = 2.0 * len((old ^ new) & said) / max(1, len(old ^ new)) + 0.1 * len(old & said)
    if (edit.path, edit.old_line) == (failure.path, failure.line):
        score += 5
    if test and edit.path == test.path and test.line <= edit.old_line <= test.last_line:
        score += 2
    elif test and not is_test_file(edit.path):  # A snapshot is named after its test and its file.
        above = (diff.before or b"").split(b"\n")[: edit.old_line][-_LINES_BELOW_A_TITLE:]
        score += 1.5 * (test.name.encode() in b"\n".join(above) or test.name in edit.path)
        score += 1.5 * (posixpath.basename(test.path).partition(".")[0] in edit.path)
    return score
