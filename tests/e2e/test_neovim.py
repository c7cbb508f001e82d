"""The Neovim plugin, in real Neovim, on the real server."""

import contextlib
import re

import pytest

from tests.e2e import editor_project as shop
from tests.e2e.drive_neovim import PLUGIN, Neovim
from tests.e2e.editor_project import CHANGE, DELTA, SOURCE, TASKS
from tests.support.person import approve
from tests.support.project import BIN

NO_RAPID_ON_PATH = {"PATH": "/usr/bin:/bin"}


@pytest.fixture(params=["0.11", "0.12"])
def neovim(request):
    with contextlib.ExitStack() as opened:
        yield lambda *args, **options: opened.enter_context(
            contextlib.closing(Neovim(request.param, *args, **options))
        )


def approve_in_terminal(editor):
    editor.press("<CR>")
    editor.press(editor.shows(r"Type `([^`]+)`")[1] + "<CR>")


def test_a_broken_delta_is_marked_before_saving_and_the_quick_fix_clears_it(neovim, project):
    shop.propose(shop.create(project))
    saved = project.read(DELTA)
    editor = neovim(project, DELTA)
    editor.shows("needs you: rapid approve spec")

    editor.command(f"{shop.REQUIREMENT_LINE}s/Cart total/Cart totl/")
    editor.shows(r"^E .*Requirement: Cart totl +■")
    assert project.read(DELTA) == saved

    editor.press("$gra")
    editor.press(editor.shows(r"^(\d+): .*Cart total")[1] + "<CR>")
    editor.shows(r"Requirement: Cart total")
    editor.hides("■")
    assert editor.lua("vim.fn.getline(1, '$')") == saved.splitlines()


def test_a_gate_that_fails_in_a_hook_appears_on_the_source_line(neovim, project):
    editor = neovim(shop.create(project), SOURCE)
    editor.shows("Rapid: no run")

    assert shop.edit_as_agent(project, shop.BROKEN_CODE) == 2
    editor.command("checktime")
    editor.shows(r"^E .*sum\(prices\) - discount +■ .*Undefined name `discount`")
    editor.shows("failing: lint")
    editor.command("Rapid findings")
    editor.shows(rf"^ *cart\.py\|{shop.BROKEN_LINE} col")
    editor.command("cclose")

    assert shop.edit_as_agent(project, shop.CODE) == 0
    editor.hides("■|failing: lint")


