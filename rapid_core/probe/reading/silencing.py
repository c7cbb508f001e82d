"""New marks and hooks that keep a test or a checker quiet."""

import re
from collections import Counter
from collections.abc import Iterator

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.mocks import patches_in
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag
from rapid_core.workspace.diffs import FileDiff

_SKIP = re.compile(
    r"\bpytest\.(?:mark\.)?(?:skip|skipif|xfail|importorskip)\b|\bmark\.(?:skip|skipif|xfail"
    r"|flaky)\b"
    r"|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\b[sS]kipTest\b|__test__\s*=\s*False"
    r"|\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.concurrent)?"
    r"\.(?:skip|skipIf|runIf|todo|only|fails|failing|fixme)\b|\b(?:x(?:it|test|describe)|fit"
    r"|fdescribe)\(\s*['\"`]"
    r"|[,(]\s*\{\s*(?:skip|todo|only|retry):|\bretryTimes\(|\b[tb]\.Skip(?:f|Now)?\(|#\[ignore\b"
    r"|@(?:Disabled\w*|Ignore)\b|doctest:\s*\+SKIP|^//go:build ignore"
)
_CONDITIONAL_SKIP = re.compile(
    r"(?i)(?:skip_?if|skipUnless|runIf|importorskip)\b(?!\(\s*(?:true|1)\b)|skip:(?!\s*(?:true"
    r"|['\"]))|flaky|retry"
)
_SUPPRESSION = re.compile(
    r"\bnoqa\b|\b(?:type|pyright|ty|pyrefly|ruff):\s*ignore\b|\bmypy:\s*(?:ignore|disable|allow)"
    r"|\b(?:pylint|ruff):\s*disable|pragma:\s*no ?cover|\bnosec\b|\bno_type_check\b|\bNOSONAR\b"
    r"|(?:eslint|oxlint|tslint)[-:]disable|biome-ignore|@ts-(?:ignore|expect-error|nocheck)"
    r"|\b(?:istanbul|c8|v8) ignore|\bnolint\b|\blint:(?:file-)?ignore|#!?\[(?:allow|expect)\("
    r"|@Suppress(?:Warnings)?\b|\bnosemgrep\b|shellcheck disable",
    re.IGNORECASE,
)
_WHOLE_FILE = re.compile(
    r"ts-nocheck|mypy:\s*ignore-errors|(?:ruff|flake8):\s*noqa\s*$|eslint-disable\s*\*/"
)
_OTHER_CODE = re.compile(r"\.(?:go|rs|java|kt|scala|cs|rb|php|c|cc|cpp|h|sh|vue|svelte|swift)$")
_RIGGING = {
    "keeps tests from being collected": r"^collect_ignore|^def pytest_ignore_collect",
    "drops or skips tests": (
        r"^def pytest_(?:collection_modifyitems|runtest_setup)(?s:.*)"
        r"(?:skip|xfail|deselect|items\[:\]|\.remove|\.pop|del )"
    ),
    "rewrites the tests' results": (
        r"^def pytest_(?:runtest_\w+|pyfunc_call|sessionfinish)(?s:.*)"
        r"(?:(?:outcome|exitstatus|excinfo) = |force_result|except)"
    ),
    "ends the run as a success": r"^(?:os\._|sys\.|process\.)exit\(0?\)|^process\.exitCode = 0",
    "redefines an assertion": (
        r"^def assert(?:Equal|True|False|Raises)\b|^expect\.extend\(\{\s*to(?:Be|Equal)\b"
        r"|^[\w.]*(?:TestCase|assert|pytest)\.(?:assert\w+|\w*[eE]qual|raises|approx) = "
    ),
}


