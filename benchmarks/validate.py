"""`rapid validate` from a cold start, with no cache of an earlier round."""

import json
import shutil
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.bench import Bench
from benchmarks.peers import OpenSpec
from benchmarks.timing import Ran, WrongAnswer, alternate


def measure(bench: Bench) -> Iterator[table.Result]:
    yield _measure(bench, "one item", 30, projects.CHANGE, rounds=12, factor=2)
    yield _measure(bench, "3,000 items", 3000, "--all", rounds=4, factor=3)


def _measure(
    bench: Bench, name: str, items: int, what: str, rounds: int, factor: float
) -> table.Result:
    root = projects.spec_project(bench, items)
    (root / projects.DELTA).write_text(projects.delta(broken=True))
    peer = OpenSpec(bench, root)

    def judged(ran: Ran) -> float:
        seconds = ran.expect(1)
        report = json.JSONDecoder().raw_decode(ran.output)[0]["items"]
        invalid = [item["id"] for item in report if not item["valid"]]
        if (len(report), invalid) != (items if what == "--all" else 1, [projects.CHANGE]):
            raise WrongAnswer(f"{ran.command}: {len(report)} items, of which invalid: {invalid}")
        return seconds

    def rapid() -> float:
        shutil.rmtree(root / ".git" / "rapid-cache", ignore_errors=True)
        return judged(bench.run("rapid", "validate", what, "--strict", "--json", cwd=root))

    ours, theirs = alternate(rounds, rapid, lambda: judged(peer.validate(what)), warm_up=1)
    work = f"`rapid validate`, cold, {name}"
    return table.faster(factor, work, ours, "`openspec validate`", theirs)
