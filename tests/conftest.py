import os

import pytest
from hypothesis import settings

from tests.support import forks
from tests.support.project import Scratch, clean_environment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
