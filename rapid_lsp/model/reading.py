"""A project's status and gate findings as they are on disk, for an editor. This writes nothing."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from rapid_core.api.status import status
from rapid_core.config.lines import Lines
from rapid_core.config.models import load_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.errors import as_rapid_error
from rapid_core.gates.hashes import file_hashes
from rapid_core.gates.latest import Latest, read_latest
from rapid_core.gates.selection import enabled_gates
from rapid_core.views.shapes import StatusView
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_lsp.model.problems import GateProblem
from rapid_lsp.model.roots import resolved
from rapid_lsp.model.standing import ProjectStatus

_MOST_NOTE_CHARACTERS = 1_000


def read_standing(project: Project) -> ProjectStatus:
    """Never raises: a broken rapid.toml or ledger is part of the answer."""
    view, error = None, None
    problems: dict[Path, list[GateProblem]] = {}
    try:
        view = status(project)
    except Exception as failure:
        error = as_rapid_error(failure)
    locate = functools.cache(lambda path: resolved(Path(os.path.normpath(project.root / path))))
    try:
        for path, problem in _gate_problems(project, view):
            problems.setdefault(locate(path), []).append(problem)
    except (ConfigError, OSError) as failure:
        error = error or as_rapid_error(failure)
    return ProjectStatus(view, error, problems)


def _gate_problems(project: Project, view: StatusView | None) -> Iterator[tuple[str, GateProblem]]:
    gates = enabled_gates(load_config(project))
    current = {gate["name"] for gate in view["gates"] if not gate["stale"]} if view else set()
    for name, latest in read_latest(project).items():
        # The editor has its own, fresher findings for specs and active changes.
        if name in gates and gates[name].uses != "openspec":
            yield from _of_gate(project, latest, is_stale=name not in current)


def _of_gate(
    project: Project, latest: Latest, *, is_stale: bool
) -> Iterator[tuple[str, GateProblem]]:
    """What points at no file goes on the gate's own line in rapid.toml."""
    result, now = latest.result, file_hashes(project, latest.files)
    homeless = []
    for found in result.findings:
        problem = GateProblem(
            result.name, found.severity, found.rule, found.message, found.line, found.column, False
        )
        if found.path and now.get(found.path):
            yield found.path, problem._replace(stale=now[found.path] != latest.files[found.path])
        elif not (found.path and latest.files.get(found.path)):  # Unless since deleted.
            where = found.test or found.path
            homeless.append(
                problem._replace(message=": ".join(filter(None, (where, found.message))))
            )
    if result.blocks and not result.findings:
        note = result.note[-_MOST_NOTE_CHARACTERS:].strip() or "It printed nothing."
        homeless.append(GateProblem(result.name, "error", result.status, note, None, None, False))
    if homeless:
        text = (project.root / CONFIG_FILE).read_text("utf-8-sig", errors="replace")
        line = Lines(text).of(("gates", result.name))
        for problem in homeless:
            yield CONFIG_FILE, problem._replace(line=line, column=None, stale=is_stale)
