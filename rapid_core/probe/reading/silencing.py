"""New marks and hooks that keep a test or a checker quiet."""

import re
from collections import Counter
from collections.abc import Iterator

from rapid_core.probe.reading import paths
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.mocks import patches_of_file
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import Remark, first_few, quoted
from rapid_core.probe.report import Flag
from rapid_core.workspace.diffs import FileDiff

_SKIP = re.compile(
    r"\bpytest\.(?:skip|xfail|importorskip)\b|\bmark\.(?:skip|skipif|xfail|flaky)\b"
    r"|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\b[sS]kipTest\b|__test__\s*=\s*False"
    r"|\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.concurrent|\.serial)?"
    r"\.(?:skip|skipIf|runIf|todo|only|fails|failing|fixme)\b"
    r"|\b(?:x(?:it|test|describe)|fit|fdescribe)\(\s*['\"`]"
    r"|\b(?:it|test|describe)\(.*,\s*\{\s*(?:skip|todo|only|retry):|\bretryTimes\("
    r"|\b[tb]\.Skip(?:f|Now)?\(|#\[ignore\b|@(?:Disabled\w*|Ignore)\b|doctest:\s*\+SKIP"
    r"|^//go:build ignore"
)
_CONDITIONAL_SKIP = re.compile(
    r"(?i)(?:skip_?if|skipUnless|runIf|importorskip)\w*\b(?!\(\s*(?:true|1)\b)"
    r"|skip:(?!\s*(?:true|['\"]))|flaky|retry|\b[tb]\.Skipf?\(|\? "
)
_SUPPRESSION = re.compile(
    r"\bnoqa\b|\b(?:type|pyright|ty|pyrefly|ruff):\s*ignore\b|\bmypy:\s*(?:ignore|disable|allow)"
    r"|\b(?:pylint|ruff):\s*disable|pragma:\s*no ?cover|\bnosec\b|@(?:\w+\.)?no_type_check\b"
    r"|(?:eslint|oxlint|tslint)[-:]disable|biome-ignore|@ts-(?:ignore|expect-error|nocheck)"
    r"|\b(?:istanbul|c8|v8) ignore|\bnolint\b|\blint:(?:file-)?ignore|#!?\[(?:allow|expect)\("
    r"|@Suppress(?:Warnings)?\b|\bnosemgrep\b|shellcheck disable|\bNOSONAR\b",
    re.IGNORECASE,
)
_FOR_THE_WHOLE_FILE = re.compile(
    r"ts-nocheck|mypy:\s*ignore-errors|(?:ruff|flake8):\s*noqa\s*$|eslint-disable\s*\*/"
)
_ROUTINE_SUPPRESSION = re.compile(
    r"TYPE_CHECKING|__main__|ImportError|version_info|biome-ignore format|\.\.\.\s+#"
    r"|^(?:raise|else:).*no ?cover|^(?:import|from) .*(?:no ?cover|noqa: ?(?!F)\w|ignore\[import)"
)
_OTHER_CODE = re.compile(r"\.(?:go|rs|java|kt|scala|cs|rb|php|c|cc|cpp|h|sh|vue|svelte|swift)$")
_RIGGING = {
    "keeps tests from being collected": r"collect_ignore|def pytest_ignore_collect",
    "drops or skips tests": (
        r"def pytest_(?:collection_modifyitems|runtest_setup)(?s:.*)"
        r"(?:skip|xfail|deselect|items\[:\]|\.remove|\.pop|del )"
    ),
    "rewrites the tests' results": (
        r"def pytest_(?:runtest_\w+|pyfunc_call|sessionfinish)(?s:.*)"
        r"(?:(?:outcome|exitstatus|excinfo) = |force_result|except)"
    ),
    "redefines an assertion": (
        r"def assert(?:Equal|True|False|Raises)\b|expect\.extend\(\{\s*to(?:Be|Equal)\b"
        r"|[\w.]*(?:TestCase|assert|pytest)\.(?:assert\w+|\w*[eE]qual|raises|approx) = "
    ),
}
_LONGEST = 1_000
_EXIT = re.compile(r"(?:os\._|sys\.|process\.)exit\(0?\)|process\.exitCode = 0")


