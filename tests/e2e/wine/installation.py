"""Installing a Windows CPython under Wine, with Rapid's dependencies, ruff and pytest."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

from tests.e2e import tools

CHECKOUT = Path(__file__).parents[3]
SERVER = Path("/usr/lib/wine/wineserver64")
# With addresses at random, a program's heap now and then takes one that Windows needs.
WINE = ("setarch", "--addr-no-randomize", "/usr/lib/wine/wine64")
BRIDGE = Path(__file__).with_name("git_bridge.py")
PYTHON = "3.11"  # From 3.12 on, `platform` asks WMI, which aborts Wine 8.
# The .exe launchers that pip would write. The bridge starts without site-packages, for speed.
LAUNCHERS = """
import sys
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(".", "python/Scripts")
maker.variants = {""}
maker.make_multiple(sys.argv[1:])
maker.make("git.py")
"""


def on_windows(path):
    """A Linux path as Windows programs spell it."""
    return "Z:" + str(path).replace("/", "\\")


def installed():
    """The folder that holds Wine's `prefix` and `python`."""
    if not SERVER.exists():
        tools.require("wine", "wine", "wine64")
    sources = (CHECKOUT / "constraints.txt", BRIDGE, Path(__file__))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    return tools.installed("wine", [digest[:12]], _install).resolve()


def variables(folder):
    """What Wine needs in the environment. Its programs are found by WINEPATH, not by PATH."""
    programs = (folder / "python" / inner for inner in ("Scripts", "", "Library/bin"))
    return {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEPATH": ";".join(map(on_windows, programs)),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        "LC_ALL": "C.UTF-8",
    }


def boot(folder):
    """Start Wine's services, which would otherwise hold the first program's pipes open.

    They end by themselves, half a minute after the last program.
    """
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    env = {"HOME": str(folder), "PATH": os.defpath, **variables(folder)}
    del env["WINEPATH"]
    subprocess.run([SERVER, "-p30"], env=env, **quiet)  # It refuses if one is running.
    subprocess.run([*WINE, "cmd", "/c", "exit"], env=env, check=True, **quiet)


def _install(folder):
    folder = folder.resolve()
    (folder / "prefix/bridge").mkdir(parents=True)
    env = os.environ | variables(folder) | {"CONDA_OVERRIDE_WIN": "10"}

    def run(*argv):
        done = subprocess.run(argv, cwd=folder, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{argv} failed:\n{done.stdout}{done.stderr}"

    boot(folder)
    run(*WINE, "winecfg", "-v", "win10")
    create = (tools.require("micromamba"), "create", "-y", "-r", folder / "mamba", "-p")
    run(*create, folder / "python", "--platform=win-64", "-c", "conda-forge", f"python={PYTHON}")
    shutil.rmtree(folder / "mamba")
    shutil.rmtree(folder / "python/lib", ignore_errors=True)  # A second `Lib`, for noarch packages.

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    site = folder / "python/Lib/site-packages"
    uv = (tools.pypi("uv") / "bin/uv", "pip", "install", "--python", sys.executable)
    version = next(folder.glob("python/conda-meta/python-3*")).name.split("-")[1]
    target = ("--python-platform=windows", f"--python-version={version}", "--target", site)
    wanted = (*project["dependencies"], "hypothesis", "pip", "pytest", "ruff")
    run(*uv, *target, "--compile-bytecode", "-c", CHECKOUT / "constraints.txt", *wanted)
    (folder / "python/Scripts").mkdir(exist_ok=True)
    shutil.copy(site / "bin/ruff.exe", folder / "python/Scripts")

    (folder / "git.py").write_text(f"#!python -IS\n{BRIDGE.read_text()}", "utf-8")
    scripts = project["scripts"] | {"pytest": entry_points(group="console_scripts")["pytest"].value}
    run(*WINE, "python/python.exe", "-c", LAUNCHERS, *(f"{k} = {v}" for k, v in scripts.items()))

    # Wine 8 lacks this library, which every Rust binary loads: pydantic-core's, and ruff.
    assembler = tools.require("x86_64-w64-mingw32-as", "binutils-mingw-w64-x86-64")
    exports = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
    (folder / "random.def").write_text(exports)
    run(assembler, "-o", "random.o", os.devnull)
    library = "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    run("x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, "random.def", "random.o")
