"""Runs in the ledger.

Each run is one stream. Each project, worktree and branch has a further stream, its slot, whose
last event names the run that is there.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from rapid_core.errors import RapidError, Refused
from rapid_core.ledger import streams
from rapid_core.ledger.database import FILE_NAME, LedgerDamaged, LedgerTooNew
from rapid_core.ledger.streams import ConcurrentWrite, Ledger, Mark, Record, ledger_of
from rapid_core.runs.events import EVENTS, Event, Started
from rapid_core.runs.receipts import files
from rapid_core.runs.state import Run, TimedEvent, fold
from rapid_core.workspace import git
from rapid_core.workspace.identity import Signature, signature_of
from rapid_core.workspace.project import Project, Repository

_MOST_REMEMBERED = 64
_MOST_REREAD = 1000
_remembered: dict[tuple[Path, str], tuple["Journal", Signature | None]] = {}


@dataclass(frozen=True)
class Journal:
    """A run as it stood at `mark`, with what has come through git since."""

    ledger: Ledger
    stream: str
    run: Run
    mark: Mark
    arrived: Sequence[TimedEvent] = ()
    """Looking writes nothing, so these are stored only when something else is."""

    @property
    def is_stored(self) -> bool:
        """False for a run that came with the branch, and that no one has taken up here."""
        return self.mark != streams.BEGINNING

    def record(self, event: Event) -> None:
        with contextlib.suppress(ConcurrentWrite):  # Whoever wrote meanwhile has stored them.
            self.store_arrived()
        self.ledger.append(self.stream, event.KIND, event.model_dump())

    def record_if_unchanged(self, event: Event) -> None:
        """For an event that is only right while nothing else has happened."""
        mark = self.store_arrived()
        self.ledger.append(self.stream, event.KIND, event.model_dump(), only_after=mark)

    def store_arrived(self) -> Mark:
        mark = self.mark
        for _, event in self.arrived:
            data = event.model_dump()
            mark = streams.mark_of(
                self.ledger.append(self.stream, event.KIND, data, only_after=mark)
            )
        return mark

    def history(self) -> list[TimedEvent]:
        return [*_entries(self.ledger, self.ledger.read(self.stream)), *self.arrived]


def current_journal(project: Project) -> Journal | None:
    """The latest run of this project, worktree and branch, whether or not it is active."""
    ledger = ledger_of(project)
    if project.repository is None or not ledger.folder.exists():
        return None
    branch = git.branch(project.repository)
    pointer = ledger.last(_slot(project, branch))
    journal = pointer and _load(ledger, pointer.data["stream"])
    return with_arrivals(project, journal) if journal and journal.run.branch == branch else None


def visible_journal(project: Project) -> Journal | None:
    """The current run, or else one that came with the branch."""
    return current_journal(project) or visiting_journal(project)


def visiting_journal(
    project: Project, change: str | None = None, base: str | None = None
) -> Journal | None:
    """A run that came with the branch, and that this worktree does not have under way."""
    if project.repository is None or shutil.which("git") is None:
        return None
    if not files.working_paths(project):
        return None
    from rapid_core.runs import travel

    here, branch = project.repository.worktree_name, git.branch(project.repository)

    def is_known(run_id: str) -> bool:
        runs = (j.run for worktree, j in journals(project, past=True) if worktree == here)
        return any(r.id == run_id and (r.branch == branch or not r.finished) for r in runs)

    entries = travel.visiting_run(project, change, base, is_known)
    if (run := fold(entries)) is None:
        return None
    # The same run may be taken up on several branches, each time as a stream of its own.
    stream = streams.stream_name("run", run.id, os.urandom(4).hex())
    return Journal(ledger_of(project), stream, run, streams.BEGINNING, entries)


def with_arrivals(project: Project, journal: Journal) -> Journal:
    """The journal with what other clones have decided. Mostly they have not, so that is quick."""
    if not files.may_hold_news(project, journal.run.id, journal.run.known_decisions):
        return journal
    from rapid_core.runs import travel

    arrived = [TimedEvent(streams.now(), e) for e in travel.arrived_events(project, journal.run)]
    run = fold(arrived, journal.run) if arrived else None
    return replace(journal, run=run, arrived=arrived) if run else journal


def take_up(project: Project, journal: Journal) -> Journal:
    """Make a run that came with the branch this worktree's own, if it is not yet."""
    if journal.is_stored:
        return journal
    seen = slot_mark(project, journal.run.branch)
    mark = journal.store_arrived()
    occupy_slot(project, journal.run.branch, journal.stream, seen)
    return replace(journal, mark=mark, arrived=())


