"""The VS Code extension, in real VS Code, on the real server."""

import contextlib
import re

import pytest

from tests.e2e import editor_project as shop
from tests.e2e.drive_vscode import Window, build_extension, vscode
from tests.e2e.editor_project import CHANGE, DELTA, SOURCE, TASKS, eventually
from tests.support.person import approve
from tests.support.project import BIN

STATUS, RUN_VIEW, TERMINAL = Window.STATUS, Window.RUN_VIEW, Window.TERMINAL


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    return build_extension(tmp_path_factory.mktemp("extension") / "vscode")


@pytest.fixture
def open_window(vsix):
    with contextlib.ExitStack() as opened:
        yield lambda project, **options: opened.enter_context(vscode(project, vsix, **options))


def approve_in_terminal(window):
    window.page.keyboard.press("Enter")
    window.page.keyboard.type(window.shows(TERMINAL, r"Type `([^`]+)`")[1] + "\n")


def test_a_broken_delta_is_marked_before_saving_and_the_quick_fix_clears_it(open_window, project):
    shop.propose(shop.create(project))
    saved = project.read(DELTA)
    window = open_window(project, file=DELTA)
    window.shows(STATUS, "needs you: rapid approve spec")

    window.line("Requirement: Cart total").click()
    for key in ("End", "ArrowLeft", "Backspace"):
        window.page.keyboard.press(key)
    eventually(lambda: window.squiggles() == ["### Requirement: Cart totl"])
    assert project.read(DELTA) == saved

    window.quick_fix("Cart total")
    window.line("Requirement: Cart total").wait_for()
    eventually(lambda: window.squiggles() == [])


def test_a_gate_that_fails_in_a_hook_appears_on_the_source_line(open_window, project):
    window = open_window(shop.create(project), file=SOURCE)
    window.shows(STATUS, "Rapid: no run")

    assert shop.edit_as_agent(project, shop.BROKEN_CODE) == 2
    eventually(lambda: window.squiggles() == ["return sum(prices) - discount"])
    window.shows(STATUS, "failing: lint")

    assert shop.edit_as_agent(project, shop.CODE) == 0
    window.hides(STATUS, "failing: lint")
    eventually(lambda: window.squiggles() == [])


