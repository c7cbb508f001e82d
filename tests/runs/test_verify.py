"""`rapid verify`, in fresh clones of one honest, signed run."""

import json
import shutil

import pytest

from tests.runs.shop import (
    CART,
    CHANGE,
    CONFIG,
    DELTA_FILE,
    FOLDER,
    REQUIREMENT,
    SPEC,
    SPEC_FILE,
    Shop,
)
from tests.support.mcp import connect
from tests.support.person import Terminal, approve, decide
from tests.support.project import clean_environment

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    top = tmp_path_factory.mktemp("signed")
    shop = Shop(top / "enrolled", clean_environment(top / "home"))
    shop.git("init", "-q")
    assert "proves nothing" in shop.lay_out().enrol(top / "key").replace("\n", " ")
    shop.commit("Enrol")
    shop.git("switch", "-qc", "work")
    shutil.copytree(shop.root, top / "finished")
    finished = Shop(top / "finished", shop.env)
    finished.up_to_final().commit()
    finished.conclude().commit()
    return top


def copy_of(template, folder):
    shutil.copytree(template, folder.root, dirs_exist_ok=True)
    return Shop(folder.root, folder.env)


@pytest.fixture
def enrolled(templates, folder):
    return copy_of(templates / "enrolled", folder)


@pytest.fixture
def honest(templates, folder):
    return copy_of(templates / "finished", folder)


def verify(shop, *options):
    """The problems that a fresh clone of the committed branch shows."""
    shop.commit()
    clone = shop.root.parent / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    shop.git("clone", "-q", "--no-local", ".", clone)
    result = shop.at(clone).rapid("verify", "--base", "origin/main", "--json", *options)
    assert result.code == (0 if result.json["passed"] else 1)
    return "\n".join(f"{p['path']} {p['message']}" for p in result.json["problems"])


def merge(shop):
    shop.commit()
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "--no-ff", "--no-edit", "-")
    shop.git("switch", "-qc", "later")


def test_it_passes_as_committed_archived_squashed_and_rebased(honest):
    assert verify(honest) == ""
    honest.archive()
    assert verify(honest) == ""
    honest.git("reset", "-q", "--soft", "main")
    assert verify(honest) == ""
    honest.upstream("cart.py", "RATE_23 = 23\n", "RATE_23 = 23\nEXTRA = 1\n")
    assert verify(honest) == ""
    honest.git("rebase", "-q", "main")
    assert verify(honest) == ""
    honest.replace("cart.py", "EXTRA = 1\n", "")
    assert "cart.py differs from what was approved" in verify(honest)


def test_archiving_after_the_merge_needs_no_receipt(honest):
    merge(honest)
    honest.archive()
    assert verify(honest) == ""
    honest.replace(SPEC_FILE, "a tenth", "half")
    assert "edited by hand" in verify(honest)


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("cart.py", "0.1", "0.9", "cart.py differs from what was approved"),
        ("cart.py", "DISCOUNT = 0.1\n", "", "approved change that the branch leaves out"),
        ("added.py", None, "", "added.py was added, and no receipt"),
        (".rapid/receipts/conftest.py", None, "", "conftest.py was added"),
        (f"{FOLDER}/run.sh", None, "", "run.sh differs from what was approved"),
        (DELTA_FILE, "a tenth", "half", "spec.md differs from what was approved"),
        (SPEC_FILE, "their sum", "zero", "approved spec that was edited by hand"),
        ("rapid.toml", "concise .", "concise --exit-zero .", "changes the gate lint"),
        (".rapid/allowed_signers", "tester@", "other@", "changes the signers"),
        (".rapid/receipts/x.json", None, "[]", "edited or damaged"),
    ],
)
def test_any_later_change_is_named(honest, path, old, new, cause):
    honest.write(path, new) if old is None else honest.replace(path, old, new)
    assert cause in verify(honest)


def test_a_deleted_change_file_is_named(honest):
    (honest.root / FOLDER / "proposal.md").unlink()
    assert "proposal.md was approved with content that is not here" in verify(honest)


def test_an_edited_or_unsigned_receipt_does_not_count(honest):
    original = honest.read(honest.receipt)
    for old, new in [('"PASS"', '"PASS_WITH_WAIVERS"'), ('"passed"', '"known"'), ("{", '{"a": 1,')]:
        honest.write(honest.receipt, original.replace(old, new, 1))
        assert "edited" in verify(honest, "--allow-unsigned")
    receipt = json.loads(original)
    receipt["decisions"][1]["signature"] = receipt["decisions"][0]["signature"]
    honest.write(honest.receipt, json.dumps(receipt))
    assert "signature does not hold" in verify(honest, "--allow-unsigned")
    for decision in receipt["decisions"]:
        decision["signature"] = decision["signer"] = None
    honest.write(honest.receipt, json.dumps(receipt))
    assert "unsigned" in verify(honest)
    assert verify(honest, "--allow-unsigned") == ""
    honest.write(honest.receipt, json.dumps(receipt | {"format": 3}))
    assert "newer Rapid" in verify(honest)


