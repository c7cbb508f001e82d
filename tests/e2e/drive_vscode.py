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
TIMEOUT_MS, RETRY_MS = 90_000, 5_000
SETTINGS = {
    "chat.disableAIFeatures": True,
    "comments.openView": "never",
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
def chromium():
    with (
        playwright().sync_playwright() as driver,
        driver.chromium.launch(
            executable_path=tools.require("chromium"), args=CHROMIUM_FLAGS
        ) as browser,
    ):
        yield browser


@contextlib.contextmanager
def vscode(browser, home, vsix, settings=None, trusted=True, env=None):
    """A window for the user of a scratch folder. `Window.open` puts a project in it."""
    password = secrets.token_hex()
    env = {"PASSWORD": password} | (env or {})
    with (
        _code_server(home, vsix, SETTINGS | (settings or {}), trusted, env) as (process, host),
        # It is tall because a list draws only the rows that fit.
        browser.new_page(viewport={"width": 1300, "height": 1500}) as page,
    ):
        page.set_default_timeout(TIMEOUT_MS)
        page.on("dialog", lambda leaving: leaving.accept())
        page.request.post(f"http://{host}/login", form={"password": password}, max_redirects=0)
        yield Window(page, process, host)


class Window:
    STATUS = '[id="rapid-governance.rapid.status"]'
    RUN_VIEW, REVIEW, FILES = (
        f'.pane:has(h3.title:text-is("{name}")) .monaco-list-row'
        for name in ("Run", "Review", "Changed Files")
    )
    NOTICES = ".notification-list-item"
    BEFORE, AFTER = ".editor.original", ".editor.modified"
    COMMENT = ".review-widget .review-comment"
    CHOICES = ".quick-input-list .monaco-list-row"
    TAB = ".editor-group-container.active .tab.active"
    TERMINAL = ".terminal-wrapper.active .xterm-rows"

    def __init__(self, page, process, host):
        self.page, self.process, self.host = page, process, host

    def open(self, project, file=None):
        query = {"folder": project.root}
        if file:
            uri = f"vscode-remote://{self.host}{quote(str(project.root / file))}"
            query["payload"] = json.dumps([["openFile", uri]])
        self.page.goto(f"http://{self.host}/?{urlencode(query, quote_via=quote)}")
        return self

    def text(self, selector):
        texts = self.page.locator(selector).all_inner_texts()
        return "\n".join(texts).replace("\u200b", "").replace("\xa0", " ")

    def shows(self, selector, pattern):
        return self._until(selector, lambda text: re.search(pattern, text, re.MULTILINE))

    def hides(self, selector, pattern):
        self._until(selector, lambda text: not re.search(pattern, text, re.MULTILINE))

    def command(self, title):
        """The palette lists only the commands that were there when it opened."""

        def ask():
            self.keys("F1")
            self.page.locator(".quick-input-box input").fill(f">{title}", timeout=RETRY_MS)
            self.page.locator(self.CHOICES, has_text=title).first.wait_for(timeout=RETRY_MS)

        self._retry(ask)
        self.pick(title)

    def pick(self, label):
        self.page.locator(self.CHOICES, has_text=label).first.click()

    def notified(self, words):
        """The notification that says this. Toasts come and go, so look in the list that stays."""
        notice = self.page.locator(f".notifications-center.visible {self.NOTICES}", has_text=words)

        def look():
            # The list closes by itself when its last notification does.
            if not self.page.locator(".notifications-center.visible").count():
                self.page.locator('[id="status.notifications"]').click()
            return notice.count()

        eventually(look, explain=lambda: self.text(self.NOTICES))
        return notice.first

    def answer(self, words, choice):
        self.notified(words).locator("a", has_text=choice).click()

    def quick_fix(self, title):
        """VS Code drops a request that crosses new diagnostics, so ask until it answers."""
        offer = self.page.locator(".action-widget .monaco-list-row.focused", has_text=title)

        def ask():
            self.keys("Control+.")
            offer.wait_for(timeout=RETRY_MS)

        self._retry(ask)
        self.page.keyboard.press("Enter")

    def row(self, text, view=RUN_VIEW):
        return self.page.locator(view, has_text=text).first

    def press(self, button, row):
        """A row's button, which is drawn only under the pointer."""
        row.hover()
        row.get_by_role("button", name=button).click()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def open_file(self, path):
        self.keys("Control+p")
        self.page.locator(".quick-input-box input").fill(path)
        # Until the list is filtered it has the recent files, and one may have the same name.
        folder, _, name = path.rpartition("/")
        self.page.locator(self.CHOICES, has_text=name).filter(has_text=folder).first.click()
        self.page.locator(f'.editor-instance .monaco-editor[data-uri$="/{path}"]').wait_for()

    def fold(self, view):
        self.page.locator(f'.pane-header h3.title:text-is("{view}")').click()

    def lens(self, title):
        return self.page.locator(".codelens-decoration a", has_text=title).first

    def wait_for_extension(self):
        """A command returns only once its extension is active, and this one starts no server."""
        self.command("Rapid: Show Log")
        self.page.locator(".output-view").wait_for()

    def wait_for_markdown_server(self):
        """Of the two servers, only this one can fold a section."""
        self.page.locator(".editor-instance .codicon-folding-expanded").first.wait_for(
            state="attached"
        )

    @contextlib.contextmanager
    def while_it_changes(self, selector, change):
        """Hold back what the window sends until the server has changed what `selector` shows."""
        before = self.text(selector)
        self.page.evaluate("""() => {
            const send = WebSocket.prototype.send, held = [];
            WebSocket.prototype.send = function (data) { held.push(() => send.call(this, data)); };
            window.release = () => { WebSocket.prototype.send = send; held.forEach((f) => f()); };
        }""")
        try:
            yield
            change()
            self._until(selector, lambda text: text != before)
        finally:
            self.page.evaluate("window.release()")

    def has_typed(self, words):
        """A shell that is slow to start has the line echoed before its prompt."""
        self.shows(self.TERMINAL, rf"^(\$ )?rapid {words}")

    def confirm_in_terminal(self):
        """Run the command that was typed in, then type the phrase that it asks for."""
        self.page.keyboard.press("Enter")
        self.page.keyboard.type(self.shows(self.TERMINAL, r"Type `([^`]+)`")[1] + "\n")

    def line(self, text, side=".editor-instance"):
        return self.page.locator(f"{side} .view-line", has_text=text).first

    def open_diff(self, name):
        self.row(re.compile(f"^{re.escape(name)}"), self.FILES).locator(".label-name").click()
        self.shows(self.TAB, rf"^{re.escape(name)} \(")

    def box(self, name):
        """The checkbox of a changed file or folder."""
        return self.row(re.compile(f"^{re.escape(name)}"), self.FILES).locator(".monaco-checkbox")

    def comment(self, line, text):
        """Add a comment with the `+` in a line's margin, once that is offered."""
        form = self.page.locator(".review-widget", has_text="Start discussion")
        margin = line.locator("xpath=ancestor::*[@class='overflow-guard'][1]")
        margin.locator(".comment-range-glyph").first.wait_for(state="attached")
        line.hover(position={"x": 5, "y": 5})
        margin.locator(".comment-range-glyph.line-hover").click(force=True)
        form.locator(".monaco-editor").click()
        self.page.keyboard.insert_text(text)
        form.locator(".monaco-button:not(.disabled)", has_text="Add Comment").click()
        form.wait_for(state="hidden")
        return self.page.locator(self.COMMENT, has_text=text[:20])

    def squiggles(self, severity="error"):
        """The text of each line that is underlined."""
        script = """(severity) => {
            const marks = [...document.querySelectorAll(`.editor-instance .squiggly-${severity}`)];
            const tops = marks.map((mark) => mark.parentElement.style.top);
            return [...document.querySelectorAll('.editor-instance .view-line')]
                .filter((line) => tops.includes(line.style.top))
                .map((line) => line.textContent.replaceAll('\\u00a0', ' ').trim());
        }"""
        return self.page.evaluate(script, severity)

    def _retry(self, ask):
        def is_answered():
            with contextlib.suppress(playwright().TimeoutError):
                ask()
                return True
            self.keys("Escape")
            return False

        eventually(is_answered)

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
