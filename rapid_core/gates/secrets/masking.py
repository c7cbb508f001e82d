"""Hiding secrets in a text: whole, escaped, split by a URL parser, or cut short.

Searching for every piece of every spelling would take seconds on a long log. So a few quick
searches give seeds, and each seed is grown for as long as the text agrees with a spelling.
"""

import base64
import functools
import itertools
import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, quote_plus

from rapid_core.gates.secrets.values import is_placeholder, is_words

MASK = b"***"

Span = tuple[int, int]
Search = Callable[[bytes], bool]

_SHORTEST_PIECE = 6
_SHORTEST_BESIDE_A_CUT = 3
_BEYOND_CHANCE = 12
_LONGEST_WORDS = 20
_BLOCK = 8
_COMMON = b"etaoinsrlcdp \n/._:-=01"
_CUTS = (b"...", "…".encode(), b"\n[", b" left out]\n")
_CUT = re.compile(rb"\.\.\.+"), re.compile("…".encode())
_MASKS_AROUND_A_CUT = re.compile(rb"\*\*\*(?:(?:\.\.\.|\xe2\x80\xa6|\\+n)\*\*\*)+")
_ESCAPE = re.compile(rb"""\\(?:u[\da-fA-F]{4}|x[\da-f]{2}|[\\/"'bfnrt])|&#?\w{1,7};|%[\dA-F]{2}""")
_ENDS_IN_AN_ESCAPE = re.compile(rb"(?:\\(?:u\w{4}|x\w\w|[nrt])|%\w\w|\[[\d;]*m)\Z")
_NUMBERED_NAME = re.compile(rb"^([a-z]{4,})\d\d?$")  # Such as `python3`.
_PATH_BYTES = re.compile(rb"[\w./@+\x80-\xff-]*")
_BASE64_BYTES = re.compile(rb"[A-Za-z\d+/]*=*")
_XML = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUPS = [
    str.maketrans(table)
    for table in (
        _XML,
        _XML | {'"': "&quot;", "\n": "&#10;"},
        *(_XML | {'"': "&quot;", "'": mark} for mark in ("&apos;", "&#39;", "&#x27;")),
    )
]


