"""Pairing a run's findings with known ones, one to one.

Findings of the same identity are told apart by the code that they are on. Pairs are made in rounds,
from the surest sign to the least: the same lines; the same line, or its place, in the same
function; and last, code that has left the place where it was known, as in a renamed file.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from rapid_core.gates.baseline.anchors import WHOLE_FILE, Anchor, Code
from rapid_core.gates.baseline.file import KnownFinding, KnownFindings
from rapid_core.gates.baseline.identity import Identity, identify
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding

# The parts of an anchor that must be equal. One with `!` must not be empty.
_SAME_LINES = "line before after"
_IN_PLACE = (
    *("scope line before", "scope line after", "scope line", "scope before after"),
    *("scope before!", "scope after!", "scope!"),
)
_MOVED = (
    *(_SAME_LINES, "line! before!", "line! after!", "scope! line!"),
    *("scope! before!", "scope! after!"),
)
_RENAMED_DEFINITION = ("before!", "after!")


class Matches(NamedTuple):
    new: list[Finding]
    unmatched: list[int]
    """The places among the known findings of those that were not found."""


def match(findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> Matches:
    pairing = _Pairing(findings, known, sources)
    for parts in (_SAME_LINES, *_IN_PLACE):
        pairing.pair(parts, lambda *_: True)
    pairing.pair("", pairing.needs_no_anchor)
    for parts in _MOVED:
        pairing.pair(parts, pairing.has_left, same_file=False)
    for parts in _RENAMED_DEFINITION:
        pairing.pair(parts, pairing.has_left)
    return Matches([findings[index] for index in pairing.new], list(pairing.unmatched))


class _Pairing:
    """What is not yet paired, on either side."""

    def __init__(self, findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> None:
        self._findings, self._known, self._sources = findings, known, sources
        self._code = cache(lambda path: Code(sources.lines(path)))
        self._scopes = cache(lambda path: frozenset(self._code(path).scopes))
        self._anchor = cache(self._find_anchor)
        self.new = {index: identify(found, sources.root) for index, found in enumerate(findings)}
        self.unmatched = dict(enumerate(known.findings))

    def pair(
        self, parts: str, allowed: Callable[[KnownFinding, Identity], bool], same_file: bool = True
    ) -> None:
        """One round, in which these parts of their anchors must be equal."""
        ids = {now.id for now in self.new.values()}
        waiting: dict[object, list[int]] = {}
        for place, old in self.unmatched.items():
            if old.identity.id in ids and (key := _key(old.identity, old.anchor, parts, same_file)):
                waiting.setdefault(key, []).append(place)
        ids = {self.unmatched[places[0]].identity.id for places in waiting.values()}
        candidates = [(index, now) for index, now in self.new.items() if now.id in ids]
        # The largest measures first, as fewest known findings can excuse those.
        for index, now in sorted(candidates, key=lambda candidate: -candidate[1].measure):
            anchor = self._anchor(index, "scope" in parts)
            places = waiting.get(_key(now, anchor, parts, same_file), [])
            for place in places:
                old = self.unmatched[place]
                if _excuses(old.identity, now) and allowed(old, now):
                    places.remove(place)
                    del self.unmatched[place], self.new[index]
                    break

    def needs_no_anchor(self, old: KnownFinding, now: Identity) -> bool:
        improved = self._known.from_format_1 and now.measure < old.identity.measure
        return improved or not any(old.anchor)

    def has_left(self, old: KnownFinding, _: Identity) -> bool:
        """Whether its file is gone, or has lost the function or the test."""
        path, scope, sources = old.identity.path, old.anchor.scope, self._sources
        if not (sources.find(path) if old.test or old.identity.how else sources.is_file(path)):
            return True
        if old.test:
            return not any(old.test in line for line in sources.lines(path))
        return scope not in ("", WHOLE_FILE) and scope not in self._scopes(path)

    def _find_anchor(self, index: int, scoped: bool) -> Anchor:
        found = self._findings[index]
        if found.test or not found.path:
            return Anchor()
        if self._known.from_format_1:
            return self._code(found.path).format_1_anchor(found.line)
        return self._code(found.path).anchor(found.line, scoped=scoped)


def _key(identity: Identity, anchor: Anchor, parts: str, same_file: bool) -> object:
    values = [(getattr(anchor, part.rstrip("!")), part[-1] == "!") for part in parts.split()]
    if any(required and not value for value, required in values):
        return None
    return identity.id, identity.path if same_file else bool(identity.path), *values


def _excuses(old: Identity, now: Identity) -> bool:
    return now.how.startswith(old.how) and now.measure <= old.measure
