"""Where the lines of a baseline's excerpts are today.

Each definition is compared with what has its name, or else with its heir: the new one most like it.
Only the lines that are left over can have moved further, so a copy is never taken for its original.
The thresholds were set by replaying the histories of real repositories.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from functools import cache
from itertools import chain, pairwise, product
from posixpath import basename
from typing import TypeVar

from rapid_core.gates.baseline.alignment import Link, align, renames
from rapid_core.gates.baseline.outlines import Lines, Outline, has_words

Place = tuple[str, str]  # A path and a scope.
Spot = tuple[str, int]  # A path and a line.
_Signs = Set[Hashable]
_T = TypeVar("_T", Place, Spot)

_EDITED = 0.6  # A line that kept less where it stood may have gone elsewhere.
_SAME_HEAD = 0.5
_HEIR, _SAME_NAME, _NEARBY = 0.7, 0.45, 0.2
_FEWEST_PAIRS, _FEWEST_PAIRS_NEARBY = 12, 8  # Any two stubs are alike.
_IDIOM = 4  # What so many definitions have is no sign that one went to another file.
_TIEBREAK = 0.002
_LINES_ALONG = 4
# How many words must have moved together.
_IN_DEFINITION, _IN_OR_OUT, _IN_FILE, _TO_OTHER_FILE = 2, 4, 7, 12
# A sign that more have is not followed, and only the few that share the most are weighed.
_MOST_SHARING, _MOST_WEIGHED = 64, 4


class Side:
    """The code as it was, or as it is."""

    def __init__(self) -> None:
        self.files: dict[str, Outline] = {}
        self.children: dict[Place, dict[str, Place]] = {}
        self.taken: set[Spot] = set()
        """The lines that are accounted for on the other side."""
        self.idioms = cache(self._find_idioms)
        self._scopes: dict[str, dict[int, str]] = {}

    def add(self, path: str, outline: Outline) -> None:
        self.files[path] = outline
        self._scopes[path] = {n: scope for scope, lines in outline.items() for n in lines}
        for scope in ("", *outline):
            self.children.setdefault((path, scope), {})
            for child, parent in pairwise(_outwards((path, scope))):
                self.children.setdefault(parent, {})[child[1].rpartition(":")[2]] = child

    def place(self, spot: Spot) -> Place:
        return spot[0], self._scopes.get(spot[0], {}).get(spot[1], "")

    def lines(self, place: Place) -> Lines:
        return self.files[place[0]].get(place[1], {})

    def line(self, spot: Spot) -> str:
        return self.lines(self.place(spot)).get(spot[1], "")

    def content(self, place: Place) -> set[Hashable]:
        """The pairs of words in a definition, and the names and content of those inside it."""
        inside = self.children[place]
        return _word_pairs(self.lines(place)).union(inside, *map(self.content, inside.values()))

    def head(self, place: Place) -> int:
        """A definition's first line; 0 for a file, or if an excerpt leaves it out."""
        first = next(iter(self.lines(place)), 0)
        above = self._scopes[place[0]].get(first - 1, place[1] if first > 1 else "")
        return 0 if above.startswith(place[1]) else first

    def free_around(self, spot: Spot) -> Lines:
        (path, line), lines = spot, self.lines(self.place(spot))
        near = range(line - _LINES_ALONG, line + _LINES_ALONG + 1)
        return {n: lines[n] for n in near if n in lines and (path, n) not in self.taken}

    def _find_idioms(self, path: str) -> set[Hashable]:
        """The pairs of words that many definitions of a file have."""
        counts = Counter(chain.from_iterable(map(_word_pairs, self.files[path].values())))
        return {pair for pair, count in counts.items() if count >= _IDIOM}


