"""A run's steps, through the real command line."""

import re
import shutil

import pytest

from rapid_core.gates.running import marked_as_running
from rapid_core.workspace.project import find_project
from tests.runs.shop import CHANGE, CONFIG, DELTA_FILE, FOLDER, PYTEST_GATE, REQUIREMENT, Shop
from tests.support.person import Terminal, approve, decide


def test_a_feature_goes_from_start_to_pass(shop):
    assert shop.step == "start"
    shop.ok("start", CHANGE)
    assert (shop.step, shop.action["findings"][0]["rule"]) == ("author_spec", "feature-needs-delta")
    assert shop.propose().step == "approve spec"
    assert shop.rapid("finish").code == 1
    approve(shop)
    assert shop.action["task"]["id"] == "1.1"
    assert [r["name"] for r in shop.ok("task", "--json").json["requirements"]] == ["Discount"]

    shop.write("discount.py", "import os\n")
    refused = shop.rapid("task", "done", "1.1")
    assert refused.code == 1
    assert "F401" in refused.out
    assert shop.step == "implement_task"
    shop.write("discount.py", "DISCOUNT = 0.1\n")
    shop.ok("task", "done", "1.1")
    assert shop.step == "signoff"
    shop.ok("check")
    assert shop.step == "signoff"
    shop.ok("check", "--signoff")
    assert shop.step == "approve final"
    approve(shop)
    shop.commit()
    assert shop.step == "finish"
    assert shop.ok("finish", "--json").json["verdict"] == "PASS"
    assert shop.action["command"] == f"rapid archive {CHANGE}"
    kinds = [event["kind"] for event in shop.ok("log", "--json").json["events"]]
    assert kinds[0] == "started"
    assert kinds[-3:] == ["signoff", "decided", "finished"]
    assert "approved final (unsigned)" in shop.ok("log").out
    assert shop.ok("status", "--short").out == f"Rapid: {CHANGE} · PASS\n"


def test_approvals_lapse_with_their_content_and_return_with_it(shop):
    approve(shop.up_to_final())
    shop.write("extra.py", "")
    assert shop.step == "signoff"
    shop.ok("check", "--signoff")
    assert shop.step == "approve final"
    assert [a["state"] for a in shop.status["approvals"]] == ["approved", "lapsed"]
    shop.replace(DELTA_FILE, "a tenth", "half")
    assert shop.step == "approve spec"
    shop.replace(DELTA_FILE, "half", "a tenth")
    (shop.root / "extra.py").unlink()
    shop.ok("check", "--signoff")
    assert shop.step == "finish"
    (shop.root / "cart.py").chmod(0o755)
    shop.ok("check", "--signoff")
    assert shop.step == "approve final"


def test_an_editors_swap_file_lapses_no_spec_approval(shop):
    approve(shop.propose())
    shop.write_all({f"{FOLDER}/.proposal.md.swp": "x", f"{FOLDER}/proposal.md~": "x"})
    assert shop.step == "implement_task"
    shop.write(f"{FOLDER}/design.md", "New.")
    assert shop.step == "approve spec"


def test_a_verdict_is_withheld_from_later_content(shop):
    shop.up_to_final().conclude().archive()
    assert shop.status["run"]["verdict"] == "PASS"
    shop.write("later.py", "")
    assert shop.status["run"]["verdict"] is None
    assert "PASS" not in shop.ok("status").out + shop.ok("report").out
    assert shop.rapid("finish").code == 1


def test_a_lost_receipt_is_written_again(shop):
    receipt = shop.up_to_final().conclude().receipt
    content = shop.read(receipt)
    (shop.root / receipt).unlink()
    assert shop.action["command"] == "rapid finish"
    shop.ok("finish")
    assert shop.read(receipt) == content


def test_a_change_archived_early_is_read_from_the_archive(shop):
    approve(shop.up_to_final())
    shop.archive()
    shop.ok("check", "--signoff")
    assert shop.step == "finish"


def test_feedback_stays_until_the_person_approves(shop):
    shop.propose()
    assert decide(shop, "approve", "--reject", "--reason", "Make it a fifth")[0] == 0
    assert (shop.step, shop.action["feedback"]) == ("address_feedback", ["Make it a fifth"])
    shop.replace(DELTA_FILE, "a tenth", "a fifth")
    assert (shop.step, shop.action["feedback"]) == ("approve spec", ["Make it a fifth"])
    screen = approve(shop)
    assert "Make it a fifth" in screen
    assert "+ The system SHALL take a fifth" in screen
    assert (shop.step, shop.action["feedback"]) == ("implement_task", [])


