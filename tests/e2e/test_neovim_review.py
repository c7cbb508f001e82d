"""Reviewing a change in real Neovim."""

import re

import pytest

from tests.e2e import editor_change as change
from tests.e2e import editor_project as shop
from tests.e2e.editor_project import CHANGE, DELTA, SOURCE
from tests.e2e.test_neovim import approve_in_terminal, neovim

__all__ = ["neovim"]


def open_row(editor, words, key="<CR>"):
    editor.command("Rapid review")
    editor.press(f"gg/{words}<CR>:nohlsearch<CR>{key}")


def comment(editor, keys, text):
    editor.press(f"{keys}\\c")
    editor.shows("Comment on line")
    editor.press(f"{text}<Esc>:w<CR>")
    editor.hides("Comment on line")


def test_a_change_is_reviewed_commented_rejected_mended_and_approved(neovim, project):
    editor = neovim(change.build(project), change.CART, columns=170)
    editor.shows("waits for you. Use :Rapid review")
    editor.command("Rapid review")
    editor.shows(r"^15 files, \+\d+ -\d+ · \d flags")
    editor.shows(r"(?s)Tests are skipped.*Untested lines.*M README\.md")
    editor.shows("R money.py .*renamed from")
    editor.shows(r"✗ An expired code +no passing test")

    for row, seen in [
        ("D vouchers", "Paper vouchers"),
        ("A banner", "Not shown as text: 16 bytes"),
    ]:
        open_row(editor, row)
        editor.shows(seen)

    open_row(editor, "Tests are skipped", "K")
    editor.shows("test_cart.py:10")
    open_row(editor, "Tests are skipped")
    editor.shows("tests/test_cart.py · now")
    assert "skip" in editor.lua("vim.fn.getline('.')")
    assert editor.lua("vim.diagnostic.get(0)[1].source") == "rapid: probe"
    comment(editor, "Vj", "Do not skip it.")

    open_row(editor, "M cart.py")
    editor.shows("subtotal >= FREE.*│.*subtotal > FREE")
    comment(editor, "/subtotal > F<CR>:nohlsearch<CR>", "An order of exactly 50.00 ships free.")
    editor.shows("┃ An order of exactly 50.00 ships free.")
    editor.screenshot("neovim-review")
    comment(editor, "<C-w>hgg", "Never mind")
    editor.shows("3 drafts")
    open_row(editor, "Never mind", "dd")
    editor.hides("Never mind  ")
    for folder in ("shop", "tests"):
        open_row(editor, f"^{folder}\\/$", "-")
    editor.shows("9 viewed")
    assert shop.next_kind(project) == "await_approval"

    editor.command("Rapid reject")
    editor.shows(r"^\$ rapid approve final --reject -C '")
    editor.press("<CR>")
    editor.shows("to send 2 comments")
    editor.press("reject<CR>")
    editor.shows("Rejected: final")
    editor.press("exit<CR>")
    sent = shop.succeed(project, "next", "--json").json["action"]["comments"]
    assert [(c["path"], c["line"], c["end_line"], c["text"]) for c in sent] == [
        (change.CART, 9, 9, "An order of exactly 50.00 ships free."),
        (change.CART_TESTS, 10, 11, "Do not skip it."),
    ]

    open_row(editor, "M cart.py")
    editor.shows("┃ sent by tester")
    change.mend(project)
    editor.shows("subtotal >= FREE.*│.*subtotal >= FREE")
    editor.shows("~ M cart.py")
    open_row(editor, "files", "b")
    editor.shows(r"^3 files, .* since last rejected")
    editor.shows("subtotal > FREE.*│.*subtotal >= FREE")
    editor.shows("Scenarios  2 of 2 tested")

    editor.press("a")
    editor.shows(r"^\$ rapid approve final -C '")
    approve_in_terminal(editor)
    editor.until(lambda: shop.next_kind(project) == "finish")
    editor.press("exit<CR>")
    editor.hides("Approved: final")

    open_row(editor, "close", "q")
    editor.hides("Scenarios")
    assert editor.lua("{ vim.wo.diff, vim.wo.winbar, vim.fn.maparg('<Tab>', 'n') }") == [
        False,
        "",
        "",
    ]
    editor.command(f"edit {DELTA}")
    editor.shows("2 passing tests")
    editor.shows("1 passing test")
    editor.command("call search('An expired code') | lua vim.lsp.codelens.run()")
    editor.shows("def test_an_expired_code")
    assert not re.search(r"E\d+:|Error", editor.lua("vim.fn.execute('messages')"))


def test_a_branch_without_a_run_is_found_from_a_monorepos_root_and_reviewed(neovim, project):
    shop.create(project.at("web"))
    api = shop.create(project.at("api"))
    api.write(SOURCE, f"{shop.CODE}\n\ndef tax():\n    raise NotImplementedError\n")
    api.write("50% odd\tname.txt", "vim: set shiftwidth=7:\n")
    editor = neovim(project, "-c", "Rapid review", columns=170)
    editor.shows(re.escape(r"api/50% odd\tname.txt · now"))
    editor.shows("Run the probe  it has not run")

    editor.press("-")
    editor.shows("api/cart.py · now")
    editor.press("<C-w>b<Bslash>v")
    editor.shows("every file is viewed")
    editor.press("ggO# unsaved<Esc>")
    comment(editor, "/NotImpl<CR>", "Finish it.")
    editor.shows("┃ Finish it.")

    editor.press(":Rapid reject<CR><C-\\><C-n>:Rapid reject<CR>")
    editor.shows("unsaved edits are no part of this decision")
    editor.shows(r"^\$ rapid approve diff --reject")
    terminals = "vim.tbl_filter(function(c) return c.pty end, vim.api.nvim_list_chans())"
    assert editor.lua(f"#{terminals}") == 1
    approve_in_terminal(editor)
    editor.shows("api: address the feedback")
    (sent,) = shop.succeed(api, "next", "--json").json["action"]["comments"]
    assert api.read(sent["path"]).split("\n")[sent["line"] - 1] == "    raise NotImplementedError"


@pytest.mark.parametrize("neovim", ["0.11"], indirect=True)
def test_a_project_that_is_set_up_in_an_open_editor_is_found(neovim, project):
    editor = neovim(project)
    editor.command("Rapid check")
    editor.shows("no project is open")
    shop.propose(shop.create(project))
    editor.command("silent !true")  # As after `:!rapid init`.
    editor.shows(f"{CHANGE}: 0/2 tasks")
