"""Whether a finding is on the code that a known one was on, though that was edited or moved.

The signs add up: the line is alike, its surroundings came along, and so did its definition. The
further apart the two places are, the more it takes, and a line that moved alone is never enough.
The weights were set by replaying the histories of real repositories.
"""

from collections.abc import Set
from enum import Enum

from rapid_core.gates.baseline.anchors import EDGE, Anchor, Site, samples

BEYOND_DOUBT = 0.25
"""A `resemblance` from which a pair also shows where the rest of its definition went."""

_LEAST_OF_LINE = 0.35  # With less in common, the line was replaced rather than edited.
_OTHER_NAME = 0.6  # The first lines of definitions are much alike but for their names.
_DEFINITION = 0.5
_NEIGHBOUR_STAYED = 0.3
_COMMON_LINE = 0.25
_SAMPLES_OF_NEIGHBOUR = 2
_FEWEST_SAMPLES = 3


class Distance(Enum):
    """How two places are related, with the sum of signs that it takes to follow a finding."""

    SAME_DEFINITION = 0.7
    RELATED = 1.1
    """One is inside the other, has taken its name in the same file, or took more of its code."""
    UNRELATED = 1.35


def resemblance(old: Anchor, site: Site, distance: Distance, left: Set[str] | None) -> float:
    """By how much the signs exceed what it takes; negative for other code.

    `left` has the lines that are still in the old definition, and is None if that is gone.
    """
    now, in_place = site.anchor, distance is Distance.SAME_DEFINITION
    neighbours = {old.before, old.after} - {EDGE}
    stayed = neighbours & (left or set())
    line = 1 if old.line == now.line else _line_likeness(old.words, now.words)
    surroundings = _share_found(samples(old.near) - site.own, neighbours, stayed, site)
    if old.before == now.before == EDGE:
        if in_place:  # A definition has only one first line.
            return line + surroundings
        line *= 1 if old.name == now.name else _OTHER_NAME
    was_fixed = left is not None and stayed == neighbours  # A fix leaves them where they were.
    if was_fixed or line < _LEAST_OF_LINE:
        return -1
    signs = line + surroundings - _NEIGHBOUR_STAYED * len(stayed)
    if not in_place:
        signs += _DEFINITION * _likeness(old.body, now.body) - _COMMON_LINE * site.is_common
    return signs - distance.value


def _share_found(near: Set[str], neighbours: Set[str], stayed: Set[str], site: Site) -> float:
    """How much of what was around a line is around the site, from 0 to 1."""
    came = (neighbours - stayed) & site.neighbours
    found = len(near & site.near) + _SAMPLES_OF_NEIGHBOUR * len(came)
    return found / max(len(near) + _SAMPLES_OF_NEIGHBOUR * len(neighbours), _FEWEST_SAMPLES)


def _likeness(first: str, second: str) -> float:
    """About how much of their code two sketches share, from 0 to 1."""
    ours, theirs = samples(first), samples(second)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def _line_likeness(first: str, second: str) -> float:
    """Like `_likeness`, but a part is half like the whole, since lines are split and joined."""
    ours, theirs = samples(first), samples(second)
    return sum(len(ours & theirs) / max(len(each), 1) for each in (ours, theirs)) / 2
