"""The `rapid-lsp` command."""

import argparse
import os
import sys

from rapid_core import __version__


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="rapid-lsp",
        description="Rapid's language server. An editor starts it, and talks to it on stdio.",
    )
    parser.add_argument("--version", action="version", version=f"rapid-lsp {__version__}")
    parser.add_argument("--stdio", action="store_true", help="the default, and the only transport")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # Some clients add this.
    parser.parse_args()

    from rapid_lsp.server import serve

    code = serve()
    sys.stderr.flush()
    os._exit(code)  # A thread may be blocked on stdin, and Python would wait for it.


if __name__ == "__main__":
    main()
