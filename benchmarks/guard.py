"""The guard, before and after a shell call."""

from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.peers import SafetyNet
from benchmarks.timing import alternate

HARMLESS = "cd src && grep -rn 'def step' . | sort | head -20 > ../found.txt; git status --short"
FORBIDDEN = "echo done >> openspec/specs/area-0/spec.md"


def measure(bench: Bench) -> Iterator[table.Result]:
    yield from _measure(bench, protected=15, factor=2)
    yield from _measure(bench, protected=500, factor=2.5)


def _measure(bench: Bench, protected: int, factor: float) -> Iterator[table.Result]:
    root = projects.spec_project(bench, items=2 * protected)
    agent, peer = Agent(bench, root), SafetyNet(bench, root)

    def shell_call() -> tuple[float, float]:
        before = agent.before_shell(HARMLESS).expect(0, silent=True)
        return before, agent.after_shell(HARMLESS).expect(0, silent=True)

    before, after, python, rival = alternate(
        30,
        lambda: shell_call()[0],
        lambda: shell_call()[1],
        lambda: bench.run(bench.bin / "python", "-c", "pass").expect(0),
        lambda: peer.judge(agent.shell_payload("PreToolUse", HARMLESS)).expect(0, silent=True),
    )
    agent.before_shell(FORBIDDEN).expect(0, '"deny"')
    peer.judge(agent.shell_payload("PreToolUse", FORBIDDEN)).expect(0, '"deny"')
    agent.before_shell("./script").expect(0, silent=True)
    (root / "openspec/specs/area-1/spec.md").write_text("Overwritten\n")
    agent.after_shell("./script").expect(2, "area-1/spec.md")

    for moment, ours in (("before", before), ("after", after)):
        work = f"Guard {moment} a shell call, {protected} protected files"
        yield table.at_most(factor, work, ours, "`python -c pass`", python)
        if protected < 500:
            yield table.faster(3, work, ours, "cc-safety-net", rival)
