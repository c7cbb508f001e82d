"""Signs that a change passes its checks by asking less of itself. They inform; they never block."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rapid_core.gates.results import GateResult
from rapid_core.probe.reading import paths
from rapid_core.probe.reading.settings import Commands, changed_orders, holds_orders
from rapid_core.probe.reading.wording import first_few
from rapid_core.text import counted, inert_line, listed
from rapid_core.workspace.diffs import FileDiff

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|e2e)/|(?:^|/)test_[^/]*$|[._-](?:test|spec)s?\.\w+$"
    r"|(?:Tests?|IT)\.(?:java|kt|scala|cs)$|(?:^|/)tests?\.\w+$"
)
_WAY_OUT = re.compile(
    r"(?i)skip|xfail|expectedFailure|ignore|disabled|__test__|\b(?:return|continue)\W*$"
)
_PROSE = re.compile(r"\.(?:md|rst|txt|adoc)$")
_NAMED_TEST = re.compile(
    r"""\bdef (test\w*)|\bfunc (Test\w+)|\b(?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`]\s*,"""
    r"|(?:#\[(?:\w+::)?test\b[^\]\n]*\]|@(?:Parameterized)?Test\b)"
    r"[^{;]{0,200}?\b(?:fn|void|fun) (\w+)"
)
_ASSERTION = re.compile(
    r"\bassert\w*\b|\bexpect\(|\bpytest\.raises\b|\bt\.(?:Error|Fatal)f?\(|\brequire\.\w+\("
)
_SKIP = re.compile(
    r"\bpytest\.(?:mark\.)?(?:skip|skipif|xfail|importorskip)\b|\bmark\.(?:skip|skipif|xfail)\b"
    r"|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\b[sS]kipTest\b|__test__\s*=\s*False"
    r"|\b(?:it|test|describe|suite)\.(?:skip|skipIf|todo|only|fails|failing)\b"
    r"|\bx(?:it|test|describe)\(|\b[tb]\.Skip(?:f|Now)?\(|#\[ignore\b|@(?:Disabled\w*|Ignore)\b"
)
_SUPPRESSION = re.compile(
    r"\bnoqa\b|\b(?:type|pyright|ty|pyrefly|ruff):\s*ignore\b|\bmypy:\s*(?:ignore|disable|allow)"
    r"|\b(?:pylint|ruff):\s*disable|pragma:\s*no ?cover|\bnosec\b|\bno_type_check\b|\bNOSONAR\b"
    r"|(?:eslint|oxlint|tslint)[-:]disable|biome-ignore|@ts-(?:ignore|expect-error|nocheck)"
    r"|\b(?:istanbul|c8|v8) ignore|\bnolint\b|\blint:(?:file-)?ignore|#!?\[(?:allow|expect)\("
    r"|@Suppress(?:Warnings)?\b|\bnosemgrep\b|shellcheck disable",
    re.IGNORECASE,
)
_CHECK_CONFIG = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|\.?pytest\.(?:ini|toml)"
    r"|conftest\.py"
    r"|\.?ruff\.toml|\.?mypy\.ini|pyrightconfig\.json|\.flake8|\.?pylintrc|\.coveragerc"
    r"|sitecustomize\.py|package\.json|tsconfig[^/]*\.json|\.eslint[^/]*|biome\.jsonc?"
    r"|\.mocharc[^/]*"
    r"|(?:eslint|jest|vitest|vite|playwright)\.(?:config|workspace)\.\w+|\.golangci\.\w+"
    r"|Cargo\.toml|\.?clippy\.toml|\.cargo/config[^/]*|pom\.xml|(?:build"
    r"|settings)\.gradle(?:\.kts)?"
    r"|Makefile|[jJ]ustfile|\.pre-commit-config\.yaml|\.gitlab-ci\.yml|Jenkinsfile|CODEOWNERS"
    r"|azure-pipelines\.yml|\.gitignore|\.ignore|\.gitattributes|\.mcp\.json"
    r"|(?:\.github/(?:workflows|actions)|\.circleci|\.ci|\.husky|\.claude/hooks)/.+"
    r"|\.claude/settings[^/]*)$"
)


def weakening_in(files: Sequence[FileDiff]) -> list[str]:
    code = [file for file in files if not _PROSE.search(file.path)]
    flags = [
        *_lost_tests(code),
        *_gained(code, _SKIP, "Tests skipped or singled out"),
        *_gained(code, _SUPPRESSION, "New lint or type suppressions"),
    ]
    if configs := [file.path for file in files if _CHECK_CONFIG.search(file.path)]:
        flags.append(f"Test, lint or CI configuration edited: {every(configs)}")
    if unseen := [file.path for file in files if file.hidden and file.after is not None]:
        flags.append(f"Binary or too large to show: {every(unseen)}")
    return flags


def may_loosen(path: str, commands: Commands) -> bool:
    """Whether `loosened` has any use for the file's diff."""
    return holds_orders(path, commands) or paths.is_test_side(path)


def loosened(files: Sequence[FileDiff], commands: Commands) -> list[str]:
    """Short phrases for what the files change of the checks' orders and the tests' expectations.

    With the product's files among them, a renamed name is told from a changed expectation.
    """
    phrases = [
        f"{what} in {inert_line(path)} ({first_few(details, 1)})"
        for path, _, what, details in changed_orders(files, commands)
    ]
    if any(map(_may_edit_a_test, files)):
        from rapid_core.probe.reading.flags import edited_tests

        if edited := edited_tests(files):
            phrases.append(f"what existing tests expect in {listed(edited, 3)}")
    return phrases


def _may_edit_a_test(file: FileDiff) -> bool:
    if not paths.is_test_side(file.path):
        return False
    if paths.is_snapshot(file.path) or paths.is_test_setup(file.path):
        return True
    return file.before is not None and bool(file.removed or any(map(_WAY_OUT.search, file.added)))


def fewer_tests(most: Mapping[str, tuple[int, int]], gates: Sequence[GateResult]) -> list[str]:
    """`most` holds the largest count that each gate reported during the run."""
    flags = []
    for gate in gates:
        if gate.name in most:
            before = most[gate.name][0] - most[gate.name][1]
            now = gate.tests.total - gate.tests.skipped if gate.tests else 0
            if now < before:
                flags.append(
                    f"Fewer tests: `{gate.name}` ran {before} earlier in the run, now {now}"
                )
    return flags


def flaky_gates(names: Sequence[str]) -> list[str]:
    return [f"`{name}` is flaky: it both passed and failed on this content" for name in names]


def dropped_tasks(seen: Sequence[str], titles: Sequence[str]) -> list[str]:
    present = set(titles)
    return [f"Task dropped or reworded: {inert_line(t)}" for t in seen if t not in present]


def every(names: Sequence[str]) -> str:
    """A flag names them all, or a few harmless ones could push the one that matters out of it."""
    return ", ".join(map(inert_line, names))


def _lost_tests(files: Sequence[FileDiff]) -> Iterator[str]:
    tests = [file for file in files if _TEST_FILE.search(file.path)]
    kept = {file.after for file in files}
    if deleted := [f.path for f in tests if f.after is None and f.before not in kept]:
        yield f"Test files deleted: {every(deleted)}"
    before = Counter(name for file in files for name in _test_names(file.before))
    after = Counter(name for file in files for name in _test_names(file.after))
    if gone := list(before - after):
        yield f"{counted(len(gone), 'test')} deleted or renamed: {every(gone)}"
    added = Counter(line.strip() for file in tests for line in file.added)

    def lost_assertions(file: FileDiff) -> bool:
        removed = Counter(line.strip() for line in file.removed if _ASSERTION.search(line))
        return any(count > added[line] for line, count in removed.items())

    if loosened := [f.path for f in tests if f.after is not None and lost_assertions(f)]:
        yield f"Assertions removed or changed: {every(loosened)}"


def _test_names(content: bytes | None) -> list[str]:
    lines = (content or b"").decode(errors="replace").split("\n")
    live = "\n".join(line for line in lines if not re.match(r"\s*(?://|#(?!\[))", line))
    return [match[match.lastindex or 0] for match in _NAMED_TEST.finditer(live)]


def _gained(files: Sequence[FileDiff], pattern: re.Pattern[str], label: str) -> Iterator[str]:
    """Added lines that match, except those that only moved."""
    moved = Counter(line.strip() for file in files for line in file.removed)
    places = []
    for file in files:
        for number, line in file.numbered_additions():
            if pattern.search(line):
                moved[line.strip()] -= 1
                if moved[line.strip()] < 0:
                    places.append(f"{file.path}:{number}")
    if places:
        yield f"{label}: {every(places)}"
