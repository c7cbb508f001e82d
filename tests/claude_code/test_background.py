"""Gates that run while the agent thinks, and what else spares it a wait."""

import json
import subprocess
import time

import anyio
import psutil
import pytest

from rapid_core.config.models import load_config
from rapid_core.gates.joining import is_starved
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.runner import run_check
from rapid_core.gates.running import running_gates
from rapid_core.workspace.project import find_project
from tests.support.claude import (
    LINT,
    UNUSED_IMPORT,
    Session,
    block_reason,
    context,
    hook_up,
    is_silent,
    notice,
    shell_gate,
    started,
)

RUN = "python -B -m pytest -q -p no:cacheprovider -o pythonpath=. --junitxml={report}"
# Only an unconfined run leaves a trace.
CONFTEST = """\
import os

def pytest_collection_modifyitems(items):
    with open(os.environ["OUT"] + "/ran", "a") as log:
        print(*sorted({item.path.stem for item in items}), file=log)
"""
SHOP = {
    "conftest.py": CONFTEST,
    "cart.py": "TOTAL = 1\n",
    "tax.py": "RATE = 2\n",
    "test_cart.py": "import cart\n\n\ndef test_total():\n    assert cart.TOTAL == 1\n",
    "test_tax.py": "import tax\n\n\ndef test_rate():\n    assert tax.RATE == 2\n",
    "README.md": "# Shop\n",
}
WHOLE = "test_cart test_tax"


def suite(keys="background = true"):
    return (
        f'[gates.tests]\ncommand = "{RUN}"\non_edit = false\n{keys}\n'
        f'[gates.tests.test_files]\nmatch = ["test_*.py"]\ncommand = "{RUN} {{paths}}"\n'
    )


# It waits while $OUT/hold is there, and says how it was ended.
TYPES = shell_gate(
    "types",
    'trap \'echo interrupted >>"$OUT/ran"; rm "$OUT/hold"; exit 130\' INT; '
    ' echo types >>"$OUT/ran"; '
    'while [ -e "$OUT/hold" ]; do sleep 0.02; done; '
    "! grep -Hn bad *.py | sed 's/:[^:]*$/:1: error: It is bad  [misc]/' | grep .",
    "background = true\nconfine = false\non_edit = false",
)
DEFERRING = LINT.replace("[gates.lint.partial]", 'defer = ["F401"]\n[gates.lint.partial]')


class Work:
    """A session in its first turn, and the traces of its gates."""

    def __init__(self, project, out, config, files=None):
        self.project, self.out = project, out
        project.env["OUT"] = str(out)
        self.session = started(project, config, files)
        self.session.prompt()

    def edit(self, path, content):
        assert is_silent(self.session.edit(path, content))
        return self.session.end_batch()

    def ran(self):
        file = self.out / "ran"
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return lines

    def hold(self):
        """Edit, and wait until the type checker has started and is held."""
        (self.out / "hold").touch()
        self.edit("app.py", "y = 2\n")
        wait_until((self.out / "ran").exists)

    def release(self):
        (self.out / "hold").unlink()

    def running(self):
        return running_gates(find_project(self.project.root))

    def think(self):
        """Wait until every process of the background has ended."""
        wait_until(lambda: not background_processes(self.out))


def background_processes(out):
    def is_ours(process):
        try:
            return process.cwd().startswith(str(out)) and process.status() != "zombie"
        except psutil.Error:
            return False

    return list(filter(is_ours, psutil.process_iter()))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.03)


@pytest.fixture
def work(project, tmp_path):
    made = []

    def make(config, files=None):
        made.append(Work(project, tmp_path.resolve(), config, files))
        return made[0]

    yield make
    made[0].session.end()
    made[0].think()


@pytest.fixture
def shop(work):
    """With a suite that has run once unconfined, as `init` has it do."""
    shop = work(suite(), SHOP)
    assert shop.project.rapid("check").code == 0
    assert shop.ran() == [WHOLE]
    return shop


def test_the_turns_end_and_check_use_a_pass_from_the_background(work):
    work = work(TYPES)
    work.edit("app.py", "y = 2\n")
    work.think()
    assert work.ran() == ["types"]
    assert is_silent(work.session.stop())
    assert work.project.rapid("check").code == 0
    assert work.ran() == []


def test_a_failure_stands_for_the_turn_but_check_and_a_new_turn_run_it_again(work):
    work = work(TYPES)
    work.edit("app.py", "bad = 2\n")
    work.think()
    assert "app.py:1:1 misc It is bad" in block_reason(work.session.stop())
    assert "It is bad" in notice(work.session.stop(active=True))
    assert work.ran() == ["types"]
    assert work.project.rapid("check").code == 1
    assert work.ran() == ["types"]


