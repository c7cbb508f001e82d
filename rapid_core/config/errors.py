"""Wording what the models refused as file, line, key and remedy."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rapid_core.config.rules import LONGEST_TIMEOUT, InvalidValue
from rapid_core.config.toml_file import ConfigError, Key, KeyLines

_A_TABLE = ("a table", "Write it as a [{key}] header, with its keys on the lines below.")
_EXPECTED = {
    "bool_type": ("true or false", "Write {name} = true or {name} = false, without quotes."),
    "float_type": ("a number of seconds", "Write it without quotes or a unit: {name} = 300"),
    "string_type": ("text", "Put the value in quotes."),
    "list_type": ("a list", 'Put it in brackets: {name} = ["..."]'),
    "dict_type": _A_TABLE,
    "model_type": _A_TABLE,
}
# What other tools call the same thing.
_SYNONYMS = {
    **dict.fromkeys(("run", "cmd", "entry", "script", "args"), "command"),
    **dict.fromkeys(("files", "glob", "globs", "include", "paths"), "match"),
    "environment": "env",
    "checks": "gates",
}


def explain_errors(
    error: ValidationError, root: type[BaseModel], text: str, file: str
) -> list[ConfigError]:
    """One problem for each key, in the order of the file."""
    lines, tables, details = KeyLines(text), dict(_tables(root)), error.errors()
    with_typo = {d["loc"][:-1] for d in details if d["type"] == "extra_forbidden"}
    found: dict[Key, ConfigError] = {}
    for detail in details:
        if detail["type"] == "missing" and detail["loc"][:-1] in with_typo:
            continue
        key, invalid = _diagnose(detail, tables)
        line = lines.line_of(key, detail["input"] if isinstance(detail["loc"][-1], int) else None)
        problem = f"`{_key_text(key)}` {invalid.problem}"
        found.setdefault(key, ConfigError(file, line, problem, invalid.remedy))
    return sorted(found.values(), key=lambda problem: problem.line)


def _diagnose(detail: ErrorDetails, tables: dict[Key, list[str]]) -> tuple[Key, InvalidValue]:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    key = tuple(part for part in detail["loc"] if isinstance(part, str))
    if isinstance(invalid := context.get("error"), InvalidValue):
        key = key[:-1] if key[-2:] == (value, "[key]") else key
        return (*key, invalid.key) if invalid.key else key, invalid
    if kind == "extra_forbidden":
        return key, _unknown_key(key, tables)
    if key[2:-1] in (("command",), ("partial", "command")):  # The last part names a union's arm.
        return key[:-1], InvalidValue("must be a string or a list of strings", "Put it in quotes.")
    if kind in _EXPECTED:
        return key, _wrong_type(key, kind, value)
    if kind == "missing":
        return key, InvalidValue("is missing", f'Add it, for example {key[-1]} = ["**/*.py"]')
    if kind == "too_short":
        return key, InvalidValue("is an empty list", "Add an item, or remove the key.")
    if kind == "literal_error":
        return key, InvalidValue(f"cannot be {_describe(value)}", f"Write {context['expected']}.")
    if key[-1:] == ("timeout",):
        limits = f"more than 0 and at most {LONGEST_TIMEOUT:,} (a day)"
        return key, InvalidValue(f"cannot be {_describe(value)}", f"Give it in seconds, {limits}.")
    return key, InvalidValue(f"is not valid: {detail['msg']}", "Correct it.")


def _wrong_type(key: Key, kind: str, value: object) -> InvalidValue:
    expected, remedy = _EXPECTED[kind]
    if key[0] == "gates" and len(key) <= 2:
        remedy = 'Begin each gate with a [gates.NAME] header, and put command = "..." below it.'
    return InvalidValue(
        f"must be {expected}, not {_describe(value)}",
        remedy.format(key=_key_text(key), name=key[-1]),
    )


def _unknown_key(key: Key, tables: dict[Key, list[str]]) -> InvalidValue:
    from difflib import get_close_matches

    name = _SYNONYMS.get(key[-1], key[-1].lower())
    here = tables[("gates", "NAME", *key[2:-1]) if len(key) > 2 else key[:-1]]
    homes = [_key_text(table) for table, keys in tables.items() if name in keys and table]
    if homes and name not in here:
        home = homes[0].replace("NAME", _key_text(key[1:2]) if len(key) > 2 else "NAME")
        remedy = f"It belongs under [{home}], as `{name}`."
    elif nearest := get_close_matches(name, here, n=1):
        remedy = f"Did you mean `{nearest[0]}`?"
    else:
        remedy = f"Remove it. The keys here are {', '.join(here)}."
    return InvalidValue("is not a known key", remedy)


def _tables(model: type[BaseModel], key: Key = ()) -> Iterator[tuple[Key, list[str]]]:
    """Each kind of table, and its keys."""
    yield key, list(model.model_fields)
    for name, field in model.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from _tables(kind, (name, "NAME") if name == "gates" else (*key, name))


def _key_text(key: Key) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part) for part in key)


def _describe(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 64:
        return "so large a number"
    return (json.dumps(value) if isinstance(value, str | bool) else str(value))[:60]
