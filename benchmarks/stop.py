"""The end of a turn that changed nothing, in a large repository."""

from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.timing import alternate


def measure(bench: Bench) -> Iterator[table.Result]:
    root = projects.source_project(bench, 20_000)
    agent = Agent(bench, root)
    ours, git, start = alternate(
        40,
        lambda: agent.stop().expect(0, silent=True),
        lambda: bench.run("git", "status", cwd=root).expect(0, "nothing to commit"),
        lambda: agent.ignored_event().expect(0, silent=True),
    )
    (root / projects.MODULE).write_text(projects.module(broken=True))
    agent.stop().expect(0, "F401")
    yield table.within(
        2 * git.median + start.median,
        "Stop with nothing changed, 20,000 files",
        ours,
        f"`git status`: {git}; hook start: {start}",
        "2x `git status` plus a hook start",
    )
