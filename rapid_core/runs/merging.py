"""Three-way merges of lines, forwards and backwards.

`git merge-file` aligns lines otherwise than `git merge` does, and so cannot stand in for it.
"""

import itertools
from collections.abc import Iterator, Sequence

from rapid_core.workspace import git
from rapid_core.workspace.git import Edit

Lines = tuple[bytes, ...]
_REACH = 200  # How many lines from its expected place an edit is looked for.
_MOST_GUESSES = 5000
_MOST_GUESSED_LINES = 20_000_000


def clean_merges(ancestor: bytes, ours: bytes, theirs: bytes) -> Iterator[bytes]:
    """What git's merge gives, by each of its algorithms that finds no conflict."""
    for algorithm in git.ALGORITHMS:
        sides = git.line_edits([(ancestor, ours), (ancestor, theirs)], algorithm)
        if (merged := _merge(git.split_lines(ancestor), sides)) is not None:
            yield merged


def guesses_before_merge(ancestor: bytes, theirs: bytes, merged: bytes) -> Iterator[bytes]:
    """What our side may have held, likeliest first: the merge with their edits taken back out.

    Where lines repeat, one of their edits may lie at several places. Our side may have made it too.
    """
    old, lines = git.split_lines(ancestor), git.split_lines(merged)
    most = min(_MOST_GUESSES, _MOST_GUESSED_LINES // (len(lines) + 1))
    for algorithm in git.ALGORITHMS:
        edits, ours = git.line_edits([(ancestor, theirs), (theirs, merged)], algorithm)
        choices, growth = [], 0
        for edit in edits:
            place = edit.start + growth  # In their content, and then in the merge.
            place += sum(_growth(each) for each in ours if each.end <= place)
            choices.append(_reversals(edit, old, lines, place))
            growth += _growth(edit)
        for chosen in itertools.islice(_likeliest_first(choices), most):
            yield _apply(lines, sorted(filter(None, chosen)), 0, len(lines))


def _merge(ancestor: Lines, sides: list[list[Edit]]) -> bytes | None:
    """Edits that overlap or touch conflict, unless both sides come to the same lines there."""
    groups: list[list[tuple[Edit, int]]] = []
    reach = -1
    for edit, side in sorted((each, number) for number in (0, 1) for each in sides[number]):
        if edit.start > reach:
            groups.append([])
        groups[-1].append((edit, side))
        reach = max(reach, edit.end)
    merged = []
    for group in groups:
        start, end = group[0][0].start, max(edit.end for edit, _ in group)
        versions = ([edit for edit, side in group if side == each] for each in (0, 1))
        results = {_apply(ancestor, edits, start, end) for edits in versions if edits}
        if len(results) > 1:
            return None
        merged.append(Edit(start, end, tuple(results)))
    return _apply(ancestor, merged, 0, len(ancestor))


def _apply(lines: Lines, edits: Sequence[Edit], start: int, end: int) -> bytes:
    pieces: list[bytes] = []
    for edit in edits:
        pieces += (*lines[start : edit.start], *edit.lines)
        start = edit.end
    return b"".join((*pieces, *lines[start:end]))


def _growth(edit: Edit) -> int:
    return len(edit.lines) - (edit.end - edit.start)


def _reversals(edit: Edit, old: Lines, merged: Lines, expected: int) -> list[Edit | None]:
    """The ways to take an edit back out, nearest first. None leaves it in.

    A clean merge leaves the lines on either side of it as they were.
    """
    above, below = old[max(0, edit.start - 1) : edit.start], old[edit.end : edit.end + 1]
    wanted = (*above, *edit.lines, *below)
    nearby = range(max(len(above), expected - _REACH), min(len(merged), expected + _REACH) + 1)
    places = [p for p in nearby if merged[p - len(above) : p - len(above) + len(wanted)] == wanted]
    places.sort(key=lambda place: abs(place - expected))
    ways = [Edit(place, place + len(edit.lines), old[edit.start : edit.end]) for place in places]
    return [*ways[:1], None, *ways[1:]]


def _likeliest_first(choices: list[list[Edit | None]]) -> Iterator[list[Edit | None]]:
    """One from each list: the first of all, then with one that is not the first, and so on."""
    unsure = [place for place, ways in enumerate(choices) if len(ways) > 1]
    for number in range(len(unsure) + 1):
        for places in itertools.combinations(unsure, number):
            for others in itertools.product(*(choices[place][1:] for place in places)):
                chosen = dict(zip(places, others, strict=True))
                yield [chosen.get(place, ways[0]) for place, ways in enumerate(choices)]
