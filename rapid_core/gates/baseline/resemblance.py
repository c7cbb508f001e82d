"""Whether a finding is on the code that a known one was on, though that was edited or moved.

The signs add up: the line is alike, it has the same surroundings, and so has its definition. The
further apart the two places are, the more it takes. The weights were set by replaying the histories
of real repositories.
"""

from collections.abc import Set
from enum import Enum

from rapid_core.gates.baseline.anchors import EDGE, Anchor, Site, samples

BEYOND_DOUBT = 0.25
"""A `resemblance` from which a pair also shows where the rest of its definition went."""

_LEAST_OF_LINE = 0.35  # With less in common, the line was replaced rather than edited.
_OTHER_NAME = 0.55  # The first lines of definitions are much alike but for their names.
_SURROUNDINGS = 0.6
_NEIGHBOUR = 0.2
_DEFINITION, _FAR_DEFINITION = 0.2, 0.6
_NEXT_DOOR = 0.5
_COMMON_LINE = 0.2
_UNTOUCHED = 1  # The same line in the same definition outweighs any copy of it elsewhere.
_FEWEST_SAMPLES = 8  # Any two stubs are alike.


class Distance(Enum):
    """How two places are related, with the sum of signs that it takes to follow a finding."""

    SAME_DEFINITION = 0.75
    RELATED = 0.9
    """One is inside the other, has taken its name in the same file, or took more of its code."""
    SAME_FILE = 1.1
    """Another definition of that file, in which nothing was known."""
    UNRELATED = 1.55


def resemblance(old: Anchor, site: Site, distance: Distance, left: Set[str] | None) -> float:
    """By how much the signs exceed what it takes; negative for other code.

    `left` has the lines that are still in the old definition, and is None if that is gone.
    """
    now, in_place = site.anchor, distance is Distance.SAME_DEFINITION
    is_far = distance is Distance.UNRELATED
    is_first_line = old.before == now.before == EDGE
    line = 1 if old.line == now.line else _line_likeness(old, site)
    if is_far:  # So far off, a similar line is likely an idiom.
        line **= 2
    if is_first_line and old.name != now.name:
        line *= _OTHER_NAME
    signs = (
        line
        + _SURROUNDINGS * _likeness(old.near or old.body, now.near or now.body)  # Or a whole file.
        + _NEIGHBOUR * ((EDGE != old.before == now.before) + (EDGE != old.after == now.after))
        + (_FAR_DEFINITION if is_far else _DEFINITION) * _likeness(old.body, now.body)
        - _NEXT_DOOR * _share_next_door(old, site)
        - _COMMON_LINE * (site.is_common and not in_place)
    )
    if in_place and old.line == now.line:
        return signs + _UNTOUCHED
    if in_place and is_first_line:  # A definition has only one.
        return max(signs - distance.value, 0)
    if line < _LEAST_OF_LINE or (left is not None and _has_stayed(old, site, left)):
        return -1
    return signs - distance.value


def _has_stayed(old: Anchor, site: Site, left: Set[str]) -> bool:
    """A fix leaves the neighbours where they were, and a copy has one in both places.

    Under the same name, that one may be the first line of a stub that was left behind.
    """
    neighbours = {old.before, old.after} - {EDGE}
    is_copy = old.name != site.anchor.name and bool(neighbours & left & site.neighbours)
    return is_copy or neighbours <= left


def _likeness(first: str, second: str) -> float:
    """About how much of their code two sketches share, from 0 to 1."""
    ours, theirs = samples(first), samples(second)
    return len(ours & theirs) / max(len(ours), len(theirs), _FEWEST_SAMPLES)


def _line_likeness(old: Anchor, site: Site) -> float:
    """From 0 to 1. A part is half like the whole, since lines are split and joined.

    A word counts the less, the more lines nearby have it: one import is not like the next.
    """

    def weigh(words: Set[str]) -> float:
        return sum(sorted(1 / (1 + site.words_nearby[word]) for word in words))

    ours, theirs = samples(old.words), samples(site.anchor.words)
    shared = weigh(ours & theirs)
    return shared and (shared / weigh(ours) + shared / weigh(theirs)) / 2


def _share_next_door(old: Anchor, site: Site) -> float:
    """How many of the old line's words are not on this line but near it, from 0 to 1."""
    ours = samples(old.words)
    return len((ours - samples(site.anchor.words)) & site.words_nearby.keys()) / max(len(ours), 1)
