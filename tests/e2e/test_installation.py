"""Rapid installed outside the checkout, by a user with neither root nor Node, and used.

Three set-ups cover each installer, source and Python. RAPID_EVERY_INSTALLATION=1 runs all twelve.
"""

import asyncio
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import mcp
import pytest
import pytest_lsp
from lsprotocol import types as lsp

from tests.e2e import tools
from tests.e2e.first_minutes import online, source_repository
from tests.runs.shop import CART, CHANGE, DELTA_FILE, SPEC, SPEC_FILE, Shop
from tests.support.claude import Session, captured, is_silent
from tests.support.person import Terminal
from tests.support.project import Scratch, clean_environment
from tests.support.warm import Runtime, eventually

EVERY = list(itertools.product(["pip", "pipx", "uv"], ["wheel", "git"], ["3.11", "3.13"]))
SAMPLE = [("pip", "wheel", "3.11"), ("pipx", "git", "3.11"), ("uv", "wheel", "3.13")]
NODE = ("node", "nodejs", "npm", "npx", "corepack", "openspec")
TEST = "import cart\n\n\ndef test_rate():\n    assert cart.RATE_3 == 3\n"
SCENARIO_TEST = "\n\ndef test_large_order():\n    assert cart.DISCOUNT == 0.1\n"
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
AS_USER = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups") if IS_ROOT else ()


class Account(Shop):
    """A project whose files and commands are an ordinary user's."""

    def write(self, path, content):
        file = super().write(path, content)
        hand_over(self.root)
        return file

    def run(self, *argv, **options):
        return super().run(*AS_USER, *argv, **options)

    def rapid(self, *args, **options):
        return self.run("rapid", *args, **options)

    def approve(self, what):
        with Terminal(self, *AS_USER, "rapid", "approve", what) as terminal:
            terminal.type(terminal.wait_for(r"Type `([^`]+)`[^>]*> ")[1])
            assert terminal.exit_code() == 0, terminal.text


def hand_over(folder):
    for path in [folder, *folder.rglob("*")] if IS_ROOT else []:
        os.lchown(path, NOBODY, NOBODY)


def link_programs_but_node(folder):
    homes = (Path("/bin"), Path("/usr/bin"), Path(shutil.which("git")).parent)
    for name, program in {file.name: file for home in homes for file in home.iterdir()}.items():
        if name not in NODE:
            (folder / name).symlink_to(program)


@pytest.fixture(scope="module")
def shelf():
    """A folder that any user can enter, with the wheel and the repository to install from."""
    with tempfile.TemporaryDirectory(prefix="rapid-installation-") as name:
        shelf = Scratch(Path(name).resolve(), clean_environment(Path(name) / "home"))
        source_repository(shelf.at("source"))
        online(shelf, tools.pypi("uv") / "bin/uv", "build", "-q", "--out-dir", "dist", "source")
        link_programs_but_node(shelf.at("bin").root)
        hand_over(shelf.root)
        yield shelf.root


@pytest.fixture
def runtime():
    with Runtime() as runtime:
        hand_over(runtime.folder)
        yield runtime


def python(shelf, version):
    """An interpreter outside the checkout and outside anyone's home."""
    prefix = shelf / f"python-{version}"
    if not prefix.exists():
        shutil.copytree(tools.conda(f"python={version}"), prefix, symlinks=True)
    return prefix / "bin/python"


def install(account, shelf, installer, source, version):
    home = Path(account.env["HOME"])
    registry = {k: v for k, v in os.environ.items() if k.startswith(("SSL_", "PIP_C", "PIP_I"))}

    def run(*argv):
        result = account.run(*argv, env=registry | {"UV_CACHE_DIR": str(shelf / "uv")}, timeout=900)
        assert result.code == 0, result.text

    wheel, url = next(shelf.glob("dist/*.whl")), f"git+{(shelf / 'source').as_uri()}"
    package, interpreter = wheel if source == "wheel" else url, python(shelf, version)
    pip = (home / "tools/bin/python", "-m", "pip", "install", "-q", "--cache-dir", shelf / "pip")
    run(interpreter, "-m", "venv", home / "tools")
    run(*pip, "ruff", "pytest", package if installer == "pip" else installer)
    if installer == "pipx":
        run("pipx", "install", "--python", interpreter, package)
    if installer == "uv":
        run("uv", "tool", "install", "--python", interpreter, package)


