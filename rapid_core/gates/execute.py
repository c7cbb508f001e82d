"""Running one gate in a folder, and saying what came of it before the baseline is applied."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from rapid_core.config.models import Specs, argv
from rapid_core.gates.baseline.unread import account_for
from rapid_core.gates.baseline.wrappers import Steps, incomplete_by_command
from rapid_core.gates.parsers.incomplete import NOT_RESTORED
from rapid_core.gates.parsers.parsed_output import ParsedOutput
from rapid_core.gates.parsers.plain import plain_text, tail
from rapid_core.gates.parsers.reader import parse_output
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.plan import Job
from rapid_core.gates.process import KEPT_BYTES, ProcessResult, run_process
from rapid_core.gates.results import GateResult
from rapid_core.gates.secrets import Secrets
from rapid_core.gates.standby import Standby, can_stand_by
from rapid_core.text import counted
from rapid_core.workspace.programs import find_program

if TYPE_CHECKING:
    from rapid_core.gates.confinement import Confined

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
_BARE_BYTES = 200
_SHELL_CANNOT_RUN = (126, 127, 9009)  # The last is cmd.exe's.
_WINDOWS_CRASH = 0xC0000000
_INSTALL = "Install it, or correct the gate's command in rapid.toml."


@dataclass(frozen=True)
class Launch:
    """A job, with the folder and the environment to run it in. Any copy of the project will do."""

    job: Job
    folder: Path
    env: Mapping[str, str]
    confined: "Confined | None" = None
    niceness: int = 0
    """Above 0 it is in the background: it has that low priority, and is ended as by Ctrl-C."""
    standby: Standby | None = None
    """Given in an agent's hook, since another is likely to follow."""

    @cached_property
    def argv(self) -> list[str]:
        """The command as rapid.toml has it; nothing for a built-in gate."""
        return argv(self.job.command) if self.job.command else []

    @property
    def cwd(self) -> Path:
        return self.folder / self.job.gate.directory

    def sources(self) -> Sources:
        return Sources(self.folder, self.job.gate.directory)

    @cached_property
    def program(self) -> str | None:
        """Where the command's program is, if it can be found."""
        if not self.argv:
            return None
        if os.path.dirname(self.argv[0]):
            return find_program(os.path.join(self.cwd, self.argv[0]))
        folders = [os.path.join(self.cwd, folder) for folder in os.get_exec_path(self.env)]
        return find_program(self.argv[0], folders)


async def execute(launch: Launch, specs: Specs, log: Path) -> GateResult:
    """Run a gate to its end. All that this writes itself is the gate's output, to `log`.

    A confinement that fails raises `ConfinementError`, since that is no result of the gate's.
    """
    job = launch.job
    if job.gate.uses:
        from rapid_core.gates.spec_gate import run_spec_gate

        return await run_spec_gate(launch.folder, specs, job)
    result = _blank_result(launch)
    if not launch.cwd.is_dir():
        note = f"There is no folder {job.gate.directory}. Correct or remove the gate in rapid.toml."
        return replace(result, note=note)
    if launch.program is None:
        return replace(result, note=_not_found(launch))
    with _report_path([*launch.argv, *job.gate.env.values()]) as report:
        words = [new for word in launch.argv[1:] for new in _fill_in(word, job.arguments, report)]
        try:
            process = await _run_command(launch, [launch.program, *words], report)
        except (OSError, ValueError) as error:
            cause = f"`{launch.argv[0]}` could not be started: {error}."
            return replace(result, note=f"{cause} Check its first line, or install it again.")
        reports = _read_reports(Path(report)) if report else []
    if reports or not _is_bare_pass(launch, process):  # Before anything reads or keeps them.
        mask = Secrets(launch.folder, launch.env).mask
        process = process._replace(output=mask(process.output))
        reports = reports and list(map(mask, reports))
    is_worth_keeping = process.exit_code != 0 or not job.paths
    written = _write_log(log, process.output) if is_worth_keeping else None
    if process.exit_code == 0 or job.paths:
        return replace(judge_output(launch, process, reports), log=written)
    # Judging a whole run's failure may ask make for its steps, which would hold up the other gates.
    judged = await to_thread.run_sync(
        judge_output, launch, process, reports, abandon_on_cancel=True
    )
    return replace(judged, log=written)


async def _run_command(launch: Launch, words: list[str], report: str) -> ProcessResult:
    gate, folder, niceness = launch.job.gate, launch.cwd, launch.niceness
    declared = {name: text.replace(_REPORT, report) for name, text in gate.env.items()}
    env = {**launch.env, "PWD": str(folder), **declared}
    if not (confined := launch.confined):
        standby = launch.standby if can_stand_by(words[0], env) else None
        served = await standby.run(words, env, gate.timeout) if standby else None
        return served or await run_process(words, folder, env, gate.timeout, niceness=niceness)
    from rapid_core.gates.confinement import run_confined

    writable = [*confined.writable, Path(report).parent] if report else confined.writable
    confined = replace(confined, writable=writable, env={**confined.env, **declared})
    return await run_confined(words, folder, env, gate.timeout, confined, niceness=niceness)


def _is_bare_pass(launch: Launch, process: ProcessResult) -> bool:
    """Whether none of the output will be kept, as after most edits, so no secret need be sought."""
    if process.exit_code != 0 or not launch.job.paths or len(process.output) > _BARE_BYTES:
        return False
    parsed = parse_output(plain_text(process.output), [], launch.sources())
    return not (parsed.findings or parsed.cases or parsed.failures)