def test_a_rejection_revokes_an_approval_and_a_new_task_answers_it(shop):
    approve(shop.up_to_final())
    assert decide(shop, "approve", "final", "--reject", "--reason", "Add docs")[0] == 0
    assert (shop.step, shop.rapid("finish").code) == ("address_feedback", 1)
    shop.write(f"{FOLDER}/tasks.md", shop.read(f"{FOLDER}/tasks.md") + "- [ ] 1.2 Docs\n")
    assert shop.step == "implement_task"


def test_a_waiver_lapses_with_the_snapshot(shop):
    shop.up_to_final().write("bad.py", "import os\n")
    assert decide(shop, "approve", "--waive", "lint", "--reason", "Too early")[0] == 1
    assert shop.rapid("check", "--signoff").code == 1
    assert (shop.step, shop.action["findings"][0]["rule"]) == ("fix", "F401")
    assert decide(shop, "approve", "final")[0] == 1
    approve(shop, "--waive", "lint", "--reason", "Generated file")
    assert shop.step == "approve final"
    shop.write("bad.py", "import sys\n")
    shop.rapid("check", "--signoff")
    assert shop.step == "fix"
    approve(shop, "--waive", "lint", "--reason", "Still generated")
    assert "lint is waived: Still generated" in approve(shop)
    assert shop.ok("finish", "--json").json["verdict"] == "PASS_WITH_WAIVERS"


def test_a_gate_that_writes_files_is_a_fix_and_not_an_endless_signoff(shop):
    shop.write("rapid.toml", '[gates.noisy]\ncommand = ["sh", "-c", "echo x >> out.txt"]\n')
    shop.propose("--mode", "chore").implement()
    assert shop.rapid("check", "--signoff").code == 1
    assert shop.step == "fix"
    assert "out.txt" in str(shop.action["findings"])


def test_a_policy_change_waits_for_the_person(shop):
    approve(shop.propose())
    shop.replace("rapid.toml", "concise .", "concise --exit-zero .")
    assert shop.step == "approve policy"
    assert "--exit-zero" in approve(shop)
    assert shop.step == "implement_task"
    shop.write(".rapid/allowed_signers", "")
    assert shop.step == "approve policy"


def test_pruning_known_findings_needs_no_approval_but_adding_does(shop):
    shop.write_all({"old.py": "import os\n", "older.py": "import os\n"})
    shop.ok("baseline")
    shop.propose("--mode", "chore").write("old.py", "")
    shop.ok("baseline", "--prune")
    assert shop.step == "implement_task"
    shop.write("new.py", "import sys\n")
    shop.ok("baseline")
    assert shop.step == "approve policy"


def test_a_chore_needs_only_the_final_approval_and_has_no_deltas(shop):
    assert shop.propose("--mode", "chore").step == "implement_task"
    delta = shop.write(DELTA_FILE, f"## ADDED Requirements\n{REQUIREMENT}")
    assert shop.action["findings"][0]["rule"] == "chore-has-deltas"
    delta.unlink()
    assert shop.implement().conclude().status["run"]["verdict"] == "PASS"


def test_a_bugfix_begins_with_a_new_failing_test(project):
    project.write("test_cart.py", "def test_old():\n    assert 1 == 2\n")
    shop = Shop(project.root, project.env).lay_out(CONFIG + PYTEST_GATE)
    approve(shop.propose("--mode", "bugfix"))
    shop.write("test_cart.py", shop.read("test_cart.py") + "\n\ndef test_fine():\n    pass\n")
    assert (shop.rapid("check").code, shop.step) == (1, "reproduce")
    shop.replace("test_cart.py", "    pass", "    assert 0.1 == 0.2")
    assert (shop.rapid("check").code, shop.step) == (1, "implement_task")


def test_reproducing_can_be_waived(shop):
    approve(shop.propose("--mode", "bugfix"))
    approve(shop, "--waive", "reproduce", "--reason", "It needs the printer")
    assert shop.implement().conclude().status["run"]["verdict"] == "PASS_WITH_WAIVERS"


def test_one_run_at_a_time_until_the_person_aborts(shop):
    shop.propose()
    assert shop.ok("start", CHANGE, "--json").json["outcome"] == "resumed"
    assert shop.rapid("start", "another").code == 1
    assert shop.rapid("start", CHANGE, "--mode", "chore").code == 1
    assert shop.rapid("abort").code == 1
    assert decide(shop, "abort")[0] == 0
    assert (shop.step, shop.rapid("finish").code) == ("done", 1)
    shop.ok("start", "another")
    assert "aborted the run" in shop.ok("log", CHANGE).out