class Tracer:
    """Links old lines to new ones. Each step is given the lines on either side that matter."""

    def __init__(self) -> None:
        self.old, self.new = Side(), Side()
        self.heirs: dict[Place, Place] = {}
        self.went: dict[Spot, dict[Spot, Link]] = {}
        self.unchanged: set[Spot] = set()
        """The new lines that have just the words of an old one. A single word may be chance."""
        self.routes: set[tuple[str, str]] = set()
        """The files that code went between."""
        self._claimed: set[Place] = set()
        self._compared: dict[Place, list[Link]] = {}
        self._words_stayed: Counter[Spot] = Counter()

    def add_file(self, path: str, then: Outline, now: Outline, *, exists: bool) -> None:
        self.old.add(path, then)
        self.new.add(path, now)
        if then and exists:
            self._inherit((path, ""), (path, ""))

    def compare(self, old: Iterable[Spot], new: Iterable[Spot]) -> None:
        """Link the lines of definitions to those of their heirs."""
        before, after = set(map(self.old.place, old)), set(map(self.new.place, new))
        for then, now in self.heirs.items():
            if then not in self._compared and (then in before or now in after):
                ours, theirs = self.old.lines(then), self.new.lines(now)
                links = align(ours, theirs)
                if renamed := renames(ours, theirs, links):
                    links = align({n: line.translate(renamed) for n, line in ours.items()}, theirs)
                self._compared[then] = links
                self._link(then[0], now[0], links, _EDITED)
                for link in links:
                    self._words_stayed[then[0], link.old] += len(link.words or ())
                if all(heads := (self.old.head(then), self.new.head(now))):
                    links.append(Link(*heads, _SAME_HEAD, {}))

    def find_heirs(self, old: Iterable[Spot], new: Iterable[Spot]) -> None:
        """Follow lost files and definitions, from the outside in."""
        lost = {place for spot in old for place in _outwards(self.old.place(spot))}
        come = {place for spot in new for place in _outwards(self.new.place(spot))}
        for depth in sorted({scope.count(":") for _, scope in lost - self.heirs.keys()}):
            level = (place for place in lost - self.heirs.keys() if place[1].count(":") == depth)
            unclaimed = (place for place in come - self._claimed if bool(place[1]) == bool(depth))
            before = {place: self.old.content(place) for place in level}
            after = {place: self.new.content(place) for place in unclaimed if before}
            signs = ({p: side[p] | _names(p) for p in side} for side in (before, after))
            weighed = (
                (-self._kinship(then, now, before[then], after[now]), then, now)
                for then, now in _sharing_most(*signs)
            )
            for shortfall, then, now in sorted(weighed):
                if -shortfall >= _HEIR:
                    self._inherit(then, now)

    def find_moves(self, old: Mapping[Spot, Set[str]], new: Mapping[Spot, Set[str]]) -> None:
        """Follow lines that moved by themselves. Each is given with the kinds of its findings."""
        before = {s: self.old.free_around(s) for s in old if s[1] and s not in self.old.taken}
        after = {s: self.new.free_around(s) for s in new if s[1] and s not in self.new.taken}
        signs = (
            {
                spot: {*product(kinds[spot], [*_word_pairs(lines), *lines[spot[1]]])}
                for spot, lines in side.items()
                if spot[1] in lines
            }
            for side, kinds in ((before, old), (after, new))
        )
        moves = (self._move(a, b, before[a], after[b]) for a, b in _sharing_most(*signs))
        for _, then, now, links in sorted(filter(None, moves), key=lambda move: move[:3]):
            if then not in self.old.taken and now not in self.new.taken:
                self._link(then[0], now[0], links, _EDITED)

    def accept_rewritten(self) -> None:
        """Link the lines that changed much where they stood, now that they went nowhere else."""
        for then, links in self._compared.items():
            self._link(then[0], self.heirs[then][0], links, 0)

    def _inherit(self, then: Place, now: Place) -> None:
        """Take one for the other, and so too the definitions in them that have the same name."""
        if then not in self.heirs and now not in self._claimed:
            self.heirs[then] = now
            self._claimed.add(now)
            self.routes.add((then[0], now[0]))
            for name, child in self.old.children[then].items():
                if namesake := self.new.children[now].get(name):
                    self._inherit(child, namesake)

    def _kinship(self, then: Place, now: Place, ours: _Signs, theirs: _Signs) -> float:
        """How likely one is the other's heir, given their content."""
        is_namesake = _name(then) == _name(now)
        if then[1]:
            is_near, for_name = (then[0], now[0]) in self.routes, _SAME_NAME
            if not (is_near or is_namesake or ours == theirs):
                ours, theirs = (side - self.old.idioms(then[0]) for side in (ours, theirs))
            fewest = _FEWEST_PAIRS_NEARBY if is_near else _FEWEST_PAIRS
            size = max(len(ours), len(theirs) // 2, fewest)
        else:  # An excerpt may be a small part of its file.
            is_near, for_name, size = True, _HEIR, max(len(ours), _FEWEST_PAIRS)
        shared = len(ours & theirs)
        likeness = 1 if ours == theirs and (is_near or is_namesake) else shared / size
        closer_fit = shared / max(len(theirs), 1) + len(_names(then) & _names(now))
        return likeness + for_name * is_namesake + _NEARBY * is_near + closer_fit * _TIEBREAK

    def _move(
        self, then: Spot, now: Spot, before: Lines, after: Lines
    ) -> tuple[float, Spot, Spot, list[Link]] | None:
        """The links of a line and its neighbours, if enough moved. The best move sorts first."""
        toll = self._toll(self.old.place(then), self.new.place(now)) + self._words_stayed[then]
        idioms = set() if (then[0], now[0]) in self.routes else self.old.idioms(then[0])
        telling = {n for n, line in before.items() if _is_telling(line, idioms)}
        alone = {then[1]: before[then[1]]}, {now[1]: after[now[1]]}
        for ours, theirs in ((before, after), alone):  # Neighbours may have changed places.
            links = [link for link in align(ours, theirs) if link.likeness >= _EDITED]
            own = [link.likeness for link in links if link[:2] == (then[1], now[1])]
            moved = sum(len(k.words or ours[k.old]) for k in links if k.old in telling)
            if own and moved >= toll:
                return (toll - moved - 1) * own[0], then, now, links
        return None

    def _toll(self, then: Place, now: Place) -> int:
        heir = self.heirs.get(then)
        if heir == now:
            return _IN_DEFINITION
        if heir in [*_outwards(now)] or now in map(self.heirs.get, _outwards(then)):
            return _IN_OR_OUT
        if (then[0], now[0]) not in self.routes:
            return _TO_OTHER_FILE
        return _IN_FILE if then[1] or now[1] else _IN_DEFINITION  # An import went with its users.

    def _link(self, old_path: str, path: str, links: list[Link], least: float) -> None:
        spots = (((old_path, k.old), (path, k.new), k) for k in links if k.likeness >= least)
        free = [s for s in spots if s[0] not in self.old.taken or s[1] not in self.new.taken]
        for then, now, link in sorted(free, key=lambda each: each[2].likeness):
            self.went.setdefault(then, {})[now] = link
            self.old.taken.add(then)
            self.new.taken.add(now)
            if link.words is None and len(self.new.line(now)) > 1:
                self.unchanged.add(now)


def _outwards(place: Place) -> Iterator[Place]:
    path, scope = place
    yield place
    while scope:
        yield path, (scope := scope.rpartition(":")[0])


def _name(place: Place) -> str:
    """A definition's own name; or a file's, or its folder's if it stands for that."""
    path, scope = place
    stem = re.sub(r"(?:/(?:index|__init__|mod))?(?:\.\w+)?$", "", path, count=1)
    return scope.rpartition(":")[2] or basename(stem)


def _names(place: Place) -> set[Hashable]:
    """Its name, and the endings of its path, which tell apart equal files when a folder moves."""
    parts = place[0].split("/")
    return {(_name(place),), *((*parts[start:], place[1]) for start in range(len(parts) - 1))}


def _word_pairs(lines: Lines) -> set[Hashable]:
    return set(pairwise("".join(filter(has_words, lines.values()))))


def _is_telling(line: str, idioms: _Signs) -> bool:
    return has_words(line) and (len(line) == 1 or not idioms >= {*pairwise(line)})


def _sharing_most(old: Mapping[_T, _Signs], new: Mapping[_T, _Signs]) -> Iterator[tuple[_T, _T]]:
    """The pairs that are worth weighing, given the signs of each. This keeps the work linear."""
    having: dict[Hashable, list[_T]] = {}
    for now, signs in new.items():
        for sign in signs:
            having.setdefault(sign, []).append(now)
    for then, signs in old.items():
        groups = (having.get(sign, ()) for sign in signs)
        shared = Counter(chain.from_iterable(g for g in groups if len(g) <= _MOST_SHARING))
        for now in sorted(shared, key=lambda each: (-shared[each], each))[:_MOST_WEIGHED]:
            yield then, now
