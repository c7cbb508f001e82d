"""The plan of a check: which gates it runs, over which files, and which of them may overlap."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rapid_core.config.models import Command, Config, Gate
from rapid_core.errors import RapidError
from rapid_core.gates.request import CheckRequest, Turn
from rapid_core.gates.results import Finding, GateResult
from rapid_core.text import inert_line, listed
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.programs import MOST_PATH_CHARACTERS

SIGNOFF_PROFILES = ("default", "signoff")


class NoGates(RapidError):
    """The request selects no gate, so it can neither pass nor fail."""


class Job(NamedTuple):
    """One gate's part in a check."""

    name: str
    gate: Gate
    paths: tuple[str, ...] = ()
    """The files it is narrowed to; none when it runs whole."""
    skip: str = ""
    """Why it need not run."""
    of_tests: bool = False
    """Whether `paths` are files of tests to run, rather than edited files to check."""

    @property
    def command(self) -> Command | None:
        narrowed = self.gate.test_files if self.of_tests else self.gate.partial
        return narrowed.command if self.paths and narrowed else self.gate.command

    @property
    def arguments(self) -> Sequence[str]:
        """`paths`, from the folder that the command runs in."""
        folder = self.gate.directory
        return [posixpath.relpath(path, folder) for path in self.paths] if folder else self.paths


def plan_jobs(config: Config, request: CheckRequest, is_file: Callable[[str], bool]) -> list[Job]:
    """What a request asks of each gate, in order. Its paths are the project's."""
    return [
        Job(name, gate, skip="The turn changed none of its inputs.")
        if is_untouched_member(gate, request.turn)
        else _narrow(name, gate, request.paths, on_edit=request.on_edit, is_file=is_file)
        for name, gate in select_gates(config, request).items()
    ]


def is_untouched_member(gate: Gate, turn: Turn | None) -> bool:
    """Whether a gate checks one folder, and a turn is known to have changed none of its inputs."""
    if not (gate.directory and gate.inputs and turn and turn.changed):
        return False
    reaches_outside = any(glob.startswith("..") for glob in gate.inputs)  # `changed` does not.
    return not reaches_outside and not any(map(matcher(tuple(gate.inputs)), turn.changed))


def select_gates(config: Config, request: CheckRequest) -> dict[str, Gate]:
    """The gates that a request covers, in the order they run."""
    if request.signoff:
        _refuse_partial_signoff(request)
        chosen = gates_in(config, *SIGNOFF_PROFILES)
    elif request.turn_end:
        default = {name: gate for name, gate in gates_in(config, "default").items() if gate.command}
        chosen = default | spec_gates(config)
    elif request.gates:
        chosen = _gates_by_name(config, request.gates, request.profile)
    else:
        chosen = gates_in(config, request.profile)
    if not chosen and not (request.turn_end and slow_suites(config)):
        raise _empty_profile(config, request.profile)
    if request.exclude_spec and not request.turn_end:
        chosen = {name: gate for name, gate in chosen.items() if not gate.uses}
        if not chosen and not request.on_edit:
            raise NoGates("Only spec gates are selected.", "Leave out --exclude-spec.")
    return chosen


def background_gates(config: Config) -> dict[str, Gate]:
    """The gates that start when edits pause. Without the cache one would gain nothing."""
    gates = gates_in(config, "default").items()
    return {name: gate for name, gate in gates if gate.background and gate.cache}


def slow_suites(config: Config) -> dict[str, Gate]:
    """The suites outside the default profile of which a turn's end still runs some files."""
    gates = enabled_gates(config).items()
    return {name: g for name, g in gates if g.test_files and "default" not in g.profiles}


def narrow_to_tests(
    name: str, gate: Gate, paths: Iterable[str], is_file: Callable[[str], bool]
) -> Job | None:
    """The job that runs the files of tests among `paths`, if there are any and it can."""
    holds_tests = matcher(tuple(gate.test_files.match if gate.test_files else ()))
    files = tuple(sorted({path for path in paths if holds_tests(path) and is_file(path)}))
    return Job(name, gate, files, of_tests=True) if files and _fits(files) else None


