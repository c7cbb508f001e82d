"""`rapid archive` under SIGKILL."""

import random
import shutil
import subprocess
import time

from tests.support.archiving import assert_nothing_lost, awkward_change, contents
from tests.support.forks import BIN

KILLS = 200


def test_kills_lose_nothing_and_running_it_again_finishes(project):
    rng, files = random.Random(1), awkward_change(8)
    project.write_all(files)
    before, archive = contents(project.root), project.root / "openspec/changes/archive"

    def begin():
        """Start it, and wait for its first write to the project."""
        command = [BIN / "rapid", "archive", "work"]
        process = subprocess.Popen(
            command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL
        )
        while not archive.exists() and process.poll() is None:
            time.sleep(0.0005)
        return process

    assert project.rapid("archive", "work").code == 0
    after, halfway, writing = contents(project.root), 0, 0.02
    for _ in range(KILLS * 10):
        shutil.rmtree(project.root / "openspec")
        project.write_all(files)
        with begin() as process:
            time.sleep(rng.uniform(0, writing))
            process.kill()
        assert_nothing_lost(left := contents(project.root), before, after)
        assert project.rapid("archive", "work").code == 0
        assert contents(project.root) == after
        halfway += left != after
        # The time to write varies. This keeps a fifth of the kills past its end, so all is covered.
        writing *= 0.8 if left == after else 1.05
        if halfway == KILLS:
            break
    assert halfway == KILLS
