"""Pairing findings in code that was edited: each is known if a known one's line went to its own."""

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cache

from rapid_core.gates.baseline.alignment import KEYWORDS
from rapid_core.gates.baseline.file import KnownFinding
from rapid_core.gates.baseline.identity import details, name_digest, wording
from rapid_core.gates.baseline.outlines import has_words, outline, place_in, read_excerpt, words_of
from rapid_core.gates.baseline.pairing import Pairing, ever_coarser
from rapid_core.gates.baseline.tracing import Place, Spot, Tracer
from rapid_core.gates.results import UNREAD

_LEAST_ALIKE = 0.4  # With less in common a line was replaced, unless it has what the message names.
_WORD = re.compile(r"[\w$]+")
_DIGEST = re.compile(r":\w+")
# These are about a definition's imports or its docstring, and told at whichever line is first.
_ON_A_PART = re.compile(r"(?i)\b(?:import block|imports are|docstring|(?:first|summary) line)\b")
# In these the name is the fault, so another name is another fault. A parameter keeps its place.
_IS_UNUSED = re.compile(r"(?i)\bunused\b|never (?:read|used)")
_ON_A_PARAMETER = re.compile(r"(?i)\b(?:argument|parameter|loop)\b")
_IS_MISSING = re.compile(
    r"(?i)\b(?:un(?:bound|declared|defined|known|resolved)|invalid)\b"
    r"|has no (?:attr|field|member|method)|not (?:assigned|defined|exist|found)"
    r"|(?:cannot|can't|could not|unable to) (?:find|import|resolve)"
)


def pair_edited(pairing: Pairing) -> dict[str, list[str]]:
    """Pair what can be traced. For each file that is gone, give those that its code went to."""
    edited = _Edited(pairing)
    edited.pair()
    successors: dict[str, list[str]] = {}
    for then, now in sorted(edited.tracer.routes):
        if not pairing.sources.is_file(then):
            successors.setdefault(then, []).append(now)
    return successors