def narrow_to_failures(
    gate: Gate, result: GateResult, is_file: Callable[[str], bool]
) -> Job | None:
    """The job that runs again every test that failed in a result, short of the whole suite."""
    paths = [path for finding in result.findings for path in finding.files]
    job = narrow_to_tests(result.name, gate, paths, is_file) if result.fixable else None
    is_covered = job and all(set(job.paths) & set(found.files) for found in result.findings)
    return job if is_covered else None


def is_deferred(gate: Gate, finding: Finding) -> bool:
    """Whether half-written code has such findings, so that it waits for the end of the turn."""
    patterns = (".*".join(map(re.escape, pattern.split("*"))) for pattern in gate.defer)
    return any(re.fullmatch(each, finding.rule or finding.message, re.DOTALL) for each in patterns)


def enabled_gates(config: Config) -> dict[str, Gate]:
    return {name: gate for name, gate in config.gates.items() if gate.enabled}


def gates_in(config: Config, *profiles: str) -> dict[str, Gate]:
    gates = enabled_gates(config).items()
    return {name: gate for name, gate in gates if set(profiles) & set(gate.profiles)}


def spec_gates(config: Config) -> dict[str, Gate]:
    return {name: gate for name, gate in enabled_gates(config).items() if gate.uses}


def _narrow(
    name: str, gate: Gate, paths: Sequence[str], *, on_edit: bool, is_file: Callable[[str], bool]
) -> Job:
    """What an edit of `paths` asks of a gate."""
    if on_edit and not gate.on_edit:
        return Job(name, gate, skip="It does not run on edits.")
    if on_edit and gate.uses:
        return Job(name, gate, tuple(paths))
    partial = gate.partial
    if not paths or partial is None or any(map(matcher(tuple(partial.full)), paths)):
        return Job(name, gate)
    wanted = matcher(tuple(partial.match))
    matched = tuple(path for path in paths if path.endswith("/") or wanted(path))
    if not matched:
        return Job(name, gate, skip="None of the files is its concern.")
    # A file that is gone can't be checked, but its loss may have broken any other.
    if partial.command is None or not _fits(matched) or not all(map(is_file, matched)):
        return Job(name, gate)
    return Job(name, gate, matched)


def _fits(paths: Iterable[str]) -> bool:
    return sum(len(path) + 1 for path in paths) <= MOST_PATH_CHARACTERS


def stages(jobs: Iterable[Job]) -> list[list[Job]]:
    """Neighbouring parallel gates share a stage; any other gate has one to itself."""
    grouped: list[list[Job]] = []
    for job in jobs:
        if grouped and job.gate.parallel and grouped[-1][0].gate.parallel:
            grouped[-1].append(job)
        else:
            grouped.append([job])
    return grouped


def _gates_by_name(config: Config, names: Sequence[str], profile: str) -> dict[str, Gate]:
    for name in names:
        if name not in config.gates:
            known = listed(list(config.gates), most=20) or "none"
            raise NoGates(f"There is no gate `{inert_line(name)}`.", f"rapid.toml has: {known}.")
        if not config.gates[name].enabled:
            raise NoGates(f"The gate `{name}` is disabled.", "Enable it in rapid.toml.")
        if profile not in ("default", *config.gates[name].profiles):
            cause = f"The gate `{name}` is not in the profile `{inert_line(profile)}`."
            raise NoGates(cause, "Name the gate without a profile.")
    return {name: gate for name, gate in config.gates.items() if name in names}


def _empty_profile(config: Config, profile: str) -> NoGates:
    others = sorted({name for gate in enabled_gates(config).values() for name in gate.profiles})
    choice = f", or choose another profile: {listed(others, most=20)}" if others else ""
    return NoGates(
        f"The profile `{inert_line(profile)}` has no enabled gate, so nothing was checked.",
        f"Add a gate to it in rapid.toml{choice}.",
    )


def _refuse_partial_signoff(request: CheckRequest) -> None:
    narrowing = request.gates or request.paths or request.exclude_spec or request.fail_fast
    if narrowing or request.on_edit or request.profile not in SIGNOFF_PROFILES:
        raise RapidError(
            "A sign-off runs every gate of the default and signoff profiles, whole.",
            "Leave out --profile, --gate, --path, --exclude-spec and --fail-fast.",
        )
