import json
import sys

import pytest

LINT = """
import pathlib, sys
bad = [n for n, line in enumerate(pathlib.Path("app.txt").open(), 1) if "bad" in line]
for number in bad:
    print(f"app.txt:{number}:1: X1 bad word on line {number}")
sys.exit(bool(bad))
"""
CHANGE = {
    "proposal.md": "## Why\n\nPeople want to sign in, and at present there is no way for them "
    "to do that.\n\n## What Changes\n\n- Add a sign-in form.\n",
    "tasks.md": "## 1. Build\n\n- [ ] 1.1 Add the form\n- [ ] 1.2 Test the form\n",
    "specs/auth/spec.md": "## Purpose\n\nDescribe how people prove who they are before they use "
    "the application.\n\n## ADDED Requirements\n\n### Requirement: Sign in\n\n"
    "The system SHALL sign people in.\n\n#### Scenario: A known person\n\n"
    "- **WHEN** they give their password\n- **THEN** they are signed in\n",
}


@pytest.fixture
def governed(project):
    """A committed project with a gate that objects to the word `bad`, and a valid change."""
    lint = json.dumps([sys.executable, "-c", LINT])
    project.write(
        "rapid.toml", f'[gates.lint]\ncommand = {lint}\n[gates.specs]\nuses = "openspec"\n'
    )
    project.write("app.txt", "good\n")
    project.write_all({f"openspec/changes/add-login/{n}": text for n, text in CHANGE.items()})
    project.commit()
    return project


@pytest.fixture
def running(governed):
    assert governed.rapid("start", "add-login").code == 0
    return governed


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    return request.param
