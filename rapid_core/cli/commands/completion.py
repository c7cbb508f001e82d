"""`rapid completion`."""

import argparse
import os

from rapid_core.errors import RapidError

_SHELLS = ("bash", "zsh", "fish", "powershell")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", choices=_SHELLS, help="by default, the one in $SHELL")
    parser.epilog = 'For bash or zsh, add this to its start-up file: eval "$(rapid completion)"'


def run(args: argparse.Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    shell = args.shell or os.path.basename(os.environ.get("SHELL", ""))
    if shell not in _SHELLS:
        raise RapidError(
            "$SHELL names no shell that Rapid can complete for.",
            f"Name one: rapid completion {'|'.join(_SHELLS)}",
        )
    print(shellcode(["rapid"], shell=shell))
    return 0
