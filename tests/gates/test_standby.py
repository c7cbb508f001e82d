"""ESLint started ahead of an edit. A small program stands in for it; tests/e2e has the real one."""

import json
import os
import shutil
import subprocess
import time

import psutil
import pytest

from rapid_core.gates.places import files_of
from rapid_core.gates.standby import dismiss_standbys
from tests.support.warm import eventually

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE, reason="needs Node")

ESLINT = "node_modules/eslint"
PROGRAM = """#!/usr/bin/env node
const wasLoaded = require.resolve("../lib/cli.js") in require.cache;
const { banned } = require("../lib/cli.js");
const fs = require("fs");
const paths = process.argv.slice(2);
if (paths[0] === "--version") process.exit(0);
const { NODE_OPTIONS, RAPID_STANDBY } = process.env;
const trace = JSON.stringify({ wasLoaded, paths, NODE_OPTIONS, RAPID_STANDBY });
fs.appendFileSync(`${process.env.OUT}/ran`, `${trace}\\n`);
for (const path of paths) {
  const text = fs.readFileSync(path, "utf8");
  while (text.includes("hang"));
  if (text.includes("crash") && wasLoaded) process.exit(2);
  if (text.includes(banned)) {
    console.log(`${path}:1:1: no-${banned} is bad`);
    process.exitCode = 1;
  }
}
"""


class Editing:
    def __init__(self, bench, agent):
        self.bench, self.files, self.agent = bench, bench.files, agent

    def edit(self, text, path="a.js"):
        """The gate's status, and whether a standby gave it."""
        self.files.write(path, text)
        result = self.bench.one(paths=[path], on_edit=True, agent_pid=self.agent.pid)
        self.trace = json.loads(self.bench.ran()[-1])
        return result.status, self.trace["wasLoaded"]

    def processes(self):
        """Whatever runs in the project, which is the standby and its shell."""
        found = psutil.process_iter(["cwd", "status"])
        here = (p for p in found if p.info["cwd"] == str(self.files.root) and p.pid != os.getpid())
        return [p for p in here if p.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.fixture
def editing(bench, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.path.dirname(NODE)}")
    files = bench.files
    files.write_all({".gitignore": "node_modules/\n", "package.json": "{}"})
    files.write(f"{ESLINT}/bin/eslint.js", PROGRAM).chmod(0o755)
    files.write(f"{ESLINT}/lib/api.js", "")
    files.write(f"{ESLINT}/lib/cli.js", 'exports.banned = "var";')
    files.write(f"{ESLINT}/lib/rules/index.js", "module.exports = new Map();")
    (files.root / "node_modules/.bin").mkdir()
    (files.root / "node_modules/.bin/eslint").symlink_to("../eslint/bin/eslint.js")
    partial = {"match": ["*.js"], "command": "eslint {paths}"}
    bench.gate("lint", partial=partial, command="eslint a.js", timeout=60)
    time.sleep(0.03)  # Code that is no older than a standby counts as changed.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd="/") as agent:
        editing = Editing(bench, agent)
        assert editing.edit("let a") == ("passed", False)
        yield editing
        dismiss_standbys(bench.project, agent.pid)
        eventually(lambda: not editing.processes())


def test_each_later_edit_is_checked_by_a_process_started_for_it(editing):
    assert editing.edit("var a") == ("failed", True)
    assert editing.edit("let b", "my é.js") == ("passed", True)
    assert editing.trace == {"wasLoaded": True, "paths": ["my é.js"]}


def test_a_whole_run_is_served_too_and_leaves_one_process_waiting(editing):
    editing.files.write("a.js", "var a")
    assert editing.bench.one(agent_pid=editing.agent.pid).status == "failed"
    assert json.loads(editing.bench.ran()[-1]) == {"wasLoaded": True, "paths": ["a.js"]}
    assert editing.edit("let b") == ("passed", True)
    assert len(files_of(editing.bench.project, "standby")) == 1


def test_code_that_was_patched_since_it_loaded_is_not_used(editing):
    editing.files.write(f"{ESLINT}/lib/cli.js", 'exports.banned = "let";')
    assert editing.edit("let b") == ("failed", False)


@pytest.mark.parametrize("path", ["package.json", "node_modules/new/package.json"])
def test_a_changed_manifest_or_a_new_package_is_met_afresh(editing, path):
    editing.files.write(path, '{"private": true}')
    assert editing.edit("var a") == ("failed", False)
    assert editing.edit("var b") == ("failed", True)


def test_another_environment_is_met_afresh(editing, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--max-old-space-size=900")
    assert editing.edit("var a") == ("failed", False)
    assert editing.edit("var b") == ("failed", True)
    assert editing.trace["NODE_OPTIONS"] == "--max-old-space-size=900"


def test_none_is_started_where_node_would_load_the_projects_own_code(editing, monkeypatch):
    editing.files.write("setup.cjs", "")
    monkeypatch.setenv("NODE_OPTIONS", "--require ./setup.cjs")
    assert [editing.edit("var a"), editing.edit("var b")] == [("failed", False)] * 2


def test_a_launcher_keeps_its_arguments_and_one_that_skips_the_wait_is_not_believed(editing):
    launcher = editing.files.root / "node_modules/.bin/eslint"
    launcher.unlink()
    launcher.write_text(f'#!/bin/sh\nexec {ESLINT}/bin/eslint.js package.json "$@"\n')
    launcher.chmod(0o755)
    assert [editing.edit("let b"), editing.edit("var b")] == [("passed", False), ("failed", True)]
    assert editing.trace["paths"] == ["package.json", "a.js"]

    launcher.write_text(f'#!/bin/sh\nsleep 0.2\nNODE_OPTIONS= exec {ESLINT}/bin/eslint.js "$@"\n')
    assert [editing.edit("let c"), editing.edit("var c")] == [("passed", False), ("failed", False)]


def test_the_plain_command_runs_if_it_was_killed_or_crashes(editing):
    os.killpg(os.getpgid(editing.processes()[0].pid), 9)
    assert editing.edit("var a") == ("failed", False)
    assert editing.edit("var crash") == ("failed", False)


def test_one_that_hangs_is_ended_at_the_gates_timeout(editing):
    editing.files.replace("rapid.toml", "timeout = 60", "timeout = 0.5")
    editing.files.write("a.js", "hang")
    shell = min(editing.processes(), key=psutil.Process.create_time)
    result = editing.bench.one(paths=["a.js"], on_edit=True, agent_pid=editing.agent.pid)
    assert result.status == "timeout"
    assert shell not in editing.processes()


def test_it_ends_with_the_agent(editing):
    assert editing.processes()
    editing.agent.communicate()
    eventually(lambda: not editing.processes())
