"""The project that both editors are shown, and what an agent does in it meanwhile."""

import contextlib
import time

import psutil

from tests.support.claude import Session

CHANGE = "add-discounts"
DELTA = f"openspec/changes/{CHANGE}/specs/cart/spec.md"
TASKS = f"openspec/changes/{CHANGE}/tasks.md"
SPEC = "openspec/specs/cart/spec.md"
SOURCE = "cart.py"
CODE = '"""The shopping cart."""\n\n\ndef total(prices):\n    return sum(prices)\n'
BROKEN_CODE = CODE.replace("sum(prices)", "sum(prices) - discount")
BROKEN_LINE = 5
REQUIREMENT = """\
### Requirement: Cart total
The system SHALL show the sum of all prices{}.

#### Scenario: Two items
- **WHEN** the cart holds items at 3 and 4
- **THEN** the total is 7
"""
REQUIREMENT_LINE = 3
CONFIG = """\
[gates.lint]
command = "ruff check --no-cache --output-format concise ."

[gates.specs]
uses = "openspec"
"""
PROJECT_FILES = {
    "rapid.toml": CONFIG,
    SOURCE: CODE,
    SPEC: (
        "# Cart\n\n## Purpose\nHold the items that a customer has chosen, and say what they cost."
        f"\n\n## Requirements\n\n{REQUIREMENT.format('')}"
    ),
}
CHANGE_FILES = {
    f"openspec/changes/{CHANGE}/proposal.md": (
        "## Why\nCustomers have been sent discount codes, and have nowhere to enter them.\n\n"
        "## What Changes\n- The total takes a discount.\n"
    ),
    DELTA: f"## MODIFIED Requirements\n\n{REQUIREMENT.format(', less any discount')}",
    TASKS: "## 1. Cart\n\n- [ ] 1.1 Read the discount code\n- [ ] 1.2 Take it off the total\n",
}
# Text that an editor would act on, if it were handed over as it is.
MARKUP = "$(zap) [x](command:rapid.showLog) %{1+1} 5%"
# A gate that says which process it is, then runs until it is stopped.
SLOW_GATE = """
[gates.slow]
command = ["sh", "-c", "echo $$ > .git/slow.pid; exec sleep 600"]
profiles = ["manual"]
"""


def create(project, config=CONFIG):
    project.write_all(PROJECT_FILES | {"rapid.toml": config})
    succeed(project, "integrate", "claude-code")
    project.commit("Open the shop")
    return project


def propose(project):
    """Start a run, which then waits for the spec to be approved."""
    succeed(project, "start", CHANGE)
    project.write_all(CHANGE_FILES)
    return project


def edit_as_agent(project, content):
    """Write the source file, and give the exit code of the edit hook."""
    return Session(project).edit(SOURCE, content).code


def succeed(project, *args):
    result = project.rapid(*args)
    assert result.code == 0, result.text
    return result


def next_kind(project):
    return succeed(project, "next", "--json").json["action"]["kind"]


def slow_gate(project):
    """The slow gate's process, once it runs."""
    file = project.root / ".git/slow.pid"
    return psutil.Process(int(eventually(lambda: file.exists() and file.read_text().strip())))


def eventually(look, explain=lambda: "", timeout=90):
    """The first true thing that `look` gives."""
    deadline = time.monotonic() + timeout
    while not (seen := look()):
        assert time.monotonic() < deadline, f"Still not so after {timeout} s.\n{explain()}"
        time.sleep(0.05)
    return seen


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def language_servers(editor):
    """The `rapid-lsp` processes below an editor's process, less their forks on the way to git."""
    found = []
    for process in editor.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            is_server = any(word.endswith("rapid-lsp") for word in process.cmdline()[:2])
            if is_server and process.parent() not in found:
                found.append(process)
    return found


def end_tree(editor):
    """End an editor that a test started, with its servers and its terminals' shells."""
    family = [editor, *editor.children(recursive=True)] if is_alive(editor) else []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not any(map(is_alive, family)))
