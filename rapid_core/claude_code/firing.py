"""Noticing a Claude Code session that has Rapid's MCP server but not its hooks."""

from collections.abc import Mapping

from rapid_core.api.sessions import Session
from rapid_core.workspace.project import Project


def hooks_warning(project: Project, env: Mapping[str, str]) -> str | None:
    """What to tell the agent if no hook has fired in the session that `env` belongs to."""
    session_id = env.get("CLAUDE_CODE_SESSION_ID")
    if not session_id or Session(project, session_id).has_fired():
        return None
    return (
        "No Rapid hook has fired in this session, so edits are not being checked. Call `check` "
        f"yourself, and tell the person to start Claude Code in {project.top} (in a subfolder it "
        "loads no hooks) and to run `rapid doctor`."
    )
