"""What an editor shows for review: a run's work, or else the branch's. This writes nothing.

It comes in two steps, because the list of files is quick and reading them for flags may not be.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar, cast

from rapid_core.errors import RapidError
from rapid_core.probe.cases import TestFinder, short_name
from rapid_core.probe.change import ProbedChange
from rapid_core.probe.reading.paths import is_test_file
from rapid_core.probe.reading.tests import claims
from rapid_core.probe.report import ProbeReport
from rapid_core.probe.request import ChangedScenario
from rapid_core.runs.blobs import Transition, format_entry, read_entries
from rapid_core.runs.branch_context import BranchContext, load_branch_to_approve
from rapid_core.runs.branch_feedback import rejections_in
from rapid_core.runs.branch_review import branch_paths, review_branch_files, uncovered_files
from rapid_core.runs.changed_files import changed_files
from rapid_core.runs.context import RunContext, load_run_context
from rapid_core.runs.events import Rejected
from rapid_core.runs.file_review import ReviewedFile, with_renames
from rapid_core.runs.journal import require_repository, visible_journal
from rapid_core.runs.kept_probe import kept_probe
from rapid_core.runs.next import due_approval
from rapid_core.runs.probing import ReadFlags, probe_request, probe_to_show
from rapid_core.runs.review import Review, final_paths, review_final
from rapid_core.runs.since import since_last_final
from rapid_core.workspace.diffs import FileDiff
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import Project

Against = Literal["base", "last"]
T = TypeVar("T")
_MOST_FILES = 10_000


@dataclass(frozen=True)
class Work:
    """The work under review, and what the person can decide on it."""

    context: RunContext | BranchContext
    base: str | None
    paths: Mapping[str, Transition]
    last: Literal["approved", "rejected"] | None
    """The last decision on it, if that can be compared with."""
    rejections: Sequence[Rejected]
    approve: Sequence[str] | None
    """The words of the command that approves it, if that is due."""
    reject: Sequence[str]
    is_decidable: bool
    """Whether it can be rejected without any comments."""

    @property
    def snapshot(self) -> Snapshot:
        return self.context.snapshot

    @property
    def run_id(self) -> str | None:
        return self.context.run.id if isinstance(self.context, RunContext) else None

    def entries(self, path: str) -> Transition:
        return self.paths.get(path) or (format_entry(self.snapshot.get(path)),) * 2


class Changes(NamedTuple):
    work: Work
    diffs: Sequence[FileDiff]
    """Against the base."""
    against: Against
    files: Sequence[ReviewedFile]


class PlacedTest(NamedTuple):
    name: str
    path: str | None
    line: int | None


class ScenarioRow(NamedTuple):
    scenario: ChangedScenario
    tests: Sequence[PlacedTest]
    has_run: bool
    """If so, `tests` are those that claim it and pass; else the changed ones that claim it."""


class Findings(NamedTuple):
    review: Review
    probe: ProbeReport
    scenarios: Sequence[ScenarioRow]


@dataclass
class ReviewReader:
    """Reads one project's review again and again, doing only the work that is new."""

    project: Project
    read_flags: ReadFlags
    _diffs: dict[tuple[str, Transition], FileDiff] = field(default_factory=dict)
    _answers: dict[str, tuple[object, object]] = field(default_factory=dict)

    def changes(self, against: Against | None) -> Changes:
        """By default, work that has changed since its approval is compared with that."""
        work = _load_work(self.project)
        if len(work.paths) > _MOST_FILES:
            raise RapidError(
                f"{len(work.paths):,} files differ from the base, too many for an editor's list.",
                "Have git ignore what is generated, or use `rapid review`.",
            )
        diffs = self._read(work.paths)
        against = against or ("last" if work.last == "approved" and work.approve else "base")
        if against == "base" or not work.last:
            key = (work.paths, diffs)
            files = self._once("base", key, lambda: with_renames(diffs, work.entries))
            return Changes(work, diffs, "base", files)
        files = self._once(
            "last",
            (work.snapshot.digest, work.base, diffs, _decisions(work)),
            lambda: with_renames(_since(work, diffs), work.entries),
        )
        return Changes(work, diffs, "last", files)

    def findings(self, changes: Changes) -> Findings:
        """The flags and scenarios. Of a probe that ran tests, only one of this content counts."""
        work, diffs, project = changes.work, changes.diffs, self.project
        context, digest = work.context, work.snapshot.digest
        signed_off = context.probe if isinstance(context, RunContext) else None
        reports = filter(None, (signed_off, kept_probe(project, digest, work.base)))
        stored = max(reports, key=lambda r: sum(p.status == "ran" for p in r.probes), default=None)
        key = (digest, work.base, diffs, stored)
        read = partial(
            probe_to_show, stored, diffs, context.config, project.prefix, self.read_flags
        )
        probe = self._once("probe", key, read)
        if isinstance(context, RunContext):
            review = review_final(context, diffs, probe)
            rows = self._once("scenarios", key, lambda: _scenario_rows(context, diffs, probe))
        else:
            review, rows = review_branch_files(context, diffs, probe), []
        return Findings(review, review.probe or probe, rows)

    def _read(self, paths: Mapping[str, Transition]) -> list[FileDiff]:
        unread = {path: pair for path, pair in paths.items() if (path, pair) not in self._diffs}
        read = partial(read_entries, require_repository(self.project))
        fresh = {diff.path: diff for diff in changed_files(read, unread)} if unread else {}
        diffs = [fresh.get(path) or self._diffs[path, pair] for path, pair in paths.items()]
        # A file that changed while it was read has no content, which must not be remembered.
        whole = (d for d in diffs if not d.hidden or d.after != (paths[d.path][1] or "").encode())
        self._diffs = {(diff.path, paths[diff.path]): diff for diff in whole}
        return diffs

    def _once(self, name: str, key: object, work: Callable[[], T]) -> T:
        if name not in self._answers or self._answers[name][0] != key:
            self._answers[name] = (key, work())
        return cast(T, self._answers[name][1])


