"""One syntax tree for Python, JavaScript and TypeScript, so that each rule is written once.

tree-sitter parses. Its node types are folded into a few kinds, such as `call` and `function`, and
parentheses, `await` and casts are left out, so that a rule meets the expression itself.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import tree_sitter
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript

LARGEST_FILE = 500_000

_TYPES_BY_KIND = {
    "function": "function_definition function_declaration generator_function_declaration lambda "
    "function_expression generator_function arrow_function method_definition",
    "class": "class_definition class_declaration abstract_class_declaration class",
    "call": "call call_expression new_expression",
    "arguments": "argument_list arguments",
    "member": "attribute member_expression",
    "subscript": "subscript subscript_expression",
    "name": "identifier property_identifier private_property_identifier type_identifier this "
    "shorthand_property_identifier shorthand_property_identifier_pattern",
    "string": "string template_string concatenated_string",
    "characters": "string_content string_fragment",
    "interpolation": "interpolation template_substitution",
    "number": "integer float number",
    "constant": "true false none null undefined ellipsis",
    "list": "list tuple set array expression_list",
    "mapping": "dictionary object",
    "binary": "comparison_operator boolean_operator binary_operator binary_expression",
    "unary": "not_operator unary_operator unary_expression",
    "ternary": "conditional_expression ternary_expression",
    "assignment": "assignment assignment_expression variable_declarator field_definition "
    "public_field_definition",
    "update": "augmented_assignment augmented_assignment_expression update_expression",
    "declaration": "lexical_declaration variable_declaration",
    "block": "block statement_block class_body",
    "statement": "expression_statement",
    "if": "if_statement elif_clause",
    "case": "case_clause switch_case",
    "loop": "for_statement for_in_statement while_statement do_statement",
    "try": "try_statement",
    "handler": "except_clause catch_clause",
    "return": "return_statement",
    "raise": "raise_statement throw_statement",
    "yield": "yield yield_expression",
    "import": "import_statement import_from_statement future_import_statement",
    "type": "type type_annotation type_arguments type_parameters type_alias_declaration "
    "type_alias_statement interface_declaration ambient_declaration",
}
_KINDS = {name: kind for kind, names in _TYPES_BY_KIND.items() for name in names.split()}
_ROLES = {"attribute": "property", "constructor": "function", "index": "subscript"}
_ASSIGNMENT_ROLES = {
    **dict.fromkeys(("left", "name", "property"), "target"),
    **dict.fromkeys(("right", "value"), "assigned"),
}
_POSITION = attrgetter("first")
_WRAPPERS = {
    "parenthesized_expression",
    "await",
    "await_expression",
    "as_expression",
    "satisfies_expression",
    "non_null_expression",
}
_PUNCTUATION = {"string_start", "string_end", "line_continuation", "optional_chain"}
_OPERATIONS = {"binary", "unary", "update"}
_GENERATED = re.compile(rb"@generated|(?i:(?:auto-?|code |automatically )generated|do not edit)")


class Node:
    """A piece of code. Equal digests mean the same code, but for layout, comments and types."""

    __slots__ = (
        "children",
        "digest",
        "end",
        "first",
        "kind",
        "last",
        "last_line",
        "line",
        "operator",
        "outer",
        "parent",
        "role",
        "start",
        "tree",
        "type",
    )

    def __init__(
        self, tree: "Tree", parsed: tree_sitter.Node, parent: "Node | None", role: str
    ) -> None:
        self.tree = tree
        self.parent: Node = parent or self
        """The root is its own parent."""
        self.role = role
        """What it is to its parent, such as `condition`, `body` or `target`."""
        self.type = parsed.type
        self.kind = _KINDS.get(self.type, self.type)
        self.start, self.end = parsed.byte_range
        self.outer = parsed.byte_range
        """Its bytes together with the parentheses, `await` or cast around it."""
        self.line = parsed.start_point[0] + 1
        self.last_line = parsed.end_point[0] + 1
        self.children: list[Node] = []
        self.operator = ""
        self.digest = 0
        self.first = self.last = len(tree.nodes)

    @property
    def text(self) -> str:
        return self.tree.content[self.start : self.end].decode(errors="replace")

    @property
    def is_awaited(self) -> bool:
        return b"await" in self.tree.content[self.outer[0] : self.start]

    def child(self, role: str) -> "Node | None":
        for child in self.children:
            if child.role == role:
                return child
        return None

    def text_of(self, role: str) -> str:
        child = self.child(role)
        return child.text if child else ""

    def find(self, *kinds: str) -> list["Node"]:
        """The nodes of these kinds within it, itself included, in the order they are written."""
        found = []
        for kind in kinds:
            nodes = self.tree.nodes_by_kind.get(kind, [])
            start = bisect_left(nodes, self.first, key=_POSITION)
            found += nodes[start : bisect_right(nodes, self.last, key=_POSITION)]
        return sorted(found, key=_POSITION) if len(kinds) > 1 else found

    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node.parent is not node:
            node = node.parent
            yield node

    def enclosing(self, *kinds: str) -> "Node | None":
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def contains(self, other: "Node") -> bool:
        return self.tree is other.tree and self.first <= other.first <= self.last

    def uses_of(self, name: str) -> list["Node"]:
        """Where it has the name, also as a whole string, by which code may be reached too."""
        return [node for node in _names_by_text(self.tree).get(name, ()) if self.contains(node)]

    def names(self) -> set[str]:
        return {node.text for node in self.find("name")}

    def comments(self) -> list["Node"]:
        return [c for c in self.tree.comments if self.line <= c.line <= self.last_line]


class Tree:
    """A file's code. Comments are kept apart, so that no rule trips over one."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.is_python = path.endswith(".py")
        self.nodes: list[Node] = []
        self.nodes_by_kind: dict[str, list[Node]] = {}
        self.comments: list[Node] = []
        self.errors: list[range] = []
        """The lines that the parser could not follow."""
        self.memo: dict[object, Any] = {}
        self._add_nodes(_parser(path).parse(content).root_node)
        self.root = self.nodes[0]
        for node in reversed(self.nodes):
            _summarise(node)

    def _add_nodes(self, root: tree_sitter.Node) -> None:
        pending: list[tuple[tree_sitter.Node, Node | None, str]] = [(root, None, "")]
        while pending:
            parsed, parent, role = pending.pop()
            outer = parsed.byte_range
            while parsed.type in _WRAPPERS and parsed.named_child_count:
                parsed = min(parsed.named_children, key=lambda child: child.is_extra)
            node = Node(self, parsed, parent, role)
            node.outer = outer
            if node.type == "comment":
                self.comments.append(node)
                continue
            self.nodes.append(node)
            self.nodes_by_kind.setdefault(node.kind, []).append(node)
            if parent:
                parent.children.append(node)
            if parsed.is_error:
                self.errors.append(range(node.line, node.last_line + 1))
            if parsed.child_count and node.kind != "characters":
                pending += reversed(self._children(parsed, node))

    def _children(
        self, parsed: tree_sitter.Node, node: Node
    ) -> list[tuple[tree_sitter.Node, Node | None, str]]:
        roles = _ASSIGNMENT_ROLES if node.kind in ("assignment", "update") else _ROLES
        children: list[tuple[tree_sitter.Node, Node | None, str]] = []
        for index, child in enumerate(parsed.children):
            if child.is_missing:
                self.errors.append(range(child.start_point[0] + 1, child.start_point[0] + 2))
            elif not child.is_named:
                if node.kind in _OPERATIONS:
                    node.operator = f"{node.operator} {child.type}".lstrip()
            elif child.type not in _PUNCTUATION:
                role = parsed.field_name_for_child(index) or ""
                children.append((child, node, roles.get(role, role)))
        return children