def test_a_receipt_cannot_be_reused_after_a_revert(honest):
    receipt, content = honest.receipt, honest.read(honest.receipt)
    merge(honest)
    honest.git("revert", "-m", "1", "--no-edit", "HEAD")
    honest.git("branch", "-f", "main")
    honest.git("revert", "--no-edit", "HEAD")
    assert "reused from an earlier merge" in verify(honest)
    (honest.root / receipt).unlink()
    honest.write(".rapid/receipts/fresh.json", content)
    assert "renamed copy" in verify(honest)


def test_a_signer_added_in_the_branch_signs_nothing(enrolled, tmp_path):
    enrolled.enrol(tmp_path / "intruder")
    code, screen = decide(enrolled.propose(), "approve")
    assert code == 1
    assert "not among the signers" in screen
    assert decide(enrolled, "abort")[0] == 0
    enrolled.commit()
    enrolled.ok("start", CHANGE, "--base", "HEAD")
    approve(enrolled)
    problems = verify(enrolled.implement().conclude())
    assert "not a signer at the base" in problems
    assert "changes the signers" in problems


def test_a_weakened_gate_needs_its_own_approval(enrolled):
    enrolled.replace("rapid.toml", "concise .", "concise --exit-zero .")
    enrolled.write("bad.py", "import os\n")
    enrolled.git("add", "bad.py")
    assert "The policy differs from the base's" in approve(enrolled.up_to_final())
    assert "rapid approve policy" in enrolled.ok("finish", "--json").json["notes"][0]
    problems = verify(enrolled)
    assert "changes the gate lint" in problems
    assert "`lint` did not pass" in problems
    enrolled.ok("start", CHANGE)
    approve(enrolled, "policy")
    enrolled.ok("finish")
    assert verify(enrolled) == ""


def test_a_hand_edited_spec_needs_its_own_approval(enrolled):
    enrolled.replace(SPEC_FILE, "their sum", "the sum of both")
    assert "edited by hand" in verify(enrolled.up_to_final().conclude())
    enrolled.ok("start", CHANGE)
    assert "+ - **THEN** the total is the sum of both" in approve(enrolled, "protected")
    enrolled.ok("finish")
    assert verify(enrolled) == ""


def test_a_waiver_counts_and_cannot_be_hidden(enrolled):
    enrolled.up_to_final().write("bad.py", "import os\n")
    enrolled.rapid("check", "--signoff")
    approve(enrolled, "--waive", "lint", "--reason", "Generated")
    approve(enrolled)
    enrolled.ok("finish")
    assert verify(enrolled) == ""
    receipt = json.loads(enrolled.read(enrolled.receipt))
    del receipt["decisions"][1]
    enrolled.write(enrolled.receipt, json.dumps(receipt | {"verdict": "PASS"}))
    assert "a waiver was taken out" in verify(enrolled)


@pytest.mark.parametrize("base", ["main", "HEAD"])
def test_two_runs_can_share_a_branch(honest, base):
    honest.ok("start", "tidy", "--mode", "chore", "--base", base)
    honest.write("openspec/changes/tidy/tasks.md", "- [x] 1.1 Tidy\n")
    honest.replace("cart.py", "0.1", "0.10")
    assert verify(honest.conclude()) == ""
    honest.archive()
    assert verify(honest) == ""
    honest.replace("cart.py", "0.10", "0.1")
    assert "cart.py differs" in verify(honest)


def test_require_narrows_what_needs_a_receipt_but_never_the_policy(enrolled):
    enrolled.write("rapid.toml", CONFIG + '[verify]\nrequire = ["*.py"]\n')
    merge(enrolled)
    enrolled.write("README.md", "A small fix.\n")
    assert verify(enrolled) == ""
    enrolled.write_all({"rapid.toml": CONFIG + "[verify]\nrequire = []\n", "new.py": ""})
    problems = verify(enrolled)
    assert "changes the policy" in problems
    assert "new.py was added" in problems


def test_uncommitted_files_are_not_verified(honest):
    honest.write("cart.py", "")
    result = honest.rapid("verify", "--base", "main")
    assert result.code == 1
    assert "cart.py differs from HEAD" in result.out