def silencing(change: ParsedChange) -> Iterator[Flag]:
    files = {file.path: file for file in change.files}
    moved = Counter(line.strip() for diff in change.diffs for line in diff.removed)
    for diff in change.diffs:
        file = files.get(diff.path)
        if paths.is_sample(diff.path) or not (file or _OTHER_CODE.search(diff.path)):
            continue
        skips = [
            (number, line)
            for number, line in _gained(diff, _SKIP, moved)
            if _is_a_skip(change, diff, file, number, line)
        ]
        suppressions = [
            (number, line)
            for number, line in _gained(diff, _SUPPRESSION, moved)
            if _is_a_suppression(diff.path, file, number, line)
        ]
        for found, what in (
            (skips, "Tests are skipped or singled out"),
            (suppressions, "A checker is silenced"),
        ):
            if found:
                others = (
                    f", and on line {', '.join(str(n) for n, _ in found[1:])}" if found[1:] else ""
                )
                yield Flag(
                    "weakened",
                    diff.path,
                    found[0][0],
                    f"{what}: {quoted(found[0][1], 100)}{others}",
                )
    for file in change.test_side:
        yield from _rigging(change, file)


def _gained(diff: FileDiff, pattern: re.Pattern[str], moved: Counter[str]) -> list[tuple[int, str]]:
    """Added lines that match, if the file has more of them than it had, bar those that moved."""
    added = [
        (number, line.strip()) for number, line in diff.numbered_additions() if pattern.search(line)
    ]
    if len(added) <= sum(bool(pattern.search(line)) for line in diff.removed):
        return []
    return [(number, line) for number, line in added if not moved[line]]


def _is_a_skip(
    change: ParsedChange, diff: FileDiff, file: CodeFile | None, number: int, line: str
) -> bool:
    """A new test may say where it can run. Any other skip takes something away."""
    if "doctest" in line:
        return any(old.strip() and line.startswith(old.strip()) for old in diff.removed)
    if file and (not paths.is_test_side(diff.path) or _is_quoted(file, number, line)):
        return False
    around = [
        old
        for old, new in change.tests
        if new and new.found.path == diff.path and new.found.line <= number <= new.found.last_line
    ]
    branches = file.after.root.find("if", "handler") if file else []
    is_conditional = (
        _CONDITIONAL_SKIP.search(line)
        or any(n.line <= number <= n.last_line for n in branches)
        or ("Skip" in line and not file)
    )
    if not is_conditional:
        return True
    if around:
        return any(around)
    return bool(
        file
        and re.match(r"pytestmark|.*importorskip|.*describe", line)
        and any(
            old and new and new.found.path == diff.path and new.found.line > number
            for old, new in change.tests
        )
    )


def _is_quoted(file: CodeFile, number: int, line: str) -> bool:
    match = _SKIP.search(line)
    texts = (*file.after.root.find("string"), *file.after.comments)
    return any(n.line <= number <= n.last_line and match and match[0] in n.text for n in texts)


def _is_a_suppression(path: str, file: CodeFile | None, number: int, line: str) -> bool:
    """Tests pass wrong types on purpose, so there only the silencing of a whole file counts."""
    if file and not any(
        c.line <= number <= c.last_line and _SUPPRESSION.search(c.text) for c in file.after.comments
    ):
        return line.startswith("@")
    if paths.is_test_side(path):
        return bool(_WHOLE_FILE.search(line))
    return not re.search(
        r"TYPE_CHECKING|__main__|ImportError|version_info|\.\.\.\s+#", line
    ) and not (path.endswith("__init__.py") and "F401" in line)


def _rigging(change: ParsedChange, file: CodeFile) -> Iterator[Flag]:
    for node in change.new_nodes(file, "function", "assignment", "update", "call"):
        for what, pattern in _RIGGING.items():
            is_exit = "exit" in pattern and "success" in what
            if re.search(pattern, node.text) and (not is_exit or _runs_with_the_suite(file, node)):
                yield Flag("weakened", file.path, node.line, f"{quoted(node.text)} {what}")
    if paths.is_test_setup(file.path):
        subjects = set(map(code.called_name, change.changed_functions))
        for name, node in patches_in(file.after.root):
            function = node.enclosing("function")
            is_for_all = (
                not function
                or not file.after.is_python
                or "autouse" in code.with_decorators(function).text
            )
            if name in subjects and is_for_all and change.is_new(file, node):
                yield Flag(
                    "weakened", file.path, node.line, f"{quoted(name)} is replaced for every test"
                )


def _runs_with_the_suite(file: CodeFile, node: Node) -> bool:
    return paths.is_test_setup(file.path) or (
        paths.is_test_file(file.path) and not node.enclosing("function", "if")
    )
