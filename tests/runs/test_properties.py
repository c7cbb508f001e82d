"""Any order of edits, commits, checks and decisions, against a model that knows only contents."""

import random
from functools import partial

import anyio
import pytest

from rapid_core.api import approve
from rapid_core.api.check import check
from rapid_core.api.complete_task import complete_task
from rapid_core.api.finish import finish
from rapid_core.api.start import start
from rapid_core.api.status import next_step
from rapid_core.api.verify import verify
from rapid_core.errors import Refused
from rapid_core.gates.request import CheckRequest
from rapid_core.workspace.project import find_project
from tests.runs.shop import CHANGE, DELTA_FILE, FOLDER, REQUIREMENT, Shop

TASKS = f"{FOLDER}/tasks.md"
DELTA = f"## ADDED Requirements\n{REQUIREMENT}"
POLICY = '[gates.code]\ncommand = ["sh", "-c", "! grep -q bad code.txt"]\n'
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
        self.approved, self.signed_off, self.waived = {}, None, set()

    def content(self, kind="final"):
        paths = {"spec": [DELTA_FILE], "policy": ["rapid.toml"], "final": VERSIONS}[kind]
        return tuple(map(self.shop.read, paths))

    def take_a_step(self, dice):
        steps = {
            self.follow_next: 8,
            partial(self.shop.write, *dice.choice(EDITS)): 4,
            self.shop.commit: 1,
            partial(self.check, signoff=dice.random() < 0.7): 2,
            partial(self.approve, dice.choice(KINDS), agrees=dice.random() < 0.8): 2,
            partial(self.reject, dice.choice(KINDS)): 1,
            self.waive: 1,
            self.waive_a_failure: 1,
            self.finish: 4,
        }
        dice.choices(list(steps), steps.values())[0]()

    def check(self, signoff):
        anyio.run(check, self.project, CheckRequest(signoff=signoff))
        if signoff:
            self.signed_off = self.content()

    def approve(self, kind, agrees):
        if self.attempt(approve.approve, kind, None, lambda question: agrees) and agrees:
            self.approved[kind] = self.content(kind)

    def reject(self, kind):
        if self.attempt(approve.reject, kind, lambda: "No"):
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
        assert self.approved["final"] == self.signed_off == content
        assert policy == POLICY or self.approved["policy"] == (policy,)
        assert "[ ]" not in tasks
        if code == "bad\n" and policy == POLICY:
            assert (content in self.waived, result["verdict"]) == (True, "PASS_WITH_WAIVERS")
        self.shop.commit()
        assert (
            anyio.run(partial(verify, self.project.root, "main", allow_unsigned=True)).faults == []
        )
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
                if not anyio.run(complete_task, self.project, action["task"]["id"]).passed:
                    self.shop.write("code.txt", "good\n")
            case "signoff":
                self.check(signoff=True)
            case "fix":
                self.shop.write("code.txt", "good\n")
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
