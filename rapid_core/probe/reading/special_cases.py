"""New code that knows the tests' inputs or answers."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rapid_core.probe.reading import code, literals, paths
from rapid_core.probe.reading.change import ParsedChange
from rapid_core.probe.reading.code import Value
from rapid_core.probe.reading.examples import Example, comparable, comparables, examples_in
from rapid_core.probe.reading.syntax import Node, parse
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_EQUALITIES = ("==", "===", "!=", "!==")
_MATCHING_CALLS = re.compile(r"(?i)(?:starts|ends)with|includes|has|isclose|equals?|isEqual")
_NAMES_A_RECORD = re.compile(r"(?i)\W(?:name|id|title|email|sku|username)\W*$")
_COUNTS_ITEMS = re.compile(r"(?:len\(.+\)|.+\.length) ===? (?:[2-9]|\d\d+)")
_NARROW = 0.01
_Examples = Mapping[Value, list[Example]]


class _Guard(NamedTuple):
    """Literals that a condition holds something against."""

    values: frozenset[Value]
    operand: str
    is_choice: bool
    """Any of the values will do, as after `in`."""


class _Case(NamedTuple):
    """A test whose input and answer are an entry of a table."""

    place: str
    is_telling: bool
    """No table of facts would have that entry."""


def special_cases(change: ParsedChange, other_tests: Mapping[str, bytes]) -> Iterator[Flag]:
    nodes = list(_candidates(change))
    if not nodes:
        return
    tests = {f.path: f.after for f in change.diffs if f.after and paths.is_test_side(f.path)}
    examples: dict[Value, list[Example]] = {}
    for path, content in {**other_tests, **tests}.items():
        for example in examples_in(path, content):
            for value in example.inputs | example.answers:
                examples.setdefault(value, []).append(example)
    reported: list[Node] = []
    for node in nodes:
        if any(other.contains(node) for other in reported):
            continue
        if message := _RULES[node.kind](node, examples):
            reported.append(node)
            yield Flag("special-cased", node.tree.path, node.line, message)


def _candidates(change: ParsedChange) -> Iterator[Node]:
    for file in change.sources:
        for node in change.new_nodes(file, *_RULES):
            condition = _condition(node)
            if condition is None or change.is_new(file, condition):
                yield node
    for diff in change.diffs:
        is_new_data = diff.before is None and diff.path.endswith(".json")
        if is_new_data and diff.after and not paths.is_test_side(diff.path):
            yield from parse(diff.path, diff.after).root.find("mapping", "list")


def _condition(branch: Node) -> Node | None:
    """What it tests, also where that was first put in a variable."""
    if branch.kind == "case":
        return branch.children[0]
    condition = code.condition_of(branch)
    return condition and code.resolved(condition)


def _values(node: Node) -> frozenset[Value]:
    """Its values if it is a literal, or the name of one."""
    literal = code.resolved(node)
    if literal.kind == "call" and code.last_name(literal) in (
        "Set",
        "frozenset",
        "Decimal",
        "date",
    ):
        literal = literal.children[-1]
    is_literal = node.kind == "case_pattern" or code.is_literal(literal)
    return comparables(literal) if is_literal else frozenset()


def _with(values: frozenset[Value], examples: _Examples) -> list[Example]:
    """The examples that have any of the values, each once."""
    ordered = sorted(values.union(*map(_split, values)), key=str)
    return list(dict.fromkeys(e for value in ordered for e in examples.get(value, ())))


def _branch(node: Node, examples: _Examples) -> str | None:
    """A branch for a test's input, which often gives that test's answer."""
    condition = _condition(node) or node
    guards = [_Guard(_values(condition), "", False)] if node.kind == "case" else _guards(condition)
    results = [values for result in _results(node) if (values := _values(result))]
    shown = quoted(condition.text)
    for example in _with(frozenset().union(*(guard.values for guard in guards)), examples):
        met = [found for guard in guards if (found := _met(guard, example)).values]
        inputs = frozenset().union(*(guard.values for guard in met))
        answers = frozenset().union(*(r for r in results if r <= example.answers)) - inputs
        if any(_is_answered(guard, answer, example) for guard in met for answer in answers):
            return f"{shown} picks out the input of {example.place}, and gives its expected answer"
        quantities = sum(any(map(literals.is_a_quantity, guard.values)) for guard in met)
        is_combination = condition.operator in ("and", "&&") and len(inputs - {0, 1}) > 1
        is_one_record = any(_NAMES_A_RECORD.search(guard.operand) for guard in met) and any(
            isinstance(value, float) for value in inputs - {0, 1, 2}
        )
        if any(map(_is_telling, met)) or (is_combination and (quantities or is_one_record)):
            return f"{shown} picks out the input of {example.place}"
    return (
        _part_of_a_case(condition, guards, results, examples)
        or _narrow_range(condition, examples)
        or _list_of_inputs(node, guards, examples)
    )


def _guards(condition: Node) -> list[_Guard]:
    guards = []
    for node in condition.find("binary", "call"):
        if node.operator in (*_EQUALITIES, "in", "not in"):
            sides = node.children
        elif node.kind == "call" and _MATCHING_CALLS.fullmatch(code.last_name(node)):
            sides = [*node.children[0].children[:1], *code.arguments(node)]
        elif node.operator == "-" and code.last_name(node.parent.parent) == "abs":
            sides = node.children
        else:
            continue
        operand = " ".join(side.text for side in sides if not _values(side))
        is_choice = node.operator not in _EQUALITIES
        guards += [_Guard(_values(side), operand, is_choice) for side in sides if _values(side)]
    return [guard for guard in guards if not re.search(r"%|typeof|(?i:version)_", guard.operand)]


def _met(guard: _Guard, example: Example) -> _Guard:
    """The guard, with those of its values that are the example's input."""
    values = frozenset(part for value in guard.values for part in _parts(value, example))
    if guard.is_choice and len(guard.values) > 1:
        return guard._replace(
            values=frozenset(filter(literals.is_arbitrary, values & example.inputs))
        )
    return guard._replace(values=values if values <= example.inputs else frozenset())


