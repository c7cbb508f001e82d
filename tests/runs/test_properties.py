"""Any order of edits, checks, decisions and flakes, against a model that knows only contents."""

import os
import random
from functools import partial

import anyio
import pytest

from rapid_core.api import approve
from rapid_core.api.check import check, complete_tasks
from rapid_core.api.finish import finish
from rapid_core.api.reject import Dialogue, reject
from rapid_core.api.start import start
from rapid_core.api.status import next_step, status
from rapid_core.api.verify import verify
from rapid_core.errors import Refused
from rapid_core.gates.request import CheckRequest
from rapid_core.workspace.project import find_project
from tests.runs.shop import CHANGE, DELTA_FILE, FOLDER, REQUIREMENT, Shop

TASKS = f"{FOLDER}/tasks.md"
DELTA = f"## ADDED Requirements\n{REQUIREMENT}"
SCRIPT = "! grep -q bad code.txt && test ! -e ../flake && test $SERVICE = up"
POLICY = f'[gates.code]\ncommand = ["sh", "-c", "{SCRIPT}"]\n'
VERSIONS = {
    "code.txt": ["good\n", "better\n", "bad\n"],
    DELTA_FILE: [DELTA, DELTA.replace("a tenth", "half"), "## ADDED Requirements\n"],
    TASKS: ["- [ ] 1.1 Build\n", "- [x] 1.1 Build\n", "- [x] 1.1 Build\n- [ ] 1.2 More\n"],
    "rapid.toml": [POLICY, '[gates.code]\ncommand = "true"\n'],
}
EDITS = [(path, text) for path, texts in VERSIONS.items() for text in texts]
KINDS = ["spec", "final", "final", "policy"]


