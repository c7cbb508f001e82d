"""What comes next in a run: the first rule that applies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.verdict import Verdict
from rapid_core.runs.approvals.statements import REPRODUCE, ApprovalKind, Decision
from rapid_core.runs.change import Task
from rapid_core.runs.comments import PlacedComment, comment_lines
from rapid_core.runs.events import Rejected
from rapid_core.runs.state import Run
from rapid_core.runs.weak_tests import CLAIMING_A_SCENARIO
from rapid_core.text import inert_line, listed

Kind = Literal[
    "start",
    "done",
    "address_feedback",
    "await_approval",
    "author_spec",
    "reproduce",
    "implement_task",
    "signoff",
    "fix",
    "finish",
]
_MOST_FINDINGS = 50
PROBE = "(probe)"
"""Stands for a gate among an action's findings. No gate can have this name."""


@dataclass(frozen=True)
class Facts:
    """A run and the content as it is now."""

    run: Run
    command: Callable[..., str]
    """Spells a `rapid` command that works for this project from any folder."""
    folder: str
    archived: bool
    tasks: Sequence[Task]
    spec_errors: Sequence[Finding]
    """With a strict spec gate, warnings are among these."""
    spec_warnings: Sequence[Finding]
    """Those that the person may approve the spec in spite of."""
    approved: Mapping[ApprovalKind, Decision]
    """The approvals whose content is what is there now."""
    unanswered: Sequence[Rejected]
    """Rejections since which neither their subject nor the task list has changed."""
    policy_changes: Sequence[str]
    protected_changes: Sequence[str]
    has_default_gates: bool
    verdicts: Mapping[str, Verdict]
    """Those of the gates that a sign-off runs, on this content."""
    waivers: Mapping[str, Decision]
    has_receipt: bool
    has_deltas: bool = False
    weak_tests: Sequence[Finding] = ()
    """What the probe of this content found that better tests would mend."""
    is_taken_up: bool = True
    """False for a run that came with the branch, until it is started here."""
    branch_rejections: Sequence[Rejected] = ()
    """Those that the branch got while it had no run."""
    comments: Sequence[PlacedComment] = ()
    """Those of all rejections that stand."""
    prefix: str = ""

    @property
    def is_signed_off(self) -> bool:
        return bool(self.verdicts) and all(verdict.signoff for verdict in self.verdicts.values())

    @property
    def awaits_reproduction(self) -> bool:
        """Whether a bugfix lacks its failing test. Its final approval has seen to that."""
        final = self.run.approvals.get("final")
        is_settled = self.run.reproduced or (final and final.statement.mode == "bugfix")
        return self.run.mode == "bugfix" and not is_settled and REPRODUCE not in self.waivers

    @property
    def failures(self) -> dict[str, GateResult]:
        """By gate, the failures at sign-off or since that are not waived."""
        return {
            name: failure
            for name, verdict in self.verdicts.items()
            if name not in self.waivers and (failure := verdict.failure)
        }


@dataclass(frozen=True)
class Action:
    kind: Kind
    instructions: str
    command: str | None = None
    task: Task | None = None
    approval: ApprovalKind | Literal["diff"] | None = None
    findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    """By gate."""
    feedback: Sequence[str] = ()
    comments: Sequence[PlacedComment] = ()
    prefix: str = ""
    """Leads from the repository's root, where the comments' paths start, to the project."""


def next_action(facts: Facts) -> Action:
    action = next(filter(None, (rule(facts) for rule in RULES)))
    rejections = [*facts.branch_rejections, *facts.run.rejections.values()]
    if facts.run.state != "active" or not rejections:
        return action
    return _with_feedback(action, rejections, facts.comments, facts.prefix)


def due_approval(facts: Facts) -> ApprovalKind | None:
    """What the person can decide now. An amendment to a finished run needs no sign-off."""
    passed_over = {_done, _take_up, _improve_tests, *([_signoff] if facts.run.finished else [])}
    actions = (rule(facts) for rule in RULES if rule not in passed_over)
    kind = next(filter(None, actions)).approval
    return None if kind == "diff" else kind


def branch_feedback_action(
    command: Callable[..., str],
    rejections: Sequence[Rejected],
    comments: Sequence[PlacedComment],
    prefix: str,
    *,
    is_answered: bool,
) -> Action:
    """For a branch that was rejected without a run. It is answered once its content changes."""
    approve = command("approve", "diff")
    ask = f"stop and ask the person to run `{approve}` in another terminal."
    action = Action("address_feedback", f"Change the code to answer the feedback. Then {ask}")
    if is_answered:
        instructions = f"The work has changed since the feedback. Once it answers all of it, {ask}"
        action = Action("await_approval", instructions, approve)
    return _with_feedback(replace(action, approval="diff"), rejections, comments, prefix)


