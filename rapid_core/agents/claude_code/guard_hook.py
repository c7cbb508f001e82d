"""The guard's hook: Claude Code's events in, its replies out."""

import os

from rapid_core.agents.claude_code import replies
from rapid_core.agents.claude_code.payloads import Event, ToolCall, UnreadablePayload, read_event
from rapid_core.agents.claude_code.registrations import SETTINGS_FILE
from rapid_core.agents.claude_code.replies import HookOutput
from rapid_core.agents.claude_code.scripts import CHECKS, GUARD, HOOKS_FOLDER
from rapid_core.guard.rules import deny_unread
from rapid_core.guard.zones import AgentSetup
from rapid_core.hooks.guard import Answer, Guard, ShellCall
from rapid_core.workspace.project import Project

# With or without a slash, or a plugin's name, in front.
_ARCHIVING_SKILLS = (
    r"/*(?:[^:]*:)?(?:opsx:(?:archive|bulk-archive|sync)|openspec:archive"
    r"|openspec-(?:archive-change|bulk-archive-change|sync-specs))"
)


def answer(project: Project, stdin: bytes) -> HookOutput:
    try:
        event = read_event(stdin)
    except UnreadablePayload as error:
        return replies.permission(*deny_unread(error.cause))
    if event.tool is None:
        return replies.SILENCE
    verdict, for_agent, for_person = _ask_guard(project, event, event.tool)
    if verdict:
        return replies.permission(*verdict, person=for_person)
    if for_agent:
        return replies.object_to(for_agent, person=for_person)
    return replies.inform(event.name, person=for_person)


def _ask_guard(project: Project, event: Event, tool: ToolCall) -> Answer:
    guard = Guard(project, _agent_files(project), event.session, event.cwd)
    before = event.name == "PreToolUse"
    if tool.command is not None:
        call = ShellCall(tool.id, tool.command, tool.background, tool.duration_ms / 1000)
        return guard.before_shell(call) if before else guard.after_shell(call)
    if before and tool.file:
        return guard.before_edit(tool.file)
    if before and tool.skill:
        return guard.before_skill(tool.skill)
    return Answer()


def _agent_files(project: Project) -> AgentSetup:
    own = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    shared = (SETTINGS_FILE, ".claude/settings.local.json")
    settings = (*shared, *(project.prefix + name for name in shared), f"{own}/settings.json")
    return AgentSetup(HOOKS_FOLDER, (CHECKS.stem, GUARD.stem), settings, "! ", _ARCHIVING_SKILLS)
