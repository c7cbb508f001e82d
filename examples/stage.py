"""A scripted agent. It calls the real hooks and MCP server as Claude Code would, and narrates."""

import json
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

import mcp
from rich.console import Console, Group
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

CHECKS, GUARD = "rapid-edit-write", "rapid-openspec-guard"
_COLOURS = {"agent": "cyan", "rapid": "magenta", "you": "green"}


class OffScript(Exception):
    """Rapid answered in a way that the script does not expect."""


class Reply(NamedTuple):
    objected: bool
    text: str
    milliseconds: float


class Stage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.console = Console(highlight=False, width=min(100, Console().width))

    def scene(self, title: str, explanation: str) -> None:
        self._pause(1.2)
        self.console.print()
        self.console.print(Rule(Text(title, style="bold"), align="left", style="dim"))
        self.console.print(Padding(Text(explanation, style="italic"), (0, 0, 1, 0), expand=False))
        self._pause(1.2)

    def say(self, who: str, text: str, style: str = "", aside: str = "") -> None:
        row = Table.grid(padding=(0, 2))
        row.add_column(width=6, justify="right")
        row.add_column(overflow="fold")
        lines = text.strip().replace(f"{self._root}/", "").splitlines()
        said = [Text.assemble((line.lstrip(), style)) for line in lines]
        said[-1].append(aside, "dim")
        indents = (len(line) - len(line.lstrip()) for line in lines)
        hanging = (Padding.indent(line, width) for line, width in zip(said, indents, strict=True))
        row.add_row(Text(who, style=f"bold {_COLOURS[who]}"), Group(*hanging))
        self.console.print(row)
        self._pause(0.3 + min(len(text), 300) / 250)

    def _pause(self, seconds: float) -> None:
        if self.console.is_interactive:
            time.sleep(seconds)


class Agent:
    def __init__(self, stage: Stage, root: Path, env: dict[str, str], client: mcp.Client) -> None:
        self._stage, self._root, self._env, self._client = stage, root, env, client
        self._calls = 0
        self._hook(CHECKS, "SessionStart", source="startup")

    def prompt(self, text: str) -> None:
        self._stage.say("you", text)
        self._hook(CHECKS, "UserPromptSubmit", prompt=text)

    async def ask_next(self) -> str:
        """The kind of step that Rapid asks for."""
        action = (await self.call("next"))["action"]
        self._stage.say("rapid", f"{action['kind']}: {action['instructions']}")
        return str(action["kind"])

    async def call(self, tool: str, **arguments: object) -> Any:
        shown = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.items())
        self._stage.say("agent", f"calls {tool}({shown})", aside="  over MCP")
        result = await self._client.call_tool(tool, arguments)
        if result.is_error:
            raise OffScript(f"The tool `{tool}` failed: {result.content}")
        return result.structured_content

    def write(self, path: str, content: str, how: str = "", *, objection: bool = False) -> None:
        self._stage.say("agent", f"writes {path}{how}")
        file = self._root / path
        call = self._tool_call("Write", file_path=str(file), content=content)
        reply = self._hook(GUARD, "PreToolUse", **call)
        if not reply.objected:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content, "utf-8")
            reply = self._hook(CHECKS, "PostToolUse", **call)
        self._show(reply, objection)

    def run(self, command: str, *, objection: bool = False, shown_as: str = "") -> None:
        self._stage.say("agent", shown_as or f"$ {command}")
        call = self._tool_call("Bash", command=command)
        reply = self._hook(GUARD, "PreToolUse", **call)
        if not reply.objected:
            done = self._spawn(shlex.split(command))
            if done.returncode:
                raise OffScript(f"`{command}` failed:\n{done.stdout}{done.stderr}")
            if done.stdout:
                # The next step is left out here, since the agent asks for it over MCP.
                self._stage.say("rapid", done.stdout.partition("\nNext: ")[0])
            reply = self._hook(GUARD, "PostToolUse", **call)
        if reply.objected or objection:
            self._show(reply, objection)

    def end_turn(self, *, objection: bool = False) -> None:
        self._stage.say("agent", "ends its turn")
        self._show(self._hook(CHECKS, "Stop", stop_hook_active=False), objection)

    def _show(self, reply: Reply, objection: bool) -> None:
        if reply.objected != objection:
            raise OffScript(f"A hook's answer was unexpected: {reply.text or 'silence'}")
        style = "red" if objection else "yellow" if reply.text else "green"
        self._stage.say(
            "rapid", reply.text or "clean", style, f"  ({reply.milliseconds:,.0f}\xa0ms)"
        )

    def _tool_call(self, tool: str, **arguments: str) -> dict[str, object]:
        self._calls += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{self._calls}"}

    def _hook(self, script: str, event: str, **fields: object) -> Reply:
        payload = {"hook_event_name": event, "session_id": "demo", "cwd": str(self._root), **fields}
        start = time.perf_counter()
        done = self._spawn([str(self._root / ".claude/hooks" / script)], json.dumps(payload))
        milliseconds = (time.perf_counter() - start) * 1000
        if done.returncode not in (0, 2):
            raise OffScript(f"The hook {script} failed: {done.stderr}")
        reply = json.loads(done.stdout or "{}")
        denial = reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        objection = done.stderr or denial or reply.get("reason")
        return Reply(bool(objection), objection or reply.get("systemMessage", ""), milliseconds)

    def _spawn(self, argv: list[str], stdin: str = "") -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            argv, cwd=self._root, env=self._env, input=stdin, capture_output=True, encoding="utf-8"
        )
