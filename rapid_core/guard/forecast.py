"""Foreseeing what a shell command will do. No part of it is run."""

import posixpath
import re
import sys
from collections.abc import Mapping

from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.programs.table import PROGRAMS
from rapid_core.guard.shell import limits
from rapid_core.guard.shell.builtins import BUILTINS
from rapid_core.guard.shell.interpreter import interpret
from rapid_core.guard.shell.state import Forecast, Invocation, Shell, UnreadSource, Write
from rapid_core.guard.shell.values import Result, Stream, silent_result
from rapid_core.guard.shell.virtual_disk import VirtualDisk
from rapid_core.guard.zones import Zones

_FRAMES_PER_LEVEL = 25
_DECORATION = re.compile(r"(?:\.exe|\.cmd|\.m?js|(?:(?<=\w)@|==)[\w.^~-]{1,20})$")
_INSTALLED = re.compile(r"|/.*|@[\w-]+|.*\b(?:bin|Scripts)", re.DOTALL)
_GOVERNED = ("rapid", "openspec")
_ALIASES = {"rapid_core": "rapid", "rapid-governance": "rapid"}


def forecast(command: str, cwd: str, zones: Zones, environment: Mapping[str, str]) -> Forecast:
    """Foresee a command's effects. Raises CommandTooLarge if it is past a limit."""
    if len(command.encode(errors="replace")) > limits.MAX_BYTES:
        raise limits.CommandTooLarge("is over the limit of 1 MB")
    foreseen, budget = Forecast(), limits.Budget()
    disk = VirtualDisk(zones, budget)
    shell = Shell(foreseen, disk, budget, environment, _execute, interpret, cwd)
    if environment.get("SHELL", "").endswith("zsh"):
        shell.options = frozenset(["globstar"])
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(recursion_limit, limits.MAX_NESTING * _FRAMES_PER_LEVEL))
    try:
        interpret(shell, command, Stream())
    except (limits.BudgetExhausted, RecursionError):
        foreseen.effects.append(UnreadSource(command, cwd))
    finally:
        sys.setrecursionlimit(recursion_limit)
    if foreseen.sweeps:  # Otherwise even an idle write was aimed at guarded files.
        foreseen.effects = [x for x in foreseen.effects if not (isinstance(x, Write) and x.idle)]
    return foreseen


def _execute(shell: Shell, argv: list[str], stdin: Stream) -> Result:
    shell.budget.spend(1 + len(argv) / 10, text="".join(argv))
    spelled, *args = argv or ["true"]
    if builtin := BUILTINS.get(spelled):
        return builtin(shell, args, stdin) or silent_result(True)
    written = shell.disk.pending_content(shell.locate(spelled)) if "/" in spelled else None
    name = _name(spelled)
    if written:
        name, args = "python" if "python" in written.text()[:40] else "sh", argv
    # A project's own `./install` or `scripts/patch` is not the program of that name.
    installed = written or name in _GOVERNED or _INSTALLED.fullmatch(posixpath.dirname(spelled))
    program = PROGRAMS.get(name) if installed else None
    if not (program and program.prints):
        shell.forecast.ran_program = True
    if program:
        return program.follow(ProgramCall(shell, name, args, program.parse(args), stdin))
    shell.forecast.ran_unknown = True
    if not name.startswith("git "):
        _look_for_wrapped(shell, args)
    return Result(None, Stream())


def _name(spelled: str) -> str:
    """The table's name for `/bin/gsed`, `python3.12` or `@fission-ai/openspec@latest`.

    A disk that ignores case finds `RM`, and zsh expands `=rm`.
    """
    name = _DECORATION.sub("", posixpath.basename(spelled)[:100].lower().removeprefix("="))
    spellings = (_ALIASES.get(name, name), name.rstrip("0123456789."), name.removeprefix("g"))
    return next((spelling for spelling in spellings if spelling in PROGRAMS), name)


def _look_for_wrapped(shell: Shell, args: list[str]) -> None:
    """Foresee `rapid` or `openspec` among the arguments of a program that may be a wrapper."""
    if "-c" in args[:-1]:
        args = args + args[args.index("-c") + 1].split()[:100]
    for index, arg in enumerate(args):
        if (name := _name(arg)) in _GOVERNED:
            shell.foresee(Invocation(name, tuple(args[index + 1 : index + 20])))
