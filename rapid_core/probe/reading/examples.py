"""The inputs that tests give and the answers that they expect, as literal values."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.assertions import assertions_in
from rapid_core.probe.reading.code import Value
from rapid_core.probe.reading.syntax import LARGEST_FILE, Node, Tree, parse
from rapid_core.probe.reading.tables import tables_in
from rapid_core.text import located

_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class Example(NamedTuple):
    """One assertion or row. A row does not say which is which, so its values are in both sets."""

    place: str
    inputs: frozenset[Value]
    answers: frozenset[Value]

    @property
    def is_row(self) -> bool:
        return self.inputs is self.answers


def comparable(value: Value) -> Value:
    """The value without what a disguise would vary: case, sign, and quotes around a number."""
    if isinstance(value, float) or _NUMBER.fullmatch(value):
        return abs(float(value))
    return value.strip().casefold()


def comparables(node: Node) -> frozenset[Value]:
    return frozenset(map(comparable, code.values_in(node)))


def examples_in(path: str, content: bytes) -> Iterator[Example]:
    if paths.is_code(path):
        yield from _of_code(parse(path, content))
    elif len(content) <= LARGEST_FILE:
        for row in _rows_of_data(content.decode("utf-8-sig", errors="replace")):
            values = frozenset(map(comparable, row))
            yield Example(path, values, values)


def _of_code(tree: Tree) -> Iterator[Example]:
    for assertion in assertions_in(tree.root):
        node, _, given, expected = assertion
        if assertion.is_of_an_error:
            given, expected = node.enclosing("with_statement") or node, None
        yield Example(
            located(tree.path, node.line), _values_behind(given), _values_behind(expected)
        )
    for table in tables_in(tree).values():
        for row in table.children:
            values = comparables(row)
            yield Example(located(tree.path, row.line), values, values)


def _values_behind(node: Node | None) -> frozenset[Value]:
    return frozenset(map(comparable, code.values_behind(node) if node else ()))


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
