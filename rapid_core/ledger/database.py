"""Opening the ledger's SQLite file, and naming what can go wrong with it.

An agent in a container and a person on its host may share the file, but neither memory nor the
kernel's locks. So there is no write-ahead log, writers take turns by making a file, and a reader
checks afterwards that none wrote meanwhile.
"""

import contextlib
import errno
import re
import shlex
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import TypeVar

from rapid_core.errors import RapidError
from rapid_core.workspace.files import stored_size, sync_folder
from rapid_core.workspace.identity import signature_of

FORMAT_VERSION = 1
FILE_NAME = "events.sqlite"

_SCHEMA = f"""
CREATE TABLE events (
    stream TEXT NOT NULL, position INTEGER NOT NULL, kind TEXT NOT NULL, at TEXT NOT NULL,
    data TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (stream, position)
);
CREATE TABLE heads (stream TEXT PRIMARY KEY, position INTEGER NOT NULL, hash TEXT NOT NULL);
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append-only'); END;
PRAGMA user_version = {FORMAT_VERSION};
"""
_WAIT_SECONDS = 60
_ABANDONED_SECONDS = 20
_LOOKS, _POLL_SECONDS = 100, 0.01
# Closing a lock-free connection would drop the file locks that another thread's holds.
_one_connection = threading.RLock()
T = TypeVar("T")


class LedgerDamaged(RapidError):
    def __init__(self, folder: Path, detail: str) -> None:
        aside = f"{folder}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
        super().__init__(
            f"The ledger in {folder} is damaged: {detail}.",
            "Restore that folder from a backup, or set it aside and start the run again; your "
            f"files and receipts are unaffected: {shlex.join(['mv', str(folder), aside])}",
        )


class LedgerTooNew(RapidError):
    def __init__(self, folder: Path, detail: str) -> None:
        super().__init__(
            f"The ledger in {folder} was written by a newer Rapid: {detail}.",
            "Upgrade Rapid. The ledger has not been changed.",
        )


def query(folder: Path, read: Callable[[sqlite3.Connection], T]) -> T | None:
    """Run `read` on one consistent state of the ledger; None if there is no ledger yet."""
    if not folder.exists():
        return None
    file = folder / FILE_NAME
    for _ in range(_LOOKS):
        if before := _settled_version(file):
            try:
                # So SQLite reads without creating, locking or writing any file.
                with _open(folder, "mode=ro&immutable=1", "BEGIN") as database:
                    result = read(database)
                if _settled_version(file) == before:
                    return result
            except RapidError:
                if _settled_version(file) == before:
                    raise
        time.sleep(_POLL_SECONDS)
    with transaction(folder) as database:  # A writer has died. Any write clears what it left.
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        return read(database)


@contextlib.contextmanager
def transaction(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the ledger for one writer. What was written is on disk when the block ends."""
    if not folder.exists():
        _create(folder)
    with _turn(folder), _open(folder, "mode=rw", "BEGIN IMMEDIATE") as database:
        yield database
        database.execute("COMMIT")
        # This converts the first release's ledger, unless that release has it open.
        with contextlib.suppress(sqlite3.OperationalError):
            database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


def _settled_version(file: Path) -> Hashable:
    """Differs after any write. None while one is under way."""
    version = (signature_of(file),)
    return None if stored_size(f"{file}-journal") or stored_size(f"{file}-wal") else version


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Keep other writers out. One on another system counts as dead if it holds on for long."""
    from filelock import SoftFileLock, Timeout  # Slow to import, and most commands only read.

    file = folder / "writer.lock"
    lock = SoftFileLock(file, _ABANDONED_SECONDS, poll_interval=_POLL_SECONDS)
    while not lock.is_locked:
        holder = signature_of(file)
        try:
            lock.acquire()
        except Timeout:
            if signature_of(file) == holder:
                file.unlink(missing_ok=True)
        except OSError as error:
            remedy = _NO_ROOM if error.errno in (errno.ENOSPC, errno.EDQUOT) else _NO_ACCESS
            raise _unusable(folder, error.strerror, remedy) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def _open(folder: Path, options: str, begin: str) -> Iterator[sqlite3.Connection]:
    file = folder / FILE_NAME
    if not file.exists():
        raise LedgerDamaged(folder, f"{FILE_NAME} is missing")
    # SQLite takes no host in a URI, which a Windows share has: it goes in the path.
    uri = re.sub(r"^file://(?!/)", "file:////", f"{file.as_uri()}?{options}")
    with (
        _one_connection,
        _translate_errors(folder),
        contextlib.closing(
            sqlite3.connect(uri, uri=True, timeout=_WAIT_SECONDS, isolation_level=None)
        ) as database,
    ):
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA fullfsync = ON")  # On macOS, fsync alone stops at the drive.
        database.execute(begin)
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise LedgerTooNew(folder, f"its format is {version}, and this reads {FORMAT_VERSION}")
        if version != FORMAT_VERSION:
            raise LedgerDamaged(folder, "it has no format version")
        yield database


def _create(folder: Path) -> None:
    """Create the ledger elsewhere and move it in, so that an empty one can only mean damage."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, _translate_errors(folder):
        staged = Path(scratch, folder.name)
        staged.mkdir()
        with contextlib.closing(sqlite3.connect(staged / FILE_NAME)) as database:
            database.executescript(_SCHEMA)
        try:
            staged.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process got there first.
                raise
    sync_folder(folder.parent)


@contextlib.contextmanager
def _translate_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if remedy is None:
            raise LedgerDamaged(folder, str(error)) from None
        raise _unusable(folder, error, remedy) from None
    except UnicodeDecodeError:  # SQLite quoted the damaged bytes in its own message.
        raise LedgerDamaged(folder, "its schema is unreadable") from None


def _unusable(folder: Path, why: object, remedy: str) -> RapidError:
    return RapidError(f"The ledger in {folder} cannot be used: {why}.", remedy)


_NO_ROOM = "Free some space on that disk, or check the disk, then try again. Nothing was lost."
_NO_ACCESS = "Make that folder and its files writable for your user, then try again."
_IN_USE = "Another Rapid process is holding it; let that end, then try again."
_REMEDIES = {
    sqlite3.SQLITE_FULL: _NO_ROOM,
    sqlite3.SQLITE_IOERR: _NO_ROOM,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_PERM: _NO_ACCESS,
    sqlite3.SQLITE_BUSY: _IN_USE,
    sqlite3.SQLITE_PROTOCOL: _IN_USE,
}
