"""Rapid on a Windows Python, under Wine. docs/platforms.md says what that can and cannot show."""

import asyncio
import json
import re
import shutil
from urllib.parse import unquote

import mcp
import pytest
import pytest_lsp
from lsprotocol import types as lsp

from tests.e2e.wine import CHECKOUT, WINE, Windows, WindowsSession, on_windows
from tests.runs.shop import CHANGE, DELTA_FILE, SPEC, SPEC_FILE, Shop
from tests.support.claude import block_reason, captured, is_silent
from tests.support.person import Terminal, approve
from tests.support.warm import eventually

CART = "src/café/cart.py"
TESTS = """\
from café.cart import total


def test_total():
    assert total(1, 2) == 3


def test_old():
    assert total("é", "→") == ""
"""
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n[tool.ruff]\n[tool.pytest]\n',
    ".gitignore": ".venv/\n__pycache__/\n",
    "src/café/__init__.py": "",
    CART: "def total(a, b):\n    return a + b\n",
    "tests/test_café.py": TESTS,
    "tests/conftest.py": "import sys\n\nsys.path.append('src')\n",
    SPEC_FILE: SPEC,
}
# What Yarn and pnpm put in node_modules/.bin. Wine's cmd.exe cannot run npm's own.
SHIM = '@python "%~dp0\\..\\tool.py" %*\r\n'
ECHO = "import json, sys\njson.dump(sys.argv[1:], open('.git/arguments', 'w'))\n"


@pytest.fixture
def windows(project, tmp_path):
    """A checkout with CRLF, as Git for Windows makes it."""
    project.git("config", "core.autocrlf", "true")
    project.write_all({path: text.replace("\n", "\r\n") for path, text in FILES.items()})
    project.commit()
    return Windows.of(project, tmp_path / "wine")


@pytest.fixture
def shop(windows, project):
    """The same with a run under way, which was begun on Linux."""
    shop = Shop(project.root, project.env)
    shop.write("rapid.toml", '[gates.lint]\ncommand = "ruff check --select F ."\n')
    shop.commit()
    return shop.propose()


def gate(windows, command, *arguments, more=""):
    windows.write("rapid.toml", f"[gates.it]\ncommand = {json.dumps(command)}\n{more}")
    (result,) = windows.rapid("check", *arguments, "--json").json["gates"]
    return result


def test_init_check_and_both_hooks(windows, project):
    result = windows.rapid("init", "--guard-approved-specs")
    assert result.code == 0, result.text
    assert re.search("✓ tests +known +1 known, 2 tests", result.out)
    windows.commit()
    assert project.rapid("check").code == 0, "Windows' baseline must hold on Linux."

    session = WindowsSession(windows)
    assert is_silent(session.start())
    assert is_silent(session.prompt())
    feedback = session.edit("src/café/R&D.py", "print(1 is 2)\r\n")
    assert feedback.code == 2
    assert "src/café/R&D.py:1:7 F632" in feedback.err
    assert is_silent(session.edit("src/café/R&D.py", ""))
    session.shell(f"sed -i s/+/-/ {CART}")
    assert "tests/test_café.py::test_total" in block_reason(session.stop())

    spec = windows.root / SPEC_FILE
    for name, arguments in [
        ("Write", {"file_path": on_windows(spec).upper().replace("Z:", "z:")}),
        ("Write", {"file_path": f"{on_windows(spec)}. "}),
        ("Bash", {"command": f"cd '/z{spec.parent}' && rm spec.md"}),
        ("Bash", {"command": f"rm '{on_windows(spec)}'"}),
        ("Bash", {"command": "cd src/../OpenSpec; rm -r SPECS"}),
    ]:
        answer = session.one(captured(f"PreToolUse-{name}", tool_input=arguments))
        assert answer.json["hookSpecificOutput"]["permissionDecision"] == "deny", arguments

    session.begin_shell("./script")
    spec.write_text("Gone")
    assert f"{SPEC_FILE} (modified)" in session.one(captured("PostToolUse-Bash")).text


def test_the_probe_runs_the_copy_of_an_editable_install(windows):
    windows.python("import venv; venv.create('.venv', system_site_packages=True)")
    pointer = on_windows(windows.root / "lib")
    windows.write(".venv/Lib/site-packages/shop.pth", f"{pointer}\r\n")
    shutil.move(windows.root / "src", windows.root / "lib")
    windows.write("rapid.toml", '[gates.tests]\ncommand = "python -m pytest --junitxml={report}"\n')
    windows.commit()
    windows.replace("lib/café/cart.py", "a + b", "a * b if a == 1 else a + b")
    windows.replace("tests/test_café.py", "== 3", "== 2")
    report = windows.rapid("probe", "--json", "--budget", "170").json
    changed = [flag for flag in report["flags"] if flag["kind"] == "behaviour-changed"]
    assert [(flag["path"], flag["line"]) for flag in changed] == [("tests/test_café.py", 5)]
    statuses = {probe["name"]: probe["status"] for probe in report["probes"]}
    assert statuses == {"reading": "ran", "base-tests": "ran", "mutants": "not_run"}
    assert windows.git("status", "--porcelain").count("\n") == 1


