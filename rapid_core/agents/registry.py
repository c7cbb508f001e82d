"""The agents that Rapid has an adapter for. Front ends reach them only through here."""

from collections.abc import Mapping

from rapid_core.agents.adapter import Agent
from rapid_core.agents.claude_code.adapter import ClaudeCode
from rapid_core.agents.codex import Codex
from rapid_core.agents.copilot import Copilot
from rapid_core.agents.gemini import Gemini
from rapid_core.agents.opencode import OpenCode
from rapid_core.workspace.project import Project

DEFAULT_AGENT: Agent = ClaudeCode()
"""The one that `rapid init` installs unless it is told otherwise."""
AGENTS: dict[str, Agent] = {
    agent.name: agent for agent in (DEFAULT_AGENT, Codex(), Gemini(), Copilot(), OpenCode())
}


def hooks_warning(project: Project, env: Mapping[str, str]) -> str | None:
    """What to tell the agent that started this process, if none of its hooks has fired."""
    warnings = (agent.hooks_warning(project, env) for agent in AGENTS.values())
    return next(filter(None, warnings), None)
