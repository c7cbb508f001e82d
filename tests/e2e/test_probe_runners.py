"""The probe with each real runner, through overlays and in a copy of the tree."""

import json
import os
import re
import signal
import subprocess
import time

import pytest

from tests.e2e import tools
from tests.probe.test_scratch import everything_in, processes_with, wait_until
from tests.probe.till import DISCOUNT, NO_CONFINEMENT, Till, probe
from tests.support.project import BIN

EITHER_WAY = pytest.mark.parametrize("env", [{}, NO_CONFINEMENT], ids=["overlay", "copy"])
SCRIPT = "function shipping(total) {\n  return total >= 50 ? 0 : 5;\n}\n"
TAX = "\nfunction tax(total) {\n  return total * 21;\n}\n"
EXPECT = (
    "describe('shipping', () => {\n  it('costs', () => {\n"
    "    expect(shipping(49)).toBe(5);\n  });\n});\n"
)
NODE = "test('costs', () => {\n  assert.equal(shipping(49), 5);\n});\n"
RUNNERS = {
    "vitest run": (
        f"export {SCRIPT}",
        f"import {{ describe, expect, it }} from 'vitest';\n"
        f"import {{ shipping }} from '@shop/post';\n{EXPECT}",
    ),
    "jest": (
        f"module.exports = {{ shipping }};\n{SCRIPT}",
        f"const {{ shipping }} = require('@shop/post');\n{EXPECT}",
    ),
    "node --test": (
        f"module.exports = {{ shipping }};\n{SCRIPT}",
        "const { test } = require('node:test');\nconst assert = require('node:assert');\n"
        f"const {{ shipping }} = require('@shop/post');\n{NODE}",
    ),
}
GO = {
    "go.mod": "module example.org/till\n\ngo 1.19\n",
    "till.go": "package till\n\nfunc Shipping(total int) int {\n\treturn 5\n}\n",
    "till_test.go": 'package till\n\nimport "testing"\n\nfunc TestShipping(t *testing.T) {\n'
    '\tif got := Shipping(49); got != 5 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n',
}
RUST = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn shipping() -> u32 {\n    5\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n"
    "    fn costs() {\n        assert_eq!(super::shipping(), 5);\n    }\n}\n",
}


def add_to_path(project, program):
    project.env["PATH"] = f"{program.parent}{os.pathsep}{project.env['PATH']}"


@EITHER_WAY
@pytest.mark.parametrize("command", RUNNERS)
def test_a_workspace_whose_tests_import_a_package_by_its_name(project, command, env):
    add_to_path(project, tools.require("node"))
    modules = project.root / "node_modules"
    (modules / "@shop").mkdir(parents=True)
    for entry in (tools.npm("vitest@3", "vite@6", "jest@30") / "node_modules").iterdir():
        (modules / entry.name).symlink_to(entry)
    (modules / "@shop/post").symlink_to("../../packages/post")
    code, tests = RUNNERS[command]
    project.write_all({".gitignore": "node_modules\n", "packages/post/index.js": code})
    project.write("packages/post/package.json", '{"name": "@shop/post", "main": "index.js"}')
    project.write("package.json", json.dumps({"scripts": {"test": command}}))
    project.write("test/post.test.js", tests)
    project.commit()
    project.write("packages/post/index.js", code.replace(": 5", ": 7") + TAX)
    project.write("test/post.test.js", tests.replace("5)", "7)"))
    report = probe(project, "--budget", "200", env=env)
    [message] = report.messages("behaviour-changed")
    assert "7);`. That may be meant." in message
    assert report.status["mutants"] == ("not_run" if env else "ran")
    assert any(line > 4 for _, line in report.untested) == (not env)


@EITHER_WAY
@pytest.mark.parametrize("files", [GO, RUST], ids=["go", "cargo"])
def test_compiled_languages(project, files, env):
    if files is GO:
        add_to_path(project, tools.conda("go") / "bin/go")
        project.env |= {"GOCACHE": str(tools.TOOLS / "go-cache"), "CGO_ENABLED": "0"}
    else:
        add_to_path(project, tools.require("cargo"))
        project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    project.write_all(files)
    project.commit()
    project.write_all({path: text.replace("5", "7") for path, text in files.items()})
    report = probe(project, "--budget", "200", env=env)
    [message] = report.messages("behaviour-changed")
    assert "which is now" in message
    assert report.status["mutants"] == "not_run"
    project.write_all({p: re.sub(r"\b[Ss]hipping\b", "Fee", text) for p, text in files.items()})
    assert probe(project, "--budget", "200", env=env).flags == []


@EITHER_WAY
def test_killed_at_any_moment_it_leaves_nothing(project, tmp_path, env):
    (tmp_path / "tmp").mkdir()
    till = Till(project.root, project.env | env | {"TMPDIR": str(tmp_path / "tmp")}).lay_out()
    (till.root / "rapid.toml").unlink()
    till.commit()
    till.raise_the_fee()
    till.append("till.py", DISCOUNT)
    before, began = everything_in(till.root), time.monotonic()
    till.probe()
    seconds = time.monotonic() - began
    for moment in range(1, 9):
        command = [BIN / "rapid", "probe"]
        with subprocess.Popen(command, cwd=till.root, env=till.env, process_group=0) as rapid:
            time.sleep(seconds * moment / 9)
            os.killpg(rapid.pid, signal.SIGKILL)
        wait_until(lambda: not till.leftovers() and not processes_with(till.env["TMPDIR"]))
    assert everything_in(till.root) == before
