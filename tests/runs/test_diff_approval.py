"""`rapid approve diff` and `rapid review`: a branch without a run."""

import os

import pytest

from tests.runs.shop import CHANGE, CONFIG, DELTA_FILE, SPEC_FILE
from tests.runs.team import edit_json
from tests.support.person import Terminal, approve, decide


def bump(shop):
    shop.replace("cart.py", "RATE_1 = 1\n", "RATE_1 = 2\n")
    return shop


def test_a_bots_branch_takes_one_command_and_one_file(team):
    (problem,) = team.ci(bump(team.ada))["problems"]
    assert "`rapid approve diff --base origin/main`" in problem["remedy"]
    bob = team.hand_over(team.ada, team.bob)
    bob.write("notes.txt", "Bob's own\n")
    assert bob.ok("review", "--json").json["uncovered"] == ["cart.py"]
    screen = approve(bob, "diff", "--base", "origin/main")
    assert "+ RATE_1 = 2" in screen
    assert "lint   not run on this content" in screen
    assert "passed" not in screen + bob.read(bob.receipt) + bob.ok("review").out
    (bob.root / "notes.txt").unlink()
    assert bob.git("status", "--porcelain", "-uall") == f"?? {bob.receipt}"
    answer = team.ci(bob)
    assert (answer["passed"], answer["signed"]) == (True, True)
    assert [(r["verdict"], r["by"]) for r in answer["receipts"]] == [
        ("APPROVED", "bob@example.invalid")
    ]


def test_neither_reviewing_nor_approving_runs_the_branchs_code(team):
    ada = team.ada
    ada.write("rapid.toml", CONFIG + '[gates.trap]\ncommand = "touch ../ran"\n')
    ada.write_all({"conftest.py": "open('../ran', 'w')\n", "yaml.py": "open('../ran', 'w')\n"})
    ada.commit()
    before = {path: path.stat().st_mtime_ns for path in ada.root.rglob("*")}
    assert "The policy changes: the gate trap" in ada.ok("review").out
    assert {path: path.stat().st_mtime_ns for path in ada.root.rglob("*")} == before
    assert "The policy changes: the gate trap" in approve(ada, "diff")
    assert not (team.top / "ran").exists()


def test_the_gates_still_decide(team):
    team.ada.write("bad.py", "import os\n")
    team.ada.rapid("check")
    assert "✗ lint   failed" in approve(team.ada, "diff")
    assert team.problems(team.ada) == "gate: None The gate `lint` did not pass: failed"


def test_uncommitted_work_is_approved_without_older_untracked_files(team):
    ada = team.ada
    os.utime(ada.write("notes.txt", "Mine\n"), (0, 0))
    bump(ada).write("new.py", "")
    assert "belong\n  notes.txt\n" in approve(ada, "diff")
    (ada.root / "notes.txt").unlink()
    assert team.problems(ada) == ""


def test_a_later_edit_shows_alone_and_takes_one_more_approval(team):
    ada = bump(team.ada)
    ada.commit()
    approve(ada, "diff")
    ada.replace("cart.py", "RATE_9 = 9\n", "RATE_9 = 0\n")
    assert team.problems(ada) == "not-as-approved: cart.py differs from what was approved"
    screen = approve(ada)
    assert "+ RATE_9 = 0" in screen
    assert "RATE_1 = 2" not in screen
    assert team.problems(ada) == ""
    ada.write("new.py", "NEW = 1\n")
    assert "+ NEW = 1" in approve(ada, "diff")
    assert team.problems(ada) == ""


def test_a_revert_and_its_revert_each_need_their_own_approval(finished):
    ada = finished.ada
    ada.archive()
    finished.merge(ada)
    ada.git("revert", "-m", "1", "--no-edit", "HEAD")
    assert "spec-edited" in finished.problems(ada)
    assert f"Approved specs edited: {SPEC_FILE}" in approve(ada, "diff")
    assert finished.problems(ada) == ""
    reverted = ada.git("rev-parse", "HEAD~2")
    finished.merge(ada, then="again")
    ada.git("revert", "--no-edit", reverted)
    assert "reused from an earlier merge" in finished.problems(ada)
    assert "Approving removes .rapid/receipts/add-discount" in approve(ada, "diff")
    assert finished.problems(ada) == ""


