"""The commands for a person at a terminal: `approve`, `abort`, `enrol` and `restore`."""

import argparse

from rapid_core.api import approve
from rapid_core.api.approve_branch import approve_diff
from rapid_core.api.enrol import enrol
from rapid_core.api.reject import Dialogue, reject, reject_diff
from rapid_core.api.restore import restore
from rapid_core.api.start import abort
from rapid_core.api.status import next_step
from rapid_core.cli.approval_screen import ask, ask_reason, confirm_comments, read_answer
from rapid_core.cli.output import Styled, paragraphs, say, show
from rapid_core.cli.status_screen import action_lines
from rapid_core.errors import RapidError
from rapid_core.guard.outcome.versions import PathChange
from rapid_core.text import inert_line
from rapid_core.workspace.project import (
    SIGNERS_FILE,
    existing_folder,
    find_project,
    find_project_or_folder,
)


def run_approve(args: argparse.Namespace) -> int:
    def reason() -> str:
        return str(args.reason or ask_reason())

    project = find_project(args.directory)
    if args.waive and args.reject:
        raise RapidError("A waiver is no rejection.", "Leave out --waive or --reject.")
    if args.waive and args.kind not in (None, "final"):
        raise RapidError(
            f"A waiver is not part of the {args.kind} approval.", f"Leave out `{args.kind}`."
        )
    dialogue = Dialogue(args.reason, ask_reason, confirm_comments)
    if args.kind == "diff" and args.reject:
        outcome = reject_diff(project, args.base, dialogue)
    elif args.kind == "diff":
        outcome = approve_diff(project, args.base, args.reason, ask)
    elif args.reject:
        outcome = reject(project, args.kind, dialogue, args.base)
    elif args.waive:
        outcome = approve.waive(project, args.waive, reason, ask)
    else:
        outcome = approve.approve(project, args.kind, args.reason, ask, args.base)
    say(Styled(outcome.said, "bold"))
    if outcome.receipt:
        show([["Commit the receipt with the work:"], [f"  {outcome.receipt}"]])
    step = next_step(project)
    if step["action"]["kind"] == "await_approval":
        show(action_lines(step["action"]))
    elif step["run"] and step["run"]["state"] == "active" and step["action"]["kind"] != "start":
        say("The agent can go on.")
    return 0


def run_abort(args: argparse.Namespace) -> int:
    change = abort(find_project(args.directory), args.reason)
    say(f"Aborted the run for {change}. The work is as it was.")
    return 0


def run_enrol(args: argparse.Namespace) -> int:
    signer, added, unattended = enrol(find_project(args.directory), args.key, args.name)
    done = (
        f"Added {signer} to {SIGNERS_FILE}." if added else f"That key is already in {SIGNERS_FILE}."
    )
    show(paragraphs(f"{done} Approvals are signed once that file is on the main branch."))
    warning = (
        "A key that an agent can use unattended proves nothing. Use one that needs a touch, or a "
        "passphrase that no ssh-agent remembers."
    )
    if unattended:
        show(
            paragraphs(f"This key signs with no passphrase and no touch. {warning}", style="yellow")
        )
    else:
        show(paragraphs(warning))
    return 0


def run_restore(args: argparse.Namespace) -> int:
    paths = [(args.directory / path).absolute() for path in args.paths]
    project = find_project_or_folder(existing_folder(args.directory))
    changes, kept_in, unarchived = restore(project, paths, _confirm_restore)
    _list_restoring(changes, unarchived, ("restored ", "removed  ", "moved    "))
    if kept_in.exists():
        say(Styled(f"What was there is kept in {kept_in}", "dim"))
    if not changes:
        say("Nothing to restore: no change of the agent's to a protected file stands.")
    return 0


def _confirm_restore(changes: list[PathChange], unarchived: dict[str, str]) -> bool:
    _list_restoring(changes, unarchived, ("restore  ", "remove   ", "move     "))
    note = "What you wrote during or after the agent's command is among this too. A copy is kept."
    show(paragraphs(note, style="yellow"))
    return read_answer("Type `restore` to confirm > ") == "restore"


def _list_restoring(
    changes: list[PathChange], unarchived: dict[str, str], verbs: tuple[str, str, str]
) -> None:
    for folder, active in unarchived.items():
        say(Styled(verbs[2], "green"), inert_line(f"{folder} to {active}"))
    for path, before, _ in changes:
        if not path.startswith(tuple(f"{folder}/" for folder in unarchived)):
            say(Styled(verbs[0] if before else verbs[1], "green"), inert_line(path))
