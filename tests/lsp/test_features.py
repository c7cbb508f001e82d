import re

from lsprotocol import types as lsp

from tests.lsp.samples import DELTA, LOGIN, SPEC, SPECS, TASKS, modifying, requirement, spec

RENAMING = (
    "## RENAMED Requirements\n\n"
    f"- FROM: `### Requirement: {LOGIN}`\n- TO: `### Requirement: Sign in`\n\n"
    f"{modifying('Sign in')}\n## REMOVED Requirements\n\n### Requirement: Logout\n"
)


async def symbols(editor, path):
    params = lsp.DocumentSymbolParams(editor.document(path))
    return await editor.client.text_document_document_symbol_async(params)


async def definition(editor, path, words):
    params = lsp.DefinitionParams(editor.document(path), editor.after(path, words))
    return await editor.client.text_document_definition_async(params)


async def hover(editor, path, words):
    params = lsp.HoverParams(editor.document(path), editor.after(path, words))
    found = await editor.client.text_document_hover_async(params)
    return found and found.contents.value


async def completions(editor, text, words):
    """What the delta's text becomes with each item, by label."""
    await editor.type(DELTA, text)
    position = editor.after(DELTA, words)
    params = lsp.CompletionParams(editor.document(DELTA), position)
    results = {}
    for item in await editor.client.text_document_completion_async(params):
        edit = item.text_edit
        assert edit.range.start <= position <= edit.range.end
        assert edit.range.start.line == edit.range.end.line
        if item.insert_text_format == lsp.InsertTextFormat.Snippet:
            assert not re.search(r"(?<!\\)\$", edit.new_text)
            edit.new_text = re.sub(r"\\(.)", r"\1", edit.new_text)
        results[item.label] = editor.edited(DELTA, [edit])
    return results


def names(tree):
    return [(each.name, names(each.children)) if each.children else each.name for each in tree]


async def test_symbols(folder, start, client):
    folder.write_all(SPECS)
    editor = await start(folder, client)
    await editor.type(DELTA, RENAMING + "\n## ADDED Requirements\n\n### Requirement:  \n")
    assert names(await symbols(editor, DELTA)) == [
        ("RENAMED Requirements", ["Sign in"]),
        ("MODIFIED Requirements", [("Sign in", ["It works"])]),
        ("REMOVED Requirements", ["Logout"]),
        ("ADDED Requirements", ["(unnamed)"]),
    ]
    login = (await symbols(editor, SPEC))[1].children[0]
    assert editor.covered(SPEC, login.selection_range) == LOGIN
    assert editor.covered(SPEC, login.range) == requirement(LOGIN).rstrip()
    tasks = await symbols(editor, TASKS)
    assert names(tasks) == [("1. Build", ["1.1 Send the code", "1.2 Check the code"])]

    found = await editor.client.workspace_symbol_async(lsp.WorkspaceSymbolParams("LOGOUT"))
    assert [(each.container_name, each.location.uri) for each in found] == [
        ("auth", editor.uri(SPEC)),
        ("add-2fa: auth", editor.uri(DELTA)),
    ]
    assert editor.covered(DELTA, found[1].location.range) == "Logout"


async def test_definition_references_and_hover(folder, start, client):
    folder.write_all(SPECS | {SPEC: "\ufeff" + SPECS[SPEC].replace("\n", "\r\n")})
    editor = await start(folder, client)
    await editor.type(DELTA, RENAMING)
    for words, name in [("FROM", LOGIN), ("TO", LOGIN), ("for a code", LOGIN), ("Logo", "Logout")]:
        place = await definition(editor, DELTA, words)
        assert (place.uri, editor.covered(SPEC, place.range)) == (editor.uri(SPEC), name)
    assert (await definition(editor, DELTA, "## MODIFIED")).uri == editor.uri(SPEC)

    context = lsp.ReferenceContext(include_declaration=False)
    params = lsp.ReferenceParams(context, editor.document(SPEC), editor.after(SPEC, "Café"))
    places = await editor.client.text_document_references_async(params)
    assert sorted(editor.covered(DELTA, place.range) for place in places) == [
        LOGIN,
        *["Sign in"] * 2,
    ]

    diff = await hover(editor, DELTA, "Sign in")
    assert "modifies this requirement of auth" in diff
    assert "\n-The system SHALL check the price of $1.\n+The system SHALL check" in diff
    assert f"-### Requirement: {LOGIN}\n+### Requirement: Sign in" in await hover(
        editor, DELTA, "FROM"
    )
    assert "The change add-2fa removes" in await hover(editor, SPEC, "Logout")
    assert await hover(editor, DELTA, "for a code") is None

    archived = DELTA.replace("add-2fa", "archive/2026-01-05-add-2fa")
    await editor.type(archived, modifying(LOGIN))
    assert await hover(editor, archived, "Café") is None
    assert (await definition(editor, archived, "Café")).uri == editor.uri(SPEC)


