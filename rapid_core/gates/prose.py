"""Telling when only prose has changed that a suite or a type checker cannot have read.

Prose is an OpenSpec change, and Markdown and the like in `docs/` or at the project's root. It may
be read as soon as any code or setting names the file, its folder or its kind.
"""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from rapid_core.gates.baseline.wrappers import Steps
from rapid_core.gates.execute import Launch
from rapid_core.gates.places import gate_file
from rapid_core.gates.store import read_records
from rapid_core.workspace import cache, git
from rapid_core.workspace.globs import matcher
from rapid_core.workspace.layout import OPENSPEC
from rapid_core.workspace.listing import Snapshot
from rapid_core.workspace.project import CONFIG_FILE, Project
from rapid_core.workspace.prose import PROSE_FOLDERS, is_prose

_RUNS_EXAMPLES = r"doctest[-_]glob|[Ss]ybil|markdown[-_]docs|codeblocks|mktestdocs|phmdoctest"
# These list prose for packaging, publishing or agents, and no test reads by their orders.
_LISTINGS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "MANIFEST.in", "package.json", "Cargo.toml"),
    *("mkdocs.y*ml", "*.lock", "*-lock.*", ".*/**", ".*ignore", ".gitattributes"),
    *(".editorconfig", ".pre-commit-config.yaml", ".readthedocs.y*ml", CONFIG_FILE),
)
_PROSE = ("**/*.md", "**/*.rst", "**/*.adoc", f"{OPENSPEC}/**", "doc/conf.py", "docs/conf.py")


def note_prose(project: Project, gate: str, snapshot: Snapshot) -> None:
    """Remember the prose with which a gate begins to run."""
    records = _prose_part(project, snapshot).records
    cache.store(gate_file(project, "prose", gate), (snapshot.digest, records))


def as_last_run(project: Project, launch: Launch, snapshot: Snapshot) -> Snapshot | None:
    """The content of the gate's last run, if only prose that it cannot have read differs."""
    digest, records = cache.load(gate_file(project, "prose", launch.job.name)) or ("", b"")
    if digest in ("", snapshot.digest):
        return None
    changes = _prose_part(project, snapshot).changes_since(Snapshot(records))
    earlier = snapshot.with_changes({os.fsencode(p): old for p, (old, _) in changes.items()})
    if earlier.digest != digest or not is_unread_prose(project, launch, changes):
        return None
    return replace(snapshot, records=earlier.records)


def is_unread_prose(project: Project, launch: Launch, paths: Collection[str]) -> bool:
    """Whether these repository paths are all prose that the gate cannot have read."""
    names = [path.removeprefix(project.prefix) for path in paths]
    if not all(path.startswith(project.prefix) for path in paths) or not all(map(is_prose, names)):
        return False
    if not _reads_only_code(project, launch, names):
        return False
    mention = "|".join(dict.fromkeys(each for name in names for each in _mentions(name)))
    return not (
        re.search(f"{mention}|{_RUNS_EXAMPLES}", " ".join(f"'{word}'" for word in launch.argv))
        or git.is_mentioned(project.root, mention, outside=(*_PROSE, *_LISTINGS))
        or git.is_mentioned(project.root, _RUNS_EXAMPLES, outside=_PROSE)
    )


def _reads_only_code(project: Project, launch: Launch, names: list[str]) -> bool:
    """Whether the gate is one suite, or a background gate whose `partial` leaves these out."""
    gate, records = launch.job.gate, read_records(project, launch.job.name)
    if gate.inputs:
        return False
    if gate.background and gate.partial:
        return not any(map(matcher((*gate.partial.match, *gate.partial.full)), names))
    is_suite = gate.test_files or (records and records[-1].result.tests)
    steps = Steps(launch.cwd, launch.env).of_command(launch.argv) if is_suite else []
    return len(steps) == 1 and not steps[0].is_opaque


def _mentions(path: str) -> list[str]:
    """Patterns for how code would name a file: by itself, by its kind, or by its top folder."""
    name, (top, slash, _) = os.path.basename(path), path.partition("/")
    kind = name.rpartition(".")[2]
    found = [
        re.sub(r"[^A-Za-z0-9_-]", ".", name),
        rf"""[*"'`\\]\.{kind}([^a-z]|$)|[{{,(|]{kind}[}},)|]""",
    ]
    return [*found, rf"""["'`]([.][.]?/)*/?{top}["'`/]"""] if slash else found


def _prose_part(project: Project, snapshot: Snapshot) -> Snapshot:
    """The part of a snapshot in which the project's prose lies."""
    folders = b"".join(snapshot.under(project.prefix + folder).records for folder in PROSE_FOLDERS)
    paths = [project.prefix + name for name in os.listdir(project.root) if is_prose(name)]
    return Snapshot(folders).with_changes({os.fsencode(p): snapshot.get(p) for p in paths})
