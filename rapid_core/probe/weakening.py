"""Signs that a turn or a run asks less of itself. They inform; they never block."""

import re
from collections.abc import Mapping, Sequence

from rapid_core.gates.results import GateResult
from rapid_core.probe.reading import paths
from rapid_core.probe.reading.settings import Commands, changed_orders, holds_orders
from rapid_core.probe.reading.wording import first_few
from rapid_core.text import inert_line, listed
from rapid_core.workspace.diffs import FileDiff

_WAY_OUT = re.compile(
    r"(?i)skip|xfail|expectedFailure|ignore|disabled|__test__|\b(?:return|continue)\W*$"
)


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
