"""`rapid hook`: the one function that the cold path and the warm path both run."""

import argparse
import os
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rapid_core.agents.adapter import Agent, HookOutput
from rapid_core.agents.payloads import read_fields
from rapid_core.agents.registry import AGENTS
from rapid_core.agents.scripts import CHECKS, GUARD, OBJECTION_VARIABLE
from rapid_core.agents.user_install import UserInstall, accepted_gates
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.hooks.dispatch import CheckHook, GuardHook, Hook, dispatch, refuse_unreadable
from rapid_core.hooks.duplicates import Origin
from rapid_core.hooks.events import Reply, UnreadableEvent
from rapid_core.hooks.feedback import join_replies
from rapid_core.hooks.trust import Digests, load_trusted
from rapid_core.text import inert
from rapid_core.workspace.project import Project, find_project_or_folder


def main(argv: list[str], stdin: bytes) -> HookOutput:
    """Answer one event, given the words after `rapid hook`. This never raises."""
    objection_status = os.environ.pop(OBJECTION_VARIABLE, "2")  # No gate is to inherit it.
    try:
        if "--help" in argv or "-h" in argv:
            return HookOutput(0, _PARSER.format_help())
        options = _PARSER.parse_args(argv)
        agent = AGENTS[options.agent]
        hooks = _installed_hooks(agent, options)
        output = answer(agent, hooks, stdin) if hooks else HookOutput()
        return output._replace(exit_code=int(objection_status)) if output.exit_code else output
    except Exception as error:
        # The agent carries on, and shows the person only the first line.
        line = inert(f"Rapid could not check this. {as_rapid_error(error)}").replace("\n", " ")
        detail = traceback.format_exc() if os.environ.get("RAPID_DEBUG") else ""
        return HookOutput(1, "", f"{line}\n{detail}")


def answer(agent: Agent, hooks: Sequence[Hook], payload: bytes) -> HookOutput:
    try:
        fields = read_fields(payload)
        agent = agent.sender(fields, os.environ)
        event = agent.read_event(fields, os.environ)
    except UnreadableEvent as error:
        return agent.word_reply("before_tool", refuse_unreadable(hooks[0], error))
    if not event:
        return HookOutput()
    began = time.monotonic()
    return agent.word_reply(event.kind, _joined([dispatch(each, event, began) for each in hooks]))


def _installed_hooks(agent: Agent, options: argparse.Namespace) -> list[Hook]:
    """The project's hook; or the person's own, once for each project that they accepted here."""
    here = find_project_or_folder(options.directory)
    if not options.user:
        return [_hook(agent, options, here, accepted_gates(here))]
    return [
        _hook(agent, options, Project(here.top / prefix, here.repository), accepted)
        for prefix, accepted in load_trusted(here, options.user).items()
    ]


def _hook(
    agent: Agent, options: argparse.Namespace, project: Project, accepted: list[Digests] | None
) -> Hook:
    origin: Origin = None if accepted is None else "user" if options.user else "project"
    if options.guard_approved_specs:
        return GuardHook(project, agent.guard_setup(project), origin)
    installs = [(agent, project)]
    if origin:
        users = UserInstall(agent)
        installs.insert(0 if options.user else 1, (users, users.home))
    installed, where = installs[0]
    registered = installed.timeouts(where, CHECKS)
    return CheckHook(
        project,
        agent.name,
        timeouts=CHECKS.timeouts | registered,
        hears_batches="batch_end" in registered,
        guarded=any(each.timeouts(place, GUARD) for each, place in installs),
        learn_after=options.learn_after,
        exclude_spec=options.exclude_spec,
        script="" if origin else CHECKS.path(agent, project),
        origin=origin,
        accepted=accepted,
    )


def _joined(replies: list[Reply]) -> Reply:
    """One reply for several projects."""
    if len(replies) == 1:
        return replies[0]
    question = "\n".join(dict.fromkeys(filter(None, (reply.question for reply in replies))))
    return join_replies(replies)._replace(question=question)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raise, since argparse would exit with 2, which an agent takes as an order to block."""
        raise RapidError(
            f"rapid hook: {message}.",
            "See `rapid hook --help`; `rapid integrate` rewrites the hook scripts.",
        )


def _episodes(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _build_parser() -> _Parser:
    parser = _Parser(
        prog="rapid hook",
        description="Answer an agent's hook event. The installed hook scripts run this.",
        epilog="Exit status, as the agent reads it: 0 see stdout, 1 could not run, "
        "2 findings for the agent on stderr.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("agent", choices=list(AGENTS), help="whose event it is")
    add("--event-stdin", action="store_true", required=True, help="read the event from stdin")
    add("-C", dest="directory", metavar="DIR", type=Path, default=Path(), help="the project")
    add("--user", metavar="STORE", type=Path, help="serve what `rapid trust` recorded in STORE")
    add("--guard-approved-specs", action="store_true", help="be the guard, not the checks")
    add("--exclude-spec", action="store_true", help="after an edit, run no spec gate whole")
    add(
        "--learn-after",
        metavar="N",
        type=_episodes,
        help="ask for a preventive note once a rule has been broken and fixed N times",
    )
    return parser


_PARSER = _build_parser()
