"""Small breakages of a change's code, which good tests would notice."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange, read_change
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import quoted
from rapid_core.workspace.diffs import FileDiff

MOST_MUTANTS = 100

# Opposites, never neighbours: `<` for `<=` is often the same program, as in a clamp.
_OPPOSITES = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "in": "not in",
    "not in": "in",
    "is": "is not",
    "is not": "is",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "//": "*",
    "+=": "-=",
    "-=": "+=",
}
_UNTESTABLE_CONDITION = re.compile(
    r"TYPE_CHECKING|__name__|version_info|\bplatform\b|os\.name|NODE_ENV|__DEV__|import\.meta"
    r"|require\.main|(?i:debug|verbose|cache|memo)"
)
_UNTESTABLE_NAME = re.compile(
    r"^__(?:all|version|slots|repr|del|author)__$|^(?:TypeVar|ParamSpec|NewType|cast|sleep)$"
    r"|(?i:timeout|delay|message|msg|^help$|description|stacklevel|cache|memo|deprecat)"
)
_UNTESTABLE_KINDS = ("type", "import", "decorator", "assert_statement", "raise", "ERROR")
_NOT_COVERED = re.compile(r"no ?cover|no mutate|(?:istanbul|c8|v8) ignore|Stryker disable")


class Mutant(NamedTuple):
    path: str
    line: int
    content: bytes
    """The whole file."""
    description: str
    function: str | None
    """The name by which the function around it is called."""
    loses_a_step: bool = False
    """Whether a branch, a statement or a bound is gone, rather than altered."""


class _Edit(NamedTuple):
    rank: int
    """Lower where surviving says more: a branch that never matters, before a wrong number."""
    node: Node
    start: int
    end: int
    replacement: str
    description: str


def mutants_in(files: Sequence[FileDiff]) -> list[Mutant]:
    """Mutants of the changed lines, best first: each function, then each line, gets its turn."""
    change = read_change(files)
    edits = sorted(
        (edit for file in change.sources for edit in _edits_of(change, file)),
        key=lambda edit: edit.rank,
    )
    turns: Counter[object] = Counter()
    ordered = []
    for index, edit in enumerate(edits):
        line = (edit.node.tree, edit.node.line)
        function = code.named_function_around(edit.node) or edit.node.tree
        ordered.append((turns[line], turns[function], index))
        turns.update([line] if turns[line] else [line, function])
    return [_mutant(edits[index]) for *_, index in sorted(ordered)[:MOST_MUTANTS]]


def broken_functions(files: Sequence[FileDiff], *, raising: bool = False) -> list[Mutant]:
    """Each new or edited function with its body gone: it does nothing, or it raises at once."""
    mutants = []
    for function in read_change(files).changed_functions:
        body, name = code.body_of(function), code.called_name(function)
        if not body or _does_nothing(function) or function.find("ERROR"):
            continue
        what = "raises at once" if raising else "does nothing"
        description = f"{quoted(name)} {what}"
        edit = _Edit(0, body, *body.outer, _broken_body(function, raising), description)
        mutants.append(_mutant(edit)._replace(line=function.line, function=name))
    return mutants


def returning(function: Node, value: str) -> Mutant:
    """The function with its body gone, but for returning this."""
    body, name = code.body_of(function) or function, code.called_name(function)
    text = f"return {value}" if function.tree.is_python else f"{{ return {value}; }}"
    edit = _Edit(0, body, *body.outer, text, f"{quoted(name)} just returns `{value}`")
    return _mutant(edit)._replace(line=function.line, function=name)


def repeating(function: Node, result: Node) -> Mutant:
    """The function giving, on every call, the result of its first."""
    name, worked_out = code.called_name(function), result.text
    if function.tree.is_python:
        text = f'globals().setdefault("_rapid_first", ({worked_out}))'
    else:
        text = f"(globalThis['_rapid_first'] ??= ({worked_out}))"
    description = f"{quoted(name)} gives its first answer for every input"
    edit = _Edit(0, result, *result.outer, text, description)
    return _mutant(edit)._replace(line=function.line, function=name)


def _broken_body(function: Node, raising: bool) -> str:
    if not function.tree.is_python:
        return '{ throw new Error("broken by rapid probe"); }' if raising else "{}"
    if function.type == "lambda":
        return "1 / 0" if raising else "None"
    statement = 'raise RuntimeError("broken by rapid probe")' if raising else "return"
    yields = any(node.enclosing("function") is function for node in function.find("yield"))
    return f"{statement}; yield" if yields else statement


def _does_nothing(function: Node) -> bool:
    """As an overload, or an abstract method, which at most raises."""
    return all(step.kind == "raise" for step in code.effective_steps(code.body_of(function)))


def _mutant(edit: _Edit) -> Mutant:
    tree, function = edit.node.tree, code.named_function_around(edit.node)
    content = tree.content[: edit.start] + edit.replacement.encode() + tree.content[edit.end :]
    name = code.called_name(function) if function else None
    return Mutant(tree.path, edit.node.line, content, edit.description, name, edit.rank <= 1)


def _edits_of(change: ParsedChange, file: CodeFile) -> Iterator[_Edit]:
    exempt = {c.line for c in file.after.comments if _NOT_COVERED.search(c.text)}
    for node in file.after.nodes:
        if node.line in file.added and (mutate := _MUTATORS.get(node.kind)):
            for edit in mutate(node):
                whole = edit.node.enclosing("statement", "return", "declaration", "if", "loop")
                is_new = change.is_new(file, edit.node) or (whole and change.is_new(file, whole))
                if is_new and edit.node.line in file.added and _is_testable(edit.node, exempt):
                    yield edit


def _is_testable(node: Node, exempt: set[int]) -> bool:
    """Whether a test can be asked to notice it, which is not so of logging, types or messages."""
    for around in (node, *node.ancestors()):
        if around.kind in _UNTESTABLE_KINDS and not (around is node and node.kind == "raise"):
            return False
        if (around is not node.tree.root and around.line in exempt) or _is_incidental(around):
            return False
    return True


def _is_incidental(node: Node) -> bool:
    if node.kind == "if" or node.kind == "ternary":
        condition, body = code.condition_of(node), code.statements(code.body_of(node))
        only_logs = all(map(code.is_logging, body)) and not node.child("alternative")
        is_untestable = condition and _UNTESTABLE_CONDITION.search(condition.text)
        return bool(is_untestable or (node.kind == "if" and only_logs))
    if node.kind == "statement":
        return any(map(_is_incidental, node.children))
    if node.kind == "handler":
        return "ImportError" in node.text.partition(":")[0]
    if node.kind == "call":
        return code.is_logging(node) or bool(_UNTESTABLE_NAME.search(code.last_name(node)))
    if node.kind == "function":
        return code.name_of(node) in ("__repr__", "__del__") or _does_nothing(node)
    if node.kind in ("assignment", "update", "keyword_argument", "pair"):
        return bool(_UNTESTABLE_NAME.search(code.last_name(node.children[0])))
    return False


def _replace(rank: int, node: Node, replacement: str, description: str = "") -> _Edit:
    description = description or f"{quoted(node.text)} became `{replacement}`"
    if node.outer != (node.start, node.end):
        replacement = f"({replacement})"
    return _Edit(rank, node, *node.outer, replacement, description)


def _spelt(node: Node, value: bool | None) -> str:
    return str(value) if node.tree.is_python else str(value).lower().replace("none", "undefined")


def _branch(node: Node) -> Iterator[_Edit]:
    condition = code.condition_of(node)
    if condition and not code.is_literal(condition) and not condition.find("named_expression"):
        yield _replace(4 if _may_be_a_fast_path(node) else 0, condition, _spelt(node, False))
        if node.kind != "loop":
            yield _replace(3, condition, _spelt(node, True))


def _may_be_a_fast_path(branch: Node) -> bool:
    """Whether it only leaves early with nothing or with what it had, as the rest might too."""
    steps = code.effective_steps(code.body_of(branch))
    if branch.kind != "if" or branch.child("alternative") or len(steps) > 1:
        return False
    leaves = r"(?:continue|break|return (?:[a-z_]\w*(?<!false)(?<!true)|\[]|\{}|\"\"|''|0));?"
    return all(re.fullmatch(leaves, step.text) for step in steps)


def _operation(node: Node) -> Iterator[_Edit]:
    opposite = _OPPOSITES.get(node.operator)
    if not opposite or len(node.children) != 2:
        return
    left, right = node.children
    is_arithmetic = node.operator[0] in "+-*/"
    if is_arithmetic and (node.find("string", "list") or _is_neutral(node.operator, right)):
        return
    if opposite == "not in" and not node.tree.is_python:
        return
    between = node.tree.content[left.end : right.start]
    if between.count(node.operator.encode()) == 1 and "??" not in node.parent.operator:
        start = left.end + between.index(node.operator.encode())
        description = f"`{node.operator}` became `{opposite}` in {quoted(node.text)}"
        yield _Edit(2, node, start, start + len(node.operator), opposite, description)


def _is_neutral(operator: str, operand: Node) -> bool:
    return code.value_of(operand) == (0 if operator[0] in "+-" else 1)


def _statement(node: Node) -> Iterator[_Edit]:
    """Leave out what is done for its effect. Without a plain assignment, code would only crash."""
    done = node if node.kind == "raise" else next(iter(node.children), node)
    target = done.child("target")
    stores = done.kind == "assignment" and target and target.kind != "name"
    has_effect = stores or done.kind in ("call", "update", "raise")
    must_stay = re.match(r"super|raise NotImplemented", node.text) or node.find("yield")
    if has_effect and node.enclosing("function") and not must_stay:
        nothing = "pass" if node.tree.is_python else ";"
        yield _replace(1, node, nothing, f"{quoted(node.text)} was left out")


def _result(node: Node) -> Iterator[_Edit]:
    if node.children and node.children[0].kind != "constant":
        value = node.children[0]
        if value.text not in ("NotImplemented", "[]", "{}", "0", '""', "''"):
            nothing = _spelt(node, None)
            yield _replace(3, value, nothing, f"it returned `{nothing}` for {quoted(value.text)}")


def _constant(node: Node) -> Iterator[_Edit]:
    if node.type in ("true", "false") and node.role != "condition":
        rank = 2 if node.parent.kind == "return" else 5
        yield _replace(rank, node, _spelt(node, node.type == "false"))


def _number(node: Node) -> Iterator[_Edit]:
    if node.text.isdecimal() and len(node.text) < 16 and node.role != "key":
        line = next((a for a in node.ancestors() if a.kind not in ("slice", "unary")), node)
        replacement = str(int(node.text) + 1)
        description = f"`{node.text}` became `{replacement}` in {quoted(line.text)}"
        yield _replace(4, node, replacement, description)


def _bound(node: Node) -> Iterator[_Edit]:
    """Take away a cap or a floor."""
    given = code.arguments(node)
    if code.dotted(node) in ("min", "max", "Math.min", "Math.max") and len(given) == 2:
        kept = min(given, key=lambda argument: code.is_literal(argument) or argument.text.isupper())
        if "splat" not in kept.type and kept.type != "spread_element":
            description = f"{quoted(node.text)} became {quoted(kept.text)}"
            yield _replace(1, node, f"({kept.text})", description)


_MUTATORS = {
    "if": _branch,
    "ternary": _branch,
    "loop": _branch,
    "binary": _operation,
    "update": _operation,
    "statement": _statement,
    "raise": _statement,
    "return": _result,
    "constant": _constant,
    "number": _number,
    "call": _bound,
}
