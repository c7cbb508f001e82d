"""The end of a turn in a very large repository, with a gate that takes no time to speak of."""

import itertools
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.timing import alternate

_FILES = 100_000
_GATE = f"""[gates.lint]
command = ["sh", "-c", "! grep -H 'import os' {projects.MODULE}"]
on_edit = false
"""


def measure(bench: Bench) -> Iterator[table.Result]:
    root = projects.make_project(bench, projects.source_files(_FILES) | {"rapid.toml": _GATE})
    agent, revisions = Agent(bench, root), itertools.count(1)

    def after_nothing() -> float:
        agent.prompt().expect(0, silent=True)
        return agent.stop().expect(0, silent=True)

    def after_an_edit() -> float:
        agent.prompt().expect(0, silent=True)
        agent.edit(projects.MODULE, projects.module(next(revisions))).expect(0, silent=True)
        return agent.stop().expect(0, silent=True)

    changed, unchanged, git, start = alternate(
        12,
        after_an_edit,
        after_nothing,
        lambda: bench.run("git", "status", cwd=root).expect(0, "modified"),
        lambda: agent.ignored_event().expect(0, silent=True),
    )
    agent.prompt().expect(0, silent=True)
    agent.edit(projects.MODULE, projects.module(broken=True)).expect(0)
    agent.stop().expect(0, "import os")
    yield table.within(
        2 * git.median + start.median,
        f"Stop with nothing changed, {_FILES:,} files",
        unchanged,
        f"`git status`: {git}; hook start: {start}",
        "2x `git status` plus a hook start",
    )
    yield table.at_most(4, f"Stop after an edit, {_FILES:,} files", changed, "`git status`", git)