def test_reopening_keeps_the_spec_approval(shop):
    first = shop.up_to_final().conclude().receipt
    assert shop.ok("start", CHANGE, "--json").json["outcome"] == "reopened"
    shop.write("more.py", "")
    assert shop.step == "signoff"
    assert shop.conclude().receipt == first

    shop.commit()
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "work")
    shop.git("switch", "-q", "work")
    shop.ok("start", CHANGE)
    shop.write("even_more.py", "")
    shop.conclude()
    assert len(list((shop.root / first).parent.iterdir())) == 2


def test_worktrees_run_side_by_side(shop, tmp_path):
    shop.propose()
    shop.git("worktree", "add", "-q", "-b", "other", tmp_path / "other tree", "main")
    other = Shop(tmp_path / "other tree", shop.env)
    assert other.step == "start"
    other.propose("--mode", "chore").implement().ok("check", "--signoff")
    assert other.action["command"] == f"rapid approve final -C '{other.root}'"
    both = shop.ok("status", "--all", "--json").json["worktrees"]
    assert [view["next"]["approval"] for view in both] == ["spec", "final"]


def test_a_run_can_follow_the_person_to_a_new_branch(shop):
    approve(shop.propose())
    shop.git("switch", "-qc", "better-name")
    assert shop.step == "start"
    assert CHANGE in shop.action["instructions"]
    assert "work, not checked out" in shop.ok("status", "--all").out
    assert shop.ok("start", CHANGE, "--json").json["outcome"] == "moved"
    assert shop.step == "implement_task"


def test_attachments_are_copied_bound_and_confined(shop, tmp_path):
    shop.propose().write("shot.png", b"\x89PNG")
    shop.ok("attach", "shot.png", "--task", "1.1", "--note", "The new total")
    (shop.root / "shot.png").unlink()
    (evidence,) = shop.ok("task", "1.1", "--json").json["evidence"]
    assert evidence["source"] == "agent"
    assert not evidence["current"]
    assert (shop.root / ".git/rapid/contents" / evidence["sha256"]).read_bytes() == b"\x89PNG"
    (shop.root / "link").symlink_to(tmp_path / "home/.gitconfig")
    with (shop.root / "huge").open("wb") as file:
        file.truncate(2**40)
    for name, said in [("link", "not one of"), (".git/config", "not one of"), ("huge", "25 MB")]:
        refused = shop.rapid("attach", name)
        assert refused.code == 1
        assert said in refused.err


def test_ticking_changes_only_the_box(shop):
    tasks = "\ufeff## 1. Café\r\n- [ ] 1.1 Déjà vu\r\n* [ ] No number"
    shop.propose().write(f"{FOLDER}/tasks.md", tasks)
    shop.ok("task", "done", "2")
    assert shop.read(f"{FOLDER}/tasks.md") == tasks.replace("* [ ]", "* [x]")


def test_looking_writes_nothing(shop):
    approve(shop.up_to_final())
    shop.write("new.py", "")

    def files():
        return {path: path.stat().st_mtime_ns for path in shop.root.rglob("*")}

    before = files()
    for command in ("next", "status", "task", "log", "report"):
        shop.ok(command)
    assert files() == before


def test_watching_follows_the_run(shop):
    with Terminal(shop, "rapid", "status", "--watch") as terminal:
        terminal.wait_for("No run")
        shop.propose()
        terminal.wait_for("spec approval by a person")


@pytest.mark.parametrize("name", ["../x", "Bad Name", "archive", "a" * 101])
def test_a_bad_name_is_refused(shop, name):
    assert shop.rapid("start", name).code == 2
    assert shop.git("status", "--porcelain") == ""


def test_a_damaged_ledger_is_never_read_as_no_run(shop):
    shop.propose().write(".git/rapid/ledger/events.sqlite", "not a database" * 100)
    for command in (["next"], ["status"], ["start", "other"], ["finish"]):
        result = shop.rapid(*command)
        assert result.code == 2
        assert "damaged" in result.err
    assert shop.run("sh", "-c", result.err[result.err.index("mv ") :]).code == 0
    assert shop.step == "start"


def test_runs_need_git(folder):
    folder.write("rapid.toml", CONFIG)
    result = folder.rapid("start", CHANGE)
    assert result.code == 2
    assert "git init" in result.err
    assert folder.rapid("status").code == 0


