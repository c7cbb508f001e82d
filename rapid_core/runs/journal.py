"""Runs in the ledger.

Each run is one stream. Each project, worktree and branch has a further stream, its slot, whose
last event names the run that is there.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from rapid_core.errors import RapidError, Refused
from rapid_core.ledger import streams
from rapid_core.ledger.database import FILE_NAME, LedgerDamaged, LedgerTooNew
from rapid_core.ledger.streams import Ledger, Mark, Record, ledger_of
from rapid_core.runs.events import EVENTS, Event, Started
from rapid_core.runs.state import Run, TimedEvent, fold
from rapid_core.workspace import git
from rapid_core.workspace.identity import Signature, signature_of
from rapid_core.workspace.project import Project, Repository

_MOST_REMEMBERED = 64
_MOST_REREAD = 1000
_remembered: dict[tuple[Path, str], tuple["Journal", Signature | None]] = {}


@dataclass(frozen=True)
class Journal:
    """A run as it stood at `mark`."""

    ledger: Ledger
    stream: str
    run: Run
    mark: Mark

    def record(self, event: Event) -> None:
        self.ledger.append(self.stream, event.KIND, event.model_dump())

    def record_if_unchanged(self, event: Event) -> None:
        """For an event that is only right while nothing else has happened."""
        self.ledger.append(self.stream, event.KIND, event.model_dump(), only_after=self.mark)

    def history(self) -> list[TimedEvent]:
        return _entries(self.ledger, self.ledger.read(self.stream))


def current_journal(project: Project) -> Journal | None:
    """The latest run of this project, worktree and branch, whether or not it is active."""
    ledger = ledger_of(project)
    if project.repository is None or not ledger.folder.exists():
        return None
    branch = git.branch(project.repository)
    pointer = ledger.last(_slot(project, branch))
    journal = pointer and _load(ledger, pointer.data["stream"])
    return journal if journal and journal.run.branch == branch else None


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
    """This branch's latest run, active or not."""
    require_repository(project)
    journal = current_journal(project)
    if journal is None:
        raise Refused("There is no run on this branch.", "Start one with `rapid start CHANGE`.")
    return journal


def require_active_run(project: Project) -> Journal:
    journal = require_run(project)
    if journal.run.state != "active":
        raise Refused(
            f"The run for {journal.run.change} is {journal.run.state}.",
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
