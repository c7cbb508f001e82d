"""Generated projects of a chosen size: committed, valid, and with Rapid's hooks installed."""

import time
from collections.abc import Mapping
from pathlib import Path

from benchmarks.bench import Bench

SPEC_GATE = '[gates.specs]\nuses = "openspec"\n'
RUFF = "ruff check --output-format concise --force-exclude"
LINT_GATE = f"""[gates.lint]
command = "{RUFF} ."
parallel = true
[gates.lint.partial]
match = ["**/*.py"]
command = "{RUFF} {{paths}}"
"""
CHANGE = "change-0"
DELTA = f"openspec/changes/{CHANGE}/specs/area-0/spec.md"
MODULE = "src/package_0/module_0.py"

_IGNORED = "__pycache__/\n.*_cache/\n"
_REQUIREMENTS_PER_SPEC = 6


def spec_project(bench: Bench, items: int) -> Path:
    """Half of the items are approved specs, and half are changes, each to one of them."""
    return make_project(bench, spec_files(items) | {"rapid.toml": SPEC_GATE})


def source_project(bench: Bench, files: int) -> Path:
    return make_project(bench, source_files(files) | {"rapid.toml": LINT_GATE})


def make_project(bench: Bench, files: Mapping[str, str]) -> Path:
    root = bench.new_folder()
    for name, content in {".gitignore": _IGNORED, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    bench.run("git", "init", "-q", cwd=root).expect(0)
    bench.run("rapid", "integrate", "claude-code", "--guard-approved-specs", cwd=root).expect(0)
    time.sleep(1.1)  # Git rereads, at every status, a file written in the same second as its index.
    bench.run("git", "add", "-A", cwd=root).expect(0)
    bench.run("git", "commit", "-q", "-m", "Begin", cwd=root).expect(0)
    return root


def spec_files(items: int) -> dict[str, str]:
    files = {"openspec/config.yaml": "schema: spec-driven\n"}
    for number in range(items // 2):
        change = f"openspec/changes/change-{number}"
        files[f"openspec/specs/area-{number}/spec.md"] = approved_spec(number)
        files[f"{change}/.openspec.yaml"] = "schema: spec-driven\ncreated: 2026-01-05\n"
        files[f"{change}/proposal.md"] = _proposal(number)
        files[f"{change}/tasks.md"] = (
            "## 1. Build\n\n- [ ] 1.1 Export the records\n- [ ] 1.2 Test the export\n"
        )
        files[f"{change}/specs/area-{number}/spec.md"] = delta()
    return files


def source_files(count: int) -> dict[str, str]:
    return {f"src/package_{n // 100}/module_{n}.py": module() for n in range(count)}


def approved_spec(number: int) -> str:
    requirements = (_requirement(f"Rule {n}") for n in range(_REQUIREMENTS_PER_SPEC))
    return (
        f"# area-{number} Specification\n\n## Purpose\n\n"
        f"Describe how area {number} keeps its records, and what it tells those who ask for them.\n"
        "\n## Requirements\n\n" + "\n".join(requirements)
    )


def delta(revision: int = 0, *, broken: bool = False) -> str:
    """A broken one adds a requirement that has no scenario."""
    added = _requirement("Export", revision)
    return (
        f"## MODIFIED Requirements\n\n{_requirement('Rule 0')}\n"
        "#### Scenario: A repeated request\n\n- **WHEN** it is asked again\n- **THEN** it agrees\n"
        f"\n## ADDED Requirements\n\n{added.partition('####')[0] if broken else added}"
    )


def module(revision: int = 0, *, broken: bool = False) -> str:
    """A broken one has an unused import, which ruff reports as F401."""
    functions = (
        f"\n\ndef step_{n}(value: int) -> int:\n    return value + {n}\n" for n in range(12)
    )
    return ("import os\n\n" if broken else "") + f"REVISION = {revision}\n" + "".join(functions)


def _requirement(name: str, revision: int = 0) -> str:
    return (
        f"### Requirement: {name}\n\n"
        f"The system SHALL answer a request under {name.lower()} within {revision + 1} seconds.\n\n"
        "#### Scenario: A valid request\n\n- **WHEN** a user sends a valid request\n"
        "- **THEN** the system stores it\n- **AND** says that it did\n"
    )


def _proposal(number: int) -> str:
    return (
        f"## Why\n\nUsers of area {number} cannot take their records with them when they leave, "
        "and have asked for an export.\n\n## What Changes\n\n- Add an export of all records.\n"
    )
