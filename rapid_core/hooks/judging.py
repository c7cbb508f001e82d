"""Running the gates on what a turn changed, and wording that for the agent and the person."""

from rapid_core.config.models import Config, load_config
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.hooks import feedback
from rapid_core.hooks.blame import Blame, assign_blame
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, FeedbackSection, compose
from rapid_core.hooks.notices import fixed_notice, loosening_notice
from rapid_core.hooks.questions import ends_with_question
from rapid_core.hooks.run_step import read_run_step
from rapid_core.text import listed
from rapid_core.workspace.listing import Snapshot


def judge_turn(context: HookContext, snapshot: Snapshot) -> Reply:
    event, memory = context.event, context.memory
    try:
        config = load_config(context.project)
        results, blame = _check(context, config, snapshot)
        shares = context.divide(blame.own)
    except Exception as error:
        return feedback.error_reply(error)
    try:
        heard = [*loosening_notice(context, config), *fixed_notice(context, results)]
    except Exception as error:  # That must not hide a finding.
        heard = []
        shares.person.append(feedback.error_section(error))
    step = read_run_step(context, with_notices=True)
    heard += step.for_person
    trouble = [*shares.person, *step.trouble, *_theirs(context, blame)]
    # A step that the gates would refuse for others' reasons is no work for the agent.
    is_stuck = step.kind in ("signoff", "fix") and (shares.person or blame.theirs)
    has_work = step.kind not in ("", "await_approval") and (shares.agent or not is_stuck)
    if memory.was_blocked or event.read_only:
        opening = "Rapid: the turn has ended, and these have not passed."
        return Reply(notice=compose(opening, [*shares.agent, *trouble], heard))

    closing = []
    if shares.agent and not blame.is_sure:
        closing.append(
            f"Someone else changed {listed(sorted(memory.foreign))}. If that is the cause, leave "
            "it and say so."
        )
    if ends_with_question(event.last_message):
        closing += ["Then ask your question again."] if shares.agent else []
    elif has_work:
        closing.append(step.for_agent)
    opening = f"Rapid found new problems. Fix them before you finish.{context.whereabouts}"
    return Reply(
        objection=compose(opening, shares.agent, closing),
        notice=compose(NEEDS_THE_PERSON, trouble, heard),
    )


def _check(
    context: HookContext, config: Config, snapshot: Snapshot
) -> tuple[list[GateResult], Blame]:
    memory = context.memory
    request = CheckRequest(turn_end=True, turn=context.turn()._replace(snapshot=snapshot))
    results = context.check(config, request)
    blame = assign_blame(context, config, results)
    # Another session's edit may have come between, which would void the run but not the debt.
    memory.owes = any(not result.reached or _was_disturbed(context, result) for result in results)
    if not any(result.blocks for result in results):
        memory.foreign, memory.unpassed = {}, {}
    return results, blame


def _was_disturbed(context: HookContext, result: GateResult) -> bool:
    """Whether files changed under a gate for the first time. If they do again, it wrote them."""
    return bool(result.changed and context.news([f"disturbed {result.name} {result.changed}"]))


def _theirs(context: HookContext, blame: Blame) -> list[FeedbackSection]:
    sections = feedback.divide(blame.theirs, lambda path: False, context.project.prefix).agent
    named = [
        s._replace(title=f"{s.title[:-1]}, from changes that are not the agent's:")
        for s in sections
    ]
    return context.news(named)
