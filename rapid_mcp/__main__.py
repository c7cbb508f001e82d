"""The `rapid-mcp` command."""

import argparse
import gc
import signal
import sys
from pathlib import Path

from rapid_core import __version__


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="rapid-mcp",
        description="Serve Rapid's tools to a coding agent, over MCP on stdin and stdout.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rapid-mcp {__version__}")
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", type=Path, default=Path(), help="run as if in DIR"
    )
    home = parser.parse_args().directory

    import anyio

    from rapid_mcp.server import serve

    # KeyboardInterrupt would wait for the thread that reads stdin. SIGTERM also ends the gates.
    signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
    gc.freeze()  # A full collection of the SDK's models would add tens of milliseconds to a call.
    anyio.run(serve, home)
    return 0


if __name__ == "__main__":
    sys.exit(main())
