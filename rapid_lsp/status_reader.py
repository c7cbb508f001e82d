"""A project's status and gate findings as they are on disk, for an editor. This writes nothing."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rapid_core.api.status import status_and_verdicts
from rapid_core.config.models import load_config
from rapid_core.config.toml_file import ConfigError, KeyLines
from rapid_core.errors import as_rapid_error
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.store import read_verdicts
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_lsp.roots import resolve_links
from rapid_lsp.status import ProjectStatus

_MOST_NOTE_CHARACTERS = 1_000


def read_status(project: Project) -> ProjectStatus:
    """Read the status and the findings. A broken rapid.toml or ledger is part of the answer."""
    view, error, verdicts = None, None, None
    findings: dict[Path, list[tuple[str, Finding, bool]]] = {}
    try:
        view, verdicts = status_and_verdicts(project)
    except Exception as failure:
        error = as_rapid_error(failure)
    locate = functools.cache(lambda p: resolve_links(Path(os.path.normpath(project.root / p))))
    try:
        config = load_config(project)
        for name, verdict in (verdicts or read_verdicts(project, config, None)).items():
            # The editor has its own, fresher findings for specs and active changes.
            gate, result = config.gates.get(name), verdict.result
            if gate and result and gate.uses != "openspec":
                for found, stale in _place_findings(project, result, not verdict.current):
                    findings.setdefault(locate(found.path), []).append((name, found, stale))
    except (ConfigError, OSError) as failure:
        error = error or as_rapid_error(failure)
    return ProjectStatus(view, error, findings)


def _place_findings(
    project: Project, result: GateResult, is_stale: bool
) -> Iterator[tuple[Finding, bool]]:
    """Each finding, and whether it is stale. One in no file goes on its gate in rapid.toml."""
    now = file_hashes(project, result.hashes)
    homeless = []
    for found in result.findings:
        if found.path and now.get(found.path):
            # A test fails for what other files hold too.
            is_edited = now[found.path] != result.hashes[found.path]
            yield found, is_edited or (is_stale and bool(found.test))
        elif not (found.path and result.hashes.get(found.path)):  # Unless since deleted.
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
