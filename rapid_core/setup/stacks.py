"""Every language that Rapid knows, put together."""

import posixpath
import tomllib
from dataclasses import replace

from rapid_core.errors import RapidError
from rapid_core.setup import (
    cmake,
    deno,
    dotnet,
    go,
    jvm,
    node,
    package_json,
    php,
    python,
    ruby,
    rust,
)
from rapid_core.setup.manifests import language_of
from rapid_core.setup.project_files import ProjectFiles, join
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.suite_files import find_suite_files
from rapid_core.setup.tools import can_leave_edits, deferred_rules, only_reads

_DETECTORS = (
    *(python.detect, node.detect, deno.detect, go.detect, rust.detect, jvm.detect),
    *(ruby.detect, php.detect, dotnet.detect, cmake.detect),
)
SPEC_GATES = (
    Proposal("specs", "OpenSpec's specs and active changes are valid.", uses="openspec"),
    Proposal("archived", "Archived changes have no open task.", uses="openspec-archived"),
)


def detect_stacks(files: ProjectFiles) -> list[Stack]:
    """The project's languages. If several have gates, each gate's name begins with its own."""
    stacks = [_tune(stack, files) for detect in _DETECTORS if (stack := detect(files))]
    if sum(bool(stack.gates) for stack in stacks) < 2:
        return stacks
    return [
        replace(s, gates=[replace(g, name=f"{_prefix(s)}-{g.name}") for g in s.gates])
        for s in stacks
    ]


def _prefix(stack: Stack) -> str:
    return stack.language.lower().replace(".", "dot")


def _tune(stack: Stack, files: ProjectFiles) -> Stack:
    """Add to a language's gates what spares the agent interruptions and waiting."""
    on_edit = [gate.command for gate in stack.gates if gate.runs_on_edit]
    gates = []
    for gate in stack.gates:
        command = gate.command
        tuned = replace(gate, confine=gate.confine and not only_reads(command, files))
        if gate.is_suite or gate.name == "tests":
            suite_files = gate.suite_files or find_suite_files(command, files)
            tuned = replace(tuned, is_suite=True, suite_files=suite_files)
        else:
            tuned = replace(tuned, defer=gate.defer or deferred_rules(command, files))
        if can_leave_edits(command, on_edit):
            tuned = replace(tuned, on_edit=False, background=True)
        gates.append(tuned)
    return replace(stack, gates=gates)


def check_manifests(files: ProjectFiles) -> None:
    """Refuse a manifest that does not parse, which would pass for one that names no tool."""
    for name, parse in (("package.json", package_json.load), ("pyproject.toml", tomllib.loads)):
        try:
            if text := files.read(name):
                parse(text)
        except ValueError as error:
            raise RapidError(
                f"{join(files.folder, name)} cannot be read, so its tools are unknown: {error}.",
                "Repair it and run `rapid init` again, or write a rapid.toml yourself first.",
            ) from None


def enclosing_project(files: ProjectFiles) -> str | None:
    """The folder above that was probably meant, when this one holds no project of its own."""
    marks = [p for p in files.nearby("*") if language_of(p) or p.endswith("/rapid.toml")]
    return (posixpath.dirname(marks[0]) or None) if marks else None
