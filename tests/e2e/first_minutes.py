"""A new user's first minutes: a project with its real tools, `rapid init`, then a bad edit."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from rapid_core.config.models import load_config
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.project import find_project
from tests.e2e import tools
from tests.support.claude import Session, block_reason, is_silent

CHECKOUT = tools.TOOLS.parent


def source_repository(folder):
    """A repository whose one commit is this checkout's package as it stands."""
    for name in ("rapid_core", "rapid_lsp", "rapid_mcp"):
        shutil.copytree(CHECKOUT / name, folder.root / name)
    for file in filter(Path.is_file, CHECKOUT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, folder.root)
    folder.git("init", "-q")
    folder.commit()
    return folder


def use(project, *folders):
    """Put these folders on the user's PATH."""
    project.env["PATH"] = os.pathsep.join([*map(str, folders), project.env["PATH"]])


def without_our_tools(project, tmp_path):
    """Leave only Rapid's commands of this checkout on PATH, so that no gate finds our linters."""
    ours, *rest = project.env["PATH"].split(os.pathsep)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rapid").symlink_to(f"{ours}/rapid")
    project.env["PATH"] = os.pathsep.join([str(tmp_path / "bin"), *rest])


def use_node(project, *packages):
    use(project, *(tools.npm(package) / "node_modules/.bin" for package in packages))
    use(project, tools.require("node", "nodejs").parent)


def online(project, *argv, **env):
    """Run an installer, with this machine's settings for reaching the registries."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "CI")}
    done = subprocess.run(
        list(map(str, argv)),
        cwd=project.root,
        env=inherited | {"PATH": project.env["PATH"]} | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


def unpack(project, archive, wanted=""):
    """An archive's files below `wanted`, without the folder that holds them all."""
    with tarfile.open(archive) as members:
        for member in filter(tarfile.TarInfo.isfile, members):
            path = member.name.partition("/")[2]
            if path.startswith(wanted):
                project.write(path, members.extractfile(member).read())
    archive.unlink()


class Agent:
    """An agent's session in a project on which `rapid init` has just been run."""

    def __init__(self, project):
        project.commit()
        result = project.rapid("init", "--json", timeout=900)
        assert result.code == 0, result.text
        self.gates = {gate["name"]: gate for gate in result.json["gates"]}
        for gate in self.gates.values():
            assert gate["status"] in ("passed", "known", None), gate  # None: offered, never tried.
        self._keep_off_the_clock(project)
        changed = project.git("status", "--porcelain").splitlines()
        ours = {".claude/", ".gitignore", ".mcp.json", ".rapid/", "Cargo.lock", "rapid.toml"}
        assert {line.split()[-1] for line in changed} <= ours
        project.commit()
        self.enter(project)

    def enter(self, project):
        self.project, self.session, self.in_turn = project, Session(project), False
        assert is_silent(self.session.start())

    def edit(self, path, old, new):
        """What the edit hook tells the agent."""
        if not self.in_turn:
            assert is_silent(self.session.prompt())
            self.in_turn = True
        self.project.replace(path, old, new)
        result = self.session.one(self.session.edited(self.project.root / path, "Edit"))
        assert result.code == 2 or is_silent(result)
        return findings(result.err)

    def stop(self):
        """What the Stop hook tells the agent."""
        result, self.in_turn = self.session.stop(), False
        return findings(block_reason(result)) if result.text else []

    def check(self, *gates):
        """The new findings of these gates."""
        flags = [word for gate in gates for word in ("--gate", gate)]
        results = self.project.rapid("check", *flags, "--json").json["gates"]
        return [(f["path"], f["line"], f["rule"]) for gate in results for f in gate["findings"]]

    def tests_in(self, path):
        """How many tests the suite's `test_files` command runs for a file, made the gate's own."""
        project = find_project(self.project.root)
        gate = load_config(project).gates["tests"]
        assert matcher(tuple(gate.test_files.match))(path)
        command = gate.test_files.command.replace("{paths}", path)
        self.project.replace("rapid.toml", json.dumps(gate.command), json.dumps(command))
        (result,) = self.project.rapid("check", "--gate", "tests", "--json").json["gates"]
        return result["tests"]["total"]

    def line_of(self, path, text):
        return self.project.read(path).partition(text)[0].count("\n") + 1

    def _keep_off_the_clock(self, project):
        """On a busy machine init rightly moves gates; put them back, so that tests don't vary."""
        text = re.sub(
            r"(?ms)^# It took [^\n]*?(sign-off|turn)\.[^\n]*\n(.*?)"
            r"""^(?:profiles = \["signoff"\]|on_edit = false)\n""",
            r"\2",
            project.read("rapid.toml"),
        )
        project.write("rapid.toml", text)


def findings(feedback):
    """Each `path:line` that the feedback names, with the rest of its line."""
    found = re.findall(r"(?m)^\s*([\w./-]+\.\w+):(\d+)(?::\d+)? (.*)", feedback)
    assert found or not feedback, feedback
    return [(path, int(line), rest) for path, line, rest in found]


def only(found, path, line, *words):
    """There is one finding for each of the words, and all are at this place."""
    assert [place[:2] for place in found] == [(path, line)] * len(words), found
    for word in words:
        assert any(word in rest for _, _, rest in found), found
