"""The environment variables by which coding agents mark the processes that they start."""

AGENT_VARIABLES = (
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "COPILOT_AGENT",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "GEMINI_CLI_IN_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "SANDBOX_RUNTIME",
)
SET_IN_EDITORS_TOO = ("CLAUDECODE",)
"""An agent's editor extension sets these in the person's own terminals, so they prove nothing."""
