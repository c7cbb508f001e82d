"""The guard's rules: from what the agent tries to the answer. None means no opinion."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rapid_core.guard.options import parse
from rapid_core.guard.shell import state
from rapid_core.guard.shell.state import Effect, Invocation, UnreadSource, Write
from rapid_core.guard.shell.values import UNKNOWN
from rapid_core.guard.zones import CLUTTER, GuardedPath, Zone, Zones
from rapid_core.text import inert_line, listed
from rapid_core.workspace.layout import change_path, delta_path

PERSONS_COMMANDS = (
    "abort",
    "approve",
    "baseline",
    "enrol",
    "init",
    "integrate",
    "restore",
    "trust",
)

_AGENTS_OPTIONS = {"baseline": "--prune", "init": "--dry-run", "integrate": "--dry-run"}
_REASONS = {
    Zone.SPECS: "{path} is among the approved specs, which change only when a person archives a "
    "change. Write the change as a delta in {delta} instead. {changes}",
    Zone.ARCHIVE: "{path} is in the archive of finished changes, which only a person adds to. "
    "When a change is done, ask them to run `{archive}`.",
    Zone.PROTECTED: "{path} is protected by `[guard] protect` in rapid.toml. If it has to change, "
    "say what and why, and let the person edit it.",
    Zone.RAPID_FILES: "{path} belongs to Rapid, whose commands write it. The person runs `rapid "
    "baseline` to record known findings and `rapid enrol` to add a signer.",
    Zone.LEDGER: "{path} is Rapid's ledger, which only Rapid writes. Read it with `rapid log`. To "
    "give up a run, the person runs `rapid abort` in another terminal.",
    Zone.CACHE: "{path} is Rapid's cache, which only Rapid writes. To do without it, run `rapid "
    "check --no-cache`.",
    Zone.HOOK_SCRIPT: "{path} is one of Rapid's hook files. The person changes or removes them "
    "with `rapid integrate`.",
    Zone.CONFIG: "{path} decides which checks the agent's work must pass, so changing it is up to "
    "the person.",
    Zone.SETTINGS: "{path} can turn Rapid's hooks off, so changing it is up to the person.",
    Zone.USER_FILES: "{path} decides what Rapid runs on this machine. The person changes that "
    "with `rapid trust` and `rapid integrate --user`.",
}
_PATH_LIKE = re.compile(r"[^\s'\"`;|&<>()=$\0]+")
_NAMED_COMMAND = re.compile(r"\b(rapid|openspec)[ \t]+([\w \t-]{1,100})")
_MOST_PATHS = 5_000
_LONGEST_SHOWN = 300


class Ruling(NamedTuple):
    decision: Literal["deny", "ask"]
    reason: str


def deny_unread(problem: str) -> Ruling:
    return Ruling("deny", f"Rapid's guard refuses this call unread. {problem}")


@dataclass(frozen=True)
class Rules:
    zones: Zones
    agent_variables: Collection[str]
    active_changes: Callable[[], list[str]]

    def on_effects(self, effects: list[Effect]) -> Ruling | None:
        """The first denial, or else the first question."""
        question = None
        for effect in dict.fromkeys(effects):
            ruling = self._on_effect(effect)
            if ruling and ruling.decision == "deny":
                return ruling
            question = question or ruling
        return question

    def on_skill(self, skill: str) -> Ruling | None:
        archives = re.fullmatch(self.zones.agent.archiving_skills, skill.strip().lower())
        return self._deny_archiving([]) if archives else None

    def _on_effect(self, effect: Effect) -> Ruling | None:
        match effect:
            case Write():
                return self._on_write(effect)
            case Invocation():
                return self._on_invocation(effect)
            case UnreadSource():
                return self._on_unread(effect)
            case state.Unset(variable) if variable in self.agent_variables:
                return Ruling(
                    "deny",
                    f"{variable} tells Rapid that an agent is at work, so it stays set. What only "
                    "a person may do, such as `rapid approve`, they run in another terminal.",
                )
            case state.ClearedEnvironment(kept) if kept.isdisjoint(self.agent_variables):
                return Ruling(
                    "deny",
                    "`env -i` would unset the variables that tell Rapid an agent is at work. Keep "
                    "one, as in `env -i AI_AGENT=1 ...`. What only a person may do, such as "
                    "`rapid approve`, they run in another terminal.",
                )
        return None

    def _on_write(self, write: Write) -> Ruling | None:
        place = self.zones.zone(write.path)
        if place is None:
            return None
        disposable = place.zone is Zone.CACHE or posixpath.basename(write.path).startswith(CLUTTER)
        if write.removal and disposable:
            return None
        asks = place.zone in (Zone.CONFIG, Zone.SETTINGS)
        return Ruling("ask" if asks else "deny", self._reason(place))

    def _on_invocation(self, invocation: Invocation) -> Ruling | None:
        given = parse(list(invocation.args), valued="-C --store --reason --allow")
        verb, *rest = given.operands or [""]
        if given.has("-h --help"):
            return None
        if verb == "archive":
            return self._deny_archiving(rest)
        if invocation.program == "openspec":
            return None
        if verb not in PERSONS_COMMANDS or given.has(_AGENTS_OPTIONS.get(verb, "")):
            return None
        command = _display(shlex.join(["rapid", *invocation.args]))
        return Ruling(
            "deny",
            f"`rapid {verb}` is for a person, not an agent. Ask them to run this in another "
            f"terminal: {command}",
        )

    def _on_unread(self, unread: UnreadSource) -> Ruling | None:
        words = list(dict.fromkeys(_PATH_LIKE.findall(unread.source)))
        # The words most like paths come first, in case there are too many to try.
        words.sort(key=lambda word: ("openspec" not in word, "/" not in word))
        paths = (posixpath.join(unread.cwd, word[:_LONGEST_SHOWN]) for word in words[:_MOST_PATHS])
        effects: list[Effect] = [Write(posixpath.normpath(path)) for path in paths]
        named = list(dict.fromkeys(_NAMED_COMMAND.findall(unread.source)))[:_MOST_PATHS]
        effects += (Invocation(program, tuple(args.split())) for program, args in named)
        ruling = self.on_effects(effects)
        return ruling and Ruling(
            ruling.decision,
            "Part of this command is malformed or too complex to follow, and it names something "
            f"guarded. If it only reads, correct or simplify it. {ruling.reason}",
        )

    def _deny_archiving(self, named: list[str]) -> Ruling:
        return Ruling(
            "deny",
            "Archiving or syncing a change rewrites the approved specs, so the person does it. "
            f"Ask them to run `{self._archive_command(named[:1] or self.active_changes())}`.",
        )

    def _reason(self, place: GuardedPath) -> str:
        changes = self.active_changes() if place.zone in (Zone.SPECS, Zone.ARCHIVE) else []
        folder, name = posixpath.split(place.within)
        capability = (folder if os.path.splitext(name)[1] else place.within) or "<capability>"
        delta = delta_path(change_path(_only_change(changes)), capability)
        return _REASONS[place.zone].format(
            path=_display(place.path),
            delta=_display(self.zones.project.prefix + delta),
            archive=self._archive_command(changes),
            changes=f"Active changes: {listed(changes, 10)}."
            if changes
            else "No change is active; `rapid start <change>` begins one.",
        )

    def _archive_command(self, changes: list[str]) -> str:
        return f"{self.zones.agent.shell_prefix}rapid archive {_display(_only_change(changes))}"


def _only_change(changes: list[str]) -> str:
    return changes[0] if len(changes) == 1 else "<change>"


def _display(text: str) -> str:
    return inert_line(text[:_LONGEST_SHOWN].replace(UNKNOWN, "*"))
