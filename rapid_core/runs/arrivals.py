"""What a run gains from decisions that were made in another clone.

A rejection only asks for more, so it counts whoever wrote it. An approval counts if it is signed,
newer than the one here, and given in the knowledge of each rejection that it would answer.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from rapid_core.runs import events
from rapid_core.runs.approvals.statements import Decision, Files, Final, Mode, WorkMode
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.runs.state import Run


class Arrival(NamedTuple):
    """What a branch's files say of a run. `decisions` has the receipt's too."""

    decisions: Sequence[Decision] = ()
    rejections: Sequence[events.Rejected] = ()
    receipt: Receipt | None = None


def new_events(run: Run, arrival: Arrival) -> list[events.Event]:
    withdrawn = (identity for each in arrival.rejections for identity in each.withdraws)
    known = run.known_decisions.union(withdrawn)
    answered = run.known_rejections.union(*(decision.answers for decision in arrival.decisions))
    unique = {d.id: d for d in arrival.decisions if d.id not in known and _is_news(run, d)}
    decisions = sorted(unique.values(), key=lambda decision: decision.statement.at)
    rejections = [each for each in arrival.rejections if each.id not in answered]
    news: list[events.Event] = [events.Decided(decision=d, copies={}, tasks=[]) for d in decisions]
    if rejections:
        reopened = events.Reopened(id=run.id, mode=run.mode, origin=run.origin)
        return [*news, *([reopened] if run.finished else []), *rejections]
    if (receipt := arrival.receipt) and receipt.decisions[-1] in decisions:
        kept = hashlib.sha256(receipt.encode()).hexdigest()
        snapshot = receipt.final.snapshot
        news.append(events.Finished(verdict=receipt.verdict, snapshot=snapshot, receipt=kept))
    return news


def arriving_mode(signed: Sequence[Decision], claimed: Sequence[WorkMode], default: Mode) -> Mode:
    """A run's mode, by its signed decisions, else by what its files claim or claimed, newest first.

    A chore needs no spec approval, so a claim cannot make it one: only `default` can.
    """
    latest = max(signed, key=lambda decision: decision.statement.at, default=None)
    if latest and latest.statement.mode != "diff":
        return latest.statement.mode
    for mode in claimed:
        if mode == "feature" or mode == "bugfix":
            return mode
    return default


def _is_news(run: Run, decision: Decision) -> bool:
    subject = decision.subject
    if not isinstance(subject, Files | Final):
        return True
    standing = (r for kind, r in run.rejections.items() if subject.kind in (kind, "final"))
    latest = run.approvals.get(subject.kind)
    is_newer = latest is None or latest.statement.at <= decision.statement.at
    return is_newer and all(rejection.id in decision.answers for rejection in standing)
