"""The guard, for any agent: a verdict before a tool call, and a report after a shell call."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from rapid_core.agent_variables import AGENT_VARIABLES
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.guard.outcome import check
from rapid_core.guard.outcome.check import BeforeCall, OutcomeCheck, PendingCall
from rapid_core.guard.policy import load_policy
from rapid_core.guard.rules import Rules, Ruling, deny_unread
from rapid_core.guard.shell.limits import CommandTooLarge
from rapid_core.guard.shell.state import Forecast, Write
from rapid_core.guard.shell.values import UNKNOWN
from rapid_core.guard.zones import AgentSetup, Zone, Zones
from rapid_core.hooks.events import Reply, ShellCall
from rapid_core.workspace.project import Project, project_in_worktree

_MOST_FOLDERS = 20


class Guard:
    """Answers one event for the hook's own `project`. `cwd` may be in any worktree of it."""

    def __init__(self, project: Project, agent: AgentSetup, session: str, cwd: Path) -> None:
        self._project, self._agent, self._session, self._cwd = project, agent, session, cwd
        self._here = self._tree(cwd)
        self._notices: list[str] = []
        self._globs = functools.cache(self._read_globs)

    def before_edit(self, files: Sequence[Path]) -> Reply:
        """One denied file denies the whole edit. Each is judged by its own worktree's rules."""
        writes: dict[Project, list[Write]] = {}
        for file in files:
            named = Path(os.path.realpath(file.parent), file.name)
            both = (Write(path.as_posix()) for path in (Path(os.path.realpath(file)), named))
            writes.setdefault(self._tree(file), []).extend(both)
        verdicts = filter(None, (self._rules(tree).on_effects([*writes[tree]]) for tree in writes))
        verdict = min(verdicts, key=lambda each: each.decision != "deny", default=None)
        if not verdict and OutcomeCheck(self._here, self._agent).has_background(self._session):
            self._begin(self._here)
        return self._reply(verdict)

    def before_skill(self, skill: str) -> Reply:
        return self._reply(self._rules(self._here).on_skill(skill))

    def before_shell(self, call: ShellCall) -> Reply:
        foreseen, verdict = (Forecast(), None) if call.opaque else self._foresee(call.command)
        # Even a denied command is watched, in case the agent's harness runs it all the same.
        entered = [Path(folder) for folder in foreseen.folders if UNKNOWN not in folder]
        trees = {self._here, *map(self._tree, entered[:_MOST_FOLDERS])}
        try:
            self._watch(call, trees, foreseen.background)
        except (RapidError, OSError) as error:
            if verdict is None:
                raise
            self._notices.append(str(as_rapid_error(error)))
        return self._reply(verdict)

    def after_shell(self, call: ShellCall) -> Reply:
        pending = PendingCall(self._project, call.id)
        starts = pending.load() or filter(None, [OutcomeCheck(self._here, self._agent).last()])
        for_agent = []
        for start in starts:
            tree = self._tree(Path(start.root))
            if str(tree.root) != start.root:  # The command removed that worktree.
                continue
            watch = OutcomeCheck(tree, self._agent)
            outcome = watch.end(start, call.command, call.seconds)
            if call.background:
                watch.note_background(self._session)
            for_agent.append(check.report_for_agent(tree, outcome))
            self._notices.append(check.report_for_person(tree, outcome))
        pending.drop()
        return self._reply(None)._replace(objection="\n".join(for_agent).strip())

    def _foresee(self, command: str) -> tuple[Forecast, Ruling | None]:
        from rapid_core.guard.forecast import forecast

        rules = self._rules(self._here)
        try:
            foreseen = forecast(command, self._cwd.as_posix(), rules.zones, os.environ)
            return foreseen, rules.on_effects(foreseen.effects)
        except CommandTooLarge as limit:
            return Forecast(), deny_unread(f"The command {limit}. Split it up.")

    def _watch(self, call: ShellCall, trees: set[Project], detaches: bool) -> None:
        PendingCall(self._project, call.id).save([self._begin(tree) for tree in trees])
        for tree in trees if call.background or detaches else ():
            OutcomeCheck(tree, self._agent).note_background(self._session)

    def _begin(self, tree: Project) -> BeforeCall:
        baseline, outcome = OutcomeCheck(tree, self._agent).begin(self._globs(tree), self._session)
        self._notices.append(check.report_for_person(tree, outcome))
        return baseline

    def _read_globs(self, tree: Project) -> tuple[str, ...]:
        globs, notice = load_policy(tree)
        self._notices.append(notice)
        return globs

    def _reply(self, verdict: Ruling | None) -> Reply:
        notice = "\n".join(filter(None, self._notices))
        if verdict and verdict.decision == "ask":
            return Reply(question=verdict.reason, notice=notice)
        return Reply(objection=verdict.reason if verdict else "", notice=notice)

    def _tree(self, path: Path) -> Project:
        at_home = path == self._project.root
        return self._project if at_home else project_in_worktree(self._project, path)

    def _rules(self, tree: Project) -> Rules:
        def active_changes() -> list[str]:
            from rapid_core.specs.tree import SpecTree

            return SpecTree(tree.root).active_changes()

        zones = Zones(tree, self._globs(tree), self._agent)
        return Rules(zones, AGENT_VARIABLES, active_changes)


def protects(project: Project) -> Callable[[str], bool]:
    """Whether the guard denies the agent a path, given from the project's root."""
    zones = Zones(project, load_policy(project).globs, AgentSetup((), (), ()))

    def denied(path: str) -> bool:
        place = zones.zone(Path(os.path.realpath(project.root / path)).as_posix())
        return place is not None and place.zone is not Zone.CONFIG

    return denied
