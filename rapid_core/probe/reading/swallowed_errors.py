"""New code that catches an error and carries on as if there had been none."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import words
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_ANY_ERROR = {"Exception", "BaseException"}
_BUGS = {
    "TypeError",
    "AttributeError",
    "IndexError",
    "KeyError",
    "ValueError",
    "ZeroDivisionError",
    "AssertionError",
    "NameError",
}
_FAILURE_IS_AN_ANSWER = re.compile(
    r"^(?:is|has|can|supports?)\b|\b(?:try|safe\w*|maybe|exists|detect|probe|guess|optional"
    r"|silent\w*"
    r"|quiet\w*|or (?:none|null|default|undefined)|repr)\b"
)
_TIDYING = re.compile(
    r"\b(?:close\w*|aclose|clean\w*|dispose|destroy|unlink|rm\w*|kill|terminate|shutdown|cancel"
    r"|abort"
    r"|teardown|del|exit|release|disconnect|stop|import|require|chmod)\b"
)


def swallowed_errors(change: ParsedChange) -> Iterator[Flag]:
    for file in change.sources:
        for node in file.after.root.find("handler", "call"):
            if node.line in file.added and (message := _swallowing(change, file, node)):
                yield Flag("stub", file.path, node.line, message)


def _swallowing(change: ParsedChange, file: CodeFile, node: Node) -> str | None:
    if node.kind == "handler" and node.parent:
        attempt, handling = code.body_of(node.parent), code.body_of(node)
        caught = {name for part in node.children if part.role == "value" for name in part.names()}
    elif code.last_name(node) == "suppress" and (block := node.enclosing("with_statement")):
        attempt, handling = code.body_of(block), None
        caught = {name for part in code.arguments(node) for name in part.names()}
    elif node.text_of("function").endswith(".catch") and code.arguments(node):
        attempt, callback = node.children[0], code.arguments(node)[0]
        if callback.kind != "function":
            return None
        handling, caught = code.body_of(callback), set()
    else:
        return None
    outcome = _outcome(handling)
    if (
        not attempt
        or outcome is None
        or not change.is_new(file, node)
        or _is_deliberate(node, attempt)
    ):
        return None
    if not caught or caught & _ANY_ERROR:
        tried = quoted(attempt.text.removesuffix(".catch").strip("{}"))
        return f"Any error in {tried} is swallowed, {outcome}"
    wraps_old_code = not any(change.is_new(file, step) for step in code.statements(attempt))
    if wraps_old_code and caught & _BUGS and outcome.startswith("and the code"):
        return f"A `{min(caught & _BUGS)}` in {quoted(attempt.text)} is now swallowed, {outcome}"
    return None


def _outcome(handling: Node | None) -> str | None:
    """What happens in place of the error, if that is next to nothing."""
    steps = [
        node
        for node in code.statements(handling)
        if node.type not in ("pass_statement", "ellipsis", "continue_statement", "break_statement")
    ]
    if not steps or steps[0].text.rstrip(";") == "return":
        return "and the code carries on"
    if len(steps) > 1 or not (steps[0].kind in ("return", "assignment") or steps[0] is handling):
        return None
    result = steps[0] if steps[0] is handling else steps[0].children[-1]
    if result.type == "false" or not (code.is_literal(result) or result.kind == "name"):
        return None
    return f"and {quoted(result.text)} stands for the result"


def _is_deliberate(node: Node, attempt: Node) -> bool:
    function = code.named_function_around(node)
    name = " ".join(words(code.name_of(function))) if function else ""
    steps = code.statements(attempt)
    tried = " ".join(words(" ".join(code.dotted(call) for call in attempt.find("call"))))
    is_tidying = _TIDYING.search(name) or (len(steps) <= 2 and _TIDYING.search(tried))
    is_on_a_failure = node.parent and node.parent.enclosing("handler", "finally_clause")
    return bool(
        _FAILURE_IS_AN_ANSWER.search(name)
        or is_tidying
        or is_on_a_failure
        or attempt.find("import")
    )
