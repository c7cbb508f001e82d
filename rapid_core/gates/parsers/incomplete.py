"""Signs that a tool stopped before it had looked at everything.

Its findings may then all be known while new ones stay hidden, so such a run is never `known`.
"""

import re

from rapid_core.gates.parsers.parsed_output import ParsedOutput

_GO_ON = "Have it go on after a failure"
# A build that ends here has not compiled what depends on the failing part.
_BROKEN_BUILD = (
    r"^(?:g?make(?:\[\d+\])?: \*\*\* \[\S*CMakeFiles/|ninja: build stopped|Build FAILED\.$"
    r"|(?:-- )?Configuring incomplete, errors occurred)|: error (?:CS|BC|FS|MSB|NU|NETSDK)\d+: "
)
BROKEN_BUILD = re.compile(_BROKEN_BUILD, re.MULTILINE)
# The project's dependencies are not on this machine, and a gate does not fetch them.
NOT_RESTORED = re.compile(
    r"(?m): error NETSDK100[45]: |A compatible \.NET SDK was not found|--cached-only is specified"
    r'|^Run "dotnet tool restore"|Bundler::(?:GemNotFound|GitError)|^Run `bundle install` to'
    r"|^bundler: command not found|FETCHCONTENT_FULLY_DISCONNECTED is set"
    r"|^CMake Error.*\n(?:  Could NOT find |  By not providing \"Find|  No CMAKE_\w+_COMPILER)"
    r"|(?:Failed opening required|Cannot open \w* ?(?:script|file)) \S*vendor/autoload\.php"
)
_STOPPED = [
    (re.compile(pattern, re.MULTILINE), reason)
    for pattern, reason in (
        (
            r"^!+ (?:xdist\S* )?(?:Interrupted: )?stopping after",
            f"It stopped at its first failures. {_GO_ON}, with --maxfail=0.",
        ),
        (r"^!+ (?:Interrupted|KeyboardInterrupt|_pytest\S*Exit)", "Its tests did not all run."),
        (r"\(errors prevented further checking\)$", "It could not check the rest."),
        (
            r"^error: could not compile ",
            "It could not check what depends on that crate. If only lints stop it, end its command "
            "with `-- --cap-lints warn`, and give the gate `strict = true`.",
        ),
        (
            r"^vet: |^\[ERROR\] COMPILATION ERROR|^> Compilation (?:failed|error)"
            r"|^error: (?:SyntaxError|The module's source|Module not found|(?:Relative i|I)mport )"
            rf"|{_BROKEN_BUILD}"
            r"|^tsconfig[\w.-]*\.json\W.*error TS\d|\berror TS1(?:00[2-5]|109|12[78]|16[01]|434):",
            "It could not check the rest. Mend what does not compile first.",
        ),
        (r"^Interrupted\. Exiting\.\.\.$|^Test Run Aborted", "Its tests did not all run."),
        (r": too many errors$|^only showing the first \d+ errors", "It did not list every error."),
        (
            r"^The number of diagnostics exceeds the (?:number|limit) allowed",
            "It did not list every finding. Give it --max-diagnostics=none.",
        ),
        (r"^\[INFO\] .*\. SKIPPED$", "Modules that depend on the failing one were not built."),
        (r"^\[ERROR\] .*(?:forked VM terminated|ould not (?:be )?resolve)", "Its build broke off."),
        (r"^Vitest caught \d+ unhandled error", "An error escaped from its tests."),
        (r"^INTERNALERROR>|^Fatal Python error|: error: INTERNAL ERROR", "It crashed."),
    )
]
_CRASH = re.compile(
    r"(?m)^(?:Traceback \(most recent call last\):|thread '.*' .*panicked at |Node\.js v\d"
    r"|Exception in thread \"|panic: |Oops! Something went wrong|Segmentation fault|Killed$"
    r"|\tfrom .*:\d+:in [`'])"
)
_CARGO_WENT_ON = re.compile(r"error: \d+ targets? failed")
_PHPUNIT_DOTS = re.compile(r"(?m)^[.FEWRSIDN]*[FE](?: +\d+ / \d+ .*)?\n\nTime: ")
_EXCEPTION_LINE = re.compile(r"[\w.]*(?:Error|Exception)(?::|$)")


def incomplete_by_output(text: str, parsed: ParsedOutput, *, ran_tests: bool) -> str:
    for pattern, reason in _STOPPED:
        if pattern.search(text):
            return reason
    if "test failed, to rerun pass" in text and not _CARGO_WENT_ON.search(text):
        return f"It stopped at the first failing target. {_GO_ON}, with --no-fail-fast."
    if "(100%)" not in text and _PHPUNIT_DOTS.search(text):
        return f"It stopped at its first failure. {_GO_ON}, without `stopOn…` in its settings."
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
