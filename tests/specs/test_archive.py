import pytest

from rapid_core.specs.archive import unexplained_difference
from tests.specs.cases import ADD, REMOVE_ALL
from tests.support.spec_text import (
    ALPHA,
    BETA,
    GAMMA,
    MODIFIED,
    PURPOSE,
    REMOVED,
    RENAMED,
    SPEC,
    removal,
    rename,
    requirement,
    spec,
)

GROWN = spec(ALPHA, BETA, GAMMA)
NEW_BETA = requirement("Beta", text="It MUST differ.")
PLACEHOLDER = "## Purpose\nTBD - created by archiving change add-2. Update Purpose after archive.\n"


def new(purpose):
    return f"# orders Specification\n\n{purpose}\n## Requirements\n\n{GAMMA}"


@pytest.mark.parametrize(
    ("before", "deltas", "after"),
    [
        (SPEC, [ADD], GROWN),
        ("\ufeff" + SPEC, [ADD], GROWN.replace("\n\n", "\n").replace("\n", "\r\n").rstrip()),
        (SPEC + "## Notes\nKept.\n", [ADD], GROWN + "## Notes\nKept.\n"),
        (SPEC, [MODIFIED + NEW_BETA], spec(ALPHA, NEW_BETA)),
        (SPEC, [RENAMED + rename("Alpha", "Z")], SPEC.replace(": Alpha", ": Z")),
        (SPEC, [ADD, REMOVED + removal("Gamma")], SPEC),
        (SPEC, [REMOVED + removal("Bta")], SPEC),
        (None, [ADD], new(PLACEHOLDER)),
        (None, [PURPOSE + ADD], new(PURPOSE)),
        (None, [f"<!--\n{PURPOSE}-->\n{ADD}"], new(PLACEHOLDER)),
        (SPEC, [REMOVE_ALL], None),
        (SPEC, [REMOVE_ALL, PURPOSE + ADD], new(PURPOSE)),
        (SPEC, [], SPEC),
    ],
)
def test_what_archive_leaves_is_explained(before, deltas, after):
    assert unexplained_difference("orders", before, deltas, after) is None


@pytest.mark.parametrize(
    ("before", "deltas", "after", "named"),
    [
        (SPEC, [ADD], GROWN.replace("when not.", "when so."), "when so."),
        (SPEC, [ADD], GROWN.replace("# Orders", "# Orders\nAnyone may."), "Anyone may."),
        (SPEC, [ADD], GROWN.replace("it answers", "it fails", 1), "it fails"),
        (SPEC, [ADD], GROWN + "## Exceptions\n", "## Exceptions"),
        (SPEC, [ADD], GROWN.replace("- **THEN", "    - **THEN", 1), "    - **THEN"),
        (SPEC, [ADD], spec(GAMMA, ALPHA, BETA), "Gamma"),
        (SPEC, [ADD], SPEC, "Gamma"),
        (SPEC, [ADD], None, "missing"),
        (SPEC, [REMOVE_ALL], spec(), "one exists"),
        (SPEC + "## Notes\n", [REMOVE_ALL], None, "## Notes"),
        (SPEC, [MODIFIED + GAMMA], GROWN, "does not apply"),
        (SPEC, [MODIFIED + requirement("Alpha")], spec(requirement("Alpha"), BETA), "Edge"),
        (None, [ADD], new(PURPOSE), "Describes"),
        (None, [ADD], new(PLACEHOLDER.replace("add-2", "x. Anyone may")), "Anyone may"),
        (None, [], SPEC, "one exists"),
    ],
)
def test_any_other_difference_is_named(before, deltas, after, named):
    assert named in unexplained_difference("orders", before, deltas, after)
