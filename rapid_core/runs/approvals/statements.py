"""What a person decides on and signs. These models are part of the ledger and receipt formats."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, cast

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from rapid_core.gates.results import GateResult, Status, TestCounts
from rapid_core.workspace.files import with_line_feeds

Mode = Literal["feature", "bugfix", "chore"]
WorkMode = Mode | Literal["diff"]
"""A run's mode, or `diff` for a branch that is approved without a run."""
ApprovalKind = Literal["spec", "final", "policy", "protected"]
Evidence = dict[str, Any]
"""Something that the person was shown. It has a `kind`, and whatever keys that kind needs."""

STATEMENT_VERSION = 2
REPRODUCE = "reproduce"
"""The name under which a bugfix's failing test is waived."""
NO_SIGNOFF = "no-signoff"
"""The kind of evidence that says that the gates were left to `rapid verify`."""


class Stored(BaseModel):
    """A part of a stored format. Unknown keys are refused, so that one value has one encoding."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Files(Stored):
    """Content by name: each file's fingerprint, or None where it must not exist."""

    kind: Literal["spec", "policy", "protected"]
    files: dict[str, str | None]


class Work(Stored):
    """All that a run changed. An entry is git's `MODE ID`, or None for no file."""

    spec: dict[str, str | None]
    change_files: dict[str, str]
    """The change's folder, by names inside it, so that archiving it alters nothing."""
    paths: dict[str, tuple[str | None, str | None]]
    """Every other path that differs from the base, before and after."""


class GateOutcome(Stored):
    name: str
    status: str
    known: int
    tests: tuple[int, int] | None
    """How many tests it reported, and how many of them were skipped."""

    def as_result(self) -> GateResult:
        tests = self.tests and TestCounts(*self.tests)
        return GateResult(self.name, cast(Status, self.status), known=self.known, tests=tests)


class Attachment(Stored):
    name: str
    sha256: str
    size: int
    task: str | None
    note: str | None


class Final(Stored):
    kind: Literal["final"]
    work: Work
    base: str | None
    snapshot: str
    gates: list[GateOutcome]
    attachments: list[Attachment]
    waivers: list[str]
    """The ids of the waivers that the person saw."""
    includes: list[str]
    """Earlier runs on this branch, whose changes are part of this work."""


class Waiver(Stored):
    kind: Literal["waiver"]
    gate: str
    snapshot: str
    follows: str | None
    """The id of the final approval that held, if it was given first."""


class Countersignature(Stored):
    """A further person's approval of a branch as its receipts have it."""

    kind: Literal["countersignature"]
    receipts: dict[str, str]
    """For each run, the digest of its decisions."""


Subject = Files | Final | Waiver | Countersignature


class Statement(Stored):
    """What is signed. New facts go into `evidence`, where a reader passes over unknown kinds."""

    version: int = 1
    project: str
    run: str
    change: str
    mode: WorkMode
    by: str
    at: str
    reason: str | None
    subject: Annotated[Subject, Field(discriminator="kind")]
    evidence: list[Evidence] = Field(default_factory=list)

    @model_serializer(mode="wrap")
    def _as_signed(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Version 1 had neither key, and its signatures are of the bytes without them."""
        absent = ("version", "evidence") if self.version == 1 else ()
        return {key: value for key, value in serialise(self).items() if key not in absent}

    def encode(self) -> bytes:
        """The bytes that are signed."""
        return canonical(self.model_dump())


class Decision(Stored):
    """An approval, a waiver or a countersignature."""

    id: str
    """The SHA-256 of the encoded statement."""
    statement: Statement
    signer: str | None
    signature: str | None

    @property
    def subject(self) -> Subject:
        return self.statement.subject

    @property
    def files(self) -> Mapping[str, str | None]:
        return self.subject.files if isinstance(self.subject, Files) else {}

    @property
    def final(self) -> Final:
        assert isinstance(self.subject, Final)
        return self.subject

    @property
    def waiver(self) -> Waiver:
        assert isinstance(self.subject, Waiver)
        return self.subject

    @property
    def countersignature(self) -> Countersignature:
        assert isinstance(self.subject, Countersignature)
        return self.subject

    @property
    def answers(self) -> list[str]:
        """The ids of the rejections that were known when it was made."""
        return [str(entry.get("id")) for entry in self.evidence("rejection")]

    @property
    def author(self) -> str:
        return self.signer or self.statement.by

    def evidence(self, kind: str) -> list[Evidence]:
        return [entry for entry in self.statement.evidence if entry.get("kind") == kind]

    def is_waiver_for(self, final: "Decision") -> bool:
        """Whether this waiver was given for the work that a final approval covers."""
        return self.id in final.final.waivers or self.waiver.follows == final.id


def fingerprints(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {
        name: None if content is None else hashlib.sha256(with_line_feeds(content)).hexdigest()
        for name, content in files.items()
    }


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