def test_the_status_follows_a_run_and_the_person_approves_in_the_terminal(neovim, project):
    editor = neovim(shop.create(project), SOURCE)
    editor.shows("Rapid: no run")
    editor.command("Rapid")

    shop.succeed(project, "start", CHANGE)
    editor.shows(f"{CHANGE}: write the spec")
    project.write_all(shop.CHANGE_FILES)
    editor.shows(f"{CHANGE} waits for you. Use :Rapid approve")
    editor.shows(f"{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    editor.shows("● spec +waiting for a person")

    editor.press("a")
    editor.shows(r"^\$ rapid approve spec -C '")
    assert "Type `" not in editor.screen
    assert shop.next_kind(project) == "await_approval"
    approve_in_terminal(editor)
    editor.shows(f"{CHANGE}: 0/2 tasks · task 1.1")
    editor.press("exit<CR>")
    editor.shows("✓ spec +approved by tester@")

    shop.succeed(project, "task", "done", "1.1")
    editor.shows(r"✓ 1.1 Read the discount code\s+.*→ 1.2 Take it off")
    editor.command("Rapid")
    editor.press("/Take it off<CR><CR>")
    editor.shows(r"- \[ \] 1.2 Take it off")
    assert editor.lua("{ vim.fn.expand('%:.'), vim.fn.line('.') }") == [TASKS, 4]

    shop.succeed(project, "task", "done", "1.2")
    editor.shows("2/2 tasks · sign off")
    editor.command("Rapid signoff")
    editor.shows(f"{CHANGE}: 2/2 tasks · needs you: rapid approve final")
    approve(project, "final")
    shop.succeed(project, "finish")
    editor.shows(f"{CHANGE}: PASS")


def test_checks_run_from_a_command_or_a_lens_and_can_be_cancelled(neovim, project):
    shop.create(project, shop.CONFIG + shop.SLOW_GATE).write(SOURCE, shop.BROKEN_CODE)
    editor = neovim(project, "rapid.toml")
    editor.shows("Rapid: no run")
    assert editor.lua("vim.fn.getcompletion('Rapid check l', 'cmdline')") == ["lint"]

    editor.shows("Run lint")
    editor.command("lua vim.lsp.codelens.run()")
    editor.press(editor.shows(r"^(\d+): Run lint")[1] + "<CR>")
    editor.shows(r"Rapid: lint failed\.")

    project.write(SOURCE, shop.CODE)
    editor.press("Go# unsaved<Esc>")
    editor.command("Rapid check")
    editor.shows(r"Rapid: lint passed, specs passed\. Unsaved edits were not checked\.")

    editor.command("Rapid check absent")
    editor.shows("Rapid: .*absent")

    editor.command("Rapid check slow")
    gate = shop.slow_gate(project)
    editor.shows("checking…")
    editor.command("Rapid")
    editor.shows("… slow  running")
    editor.command("Rapid cancel")
    editor.until(lambda: not shop.is_alive(gate))
    editor.hides("checking…")
    editor.hides("running")


def test_several_projects_share_one_server_and_each_command_finds_its_own(neovim, project):
    web, api = (shop.create(project.at(folder)) for folder in ("web", "it's api"))
    editor = neovim(project, f"web/{SOURCE}")
    editor.shows("web: no run")
    editor.lua(f"vim.fn.bufload(vim.fn.bufadd([[{api.root / SOURCE}]]))")
    assert len(shop.language_servers(editor.process)) == 1

    shop.propose(api)
    editor.shows(f"it's api/{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    editor.command("Rapid approve")
    editor.shows(r'^\$ rapid approve spec -C "')
    approve_in_terminal(editor)
    editor.until(lambda: shop.next_kind(api) == "implement_task")
    editor.press("exit<CR>")
    editor.shows("web: no run")

    (web.root / "rapid.toml").unlink()
    editor.shows(f" {CHANGE}: 0/2 tasks · task 1.1")


def test_text_from_tasks_and_folders_stays_text(neovim, project):
    odd = shop.propose(shop.create(project.at("%{1+1} $HOME\nfolder")))
    shop.create(project.at("other"))
    odd.replace(TASKS, "Read the discount code", f"{shop.MARKUP} \u202e\x1b[2J")
    editor = neovim(odd, SOURCE, f"../other/{SOURCE}", "-o")
    editor.shows(
        re.escape(f"%{{1+1}} $HOME folder/{CHANGE}: 0/2 tasks · needs you: rapid approve spec")
    )
    editor.command("Rapid")
    editor.command("only")
    editor.shows(re.escape(rf"1.1 {shop.MARKUP} \u{{202e}}\u{{1b}}[2J"))

    editor.command("Rapid approve spec; touch ran")
    editor.shows("an approval is spec, final, policy, protected or diff")
    editor.command("Rapid approve")
    editor.shows(r"^\$ rapid approve spec *$")
    approve_in_terminal(editor)
    editor.shows("task 1.1")


def test_a_missing_server_is_explained_and_a_configured_one_is_used(neovim, project):
    editor = neovim(shop.propose(shop.create(project)), DELTA, env=NO_RAPID_ON_PATH)
    editor.shows("Rapid: server not found. See :checkhealth rapid")
    editor.command("messages clear")
    editor.command("Rapid approve")
    editor.until(lambda: "server not found" in editor.lua("vim.fn.execute('messages')"))
    editor.command("checkhealth rapid")
    editor.shows("ERROR rapid-lsp was not found")
    editor.command("tabclose")

    editor.lua(f"vim.lsp.config('rapid', {{ cmd = {{ [[{BIN / 'rapid-lsp'}]] }} }})")
    editor.command("Rapid restart")
    editor.shows("needs you: rapid approve spec")
    assert editor.lua("#vim.lsp.get_clients({ bufnr = 0 })") == 1
    editor.command("Rapid approve")
    editor.shows(r"^\$ rapid approve spec")
    approve_in_terminal(editor)
    editor.shows("task 1.1")
    editor.command("checkhealth rapid")
    editor.shows("OK The server is running")
    assert "ERROR" not in editor.screen


def test_nothing_is_claimed_for_a_broken_config_or_a_dead_server(neovim, project):
    editor = neovim(shop.create(project), SOURCE)
    editor.shows("Rapid: no run")
    project.write("rapid.toml", shop.CONFIG + "comand = 1\n")
    editor.shows("Rapid: status unavailable")
    editor.shows(r"^Rapid: .*…\. See :checkhealth rapid *$")
    project.write("rapid.toml", shop.CONFIG)
    shop.edit_as_agent(project, shop.BROKEN_CODE)
    editor.command("checktime")
    editor.shows("■ .*Undefined name")

    (server,) = shop.language_servers(editor.process)
    server.kill()
    editor.shows("Rapid: server stopped *$")
    editor.hides("■")
    editor.command("Rapid restart")
    editor.shows("■ .*Undefined name")

    (server,) = shop.language_servers(editor.process)
    editor.quit()
    editor.until(lambda: not (shop.is_alive(server) or shop.is_alive(editor.process)))


@pytest.mark.parametrize("neovim", ["0.12"], indirect=True)
def test_the_status_survives_the_editors_own_restart(neovim, project):
    editor = neovim(shop.create(project), "rapid.toml")
    editor.shows("Run lint")
    (server,) = shop.language_servers(editor.process)
    editor.command("lsp restart rapid")
    editor.until(lambda: not shop.is_alive(server))

    shop.propose(project)
    editor.shows("needs you: rapid approve spec")
    editor.command(f"edit {DELTA}")
    editor.shows("Waiting for you")
    assert len(shop.language_servers(editor.process)) == 1


def test_outside_a_project_nothing_starts_and_the_help_is_there(neovim, folder):
    folder.write_all(
        {"README.md": "# Notes\n", "doc/rapid.txt": (PLUGIN / "doc/rapid.txt").read_text()}
    )
    editor = neovim(folder, "README.md", init="vim.opt.runtimepath:append('.')")
    editor.command("Rapid check")
    editor.shows("Rapid: no project is open")
    assert editor.lua("require('rapid').statusline()") == ""
    assert shop.language_servers(editor.process) == []
    editor.command("helptags doc")
    editor.command("help :Rapid")
    editor.shows("Open the run view")
