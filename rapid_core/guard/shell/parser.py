"""Parsing shell source into statements, by recursive descent."""

import re
from typing import NamedTuple

from rapid_core.guard.shell import syntax
from rapid_core.guard.shell.limits import Budget, BudgetExhausted
from rapid_core.guard.shell.syntax import Redirect, Sequence, Statement, Text, Word, bare, spelling
from rapid_core.guard.shell.word_parser import ShellSyntaxError, WordParser

_WORD_END = r"(?![^ \t\n;&|()<>])"
_BLANK = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*)?")
_OPENING = re.compile(rf"(?:if|while|until|for|select|case|function|\{{|\[\[){_WORD_END}|\(")
_CLOSING = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_WORD_END}|\)|;;&|;;|;&|\Z")
_PREFIX = re.compile(rf"(?:!|time(?:[ \t]+-p)?|coproc|noglob|nocorrect){_WORD_END}")
_SEPARATOR = re.compile(rf"&\|?|;(?![;&])|(?=\n|{_CLOSING.pattern})")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_IN = re.compile(rf"in{_WORD_END}")
# A `|` after a writing operator, or in zsh a `!`, only overrides `noclobber`.
_REDIRECT = re.compile(
    r"(\d+|\{\w+\}|)(<<<|<<-|<<|&>>|&>|>>&|>>|>&|<&|<>|[<>](?!\())(?:(?<=[>&])[|!])?"
)
_TEST_OPERATOR = re.compile(r"[&|()<>;]+")
_NO_PARAMETERS = re.compile(r"\([ \t]*\)")


class ParsedScript(NamedTuple):
    body: Statement
    unread: str  # The source from the first statement that could not be understood.


def parse_script(source: str, budget: Budget, depth: int = 0) -> ParsedScript:
    """Parse as far as possible, since a shell runs what comes before a syntax error."""
    parser, body, start = _StatementParser(source, budget, depth), Sequence([]), 0
    try:
        while (start := parser.next_line()) < len(source):
            body.statements.append(parser.statement())
            start = parser.at
    except (ShellSyntaxError, BudgetExhausted):
        pass
    return ParsedScript(body, source[start:])


