"""The JSON that every front end shows for a run."""

from typing import Literal, TypedDict


class RunView(TypedDict):
    id: str
    change: str
    mode: str
    state: Literal["active", "finished", "aborted"]
    verdict: str | None
    branch: str | None
    base: str | None
    started_at: str
    folder: str | None


class FindingView(TypedDict):
    gate: str
    rule: str
    severity: str
    path: str | None
    line: int | None
    column: int | None
    message: str


class TaskView(TypedDict):
    id: str
    title: str
    done: bool
    path: str
    line: int


class GateView(TypedDict):
    name: str
    status: str
    """A gate's status, or `not_run`."""
    stale: bool
    """The content has changed since, or only some files were checked."""
    findings: int
    known: int
    waived: bool


class ApprovalView(TypedDict):
    kind: str
    state: Literal["approved", "pending", "lapsed", "rejected", "upcoming"]
    by: str | None
    at: str | None
    signed: bool
    reason: str | None


class ActionView(TypedDict):
    kind: str
    instructions: str
    command: str | None
    task: TaskView | None
    approval: str | None
    findings: list[FindingView]
    feedback: list[str]
    """The reasons of the rejections that stand."""


class NextView(TypedDict):
    run: RunView | None
    action: ActionView


class StatusView(TypedDict):
    run: RunView | None
    tasks: list[TaskView]
    gates: list[GateView]
    approvals: list[ApprovalView]
    next: ActionView
