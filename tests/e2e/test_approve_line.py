"""The line that the editors type names the project's folder in every shell, and does no more."""

import json
import os

import pytest

from tests.e2e import tools
from tests.e2e.drive_neovim import PLUGIN
from tests.e2e.drive_vscode import EXTENSION

QUOTABLE = [
    "plain",
    "two words",
    "café 店",
    "it's",
    'say "yes"',
    "$HOME `touch ran` $(touch ran)",
    "a;b&c|d>e*?[f]{g,h}~#%i%",
]
UNQUOTABLE = [
    "it's $(touch ran)",
    "back\\",
    "bang!!",
    "a’; touch ran; ’",
    "line\ntouch ran\n",
    "\x03\x15touch ran\r",
    "tab\t",
    "\u202eright to left",
]
SHELLS = {
    "sh": lambda: tools.require("sh"),
    "bash": lambda: tools.require("bash"),
    "zsh": lambda: tools.conda("zsh") / "bin/zsh",
    "fish": lambda: tools.conda("fish") / "bin/fish",
}
RAPID = '#!/bin/sh\n[ "$3" ] && cd "$4"\nprintf "%s" "$1 $2 $# $PWD"\n'


def vscode_lines(folder, directories):
    script = f"""
        import {{ approveLine }} from "{(EXTENSION / "src/approveLine.ts").as_uri()}";
        const line = (path) => approveLine(["approve", "spec"], path, false);
        console.log(JSON.stringify({json.dumps(directories)}.map(line)));
    """
    node = tools.conda("code-server=4.114") / "bin/node"
    return folder.run(node, "--experimental-strip-types", folder.write("lines.mjs", script)).json


def neovim_lines(folder, directories):
    script = f"""
        vim.opt.runtimepath:prepend([[{PLUGIN}]])
        io.write(vim.json.encode(vim.tbl_map(function(path)
          return require('rapid.approve').line({{ 'approve', 'spec' }}, path)
        end, vim.json.decode(io.read('*a')))))
    """
    nvim = tools.conda("nvim=0.11") / "bin/nvim"
    file = folder.write("lines.lua", script)
    return folder.run(nvim, "--clean", "-l", file, stdin=json.dumps(directories)).json


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("lines_of", [vscode_lines, neovim_lines])
def test_the_line_reaches_the_project(folder, lines_of, shell):
    folder.write("bin/rapid", RAPID).chmod(0o755)
    env = {"PATH": f"{folder.root / 'bin'}{os.pathsep}{folder.env['PATH']}"}
    names = QUOTABLE + UNQUOTABLE
    directories = [str(folder.at(name).root) for name in names]

    for name, directory, line in zip(
        names, directories, lines_of(folder, directories), strict=True
    ):
        assert line.isprintable()
        # A quoted folder is found even if the shell's start-up files have left it.
        start, words = (".", 4) if name in QUOTABLE else (name, 2)
        result = folder.run(SHELLS[shell](), "-c", line, cwd=start, env=env)
        assert result.out == f"approve spec {words} {directory}", line
    assert not list(folder.root.rglob("ran"))
