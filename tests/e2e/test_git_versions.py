"""The oldest git that Rapid supports, the one before it, Ubuntu 22.04's and a recent one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e import tools
from tests.runs.shop import SPEC_FILE, Shop
from tests.support import guard

SUITES = ["workspace/test_snapshot.py", "runs/test_base.py", "runs/test_merging.py"]


def with_git(env, version, tmp_path):
    """The environment with that git, and nothing else of its prefix, first on PATH."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(tools.conda(f"git={version}") / "bin/git")
    return {**env, "PATH": f"{folder}{os.pathsep}{env['PATH']}"}


@pytest.mark.parametrize("version", ["2.30", "2.34", "2.56"])
def test_snapshots_bases_and_merges(tmp_path, version):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}", *SUITES],
        cwd=Path(__file__).parents[1],
        env=with_git(os.environ, version, tmp_path),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:]


def test_an_older_git_is_refused_by_name(project, tmp_path):
    shop = Shop(project.root, with_git(project.env, "2.29", tmp_path)).lay_out()
    for command in (["check"], ["start", "x"], ["verify", "--base", "main"], ["doctor"]):
        assert "Rapid needs git 2.30 or later" in shop.rapid(*command).text


def test_the_guard_and_a_run_with_reftable_and_signed_commits(folder, tmp_path, request):
    folder.env = with_git(folder.env, "2.56", tmp_path)
    request.getfixturevalue("in_process")
    folder.git("init", "-q", "--ref-format=reftable", "--object-format=sha256")
    key = tmp_path / "key"
    folder.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    settings = {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}
    settings |= {"log.showSignature": "true", "i18n.logOutputEncoding": "UTF-16"}
    for name, value in settings.items():
        folder.git("config", name, value)
    shop = Shop(folder.root, folder.env).lay_out()
    shop.git("switch", "-qc", "work")
    shop.up_to_final().conclude().commit()
    shop.upstream(SPEC_FILE, "add up", "sum")

    guarded = guard.Shop(shop.root, shop.env)
    assert guarded.unforeseen("git rebase main") == (0, "", "")
    shop.ok("verify", "--base", "main", "--allow-unsigned")
    output = guarded.unforeseen(f"echo x >> {SPEC_FILE}; git commit -qam x")
    assert SPEC_FILE in output.stderr