def test_a_project_below_the_root(project, tmp_path):
    api = Shop(project.root / "apps/api", project.env)
    api.write_all({"rapid.toml": CONFIG, SPEC_FILE: SPEC, "cart.py": CART})
    api.enrol(tmp_path / "key")
    api.commit()
    api.git("switch", "-qc", "work")
    api.up_to_final().conclude().archive()
    project.write("apps/web/page.js", "")
    project.commit()
    assert project.rapid("verify", "--base", "main", "-C", "apps/api").code == 0
    api.replace("cart.py", "0.1", "0.9")
    project.commit()
    assert "apps/api/cart.py differs" in api.rapid("verify", "--base", "main").out


def test_no_policy_or_no_history_cannot_be_verified(honest, tmp_path):
    honest.git(
        "clone", "-q", "--depth=1", "--no-single-branch", honest.root.as_uri(), tmp_path / "c"
    )
    result = honest.at(tmp_path / "c").rapid("verify", "--base", "origin/main")
    assert result.code == 2
    assert "fetch-depth" in result.err
    honest.git("switch", "-q", "main")
    honest.git("rm", "-q", "rapid.toml")
    honest.commit()
    honest.git("switch", "-q", "work")
    result = honest.rapid("verify", "--base", "main")
    assert result.code == 2
    assert "no policy" in result.err


def test_a_passphrase_is_asked_on_the_terminal(enrolled, templates, tmp_path):
    key = shutil.copy(templates / "key", tmp_path / "locked")
    assert enrolled.run("ssh-keygen", "-p", "-P", "", "-N", "open sesame", "-f", key).code == 0
    enrolled.git("config", "--unset", "rapid.signingKey")
    code, screen = decide(enrolled.propose(), "approve")
    assert code == 2
    assert "user.signingKey" in screen
    enrolled.git("config", "user.signingKey", key)
    with Terminal(enrolled, "rapid", "approve") as terminal:
        terminal.type(terminal.wait_for(r"Type `([^`]+)` to sign > ")[1])
        terminal.wait_for("passphrase.*: ")
        terminal.type("open sesame")
        assert terminal.exit_code() == 0
    assert enrolled.status["approvals"][0]["signed"]


def test_another_signer_is_called_as_git_calls_it(enrolled, tmp_path):
    signer = tmp_path / "password manager"
    signer.write_text('#!/bin/sh\necho "signed elsewhere"')
    signer.chmod(0o755)
    enrolled.git("config", "gpg.ssh.program", signer)
    code, screen = decide(enrolled.propose(), "approve")
    assert code == 1
    assert "Signing failed, so nothing was recorded" in screen
    signer.write_text('#!/bin/sh\n[ "$# $1 $2 $3 $5" = "7 -Y sign -n -f" ] && exec ssh-keygen "$@"')
    approve(enrolled)
    assert enrolled.status["approvals"][0]["signed"]


def chore(shop, name, *options):
    shop.ok("start", name, "--mode", "chore", *options)
    shop.write(f"openspec/changes/{name}/tasks.md", "- [x] 1.1 Tidy\n")
    return shop


def test_a_tag_cannot_stand_in_for_the_base(enrolled):
    enrolled.write("unapproved.py", "")
    enrolled.git("tag", "main", enrolled.commit())
    for base in ("main", "main~0"):
        result = enrolled.rapid("verify", "--base", base)
        assert result.code == 2
        assert "refs/tags/main" in result.err
    assert enrolled.rapid("verify", "--base", "refs/heads/main").code == 1


def test_a_file_named_like_a_receipt_needs_a_project(honest):
    honest.write("plugins/.rapid/receipts/settings.json", "{}")
    assert "settings.json is named like a receipt" in verify(honest)


def test_deleting_a_projects_config_does_not_select_the_one_above(enrolled):
    enrolled.write("rapid.toml", CONFIG + '[verify]\nrequire = ["**", "!api/**"]\n')
    enrolled.write_all({"api/rapid.toml": CONFIG, "api/app.py": ""})
    merge(enrolled)
    enrolled.git("rm", "-q", "api/rapid.toml")
    enrolled.commit()
    result = enrolled.rapid("verify", "--base", "main", "-C", "api")
    assert result.code == 1
    assert "api/rapid.toml changes" in result.out


def test_runs_that_follow_one_another_survive_a_rebase_only_together(honest):
    chore(honest, "tidy", "--base", "HEAD").replace("cart.py", "RATE_10 = 10", "RATE_10 = 1")
    honest.conclude().commit()
    honest.upstream("cart.py", "RATE_1 = 1\n", "RATE_1 = 100\n")
    honest.git("rebase", "-q", "main")
    assert verify(honest) == ""
    honest.replace("cart.py", "DISCOUNT = 0.1\n", "")
    assert "cart.py differs from what was approved" in verify(honest)


