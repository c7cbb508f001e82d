"""What a person is shown before deciding: the changed files, the gates' results and the flags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.verdict import Verdict
from rapid_core.probe import weakening
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.approvals.statements import ApprovalKind, Attachment
from rapid_core.runs.blobs import Transition, parse_entry
from rapid_core.runs.change import Task
from rapid_core.runs.changed_files import changed_files
from rapid_core.runs.comments import PlacedComment
from rapid_core.runs.context import RunContext
from rapid_core.runs.events import SEE_COMMENTS, Rejected
from rapid_core.runs.policy import departures_from_base, kept_copies
from rapid_core.runs.probing import probe_to_show, with_signed_flags
from rapid_core.runs.receipts.receipt import Receipt
from rapid_core.runs.since import since_last_final
from rapid_core.specs.changes import RequirementChange, requirement_changes
from rapid_core.text import inert_line, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.files import with_line_feeds
from rapid_core.workspace.listing import SUBMODULE, Snapshot
from rapid_core.workspace.project import CONFIG_FILE


class ReceiptSummary(NamedTuple):
    receipt: Receipt
    people: Sequence[str]
    signed: bool


@dataclass(frozen=True)
class Review:
    """`files` is all that the decision covers; `since` is what is new since the last one."""

    files: Sequence[FileDiff] = ()
    since: Sequence[FileDiff] | None = None
    probe: ProbeReport | None = None
    """None where it is of a spec or the policy, rather than of code."""
    rest_is_approved: bool = False
    """Whether that last decision was an approval, so that `since` is all there is to read."""
    flags: Sequence[str] = ()
    """Those that the probe cannot know of."""
    feedback: Sequence[str] = ()
    purpose: str = ""
    requirements: Sequence[RequirementChange] = ()
    tasks: Sequence[Task] = ()
    gates: Sequence[GateResult] = ()
    """The results that there are for this content."""
    without_signoff: Sequence[str] = ()
    """The gates that have none from a sign-off."""
    gates_are_earlier: str = ""
    """When they ran, if that was on the approved work but not on this very content."""
    waived: Mapping[str, str] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    attachments: Sequence[Attachment] = ()
    reproduced_by: Sequence[str] = ()
    """The tests that fail on the base's code, and pass now."""
    once_failed: Sequence[str] = ()
    """New tests that failed during the run, where the probe could not confirm that."""
    left_out: Sequence[str] = ()
    """Untracked files that are no part of what is approved."""
    receipts: Sequence[ReceiptSummary] = ()

    @property
    def is_of_work(self) -> bool:
        return self.probe is not None

    @property
    def gates_not_run(self) -> list[str]:
        results = {gate.name for gate in self.gates}
        return [name for name in self.without_signoff if name not in results]


def review(context: RunContext, kind: ApprovalKind) -> Review:
    earlier = context.run.approvals.get(kind)
    return replace(
        _content(context, kind),
        feedback=feedback_rows(context.rejections),
        # An approval that doesn't count, such as an unsigned one, may not be the person's.
        rest_is_approved=earlier is not None and context.is_trusted(earlier),
    )


def feedback_rows(rejections: Iterable[Rejected]) -> list[str]:
    """Each rejection's reason, and its comments at the places where they were made."""
    rows = []
    for rejection in rejections:
        rows += [rejection.reason] if rejection.reason != SEE_COMMENTS else []
        rows += (PlacedComment(each).in_a_line for each in rejection.comments)
    return list(dict.fromkeys(rows))


def _content(context: RunContext, kind: ApprovalKind) -> Review:
    if kind == "final":
        return _final(context)
    if kind == "protected":
        return Review(files=_protected(context))
    now = context.files(kind)
    shown = Review(_compare(_earlier(context, kind), now), _since(context, kind, now))
    if kind != "spec":
        return shown
    return replace(
        _with_change(shown, context),
        flags=_dropped_tasks(context) if "spec" in context.run.approvals else [],
        findings=context.change.findings(context.run.mode, context.spec_options),
    )


def _compare(
    before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]
) -> list[FileDiff]:
    def content(files: Mapping[str, bytes | None], name: str) -> bytes | None:
        return None if (found := files.get(name)) is None else with_line_feeds(found)

    pairs = (FileDiff(n, content(before, n), content(after, n)) for n in sorted({*before, *after}))
    return add_diff_lines([pair for pair in pairs if pair.before != pair.after])


def _protected(context: RunContext) -> list[FileDiff]:
    prefix, (paths, edited) = context.project.prefix, context.difference
    specs = changed_files(context.read, {path: paths[path] for path in edited})
    others = [change for change in context.protected_changes if prefix + change.path not in edited]
    return [*specs, *add_diff_lines(others)]


def signoff_results(verdicts: Mapping[str, Verdict]) -> list[GateResult]:
    """Each gate's result at the sign-off of this content, or the failure that voided it."""
    return list(filter(None, (verdict.signoff_result for verdict in verdicts.values())))


