"""What an agent tells a hook, and what the hook answers, in no agent's format."""

from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.errors import RapidError

EventKind = Literal[
    "session_start",
    "turn_start",
    "before_tool",
    "after_tool",
    "batch_end",
    "subagent_end",
    "turn_end",
    "session_end",
]
"""A batch is the tool calls of one reply, after which the agent thinks again."""


class ShellCall(NamedTuple):
    """A call that may write any file."""

    id: str
    """The same before and after the call."""
    command: str
    background: bool = False
    seconds: float = 0
    """How long it ran, if that is known."""
    opaque: bool = False
    """It is no command of a POSIX shell, and `command` only names the tool."""


class HookEvent(NamedTuple):
    kind: EventKind
    session: str
    cwd: Path
    session_alias: str = ""
    """A second name under which to note that this session's hooks fire."""
    subagent: str = ""
    """Empty for the session's main agent."""
    pid: int = 0
    """The agent's process, if that is known."""

    # A tool call is one of these three, or is none of Rapid's concern.
    files: tuple[Path, ...] = ()
    """What an edit writes or deletes: absolute, with symlinks unresolved."""
    shell: ShellCall | None = None
    skill: str = ""

    mid_turn: bool = False
    """The session starts again within a turn, as when its context was compacted."""
    carries_on: bool = False
    """The session takes the place of an earlier one, which was cleared or is resumed."""
    blocked_before: bool = False
    """Some hook has already kept the turn from ending."""
    last_message: str = ""
    """What the agent ends its turn with."""
    commands_running: bool = False
    """The turn ends while a command runs on in the background."""
    others_working: bool = False
    """The turn ends while a background agent is still at work."""
    read_only: bool = False
    """The agent may change no file, as while it plans."""

    # What an agent lacks.
    ends_batch: bool = False
    """It tells of no batch's end, so each tool call counts as a batch."""
    forgets_blocks: bool = False
    """Its `blocked_before` cannot be relied on, and it would obey blocks for ever."""
    cannot_be_blocked: bool = False
    """Nothing can keep its turn from ending, so nothing may wait for that."""


class Reply(NamedTuple):
    objection: str = ""
    """The agent must act on this. It denies a tool call, follows one as an error, or keeps the
    turn from ending."""
    question: str = ""
    """Why the person must confirm this tool call."""
    advice: str = ""
    """The agent should know this, and may go on."""
    notice: str = ""
    """For the person."""


class UnreadableEvent(RapidError):
    """What the agent sent is no event."""