@pytest.mark.parametrize(
    ("kind", "path", "ours", "theirs"),
    [
        ("policy", "rapid.toml", ("*.py", "**/*.py"), ("--select F", "--select F,E9")),
        ("protected", SPEC_FILE, ("their sum", "the sum"), ("every total", "each total")),
    ],
)
def test_an_old_approval_cannot_undo_the_bases_progress(enrolled, kind, path, ours, theirs):
    enrolled.write("rapid.toml", CONFIG + '[verify]\nrequire = ["*.py"]\n')
    merge(enrolled)
    chore(enrolled, "tidy").replace(path, *ours)
    approve(enrolled, kind)
    assert verify(enrolled.conclude()) == ""
    enrolled.upstream(path, *theirs)
    enrolled.git("merge", "-q", "--no-edit", "--strategy=ours", "main")
    assert path in verify(enrolled)


def test_archiving_a_change_that_has_no_receipt_can_be_approved(enrolled):
    enrolled.write_all({DELTA_FILE: f"## ADDED Requirements\n{REQUIREMENT}"})
    merge(enrolled)
    chore(enrolled, "tidy").archive()
    enrolled.ok("check", "--signoff")
    assert f"Approved specs edited: {SPEC_FILE}" in approve(enrolled)
    approve(enrolled, "protected")
    enrolled.ok("finish")
    assert verify(enrolled) == ""


def test_a_later_run_may_archive_a_merged_change(honest):
    merge(honest)
    chore(honest, "tidy").archive()
    assert verify(honest.conclude()) == ""


async def test_a_server_sees_that_an_archived_change_lost_its_receipt(honest):
    merge(honest)
    receipt = honest.root / honest.receipt
    chore(honest, "tidy").archive()
    honest.ok("check", "--signoff")
    approve(honest)
    changes = honest.root / "openspec/changes"
    (changes / "tidy").rename(changes / "archive/2027-01-02-tidy")
    async with connect(honest) as session:
        assert (await session.call("status"))["approvals"][0]["state"] == "approved"
        receipt.unlink()
        assert honest.status["approvals"][0]["state"] == "lapsed"
        assert (await session.call("status"))["approvals"][0]["state"] == "lapsed"


def test_a_change_with_a_date_in_its_name_can_be_archived(enrolled):
    name = "2027-01-02-tidy"
    chore(enrolled, name).conclude()
    archive = enrolled.root / "openspec/changes/archive"
    archive.mkdir()
    (archive.parent / name).rename(archive / name)
    assert verify(enrolled) == ""


def test_a_run_reopened_after_a_squash_merge_writes_a_second_receipt(honest):
    honest.git("switch", "-q", "main")
    honest.git("merge", "-q", "--squash", "work")
    honest.commit()
    honest.git("switch", "-q", "work")
    honest.ok("start", CHANGE)
    honest.write("more.py", "")
    honest.conclude().commit()
    honest.git("merge", "-q", "--no-edit", "main")
    assert verify(honest) == ""


def test_a_key_that_is_listed_only_for_git_can_be_enrolled(shop, tmp_path):
    shop.enrol(tmp_path / "key")
    shop.replace(".rapid/allowed_signers", "rapid-approval-v1", "git")
    shop.replace(".rapid/allowed_signers", "tester@", "committer@")
    assert decide(shop, "enrol")[0] == 0
    merge(shop)
    approve(shop.propose())
    assert shop.status["approvals"][0]["by"] == "tester@example.invalid"


def test_an_ssh_keygen_that_crashes_on_namespaces_can_sign(enrolled, tmp_path):
    crash = '[ "$2" = find-principals ] && grep -q namespaces= "$4" && kill -SEGV $$'
    script = f'#!/bin/sh\n{crash}\nexec {shutil.which("ssh-keygen")} "$@"\n'
    enrolled.at(tmp_path / "bin").write("ssh-keygen", script).chmod(0o755)
    enrolled.env["PATH"] = f"{tmp_path / 'bin'}:{enrolled.env['PATH']}"
    approve(enrolled.propose())
    assert enrolled.status["approvals"][0]["signed"]


def test_the_persons_untracked_notes_fail_no_verify_in_their_own_clone(enrolled):
    enrolled.write("notes.txt", "Mine\n")
    enrolled.up_to_final().conclude().git("add", "-A", "--", ".", ":!notes.txt")
    enrolled.git("commit", "-qm", "Work")
    assert "untracked notes.txt, which CI will not" in enrolled.ok("verify", "--base", "main").out


def test_a_merged_receipt_that_is_edited_is_to_be_restored(honest):
    merge(honest)
    honest.write(honest.receipt, "{}")
    honest.commit()
    assert "`git checkout main -- FILE`" in honest.rapid("verify", "--base", "main").out