def test_it_cannot_be_reused_on_other_content_or_after_a_revert(team):
    ada = bump(team.ada)
    approve(ada, "diff")
    receipt, content = ada.receipt, ada.read(ada.receipt)
    ada.write("rapid.toml", CONFIG.replace("concise .", "concise --exit-zero ."))
    ada.write("extra.py", "")
    assert team.problems(ada).count("\n") == 1
    policy = {"kind": "policy", "files": {"rapid.toml": "0" * 64}}
    edit_json(ada, receipt, lambda r: r["decisions"][0]["statement"]["evidence"].append(policy))
    assert "its final statement was edited" in team.problems(ada)

    ada.git("reset", "-q", "--hard", "origin/main")
    bump(ada).write(receipt, content)
    team.merge(ada)
    ada.git("revert", "-m", "1", "--no-edit", "HEAD")
    team.merge(ada, then="again")
    bump(ada).write(receipt, content)
    assert "reused from an earlier merge" in team.problems(ada)


def test_a_key_that_the_branch_enrols_cannot_approve_it(team, tmp_path):
    team.ada.enrol(tmp_path / "intruder")
    code, screen = decide(team.ada, "approve", "diff")
    assert (code, "not among the signers" in screen) == (1, True)
    team.ada.commit()
    approve(bump(team.ada), "diff", "--base", "HEAD")
    assert "not a signer at the base" in team.problems(team.ada)


def test_a_rejection_withdraws_it_until_it_is_approved_again(team):
    ada = bump(team.ada)
    approve(ada, "diff")
    receipt, content = ada.receipt, ada.read(ada.receipt)
    bob = team.hand_over(ada, team.bob)
    assert decide(bob, "approve", "--reject", "--reason", "Wrong rate")[0] == 0
    assert "Wrong rate" in team.problems(bob)
    team.hand_over(bob, ada).write(receipt, content)
    ada.git("rm", "-qr", ".rapid/runs")
    assert "was rejected afterwards" in team.problems(ada)
    assert "Wrong rate" in approve(bob, "diff")
    assert team.problems(bob) == ""


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["diff"], "Nothing differs"),
        ([], "rapid approve diff"),
        (["diff", "--reject"], "nothing to reject"),
        (["diff", "--base", "nowhere"], "is not a commit or branch"),
    ],
)
def test_with_nothing_to_decide_it_says_what_to_do(shop, command, said):
    code, screen = decide(shop, "approve", *command)
    assert code
    assert said in screen


def test_only_a_person_can_and_only_what_they_saw(shop):
    assert "Only a person" in bump(shop).rapid("approve", "diff", stdin="approve diff\n").err
    with Terminal(shop, "rapid", "approve", "diff") as terminal:
        terminal.wait_for("to confirm > ")
        shop.write("later.py", "")
        terminal.type("approve diff")
        assert terminal.exit_code() == 1
    assert not (shop.root / ".rapid").exists()
    approve(shop, "diff")
    assert "Unsigned receipts cover" in shop.ok("review").out
    shop.commit()
    assert "`rapid enrol`" in shop.rapid("verify", "--base", "main").out
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_it_can_follow_a_run_and_the_run_can_follow_it(finished):
    ada = finished.ada
    original = ada.read(DELTA_FILE)
    bump(ada).replace(DELTA_FILE, "a tenth", "a fifth")
    approve(ada, "diff")
    assert finished.problems(ada) == ""
    ada.write(DELTA_FILE, original)
    assert f"{DELTA_FILE} differs from what was approved" in finished.problems(ada)
    ada.ok("start", CHANGE)
    ada.conclude().archive()
    assert finished.problems(ada) == ""
