"""`rapid archive` from a cold start. Both sides must leave the same bytes."""

import shutil
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.bench import Bench
from benchmarks.timing import WrongAnswer, alternate
from tests.e2e import tools
from tests.support.archiving import contents
from tests.support.project import Scratch

_ITEMS = 30


def measure(bench: Bench) -> Iterator[table.Result]:
    root, outcomes = projects.spec_project(bench, _ITEMS), []
    files = projects.spec_files(_ITEMS)
    files[f"openspec/changes/{projects.CHANGE}/tasks.md"] = "- [x] 1.1 Export the records\n"

    def archive(program: str, *options: str) -> float:
        shutil.rmtree(root / "openspec")
        Scratch(root, {}).write_all(files)
        seconds = bench.run(program, "archive", projects.CHANGE, *options, cwd=root).expect(0)
        outcomes.append(contents(root))
        return seconds

    ours, theirs = alternate(
        10, lambda: archive("rapid"), lambda: archive(str(tools.openspec()), "--yes"), warm_up=1
    )
    if any(outcome != outcomes[0] for outcome in outcomes):
        raise WrongAnswer("`rapid archive` and `openspec archive` left different files.")
    yield table.faster(
        3, f"`rapid archive`, cold, {_ITEMS} items", ours, "`openspec archive`", theirs
    )