def review_work(
    files: Sequence[FileDiff],
    paths: Mapping[str, Transition],
    snapshot: Snapshot,
    verdicts: Mapping[str, Verdict],
    probe: ProbeReport,
) -> Review:
    """What there is to say of changed files, with or without a run."""
    results = (v.signoff_result or (v.result if v.current else None) for v in verdicts.values())
    flags = [
        *_unshown(files, paths, snapshot),
        *weakening.flaky_gates([name for name, verdict in verdicts.items() if verdict.flaky]),
    ]
    return Review(
        files=files,
        probe=probe,
        flags=flags,
        gates=list(filter(None, results)),
        without_signoff=[name for name, verdict in verdicts.items() if not verdict.signoff],
    )


def with_run(shown: Review, context: RunContext) -> Review:
    """A review of a run's work, with what only the run knows."""
    run, probe = context.run, context.probe
    is_tried = probe and ("reproduction", "ran") in (outcome[:2] for outcome in probe.probes)
    flags = [
        *_passed_over(context),
        *shown.flags,
        *weakening.fewer_tests(run.most_tests, signoff_results(context.facts.verdicts)),
        *_dropped_tasks(context),
    ]
    return replace(
        _with_change(shown, context),
        flags=flags,
        feedback=feedback_rows(context.rejections),
        waived={gate: d.statement.reason or "" for gate, d in context.waivers.items()},
        attachments=[event.attachment for event in run.attachments],
        reproduced_by=probe.reproducing if probe else (),
        once_failed=run.reproduced.tests if run.reproduced and not is_tried else (),
        left_out=context.left_out,
    )


def _final(context: RunContext) -> Review:
    files = changed_files(context.read, final_paths(context))
    probe = probe_to_show(context.probe, files, context.config, context.project.prefix)
    return replace(review_final(context, files, probe), since=since_last_final(context, files))


def review_final(context: RunContext, files: Sequence[FileDiff], probe: ProbeReport) -> Review:
    """The final review of files that are already read and probed, but for `since`."""
    if final := context.approved.get("final"):
        probe = with_signed_flags(probe, [final])
    paths, verdicts = context.difference.paths, context.facts.verdicts
    shown = with_run(review_work(files, paths, context.snapshot, verdicts, probe), context)
    return replace(shown, flags=[*_flags_for_verify(context), *shown.flags])


def final_paths(context: RunContext) -> dict[str, Transition]:
    """The code first, then the change's own files."""
    paths = context.difference.paths
    return dict(sorted(paths.items(), key=lambda item: item[0] not in context.work.paths))


def _with_change(shown: Review, context: RunContext) -> Review:
    change = context.change
    proposal = (context.spec.get("proposal.md") or b"").decode("utf-8-sig", errors="replace")
    paragraphs = (part.strip() for part in proposal.replace("\r\n", "\n").split("\n\n"))
    prose = (
        [line for line in p.split("\n") if not line.startswith(("#", "<!--"))] for p in paragraphs
    )
    return replace(
        shown,
        purpose=" ".join(next((lines for lines in prose if any(lines)), [])),
        requirements=requirement_changes(change.tree, change.folder),
        tasks=change.tasks,
    )


def _earlier(context: RunContext, kind: ApprovalKind) -> Mapping[str, bytes | None]:
    """What the files replace: for the policy, whichever of its versions is furthest back."""
    if kind == "spec":
        return {}
    base = context.base_policy
    began = context.policy_at_start
    if base[CONFIG_FILE] is None:
        return began
    from_base = departures_from_base(context.policy, base, [])
    return {name: base[name] if name in from_base else began.get(name) for name in base}


def _since(
    context: RunContext, kind: ApprovalKind, now: Mapping[str, bytes | None]
) -> list[FileDiff] | None:
    if kind not in context.run.shown:
        return None
    last = kept_copies(context.project, context.run.shown[kind])
    earlier = _earlier(context, kind)
    return _compare({**earlier, **last}, {**earlier, **now} if kind != "spec" else now)


def _dropped_tasks(context: RunContext) -> list[str]:
    titles = [task.title for task in context.change.tasks]
    return weakening.dropped_tasks(context.run.tasks_seen, titles)


def _unshown(
    files: Sequence[FileDiff], changes: Mapping[str, Transition], snapshot: Snapshot
) -> Iterator[str]:
    if unseen := [file.path for file in files if file.hidden and file.after is not None]:
        yield f"Binary or too large to show: {weakening.every(unseen)}"
    entries = ((path, parse_entry(after)) for path, (_, after) in changes.items() if after)
    if paths := [path for path, entry in entries if entry.mode == SUBMODULE]:
        yield f"Submodules changed, whose content is not shown: {weakening.every(paths)}"
    if nested := snapshot.nested:
        yield f"Nested repositories, which no approval or result covers: {weakening.every(nested)}"


def _passed_over(context: RunContext) -> Iterator[str]:
    if commits := [commit[:9] for commit in context.run.passed_over]:
        yield f"The base was moved past commits of this run, which are not shown: {listed(commits)}"


def _flags_for_verify(context: RunContext) -> Iterator[str]:
    for kind, paths in context.needed_by_verify.items():
        what = "The policy differs from the base's" if kind == "policy" else "Approved specs edited"
        command = inert_line(spell_command(context.project, "approve", kind))
        yield f"{what}: {listed(paths)}. `rapid verify` refuses that without `{command}`"
