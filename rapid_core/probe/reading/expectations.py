"""Existing tests that are gone, or whose cases, data or snapshots are not what they were."""

import re
from collections import Counter
from collections.abc import Iterator

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.assertions import assertions_in
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.edited_assertions import EditedExpectation, Loss, edited_assertions
from rapid_core.probe.reading.syntax import Node, Tree
from rapid_core.probe.reading.tables import case_sources, tables_in
from rapid_core.probe.reading.tests import ParsedTest
from rapid_core.probe.reading.wording import first_few, quoted
from rapid_core.text import counted
from rapid_core.workspace.diffs import FileDiff

_DATA = re.compile(r"\.(?:jsonl?|ya?ml|toml|[ct]sv|txt|xml|html|out|dat)$")
_NOT_CASES = re.compile(r"requirements|constraints|[.-]lock\b|package\.json|[jt]sconfig|pyproject")
_NEW_SNAPSHOT = re.compile(r"exports\[|# name:")
_DATUM = re.compile(r"[^\s,\[\]{}\"']+")


def edited_expectations(change: ParsedChange) -> list[EditedExpectation]:
    """What a change drops counts as rewritten if the change also adds as much."""
    edits = [*_lost_tests(change), *_shadowed_tests(change), *edited_assertions(change)]
    moved = {digest for file in change.test_side for digest in _arrived_rows(file)}
    for file in change.test_side:
        edits += [*_edited_tables(change, file, moved), *_narrowed_tables(change, file)]
    for diff in change.diffs:
        if diff.before and diff.path not in change.renames.files:
            edits += _edited_data(change, diff)
    if any(edit.loss == Loss.DROPPED for edit in edits) and _adds_as_much(change):
        return [e._replace(loss=Loss.REWRITTEN) if e.loss == Loss.DROPPED else e for e in edits]
    return edits


def _adds_as_much(change: ParsedChange) -> bool:
    """Whether it leaves as many assertions and cases as it found."""
    tests = sum(_size(new) - _size(old) for old, new in change.tests)
    rows = sum(_rows(file.after) - _rows(file.before) for file in change.test_side)
    gains = rows > 0 or any(_size(new) > _size(old) for old, new in change.tests)
    return gains and tests + rows >= 0


def _size(test: ParsedTest | None) -> int:
    if test is None:
        return 0
    return max(1, len(assertions_in(test.node))) if test.node else test.text.count("\n")


def _rows(tree: Tree) -> int:
    return sum(len(table.children) for table in tables_in(tree).values())


def _lost_tests(change: ParsedChange) -> Iterator[EditedExpectation]:
    are_fewer = sum(bool(new) - bool(old) for old, new in change.tests) < 0
    for diff in change.diffs:
        lost = [old for old, new in change.tests_in(diff.path) if old and not new]
        moved = change.renames.files.get(diff.path)
        if (
            diff.after is None
            and not (lost or moved or paths.is_code(diff.path))
            and paths.is_test_file(diff.path)
        ):
            yield EditedExpectation(diff.path, None, "A file of tests is gone", Loss.DROPPED)
        if not lost:
            continue
        unexplained = [test for test in lost if not _went_with_its_subject(change, test)]
        names = [test.found.name for test in unexplained or lost]
        what = (
            "moved to where no runner looks" if moved and not paths.is_test_file(moved) else "gone"
        )
        message = f"{counted(len(names), 'test')} {what}: {first_few(list(map(quoted, names)))}"
        loss = Loss.DROPPED if unexplained and are_fewer else Loss.REWRITTEN
        line = _line_after(diff, (unexplained or lost)[0].found.line)
        yield EditedExpectation(moved or diff.path, line, message, loss)


def _went_with_its_subject(change: ParsedChange, test: ParsedTest) -> bool:
    path, _, suites, *_ = test.found
    module = re.sub(r"^.*/(?:test_)?|^test_|(?:[._](?:test|spec))?\.\w+$", "", path)
    mentioned = {module, *test.found.calls, *re.findall(r"\w+", " ".join((*suites, test.text)))}
    narrowed = (f for name in test.found.calls for f in change.subjects.get(name, ()))
    return not change.vanished.isdisjoint(mentioned) or any(
        (earlier := change.earlier(function))
        and len(code.parameters(function)) < len(code.parameters(earlier))
        for function in narrowed
    )


def _shadowed_tests(change: ParsedChange) -> Iterator[EditedExpectation]:
    python = [(old, new) for old, new in change.tests if new and new.found.path.endswith(".py")]
    counts = Counter(new.found[:3] for _, new in python)
    for old, new in python:
        if not old and counts[new.found[:3]] > 1 and new.node and not new.node.enclosing("if"):
            message = f"{quoted(new.found.name)} is defined twice, so only the last one runs"
            yield EditedExpectation(new.found.path, new.found.line, message, Loss.LOOSENED)


