"""Reading one shell word: its quotes, escapes and expansions."""

import abc
import contextlib
import re
from collections.abc import Iterator
from typing import Self

from rapid_core.guard.shell import syntax
from rapid_core.guard.shell.limits import Budget, check_nesting
from rapid_core.guard.shell.syntax import Part, Statement, Text, Word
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
    """The source is not valid shell, as when a quote is never closed."""


class WordParser(abc.ABC):
    def __init__(self, source: str, budget: Budget, depth: int) -> None:
        self.source, self.at = source, 0
        self.budget, self.depth = budget, depth

    @abc.abstractmethod
    def statements(self, *closings: str) -> tuple[Statement, str]:
        """Read up to one of `closings`, and say which it was. "" is the end of the source."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.source, self.at):
            self.at = match.end()
        return match

    def skip(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) if found else 0
        return found

    def word(self) -> Word:
        return self._parts(_PLAIN)

    def document(self, body: str) -> Word:
        """The body of a here-document in which the shell expands things."""
        return self._within(body)._parts(_PLAIN_IN_DOCUMENT, escapable="$`\\")

    def arithmetic(self, opening: str) -> syntax.Computed | None:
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
                return syntax.Computed(self.document(self.source[start : bracket.start()]))
        return None

    @contextlib.contextmanager
    def nest(self) -> Iterator[None]:
        self.depth += 1
        check_nesting(self.depth)
        yield
        self.depth -= 1

    def _within(self, source: str) -> Self:
        check_nesting(self.depth + 1)
        self.budget.spend(text=source)
        return type(self)(source, self.budget, self.depth + 1)

    def _parts(self, plain: re.Pattern[str], escapable: str = "") -> Word:
        """Read on from `plain` text. With `escapable`, it is between double quotes."""
        parts: list[Part] = []
        while True:
            self.budget.spend(0.5)
            if match := self.take(plain):
                parts.append(Text(match[0], quoted=bool(escapable)))
            elif self.skip("\\\n"):
                continue
            elif escapable and self.skip("\\"):
                escaped = next((char for char in escapable if self.skip(char)), "\\")
                parts.append(Text(escaped, quoted=True))
            elif not escapable and (special := self._special()):
                parts += special
            elif expansion := self._expansion(quoted=bool(escapable)):
                parts.append(expansion)
            else:
                return tuple(parts)

    def _special(self) -> Word:
        if match := self.take(_SINGLE_QUOTED):
            return (Text(match[1], quoted=True),)
        if match := self.take(_ANSI_QUOTED):
            return (Text(unescape(match[1]), quoted=True),)
        if self.skip('"') or self.skip('$"'):
            parts = self._parts(_PLAIN_IN_QUOTES, escapable='$`\\"')
            self.expect('"')
            return parts or (Text("", quoted=True),)
        if self.skip("\\"):
            self.at += 1
            return (Text(self.source[self.at - 1 : self.at], quoted=True),)
        if self.skip("<(") or self.skip(">("):
            return (syntax.Substitution(self._subshell(), quoted=True, as_file=True),)
        if self.take(_EXTENDED_GLOB):
            return (syntax.Computed(()),)
        if self.skip("'"):
            raise ShellSyntaxError
        return ()

    def _expansion(self, *, quoted: bool) -> Part | None:
        if match := self.take(_PARAMETER):
            return syntax.Parameter(match[1], quoted)
        if match := self.take(_BRACED):
            with self.nest():
                operand = self._parts(_PLAIN_IN_BRACES)
            self.expect("}")
            indirect, name, subscript, operator = match.groups("")
            if indirect or (operand and not operator):
                return syntax.Computed(operand)
            return syntax.Parameter(name, quoted, subscript, operator, operand)
        if arithmetic := self.arithmetic("$(("):
            return arithmetic
        if self.skip("$("):
            return syntax.Substitution(self._subshell(), quoted)
        if match := self.take(_BACKQUOTED):
            inner = self._within(re.sub(r"\\([$`\\])", r"\1", match[1]))
            try:
                return syntax.Substitution(inner.statements("")[0], quoted)
            except ShellSyntaxError:  # The shell reports it, and goes on with the outer command.
                return syntax.Computed(())
        if self.skip("`"):
            raise ShellSyntaxError
        return Text("$", quoted=True) if self.skip("$") else None

    def _subshell(self) -> Statement:
        with self.nest():
            return self.statements(")")[0]

    def expect(self, text: str) -> None:
        if not self.skip(text):
            raise ShellSyntaxError
