"""Taking stock of what changed since an agent's base, and of whose change each is."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from rapid_core.gates import unseen
from rapid_core.hooks.copies import keep_copies
from rapid_core.hooks.memory import AgentMemory, base_file, others, recall, remember
from rapid_core.hooks.ownership import ALWAYS, FileWrite, Period, is_own
from rapid_core.workspace import cache, git
from rapid_core.workspace.identity import CLOCK_LAG, changed_at
from rapid_core.workspace.listing import Entry, Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import commit_snapshot, uses_git

UNSEEN = Entry("", "")
"""Stands for a file that snapshots leave out, whose content is not known."""
_MOST_FOREIGN = 1000


class _Difference(NamedTuple):
    before: Entry | None
    after: Entry | None


def take_stock(
    project: Project, memory: AgentMemory, snapshot: Snapshot, turn: Period | None
) -> None:
    """Divide what changed between the agent and the others, and make this content its base."""
    state, file = f"{snapshot.digest} {unseen.unseen_state(project, snapshot)}", None
    if state != memory.state or not has_base(project, memory):
        file = base_file(project, memory)
        signatures = unseen.signatures(project, unseen.unseen_files(project, snapshot))
        if base := cache.load(file):
            differences = _differences(snapshot, Snapshot(base[0]))
            paths = unseen.unseen_changes(project, base[1], signatures)
            differences |= dict.fromkeys(paths, _Difference(UNSEEN, UNSEEN))
        else:
            differences = _since_head(project, snapshot, wants_entries=bool(turn or memory.edits))
        _divide(project, memory, differences, turn, is_news=bool(base))
        memory.owes &= state != memory.first_state
        keep_copies(project, snapshot)
    memory.state, memory.digest, memory.looked_at = state, snapshot.digest, snapshot.taken_at
    if file:  # The debt is noted first, so that a hook which is killed here excuses nothing.
        remember(project, memory)
        cache.store(file, (snapshot.records, signatures))


def has_base(project: Project, memory: AgentMemory) -> bool:
    return base_file(project, memory).exists()


def drop_base(project: Project, memory: AgentMemory) -> None:
    base_file(project, memory).unlink(missing_ok=True)


def borrow_base(project: Project, memory: AgentMemory) -> None:
    """Give a subagent the base of its parent, if it has none and they share a worktree."""
    if memory.subagent and not has_base(project, memory):
        parent = recall(project, memory.session)
        with contextlib.suppress(OSError):
            os.link(base_file(project, parent), base_file(project, memory))
            memory.hears_prompts, memory.foreign = True, parent.foreign
            memory.state, memory.looked_at = parent.state, parent.looked_at


def interrupted_turn(memory: AgentMemory) -> Period | None:
    """The turn whose end was not heard of, up to its last sign of work."""
    if not memory.hears_prompts:
        return ALWAYS if memory.active_at or memory.looked_at else None
    ends = [memory.active_at, *(end for _, end in memory.activity.commands[-1:])]
    has_worked = memory.working_since and max(ends) > memory.turn_began
    return (memory.working_since, max(ends)) if has_worked else None


def inherit_debt(
    project: Project, heir: AgentMemory, debtor: AgentMemory, snapshot: Snapshot
) -> None:
    """Have an agent answer for the unchecked work of one that will not stop again."""
    take_stock(project, debtor, snapshot, interrupted_turn(debtor))
    if debtor.owes:
        heir.changed, heir.owes, heir.first_state = debtor.changed | heir.changed, True, ""
        heir.unpassed = debtor.unpassed | heir.unpassed
        heir.untold = [path for path in heir.untold if path not in debtor.changed]
        theirs = {path for path in debtor.changed if path not in debtor.foreign}
        heir.foreign = {path: id_ for path, id_ in heir.foreign.items() if path not in theirs}
        remember(project, heir)
    debtor.owes, debtor.changed, debtor.working_since, debtor.has_ended = False, {}, 0, True
    remember(project, debtor)
    drop_base(project, debtor)


def _divide(
    project: Project,
    memory: AgentMemory,
    differences: dict[str, _Difference],
    turn: Period | None,
    *,
    is_news: bool,
) -> None:
    since = memory.looked_at if is_news else 0
    rest = others(project, memory, since) if differences else []
    everyone = [other.activity for other in rest]
    subagents = [other.activity for other in rest if other.session == memory.session]
    own = memory.activity
    for path in filter(_scope(project, differences), differences):
        before, after = differences[path]
        write = FileWrite(path, since, _written_at(project, path, since))
        if is_own(write, own, everyone, turn):
            entry = before and (before.mode, before.id)
            first = memory.changed.setdefault(path, entry)
            memory.unpassed.setdefault(path, entry)
            if after == first and after != UNSEEN:
                del memory.changed[path]
            memory.owes = bool(memory.changed)
        elif len(memory.foreign) < _MOST_FOREIGN:
            memory.unpassed.pop(path, None)
            memory.foreign[path] = after.id if after else ""
            # A subagent's work is reported when it stops.
            if is_news and after != UNSEEN and is_own(write, own, subagents, ALWAYS):
                memory.untold += [path] if path not in memory.untold else []


def _written_at(project: Project, path: str, since: int) -> int | None:
    """When a file was written. One that came with a folder that moved has kept its older time."""
    try:
        at = changed_at(os.lstat(f"{project.top}/{path}"))
    except OSError:
        return None
    return at if at > since - CLOCK_LAG else None


def _differences(now: Snapshot, base: Snapshot) -> dict[str, _Difference]:
    return {path: _Difference(*entries) for path, entries in now.changes_since(base).items()}


def _since_head(project: Project, now: Snapshot, *, wants_entries: bool) -> dict[str, _Difference]:
    """What is uncommitted. Listing HEAD is slow, and only the agent's own changes need that."""
    if not (project.repository and uses_git(project) and now.uncommitted):
        return {}
    if wants_entries:
        head = commit_snapshot(project.repository, git.commit_id(project.repository, "HEAD"))
        return _differences(now, head)
    return {path: _Difference(None, now.get(path)) for path in map(os.fsdecode, now.uncommitted)}


def _scope(project: Project, paths: Iterable[str]) -> Callable[[str], bool]:
    """Whether a path is under the project, or among what its gates declare as inputs."""
    prefix = project.prefix
    if all(path.startswith(prefix) for path in paths):
        return bool
    from rapid_core.config.models import load_config
    from rapid_core.gates.inputs import input_matcher
    from rapid_core.gates.plan import enabled_gates

    gates = enabled_gates(load_config(project)).values()
    declared = [input_matcher(project, gate) for gate in gates if gate.inputs]
    return lambda path: path.startswith(prefix) or any(matches(path) for matches in declared)
