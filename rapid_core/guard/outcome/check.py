"""Comparing protected files before and after a shell call, and reporting what changed.

Its state lives with the ledger, not in the cache, which a command may delete as it runs.
"""

import contextlib
import hashlib
import os
import posixpath
import shutil
import stat
import time
from pathlib import Path
from typing import NamedTuple

from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.guard.outcome import history, versions
from rapid_core.guard.outcome.change_log import ChangeLog
from rapid_core.guard.outcome.snapshots import ProtectedSnapshot, SnapshotTaker
from rapid_core.guard.outcome.versions import PathChange, folders_above, is_folder
from rapid_core.guard.zones import AgentSetup
from rapid_core.ledger.contents import contents_of
from rapid_core.text import inert_line
from rapid_core.workspace import cache, sparse
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import BASELINE_FILE, Project

_REMEMBERED_CALLS = 64  # A call that the person refuses never ends, so old ones are dropped.
_REMEMBERED_SESSIONS = 16
_HOOK_DELAY_SECONDS = 10
_MOST_SHOWN = 10


class BeforeCall(NamedTuple):
    root: str
    snapshot: ProtectedSnapshot
    position: history.ReflogPosition
    time: float
    session: str = ""


class CallOutcome(NamedTuple):
    by_agent: list[PathChange]
    unattributed: list[PathChange]
    failure: RapidError | None = None  # Why the changes could not be recorded.


class OutcomeCheck:
    """Compares the protected files of one project in one worktree around shell calls."""

    def __init__(self, project: Project, agent: AgentSetup) -> None:
        self._project, self._folder = project, state_folder(project)
        self._snapshots = SnapshotTaker(project, agent, self._folder)

    def begin(self, globs: tuple[str, ...], session: str) -> tuple[BeforeCall, CallOutcome]:
        """Take the state before a call, and report changes that a background job may have made.

        Other changes since the last call are the person's. The last session's jobs count too.
        """
        last = self.last()
        now = self._look(globs, (), last, session)
        outcome = CallOutcome([], [])
        if last is None:
            self._clear_removed_worktrees()
        elif last.snapshot != now.snapshot:
            changes = self._changes(last)[1] if self.has_background(session, last.session) else []
            outcome = self._record(CallOutcome([], changes), last.time)
        if last is None or last._replace(time=now.time) != now:
            _store(self._folder / "last", [now])
        return now, outcome

    def end(self, start: BeforeCall, command: str, seconds: float) -> CallOutcome:
        """Record and return what changed since `start`. The command ran `seconds`, if known."""
        now, changes = self._changes(start, command)
        if now.snapshot == start.snapshot:
            return CallOutcome([], [])
        # The call may have waited at a permission prompt while the person edited.
        launched = time.time() - seconds - _HOOK_DELAY_SECONDS if seconds else 0
        outcome = CallOutcome([], [])
        for change in changes:
            earlier = start.time < self._changed_at(change.path) < launched
            (outcome.unattributed if earlier else outcome.by_agent).append(change)
        outcome = self._record(outcome, start.time)
        if outcome.failure is None:
            _store(self._folder / "last", [now])
        return outcome

    def last(self) -> BeforeCall | None:
        return next(iter(_load(self._folder / "last")), None)

    def has_background(self, *sessions: str) -> bool:
        return not {*sessions}.isdisjoint(cache.load(self._folder / "background") or [])

    def note_background(self, session: str) -> None:
        sessions = cache.load(self._folder / "background") or []
        if session not in sessions:
            cache.store(self._folder / "background", [*sessions, session][-_REMEMBERED_SESSIONS:])

    def _look(
        self, globs: tuple[str, ...], linked: tuple[str, ...], last: BeforeCall | None, session: str
    ) -> BeforeCall:
        started = time.time()
        position = history.reflog_position(
            self._project.repository, last.position if last else None
        )
        snapshot = self._snapshots.take(globs, linked)
        return BeforeCall(str(self._project.root), snapshot, position, started, session)

    def _changes(self, start: BeforeCall, command: str = "") -> tuple[BeforeCall, list[PathChange]]:
        now = self._look(start.snapshot.globs, start.snapshot.linked, start, start.session)
        changes = now.snapshot.changes_since(start.snapshot)
        copy = self._snapshots.copy
        changes = history.without_changes_from_commits(
            self._project, changes, start.position, start.time, copy, command
        )
        changes = history.without_sparse_changes(self._project, changes, copy)
        changes = self._without_pruning(changes)
        # Git holds no empty folder, so `git clean` and `git stash -u` remove them.
        only_tidied = all(is_folder(before) and after is None for _, before, after in changes)
        return now, [] if only_tidied else changes

    def _without_pruning(self, changes: list[PathChange]) -> list[PathChange]:
        """The agent may shrink the baseline, by whatever command."""
        change = next((each for each in changes if each.path == BASELINE_FILE), None)
        if not (change and change.after and stat.S_ISREG(change.after.mode)):
            return changes
        from rapid_core.gates.baseline.file import excuses_no_more

        old, new = map(self._snapshots.copy, (change.before, change.after))
        if change.before is None and sparse.is_outside(self._project, BASELINE_FILE):
            old = sparse.read_left_out(self._project, [BASELINE_FILE]).get(BASELINE_FILE)
        is_pruned = new is not None and excuses_no_more(new, than=old)
        return [each for each in changes if not (is_pruned and each is change)]

    def _record(self, outcome: CallOutcome, since: float) -> CallOutcome:
        """Write the outcome to the ledger. If that fails, it is still returned for reporting."""
        try:
            log = ChangeLog(self._project)
            outcome = CallOutcome(
                log.record(outcome.by_agent, since, by_agent=True),
                log.record(outcome.unattributed, since, by_agent=False),
            )
            # The event comes first: copying thousands of files may outlast the hook's timeout.
            for change in (*outcome.by_agent, *outcome.unattributed):
                for content in map(self._snapshots.copy, (change.before, change.after)):
                    if content is not None:
                        contents_of(self._project).put(content)
            log.close_what_is_back()
        except (RapidError, OSError) as error:
            return outcome._replace(failure=as_rapid_error(error))
        return outcome

    def _changed_at(self, path: str) -> float:
        """When a path last changed. Moving or deleting a file marks only the folders above it."""
        times = [0.0]
        for name in (path, *folders_above([path])):
            with contextlib.suppress(OSError):
                status = os.lstat(self._project.root / name)
                times.append(max(status.st_ctime, status.st_mtime))
        return max(times) if os.name == "posix" else 0

    def _clear_removed_worktrees(self) -> None:
        """Delete the state kept for worktrees that are gone."""
        for last in self._folder.parent.glob("*/last"):
            if any(not os.path.isdir(before.root) for before in _load(last)):
                shutil.rmtree(last.parent, ignore_errors=True)