def why_unreadable(path: str, content: bytes) -> str | None:
    """Why code is not worth parsing, in words that follow its path."""
    if len(content) > LARGEST_FILE:
        return "is too large"
    if content.count(b"\0", 0, 1000) > 10:
        return "is not in UTF-8 or an encoding like it"
    if path.endswith("js") and len(content) > 10_000 and len(content) > 500 * content.count(b"\n"):
        return "is minified"
    return None


def is_generated(content: bytes) -> bool:
    """Whether a comment at its top says that a program wrote it."""
    top = content[:500].splitlines()[:5]
    return any(_GENERATED.search(line) for line in top if re.match(rb"\s*[#/*]", line))


_trees: WeakValueDictionary[tuple[str, bytes], Tree] = WeakValueDictionary()
Code = TypeVar("Code", Node, Tree)
Answer = TypeVar("Answer")


def parse(path: str, content: bytes) -> Tree:
    """The file's tree, as far as its syntax allows. What is unreadable gives an empty one.

    While a tree is in use, the same file gives that very tree.
    """
    tree = _trees.get((path, content))
    if tree is None:
        tree = _trees[path, content] = Tree(path, b"" if why_unreadable(path, content) else content)
    return tree


def memoized(question: Callable[[Code], Answer]) -> Callable[[Code], Answer]:
    """Keep a function's answers about code for as long as the tree lives, and no longer."""

    @wraps(question)
    def ask(code: Code) -> Any:
        memo = (code if isinstance(code, Tree) else code.tree).memo
        if (question, code) not in memo:
            memo[question, code] = question(code)
        return memo[question, code]

    return ask


@memoized
def _names_by_text(tree: Tree) -> dict[str, list[Node]]:
    return grouped(tree.root.find("name", "characters"), attrgetter("text"))


def grouped(nodes: Iterable[Node], name_of: Callable[[Node], str]) -> dict[str, list[Node]]:
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        groups.setdefault(name_of(node), []).append(node)
    return groups


def is_docstring(node: Node) -> bool:
    return node.kind == "statement" and [child.kind for child in node.children] == ["string"]


def _parser(path: str) -> tree_sitter.Parser:
    if path.endswith(".py"):
        grammar = tree_sitter_python.language()
    elif path.endswith(".tsx"):
        grammar = tree_sitter_typescript.language_tsx()
    elif path.endswith("ts"):
        grammar = tree_sitter_typescript.language_typescript()
    else:
        grammar = tree_sitter_javascript.language()
    return tree_sitter.Parser(tree_sitter.Language(grammar))


def _summarise(node: Node) -> None:
    """Fill in what follows from its children, which have had their turn."""
    if node.children:
        node.last = node.children[-1].last
        parts = [c.digest for c in node.children if c.kind != "type" and not is_docstring(c)]
        if node.type in ("typed_parameter", "required_parameter") and len(parts) == 1:
            node.digest = parts[0]
        else:
            node.digest = hash((node.kind.removeprefix("typed_"), node.operator, *parts))
    elif node.kind in ("name", "characters", "number", "escape_sequence", "regex_pattern"):
        node.digest = hash(node.tree.content[node.start : node.end])
    else:
        node.digest = hash(node.type if node.kind == "constant" else node.kind)
