"""The real projects. Their code comes from the package registries when the benchmark runs."""

import shutil
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import PYTHON_TOOLS
from benchmarks.sessions.script import Change, Files, Slip
from tests.e2e import tools

_CLICK_CHECKERS = ("ruff", "mypy", "pyright", "pytest")
_PIP_DOWNLOAD = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "click")


class Tools(NamedTuple):
    """The commands of the plain side, with each tool's own cache on."""

    folder: str
    suffix: str
    lint: str
    """Takes a path."""
    types: str
    tests: str
    others: tuple[str, ...] = ()
    """Further checks of the project's CI, for the end of a turn."""


class Subject(NamedTuple):
    name: str
    releases: tuple[str, str]
    download: Callable[[str], Sequence[str]]
    """The command that puts a release's archive in the current folder."""
    install: Callable[[Path], None]
    ignored: Sequence[str]
    tools: Tools
    change: Change
    every_core: str = ""
    """The flag by which `rapid init` has the suite use every core, if it adds one."""

    def files(self) -> tuple[Files, Files]:
        """The text files of the two releases."""
        before, after = (self._read(release) for release in self.releases)
        return before, after

    def _read(self, release: str) -> Files:
        def download(folder: Path) -> None:
            folder.mkdir()
            subprocess.run(self.download(release), cwd=folder, check=True, capture_output=True)

        (file,) = tools.installed("release", [release], download).iterdir()
        with tarfile.open(file) as archive:
            members = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
            contents = {name.partition("/")[2]: data.read() for name, data in members if data}
        return {
            path: content.decode()
            for path, content in contents.items()
            if b"\0" not in content and not path.startswith("dist/")
        }


def _install_click(root: Path) -> None:
    uv = tools.pypi(*PYTHON_TOOLS) / "bin" / "uv"
    locked = tomllib.loads((root / "uv.lock").read_text())["package"]
    checkers = [f"{p['name']}=={p['version']}" for p in locked if p["name"] in _CLICK_CHECKERS]
    subprocess.run([uv, "venv", "-q", "--python", sys.executable], cwd=root, check=True)
    install = ("pip", "install", "-q", "--compile-bytecode", "--python", ".venv", "-e", ".")
    subprocess.run([uv, *install, *checkers], cwd=root, check=True)


def _install_mcp_proxy(root: Path) -> None:
    # It orders events by the millisecond, and so fails now and then by itself.
    (root / "src" / "InMemoryEventStore.test.ts").unlink()
    manifest = root / "package.json"
    # This step of the `test` script is no check of the code, and downloads a program to run.
    manifest.write_text(manifest.read_text().replace(" && jsr publish --dry-run --allow-dirty", ""))

    def install(folder: Path) -> None:
        folder.mkdir()
        shutil.copy(manifest, folder)
        # The tarball has no lock file, so the next release's date chooses the versions.
        options = ("--before=2025-09-17", "--ignore-scripts", "--no-audit", "--no-fund")
        subprocess.run(["npm", "install", *options], cwd=folder, check=True, capture_output=True)

    modules = tools.installed("modules", MCP_PROXY.releases[:1], install) / "node_modules"
    shutil.copytree(modules, root / "node_modules", symlinks=True)


# CliRunner learns to work with pdb and faulthandler.
CLICK = Subject(
    "click",
    ("click==8.3.2", "click==8.3.3"),
    download=lambda release: [*_PIP_DOWNLOAD, release],
    install=_install_click,
    ignored=(".venv/", "__pycache__/"),
    tools=Tools(
        ".venv/bin",
        ".py",
        "ruff check --no-fix",
        "mypy --no-pretty",
        "pytest -q",
        ("pyright --ignoreexternal --verifytypes click",),
    ),
    change=Change(
        sources=["src/click/testing.py"],
        tests=["tests/test_testing.py"],
        docs=["docs/testing.md"],
        rename=("resolve_color_default", "choose_color_default"),
        slips=[
            Slip(") -> int:", ") -> str:", "Incompatible return value type"),
            Slip(" is None:", " == None:", "E711"),
        ],
        bug=Slip(" >= ", " < ", "test_faulthandler_enable"),
    ),
)
# The proxy learns to ask for an API key.
MCP_PROXY = Subject(
    "mcp-proxy",
    ("mcp-proxy@5.5.6", "mcp-proxy@5.6.0"),
    download=lambda release: ["npm", "pack", release],
    install=_install_mcp_proxy,
    ignored=("node_modules/", ".eslintcache", "*.tsbuildinfo"),
    tools=Tools("node_modules/.bin", ".ts", "eslint --cache", "tsc --incremental", "vitest run"),
    change=Change(
        sources=["src/authentication.ts", "src/startHTTPServer.ts", "src/bin/mcp-proxy.ts"],
        tests=["src/authentication.test.ts", "src/startHTTPServer.test.ts"],
        docs=["README.md"],
        rename=("AuthenticationMiddleware", "AuthenticationChecker"),
        slips=[
            Slip("  const ", "  let ", "prefer-const"),
            Slip("?: string;", "?: number;", "TS2322"),
        ],
        bug=Slip(" === ", " !== ", "should accept valid API key"),
    ),
    every_core="--maxWorkers=100%",
)
