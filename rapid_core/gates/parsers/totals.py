"""The closing line in which a test runner counts its own failures."""

import re

from rapid_core.gates.parsers.spans import line_numbers, spans_of

_N = r"(\d{1,9})"
# Each group is a count of failures or errors.
_RUNNERS = {
    "pytest": rf"(?:=+ )?(?:(?:{_N} failed|{_N} errors?|\d+ (?:subtests? )?[a-z]+)(?:, | ))+"
    r"in [\d.]+s\b",
    "unittest": rf"FAILED \((?:failures={_N})?(?:, )?(?:errors={_N})?",
    "Jest, Vitest": rf" *(?:Tests:?|Test Suites:|Test Files) +{_N} failed\b",
    "Mocha, AVA, Bun, Playwright": rf"  ?{_N} (?:failing|(?:tests? |hooks? )?failed|fail"
    r"|uncaught exceptions?|unhandled rejections?|errors? w\w+ not a part of any test.*)$",
    # Node also turns what a test prints into comments, above that test.
    "TAP, Node": rf"[#ℹ] (?:fail|cancelled) +{_N}$(?!(?:\n#.*){{0,50}}?\n# Subtest: )",
    "Cargo, Deno": rf"(?:test result: )?FAILED(?:\.| \|) \d+ passed[^;|]*[;|] {_N} failed",
    "nextest": rf" *Summary \[.*\] .* run: .*\b{_N} failed",
    "gotestsum": rf"DONE \d+ tests.*? {_N} failures?",
    "Surefire": rf"(?:\[\w+\] )?Tests run: \d+, Failures: {_N}, Errors: {_N}, Skipped: \d+"
    r"(?:, Flakes: \d+)?$",
    "Gradle": rf"\d+ tests? completed, {_N} failed",
    "RSpec, Minitest, ExUnit, Jasmine": r"(?:\d+ (?:examples?|runs?|assertions?|(?:doc)?tests?"
    rf"|specs?), )+{_N} failures?(?:.*? {_N} errors?)?",
    "PHPUnit": rf"Tests: \d+, Assertions: \d+(?:, Errors: {_N})?(?:, Failures: {_N})?",
    ".NET": rf"Failed! +- Failed: +{_N},",
    "CTest": rf"\d+% tests passed, {_N} tests failed out of",
    "GoogleTest": rf" *{_N} FAILED TESTS?$",
}
_TOTALS = re.compile(f"(?m)^(?:{'|'.join(_RUNNERS.values())})")
_GO_FAILURE = re.compile(r"(?m)^FAIL\t\S")
# The tests of a pytest plugin run pytest themselves, and mean it to fail.
_INNER_SESSION = re.compile(r"(?ms)^rootdir: [^\n]*pytest-of-.*?^=[^\n]* in [\d.]+s[^\n]*")


def counted_failures(text: str, read: set[int]) -> int:
    """How many failures the runners own up to. The lines in `read` are what tests printed."""
    inner = spans_of(_INNER_SESSION, text) if "pytest-of-" in text else []
    printed = read.union(line_numbers(text, inner))
    found = sorted([*_TOTALS.finditer(text), *_GO_FAILURE.finditer(text)], key=re.Match.start)
    lines = line_numbers(text, [(each.start(), each.start() + 1) for each in found])
    return sum(
        sum(map(int, each.groups("0"))) if each.re is _TOTALS else 1
        for each, line in zip(found, lines, strict=False)
        if line not in printed
    )
