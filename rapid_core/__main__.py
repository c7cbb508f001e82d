"""The `rapid` command."""

import sys


def main() -> int:
    from rapid_core.cli.main import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
