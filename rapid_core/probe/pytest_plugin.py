"""A plugin for the project's own pytest, which runs only the chosen tests and measures nothing.

It is copied beside a `selection.json`. Naming files on the command line instead would run those
that the project's settings leave out. It must work on whichever Python the project uses.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pytest

_SELECTION = json.loads(Path(__file__).with_name("selection.json").read_bytes())
_FILES, _NAMES = set(_SELECTION["files"]), set(_SELECTION["names"])


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Iterator[None]:
    early_config.known_args_namespace.cov_source = []
    if _FILES and early_config.pluginmanager.hasplugin("xdist"):
        args += ["-n0", "--dist=no"]  # Workers take longer to start than a few files to run.
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.option.benchmark_disable = True


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    is_module = collection_path.is_file() and collection_path.name != "__init__.py"
    return (bool(_FILES) and is_module and os.path.realpath(collection_path) not in _FILES) or None


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if _NAMES:
        items[:] = [item for item in items if item.name.partition("[")[0] in _NAMES]
