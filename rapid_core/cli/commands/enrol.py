"""`rapid enrol`."""

import argparse
from pathlib import Path

from rapid_core.cli.folding import paragraphs
from rapid_core.cli.output import show
from rapid_core.workspace.project import SIGNERS_FILE, find_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--key", metavar="FILE", type=Path, help="an SSH key to use instead of git's signing key"
    )
    parser.add_argument("--name", metavar="EMAIL", help="the signer (default: git's user.email)")


def run(args: argparse.Namespace) -> int:
    from rapid_core.api.enrol import enrol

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
