"""Pairing a run's findings with known ones, one to one.

Findings of the same identity are told apart by the code that they are on. Those on the same code
are paired first, and the rest by `resemblance`, the most alike first. A finding is followed to
another function or file only if its code has left the place where it was known, so a copy is new.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import chain
from operator import attrgetter
from posixpath import basename
from typing import NamedTuple

from rapid_core.gates.baseline.anchors import Anchor, Site, code_in, samples
from rapid_core.gates.baseline.file import KnownFinding, KnownFindings
from rapid_core.gates.baseline.identity import Identity, identify
from rapid_core.gates.baseline.resemblance import BEYOND_DOUBT, Distance, resemblance
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import TEST_FAILED, UNREAD, Finding

# A sign that more known findings share is not followed, and of those that share the most with a
# finding, only a few are weighed. That keeps the work linear.
_MOST_SHARING, _MOST_WEIGHED = 64, 8
_MOST_PASSES = _MOST_SHARING // _MOST_WEIGHED
_Place = tuple[str, str]  # A path and a scope.
_ON_A_FILE = re.compile(r"(?i)\b(?:file|module)\b")


class Matches(NamedTuple):
    new: list[Finding]
    unmatched: list[int]
    """The places among the known findings of those that were not found."""


def match(findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> Matches:
    if not known.findings:
        return Matches(list(findings), [])
    pairing = _Pairing(findings, known, sources)
    pairing.pair_in_place()
    pairing.pair_equal("scope", "line", "before", "after", "whole", moved=True)
    # Each pass shows where files and definitions went, which helps the next.
    for _ in range(_MOST_PASSES):
        unpaired = len(pairing.new)
        if pairing.follow_renamed_files():
            pairing.pair_in_place()
        if not known.from_format_1:  # That has no sketches.
            pairing.pair_equal("whole")  # Only reformatted.
            pairing.pair_equal("whole", "near", moved=True)  # Only renamed.
            pairing.pair_alike()
        if len(pairing.new) in (0, unpaired):
            break
    pairing.pair_equal("line")  # Of so many alike that they were not weighed, or of format 1.
    pairing.pair_unanchored()
    new = sorted([*pairing.new, *pairing.worse])
    return Matches([findings[index] for index in new], list(pairing.unmatched))


class _Pairing:
    """What is not yet paired, on either side."""

    def __init__(self, findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> None:
        self._findings, self._known, self._sources = findings, known, sources
        self._code = partial(code_in, sources)
        self._text = cache(lambda path: "\n".join(sources.lines(path)))
        self._anchor = cache(self._find_anchor)
        self._site = cache(lambda path, line: self._code(path).site(line))
        self.new = {index: identify(found, sources.root) for index, found in enumerate(findings)}
        self.unmatched = dict(enumerate(known.findings))
        self._moves: Counter[tuple[_Place, _Place]] = Counter()
        """How many findings surely went from one place to another."""
        self.worse: list[int] = []
        """Findings that were paired, but whose measure has grown."""

    def pair_in_place(self) -> None:
        for neighbours in (("before", "after"), ("before",), ("after",)):
            self.pair_equal("line", *neighbours)

    def pair_equal(self, *parts: str, moved: bool = False) -> None:
        """Pair those whose anchors have equal parts: in one place, or `moved` from a lost one."""
        get_parts = attrgetter(*parts)

        def key(identity: Identity, how: str, anchor: Anchor) -> Hashable:
            if moved:  # Stubs are often equal, so it must have kept its name or its file.
                path = "" if "scope" in parts else identity.path
                return identity.id, _under_any_name(how, anchor), path, get_parts(anchor)
            return identity.id, how, identity.path, anchor.scope, get_parts(anchor)

        places, indexes = self._candidates(anywhere=moved)
        waiting: dict[Hashable, list[int]] = {}
        for place in sorted(places, key=lambda p: (self.unmatched[p].identity.measure, -p)):
            identity, anchor, *_ = self.unmatched[place]
            waiting.setdefault(key(identity, identity.how, anchor), []).append(place)
        # The largest measures first, as fewest known findings can excuse those.
        indexes.sort(key=lambda index: -self.new[index].measure)
        # One that got worse uses up its own entry, or it would take a neighbour's later.
        for may_be_worse in (False, True):
            for index in filter(self.new.__contains__, indexes):
                now, anchor = self.new[index], self._anchor(index, "whole" in parts)
                for how in _ever_coarser(now.how):
                    alike = waiting.get(key(now, how, anchor), [])
                    while moved and alike and not self._has_lost_scope(self.unmatched[alike[-1]]):
                        alike.pop()
                    if alike and (may_be_worse or not self._is_worse(index, alike[-1])):
                        self._pair(index, alike.pop(), shows_move=moved)
                        break

    def pair_alike(self) -> None:
        """Pair those on code that was edited or moved."""
        places, indexes = self._candidates(anywhere=True)
        signs = {index: self._signs_of(index) for index in indexes}
        sharing: dict[Hashable, list[int]] = {sign: [] for sign in chain(*signs.values())}
        equals: dict[KnownFinding, list[int]] = {}  # One line may have hundreds.
        for place in places:
            equals.setdefault(self.unmatched[place], []).append(place)
        waiting = {group[0]: group for group in equals.values()}
        for place in waiting:
            identity, anchor, *_ = self.unmatched[place]
            for sign in _signs(identity, identity.how, anchor) & sharing.keys():
                sharing[sign].append(place)
        weighed = [
            (-self._resemblance(index, place), self._is_worse(index, place), index, place)
            for index in indexes
            for place in _sharing_most(sharing[sign] for sign in signs[index])
        ]
        for shortfall, _, index, place in sorted(weighed):
            if shortfall <= 0 and index in self.new and waiting[place]:
                self._pair(index, waiting[place].pop(), shows_move=-shortfall >= BEYOND_DOUBT)

    def follow_renamed_files(self) -> bool:
        """Move what was known in a lost file to the new one with its name, or most of its pairs."""
        if not self.new:
            return False
        known_paths = {path for path, _ in self._known_scopes}
        renamed: dict[str, str] = {}
        moves = Counter((old[0], now[0]) for old, now in self._moves.elements())
        ranked = sorted(moves, key=lambda m: (basename(m[0]) != basename(m[1]), -moves[m]))
        for old_path, path in ranked:
            if path not in known_paths and not self._sources.is_file(old_path):
                renamed.setdefault(old_path, path)
        arrived: dict[str, list[str]] = {}
        for path in {now.path for now in self.new.values()} - known_paths:
            arrived.setdefault(_short_name(path), []).append(path)
        for path in {old.identity.path for old in self.unmatched.values()} - renamed.keys():
            namesakes = arrived.get(_short_name(path), [])
            if path and len(namesakes) == 1 and not self._sources.is_file(path):
                renamed[path] = namesakes[0]
        self._known_scopes |= {(renamed.get(path, path), s) for path, s in self._known_scopes}
        for place, old in self.unmatched.items():
            if path := renamed.get(old.identity.path, ""):
                self.unmatched[place] = old._replace(identity=old.identity._replace(path=path))
        return bool(renamed)

    def pair_unanchored(self) -> None:
        """Pair what has no line of its own: a word on a whole file, or one that format 1 lost."""
        waiting: dict[object, list[int]] = {}
        for place in sorted(self.unmatched, key=lambda p: self.unmatched[p].identity):
            waiting.setdefault(self.unmatched[place].identity[:3], []).append(place)
        for index, now in sorted(self.new.items(), key=lambda item: -item[1].measure):
            if not (places := waiting.get(now[:3])):
                continue
            old, found = self.unmatched[places[-1]], self._findings[index]
            is_on_file = (now.measure or found.line == 1) and _ON_A_FILE.search(found.message)
            shortened = self._known.from_format_1 and now.measure < old.identity.measure
            is_free = is_on_file or shortened or not any(old.anchor)
            if is_free and now.measure <= old.identity.measure:
                del self.unmatched[places.pop()], self.new[index]

    def _has_lost_scope(self, old: KnownFinding) -> bool:
        """Whether its file is gone, or has lost the function or the test."""
        path, sources = old.identity.path, self._sources
        is_loose = old.rule in (TEST_FAILED, UNREAD)  # Such a path may be only the end of one.
        if not (sources.find(path) if is_loose else sources.is_file(path)):
            return True
        if old.test:
            return old.test not in self._text(path)
        return bool(old.anchor.scope) and old.anchor.scope not in self._code(path).scopes

    def _candidates(self, *, anywhere: bool) -> tuple[list[int], list[int]]:
        """The known and the new findings that could be paired. No other's code need be read."""
        get_kind = attrgetter("id") if anywhere else attrgetter("id", "path")
        known = ((place, old.identity) for place, old in self.unmatched.items() if self.new)
        then, now = (
            {number: get_kind(each) for number, each in side if each.path or not anywhere}
            for side in (known, self.new.items())
        )
        shared = {*now.values()} & {*then.values()}
        return [p for p in then if then[p] in shared], [i for i in now if now[i] in shared]

    def _signs_of(self, index: int) -> set[Hashable]:
        now, anchor = self.new[index], self._anchor(index, True)
        hows = _ever_coarser(now.how) if anchor.body else ()
        return {sign for how in hows for sign in _signs(now, how, anchor)}

    def _resemblance(self, index: int, place: int) -> float:
        old, site = self.unmatched[place], self._site_of(index)
        then, now = _place(old), (self.new[index].path, site.anchor.scope)
        left = None if self._has_lost_scope(old) else self._code(then[0]).scopes[then[1]]
        if left and _is_nested(then, now):  # What is around the site did not stay behind.
            left = ({old.anchor.before, old.anchor.after} & left) - site.neighbours
        return resemblance(old.anchor, site, self._distance(then, now, is_lost=left is None), left)

    def _distance(self, then: _Place, now: _Place, *, is_lost: bool) -> Distance:
        was, names = then[1].split(":"), now[1].split(":")
        is_newcomer = then[0] == now[0] and now not in self._known_scopes
        is_heir = is_lost and is_newcomer and was[-1] == names[-1]
        # A function that became a method, say, has a name more around its own.
        if then == now or (is_heir and ({*was} <= {*names} or {*names} <= {*was})):
            return Distance.SAME_DEFINITION
        if is_heir or _is_nested(then, now) or (then, now) in self._moves:
            return Distance.RELATED
        return Distance.SAME_FILE if is_newcomer else Distance.UNRELATED

    def _is_worse(self, index: int, place: int) -> bool:
        return self.new[index].measure > self.unmatched[place].identity.measure

    def _pair(self, index: int, place: int, *, shows_move: bool) -> None:
        if self._is_worse(index, place):
            self.worse.append(index)
        then, path = _place(self.unmatched.pop(place)), self.new.pop(index).path
        if shows_move and then != (now := (path, self._anchor(index, False).scope)):
            self._moves[then, now] += 1

    def _site_of(self, index: int) -> Site:
        found = self._findings[index]
        return self._site("" if found.test else found.path or "", found.line)

    @cached_property
    def _known_scopes(self) -> set[_Place]:
        return set(map(_place, self._known.findings))

    def _find_anchor(self, index: int, sketched: bool) -> Anchor:
        found = self._findings[index]
        if found.test or not found.path:
            return Anchor()
        if self._known.from_format_1:
            return self._code(found.path).format_1_anchor(found.line)
        return self._code(found.path).anchor(found.line, sketched=sketched)


