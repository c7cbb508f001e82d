"""Runs under the user's git settings, and in sparse checkouts and partial clones."""

import os
import shutil

import pytest

from tests.runs.shop import CART, CHANGE, FOLDER, SPEC_FILE, Shop
from tests.support.person import approve

VERIFY = ("verify", "--base", "origin/main", "--allow-unsigned")
SETTINGS = """
[diff]
orderFile = missing-order-file
external = false
noprefix = true
mnemonicPrefix = true
srcPrefix = x/
context = 0
interHunkContext = 50
algorithm = minimal
relative = true
renames = copies
suppressBlankEmpty = true
[log]
showSignature = true
date = relative
follow = true
decorate = full
[color]
ui = always
[column]
ui = always
[status]
branch = true
showStash = true
showUntrackedFiles = no
[merge]
conflictStyle = diff3
[i18n]
logOutputEncoding = UTF-16
[core]
quotePath = false
abbrev = 5
splitIndex = true
bigFileThreshold = 1
"""
VARIABLES = {
    "GIT_DIFF_OPTS": "--unified=0",
    "GIT_EXTERNAL_DIFF": "false",
    "GIT_GLOB_PATHSPECS": "1",
    "GIT_ICASE_PATHSPECS": "1",
    "GIT_CONFIG": os.devnull,
    "GIT_TRACE": "/dev/stdout",
}


def test_settings_and_variables_change_no_answer(shop):
    shop.up_to_final().commit()
    upstream = shop.upstream("cart.py", "RATE_22 = 22\n", "")
    shop.write("cart.py", shop.read("cart.py") + "MORE = 1\n")
    shop.commit()
    shop.git("rebase", "-q", "main")
    shop.write("cart.py", shop.read("cart.py") + "LAST = 1\n")
    report = shop.ok("report").out
    with open(f"{shop.env['HOME']}/.gitconfig", "a") as config:
        config.write(SETTINGS)
    odd = Shop(shop.root, shop.env | VARIABLES)
    assert odd.status["run"]["base"] == upstream
    assert odd.ok("report").out == report
    odd.ok("check", "--signoff")
    assert "cart.py  +3 -0" in approve(odd)
    odd.ok("finish")


def test_an_old_git_is_named_with_the_remedy(shop, tmp_path):
    shop.ok("check")
    old = shop.at(tmp_path / "old").write(
        "git",
        f'#!/bin/sh\ncase "$*" in *version) echo git version 2.25.1;; '
        f'*) exec {shutil.which("git")} "$@";; esac\n',
    )
    old.chmod(0o755)
    env = {"PATH": f"{old.parent}:{shop.env['PATH']}"}
    for command in (["check"], ["start", "x"], ["doctor"]):
        result = shop.rapid(*command, env=env)
        assert result.code != 0
        assert "Rapid needs git 2.30 or later" in result.text
        assert "Upgrade git" in result.text


@pytest.fixture
def merged(shop, tmp_path):
    """The shop's main has known findings, and folders to leave out."""
    shop.git("switch", "-q", "main")
    shop.write_all({"src/old.py": "import os\nimport re\n", "other/fine.py": ""})
    shop.ok("baseline")
    shop.commit()
    return shop


CONE = ["--cone", "src", "openspec"]


@pytest.mark.parametrize(
    "patterns", [CONE, ["--sparse-index", *CONE], ["--no-cone", "/*", "!/.rapid/", "!/other/"]]
)
def test_a_policy_outside_the_sparse_checkout_still_applies(merged, patterns):
    merged.git("switch", "-qc", "next")
    merged.propose("--mode", "chore").implement()
    merged.git("sparse-checkout", "set", *patterns)
    assert not (merged.root / ".rapid").exists()
    assert merged.step == "signoff"
    merged.conclude().git("add", "-A", "--sparse")
    merged.git("commit", "-qm", "Work")
    merged.git("sparse-checkout", "reapply")
    assert not (merged.root / ".rapid").exists()
    assert "rapid finish" not in merged.ok("status").out
    merged.ok("verify", "--base", "main", "--allow-unsigned")


