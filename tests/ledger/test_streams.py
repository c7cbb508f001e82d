import contextlib
import sqlite3
import subprocess
import sys

import pytest

from rapid_core.ledger.contents import Contents
from rapid_core.ledger.database import LedgerDamaged, LedgerTooNew
from rapid_core.ledger.streams import ConcurrentWrite, Ledger, mark_of


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "a folder?" / "ledger")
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


def test_sixteen_writers_lose_nothing(tmp_path):
    script = """
import sys
from pathlib import Path
from rapid_core.ledger.streams import Ledger
ledger = Ledger(Path(sys.argv[1]))
for number in range(15):
    record = ledger.append("s", "counted", {"writer": sys.argv[2], "number": number})
    assert record in ledger.read("s")
"""
    argv = [sys.executable, "-c", script, tmp_path / "ledger"]
    writers = [subprocess.Popen([*argv, str(writer)]) for writer in range(16)]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert len({record.body for record in Ledger(tmp_path / "ledger").read("s")}) == 16 * 15


def test_a_damaged_copy_is_never_returned_and_heals(tmp_path):
    contents = Contents(tmp_path)
    digest = contents.put(b"one")
    contents.path(digest).write_bytes(b"two")
    assert contents.get(digest) is None
    assert contents.get(contents.put(b"one")) == b"one"