def test_a_warning_that_a_gate_fails_on_is_fixed_or_allowed_before_the_approval(shop):
    shop.propose().write("openspec/changes/rival/specs/cart/spec.md", shop.read(DELTA_FILE))
    (finding,) = shop.action["findings"]
    assert (finding["severity"], decide(shop, "approve", "spec")[0]) == ("warning", 1)
    allowance = re.search("<!--.*-->", finding["message"])[0]
    shop.write(DELTA_FILE, f"{allowance}\n{shop.read(DELTA_FILE)}")
    assert shop.step == "approve spec"


def test_without_a_spec_gate_the_person_may_approve_in_spite_of_a_warning(shop):
    shop.write("rapid.toml", CONFIG.partition("[gates.specs]")[0])
    shop.propose().write("openspec/changes/rival/specs/cart/spec.md", shop.read(DELTA_FILE))
    assert "rapid approve spec" in shop.action["instructions"]
    approve(shop, "spec")
    shop.ok("task", "done", "1.1")


def test_a_task_can_be_ticked_when_no_gate_can_check_it(shop):
    shop.write("rapid.toml", '[gates.lint]\ncommand = "no-such-linter"\n')
    assert shop.propose("--mode", "chore").rapid("task", "done", "1.1").code == 1
    assert "tool is missing for lint" in shop.action["instructions"]
    shop.write("rapid.toml", '[gates.lint]\ncommand = "true"\nprofiles = ["signoff"]\n')
    approve(shop, "policy")
    assert shop.action["command"] is None
    assert "tick its box" in shop.action["instructions"]


@pytest.mark.parametrize("kind", ["policy", "protected"])
def test_a_change_that_was_not_made_cannot_be_rejected(shop, kind):
    assert decide(shop.propose(), "approve", kind, "--reject", "--reason", "No")[0] == 1
    assert shop.step == "approve spec"


def test_archiving_early_does_not_let_a_chore_carry_deltas(shop):
    shop.propose("--mode", "chore").implement()
    shop.write(DELTA_FILE, f"## ADDED Requirements\n{REQUIREMENT}")
    shop.archive()
    assert shop.action["findings"][0]["rule"] == "chore-has-deltas"


def test_a_report_says_when_the_sign_off_was_of_earlier_content(shop):
    shop.up_to_final().conclude()
    assert "### Sign-off\n" in shop.ok("report").out
    shop.archive()
    assert "### Sign-off, before a rebase or the archive\n" in shop.ok("report").out


def test_a_schema_cannot_pass_a_delta_off_as_a_task_list(shop):
    schema = "name: own\nversion: 1\nartifacts:\n  - {id: specs, generates: '**/*s*.md', "
    schema += "description: x, template: x.md}\napply: {requires: [specs], tracks: '**/*s*.md'}\n"
    shop.propose().write("openspec/schemas/own/schema.yaml", schema)
    shop.write(f"{FOLDER}/.openspec.yaml", "schema: own\n")
    approve(shop)
    shop.replace(DELTA_FILE, "a tenth", "half")
    assert shop.step == "approve spec"


def test_a_receipt_that_is_rebuilt_keeps_a_late_waiver(shop):
    approve(shop.up_to_final())
    shop.commit()
    shop.upstream("cart.py", "RATE_1 = 1\n", "import os\n")
    shop.git("rebase", "-q", "main")
    shop.rapid("check", "--signoff")
    approve(shop, "--waive", "lint", "--reason", "Broken upstream")
    shop.ok("finish")
    shop.archive()
    shutil.rmtree(shop.root / ".git/rapid/contents")
    assert shop.ok("finish", "--json").json["verdict"] == "PASS_WITH_WAIVERS"


@pytest.mark.parametrize(
    ("decision", "then"), [([], "task 1.1"), (["--reject", "--reason", "Less"], "address the feed")]
)
def test_next_waits_until_the_person_has_decided(shop, decision, then):
    with Terminal(shop.propose(), "rapid", "next", "--wait") as agent:
        agent.wait_for("Waiting for the person to run `rapid approve spec`")
        shop.ok("attach", "cart.py")
        assert decide(shop, "approve", *decision)[0] == 0
        agent.wait_for(f"Next: {then}")
        assert agent.exit_code() == 0
    assert then in shop.ok("next", "--wait").out


@pytest.mark.usefixtures("in_process")
def test_status_shows_a_gate_that_is_running(shop):
    shop.ok("check")
    with marked_as_running(find_project(shop.root), "lint", "now"):
        status = shop.status
    shown = [(gate["running"], gate["label"], gate["status"]) for gate in status["gates"]]
    assert shown == [(True, "running", "passed"), (False, "passed", "passed")]
    assert status["summary"]["label"] == "no run · running: lint"
