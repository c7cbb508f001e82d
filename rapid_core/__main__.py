"""The `rapid` command. A hook event skips the command line's imports, since the agent waits."""

import sys


def main() -> int:
    argv = sys.argv[1:]
    if argv[:1] == ["hook"] and "--event-stdin" in argv:
        from rapid_core.warm.relay import relay

        relay(argv[1:])

    from rapid_core.cli.main import run

    return run(argv)


if __name__ == "__main__":
    sys.exit(main())
