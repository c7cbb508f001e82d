"""The lists of cases in test code."""

from collections import Counter

from rapid_core.probe.reading import code
from rapid_core.probe.reading.syntax import Node, Tree, memoized

_TAKES_CASES = ("parametrize", "each", "for", "expand")


def lists_cases(node: Node) -> bool:
    """Whether test code goes through its items: by a loop, `parametrize`, `each` or the like."""
    parent = node.parent
    if parent.kind == "loop":
        return node.role == "right"
    if parent.kind == "member":
        return node.role == "object" and parent.text_of("property") == "forEach"
    call = parent.parent
    if parent.kind != "arguments" or call.children[0].kind == "call":
        return False
    name = code.last_name(call)
    place = 1 if name == "parametrize" else 0
    return name in _TAKES_CASES and node in code.arguments(call)[place : place + 1]


@memoized
def case_sources(tree: Tree) -> list[Node]:
    """The expressions that give tests their cases."""
    holders = tree.root.find("loop", "member", "arguments")
    return [node for holder in holders for node in holder.children if lists_cases(node)]


@memoized
def tables_in(tree: Tree) -> dict[tuple[str, int], Node]:
    """The tables that are spelt out, by the name of their variable or test, and their number."""
    sources = set(case_sources(tree))
    variables = {name for source in sources if source.kind != "list" for name in source.names()}
    tables: dict[tuple[str, int], Node] = {}
    counts: Counter[str] = Counter()
    for node in tree.root.find("list", "mapping"):
        name = node.parent.text_of("target") if node.role == "assigned" else ""
        if name in variables or node in sources:
            name = name or _name_around(node)
            tables[name, counts[name]] = node
            counts[name] += 1
    return tables


def _name_around(node: Node) -> str:
    for around in node.ancestors():
        definition = around.children[-1] if around.kind == "decorated_definition" else around
        if definition.kind in ("function", "class") and code.name_of(definition):
            return code.name_of(definition)
        first = code.arguments(around)[:1] if around.kind == "call" else []
        if first and first[0].kind == "string" and not node.tree.is_python:
            return first[0].text[1:-1]
    return "a table"
