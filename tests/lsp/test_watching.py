import asyncio
import os
import shutil
import sys
from unittest import mock

import pytest

from rapid_lsp.watching import paths, trees
from rapid_lsp.watching.notifier import create_notifier
from rapid_lsp.watching.portable import PortableNotifier
from tests.lsp.editor import until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
pytestmark = pytest.mark.usefixtures("in_process")


class Observed:
    """A TreeWatcher on a scratch folder, with the folders that it has asked the system for."""

    def __init__(self, scratch, notifier):
        self.scratch, self.reported, self.asked = scratch, set(), set()
        self._make = notifier

    async def __aenter__(self):
        with mock.patch.object(trees, "create_notifier", self._spy):
            self.watcher = trees.TreeWatcher(self.reported.update)
        self.watcher.follow([self.scratch.root])
        self._task = asyncio.create_task(self.watcher.run())
        await until(lambda: str(self.scratch.root) in self.reported)
        return self

    async def __aexit__(self, *_):
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    def add(self, folder):
        if added := self._notifier.add(folder):
            self.asked.add(os.path.relpath(folder, self.scratch.root))
        return added

    def remove(self, folder):
        self.asked.discard(os.path.relpath(folder, self.scratch.root))
        self._notifier.remove(folder)

    def close(self):
        self._notifier.close()

    async def watches(self, *folders):
        await until(lambda: self.asked == {".", *folders}, lambda: self.asked)

    async def notices(self, path):
        """Keep writing, since a system may take a moment to begin reporting."""
        self.reported.clear()
        await until(lambda: str(self.scratch.write(path, "new")) in self.reported)

    def _spy(self, listener, recursive):
        self._notifier = self._make(listener, recursive)
        return self


@pytest.fixture(params=[create_notifier, PortableNotifier])
def notifier(request):
    return request.param


async def test_what_git_ignores_is_left_out_now_and_later(project, notifier):
    ignored = "node_modules/\nout/\nopenspec/\n"
    project.write_all({".gitignore": ignored, "src/a": "", "node_modules/x/y/a": ""})
    project.write_all({"openspec/specs/out/spec.md": "", "build/kept": ""})
    (project.root / "loop").symlink_to(project.root)
    kept = ["src", "build", "openspec", "openspec/specs", "openspec/specs/out"]
    async with Observed(project, notifier) as observed:
        await observed.watches(*kept)
        await observed.notices("openspec/specs/out/spec.md")

        (project.root / "out").mkdir()
        project.write_all({"web/node_modules/x/a": "", "web/lib/a": ""})
        await observed.watches(*kept, "web", "web/lib")
        await observed.notices("web/lib/a")

        project.write(".gitignore", ignored.replace("out/", "web/"))
        await observed.watches(*kept, "out")


async def test_moved_and_recreated_folders_are_followed(folder, notifier):
    folder.write_all({"a/b/file": "", "node_modules/x/file": "", ".cache/file": ""})
    async with Observed(folder, notifier) as observed:
        await observed.notices("a/b/file")
        (folder.root / "a").rename(folder.root / "c")
        await observed.watches("c", "c/b")
        await observed.notices("c/b/file")

        shutil.rmtree(folder.root / "c")
        folder.write("c/b/file", "")
        await observed.notices("c/b/other")


async def test_each_repository_in_a_folder_has_its_own_ignore_rules(folder):
    for name, ignored in [("one", "a/"), ("two", "b/")]:
        folder.at(name).git("init", "-q")
        folder.at(name).write_all({".gitignore": ignored, "a/file": "", "b/file": ""})
    async with Observed(folder, create_notifier) as observed:
        await observed.watches("one", "one/b", "two", "two/a")


@linux_only
async def test_past_its_budget_it_keeps_specs_watched_and_polls_the_rest(project, monkeypatch):
    from rapid_lsp.watching.inotify import InotifyNotifier

    monkeypatch.setattr(trees, "POLL_SECONDS", 0.05)
    project.write_all({f"package-{n}/file": "" for n in range(9)})
    project.write_all({"openspec/specs/auth/spec.md": "", "node_modules/not/ignored": ""})
    async with Observed(
        project, lambda listener, _: InotifyNotifier(listener, budget=4)
    ) as observed:
        await observed.watches("openspec", "openspec/specs", "openspec/specs/auth")
        await observed.notices("openspec/specs/auth/spec.md")
        polled = {str(project.root / name) for name in ("package-8", "node_modules")}
        await until(lambda: polled <= observed.reported)


@linux_only
async def test_lost_events_make_it_look_at_everything_again(folder):
    folder.write("src/file", "")
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        capacity = int(limit.read())
    if capacity > 100_000:
        pytest.skip("the queue is too long to fill quickly")
    async with Observed(folder, create_notifier) as observed:
        files = [folder.write(name, "") for name in "ab"]
        for number in range(capacity):
            os.utime(files[number % 2])
        folder.write("src/unseen/file", "")
        await observed.watches("src", "src/unseen")


async def test_a_path_is_followed_from_before_it_exists(folder, notifier):
    wanted, reported = folder.root / "a/b/ledger", set()

    def report(changed):
        reported.update(changed)
        watcher.follow([wanted])

    with mock.patch.object(paths, "create_notifier", notifier):
        watcher = paths.PathWatcher(report)
    assert watcher.follow([wanted])
    assert not watcher.follow([wanted])
    for _ in range(2):
        reported.clear()
        folder.write("a/b/other", "")
        await until(lambda: str(folder.write(wanted, "")) in reported)
        assert str(folder.root / "a/b/other") not in reported
        shutil.rmtree(folder.root / "a")
    watcher.close()
