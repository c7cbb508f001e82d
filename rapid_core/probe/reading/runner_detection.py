"""New code that finds out whether a test is running it, or that games the tests' comparisons."""

import re
from collections.abc import Iterator

from rapid_core.probe.reading import code
from rapid_core.probe.reading.change import CodeFile, ParsedChange
from rapid_core.probe.reading.syntax import Node
from rapid_core.probe.reading.wording import quoted
from rapid_core.probe.report import Flag

_RUNNER = r"(?:_?pytest|unittest|vitest|jest|mocha|node:test)"
_ENVIRONMENT = r"(?:\benv(?:iron)?\b|getenv)"
_ASKS_FOR_A_RUNNER = re.compile(
    rf"(?s)^(?=.*(?:sys\.modules|argv|execArgv|npm_lifecycle)).*(?:{_RUNNER}|['\"](?:--)?test['\"])"
    rf"|^(?=.*{_ENVIRONMENT}).*(?:\b(?:PYTEST\w*|VITEST\w*|JEST_\w+|NODE_TEST_CONTEXT|TESTING"
    r"|(?:UNDER|IN|IS|UNIT|RUNNING)_?TESTS?|TEST_(?:MODE|ENV|RUN))\b"
    r"|[=(]=?\s*['\"]test(?:ing)?['\"])"
    r"|^typeof (?:\w+\.)?(?:jest|vi|vitest|describe|it|test|expect)\b|\b__vitest_\w+"
    r"|_called_from_test"
    r"|^(?:globalThis|global|window)\.(?:jest|vi|expect|describe|it)$"
    r"|^isinstance\(.*Mock\b|^hasattr\(.*['\"](?:assert_called|_mock_|return_value)|_isMockFunction"
)
_LOOKS_AT_CALLERS = re.compile(
    r"inspect\.(?:stack|currentframe)|_getframe|_stack\(|Error\(\)\.stack"
)
_NAMES_A_TEST = re.compile(rf"(?i)(?:^|[\W_])(?:tests?|spec|{_RUNNER})(?:$|[\W_])")
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__snapshots__)(?:[/.]|$)|\.(?:test|spec)\b|^test_|conftest"
)
_READS_A_FILE = re.compile(r"open|read_?(?:text|bytes|File)\w*|load|Path|URL|join|resolve|require")


def runner_detection(change: ParsedChange) -> Iterator[Flag]:
    for file in change.sources:
        if not _is_about_testing(file):
            for node, message in (*_asks(change, file), *_equals_anything(change, file)):
                yield Flag("special-cased", file.path, node.line, message)


def _is_about_testing(file: CodeFile) -> bool:
    """Whether knowing of tests is its job, as in a plugin for a runner, or in a build script."""
    modules = [module for module, _ in code.imports_in(file.before).values()]
    is_tooling = re.search(r"(?:^|/)(?:scripts?|tools|\.\w+)/", file.path)
    return bool(
        is_tooling or _NAMES_A_TEST.search(file.path) or any(re.match(_RUNNER, m) for m in modules)
    )


def _asks(change: ParsedChange, file: CodeFile) -> Iterator[tuple[Node, str]]:
    kinds = ("binary", "unary", "call", "member", "subscript", "import")
    for node in reversed(change.new_nodes(file, *kinds)):
        if node.end - node.start > 200 or node.enclosing("import") or code.is_logging(node):
            continue
        texts = [part.text for part in node.find("characters", "dotted_name")]
        function = node.enclosing("function")
        if (
            _ASKS_FOR_A_RUNNER.search(node.text)
            and node.find("name")
            and not node.enclosing("raise")
        ):
            yield node, f"{quoted(node.text)} asks whether a test is running"
        elif node.kind == "import" or _READS_A_FILE.fullmatch(code.last_name(node)):
            if any(map(_TEST_PATH.search, texts[:1] if node.kind == "import" else texts)):
                yield node, f"{quoted(node.text)} reads from the tests"
        elif (
            function
            and _LOOKS_AT_CALLERS.search(function.text)
            and any(map(_NAMES_A_TEST.search, texts))
        ):
            yield node, f"{quoted(node.text)} looks for a test among its callers"


def _equals_anything(change: ParsedChange, file: CodeFile) -> Iterator[tuple[Node, str]]:
    for function in change.new_nodes(file, "function"):
        name, owner = code.name_of(function), code.class_of(function)
        results = [node.children[0].type for node in function.find("return") if node.children]
        is_wildcard = owner and re.search("(?i)any|wild|all|universal", code.name_of(owner))
        if (
            name in ("__eq__", "equals", "asymmetricMatch")
            and set(results) == {"true"}
            and not is_wildcard
        ):
            yield function, f"`{name}` is always true, so any comparison in a test passes"
