"""A small project. Its names hold characters of one, two, three and four bytes."""

import sys

SPEC = "openspec/specs/auth/spec.md"
CHANGE = "openspec/changes/add-2fa"
DELTA = f"{CHANGE}/specs/auth/spec.md"
TASKS = f"{CHANGE}/tasks.md"
PROPOSAL = f"{CHANGE}/proposal.md"
LOGIN = "Café 登录 🔑 login"

LINTER = """\
import pathlib, sys
found = [
    f"{path}:{number}:{line.index('oops') + 1}: X1 Not that word"
    for path in map(pathlib.Path, sys.argv[1:] or sorted(pathlib.Path("src").rglob("*.py")))
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1)
    if "oops" in line
]
print(*found, sep="\\n")
sys.exit(bool(found))
"""
CONFIG = f"""\
[gates.specs]
uses = "openspec"

[gates.lint]
command = ['{sys.executable}', "-S", "lint.py"]
[gates.lint.partial]
match = ["src/**/*.py"]
command = ['{sys.executable}', "-S", "lint.py", "{{paths}}"]
"""


def requirement(name, extra=""):
    return (
        f"### Requirement: {name}\nThe system SHALL check the price of $1.{extra}\n\n"
        "#### Scenario: It works\n- **WHEN** a user asks\n- **THEN** it answers\n"
    )


def spec(*names):
    return (
        "# Auth\n\n## Purpose\nLet people prove who they are before they see anything of value.\n\n"
        "## Requirements\n\n" + "\n".join(map(requirement, names))
    )


def modifying(name):
    return f"## MODIFIED Requirements\n\n{requirement(name, ' It SHALL ask for a code.')}"


SPECS = {
    SPEC: spec(LOGIN, "Logout"),
    DELTA: modifying(LOGIN),
    PROPOSAL: "## Why\nPasswords leak.\n\n## What Changes\n- Ask for a code.\n",
    TASKS: "## 1. Build\n\n- [x] 1.1 Send the code\n- [ ] 1.2 Check the code\n",
}
PROJECT = SPECS | {
    "rapid.toml": CONFIG,
    "lint.py": LINTER,
    "src/app.py": "price = 1\n",
    ".gitignore": "node_modules/\nbuild/\n*.log\n",
}
