"""Noticing a Claude Code session that has Rapid's MCP server but not its hooks.

A resumed session gives its servers another id than its hooks, so its process is noted as well.
"""

import contextlib
from collections.abc import Mapping

from rapid_core.hooks.sessions import AgentSession
from rapid_core.workspace.project import Project

_CLOCK_SLACK_SECONDS = 2


def hooks_warning(project: Project, env: Mapping[str, str]) -> str | None:
    """What to tell the agent if no hook has fired in the session that started this process."""
    session_id = env.get("CLAUDE_CODE_SESSION_ID")
    fired = session_id and AgentSession(project, session_id).fired_at()
    if not session_id or fired or _fired_in_ancestor(project):
        return None
    return (
        "No Rapid hook has fired in this session, so edits are not being checked. Call `check` "
        f"yourself, and tell the person to start Claude Code in {project.top} (in a subfolder it "
        "loads only those of `rapid integrate --user`) and to run `rapid doctor`."
    )


def process_alias(pid: int | str) -> str:
    """The second name of the session that this Claude Code process runs."""
    return f"process {pid}"


def _fired_in_ancestor(project: Project) -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process().parent()
        while process:
            # An older note is of another process that once had this number.
            fired = AgentSession(project, process_alias(process.pid)).fired_at() or 0
            if fired > process.create_time() - _CLOCK_SLACK_SECONDS:
                return True
            process = None if process.name().startswith("claude") else process.parent()
    return False