def _with_feedback(
    action: Action, rejections: Sequence[Rejected], comments: Sequence[PlacedComment], prefix: str
) -> Action:
    reasons = (f"The person's feedback ({r.approval}): {inert_line(r.reason)}" for r in rejections)
    lines = [action.instructions, *dict.fromkeys(reasons)]
    lines += (line for comment in comments for line in comment_lines(comment, prefix))
    feedback = list(dict.fromkeys(rejection.reason for rejection in rejections))
    return replace(
        action, instructions="\n".join(lines), feedback=feedback, comments=comments, prefix=prefix
    )


def start_action(command: Callable[..., str], elsewhere: Sequence[Run]) -> Action:
    """For a branch with no run. `elsewhere` are this worktree's active runs on other branches."""
    hints = (
        f" The run for {run.change} is on {run.branch or 'a detached HEAD'}; starting that change "
        "carries it here."
        for run in elsewhere[:3]
    )
    return Action(
        "start",
        "There is no run. Start one with a short kebab-case name for the change; add `--mode "
        f"bugfix` for a bug, or `--mode chore` if behaviour stays the same.{''.join(hints)}",
        command("start", "CHANGE"),
    )


def _done(facts: Facts) -> Action | None:
    run = facts.run
    again = facts.command("start", run.change)
    if run.state == "aborted":
        return Action("done", f"The run was aborted. To try again: `{again}`.")
    if run.finished is None:
        return None
    if "final" not in facts.approved:
        return Action(
            "done",
            "The run is finished, but files have changed since, and its receipt does not cover "
            f"that. For a small fix, ask the person to run `{facts.command('approve')}` in another "
            f"terminal. For more, start a new run, or reopen this one with `{again}`.",
        )
    if facts.failures:
        return Action(
            "done",
            f"The run is finished, but {listed(list(facts.failures))} has since failed on the same "
            f"content. Sign off again, or reopen the run with `{again}` and fix it.",
            facts.command("check", "--signoff"),
        )
    if not facts.has_receipt:
        restore = facts.command("finish")
        return Action(
            "done", "The run is finished, but its receipt is gone. Write it again.", restore
        )
    commit = f"The run is finished: {run.finished.verdict}. The person commits the receipt"
    if facts.archived:
        return Action("done", f"{commit} and the archived change, if they have not yet.")
    archive = facts.command("archive", run.change)
    return Action("done", f"{commit} with the work, then runs `{archive}`.", archive)


def _take_up(facts: Facts) -> Action | None:
    if facts.is_taken_up:
        return None
    return Action(
        "start",
        f"The {facts.run.mode} run for {facts.run.change} came with this branch. To work on it, "
        "take it up here. Only approvals that a signer at the base has signed come with it.",
        facts.command("start", facts.run.change),
    )


def _address_feedback(facts: Facts) -> Action | None:
    if not facts.unanswered:
        return None
    kind = facts.unanswered[0].approval
    how = {
        "spec": f"Revise the change in {facts.folder}/",
        "final": f"Change the code, or add tasks to {facts.folder}/tasks.md,",
        "policy": "Undo or revise the change to the policy",
        "protected": "Ask the person to run `rapid restore`, then write a delta instead,",
    }[kind]
    return Action("address_feedback", f"{how} to answer the feedback.", approval=kind)


def _await_policy(facts: Facts) -> Action | None:
    if not facts.policy_changes:
        return None
    names = listed(list(facts.policy_changes))
    return _await(facts, "policy", f"The policy changed during the run ({names}); undo that, or")


def _await_protected(facts: Facts) -> Action | None:
    if not facts.protected_changes:
        return None
    names, restore = listed(list(facts.protected_changes)), facts.command("restore")
    why = f"Protected files changed ({names}). The person may undo that with `{restore}`; otherwise"
    return _await(facts, "protected", why)


def _author_spec(facts: Facts) -> Action | None:
    awaits_approval = facts.run.mode != "chore" and "spec" not in facts.approved
    warnings = facts.spec_warnings if awaits_approval else []
    if not (facts.spec_errors or warnings or not facts.tasks):
        return None
    deltas = "a delta for each capability in specs/<capability>/spec.md, "
    parts = {
        "feature": deltas,
        "bugfix": "a delta only if a requirement changes (then take `skip_specs` out of "
        ".openspec.yaml), ",
        "chore": "",
    }
    instructions = (
        f"Write the change in {facts.folder}/: proposal.md (why and what), {parts[facts.run.mode]}"
        "and tasks.md, with a line such as `- [ ] 1.1 Title` for each task."
    )
    if facts.tasks:
        instructions = f"Fix these findings in {facts.folder}/."
    if facts.tasks and not facts.spec_errors:
        instructions += (
            " If a warning is of something you mean, tell the person, who can approve in spite of "
            f"it: `{facts.command('approve', 'spec')}`."
        )
    command = facts.command("validate", facts.run.change, "--strict")
    return Action(
        "author_spec", instructions, command, findings={"specs": [*facts.spec_errors, *warnings]}
    )


