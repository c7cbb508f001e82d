"""A run in other clones than the one where it began."""

import json

import pytest

from rapid_core.runs.approvals.rule import of_rejections
from rapid_core.runs.approvals.statements import Files
from rapid_core.runs.arrivals import Arrival, arriving_mode, new_events
from rapid_core.runs.receipts.receipt import receipt_for
from tests.runs.shop import CHANGE, DELTA_FILE, FOLDER, Shop
from tests.runs.team import edit_json, run_file
from tests.runs.values import FINISHED, approval, decided, decision, rejected, run_after
from tests.support.person import approve, decide


def reject(shop, *kind, reason="Round it"):
    code, screen = decide(shop, "approve", *kind, "--reject", "--reason", reason)
    assert code == 0, screen


def test_the_final_approval_writes_the_receipt_and_a_rejection_withdraws_it(team):
    ada = team.ada.up_to_final()
    assert "is of a run that has no final approval" in team.problems(ada)
    assert "Commit the receipt with the work" in approve(ada)
    receipt, content = ada.receipt, ada.read(ada.receipt)
    assert not (ada.root / ".rapid/runs").exists()
    assert team.problems(ada) == ""
    reject(ada)
    assert not (ada.root / receipt).exists()
    assert "rejected the final approval: Round it" in team.problems(ada)
    ada.write(receipt, content)
    ada.git("rm", "-qr", ".rapid/runs")
    assert "its final approval was rejected afterwards" in team.problems(ada)
    approve(ada, "final")
    assert team.problems(ada) == ""


def test_a_run_file_that_was_left_beside_its_receipt_must_be_sound(team):
    ada = team.ada.up_to_final()
    path, content = run_file(ada), ada.read(run_file(ada))
    approve(ada)
    ada.write(path, content)
    assert team.problems(ada) == ""
    forgeries = {
        "names another mode": lambda file: file.update(mode="chore"),
        "renamed copy": lambda file: file.update(run="other"),
        "edited or damaged": lambda file: file.update(script="rm -r"),
        "is unsigned": lambda file: file["decisions"][0].update(signature=None),
    }
    for said, forge in forgeries.items():
        ada.write(path, content)
        edit_json(ada, path, forge)
        assert said in team.problems(ada)


def test_a_reviewer_sees_the_run_and_looking_writes_nothing(finished):
    bob = finished.hand_over(finished.ada, finished.bob)
    bob.write("notes.txt", "Bob's own\n")
    before = {path: path.stat().st_mtime_ns for path in bob.root.rglob("*")}
    status = bob.status
    assert (status["run"]["verdict"], status["next"]["kind"]) == ("PASS", "done")
    assert [gate["status"] for gate in status["gates"]] == ["not_run", "not_run"]
    assert "ada@example.invalid approved final (signed)" in bob.ok("log").out
    assert "Sign-off, as its approval records it" in bob.ok("report").out
    review = bob.ok("review", "--json").json
    assert (review["problems"], review["requirements"]) == ([], ["ADDED cart: Discount"])
    assert {path: path.stat().st_mtime_ns for path in bob.root.rglob("*")} == before


@pytest.mark.parametrize("fixer", ["ada", "bob"])
def test_a_fix_after_a_review_takes_one_approval_of_what_is_new(finished, fixer):
    finished.hand_over(finished.ada, finished.bob)
    shop = getattr(finished, fixer)
    shop.replace("cart.py", "RATE_3 = 3\n", "RATE_3 = 4\n")
    shop.write(f"{FOLDER}/tasks.md", shop.read(f"{FOLDER}/tasks.md") + "- [x] 1.2 Mend\n")
    screen = approve(shop)
    assert "+ RATE_3 = 4" in screen
    assert "DISCOUNT" not in screen
    assert "There is no sign-off here" in screen
    assert shop.ok("finish", "--json").json["verdict"] == "APPROVED"
    shop.archive()
    assert finished.problems(shop) == ""


def test_a_reviewers_rejection_reaches_the_authors_agent(finished):
    ada, bob = finished.ada, finished.hand_over(finished.ada, finished.bob)
    reject(bob)
    finished.hand_over(bob, ada)
    assert (ada.step, ada.action["feedback"]) == ("address_feedback", ["Round it"])
    assert ada.rapid("finish").code == 1
    ada.replace("cart.py", "0.1", "0.10")
    ada.ok("check", "--signoff")
    approve(ada)
    assert finished.problems(ada) == ""
    assert finished.hand_over(ada, bob).status["run"]["verdict"] == "PASS"


def test_a_bugfix_is_handed_over_and_back(team):
    approve(team.ada.propose("--mode", "bugfix"))
    bob = team.hand_over(team.ada, team.bob)
    assert bob.action["command"] == f"rapid start {CHANGE}"
    assert "from another checkout" in bob.rapid("task", "done", "1.1").err
    assert bob.rapid("start", CHANGE, "--mode", "chore").code == 1
    resumed = bob.ok("start", CHANGE, "--json").json
    assert (resumed["outcome"], resumed["run"]["mode"]) == ("resumed", "bugfix")
    assert resumed["action"]["kind"] == "reproduce"
    approve(bob, "--waive", "reproduce", "--reason", "It needs the printer")
    bob.implement().conclude()
    assert team.problems(bob) == ""
    assert team.hand_over(bob, team.ada).status["run"]["verdict"] == "PASS_WITH_WAIVERS"


