"""The structure of a command, from tree-sitter.

tree-sitter-bash misreads or rejects many valid words, redirections and here-documents, and can
swallow a newline. So it is given an outline, in which each of those is a plain numbered word.
"""

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from rapid_core.guard.shell import syntax
from rapid_core.guard.shell.syntax import Redirect, Sequence, Statement, Word

_BASH = Language(tree_sitter_bash.language())
_ALL_ARGUMENTS: Word = (syntax.Parameter("@", quoted=True),)


class Outline:
    def __init__(self) -> None:
        self.symbols: list[str] = []
        self._tokens: list[Word | Redirect] = []
        self._offsets: list[int] = []

    def add(self, token: Word | Redirect, offset: int, *, prefix: str = "") -> None:
        self.symbols.append(f"{prefix}w{len(self._tokens)}")
        self._tokens.append(token)
        self._offsets.append(offset)

    def parse(self) -> tuple[Statement, int | None]:
        """The statements, and the source offset from which they are not all understood."""
        root = Parser(_BASH).parse(" ".join(self.symbols).encode()).root_node
        if not root.has_error:
            return self._block(root.children), None
        faulty = next((child for child in root.children if child.has_error), root)
        before = _text(root)[: 0 if root.is_error else faulty.start_byte - root.start_byte]
        understood = sum(symbol.lstrip(">")[1:].isdigit() for symbol in before.split())
        offsets = self._offsets[understood:] or self._offsets[-1:] or [0]
        return self._block(root.children), offsets[0]

    def _block(self, nodes: list[Node]) -> Sequence:
        statements: list[Statement] = []
        for node in nodes:
            if node.type == "&" and statements:
                statements[-1] = syntax.Subshell(statements[-1], background=True)
            elif node.is_named:
                statements.append(self._statement(node))
        return Sequence(statements)

    def _statement(self, node: Node) -> Statement:
        children = node.children
        match node.type:
            case "command" | "command_name" | "word":
                return syntax.Command(self._words([node]), self._redirects([node]))
            case "redirected_statement":
                redirects = self._redirects(node.children_by_field_name("redirect"))
                return _redirect_last(self._field(node, "body"), redirects)
            case "subshell":
                return syntax.Subshell(self._block(children))
            case "pipeline":
                return syntax.Pipeline(self._block(children).statements)
            case "list":
                return self._chain(node)
            case "negated_command":
                return syntax.Negated(self._block(children))
            case "function_definition":
                redirects = self._redirects(node.children_by_field_name("redirect"))
                body = syntax.Redirected(self._field(node, "body"), redirects)
                return syntax.Function(self._word(node, "name"), body)
        return self._control(node)

    def _control(self, node: Node) -> Statement:
        match node.type:
            case "if_statement":
                clauses = [child for child in node.children if child.type.endswith("_clause")]
                return syntax.If([self._branch(clause) for clause in (node, *clauses)])
            case "while_statement":
                condition: Statement = self._field(node, "condition")
                if node.children[0].type == "until":
                    condition = syntax.Negated(condition)
                return syntax.While(condition, self._field(node, "body"))
            case "for_statement":
                items = self._words(node.children_by_field_name("value")) or [_ALL_ARGUMENTS]
                return syntax.For(self._word(node, "variable"), items, self._field(node, "body"))
            case "case_statement":
                choices = (child for child in node.children if child.type == "case_item")
                return syntax.Case(self._word(node, "value"), list(map(self._choice, choices)))
        return self._block(node.children)

    def _chain(self, node: Node) -> Statement:
        links = []
        while node.type == "list":
            node, operator, *rest = node.children
            links.append((operator.type == "&&", self._block(rest).statements))
        ordered = [(status, link) for status, found in reversed(links) for link in found]
        return syntax.Chain(self._statement(node), ordered)

    def _branch(self, node: Node) -> tuple[Statement, Statement]:
        own = [child for child in node.children if not child.type.endswith("_clause")]
        condition, body = _split(own, "then")
        return self._block(condition), self._block(body)

    def _choice(self, node: Node) -> tuple[list[Word], Statement]:
        patterns, body = _split(node.children, ")")
        return self._words(patterns), self._block(body)

    def _field(self, node: Node, name: str) -> Statement:
        block = self._block(node.children_by_field_name(name))
        return block.statements[0] if len(block.statements) == 1 else block

    def _word(self, node: Node, field: str) -> Word:
        return next(iter(self._words(node.children_by_field_name(field))), ())

    def _words(self, nodes: list[Node]) -> list[Word]:
        return [token for token in self._named(nodes) if not isinstance(token, Redirect)]

    def _redirects(self, nodes: list[Node]) -> list[Redirect]:
        return [token for token in self._named(nodes) if isinstance(token, Redirect)]

    def _named(self, nodes: list[Node]) -> list[Word | Redirect]:
        numbers = (symbol.lstrip(">")[1:] for node in nodes for symbol in _text(node).split())
        return [self._tokens[int(number)] for number in numbers if number.isdigit()]


def _redirect_last(body: Statement, redirects: list[Redirect]) -> Statement:
    """tree-sitter hangs a final redirection on the whole list; it belongs to the last command."""
    if isinstance(body, syntax.Chain) and body.links:
        status, last = body.links[-1]
        body.links[-1] = (status, _redirect_last(last, redirects))
    elif isinstance(body, syntax.Pipeline) and body.stages:
        body.stages[-1] = _redirect_last(body.stages[-1], redirects)
    else:
        return syntax.Redirected(body, redirects)
    return body


def _split(nodes: list[Node], keyword: str) -> tuple[list[Node], list[Node]]:
    index = next((index for index, node in enumerate(nodes) if node.type == keyword), 0)
    return nodes[:index], nodes[index:]


def _text(node: Node) -> str:
    return (node.text or b"").decode()
