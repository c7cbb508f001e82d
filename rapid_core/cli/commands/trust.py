"""`rapid trust`."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from rapid_core.agents.user_install import with_user_hooks
from rapid_core.api.trust import Request, revoke, trust
from rapid_core.cli.approval_screen import page, read_answer
from rapid_core.cli.output import Line, Styled, fold, paragraphs, say, show
from rapid_core.text import inert_line
from rapid_core.workspace.project import CONFIG_FILE

# Lists of files and rules. They run nothing, and would bury the commands.
_UNSHOWN: Any = {
    "inputs": True,
    "defer": True,
    "partial": {"match", "full"},
    "test_files": {"match"},
}
_WARNING = (
    "Your own hooks will run these unasked, as you, on whatever is checked out in this clone and "
    "its worktrees. They run the project's code and settings too, such as its tests."
)


def run_trust(args: argparse.Namespace) -> int:
    if args.revoke:
        was_trusted = revoke(args.directory)
        say("Your own hooks now leave this folder alone." if was_trusted else "Nothing to revoke.")
        return 0
    say(
        "Accepted." if trust(args.directory, _confirm) else "You have accepted these gates already."
    )
    if not with_user_hooks():
        say("No agent has your own hooks yet. Run: rapid integrate claude-code --user")
    return 0


def _confirm(requests: list[Request]) -> bool:
    page([line for request in requests for line in _lines(request)])
    show(paragraphs(_WARNING, style="yellow"))
    return read_answer("Type `trust` to accept them > ") == "trust"


def _lines(request: Request) -> Iterator[Line]:
    yield [Styled(inert_line(str(request.project.root / CONFIG_FILE)), "bold")]
    for name, gate in request.gates.items():
        is_changed = request.accepted and request.is_new(name)
        yield ["  ", Styled(name, "cyan"), Styled("  new or changed" * bool(is_changed), "yellow")]
        for setting in _settings(gate.model_dump(exclude_unset=True, exclude=_UNSHOWN)):
            yield from fold(setting, "    ", "      ", chop=True)
    for name in request.accepted[-1] if request.accepted else ():
        if name not in request.gates:
            yield ["  ", Styled(name, "cyan"), Styled("  removed", "yellow")]
    yield []


def _settings(table: dict[str, Any], above: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{above}{key}.")
        else:
            yield f"{above}{key} = {json.dumps(value, ensure_ascii=False)}"