class PendingCall:
    """Keeps the state before one shell call, for each worktree, until the hook after it."""

    def __init__(self, project: Project, call_id: str) -> None:
        self._file = project.data_dir / "guard" / "calls" / _name(project.prefix + call_id)

    def save(self, states: list[BeforeCall]) -> None:
        _store(self._file, states)
        folder = self._file.parent
        if not self._file.exists():
            raise RapidError(
                f"The guard cannot write in {folder}, so it cannot check this command.",
                "Make that folder writable, or free some space on its disk.",
            )
        if len(os.listdir(folder)) > 2 * _REMEMBERED_CALLS:
            with contextlib.suppress(OSError):
                for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-_REMEMBERED_CALLS]:
                    old.unlink()

    def load(self) -> list[BeforeCall]:
        return _load(self._file)

    def drop(self) -> None:
        with contextlib.suppress(OSError):
            self._file.unlink()


def state_folder(project: Project) -> Path:
    """Where the guard keeps its working state for this project and worktree."""
    return project.data_dir / "guard" / _name(str(project.root))


def _name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _store(file: Path, states: list[BeforeCall]) -> None:
    cache.store(file, [(b.root, tuple(b.snapshot), tuple(b.position), *b[3:]) for b in states])


def _load(file: Path) -> list[BeforeCall]:
    return [
        BeforeCall(root, ProtectedSnapshot(*snapshot), history.ReflogPosition(*position), *rest)
        for root, snapshot, position, *rest in cache.load(file) or []
    ]


def report_for_agent(project: Project, outcome: CallOutcome) -> str:
    if not outcome.by_agent:
        return ""
    return (
        f"This command changed protected files:\n{_listing(project, outcome.by_agent)}\n"
        "Nothing was reverted, and no run can finish while this stands. Tell the person, who runs "
        f"`{spell_command(project, 'restore')}` or "
        f"`{spell_command(project, 'approve', 'protected')}` in another terminal. "
        "Changes to a spec belong in openspec/changes/<change>/specs/."
    )


def report_for_person(project: Project, outcome: CallOutcome) -> str:
    notices = []
    if outcome.by_agent:
        notices.append(
            f"Rapid: the agent's command changed protected files:\n"
            f"{_listing(project, outcome.by_agent)}\n"
            f"In another terminal, undo that with `{spell_command(project, 'restore')}` or "
            f"accept it with `{spell_command(project, 'approve', 'protected')}`."
        )
    if outcome.unattributed:
        notices.append(
            "Rapid: unattributed changes to protected files, made by you or by something running "
            f"in the background:\n{_listing(project, outcome.unattributed)}\n"
            f"To undo one, run `{spell_command(project, 'restore', 'PATH')}` in another terminal."
        )
    if outcome.failure:
        notices.append(f"Rapid could not update its record of protected files. {outcome.failure}")
    return "\n".join(notices)


def _kind(change: PathChange) -> str:
    if change.before is None or change.after is None:
        return "deleted" if change.before else "added"
    return "mode changed" if change.before.digest == change.after.digest else "modified"


def _listing(project: Project, changes: list[PathChange]) -> str:
    changes = versions.without_implied_folders(changes)
    lines = [
        f"  {inert_line(posixpath.normpath(project.prefix + change.path)[:300])} ({_kind(change)})"
        for change in changes[:_MOST_SHOWN]
    ]
    if more := len(changes) - len(lines):
        lines.append(f"  and {more:,} more")
    return "\n".join(lines)
