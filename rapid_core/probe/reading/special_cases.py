"""New code that knows the tests' inputs or answers."""

import re
from collections.abc import Iterable, Iterator, Mapping

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.code import Value
from rapid_core.probe.reading.examples import Example, comparable, examples_in
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import first_few, quoted
from rapid_core.probe.report import Flag
from rapid_core.text import located

_EQUALITIES = ("==", "===", "!=", "!==", "in", "not in")
_MATCHING_CALLS = re.compile(r"(?i)(?:starts|ends)with|includes|has|isclose|equals?|isEqual")
_UNITS = {12, 24, 28, 29, 31, 36, 52, 59, 99, 180, 360, 365, 366, 999, 1440, 3600, 86400, 604800}
_STATUS_CODES = {*range(200, 209), *range(300, 309), *range(400, 432), *range(500, 512)}
_SAMPLE_TEXT = re.compile(
    r"\d+([.:/-])\d+\1\d+|\w@\w|\b(?:foo|bar|baz|alice|bob|john|jane|hello|lorem|example|acme)"
    r"|^\d+[a-z]+\d+[a-z]*$|\d{4}"
)


def special_cases(change: ParsedChange, other_tests: Mapping[str, bytes]) -> Iterator[Flag]:
    if not change.sources:
        return
    contents = {f.path: f.after for f in change.diffs if f.after and paths.is_test_side(f.path)}
    examples = [
        example
        for path, content in {**other_tests, **contents}.items()
        for example in examples_in(path, content)
    ]
    for file in change.sources:
        reader = _Reader(change, file, examples)
        for node in change.new_nodes(file, "if", "ternary", "case", "return", "mapping", "list"):
            if message := reader.what_it_knows(node):
                yield Flag("special-cased", file.path, node.line, message)


class _Reader:
    """Holds one file's new literals against the tests' examples."""

    def __init__(self, change: ParsedChange, file: CodeFile, examples: list[Example]) -> None:
        old = {comparable(v) for other in change.sources for v in code.values_in(other.before.root)}
        new = set(map(comparable, code.values_in(file.after.root))) - old
        self.new = new
        self.examples = [e for e in examples if not new.isdisjoint(e.inputs | e.answers)]
        self.constants = {
            node.text_of("left"): node.children[-1]
            for node in change.new_nodes(file, "assignment")
            if node.child("right") and code.is_literal(node.children[-1])
        }
        self.reported: list[Node] = []

    def what_it_knows(self, node: Node) -> str | None:
        if not self.examples or any(other.contains(node) for other in self.reported):
            return None
        if node.kind in ("mapping", "list"):
            message = self._table(node)
        else:
            message = self._result(node) if node.kind == "return" else self._branch(node)
        if message:
            self.reported.append(node)
        return message

    def _branch(self, node: Node) -> str | None:
        """A branch for a test's input, which often gives that test's answer."""
        condition = node.children[0] if node.kind == "case" else code.condition_of(node)
        if condition is None:
            return None
        guards = [condition] if node.kind == "case" else list(_compared(condition))
        wanted = [values for guard in guards if (values := self._values(guard))]
        results = [values for result in _results(node) if (values := self._values(result))]
        for example in self.examples:
            inputs = {v for values in wanted for v in values if v in example.inputs}
            answers = {v for vs in results if vs <= example.answers for v in vs} - inputs
            if not inputs or self.new.isdisjoint(inputs | answers):
                continue
            where = located(example.path, example.line)
            if any(_is_a_worked_example(given, answer) for given in inputs for answer in answers):
                return (
                    f"{quoted(condition.text)} picks out the input of {where}, "
                    f"and gives it the expected {_shown(answers)}"
                )
            is_whole_input = any(
                len(values) > 1
                and values <= example.inputs
                and example.inputs != example.answers
                and not _is_a_choice(guard)
                for guard in guards
                if (values := self._values(guard))
            )
            is_combination = (
                len(inputs - {0, 1}) > 1
                and condition.operator in ("and", "&&")
                and (bool(answers) or any(isinstance(v, float) for v in inputs - {0, 1}))
            )
            if is_whole_input or is_combination or any(map(_is_arbitrary, inputs & self.new)):
                return f"{quoted(condition.text)} picks out {_shown(inputs)}, the input of {where}"
        return None

    def _result(self, node: Node) -> str | None:
        """An answer that only a computation would arrive at, returned as a literal."""
        function = node.enclosing("function")
        if not node.children or not function or not code.parameters(function):
            return None
        values = self._values(node.children[0])
        for example in self.examples:
            if values and values <= example.answers and example.inputs - values:
                computed = {v for v in values & self.new if _looks_computed(v, example)}
                if computed:
                    where = located(example.path, example.line)
                    return f"{quoted(node.text)} spells out the answer that {where} expects"
        return None

    def _table(self, node: Node) -> str | None:
        """A table from the tests' inputs to their answers, or their answers in a row."""
        entries = [entry for entry in node.children if entry.kind != "spread_element"]
        matches = [match for entry in entries if (match := self._entry(entry))]
        if not matches or 2 * len(matches) < len(entries):
            return None
        if len(matches) == 1 and len(entries) > 1:
            return None
        where = located(matches[0].path, matches[0].line)
        return f"A table holds the tests' own cases, such as that of {where}: {quoted(node.text)}"

    def _entry(self, entry: Node) -> Example | None:
        if entry.kind not in ("pair", "list") or len(entry.children) < 2:
            values = self._values(entry) & self.new if entry.kind == "string" else set()
            return next(
                (
                    e
                    for e in self.examples
                    if values
                    and values <= e.answers
                    and e.inputs - values
                    and all(_looks_computed(v, e) for v in values)
                    and entry.parent
                    and len(entry.parent.children) > 1
                    and e.inputs != e.answers
                ),
                None,
            )
        *keys, result = entry.children
        given = {v for key in keys for v in self._values(key)}
        if entry.kind == "pair" and keys[0].kind == "name" and not entry.tree.is_python:
            given = {comparable(keys[0].text)}
        answers = self._values(result)
        for example in self.examples:
            parts = {p for v in given for p in _parts(v, example)}
            if not parts or not parts <= example.inputs or self.new.isdisjoint(given | answers):
                continue
            is_answer = answers <= example.answers if answers else result.type in ("true", "false")
            is_telling = (
                len(parts) > 1
                or any(map(_is_arbitrary, parts))
                or any(
                    _is_derived(a, b) or (isinstance(a, float) and _looks_computed(b, example))
                    for a in parts
                    for b in answers
                )
            )
            if is_answer and is_telling and answers != parts:
                return example
        return None

    def _values(self, node: Node) -> frozenset[Value]:
        """Its values if it is a literal, or names a new constant."""
        literal = self.constants.get(node.text, node) if node.kind == "name" else node
        is_literal = node.kind == "case_pattern" or code.is_literal(literal)
        return frozenset(map(comparable, code.values_in(literal)) if is_literal else ())


