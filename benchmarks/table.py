"""Results against their targets, and the table that shows them."""

import os
import platform
import re
from typing import NamedTuple

from benchmarks.timing import Samples

_TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- /table -->)", re.DOTALL)


class Result(NamedTuple):
    work: str
    rapid: str
    beside: str
    ratio: str
    target: str
    met: bool


def at_most(factor: float, work: str, ours: Samples, name: str, theirs: Samples) -> Result:
    ratio = ours.median / theirs.median
    beside = f"{name}: {theirs}"
    return Result(work, str(ours), beside, f"{ratio:.2f}x", f"at most {factor:g}x", ratio <= factor)


def faster(factor: float, work: str, ours: Samples, name: str, theirs: Samples) -> Result:
    ratio = theirs.median / ours.median
    shown, target = f"{ratio:.1f}x faster", f"{factor:g}x faster"
    return Result(work, str(ours), f"{name}: {theirs}", shown, target, ratio >= factor)


def within(limit: float, work: str, ours: Samples, beside: str = "", target: str = "") -> Result:
    """For a limit in seconds. `target` says how it is derived, if it is."""
    shown = f"{target}: {limit * 1000:,.1f} ms" if target else f"at most {limit * 1000:g} ms"
    ratio = f"{ours.median / limit:.2f} of the limit"
    return Result(work, str(ours), beside, ratio, shown, ours.median <= limit)


def as_line(result: Result) -> str:
    facts = "; ".join(filter(None, (result.rapid, result.beside, result.ratio)))
    return f"{'met   ' if result.met else 'MISSED'} {result.work}: {facts} [{result.target}]"


def as_markdown(results: list[Result]) -> str:
    rows = [("Work", "Rapid", "Beside", "Ratio", "Target", "Result"), ("---",) * 6]
    rows += [(*result[:-1], "met" if result.met else "**missed**") for result in results]
    machine = (
        f"Median (95th percentile). {platform.system()} {platform.machine()}, "
        f"{os.cpu_count()} cores, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[2]:.1f}."
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{machine}\n"


def spliced(page: str, markdown: str) -> str:
    """The page, with `markdown` between its table markers."""
    return _TABLE.sub(lambda _: markdown, page)
