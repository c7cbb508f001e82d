"""New code that leaves its work undone."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_UNDONE_ERROR = re.compile(
    r"(?i)not[ _]?(?:yet )?implemented|unimplemented|\btodo\b|coming soon|supported yet"
    r"|yet supported"
)
_REFUSAL = re.compile(
    r"(?i)subclass|overrid|must |should |abstract|support|only|cannot|can't|requires?|unknown"
    r"|unexpected|invalid"
)
_UNDONE_COMMENT = re.compile(
    r"(?i)\b(?:todo|fixme|xxx)\b\W*(?:\(\w+\)\W*)?(?:$|(?:actually |properly |really )?"
    r"(?:implement|finish|handle|support|add|apply|wire|hook|validate|enforce|persist|compute"
    r"|real))"
    r"|\bnot (?:yet )?implemented|\bin (?:a )?(?:real|full) (?:implementation|app|system|version)"
    r"|^\W*(?:placeholder|stub(?:bed)?)(?: for now| implementation|\W*$)"
    r"|\bhard-?coded? .*(?:for now|test)"
    r"|\b(?:make|get|keep)s? (?:the )?tests? (?:to )?(?:pass|green|happy)|\bleft as an exercise"
    r"|\bfor now,? (?:just |simply )?(?:return|assume|pretend|always)"
    r"|\bimplement(?:ed)? (?:this )?later"
)
_IDLE_BY_DESIGN = re.compile(
    r"(?i:no_?op|null|dummy|fake|mock|stub|identity|default|empty|nothing|ignore|hook|callback"
    r"|always"
    r"|never|assert|passthrough|placeholder)|^_*(?:on|before|after|pre|post|visit)(?:_|[A-Z])"
    r"|^__\w+__$|^constructor$|^_$"
)
_IS_A_BASE = re.compile(
    r"Base|Abstract|Protocol|ABC|Interface|Mixin|Generic|Null|No[oO]p|Dummy|Fake|Mock"
)
_SAYS_IT_IS_IDLE = re.compile(
    r"(?i)overrid|subclass|no-?op|intentional|deliberate|by default|hook|compat|deprecat|unused"
    r"|ignored"
)
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")


def stubs(change: ParsedChange) -> Iterator[Flag]:
    for function in change.changed_functions:
        if not _is_an_interface(change, function):
            found = _idle_body(change, function) or _unused_parameter(change, function)
            if found:
                yield Flag("stub", function.tree.path, *found)
    for file in change.sources:
        for line, message in (
            *_undone_errors(change, file),
            *_undone_comments(change, file),
            *_disabled_code(change, file),
        ):
            yield Flag("stub", file.path, line, message)


def _is_an_interface(change: ParsedChange, function: Node) -> bool:
    """Whether something else decides its shape, or supplies its body."""
    name, owner = code.name_of(function), code.class_of(function)
    if any(code.dotted(node) not in _PLAIN_DECORATORS for node in code.decorators(function)):
        return True
    if function.enclosing("function", "mapping", "if", "handler") or function.find("ERROR"):
        return True
    if owner is None:
        return bool(function.parent and function.parent.child("type"))
    if _IS_A_BASE.search(code.name_of(owner)) or re.search("Protocol|ABC", code.bases_of(owner)):
        return True
    namesakes = [
        node
        for file in change.files
        for node in file.after.root.find("function")
        if code.name_of(node) == name and code.class_of(node)
    ]
    is_shared = len(namesakes) > 1 and code.called_name(function) == name
    return (
        is_shared
        or owner.type == "abstract_class_declaration"
        or function.text.startswith("override")
    )


def _may_override(change: ParsedChange, function: Node) -> bool:
    """Whether a base class out of sight may ask for it, since the change itself never calls it."""
    owner, name = code.class_of(function), code.name_of(function)
    calls = (call for file in change.files for call in file.after.root.find("call"))
    return (
        bool(owner)
        and not any(code.last_name(call) == code.called_name(function) for call in calls)
        and bool(name)
    )


def _idle_body(change: ParsedChange, function: Node) -> tuple[int, str] | None:
    name, earlier = code.name_of(function), change.earlier(function)
    what = _idleness(function)
    if what is None or _IDLE_BY_DESIGN.search(name) or _SAYS_IT_IS_IDLE.search(function.text):
        return None
    if earlier:
        return None if _idleness(earlier) else (function.line, f"{quoted(name)} now {what}")
    return None if _may_override(change, function) else (function.line, f"{quoted(name)} {what}")


def _idleness(function: Node) -> str | None:
    """What a function does in place of any work."""
    body = code.body_of(function)
    steps = [
        node
        for node in code.statements(body)
        if node.type not in ("pass_statement", "ellipsis", "delete_statement")
        and node.operator != "void"
    ]
    if not steps or (len(steps) == 1 and steps[0].text.rstrip(";") in ("return", "return None")):
        return "does nothing"
    names = [parameter.name.text for parameter in code.parameters(function)]
    if len(steps) > 1 or not names or not (steps[0].kind == "return" or steps[0] is body):
        return None
    result = steps[0] if steps[0] is body else steps[0].children[0]
    if code.is_literal(result):
        return f"returns {quoted(result.text)} whatever it is given"
    if (
        result.text in names
        and not function.find("type_parameters")
        and not function.child("type_parameters")
    ):
        return f"returns {quoted(result.text)} as it came"
    return None


def _unused_parameter(change: ParsedChange, function: Node) -> tuple[int, str] | None:
    body, earlier = code.body_of(function), change.earlier(function)
    name = code.called_name(function)
    if (
        body is None
        or _idleness(function)
        or _IDLE_BY_DESIGN.search(name)
        or _only_raises(function)
    ):
        return None
    if re.search(r"\b(?:locals|vars)\(\)|\barguments\b|noqa: ARG|unused-", function.text):
        return None
    if _may_override(change, function) and not (earlier and name != code.name_of(function)):
        return None
    known = {parameter.name.text for parameter in code.parameters(earlier)} if earlier else set()
    for parameter, is_optional in code.parameters(function):
        if parameter.text.startswith("_") or _is_used(change, function, parameter):
            continue
        if parameter.text in known:
            continue
        if is_optional or (not earlier and _is_only_called(change, name)):
            return (
                parameter.line,
                f"{quoted(name)} takes {quoted(parameter.text)} but never uses it",
            )
    return None


def _only_raises(function: Node) -> bool:
    return [node.kind for node in code.statements(code.body_of(function))] == ["raise"]


def _is_used(change: ParsedChange, function: Node, parameter: Node) -> bool:
    """Whether it is read. Keeping it in an attribute that nothing reads is no use."""
    if parameter.parent and re.match("public|private|protected|readonly", parameter.parent.text):
        return True
    for use in function.find("name"):
        is_label = use.role in ("property", "key") or (
            use.role == "name" and use.parent and use.parent.kind == "keyword_argument"
        )
        if use is parameter or use.text != parameter.text or is_label:
            continue
        target = (
            use.parent.child("left") if use.parent and use.parent.kind == "assignment" else None
        )
        if not (target and target.kind == "member" and use.role == "right") or _is_read(
            change, target
        ):
            return True
    return False


def _is_read(change: ParsedChange, attribute: Node) -> bool:
    name = code.last_name(attribute)
    if not re.match(r"(?:self|this)\.", attribute.text):
        return True
    mentions = (
        node
        for file in change.files
        for node in file.after.root.find("member", "characters", "object_pattern")
    )
    return any(
        (node.role != "left" and name in (node.text_of("property"), node.text))
        or (node.kind == "object_pattern" and name in node.names())
        for node in mentions
    )


def _is_only_called(change: ParsedChange, name: str) -> bool:
    """Whether the change calls it and never hands it on, as it would a callback."""
    uses = [
        node.parent if node.role == "property" and node.parent else node
        for file in change.files
        for node in file.after.root.find("name")
        if node.text == name
        and node.role not in ("name", "left")
        and not node.enclosing("import", "export_clause")
    ]
    return bool(uses) and all(use.role == "function" for use in uses)


def _undone_errors(change: ParsedChange, file: CodeFile) -> Iterator[tuple[int, str]]:
    for node in change.new_nodes(file, "raise"):
        function = code.named_function_around(node)
        message = " ".join(part.text for part in node.find("characters"))
        is_refusal = _REFUSAL.search(message) and not re.search(r"\byet\b", message)
        if not function or not _UNDONE_ERROR.search(node.text) or is_refusal:
            continue
        owner = code.class_of(function)
        if (
            _only_raises(function)
            and owner
            and (_is_an_interface(change, function) or _is_all_abstract(owner))
        ):
            continue
        if (
            _only_raises(function)
            and code.decorators(function)
            and _is_an_interface(change, function)
        ):
            continue
        yield node.line, f"{quoted(code.name_of(function))} is left undone: {quoted(node.text)}"


def _is_all_abstract(owner: Node) -> bool:
    methods = [f for f in owner.find("function") if code.called_name(f) == code.name_of(f)]
    return all(_only_raises(method) or _idleness(method) for method in methods)


def _undone_comments(change: ParsedChange, file: CodeFile) -> Iterator[tuple[int, str]]:
    known = {comment.text for other in change.files for comment in other.before.comments}
    for comment in file.after.comments:
        if comment.text not in known and _UNDONE_COMMENT.search(comment.text):
            yield comment.line, f"A comment says that work is left: {quoted(comment.text, 100)}"


def _disabled_code(change: ParsedChange, file: CodeFile) -> Iterator[tuple[int, str]]:
    for node in change.new_nodes(file, "if", "return"):
        condition = code.condition_of(node)
        if condition and change.is_new(file, condition) and _is_fixed(condition):
            yield (
                node.line,
                f"{quoted(condition.text)} always goes the same way, so code is turned off",
            )
        later = [n for n in node.parent.children if n.start > node.start] if node.parent else []
        if (
            node.kind == "return"
            and node.parent
            and node.parent.kind == "block"
            and any(
                n.kind not in ("function", "type", "empty_statement", "break_statement")
                and not n.find("yield")
                for n in later
            )
        ):
            yield node.line, f"The code after {quoted(node.text)} can no longer run"


def _is_fixed(condition: Node) -> bool:
    decisive = {"and": "false", "&&": "false", "or": "true", "||": "true"}.get(condition.operator)
    return condition.type in ("true", "false") or any(
        c.type == decisive for c in condition.children
    )
