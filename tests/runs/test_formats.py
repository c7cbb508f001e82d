"""What format 1 stored opens whole, and no edit of a receipt goes unnoticed.

RAPID_FUZZ_EXAMPLES lengthens the fuzzing.
"""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from rapid_core.guard.outcome.change_log import outstanding_changes
from rapid_core.ledger.streams import Ledger
from rapid_core.runs.approvals.signing import is_signed_by
from rapid_core.runs.events import EVENTS
from rapid_core.runs.receipts.receipt import (
    Unreadable,
    inconsistencies,
    parse_receipt,
    receipt_path,
)
from rapid_core.workspace.project import find_project
from tests.runs.shop import CHANGE, SPEC_FILE

FORMAT_1 = Path(__file__).parent / "fixtures/format-1"
RECEIPT = (FORMAT_1 / "receipt.json").read_bytes()
SIGNERS = (FORMAT_1 / "allowed_signers").read_bytes()
PATH = receipt_path(json.loads(RECEIPT)["run"])
ODD_VALUES = [None, True, 0, 1.0, -1, 10**400, "", "\0", "\udc80", "-f", [], [[]], {}, {"kind": 1}]
needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


@pytest.fixture
def old_ledger(shop):
    shop.write(".git/rapid/ledger/events.sqlite", (FORMAT_1 / "events.sqlite").read_bytes())
    return Ledger(shop.root / ".git/rapid/ledger")


def test_a_format_1_ledger_opens_whole(shop, old_ledger):
    logs = [shop.ok("log", name, "--json").json["events"] for name in (CHANGE, "abandoned")]
    events = [event for log in logs for event in log]
    assert {event["kind"] for event in events} == set(EVENTS)
    assert len(events) == sum(len(old_ledger.read(name)) for name in old_ledger.streams("run:"))
    assert old_ledger.verify() > len(events)
    guarded = {record.kind for record in old_ledger.read('protected:["",""]')}
    assert guarded == {"changed", "restoring", "back", "accepted"}
    shop.replace(SPEC_FILE, "their sum", "the sum")
    assert outstanding_changes(find_project(shop.root)) == []
    assert logs[0][-1]["summary"] == "Finished: PASS_WITH_WAIVERS"


def test_an_unknown_event_is_never_skipped(shop, old_ledger):
    (stream,) = old_ledger.streams(f'run:["{CHANGE}')
    old_ledger.append(stream, "revoked", {})
    result = shop.rapid("next")
    assert result.code == 2
    assert "newer Rapid" in result.err


def believed(content):
    try:
        receipt = parse_receipt(content)
    except Unreadable:
        return None
    sound = not list(inconsistencies(receipt, PATH, ""))
    return receipt if sound and all(is_signed_by(d, SIGNERS) for d in receipt.decisions) else None


@needs_ssh
def test_a_format_1_receipt_opens_whole_however_it_was_saved():
    receipt = believed(RECEIPT)
    assert receipt.encode() == RECEIPT
    kinds = [decision.subject.kind for decision in receipt.decisions]
    assert kinds == ["spec", "policy", "protected", "waiver", "final"]
    assert believed(b"\xef\xbb\xbf" + RECEIPT.replace(b"\n", b"\r\n").strip()) == receipt


def with_bytes_changed(dice):
    at = dice.randrange(len(RECEIPT))
    insert = dice.choice([b"", dice.randbytes(1), b"[" * 2000, RECEIPT[at - 40 : at]])
    return RECEIPT[:at] + insert + RECEIPT[at + dice.choice([0, 1, 1, 30]) :]


def with_a_value_changed(dice):
    data, places = json.loads(RECEIPT), []
    containers = [data]
    for container in containers:
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                containers.append(container[key])
    (container, key), (other, other_key) = dice.choice(places), dice.choice(places)
    if dice.random() < 0.2:
        del container[key]
    else:
        container[key] = dice.choice(
            [dice.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))]
        )
    return json.dumps(data).encode()


@needs_ssh
def test_no_edit_makes_a_receipt_claim_more():
    original, dice, refused = believed(RECEIPT), random.Random(0), 0
    signed = [decision.statement for decision in original.decisions]
    for _ in range(int(os.environ.get("RAPID_FUZZ_EXAMPLES", "400"))):
        receipt = believed(dice.choice([with_bytes_changed, with_a_value_changed])(dice))
        refused += receipt is None
        if receipt:
            assert (receipt.verdict, receipt.final) == (original.verdict, original.final)
            assert all(decision.statement in signed for decision in receipt.decisions)
    assert refused > 200