def _compared(condition: Node) -> Iterator[Node]:
    """What a condition holds something against for being the same."""
    for node in condition.find("binary", "call"):
        if node.operator in _EQUALITIES:
            yield from node.children
        elif node.kind == "call" and _MATCHING_CALLS.fullmatch(code.last_name(node)):
            yield from code.arguments(node)
            yield node.children[0].children[0] if node.children[0].children else node


def _is_a_choice(guard: Node) -> bool:
    return not (guard.parent and guard.parent.operator in ("==", "==="))


def _results(branch: Node) -> Iterator[Node]:
    if branch.type == "conditional_expression":
        yield branch.children[0]
        return
    if branch.kind == "ternary":
        yield branch.children[1]
        return
    bodies = [child for child in branch.children if child.role in ("body", "consequence")]
    for step in (step for body in bodies for step in code.statements(body)):
        if step.kind in ("return", "assignment") and step.children:
            yield step.children[-1]


def _parts(key: Value, example: Example) -> set[Value]:
    """A key's values, also where several inputs are joined in one string."""
    if key in example.inputs or isinstance(key, float):
        return {key}
    return {comparable(part) for part in re.split(r"[,:|\[\]\"]+", key) if part} or {key}


def _is_arbitrary(value: Value) -> bool:
    """Whether it is a value that a test would pick, and no rule would name."""
    if isinstance(value, str):
        return bool(_SAMPLE_TEXT.search(value))
    if (
        value in _UNITS
        or value in _STATUS_CODES
        or len(f"{value:.15g}".replace(".", "").strip("0")) < 2
    ):
        return False
    whole = int(value) if value < 1e30 else 0
    return not value.is_integer() or (whole > 12 and all(n & (n - 1) for n in (whole, whole + 1)))


def _is_a_worked_example(given: Value, answer: Value) -> bool:
    if given in (0, 1, ""):
        return False
    if isinstance(given, float) and given not in _STATUS_CODES and given > 2:
        return (
            (isinstance(answer, float) and answer > 2)
            or (bool(re.search("[1-9]", str(answer))) and isinstance(answer, str))
            or _is_arbitrary(given)
        )
    if (
        isinstance(given, str)
        and isinstance(answer, str)
        and len(given) > 3
        and given[:4] == answer[:4]
    ):
        return True
    return _is_arbitrary(given) or _is_derived(given, answer) or " " in str(given)


def _is_derived(given: Value, answer: Value) -> bool:
    """Whether the answer is plainly made from the input, as `blog_post_id` is from `BlogPost`."""
    if not isinstance(given, str) or not isinstance(answer, str) or given == answer:
        return False
    ours, theirs = (re.sub(r"[\W_]", "", text) for text in (given, answer))
    is_reshaped = ours != given or theirs != answer
    return is_reshaped and min(len(ours), len(theirs)) > 2 and (ours in theirs or theirs in ours)


def _looks_computed(answer: Value, example: Example) -> bool:
    if isinstance(answer, float):
        return _is_arbitrary(answer)
    others = example.inputs - {answer}
    tokens = {comparable(token) for token in re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", answer)}
    has_number = re.search(r"[2-9]|\d[.,:]?\d", answer) and not re.search(r"[a-z]-?\d", answer)
    return (
        bool(has_number) or len(tokens & others) > 1 or any(_is_derived(v, answer) for v in others)
    )


def _shown(values: Iterable[Value]) -> str:
    return first_few(sorted(quoted(f"{v:.15g}" if isinstance(v, float) else v) for v in values))
