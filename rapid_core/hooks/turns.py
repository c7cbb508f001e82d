"""The start of an agent's session, and the end of each of its turns.

A turn that changed nothing costs one snapshot, so whatever else is needed is imported late.
"""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from rapid_core.errors import RapidError
from rapid_core.gates.unseen import unseen_state
from rapid_core.hooks import feedback
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, ByAudience, FeedbackSection, compose
from rapid_core.hooks.sessions import SessionMemory
from rapid_core.workspace import git
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import commit_snapshot, take_snapshot, uses_git

if TYPE_CHECKING:
    from rapid_core.runs.next import Action

_WAITING = "await_approval"


def begin_session(context: HookContext) -> Reply:
    """Remember the content that the session begins with, and give the run's next step."""
    from rapid_core.config.models import load_config
    from rapid_core.gates.plan import select_gates
    from rapid_core.gates.request import CheckRequest

    project = context.project
    context.session.note_firing()
    if not context.event.mid_turn:  # What that turn changed is still to be checked.
        snapshot, scope = take_snapshot(project), ""
        with contextlib.suppress(RapidError, OSError):  # Reported below.
            scope = _state(project, _scope(project, snapshot)) if project.prefix else ""
        began = _state(project, snapshot)
        context.session.remember(SessionMemory(began, scope, ledger=_ledger_version(project)))
    notices: list[FeedbackSection] = []
    try:
        select_gates(load_config(project), CheckRequest(turn_end=True))
    except Exception as error:
        notices.append(feedback.error_section(error))
    action = None if notices else _next_action(project, notices)
    return Reply(
        advice=feedback.clip(_next_step(project, action)) if action else "",
        notice=compose(NEEDS_THE_PERSON, notices, _waiting(action)),
    )


def end_turn(context: HookContext) -> Reply:
    """Check what the turn changed. It is kept going only once, and only if the agent can edit."""
    project, event, memory = context.project, context.event, context.session.recall()
    snapshot = take_snapshot(project)
    state = _state(project, snapshot)
    unchanged = state in (memory.began, memory.stopped)
    if (unchanged and not event.blocked_before) or not _concerns(project, snapshot, memory):
        reply = _without_changes(project, memory)
    elif event.others_working:  # Its files may be half written. Its end starts another turn.
        return Reply(notice="Rapid will check this work when the background agent has finished.")
    else:
        reply = _judge(context, may_block=not (event.blocked_before or event.read_only))
        # Gates write ignored files. A tracked one that changed meanwhile is still to be checked.
        state = _state(project, replace(take_snapshot(project), records=snapshot.records))
    # Last, so that a hook which is killed on the way has not excused this content.
    now = memory._replace(stopped=state, ledger=_ledger_version(project))
    context.session.remember(now)
    return reply


def _state(project: Project, snapshot: Snapshot) -> str:
    """Identifies what gates may read: the snapshot's content, and the files that it leaves out."""
    return f"{snapshot.digest} {unseen_state(project, snapshot)}"


def _judge(context: HookContext, *, may_block: bool) -> Reply:
    from rapid_core.config.models import load_config
    from rapid_core.gates.request import CheckRequest

    try:
        results = context.check(load_config(context.project), CheckRequest(turn_end=True))
        shares = context.divide(results)
    except Exception as error:
        return feedback.error_reply(error)
    action = _next_action(context.project, shares.person)
    if not may_block:
        opening = "Rapid: the turn has ended, and these have not passed."
        return Reply(notice=compose(opening, [*shares.agent, *shares.person], _waiting(action)))
    # A step that the gates would refuse for the person's reasons is no work for the agent.
    has_work = action and action.kind != _WAITING and not _stuck(action, shares)
    step = [_next_step(context.project, action)] if action and has_work else []
    opening = f"Rapid found new problems. Fix them before you finish.{context.whereabouts}"
    return Reply(
        objection=compose(opening, shares.agent, step),
        notice=compose(NEEDS_THE_PERSON, shares.person, _waiting(action)),
    )


def _stuck(action: "Action", shares: ByAudience) -> bool:
    return action.kind in ("signoff", "fix") and bool(shares.person) and not shares.agent


def _without_changes(project: Project, memory: SessionMemory) -> Reply:
    """Say if the run now waits for the person, as after a sign-off, which changes no file."""
    if memory.ledger == _ledger_version(project):
        return Reply()
    notices: list[FeedbackSection] = []
    action = _next_action(project, notices)
    return Reply(notice=compose(NEEDS_THE_PERSON, notices, _waiting(action)))


def _concerns(project: Project, snapshot: Snapshot, memory: SessionMemory) -> bool:
    """Whether a project below the root has changed, since the session began or since HEAD."""
    if not (project.prefix and project.repository and uses_git(project)):
        return True
    now = _scope(project, snapshot)
    if memory.scope not in ("", _state(project, now)):
        return True
    head = commit_snapshot(project.repository, git.commit_id(project.repository, "HEAD"))
    return now != _scope(project, head)


def _scope(project: Project, snapshot: Snapshot) -> Snapshot:
    """The files under the project, and those that its gates declare as inputs."""
    from rapid_core.config.models import load_config
    from rapid_core.gates.inputs import input_matcher
    from rapid_core.gates.plan import enabled_gates

    gates = enabled_gates(load_config(project)).values()
    declared = [input_matcher(project, gate) for gate in gates if gate.inputs]
    prefix = project.prefix

    def is_in_scope(path: str) -> bool:
        return path.startswith(prefix) or any(matches(path) for matches in declared)

    listed = snapshot.matching(is_in_scope) if declared else snapshot.under(prefix)
    ignored, nested = (tuple(filter(is_in_scope, p)) for p in (snapshot.ignored, snapshot.nested))
    return Snapshot(listed.records, ignored, nested)


def _next_action(project: Project, notices: list[FeedbackSection]) -> "Action | None":
    """The active run's next step. If the run can't be read, that is added to `notices`."""
    if not _ledger_version(project) or not uses_git(project):
        return None
    from rapid_core.runs.context import load_run_context
    from rapid_core.runs.journal import active_journal
    from rapid_core.runs.next import next_action

    try:
        journal = active_journal(project)
        return next_action(load_run_context(project, journal).facts) if journal else None
    except Exception as error:
        notices.append(feedback.error_section(error))
        return None


def _next_step(project: Project, action: "Action") -> str:
    where = f" in {project.prefix}" if project.prefix else ""
    lines = [f"The Rapid run{where} is not finished. Next ({action.kind}):"]
    lines.append(action.instructions)
    lines += (f"The person said: {r}" for r in action.feedback if r not in action.instructions)
    if action.command and action.command not in action.instructions:
        lines.append(f"Command: {action.command}")
    return "\n".join(lines)


def _waiting(action: "Action | None") -> list[str]:
    if action is None or action.kind != _WAITING:
        return []
    return [f"The Rapid run is waiting for you. In another terminal, run: {action.command}"]


def _ledger_version(project: Project) -> str:
    """A text that differs after any event is recorded; empty while there is no ledger."""
    files = sorted(project.ledger_dir.glob("*"))
    return "".join(str(signature_of(file)) for file in files if not file.name.endswith("-shm"))
