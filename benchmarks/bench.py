"""An installed build of Rapid, its peers, and a scratch folder with a warm process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import Ran, timed
from tests.e2e import tools
from tests.support.project import clean_environment
from tests.support.warm import Runtime

CHECKOUT = Path(__file__).resolve().parents[1]
PYTHON_TOOLS = ("prek==0.6.2", "ruff==0.17.8", "mypy==2.5.0", "pytest==9.2.0", "uv")
PEER_SETTINGS = {
    "OPENSPEC_TELEMETRY": "0",
    "OPENSPEC_NO_UPDATE_CHECK": "1",
    "CC_SAFETY_NET_AUDIT_SCOPE": "blocked",
}


@dataclass(frozen=True)
class Bench:
    folder: Path
    bin: Path
    """Holds the installed `python`, `rapid`, `rapid-mcp` and `rapid-lsp`."""
    env: dict[str, str]
    """A clean environment, with Rapid, prek, ruff, mypy and pytest on PATH."""
    runtime: Runtime

    def run(self, *argv: str | Path, cwd: Path | None = None, stdin: bytes = b"") -> Ran:
        return timed(argv, cwd or self.folder, self.env, stdin)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="project", dir=self.folder))


@contextlib.contextmanager
def set_up() -> Iterator[Bench]:
    print("Building and installing Rapid and its peers...", file=sys.stderr, flush=True)
    python_tools = tools.pypi(*PYTHON_TOOLS) / "bin"
    with tempfile.TemporaryDirectory(prefix="rapid-bench-") as name, Runtime() as runtime:
        folder = Path(name).resolve()
        installed = _install(python_tools / "uv", folder)
        env = clean_environment(folder / "home") | runtime.env
        path = (installed, python_tools, tools.require("node").parent, env["PATH"])
        env |= {"PATH": os.pathsep.join(map(str, path)), **PEER_SETTINGS}
        try:
            yield Bench(folder, installed, env, runtime)
        finally:
            runtime.kill()


def _install(uv: Path, folder: Path) -> Path:
    """Into an environment with no `.pth` file, which would slow the baseline and flatter ratios."""
    python = folder / "venv" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
    install = ("pip", "install", "-q", "--compile-bytecode", "--link-mode=copy")
    subprocess.run([uv, *install, "--python", python, *folder.glob("*.whl")], check=True)
    return python.parent
