"""Running one program confined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rapid_core.gates.confinement.command import STARTED, View, confine_command
from rapid_core.gates.confinement.credentials import secret_files, without_credentials
from rapid_core.gates.confinement.means import ConfinementError, failure_reason, find_confinement
from rapid_core.gates.process import ProcessResult, run_process
from rapid_core.workspace.project import Project


@dataclass(frozen=True)
class Confined:
    """What a confined command may have."""

    project: Project
    """Its worktree seems writable, and its `.env*` files are hidden."""
    writable: Sequence[Path] = ()
    """The only folders where writes last: the caller's scratch."""
    files: Mapping[Path, bytes | None] = field(default_factory=dict)
    """Other contents for files, by their paths from the project's root; None removes one."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that it gets even if they look like credentials."""


async def run_confined(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    seconds: float,
    confined: Confined,
    *,
    niceness: int = 0,
) -> ProcessResult:
    """As `run_process`. A `ConfinementError` means that the program never started."""
    confinement = find_confinement()
    env = {**without_credentials(env), **confined.env}
    if confined.files and not confinement.isolated:
        raise ConfinementError(
            "Files cannot be replaced for a command on this system.", "That takes Linux's overlays."
        )
    if confinement.means is None:
        return await run_process(argv, folder, env, seconds, niceness=niceness)
    folder = folder.resolve()
    with confine_command(confinement.means, argv, folder, env, _view(confined, folder)) as command:
        process = await run_process(
            command.argv, folder, command.env, seconds, niceness=niceness, stdin=command.stdin
        )
    before, started, output = process.output.partition(STARTED)
    if not started and process.exit_code is not None:
        raise ConfinementError(
            f"The confinement did not start ({failure_reason(before)}).",
            "Run `rapid doctor` to see whether this machine can confine commands.",
        )
    return process._replace(output=output)


def _view(confined: Confined, folder: Path) -> View:
    project = confined.project
    writable = [path.resolve() for path in confined.writable]
    files = {
        (project.root / path).parent.resolve() / path.name: content
        for path, content in confined.files.items()
    }
    if lasting := [file for file in files if any(map(file.is_relative_to, writable))]:
        raise ValueError(f"{lasting[0]} is in a writable folder, so it would really be replaced")
    discarding = [project.top, *([project.repository.common_dir] if project.repository else [])]
    return View(discarding, writable, secret_files(project, folder), files)
