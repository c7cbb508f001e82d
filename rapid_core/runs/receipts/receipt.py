"""Receipts: the decisions on a piece of work, in a file that travels with the code.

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

from pydantic import Field, ValidationError

from rapid_core.runs.approvals.statements import (
    NO_SIGNOFF,
    STATEMENT_VERSION,
    Countersignature,
    Decision,
    Final,
    Stored,
    Waiver,
    WorkMode,
    digest,
)
from rapid_core.workspace.project import RECEIPTS_FOLDER

LARGEST_RECEIPT = 64_000_000
Verdict = Literal["PASS", "PASS_WITH_WAIVERS", "APPROVED"]
"""`APPROVED` claims nothing of the gates: there was no sign-off."""


class Unreadable(Exception):
    """The file is not a receipt that this version can read."""


class Receipt(Stored):
    format: int
    """The highest version among its statements."""
    run: str
    change: str
    mode: WorkMode
    verdict: Verdict
    decisions: list[Decision]
    """The final approval comes last."""
    countersignatures: list[Decision] = Field(default_factory=list, exclude_if=lambda it: not it)

    @property
    def digest(self) -> str:
        return digest([decision.id for decision in self.decisions])

    @property
    def has_spec(self) -> bool:
        return self.mode in ("feature", "bugfix")

    @property
    def final(self) -> Final:
        return self.decisions[-1].final

    def of_kind(self, kind: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.subject.kind == kind]

    def approved(self, kind: Literal["policy", "protected"]) -> list[Mapping[str, str | None]]:
        """The fingerprints that its approvals of a kind name. That of a diff stands for both."""
        shown = self.decisions[-1].evidence(kind) if self.mode == "diff" else []
        named = [entry["files"] for entry in shown if isinstance(entry.get("files"), dict)]
        return [*(decision.files for decision in self.of_kind(kind)), *named]

    def approves_deltas(self, deltas: Mapping[str, str]) -> bool:
        """`deltas` are the entries in a change's specs/. A chore's spec was never approved."""
        files = self.final.work.change_files.items()
        own = {name.removeprefix("specs/"): e for name, e in files if name.startswith("specs/")}
        return self.has_spec and own == deltas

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
    verdict: Verdict = "PASS_WITH_WAIVERS" if waived else "PASS"
    return Receipt(
        format=max(decision.statement.version for decision in (*others, final)),
        run=final.statement.run,
        change=final.statement.change,
        mode=final.statement.mode,
        verdict="APPROVED" if final.evidence(NO_SIGNOFF) else verdict,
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
    """Ways in which a receipt is not what Rapid wrote for these decisions."""
    *others, final = receipt.decisions
    yield from misplaced_statements(
        receipt.decisions, prefix, final.statement.change, final.statement.run
    )
    if receipt.model_copy(update={"countersignatures": []}) != receipt_for(others, final):
        yield "it was edited: its summary is not what its statements say"
    if path != receipt_path(final.statement.run):
        yield f"it is a renamed copy, reused from run {final.statement.run}"
    specs = [decision.files for decision in receipt.of_kind("spec")]
    if receipt.has_spec and specs != [receipt.final.work.spec]:
        yield "it lacks an approval of the spec that the work was approved with"
    waivers = receipt.of_kind("waiver")
    if not all(waiver.is_waiver_for(final) for waiver in waivers):
        yield "it holds a waiver that was given for other work"
    if not set(receipt.final.waivers) <= {waiver.id for waiver in waivers}:
        yield "it was edited: a waiver was taken out"
    if receipt.of_kind("countersignature"):
        yield "it was edited: a countersignature is among its decisions"
    for decision in receipt.countersignatures:
        subject, statement = decision.subject, decision.statement
        named = subject.receipts if isinstance(subject, Countersignature) else {}
        if not _is_unedited(decision):
            yield "a countersignature's statement was edited"
        elif statement.project != prefix or named.get(receipt.run) != receipt.digest:
            yield "it holds a countersignature that was given for other work"


def misplaced_statements(
    decisions: Iterable[Decision], prefix: str, change: str, run: str
) -> Iterator[str]:
    """Ways in which decisions are not this run's. A spec's approval outlasts a run."""
    for decision in decisions:
        statement, kind = decision.statement, decision.subject.kind
        if not _is_unedited(decision):
            yield f"its {kind} statement was edited"
        elif (statement.project, statement.change) != (prefix, change):
            yield f"its {kind} statement is for another project or change"
        elif kind != "spec" and statement.run != run:
            yield f"its {kind} statement is from another run"


def _is_unedited(decision: Decision) -> bool:
    return hashlib.sha256(decision.statement.encode()).hexdigest() == decision.id


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated key would let a reviewer read one value while Rapid reads another."""
    if len(unique := dict(pairs)) != len(pairs):
        raise ValueError("repeated key")
    return unique
