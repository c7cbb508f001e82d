"""Real Neovim in the person's terminal: keys go in, and the screen is read."""

import contextlib
import html
import json
import os
import re
import select
import time
from pathlib import Path

import psutil
import pyte

from tests.e2e import tools
from tests.e2e.editor_project import end_tree, eventually
from tests.support.person import Terminal

PLUGIN = Path(__file__).parents[2] / "editors" / "neovim"
ROWS, COLUMNS = 50, 120
INIT = """
vim.opt.runtimepath:prepend({plugin})
vim.o.statusline = "%t %m%=%{{%v:lua.require'rapid'.statusline()%}}"
vim.o.laststatus, vim.o.cmdheight, vim.o.swapfile = 3, 4, false
vim.o.termguicolors = true
vim.diagnostic.config({{ virtual_text = true }})
vim.fn.writefile({{ vim.fn.serverstart(), vim.uv.os_getppid() }}, {ready})
"""
PAGE = """<meta charset="utf-8"><style>span { display: inline-block; width: 9px }</style>
<body style="margin: 0"><pre style="margin: 0; font: 15px/18px DejaVu Sans Mono">"""


class Neovim:
    def __init__(self, version, project, *files, init="", env=None, columns=COLUMNS):
        self._program = tools.conda(f"nvim={version}") / "bin" / "nvim"
        self._project = project
        home = Path(project.env["HOME"])
        ready = home / "neovim-ready"
        ready.unlink(missing_ok=True)
        settings = INIT.format(plugin=json.dumps(str(PLUGIN)), ready=json.dumps(str(ready)))
        (home / "init.lua").write_text(settings + init)
        (home / ".bashrc").write_text("PS1='$ '\n")
        self._terminal = _Display(
            project,
            *("sh", "-c", f'stty columns {columns}; exec "$@"', "sh"),
            *(self._program, "-u", home / "init.lua", *files),
            env={"SHELL": "/bin/bash", "TERM": "linux"} | (env or {}),
            columns=columns,
        )
        self._address, pid = eventually(
            lambda: self.screen and ready.exists() and ready.read_text().splitlines()
        )
        self.process = psutil.Process(int(pid))

    def close(self):
        end_tree(self.process)
        self._terminal.__exit__()

    @property
    def screen(self):
        return self._terminal.screen()

    def screenshot(self, name):
        """With RAPID_SCREENSHOTS set, leave the screen in that folder, as a page for a browser."""
        if folder := os.environ.get("RAPID_SCREENSHOTS"):
            time.sleep(1)
            Path(folder, f"{name}.html").write_text(self._terminal.page(), "utf-8")

    def press(self, keys):
        """Keys in Vim's notation."""
        self._remote("--remote-send", keys)

    def quit(self):
        self._terminal.press(":qall\r")

    def command(self, line):
        self.press(f"<C-\\><C-n>:{line}<CR>")

    def lua(self, expression):
        quoted = f"vim.json.encode(({expression}) or false)".replace("'", "''")
        return json.loads(self._remote("--remote-expr", f"luaeval('{quoted}')"))

    def shows(self, pattern):
        return self.until(lambda: re.search(pattern, self.screen, re.MULTILINE))

    def hides(self, pattern):
        self.until(lambda: not re.search(pattern, self.screen, re.MULTILINE))

    def until(self, look):
        return eventually(lambda: self.screen and look(), explain=lambda: self.screen)

    def _remote(self, *args):
        argv = (self._program, "--clean", "--headless", "--server", self._address, *args)
        result = self._project.run(*argv, timeout=90)
        assert result.code == 0, result.text + self.screen
        return result.out


class _Display(Terminal):
    """A terminal for a program that draws on the whole screen."""

    def __init__(self, *args, columns, **options):
        super().__init__(*args, rows=ROWS, **options)
        self._screen = pyte.Screen(columns, ROWS)
        self._stream = pyte.ByteStream(self._screen)

    def screen(self):
        with contextlib.suppress(OSError):
            while select.select([self._master], [], [], 0)[0]:
                if not (chunk := os.read(self._master, 65536)):
                    break
                self._stream.feed(chunk)
        return "\n".join(self._screen.display)

    def page(self):
        def span(cell):
            shades = ((cell.fg, "e0e2ea"), (cell.bg, "14161b"))
            colours = [c if re.fullmatch("[0-9a-f]{6}", c) else usual for c, usual in shades]
            ink, paper = reversed(colours) if cell.reverse else colours
            style = f"color:#{ink};background:#{paper};font-weight:{700 if cell.bold else 400}"
            return f'<span style="{style}">{html.escape(cell.data)}</span>'

        self.screen()
        rows = (self._screen.buffer[number] for number in range(ROWS))
        lines = ("".join(span(row[n]) for n in range(self._screen.columns)) for row in rows)
        return PAGE + "\n".join(lines)
