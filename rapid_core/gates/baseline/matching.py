"""Pairing a run's findings with known ones, one to one.

Findings of the same identity are told apart by the code that they are on. Pairs are made in rounds,
from the surest sign to the least. A finding is followed to another function or file only if its
code has left the place where it was known, so a copy is new.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from operator import attrgetter
from posixpath import basename
from typing import NamedTuple

from rapid_core.gates.baseline.anchors import EDGE, Anchor, Code, is_partly_in, likeness, samples
from rapid_core.gates.baseline.file import KnownFinding, KnownFindings
from rapid_core.gates.baseline.identity import Identity, identify
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import TEST_FAILED, UNREAD, Finding

# The least `likeness` of code that is the same but for details, was edited, or was rewritten.
_SAME, _EDITED, _REWRITTEN = 0.75, 0.5, 0.25
# Of known findings that look alike, so many are weighed for each finding. It keeps a round linear.
_MOST_WEIGHED = 8
_Place = tuple[str, str]  # A path and a scope.
_Waiting = dict[tuple[object, ...], list[int]]
_ON_A_FILE = re.compile(r"(?i)\b(?:file|module)\b")


class Matches(NamedTuple):
    new: list[Finding]
    unmatched: list[int]
    """The places among the known findings of those that were not found."""


class _Round(NamedTuple):
    equal: tuple[str, ...] = ()
    """The parts of their anchors that a pair must have in common."""
    similar: str = ""
    """The sketch that they must have some of in common."""
    fits: Callable[[Anchor, Anchor], bool] | None = None
    has_left: Callable[[KnownFinding], bool] | None = None
    """What frees a known finding to be found elsewhere. Without it, file and scope are the same."""

    @property
    def is_sketched(self) -> bool:
        return bool(self.fits or self.has_left)

    def equal_parts(self, anchor: Anchor) -> object:
        return _getter(self.equal)(anchor)


def match(findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> Matches:
    pairing = _Pairing(findings, known, sources)
    lost_scope, lost_lines = pairing.has_lost_scope, pairing.has_lost_lines
    in_place = (
        _Round(("line", "before", "after")),
        _Round(("line", "before")),
        _Round(("line", "after")),
        _Round(("before", "after")),
        _Round(("line",)),
    )
    edited = _Round(similar="near", fits=_is_edited_line)
    pairing.pair(*in_place)
    pairing.pair(
        _Round(("scope", "line", "before", "after", "whole"), has_left=lost_scope),
        _Round(("scope", "line"), "body", _is_same_definition, lost_scope),
    )
    if pairing.follow_renamed_files():
        pairing.pair(*in_place)
    pairing.pair(
        edited,
        _Round(("whole",), fits=_is_only_reformatted),
        # Renamed or moved, as a whole definition and then as a few lines.
        _Round(("line", "near", "whole"), has_left=lost_scope),
        _Round(("line",), "body", _is_same_definition, lost_scope),
        _Round((), "body", _is_same_definition, lost_scope),
        _Round(("line",), "near", _is_moved_line, lost_lines),
    )
    if pairing.follow_renamed_definitions():
        pairing.pair(*in_place, edited)
    pairing.pair(
        # Rewritten where it stood.
        _Round(("before",)),
        _Round(("after",), fits=_is_rewritten_line),
        _Round(similar="near", fits=_is_rewritten_line),
    )
    pairing.pair_unanchored()
    new = sorted([*pairing.new, *pairing.worse])
    return Matches([findings[index] for index in new], list(pairing.unmatched))


def _is_only_reformatted(old: Anchor, now: Anchor) -> bool:
    return bool(old.whole) and old.whole == now.whole


def _is_edited_line(old: Anchor, now: Anchor) -> bool:
    return is_partly_in(old.words, now.words) and likeness(old.near, now.near) >= _EDITED


def _is_rewritten_line(old: Anchor, now: Anchor) -> bool:
    """Whether two lines of one definition are one, by a neighbour or else by their words."""
    if old.before == now.before or _same_neighbours(old, now):
        return True
    return likeness(old.near, now.near) >= _REWRITTEN and is_partly_in(old.words, now.words)


def _is_moved_line(old: Anchor, now: Anchor) -> bool:
    least = (_SAME, _EDITED, _REWRITTEN)[_same_neighbours(old, now)]
    return likeness(old.near, now.near) >= least


def _is_same_definition(old: Anchor, now: Anchor) -> bool:
    """Whether it is on the same line of much the same code. A name that was kept is a sign too."""
    body = likeness(old.body, now.body)
    if old.scope and old.scope == now.scope:
        is_same = body >= _REWRITTEN
    elif old.scope and old.scope.rpartition(":")[2] == now.scope.rpartition(":")[2]:
        is_same = body >= _EDITED
    else:
        is_same = body > _EDITED
    return is_same and (old.line == now.line or _is_rewritten_line(old, now))


def _same_neighbours(old: Anchor, now: Anchor) -> int:
    return (EDGE != old.before == now.before) + (EDGE != old.after == now.after)


class _Pairing:
    """What is not yet paired, on either side."""

    def __init__(self, findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> None:
        self._findings, self._known, self._sources = findings, known, sources
        self._code = cache(lambda path: Code(sources.lines(path), path))
        self._text = cache(lambda path: "\n".join(sources.lines(path)))
        self._anchor = cache(self._find_anchor)
        self.new = {index: identify(found, sources.root) for index, found in enumerate(findings)}
        self.unmatched = dict(enumerate(known.findings))
        self._moves: Counter[tuple[_Place, _Place]] = Counter()
        self.worse: list[int] = []
        """Findings that were paired, but whose measure has grown."""

    def pair(self, *rounds: _Round) -> None:
        for rule in rounds:
            if self.new:
                self._pair_round(rule)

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

    def follow_renamed_definitions(self) -> bool:
        """Move what was known in a lost definition to a new one that has several of its pairs."""
        renamed: dict[_Place, _Place] = {}
        for (then, now), count in self._moves.most_common():
            if self.new and count > 1 and now not in self._known_scopes:
                renamed.setdefault(then, now)
        for place, old in self.unmatched.items():
            if renamed and _place(old) in renamed and self.has_lost_scope(old):
                path, scope = renamed[_place(old)]
                self.unmatched[place] = old._replace(
                    identity=old.identity._replace(path=path),
                    anchor=old.anchor._replace(scope=scope),
                )
        return bool(renamed)

    def pair_unanchored(self) -> None:
        """Pair what has no line of its own: a word on a whole file, or one that format 1 lost."""
        waiting: dict[object, list[int]] = {}
        for place in sorted(self._places_in(_Round()), key=lambda p: self.unmatched[p].identity):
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

    def has_lost_scope(self, old: KnownFinding) -> bool:
        """Whether its file is gone, or has lost the function or the test."""
        path, sources = old.identity.path, self._sources
        is_loose = old.rule in (TEST_FAILED, UNREAD)  # Such a path may be only the end of one.
        if not (sources.find(path) if is_loose else sources.is_file(path)):
            return True
        if old.test:
            return old.test not in self._text(path)
        return bool(old.anchor.scope) and old.anchor.scope not in self._code(path).scopes

    def has_lost_lines(self, old: KnownFinding) -> bool:
        """Whether a line next to it has gone too. A fix leaves those where they were."""
        if self.has_lost_scope(old):
            return True
        remaining = self._code(old.identity.path).scopes[old.anchor.scope]
        return not {old.anchor.before, old.anchor.after} <= remaining

    def _pair_round(self, rule: _Round) -> None:
        places = self._places_in(rule)
        ids = {self.unmatched[place].identity.id for place in places}
        # The largest measures first, as fewest known findings can excuse those.
        candidates = [index for index, now in self.new.items() if now.id in ids]
        candidates.sort(key=lambda index: -self.new[index].measure)
        anchors = {index: self._anchor(index, rule.is_sketched) for index in candidates}
        if rule.similar == "body":  # One that was there before is no other under a new name.
            known = self._known_scopes
            anchors = {i: a for i, a in anchors.items() if (self.new[i].path, a.scope) not in known}
        waiting = self._waiting(places, anchors.values(), rule)
        outgrown = [i for i in anchors if not self._pair_one(i, rule, waiting, worse=False)]
        # One that got worse uses up its own entry, or it would take a neighbour's in a later round.
        for index in outgrown:
            if self.new[index].measure and self._pair_one(index, rule, waiting, worse=True):
                self.worse.append(index)

    def _places_in(self, rule: _Round) -> list[int]:
        """The known findings that take part in a round."""
        ids = {now.id for now in self.new.values()}
        paths = {now.path for now in self.new.values()}
        return [
            place
            for place, old in self.unmatched.items()
            if (old.identity.path if rule.has_left else old.identity.path in paths)
            and old.identity.id in ids
        ]

    def _waiting(self, places: list[int], anchors: Iterable[Anchor], rule: _Round) -> _Waiting:
        """The known findings that share something with `anchors`, the next to be paired last."""
        wanted = set(map(rule.equal_parts, anchors))
        places = [p for p in places if rule.equal_parts(self.unmatched[p].anchor) in wanted]
        waiting: _Waiting = {}
        for place in sorted(places, key=lambda p: (self.unmatched[p].identity.measure, -p)):
            old = self.unmatched[place]
            for key in _keys(old.identity, old.identity.how, old.anchor, rule):
                waiting.setdefault(key, []).append(place)
        if rule.similar and rule.has_left:  # What many files have is no sign, and costly to follow.
            return {
                key: alike
                for key, alike in waiting.items()
                if len({self.unmatched[place].identity.path for place in alike}) <= _MOST_WEIGHED
            }
        return waiting

    def _pair_one(self, index: int, rule: _Round, waiting: _Waiting, worse: bool) -> bool:
        now, anchor = self.new[index], self._anchor(index, rule.is_sketched)
        if not waiting or (rule.has_left and not now.path):
            return False
        hows = [now.how]
        while hows[-1]:  # A baseline may hold less of how a test fails.
            hows.append(hows[-1].rpartition(".")[0])
        offered = {
            place: self.unmatched[place]
            for how in hows
            for key in _keys(now, how, anchor, rule)
            if key in waiting
            for place in self._next_free(waiting[key], rule)
        }
        fitting = [
            place
            for place, old in offered.items()
            if (worse or now.measure <= old.identity.measure)
            and (not rule.fits or rule.fits(old.anchor, anchor))
        ]
        if rule.fits:
            fitting.sort(key=lambda place: -_closeness(offered[place].anchor, anchor))
        if fitting:
            if rule.has_left:
                self._moves[_place(offered[fitting[0]]), (now.path, anchor.scope)] += 1
            del self.unmatched[fitting[0]], self.new[index]
        return bool(fitting)

    def _next_free(self, places: list[int], rule: _Round) -> list[int]:
        """The last few of `places` that can be paired. Those that cannot are dropped on the way."""
        free: list[int] = []
        while places and len(free) < (_MOST_WEIGHED if rule.fits else 1):
            old = self.unmatched.get(place := places.pop())
            if old and (not rule.has_left or rule.has_left(old)):
                free.append(place)
        places += reversed(free)
        return free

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


def _keys(identity: Identity, how: str, anchor: Anchor, rule: _Round) -> list[tuple[object, ...]]:
    """What a finding is filed under in a round. Two can be paired if they share a key."""
    place = () if rule.has_left else (identity.path, anchor.scope)
    if rule.has_left and how:  # The message may name the function or class that was renamed.
        for depth, name in enumerate(reversed(anchor.scope.split(":")[1:])):
            how = how.replace(f":{name}", f":<{depth}>")
    key = (identity.id, how, *place, rule.equal_parts(anchor))
    if not rule.similar:
        return [key]
    return [(*key, sample) for sample in sorted(samples(getattr(anchor, rule.similar)))]


@cache
def _getter(parts: tuple[str, ...]) -> Callable[[Anchor], object]:
    return attrgetter(*parts) if parts else lambda _: ()


def _closeness(old: Anchor, now: Anchor) -> float:
    equal_parts = sum(ours == theirs for ours, theirs in zip(old, now, strict=True))
    return equal_parts / 4 + sum(map(likeness, old[-3:], now[-3:]))
