"""Reading shell source: keywords and operators go into an outline, and words beside it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from rapid_core.guard.shell.limits import Budget, Exhausted
from rapid_core.guard.shell.outline import Outline
from rapid_core.guard.shell.syntax import (
    Array,
    Computed,
    Redirect,
    Statement,
    Text,
    Word,
    bare,
    spelling,
)
from rapid_core.guard.shell.word_reader import ShellSyntaxError, WordReader


class ParsedScript(NamedTuple):
    body: Statement
    unread: str  # The source from the first statement that could not be understood.


def read_script(source: str, budget: Budget, depth: int = 0) -> ParsedScript:
    reader, line = _Reader(source, budget, depth), _Line()
    try:
        reader.read(line, until_parenthesis=False)
        stopped_at = len(source)
    except (ShellSyntaxError, Exhausted):
        stopped_at = line.statement_start
    body, faulty_at = line.outline.parse()
    return ParsedScript(
        body, source[stopped_at if faulty_at is None else min(faulty_at, stopped_at) :]
    )


class _Next(Enum):
    """What may come next, which decides whether a word is a keyword."""

    COMMAND = auto()
    ARGUMENT = auto()
    REDIRECT = auto()  # A compound command has just closed.
    LOOP_NAME = auto()
    LOOP_IN = auto()
    CASE_SUBJECT = auto()
    CASE_IN = auto()
    PATTERN = auto()
    FUNCTION_NAME = auto()


# Keyword: what follows it, and how it changes the nesting.
_CLOSING = dict.fromkeys(("fi", "done", "esac", "}"), (_Next.REDIRECT, -1))
_CONTINUING = dict.fromkeys(("then", "elif", "else", "do"), (_Next.COMMAND, 0))
_KEYWORDS: dict[_Next, dict[str, tuple[_Next, int]]] = {
    _Next.COMMAND: {
        **dict.fromkeys(("if", "while", "until", "{"), (_Next.COMMAND, 1)),
        **dict.fromkeys(("for", "select"), (_Next.LOOP_NAME, 1)),
        **dict.fromkeys(("!", "time", "coproc"), (_Next.COMMAND, 0)),
        "case": (_Next.CASE_SUBJECT, 1),
        "function": (_Next.FUNCTION_NAME, 0),
        **_CONTINUING,
        **_CLOSING,
    },
    _Next.REDIRECT: _CONTINUING | _CLOSING,
    _Next.LOOP_IN: {"in": (_Next.ARGUMENT, 0), "do": (_Next.COMMAND, 0)},
    _Next.CASE_IN: {"in": (_Next.PATTERN, 0)},
    _Next.PATTERN: {"esac": (_Next.REDIRECT, -1)},
}
_AFTER_WORD = {
    _Next.LOOP_NAME: _Next.LOOP_IN,
    _Next.CASE_SUBJECT: _Next.CASE_IN,
    _Next.PATTERN: _Next.PATTERN,
    _Next.FUNCTION_NAME: _Next.COMMAND,
}
# After a syntax error, tree-sitter's time and memory grow with the square of these.
_MOST_PIPES, _MOST_SYMBOLS = 500, 10_000
_NOT_OUTLINED = ("time", "coproc", "function")

_BLANK = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*)?")
_BLANK_LINES = re.compile(r"(?:\s++|\\\n|#[^\n]*+)*+")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|[;&|()]")
_REDIRECT = re.compile(r"(\d+|\{\w+\}|)(<<<|<<-|<<|&>>|&>|>>|>\||>&|<&|<>|[<>](?!\())[ \t]*")
_TEST_OPERATOR = re.compile(r"[&|()<>;]+")
_NO_PARAMETERS = re.compile(r"[ \t]*\([ \t]*\)")
_PORTABLE_TIME = re.compile(r"[ \t]+-p\b")


class _Line:
    """The reading of one script or substitution."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.next = _Next.COMMAND
        self.open_subshells = 0
        self.pipes = 0
        self.statement_start = 0

    def put(self, symbol: str, then: _Next) -> None:
        self.outline.symbols.append(symbol)
        self.next = then

    def end_statement(self) -> None:
        if self.next in (_Next.ARGUMENT, _Next.REDIRECT, _Next.LOOP_IN):
            self.put(";", _Next.COMMAND)


