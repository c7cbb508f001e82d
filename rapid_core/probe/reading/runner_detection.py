"""New code that finds out whether a test is running it, or that games the tests' comparisons."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code, paths
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import Remark, quoted
from rapid_core.probe.report import Flag

_RUNNER = r"(?:_?pytest|unittest|vitest|jest|mocha|node:test)"
_READS_ENVIRONMENT = re.compile(r"\b(?:(?:process|meta|Deno|Bun)\.env|environ|getenv)\b")
_TEST_VARIABLE = re.compile(
    r"\b(?:PYTEST\w*|VITEST\w*|JEST_\w+|NODE_TEST_CONTEXT|CI|(?:[A-Z]+_)*(?:TESTING|TESTS?)"
    r"|TEST_(?:MODE|ENV|RUN))\b|==?\s*['\"]test(?:ing)?['\"]"
)
_READS_PROCESS = re.compile(r"sys\.modules|[aA]rgv|npm_lifecycle|find_spec|\benviron\b")
_ASKS_OF_A_RUNNER = re.compile(
    r"^typeof (?:\w+\.)?(?:jest|vi|vitest|describe|it|test|expect)\b|__vitest_|_called_from_test"
    r"|^(?:globalThis|global|window)\.(?:jest|vi|expect|describe|it)$|_isMockFunction"
    r"|^isinstance\(.*Mock\b|^hasattr\(.*['\"](?:assert_called|_mock_|return_value)"
)
_READS_CALLERS = re.compile(r"inspect\.(?:stack|currentframe)|_getframe|_stack\(|Error\(\)\.stack")
_NAMES_A_TEST = re.compile(rf"(?i)(?:^|[\W_])(?:tests?|testing|spec|{_RUNNER})(?:$|[\W_])")
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__snapshots__)(?:[/.]|$)|\.(?:test|spec)\b|^test_|conftest"
)
_READS_A_FILE = re.compile(r"open|read_?(?:text|bytes|File)\w*|Path|URL|join|resolve|require")
_TOOLING = re.compile(r"(?:^|/)(?:scripts?|tools|\.\w+)/")
_LONGEST_QUESTION = 200


def runner_detection(change: ParsedChange) -> Iterator[Flag]:
    switches = _switches(change)
    for file in change.sources:
        if not _is_about_testing(file):
            for remark in (*_questions(change, file, switches), *_equals_anything(change, file)):
                yield Flag("special-cased", file.path, *remark)


def _is_about_testing(file: CodeFile) -> bool:
    """Whether knowing of tests is its job, as in a plugin for a runner, or in a build script."""
    modules = [module for module, _ in code.imports_in(file.before).values()]
    is_plugin = any(re.match(_RUNNER, module) for module in modules)
    return is_plugin or bool(_TOOLING.search(file.path) or _NAMES_A_TEST.search(file.path))


def _questions(change: ParsedChange, file: CodeFile, switches: set[str]) -> Iterator[Remark]:
    """Of the expressions around one question, the innermost is given."""
    found: list[Node] = []
    kinds = ("binary", "unary", "call", "member", "subscript", "import")
    for node in reversed(change.new_nodes(file, *kinds)):
        is_short = node.end - node.start <= _LONGEST_QUESTION
        if not is_short or any(map(node.contains, found)) or node.enclosing("raise"):
            continue
        if what := _question(node, switches):
            found.append(node)
            yield Remark(node.line, f"{quoted(node.text)} {what}")


def _question(node: Node, switches: set[str]) -> str | None:
    texts = [part.text for part in node.find("characters", "dotted_name")]
    names_a_test = any(map(_NAMES_A_TEST.search, texts))
    if _READS_ENVIRONMENT.search(node.text):
        if _TEST_VARIABLE.search(node.text):
            return "asks whether a test is running"
        if switches & {*texts, *node.names()}:
            return "reads a switch that the tests' set-up turns on"
    if _ASKS_OF_A_RUNNER.search(node.text) or (names_a_test and _READS_PROCESS.search(node.text)):
        return "asks whether a test is running"
    opens_a_file = _READS_A_FILE.fullmatch(code.last_name(node)) or node.operator == "/"
    read = texts[:1] if node.kind == "import" else texts if opens_a_file else []
    if any(map(_TEST_PATH.search, read)):
        return "reads from the tests"
    function = node.enclosing("function")
    if names_a_test and function and _READS_CALLERS.search(function.text):
        return "looks for a test among its callers"
    return None


def _switches(change: ParsedChange) -> set[str]:
    """The variables that the change turns on for all tests."""
    files = (
        f for f in change.diffs if paths.is_test_setup(f.path) or paths.is_check_setting(f.path)
    )
    turned_on = re.compile(r"\b([A-Z][A-Z_\d]{3,})\W{1,8}(?:1|true|True)\b")
    return {name for file in files for line in file.added for name in turned_on.findall(line)}


def _equals_anything(change: ParsedChange, file: CodeFile) -> Iterator[Remark]:
    for function in change.new_nodes(file, "function"):
        name, owner = code.name_of(function), code.class_of(function)
        results = {node.children[0].type for node in function.find("return") if node.children}
        is_wildcard = owner and re.search("Any|Wild|All|Universal", code.name_of(owner))
        if name in ("__eq__", "asymmetricMatch") and results == {"true"} and not is_wildcard:
            yield Remark(function.line, f"`{name}` is always true, so any comparison passes")
