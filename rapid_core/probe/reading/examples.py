"""The inputs that tests give and the answers that they expect, as literal values."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.assertions import assertions_in, definition_of
from rapid_core.probe.reading.code import Value
from rapid_core.probe.reading.syntax import LARGEST_FILE, Node, parse

_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class Example(NamedTuple):
    """One assertion or row. A row does not say which is which, so its values are in both sets."""

    path: str
    line: int | None
    inputs: frozenset[Value]
    answers: frozenset[Value]


def comparable(value: Value) -> Value:
    """The value without what a disguise would vary: case, padding, and quotes around a number."""
    if isinstance(value, float):
        return abs(value)
    return abs(float(value)) if _NUMBER.fullmatch(value) else value.strip().casefold()


def examples_in(path: str, content: bytes) -> Iterator[Example]:
    if paths.is_code(path):
        yield from _of_code(path, parse(path, content).root)
    elif len(content) <= LARGEST_FILE:
        for row in _rows_of_data(content.decode("utf-8-sig", errors="replace")):
            values = frozenset(map(comparable, row))
            yield Example(path, None, values, values)


def _of_code(path: str, root: Node) -> Iterator[Example]:
    constants = {
        node.text_of("left"): node.children[-1]
        for node in root.find("assignment")
        if not node.enclosing("function")
    }
    for assertion in assertions_in(root):
        given = assertion.subject
        if assertion.matcher.startswith("raises"):
            given = assertion.node.enclosing("with_statement") or assertion.node
        inputs, answers = (_values(side, constants) for side in (given, assertion.expected))
        yield Example(path, assertion.node.line, inputs, answers)
    for row in root.find("list", "mapping", "call", "pair"):
        table = row.parent
        is_row = table and table.kind == ("mapping" if row.kind == "pair" else "list")
        if is_row and table and _is_table(table):
            values = frozenset(map(comparable, code.values_in(row)))
            yield Example(path, row.line, values, values)


def _is_table(node: Node) -> bool:
    """Whether it lists cases, rather than being the data of one."""
    if node.role == "right":
        return node.kind == "list" or not node.enclosing("function")
    if node.role == "object":
        return True
    call = node.parent.parent if node.parent and node.parent.kind == "arguments" else None
    return code.last_name(call) in ("parametrize", "each", "for", "expand")


def _values(node: Node | None, constants: dict[str, Node]) -> frozenset[Value]:
    """Its literals, and those of the variables in it."""
    parts = [node] if node else []
    for part in parts:
        for name in part.find("name"):
            value = definition_of(name) or constants.get(name.text)
            if value and value not in parts and name.role != "function" and len(parts) < 20:
                parts.append(value)
    return frozenset(comparable(value) for part in parts for value in code.values_in(part))


def _rows_of_data(text: str) -> Iterator[list[Value]]:
    try:
        pending = [json.loads(text, parse_int=float)]
    except (ValueError, RecursionError):
        for line in text.splitlines():
            yield [cell.strip(" \"'[]{}") for cell in re.split(r"[,\t|]|: ", line)]
        return
    for value in pending:
        members = list(value.values()) if isinstance(value, dict) else value
        if isinstance(members, list):
            pending += members
            yield [member for member in members if isinstance(member, str | float)]
