"""Commands from a cold start, beside the least that a program which uses pydantic must pay."""

from collections.abc import Iterator
from functools import partial

from benchmarks import table
from benchmarks.bench import Bench
from benchmarks.runs import project_with_run
from benchmarks.timing import alternate

ONE_MODEL = "from pydantic import BaseModel\nclass Model(BaseModel):\n    number: int"
# Each command's factor, and what it must say.
COMMANDS = {
    "next": (2, "Export the records"),
    "status": (2, "Export the records"),
    "--help": (0.5, "usage: rapid"),
}


def measure(bench: Bench) -> Iterator[table.Result]:
    root = project_with_run(bench, files=200, events=100)

    def rapid(command: str) -> float:
        return bench.run("rapid", command, cwd=root).expect(0, COMMANDS[command][1])

    floor, *timings = alternate(
        20,
        lambda: bench.run(bench.bin / "python", "-c", ONE_MODEL).expect(0),
        *(partial(rapid, command) for command in COMMANDS),
    )
    for (command, (factor, _)), ours in zip(COMMANDS.items(), timings, strict=True):
        yield table.at_most(factor, f"`rapid {command}`, cold", ours, "one pydantic model", floor)