class Masker:
    """Masks some secrets. `is_path` tells a file's name, which stays as it is."""

    def __init__(self, secrets: Iterable[str], is_path: Callable[[bytes], bool] = lambda _: False):
        secrets = set(secrets)
        self._is_path = is_path
        self._whole = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._encoded = {core for secret in secrets for core in _base64_cores(secret)}
        self._parts = {part for secret in secrets for part in _url_parts(secret)} - self._whole
        spellings = sorted(self._whole | self._encoded)
        self._known = b"\0".join([b"", *spellings, b""])
        self._ends = {end for s in self._whole for end in (s[:6], s[-6:])}
        self._ends |= {core for core in self._encoded if len(core) < 2 * _BLOCK - 1}

    def mask(self, text: bytes) -> bytes:
        """The text with each secret, and each telling piece of one, replaced by MASK."""
        if not self._whole:
            return text
        original, may_hold = text, _quick_search(text)
        # The usual case, and the quick one however often a secret comes.
        for spelling in sorted(self._whole, key=lambda spelling: (-len(spelling), spelling)):
            if may_hold(spelling[:6]) and may_hold(spelling) and _is_unmistakable(spelling):
                text = text.replace(spelling, MASK)
        spans = sorted({*self._pieces(text, may_hold), *self._url_parts(text, may_hold)})
        kept: list[bytes] = []
        position = 0
        for start, end in spans:
            if start >= position and not (start == position and kept):
                kept += [text[position:start], MASK]
            position = max(position, end)
        text = b"".join([*kept, text[position:]])
        # A long secret that was cut then reads like a short one that was not.
        return original if text == original else _MASKS_AROUND_A_CUT.sub(MASK, text)

    def _pieces(self, text: bytes, may_hold: Search) -> Iterator[Span]:
        covered = 0
        places: dict[bytes, list[int]] = {}
        for at, length in sorted(self._seeds(text, may_hold)):
            if at + length <= covered:
                continue
            seed = text[at : at + length]
            if seed not in places:
                places[seed] = list(_find_all(self._known, seed))
            for place in places[seed]:
                if span := self._grow(text, at, place):
                    covered = max(covered, span[1])
                    yield span

    def _seeds(self, text: bytes, may_hold: Search) -> Iterator[Span]:
        """Places, with lengths, where a piece may be."""
        # Any piece of 15 bytes covers a whole block, and blocks compare as numbers.
        blocks = {block for at in range(_BLOCK) for block in _blocks(self._known[at:])}
        is_known = map(blocks.__contains__, _blocks(text))
        yield from ((at, _BLOCK) for at in itertools.compress(itertools.count(0, _BLOCK), is_known))
        for end in filter(may_hold, self._ends):
            yield from ((at, len(end)) for at in _find_all(text, end))
        beside = _SHORTEST_BESIDE_A_CUT
        for cut in (cut for pattern in _CUT for cut in pattern.finditer(text)):
            for at in (cut.start() - beside, cut.end()):
                if at >= 0 and len(text[at : at + beside].strip()) == beside:
                    yield at, beside

    def _grow(self, text: bytes, at: int, place: int) -> Span | None:
        """What to mask, given that `text` at `at` agrees with the spellings at `place`."""
        first, last = self._known.rfind(b"\0", 0, place + 1) + 1, self._known.find(b"\0", place)
        spelling, offset = self._known[first:last], place - first
        before = _agreement(text[max(at - offset, 0) : at][::-1], spelling[:offset][::-1])
        after = _agreement(text[at : at + last - place], spelling[offset:])
        start, end = at - before, at + after
        is_head, is_tail = before == offset, place + after == last
        cut_before, cut_after = text.endswith(_CUTS, 0, start), text.startswith(_CUTS, end)
        # Punctuation may agree by chance, and be a quote that a report needs.
        while not (is_head or cut_before) and start < end and not _is_letter(text, start):
            start += 1
        while not (is_tail or cut_after) and start < end and not _is_letter(text, end - 1):
            end -= 1
        piece = text[start:end]
        is_cut = cut_before or cut_after
        if spelling in self._encoded:
            is_telling = piece == spelling or len(piece) >= (6 if is_cut else _BEYOND_CHANCE)
            return _widen(text, start, end, _BASE64_BYTES) if is_telling else None
        is_end = (is_head and cut_after) or (is_tail and cut_before)
        if len(piece) < (_SHORTEST_BESIDE_A_CUT if is_end else min(_SHORTEST_PIECE, len(spelling))):
            return None
        is_plain = is_words(_NUMBERED_NAME.sub(rb"\1", piece).decode(errors="replace"))
        if is_plain and not (piece == spelling or is_end or len(piece) >= _LONGEST_WORDS):
            return None
        if len(piece) < (_LONGEST_WORDS if is_plain else _BLOCK) and _splits(text, start, end):
            return None
        return None if self._in_path(text, start, end) else _whole_escapes(text, start, end)

    def _url_parts(self, text: bytes, may_hold: Search) -> Iterator[Span]:
        """Where parts stand. One that looks like a word counts only in quotes or in a URL."""
        for part in filter(may_hold, self._parts):
            is_plain = len(part) < 5 or is_words(part.decode(errors="replace"))
            for start in _find_all(text, part):
                end = start + len(part)
                is_set_off = text.endswith((b"'", b'"', b";", b":", b"@"), 0, start)
                if (is_set_off or not is_plain) and not (
                    _splits(text, start, end) or self._in_path(text, start, end)
                ):
                    yield _whole_escapes(text, start, end)

    def _in_path(self, text: bytes, start: int, end: int) -> bool:
        first, last = _widen(text, start, end, _PATH_BYTES)
        path = text[first:last].rstrip(b".")
        return len(path) > end - start and self._is_path(path)


def _quick_search(text: bytes) -> Search:
    """Rules out most needles at little cost, in a copy of the text without its commonest bytes."""
    holds = functools.cache(text.translate(None, _COMMON).__contains__)
    return lambda needle: holds(needle.translate(None, _COMMON))


