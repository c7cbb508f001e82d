"""The `rapid` command. A hook event skips the command line's imports, since the agent waits."""

import os
import sys

INTERRUPTED = 130


def main() -> int:
    try:
        return _run(sys.argv[1:])
    except KeyboardInterrupt:  # Even during the imports.
        return INTERRUPTED


def _run(argv: list[str]) -> int:
    if argv[:1] == ["hook"] and "--event-stdin" in argv:
        if sys.platform == "win32":
            from rapid_core.warm.in_process import answer_without_relay

            return answer_without_relay(argv[1:])
        else:  # noqa: RET505 (mypy skips only this branch on Windows)
            from rapid_core.warm.relay import relay

            relay(argv[1:])

    if "CODEX_SANDBOX_NETWORK_DISABLED" in os.environ and sys.platform != "win32":
        from rapid_core.event_loop import wake_by_pipe

        wake_by_pipe()

    from rapid_core.cli.main import run

    return run(argv)


if __name__ == "__main__":
    sys.exit(main())
