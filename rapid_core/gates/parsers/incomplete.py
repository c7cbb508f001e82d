"""Signs that a tool stopped before it had looked at everything.

Its findings may then all be known while new ones stay hidden, so such a run is never `known`.
"""

import re
from collections.abc import Sequence

from rapid_core.gates.parsers.parsed_output import ParsedOutput

_GO_ON = "Have it go on after a failure"
_STOPPED = [
    (re.compile(pattern, re.MULTILINE), reason)
    for pattern, reason in (
        (
            r"^!+ (?:xdist\S* )?(?:Interrupted: )?stopping after",
            f"It stopped at its first failures. {_GO_ON}, with --maxfail=0.",
        ),
        (r"^!+ (?:Interrupted|KeyboardInterrupt|_pytest\S*Exit)", "Its tests did not all run."),
        (r"\(errors prevented further checking\)$", "It could not check the rest."),
        (r": too many errors$|^only showing the first \d+ errors", "It did not list every error."),
        (r"^\[INFO\] .*\. SKIPPED$", "Modules that depend on the failing one were not built."),
        (r"^\[ERROR\] .*(?:forked VM terminated|ould not (?:be )?resolve)", "Its build broke off."),
        (r"^Vitest caught \d+ unhandled error", "An error escaped from its tests."),
        (r"^INTERNALERROR>|^Fatal Python error|: error: INTERNAL ERROR", "It crashed."),
    )
]
_CRASH = re.compile(
    r"(?m)^(?:Traceback \(most recent call last\):|thread '.*' .*panicked at |Node\.js v\d"
    r"|Exception in thread \"|panic: |Oops! Something went wrong|Segmentation fault|Killed$)"
)
_CARGO_WENT_ON = re.compile(r"error: \d+ targets? failed")
_EXCEPTION_LINE = re.compile(r"[\w.]*(?:Error|Exception)(?::|$)")
# npm and pnpm, or Yarn and Bun, begin by printing the script that they run.
_ECHOED_SCRIPT = re.compile(r"\s*(?:> \S.*\n> |(?:yarn run .*\n)?\$ )(.*)")
_FAIL_FAST = re.compile(
    r"(?<!\S)(--?fail-?fast|--bail)(?![= ](?:0|false)\b)(?![\w-])|\bunittest\b[^;&|]* (-v?fv?)\b"
)
# Tools that leave findings out unless they are given these options.
_TOLD_TO_GO_ON = {
    r"\bgradlew?(?:\.bat)? ": ("--continue",),
    r"\bgolangci-lint run\b": ("--max-issues-per-linter=0", "--max-same-issues=0"),
}
_SHELL = re.compile(r"(?:^|/)(?:ba|da|k|z)?sh$")
# Steps that prepare, decide or report. They are no tool, so none can hide or be hidden.
_NO_TOOL = re.compile(
    r"[\s{(!]*(?:(?:if|then|else|do) +)*"
    r"(?:cd|echo|printf|export|set|source|\.|\[\[?|test|grep -\w*q\w*|exit|true)(?!\S)"
)
_RUNS_TESTS = re.compile(r"test|jest|mocha")


def incomplete_by_command(argv: Sequence[str], text: str, parsed: ParsedOutput) -> str:
    """Some commands stop at a failure without a word, so only their spelling tells."""
    echoed = _ECHOED_SCRIPT.match(text[:2000])
    scripts = [*argv, echoed[1]] if echoed else argv
    line = " ".join(scripts)
    if flag := _FAIL_FAST.search(line):
        return f"It stops at its first failure. {_GO_ON}, without {flag[1] or flag[2]}."
    for tool, options in _TOLD_TO_GO_ON.items():
        if re.search(tool, line) and not all(each in line.replace(" 0", "=0") for each in options):
            return f"It may leave failures out. Give it {' '.join(options)}."
    in_a_shell = scripts if any(map(_SHELL.search, argv)) else scripts[len(argv) :]
    for statement in re.split(r"[;\n]", re.sub(r"&&\s+", "&&", "\n".join(in_a_shell))):
        steps = [step for step in statement.split("&&") if not _NO_TOOL.match(step)]
        if len(steps) > 1 and not (parsed.tests and _RUNS_TESTS.search(steps[-1])):
            return "What follows `&&` may not have run. Give each tool a gate of its own."
    return ""


def incomplete_by_output(text: str, parsed: ParsedOutput, *, ran_tests: bool) -> str:
    for pattern, reason in _STOPPED:
        if pattern.search(text):
            return reason
    if "test failed, to rerun pass" in text and not _CARGO_WENT_ON.search(text):
        return f"It stopped at the first failing target. {_GO_ON}, with --no-fail-fast."
    only_warnings = all(finding.severity != "error" for finding in parsed.findings)
    if only_warnings and ("BUILD FAILED" in text or "[ERROR] Failed to execute" in text):
        return "Its build failed for a reason that could not be read."
    # Tests print tracebacks in passing, so there only one at the very end is a crash.
    ends_badly = _EXCEPTION_LINE.match(text.rstrip().rpartition("\n")[2])
    return (
        "It crashed."
        if (ends_badly or not ran_tests) and _CRASH.search(text)
        else parsed.incomplete_reason
    )
