"""The edit hook on a source file, with ruff. Every other edit adds a finding."""

import itertools
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.peers import Prek
from benchmarks.timing import alternate

RUFF_HOOK: dict[str, object] = {"id": "lint", "entry": projects.RUFF, "files": r"\.py$"}


def measure(bench: Bench) -> Iterator[table.Result]:
    return (_measure(bench, files) for files in (200, 20_000))


def _measure(bench: Bench, files: int) -> table.Result:
    root = projects.source_project(bench, files)
    agent, peer = Agent(bench, root), Prek(bench, root, [RUFF_HOOK])
    our_edits, their_edits = itertools.count(1), itertools.count(1001)

    def rapid() -> float:
        revision = next(our_edits)
        broken = revision % 2 == 0
        ran = agent.edit(projects.MODULE, projects.module(revision, broken=broken))
        return ran.expect(2, "F401") if broken else ran.expect(0)

    def prek() -> float:
        revision = next(their_edits)
        broken = revision % 2 == 0
        (root / projects.MODULE).write_text(projects.module(revision, broken=broken))
        ran = peer.run("--files", projects.MODULE)
        return ran.expect(1, "F401") if broken else ran.expect(0, "Passed")

    ours, theirs = alternate(30, rapid, prek)
    work = f"Edit hook on a source file, {files:,} files"
    return table.at_most(2, work, ours, "`prek run --files`", theirs)
