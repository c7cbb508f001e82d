"""A project's status and gate findings as they are on disk, for an editor. This writes nothing."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rapid_core.api.status import status
from rapid_core.config.key_lines import KeyLines
from rapid_core.config.models import load_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.errors import as_rapid_error
from rapid_core.gates.latest import Latest, read_latest
from rapid_core.gates.results import Finding
from rapid_core.gates.selection import enabled_gates
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_lsp.roots import resolve_links
from rapid_lsp.status import ProjectStatus

_MOST_NOTE_CHARACTERS = 1_000


def read_status(project: Project) -> ProjectStatus:
    """Read the status and the findings. A broken rapid.toml or ledger is part of the answer."""
    view, error = None, None
    findings: dict[Path, list[tuple[str, Finding, bool]]] = {}
    try:
        view = status(project)
    except Exception as failure:
        error = as_rapid_error(failure)
    current = {gate["name"] for gate in view["gates"] if not gate["stale"]} if view else set()
    locate = functools.cache(lambda p: resolve_links(Path(os.path.normpath(project.root / p))))
    try:
        gates = enabled_gates(load_config(project))
        for name, latest in read_latest(project).items():
            # The editor has its own, fresher findings for specs and active changes.
            if name in gates and gates[name].uses != "openspec":
                for found, stale in _place_findings(project, latest, name not in current):
                    findings.setdefault(locate(found.path), []).append((name, found, stale))
    except (ConfigError, OSError) as failure:
        error = error or as_rapid_error(failure)
    return ProjectStatus(view, error, findings)


def _place_findings(
    project: Project, latest: Latest, is_stale: bool
) -> Iterator[tuple[Finding, bool]]:
    """Each finding, and whether it is stale. One in no file goes on its gate in rapid.toml."""
    result, now = latest.result, file_hashes(project, latest.files)
    homeless = []
    for found in result.findings:
        if found.path and now.get(found.path):
            yield found, now[found.path] != latest.files[found.path]
        elif not (found.path and latest.files.get(found.path)):  # Unless since deleted.
            message = ": ".join(filter(None, (found.test or found.path, found.message)))
            homeless.append(replace(found, message=message))
    if result.blocks and not result.findings:
        note = result.note[-_MOST_NOTE_CHARACTERS:].strip() or "It printed nothing."
        homeless.append(Finding(result.status, "error", note))
    if homeless:
        text = (project.root / CONFIG_FILE).read_text("utf-8-sig", errors="replace")
        line = KeyLines(text).line_of(("gates", result.name))
        for found in homeless:
            yield replace(found, path=CONFIG_FILE, line=line, column=None), is_stale
