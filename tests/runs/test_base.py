"""The base, and what a final approval survives, under real git operations."""

import os

import pytest

from tests.runs.shop import CART, CHANGE, CONFIG, SPEC, SPEC_FILE, Shop
from tests.support.person import approve, decide


def base(shop):
    return shop.status["run"]["base"]


def test_the_base_is_where_the_branch_left_main(shop):
    fork = shop.git("rev-parse", "main")
    earlier = shop.commit("Before the run")
    assert base(shop.propose()) == fork != earlier


def test_on_main_the_base_is_head_at_the_start(shop):
    shop.git("switch", "-q", "main")
    start = shop.commit()
    shop.propose().commit()
    assert base(shop) == start


@pytest.mark.parametrize("update", [["rebase", "-q"], ["merge", "-q", "--no-edit"]])
def test_it_follows_the_target_but_not_past_the_runs_commits(shop, update):
    shop.propose().commit()
    upstream = shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    shop.git(*update, "main")
    assert base(shop) == upstream
    shop.git("branch", "-f", "main", "HEAD")
    assert base(shop) == upstream


def test_without_a_reflog_it_stays(shop):
    first = base(shop.propose())
    shop.commit()
    shop.git("branch", "-f", "main", "HEAD")
    shop.git("reflog", "expire", "--expire=now", "--all")
    assert base(shop) == first


