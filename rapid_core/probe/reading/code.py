"""Questions about a piece of code, with one answer for every language."""

import re
from typing import NamedTuple

from rapid_core.probe.reading.syntax import Node, Tree, is_docstring, memoized

Value = str | float
_LOGGING = re.compile(
    r"(?i)(?:^|\.)_*(?:\w*logger|log|logging|console|warnings|tracer|stderr|traceback)\."
    r"|(?:^|\.)(?:p?print|warn\w*|debug)$"
)
_MOST_VARIABLES = 20
_PARAMETER_LISTS = ("parameters", "parameter")


class FunctionParameter(NamedTuple):
    name: Node
    is_optional: bool


def dotted(node: Node | None) -> str:
    """The names along a chain: `expect.not.toBe` for `expect(a).not.toBe(b)`."""
    parts = []
    while node and node.kind in ("call", "member", "subscript"):
        if node.kind == "member":
            parts.append(node.text_of("property"))
        node = node.children[0]
    parts.append(node.text if node and node.kind == "name" else "")
    return ".".join(reversed(parts))


def last_name(node: Node | None) -> str:
    return dotted(node).rpartition(".")[2]


def first_call(chain: Node) -> Node:
    """The call with which a chain begins: `expect(a)` for `expect(a).not.toBe(b)`."""
    calls = [call for call in chain.find("call") if call.start == chain.start]
    return calls[-1] if calls else chain


def arguments(call: Node) -> list[Node]:
    """A call's positional arguments."""
    given = call.child("arguments")
    if given is None or given.kind != "arguments":
        return [given] if given else []
    return [node for node in given.children if node.kind != "keyword_argument"]


def keywords(call: Node) -> dict[str, Node]:
    given = call.child("arguments")
    pairs = [node for node in given.children if node.kind == "keyword_argument"] if given else []
    return {pair.text_of("name"): pair.children[-1] for pair in pairs}


def statements(block: Node | None) -> list[Node]:
    """A body's statements without its docstring. An expression stands for its statement."""
    if block is None:
        return []
    nodes = block.children if block.kind == "block" else [block]
    return [
        node.children[0] if node.kind == "statement" and node.children else node
        for node in nodes
        if not is_docstring(node) and node.kind != "empty_statement"
    ]


def effective_steps(block: Node | None) -> list[Node]:
    """A body's statements without those that only fill it, such as `pass` or a last `return`."""
    return [
        step
        for step in statements(block)
        if not re.fullmatch(r"pass|\.\.\.|void \w+|return(?: None| undefined)?;?", step.text)
    ]


def sole_result(function: Node) -> Node | None:
    """What a function returns, if it does nothing else."""
    body = body_of(function)
    if body and body.kind != "block":
        return body
    steps = effective_steps(body)
    return steps[0].children[0] if [step.kind for step in steps] == ["return"] else None


def body_of(node: Node) -> Node | None:
    """What a function, a branch, a loop or a handler runs."""
    blocks = (child for child in node.children if child.kind == "block")
    return node.child("body") or node.child("consequence") or next(blocks, None)


def condition_of(node: Node) -> Node | None:
    if node.type == "conditional_expression":
        return node.children[1]
    return node.child("condition")


def name_of(definition: Node) -> str:
    """What a function or class is called, also where it is assigned to a name. Else nothing."""
    if name := definition.text_of("name"):
        return name
    parent = definition.parent
    if definition.role == "assigned":
        return last_name(parent.child("target"))
    if definition.role == "value" and parent.kind == "pair":
        return parent.text_of("key").strip("'\"")
    return ""


def named_function_around(node: Node) -> Node | None:
    return next((a for a in node.ancestors() if a.kind == "function" and name_of(a)), None)


def class_of(function: Node) -> Node | None:
    """The class that it is a method of."""
    around = function.enclosing("class", "function")
    return around if around and around.kind == "class" else None


def called_name(function: Node) -> str:
    """The name by which callers reach it: a constructor's is its class's."""
    owner = class_of(function)
    if owner and name_of(function) in ("__init__", "__new__", "__post_init__", "constructor"):
        return name_of(owner)
    return name_of(function)


def qualified_name(function: Node) -> str:
    owner = class_of(function)
    return f"{name_of(owner)}.{name_of(function)}" if owner else name_of(function)


def caught_by(handler: Node) -> set[str]:
    """The names of the errors that it catches. Empty if it catches all."""
    parts = [
        part.children[0] if part.kind == "as_pattern" else part
        for part in handler.children
        if part.role == "value"
    ]
    return {name for part in parts for name in part.names()}


def notes_on(function: Node) -> list[Node]:
    """Its comments, the one right above it included, and its strings."""
    above = [c for c in function.tree.comments if c.last_line == function.line - 1]
    return [*above, *function.comments(), *function.find("string")]


def bases_of(owner: Node) -> str:
    return " ".join(
        c.text for c in owner.children if c.role == "superclasses" or c.kind == "class_heritage"
    )


def with_decorators(definition: Node) -> Node:
    parent = definition.parent
    return parent if parent.kind == "decorated_definition" else definition


def decorators(definition: Node) -> list[Node]:
    nodes = with_decorators(definition).children
    return [node.children[0] for node in nodes if node.kind == "decorator" and node.children]


