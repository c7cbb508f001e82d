"""The commands whose output is for programs: `schema`, `completion` and `hook`."""

import argparse
import os
import sys

from rapid_core.cli.arguments import SHELLS
from rapid_core.errors import RapidError


def run_schema(args: argparse.Namespace) -> int:
    from rapid_core.config.schema import schema_text

    print(schema_text(), end="")
    return 0


def run_completion(args: argparse.Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    shell = args.shell or os.path.basename(os.environ.get("SHELL", ""))
    if shell not in SHELLS:
        raise RapidError(
            "$SHELL names no shell that Rapid can complete for.",
            f"Name one: rapid completion {'|'.join(SHELLS)}",
        )
    print(shellcode(["rapid"], shell=shell))
    return 0


def run_hook(args: argparse.Namespace) -> int:
    from rapid_core.agents import hook
    from rapid_core.agents.payloads import PAYLOAD_LIMIT

    payload = sys.stdin.buffer.read(PAYLOAD_LIMIT + 1) if "--event-stdin" in args.words else b""
    output = hook.main([f"-C={args.directory}", *args.words], payload)
    sys.stdout.write(output.stdout)
    sys.stderr.write(output.stderr)
    return output.exit_code
