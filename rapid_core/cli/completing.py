"""Answering the shell's request for completions, which the script of `rapid completion` sends."""

import argparse
import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from argcomplete.completers import DirectoriesCompleter, FilesCompleter
from argcomplete.finders import CompletionFinder

from rapid_core.config.toml_file import read_toml
from rapid_core.errors import RapidError
from rapid_core.workspace.layout import CHANGES
from rapid_core.workspace.project import CONFIG_FILE, find_project


def complete(parser: argparse.ArgumentParser) -> None:
    """Write the completions and exit."""
    values: Any = _values  # argcomplete takes a function, though it asks for a class.
    CompletionFinder()(parser, always_complete_options=False, default_completer=values)


def _values(
    prefix: str, action: argparse.Action, parsed_args: argparse.Namespace, **_: Any
) -> Iterable[str]:
    if action.dest == "directory":
        return list(DirectoriesCompleter()(prefix))
    if action.dest == "agent":
        from rapid_core.agents.registry import AGENTS

        return list(AGENTS)
    if action.dest in ("path", "file", "key"):
        return list(FilesCompleter()(prefix))
    with contextlib.suppress(RapidError, OSError, AttributeError, TypeError):
        root = find_project(Path(os.path.expanduser(parsed_args.directory))).root
        if action.dest in ("gate", "waive"):
            return list(_gates(root))
        if action.dest == "profile":
            return {p for gate in _gates(root).values() for p in gate.get("profiles", ["default"])}
        if action.dest in ("change", "items"):
            changes = (root / CHANGES).iterdir()
            return [path.name for path in changes if path.is_dir() and path.name != "archive"]
    return []


def _gates(root: Path) -> Any:
    return read_toml(root / CONFIG_FILE).get("gates", {})
