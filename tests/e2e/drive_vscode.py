"""Real VS Code: code-server on loopback, outside the tests' process tree, seen through Chromium."""

import contextlib
import functools
import importlib
import json
import os
import re
import secrets
import shlex
import shutil
import site
import subprocess
from pathlib import Path
from urllib.parse import quote, urlencode

import psutil

from tests.e2e import tools
from tests.e2e.editor_project import end_tree, eventually
from tests.support.person import Terminal

EXTENSION = Path(__file__).parents[2] / "editors" / "vscode"
TIMEOUT_MS = 90_000
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.gpuAcceleration": "off",
    "workbench.quickOpen.closeOnFocusLost": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@functools.cache
def playwright():
    (packages,) = tools.pypi("playwright==1.66.1").glob("lib/*/site-packages")
    site.addsitedir(packages)
    return importlib.import_module("playwright.sync_api")


def build_extension(folder):
    """Package a copy of the sources, as the manual says to."""
    shutil.copytree(
        EXTENSION, folder, ignore=shutil.ignore_patterns("node_modules", "dist", "*.vsix")
    )
    for args in (["ci"], ["run", "package"]):
        done = subprocess.run(
            [tools.require("npm"), *args], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "rapid.vsix"


@contextlib.contextmanager
def vscode(project, vsix, file=None, settings=None, trusted=True, env=None, scale=1):
    """A window on the project. A screenshot of its last state is left in the scratch home."""
    password = secrets.token_hex()
    env = {"PASSWORD": password} | (env or {})
    with (
        _code_server(project, vsix, SETTINGS | (settings or {}), trusted, env) as (process, host),
        playwright().sync_playwright() as driver,
        driver.chromium.launch(
            executable_path=tools.require("chromium"), args=CHROMIUM_FLAGS
        ) as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 760}, device_scale_factor=scale)
        page.set_default_timeout(TIMEOUT_MS)
        page.request.post(f"http://{host}/login", form={"password": password}, max_redirects=0)
        query = {"folder": project.root}
        if file:
            uri = f"vscode-remote://{host}{quote(str(project.root / file))}"
            query["payload"] = json.dumps([["openFile", uri]])
        page.goto(f"http://{host}/?{urlencode(query, quote_via=quote)}")
        try:
            yield Window(page, process)
        finally:
            page.screenshot(path=Path(project.env["HOME"]) / "vscode.png")


class Window:
    STATUS = '[id="rapid-governance.rapid.status"]'
    RUN_VIEW = ".part.sidebar .monaco-list-row"
    TERMINAL = ".terminal-wrapper.active .xterm-rows"

    def __init__(self, page, process):
        self.page, self.process = page, process

    def text(self, selector):
        texts = self.page.locator(selector).all_inner_texts()
        return "\n".join(texts).replace("\u200b", "").replace("\xa0", " ")

    def shows(self, selector, pattern):
        return self._until(selector, lambda text: re.search(pattern, text, re.MULTILINE))

    def hides(self, selector, pattern):
        self._until(selector, lambda text: not re.search(pattern, text, re.MULTILINE))

    def command(self, title):
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.pick(title)

    def pick(self, label):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first.click()

    def notified(self, words):
        """The notification that says this. Toasts come and go, so look in the list that stays."""
        if not self.page.locator(".notifications-center.visible").count():
            self.page.locator('[id="status.notifications"]').click()
        notice = self.page.locator(".notifications-center .monaco-list-row", has_text=words).first
        notice.wait_for()
        return notice.locator(".notification-list-item")

    def answer(self, words, button):
        self.notified(words).get_by_role("button", name=button).click()

    def quick_fix(self, title):
        """VS Code drops a request that crosses new diagnostics, so ask until it answers."""
        offer = self.page.locator(".action-widget .monaco-list-row.focused", has_text=title)

        def ask():
            self.page.keyboard.press("Control+.")
            with contextlib.suppress(playwright().TimeoutError):
                offer.wait_for(timeout=5_000)
            return offer.count()

        eventually(ask)
        self.page.keyboard.press("Enter")

    def row(self, text):
        return self.page.locator(self.RUN_VIEW, has_text=text).first

    def line(self, text):
        return self.page.locator(".editor-instance .view-line", has_text=text).first

    def squiggles(self):
        """The text of each line that is underlined as an error."""
        return self.page.evaluate("""() => {
            const marks = [...document.querySelectorAll('.editor-instance .squiggly-error')];
            const tops = marks.map((mark) => mark.parentElement.style.top);
            return [...document.querySelectorAll('.editor-instance .view-line')]
                .filter((line) => tops.includes(line.style.top))
                .map((line) => line.textContent.replaceAll('\\u00a0', ' ').trim());
        }""")

    def _until(self, selector, holds):
        return eventually(lambda: holds(self.text(selector)), explain=lambda: self.text(selector))


@contextlib.contextmanager
def _code_server(project, vsix, settings, trusted, env):
    programs = tools.conda("code-server=4.114") / "bin"
    home = Path(project.env["HOME"])
    data, log = home / "code", home / "code-server.log"
    (data / "User").mkdir(parents=True)
    (data / "User" / "settings.json").write_text(json.dumps(settings))
    (home / ".bashrc").write_text("PS1='$ '\n")
    env = project.env | {"SHELL": "/bin/bash", "EXTENSIONS_GALLERY": "{}"} | env
    # Extensions get a login shell's PATH, which the system's profile may have reset.
    (home / ".profile").write_text(f"export PATH={shlex.quote(env['PATH'])}\n")
    # Its launcher takes the first `node` on PATH, and needs the one it came with.
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    argv = [programs / "code-server", "--user-data-dir", data, "--extensions-dir", data / "added"]
    installed = project.run(*argv, "--install-extension", vsix, env=env)
    assert installed.code == 0, installed.text
    argv += ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    argv += ["--disable-workspace-trust"] if trusted else []
    logged = ("sh", "-c", 'echo "pid $$."; exec "$@" > "$0" 2>&1', log)
    with Terminal(project, *logged, *argv, env=env) as terminal:
        process = psutil.Process(int(terminal.wait_for(r"pid (\d+)\.")[1]))
        try:
            listening = eventually(
                lambda: log.exists() and re.search(r"on http://(127[\d.:]+)/", log.read_text()),
                explain=log.read_text,
            )
            yield process, listening[1]
        finally:
            end_tree(process)
