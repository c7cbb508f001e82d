"""The headline: what a session costs the agent under Rapid, and with the same tools run plainly."""

from collections.abc import Iterator

from benchmarks import table
from benchmarks.bench import Bench
from benchmarks.sessions import script
from benchmarks.sessions.checkout import Checkout
from benchmarks.sessions.replay import Tally
from benchmarks.sessions.subjects import CLICK, MCP_PROXY, Subject

# The seconds that the model thinks for each reply, and the most waiting, as a share of plain.
WAITING_LIMITS = {4: 1 / 3, 0: 1, 15: None}
CPU_LIMIT = 1.5


def measure(bench: Bench) -> Iterator[table.Result]:
    for subject in (CLICK, MCP_PROXY):
        yield from _measure(bench, subject)


def waiting(ours: Tally, plain: Tally, think: float) -> float:
    """With any slowing of the agent's own commands, and any reply that plain does not need."""
    slowed = max(ours.worked - plain.worked, 0)
    return ours.waited + slowed + think * max(ours.replies - plain.replies, 0)


def _measure(bench: Bench, subject: Subject) -> Iterator[table.Result]:
    name, (before, after) = subject.name, subject.files()
    turns = script.session(subject.change, before, after, subject.tools.tests)
    checkout = Checkout(bench, subject, before)
    plain = checkout.play_plainly(turns)
    tallies = {think: checkout.play_under_rapid(turns, think) for think in WAITING_LIMITS}
    for think, ours in tallies.items():
        work, limit = f"{name}: waiting, at {think} s a reply", WAITING_LIMITS[think]
        yield table.beside_plain(limit, work, waiting(ours, plain, think), plain.waited)
    if subject.every_core:  # So that what the flag alone gives can be seen.
        tuned = checkout.play_plainly(turns, subject.every_core)
        work = f"{name}: waiting, at 4 s a reply, if plain too has `{subject.every_core}`"
        yield table.beside_plain(None, work, waiting(tallies[4], tuned, 4), tuned.waited)
    for think, ours in tallies.items():
        work = f"{name}: CPU time, at {think} s a reply"
        yield table.beside_plain(CPU_LIMIT, work, ours.cpu, plain.cpu)

    needless = max(ours.needless for ours in tallies.values())
    work = f"{name}: needless interruptions, at the worst pace"
    yield table.Result(work, str(needless), f"plain: {plain.needless}", "", "none", needless == 0)
    delivered = min(ours.delivered for ours in tallies.values())
    work = f"{name}: mistakes delivered by the turn's end, at the worst pace"
    shown, beside = f"{delivered} of {plain.made}", f"plain: {plain.delivered} of {plain.made}"
    yield table.Result(work, shown, beside, "", "all", delivered == plain.made)
