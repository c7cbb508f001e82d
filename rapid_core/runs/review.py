"""What a person is shown before deciding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rapid_core.ledger.contents import contents_of
from rapid_core.runs import weakening
from rapid_core.runs.blobs import Transition, parsed, spelled
from rapid_core.runs.change import Task
from rapid_core.runs.diffs import FileDiff, with_lines
from rapid_core.runs.events import Problem
from rapid_core.runs.policy import departures_from_base
from rapid_core.runs.situation import Situation, spell_command
from rapid_core.runs.statements import ApprovalKind, Attachment, GateOutcome, Work, normalised
from rapid_core.runs.work import lapsed_paths
from rapid_core.specs.changes import RequirementChange, requirement_changes
from rapid_core.text import inert_line, listed
from rapid_core.workspace.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK
from rapid_core.workspace.project import CONFIG_FILE

_MODES = {FILE: "file", EXECUTABLE: "executable", SYMLINK: "symlink", SUBMODULE: "submodule"}


@dataclass(frozen=True)
class Review:
    """`files` is all that the decision covers; `since` is what is new since the last one."""

    files: Sequence[FileDiff] = ()
    since: Sequence[FileDiff] | None = None
    rest_is_approved: bool = False
    """Whether that last decision was an approval, so that `since` is all there is to read."""
    flags: Sequence[str] = ()
    feedback: Sequence[str] = ()
    purpose: str = ""
    requirements: Sequence[RequirementChange] = ()
    tasks: Sequence[Task] = ()
    gates: Sequence[GateOutcome] = ()
    gates_are_earlier: bool = False
    """They ran on the approved work, but before it was rebased or archived."""
    waived: Mapping[str, str] = field(default_factory=dict)
    problems: Sequence[Problem] = ()
    attachments: Sequence[Attachment] = ()
    reproduced_by: Sequence[str] = ()


class _Lapse(NamedTuple):
    base_moved: bool
    mode_remark: str


def review(situation: Situation, kind: ApprovalKind) -> Review:
    run = situation.run
    earlier = run.approvals.get(kind)
    return replace(
        _content(situation, kind),
        feedback=[rejection.reason for rejection in run.rejections.values()],
        # An approval that doesn't count, such as an unsigned one, may not be the person's.
        rest_is_approved=earlier is not None and situation.counts(earlier),
    )


def _content(situation: Situation, kind: ApprovalKind) -> Review:
    if kind == "final":
        return _final(situation)
    if kind == "protected":
        return Review(files=_protected(situation))
    now = situation.files(kind)
    shown = Review(_compared(_earlier(situation, kind), now), _since(situation, kind, now))
    if kind != "spec":
        return shown
    return replace(
        _with_change(shown, situation),
        flags=_dropped_tasks(situation) if "spec" in situation.run.approvals else [],
        problems=situation.change.problems(situation.run.mode, situation.spec_options),
    )


def _compared(
    before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]
) -> list[FileDiff]:
    def content(files: Mapping[str, bytes | None], name: str) -> bytes | None:
        return None if (found := files.get(name)) is None else normalised(found)

    pairs = (FileDiff(n, content(before, n), content(after, n)) for n in sorted({*before, *after}))
    return with_lines([pair for pair in pairs if pair.before != pair.after])


def changed_files(situation: Situation, paths: Mapping[str, Transition]) -> list[FileDiff]:
    wanted = ((path, entry) for path, change in paths.items() for entry in change if entry)
    contents, files = situation.read(wanted), []
    for path, (before, after) in paths.items():
        old, new = (
            contents.get(entry, entry.encode()) if entry else None for entry in (before, after)
        )
        unread = any(entry and entry not in contents for entry in (before, after))
        files.append(FileDiff(path, old, new, _mode_remark(before, after), hidden=unread))
    return with_lines(files)


def final_contents(files: Sequence[FileDiff]) -> dict[str, bytes | None]:
    """What to keep of a final review, so that the next can show only what is new."""
    return {file.path: file.after for file in files if not file.hidden}


def _protected(situation: Situation) -> list[FileDiff]:
    prefix, (paths, edited) = situation.project.prefix, situation.difference
    specs = changed_files(situation, {path: paths[path] for path in edited})
    others = [
        change for change in situation.protected_changes if prefix + change.path not in edited
    ]
    return [*specs, *with_lines(others)]


def _final(situation: Situation) -> Review:
    run, signoff = situation.run, situation.signoff
    files = changed_files(situation, _final_paths(situation))
    gates = signoff.gates if signoff else []
    flags = [
        *_flags_for_verify(situation),
        *weakening.weakening_in(files),
        *_unshown_submodules(situation),
        *weakening.fewer_tests(run.most_tests, gates),
        *_dropped_tasks(situation),
    ]
    shown = Review(
        files=files,
        since=_since_last_final(situation, files),
        flags=flags,
        gates=gates,
        waived={gate: d.statement.reason or "" for gate, d in situation.waivers.items()},
        attachments=[event.attachment for event in run.attachments],
        reproduced_by=run.reproduced.tests if run.reproduced else [],
    )
    return _with_change(shown, situation)


def _final_paths(situation: Situation) -> dict[str, Transition]:
    """The code first, then the change's own files."""
    paths = situation.difference.paths
    return dict(sorted(paths.items(), key=lambda item: item[0] not in situation.work.paths))


