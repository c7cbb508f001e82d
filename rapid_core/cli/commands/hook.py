"""`rapid hook`, when it comes through the full command line instead of the relay."""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    """Leave the words to the hook, because a usage error here would exit with 2 and block."""
    parser.parse_known_args = _keep_words  # type: ignore[method-assign, assignment]


def run(args: argparse.Namespace) -> int:
    from rapid_core.agents import hook
    from rapid_core.agents.payload import PAYLOAD_LIMIT

    payload = sys.stdin.buffer.read(PAYLOAD_LIMIT + 1) if "--event-stdin" in args.words else b""
    output = hook.main([f"-C={args.directory}", *args.words], payload)
    sys.stdout.write(output.stdout)
    sys.stderr.write(output.stderr)
    return output.exit_code


def _keep_words(words: list[str], _: object) -> tuple[argparse.Namespace, list[str]]:
    return argparse.Namespace(words=words), []