class _Reader(WordReader):
    def __init__(self, source: str, budget: Budget, depth: int) -> None:
        super().__init__(source, budget, depth)
        self._documents: list[Redirect] = []

    def statements(self, *, until_parenthesis: bool) -> Statement:
        line = _Line()
        self.read(line, until_parenthesis=until_parenthesis)
        body, faulty_at = line.outline.parse()
        if faulty_at is not None:
            raise ShellSyntaxError
        return body

    def read(self, line: _Line, *, until_parenthesis: bool) -> None:
        while self.take(_BLANK) and self.at < len(self.source):
            self.budget.spend()
            if line.pipes > _MOST_PIPES or len(line.outline.symbols) > _MOST_SYMBOLS:
                raise Exhausted
            if line.next == _Next.COMMAND:
                line.statement_start = self.at
            closable = until_parenthesis and not line.open_subshells
            if closable and line.next != _Next.PATTERN and self.skip(")"):
                return
            self._token(line)
        if until_parenthesis:
            raise ShellSyntaxError

    def _token(self, line: _Line) -> None:
        start = self.at
        if self.skip("\n"):
            line.end_statement()
            self._read_documents()
        elif line.next in (_Next.COMMAND, _Next.LOOP_NAME) and (sums := self.arithmetic("((")):
            self._arithmetic(line, sums, start)
        elif match := self.take(_REDIRECT):
            after_compound = line.next == _Next.REDIRECT
            line.outline.add(self._redirect(match), start, prefix=">" if after_compound else "")
            line.next = _Next.REDIRECT if after_compound else _Next.ARGUMENT
        elif line.next == _Next.ARGUMENT and self.take(_NO_PARAMETERS):
            line.put("()", _Next.COMMAND)
        elif match := self.take(_OPERATOR):
            self._operator(line, match[0])
        else:
            self._word(line, start)

    def _operator(self, line: _Line, operator: str) -> None:
        if line.next == _Next.PATTERN:
            if operator != "(":
                line.put(operator, _Next.COMMAND if operator == ")" else _Next.PATTERN)
        elif operator in (";;", ";&", ";;&"):
            line.put(";;", _Next.PATTERN)
        elif operator in "()":
            levels = 1 if operator == "(" else -1
            line.open_subshells += levels
            self.deepen(levels)
            line.put(operator, _Next.COMMAND if operator == "(" else _Next.REDIRECT)
        else:
            line.pipes += operator in ("|", "|&")
            line.put(operator, _Next.COMMAND)

    def _word(self, line: _Line, start: int) -> None:
        word = self.word()
        name = bare(word)
        if keyword := _KEYWORDS.get(line.next, {}).get(name):
            self._keyword(line, name, *keyword)
            return
        if name.endswith("=") and self.skip("("):
            word = (*word, self._array())
        line.outline.add(word, start)
        if name == "[[" and line.next == _Next.COMMAND:
            self._test(line)
        if line.next == _Next.FUNCTION_NAME:
            self.take(_NO_PARAMETERS)
            line.outline.symbols.append("()")
        line.next = _AFTER_WORD.get(line.next, _Next.ARGUMENT)

    def _keyword(self, line: _Line, name: str, then: _Next, levels: int) -> None:
        self.deepen(levels)
        if name != "in":
            line.end_statement()
        # tree-sitter rejects `!` before these, whose status we never decide anyway.
        if levels == 1 and name != "{" and line.outline.symbols[-1:] == ["!"]:
            line.outline.symbols.pop()
        if name == "time":
            self.take(_PORTABLE_TIME)
        line.put("" if name in _NOT_OUTLINED else name, then)

    def _arithmetic(self, line: _Line, sums: Computed, start: int) -> None:
        """`for ((...))` reads as a loop over one unknown item."""
        if line.next == _Next.LOOP_NAME:
            line.outline.add((), start)
            line.put("in", _Next.LOOP_IN)
        else:
            line.next = _Next.ARGUMENT
        line.outline.add((sums,), start)

    def _test(self, line: _Line) -> None:
        """Within `[[ ]]`, operators are words."""
        word: Word = ()
        while bare(word) != "]]":
            self.take(_BLANK_LINES)
            operator = self.take(_TEST_OPERATOR)
            word = (Text(operator[0], quoted=True),) if operator else self._some_word()
            line.outline.add(word, self.at)

    def _array(self) -> Array:
        words = []
        while self.take(_BLANK_LINES) and not self.skip(")"):
            words.append(self._some_word())
        return Array(tuple(words))

    def _some_word(self) -> Word:
        if word := self.word():
            return word
        raise ShellSyntaxError

    def _redirect(self, match: re.Match[str]) -> Redirect:
        self.take(_BLANK)
        redirect = Redirect(match[1], match[2], self._some_word())
        if redirect.operator in ("<<", "<<-"):
            self._documents.append(redirect)
        return redirect

    def _read_documents(self) -> None:
        """Take the bodies that follow this line. The end of the source also ends one."""
        documents, self._documents = self._documents, []
        for document in documents:
            indent = r"\t*" if document.operator == "<<-" else ""
            last_line = rf"^{indent}{re.escape(spelling(document.target))}(?:$\n?|(?=\)))"
            self.budget.spend(20, text=last_line * 100)
            end = re.compile(last_line, re.MULTILINE).search(self.source, self.at)
            body = self.source[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.source)
            body = re.sub(r"(?m)^\t+", "", body) if indent else body
            literal: Word = (Text(body, quoted=True),)
            try:
                document.target = self.document(body) if bare(document.target) else literal
            except ShellSyntaxError:  # The shell fails this command alone, after its redirections.
                document.target = literal
