"""The VS Code extension, in real VS Code, on the real server."""

import contextlib
import re

import pytest

from tests.e2e import editor_change as change
from tests.e2e import editor_project as shop
from tests.e2e.drive_vscode import Window, build_extension, chromium, vscode
from tests.e2e.editor_project import CHANGE, DELTA, SOURCE, TASKS, eventually
from tests.support.person import approve
from tests.support.project import BIN, Scratch, clean_environment

STATUS, NOTICES, TAB, TERMINAL = Window.STATUS, Window.NOTICES, Window.TAB, Window.TERMINAL
RUN_VIEW, REVIEW, FILES = Window.RUN_VIEW, Window.REVIEW, Window.FILES
BEFORE, AFTER, COMMENT = Window.BEFORE, Window.AFTER, Window.COMMENT
SIDE_BAR, CURSOR = ".part.sidebar", '[id="status.editor.selection"]'


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    return build_extension(tmp_path_factory.mktemp("extension") / "vscode")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def shared_window(browser, vsix, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with vscode(browser, Scratch(home, clean_environment(home)), vsix) as window:
        yield window


@pytest.fixture
def window(shared_window, tmp_path):
    with leaving_a_screenshot(shared_window, tmp_path):
        yield shared_window


@contextlib.contextmanager
def leaving_a_screenshot(window, folder):
    try:
        yield
    finally:
        window.page.screenshot(path=folder / "vscode.png")


def test_init_wakes_an_open_window_and_gates_report_there(window, project):
    project.write_all({SOURCE: shop.CODE, "pyproject.toml": "[tool.ruff]\n"})
    project.commit()
    window.open(project, SOURCE).line("return sum").wait_for()
    window.wait_for_extension()
    assert window.text(STATUS) == ""

    shop.succeed(project, "init", "--no-hooks")
    window.shows(STATUS, "Rapid: no run")

    shop.create(project, shop.CONFIG + shop.SLOW_GATE).git("switch", "-qc", "broken")
    assert shop.edit_as_agent(project, shop.BROKEN_CODE) == 2
    eventually(lambda: window.squiggles() == ["return sum(prices) - discount"])
    window.shows(STATUS, "failing: lint")

    window.open_file("rapid.toml")
    window.lens("Run lint").click()
    window.notified("Rapid: lint failed.")
    project.commit()
    project.git("switch", "-q", "main")
    window.hides(STATUS, "failing")

    project.replace(shop.SPEC, "#### Scenario: Two items", "")
    assert project.rapid("check").code == 1
    window.shows(STATUS, "failing: specs")
    project.git("restore", shop.SPEC)
    window.hides(STATUS, "failing")

    window.command("Rapid: Run Checks")
    window.notified("Rapid: lint passed, specs passed.")
    window.command("Rapid: Show Run")
    window.shows(RUN_VIEW, r"^lint\s*passed$")
    project.write(SOURCE, shop.CODE + "\n\nVAT = 20\n")
    window.shows(RUN_VIEW, r"^lint\s*passed earlier; not on this content$")

    window.press("Run", window.row("slow"))
    gate = shop.slow_gate(project)
    window.shows(RUN_VIEW, r"^slow\s*running$")
    window.shows(STATUS, "running: slow")
    window.row("slow").locator(".codicon-loading").wait_for()
    window.answer("Rapid: slow: running", "Cancel")
    eventually(lambda: not shop.is_alive(gate))
    window.hides(STATUS, "running")


def test_a_spec_is_checked_as_it_is_typed_and_a_run_is_followed_to_its_end(window, project):
    saved = shop.propose(shop.create(project)).read(DELTA)
    window.open(project, DELTA)
    window.shows(STATUS, f"{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    window.page.locator(STATUS).click()
    window.shows(RUN_VIEW, r"^spec\s*waiting for a person")

    window.line("Requirement: Cart total").click()
    window.keys("End", "ArrowLeft", "Backspace")
    eventually(lambda: window.squiggles() == ["### Requirement: Cart totl"])
    assert project.read(DELTA) == saved
    window.quick_fix("Cart total")
    window.line("Requirement: Cart total").wait_for()
    eventually(lambda: window.squiggles() == [])

    # VS Code's own Markdown server answers too, with the heading itself.
    window.wait_for_markdown_server()
    window.keys("F12")
    window.line("Hold the items").wait_for()
    assert window.page.locator(".peekview-widget").count() == 0

    window.open_file(DELTA)
    window.line("the total is 7").click()
    window.keys("Control+End")
    window.page.keyboard.insert_text(
        "\n## ADDED Requirements\n\n### Requirement: Codes\nThe system SHALL take codes.\n"
    )
    eventually(lambda: window.squiggles() == ["### Requirement: Codes"])
    window.line("Requirement: Codes").click()
    window.quick_fix("Add a scenario")
    eventually(lambda: any("WHEN" in line for line in window.squiggles("warning")))

    window.answer(f"{CHANGE} is waiting for your spec approval.", "Approve in Terminal")
    window.shows(".monaco-dialog-box", rf"(?s)Unsaved edits in 1 file.*{DELTA}")
    window.page.get_by_role("button", name="Cancel").click()
    window.command("File: Revert File")
    window.hides(SIDE_BAR + ", .editor-instance", "Requirement: Codes")
    assert window.page.locator(TERMINAL).count() == 0

    window.row("waiting for a person").hover()
    window.row("waiting for a person").get_by_role("button").dblclick()
    window.has_typed("approve spec -C '")
    assert "Type `" not in window.text(TERMINAL)
    assert shop.next_kind(project) == "await_approval"
    window.confirm_in_terminal()
    window.shows(STATUS, f"{CHANGE}: 0/2 tasks · task 1.1")
    window.shows(RUN_VIEW, r"^spec\s*approved by tester@")
    assert window.page.locator(".tab .codicon-shield").count() == 1

    shop.succeed(project, "task", "done", "1.1")
    window.shows(STATUS, "1/2 tasks · task 1.2")
    window.row("Take it off").click()
    window.line("1.2 Take it off").wait_for()
    window.shows(CURSOR, "Ln 4,")

    shop.succeed(project, "task", "done", "1.2")
    window.shows(STATUS, "2/2 tasks · sign off")
    window.command("Rapid: Run Sign-off Checks")
    window.notified("is waiting for your final approval")
    approve(project, "final")
    window.hides(NOTICES, "is waiting")
    shop.succeed(project, "finish")
    window.shows(STATUS, f"{CHANGE}: PASS")


def test_a_monorepo_is_found_from_its_root_and_its_text_stays_text(window, project):
    api, odd = (shop.create(project.at(folder)) for folder in ("api", f"web {shop.MARKUP}"))
    shop.propose(odd).replace(TASKS, "Read the discount code", f"{shop.MARKUP} \u202e")
    window.open(project)
    window.shows(STATUS, re.escape(f"{shop.MARKUP}/{CHANGE}: 0/2 tasks · needs you"))

    # The view's first opening, by a click that lands while the status keeps changing.
    with window.while_it_changes(STATUS, lambda: odd.replace(TASKS, "[ ] 1.2", "[x] 1.2")):
        window.page.locator(STATUS).click()
    gates = r"Gates\nlint.*\nspecs.*\n"
    window.shows(RUN_VIEW, rf"\Aweb .*\n{CHANGE}.*\nTasks.*\n1\.1.*\n1\.2.*\n{gates}Approvals")
    window.shows(RUN_VIEW, rf"^api\nNo run.*\n{gates[:-2]}\Z")
    window.shows(RUN_VIEW, re.escape(rf"1.1 {shop.MARKUP} \u{{202e}}"))
    links = window.notified(f"{shop.MARKUP}/{CHANGE} is waiting").locator(".monaco-link, a[href]")
    assert links.all_inner_texts() == ["Review", "Approve in Terminal"]
    assert window.page.locator(".codicon-zap").count() == 0
    assert "not found" not in window.text(NOTICES)

    window.press("Run", window.page.locator(RUN_VIEW, has_text="lint").last)
    window.shows(RUN_VIEW, r"^api\nNo run.*\nGates\nlint\s*passed$")
    assert [gate["status"] for gate in odd.rapid("status", "--json").json["gates"]] == [
        "not_run"
    ] * 2

    window.command("Rapid: Approve in Terminal")
    window.has_typed("approve spec -C '")
    window.confirm_in_terminal()
    window.hides(STATUS, "needs you: rapid approve spec")
    assert shop.next_kind(odd) == "implement_task"

    (api.root / "rapid.toml").unlink()
    window.hides(RUN_VIEW, "^api")


def test_a_change_is_reviewed_rejected_mended_and_approved(window, project):
    window.open(change.build(project))
    window.answer("is waiting for your final approval", "Review")
    window.fold("Run")
    window.shows(SIDE_BAR, r"^15 files, \+\d+ -\d+ · \d flags")
    window.shows(FILES, r"^test_cart\.py.*2 flags")
    window.shows(FILES, r"^discounts\.py.*1 untested line")
    window.shows(FILES, r"^money\.py.*renamed from shop/amounts\.py")
    window.shows(REVIEW, r"^An expired code\s*no passing test")

    # A flag leads to its line in the diff, and a scenario to its tests.
    window.row("Tests are skipped", REVIEW).click()
    window.shows(TAB, r"^test_cart\.py \(modified since base")
    window.shows(CURSOR, "Ln 10,")
    eventually(lambda: '@pytest.mark.skip("flaky")' in window.squiggles("warning"))
    window.comment(window.line("mark.skip", AFTER), f"Do not skip. **{shop.MARKUP}**")
    window.shows(COMMENT, re.escape(f"**{shop.MARKUP}**"))
    assert window.page.locator(".comment-body :is(a, strong), .codicon-zap").count() == 0
    window.shows(REVIEW, "^Do not skip")
    window.row("test_receipt_with_a_code", REVIEW).click()
    window.shows(TAB, r"^test_receipt\.py")
    window.open_file(DELTA)
    window.lens("2 passing tests").click()
    window.shows(".peekview-widget", r"(?s)test_discounts\.py.*test_receipt\.py")

    window.open_diff("banner.png")
    window.line("Not shown as text", AFTER).wait_for()
    window.open_diff("vouchers.py")
    window.comment(window.line("VOUCHERS", BEFORE), "Is this still used?")
    window.open_diff("cart.py")
    window.line("subtotal >= FREE", BEFORE).wait_for()
    draft = window.comment(window.line("subtotal > FREE", AFTER), "An order of 50.00 ships free")
    window.press("Edit Comment", draft)
    draft.locator(".monaco-editor").click()
    window.keys("Control+End")
    window.page.keyboard.insert_text(", as before.")
    draft.locator(".monaco-button", has_text="Save").click()
    window.shows(REVIEW, "ships free, as before.")

    window.page.get_by_role("button", name="Mark as Viewed and Open Next File").click()
    window.shows(TAB, r"^codes\.py")
    window.box("tests").click()
    window.shows(SIDE_BAR, "· 4 viewed")
    window.box("test_receipt.py").click()
    window.shows(SIDE_BAR, "· 3 viewed")

    with window.page.expect_navigation():
        window.command("Developer: Reload Window")
    window.answer("is waiting for your final approval", "Review")
    window.shows(SIDE_BAR, "· 3 viewed .* 3 drafts")
    assert window.box("cart.py").get_attribute("aria-checked") == "true"
    window.open_diff("vouchers.py")
    window.press("Delete Comment", window.page.locator(COMMENT, has_text="still used"))
    window.row("Reject with 2 comments", REVIEW).click()
    window.has_typed("approve final --reject -C '")
    assert shop.next_kind(project) == "await_approval"
    window.confirm_in_terminal()
    window.shows(STATUS, "address the feedback")
    told = shop.succeed(project, "next").text
    assert re.search(r"(?s)shop/cart\.py:9.*ships free, as before\.", told)
    assert re.search(r"(?s)tests/test_cart\.py:10.*Do not skip", told)
    assert "still used" not in told

    change.mend(project)
    window.shows(REVIEW, r"^Scenarios\s*2 of 2 tested")
    window.shows(FILES, r"^test_discounts\.py.*changed since viewed")
    assert window.box("cart.py").get_attribute("aria-checked") == "false"
    window.command("Rapid: Compare With")
    window.pick("last rejected")
    window.shows(SIDE_BAR, r"^\d files, .* since last rejected")
    window.hides(FILES, "README")
    window.hides(".tabs-container", "since base")
    window.open_diff("cart.py")
    window.line("subtotal > FREE", BEFORE).wait_for()
    window.line("subtotal >= FREE", AFTER).wait_for()

    window.row("Approve", REVIEW).click()
    window.has_typed("approve final -C '")
    window.confirm_in_terminal()
    eventually(lambda: shop.next_kind(project) == "finish")


def test_a_branch_of_2000_files_and_no_run_is_listed_by_folder(window, project):
    shop.create(project).git("switch", "-qc", "generated")
    project.write_all({f"part{n // 100:02}/{n:04}.txt": f"{n}\n" for n in range(2000)})
    project.write(f"{shop.MARKUP}.txt", "odd\n")
    window.open(project).shows(STATUS, "no run")
    window.command("Rapid: Review Changes")
    window.shows(SIDE_BAR, "^2,001 files")
    window.row("zap", FILES).locator(".label-name").click()
    window.line("odd", AFTER).wait_for()

    window.box("part01").click()
    window.shows(SIDE_BAR, "· 100 viewed")
    window.row("part02", FILES).locator(".label-name").click()
    window.keys("ArrowRight")
    window.open_diff("0203.txt")
    window.line("203", AFTER).wait_for()
    assert window.page.locator(".codicon-zap").count() == 0

    window.comment(window.line("203", AFTER), "Do not commit these.")
    window.command("Rapid: Reject in Terminal")
    window.has_typed("approve diff --reject -C '")
    window.confirm_in_terminal()
    window.shows(RUN_VIEW, r"^No run\s*address the feedback")
    project.write("part02/0203.txt", "mended\n")
    window.answer("is waiting for your diff approval", "Approve in Terminal")
    window.has_typed("approve diff -C '")


def test_once_trusted_a_subfolder_finds_its_project_and_a_missing_server_is_explained(
    browser, vsix, project, tmp_path
):
    docs = shop.propose(shop.create(project)).at("docs")
    settings = {"security.workspace.trust.startupPrompt": "never"}
    env = {"PATH": "/usr/bin:/bin"}
    with (
        vscode(browser, docs, vsix, settings, trusted=False, env=env) as window,
        leaving_a_screenshot(window, tmp_path),
    ):
        window.open(docs).shows(".part.statusbar", "Restricted Mode")
        window.command("Workspaces: Manage Workspace Trust")
        window.shows(".workspace-trust-editor", r"\d+ extensions are disabled")
        assert window.text(STATUS) == ""
        window.page.locator(
            ".workspace-trust-editor .monaco-button", has_text="Trust"
        ).first.click()
        window.shows(".workspace-trust-editor", "You trust this folder")
        window.page.locator(".monaco-modal-editor-block .codicon-close").first.click()

        window.shows(STATUS, "Rapid: server not found")
        window.command("Rapid: Approve in Terminal")
        window.shows(SIDE_BAR, "pipx install")
        window.notified("rapid-lsp is not on PATH")
        assert "nothing" not in window.text(NOTICES)

        docs.write(".vscode/settings.json", f'{{"rapid.server.path": "{BIN / "rapid-lsp"}"}}')
        window.shows(STATUS, "needs you: rapid approve spec")
        window.hides(NOTICES, "not on PATH")
        assert len(shop.language_servers(window.process)) == 1
        window.command("Rapid: Approve in Terminal")
        window.has_typed("approve spec")
        window.confirm_in_terminal()
        window.shows(STATUS, "task 1.1")

        project.write("rapid.toml", shop.CONFIG + f'"{shop.MARKUP}" = 1\n')
        window.shows(STATUS, "status unavailable")
        links = window.notified(shop.MARKUP).locator(".monaco-link, a[href]")
        assert links.all_inner_texts() == ["Show Run"]
        project.write("rapid.toml", shop.CONFIG)
        window.hides(NOTICES, "rapid.toml")

        docs.write(".vscode/settings.json", '{"rapid.server.path": "/bin/false"}')
        window.shows(STATUS, "Rapid: server stopped")
        window.shows(SIDE_BAR, "Restart Server")