def test_enrolling_keeps_the_signers_that_are_left_out(merged, tmp_path):
    merged.write(".rapid/allowed_signers", "first@example.invalid ssh-ed25519 AAAA\n")
    merged.commit()
    merged.git("sparse-checkout", "set", *CONE)
    merged.enrol(tmp_path / "key")
    assert len(merged.read(".rapid/allowed_signers").splitlines()) == 2


def test_a_deleted_baseline_is_deleted_in_a_sparse_checkout_too(merged):
    merged.git("sparse-checkout", "set", *CONE, ".rapid")
    (merged.root / ".rapid/baseline.json").unlink()
    assert merged.rapid("check").code == 1


def test_a_pass_is_not_reused_once_more_is_checked_out(merged):
    merged.write("other/bad.py", "import os\n")
    merged.commit()
    merged.git("sparse-checkout", "set", *CONE)
    merged.ok("check")
    merged.git("sparse-checkout", "add", "other")
    assert "other/bad.py" in merged.rapid("check").out


@pytest.mark.parametrize("path", ["rapid.toml", SPEC_FILE, f"{FOLDER}/"])
def test_what_a_run_cannot_do_without_is_named_with_the_remedy(shop, path):
    shop.propose().commit()
    shop.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{path}")
    result = shop.rapid("next")
    assert result.code == 2
    assert f"git sparse-checkout add /{path}" in " ".join(result.err.split())
    shop.git("sparse-checkout", "add", f"/{path}")
    assert shop.step == "approve spec"


def test_verify_refuses_a_change_that_the_gates_cannot_see(merged):
    merged.git("switch", "-qc", "next")
    merged.write("other/fine.py", "X = 1\n")
    merged.propose("--mode", "chore").implement().conclude().commit()
    merged.git("sparse-checkout", "set", *CONE)
    result = merged.rapid("verify", "--base", "main", "--allow-unsigned")
    assert result.code == 1
    assert "git sparse-checkout add other" in " ".join(result.out.split())


class PartialClone(Shop):
    def connections(self):
        """How often it has connected to its remote since the last call."""
        log = self.root / ".git/connections"
        count = len(log.read_text())
        log.write_text("")
        return count


def partial_clone(shop, folder, *options):
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("config", "uploadpack.allowAnySHA1InWant", "true")
    shop.git("clone", "-q", *options, shop.root.as_uri(), folder)
    clone = PartialClone(folder, shop.env)
    log = clone.write(".git/connections", "")
    clone.git("config", "remote.origin.uploadpack", f"printf x >> '{log}'; git-upload-pack")
    return clone


def test_a_partial_clone_does_not_ask_its_remote_for_uncommitted_files(shop, tmp_path):
    shop.git("switch", "-q", "main")
    clone = partial_clone(shop, tmp_path / "clone", "--filter=blob:none")
    clone.git("switch", "-qc", "work")
    clone.propose("--mode", "chore").implement()
    clone.write_all({f"new_{number}.txt": str(number) for number in range(5)})
    clone.write("large.txt", "x" * 5_000_001)
    clone.conclude().ok("report")
    assert clone.connections() == 0


@pytest.mark.parametrize(("kind", "most"), [("blob:none", 1), ("tree:0", 3)])
def test_a_partial_clone_fetches_what_it_needs_at_once(shop, tmp_path, kind, most):
    names = [f"part_{number}.py" for number in range(5)]

    def edit(old, new):
        for name in names:
            shop.replace(name, old, new)

    shop.git("switch", "-q", "main")
    for name in names:
        shop.write(name, f"# {name}\n{CART}")
        shop.commit()
    shop.git("switch", "-qC", "work")
    edit("RATE_2 = 2", "RATE_2 = 20")
    shop.propose("--mode", "chore").implement().conclude().commit()
    shop.git("switch", "-q", "main")
    edit("RATE_9 = 9", "RATE_9 = 90")
    shop.commit()
    shop.git("rebase", "-q", "main", "work")
    for number, command in enumerate([VERIFY, ("report",)]):
        clone = partial_clone(shop, tmp_path / f"clone-{number}", f"--filter={kind}")
        if command != VERIFY:
            clone.ok("start", CHANGE, "--base", "origin/main")
        clone.ok(*command)
        assert 0 < clone.connections() <= most
