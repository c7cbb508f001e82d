import shutil

from lsprotocol import types as lsp

from tests.lsp.samples import (
    CHANGE,
    CONFIG,
    DELTA,
    LOGIN,
    PROJECT,
    SPEC,
    SPECS,
    modifying,
    spec,
)

ERROR, INFORMATION = lsp.DiagnosticSeverity.Error, lsp.DiagnosticSeverity.Information


async def quick_fixes(editor, path, diagnostic, only=None):
    context = lsp.CodeActionContext([diagnostic], only=only)
    params = lsp.CodeActionParams(editor.document(path), diagnostic.range, context)
    return await editor.client.text_document_code_action_async(params)


async def test_unsaved_text_gets_exact_ranges_and_a_fix_however_it_is_written(
    folder, start, client
):
    folder.write_all(SPECS)
    editor = await start(folder, client)
    assert await editor.type(DELTA) == []
    typo = LOGIN.replace("login", "logn")
    for dress in (
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "A separator \u2028 and a form feed \f end no line.\n\n" + text,
    ):
        (found,) = await editor.type(DELTA, dress(modifying(typo)))
        assert (found.code, found.severity, found.source) == ("unknown-requirement", ERROR, "rapid")
        assert editor.covered(DELTA, found.range) == typo

        fix, *_ = await quick_fixes(editor, DELTA, found)
        assert (fix.kind, *fix.diagnostics) == ("quickfix", found)
        assert fix.is_preferred
        repaired = editor.edited(DELTA, fix.edit.changes[editor.uri(DELTA)])
        assert repaired == dress(modifying(LOGIN))
        assert not await quick_fixes(editor, DELTA, found, only=["refactor"])
        assert await editor.type(DELTA, repaired) == []
    assert folder.read(DELTA) == SPECS[DELTA]


async def test_a_fix_keeps_the_files_line_ends_and_steps_over_its_byte_order_mark(folder, start):
    folder.write_all(SPECS)
    editor = await start(folder)
    text = "\ufeff## ADDED Requirements\r\n\r\n### Requirement: Codes\r\nIt SHALL send one.\r\n"
    (found,) = await editor.type(DELTA, text)
    fix, *_ = await quick_fixes(editor, DELTA, found)
    repaired = editor.edited(DELTA, fix.edit.changes[editor.uri(DELTA)])
    assert "#### Scenario" in repaired
    assert repaired.count("\n") == repaired.count("\r\n")

    found, *_ = await editor.type(DELTA, "\ufeff" + modifying(LOGIN).replace("MODIFIED", "MODIFED"))
    assert editor.covered(DELTA, found.range) == "## MODIFED Requirements"


async def test_an_edit_to_a_spec_shows_in_a_delta_that_is_not_open(folder, start, client):
    folder.write_all(SPECS)
    editor = await start(folder, client)
    (notice,) = await editor.type(SPEC)
    assert (notice.code, notice.severity) == ("approved-spec", INFORMATION)
    assert DELTA in notice.message

    await editor.type(SPEC, spec("Sign in", "Logout"))
    (found,) = await editor.sees(DELTA, "unknown-requirement")
    assert editor.covered(DELTA, found.range) == LOGIN

    editor.close(SPEC)
    await editor.sees(DELTA)
    await editor.sees(SPEC)


async def test_what_an_agent_writes_on_disk_shows_with_no_file_open(folder, start):
    folder.write_all(SPECS)
    editor = await start(folder)
    rival = "openspec/changes/rival/specs/auth/spec.md"
    folder.write(rival, modifying(LOGIN))
    await editor.sees(DELTA, "overlapping-change")
    await editor.sees(rival, "overlapping-change")

    shutil.rmtree(folder.root / "openspec/changes/rival")
    await editor.sees(DELTA)
    await editor.sees(rival)


async def test_an_open_buffer_does_not_bring_back_an_archived_change(folder, start):
    folder.write_all(SPECS | {DELTA: modifying("Nothing")})
    editor = await start(folder)
    assert await editor.type(DELTA)
    (folder.root / "openspec/changes/archive").mkdir()
    (folder.root / CHANGE).rename(folder.root / "openspec/changes/archive/2026-01-05-add-2fa")
    await editor.sees(DELTA)

    never_saved = "openspec/changes/draft/specs/auth/spec.md"
    await editor.type(never_saved, modifying("Nothing"))
    assert editor.codes(never_saved) == ["unknown-requirement"]


async def test_markdown_outside_openspec_gets_nothing(folder, start, client):
    folder.write_all(PROJECT | {"docs/specs/auth/spec.md": modifying("Nothing")})
    editor = await start(folder, client)
    path = "docs/specs/auth/spec.md"
    editor.open(path)
    item = lsp.TextDocumentItem("untitled:Untitled-1", "markdown", 1, modifying("Nothing"))
    editor.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
    await editor.type(DELTA)
    assert list(editor.diagnostics) == [editor.uri(DELTA)]
    assert await editor.lenses(path) == []
    for document in (editor.document(path), lsp.TextDocumentIdentifier(item.uri)):
        params = lsp.DocumentSymbolParams(document)
        assert await editor.client.text_document_document_symbol_async(params) is None


async def test_each_mistake_in_rapid_toml_is_on_its_line_before_saving(folder, start, client):
    folder.write_all(PROJECT)
    editor = await start(folder, client)
    assert await editor.type("rapid.toml") == []
    broken = CONFIG.replace("[gates.lint]\n", '[gates.lint]\n  timout = 3 # 🔑\nparallel = "yes"\n')
    found = await editor.type("rapid.toml", broken)
    lines = [editor.covered("rapid.toml", each.range) for each in found]
    assert lines == ["timout = 3 # 🔑", 'parallel = "yes"']
    assert "timeout" in found[0].message

    (syntax,) = await editor.type("rapid.toml", "[gates.lint]\ncommand = ruff\n")
    assert syntax.range.start.line == 1
    assert (await editor.status())["error"] is None


async def test_a_rule_turned_off_in_rapid_toml_goes_quiet(folder, start):
    folder.write_all(PROJECT | {"openspec/changes/rival/specs/auth/spec.md": modifying(LOGIN)})
    editor = await start(folder)
    await editor.sees(DELTA, "overlapping-change")
    folder.write("rapid.toml", f'{CONFIG}[specs]\ndisable = ["overlapping-change"]\n')
    await editor.sees(DELTA)
