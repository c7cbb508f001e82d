"""What a shell command is made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name[subscript]<operator><operand>}`."""

    name: str
    quoted: bool
    subscript: str = ""
    operator: str = ""
    operand: Word = ()


class Substitution(NamedTuple):
    """`$(body)`; with `as_file`, `<(body)` or `>(body)`."""

    body: Statement
    quoted: bool
    as_file: bool = False


class Computed(NamedTuple):
    """A value we don't work out, such as arithmetic. Its parts may still run commands."""

    parts: Word


class Array(NamedTuple):
    words: tuple[Word, ...]


Part = Text | Parameter | Substitution | Computed | Array
Word = tuple[Part, ...]


@dataclass
class Redirect:
    """For a here-document, `target` is the body, which is read when its line has ended."""

    descriptor: str
    operator: str
    target: Word


class Command(NamedTuple):
    words: list[Word]
    redirects: list[Redirect]


class Redirected(NamedTuple):
    body: Statement
    redirects: list[Redirect]


class Sequence(NamedTuple):
    statements: list[Statement]


class Subshell(NamedTuple):
    body: Statement
    background: bool = False


class Pipeline(NamedTuple):
    stages: list[Statement]
    negated: bool


class Chain(NamedTuple):
    """`a && b || c`. Each link runs when the status so far is the one given with it."""

    first: Statement
    links: list[tuple[bool, Statement]]


class If(NamedTuple):
    """Conditions with their bodies. The condition of `else` is an empty sequence."""

    branches: list[tuple[Statement, Statement]]


class While(NamedTuple):
    condition: Statement
    body: Statement


class For(NamedTuple):
    name: Word
    items: list[Word]
    body: Statement


class Case(NamedTuple):
    subject: Word
    branches: list[tuple[list[Word], Statement]]


class Function(NamedTuple):
    name: Word
    body: Statement


_Control = If | Case | While | For
Statement = Command | Redirected | Sequence | Subshell | Pipeline | Chain | Function | _Control


def spelling(word: Word) -> str:
    """The word's literal text, without quotes."""
    return "".join(part.text for part in word if isinstance(part, Text))


def bare(word: Word) -> str:
    """The word, if it is wholly unquoted text, as a keyword must be."""
    only = word[0] if len(word) == 1 else None
    return only.text if isinstance(only, Text) and not only.quoted else ""