async def test_a_specs_words_stay_text_in_a_hover(folder, start):
    folder.write_all(SPECS)
    editor = await start(folder)
    trap = "\n```\n![beacon](x.png) \x1b[2J\n```"
    await editor.type(DELTA, f"## ADDED Requirements\n\n{requirement('Codes', trap)}")
    shown = await hover(editor, DELTA, "Codes")
    assert "\n````diff\n" in shown
    assert shown.endswith("\n````")
    assert "\x1b" not in shown


async def test_completion(folder, start, client):
    folder.write_all(SPECS | {SPEC: spec(LOGIN, "Logout", "Lockout")})
    editor = await start(folder, client)
    heading = "## MODIFIED Requirements\n\n"

    found = await completions(editor, f"{heading}### Requirement: Café 登录 🔑 l\n", "🔑 l")
    assert list(found) == [LOGIN, "Logout", "Lockout"]
    assert found[LOGIN] == heading + requirement(LOGIN)

    found = await completions(editor, modifying(""), "Requirement: ")
    assert found["Logout"] == modifying("Logout")

    found = await completions(editor, f"{modifying(LOGIN)}\n###", "###")
    assert list(found) == ["Logout", "Lockout"]
    assert found["Logout"] == f"{modifying(LOGIN)}\n{requirement('Logout').rstrip()}"

    found = await completions(editor, "## REMOVED Requirements\n- `### Requirement:`\n", ":")
    assert found["Logout"] == "## REMOVED Requirements\n- `### Requirement: Logout`\n"

    found = await completions(editor, "## RENAMED Requirements\n- FROM: ", "FROM: ")
    assert found["Logout"].endswith(
        "\n- FROM: `### Requirement: Logout`\n- TO: `### Requirement: Logout`"
    )

    found = await completions(editor, RENAMING.replace(": Sign in\n", ": S\n"), ": S")
    assert list(found) == ["Sign in", "Lockout"]

    assert "## ADDED Requirements" in await completions(editor, "## A", "## A")
    assert await completions(editor, modifying(LOGIN), "The system ") == {}
    assert await completions(editor, modifying(LOGIN), "$1. It SHALL ask for a code.\n\n") == {}
    for typed in ("- ", "  ", "#### "):
        assert await completions(editor, modifying(LOGIN) + typed, typed) == {}
    assert await completions(editor, "## ADDED Requirements\n### Requirement: ", ": ") == {}


async def test_a_client_with_no_optional_capability_gets_the_plain_forms(folder, start):
    def strip(capabilities):
        capabilities.text_document = capabilities.window = capabilities.general = None

    folder.write_all(SPECS)
    editor = await start(folder, "visual-studio-code", adapt=strip)
    await editor.type(DELTA)
    flat = [(each.name, each.container_name) for each in await symbols(editor, DELTA)]
    section = "MODIFIED Requirements"
    assert flat == [(section, None), (LOGIN, section), ("It works", LOGIN)]
    assert "```" not in await hover(editor, DELTA, "Café")
    found = await completions(editor, f"## {section}\n### Requirement: ", ": ")
    assert found["Logout"] == f"## {section}\n{requirement('Logout').rstrip()}"
