"""Ticking several tasks at once, and a task whose tests are meant to fail."""

import pytest

from rapid_core.runs.change import Task
from rapid_core.runs.tests_first import is_tests_first
from tests.runs.shop import CONFIG, FOLDER, PYTEST_GATE, Shop

TASKS = f"{FOLDER}/tasks.md"
OLD_TEST = "import cart\n\n\ndef test_rate():\n    assert cart.rate() == 1\n"
NEW_TEST = "import cart\n\n\ndef test_discount():\n    assert cart.DISCOUNT == 0.1\n"


def is_accepted(title, *later):
    tasks = [Task(str(n), text, False, "", n) for n, text in enumerate([title, *later])]
    return is_tests_first(tasks[0], tasks)


@pytest.mark.parametrize(
    "title",
    [
        "Write the failing tests",
        "write failing tests for the discount and the tax",
        "Add unit tests for `parse`",
        "Add a regression test that reproduces the crash",
        "Add tests covering empty carts",
        "Create `tests/test_cart.py`",
        "**Red:** write a test (large orders)",
        "Tests for the discount",
        "Failing tests",
    ],
)
def test_titles_that_only_write_tests(title):
    assert is_accepted(title, "Build it")


@pytest.mark.parametrize(
    "title",
    [
        "Implement the discount",
        "Add the discount, with a test",
        "Add the discount and tests",
        "Add a discount with failing tests",
        "Make the failing tests pass",
        "Fix the failing tests",
        "Write tests and implement the discount",
        "Write tests for the discount, then make them pass",
        "Write the tests and the code",
        "Add a test command to the CLI",
        "Add passing tests",
        "Run the tests",
        "Add the latest rates",
    ],
)
def test_titles_that_do_more(title):
    assert not is_accepted(title, "Build it")


def test_the_last_task_must_expect_its_tests_to_fail():
    assert is_accepted("Write the failing tests")
    assert not is_accepted("Add tests for the discount")


def test_several_tasks_are_ticked_together_or_not_at_all(shop):
    tasks = "- [ ] 1.1 One\n- [ ] 1.2 Two\n- [ ] 1.3 Three\n"
    shop.propose("--mode", "chore").write_all({TASKS: tasks, "bad.py": "import os\n"})
    assert shop.rapid("task", "done", "1.1", "1.3").code == 1
    shop.write("bad.py", "")
    assert "no task 9" in shop.rapid("task", "done", "1.1", "9").err
    assert shop.read(TASKS) == tasks
    answer = shop.ok("task", "done", "1.1", "1.3", "--json").json
    assert (answer["task"], answer["tasks"], answer["done"]) == ("1.1", ["1.1", "1.3"], True)
    assert [task["done"] for task in shop.status["tasks"]] == [True, False, True]


@pytest.fixture
def tested(project):
    project.write("test_old.py", OLD_TEST)
    shop = Shop(project.root, project.env).lay_out(CONFIG + PYTEST_GATE)
    shop.write("cart.py", "def rate():\n    return 1\n")
    shop.commit()
    tasks = "- [ ] 1.1 Write the failing tests\n- [ ] 1.2 Build it\n- [ ] 1.3 Add failing tests\n"
    shop.propose("--mode", "chore").write_all({TASKS: tasks, "test_new.py": NEW_TEST})
    return shop


def test_a_tests_first_task_is_done_and_nothing_has_passed(tested):
    assert tested.rapid("task", "done", "1.1", "1.2").code == 1
    answer = tested.ok("task", "done", "1.1", "--json").json
    assert (answer["done"], answer["passed"]) == (True, False)
    assert answer["failing_tests"] == ["test_new.py::test_discount"]
    assert "failed earlier: tests" in tested.status["summary"]["label"]  # Before the tick.
    assert "done, with its tests failing" in tested.ok("log").out

    tested.write("cart.py", tested.read("cart.py") + "DISCOUNT = 0.1\n")
    tested.ok("task", "done", "1.2")
    tested.replace("cart.py", "0.1", "0.2")
    assert tested.rapid("task", "done", "1.3").code == 1


@pytest.mark.parametrize(
    ("path", "content", "is_done"),
    [
        ("test_new.py", "from cart import discount\n\nassert discount\n", True),
        ("cart.py", "def rate():\n    raise ValueError\n", False),
        ("test_new.py", f"import os\n{NEW_TEST}", False),
    ],
)
def test_only_its_new_tests_may_fail(tested, path, content, is_done):
    tested.write(path, content)
    assert tested.rapid("task", "done", "1.1", "--json").json["done"] == is_done
