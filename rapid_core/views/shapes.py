"""The JSON of a project's status. A `label` is ready to show, and a `tone` chooses its colour."""

from typing import Any, Literal, TypedDict

Tone = Literal["good", "warning", "bad", "waiting", "outdated", "neutral"]
ApprovalState = Literal["approved", "pending", "lapsed", "rejected", "upcoming"]


class Labelled(TypedDict):
    label: str
    tone: Tone


class RunView(Labelled):
    id: str
    change: str
    mode: str
    state: Literal["active", "finished", "aborted"]
    verdict: str | None
    branch: str | None
    base: str | None
    started_at: str
    folder: str | None


class TaskView(TypedDict):
    id: str
    title: str
    done: bool
    path: str
    line: int


class GateView(Labelled):
    name: str
    status: str
    """A gate's status, or `not_run`."""
    blocks: bool
    """It failed on what is there now, and is not waived."""
    flaky: bool
    stale: bool
    """The content has changed since, or only some files were checked."""
    findings: int
    known: int
    waived: bool
    running: bool
    """It is running now. The other keys, bar the label and tone, are of its last result."""


class ApprovalView(Labelled):
    kind: str
    state: ApprovalState
    by: str | None
    at: str | None
    signed: bool
    reason: str | None


class CommentView(TypedDict):
    path: str
    line: int
    end_line: int
    side: str
    """`before` for lines of the earlier version, else `after`."""
    changed: bool
    """Its lines are no longer there."""
    quote: str
    text: str


class ActionView(Labelled):
    kind: str
    instructions: str
    command: str | None
    task: TaskView | None
    approval: str | None
    findings: list[dict[str, Any]]
    feedback: list[str]
    """The reasons of the rejections that stand."""
    comments: list[CommentView]
    """Theirs, on lines."""


class SummaryView(Labelled):
    """The whole status in one line, and two parts of that."""

    tasks: str
    failing: str


class NextView(TypedDict):
    run: RunView | None
    action: ActionView


class StatusView(TypedDict):
    run: RunView | None
    summary: SummaryView
    tasks: list[TaskView]
    gates: list[GateView]
    approvals: list[ApprovalView]
    next: ActionView


class WorktreeStatus(StatusView):
    directory: str
