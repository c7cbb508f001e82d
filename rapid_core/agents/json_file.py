"""Editing a JSON file of the user's, so that whatever keeps its value keeps its bytes."""

import codecs
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

if TYPE_CHECKING:
    from rapid_core.workspace.json_style import JsonStyle

Json = dict[str, Any]

_STRING_OR_COMMENT = r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*[\s\S]*?\*/)'
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class MalformedJson(ValueError):
    """Its text completes a sentence about the file: "is not valid JSON"."""


def parse(content: bytes | None, *, comments: bool = False) -> Json:
    """Read a JSON object. A missing or blank file is an empty object."""
    try:
        text = _blank_comments(_text(content)) if comments else _text(content)
        value = json.loads(text, object_pairs_hook=_unique, parse_constant=_no_constant)
    except UnicodeDecodeError:
        raise MalformedJson("is not UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MalformedJson(f"is not valid JSON ({place}: {error.msg})") from None
    except RecursionError:
        raise MalformedJson("is nested too deeply") from None
    if not isinstance(value, dict):
        raise MalformedJson("does not hold a JSON object")
    return value


def load_or_empty(file: Path, *, comments: bool = False) -> Json:
    """The object in a file; empty if it is unreadable or malformed."""
    try:
        return parse(file.read_bytes(), comments=comments)
    except (OSError, MalformedJson):
        return {}


def rewrite(content: bytes | None, value: Json, style: "JsonStyle") -> bytes:
    """Change `content`, which `parse` accepts, to hold `value`.

    Additions follow the file's style, and the project's `style` in what the file does not show.
    """
    mark = codecs.BOM_UTF8 if content and content.startswith(codecs.BOM_UTF8) else b""
    text = _text(content, style.newline)
    plain = _blank_comments(text)
    start = _skip(plain, 0)
    end = _DECODER.raw_decode(plain, start)[1]
    indented = re.search(r'\n([ \t]*)"', plain)
    style = style._replace(
        indent=indented[1] if indented else style.indent, newline="\r\n" if "\r\n" in text else "\n"
    )
    body = _rewrite(text[start:end], value, style, margin="")
    if _comments(body) != _comments(text[start:end]):
        raise MalformedJson("has a comment where Rapid's entries go, which would be lost")
    return mark + (text[:start] + body + text[end:]).encode(errors="backslashreplace")


def lookup(value: Any, path: str, default: Any = None) -> Any:
    """What stands at a dotted path."""
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    return value


def drop_if_empty(value: Json, path: str) -> None:
    if lookup(value, path) in ([], {}):
        outer, _, name = path.rpartition(".")
        del (lookup(value, outer) if outer else value)[name]


class _Member(NamedTuple):
    """One entry of an object or array. Joined by commas, these spell its inside."""

    before: str
    label: str
    """`"key": `, or nothing in an array."""
    text: str
    key: str | None
    value: Any


def _rewrite(text: str, new: Any, style: "JsonStyle", margin: str | None, beside: int = 0) -> str:
    """`margin` is the indentation of the value's line; None keeps the value on that line."""
    old = json.loads(_blank_comments(text))
    if old == new:
        return text
    if not (old and new and type(old) is type(new) and isinstance(old, dict | list)):
        return _spell(new, style, margin, beside)
    edited = _edit_members(text, new, style)
    if margin is None or not style.is_enforced or _comments(text):
        return edited
    # A formatter lays a list out afresh, and breaks a line that has grown too long.
    is_list = isinstance(old, list) and text == style.spell(old, margin, beside)
    is_crowded = "\n" not in text and (
        not style.fits(edited, margin, beside) or edited.count("{") > text.count("{")
    )
    return style.spell(new, margin, beside) if is_list or is_crowded else edited


def _spell(value: Any, style: "JsonStyle", margin: str | None, beside: int) -> str:
    if margin is None:
        return json.dumps(value, ensure_ascii=False)
    return style.spell(value, margin, beside)


def _edit_members(text: str, new: Json | list[Any], style: "JsonStyle") -> str:
    members, closing = _members(text)
    pending = list(members)
    pieces: list[str] = []
    for key, value in new.items() if isinstance(new, dict) else ((None, item) for item in new):
        comma = len(pieces) + 1 < len(new)
        alike = (m for m in pending if m.key == key and (key is not None or m.value == value))
        if member := next(alike, None):
            pending.remove(member)
            is_in_place = pieces or _comments(member.before)
            before = member.before if is_in_place else _spacing(members[0].before)
            inner = _rewrite(member.text, value, style, _margin(before), len(member.label) + comma)
            pieces.append(before + member.label + inner)
        else:
            before = (
                (_spacing(members[-1].before) or " ") if pieces else _spacing(members[0].before)
            )
            label = "" if key is None else f"{json.dumps(key)}: "
            pieces.append(
                before + label + _spell(value, style, _margin(before), len(label) + comma)
            )
    return text[0] + ",".join(pieces) + closing + text[-1]


def _members(text: str) -> tuple[list[_Member], str]:
    """The entries of a container that has some, and the space before its closing bracket."""
    members, position, plain = [], 1, _blank_comments(text)
    while True:
        label_start = start = _skip(plain, position)
        key = None
        if text[0] == "{":
            key, after_key = _DECODER.raw_decode(plain, start)
            start = _skip(plain, _skip(plain, after_key) + 1)
        value, end = _DECODER.raw_decode(plain, start)
        before, label = text[position:label_start], text[label_start:start]
        members.append(_Member(before, label, text[start:end], key, value))
        position = _skip(plain, end) + 1
        if position == len(text):
            return members, text[end:-1]


def _text(content: bytes | None, newline: str = "\n") -> str:
    text = (content or b"").decode("utf-8-sig")
    return text if text.strip() else "{}" + newline


def _blank_comments(text: str) -> str:
    """The text with spaces for its comments, so that all else keeps its place."""
    return re.sub(
        _STRING_OR_COMMENT, lambda m: re.sub(r"[^\r\n]", " ", m[1]) if m[1] else m[0], text
    )


def _comments(text: str) -> list[str]:
    return list(filter(None, re.findall(_STRING_OR_COMMENT, text)))


def _spacing(space: str) -> str:
    """The space before an entry, without its comments and their lines."""
    if not _comments(space):
        return space
    last_line = re.search(r"(\r?\n[ \t]*)[^\n]*\Z", space)
    return last_line[1] if last_line else " "


def _margin(space: str) -> str | None:
    space = _spacing(space)
    return space.rpartition("\n")[2] if "\n" in space else None


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise MalformedJson(f"has the key {json.dumps(key)} twice in one object")
        found[key] = value
    return found


def _no_constant(name: str) -> NoReturn:
    raise MalformedJson(f"is not valid JSON (it holds {name})")
