"""A scratch project, and Rapid run in it as a real process."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support import forks

BIN = forks.BIN
GIT_TEMPLATE = Path(__file__).with_name("git-template")
SH = (shutil.which("sh") or "sh") if sys.platform == "win32" else "/bin/sh"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


def clean_environment(home):
    """An environment with nothing of the caller's: no agent variables, no git configuration."""
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.invalid\n"
        f"[init]\ndefaultBranch = main\ntemplateDir = {GIT_TEMPLATE.as_posix()}\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
    )
    folders = [BIN, Path(shutil.which("git")).parent, Path(SH).parent, "/usr/bin", "/bin"]
    return {
        **(_windows_variables(home) if sys.platform == "win32" else {}),
        "HOME": str(home),
        "PATH": os.pathsep.join(dict.fromkeys(map(str, folders))),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "RAPID_NO_DAEMON": "1",
        # This checkout's plugins would take most of the time of each gate that runs pytest.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        **forks.COVERAGE,
    }


def _windows_variables(home):
    needed = re.compile(r"SYSTEM\w+|WINDIR|COMSPEC|PATHEXT|TE?MP|PROGRAM\w+|WINE\w+")
    own = dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
    inherited = {name: value for name, value in os.environ.items() if needed.fullmatch(name)}
    return inherited | own | {"RAPID_ALLOW_UNCONFINED": "1"}


def as_printed_in(root, output):
    """Recorded output, as it would be if the project were at `root` and not at /project."""
    path = Path(root).as_posix()
    return re.sub(
        "(file://)?/project", lambda at: f"file:///{path.lstrip('/')}" if at[1] else path, output
    )


class Scratch:
    def __init__(self, root, env):
        self.root, self.env = Path(root), dict(env)
        self.root.mkdir(parents=True, exist_ok=True)

    def at(self, folder):
        """The same environment in another folder, absolute or relative to this one."""
        return Scratch(self.root / folder, self.env)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def write_all(self, files):
        for path, content in files.items():
            self.write(path, content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        text = self.read(path)
        assert old in text
        self.write(path, text.replace(old, new, 1))

    def run(self, *argv, stdin="", env=None, cwd=".", timeout=180):
        """Run a program. The word `rapid`, here or in a shell, starts a fork: see forks.py."""
        env = self.env | (env or {})
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        options = {"cwd": self.root / cwd, "input": stdin, "timeout": timeout}
        if argv[0] == "rapid" and forks.can_fork(env):
            done = forks.run(argv[1:], env=env, **options)
        else:
            if argv[0] == "rapid":
                argv = (BIN / "rapid", *argv[1:])
            elif argv[0] in ("sh", "/bin/sh"):
                argv, env = (SH, *argv[1:]), forks.with_stand_in(env)
            elif argv[0] == sys.executable:  # A test's own script would notice being measured.
                env = {name: value for name, value in env.items() if name not in forks.COVERAGE}
            done = subprocess.run(list(map(str, argv)), env=env, capture_output=True, **options)
        out, err = (
            stream.decode(errors="replace").replace(os.linesep, "\n")
            for stream in (done.stdout, done.stderr)
        )
        return Result(done.returncode, out, err)

    def rapid(self, *args, **options):
        result = self.run("rapid", *args, **options)
        assert "Internal error" not in result.text, result.text
        assert "rapid_core/cli/main.py" not in result.err, result.err
        return result

    def git(self, *args):
        result = self.run("git", *args)
        assert result.code == 0, result.text
        return result.out.strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