def test_a_remote_target_is_followed_and_a_deleted_one_is_survived(shop, tmp_path):
    shop.git("switch", "-q", "main")
    shop.git("clone", "-q", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    clone.git("switch", "-qc", "feature")
    first = base(clone.propose())
    clone.commit()
    upstream = shop.commit("Upstream")
    clone.git("pull", "-q", "--rebase", "origin", "main")
    assert base(clone) == upstream
    clone.git("remote", "remove", "origin")
    assert base(clone) == first


def test_an_unknown_base_is_named(shop):
    result = shop.rapid("start", "x", "--base", "nowhere")
    assert result.code == 2
    assert "--base nowhere" in result.err


def test_a_clean_rebase_keeps_the_final_approval_and_a_moved_line_does_not(shop):
    approve(shop.up_to_final())
    shop.commit()
    shop.upstream("cart.py", "RATE_23 = 23\n", "RATE_23 = 23\nEXTRA = 1\n")
    shop.git("rebase", "-q", "main")
    shop.git("reflog", "expire", "--expire-unreachable=now", "--all")
    shop.git("gc", "-q", "--prune=now")
    assert shop.step == "signoff"
    shop.ok("check", "--signoff")
    assert shop.step == "finish"

    rebased = shop.read("cart.py")
    moved = "DISCOUNT = 0.1\n" + rebased.replace("DISCOUNT = 0.1\n", "")
    for content in (moved, rebased.replace("EXTRA = 1\n", "")):
        shop.write("cart.py", content)
        shop.ok("check", "--signoff")
        assert shop.step == "approve final"


@pytest.mark.parametrize("renamer", ["main", "work"])
def test_a_rebase_across_a_rename_keeps_the_final_approval(shop, renamer):
    shop.propose("--mode", "chore").implement()
    if renamer == "work":
        shop.git("mv", "cart.py", "basket.py")
    shop.ok("check", "--signoff")
    approve(shop)
    shop.commit()
    shop.upstream("cart.py", "RATE_1 = 1\n", "RATE_1 = 100\n")
    if renamer == "main":
        shop.git("switch", "-q", "main")
        shop.git("mv", "cart.py", "basket.py")
        shop.commit()
    shop.git("rebase", "-q", "main", "work")
    shop.ok("check", "--signoff")
    shop.ok("finish")
    shop.commit()
    verify = ("verify", "--base", "main", "--allow-unsigned")
    shop.ok(*verify)

    rebased = shop.read("basket.py")
    for content in (rebased + "MORE = 1\n", rebased.replace("= 100", "= 1")):
        shop.write("basket.py", content)
        shop.commit()
        assert "differs from what was approved" in shop.rapid(*verify).out


def test_a_policy_that_the_target_brings_needs_no_approval(shop):
    approve(shop.propose())
    shop.commit()
    shop.upstream("rapid.toml", "[gates.lint]", "[gates.style]")
    shop.git("rebase", "-q", "main")
    assert shop.step == "implement_task"


def test_a_run_works_before_the_first_commit(project):
    shop = Shop(project.root, project.env)
    shop.write_all({"rapid.toml": CONFIG, SPEC_FILE: SPEC, "cart.py": CART})
    approve(shop.up_to_final())
    shop.commit()
    assert (shop.step, base(shop)) == ("finish", None)


@pytest.mark.parametrize(
    "setup",
    [
        ["switch", "-q", "--detach"],
        ["config", "core.autocrlf", "true"],
        ["config", "diff.noprefix", "1"],
    ],
)
def test_a_run_works_in_an_unusual_repository_with_odd_names(shop, setup):
    shop.git(*setup)
    shop.propose("--mode", "chore").implement()
    shop.write_all({"né w\n.txt": "a\r\nb\r\n", os.fsdecode(b"\xff.txt"): "x", "empty": ""})
    shop.ok("check", "--signoff")
    assert "né w\\n.txt  +2 -0, new" in approve(shop)
    shop.commit()
    shop.ok("finish")
    shop.commit()
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_during_a_merge_the_targets_changes_are_not_the_runs(shop):
    approve(shop.propose())
    shop.commit()
    upstream = shop.upstream("rapid.toml", "[gates.lint]", "[gates.style]")
    shop.git("merge", "-q", "--no-commit", "main")
    assert (base(shop), shop.step) == (upstream, "implement_task")


def test_it_stays_behind_work_that_was_fast_forwarded_from_a_side_branch(shop):
    first = base(shop.propose())
    shop.git("switch", "-qc", "side")
    shop.commit()
    shop.commit()
    shop.git("switch", "-q", "work")
    shop.git("merge", "-q", "side")
    shop.git("branch", "-f", "main", "HEAD")
    assert base(shop) == first


@pytest.mark.parametrize(
    "update", [["pull", "-q"], ["merge", "-q"], ["merge", "-q", "origin/main"]]
)
def test_on_main_it_follows_what_is_pulled(shop, tmp_path, update):
    shop.git("switch", "-q", "main")
    shop.git("clone", "-q", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env).propose()
    upstream = shop.commit("Upstream")
    clone.git("fetch", "-q")
    clone.git(*update)
    assert base(clone) == upstream


@pytest.mark.parametrize("attributes", ["", "* text=auto\n", "* text\n"])
def test_a_file_that_was_committed_with_crlf_keeps_its_approval(shop, attributes):
    shop.write("notes.txt", "a\r\n")
    shop.git("branch", "-f", "main", shop.commit())
    shop.git("config", "core.autocrlf", "input")
    shop.propose("--mode", "chore").implement()
    shop.write_all({"notes.txt": "a\r\nb\r\n", ".gitattributes": attributes})
    shop.conclude().commit()
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_a_run_works_with_sha_256_in_a_folder_with_a_wide_space(folder):
    folder.git("init", "-q", "--object-format=sha256")
    shop = Shop(folder.root / "the\u3000shop", folder.env).lay_out()
    shop.git("switch", "-qc", "work")
    shop.up_to_final().conclude().commit()
    shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    shop.git("rebase", "-q", "main")
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_a_changed_submodule_is_flagged_and_verified(shop):
    library = shop.at("../library")
    library.git("init", "-q")
    library.commit()
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "library")
    shop.propose("--mode", "chore").implement().ok("check", "--signoff")
    assert "Submodules changed, whose content is not shown: library" in approve(shop)
    shop.ok("finish")
    shop.commit()
    shop.ok("verify", "--base", "main", "--allow-unsigned")
    shop.at("library").commit()
    shop.commit()
    assert "library differs" in shop.rapid("verify", "--base", "main", "--allow-unsigned").out