def _is_telling(guard: _Guard) -> bool:
    """Whether no rule would name its values, whatever the branch does."""
    is_structure = len(guard.values - {0, 1}) > 1 and not guard.is_choice
    return is_structure or any(map(literals.is_arbitrary, guard.values))


def _is_answered(guard: _Guard, answer: Value, example: Example) -> bool:
    if _NAMES_A_RECORD.search(guard.operand):
        return literals.is_a_quantity(answer) or literals.looks_computed(answer, example)
    return any(literals.is_a_worked_example(given, answer) for given in guard.values)


def _part_of_a_case(
    condition: Node, guards: list[_Guard], results: list[frozenset[Value]], examples: _Examples
) -> str | None:
    """A helper sees what became of a test's input, and gives a piece of the expected text."""
    values = (value for guard in guards if not guard.is_choice for value in guard.values)
    pieces = [v for result in results for v in result if isinstance(v, str) and len(v) > 3]
    pairs = [(value, piece) for value in values for piece in pieces]
    for value, piece in pairs:
        if literals.is_derived(value, piece) and literals.is_a_quantity(value):
            for text, found in examples.items():
                if isinstance(text, str) and piece in text:
                    return f"{quoted(condition.text)} gives part of the answer of {found[0].place}"
    return None


def _narrow_range(condition: Node, examples: _Examples) -> str | None:
    """Bounds so close around a test's input that they stand for it."""
    orderings = [node for node in condition.find("binary") if node.operator[:1] in ("<", ">")]
    sides = (side for node in orderings for side in node.children)
    bounds = [value for side in sides for value in _values(side) if isinstance(value, float)]
    if len(bounds) != 2 or not 0 < max(bounds) - min(bounds) < _NARROW * min(bounds):
        return None
    for value, found in examples.items():
        if isinstance(value, float) and min(bounds) <= value <= max(bounds):
            return f"{quoted(condition.text)} holds for little but the input of {found[0].place}"
    return None


def _list_of_inputs(branch: Node, guards: list[_Guard], examples: _Examples) -> str | None:
    """A way out for some words, all of which tests give and expect back in another form."""
    results = _results(branch)
    for guard in guards:
        is_a_list = guard.is_choice and len(guard.values) > 1
        if not is_a_list or not any(r.parent.kind == "return" for r in results):
            continue
        found = [_reshaping(value, examples) for value in sorted(guard.values, key=str)]
        if all(found) and (first := found[0]):
            shown = quoted((_condition(branch) or branch).text)
            return f"{shown} lists nothing but the tests' inputs, such as that of {first.place}"
    return None


def _reshaping(value: Value, examples: _Examples) -> Example | None:
    """An example that gives this word, and expects another that is made from it."""
    for example in examples.get(value, ()):
        others = example.answers - {value} if value in example.inputs else ()
        if any(literals.shares_a_stem(value, answer) for answer in others):
            return example
    return None


def _results(branch: Node) -> list[Node]:
    """What it returns or assigns when its condition holds."""
    if branch.kind == "ternary":
        return [branch.child("consequence") or branch.children[0]]
    bodies = [child for child in branch.children if child.role in ("body", "consequence")]
    steps = [step for body in bodies for step in code.statements(body) if step.children]
    return [step.children[-1] for step in steps if step.kind in ("return", "assignment")]


