"""Folders of small launchers that Rapid builds in its cache, and builds again when stale."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


def generated_folder(home: Path, inputs: object, build: Callable[[Path, Path], None]) -> Path:
    """The folder below `home` that was built from `inputs`.

    `build` fills the first folder it is given, which then becomes the second in one step.
    """
    final = home / hashlib.sha256(ascii((home, inputs)).encode()).hexdigest()[:12]
    if final.is_dir():
        return final
    home.mkdir(parents=True, exist_ok=True)
    for outdated in set(home.glob("[0-9a-f]*")) - {final}:
        shutil.rmtree(outdated, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=home, prefix="staged-") as scratch:
        staged = Path(scratch, final.name)
        staged.mkdir()
        build(staged, final)
        try:
            staged.rename(final)
        except OSError:
            if not final.is_dir():  # Otherwise another hook was quicker.
                raise
    return final


def write_launcher(file: Path, command: list[str]) -> None:
    """A program that runs `command`, followed by its own arguments."""
    if os.name == "nt":
        Path(f"{file}.cmd").write_text(f"@{subprocess.list2cmdline(command)} %*\n")
    else:
        file.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
        file.chmod(0o755)
