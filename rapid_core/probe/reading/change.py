"""A change as the rules see it: both sides parsed, with renames and moves taken out."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.renames import Renames, apply_renames, code_renames, pair_similar
from rapid_core.probe.reading.syntax import Node, Tree, grouped, is_generated, parse, why_unreadable
from rapid_core.probe.reading.tests import FoundTest, ParsedTest, parse_tests
from rapid_core.text import counted, inert_line
from rapid_core.workspace.diffs import FileDiff

_COMPOUND = re.compile(r"[a-z]+[_A-Z]")
MOST_BYTES = 4_000_000
"""How much code is parsed, both sides together. That takes a few seconds."""
_COST_OF_A_FILE = 2_000


class ChangedTest(NamedTuple):
    test: FoundTest
    is_new: bool


class PairedTests(NamedTuple):
    """One test before and after the change. A side is None where the test is not there."""

    old: ParsedTest | None
    new: ParsedTest | None


@dataclass(frozen=True)
class CodeFile:
    path: str
    before: Tree
    """With the change's renames made, and from the old path if the file moved."""
    after: Tree
    added: frozenset[int]


class ParsedChange:
    def __init__(self, files: Sequence[FileDiff]) -> None:
        self.unread: list[str] = []
        # Deleted files come last: beside an unread new one, a move would look like a loss.
        edited_first = sorted(files, key=lambda file: (file.after is None, file.before is None))
        self.diffs = list(self._readable(edited_first))
        self.renames = code_renames(self.diffs)
        self._before = {
            self.renames.files.get(f.path, f.path): apply_renames(f.path, f.before, self.renames)
            for f in self.diffs
            if f.before is not None
        }
        self.files = [self._code_file(file) for file in self.diffs if paths.is_code(file.path)]
        self.sources = [file for file in self.files if paths.is_source(file.path)]
        self.test_side = [
            file
            for file in self.files
            if paths.is_test_side(file.path) and not paths.is_sample(file.path)
        ]

    def new_nodes(self, file: CodeFile, *kinds: str) -> list[Node]:
        """The file's nodes of these kinds that the change wrote or edited, not just moved."""
        return [node for node in file.after.root.find(*kinds) if self.is_new(file, node)]

    def is_new(self, file: CodeFile, node: Node) -> bool:
        if file.added.isdisjoint(range(node.line, node.last_line + 1)):
            return False
        return self._surplus[node.digest] > 0

    def is_gone(self, node: Node) -> bool:
        """Whether the change removed this code of the base, and did not just move it."""
        return self._surplus[node.digest] < 0

    @cached_property
    def vanished(self) -> frozenset[str]:
        """The definitions, options, and telling names and strings that the product has lost."""
        old = [file.before.root for file in self.sources]
        functions = (function for root in old for function in root.find("function"))
        words = {p.name.text for f in functions for p in code.parameters(f) if p.is_optional}
        words |= {text.text for root in old for text in root.find("characters")}
        words |= {name for root in old for name in root.names() if _COMPOUND.match(name)}
        for file in self.sources:
            words -= {node.text for node in file.after.root.find("name", "characters")}
        return self.renames.removed | set(filter(str.isidentifier, words))

    @cached_property
    def subjects(self) -> dict[str, list[Node]]:
        """The changed functions, by the name that a test would call."""
        return grouped(self.changed_functions, code.called_name)

    @cached_property
    def old_comments(self) -> set[str]:
        return {comment.text for file in self.files for comment in file.before.comments}

    def uses_of(self, name: str) -> list[Node]:
        """Where the changed files have this name, after the change."""
        return self._names.get(name, [])

    @cached_property
    def changed_functions(self) -> list[Node]:
        """The product's named functions that are new or edited."""
        nodes = (node for file in self.sources for node in self.new_nodes(file, "function"))
        return [node for node in nodes if code.name_of(node)]

    def earlier(self, function: Node) -> Node | None:
        """The same function before the change."""
        return self._old_functions.get(code.qualified_name(function))

    @cached_property
    def tests(self) -> list[PairedTests]:
        """Every test of the changed files, each paired with what it was, wherever that stood."""
        holders = [f for f in self.diffs if paths.is_test_file(f.path) or f.path.endswith(".rs")]
        old = [
            test
            for file in holders
            if file.before
            for test in parse_tests(
                file.path, self._before[self.renames.files.get(file.path, file.path)]
            )
        ]
        new = [test for file in holders for test in parse_tests(file.path, file.after or b"")]
        return _pair_tests(old, new)

    def tests_in(self, path: str) -> list[PairedTests]:
        """The tests that a file has now, in its order, and then those that it lost."""
        return self._tests_by_path.get(path, [])

    @cached_property
    def _tests_by_path(self) -> dict[str, list[PairedTests]]:
        places = [
            ((test.found.path, not new, test.found.line), PairedTests(old, new))
            for old, new in self.tests
            if (test := new or old)
        ]
        by_path: dict[str, list[PairedTests]] = {}
        for (path, *_), pair in sorted(places, key=lambda place: place[0]):
            by_path.setdefault(path, []).append(pair)
        return by_path

    @cached_property
    def edited_tests(self) -> list[PairedTests]:
        """The tests that are there now, and are new or do something else than before."""
        return [
            PairedTests(old, new)
            for old, new in self.tests
            if new and not (old and _substance(old) == _substance(new))
        ]

    def uses_in_product(self, name: str) -> list[Node]:
        return self._names_in_product.get(name, [])

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        return _by_name(self.files)

    @cached_property
    def _names_in_product(self) -> dict[str, list[Node]]:
        return _by_name(self.sources)

    @cached_property
    def _surplus(self) -> Counter[int]:
        counts = Counter(node.digest for file in self.files for node in file.after.nodes)
        counts.subtract(Counter(node.digest for file in self.files for node in file.before.nodes))
        return counts

    @cached_property
    def _old_functions(self) -> dict[str, Node]:
        nodes = (node for file in self.sources for node in file.before.root.find("function"))
        return {code.qualified_name(node): node for node in nodes}

    def _readable(self, files: Sequence[FileDiff]) -> Iterator[FileDiff]:
        size = left_out = 0
        for file in files:
            sides = (file.before or b"", file.after or b"")
            if not paths.is_code(file.path):
                yield file
            elif not (paths.is_source(file.path) or paths.is_test_side(file.path)):
                continue
            elif reason := why_unreadable(file.path, max(sides, key=len)):
                self.unread.append(f"{inert_line(file.path)} {reason}")
            elif file.hidden:
                self.unread.append(f"{inert_line(file.path)} is binary or too large")
            elif all(is_generated(side) for side in sides if side) and any(sides):
                self.unread.append(f"{inert_line(file.path)} is generated")
            elif (size := size + sum(map(len, sides)) + _COST_OF_A_FILE) > MOST_BYTES:
                left_out += 1
            else:
                yield file
        if left_out:
            self.unread.append(f"{counted(left_out, 'more file')}, since the change is too large")

    def _code_file(self, file: FileDiff) -> CodeFile:
        after = parse(file.path, file.after or b"")
        added = frozenset(number for number, _ in file.numbered_additions())
        broken = [lines[0] for lines in after.errors if not added.isdisjoint(lines)]
        if broken and not paths.is_sample(file.path):
            self.unread.append(f"{inert_line(file.path)}:{broken[0]} could not be parsed")
        return CodeFile(file.path, parse(file.path, self._before.get(file.path, b"")), after, added)