def _await_spec(facts: Facts) -> Action | None:
    if facts.run.mode == "chore" or "spec" in facts.approved:
        return None
    again = "spec" in facts.run.approvals
    why = "The spec changed after it was approved, so" if again else "The spec is ready, so"
    return _await(facts, "spec", why)


def _reproduce(facts: Facts) -> Action | None:
    if not facts.awaits_reproduction:
        return None
    return Action(
        "reproduce",
        "Before fixing the bug, add a test that fails because of it, and run the check so that "
        "Rapid sees it fail. If the fix is there already, the check tries the test on the base's "
        "code. If no test can show it, or the gate does not report tests by name, "
        f"ask the person to run `{facts.command('approve', '--waive', REPRODUCE)}`.",
        facts.command("check", "--signoff"),
    )


def _implement_task(facts: Facts) -> Action | None:
    task = next((task for task in facts.tasks if not task.done), None)
    if task is None:
        return None
    title = inert_line(task.title) + (f"\n{CLAIMING_A_SCENARIO}" if facts.has_deltas else "")
    if not facts.has_default_gates:
        instructions = f"Do task {task.id}, then tick its box in {task.path}: {title}"
        return Action("implement_task", instructions, task=task)
    instructions = f"Do task {task.id}, then mark it done: {title}"
    records = {name: verdict.record for name, verdict in facts.verdicts.items() if verdict.record}
    if unavailable := [name for name, record in records.items() if record.status == "unavailable"]:
        instructions += (
            f"\nA tool is missing for {listed(unavailable)}. If you cannot install it, "
            f"tell the person, and tick the box in {task.path} yourself; sign-off checks it all."
        )
    return Action("implement_task", instructions, facts.command("task", "done", task.id), task)


def _fix(facts: Facts) -> Action | None:
    failures, command = facts.failures, facts.command("check", "--signoff")
    if not failures:
        return None
    findings = {name: result.explanation[:_MOST_FINDINGS] for name, result in failures.items()}
    if any(result.changed for result in failures.values()):
        instructions = "Files changed during sign-off. Remove the cause, then sign off again."
        return Action("fix", instructions, command, findings=findings)
    flaky = [name for name, result in failures.items() if result.flaky]
    remark = f" Flaky, having also passed on this content: {listed(flaky)}." if flaky else ""
    waive = facts.command("approve", "--waive", next(iter(failures)))
    return Action(
        "fix",
        f"Sign-off failed ({listed(list(failures))}).{remark} Fix what it found, then sign off "
        f"again. If you cannot, tell the person, who may waive: `{waive}`.",
        command,
        findings=findings,
    )


def _signoff(facts: Facts) -> Action | None:
    if not facts.verdicts:
        advice = "Add a gate to rapid.toml: with none in the default profile, nothing can pass."
        return Action("fix", advice)
    if facts.is_signed_off:
        return None
    instructions = "Every task is done. Run the sign-off checks on the content as it is now."
    return Action("signoff", instructions, facts.command("check", "--signoff"))


def _improve_tests(facts: Facts) -> Action | None:
    """Once in a run: the next sign-off passes whatever is left on to the person."""
    if not facts.weak_tests or facts.run.signoffs_with_weak_tests > 1 or "final" in facts.approved:
        return None
    lacks_scenario = any(finding.rule == "scenario-untested" for finding in facts.weak_tests)
    instructions = (
        "The gates pass, but the tests prove less than they seem to. Mend what you can with better "
        "tests, then sign off again, even if you change nothing. What is left is shown to the "
        f"person, and blocks nothing.{f' {CLAIMING_A_SCENARIO}' if lacks_scenario else ''}"
    )
    findings = {PROBE: facts.weak_tests[:_MOST_FINDINGS]}
    return Action("fix", instructions, facts.command("check", "--signoff"), findings=findings)


def _await_final(facts: Facts) -> Action | None:
    if "final" in facts.approved:
        return None
    again = "final" in facts.run.approvals
    why = "The work changed after it was approved, so" if again else "The work is signed off, so"
    return _await(facts, "final", why)


def _finish(facts: Facts) -> Action:
    return Action("finish", "The work is approved. Finish the run.", facts.command("finish"))


RULES: tuple[Callable[[Facts], Action | None], ...] = (
    _done,
    _take_up,
    _address_feedback,
    _await_policy,
    _await_protected,
    _author_spec,
    _await_spec,
    _reproduce,
    _implement_task,
    _fix,
    _signoff,
    _improve_tests,
    _await_final,
    _finish,
)


def _await(facts: Facts, kind: ApprovalKind, why: str) -> Action:
    command = facts.command("approve", kind)
    instructions = f"{why} stop and ask the person to run `{command}` in another terminal."
    return Action("await_approval", instructions, command, approval=kind)
