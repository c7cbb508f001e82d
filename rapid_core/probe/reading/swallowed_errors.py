"""New code that catches an error and carries on as if there had been none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import words
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_ANY_ERROR = {"Exception", "BaseException"}
_SIGN_OF_A_BUG = re.compile(r"(?:Type|Attribute|Index|Key|Value|ZeroDivision|Assertion|Name)Error")
_FAILURE_IS_AN_ANSWER = re.compile(
    r"^(?:is|has|can|supports?)\b|\b(?:try|safe\w*|maybe|exists|detect|probe|guess|optional"
    r"|silent\w*|quiet\w*|or (?:none|null|default|undefined)|repr)\b"
)
_MAY_WELL_FAIL = re.compile(
    r"\b(?:a?close\w*|clean\w*|dispose|destroy|unlink|rm\w*|mkdir|kill|terminate|shutdown|cancel"
    r"|abort|teardown|del|exit|release|disconnect|stop|import|require|chmod|finally|url|uri"
    r"|define property|stat)\b"
)
_CARRIES_ON = "and the code carries on"
_WORDS_OF_AN_EXPLANATION = 8


class _Catch(NamedTuple):
    attempt: Node
    handling: Node | None
    errors: set[str]
    """Empty if it catches all."""


def swallowed_errors(change: ParsedChange) -> Iterator[Flag]:
    old = (_as_catch(node) for file in change.sources for node in file.before.root.find("handler"))
    known = {(c.attempt.digest, *sorted(c.errors)) for c in old if c and _outcome(c)}
    # A handler with the same remark as an older one follows the project's custom.
    handlers = (node for file in change.sources for node in file.before.root.find("handler"))
    customs = {note.text for handler in handlers for note in handler.comments()}
    for file in change.sources:
        for node in change.new_nodes(file, "handler", "call"):
            catch = _as_catch(node)
            if not catch or (catch.attempt.digest, *sorted(catch.errors)) in known:
                continue
            is_customary = any(note.text in customs for note in node.comments())
            if is_customary or _is_deliberate(node, catch):
                continue
            if message := _swallowing(change, file, catch):
                yield Flag("stub", file.path, node.line, message)


def _as_catch(node: Node) -> _Catch | None:
    if node.kind == "handler":
        return _Catch(node.parent.children[0], code.body_of(node), code.caught_by(node))
    given = code.arguments(node)
    if code.last_name(node) == "suppress" and (block := node.enclosing("with_statement")):
        return _Catch(block.children[-1], None, set(map(code.last_name, given)))
    promise = node.children[0].child("object")
    if promise and promise.kind == "call" and code.last_name(node) == "catch":
        callbacks = [callback for callback in given if callback.kind == "function"]
        return _Catch(promise, code.body_of(callbacks[0]), set()) if callbacks else None
    return None


def _swallowing(change: ParsedChange, file: CodeFile, catch: _Catch) -> str | None:
    outcome, steps = _outcome(catch), code.statements(catch.attempt)
    if outcome is None or not steps:
        return None
    tried = quoted(steps[0].text) + (" and what follows" if steps[1:] else "")
    wraps_old_code = not any(change.is_new(file, step) for step in steps)
    catches_all = not catch.errors or catch.errors & _ANY_ERROR
    is_first_try = outcome == _CARRIES_ON and _has_a_fallback(catch.attempt)
    if is_first_try and not (wraps_old_code and catches_all):
        return None
    if catches_all:
        return f"Any error in {tried} is swallowed, {outcome}"
    bugs = sorted(filter(_SIGN_OF_A_BUG.fullmatch, catch.errors))
    if bugs and (len(bugs) > 2 or (wraps_old_code and outcome == _CARRIES_ON)):
        return f"`{bugs[0]}` in {tried} is now swallowed, {outcome}"
    return None


def _has_a_fallback(attempt: Node) -> bool:
    """Whether it is one way to a result, and the code after it tries another."""
    function = attempt.enclosing("function") or attempt
    gets_a_result = any(step.kind in ("return", "assignment") for step in code.statements(attempt))
    return gets_a_result and any(call.start > attempt.parent.end for call in function.find("call"))


def _outcome(catch: _Catch) -> str | None:
    """What happens in place of the error, if that is next to nothing."""
    steps = [
        step
        for step in code.effective_steps(catch.handling)
        if step.kind not in ("continue_statement", "break_statement")
    ]
    if not steps or steps[0].type == "undefined":
        return _CARRIES_ON
    if steps[1:] or not (steps[0].kind in ("return", "assignment") or steps[0] is catch.handling):
        return None
    result = steps[0] if steps[0] is catch.handling else steps[0].children[-1]
    function = result.enclosing("function")
    given = {parameter.name.text for parameter in code.parameters(function)} if function else ()
    is_input = (
        function
        and code.name_of(function)
        and code.last_name(result)
        and (result.text in given or re.fullmatch(r"(?:str|String)\(\w+\)", result.text))
    )
    if result.type == "false" or not (code.is_literal(result) or is_input):
        return None
    return f"and {quoted(result.text)} stands for the result"


def _will_retry(node: Node) -> bool:
    loop = node.enclosing("loop")
    head = [part.text for part in loop.children if part.role != "body"] if loop else []
    goes_round = node.kind == "handler" and not node.find("return", "assignment")
    return goes_round and bool(re.search("attempt|retr|tries", words(*head)))


def _is_deliberate(node: Node, catch: _Catch) -> bool:
    function = code.named_function_around(node)
    name = words(code.name_of(function)) if function else ""
    tried = words(*(code.last_name(call) for call in catch.attempt.find("call")))
    is_brief = len(code.statements(catch.attempt)) <= 2
    explanation = " ".join(comment.text for comment in node.comments()).split()
    return bool(
        not function
        or _FAILURE_IS_AN_ANSWER.search(name)
        or _MAY_WELL_FAIL.search(f"{name} {tried}" if is_brief else name)
        or _will_retry(node)
        or catch.attempt.find("import")
        or node.parent.enclosing("handler", "finally_clause")
        or len(explanation) > _WORDS_OF_AN_EXPLANATION
    )