def test_each_argument_passes_whole_through_a_batch_file(windows):
    windows.write_all({"node_modules/.bin/tool.cmd": SHIM, "node_modules/tool.py": ECHO})
    windows.write("node_modules/.bin/tool", "#!/bin/sh\n")
    words = ["<rootDir>/a|b", "^x", "(a b)", "!OS!", "", 'say "a & b"', "C:\\a b\\", "--a=b,c;d"]
    partial = f'match = ["*.ts"]\ncommand = {json.dumps(["tool", *words, "{paths}"])}'
    windows.write_all({"R&D.ts": "", "é ^.ts": ""})
    paths = ("--path", "R&D.ts", "--path", "é ^.ts")
    assert (
        gate(windows, "tool", *paths, more=f"[gates.it.partial]\n{partial}")["status"] == "passed"
    )
    assert json.loads(windows.read(".git/arguments")) == [*words, "R&D.ts", "é ^.ts"]
    assert "line break" in gate(windows, ["tool", "a\nb"])["note"]


def test_a_wrapper_is_its_batch_file_and_no_other_program_comes_from_the_project(windows):
    windows.write_all({"gradlew": "#!/bin/sh\n", "gradlew.bat": "@exit /b 3\r\n"})
    assert "status 3" in gate(windows, "./gradlew test")["note"]
    windows.write_all({"git.exe": "Not git.", "ruff.cmd": "@exit /b 3\r\n"})
    assert gate(windows, "ruff --version")["status"] == "passed"


def test_output_in_the_code_page_is_read(windows):
    lines = f"'{CART}:1: error: déjà\\r\\n'"
    script = f"import os; os.write(1, {lines}.encode('cp1252')); exit(1)"
    (finding,) = gate(windows, ["python", "-c", script])["findings"]
    assert (finding["path"], finding["message"]) == (CART, "déjà")


def test_each_tools_output_is_read_with_a_drive_letter(windows, tmp_path):
    recorded = ("-k", "real_output or left_unread or one_cause or a_place_and")
    options = (
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--basetemp={on_windows(tmp_path / 'inner')}",
    )
    files = [f"tests/gates/test_{name}.py" for name in ("formats", "layouts", "more_layouts")]
    argv = (*WINE, "python", "-X", "utf8", "-m", "pytest", *options, *recorded, *files)
    result = windows.run(*argv, cwd=CHECKOUT, timeout=600)
    assert result.code == 0, result.text


def test_a_gate_that_hangs_is_ended_with_its_children(windows):
    child = "import time; lock = open('.git/held', 'w'); time.sleep(600)"
    script = f"import subprocess; subprocess.run(['python', '-c', {child!r}])"
    assert gate(windows, ["python", "-c", script], more="timeout = 6")["status"] == "timeout"
    windows.python("import os; os.unlink('.git/held')")  # Windows refuses while it is open.


def test_a_file_that_is_open_elsewhere_is_still_replaced(windows):
    script = """
import threading
from pathlib import Path
from rapid_core.workspace.files import read_if_present, write_atomically
threading.Timer(0.3, open(".gitignore").close).start()
write_atomically(Path(".gitignore"), b"new")
print([read_if_present(Path(name)) for name in (".gitignore", "src", "what?")])
"""
    assert windows.python(script) == "[b'new', None, None]"


def test_only_a_person_at_a_console_approves(windows, shop):
    assert "there is no terminal here" in windows.rapid("approve").err
    with Terminal(windows, *WINE, "rapid", "approve") as console:
        console.wait_for(f"Type.?`approve.?{CHANGE}`")  # Wine moves the cursor for some spaces.
        eventually(console.is_raw)  # Before that, Enter would reach Wine as a line feed.
        console.press(f"approve {CHANGE}\r")
        assert console.exit_code() == 0, console.text
    assert shop.step == "implement_task"


async def test_mcp(windows, shop):
    argv = ["-c", '"$@" 2>&1 | cat', "sh", *WINE, "rapid-mcp"]  # Wine wants a pipe for stderr too.
    server = mcp.StdioServerParameters(command="sh", args=argv, cwd=windows.root, env=windows.env)
    async with mcp.Client(server, read_timeout_seconds=180) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            return result.structured_content

        step = await call("next", directory=f"/z{windows.root}/src/café")
        assert step["directory"] == on_windows(windows.root)
        assert step["action"]["kind"] == "await_approval"
        approve(shop, "spec")
        windows.write(CART, "import os\r\n")
        checked = await call("check", paths=[f"/z{windows.root / CART}"])
        assert [finding["path"] for finding in checked["gates"][0]["findings"]] == [CART]
        await call("attach", file=f"/z{windows.root / CART}", note="→")
    assert "attached" in shop.ok("log", "--json").out


async def test_language_server(windows, shop):
    def uri(path):  # As VS Code spells it.
        return (windows.root / path).as_uri().replace("file://", "file:///z%3A")

    config = pytest_lsp.ClientServerConfig([*WINE, "rapid-lsp"], server_env=windows.env)
    client = await config.start()
    folders = [lsp.WorkspaceFolder(uri(""), "shop")]
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await client.initialize_session(lsp.InitializeParams(capabilities, workspace_folders=folders))

    async def problems(path):
        def published():  # An editor reads each of these spellings as the same file.
            found = {unquote(key).lower(): value for key, value in client.diagnostics.items()}
            return found.get(unquote(uri(path)).lower())

        return await asyncio.to_thread(eventually, published)

    broken = shop.read(DELTA_FILE).partition("####")[0].replace("\n", "\r\n")
    document = lsp.TextDocumentItem(uri(DELTA_FILE), "markdown", 1, broken)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(document))
    assert "scenario" in (await problems(DELTA_FILE))[0].message.lower()
    windows.write(CART, "import os\r\n")
    assert windows.rapid("check").code == 1
    assert (await problems(CART))[0].code == "F401"
    await client.shutdown_session()
    await client.stop()