class _StatementParser(WordParser):
    def __init__(self, source: str, budget: Budget, depth: int) -> None:
        super().__init__(source, budget, depth)
        self._documents: list[Redirect] = []

    def statements(self, *closings: str) -> tuple[Statement, str]:
        body = Sequence([])
        while not (closing := _CLOSING.match(self.source, self.next_line())):
            body.statements.append(self.statement())
        if closing[0] not in closings:
            raise ShellSyntaxError
        self.at = closing.end()
        return body, closing[0]

    def statement(self) -> Statement:
        chain = syntax.Chain(self._pipeline(), [])
        while operator := self._token(_AND_OR):
            self.next_line()
            chain.links.append((operator[0] == "&&", self._pipeline()))
        if not (separator := self._token(_SEPARATOR)):
            raise ShellSyntaxError
        body = chain if chain.links else chain.first
        return syntax.Subshell(body, background=True) if "&" in separator[0] else body

    def next_line(self) -> int:
        """Skip blank lines, comments and here-documents, and return the offset after them."""
        while self.take(_BLANK) and self.skip("\n"):
            self.budget.spend()
            while self._documents:
                self._read_document(self._documents.pop(0))
        return self.at

    def _token(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.take(_BLANK)
        return self.take(pattern)

    def _pipeline(self) -> Statement:
        negated = False
        while prefix := self._token(_PREFIX):
            self.budget.spend()
            negated ^= prefix[0] == "!"
        stages = [self._command()]
        while self._token(_PIPE):
            self.next_line()
            stages.append(self._command())
        return syntax.Pipeline(stages, negated) if negated or len(stages) > 1 else stages[0]

    def _command(self) -> Statement:
        if sums := self.arithmetic("(("):
            body: Statement = syntax.Command([(sums,)], [])
        elif opening := self.take(_OPENING):
            with self.nest():
                body = self._compound(opening[0])
        else:
            return self._simple_command()
        redirects = list(iter(self._redirect, None))
        return syntax.Redirected(body, redirects) if redirects else body

    def _simple_command(self) -> Statement:
        command = syntax.Command([], [])
        while True:
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif word := self._word():
                if bare(word).endswith("=") and self.skip("("):
                    word = (*word, self._array())
                command.words.append(word)
            elif len(command.words) == 1 and self.take(_NO_PARAMETERS):
                with self.nest():
                    return self._function(command.words[0])
            elif command.words or command.redirects:
                return command
            else:
                raise ShellSyntaxError

    def _compound(self, opening: str) -> Statement:
        match opening:
            case "(":
                return syntax.Subshell(self.statements(")")[0])
            case "{":
                return self.statements("}")[0]
            case "[[":
                return self._test()
            case "if":
                return self._if()
            case "case":
                return self._case()
            case "for" | "select":
                return self._for()
            case "function":
                return self._function(self._required_word())
        condition = syntax.Pipeline([self.statements("do")[0]], negated=opening == "until")
        return syntax.While(condition, self.statements("done")[0])

    def _function(self, name: Word) -> Statement:
        self._token(_NO_PARAMETERS)
        self.next_line()
        return syntax.Function(name, self._command())

    def _if(self) -> Statement:
        branches, closing = [], "elif"
        while closing == "elif":
            condition = self.statements("then")[0]
            body, closing = self.statements("elif", "else", "fi")
            branches.append((condition, body))
        if closing == "else":
            branches.append((Sequence([]), self.statements("fi")[0]))
        return syntax.If(branches)

    def _for(self) -> Statement:
        """Parse a `for` loop. `for ((...))` reads as a loop over one unknown item."""
        self.take(_BLANK)
        sums = self.arithmetic("((")
        name = () if sums else self._required_word()
        items: list[Word] = [(sums or syntax.Parameter("@", quoted=True),)]
        self.next_line()
        if self.take(_IN):
            items = list(iter(self._word, ()))
        self.skip(";")
        self.statements("do")
        return syntax.For(name, items, self.statements("done")[0])

    def _case(self) -> Statement:
        case, closing = syntax.Case(self._required_word(), []), ""
        self.next_line()
        self.expect("in")
        while closing != "esac" and not _CLOSING.match(self.source, self.next_line()):
            self.skip("(")
            patterns = [self._required_word()]
            while self._token(_PIPE):
                patterns.append(self._required_word())
            self.expect(")")
            body, closing = self.statements(";;", ";&", ";;&", "esac")
            case.branches.append((patterns, body))
        if closing != "esac":
            self.expect("esac")
        return case

    def _test(self) -> Statement:
        """Parse `[[ ]]`, within which operators are words."""
        words: list[Word] = [(Text("[[", quoted=False),)]
        while bare(words[-1]) != "]]":
            self.next_line()
            operator = self.take(_TEST_OPERATOR)
            words.append((Text(operator[0], quoted=True),) if operator else self._required_word())
        return syntax.Command(words, [])

    def _array(self) -> syntax.Array:
        words = []
        while self.next_line() and not self.skip(")"):
            words.append(self._required_word())
        return syntax.Array(tuple(words))

    def _word(self) -> Word:
        """The next word of this line, which is empty if there is none."""
        self.budget.spend(5)
        self.take(_BLANK)
        return self.word()

    def _required_word(self) -> Word:
        if word := self._word():
            return word
        raise ShellSyntaxError

    def _redirect(self) -> Redirect | None:
        if not (match := self._token(_REDIRECT)):
            return None
        redirect = Redirect(match[1], match[2], self._required_word())
        if redirect.operator in ("<<", "<<-"):
            self._documents.append(redirect)
        return redirect

    def _read_document(self, document: Redirect) -> None:
        """Take a here-document's body, which the end of the source also ends."""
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
