"""Which of a run's findings are known ones."""

import re
import zlib
from collections.abc import Hashable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from rapid_core.gates.baseline.file import KnownFinding, KnownFindings
from rapid_core.gates.baseline.pairing import Pairing
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import TEST_FAILED, UNREAD, Finding

_ON_A_FILE = re.compile(r"(?i)\b(?:file|module|package)\b")


class Matches(NamedTuple):
    new: list[Finding]
    unmatched: list[int]
    """The places among the known findings of those that were not found."""


def match(findings: Sequence[Finding], known: KnownFindings, sources: Sources) -> Matches:
    if not known.findings:
        return Matches(list(findings), [])
    pairing, successors = Pairing(findings, known.findings, sources), {}
    pairing.pair_untouched()
    if known.from_format_1:
        _pair_format_1(pairing)
    elif pairing.new and any(old.excerpt for old in pairing.unmatched.values()):
        from rapid_core.gates.baseline.edited import pair_edited

        successors = pair_edited(pairing)
    _pair_lineless(pairing, successors)
    new = sorted([*pairing.new, *pairing.worse])
    return Matches([findings[index] for index in new], list(pairing.unmatched))


def _pair_lineless(pairing: Pairing, successors: Mapping[str, Sequence[str]]) -> None:
    """Pair what has no line to follow: a test, or a word on a whole file."""
    text_of = cache(lambda path: "\n".join(pairing.sources.lines(path)))

    def file(old: KnownFinding) -> Sequence[Hashable]:
        return successors.get(old.identity.path, [old.identity.path])

    def path(index: int) -> str:
        return pairing.new[index].path

    def is_on_file(index: int, old: KnownFinding) -> bool:
        found = pairing.findings[index]
        is_placeless = pairing.new[index].measure or found.line == 1
        return bool(is_placeless and _ON_A_FILE.search(found.message))

    def has_left(old: KnownFinding) -> bool:
        if old.line or old.at or old.excerpt or not old.identity.path:
            return False
        return _is_gone(pairing.sources, old) or old.test not in text_of(old.identity.path)

    pairing.pair_by(lambda old: [] if old.line or old.at else file(old), path)
    pairing.pair_by(file, path, is_on_file)
    pairing.pair_by(lambda old: [True] * has_left(old), lambda index: bool(path(index)))


def _pair_format_1(pairing: Pairing) -> None:
    """That can follow only a line that is as it was, or one that was shortened."""

    @cache
    def checksums(index: int) -> str:
        found = pairing.findings[index]
        if found.test or not (found.path and found.line):
            return ""
        lines, line = pairing.sources.lines(found.path), found.line
        spans = (lines[line - 1 : line], lines[max(line - 3, 0) : line + 1])
        texts = ("".join(text.strip() for text in span) for span in spans)
        return "".join(f"{zlib.crc32(text.encode()) & 0xFFF:03x}" for text in texts)

    def then(size: int, moved: bool, old: KnownFinding) -> list[Hashable]:
        if not old.at or (moved and not _is_gone(pairing.sources, old)):
            return []
        return [(moved or old.identity.path, old.at[:size])]

    def now(size: int, moved: bool, index: int) -> Hashable:
        return moved or pairing.new[index].path, checksums(index)[:size]

    for how in ((6, False), (3, False), (6, True), (3, True)):
        pairing.pair_by(partial(then, *how), partial(now, *how))
    pairing.pair_by(
        lambda old: [old.identity.path],
        lambda index: pairing.new[index].path,
        lambda index, old: pairing.new[index].measure < old.identity.measure,
    )


def _is_gone(sources: Sources, old: KnownFinding) -> bool:
    is_loose = old.rule in (TEST_FAILED, UNREAD)  # Such a path may be only the end of one.
    return not (sources.find if is_loose else sources.is_file)(old.identity.path)