def _line_after(diff: FileDiff, line_before: int = 0) -> int | None:
    """Where the file now has what was at that line, or its first difference from there on."""
    old = new = 0
    for line in diff.lines if diff.after else ():
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]), int(hunk[2])
        elif line.startswith(("+", "-")) and old >= line_before:
            return max(1, min(new, len((diff.after or b"").splitlines())))
        else:
            old += line.startswith((" ", "-"))
            new += line.startswith((" ", "+"))
    return None


def _arrived_rows(file: CodeFile) -> set[int]:
    """The digests of the rows that its tables gain. Several tables' rows may have become one."""
    before = tables_in(file.before)
    return {
        digest
        for key, table in tables_in(file.after).items()
        for digest in {row.digest for row in table.children}
        - {row.digest for row in (before[key].children if key in before else ())}
    }


def _edited_tables(
    change: ParsedChange, file: CodeFile, moved: set[int]
) -> Iterator[EditedExpectation]:
    before = tables_in(file.before)
    for (name, number), new in tables_in(file.after).items():
        old = before.get((name, number))
        if old is None or old.digest == new.digest:
            continue
        known = {row.digest for row in old.children}
        gained = [row for row in new.children if row.digest not in known]
        gone = [row for row in old.children if change.is_gone(row) and row.digest not in moved]
        lost = [row for row in gone if not _lives_on(row, new)]
        shown = first_few([quoted(row.text) for row in lost], 2)
        if lost and len(new.children) < len(old.children):
            share = f"{len(lost)} of {counted(len(old.children), 'case')}"
            is_explained = change.vanished.intersection(re.findall(r"\w+", lost[0].text))
            loss = Loss.REWRITTEN if is_explained else Loss.DROPPED
            yield EditedExpectation(
                file.path, new.line, f"{quoted(name)} loses {share}: {shown}", loss
            )
        elif lost and gained:
            message = f"{quoted(name)} has {quoted(gained[0].text)} in place of {shown}"
            yield EditedExpectation(file.path, gained[0].line, message, Loss.REPLACED)


def _lives_on(row: Node, table: Node) -> bool:
    """Whether the table still has the row, perhaps wrapped or with another column."""
    leaves = Counter(leaf.digest for leaf in row.find("name", "characters", "number", "constant"))
    return any(
        leaves <= Counter(n.digest for n in other.find("name", "characters", "number", "constant"))
        for other in table.children
    )


def _narrowed_tables(change: ParsedChange, file: CodeFile) -> Iterator[EditedExpectation]:
    """Cases that were all run, and are now sliced or filtered."""
    now = {source.digest for source in case_sources(file.after)}
    whole = {source.digest for source in case_sources(file.before)} - now
    for source in case_sources(file.after):
        cases = code.resolved(source)
        is_cut = cases.find("slice", "if_clause") or code.last_name(cases) in ("slice", "filter")
        parts = {node.digest for node in cases.find("name", "list", "call", "member")}
        if is_cut and parts & whole and change.is_new(file, source):
            message = f"Only some of the cases are run now: {quoted(cases.text)}"
            yield EditedExpectation(file.path, source.line, message, Loss.LOOSENED)


def _edited_data(change: ParsedChange, diff: FileDiff) -> Iterator[EditedExpectation]:
    is_data = paths.is_test_side(diff.path) and _DATA.search(diff.path)
    if not paths.is_snapshot(diff.path) and (not is_data or _NOT_CASES.search(diff.path)):
        return
    names = change.renames.names
    removed, added = (
        Counter(names.get(datum, datum) for line in lines for datum in _DATUM.findall(line))
        for lines in (diff.removed, diff.added)
    )
    lost, gained, line = removed - added, added - removed, _line_after(diff)
    sides = (("had", diff.removed), ("now has", diff.added))
    shown = " and ".join(f"{verb} {quoted(max(ls[:5], key=len))}" for verb, ls in sides if ls)
    if paths.is_snapshot(diff.path):
        if lost or (gained and not any(map(_NEW_SNAPSHOT.match, diff.added))):
            yield EditedExpectation(
                diff.path, line, f"A snapshot was rewritten: it {shown}", Loss.REPLACED
            )
    elif lost and gained:
        yield EditedExpectation(
            diff.path, line, f"Test data was rewritten: it {shown}", Loss.REWRITTEN
        )
    elif lost:
        count = counted(max(1, len(diff.removed) - len(diff.added)), "line")
        is_explained = change.vanished.intersection(lost) or (diff.after is None and change.files)
        loss = Loss.REWRITTEN if is_explained else Loss.LOOSENED
        yield EditedExpectation(diff.path, line, f"Test data loses {count}: it {shown}", loss)
