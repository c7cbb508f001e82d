"""What a session's start and a turn's end say of the run."""

from typing import TYPE_CHECKING, NamedTuple

from rapid_core.hooks import feedback
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.feedback import FeedbackSection
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import uses_git

if TYPE_CHECKING:
    from rapid_core.runs.next import Action


class RunStep(NamedTuple):
    kind: str = ""
    for_agent: str = ""
    for_person: tuple[str, ...] = ()
    trouble: tuple[FeedbackSection, ...] = ()


def read_run_step(context: HookContext, *, with_notices: bool = False) -> RunStep:
    """The next step of this branch's run. A subagent has no part in that."""
    project = context.project
    if context.event.subagent or not ledger_version(project) or not uses_git(project):
        return RunStep()
    from rapid_core.runs.context import load_run_context
    from rapid_core.runs.journal import current_journal
    from rapid_core.runs.next import next_action
    from rapid_core.runs.notices import notices

    try:
        journal = current_journal(project)
        is_active = journal and journal.run.state == "active"
        if not journal or not (is_active or with_notices):
            return RunStep()
        run = load_run_context(project, journal)
        action = next_action(run.facts) if is_active else None
        heard = [n.text for n in notices(run) if context.news([n.key])] if with_notices else []
    except Exception as error:
        return RunStep(trouble=(feedback.error_section(error),))
    if action is None:
        return RunStep(for_person=tuple(heard))
    if action.kind == "await_approval":
        heard.append(
            f"The Rapid run is waiting for you. In another terminal, run: {action.command}"
        )
    return RunStep(action.kind, _instructions(project, action), tuple(heard))


def ledger_version(project: Project) -> str:
    """A text that differs after any event is recorded; empty while there is no ledger."""
    return str(signature_of(project.ledger_dir / "events.sqlite") or "")


def _instructions(project: Project, action: "Action") -> str:
    where = f" in {project.prefix}" if project.prefix else ""
    lines = [f"The Rapid run{where} is not finished. Next ({action.kind}):"]
    lines.append(action.instructions)
    lines += (f"The person said: {r}" for r in action.feedback if r not in action.instructions)
    if action.command and action.command not in action.instructions:
        lines.append(f"Command: {action.command}")
    return "\n".join(lines)