def _short_name(path: str) -> str:
    """A file's name, or its folder's if it stands for that."""
    return basename(re.sub(r"(?:/(?:index|__init__|mod))?(?:\.\w+)?$", "", path, count=1))


def _place(old: KnownFinding) -> _Place:
    return old.identity.path, old.anchor.scope


def _is_nested(first: _Place, second: _Place) -> bool:
    outer, inner = sorted((first[1], second[1]))
    return first[0] == second[0] and inner.startswith(outer)


def _ever_coarser(how: str) -> Iterator[str]:
    """A baseline may hold less of how something fails."""
    yield how
    while how:
        yield (how := how.rpartition(".")[0])


def _under_any_name(how: str, anchor: Anchor) -> str:
    """A message may name the function or class that it is in, which may have been renamed."""
    for depth, name in enumerate(reversed(anchor.scope.split(":")[1:])):
        how = how.replace(f":{name}", f":<{depth}>")
    return how


def _signs(identity: Identity, how: str, anchor: Anchor) -> set[Hashable]:
    """What a finding is filed under. Two are weighed only if they share some of it."""
    how = _under_any_name(how, anchor)
    place = (anchor.name, (identity.path, anchor.scope), anchor.before, anchor.line, anchor.after)
    sketched = samples(anchor.words) | samples(anchor.near) | samples(anchor.body)
    return {(identity.id, how, mark) for mark in (*place, *sketched)}


def _sharing_most(groups: Iterable[list[int]]) -> list[int]:
    shared = Counter(chain.from_iterable(group for group in groups if len(group) <= _MOST_SHARING))
    return sorted(shared, key=lambda place: (-shared[place], place))[:_MOST_WEIGHED]
