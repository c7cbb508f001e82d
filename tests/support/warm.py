"""Running hooks through a warm process of the tests' own, and leaving none behind."""

import contextlib
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.support.project import BIN, Scratch, clean_environment


class Runtime:
    """A private runtime folder, and the warm processes that listen in it."""

    def __init__(self):
        if sys.platform == "win32":
            pytest.skip("Windows has no warm process")
        # A socket's path must be short, and pytest's folders are not.
        self.folder = Path(tempfile.mkdtemp(prefix="warm", dir="/tmp"))
        self.env = {"XDG_RUNTIME_DIR": str(self.folder), "RAPID_NO_DAEMON": "0"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def sockets(self):
        found = (*self.folder.glob("rapid-*/*"), *self.folder.glob("*/rapid-*/*"))
        return [path for path in found if path.is_socket()]

    def processes(self):
        """The servers and their workers."""
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if any(word.startswith(f"{self.folder}/") for word in process.info["cmdline"] or [])
            and "rapid_core.warm.server" in " ".join(process.info["cmdline"])
        ]

    def start(self, project, rapid=(BIN / "rapid",)):
        """Have a hook start the warm process, and wait until it serves."""
        before = set(self.sockets())
        project.run(*rapid, "hook", "claude-code", "--event-stdin", env=self.env)
        eventually(lambda: set(self.sockets()) - before)

    def kill(self):
        def none_left():
            processes = self.processes()
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            return not processes

        eventually(none_left)


def eventually(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} never held"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def warm_process(project):
    """Within this, the project's hooks go through a warm process that is theirs alone."""
    cold = dict(project.env)
    with Runtime() as runtime:
        runtime.start(project)
        project.env.update(runtime.env)
        try:
            yield runtime
        finally:
            project.env = cold


@pytest.fixture(scope="session")
def shared_warm_process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    with warm_process(Scratch(folder, clean_environment(folder / "home"))) as runtime:
        yield runtime


@pytest.fixture(params=["cold", "warm"])
def hook_path(request, folder):
    """Run a test twice: with hooks answered in their own process, and by the warm one."""
    if request.param == "warm":
        folder.env.update(request.getfixturevalue("shared_warm_process").env)
    return request.param
