"""The edit hook on a delta. Every other edit breaks it."""

import itertools
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.peers import OpenSpec
from benchmarks.timing import alternate


def measure(bench: Bench) -> Iterator[table.Result]:
    return (_measure(bench, items) for items in (30, 3000))


def _measure(bench: Bench, items: int) -> table.Result:
    root = projects.spec_project(bench, items)
    agent, peer = Agent(bench, root), OpenSpec(bench, root)
    our_edits, their_edits = itertools.count(1), itertools.count(1001)

    def rapid() -> float:
        revision = next(our_edits)
        broken = revision % 2 == 0
        ran = agent.edit(projects.DELTA, projects.delta(revision, broken=broken))
        return ran.expect(2, "cenario") if broken else ran.expect(0)

    def openspec() -> float:
        revision = next(their_edits)
        broken = revision % 2 == 0
        (root / projects.DELTA).write_text(projects.delta(revision, broken=broken))
        ran = peer.validate(projects.CHANGE, "--type", "change")
        return ran.expect(1, "scenario") if broken else ran.expect(0)

    ours, theirs = alternate(12, rapid, openspec)
    work = f"Edit hook on a spec, {items:,} items"
    return table.faster(10, work, ours, "`openspec validate`", theirs)
