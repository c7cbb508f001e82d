"""Installing an agent's hooks and server on a Windows Python, under Wine."""

import json

from tests.e2e.wine import WINE, Windows
from tests.support.claude import LINT

VENV = """
import shutil, venv
venv.create('.venv', system_site_packages=True)
shutil.copy(shutil.which('rapid-mcp'), '.venv/Scripts')
"""


def test_a_venvs_server_starts_without_sh_and_doctor_asks_for_git_bash(project, tmp_path):
    windows = Windows.of(project, tmp_path / "wine")
    windows.write("rapid.toml", LINT)
    windows.python(VENV)
    rapid = (*WINE, ".venv/Scripts/python.exe", "-m", "rapid_core")
    assert windows.run(*rapid, "integrate", "claude-code").code == 0
    entry = json.loads(windows.read(".mcp.json"))["mcpServers"]["rapid"]
    assert (entry["command"], "args" in entry) == ("./.venv/Scripts/rapid-mcp.exe", False)
    assert "rapid-mcp" in windows.run(*WINE, entry["command"], "--version").out

    # A teammate's entry, from a .venv on Linux.
    choice = 'if command -v rapid-mcp >/dev/null; then exec rapid-mcp; else exec "$0"; fi'
    entry |= {"command": "sh", "args": ["-c", choice, "./.venv/bin/rapid-mcp"]}
    windows.write(".mcp.json", json.dumps({"mcpServers": {"rapid": entry}}))
    checks = windows.rapid("doctor", "--json").json["checks"]
    assert [c["name"] for c in checks if c["status"] == "error"] == ["shell", "hooks", "server"]
