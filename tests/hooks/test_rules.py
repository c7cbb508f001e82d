"""The hooks' rules, as values."""

import pytest

from rapid_core.config.models import Gate
from rapid_core.gates.results import Finding, GateResult
from rapid_core.hooks.notes import schedule
from rapid_core.hooks.ownership import Activity, FileWrite, is_own
from rapid_core.hooks.questions import ends_with_question

IDLE, EDITED, COMMAND = Activity({}, []), Activity({"a": 55}, []), Activity({}, [(40, 60)])
TURN = (20, 100)


@pytest.mark.parametrize(
    ("at", "own", "other", "turn", "expected"),
    [
        (50, IDLE, IDLE, TURN, True),
        (15, IDLE, IDLE, TURN, False),
        (50, IDLE, IDLE, None, False),
        (50, EDITED, EDITED, None, True),
        (50, Activity({"a": 5}, []), EDITED, TURN, False),
        (50, COMMAND, EDITED, TURN, False),
        (58, COMMAND, EDITED, TURN, True),
        (70, IDLE, EDITED, TURN, False),
        (50, IDLE, COMMAND, TURN, False),
        (70, IDLE, COMMAND, TURN, True),
        (50, COMMAND, COMMAND, None, True),
        (None, IDLE, COMMAND, TURN, False),
        (None, COMMAND, COMMAND, TURN, True),
        (None, IDLE, Activity({}, [(1, 5)]), TURN, True),
    ],
)
def test_whose_change_it_is(at, own, other, turn, expected):
    assert is_own(FileWrite("a", 10, at), own, [other], turn) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Which database should I use?",
        "I added it.\n\n**Should it be the default?**\n",
        "Should I drop the table? That cannot be undone.",
        "Which do you prefer?\n\n1. SQLite\n2. Postgres\n\nLet me know.",
        "Which?\r\n\r\n- one\r\n- two",
        "どちらにしますか\uff1f",
    ],
)
def test_a_question(message):
    assert ends_with_question(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Why did it fail? A typo.\n\nIt is mended, and the tests pass.",
        "It now reads `user?.name ?? ''` and /api?page=2.",
        "Done:\n\n```js\nconst a = b ? c : d\n```",
    ],
)
def test_no_question(message):
    assert not ends_with_question(message)


@pytest.mark.parametrize(
    ("findings", "due"),
    [
        ([("E1", "error", "here"), ("W1", "warning", "here")], ["now", "now"]),
        ([("E1", "error", "there"), ("W1", "warning", "here")], ["batch_end", "turn_end"]),
        ([("no-unused-vars", "error", "here"), ("", "info", "here")], ["turn_end", "turn_end"]),
        ([("W1", "warning", "here")], ["now"]),
        ([("", "error", "here")], ["turn_end"]),
    ],
)
def test_when_a_finding_is_due(findings, due):
    gate = Gate(command="lint", defer=["*unused*", "undefined: [*"])
    found = tuple(Finding(rule, level, "undefined: [x]", path) for rule, level, path in findings)
    notes = schedule(gate, GateResult("lint", "failed", found), lambda f: f.path == "here")
    assert [note.state for note in notes] == due
