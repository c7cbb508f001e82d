"""Pairing a run's findings with known ones, one to one and only within a kind."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from rapid_core.gates.baseline.file import KnownFinding
from rapid_core.gates.baseline.identity import identify
from rapid_core.gates.baseline.outlines import checksum
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import Finding

_MOST_TRIED = 8  # One line may have hundreds.


class Pairing:
    """What is not yet paired, on either side. A finding goes by its index."""

    def __init__(
        self, findings: Sequence[Finding], known: Sequence[KnownFinding], sources: Sources
    ) -> None:
        self.findings, self.known, self.sources = findings, known, sources
        self.new = {index: identify(found, sources.root) for index, found in enumerate(findings)}
        self.unmatched = dict(enumerate(known))
        self.worse: list[int] = []
        """Findings that were paired, but whose measure has grown."""
        self._checksum = cache(lambda path: checksum(sources.lines(path)))

    def is_untouched(self, old: KnownFinding) -> bool:
        """Whether its file is as it was."""
        return bool(old.excerpt) and old.excerpt.startswith(self._checksum(old.identity.path))

    def pair_untouched(self) -> None:
        """Pair those that are just as they were, in files that are. Most need no more than this."""
        waiting: dict[Hashable, list[int]] = {}
        for place, old in self.unmatched.items():
            waiting.setdefault((old.identity, old.line), []).append(place)
        for index, now in [*self.new.items()]:
            places = waiting.get((now, self.findings[index].line or 0))
            if places and self.is_untouched(self.known[places[-1]]):
                del self.unmatched[places.pop()], self.new[index]

    def pair_by(
        self,
        known_keys: Callable[[KnownFinding], Iterable[Hashable]],
        new_key: Callable[[int], Hashable],
        is_same: Callable[[int, KnownFinding], bool] = lambda index, old: True,
        *,
        any_details: bool = False,
    ) -> None:
        """Pair those of one identity that have a key in common."""
        kinds = {now.id for now in self.new.values()}
        places = [place for place, old in self.unmatched.items() if old.identity.id in kinds]
        waiting: dict[Hashable, list[int]] = {}
        # The largest measures first, as fewest known findings can excuse those.
        for place in sorted(places, key=lambda place: (self.known[place].identity.measure, -place)):
            _, kind, how, _ = self.known[place].identity
            for key in known_keys(self.known[place]):
                waiting.setdefault((kind, "" if any_details else how, key), []).append(place)
        indexes = sorted(self.new if waiting else (), key=lambda index: -self.new[index].measure)
        # One that got worse uses up its own entry, or it would take a neighbour's later.
        for may_be_worse in (False, True):
            for index in filter(self.new.__contains__, indexes):
                now, key = self.new[index], new_key(index)
                groups = (waiting.get((now.id, how, key), []) for how in ever_coarser(now.how))
                for place in (place for group in groups for place in self._last_unpaired(group)):
                    is_worse = now.measure > self.known[place].identity.measure
                    if (may_be_worse or not is_worse) and is_same(index, self.known[place]):
                        del self.unmatched[place], self.new[index]
                        self.worse += [index] * is_worse
                        break

    def _last_unpaired(self, places: list[int]) -> Iterable[int]:
        while places and places[-1] not in self.unmatched:
            places.pop()
        return islice(filter(self.unmatched.__contains__, reversed(places)), _MOST_TRIED)


def ever_coarser(how: str) -> Iterator[str]:
    """A baseline may hold less of how something fails."""
    yield how
    while how:
        yield (how := how.rpartition(".")[0])
