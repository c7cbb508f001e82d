"""The two hook scripts. People commit them, so they hold nothing of one machine."""

import json
import re
import shlex
from typing import NamedTuple

from rapid_core.agents.claude_code.payloads import EDIT_TOOLS
from rapid_core.workspace.project import Project

HOOKS_FOLDER = ".claude/hooks"
MARKER = "rapid-generated"


class Registration(NamedTuple):
    event: str
    matcher: str | None
    timeout: int


class Script(NamedTuple):
    stem: str
    purpose: str
    options: str
    registrations: tuple[Registration, ...]

    def path(self, project: str) -> str:
        """From the repository's root. `project` is as `name_of` gives it."""
        suffix = "" if project == "." else "-" + re.sub(r"[^\w.-]", "-", project)
        return f"{HOOKS_FOLDER}/{self.stem}{suffix}"

    def text(self, project: str) -> str:
        return _TEMPLATE.format(
            marker=f"{MARKER} for the project {json.dumps(project)}",
            purpose=self.purpose,
            project=shlex.quote(project),
            arguments=f'hook claude-code {self.options} --event-stdin -C "$rapid_project"',
        )


_EDITS = "|".join(EDIT_TOOLS)
CHECKS = Script(
    "rapid-edit-write",
    "Runs Rapid's gates after each edit and at the end of each turn.",
    "--learn-after 3 --exclude-spec",
    (
        Registration("SessionStart", None, 60),
        Registration("PostToolUse", _EDITS, 180),
        Registration("Stop", None, 600),
    ),
)
GUARD = Script(
    "rapid-openspec-guard",
    "Keeps the agent from changing approved specs and from taking a person's decisions.",
    "--guard-approved-specs",
    (
        Registration("PreToolUse", f"{_EDITS}|Bash|Skill", 60),
        Registration("PostToolUse", "Bash|Monitor", 60),
        Registration("PostToolUseFailure", "Bash|Monitor", 60),
    ),
)


def name_of(project: Project) -> str:
    """Its folder from the repository's root: `apps/api`, or `.`."""
    return project.prefix.removesuffix("/") or "."


def project_of(content: bytes) -> str | None:
    """The project that a script was generated for; None if it is the user's own."""
    marker = _MARKER_LINE.search(content)
    return str(json.loads(marker[1])) if marker else None


_MARKER_LINE = re.compile(
    rb'^# %b for the project ("(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")' % MARKER.encode(),
    re.MULTILINE,
)
# Only shell builtins run before `exec`, because the agent waits for this on every tool call.
_TEMPLATE = """\
#!/bin/sh
# {marker}. `rapid integrate claude-code` rewrites this file.
# {purpose}
case $0 in
  *.claude/hooks/*) rapid_top=${{0%.claude/hooks/*}} ;;
  *) rapid_top=${{0%/*}}/../../ ;;
esac
rapid_project=${{rapid_top:-./}}{project}

if command -v rapid >/dev/null 2>&1; then
  exec rapid {arguments}
fi
for rapid_venv in "$rapid_project/.venv" "${{rapid_top:-./}}.venv"; do
  for rapid_program in "$rapid_venv/bin/rapid" "$rapid_venv/Scripts/rapid.exe"; do
    if [ -x "$rapid_program" ]; then
      exec "$rapid_program" {arguments}
    fi
  done
done
echo "Rapid checked nothing: the command rapid is not on PATH or in .venv." \\
  "Install Rapid, then start Claude Code again." >&2
exit 1
"""