def _with_change(shown: Review, situation: Situation) -> Review:
    change = situation.change
    proposal = (situation.spec.get("proposal.md") or b"").decode("utf-8-sig", errors="replace")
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


def _earlier(situation: Situation, kind: ApprovalKind) -> Mapping[str, bytes | None]:
    """What the files replace: for the policy, whichever of its versions is furthest back."""
    if kind == "spec":
        return {}
    base = situation.base_policy
    began = _copies(situation, situation.run.origin.policy)
    if base[CONFIG_FILE] is None:
        return began
    from_base = departures_from_base(situation.policy, base, [])
    return {name: base[name] if name in from_base else began.get(name) for name in base}


def _since(
    situation: Situation, kind: ApprovalKind, now: Mapping[str, bytes | None]
) -> list[FileDiff] | None:
    if kind not in situation.run.shown:
        return None
    last = _copies(situation, situation.run.shown[kind])
    earlier = _earlier(situation, kind)
    return _compared({**earlier, **last}, {**earlier, **now} if kind != "spec" else now)


def _since_last_final(situation: Situation, files: Sequence[FileDiff]) -> list[FileDiff] | None:
    if "final" not in situation.run.shown:
        return None
    last = _copies(situation, situation.run.shown["final"])
    now = {file.path: file for file in files}
    approval = situation.run.approvals.get("final")
    lapsed = _lapsed_since(situation, approval.final.work) if approval else None
    paths = list(now | last) if lapsed is None else list(lapsed)
    as_at_base = {path: spelled(situation.snapshot.get(path)) for path in paths if path not in now}
    now |= {f.path: f for f in changed_files(situation, {p: (e, e) for p, e in as_at_base.items()})}
    news = []
    for file in map(now.__getitem__, paths):
        before, after = last.get(file.path, file.before), file.after and normalised(file.after)
        remark = "as at the base again" if file.path in as_at_base else file.remark
        if lapsed is None:
            if before != after:
                news.append(replace(file, before=before, after=after, remark=remark, lines=()))
        elif lapsed[file.path].base_moved:
            # Against the approved copy, undoing the base's progress would look like no change.
            news.append(replace(file, remark=_joined(remark, "all of it, as the base changed too")))
        else:
            remark = _joined(lapsed[file.path].mode_remark, remark)
            news.append(replace(file, before=before, after=after, remark=remark, lines=()))
    return with_lines(news)


def _lapsed_since(situation: Situation, approved: Work) -> dict[str, _Lapse]:
    """Each path that keeps an approval from holding. A clean rebase leaves a path out."""
    work, lapses = situation.work, {}
    for path in lapsed_paths(approved, work, situation.snapshot, situation.same):
        entry = spelled(situation.snapshot.get(path))
        base, _ = work.paths.get(path, (entry, entry))
        old_base, signed = approved.paths.get(path, (base, base))
        lapses[path] = _Lapse(base != old_base, _mode_remark(signed, entry))
    folder = f"{situation.project.prefix}{situation.change.folder}/"
    for name in sorted(approved.change_files | work.change_files):
        signed, entry = approved.change_files.get(name), work.change_files.get(name)
        if signed != entry:
            lapses[folder + name] = _Lapse(False, _mode_remark(signed, entry))
    return lapses


def _joined(*remarks: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, remarks)))


def _copies(situation: Situation, copies: Mapping[str, str | None]) -> dict[str, bytes | None]:
    store = contents_of(situation.project)
    return {name: store.get(digest) if digest else None for name, digest in copies.items()}


def _dropped_tasks(situation: Situation) -> list[str]:
    titles = [task.title for task in situation.change.tasks]
    return weakening.dropped_tasks(situation.run.tasks_seen, titles)


def _unshown_submodules(situation: Situation) -> Iterator[str]:
    changes = situation.difference.paths.items()
    if paths := [p for p, (_, after) in changes if after and parsed(after).mode == SUBMODULE]:
        yield f"Submodules changed, whose content is not shown: {weakening.every(paths)}"


def _flags_for_verify(situation: Situation) -> Iterator[str]:
    for kind, paths in situation.needed_by_verify.items():
        what = "The policy differs from the base's" if kind == "policy" else "Approved specs edited"
        command = inert_line(spell_command(situation.project, "approve", kind))
        yield f"{what}: {listed(paths)}. `rapid verify` refuses that without `{command}`"


def _mode_remark(before: str | None, after: str | None) -> str:
    old, new = (
        _MODES.get(parsed(entry).mode, "file") if entry else None for entry in (before, after)
    )
    if old and new and old != new:
        return f"{old} to {new}"
    return new if new and new != "file" and not old else ""