class Runs:
    def __init__(self, shop, reached):
        self.shop, self.reached = shop, reached
        shop.git("init", "-q")
        shop.lay_out(POLICY).git("switch", "-qc", "work")
        self.project = find_project(shop.root)
        start(self.project, CHANGE, None, None)
        shop.write_all({path: texts[0] for path, texts in VERSIONS.items()})
        self.approved, self.waived = {}, set()
        self.history = {}  # For each content, (whether it was a sign-off, whether it passed).
        self.flake = shop.root.parent / "flake"
        self.steady()

    def steady(self):
        self.flake.unlink(missing_ok=True)
        os.environ["SERVICE"] = "up"

    def is_signed_off(self):
        runs = self.history.get(self.content(), [])
        last = max((n for n, (signoff, _) in enumerate(runs) if signoff), default=None)
        return last is not None and all(passed for _, passed in runs[last:])

    def note(self, report, signoff):
        """Hold a check to the model, and add it. Only a flake may hide behind a reused pass."""
        code, _, _, policy = content = self.content()
        runs, (gate,) = self.history.setdefault(content, []), report.gates
        sound = code != "bad\n" and os.environ["SERVICE"] == "up"
        if gate.cached:
            ticked_from = (r for c, r in self.history.items() if (c[0], c[3]) == (code, policy))
            assert runs[-1][1] if runs else any(r and r[-1][1] for r in ticked_from)
            assert sound or policy != POLICY
            self.reached.add("cached")
        else:
            assert report.passed == (policy != POLICY or (sound and not self.flake.exists()))
        runs.append((signoff, report.passed))
        (shown,) = status(self.project)["gates"]
        assert shown["status"] == gate.status
        assert not shown["stale"]
        assert shown["flaky"] == (len({passed for _, passed in runs}) == 2)
        if shown["flaky"]:
            self.reached.add("flaky")
        return report

    def content(self, kind="final"):
        paths = {"spec": [DELTA_FILE], "policy": ["rapid.toml"], "final": VERSIONS}[kind]
        return tuple(map(self.shop.read, paths))

    def take_a_step(self, dice):
        steps = {
            self.follow_next: 8,
            partial(self.shop.write, *dice.choice(EDITS)): 4,
            self.shop.commit: 1,
            partial(self.check_unsteadily, dice): 3,
            partial(os.environ.update, TERM=str(dice.random())): 1,
            partial(self.check, signoff=dice.random() < 0.7): 2,
            partial(self.approve, dice.choice(KINDS), agrees=dice.random() < 0.8): 2,
            partial(self.reject, dice.choice(KINDS)): 1,
            self.waive: 1,
            self.waive_a_failure: 1,
            self.finish: 4,
        }
        dice.choices(list(steps), steps.values())[0]()
        if next_step(self.project)["action"]["approval"] == "final":
            assert self.is_signed_off() or self.content() in self.waived or self.is_rejected()

    def is_rejected(self):
        return next_step(self.project)["action"]["kind"] == "address_feedback"

    def check_unsteadily(self, dice):
        if dice.random() < 0.5:
            self.flake.touch()
        else:
            os.environ["SERVICE"] = "down"
        self.check(signoff=dice.random() < 0.3, no_cache=dice.random() < 0.5)
        self.steady()

    def check(self, signoff, no_cache=False):
        request = CheckRequest(signoff=signoff, no_cache=no_cache)
        self.note(anyio.run(check, self.project, request), signoff)

    def approve(self, kind, agrees):
        if self.attempt(approve.approve, kind, None, lambda question: agrees) and agrees:
            self.approved[kind] = self.content(kind)

    def reject(self, kind):
        if self.attempt(reject, kind, Dialogue("No", None, None)):
            self.approved.pop(kind, None)

    def waive(self):
        if self.attempt(approve.waive, "code", lambda: "Known", lambda question: True):
            self.waived.add(self.content())

    def finish(self):
        result = self.attempt(finish)
        if not result:
            return
        code, _, tasks, policy = content = self.content()
        assert self.approved["spec"] == self.content("spec")
        assert self.approved["final"] == content
        assert policy == POLICY or self.approved["policy"] == (policy,)
        assert "[ ]" not in tasks
        if (code == "bad\n" and policy == POLICY) or not self.is_signed_off():
            assert content in self.waived
            assert result["verdict"] == "PASS_WITH_WAIVERS"
        self.shop.commit()
        verified = anyio.run(partial(verify, self.project.root, "main", allow_unsigned=True))
        assert verified.faults == []
        self.note(verified.check, signoff=True)
        self.reached.add(result["verdict"])
        start(self.project, CHANGE, None, None)

    def follow_next(self):
        """Do as told, as a capable agent and a willing person would. Gives the step's kind."""
        action = next_step(self.project)["action"]
        self.reached.add(action["kind"])
        match action["kind"]:
            case "address_feedback":
                self.shop.write(TASKS, f"{self.shop.read(TASKS)}- [ ] Answer the feedback\n")
            case "author_spec":
                self.shop.write(DELTA_FILE, DELTA)
            case "await_approval":
                approve.approve(self.project, None, None, lambda question: True)
                self.approved[action["approval"]] = self.content(action["approval"])
            case "implement_task":
                tasks = self.shop.read(TASKS)
                report = anyio.run(complete_tasks, self.project, [action["task"]["id"]]).report
                ticked = self.shop.read(TASKS)
                self.shop.write(TASKS, tasks)  # The gate ran before the box was ticked.
                self.note(report, signoff=False)
                self.shop.write(TASKS, ticked)
                if not report.passed:
                    self.shop.write("code.txt", "good\n")
            case "signoff":
                self.check(signoff=True)
            case "fix":
                self.shop.write("code.txt", "good\n")
                self.check(signoff=True)
            case "finish":
                self.finish()
        return action["kind"]

    def waive_a_failure(self):
        self.shop.write("code.txt", "bad\n")
        self.check(signoff=True)
        self.waive()

    def follow_to_the_end(self):
        assert any(self.follow_next() == "finish" for _ in range(20))
        assert finish(self.project)["verdict"].startswith("PASS")
        assert next_step(self.project)["action"]["kind"] == "done"

    def attempt(self, use_case, *args):
        try:
            return use_case(self.project, *args)
        except Refused:
            return None


@pytest.mark.usefixtures("in_process")
def test_pass_needs_current_approvals_and_next_always_leads_there(folder, monkeypatch):
    monkeypatch.setattr(approve, "require_person", lambda command: None)
    monkeypatch.setattr("rapid_core.api.reject.require_person", lambda command: None)
    monkeypatch.setenv("SERVICE", "up")
    monkeypatch.setenv("TERM", "xterm")
    reached = set()
    for seed in range(10):
        runs, dice = (
            Runs(Shop(folder.root / f"seed {seed}", folder.env), reached),
            random.Random(seed),
        )
        for _ in range(50):
            runs.take_a_step(dice)
        runs.follow_to_the_end()
    assert reached >= {"PASS", "PASS_WITH_WAIVERS", "address_feedback", "author_spec", "fix"}
    assert reached >= {"cached", "flaky"}
