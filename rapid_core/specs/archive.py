"""What archiving a delta leaves of a spec, and whether a spec is exactly that."""

import re
from collections.abc import Sequence
from itertools import chain, takewhile, zip_longest

from rapid_core.specs.checks import merging
from rapid_core.specs.checks.delta import check_delta, check_scenarios_kept
from rapid_core.specs.checks.requirement import keyword_pattern
from rapid_core.specs.findings import quote
from rapid_core.specs.markdown import SPACE, split_lines
from rapid_core.specs.merge import (
    PLACEHOLDER_END,
    PLACEHOLDER_START,
    archived_text,
    merge,
    new_spec,
)
from rapid_core.specs.model import parse_delta, parse_spec


class ArchiveRefuses(Exception):
    """`openspec archive` would stop, for the reason given."""


def unexplained_difference(
    capability: str, before: str | None, deltas: Sequence[str], after: str | None
) -> str | None:
    """None if archiving `deltas` in order turns `before` into `after`; else what differs.

    A text of None means there is no file. Blank lines, line endings and a BOM do not count.
    """
    # A new spec's placeholder Purpose holds the change's name, which the deltas do not.
    placeholder = _PLACEHOLDER.search(after or "")
    change = placeholder[1] if placeholder else "x"
    expected = before
    try:
        for delta in deltas:
            expected = apply_delta(capability, expected, delta, change)
    except ArchiveRefuses as refusal:
        return f"A delta for {capability} does not apply. {refusal}"
    if expected is None:
        return (
            None if after is None else f"The deltas leave no spec for {capability}, but one exists."
        )
    if after is None:
        return f"The spec of {capability} is missing, and no delta retires it."
    return _first_difference(capability, expected, after)


def apply_delta(
    capability: str, before: str | None, delta_text: str, change: str, *, may_retire: bool = True
) -> str | None:
    """The spec as archive leaves it, byte for byte. None means that there is no file."""
    delta = parse_delta(delta_text)
    spec = None if before is None else parse_spec(before)
    merged = merge(spec, delta)
    target = merging.MergeTarget("", capability, delta, spec, merged)
    faults = check_delta("", delta, keyword_pattern())
    if delta.has_entries:
        faults = chain(faults, merging.check_conflicts(target, {}))
        if spec:
            faults = chain(faults, check_scenarios_kept("", delta, spec))
        if not target.is_emptied:
            faults = chain(faults, merging.check_result(target))
        elif spec:
            faults = chain(faults, merging.check_retirement(target, spec, allowed=may_retire))
    for fault in faults:
        if fault.level == "ERROR" and fault.code != "unknown-removal":
            raise ArchiveRefuses(fault.message)
    if target.is_emptied:
        return None
    if not any(step.changes_text for step in merged.steps):
        return before
    return archived_text(spec or new_spec(capability, delta, change), merged.blocks, before or "")


def _first_difference(capability: str, expected: str, actual: str) -> str | None:
    for wanted, found in zip_longest(_filled_lines(expected), _filled_lines(actual)):
        if found is None:
            return f"The spec of {capability} ends where the deltas leave {quote(wanted[1])}."
        if wanted is None or wanted[1] != found[1]:
            pairs = zip(wanted[1] if wanted else "", found[1], strict=False)
            same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            cut = same - 30 if same > 60 else 0
            instead = quote(wanted[1][cut:]) if wanted else "nothing"
            return (
                f"Line {found[0]} of the spec of {capability} has {quote(found[1][cut:])} "
                f"where the deltas leave {instead}."
            )
    return None


def _filled_lines(text: str) -> list[tuple[int, str]]:
    return [(n, line) for n, line in enumerate(split_lines(text), 1) if line.strip(SPACE)]


_PLACEHOLDER = re.compile(
    rf"{re.escape(PLACEHOLDER_START)}([\w.@+-]{{1,255}}){re.escape(PLACEHOLDER_END)}"
)
