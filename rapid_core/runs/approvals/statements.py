"""What a person decides on and signs. These models are part of the ledger and receipt formats."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Mode = Literal["feature", "bugfix", "chore"]
ApprovalKind = Literal["spec", "final", "policy", "protected"]
REPRODUCE = "reproduce"
"""The name under which a bugfix's failing test is waived."""


class Stored(BaseModel):
    """Every field is required and no other is allowed, so that one value has one encoding."""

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


Subject = Files | Final | Waiver


class Statement(Stored):
    project: str
    run: str
    change: str
    mode: Mode
    by: str
    at: str
    reason: str | None
    subject: Annotated[Subject, Field(discriminator="kind")]

    def encoded(self) -> bytes:
        """The bytes that are signed."""
        return canonical(self.model_dump())


class Decision(Stored):
    """An approval or a waiver."""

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
    def author(self) -> str:
        return self.signer or self.statement.by


def waiver_applies(waiver: Decision, final: Decision) -> bool:
    """Whether a waiver was given for the work that a final approval covers."""
    return waiver.id in final.final.waivers or waiver.waiver.follows == final.id


def fingerprints(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {
        name: None if content is None else hashlib.sha256(normalised(content)).hexdigest()
        for name, content in files.items()
    }


def normalised(content: bytes) -> bytes:
    """Text with CRLF as LF, so that every platform's checkout has the same fingerprint."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
