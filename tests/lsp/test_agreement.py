"""Servers that have run all along say what a fresh command says, whatever happened meanwhile."""

import random
import shutil

import pytest

from tests.lsp.editor import until
from tests.lsp.samples import CHANGE, DELTA, LOGIN, PROJECT, SPEC, TASKS, modifying, spec
from tests.support.mcp import connect

STEPS = (
    lambda p: p.write("src/app.py", p.read("src/app.py") + "oops = 1\n"),
    lambda p: p.write(DELTA, modifying("Nothing")),
    lambda p: p.write(SPEC, spec(LOGIN)),
    lambda p: p.write(TASKS, "## 1. Build\n\n- [x] 1.1 Send the code\n"),
    lambda p: p.write(".gitignore", "src/\n"),
    lambda p: p.write("rapid.toml", PROJECT["rapid.toml"].replace("gates.lint", "gates.style")),
    lambda p: p.write_all(PROJECT),
    lambda p: shutil.rmtree(p.root / CHANGE, ignore_errors=True),
    lambda p: shutil.rmtree(p.root / ".git/rapid", ignore_errors=True),
    lambda p: p.rapid("start", "add-2fa"),
    lambda p: p.rapid("check"),
    lambda p: p.rapid("check", "--signoff"),
    lambda p: p.run("git", "commit", "-qam", "Work"),
    lambda p: p.run("git", "stash", "-u"),
    lambda p: p.run("git", "pack-refs", "--all"),
    lambda p: p.run("git", "switch", "-C", "topic/one"),
    lambda p: p.run("git", "switch", "-"),
)


@pytest.mark.parametrize("seed", range(2))
async def test_statuses_agree_after_every_step(project, start, seed):
    project.write_all(PROJECT)
    project.commit()
    project.rapid("start", "add-2fa")
    editor = await start(project)
    async with connect(project) as session:
        for step in random.Random(seed).sample(STEPS, len(STEPS)):
            step(project)
            fresh = project.rapid("status", "--json").json | {"directory": str(project.root)}
            assert await session.call("status") == fresh
            await until(
                lambda fresh=fresh: editor.latest_status() == fresh | {"error": None},
                lambda fresh=fresh: (editor.latest_status(), fresh),
            )
