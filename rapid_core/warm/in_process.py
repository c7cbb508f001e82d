"""Running the hook. The worker and the relay's fallback both come through here."""

import sys

from rapid_core.agents import hook
from rapid_core.warm import MOST_INPUT, Answer


def answer_here(argv: list[str], stdin: bytes) -> Answer:
    output = hook.main(argv, stdin)
    return output.exit_code, _encoded(output.stdout), _encoded(output.stderr)


def answer_without_relay(argv: list[str]) -> int:
    """Answer the event on stdin, on a system that cannot fork a warm process's workers."""
    exit_code, stdout, stderr = answer_here(argv, sys.stdin.buffer.read(MOST_INPUT))
    sys.stdout.buffer.write(stdout)
    sys.stderr.buffer.write(stderr)
    return exit_code


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
