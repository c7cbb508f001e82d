"""Results against their targets, and the table that shows them."""

import os
import platform
import re
from typing import NamedTuple

from benchmarks.timing import Samples

_VERDICTS = {True: "met", False: "**missed**", None: ""}


class Result(NamedTuple):
    work: str
    rapid: str
    beside: str
    ratio: str
    target: str
    met: bool | None
    """None where there is no target."""


def at_most(factor: float | None, work: str, ours: Samples, name: str, theirs: Samples) -> Result:
    return Result(
        work, str(ours), f"{name}: {theirs}", *_judge(ours.median / theirs.median, factor)
    )


def beside_plain(factor: float | None, work: str, ours: float, plain: float) -> Result:
    """For the seconds of a whole session."""
    return Result(work, f"{ours:.1f} s", f"plain: {plain:.1f} s", *_judge(ours / plain, factor))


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
    return f"{_VERDICTS[result.met]:10} {result.work}: {facts} [{result.target}]"


def as_markdown(results: list[Result]) -> str:
    rows = [("Work", "Rapid", "Beside", "Ratio", "Target", "Result"), ("---",) * 6]
    rows += [(*result[:-1], _VERDICTS[result.met]) for result in results]
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, load average {os.getloadavg()[2]:.1f}."
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{machine}\n"


def spliced(page: str, name: str, markdown: str) -> str:
    """The page, with `markdown` between the markers of the table of this name."""
    table = re.compile(rf"(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)", re.DOTALL)
    return table.sub(lambda _: markdown, page)


def _judge(ratio: float, factor: float | None) -> tuple[str, str, bool | None]:
    if factor is None:
        return f"{ratio:.2f}x", "", None
    return f"{ratio:.2f}x", f"at most {factor:.2g}x", ratio <= factor