def active_journal(project: Project) -> Journal | None:
    journal = current_journal(project)
    return journal if journal and journal.run.state == "active" else None


def require_repository(project: Project) -> Repository:
    if shutil.which("git") is None:
        raise RapidError("Runs need git, which is not on PATH.", "Install git.")
    git.require_version()
    if project.repository is None:
        raise RapidError(
            f"Runs need git, and {project.root} is not in a repository.", "Run `git init` there."
        )
    return project.repository


def require_run(project: Project) -> Journal:
    """This branch's latest run, active or not, and taken up here or not."""
    require_repository(project)
    journal = visible_journal(project)
    if journal is None:
        raise Refused(
            "There is no run on this branch.",
            "Start one with `rapid start CHANGE`. `rapid review` shows the branch without one.",
        )
    return journal


def require_active_run(project: Project) -> Journal:
    journal = require_run(project)
    if journal.run.state != "active" or not journal.is_stored:
        state = "from another checkout" if journal.run.state == "active" else journal.run.state
        raise Refused(
            f"The run for {journal.run.change} is {state}.",
            f"Take it up again with `rapid start {journal.run.change}`.",
        )
    return journal


def journals(project: Project, *, past: bool = False) -> Iterator[tuple[str, Journal]]:
    """The project's runs on every branch, newest first, each with its worktree's name.

    Without `past`, only the latest of each branch.
    """
    ledger = ledger_of(project)
    for slot in ledger.streams("slot:"):
        prefix, worktree, branch = json.loads(slot.removeprefix("slot:"))
        if prefix != project.prefix:
            continue
        pointers = ledger.read(slot)[0 if past else -1 :]
        for stream in dict.fromkeys(pointer.data["stream"] for pointer in reversed(pointers)):
            journal = _load(ledger, stream)
            if journal.run.branch == branch:
                yield worktree, journal


def slot_mark(project: Project, branch: str | None) -> Mark:
    return streams.mark_of(ledger_of(project).last(_slot(project, branch)))


def open_stream(project: Project, started: Started) -> str:
    stream = streams.stream_name("run", started.id)
    ledger_of(project).append(
        stream, started.KIND, started.model_dump(), only_after=streams.BEGINNING
    )
    return stream


def occupy_slot(project: Project, branch: str | None, stream: str, seen: Mark) -> None:
    """Make a run the branch's own, unless another was put there since `seen`."""
    ledger_of(project).append(_slot(project, branch), "run", {"stream": stream}, only_after=seen)


def _slot(project: Project, branch: str | None) -> str:
    assert project.repository
    return streams.stream_name("slot", project.prefix, project.repository.worktree_name, branch)


def _load(ledger: Ledger, stream: str) -> Journal:
    """A server folds only the events that are new to it.

    If the file changed without any, that may be damage, so a run of usual size is read again.
    """
    key, version = (ledger.folder, stream), signature_of(ledger.folder / FILE_NAME)
    known, known_version = _remembered.get(key, (None, None))
    try:
        records = ledger.read(stream, known.mark) if known else []
    except LedgerDamaged:  # Or replaced by an intact one; reading it whole will tell.
        known, records = None, []
    if known and not records and (version == known_version or known.mark.position > _MOST_REREAD):
        return known
    if not records:
        known, records = None, ledger.read(stream)
    run = fold(_entries(ledger, records), known.run if known else None)
    if run is None:
        raise LedgerDamaged(ledger.folder, f"{stream} has no beginning")
    if len(_remembered) >= _MOST_REMEMBERED:
        _remembered.clear()
    journal = Journal(ledger, stream, run, streams.mark_of(records[-1]))
    _remembered[key] = (journal, version)
    return journal


def _entries(ledger: Ledger, records: list[Record]) -> list[TimedEvent]:
    try:
        return [TimedEvent(r.at, EVENTS[r.kind].model_validate(r.data)) for r in records]
    except (KeyError, ValidationError):  # The chain is whole, so this is no accident.
        raise LedgerTooNew(ledger.folder, "it holds an event that this version lacks") from None
