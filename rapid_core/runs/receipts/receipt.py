"""Receipts: a finished run's decisions, in a file that travels with the code.

Anyone can write the file, so all of it is derived from the statements that people signed.
"""

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pydantic import ValidationError

from rapid_core.runs.approvals.statements import (
    STATEMENT_VERSION,
    Decision,
    Final,
    Mode,
    Stored,
    Waiver,
)
from rapid_core.workspace.project import RECEIPTS_FOLDER

LARGEST_RECEIPT = 64_000_000
Verdict = Literal["PASS", "PASS_WITH_WAIVERS"]


class Unreadable(Exception):
    """The file is not a receipt that this version can read."""


class Receipt(Stored):
    format: int
    """The highest version among its statements."""
    run: str
    change: str
    mode: Mode
    verdict: Verdict
    decisions: list[Decision]
    """The final approval comes last."""

    @property
    def final(self) -> Final:
        return self.decisions[-1].final

    def of_kind(self, kind: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.subject.kind == kind]

    def approves_deltas(self, deltas: Mapping[str, str]) -> bool:
        """`deltas` are the entries in a change's specs/. A chore's spec was never approved."""
        files = self.final.work.change_files.items()
        own = {name.removeprefix("specs/"): e for name, e in files if name.startswith("specs/")}
        return self.mode != "chore" and own == deltas

    def encode(self) -> bytes:
        return f"{json.dumps(self.model_dump(), indent=1)}\n".encode()


def new_run_id(change: str) -> str:
    return f"{id_prefix(change)}{time.strftime('%Y%m%d', time.gmtime())}-{os.urandom(4).hex()}"


def id_prefix(change: str) -> str:
    """How the id of each of a change's runs begins, so that its receipts are found by name."""
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', change).strip('-') or 'change'}-"


def receipt_path(run_id: str) -> str:
    return f"{RECEIPTS_FOLDER}/{run_id}.json"


def receipt_for(others: Sequence[Decision], final: Decision) -> Receipt:
    waived = any(isinstance(decision.subject, Waiver) for decision in others)
    return Receipt(
        format=max(decision.statement.version for decision in (*others, final)),
        run=final.statement.run,
        change=final.statement.change,
        mode=final.statement.mode,
        verdict="PASS_WITH_WAIVERS" if waived else "PASS",
        decisions=[*others, final],
    )


def parse_receipt(content: bytes) -> Receipt:
    try:
        data = json.loads(content, object_pairs_hook=_without_repeats)
        version = data.get("format") if isinstance(data, dict) else None
        if isinstance(version, int) and version > STATEMENT_VERSION:
            raise Unreadable(f"it has format {version}, which needs a newer Rapid")
        receipt = Receipt.model_validate(data)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise Unreadable(f"it was edited or damaged at `{where}`") from None
    except (ValueError, RecursionError):
        raise Unreadable("it was edited or damaged, and is not valid JSON") from None
    if json.dumps(receipt.model_dump(), sort_keys=True) != json.dumps(data, sort_keys=True):
        raise Unreadable("it was edited: a value has the wrong type")
    if not receipt.decisions or receipt.of_kind("final") != receipt.decisions[-1:]:
        raise Unreadable("it was edited: it must end with its one final approval")
    return receipt


def receipts_of(change: str, contents: Iterable[bytes | None]) -> list[Receipt]:
    """Those of these files that are readable receipts of a change."""
    receipts = []
    for content in filter(None, contents):
        with contextlib.suppress(Unreadable):
            receipts.append(parse_receipt(content))
    return [receipt for receipt in receipts if receipt.change == change]


def inconsistencies(receipt: Receipt, path: str, prefix: str) -> Iterator[str]:
    """Ways in which a receipt is not what `rapid finish` wrote for these decisions."""
    *others, final = receipt.decisions
    for decision in receipt.decisions:
        statement, kind = decision.statement, decision.subject.kind
        if hashlib.sha256(statement.encode()).hexdigest() != decision.id:
            yield f"its {kind} statement was edited"
        elif (statement.project, statement.change) != (prefix, final.statement.change):
            yield f"its {kind} statement is for another project or change"
        elif kind != "spec" and statement.run != final.statement.run:
            yield f"its {kind} statement is from another run"
    if receipt != receipt_for(others, final):
        yield "it was edited: its summary is not what its statements say"
    if path != receipt_path(final.statement.run):
        yield f"it is a renamed copy, reused from run {final.statement.run}"
    specs = [decision.files for decision in receipt.of_kind("spec")]
    if final.statement.mode != "chore" and specs != [receipt.final.work.spec]:
        yield "it lacks an approval of the spec that the work was approved with"
    waivers = receipt.of_kind("waiver")
    if not all(waiver.is_waiver_for(final) for waiver in waivers):
        yield "it holds a waiver that was given for other work"
    if not set(receipt.final.waivers) <= {waiver.id for waiver in waivers}:
        yield "it was edited: a waiver was taken out"


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated key would let a reviewer read one value while Rapid reads another."""
    if len(unique := dict(pairs)) != len(pairs):
        raise ValueError("repeated key")
    return unique
