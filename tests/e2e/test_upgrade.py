"""A project that the first release set up, with a run under way, goes on under this version."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs.shop import CART, SPEC, SPEC_FILE, Shop
from tests.support import claude
from tests.support.person import approve

FIRST_RELEASE = "dd253bf"
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n[tool.ruff]\n[tool.pytest]\n',
    "cart.py": f"import os\n\n{CART}",
    "test_cart.py": "def test_fine():\n    pass\n\n\ndef test_old():\n    assert 1 == 2\n",
    SPEC_FILE: SPEC,
}


@pytest.fixture(scope="module")
def old_commands(tmp_path_factory):
    """A folder with the first release's `rapid` in it, taken from this repository's history."""
    folder = tmp_path_factory.mktemp("release")
    export = ["git", "-C", Path(__file__).parents[2], "archive", FIRST_RELEASE, "rapid_core"]
    archive = subprocess.run(export, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    (folder / "rapid").write_text(
        f"#!{sys.executable}\nimport sys\nfrom rapid_core.__main__ import main\nsys.exit(main())\n"
    )
    (folder / "rapid").chmod(0o755)
    return folder


class ShopOnPath(Shop):
    def rapid(self, *args, **options):
        return self.run("env", "rapid", *args, **options)


@pytest.mark.parametrize("upgrade_at", ["implement_task", "approve final", "finish", "done"])
def test_a_run_goes_on_to_a_verified_receipt(project, old_commands, tmp_path, upgrade_at):
    shop, path = ShopOnPath(project.root, project.env), project.env["PATH"]
    shop.env["PATH"] = f"{old_commands}:{path}"
    shop.write_all(FILES)
    shop.commit()
    shop.ok("init", "--guard-approved-specs")
    shop.enrol(tmp_path / "key")
    shop.commit("Set up")
    shop.git("switch", "-qc", "work")
    assert "summary" not in shop.status
    installed = shop.git("rev-parse", "HEAD:.claude")

    def sign_off():
        shop.implement().ok("check", "--signoff")
        if shop.step == "fix":  # The probe asks, once, for a test of the scenario.
            shop.ok("check", "--signoff")

    steps = {
        "implement_task": lambda: approve(shop.propose(), "spec"),
        "approve final": sign_off,
        "finish": lambda: approve(shop, "final"),
        "done": lambda: shop.ok("finish"),
    }
    for step, reach in steps.items():
        reach()
        if step == upgrade_at:
            shop.env["PATH"] = path
            assert "summary" in shop.status
        assert shop.step == step

    session = claude.Session(shop)
    session.start()
    assert "F821" in session.edit("new.py", "x = y\n").err
    (shop.root / "new.py").unlink()
    command = claude.captured("PreToolUse-Bash", tool_input={"command": f"rm {SPEC_FILE}"})
    assert session.one(command).json["hookSpecificOutput"]["permissionDecision"] == "deny"
    shop.commit()
    assert shop.git("rev-parse", "HEAD:.claude") == installed
    verified = shop.ok("verify", "--base", "main", "--json").json
    assert verified["signed"]
    assert [gate["status"] for gate in verified["gates"]].count("known") == 2

    assert "rapid integrate claude-code" in shop.rapid("doctor").out
    shop.ok("integrate", "claude-code")
    assert len(session.fire(claude.captured("Stop"))) == 1, "the old entries were replaced"
    assert session.one(command).json["hookSpecificOutput"]["permissionDecision"] == "deny"
    shop.ok("doctor")
