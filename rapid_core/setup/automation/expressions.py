"""GitHub's `${{ }}` expressions, as far as they can be worked out without a run."""

import ast
import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from rapid_core.setup.automation.documents import as_text
from rapid_core.setup.automation.step import UNKNOWN

Contexts = Mapping[str, Any]
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}(?!\})", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w.*-]*\(?|&&|\|\||!(?!=)|\s+")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
_CONSTANTS = {"true": True, "false": False, "null": ""}
# On a run in which all goes well.
_STATUS = {"always": True, "success": True, "failure": False, "cancelled": False}


def fill(value: object, contexts: Contexts) -> str:
    """A value with its expressions worked out."""
    return _EXPRESSION.sub(lambda m: _as_word(_evaluate(m[1], contexts)), as_text(value))


def holds(condition: object, contexts: Contexts) -> bool | None:
    """Whether a condition is true. None if only a run would tell."""
    value = _evaluate(_EXPRESSION.sub(r"\1", as_text(condition)), contexts)
    return None if _is_unknown(value) else bool(value)


def _evaluate(expression: str, contexts: Contexts) -> Any:
    """Its operators and literals are Python's but for their spelling, so `ast` parses it."""
    values: list[Any] = []

    def translate(token: re.Match[str]) -> str:
        text = token[0]
        if text in _OPERATORS or text.isspace() or text.endswith("("):
            return _OPERATORS.get(text, text.lower().strip() or " ")
        values.append(text[1:-1].replace("''", "'") if text[0] == "'" else _look_up(text, contexts))
        return f"_{len(values) - 1}"

    with contextlib.suppress(SyntaxError, ValueError, LookupError, RecursionError):
        return _value(
            ast.parse(_TOKEN.sub(translate, expression).strip(), mode="eval").body, values
        )
    return UNKNOWN


def _look_up(name: str, contexts: Contexts) -> Any:
    if name in _CONSTANTS or name in contexts:
        return {**_CONSTANTS, **contexts}[name]
    first, *keys = name.split(".")
    value = contexts.get(first, UNKNOWN)
    for key in keys:
        value = value.get(key, "") if isinstance(value, dict) else value
    return value


def _value(node: ast.expr, values: list[Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values[int(name[1:])]
        case ast.UnaryOp(ast.Not(), operand):
            return UNKNOWN if _is_unknown(inner := _value(operand, values)) else not inner
        case ast.BoolOp(operator, operands):
            found = [_value(each, values) for each in operands]
            known = [each for each in found if not _is_unknown(each)]
            deciding = [each for each in known if bool(each) == isinstance(operator, ast.Or)]
            return deciding[0] if deciding else found[-1] if known == found else UNKNOWN
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as test], [right]):
            one, other = (_as_word(_value(each, values)).lower() for each in (left, right))
            return UNKNOWN if UNKNOWN in one + other else (one == other) == isinstance(test, ast.Eq)
        case ast.Call(ast.Name(name), arguments):
            return _call(name, [_value(each, values) for each in arguments])
    return UNKNOWN


def _call(name: str, arguments: list[Any]) -> Any:
    words = [_as_word(each) for each in arguments]
    if name == "format":
        return re.sub(r"\{(\d)\}", lambda number: words[int(number[1]) + 1], words[0])
    if UNKNOWN in "".join(words):
        return UNKNOWN
    match name, [word.lower() for word in words]:
        case "contains", [text, part]:
            return part in text
        case "startswith", [text, part]:
            return text.startswith(part)
        case "endswith", [text, part]:
            return text.endswith(part)
        case "fromjson", [_]:
            return json.loads(words[0])
    return _STATUS.get(name, UNKNOWN)


def _as_word(value: object) -> str:
    return UNKNOWN if isinstance(value, dict | list) else as_text(value)


def _is_unknown(value: object) -> bool:
    return isinstance(value, str) and UNKNOWN in value
