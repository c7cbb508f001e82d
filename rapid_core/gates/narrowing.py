"""Environment variables that make a runner leave tests out, from outside the policy."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rapid_core.gates.results import GateResult

# Plugins add ways to choose tests, so only the options known to choose none are let through.
_PYTEST_HARMLESS = (
    r"-[vqslx]+|-r[a-zA-Z]+|-ra|--(?:verbose|quiet|no-header|no-summary|showlocals|full-trace"
    r"|strict[\w-]*|disable-[\w-]*warnings|no-cov|cov[\w-]*(?:=\S+)?|ff|failed-first)"
    r"|(?:-n|-W|--(?:color|tb|durations|maxfail|numprocesses|dist|junit-?xml|basetemp|capture"
    r"|timeout|import-mode|log-[\w-]+|code-highlight))[= ]?\S+|-p ?no:\w+"
)
_JVM = r"-D(?:skip(?:Tests|ITs)|maven\.test\.\w+|(?:it\.)?test=|(?:excludedG|g)roups=)\S*"
# For each variable, the part of its value that narrows.
_NARROWING = {
    "PYTEST_ADDOPTS": rf"\A(?!\s*(?:(?:{_PYTEST_HARMLESS})(?:\s+|\Z))*\Z).+",
    "GOFLAGS": r"(?<!\S)--?(?:(?:test\.)?(?:run|skip|list|short|count=0)|exec)\b\S*",
    "NODE_OPTIONS": r"--test-(?:only|(?:name-pattern|skip-pattern|shard)[= ](?:\"[^\"]*\"|\S+))",
    "MAKEFLAGS": r"\A[a-zA-Z]*[intq][a-zA-Z]*\b|(?<!\S)-[a-zA-Z]*[intq][a-zA-Z]*\b"
    r"|--(?:ignore-errors|dry-run|just-print|recon|touch|question)",
    "MAVEN_ARGS": rf"{_JVM}|(?<!\S)(?:-pl|--projects)[= ]\S+|(?<!\S)(?:-fn|--fail-never)\b",
    **dict.fromkeys(("MAVEN_OPTS", "GRADLE_OPTS", "JAVA_TOOL_OPTIONS"), _JVM),
    **dict.fromkeys(
        (
            *("GTEST_FILTER", "GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "TESTBRIDGE_TEST_ONLY"),
            *("MOCHA_OPTIONS", "TAP_GREP", "TAP_ONLY", "SPEC_OPTS", "TESTOPTS"),
            *("TOX_SKIP_ENV", "NOXSESSION", "VSTestTestCaseFilter"),
        ),
        r".+",
    ),
}


def without_narrowing(env: Mapping[str, str]) -> dict[str, str]:
    """Each variable of `env` that narrows tests, with what is left of it when it does not."""
    found = ((name, env[name]) for name in _NARROWING if name in env)
    return {
        name: rest.strip()
        for name, value in found
        if (rest := re.sub(_NARROWING[name], "", value, flags=re.DOTALL)) != value
    }


def explain_narrowing(result: GateResult, names: Iterable[str], *, was_removed: bool) -> GateResult:
    """A result as it stands given these variables: a pass of some tests is no pass of them all."""
    named = ", ".join(names)
    if not named or result.tests is None or result.blocks != was_removed:
        return result
    if was_removed:
        note = f"Sign-off ignores what {named} may leave out. To keep it, use the gate's `env`."
        return replace(result, note=f"{result.note}\n{note}".strip())
    return replace(result, narrowed=True, note=f"{named} may have left tests out.")
