"""The two hook scripts. People commit them, so they hold nothing of one machine."""

import json
import re
import shlex
from typing import TYPE_CHECKING, NamedTuple

from rapid_core.hooks.events import EventKind
from rapid_core.workspace.project import Project

if TYPE_CHECKING:
    from rapid_core.agents.adapter import Agent

MARKER = "rapid-generated"
OBJECTION_VARIABLE = "RAPID_OBJECTION_STATUS"
"""Names the status that stands for 2, by which a script tells an objection from a usage error."""


class HookScript(NamedTuple):
    stem: str
    purpose: str
    options: str
    timeouts: dict[EventKind, float]
    """The events that it answers, with the seconds that each gets unless the user sets others."""

    def path(self, agent: "Agent", project: Project) -> str:
        """Where it is installed, from the repository's root."""
        suffix = "-" + re.sub(r"[^\w.-]", "-", name_of(project)) if project.prefix else ""
        return f"{agent.hooks_folder}/{self.stem}{suffix}"

    def text(self, agent: "Agent", project: Project) -> str:
        return _TEMPLATE.format(
            agent=agent,
            marker=f"{MARKER} for the project {json.dumps(name_of(project))}",
            purpose=self.purpose,
            prelude=agent.script_prelude(self, project),
            finish=FINISH,
            not_installed=NOT_INSTALLED.format(
                problem="the command rapid is not on PATH or in .venv",
                remedy="start the agent again",
            ),
            project=shlex.quote(name_of(project)),
            arguments=f'hook {agent.name} {self.options} --event-stdin -C "$rapid_project"',
        )


CHECKS = HookScript(
    "rapid-edit-write",
    "Runs Rapid's gates after each edit and at the end of each turn.",
    "--learn-after 3 --exclude-spec",
    {
        "session_start": 60,
        "turn_start": 30,
        "before_tool": 30,
        "after_tool": 180,
        "batch_end": 180,
        "subagent_end": 600,
        "turn_end": 600,
        "session_end": 10,
    },
)
GUARD = HookScript(
    "rapid-openspec-guard",
    "Keeps the agent from changing approved specs and from taking a person's decisions.",
    "--guard-approved-specs",
    {"before_tool": 60, "after_tool": 60},
)


def name_of(project: Project) -> str:
    """A project's folder from the repository's root: `apps/api`, or `.`."""
    return project.prefix.removesuffix("/") or "."


def project_of(content: bytes) -> str | None:
    """The project that a script was generated for; None if it is the user's own."""
    marker = _MARKER_LINE.search(content)
    return str(json.loads(marker[1])) if marker else None


_MARKER_LINE = re.compile(
    rb'^# %b for the project ("(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")' % MARKER.encode(),
    re.MULTILINE,
)
FINISH = f"""\
# Agents take some statuses for an order to block, so a broken Rapid's is not passed on.
rapid_finish() {{
  case $1 in 0) exit 0 ;; 42) exit 2 ;; esac
  command -p cat >/dev/null
  rapid_fail
  exit
}}
export {OBJECTION_VARIABLE}=42"""
NOT_INSTALLED = """\
# Someone without Rapid hears so once, and is not hindered.
case $(command -p head -c 4000; command -p cat >/dev/null) in
  *'"hook_event_name":"SessionStart"'* | *'"hook_event_name": "SessionStart"'*)
    rapid_say "Rapid checks nothing in this session: {problem}.\\
 Install Rapid, then {remedy}." ;;
esac
"""
# Only shell builtins run before Rapid, because the agent waits for this on every tool call.
# Input is always read to its end: an agent may take a closed pipe for a hook's failure.
_TEMPLATE = """\
#!/bin/sh
# {marker}. `rapid integrate {agent.name}` rewrites this file.
# {purpose}
# With CRLF line ends, this variable holds the CR, and the script runs itself without them.
rapid_cr=
[ -z "$rapid_cr" ] || {{ eval "$(command -p tr -d '\\r' <"$0")"; exit; }} #
case $0 in
  *{agent.hooks_folder}/*) rapid_top=${{0%{agent.hooks_folder}/*}} ;;
  *) rapid_top=${{0%/*}}/../../ ;;
esac
rapid_project=${{rapid_top:-./}}{project}
{prelude}

{finish}
if command -v rapid >/dev/null 2>&1; then
  rapid {arguments}
  rapid_finish $?
fi
for rapid_venv in "$rapid_project/.venv" "${{rapid_top:-./}}.venv"; do
  for rapid_program in "$rapid_venv/bin/rapid" "$rapid_venv/Scripts/rapid.exe"; do
    if [ -x "$rapid_program" ]; then
      "$rapid_program" {arguments}
      rapid_finish $?
    fi
  done
done
{not_installed}"""
