"""What Rapid remembers of one agent or subagent in one worktree. It never stands for a pass.

Only that agent's hooks write its file, and others read it. Times are nanoseconds since the epoch.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rapid_core.hooks.ownership import Activity, Period
from rapid_core.hooks.sessions import MOST_SESSIONS, file_name, newest_first, remove_files
from rapid_core.workspace import cache
from rapid_core.workspace.identity import CLOCK_LAG
from rapid_core.workspace.project import Project

_SECOND = 1_000_000_000
# A command whose end was never heard of. Agents give up on one after this long.
_LONGEST_COMMAND = 600 * _SECOND
_MOST_REMEMBERED = 500
_MOST_BASES = 24


@dataclass
class AgentMemory:
    session: str
    subagent: str = ""
    pid: int = 0
    has_ended: bool = False

    # What it did.
    hears_prompts: bool = False
    """Whether its turns' starts are seen. If not, any change may be of its turn."""
    turn_began: int = 0
    """When the latest turn began, or else when the one before it ended."""
    working_since: int = 0
    """0 between turns."""
    active_at: int = 0
    edits: dict[str, int] = field(default_factory=dict)
    commands: list[Period] = field(default_factory=list)
    command_since: int = 0
    has_background_command: bool = False
    batch_edited: bool = False
    batch_ran_command: bool = False

    # What changed, as of its base: the content as it was last looked at.
    looked_at: int = 0
    digest: str = ""
    """Of the base's snapshot."""
    state: str = ""
    """Identifies the base, ignored files included."""
    first_state: str = ""
    changed: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    """Its own changes of this turn, each with the file's mode and object id from before."""
    owes: bool = False
    """Whether those are still to be checked."""
    unpassed: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    """The same since the gates last passed, but for files that others have changed again."""
    foreign: dict[str, str] = field(default_factory=dict)
    """What others changed since the gates last passed, each with the object id that they left."""
    untold: list[str] = field(default_factory=list)
    """Those of them that the person is still to hear of."""

    # What was said.
    was_blocked: bool = False
    """Whether Rapid has used its one block, as the agent counts turns."""
    cannot_block: bool = False
    """The same, until the next prompt."""
    notes: list[tuple[Any, ...]] = field(default_factory=list)
    """The findings of this turn's edits, as rows of `Note`."""
    hashes: dict[str, str] = field(default_factory=dict)
    """What this turn's edits left each file with."""
    mended: list[str] = field(default_factory=list)
    """Findings that it was given and that a later edit of the same batch mended."""
    told: list[int] = field(default_factory=list)
    """Checksums of the latest notices that the person was shown."""
    ledger: str = ""
    """The version of the ledger at its last start or stop."""

    def note_activity(self) -> int:
        """Note any sign of work, which also shows that its last command is over."""
        now = self.active_at = time.time_ns()
        self.commands, self.command_since = list(self.activity.commands[-_MOST_REMEMBERED:]), 0
        self.has_ended, self.turn_began = False, self.turn_began or now
        return now

    def note_tool_call(self) -> int:
        now = self.note_activity()
        if not self.subagent:  # What no call of a subagent accounts for is its parent's.
            self.working_since = self.working_since or now - CLOCK_LAG
        return now

    def note_edits(self, paths: Iterable[str]) -> None:
        edited = dict.fromkeys(paths, self.note_tool_call())
        earlier = [item for item in self.edits.items() if item[0] not in edited]
        self.edits, self.batch_edited = dict(earlier[-_MOST_REMEMBERED:]) | edited, True

    def note_command(self, *, background: bool) -> None:
        self.command_since, self.batch_ran_command = self.note_tool_call() - CLOCK_LAG // 2, True
        self.has_background_command |= background

    def open_turn(self) -> None:
        """Forget what held for the last turn alone."""
        self.turn_began, self.cannot_block = time.time_ns(), False
        self.notes, self.mended, self.hashes = [], [], {}
        self.batch_edited = self.batch_ran_command = False
        if not self.owes:
            self.changed = {}

    @property
    def activity(self) -> Activity:
        end = min(time.time_ns(), self.command_since + _LONGEST_COMMAND)
        running = [(self.command_since, end)] if self.command_since else []
        return Activity(self.edits, [*self.commands, *running])

    @property
    def is_running_command(self) -> bool:
        is_recent = time.time_ns() - self.command_since < _LONGEST_COMMAND
        return not self.has_ended and (self.has_background_command or is_recent)


def recall(project: Project, session: str, subagent: str = "") -> AgentMemory:
    return _load(_file(project, session, subagent)) or AgentMemory(session, subagent)


def remember(project: Project, memory: AgentMemory) -> bool:
    """Save a memory, and say whether that worked."""
    file = _file(project, memory.session, memory.subagent)
    is_new = not file.exists()
    is_saved = cache.store(file, vars(memory))
    if is_new:
        files = [each for _, each in newest_first(file.parent)]
        remove_files(files[MOST_SESSIONS:])
        remove_files(_bases(project) / each.name for each in files[_MOST_BASES:])
    return is_saved


def others(project: Project, memory: AgentMemory, since: int = 0) -> list[AgentMemory]:
    """The other agents and subagents that may have been at work since a time, the latest first."""
    own = _file(project, memory.session, memory.subagent)
    files = (
        file for at, file in newest_first(own.parent) if at * _SECOND > since - _LONGEST_COMMAND
    )
    return list(filter(None, (_load(file) for file in files if file != own)))


def base_file(project: Project, memory: AgentMemory) -> Path:
    """Where its base is kept, apart from the rest because that is as large as the tree."""
    return _bases(project) / _file(project, memory.session, memory.subagent).name


def _load(file: Path) -> AgentMemory | None:
    fields = cache.load(file)
    is_current = fields and fields.keys() == AgentMemory.__dataclass_fields__.keys()
    return AgentMemory(**fields) if is_current else None


def _file(project: Project, session: str, subagent: str) -> Path:
    return project.cache_dir / "agents" / file_name(f"{session}\0{subagent}")


def _bases(project: Project) -> Path:
    return project.cache_dir / "bases"
