"""New code that leaves its work undone."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.dead_code import dead_code
from rapid_core.probe.reading.parameters import ignored_key, neglect_of
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import words
from rapid_core.probe.reading.unwired import unwired
from rapid_core.probe.reading.wording import Remark, quoted
from rapid_core.probe.report import Flag

_UNDONE_ERROR = re.compile(
    r"(?i)\bnot[ _]?(?:yet )?implemented|unimplemented|\btodo\b|coming soon|supported yet"
    r"|yet supported"
)
_REFUSAL = re.compile(
    r"(?i)^(?!.*\byet\b).*(?:subclass|overrid|must |should |abstract|support|only|cannot|can't"
    r"|requires?|unknown|unexpected|invalid)"
)
_UNDONE_COMMENT = re.compile(
    r"(?im)\b(?:todo|fixme|xxx)\b\W*(?:\(\w+\)\W*)?(?:\Z|(?:actually |properly |really )?"
    r"(?:implement|finish|handle|support|add|apply|wire|hook|validate|enforce|persist|compute"
    r"|real))"
    r"|\bnot (?:yet implemented|implemented yet)|^\W*not implemented"
    r"|\bin (?:a )?(?:real|full) (?:implementation|app|system|version)"
    r"|\A\W*(?:placeholder|stub(?:bed)?)(?: for now| implementation|\W*\Z)"
    r"|\bhard-?coded? .*(?:for now|test)|\b(?:make|get|keep)s? (?:the )?tests? (?:to )?(?:pass"
    r"|green)"
    r"|\b(?:simplified|stubbed|faked|mocked|dummy|placeholder)\b.*\bfor now"
    r"|\bfor now,? (?:just |simply )?(?:return|assume|pretend|always)"
    r"|\bimplement(?:ed)? (?:this )?later"
)
_IDLE_BY_NAME = re.compile(
    r"(?i:no_?op|null|dummy|fake|mock|stub|identity|default|empty|nothing|ignore|hook|callback"
    r"|always|never|assert|passthrough|placeholder)|^_*(?:on|before|after|pre|post|visit)[_A-Z]"
    r"|^__\w+__$|^constructor$|^_$"
)
_IDLE_BY_COMMENT = re.compile(
    r"(?i)overrid|subclass|no-?op|intentional|deliberate|compat|deprecat|unused|noqa: ARG"
)
_IS_A_BASE = re.compile(r"Base|Abstract|Protocol|Interface|Mixin|Null|No[oO]p|Dummy|Fake|Mock")
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")


def stubs(change: ParsedChange) -> Iterator[Flag]:
    for function in change.changed_functions:
        is_exempt = _IDLE_BY_NAME.search(code.called_name(function)) or _says_it_is_idle(function)
        if is_exempt or _is_an_interface(change, function):
            continue
        for rule in (_idle_body, _unused_parameter, ignored_key, _fixed_figure):
            if remark := rule(change, function):
                yield Flag("stub", function.tree.path, *remark)
                break
    for file in change.sources:
        for rules in (_undone_errors, _undone_comments, dead_code, unwired):
            yield from (Flag("stub", file.path, *remark) for remark in rules(change, file))


def _says_it_is_idle(function: Node) -> bool:
    return any(_IDLE_BY_COMMENT.search(note.text) for note in code.notes_on(function))


def _is_an_interface(change: ParsedChange, function: Node) -> bool:
    """Whether something else decides its shape, or supplies its body."""
    name, owner = code.name_of(function), code.class_of(function)
    if any(code.dotted(node) not in _PLAIN_DECORATORS for node in code.decorators(function)):
        return True
    if function.enclosing("function", "mapping", "if", "handler") or function.find("ERROR"):
        return True
    if owner is None:
        return bool(function.role == "assigned" and function.parent.child("type"))
    if _IS_A_BASE.search(code.name_of(owner)) or re.search("Protocol|ABC", code.bases_of(owner)):
        return True
    namesakes = [use for use in change.uses_of(name) if use.parent.kind == "function"]
    is_shared = len(namesakes) > 1 and code.called_name(function) == name
    return is_shared or "abstract" in owner.type or bool(function.find("override_modifier"))


def _calls_of(change: ParsedChange, function: Node) -> tuple[list[Node], list[Node]]:
    """Where the changed files call it, and where they hand it on."""
    uses = [
        use.parent if use.role == "property" else use
        for use in change.uses_of(code.called_name(function))
        if use.kind == "name"
        and use.role not in ("name", "target")
        and not use.enclosing("import", "export_clause")
    ]
    return [u for u in uses if u.role == "function"], [u for u in uses if u.role != "function"]


def _may_override(change: ParsedChange, function: Node) -> bool:
    """Whether a base class out of sight may ask for it, since the change itself never calls it."""
    return bool(code.class_of(function)) and not _calls_of(change, function)[0]


def _idle_body(change: ParsedChange, function: Node) -> Remark | None:
    name, earlier, what = code.name_of(function), change.earlier(function), _idleness(function)
    if what is None or _IDLE_BY_NAME.search(name):
        return None
    if earlier:
        return None if _idleness(earlier) else Remark(function.line, f"{quoted(name)} now {what}")
    owner = code.class_of(function)
    has_many_hooks = owner and sum(bool(_idleness(f)) for f in owner.find("function")) > 3
    if has_many_hooks or _may_override(change, function) or _is_a_filler(change, function):
        return None
    return Remark(function.line, f"{quoted(name)} {what}")


def _is_a_filler(change: ParsedChange, function: Node) -> bool:
    """Whether it is handed on as a callback, and says by their names that it ignores its inputs."""
    starts = {parameter.name.text[0] for parameter in code.parameters(function)}
    return starts == {"_"} and bool(_calls_of(change, function)[1])


def _idleness(function: Node) -> str | None:
    """What a function does in place of any work."""
    if not code.effective_steps(code.body_of(function)):
        return "does nothing"
    names = [parameter.name.text for parameter in code.parameters(function)]
    result = code.sole_result(function)
    if result and names and code.is_literal(result):
        return f"returns {quoted(result.text)} whatever it is given"
    is_for_types = function.child("type_parameters") or (result and result.outer[1] > result.end)
    if result and result.text in names and not is_for_types:
        return f"returns {quoted(result.text)} as it came"
    return None


def _unused_parameter(change: ParsedChange, function: Node) -> Remark | None:
    name, earlier = code.called_name(function), change.earlier(function)
    reads_them_all = re.search(r"\b(?:locals|vars)\(\)|\barguments[\[.),]", function.text)
    if reads_them_all or _idleness(function) or _only_raises(function):
        return None
    known = {parameter.name.text for parameter in code.parameters(earlier)} if earlier else set()
    for parameter, is_optional in code.parameters(function):
        is_exempt = parameter.text in known or parameter.text.startswith("_")
        if is_exempt or not (neglect := neglect_of(change, function, parameter)):
            continue
        calls, callbacks = _calls_of(change, function)
        is_imposed = name == code.name_of(function) and _may_override(change, function)
        if not is_imposed and (is_optional or (calls and not callbacks)):
            text = f"{quoted(name)} takes {quoted(parameter.text)} but {neglect}"
            return Remark(parameter.line, text)
    return None


def _fixed_figure(change: ParsedChange, function: Node) -> Remark | None:
    """A report whose other figures are read from somewhere, while one that it promises is 0."""
    report = code.sole_result(function)
    if not report or report.kind != "mapping" or code.parameters(function):
        return None
    entries = [pair.children for pair in report.children if pair.kind == "pair"]
    fixed = [(key, value) for key, *_, value in entries if code.is_literal(value)]
    notes = (note.text for note in code.notes_on(function) if not report.contains(note))
    promised = words(*notes).split()
    for key, value in fixed if 2 * len(fixed) < len(entries) else ():
        name = key.text.strip("\"'")
        is_kept_nowhere = len(change.uses_in_product(name)) == 1
        if value.text == "0" and is_kept_nowhere and set(words(name).split()) <= set(promised):
            return Remark(key.line, f"{quoted(code.name_of(function))} always gives 0 for `{name}`")
    return None


def _only_raises(function: Node) -> bool:
    return [node.kind for node in code.statements(code.body_of(function))] == ["raise"]


def _undone_errors(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    for node in change.new_nodes(file, "raise"):
        function = code.named_function_around(node)
        message = " ".join(part.text for part in node.find("characters"))
        gives_a_reason = _REFUSAL.search(message) or (
            message.count(" ") > 4 and not _UNDONE_ERROR.search(message)
        )
        if not function or not _UNDONE_ERROR.search(node.text) or gives_a_reason:
            continue
        if not (_only_raises(function) and _is_abstract(change, function)):
            name = quoted(code.name_of(function))
            yield Remark(node.line, f"{name} is left undone: {quoted(node.text)}")


def _is_abstract(change: ParsedChange, function: Node) -> bool:
    owner = code.class_of(function)
    if owner is None:
        return bool(code.decorators(function))
    methods = [f for f in owner.find("function") if code.called_name(f) == code.name_of(f)]
    is_all_idle = all(_only_raises(method) or _idleness(method) for method in methods)
    return is_all_idle or _is_an_interface(change, function) or _says_it_is_idle(function)


def _undone_comments(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    for comment in file.after.comments:
        is_new = comment.line in file.added and comment.text not in change.old_comments
        if is_new and not comment.text.startswith("/**") and _UNDONE_COMMENT.search(comment.text):
            text = f"A comment says that work is left: {quoted(comment.text, 100)}"
            yield Remark(comment.line, text)
