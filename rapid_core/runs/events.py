"""What can happen in a run. Each model's `KIND` is its name in the ledger."""

from typing import Any, ClassVar

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from rapid_core.probe.report import ProbeReport
from rapid_core.runs.approvals import statements
from rapid_core.runs.approvals.statements import ApprovalKind, GateOutcome, Mode, Stored
from rapid_core.runs.comments import Comment

SEE_COMMENTS = "See the comments."
"""The reason of a rejection that was given only comments."""
Copies = dict[str, str | None]
"""For each path, where the content store keeps what it held; None for no file."""


class Event(Stored):
    KIND: ClassVar[str]


class Origin(Stored):
    """Where a run's work begins."""

    base: str | None
    targets: list[str]
    """The refs whose progress the base follows."""
    policy: dict[str, str | None]
    untracked: dict[str, str] = Field(default_factory=dict)
    """The entries of the files that were there, untracked, before it."""


class Started(Event):
    KIND = "started"
    id: str
    change: str
    mode: Mode
    branch: str | None
    origin: Origin
    arrived: bool = False
    """Whether it began in another checkout, and came here with its branch."""


class Reopened(Event):
    """If its receipt had reached the base, the run goes on with a new id and origin."""

    KIND = "reopened"
    id: str
    mode: Mode
    origin: Origin


class Moved(Event):
    """The run goes on on another branch, or from another base."""

    KIND = "moved"
    branch: str | None
    targets: list[str]
    base: str | None = None
    commits: list[str] | None = None
    """Those made for the run so far. Format 1 left them to the reflogs of its earlier branches."""
    passed_over: list[str] = Field(default_factory=list)
    """Those of them that the new base holds, and so keeps off the screen."""


class TasksSeen(Event):
    KIND = "tasks_seen"
    titles: list[str]


class Checked(Event):
    KIND = "checked"
    snapshot: str
    gates: list[GateOutcome]


class SignedOff(Event):
    """A sign-off was run, whatever its result. Whether it counts is for the gates' verdicts."""

    KIND = "signoff"
    snapshot: str
    steady: bool
    """Whether the content stayed the same throughout."""
    gates: list[GateOutcome]
    probe: ProbeReport | None = None
    policy: str | None = None
    """This and `problems` are of format 1, whose ledger held the sign-off's results."""
    problems: list[dict[str, Any]] = Field(default_factory=list)


class Reproduced(Event):
    KIND = "reproduced"
    snapshot: str
    tests: list[str]


class TaskDone(Event):
    KIND = "task_done"
    task: str
    title: str
    snapshot: str
    gates: list[GateOutcome]


class Attached(Event):
    KIND = "attached"
    snapshot: str
    attachment: statements.Attachment


class Decided(Event):
    KIND = "decided"
    decision: statements.Decision
    copies: Copies
    tasks: list[str]


class Rejected(Event):
    KIND = "rejected"
    approval: ApprovalKind
    by: str
    reason: str
    subject: str
    """A digest of what was rejected, and of the task list."""
    copies: Copies
    withdraws: list[str] = Field(default_factory=list)
    """The ids of the approvals that it revokes."""
    comments: list[Comment] = Field(default_factory=list)

    @model_serializer(mode="wrap")
    def _as_stored(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Without comments it has no such key, so that an older rejection keeps its id."""
        return {key: value for key, value in serialise(self).items() if value or key != "comments"}

    @property
    def id(self) -> str:
        """The same in every clone."""
        return statements.digest(self.model_dump(exclude={"copies"}))


class Finished(Event):
    KIND = "finished"
    verdict: str
    snapshot: str
    receipt: str
    """Where the content store keeps a copy."""


class Aborted(Event):
    KIND = "aborted"
    by: str
    reason: str | None


EVENTS: dict[str, type[Event]] = {event.KIND: event for event in Event.__subclasses__()}