def read_change(files: Sequence[FileDiff]) -> ParsedChange:
    return _read_change(tuple(files))


def changed_tests(files: Sequence[FileDiff]) -> list[ChangedTest]:
    """The new and edited tests. One that is only moved, renamed or laid out anew is neither."""
    pairs = read_change(files).edited_tests
    return [ChangedTest(new.found, old is None) for old, new in pairs if new]


def changed_names(files: Sequence[FileDiff]) -> set[str]:
    """The names by which a test would call the product's new and edited functions."""
    return set(read_change(files).subjects)


def renames_in(files: Sequence[FileDiff]) -> Renames:
    change = read_change(files)
    was = {new: old for old, new in change.renames.names.items()}
    places = [
        ((old.found.path, was.get(old.found.name, old.found.name)), new.found[:2])
        for old, new in change.tests
        if old and new
    ]
    return replace(change.renames, tests={old: new for old, new in places if old != new})


@lru_cache(maxsize=1)
def _read_change(files: tuple[FileDiff, ...]) -> ParsedChange:
    return ParsedChange(files)


def _by_name(files: Sequence[CodeFile]) -> dict[str, list[Node]]:
    names = (name for file in files for name in file.after.root.find("name", "characters"))
    return grouped(names, lambda name: name.text)


def _substance(test: ParsedTest) -> Hashable:
    """What a test does, whatever it is called."""
    if test.node is None:
        return "".join(test.text.replace(test.found.name, "").split())
    if test.function and test.node.tree.is_python:
        parts = [*code.decorators(test.function), *test.function.children[1:]]
    else:
        parts = [test.node.children[0], *code.arguments(test.node)[1:]]
    return tuple(part.digest for part in parts if part.kind != "type")


def _pair_tests(old: list[ParsedTest], new: list[ParsedTest]) -> list[PairedTests]:
    keys: tuple[Callable[[ParsedTest], Hashable], ...] = (
        lambda test: (test.found[:3], _substance(test)),
        lambda test: test.found[:3],
        _substance,
        lambda test: test.found[:2],
        lambda test: test.found[1:3],
    )
    pairs = []
    for key in keys:
        waiting: dict[Hashable, list[ParsedTest]] = {}
        for test in new:
            waiting.setdefault(key(test), []).append(test)
        matched = [(test, same.pop(0)) for test in old if (same := waiting.get(key(test)))]
        pairs += matched
        old, new = _unmatched(old, new, matched)
    matched = pair_similar(old, new, lambda test: test.text.split(), 0.6)
    old, new = _unmatched(old, new, matched)
    return [
        *(PairedTests(a, b) for a, b in pairs + matched),
        *(PairedTests(test, None) for test in old),
        *(PairedTests(None, test) for test in new),
    ]


def _unmatched(
    old: list[ParsedTest], new: list[ParsedTest], pairs: list[tuple[ParsedTest, ParsedTest]]
) -> tuple[list[ParsedTest], list[ParsedTest]]:
    taken = {id(test) for pair in pairs for test in pair}
    return [t for t in old if id(t) not in taken], [t for t in new if id(t) not in taken]
