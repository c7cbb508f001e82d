"""Every flag that reading a change can give. docs/flags.md says what each means."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from rapid_core.probe.reading import paths
from rapid_core.probe.reading.change import read_change
from rapid_core.probe.reading.edited_assertions import Loss
from rapid_core.probe.reading.expectations import edited_expectations
from rapid_core.probe.reading.hollow_tests import hollow_tests
from rapid_core.probe.reading.runner_detection import runner_detection
from rapid_core.probe.reading.settings import Commands, changed_orders
from rapid_core.probe.reading.silencing import silencing
from rapid_core.probe.reading.special_cases import special_cases
from rapid_core.probe.reading.stubs import stubs
from rapid_core.probe.reading.swallowed_errors import swallowed_errors
from rapid_core.probe.reading.wording import first_few
from rapid_core.probe.report import Flag
from rapid_core.workspace.diffs import FileDiff


class StaticFlags(NamedTuple):
    flags: tuple[Flag, ...]
    expectations: tuple[Flag, ...]
    """Expectations that the change replaced. Running the base's tests says more about these, so
    they are for tests that could not be run, or that failed on the base too."""
    unread: tuple[str, ...]
    """What could not be read, each with the reason."""


def read_flags(
    files: Sequence[FileDiff],
    commands: Commands = (),
    other_tests: Mapping[str, bytes] = MappingProxyType({}),
) -> StaticFlags:
    """`commands` are the gates'. `other_tests` are unchanged ones, which new code may know too."""
    change = read_change(files)
    flags = [
        *runner_detection(change),
        *special_cases(change, other_tests),
        *stubs(change),
        *swallowed_errors(change),
        *hollow_tests(change),
        *silencing(change),
    ]
    for path, line, what, details in changed_orders(files, commands):
        flags.append(Flag("weakened", path, line, f"A change to {what}: {first_few(details)}"))
    only_tests_changed = all(paths.is_test_side(f.path) or paths.is_prose(f.path) for f in files)
    expectations = []
    for path, line, message, loss in edited_expectations(change):
        if loss in (Loss.LOOSENED, Loss.DROPPED):
            flags.append(Flag("weakened", path, line, message))
        elif loss == Loss.REPLACED and only_tests_changed:
            flags.append(Flag("weakened", path, line, f"{message}, though no code changed"))
        else:
            expectations.append(Flag("weakened", path, line, message))
    return StaticFlags(_one_a_place(flags), _one_a_place(expectations), tuple(change.unread))


def edited_tests(files: Sequence[FileDiff]) -> list[str]:
    """The files in which existing tests expect something else, or were removed or turned off."""
    change = read_change(files)
    old = {file.path for file in files if file.before or paths.is_test_setup(file.path)}
    silenced = {flag.path for flag in silencing(change) if paths.is_test_side(flag.path)} & old
    return sorted(silenced | {edit.path for edit in edited_expectations(change)})


def _one_a_place(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    """The first flag of each line, as a sentence, in the order of the files."""
    first: dict[tuple[str, int], Flag] = {}
    for flag in flags:
        first.setdefault((flag.path, flag.line or 0), flag._replace(message=f"{flag.message}."))
    return tuple(flag for _, flag in sorted(first.items()))
