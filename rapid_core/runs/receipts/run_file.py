"""The run file: how an unfinished run travels with its branch.

Anyone can write it. So it may ask for more, as a rejection does, but only its signed decisions
can grant anything.
"""

import json
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import ValidationError

from rapid_core.runs.approvals.statements import Decision, Stored, WorkMode
from rapid_core.runs.events import Rejected
from rapid_core.runs.receipts.receipt import Unreadable, misplaced_statements
from rapid_core.workspace.project import RUNS_FOLDER


class RunFile(Stored):
    format: Literal[1, 2]
    run: str
    change: str
    mode: WorkMode
    decisions: list[Decision]
    """Those before the final approval, which goes into the receipt."""
    rejections: list[Rejected]

    @classmethod
    def of(
        cls,
        run: str,
        change: str,
        mode: WorkMode,
        decisions: list[Decision],
        rejections: list[Rejected],
    ) -> Self:
        """In the oldest format that can hold it. Format 2 added comments."""
        return cls(
            format=2 if any(rejection.comments for rejection in rejections) else 1,
            run=run,
            change=change,
            mode=mode,
            decisions=decisions,
            rejections=rejections,
        )

    @property
    def withdrawn(self) -> set[str]:
        return {identity for rejection in self.rejections for identity in rejection.withdraws}


def run_file_path(run_id: str) -> str:
    return f"{RUNS_FOLDER}/{run_id}.json"


def parse_run_file(content: bytes | None, path: str, prefix: str) -> RunFile:
    try:
        file = RunFile.model_validate(json.loads(content or b""))
    except (ValidationError, ValueError, RecursionError):
        raise Unreadable("it was edited or damaged, or needs a newer Rapid") from None
    if reason := next(_inconsistencies(file, path, prefix), None):
        raise Unreadable(reason)
    return file


def _inconsistencies(file: RunFile, path: str, prefix: str) -> Iterator[str]:
    if path != run_file_path(file.run):
        yield "it is a renamed copy"
    if any(decision.subject.kind in ("final", "countersignature") for decision in file.decisions):
        yield "it was edited: a final approval belongs in a receipt"
    if any(rejection.copies for rejection in file.rejections):
        yield "it was edited: it names copies, which stay in their clone"
    yield from misplaced_statements(file.decisions, prefix, file.change, file.run)