def test_the_status_follows_a_run_and_the_person_approves_in_the_terminal(open_window, project):
    window = open_window(shop.create(project), file=SOURCE)
    window.shows(STATUS, "Rapid: no run")
    window.page.locator(STATUS).click()

    shop.succeed(project, "start", CHANGE)
    window.shows(STATUS, f"{CHANGE}: write the spec")
    project.write_all(shop.CHANGE_FILES)
    window.shows(STATUS, f"{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    window.shows(RUN_VIEW, r"^spec\s*waiting for a person")

    window.answer(f"{CHANGE} is waiting for your spec approval.", "Approve in Terminal")
    window.shows(TERMINAL, r"^\$ rapid approve spec -C '")
    assert "Type `" not in window.text(TERMINAL)
    assert shop.next_kind(project) == "await_approval"
    approve_in_terminal(window)
    window.shows(STATUS, f"{CHANGE}: 0/2 tasks · task 1.1")
    window.shows(RUN_VIEW, r"^spec\s*approved by tester@")

    shop.succeed(project, "task", "done", "1.1")
    window.shows(STATUS, "1/2 tasks · task 1.2")
    window.row("Take it off").click()
    window.line("1.2 Take it off").wait_for()
    window.shows('[id="status.editor.selection"]', "Ln 4,")

    shop.succeed(project, "task", "done", "1.2")
    window.shows(STATUS, "2/2 tasks · sign off")
    window.command("Rapid: Run Sign-off Checks")
    window.shows(STATUS, "needs you: rapid approve final")
    approve(project, "final")
    shop.succeed(project, "finish")
    window.shows(STATUS, f"{CHANGE}: PASS")


def test_checks_run_from_a_command_a_lens_or_the_view_and_can_be_cancelled(open_window, project):
    shop.create(project, shop.CONFIG + shop.SLOW_GATE).write(SOURCE, shop.BROKEN_CODE)
    window = open_window(project, file="rapid.toml")
    window.page.locator(".codelens-decoration a", has_text="Run lint").click()
    window.notified("Rapid: lint failed.")

    project.write(SOURCE, shop.CODE)
    window.command("Rapid: Run Checks")
    window.notified("Rapid: lint passed, specs passed.")

    window.command("Rapid: Show Run")
    window.shows(RUN_VIEW, r"^lint\s*passed$")
    project.write(SOURCE, shop.CODE + "\n\nVAT = 20\n")
    window.shows(RUN_VIEW, r"^lint\s*passed earlier; not on this content$")

    window.row("slow").hover()
    window.row("slow").get_by_role("button", name="Run").click()
    gate = shop.slow_gate(project)
    window.shows(RUN_VIEW, r"^slow\s*running$")
    window.shows(STATUS, "running: slow")
    window.row("slow").locator(".codicon-loading").wait_for()
    window.answer("Rapid: checking", "Cancel")
    eventually(lambda: not shop.is_alive(gate))
    window.hides(STATUS, "running")


def test_several_projects_in_one_window_and_their_text_stays_text(open_window, project):
    web, odd = (shop.create(project.at(folder)) for folder in ("web", shop.MARKUP))
    window = open_window(project, file=f"web/{SOURCE}")
    window.shows(STATUS, "web: no run")

    shop.propose(odd).replace(TASKS, "Read the discount code", f"{shop.MARKUP} \u202e")
    window.shows(
        STATUS, re.escape(f"{shop.MARKUP}/{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    )
    window.command("Rapid: Show Run")
    window.shows(RUN_VIEW, re.escape(rf"1.1 {shop.MARKUP} \u{{202e}}"))
    window.shows(RUN_VIEW, "^web")
    assert window.notified(f"{shop.MARKUP}/{CHANGE} is waiting").get_by_role("link").count() == 0
    assert window.page.locator(".codicon-zap").count() == 0

    window.command("Rapid: Approve in Terminal")
    window.shows(TERMINAL, r"^\$ rapid approve spec -C '")
    approve_in_terminal(window)
    window.hides(STATUS, "needs you: rapid approve spec")
    assert shop.next_kind(odd) == "implement_task"

    (web.root / "rapid.toml").unlink()
    window.hides(RUN_VIEW, "^web")


def test_a_missing_server_is_explained_and_a_configured_one_is_used(open_window, project):
    shop.propose(shop.create(project))
    window = open_window(project, env={"PATH": "/usr/bin:/bin"})
    window.shows(STATUS, "Rapid: server not found")
    window.answer("rapid-lsp is not on PATH", "How to Install")
    window.shows(".part.sidebar", "pipx install")

    project.write(".vscode/settings.json", f'{{"rapid.server.path": "{BIN / "rapid-lsp"}"}}')
    window.shows(STATUS, "needs you: rapid approve spec")
    window.command("Rapid: Approve in Terminal")
    window.shows(TERMINAL, r"^\$ rapid approve spec")
    approve_in_terminal(window)
    window.shows(STATUS, "task 1.1")

    project.write("rapid.toml", shop.CONFIG + f'"{shop.MARKUP}" = 1\n')
    window.shows(STATUS, "status unavailable")
    assert window.notified(shop.MARKUP).get_by_role("link").count() == 0

    project.write(".vscode/settings.json", '{"rapid.server.path": "/bin/false"}')
    window.shows(STATUS, "Rapid: server stopped")
    window.shows(".part.sidebar", "Restart Server")


def test_a_subfolder_finds_its_project_but_only_once_it_is_trusted(open_window, project):
    settings = {"security.workspace.trust.startupPrompt": "never"}
    window = open_window(shop.create(project).at("docs"), trusted=False, settings=settings)
    window.shows(".part.statusbar", "Restricted Mode")
    window.command("Workspaces: Manage Workspace Trust")
    window.shows(".workspace-trust-editor", r"\d+ extensions are disabled")
    assert shop.language_servers(window.process) == []

    window.page.locator(".workspace-trust-editor .monaco-button", has_text="Trust").first.click()
    window.shows(STATUS, "Rapid: no run")
    assert len(shop.language_servers(window.process)) == 1