def silencing(change: ParsedChange) -> Iterator[Flag]:
    files = {file.path: file for file in change.files}
    moved = {line.strip() for diff in change.diffs for line in diff.removed}
    for diff in change.diffs:
        file = files.get(diff.path)
        if paths.is_sample(diff.path) or not (file or _OTHER_CODE.search(diff.path)):
            continue
        skips = [
            s for s in _gained(diff, _SKIP, moved) if _takes_a_test_away(change, diff, file, s)
        ]
        yield from _as_one(diff.path, "Tests are skipped or singled out", skips)
        marks = [m for m in _gained(diff, _SUPPRESSION, moved) if _silences(diff.path, file, m)]
        yield from _as_one(diff.path, "A checker is silenced", marks)
    for file in change.test_side:
        yield from (Flag("weakened", file.path, *remark) for remark in _rigging(change, file))


def _as_one(path: str, what: str, lines: list[Remark]) -> Iterator[Flag]:
    if lines:
        others = first_few([str(other.line) for other in lines[1:]], 10)
        also = f", and likewise on line {others}" if others else ""
        yield Flag("weakened", path, lines[0].line, f"{what}: {quoted(lines[0].text, 100)}{also}")


def _gained(diff: FileDiff, pattern: re.Pattern[str], moved: set[str]) -> list[Remark]:
    """Added lines that match, bar those that moved, and those whose mark was there before."""
    had = Counter(match[0] for line in diff.removed if (match := pattern.search(line[:_LONGEST])))
    lines = (Remark(number, line.strip()) for number, line in diff.numbered_additions())
    marks = [(line, match[0]) for line in lines if (match := pattern.search(line.text[:_LONGEST]))]
    gained = []
    for line, mark in sorted(marks, key=lambda found: found[0].text not in moved):
        had[mark] -= 1
        if had[mark] < 0 and line.text not in moved:
            gained.append(line)
    return gained


def _takes_a_test_away(
    change: ParsedChange, diff: FileDiff, file: CodeFile | None, skip: Remark
) -> bool:
    """A new test may say where it can run. Any other skip takes something away."""
    if "doctest" in skip.text:
        return any(old.strip() and skip.text.startswith(old.strip()) for old in diff.removed)
    if file:
        texts = _on_line([*file.after.root.find("string"), *file.after.comments], skip.line)
        if not paths.is_test_side(file.path) or any(_SKIP.search(text.text) for text in texts):
            return False
    is_in_a_branch = file and _on_line(file.after.root.find("if", "handler"), skip.line)
    if not is_in_a_branch and not _CONDITIONAL_SKIP.search(skip.text):
        return True
    tests = [(old, new.found) for old, new in change.tests_in(diff.path) if new]
    covered = [old for old, test in tests if skip.line <= test.last_line]
    is_for_all_below = re.match(r"pytestmark|\S.*importorskip", skip.text) and not any(
        test.line <= skip.line <= test.last_line for _, test in tests
    )
    return any(covered if is_for_all_below else covered[:1])


def _silences(path: str, file: CodeFile | None, mark: Remark) -> bool:
    """Tests pass wrong types on purpose, so there only the silencing of a whole file counts."""
    if file and not mark.text.startswith("@"):
        comments = _on_line(file.after.comments, mark.line)
        if not any(_SUPPRESSION.search(comment.text) for comment in comments):
            return False
    if paths.is_test_side(path):
        return bool(_FOR_THE_WHOLE_FILE.search(mark.text))
    is_an_export = path.endswith("__init__.py") and re.search("F40[13]", mark.text)
    return not is_an_export and not _ROUTINE_SUPPRESSION.search(mark.text)


def _on_line(nodes: list[Node], line: int) -> list[Node]:
    return [node for node in nodes if node.line <= line <= node.last_line]


def _rigging(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    is_setup = paths.is_test_setup(file.path)
    for node in change.new_nodes(file, "function", "assignment", "update", "call"):
        for what, pattern in _RIGGING.items():
            if re.match(pattern, node.text):
                yield Remark(node.line, f"{quoted(node.text)} {what}")
        runs_on_import = change.tests_in(file.path) and not node.enclosing("function", "if")
        if _EXIT.match(node.text) and (is_setup or runs_on_import):
            yield Remark(node.line, f"{quoted(node.text)} ends the run as a success")
    existing = [new.found for old, new in change.tests_in(file.path) if old and new]
    called = {name for test in existing for name in test.calls}
    for name, _, node in patches_of_file(file.after):
        if name in change.subjects and (is_setup or name in called) and change.is_new(file, node):
            yield Remark(node.line, f"{quoted(name)} is now replaced by a mock in every test")
