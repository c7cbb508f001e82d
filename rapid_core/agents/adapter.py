"""What Rapid needs to know of a coding agent, and what most agents have in common."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rapid_core.agents import json_file, payloads
from rapid_core.agents.json_file import Json
from rapid_core.agents.payloads import Fields, Tools
from rapid_core.agents.registrations import HookTable
from rapid_core.agents.scripts import CHECKS, GUARD, HookScript
from rapid_core.hooks.events import EventKind, HookEvent, Reply
from rapid_core.hooks.trust import store_folder
from rapid_core.text import inert
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.agents.install import FileChange
    from rapid_core.guard.zones import AgentSetup

MCP_SECONDS = 3600
"""How long a client is asked to wait for a check. Each gate has a timeout of its own."""
OWNERSHIP_NAME = "rapid-ownership"
_OWN_NAMES = (CHECKS.stem, GUARD.stem, OWNERSHIP_NAME, "rapid-hooks.", "rapid-commands.")
# Some agents hand a block's reason back as a prompt, and show it as if the person had typed it.
_BLOCK_MARK = "[From Rapid's hook]"


class HookOutput(NamedTuple):
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""


class Hindrance(NamedTuple):
    """A setting that keeps the hooks or the server from running."""

    message: str
    remedy: str


class Agent:
    """An adapter. Its paths are from the repository's root.

    Every hook loads it, so it imports what only installing and examining need when they are done.
    """

    name: str
    """As `rapid integrate` and `rapid hook` take it."""
    title: str
    program: str
    signs: tuple[str, ...]
    """Files and folders which show that a project is worked on with it."""
    start_caveat: str
    """What the person must still do, or know, for the hooks to load."""
    user_caveat = ""
    """The same for hooks in the person's own settings."""
    permissions = ""
    """What installing allows the agent beyond running the hooks and the server."""
    tools: Tools
    hooks: HookTable
    hooks_folder: str
    user_hooks_file: str
    """Where the person's own hooks are registered, from `user_folder`."""
    user_plugin = ""
    """What runs those, if the agent does not by itself."""
    start_folder_variable = ""
    """Names the folder that a session started in, if hooks may run in another."""
    other_folders: tuple[str, ...] = ()
    """Where else Rapid puts files that the agent runs."""
    settings: tuple[str, ...] = ()
    """The project's files that could turn the hooks off."""
    allows_comments = False
    """In its JSON files."""
    skill_file = ".agents/skills/rapid/SKILL.md"
    server_file = ""
    servers_key = "mcpServers"
    server_options: ClassVar[Json] = {}
    shell_prefix = ""
    """What the person types in its prompt to run a command."""
    archiving_skills = ""
    """A regular expression for the skills that rewrite approved specs."""

    def sender(self, fields: Fields, env: Mapping[str, str]) -> "Agent":
        """The agent that sent this input, which may have loaded another's hooks."""
        return self

    def read_event(self, fields: Fields, env: Mapping[str, str]) -> HookEvent | None:
        """Read a hook's input; None if Rapid has no use for it. Raises only UnreadableEvent."""
        event = payloads.read_envelope(fields, self.hooks.events)
        if not event or (event.kind == "turn_start" and _BLOCK_MARK in str(fields.get("prompt"))):
            return None
        event = event._replace(ends_batch=True, forgets_blocks=True)
        return payloads.with_tool_call(event, fields, self.tools)

    def word_reply(self, kind: EventKind, reply: Reply) -> HookOutput:
        """Put the reply to an event of this kind in the form that the agent obeys."""
        objection, question, advice, notice = map(inert, reply)
        fields: Json = {}
        if kind == "before_tool" and (objection or question):  # It cannot ask the person.
            fields = self.denial(objection or f"{question} Tell them what to change, and why.")
        elif kind == "turn_end" and objection:
            fields = {"decision": "block", "reason": f"{_BLOCK_MARK} {objection}"}
        elif objection or advice:
            fields = self.context(kind, objection or advice)
        return HookOutput(0, self.spell(fields, notice))

    def denial(self, reason: str) -> Json:
        """The reply that keeps a tool from running."""
        return self.specific(
            "before_tool", permissionDecision="deny", permissionDecisionReason=reason
        )

    def context(self, kind: EventKind, text: str) -> Json:
        """The reply that adds to what the model reads."""
        return self.specific(kind, additionalContext=text)

    def specific(self, kind: EventKind, **fields: str) -> Json:
        event = next(name for name, each in self.hooks.events.items() if each == kind)
        return {"hookSpecificOutput": {"hookEventName": event, **fields}}

    def spell(self, fields: Json, notice: str) -> str:
        """A reply as standard output, with a notice for the person."""
        fields = fields | {"systemMessage": notice} if notice else fields
        return f"{json.dumps(fields)}\n" if fields else ""

    def script_text(self, script: HookScript, project: Project) -> str:
        return script.text(self, project)

    def script_prelude(self, script: HookScript, project: Project) -> str:
        """Shell that defines how a script tells the person something, and how it fails."""
        template = shlex.quote(self.spell({}, "%s").replace("\n", "\\n"))
        return (
            f'rapid_say() {{ printf {template} "$1"; }}\n'
            'rapid_fail() { rapid_say "Rapid could not check this. Run rapid doctor."; }'
        )

    def guard_setup(self, project: Project) -> "AgentSetup":
        """What the guard must know. It protects every agent's hooks from this one."""
        from rapid_core.agents.registry import AGENTS
        from rapid_core.agents.user_install import UserInstall
        from rapid_core.guard.zones import AgentSetup

        agents = AGENTS.values()
        folders = tuple(f for each in agents for f in (each.hooks_folder, *each.other_folders))
        homes = {each: each.user_folder().as_posix() for each in agents}
        settings = (
            *(path for each in agents for path in each.settings),
            *(project.prefix + path for path in self.settings),
            *map(Path.as_posix, self.user_settings()),
            *(f"{home}/{each.user_hooks_file}" for each, home in homes.items()),
        )
        user_files = (
            store_folder().as_posix(),
            *(f"{home}/{UserInstall.hooks_folder}" for home in homes.values()),
            *(f"{home}/{each.user_plugin}" for each, home in homes.items() if each.user_plugin),
        )
        return AgentSetup(
            folders, _OWN_NAMES, settings, self.shell_prefix, self.archiving_skills, user_files
        )

    def user_folder(self) -> Path:
        """Where the person's own settings are."""
        return self.user_settings()[0].parent

    def user_settings(self) -> tuple[Path, ...]:
        """The person's own files that could turn the hooks off."""
        return ()

    def timeouts(self, project: Project, script: HookScript) -> dict[EventKind, float]:
        """The events that the script is registered for, with their timeouts in seconds."""
        file = project.top / self.hooks.file
        settings = json_file.load_or_empty(file, comments=self.allows_comments)
        return self.hooks.timeouts(settings, script, script.path(self, project))

    @property
    def config_files(self) -> tuple[str, ...]:
        """The files in which the hooks and the server are registered."""
        return tuple(dict.fromkeys(filter(None, (self.hooks.file, self.server_file))))

    def generated_files(self) -> dict[str, bytes]:
        """The files, beside the scripts, that Rapid writes whole. All projects share them."""
        skill = Path(__file__).with_name("skill.md").read_bytes()
        lines = skill.replace(b" {agent}", b"").splitlines(keepends=True)
        # Only Claude Code gives a skill arguments.
        plain = b"".join(x for x in lines if b"$ARGUMENTS" not in x and b"argument-hint" not in x)
        return {self.skill_file: plain.replace(b"\n\n\n", b"\n\n")}

    def user_programs(self) -> dict[str, bytes]:
        """What the person's own hooks need beside the scripts, from `user_folder`."""
        return {}

    def projects(self, project: Project) -> list[str]:
        """The repository's projects that are registered, each as `scripts.name_of` gives it."""
        from rapid_core.agents.entries import Entries

        return Entries(self, project).projects

    def owns_server(self, project: Project) -> bool:
        """Whether it is installed, with an entry for the server that is not the user's own."""
        from rapid_core.agents.entries import Entries

        return Entries(self, project).owns_server

    def plan_config(
        self, project: Project, add: Sequence[HookScript], drop: Sequence[HookScript]
    ) -> list["FileChange"]:
        """The changes to `config_files` that register the server and `add`, but not `drop`."""
        from rapid_core.agents.entries import Entries

        return Entries(self, project).plan(add, drop)

    def plan_config_removal(
        self, project: Project, drop: Sequence[HookScript]
    ) -> list["FileChange"]:
        """The changes that unregister `drop` and the project, and with the last one the server."""
        from rapid_core.agents.entries import Entries

        return Entries(self, project).plan_removal(drop)

    def hindrances(self, project: Project) -> Iterable[Hindrance]:
        return ()

    def missing_trust(self, project: Project) -> str | None:
        """Which trust step this person has yet to take, or to take again."""
        return None

    def unreviewed_hooks(self, installed: "Agent", project: Project) -> str | None:
        """The same for single hooks: this agent's in a project, or the person's own."""
        return None

    def hooks_warning(self, project: Project, env: Mapping[str, str]) -> str | None:
        """What to tell the agent if it started this process, and none of its hooks has fired."""
        return None


def checkouts(project: Project) -> list[Path]:
    """The worktree's root, then the main checkout's, whose trust some agents extend to it."""
    repository = project.repository
    main = [repository.common_dir.parent] if repository and repository.worktree_name else []
    return [project.top, *main]