def _spellings(secret: str) -> set[bytes]:
    """A secret as programs print it, and then as reports quote what was printed."""
    spellings = {secret}
    if not re.fullmatch(r"[\w.-]+", secret, re.ASCII):
        raw = _bytes(secret)
        spellings |= {quote(raw), quote(raw, safe=""), quote_plus(raw), repr(raw)[2:-1]}
        spellings |= {secret.replace("/", "\\/"), secret.replace("'", "\\'")}
        for _ in range(2):
            spellings |= {quoted for text in spellings for quoted in _quoted(text)}
        spellings |= {text.translate(table) for text in spellings for table in _MARKUPS}
    return {_bytes(text) for text in spellings if "\0" not in text}


def _quoted(text: str) -> tuple[str, ...]:
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    as_go = re.sub(r"[&<>]", lambda match: f"\\u{ord(match[0]):04x}", as_json)
    return repr(text)[1:-1], json.dumps(text)[1:-1], as_json, as_go


def _base64_cores(secret: str) -> Iterator[bytes]:
    """What the base64 of `user:secret` holds, whatever the user's name."""
    raw = _bytes(secret if len(secret) > _BLOCK else f":{secret}")
    for rest in (raw, raw[1:], raw[2:]):
        if len(core := base64.b64encode(rest)[: len(rest) * 4 // 3]) >= _SHORTEST_PIECE:
            yield core


def _url_parts(secret: str) -> Iterator[bytes]:
    """What a URL parser takes for a port, host or path when a password is not escaped."""
    parts = re.split(r"[#/?@:&\[\]]", secret)
    for part in parts if len(parts) > 1 and len(secret) < 100 else ():
        if not is_placeholder(part):
            yield from (_bytes(part), _bytes(part.lower()))


def _is_unmistakable(spelling: bytes) -> bool:
    """Whether this is the secret wherever it stands, and never a word or a file's name."""
    if is_words(spelling.decode(errors="replace")):
        return len(spelling) >= _LONGEST_WORDS
    return len(spelling) >= (_BEYOND_CHANCE if _PATH_BYTES.fullmatch(spelling) else _BLOCK)


def _splits(text: bytes, start: int, end: int) -> bool:
    """Whether a span begins or ends in the middle of a word."""
    if text[end - 1 : end + 1].isalnum() and end < len(text):
        return True
    begins_inside = start > 0 and text[start - 1 : start + 1].isalnum()
    return begins_inside and not _ENDS_IN_AN_ESCAPE.search(text, max(start - 6, 0), start)


def _whole_escapes(text: bytes, start: int, end: int) -> Span:
    """The span, widened so that it leaves no half of an escape, which would break a report."""
    start = next((a for a, b in _escapes_near(text, start) if a < start < b), start)
    return start, next((b for a, b in _escapes_near(text, end) if a < end - 1 < b - 1), end)


def _escapes_near(text: bytes, at: int) -> Iterator[Span]:
    return (escape.span() for escape in _ESCAPE.finditer(text, max(at - 12, 0), at + 12))


def _widen(text: bytes, start: int, end: int, run: re.Pattern[bytes]) -> Span:
    before, after = (
        run.match(text[max(start - 300, 0) : start][::-1]),
        run.match(text, end, end + 300),
    )
    assert before and after
    return _whole_escapes(text, start - len(before[0].rstrip(b"=")), after.end())


def _is_letter(text: bytes, at: int) -> bool:
    byte = text[at : at + 1]
    return byte.isalnum() or not byte.isascii()


def _agreement(one: bytes, other: bytes) -> int:
    """How many bytes two texts begin with alike."""
    return next(
        itertools.compress(itertools.count(), map(operator.ne, one, other)),
        min(len(one), len(other)),
    )


def _blocks(text: bytes) -> memoryview:
    return memoryview(text)[: len(text) // _BLOCK * _BLOCK].cast("Q")


def _find_all(text: bytes, needle: bytes) -> Iterator[int]:
    at = -1
    while (at := text.find(needle, at + 1)) >= 0:
        yield at


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
