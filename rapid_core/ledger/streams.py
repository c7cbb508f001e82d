"""The ledger: named streams of events, each hash-chained so that damage shows."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rapid_core.errors import Refused
from rapid_core.ledger.database import FILE_NAME, LedgerDamaged, query, transaction
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Project


class Record(NamedTuple):
    """A stored event. `position` counts from 1 in its stream, and `body` is a JSON object."""

    position: int
    kind: str
    at: str
    body: str
    hash: str

    @property
    def data(self) -> Any:
        return json.loads(self.body)


class Mark(NamedTuple):
    """A place in a stream; by default, its beginning."""

    position: int = 0
    hash: str = ""


BEGINNING = Mark()


class ConcurrentWrite(Refused):
    """Another process wrote to the stream after the caller read it."""


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def read(self, stream: str, after: Mark = BEGINNING) -> list[Record]:
        """The events that follow a mark, verified. Reading writes nothing."""
        return query(self.folder, lambda database: self._read(database, stream, after)) or []

    def last(self, stream: str) -> Record | None:
        return query(self.folder, lambda database: self._last(database, stream))

    def version(self) -> Hashable:
        """Differs after any event is recorded, without opening the ledger."""
        return signature_of(self.folder / FILE_NAME)

    def streams(self, prefix: str = "") -> list[str]:
        names = query(self.folder, lambda db: db.execute("SELECT stream FROM heads").fetchall())
        return sorted(name for (name,) in names or [] if str(name).startswith(prefix))

    def append(
        self, stream: str, kind: str, data: Mapping[str, Any], *, only_after: Mark | None = None
    ) -> Record:
        """Store an event durably; with `only_after`, only if the stream still ends there."""
        body = json.dumps(data, sort_keys=True, separators=(",", ":"))
        with transaction(self.folder) as database:
            last = self._last(database, stream)
            head = mark_of(last)
            if only_after not in (None, head):
                raise ConcurrentWrite("Another process changed the run just now.", "Try again.")
            record = next_record(stream, head, kind, now(), body)
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (stream, *record))
            database.execute("REPLACE INTO heads VALUES (?, ?, ?)", (stream, *mark_of(record)))
        return record

    def verify(self) -> int:
        """Check the file and every chain, and count the events."""

        def count(database: sqlite3.Connection) -> int:
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise LedgerDamaged(self.folder, verdict)
            names = database.execute("SELECT stream FROM heads UNION SELECT stream FROM events")
            return sum(len(self._read(database, n, BEGINNING)) for (n,) in names.fetchall())

        return query(self.folder, count) or 0

    def _last(self, database: sqlite3.Connection, stream: str) -> Record | None:
        earlier = database.execute(
            "SELECT position, hash FROM events WHERE stream = ? "
            "ORDER BY position DESC LIMIT 1 OFFSET 1",
            (stream,),
        ).fetchone()
        records = self._read(database, stream, Mark(*earlier) if earlier else BEGINNING)
        return records[-1] if records else None

    def _read(self, database: sqlite3.Connection, stream: str, mark: Mark) -> list[Record]:
        """The records after `mark`, checked against their chain and the stream's head."""
        rows = database.execute(
            "SELECT position, kind, at, data, hash FROM events "
            "WHERE stream = ? AND position > ? ORDER BY position",
            (stream, mark.position),
        )
        records = list(map(Record._make, rows))
        for record in records:
            if record != next_record(stream, mark, record.kind, record.at, record.body):
                detail = f"event {mark.position + 1} of {stream} is missing or altered"
                raise LedgerDamaged(self.folder, detail)
            mark = Mark(record.position, record.hash)
        head = database.execute("SELECT position, hash FROM heads WHERE stream = ?", (stream,))
        if mark != (head.fetchone() or BEGINNING):
            raise LedgerDamaged(self.folder, f"the end of {stream} is missing or altered")
        return records


def ledger_of(project: Project) -> Ledger:
    return Ledger(project.ledger_dir)


def stream_name(family: str, *parts: str | None) -> str:
    """One name for each combination of parts, whatever characters they hold."""
    return f"{family}:{json.dumps(parts, separators=(',', ':'))}"


def mark_of(record: Record | None) -> Mark:
    return Mark(record.position, record.hash) if record else BEGINNING


def next_record(stream: str, previous: Mark, kind: str, at: str, body: str) -> Record:
    """The record that follows `previous`, with the hash that chains the two."""
    position = previous.position + 1
    content = f"{previous.hash}\n{stream}\n{position}\n{kind}\n{at}\n{body}"
    return Record(position, kind, at, body, hashlib.sha256(content.encode()).hexdigest())


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