def judge_output(
    launch: Launch, process: ProcessResult, reports: Sequence[bytes] | None = ()
) -> GateResult:
    """The result that an exit code and an output add up to. `reports` is None if too large."""
    result, text = _blank_result(launch), plain_text(process.output)
    if process.exit_code is None:
        cause = f"It was stopped after {launch.job.gate.timeout:g} s."
        remedy = "Find what hangs, or raise the gate's `timeout` in rapid.toml."
        return replace(result, status="timeout", note=f"{cause} {remedy}\n{tail(text)}".strip())
    sources = launch.sources()
    parsed = parse_output(text, reports or [], sources)
    result = replace(result, exit_code=process.exit_code, tests=parsed.tests, cases=parsed.cases)
    if result.exit_code == 0 and not parsed.failures:
        located = () if parsed.tests else (f for f in parsed.findings if f.path)
        warnings = [replace(f, severity="warning") if f.severity == "error" else f for f in located]
        if not (launch.job.gate.is_strict and any(f.severity != "info" for f in warnings)):
            return replace(result, status="passed", findings=tuple(warnings), complete=True)
    result = _failure(result, parsed, text)
    if result.status == "unavailable":
        return result
    steps = Steps(launch.cwd, launch.env).of_command(launch.argv)
    unread = account_for(text, parsed, sources, one_tool=len(steps) < 2)
    reason = (
        _incomplete_by_process(process, reports)
        or parsed.incomplete_reason
        or incomplete_by_command(launch.argv, steps, text, parsed)
        or unread.reason
    )
    result = replace(result, unread=unread.lines, uncounted=unread.uncounted)
    return replace(result, complete=not reason, incomplete_reason=reason)


def _blank_result(launch: Launch) -> GateResult:
    job = launch.job
    return GateResult(job.name, "unavailable", narrowed=bool(job.paths), folder=str(launch.folder))


def _failure(result: GateResult, parsed: ParsedOutput, text: str) -> GateResult:
    """A gate that did not pass, with its findings or else the end of its output."""
    if not parsed.tests and (missing := NOT_RESTORED.search(text)):
        said = text[text.rfind("\n", 0, missing.start()) + 1 :].partition("\n\n")[0][:500]
        note = f"The project's dependencies are not all installed. Install them.\n{said}"
        return replace(result, status="unavailable", exit_code=None, note=note)
    if any(finding.path or finding.test for finding in parsed.findings):
        return replace(result, status="failed", findings=parsed.findings, note=parsed.tail)
    if result.exit_code == 0:
        cause = f"It exited with 0, but counts {counted(parsed.failures, 'failure')}."
        return replace(result, status="failed", note=f"{cause}\n{tail(text)}")
    if result.exit_code in _SHELL_CANNOT_RUN or _NOT_INSTALLED.search(text[:2000]):
        note = f"A program it needs is missing. {_INSTALL}\n{tail(text)}".strip()
        return replace(result, status="unavailable", exit_code=None, note=note)
    silent = f"It exited with status {result.exit_code} and printed nothing."
    return replace(result, status="failed", note=tail(text) or silent)


def _incomplete_by_process(process: ProcessResult, reports: Sequence[bytes] | None) -> str:
    if reports is None:
        return f"Its report is over {_MOST_REPORT_BYTES >> 20} MB."
    if process.cut and not reports:
        return (
            f"It printed over {2 * KEPT_BYTES >> 20} MB, so not every finding was read. "
            "Have it write them to {report}."
        )
    # Python gives a signal as a negative number, and a shell adds 128 to it.
    code = process.exit_code or 0
    killed = code < 0 or code in range(129, 160) or code >= _WINDOWS_CRASH
    return "It was ended by a signal." if killed else ""


def _fill_in(word: str, paths: Sequence[str], report: str) -> list[str]:
    if word != "{paths}":
        return [word.replace(_REPORT, report)]
    # Tools read a leading `-` or `+` as an option, and `@` as a file of arguments.
    return [f"./{path}" if path[0] in "-+@" else path for path in paths]


def _not_found(launch: Launch) -> str:
    name = launch.argv[0]
    if os.path.dirname(name) and os.path.isfile(launch.cwd / name):
        return f"`{name}` is not executable. Make it so, or name its interpreter in rapid.toml."
    return f"`{name}` was not found. {_INSTALL}"


@contextlib.contextmanager
def _report_path(templates: list[str]) -> Iterator[str]:
    if not any(_REPORT in text for text in templates):
        yield ""
        return
    with tempfile.TemporaryDirectory(prefix="rapid-", ignore_cleanup_errors=True) as folder:
        yield Path(folder, "report").as_posix()  # PYTEST_ADDOPTS and its kin drop backslashes.


def _read_reports(report: Path) -> list[bytes] | None:
    """Whatever the tool wrote there: a file, with any suffix, or a folder. None if too large."""
    files = [file for file in sorted(report.parent.rglob("*")) if file.is_file()]
    if sum(file.stat().st_size for file in files) > _MOST_REPORT_BYTES:
        return None
    return [content for file in files if (content := file.read_bytes())]


def _write_log(file: Path, output: bytes) -> str | None:
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(output)
        return str(file)
    return None
