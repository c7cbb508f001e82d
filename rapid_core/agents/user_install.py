"""Installing in the person's own settings, from where hooks fire in every folder.

So the scripts take nothing from the folder that they fire in, not even `rapid` from its PATH.
"""

import os
import re
import shlex
from pathlib import Path

from rapid_core.agents.adapter import Agent
from rapid_core.agents.json_file import Json
from rapid_core.agents.registry import AGENTS
from rapid_core.agents.scripts import CHECKS, FINISH, MARKER, NOT_INSTALLED, HookScript
from rapid_core.errors import Refused
from rapid_core.hooks.checkouts import with_accepted_gates
from rapid_core.hooks.trust import CLONE_ID, Digests, load_trusted, store_folder
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.project import CONFIG_FILE, Project, find_project_or_folder

_REINSTALL = "Install Rapid by itself, as `uv tool install` or pipx does, and run that one."


class UserInstall(Agent):
    """An agent as the installer sees it in the person's settings: hooks and a skill.

    It has no MCP server, which would start, and offer its tools, in every repository.
    """

    hooks_folder = "rapid"
    skill_file = "skills/rapid/SKILL.md"

    def __init__(self, agent: Agent, program: str | None = None) -> None:
        """`program` is the `rapid` that the scripts run; by default, this one."""
        self.agent, self._program, folder = agent, program, agent.user_folder()
        self.name, self.title, self.allows_comments = agent.name, agent.title, agent.allows_comments
        self.home = Project(folder, None)
        """What stands for the project: all paths are from this folder."""
        word = _shell_word(folder).replace("{", "{{").replace("}", "}}")
        self.hooks = agent.hooks._replace(file=agent.user_hooks_file, script=f"{word}/{{path}}")

    @property
    def is_installed(self) -> bool:
        return (self.home.top / CHECKS.path(self, self.home)).exists()

    def installed_program(self) -> str | None:
        script = read_if_present(self.home.top / CHECKS.path(self, self.home)) or b""
        line = re.search(r"(?m)^rapid_program=('[^\n]*'|[^\s'\"\\]+)$", os.fsdecode(script))
        return shlex.split(line[1])[0] if line else None

    def spell(self, fields: Json, notice: str) -> str:
        return self.agent.spell(fields, notice)

    def generated_files(self) -> dict[str, bytes]:
        skill = self.agent.generated_files()[self.agent.skill_file]
        skill = re.sub(
            rb"`rapid integrate[^`]*", b"`rapid integrate %b --user" % self.name.encode(), skill
        )
        return {self.skill_file: skill, **self.agent.user_programs()}

    def script_text(self, script: HookScript, project: Project) -> str:
        variable = self.agent.start_folder_variable
        return _TEMPLATE.format(
            marker=f'{MARKER} for the project "."',
            agent=self.name,
            script=script,
            program=shlex.quote(self._program or this_program()),
            start=f"${{{variable}:-.}}" if variable else ".",
            prelude=self.script_prelude(script, project),
            clone_id=f"rapid/{CLONE_ID}",
            config=CONFIG_FILE,
            finish=FINISH,
            store=shlex.quote(store_folder().as_posix()),
            not_installed=NOT_INSTALLED.format(
                problem="the rapid that your own hooks run is gone",
                remedy=f"run rapid integrate {self.name} --user",
            ),
        )


def with_user_hooks() -> list[Agent]:
    """The agents in whose user settings Rapid is installed."""
    return [agent for agent in AGENTS.values() if UserInstall(agent).is_installed]


def accepted_gates(project: Project) -> list[Digests] | None:
    """The only gates that Rapid may run unasked here; None if no user hooks serve it."""
    accepted = load_trusted(project, store_folder()).get(project.prefix)
    return accepted if accepted and with_user_hooks() else None


def require_accepted(project: Project) -> Project:
    """The project, for an agent's call that needs no one's leave."""
    accepted = accepted_gates(project)
    if held := with_accepted_gates(project, accepted) if accepted else project:
        return held
    raise Refused(
        f"The gates in {CONFIG_FILE} are not those that the person accepted, so none was run.",
        f"Ask them to run this in another terminal: {spell_command(project, 'trust')}",
    )


def this_program() -> str:
    """The absolute path of this Rapid's command, which no checkout may be able to replace."""
    import sysconfig

    from rapid_core.workspace.programs import find_program

    found = find_program("rapid", [sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not found:
        raise Refused("The command `rapid` cannot be found.", _REINSTALL)
    program = Path(found).absolute()
    project = find_project_or_folder(program.parent)
    if (project.root / CONFIG_FILE).exists():
        raise Refused(
            f"{program} is inside a project, whose branches could replace it.", _REINSTALL
        )
    return program.as_posix()


def _shell_word(folder: Path) -> str:
    """A folder for a command line. People carry their settings to machines with other homes."""
    if folder.is_relative_to(Path.home()):
        return f'"$HOME"/{shlex.quote(folder.relative_to(Path.home()).as_posix())}'
    return shlex.quote(folder.as_posix())


_TEMPLATE = """\
#!/bin/sh
# {marker}. `rapid integrate {agent} --user` rewrites this file.
# {script.purpose}
rapid_program={program}
{prelude}

# Outside the clones in which `rapid trust` has run, this starts nothing but cat.
rapid_may_be_trusted() {{
  rapid_folder=$PWD rapid_has_config=false
  while :; do
    rapid_git=$rapid_folder/.git
    if [ -f "$rapid_git" ]; then
      read -r _ rapid_git <"$rapid_git"
      case $rapid_git in /* | ?:*) ;; *) rapid_git=$rapid_folder/$rapid_git ;; esac
    fi
    if [ -f "$rapid_git/HEAD" ]; then
      [ -f "$rapid_git/{clone_id}" ] || [ -f "$rapid_git/../../{clone_id}" ]
      return
    fi
    [ -f "$rapid_folder/{config}" ] && rapid_has_config=true
    case $rapid_folder in */*) rapid_folder=${{rapid_folder%/*}} ;; *) break ;; esac
  done
  $rapid_has_config
}}
if ! {{ cd -P "{start}" 2>/dev/null && rapid_may_be_trusted; }}; then
  command -p cat >/dev/null
  exit 0
fi

{finish}
if [ -x "$rapid_program" ]; then
  # A relative entry of PATH or PYTHONPATH must not lead into the repository.
  rapid_folder=$PWD
  cd / || exit 1
  "$rapid_program" hook {agent} {script.options} --event-stdin \\
    --user {store} -C "$rapid_folder"
  rapid_finish $?
fi
{not_installed}"""
