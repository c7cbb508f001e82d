import os
import sys

import pytest
from hypothesis import settings

from tests.support import forks
from tests.support.project import Scratch, clean_environment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# What Windows doesn't have: the warm process, background gates, confinement, standbys and signals.
UNIX_ONLY = [
    "claude_code/test_background*.py",
    "claude_code/test_never_blamed.py",
    "gates/test_confinement.py",
    "gates/test_processes.py",
    "gates/test_standby.py",
    "probe/test_scratch.py",
    "runs/test_github_action.py",
    "test_demo.py",
    "warm/*",
]
collect_ignore_glob = UNIX_ONLY if sys.platform == "win32" else []


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    forks.enabled = not (item.nodeid.startswith("tests/e2e/") or item.get_closest_marker("cold"))


@pytest.fixture
def folder(tmp_path):
    """An empty folder, with a space in its name, that is not a repository."""
    return Scratch(tmp_path.resolve() / "the project", clean_environment(tmp_path / "home"))


@pytest.fixture
def project(folder):
    """An empty repository on `main`, with no commit."""
    folder.git("init", "-q")
    return folder


@pytest.fixture
def in_process(folder, monkeypatch):
    """Give this process the scratch environment, for tests that call the core directly."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in folder.env.items():
        monkeypatch.setenv(name, value)
