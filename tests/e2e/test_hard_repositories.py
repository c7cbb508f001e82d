"""Runs with the real OpenSpec and Git LFS, and on disks that are full or read-only."""

import pytest

from tests.e2e import tools
from tests.runs.shop import CHANGE, DELTA_FILE, FOLDER, REQUIREMENT, SPEC_FILE, Shop
from tests.support.person import approve


@pytest.fixture
def shop(project):
    return Shop(project.root, project.env)


def test_a_signed_run_verifies_after_the_real_archive(shop, tmp_path):
    shop.lay_out().enrol(tmp_path / "key")
    shop.commit()
    shop.git("switch", "-qc", "work")
    purpose = "## Purpose\nDescribe the coupons that customers can redeem, and when they expire.\n"
    shop.propose().write(DELTA_FILE.replace("cart", "coupons"), purpose + shop.read(DELTA_FILE))
    approve(shop)
    shop.implement().conclude().commit()
    path = f"{shop.env['PATH']}:{tools.require('node').parent}"
    archived = shop.run(
        tools.openspec(), "archive", CHANGE, "--yes", env={"OPENSPEC_TELEMETRY": "0", "PATH": path}
    )
    assert (archived.code, (shop.root / FOLDER).exists()) == (0, False), archived.text
    assert REQUIREMENT in shop.read(SPEC_FILE)
    assert shop.status["run"]["verdict"] == "PASS"
    shop.commit()
    shop.git("clone", "-q", "--no-local", ".", tmp_path / "clone")
    clone = Shop(tmp_path / "clone", shop.env)
    assert "signed by tester@example.invalid" in clone.ok("verify", "--base", "origin/main").out
    clone.replace("openspec/specs/coupons/spec.md", "180", "18")
    clone.commit()
    assert "edited by hand" in clone.rapid("verify", "--base", "origin/main").out


def test_a_run_with_lfs_files(shop):
    tools.require("git-lfs")
    shop.git("lfs", "install", "--local")
    shop.git("lfs", "track", "*.bin")
    shop.write("model.bin", b"\0" * 1000)
    shop.lay_out().git("switch", "-qc", "work")
    shop.propose("--mode", "chore").implement().write("model.bin", b"\0\1" * 500)
    shop.ok("check", "--signoff")
    assert "model.bin" in approve(shop)
    shop.commit()
    assert shop.step == "finish"
    shop.write("model.bin", b"\1\0" * 500)
    assert shop.step == "signoff"


@pytest.mark.parametrize(
    ("trouble", "relief", "remedy"),
    [
        ("cat /dev/zero > .git/rapid/fill", "rm .git/rapid/fill", "room|space"),
        ("mount -o remount,ro .git/rapid", "mount -o remount,rw .git/rapid", "may use|writable"),
    ],
)
def test_a_full_or_read_only_disk_is_explained_and_loses_nothing(shop, trouble, relief, remedy):
    shop.lay_out()
    script = f"""
        mkdir .git/rapid && mount -t tmpfs -o size=1m none .git/rapid || exit 9
        rapid start tidy --mode chore > /dev/null && rapid attach cart.py > /dev/null || exit 8
        {trouble} 2> /dev/null
        for command in "attach rapid.toml" "attach cart.py" "check --signoff"; do
            rapid $command > ../said 2>&1; [ $? = 2 ] || exit 7
            grep -qE "{remedy}" ../said || {{ cat ../said; exit 6; }}
        done
        rapid next | grep -q "write the spec" || exit 5
        {relief}
        rapid attach rapid.toml > /dev/null && rapid log
    """
    result = shop.run(tools.require("unshare"), "--mount", "--map-root-user", "sh", "-c", script)
    assert result.code == 0, result.text
    assert (result.out.count("attached"), "Sign-off" in result.out) == (2, False)