@pytest.mark.parametrize(
    ("installer", "source", "version"),
    EVERY if os.environ.get("RAPID_EVERY_INSTALLATION") else SAMPLE,
)
async def test_everything_works(shelf, runtime, installer, source, version):
    home = shelf / f"{installer} {source} {version}"
    folders = (home / ".local/bin", home / "tools/bin", shelf / "bin")
    env = clean_environment(home) | runtime.env | {"PATH": os.pathsep.join(map(str, folders))}
    shop = Account(home / "shop", env)
    hand_over(home)
    assert shop.run("id", "-u").out != "0\n"
    install(shop, shelf, installer, source, version)
    assert not any(shutil.which(name, path=env["PATH"]) for name in NODE)

    settings = "[tool.ruff]\n[tool.pytest]\n"
    shop.write_all({"pyproject.toml": settings, "cart.py": CART, "test_cart.py": TEST})
    shop.write(SPEC_FILE, SPEC)
    shop.git("init", "-q")
    shop.commit()
    probe_answers(shop)
    shop.ok("init", "--guard-approved-specs")
    shop.commit()
    shop.git("switch", "-qc", "work")
    hooks_answer(shop, runtime)
    shop.ok("doctor")
    shop.propose()
    await mcp_answers(shop)
    await language_server_answers(shop)
    shop.approve("spec")
    shop.write("test_cart.py", TEST + SCENARIO_TEST)
    shop.implement().ok("check", "--signoff")
    shop.approve("final")
    assert shop.ok("finish", "--json").json["verdict"] == "PASS"
    shop.ok("archive", CHANGE)
    assert "Requirement: Discount" in shop.read(SPEC_FILE)
    shop.commit()
    assert "Verified" in shop.ok("verify", "--base", "main", "--allow-unsigned").out
    shutil.rmtree(home)


def probe_answers(shop):
    shop.replace("cart.py", "RATE_3 = 3", "RATE_3 = 4")
    flags = shop.rapid("probe", "--json", "--budget", "150").json["flags"]
    assert [flag["kind"] for flag in flags] == ["behaviour-changed"]
    assert shop.git("status", "--porcelain") == "M cart.py"
    shop.git("checkout", "cart.py")


def hooks_answer(shop, runtime):
    session = Session(shop)
    assert session.start().code == 0
    eventually(runtime.sockets)
    feedback = session.edit("new.py", "print(1 is 2)\n")
    assert (feedback.code, "new.py:1:7 F632" in feedback.err) == (2, True)
    assert is_silent(session.edit("new.py", ""))
    removal = captured("PreToolUse-Bash", tool_input={"command": f"rm {SPEC_FILE}"})
    assert session.one(removal).json["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert is_silent(session.stop())
    (shop.root / "new.py").unlink()


async def mcp_answers(shop):
    entry = json.loads(shop.read(".mcp.json"))["mcpServers"]["rapid"]
    command, *args = (*AS_USER, entry["command"], *entry.get("args", []))
    server = mcp.StdioServerParameters(command=command, args=args, cwd=shop.root, env=shop.env)
    async with mcp.Client(server, read_timeout_seconds=180) as client:
        step = await client.call_tool("next", {})
        assert step.structured_content["action"]["kind"] == "await_approval"
        assert CHANGE in step.content[0].text
        assert (await client.call_tool("check", {})).structured_content["passed"]


async def language_server_answers(shop):
    command = [*AS_USER, "rapid-lsp", "--stdio"]
    client = await pytest_lsp.ClientServerConfig(command, server_env=shop.env).start()
    folders = [lsp.WorkspaceFolder(shop.root.as_uri(), "shop")]
    capabilities = pytest_lsp.client_capabilities("neovim")
    await client.initialize_session(lsp.InitializeParams(capabilities, workspace_folders=folders))
    uri, broken = (shop.root / DELTA_FILE).as_uri(), shop.read(DELTA_FILE).partition("####")[0]
    document = lsp.TextDocumentItem(uri, "markdown", 1, broken)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(document))
    await asyncio.to_thread(eventually, lambda: client.diagnostics.get(uri))
    assert "scenario" in client.diagnostics[uri][0].message.lower()
    await client.shutdown_session()
    await client.stop()


@pytest.mark.parametrize("platform", ["x86_64-apple-darwin", "macos", "windows"])
def test_each_dependency_has_a_wheel_on_other_platforms(folder, platform):
    resolve = (tools.pypi("uv") / "bin/uv", "pip", "compile", tools.TOOLS.parent / "pyproject.toml")
    target = ("--python-version=3.11", f"--python-platform={platform}")
    # Left to build from source, an installer takes the newest version even if it has no wheel.
    wheels, newest = (
        online(folder, *resolve, *target, "--no-header", *flags)
        for flags in (["--only-binary=:all:"], [])
    )
    assert wheels == newest
