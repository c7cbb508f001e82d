"""A diff of two pieces of an outline, by lines and then by words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from rapid_core.gates.baseline.outlines import Lines, has_words, words_of

_LINES_NEARBY = 3
_LARGEST_DIFF = 60_000
_WORDS_TO_CUT_AT = 3
_SORTED = 0.8
_WORDLESS = 0.5  # One closing bracket is like any other.
KEYWORDS = words_of(
    "assert const def do else fn for from func function if import in let new require return self "
    "then this var"
)
_KEYWORD_WEIGHT = 0.4


class Link(NamedTuple):
    """An old line lives on in a new one. Lines are split and joined, so each may have several."""

    old: int
    new: int
    likeness: float
    """From 0 to 1, where neither line has a word that the other side lacks."""
    words: Mapping[int, int] | None = None
    """Where each of its words went, unless the lines are equal."""


def align(old: Lines, new: Lines) -> list[Link]:
    """Link equal lines that are in order, then those that changed places, then edited ones."""
    ours, theirs = [*old], [*new]
    in_order = [*_in_order([*old.values()], [*new.values()])]
    equal = {ours[place]: theirs[new_place] for place, new_place in in_order}
    reached, come = set(equal.values()), _unique(new)
    for line, n in _unique(old).items():
        if line in come and n not in equal and come[line] not in reached:
            equal[n] = come[line]
    links, reached = [Link(*pair, 1) for pair in equal.items()], set(equal.values())
    for (start, new_start), (end, new_end) in pairwise([(-1, -1), *in_order, (len(old), len(new))]):
        before = [n for n in ours[start + 1 : end] if n not in equal]
        after = [n for n in theirs[new_start + 1 : new_end] if n not in reached]
        if before and after:
            links += _align_words(old, new, before, after)
    return [*links, *_brackets_moved(old, new, links)]


def renames(old: Lines, new: Lines, links: Iterable[Link]) -> dict[int, str]:
    """The words that are gone, each with the new word that took its place in different lines."""
    ours, theirs = set("".join(old.values())), set("".join(new.values()))
    seen: dict[tuple[str, str], set[str]] = {}
    for link in links:
        line, new_line = old[link.old], new[link.new]
        edges = [(-1, -1), *sorted((link.words or {}).items()), (len(line), len(new_line))]
        for (start, new_start), (end, new_end) in pairwise(edges if link.words else ()):
            if end - start == new_end - new_start:
                for pair in zip(line[start + 1 : end], new_line[new_start + 1 :], strict=False):
                    seen.setdefault(pair, set()).add(line)
    attested = sorted((len(lines), *pair) for pair, lines in seen.items() if len(lines) > 1)
    return {ord(was): now for _, was, now in attested if was not in theirs and now not in ours}


def _in_order(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places of the lines, or the words, that two sequences have in the same order."""
    if ours == theirs:
        yield from ((place, place) for place in range(len(ours)))
    elif len(ours) * len(theirs) <= _LARGEST_DIFF:
        is_junk = None if isinstance(ours, str) else lambda line: not has_words(line)
        diff = SequenceMatcher(is_junk, ours, theirs, autojunk=False)
        for start, to, size in diff.get_matching_blocks():
            yield from zip(range(start, start + size), range(to, to + size), strict=True)
    else:  # The time that difflib takes can grow with the cube of the length.
        cut, new_cut = _middle(ours, theirs)
        yield from _in_order(ours[:cut], theirs[:new_cut])
        yield from ((cut + a, new_cut + b) for a, b in _in_order(ours[cut:], theirs[new_cut:]))


def _middle(ours: Sequence[str], theirs: Sequence[str]) -> tuple[int, int]:
    """Where to cut both in two: at something that each has once, if there is such a thing."""
    size = _WORDS_TO_CUT_AT if isinstance(ours, str) else 1
    here, there = (
        _unique({place: "".join(side[place : place + size]) for place in range(1, len(side))})
        for side in (ours, theirs)
    )
    shared = [(place, there[text]) for text, place in here.items() if text in there]
    ranks = {to: rank for rank, to in enumerate(sorted(to for _, to in shared))}
    # One that has kept its rank among the others did not move.
    half = len(shared) // 2
    costs = ((2 * abs(ranks[cut[1]] - n) + abs(half - n), cut) for n, cut in enumerate(shared))
    return min(costs)[1] if shared else (len(ours) // 2, len(theirs) // 2)


def _brackets_moved(old: Lines, new: Lines, links: list[Link]) -> Iterator[Link]:
    """A line without a word may have been joined to its neighbour, or split from it."""
    gone = {n for n in old.keys() - {link.old for link in links} if not has_words(old[n])}
    come = {n for n in new.keys() - {link.new for link in links} if not has_words(new[n])}
    for link in links if gone or come else ():
        for step in (-1, 1) if link.likeness > _WORDLESS else ():
            if link.old + step in gone:
                yield Link(link.old + step, link.new, _WORDLESS, {})
            if link.new + step in come:
                yield Link(link.old, link.new + step, _WORDLESS, {})


def _unique(lines: Lines) -> dict[str, int]:
    """The lines that are like no other, each with its number."""
    counts = Counter(lines.values())
    return {line: n for n, line in lines.items() if counts[line] == 1 and has_words(line)}


def _align_words(old: Lines, new: Lines, before: list[int], after: list[int]) -> Iterator[Link]:
    ours = [(n, word) for n in before for word in range(len(old[n]))]
    theirs = [(n, word) for n in after for word in range(len(new[n]))]
    words: dict[tuple[int, int], dict[int, int]] = {}
    kept: dict[int, list[int]] = {}
    brought: dict[int, list[int]] = {}
    texts = "".join(old[n] for n in before), "".join(new[n] for n in after)
    for place, new_place in _same_words(*texts):
        (line, word), (new_line, new_word) = ours[place], theirs[new_place]
        words.setdefault((line, new_line), {})[word] = new_word
        kept.setdefault(line, []).append(word)
        brought.setdefault(new_line, []).append(new_word)
    left = {n: _share(old, n, kept[n]) for n in kept}
    came = {n: _share(new, n, brought[n]) for n in brought}
    for (line, new_line), went in words.items():
        likeness = (left[line] + came[new_line]) / 2 if has_words(old[line]) else _WORDLESS
        yield Link(line, new_line, likeness, went)


def _same_words(ours: str, theirs: str) -> Iterable[tuple[int, int]]:
    """The places of the words that stayed: in order, or in any order if nearly all did."""
    went = dict(_in_order(ours, theirs))
    if (Counter(ours) & Counter(theirs)).total() >= _SORTED * len(ours):
        gone = _unique({p: word for p, word in enumerate(ours) if p not in went})
        taken = set(went.values())
        come = _unique({p: word for p, word in enumerate(theirs) if p not in taken})
        went |= {gone[word]: come[word] for word in gone if word in come}
    return went.items()


def _share(lines: Lines, number: int, words: list[int]) -> float:
    """How much of a line these words are.

    A word counts the less, the more lines nearby have it: one import is not like the next.
    """
    nearby = [lines.get(number + n, "") for n in range(-_LINES_NEARBY, _LINES_NEARBY + 1)]
    weights = [
        (_KEYWORD_WEIGHT if word in KEYWORDS else 1) / sqrt(sum(word in line for line in nearby))
        for word in lines[number]
    ]
    return sum(weights[word] for word in words) / sum(weights)
