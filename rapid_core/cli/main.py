"""Find the command, load only its module, and turn failures into exit codes."""

import gc
import importlib
import io
import os
import sys
from types import ModuleType

from rapid_core.cli.arguments import COMMANDS, build_parser
from rapid_core.collector import collector_paused

_WITH_ESCAPE_CODES = 0b111  # In its usual mode, a Windows console prints them as text.


def run(argv: list[str]) -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        from rapid_core.cli.completing import complete

        complete(parser)
    _prepare_streams()
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 0
    try:
        module = _load(COMMANDS[args.command].module)
        return int(getattr(module, f"run_{args.command}")(args))
    except BrokenPipeError:  # The reader left, as `head` does; keep the exit flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except Exception as error:
        if os.environ.get("RAPID_DEBUG"):
            raise
        from rapid_core.cli.output import report_error

        return report_error(error, as_json=getattr(args, "json", False))


@collector_paused()
def _load(name: str) -> ModuleType:
    """Import a command's module. Code lives to the end, so the garbage collector skips it."""
    module = importlib.import_module(f"rapid_core.cli.commands.{name}")
    gc.freeze()
    return module


def _prepare_streams() -> None:
    # A pipe on Windows would get the system's code page, which no agent expects.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
            if sys.platform == "win32" and stream.isatty():
                import ctypes
                import msvcrt

                console = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
                ctypes.windll.kernel32.SetConsoleMode(console, _WITH_ESCAPE_CODES)
