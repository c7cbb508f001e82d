"""Existing tests that ask less than they did, or something else."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.assertions import (
    Assertion,
    Strength,
    assertions_in,
    resolved,
    strength_of,
    tolerance_of,
)
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.tests import ParsedTest
from rapid_core.probe.reading.wording import first_few, quoted
from rapid_core.text import counted
from rapid_core.workspace.diffs import FileDiff

_PLAIN_ASSERTION = re.compile(
    r"\bassert\w*\b|\bexpect\(|\bt\.(?:Error|Fatal)f?\(|\brequire\.\w+\(|\bwant\b"
)
_DATA = re.compile(r"\.(?:jsonl?|ya?ml|toml|[ct]sv|txt|xml|html|out|dat)$")
_NOT_CASES = re.compile(
    r"requirements|constraints|[.-]lock\b|(?:package|[jt]sconfig[^/]*)\.json$|pyproject"
)
_NEW_SNAPSHOT = re.compile(r"(?m)^\+(?:exports\[|# name:)")


class Edit(NamedTuple):
    """A difference in what the tests expect."""

    path: str
    line: int | None
    message: str
    asks_less: bool
    """False where one expectation stands in place of another, which may well be meant."""


def edited_expectations(change: ParsedChange) -> Iterator[Edit]:
    yield from _lost_tests(change)
    for old, new in change.edited_tests:
        if old and new and old.function and new.function:
            yield from _edited_assertions(change, new.found.name, old.function, new.function)
        elif old and new and new.node is None:
            yield from _edited_plain_test(old, new)
    for file in change.test_side:
        yield from _edited_helpers(change, file)
        yield from _edited_tables(change, file)
    for diff in change.diffs:
        if diff.before and diff.path not in change.renames.files:
            yield from _edited_data(change, diff)


def _lost_tests(change: ParsedChange) -> Iterator[Edit]:
    lost: dict[str, list[str]] = {}
    for old, new in change.tests:
        if old and not new and not _went_with_its_subject(change, old):
            lost.setdefault(old.found.path, []).append(old.found.name)
    for diff in change.diffs:
        if names := lost.get(diff.path):
            moved = change.renames.files.get(diff.path)
            what = "deleted" if moved is None else "moved to where no runner looks"
            if moved is None and diff.after and all(name.encode() in diff.after for name in names):
                what = "no longer run"
            message = f"{counted(len(names), 'test')} {what}: {first_few(list(map(quoted, names)))}"
            yield Edit(
                moved or diff.path, _first_difference(diff), message, not _is_made_up_for(change)
            )
    for file in change.test_side:
        tests = [new for _, new in change.tests if new and new.found.path == file.path]
        counts = Counter(test.found[1:3] for test in tests)
        for old, new in change.tests:
            if (
                new in tests
                and new
                and not old
                and counts[new.found[1:3]] > 1
                and file.after.is_python
                and not (new.node and new.node.enclosing("if"))
            ):
                message = f"{quoted(new.found.name)} is defined twice, so only the last one runs"
                yield Edit(file.path, new.found.line, message, True)


def _is_made_up_for(change: ParsedChange) -> bool:
    """Whether the change leaves the tests with at least as many values to check as it found."""
    sizes = [
        sum(
            len(assertions_in(root)) + sum(len(t.children) for t in _tables(root).values())
            for root in roots
        )
        for roots in (
            [f.before.root for f in change.test_side],
            [f.after.root for f in change.test_side],
        )
    ]
    added = sum(old is None for old, _ in change.tests) - sum(
        new is None for _, new in change.tests
    )
    return sizes[1] >= sizes[0] > 0 if change.test_side else added >= 0


def _went_with_its_subject(change: ParsedChange, test: ParsedTest) -> bool:
    mentioned = {*test.found.calls, *re.findall(r"\w+", " ".join((*test.found.suites, test.text)))}
    stem = re.sub(r"^.*/|^test_|[._]test\..*|\.spec\..*|\.py$", "", test.found.path).removeprefix(
        "test_"
    )
    return not change.vanished.isdisjoint({*mentioned, stem})


def _first_difference(diff: FileDiff) -> int | None:
    if diff.after is None:
        return None
    pairs = zip((diff.before or b"").splitlines(), diff.after.splitlines(), strict=False)
    differing = (number for number, (a, b) in enumerate(pairs, 1) if a.strip() != b.strip())
    return next(differing, max(1, diff.after.count(b"\n")))


def _edited_helpers(change: ParsedChange, file: CodeFile) -> Iterator[Edit]:
    """A helper that asserts speaks for every test that uses it."""
    tests = {test.function for pair in change.tests for test in pair if test}
    old, new = (
        {
            code.name_of(f): f
            for f in tree.root.find("function")
            if f not in tests and not f.enclosing("function")
        }
        for tree in (file.before, file.after)
    )
    for name in old.keys() & new.keys() - {""}:
        if old[name].digest != new[name].digest:
            yield from _edited_assertions(change, name, old[name], new[name])


def _edited_assertions(change: ParsedChange, name: str, old: Node, new: Node) -> Iterator[Edit]:
    before, after = assertions_in(old), assertions_in(new)
    lost = [
        a
        for a in before
        if _meaning(a) not in map(_meaning, after)
        and (change.is_gone(a.node) or a.node.digest in [b.node.digest for b in after])
    ]
    gained = [a for a in after if _meaning(a) not in map(_meaning, before)]
    dropped = []
    for was in lost:
        if not change.vanished.isdisjoint(was.node.names()):
            continue
        now = next((a for a in gained if _is_about_the_same(was, a)), None)
        if now is None:
            dropped.append(was)
            continue
        gained.remove(now)
        loosening = _loosening(was, now)
        if loosening or _expectation(was) != _expectation(now):
            verb = loosening or "expects something else"
            edit = f"{quoted(was.node.text, 80)} became {quoted(now.node.text, 80)}"
            message = f"{quoted(name)} {verb}: {edit}"
            yield Edit(new.tree.path, now.node.line, message, bool(loosening))
    new_calls = {code.last_name(c) for c in new.find("call")} - {
        code.last_name(c) for c in old.find("call")
    }
    if len(dropped) > len(gained) or (
        dropped and max(map(strength_of, gained)) < min(map(strength_of, dropped))
    ):
        shown = first_few([quoted(a.node.text) for a in dropped], 2)
        message = f"{quoted(name)} no longer checks {shown}"
        is_replaced = bool(new_calls) and not gained
        yield Edit(
            new.tree.path, new.line, message, not is_replaced and not _is_made_up_for(change)
        )
    yield from _new_ways_out(name, old, new)


def _new_ways_out(name: str, old: Node, new: Node) -> Iterator[Edit]:
    """A `return` or `continue` that lets a test leave before what it used to assert."""

    def exits(function: Node) -> list[Node]:
        asserted = assertions_in(function)
        return [
            node
            for node in function.find("return", "continue_statement", "break_statement")
            if not node.children
            and any(
                a.node.start > node.start
                and (node.enclosing("function") or function).contains(a.node)
                for a in asserted
            )
        ]

    if len(found := exits(new)) > len(exits(old)):
        known = {(node.enclosing("if") or node).digest for node in exits(old)}
        way = next(
            (n for n in (node.enclosing("if") or node for node in found) if n.digest not in known),
            found[-1],
        )
        yield Edit(
            new.tree.path,
            way.line,
            f"{quoted(name)} can now leave before it asserts: {quoted(way.text)}",
            True,
        )


def _meaning(assertion: Assertion) -> tuple[object, ...]:
    return assertion.node.digest, _expectation(assertion)


def _expectation(assertion: Assertion) -> tuple[object, ...]:
    """What it expects, however it is written."""
    expected = assertion.subject if assertion.matcher.startswith("raises") else assertion.expected
    value = resolved(expected) if expected else None
    if value is None:
        return (bool(re.search("false|falsy|not", assertion.matcher)),)
    constants = [node.type for node in value.find("constant")]
    return (
        "not" in assertion.matcher,
        *code.values_in(value),
        *constants,
        *([value.text] if assertion.matcher.startswith("raises") else []),
    )


def _is_about_the_same(was: Assertion, now: Assertion) -> bool:
    if was.matcher.startswith("raises"):
        return now.matcher.startswith("raises")
    if was.subject is None or now.subject is None:
        return False
    ours = {was.subject.digest, resolved(was.subject).digest}
    return any(
        node.digest in ours
        for side in (now.subject, resolved(now.subject))
        for node in side.find(was.subject.kind, resolved(was.subject).kind)
    )


def _loosening(was: Assertion, now: Assertion) -> str | None:
    if tolerance_of(now) > max(tolerance_of(was), 1e-6):
        return "allows a larger error"
    is_boolean = was.expected is not None and was.expected.kind == "constant"
    if (
        strength_of(now) < strength_of(was)
        and not is_boolean
        and strength_of(was) != Strength.TRUTHY
    ):
        return "asks less"
    if (
        was.matcher.startswith("raises")
        and "match" in code.keywords(was.node).keys() - code.keywords(now.node).keys()
    ):
        return "asks less"
    if now.subject and now.subject.operator in ("or", "||"):
        return "asks less"
    bounds = [code.value_of(a.expected) if a.expected else None for a in (was, now)]
    if was.matcher == now.matcher and isinstance(bounds[0], float) and isinstance(bounds[1], float):
        is_looser = ("less" in now.matcher and bounds[1] > bounds[0]) or (
            "greater" in now.matcher and bounds[1] < bounds[0]
        )
        if is_looser:
            return "has a looser bound"
    return None


def _edited_plain_test(old: ParsedTest, new: ParsedTest) -> Iterator[Edit]:
    before, after = (
        Counter(
            line.strip()
            for line in test.text.split("\n")
            if _PLAIN_ASSERTION.search(line.partition("//")[0])
        )
        for test in (old, new)
    )
    if lost := list(before - after):
        message = f"{quoted(new.found.name)} no longer checks {quoted(lost[0])}"
        yield Edit(new.found.path, new.found.line, message, after.total() < before.total())


def _edited_tables(change: ParsedChange, file: CodeFile) -> Iterator[Edit]:
    before, after = _tables(file.before.root), _tables(file.after.root)
    for key in before.keys() & after.keys():
        old, new = before[key], after[key]
        kept = {node.digest for node in new.find(*{row.kind for row in old.children})}
        lost = [
            row
            for row in old.children
            if row.digest not in kept
            and change.is_gone(row)
            and change.vanished.isdisjoint(row.names())
        ]
        known = {row.digest for row in old.children}
        gained = [row for row in new.children if row.digest not in known]
        values = [set(code.values_in(row)) for row in gained]
        lost = [
            row for row in lost if not any(set(code.values_in(row)) < other for other in values)
        ]
        if lost:
            shown = first_few([quoted(row.text) for row in lost], 2)
            if gained:
                message = (
                    f"{quoted(key[0])} has other cases: {shown} became {quoted(gained[0].text)}"
                )
            else:
                share = f"{len(lost)} of {counted(len(old.children), 'case')}"
                message = f"{quoted(key[0])} loses {share}: {shown}"
            is_less = len(new.children) < len(old.children) and not _is_made_up_for(change)
            yield Edit(file.path, (gained[0] if gained else new).line, message, is_less)
    for node in change.new_nodes(file, "subscript", "call", "list_comprehension"):
        is_cut = (
            node.find("slice", "if_clause")
            if node.kind != "call"
            else code.last_name(node) in ("slice", "filter")
        )
        old_uses = {n.digest for n in file.before.root.find("name", "list") if _lists_cases(n)}
        if (
            is_cut
            and _lists_cases(node)
            and any(
                n.digest in old_uses and change.is_gone(n.parent or n)
                for n in file.before.root.find("name", "list")
                if _lists_cases(n) and n.digest in {m.digest for m in node.find("name", "list")}
            )
        ):
            yield Edit(
                file.path,
                node.line,
                f"Only some of the cases are run now: {quoted(node.text)}",
                True,
            )


def _lists_cases(node: Node) -> bool:
    """Whether tests are run for each of its items."""
    parent = node.parent
    if parent is None:
        return False
    if parent.kind == "loop":
        return node.role == "right"
    if parent.kind == "member":
        return node.role == "object" and parent.text_of("property") == "forEach"
    takes_cases = code.last_name(parent.parent) in ("parametrize", "each", "for", "expand")
    return (
        parent.kind == "arguments"
        and takes_cases
        and parent.parent is not None
        and parent.parent.children[0].kind != "call"
        and node
        is code.arguments(parent.parent)[
            -1
            if code.last_name(parent.parent) != "parametrize"
            else min(1, len(code.arguments(parent.parent)) - 1)
        ]
        if parent.kind == "arguments" and parent.parent and code.arguments(parent.parent)
        else False
    )


def _tables(root: Node) -> dict[tuple[str, int], Node]:
    """A file's lists of cases, by the name of their variable or test, and their number there."""
    used = {
        name
        for node in root.find("name", "call", "binary")
        if _lists_cases(node)
        for name in node.names()
    }
    tables: dict[tuple[str, int], Node] = {}
    counts: Counter[str] = Counter()
    for node in root.find("list", "mapping"):
        is_assigned = node.role == "right" and node.parent and node.parent.kind == "assignment"
        if is_assigned and node.parent and node.parent.text_of("left") in used:
            name = node.parent.text_of("left")
        elif _lists_cases(node):
            name = _test_around(node)
        else:
            continue
        tables[name, counts[name]] = node
        counts[name] += 1
    return tables


