import contextlib
import os
import sqlite3
import subprocess
import sys

import pytest

from rapid_core.ledger.contents import Contents
from rapid_core.ledger.database import LedgerDamaged, LedgerTooNew
from rapid_core.ledger.streams import ConcurrentWrite, Ledger, mark_of, next_record


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "a folder #1" / "ledger")
    for number in range(3):
        ledger.append("s", "counted", {"number": number})
    return ledger


def tamper(ledger, statement):
    with contextlib.closing(sqlite3.connect(ledger.folder / "events.sqlite")) as database:
        database.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {statement}")


def test_events_come_back_in_order_and_by_stream(ledger):
    ledger.append("other", "noted", {"text": "'); DROP TABLE events; -- \udcff"})
    first, *rest = ledger.read("s")
    assert [record.data["number"] for record in (first, *rest)] == [0, 1, 2]
    assert ledger.read("s", after=mark_of(first)) == rest
    assert ledger.last("other").data == {"text": "'); DROP TABLE events; -- \udcff"}
    assert (ledger.streams(), ledger.verify()) == (["other", "s"], 4)


def test_reading_writes_nothing(ledger, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    before = files()
    assert len(ledger.read("s")) == 3
    assert Ledger(tmp_path / "absent").read("s") == []
    assert files() == before


def test_a_conditional_append_notices_another_writer(ledger):
    mark = mark_of(ledger.last("s"))
    ledger.append("s", "counted", {}, only_after=mark)
    with pytest.raises(ConcurrentWrite):
        ledger.append("s", "counted", {}, only_after=mark)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET data = '{}' WHERE position = 2",
        "DELETE FROM events WHERE position = 1",
        "DELETE FROM events WHERE position = 3",
        "DELETE FROM events",
        "DELETE FROM heads",
        "DROP TABLE heads",
    ],
)
def test_tampering_is_damage(ledger, statement):
    tamper(ledger, statement)
    with pytest.raises(LedgerDamaged):
        ledger.read("s")


@pytest.mark.parametrize("keep", [0, 50, 4096, None])
def test_a_cut_or_missing_file_is_damage_and_is_kept(ledger, keep):
    file = ledger.folder / "events.sqlite"
    remains = file.read_bytes()[:keep]
    file.unlink() if keep is None else file.write_bytes(remains)
    for use in (lambda: ledger.last("s"), lambda: ledger.append("s", "counted", {})):
        with pytest.raises(LedgerDamaged, match="mv "):
            use()
    assert keep is None or file.read_bytes() == remains


def test_a_newer_format_is_reported_as_that(ledger):
    tamper(ledger, "PRAGMA user_version = 2")
    with pytest.raises(LedgerTooNew, match="Upgrade"):
        ledger.last("s")


WRITER = """
import sys
from pathlib import Path
from rapid_core.ledger.streams import Ledger
ledger = Ledger(Path(sys.argv[1]))
for number in range(15):
    record = ledger.append("s", "counted", {"writer": sys.argv[2], "number": number})
    assert record in ledger.read("s")
"""
# As in a virtual machine that shares the folder: another host, whose locks nobody else sees.
ANOTHER_SYSTEM = """
import os, socket, sqlite3
socket.gethostname = lambda: f"host-{os.getpid()}"
connect = sqlite3.connect
sqlite3.connect = lambda name, **given: connect(f"{name}&nolock=1" if given else name, **given)
"""
DYING_WRITER = """
import os, sys
from pathlib import Path
from rapid_core.ledger.database import transaction
with transaction(Path(sys.argv[1])) as database:
    database.execute("PRAGMA cache_size = 1")
    for number in range(int(sys.argv[2])):
        database.execute("INSERT INTO heads VALUES (?, 0, ?)", (number, "x" * 9000))
    os._exit(0)
"""


@pytest.mark.parametrize("prelude", ["", ANOTHER_SYSTEM], ids=["one system", "a system each"])
def test_eight_writers_lose_nothing(tmp_path, prelude):
    argv = [sys.executable, "-c", prelude + WRITER, tmp_path / "ledger"]
    writers = [subprocess.Popen([*argv, str(writer)]) for writer in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    ledger = Ledger(tmp_path / "ledger")
    assert len({record.body for record in ledger.read("s")}) == ledger.verify() == 8 * 15


@pytest.mark.parametrize("prelude", ["", ANOTHER_SYSTEM], ids=["here", "on another system"])
@pytest.mark.parametrize("rows", [1, 50], ids=["before the file changed", "after"])
def test_a_writer_that_died_leaves_nothing_behind(ledger, monkeypatch, prelude, rows):
    monkeypatch.setattr("rapid_core.ledger.database._ABANDONED_SECONDS", 0.2 if prelude else 600)
    subprocess.run([sys.executable, "-c", prelude + DYING_WRITER, ledger.folder, str(rows)])
    assert {"events.sqlite-journal", "writer.lock"} <= set(os.listdir(ledger.folder))
    assert len(ledger.read("s")) == ledger.verify() == 3
    assert not list(ledger.folder.glob("*-journal"))
    assert ledger.append("s", "counted", {}).position == 4


@pytest.mark.parametrize("ending", ["database.close()", "os._exit(0)"])
def test_a_ledger_with_a_write_ahead_log_is_read_whole_and_then_converted(ledger, ending):
    last = next_record("s", mark_of(ledger.last("s")), "counted", "now", "{}")
    file = ledger.folder / "events.sqlite"
    first_release = f"""
import os, sqlite3
database = sqlite3.connect({str(file)!r}, isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("INSERT INTO events VALUES ('s', ?, ?, ?, ?, ?)", {tuple(last)})
database.execute("REPLACE INTO heads VALUES ('s', ?, ?)", {tuple(mark_of(last))})
{ending}
"""
    subprocess.run([sys.executable, "-c", first_release], check=True)
    assert ledger.read("s")[3:] == [last]
    ledger.append("s", "counted", {})
    assert ledger.verify() == 5
    assert file.read_bytes()[18:20] == b"\1\1"  # With a write-ahead log, these are 2.


def test_a_damaged_copy_is_never_returned_and_heals(tmp_path):
    contents = Contents(tmp_path)
    digest = contents.put(b"one")
    contents.path(digest).write_bytes(b"two")
    assert contents.get(digest) is None
    assert contents.get(contents.put(b"one")) == b"one"