def test_nothing_unsigned_removes_an_approval(team):
    ada, bob = team.ada.propose("--mode", "bugfix"), team.bob
    approve(ada)
    ada.replace("rapid.toml", "concise .", "concise --exit-zero .")
    ada.commit()

    def forge(file):
        file["mode"] = "chore"
        file["decisions"][0].update(signer=None, signature=None)

    edit_json(ada, run_file(ada), forge)
    resumed = team.hand_over(ada, bob).ok("start", CHANGE, "--json").json
    assert (resumed["run"]["mode"], bob.step) == ("bugfix", "approve policy")
    approve(bob)
    assert bob.step == "approve spec"


def test_an_approval_does_not_arrive_once_its_signer_is_revoked(team):
    approve(team.ada.propose())
    bob = team.bob
    bob.write(".rapid/allowed_signers", bob.read(".rapid/allowed_signers").partition("\n")[2])
    team.push(bob)
    team.hand_over(team.ada, bob).ok("start", CHANGE)
    assert bob.step == "approve spec"


def test_without_signers_only_the_mode_and_the_rejections_travel(shop, tmp_path):
    approve(shop.up_to_final())
    shop.commit()
    shop.git("clone", "-q", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    clone.git("remote", "set-head", "origin", "main")
    assert clone.status["run"]["verdict"] is None
    assert "Unsigned receipts cover" in clone.ok("review").out
    reject(clone)
    assert [each["state"] for each in clone.status["approvals"]] == ["upcoming", "rejected"]
    clone.replace(DELTA_FILE, "a tenth", "a fifth")
    assert clone.step == "approve spec"


def test_aborting_takes_the_run_off_the_branch(team):
    bob = team.hand_over(team.ada.propose("--mode", "bugfix"), team.bob)
    assert decide(bob, "abort")[0] == 0
    assert not (bob.root / ".rapid/runs").exists()
    bob.git("checkout", ".rapid")
    assert bob.ok("start", CHANGE, "--json").json["outcome"] == "started"


def test_a_link_in_the_branch_cannot_redirect_a_receipt(team, tmp_path):
    ada = team.ada.up_to_final()
    (victim := tmp_path / "victim").write_text("Mine\n")
    (ada.root / ".rapid/receipts").mkdir()
    (ada.root / ".rapid/receipts" / run_file(ada).name).symlink_to(victim)
    code, screen = decide(ada, "approve")
    assert (code, "symbolic link" in screen, victim.read_text()) == (2, True, "Mine\n")


@pytest.mark.parametrize("change", ["../..", "", "archive", "gone", "-x"])
def test_a_run_file_for_no_change_here_is_no_run(shop, change):
    file = {"format": 1, "run": "x-1", "change": change, "mode": "feature"}
    shop.write(".rapid/runs/x-1.json", json.dumps(file | {"decisions": [], "rejections": []}))
    assert shop.status["run"] is None


SPEC, FINAL, REJECTION = approval("spec"), approval("final"), rejected("spec")
ANSWER = decision(Files(kind="spec", files={}), evidence=of_rejections([REJECTION.id]))
WITHDRAWAL = REJECTION.model_copy(update={"withdraws": [SPEC.id]})
RECEIPT = receipt_for([SPEC], FINAL)
CASES = {
    "all is known": ([decided(SPEC)], Arrival([SPEC]), []),
    "an approval": ([], Arrival([SPEC, SPEC]), ["decided"]),
    "a receipt": ([decided(SPEC)], Arrival([SPEC, FINAL], (), RECEIPT), ["decided", "finished"]),
    "one that ignores a rejection": ([REJECTION], Arrival([SPEC, FINAL], (), RECEIPT), []),
    "one that answers it": ([REJECTION], Arrival([ANSWER]), ["decided"]),
    "a rejection that was answered": ([], Arrival([ANSWER], [REJECTION]), ["decided"]),
    "a withdrawn approval": ([], Arrival([SPEC], [WITHDRAWAL]), ["rejected"]),
    "a rejection of finished work": (
        [FINISHED],
        Arrival((), [REJECTION]),
        ["reopened", "rejected"],
    ),
}


@pytest.mark.parametrize(("history", "arrival", "kinds"), CASES.values(), ids=CASES)
def test_what_arrives_does_so_once(history, arrival, kinds):
    news = new_events(run_after(*history), arrival)
    assert [event.KIND for event in news] == kinds
    assert new_events(run_after(*history, *news), arrival) == []


def test_a_claim_cannot_make_a_run_a_chore():
    assert arriving_mode([], ["chore"], "feature") == "feature"
    assert arriving_mode([], ["chore", "bugfix"], "chore") == "bugfix"
    assert arriving_mode([decision(FINAL.subject, mode="bugfix")], ["feature"], "chore") == "bugfix"


def test_what_cannot_be_decided_says_what_can(finished):
    ada = finished.ada
    assert "already covers this content" in approve(ada, "spec")
    ada.write("more.py", "")
    ada.commit()
    code, screen = decide(ada, "approve", "final", "--base", "HEAD")
    assert (code, f"rapid start {CHANGE} --base HEAD" in screen) == (1, True)
    ada.write(f"{FOLDER}/tasks.md", ada.read(f"{FOLDER}/tasks.md") + "- [ ] 1.2 More\n")
    assert "Nothing is waiting for your approval" in decide(ada, "approve")[1]
    finished.merge(ada)
    ada.git("switch", "-q", "work")
    assert f"The run for {CHANGE} is merged" in decide(ada, "approve", "final")[1]


def test_aborting_approved_work_takes_its_receipt_away(shop):
    approve(shop.up_to_final())
    assert decide(shop, "abort")[0] == 0
    assert not list((shop.root / ".rapid").iterdir())
