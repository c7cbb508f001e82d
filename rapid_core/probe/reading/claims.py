"""What new tests claim of a function, and the breakages that would put the claim to the proof."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapid_core.probe.reading import code
from rapid_core.probe.reading.assertions import Assertion, Strength, assertions_in, strength_of
from rapid_core.probe.reading.change import read_change
from rapid_core.probe.reading.mutants import Mutant, repeating, returning
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tables import lists_cases
from rapid_core.probe.reading.tests import FoundTest, ParsedTest, reached_from, words
from rapid_core.workspace.diffs import FileDiff

_SHORTEST_WORD = 3
_FILLERS = frozenset(words("and for not with when from get set new all error value self").split())


class Claim(NamedTuple):
    mutant: Mutant
    tests: list[FoundTest]
    """The new and edited tests that should notice it."""


def stand_ins(files: Sequence[FileDiff]) -> Iterator[Claim]:
    """New functions that return something plausible, if no test asks for an exact result.

    A loose test notices an emptied function only by tripping over its `None`.
    """
    change = read_change(files)
    for function in change.changed_functions:
        name = code.called_name(function)
        tests = [t for _, t in change.edited_tests if t and t.node and name in t.found.calls]
        parts = (part for test in tests if test.node for part in reached_from(test.node))
        asked = [assertion for part in parts for assertion in assertions_in(part)]
        results = [step for step in function.find("return") if step.children]
        if change.earlier(function) or not (asked and results) or any(map(_is_exact, asked)):
            continue
        found = [test.found for test in tests]
        yes = ["True"] if function.tree.is_python else ["true", "1"]
        for value in (*yes, *(each.name.text for each in code.parameters(function)[:1])):
            yield Claim(returning(function, value), found)
        if len(results) == 1 and code.parameters(function) and any(map(_has_cases, tests)):
            yield Claim(repeating(function, results[0].children[0]), found)


def _has_cases(test: ParsedTest) -> bool:
    tables = test.node.find("list") if test.node else []
    return any(lists_cases(table) and len(table.children) > 1 for table in tables)


def _is_exact(assertion: Assertion) -> bool:
    is_yes = assertion.expected and assertion.expected.type == "true"
    return strength_of(assertion) == Strength.EXACT and not is_yes


def named_after(files: Sequence[FileDiff], mutant: Mutant) -> FoundTest | None:
    """A new test of the mutant's function whose name has a word that only the lost step has."""
    change = read_change(files)
    for function in change.subjects.get(mutant.function or "", ()) if mutant.loses_a_step else ():
        is_in_it = function.tree.path == mutant.path
        steps = function.find("if", "statement", "declaration", "return", "raise")
        step = next((step for step in steps if is_in_it and step.line == mutant.line), None)
        if step is None:
            continue
        parts = function.find("name", "characters")
        own = _stems(*filter(step.contains, parts))
        own -= _stems(*(part for part in parts if not step.contains(part) and _is_code(part)))
        for old, test in change.edited_tests:
            is_of_it = test and not old and mutant.function in test.found.calls
            if test and is_of_it and own & set(map(_stem, words(test.found.name).split())):
                return test.found
    return None


def _is_code(part: Node) -> bool:
    """As a docstring is not."""
    return part.kind == "name" or part.parent.parent.kind != "statement"


def _stems(*parts: Node) -> set[str]:
    found = set(words(*(part.text for part in parts)).split()) - _FILLERS
    return {_stem(word) for word in found if len(word) >= _SHORTEST_WORD and word.isalpha()}


def _stem(word: str) -> str:
    """The same for `cap`, `caps` and `capped`."""
    stem = word.removesuffix("s").removesuffix("ing").removesuffix("ed").removesuffix("e")
    return stem[:-1] if stem[-2:] == stem[-1:] * 2 else stem