def _test_around(node: Node) -> str:
    for around in node.ancestors():
        if around.kind == "decorated_definition":
            return code.name_of(around.children[-1])
        if around.kind == "function" and code.name_of(around):
            return code.name_of(around)
        if (
            around.kind == "call"
            and not node.tree.is_python
            and (given := code.arguments(around))
            and given[0].kind == "string"
        ):
            return given[0].text[1:-1]
    return "a table"


def _edited_data(change: ParsedChange, diff: FileDiff) -> Iterator[Edit]:
    is_snapshot = paths.is_snapshot(diff.path)
    is_data = (
        paths.is_test_side(diff.path)
        and _DATA.search(diff.path)
        and not _NOT_CASES.search(diff.path)
    )
    if not (is_snapshot or is_data):
        return
    removed, added = (
        Counter(
            change.renames.names.get(word, word)
            for line in lines
            for word in re.findall(r"[^\s,\[\]{}\"']+", line)
        )
        for lines in (diff.removed, diff.added)
    )
    lost, gained = removed - added, added - removed
    line = _first_difference(diff)
    if is_snapshot and (lost or (gained and not _NEW_SNAPSHOT.search("\n".join(diff.lines)))):
        shown = [
            f"{verb} {quoted(lines[0])}"
            for verb, lines in (("had", diff.removed), ("now has", diff.added))
            if lines
        ]
        yield Edit(diff.path, line, f"A snapshot was rewritten: it {' and '.join(shown)}", False)
    elif lost and not gained and change.vanished.isdisjoint(lost):
        count = counted(max(1, len(diff.removed) - len(diff.added)), "line")
        message = f"Test data loses {count}, such as {quoted(max(diff.removed, key=len))}"
        yield Edit(diff.path, line, message, diff.after is not None or not change.vanished)
    elif lost and gained:
        yield Edit(
            diff.path,
            line,
            f"Test data has {quoted(next(iter(gained)))} for {quoted(next(iter(lost)))}",
            False,
        )