class _Edited:
    def __init__(self, pairing: Pairing) -> None:
        self.tracer, self._pairing = Tracer(), pairing
        self._place = cache(self._find_place)
        self._named = cache(self._named_on_line)
        self._words_in = cache(self._find_words_in)

    def pair(self) -> None:
        """Look ever further, for as long as a finding is left that could be a known one."""
        tracer = self.tracer
        self._read_files_with_new()
        tracer.compare(*self._spots())
        self._pair_linked()
        self._read_files_with_known()
        for _ in range(2):  # Where some definitions went is a sign for the rest of their file.
            tracer.find_heirs(*self._spots())
            tracer.compare(*self._spots())
            self._pair_linked()
        tracer.find_moves(*self._spots())
        self._pair_linked()
        self._pair_repeated()
        tracer.accept_rewritten()
        self._pair_linked()
        self._pair_in_definition()
        self._pair_linked(any_details=True)
        self._pair_in_definition(any_details=True)

    def _read_files_with_new(self) -> None:
        pairing = self._pairing
        kinds = {old.identity.id for old in pairing.unmatched.values() if old.excerpt}
        excerpts = {old.identity.path: old.excerpt for old in pairing.known if old.excerpt}
        for path in sorted({now.path for now in pairing.new.values() if now.id in kinds}):
            self._read(path, excerpts.get(path, ""))

    def _read_files_with_known(self) -> None:
        pairing = self._pairing
        kinds = {now.id for now in pairing.new.values()}
        for old in pairing.unmatched.values():
            if old.excerpt and old.identity.id in kinds and not pairing.is_untouched(old):
                self._read(old.identity.path, old.excerpt)

    def _read(self, path: str, excerpt: str) -> None:
        if path not in self.tracer.new.files:
            sources = self._pairing.sources
            then, now = read_excerpt(excerpt), outline(sources.lines(path), path)
            self.tracer.add_file(path, then, now, exists=sources.is_file(path))

    def _spots(self) -> tuple[dict[Spot, set[str]], dict[Spot, set[str]]]:
        """The lines of the known and of the new findings that could be paired, with their kinds."""
        pairing, before, after = self._pairing, self.tracer.old.files, self.tracer.new.files
        known = (old for old in pairing.unmatched.values() if before.get(old.identity.path))
        then = [(_spot(old), old.identity.id) for old in known]
        now = [(self._spot(i), new.id) for i, new in pairing.new.items() if after.get(new.path)]
        shared = {kind for _, kind in then} & {kind for _, kind in now}
        sides: tuple[dict[Spot, set[str]], dict[Spot, set[str]]] = {}, {}
        for side, spots in zip(sides, (then, now), strict=True):
            for spot, kind in spots:
                if kind in shared and spot[0]:
                    side.setdefault(spot, set()).add(kind)
        return sides

    def _pair_linked(self, *, any_details: bool = False) -> None:
        """Pair those on the same word, and then those on the same line."""
        went, pair_by = self.tracer.went, self._pairing.pair_by

        def words(old: KnownFinding) -> Iterator[Hashable]:
            for spot, link in went.get(_spot(old), {}).items():
                yield *spot, old.word if link.words is None else link.words.get(old.word)

        def lines(old: KnownFinding) -> Iterable[Hashable]:
            return went.get(_spot(old), ())

        pair_by(words, self._place, self._is_same_fault, any_details=any_details)
        pair_by(lines, self._spot, self._is_same_fault, any_details=any_details)

    def _pair_repeated(self) -> None:
        """Pair those on equal lines of one definition, of which it has too many to be traced."""
        old, new, heirs = self.tracer.old, self.tracer.new, self.tracer.heirs

        def then(known: KnownFinding) -> list[Hashable]:
            heir = heirs.get(old.place(spot := _spot(known)))
            is_free = heir and spot not in old.taken and has_words(old.line(spot))
            return [(heir, old.line(spot))] if is_free else []

        def now(index: int) -> Hashable:
            spot = self._spot(index)
            return spot[0] and spot not in new.taken and (new.place(spot), new.line(spot))

        self._pairing.pair_by(then, now)

    def _pair_in_definition(self, *, any_details: bool = False) -> None:
        tracer = self.tracer
        self._pairing.pair_by(
            lambda old: [tracer.heirs.get(tracer.old.place(_spot(old)))] if old.line else [],
            lambda index: tracer.new.place(self._spot(index)),
            self._is_same_in_definition,
            any_details=any_details,
        )

    def _is_same_fault(self, index: int, old: KnownFinding) -> bool:
        """Whether a finding is the known one of its kind whose line went to its own."""
        found, tracer = self._pairing.findings[index], self.tracer
        then, now = _spot(old), self._spot(index)
        likeness = tracer.went[then][now].likeness
        if old.identity.how in ever_coarser(self._pairing.new[index].how):
            return likeness >= _LEAST_ALIKE or bool(self._named(index))
        if found.rule == UNREAD or likeness < _LEAST_ALIKE:
            return False
        return self._is_only_reworded(index, old, is_edited=likeness < 1)

    def _is_only_reworded(self, index: int, old: KnownFinding, *, is_edited: bool) -> bool:
        """Whether a message with other details is still about the same thing."""
        message, tracer, now = self._pairing.findings[index].message, self.tracer, self._spot(index)
        before, in_code = tracer.old.line(_spot(old)), self._words_in(tracer.new.place(now))
        changed, said = _new_details(message, old), wording(message)
        names = [name for name in changed if name in in_code and not name.isdigit()]
        is_unused = _IS_UNUSED.search(said) and not _ON_A_PARAMETER.search(said)
        if (names or (changed and is_edited)) and (is_unused or _IS_MISSING.search(said)):
            return False
        if names:  # Then it was renamed, unless the old name is still there.
            lost = {*_DIGEST.findall(old.identity.how)} - {*map(name_digest, details(message))}
            is_gone = bool(lost - {*map(name_digest, in_code)})
            return is_gone and not any(words_of(name) in before for name in names)
        if any(number in self._named(index) for number in changed):
            return len(before) == len(tracer.new.line(now)) and old.word == self._place(index)[2]
        return True  # A type changed, say, or an indentation.

    def _is_same_in_definition(self, index: int, old: KnownFinding) -> bool:
        """Whether both are on one part of it, or what they name has left one line for a new one."""
        message, tracer = self._pairing.findings[index].message, self.tracer
        if _new_details(message, old):
            return False
        if _ON_A_PART.search(said := wording(message)):
            return True
        if _IS_MISSING.search(said) or self._spot(index) in tracer.unchanged:
            return False
        names = {words_of(detail) for detail in self._named(index) if len(detail) > 1}
        places = {place for place, word in enumerate(tracer.old.line(_spot(old))) if word in names}
        links = tracer.went.get(_spot(old), {}).values()
        has_stayed = any(link.words is None or places & link.words.keys() for link in links)
        return bool(places) and not has_stayed

    def _named_on_line(self, index: int) -> list[str]:
        """The details of a message that are words of its line."""
        path, line = self._spot(index)
        words = _WORD.findall(self._pairing.sources.lines(path)[line - 1]) if line else ()
        said = details(self._pairing.findings[index].message)
        return [detail for detail in said if detail in words and words_of(detail) not in KEYWORDS]

    def _find_words_in(self, place: Place) -> set[str]:
        lines = self._pairing.sources.lines(place[0])
        return {word for n in self.tracer.new.lines(place) for word in _WORD.findall(lines[n - 1])}

    def _spot(self, index: int) -> Spot:
        return self._place(index)[:2]

    def _find_place(self, index: int) -> tuple[str, int, int]:
        """Its file, line and word."""
        found = self._pairing.findings[index]
        if found.test or found.path not in self.tracer.new.files:
            return "", 0, 0
        lines = self._pairing.sources.lines(found.path)
        return found.path, *place_in(lines, found.line, found.column)


def _new_details(message: str, old: KnownFinding) -> list[str]:
    return [name for name in details(message) if name_digest(name) not in old.identity.how]


def _spot(old: KnownFinding) -> Spot:
    return old.identity.path, old.line