def test_a_failure_comes_as_information_only_while_the_content_is_the_same(work):
    work = work(TYPES)
    work.edit("app.py", "bad = 2\n")
    work.think()
    work.project.write("other.py", "")
    assert is_silent(work.session.shell("git status"))
    (work.project.root / "other.py").unlink()
    assert "It is bad" in context(work.session.shell("git status"), "PostToolBatch")
    assert is_silent(work.session.shell("git status"))


def test_once_the_block_is_spent_the_batch_waits_for_the_type_checker(work):
    work = work(TYPES)
    work.edit("app.py", "bad = 2\n")
    block_reason(work.session.stop())
    assert "other.py:1:1" in context(work.edit("other.py", "bad = 3\n"), "PostToolBatch")


def test_a_check_joins_the_run_in_progress_and_status_shows_it(work):
    work = work(TYPES)
    work.hold()
    assert work.running() == {"types"}
    assert is_silent(work.session.shell("git diff | head"))
    work.session.begin_shell("python -m pytest -q tests 2>&1 | tail -20")
    root, env = work.project.root, work.project.env
    with subprocess.Popen(["rapid", "check", "--json"], cwd=root, env=env, stdout=-1) as check:
        work.release()
        assert json.load(check.stdout)["gates"][0]["cached"]
    assert work.ran() == ["types"]
    assert work.running() == set()


@pytest.mark.parametrize(
    ("seconds", "spare", "starved"),
    [(17, 0.2, True), (15, 0.2, False), (17, 0.6, False), (90, 2, False)],
)
def test_a_run_is_starved_only_if_overdue_and_crowded_out(seconds, spare, starved):
    assert is_starved(seconds, usual=10, spare=spare) == starved


@pytest.mark.parametrize("is_busy", [True, False])
def test_a_check_gives_up_on_a_run_that_a_busy_machine_starves(
    work, in_process, monkeypatch, is_busy
):
    def spare_processor_seconds():
        seconds = time.monotonic() - began
        if seconds > 2.5 and not is_busy:  # It has long been overdue.
            (work.out / "hold").unlink(missing_ok=True)
        return 0 if is_busy else seconds

    work = work(TYPES)
    work.hold()
    began = time.monotonic()
    monkeypatch.setattr("rapid_core.gates.joining.spare_processor_seconds", spare_processor_seconds)
    monkeypatch.setenv("OUT", str(work.out))
    project = find_project(work.project.root)
    assert anyio.run(run_check, project, load_config(project), CheckRequest()).passed
    assert ("interrupted" in work.ran()) == is_busy


def test_the_slowest_gate_has_the_highest_priority_in_the_background(work):
    keys = "background = true\nconfine = false\non_edit = false\nparallel = true"
    work = work(
        "".join(
            shell_gate(name, f'sleep {seconds}; echo {name} "$(nice)" >>"$OUT/ran"', keys)
            for name, seconds in (("quick", 0.2), ("slow", 1))
        )
    )
    assert work.project.rapid("check").code == 0
    work.ran()
    work.edit("app.py", "y = 2\n")
    work.think()
    assert sorted(work.ran()) == ["quick 19", "slow 10"]


@pytest.mark.parametrize("by", ["an edit", "a command", "the session's end", "a sign-off"])
def test_a_run_is_ended_as_by_ctrl_c_and_that_is_no_failure(work, by):
    work = work(TYPES)
    work.hold()
    if by == "an edit":
        assert is_silent(work.session.edit("app.py", "y = 3\n"))
    elif by == "a command":
        work.session.begin_shell("mypy")
        assert (work.out / "ran").read_text().endswith("interrupted\n"), "before the command runs"
    elif by == "a sign-off":
        assert work.project.rapid("check", "--signoff").code == 0
    else:
        work.session.end()
    work.think()
    assert work.ran()[:2] == ["types", "interrupted"]
    (gate,) = work.project.rapid("status", "--json").json["gates"]
    assert gate["status"] == ("passed" if by == "a sign-off" else "not_run")


def test_it_ends_with_the_agents_process(work):
    work = work(TYPES)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        work.session.env = {"CLAUDE_PID": str(agent.pid)}
        work.hold()
    work.think()
    assert work.ran() == ["types", "interrupted"]


@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_run_that_the_persons_edit_overtook_counts_for_nothing(work, is_put_back):
    work = work(TYPES)
    work.hold()
    work.project.write("app.py", "bad = 2\n")
    if is_put_back:
        work.project.write("app.py", "y = 2\n")
    work.release()
    work.think()
    assert work.project.rapid("status", "--json").json["gates"][0]["status"] == "not_run"


@pytest.mark.parametrize("reason", ["half written", "turned off", "no change", "a server runs"])
def test_nothing_starts_in_vain(work, reason):
    work = work(DEFERRING + TYPES)
    if reason == "turned off":
        work.session.env = {"RAPID_NO_BACKGROUND": "1"}
    if reason == "a server runs":
        work.session.begin_shell("npm run dev", background=True)
    if reason == "no change":
        work.session.shell("make --version")
    else:
        work.edit("app.py", UNUSED_IMPORT if reason == "half written" else "y = 2\n")
    work.think()
    assert work.ran() == []


