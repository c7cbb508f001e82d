"""Editing a TOML file of the user's, so that whatever keeps its value keeps its bytes.

Statements are only added or taken out whole, and the result is read back before it is used.
"""

import codecs
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from rapid_core.agents.json_file import Json, MalformedJson

Key = tuple[str, ...]


class _Statement(NamedTuple):
    text: str
    key: Key
    """The table that it opens, or what it sets; empty for a comment or a blank line."""
    is_header: bool = False


def parse(content: bytes | None) -> Json:
    """Read a file. Floats stay text, since `nan` would never equal itself."""
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig"), parse_float=str)
    except UnicodeDecodeError:
        raise MalformedJson("is not UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MalformedJson(f"is not valid TOML ({error})") from None


def rewrite(content: bytes | None, value: Json) -> bytes:
    """Change `content`, which `parse` accepts, to hold `value`."""
    mark = codecs.BOM_UTF8 if content and content.startswith(codecs.BOM_UTF8) else b""
    text, old = (content or b"").decode("utf-8-sig"), parse(content)
    newline = "\r\n" if "\r\n" in text else "\n"
    lacks_newline = bool(text) and not text.endswith("\n")
    statements = list(_statements(text + newline * lacks_newline))
    for key, _ in _differences(old, value):
        _remove(statements, key)
    added = list(_differences(value, old))
    for key, item in added:
        _add(statements, key, item, newline)
    text = "".join(statement.text for statement in statements)
    result = mark + (text.removesuffix(newline) if lacks_newline else text).encode()
    try:
        if _without_empty(parse(result)) == _without_empty(value):
            return result
    except MalformedJson:
        pass
    table = (added or list(_differences(old, value)))[0][0][0]
    raise MalformedJson(f"has `{table}` inline or in dotted keys, and not as [{table}.NAME] tables")


def _statements(text: str) -> Iterator[_Statement]:
    """Divide a valid file. A statement is the fewest lines that are valid by themselves."""
    table: Key = ()
    pending = ""
    for line in re.findall(r"[^\n]*\n", text):
        pending += line
        try:
            key = _first_key(tomllib.loads(pending))
        except tomllib.TOMLDecodeError:
            continue
        if pending.lstrip().startswith("["):
            table = key
            yield _Statement(pending, key, is_header=True)
        else:
            yield _Statement(pending, key and table + key)
        pending = ""


def _first_key(value: Any) -> Key:
    """The keys that lead down to a statement's one value."""
    if not isinstance(value, dict) or len(value) != 1:
        return ()
    ((name, inner),) = value.items()
    return (name, *_first_key(inner))


def _differences(value: Json, other: Json, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """What `value` holds that `other` lacks or has otherwise."""
    for name, item in value.items():
        if isinstance(item, dict) and isinstance(other.get(name), dict):
            yield from _differences(item, other[name], (*above, name))
        elif name not in other or other[name] != item:
            yield (*above, name), item


def _remove(statements: list[_Statement], key: Key) -> None:
    """Take out all below a key, and the blank line before each table. Comment lines stay."""
    kept: list[_Statement] = []
    for statement in statements:
        if statement.key[: len(key)] != key:
            kept.append(statement)
        elif statement.is_header and kept and not kept[-1].text.strip():
            kept.pop()
    statements[:] = kept


def _add(statements: list[_Statement], key: Key, item: Any, newline: str) -> None:
    if isinstance(item, dict):
        for name, inner in item.items():
            _add(statements, (*key, name), inner, newline)
        return
    table = key[:-1]
    if not any(each.is_header and each.key == table for each in statements):
        statements += [_Statement(newline, ())] if statements else []
        statements.append(_Statement(f"[{'.'.join(table)}]{newline}", table, is_header=True))
    last = max(
        index
        for index, each in enumerate(statements)
        if (each.key if each.is_header else each.key[:-1]) == table
    )
    line = f"{key[-1]} = {json.dumps(item, ensure_ascii=False)}{newline}"
    statements.insert(last + 1, _Statement(line, key))


def _without_empty(value: Json) -> Json:
    """A value to compare: a table is gone with its last subtable."""
    inner = {k: _without_empty(v) if isinstance(v, dict) else v for k, v in value.items()}
    return {name: item for name, item in inner.items() if item != {}}
