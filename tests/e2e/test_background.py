"""A longer search for faults of background gates, with hooks answered by the warm process."""

from tests.claude_code.test_background_stateful import explore
from tests.support.warm import warm_process


def test_background_gates_through_the_warm_process(folder, tmp_path, in_process):
    with warm_process(folder) as runtime:
        reached = explore(tmp_path, runtime.env, sessions=15, steps=30)
    assert set(reached) == {
        *("background types", "background tests"),
        *("own run beside the suite", "stop beside a gate", "end beside a gate"),
    }
