"""Reading a run from the files that travel with its branch."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from rapid_core.runs import events
from rapid_core.runs.approvals.statements import Decision, fingerprints
from rapid_core.runs.arrivals import Arrival, arriving_mode, new_events
from rapid_core.runs.base import choose_base, find_target
from rapid_core.runs.blobs import format_entry
from rapid_core.runs.change import Change, is_usable_name
from rapid_core.runs.policy import policy_at
from rapid_core.runs.receipts import files
from rapid_core.runs.receipts.receipt import (
    Receipt,
    Unreadable,
    id_prefix,
    parse_receipt,
    receipt_path,
)
from rapid_core.runs.receipts.run_file import RunFile, parse_run_file, run_file_path
from rapid_core.runs.receipts.trust import Trust
from rapid_core.runs.state import Run, TimedEvent, fold
from rapid_core.runs.untracked import bystanders
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace import git
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import take_snapshot


class _Papers(NamedTuple):
    """A run's file and its receipt, as far as they can be read. Nothing in them is believed yet."""

    run: str
    file: RunFile | None
    receipt: Receipt | None

    @property
    def arrival(self) -> Arrival:
        decisions = [d for each in (self.file, self.receipt) if each for d in each.decisions]
        return Arrival(decisions, self.file.rejections if self.file else (), self.receipt)


def arrived_events(project: Project, run: Run) -> list[events.Event]:
    """What other clones have decided on a run that is here too."""
    assert project.repository
    papers = _read_papers(project, run.id)
    if run.state == "aborted" or not new_events(run, papers.arrival):
        return []
    target = find_target(project.repository, run.targets or [run.origin.base or "HEAD"])
    return new_events(run, _believed(Trust(project, target), papers, run.change)) if target else []


def visiting_run(
    project: Project, change: str | None, base: str | None, is_known: Callable[[str], bool]
) -> list[TimedEvent]:
    """The events of the latest run that came with the branch, of that change if one is named."""
    repository = project.repository
    assert repository
    first, targets = choose_base(repository, base)
    if (target := find_target(repository, targets or [first or "HEAD"])) is None:
        return []
    # A merged run file is of no concern to this branch, until someone starts its change.
    paths = (
        files.working_paths(project) if change else files.new_working_files(project, target.fork)
    )
    merged = files.committed_paths(project, target.fork)
    ids = {PurePosixPath(path).stem for path in paths}
    unmerged = (run for run in sorted(ids) if receipt_path(run) not in merged)
    found = [_read_papers(project, run) for run in unmerged if not is_known(run)]
    for papers in sorted(found, key=_recency, reverse=True):
        name = _change_of(project, papers)
        if name and change in (None, name):
            return list(_events(Trust(project, target), papers, name, first, targets))
    return []


def _events(
    trust: Trust, papers: _Papers, change: str, base: str | None, targets: list[str]
) -> Iterator[TimedEvent]:
    project, repository = trust.project, trust.project.repository
    assert repository
    arrival = _believed(trust, papers, change)
    history = files.run_file_history(project, trust.target.fork, papers.run)
    claimed = [each.mode for each in (papers.file, papers.receipt, *history) if each]
    signed = [decision for decision in arrival.decisions if decision.statement.run == papers.run]
    mode = arriving_mode(signed, claimed, Change(SpecTree(project.root), change).default_mode)
    # Work that was approved against a later base, such as a release branch's, is measured from it.
    approved = arrival.receipt and arrival.receipt.final.base
    if base and approved and git.commit_id(repository, approved):
        later = git.merge_base(repository, "HEAD", approved) == approved
        base = approved if later and git.merge_base(repository, base, approved) == base else base
    snapshot = take_snapshot(project, read_only=True)
    named = papers.receipt.final.work.paths if papers.receipt else {}
    own = set(bystanders(project, snapshot, may_be_committed=True)) - named.keys()
    origin = events.Origin(
        base=base,
        targets=targets,
        policy=fingerprints(policy_at(project, base)),
        untracked={path: format_entry(snapshot.get(path)) or "" for path in sorted(own)},
    )
    started = events.Started(
        id=papers.run,
        change=change,
        mode=mode,
        branch=git.branch(repository),
        origin=origin,
        arrived=True,
    )
    beginning = TimedEvent(_arrival_time(project, papers), started)
    yield beginning
    run = fold([beginning])
    assert run
    for event in new_events(run, arrival):
        yield TimedEvent(beginning.at, event)


def _read_papers(project: Project, run: str) -> _Papers:
    file = receipt = None
    if content := files.read_working(project, run_file_path(run)):
        with contextlib.suppress(Unreadable):
            file = parse_run_file(content, run_file_path(run), project.prefix)
    if content := files.read_working(project, receipt_path(run)):
        with contextlib.suppress(Unreadable):
            receipt = parse_receipt(content)
    return _Papers(run, file, receipt)


def _believed(trust: Trust, papers: _Papers, change: str) -> Arrival:
    """As much of it as `verify` would trust."""
    project, receipt = trust.project, None
    if papers.receipt:
        with contextlib.suppress(Unreadable):
            receipt = trust.read_receipt(receipt_path(papers.run), papers.receipt.encode())
    history = files.run_file_history(project, trust.target.fork, papers.run)

    def counts(decision: Decision) -> bool:
        try:
            trust.require_signed([decision])
        except Unreadable:
            return False
        is_withdrawn = any(decision.id in version.withdrawn for version in history)
        return decision.statement.change == change and not is_withdrawn

    arrival = papers._replace(receipt=receipt).arrival
    return arrival._replace(decisions=list(filter(counts, arrival.decisions)))


def _change_of(project: Project, papers: _Papers) -> str | None:
    """The change that the papers name, if it is here."""
    named = papers.receipt or papers.file
    if named is None or named.mode == "diff" or not is_usable_name(named.change):
        return None
    is_its_run = re.fullmatch(rf"{id_prefix(named.change)}[0-9a-f-]+", papers.run)
    is_here = is_its_run and SpecTree(project.root).change_folder(named.change)
    return named.change if is_here else None


def _recency(papers: _Papers) -> tuple[bool, str]:
    """An unfinished run is later than any finished one."""
    receipt = papers.receipt
    return receipt is None, receipt.decisions[-1].statement.at if receipt else ""


def _arrival_time(project: Project, papers: _Papers) -> str:
    file = project.root / (run_file_path if papers.file else receipt_path)(papers.run)
    written = file.stat().st_mtime if file.exists() else None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(written))
