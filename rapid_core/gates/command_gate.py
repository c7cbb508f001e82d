"""Running a gate's command, and saying what came of it before the baseline is applied."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rapid_core.config.models import argv
from rapid_core.gates.environment import gate_environment
from rapid_core.gates.parsers.gaps import gap_in_command
from rapid_core.gates.parsers.parsed_output import ParsedOutput
from rapid_core.gates.parsers.plain import plain_text, tail
from rapid_core.gates.parsers.reader import read_findings
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.process import KEPT_BYTES, Outcome, run_process
from rapid_core.gates.results import GateResult
from rapid_core.gates.selection import Job
from rapid_core.gates.storage import gate_file
from rapid_core.workspace.project import Project

_REPORT = "{report}"
_MOST_REPORT_BYTES = 64 * 1024 * 1024
# What shells and launchers print, before anything else happens, when the tool isn't installed.
_NOT_INSTALLED = re.compile(
    r"^\S*python[\w.]*: No module named |^error: (?:Failed to spawn|no such command|Script not "
    r"found|'[\w.-]+' is not installed for the toolchain)|^Command not found: "
    r'|Command "[^"\n]+" not found|could not determine executable to run'
    r"|npx canceled due to missing packages|is not recognized as an internal or external command",
    re.MULTILINE,
)
_SHELL_CANNOT_RUN = (126, 127)
_INSTALL = "Install it, or correct the gate's command in rapid.toml."


class Launch(NamedTuple):
    """A command line as rapid.toml has it, and where its program was found."""

    program: str | None
    argv: list[str]
    env: dict[str, str]


def prepare(project: Project, job: Job) -> Launch:
    assert job.command
    words, env = argv(job.command), gate_environment(project, job.gate)
    return Launch(_find_program(project, words[0], env), words, env)


async def run_command(project: Project, job: Job, launch: Launch) -> GateResult:
    result = GateResult(job.name, "unavailable", narrowed=bool(job.paths))
    if launch.program is None:
        return replace(result, note=_not_found(project, launch.argv[0]))
    with _report_path([*launch.argv, *job.gate.env.values()]) as report:
        words = [new for word in launch.argv[1:] for new in _filled(word, job.paths, report)]
        declared = {name: text.replace(_REPORT, report) for name, text in job.gate.env.items()}
        env = launch.env | declared
        try:
            outcome = await run_process(
                [launch.program, *words], project.root, env, job.gate.timeout
            )
        except (OSError, ValueError) as error:
            cause = f"`{launch.argv[0]}` could not be started: {error}."
            return replace(result, note=f"{cause} Check its first line, or install it again.")
        reports = _read_reports(Path(report)) if report else []
    if outcome.exit_code != 0 or not job.paths:
        result = replace(result, log=_keep_log(project, job, outcome.output))
    text = plain_text(outcome.output)
    if outcome.exit_code is None:
        cause = f"It was stopped after {job.gate.timeout:g} s."
        remedy = "Find what hangs, or raise the gate's `timeout` in rapid.toml."
        return replace(result, status="timeout", note=f"{cause} {remedy}\n{tail(text)}".strip())
    reading = read_findings(text, reports or [], Sources(project.root))
    if reports is None:
        reading = replace(reading, gap=f"Its report is over {_MOST_REPORT_BYTES >> 20} MB.")
    if outcome.exit_code and not reading.gap:
        reading = replace(reading, gap=gap_in_command(launch.argv, text, reading))
    return _judged(result, outcome, reading, text, has_report=bool(reports))


def _judged(
    result: GateResult, outcome: Outcome, reading: ParsedOutput, text: str, *, has_report: bool
) -> GateResult:
    result = replace(result, exit_code=outcome.exit_code, tests=reading.tests)
    if outcome.exit_code == 0:
        located = () if reading.tests else (f for f in reading.findings if f.path)
        warnings = [replace(f, severity="warning") if f.severity == "error" else f for f in located]
        return replace(result, status="passed", findings=tuple(warnings), complete=True)
    if not any(finding.path or finding.test for finding in reading.findings):
        missing = outcome.exit_code in _SHELL_CANNOT_RUN or _NOT_INSTALLED.search(text[:2000])
        if missing:
            note = f"A program it needs is missing. {_INSTALL}\n{tail(text)}".strip()
            return replace(result, status="unavailable", exit_code=None, note=note)
        silent = f"It exited with status {outcome.exit_code} and printed nothing."
        return replace(result, status="failed", note=tail(text) or silent)
    gap = _gap_in_run(outcome, has_report=has_report) or reading.gap
    result = replace(result, status="failed", findings=reading.findings, note=reading.tail)
    return replace(result, complete=not gap, gap=gap)


def _gap_in_run(outcome: Outcome, *, has_report: bool) -> str:
    if outcome.cut and not has_report:
        return (
            f"It printed over {2 * KEPT_BYTES >> 20} MB, so not every finding was read. "
            "Have it write them to {report}."
        )
    # Python gives a signal as a negative number, and a shell adds 128 to it.
    killed = (outcome.exit_code or 0) < 0 or outcome.exit_code in range(129, 160)
    return "It was ended by a signal." if killed else ""


def _filled(word: str, paths: Sequence[str], report: str) -> list[str]:
    if word != "{paths}":
        return [word.replace(_REPORT, report)]
    # Tools read a leading `-` or `+` as an option, and `@` as a file of arguments.
    return [f"./{path}" if path[0] in "-+@" else path for path in paths]


def _find_program(project: Project, name: str, env: dict[str, str]) -> str | None:
    if os.path.dirname(name):
        return shutil.which(os.path.join(project.root, name))
    folders = (os.path.join(project.root, folder) for folder in os.get_exec_path(env))
    return shutil.which(name, path=os.pathsep.join(folders))


def _not_found(project: Project, name: str) -> str:
    if os.path.dirname(name) and os.path.isfile(project.root / name):
        return f"`{name}` is not executable. Make it so, or name its interpreter in rapid.toml."
    return f"`{name}` was not found. {_INSTALL}"


@contextlib.contextmanager
def _report_path(templates: list[str]) -> Iterator[str]:
    if not any(_REPORT in text for text in templates):
        yield ""
        return
    with tempfile.TemporaryDirectory(prefix="rapid-", ignore_cleanup_errors=True) as folder:
        yield os.path.join(folder, "report")


def _read_reports(report: Path) -> list[bytes] | None:
    """Whatever the tool wrote there: a file, with any suffix, or a folder. None if too large."""
    files = [file for file in sorted(report.parent.rglob("*")) if file.is_file()]
    if sum(file.stat().st_size for file in files) > _MOST_REPORT_BYTES:
        return None
    return [content for file in files if (content := file.read_bytes())]


def _keep_log(project: Project, job: Job, output: bytes) -> str | None:
    """The latest output, whole and narrowed runs apart, so that logs cannot pile up."""
    file = gate_file(project, "logs", job.name, ".partial.log" if job.paths else ".log")
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(output)
        return str(file)
    return None