def _load_work(project: Project) -> Work:
    require_repository(project)
    if journal := visible_journal(project):
        context = load_run_context(project, journal)
        if context.run.state != "aborted" and not context.is_merged:
            return _work_of_run(context)
    return _work_of_branch(load_branch_to_approve(project, None)[0])


def _work_of_run(context: RunContext) -> Work:
    run, due = context.run, due_approval(context.facts)
    is_ready = due and due == due_approval(replace(context.facts, unanswered=[]))
    # After the run's end, the command itself finds out whether the run or the branch is meant.
    kind = [due] if due and run.state == "active" else []
    last: Literal["approved", "rejected"] = "approved" if "final" in run.approvals else "rejected"
    return Work(
        context,
        context.base,
        final_paths(context),
        last if "final" in run.shown else None,
        context.rejections,
        approve=["approve", *kind] if is_ready else None,
        reject=["approve", *kind, "--reject"],
        is_decidable=bool(due) or "final" in run.approvals,
    )


def _work_of_branch(context: BranchContext) -> Work:
    """In a monorepo, a project in which nothing changed has nothing to review."""
    paths, audit, prefix = branch_paths(context), context.audit, context.project.prefix
    if not any(path.startswith(prefix) for path in paths):
        paths = {}
    is_due = paths and (not context.is_covered or any(audit.missing_signatures))
    return Work(
        context,
        context.target.fork,
        dict(sorted(paths.items(), key=lambda item: not item[0].startswith(prefix))),
        "approved" if audit.receipts else None,
        rejections_in(audit.run_files),
        approve=["approve", "diff"] if is_due else None,
        reject=["approve", "diff", "--reject"],
        is_decidable=bool(paths),
    )


def _since(work: Work, diffs: Sequence[FileDiff]) -> list[FileDiff]:
    if isinstance(work.context, RunContext):
        return since_last_final(work.context, diffs) or []
    return uncovered_files(work.context)


def _decisions(work: Work) -> object:
    if isinstance(work.context, RunContext):
        run = work.context.run
        return frozenset(run.known_decisions | run.known_rejections)
    return tuple(receipt.digest for receipt in work.context.audit.receipts)


def _scenario_rows(
    context: RunContext, diffs: Sequence[FileDiff], probe: ProbeReport
) -> list[ScenarioRow]:
    if not (scenarios := probe_request(context).scenarios):
        return []
    finder = TestFinder(ProbedChange(context.project, diffs, set(context.snapshot.paths())), {})
    passing = {(row.requirement, row.scenario): row.tests for row in probe.scenarios}
    has_run = ("scenarios", "ran") in (outcome[:2] for outcome in probe.probes)

    def locate(case: str) -> PlacedTest:
        test = finder.test_of(case)
        path = test.path if test else finder.file_of(case)
        return PlacedTest(short_name(case), path, test.line if test else None)

    def row(scenario: ChangedScenario) -> ScenarioRow:
        cases = passing.get(scenario[:2], ())
        if cases or has_run:
            return ScenarioRow(scenario, list(map(locate, cases)), True)
        tests = (t for diff in diffs if is_test_file(diff.path) for t in finder.tests_in(diff.path))
        claiming = [
            PlacedTest(t.name, t.path, t.line) for t in tests if claims(t, scenario.scenario)
        ]
        return ScenarioRow(scenario, claiming, False)

    return list(map(row, scenarios))
