"""Reading one shell word: its quotes, escapes and expansions."""

import abc
import contextlib
import re
from collections.abc import Iterator
from typing import Self

from rapid_core.guard.shell.limits import Budget, check_nesting
from rapid_core.guard.shell.syntax import (
    Computed,
    Parameter,
    Part,
    Statement,
    Substitution,
    Text,
    Word,
)
from rapid_core.guard.shell.values import unescape

_PLAIN = re.compile(r"""[^\s|&;()<>'"\\$`]+|[^\S \t\n]""")
_PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+')
_PLAIN_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_PLAIN_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]++|\\.)*+)`", re.DOTALL)
_PARAMETER = re.compile(r"\$([A-Za-z_]\w*|[\d@*#?$!-])", re.ASCII)
_BRACED = re.compile(
    r"\$\{([#!](?=\w))?(\w*+(?<=\w)|[@*#?$!-]|)(?:\[([\w@*-]*)\])?(:?[-=+?]|##?|%%?|//?|)", re.ASCII
)
_EXTENDED_GLOB = re.compile(r"(?<=[?*+@!])\([^\s()]+\)")
_PARENTHESIS = re.compile(r"[()]")


class ShellSyntaxError(Exception):
    """A quote or a bracket is never closed."""


class WordReader(abc.ABC):
    def __init__(self, source: str, budget: Budget, depth: int) -> None:
        self.source, self.at = source, 0
        self.budget, self.depth = budget, depth

    @abc.abstractmethod
    def statements(self, *, until_parenthesis: bool) -> Statement: ...

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.source, self.at):
            self.at = match.end()
        return match

    def skip(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) if found else 0
        return found

    def word(self) -> Word:
        return self._unquoted(_PLAIN)

    def document(self, body: str) -> Word:
        """The body of a here-document in which the shell expands things."""
        return self._within(body)._quoted(_PLAIN_IN_DOCUMENT, escapable="$`\\")

    def arithmetic(self, opening: str) -> Computed | None:
        """`((...))` or `$((...))`, unless the brackets turn out to be two subshells."""
        if not self.source.startswith(opening, self.at):
            return None
        start, open_brackets = self.at + len(opening), 2
        for bracket in _PARENTHESIS.finditer(self.source, start):
            self.budget.spend(0.1)
            open_brackets += 1 if bracket[0] == "(" else -1
            check_nesting(self.depth + open_brackets - 1)
            if open_brackets == 1:
                if not self.source.startswith("))", bracket.start()):
                    return None
                self.at = bracket.start() + 2
                return Computed(self.document(self.source[start : bracket.start()]))
        return None

    def deepen(self, levels: int) -> None:
        check_nesting(self.depth + levels)
        self.depth = max(0, self.depth + levels)

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        depth = self.depth
        self.deepen(1)
        yield
        self.depth = depth

    def _within(self, source: str) -> Self:
        check_nesting(self.depth + 1)
        self.budget.spend(text=source)
        return type(self)(source, self.budget, self.depth + 1)

    def _unquoted(self, plain: re.Pattern[str]) -> Word:
        parts: list[Part] = []
        while True:
            self.budget.spend(0.5)
            if match := self.take(plain):
                parts.append(Text(match[0], quoted=False))
            elif self.skip("\\\n"):
                continue
            elif (special := self._special()) is not None:
                parts += special
            else:
                return tuple(parts)

    def _special(self) -> Word | None:
        if match := self.take(_SINGLE_QUOTED):
            return (Text(match[1], quoted=True),)
        if match := self.take(_ANSI_QUOTED):
            return (Text(unescape(match[1]), quoted=True),)
        if self.skip('"') or self.skip('$"'):
            parts = self._quoted(_PLAIN_IN_QUOTES, escapable='$`\\"')
            self._expect('"')
            return parts or (Text("", quoted=True),)
        if self.skip("\\"):
            self.at += 1
            return (Text(self.source[self.at - 1 : self.at], quoted=True),)
        if self.skip("<(") or self.skip(">("):
            return (Substitution(self._subshell(), quoted=True, as_file=True),)
        if self.take(_EXTENDED_GLOB):
            return (Computed(()),)
        if self.skip("'"):
            raise ShellSyntaxError
        expansion = self._expansion(quoted=False)
        return None if expansion is None else (expansion,)

    def _quoted(self, plain: re.Pattern[str], escapable: str) -> Word:
        parts: list[Part] = []
        while True:
            self.budget.spend(0.5)
            if match := self.take(plain):
                parts.append(Text(match[0], quoted=True))
            elif self.skip("\\\n"):
                continue
            elif self.skip("\\"):
                escaped = next((char for char in escapable if self.skip(char)), "\\")
                parts.append(Text(escaped, quoted=True))
            elif expansion := self._expansion(quoted=True):
                parts.append(expansion)
            else:
                return tuple(parts)

    def _expansion(self, *, quoted: bool) -> Part | None:
        if match := self.take(_PARAMETER):
            return Parameter(match[1], quoted)
        if match := self.take(_BRACED):
            with self._nested():
                operand = self._unquoted(_PLAIN_IN_BRACES)
            self._expect("}")
            indirect, name, subscript, operator = match.groups("")
            if indirect or (operand and not operator):
                return Computed(operand)
            return Parameter(name, quoted, subscript, operator, operand)
        if arithmetic := self.arithmetic("$(("):
            return arithmetic
        if self.skip("$("):
            return Substitution(self._subshell(), quoted)
        if match := self.take(_BACKQUOTED):
            inner = self._within(re.sub(r"\\([$`\\])", r"\1", match[1]))
            try:
                return Substitution(inner.statements(until_parenthesis=False), quoted)
            except ShellSyntaxError:  # The shell reports it, and goes on with the outer command.
                return Computed(())
        if self.skip("`"):
            raise ShellSyntaxError
        return Text("$", quoted=True) if self.skip("$") else None

    def _subshell(self) -> Statement:
        with self._nested():
            return self.statements(until_parenthesis=True)

    def _expect(self, text: str) -> None:
        if not self.skip(text):
            raise ShellSyntaxError