def parameters(function: Node) -> list[FunctionParameter]:
    """Its named parameters, destructured ones too, without `self` and those that take the rest."""
    found = []
    pending = [(node, False) for node in function.children if node.role in _PARAMETER_LISTS]
    while pending:
        node, optional = pending.pop()
        if node.kind == "name":
            if node.text not in ("self", "cls", "this"):
                found.append(FunctionParameter(node, optional))
        elif "default" in node.type or "assignment" in node.type:
            pending.append((node.children[0], True))
        elif node.type in ("required_parameter", "optional_parameter"):
            optional = node.type == "optional_parameter" or bool(node.child("value"))
            pending += [(child, optional) for child in node.children if child.role == "pattern"]
        elif node.type == "pair_pattern":
            pending.append((node.children[-1], optional))
        elif node.kind != "type" and "splat" not in node.type and node.type != "rest_pattern":
            pending += [(child, optional) for child in node.children]
    return found[::-1]


def value_of(node: Node) -> Value | None:
    """A literal string's or number's value."""
    if node.kind == "string" and not node.find("interpolation"):
        return "".join(part.text for part in node.find("characters", "escape_sequence"))
    if node.kind == "unary" and node.operator == "-" and node.children[0].kind == "number":
        value = value_of(node.children[0])
        return -value if isinstance(value, float) else None
    if node.kind != "number":
        return None
    digits = node.text.replace("_", "").removesuffix("n")
    try:
        return float(int(digits, 0) if digits[1:2].lower() in ("x", "o", "b") else digits)
    except (ValueError, OverflowError):
        return None


def values_in(node: Node) -> list[Value]:
    """The literal strings and numbers within it."""
    values = []
    for found in node.find("string", "number"):
        parent = found.parent
        if parent.kind == "string" or is_docstring(parent):
            continue
        value = value_of(parent if (parent.kind, parent.operator) == ("unary", "-") else found)
        if value is not None:
            values.append(value)
    return values


def values_behind(node: Node) -> set[Value]:
    return {value for part in parts_behind(node) for value in values_in(part)}


def parts_behind(node: Node) -> list[Node]:
    """The node, and what the variables in it stand for."""
    parts = [node]
    for part in parts:
        for name in part.find("name"):
            value = definition_of(name) if name.role != "function" else None
            if value and value not in parts and len(parts) < _MOST_VARIABLES:
                parts.append(value)
    return parts


def is_literal(node: Node) -> bool:
    """Whether it is spelt out in full, with no variable and no call."""
    if node.kind in ("function", "class") or node.find("call", "yield"):
        return False
    return all(
        name.type == "property_identifier" and name.role == "key" for name in node.find("name")
    )


def is_label(name: Node) -> bool:
    """Whether a name is a property, a key or an argument's keyword, and so no variable."""
    is_keyword = name.role == "name" and name.parent.kind == "keyword_argument"
    return (
        is_keyword
        or name.type in ("property_identifier", "type_identifier")
        or name.role == "property"
    )


def definition_of(name: Node) -> Node | None:
    """The value of a variable that is assigned once: before this use, or at the top of the file."""
    if name.kind != "name" or is_label(name):
        return None
    writes = _writes(name.tree).get(name.digest, [])
    for scope in (*(a for a in name.ancestors() if a.kind == "function"), None):
        if scope and any(p.name.digest == name.digest for p in parameters(scope)):
            return None
        if own := [write for write in writes if write.enclosing("function") is scope]:
            inner = [w for w in writes if (scope or name.tree.root).contains(w) and w not in own]
            is_fixed = all(_declares(write) for write in inner) and len(own) == 1
            is_earlier = own[0].end <= name.start or scope is not name.enclosing("function")
            return (
                own[0].child("assigned") if is_fixed and is_earlier and _declares(own[0]) else None
            )
    return None


def _declares(write: Node) -> bool:
    """Whether it makes a variable of its own, rather than change one from further out."""
    if write.tree.is_python:
        function = write.enclosing("function")
        shared = function and function.find("nonlocal_statement", "global_statement")
        return write.kind == "assignment" and not shared
    return write.type == "variable_declarator"


def resolved(node: Node) -> Node:
    """What a variable stands for, as far as that is plain. Anything else stands for itself."""
    seen = [node]
    while (value := definition_of(seen[-1])) and value not in seen:
        seen.append(value)
    return seen[-1]


def is_logging(node: Node) -> bool:
    return node.kind == "call" and bool(_LOGGING.search(dotted(node)))


@memoized
def imports_in(tree: Tree) -> dict[str, tuple[str, str]]:
    """For each name that a file imports: the module, and the name that it has there."""
    found = {}
    for node in tree.root.find("import", "assignment"):
        source = node.child("module_name") or node.child("source")
        right = node.child("assigned")
        if right and dotted(right).partition(".")[0] in ("require", "import"):
            source = next(iter(right.find("string")), None)
        elif node.kind != "import":
            continue
        for part in node.children:
            if part not in (source, right):
                for local, original in _bound_names(part):
                    found[local] = (source.text.strip("'\"") if source else original, original)
    return found


@memoized
def _writes(tree: Tree) -> dict[int, list[Node]]:
    """The assignments, updates and loops that give each variable a value, by its digest."""
    writes: dict[int, list[Node]] = {}
    for node in tree.root.find("assignment", "update", "loop"):
        target = node.child("target") or node.child("argument") or node.child("left")
        if target and target.kind == "name":
            writes.setdefault(target.digest, []).append(node)
    return writes


def _bound_names(part: Node) -> list[tuple[str, str]]:
    if part.kind in ("name", "dotted_name"):
        return [(part.text.partition(".")[0], part.text)]
    if part.kind in ("aliased_import", "import_specifier", "pair_pattern"):
        return [(part.children[-1].text, part.children[0].text)]
    return [pair for child in part.children for pair in _bound_names(child)]