@pytest.mark.parametrize("kind", ["shallow", "sparse", "submodule"])
def test_a_run_is_verified_in_a_partial_clone_or_beside_a_submodule(shop, tmp_path, kind):
    shop.git("switch", "-q", "main")
    shop.write("elsewhere/notes.txt", "")
    shop.commit()
    depth = ["--depth=1"] if kind == "shallow" else []
    shop.git("clone", "-q", *depth, shop.root.as_uri(), tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    if kind == "sparse":
        clone.git("sparse-checkout", "init", "--cone")
        clone.git("sparse-checkout", "set", "openspec", ".rapid")
    if kind == "submodule":
        clone.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", shop.root, "lib")
    clone.git("switch", "-qc", "work")
    clone.propose("--mode", "chore").implement().conclude().commit()
    clone.ok("verify", "--base", "origin/main", "--allow-unsigned")


@pytest.mark.parametrize("update", [["rebase", "-q"], ["merge", "-q", "--no-edit"]])
def test_a_commit_on_the_local_target_is_the_runs_until_it_is_pushed(shop, tmp_path, update):
    shop.git("switch", "-q", "main")
    shop.git("clone", "-q", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    clone.git("switch", "-qc", "feature")
    first = base(clone.propose("--mode", "chore").implement())
    clone.commit()
    local = clone.upstream(SPEC_FILE, "add up", "sum")
    clone.git(*update, "main")
    assert base(clone) == first
    assert SPEC_FILE in clone.ok("report").out
    shop.git("switch", "-q", "work")
    clone.git("push", "-q", "origin", "main")
    assert base(clone) == local


def test_it_stays_behind_commits_that_were_rebased_by_patches(shop):
    shop.propose().commit()
    upstream = shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    shop.git("rebase", "-q", "--apply", "main")
    shop.git("branch", "-f", "main", "HEAD")
    assert base(shop) == upstream


@pytest.fixture
def clone(shop, tmp_path):
    """A clone on main. The shop is its remote, where a teammate commits."""
    shop.git("clone", "-q", "--branch", "main", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    clone.git("remote", "set-head", "origin", "main")
    return clone


def test_a_run_that_began_on_main_follows_its_branch(shop, clone):
    clone.commit("Made here")
    clone.git("push", "-q")
    clone.propose("--mode", "chore").git("switch", "-qc", "feature")
    clone.ok("start", CHANGE)
    clone.implement().commit()
    clone.git("switch", "-q", "main")
    clone.commit("Made here too, for something else")
    clone.git("push", "-q")
    clone.git("switch", "-q", "feature")
    upstream = shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    clone.git("pull", "-q", "--rebase", "origin", "main")
    assert base(clone) == upstream
    clone.conclude().commit()
    clone.ok("verify", "--base", "origin/main", "--allow-unsigned")


@pytest.mark.parametrize("starts_on_main", [True, False])
def test_what_main_has_not_pushed_is_the_branchs(clone, starts_on_main):
    published = clone.git("rev-parse", "HEAD")
    unpushed = clone.commit()
    if starts_on_main:
        assert base(clone.propose()) == unpushed
    clone.git("switch", "-qc", "feature")
    assert base(clone.propose()) == published
    clone.git("push", "-q", "origin", "main")
    assert base(clone) == unpushed


def test_a_base_that_is_named_later_counts_and_cannot_hide_work_unnoticed(shop):
    first = base(shop.propose("--mode", "chore").implement())
    own = shop.commit()
    shop.ok("start", CHANGE, "--base", "HEAD")
    assert base(shop) == own
    assert f"past commits of this run, which are not shown: {own[:9]}" in shop.ok("report").out
    shop.conclude().ok("start", CHANGE, "--base", "main")
    assert base(shop) == first


def test_a_file_that_was_untracked_before_the_run_stays_out_of_it(shop):
    shop.write("notes.txt", "Mine\n")
    shop.propose("--mode", "chore").implement().ok("check", "--signoff")
    assert "any that belong\n  notes.txt\n" in approve(shop)
    shop.ok("finish")
    assert "notes" not in shop.read(shop.receipt)
    shop.write("notes.txt", "Changed\n")
    assert shop.status["run"]["verdict"] is None
    shop.write("notes.txt", "Mine\n")
    assert shop.status["run"]["verdict"] == "PASS"
    shop.git("add", "notes.txt")
    assert shop.status["run"]["verdict"] is None


def test_what_an_aborted_run_wrote_is_part_of_its_second_attempt(shop):
    shop.write("notes.txt", "")
    shop.propose().write("new.py", "")
    assert decide(shop, "abort")[0] == 0
    report = shop.propose().ok("report").out
    assert "new.py" in report
    assert "notes.txt" not in report
