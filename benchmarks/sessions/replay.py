"""Playing Claude Code and its model: the calls, the hooks around them, and the pauses between."""

import logging
import subprocess
import textwrap
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.sessions.hooks import Answer, Hooks, agent_variables
from benchmarks.sessions.processes import Offspring
from benchmarks.sessions.script import Call, Edit, Mistake, Read, Reply, Shell, Turn
from benchmarks.timing import WrongAnswer
from tests.support.person import approve
from tests.support.project import Scratch

_ENDING_SECONDS = 10
_QUOTED = 600

log = logging.getLogger(__name__)


@dataclass
class Tally:
    waited: float = 0
    """Seconds in hooks and in Rapid's commands."""
    worked: float = 0
    """Seconds in the agent's other commands, which is to say in its own run of the tests."""
    cpu: float = 0
    replies: int = 0
    needless: int = 0
    """Interruptions that named no mistake that was there."""
    made: int = 0
    delivered: int = 0


@dataclass
class Replay:
    root: Path
    env: Mapping[str, str]
    """Of the agent's shell and the person's."""
    hooks: Hooks
    think: float
    tally: Tally = field(default_factory=Tally)
    _offspring: Offspring = field(default_factory=Offspring)
    _common: dict[str, str] = field(default_factory=dict)
    _unheard: list[Mistake] = field(default_factory=list)
    _heard: list[Mistake] = field(default_factory=list)

    def play(self, turns: Sequence[Turn]) -> Tally:
        self._common = {"session_id": str(uuid.uuid4()), "cwd": str(self.root)}
        with self._offspring:
            self._fire("SessionStart", source="startup")
            for turn in turns:
                self._take_turn(turn)
            self._fire("SessionEnd", reason="other")
            self._offspring.pause(_ENDING_SECONDS)
            if left := self._offspring.commands():
                raise WrongAnswer(f"These outlived the session: {left}")
            self.tally.cpu = self._offspring.cpu_seconds()
        return self.tally

    def _take_turn(self, turn: Turn) -> None:
        self._common |= {"prompt_id": str(uuid.uuid4()), "permission_mode": "default"}
        self._fire("UserPromptSubmit", prompt=turn.prompt)
        for reply in turn.replies:
            was_refused = self._reply(reply)
            self._mend()
            if was_refused:
                self._reply(reply)
        if self._stop(blocked=False):
            self._mend()
            self._stop(blocked=True)
        for mistake in (*self._unheard, *self._heard):  # Too late: the person has to mend these.
            self._write(mistake.fix)
        self._unheard, self._heard = [], []
        if turn.approval:
            began = time.perf_counter()
            with self._offspring.apart():
                approve(Scratch(self.root, self.env), turn.approval)
            self._wait(f"rapid approve {turn.approval}", began)

    def _mend(self) -> None:
        """The agent mends a mistake in the reply after it hears of it."""
        while self._heard:
            fixes = [mistake.fix for mistake in self._heard]
            self.tally.delivered += len(fixes)
            self._heard = []
            self._reply(Reply(fixes))

    def _stop(self, *, blocked: bool) -> bool:
        """The model's closing words. Says whether it is made to go on."""
        self._think()
        answer = self._fire(
            "Stop", stop_hook_active=blocked, last_assistant_message="Done.", background_tasks=[]
        )
        return bool(answer.objection or answer.context)

    def _reply(self, reply: Reply) -> bool:
        """Says whether a command failed over a mistake, as `rapid task done` may."""
        self._think()
        if reply.mistake:
            self.tally.made += 1
            self._unheard.append(reply.mistake)
        calls = [self._call(call) for call in reply.calls]
        self._fire("PostToolBatch", tool_calls=calls)
        return any(call["tool_response"] for call in calls)

    def _think(self) -> None:
        self.tally.replies += 1
        self._offspring.pause(self.think)

    def _call(self, call: Call) -> dict[str, Any]:
        name, arguments = _tool_use(self.root, call)
        use = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        self._fire("PreToolUse", **use)
        began = time.perf_counter()
        if isinstance(call, Edit):
            self._write(call)
        error = self._run(call) if isinstance(call, Shell) else ""
        ended = use | {"duration_ms": round((time.perf_counter() - began) * 1000)}
        if error:
            self._fire("PostToolUseFailure", **ended, error=error, is_interrupt=False)
        else:
            self._fire("PostToolUse", **ended, tool_response={})
        return use | {"tool_response": error}

    def _write(self, edit: Edit) -> None:
        file = self.root / edit.path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(edit.applied_to(file.read_text() if edit.old else ""))

    def _run(self, call: Shell) -> str:
        """Gives the error, if the command fails. Only a mistake may be the cause."""
        command, began = call.command, time.perf_counter()
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.root,
            env={**self.env, **agent_variables(self._common["session_id"])},
            input="",
            capture_output=True,
            text=True,
        )
        error = (
            f"Exit code {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""
        )
        self._hear(error)
        if error and not self._heard:
            raise WrongAnswer(f"{command}: {error}")
        if call.is_for_rapid:
            self._wait(command, began, done.stdout)
        else:
            self.tally.worked += time.perf_counter() - began
            log.info("(%5.2f s) %s", time.perf_counter() - began, command)
        return error

    def _fire(self, event: str, **fields: Any) -> Answer:
        began = time.perf_counter()
        answer = self.hooks({**self._common, "hook_event_name": event, **fields})
        path = fields.get("tool_input", {}).get("file_path", "").removeprefix(f"{self.root}/")
        self._wait(f"{event} {fields.get('tool_name', '')} {path}", began, "".join(answer))
        told = answer.objection + answer.context
        self._hear(told)
        interruption = told if event == "Stop" else answer.objection
        if interruption and not any(mistake.sign in interruption for mistake in self._heard):
            self.tally.needless += 1
            log.info("That was needless. It ends:\n%s", interruption[-_QUOTED:])
        return answer

    def _hear(self, told: str) -> None:
        self._heard += [mistake for mistake in self._unheard if mistake.sign in told]
        self._unheard = [mistake for mistake in self._unheard if mistake.sign not in told]

    def _wait(self, what: str, began: float, said: str = "") -> None:
        seconds = time.perf_counter() - began
        self.tally.waited += seconds
        if seconds > 0.005:
            cpu = self._offspring.cpu_seconds()
            quoted = textwrap.indent(f"\n{said[:_QUOTED]}".rstrip(), " " * 12)
            log.info("%6.2f s  %-60s CPU so far %.1f s%s", seconds, what, cpu, quoted)


def _tool_use(root: Path, call: Call) -> tuple[str, dict[str, object]]:
    if isinstance(call, Shell):
        return "Bash", {"command": call.command}
    file = {"file_path": str(root / call.path)}
    if isinstance(call, Read):
        return "Read", {**file}
    if not call.old:
        return "Write", {**file, "content": call.new}
    texts = {"old_string": call.old, "new_string": call.new}
    return "Edit", {**file, **texts, "replace_all": call.everywhere}