def test_an_older_finding_does_not_keep_it_from_starting(work):
    work = work(DEFERRING + TYPES)
    work.edit("app.py", UNUSED_IMPORT)
    work.session.begin_shell("rapid next --wait", background=True)
    work.edit("app.py", f"y = 2\n{UNUSED_IMPORT}")
    work.think()
    assert work.ran() == ["types"]


def test_a_confined_pass_counts(shop):
    shop.edit("cart.py", "TOTAL = 1  # Still.\n")
    shop.think()
    assert is_silent(shop.session.stop())
    assert shop.ran() == []


def test_a_confined_failure_is_confirmed_by_running_its_file_alone(shop):
    shop.edit("cart.py", "TOTAL = 0\n")
    shop.think()
    assert "test_total" in block_reason(shop.session.stop())
    assert "test_total" in notice(shop.session.stop(active=True))
    assert shop.ran() == ["test_cart"]


@pytest.mark.parametrize(
    ("test", "blocks"),
    [
        ("def test_key():\n    assert os.path.exists('.env')\n", False),
        (
            "def test_key():\n    1 / 0 if os.path.exists('.env') else pytest.skip()\n",
            True,
        ),
    ],
    ids=["fails confined", "skips confined"],
)
def test_what_the_confinement_causes_counts_neither_way(work, test, blocks):
    shop = work(suite(), {**SHOP, ".gitignore": ".env\n", ".env": "A=1\n"})
    assert shop.project.rapid("check").code == 0
    shop.edit("test_key.py", f"import os, pytest\n{test}")
    shop.think()
    reply = shop.session.stop()
    assert "ZeroDivisionError" in block_reason(reply) if blocks else is_silent(reply)


@pytest.mark.parametrize("lacking", ["an unconfined run", "a confinement"])
def test_otherwise_the_suite_runs_at_the_turns_end(work, lacking):
    shop = work(suite(), SHOP)
    if lacking == "a confinement":
        shop.project.env["RAPID_CONFINEMENT"] = "none"
        shop.project.rapid("check")
        shop.ran()
    shop.edit("cart.py", "TOTAL = 1  # Still.\n")
    shop.think()
    assert shop.ran() == []
    assert is_silent(shop.session.stop())
    assert shop.ran() == [WHOLE]


def test_the_person_hears_once_that_there_is_no_confinement(project):
    hook_up(project, suite())
    env = {"RAPID_CONFINEMENT": "none"}
    assert "end of each turn: tests. Rapid cannot confine" in notice(Session(project, env).start())
    assert is_silent(Session(project, env).start())


def test_after_the_block_the_tests_that_failed_go_first(work):
    shop = work(suite(""), SHOP)
    shop.edit("cart.py", "TOTAL = 0\n")
    block_reason(shop.session.stop())
    shop.edit("cart.py", "TOTAL = 3\n")
    assert "assert 3 == 1" in notice(shop.session.stop(active=True))
    assert shop.ran() == [WHOLE, "test_cart"]

    shop.session.prompt()
    shop.edit("tax.py", "RATE = 0\n")
    assert "test_rate" in block_reason(shop.session.stop()), "an old failure hides no new one"
    shop.project.write_all(SHOP)
    shop.edit("app.py", "y = 2\n")
    assert is_silent(shop.session.stop(active=True))
    assert shop.ran() == [WHOLE] * 3


@pytest.mark.parametrize("total", [1, 3])
def test_so_they_do_in_the_background(shop, total):
    shop.edit("cart.py", "TOTAL = 0\n")
    block_reason(shop.session.stop())
    shop.ran()
    shop.edit("cart.py", f"TOTAL = {total}  # Again.\n")
    shop.think()
    reply = shop.session.stop(active=True)
    assert is_silent(reply) if total == 1 else "assert 3 == 1" in notice(reply)
    assert shop.ran() == ([] if total == 1 else ["test_cart"])


def test_a_slow_suite_runs_its_changed_and_failed_files_at_a_turns_end(work):
    shop = work(suite('profiles = ["signoff"]'), SHOP)

    def turn(path, content):
        shop.session.prompt()
        shop.edit(path, content)
        return shop.session.stop()

    assert is_silent(turn("tax.py", "RATE = 0\n"))
    assert is_silent(turn("test_helpers.py", "X = 1\n")), "it holds no test"
    shop.ran()
    assert "test_rate" in block_reason(turn("test_tax.py", SHOP["test_tax.py"] + "\n"))
    assert is_silent(turn("tax.py", "RATE = 2  # Again.\n"))
    assert is_silent(turn("cart.py", "TOTAL = 0\n"))
    assert shop.ran() == ["test_tax", "test_tax"]
    assert shop.project.rapid("check", "--signoff").code == 1