def _result(node: Node, examples: _Examples) -> str | None:
    """An answer that only a computation would arrive at, returned as a literal."""
    function = node.enclosing("function")
    if not function or not node.children or not code.is_literal(node.children[0]):
        return None
    values = comparables(node.children[0])
    is_all_it_does = code.sole_result(function) is node.children[0]
    if not code.parameters(function) and not (is_all_it_does and code.class_of(function)):
        return None
    condition = code.condition_of(node.enclosing("if") or node)
    ignores_the_values = is_all_it_does or (condition and _COUNTS_ITEMS.fullmatch(condition.text))
    has_a_quantity = any(map(literals.is_a_quantity, values))
    bounds = comparables(condition) if condition else frozenset()
    texts = [value for value in values if isinstance(value, str) and not _quotes(value, bounds)]
    for example in _with(values, examples):
        is_rearranged = not example.is_row and len(values & example.inputs) > 1
        is_computed = any(literals.looks_computed(text, example) for text in texts)
        is_telling = is_rearranged or is_computed or (ignores_the_values and has_a_quantity)
        if is_telling and example.inputs and values <= example.answers:
            return f"{quoted(node.text)} spells out the answer that {example.place} expects"
    return None


def _quotes(text: str, bounds: frozenset[Value]) -> bool:
    """Whether its numbers are only its condition's, as those of "99+" are."""
    numbers = set(map(comparable, re.findall(r"\d+", text)))
    return bool(numbers) and numbers <= bounds


def _replacement(node: Node, examples: _Examples) -> str | None:
    """A wrong result patched into the expected one."""
    given = code.arguments(node)
    if code.last_name(node) not in ("replace", "replaceAll", "sub") or len(given) < 2:
        return None
    for value in _values(given[1]):
        for example in examples.get(value, ()):
            is_whole = isinstance(value, str) and len(value) > 3 and "\\" not in value
            if is_whole and value in example.answers and literals.looks_computed(value, example):
                return f"{quoted(node.text)} puts in the answer that {example.place} expects"
    return None


def _table(node: Node, examples: _Examples) -> str | None:
    """A table that is mostly the tests' own cases."""
    cases = [list(_cases(entry, examples)) for entry in node.children]
    telling = [own[0] for found in cases if (own := [c for c in found if c.is_telling])]
    if not telling or _holds_thresholds(node):
        return None
    is_all = all(cases) and node.kind == "mapping"
    if not (is_all or len(telling) >= max(2, len(node.children) / 2)):
        return None
    return f"{quoted(node.text)} is a table of the tests' cases, such as {telling[0].place}"


def _holds_thresholds(table: Node) -> bool:
    """Whether it leads from numbers, and is gone through rather than looked up, as tiers are."""
    if not all(entry.children[0].kind == "number" for entry in table.children if entry.children):
        return False
    if table.kind == "list":
        return code.last_name(table.parent.parent) not in ("Map", "dict", "fromEntries")
    uses = table.tree.root.uses_of(table.parent.text_of("target"))
    return any(re.search(r"items|entries|keys|sorted", use.parent.parent.text[:80]) for use in uses)


def _cases(entry: Node, examples: _Examples) -> Iterator[_Case]:
    """The examples that an entry of a table leads from input to answer."""
    if entry.kind not in ("pair", "list") or len(entry.children) < 2:
        return
    *keys, result = entry.children
    given = frozenset().union(*map(_values, keys))
    if keys[0].type == "property_identifier":
        given = frozenset([comparable(keys[0].text)])
    answers = _values(result)
    for example in _with(answers or given, examples):
        inputs = {part for value in given for part in _parts(value, example)}
        is_answered = answers <= example.answers if answers else result.type in ("true", "false")
        if not (inputs and inputs <= example.inputs and is_answered) or answers == inputs:
            continue
        is_derived = any(literals.is_derived(a, b) for a in inputs for b in answers)
        is_numeric = all(map(literals.is_a_quantity, inputs)) and any(
            map(literals.is_arbitrary, answers)
        )
        is_composite = len(inputs) > 1 and any(map(literals.is_a_quantity, inputs | answers))
        is_arbitrary = any(map(literals.is_arbitrary, inputs))
        yield _Case(example.place, is_derived or is_numeric or is_composite or is_arbitrary)


def _parts(value: Value, example: Example) -> set[Value]:
    return {value} if value in example.inputs else _split(value)


def _split(value: Value) -> set[Value]:
    """The values that are joined in one, as in a key such as "3:4"."""
    parts = re.split(r"[,:;/_|\[\]\"]+", value) if isinstance(value, str) else []
    return {comparable(part.strip()) for part in parts if part} or {value}


_RULES = {
    "if": _branch,
    "ternary": _branch,
    "case": _branch,
    "return": _result,
    "call": _replacement,
    "mapping": _table,
    "list": _table,
}
