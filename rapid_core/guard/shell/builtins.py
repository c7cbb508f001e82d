"""The shell's own commands, which change its folder, variables and flow."""

import posixpath
import re
from collections.abc import Callable

from rapid_core.guard.options import parse
from rapid_core.guard.shell.parser import parse_script
from rapid_core.guard.shell.patterns import compile_search
from rapid_core.guard.shell.state import Shell, Unset
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, silent_result
from rapid_core.guard.shell.virtual_disk import absolute

Builtin = Callable[[Shell, list[str], Stream], Result | None]  # None: it succeeds in silence.
_KINDS_PASSING = {"-d": ["folder"], "-e": ["file", "folder", "other"], "-f": ["file"]}


class Jump(Exception):
    """`break`, `continue`, `return` or `exit`."""

    def __init__(self, keyword: str) -> None:
        self.keyword = keyword


def _cd(shell: Shell, args: list[str], _: Stream) -> Result:
    given = parse(args)
    named = given.operands[0] if given.operands else shell.environment.get("HOME", UNKNOWN)
    if named == "-":
        named = "".join(shell.variables.get("OLDPWD", [UNKNOWN]))
    folder = absolute(shell.cwd, named)
    folder = shell.disk.resolve(folder) if given.has("-P") else posixpath.normpath(folder)
    exists = shell.disk.kind(shell.disk.resolve(folder)) == "folder"
    if not (exists or shell.forecast.ran_program or UNKNOWN in folder):
        return silent_result(False)
    shell.enter(folder)
    return silent_result(exists or None)


def _pushd(shell: Shell, args: list[str], stdin: Stream) -> Result:
    shell.pushed = (shell.cwd, *shell.pushed[:100])
    return _cd(shell, args or [UNKNOWN], stdin)


def _popd(shell: Shell, _: list[str], stdin: Stream) -> Result:
    top, shell.pushed = shell.pushed[:1], shell.pushed[1:]
    return _cd(shell, [*top] or ["."], stdin)


def _declare(shell: Shell, args: list[str], _: Stream) -> None:
    """Foresee `export -n` and `declare +x`. The interpreter has made the assignments."""
    if "-n" in args or "+x" in args:
        shell.forecast.effects += map(Unset, args)


def _unset(shell: Shell, args: list[str], _: Stream) -> None:
    for name in parse(args).operands:
        shell.assign(name, [])


def _set(shell: Shell, args: list[str], _: Stream) -> None:
    given = parse(args, valued="-o")
    if "--" in args:
        shell.arguments = shell.arguments[:1] + args[args.index("--") + 1 :]
    if given.has("-f") or "noglob" in given.values("-o"):
        shell.options |= {"noglob"}
    if "+f" in args:
        shell.options -= {"noglob"}


def _shopt(shell: Shell, args: list[str], _: Stream) -> None:
    named = {"dotglob", "globstar", "nullglob"}.intersection(args)
    shell.options = shell.options - named if "-u" in args else shell.options | named


def _shift(shell: Shell, args: list[str], _: Stream) -> None:
    count = int(args[0]) if args and re.fullmatch(r"[0-9]{1,4}", args[0]) else 1
    shell.arguments = shell.arguments[:1] + shell.arguments[1 + count :]


def _read(shell: Shell, args: list[str], stdin: Stream) -> Result:
    given = parse(args, valued="-a -d -i -n -N -p -t -u")
    names = given.operands or ["REPLY"]
    line = stdin.read_line()
    if line is None:
        return silent_result(False)
    separator = "".join(shell.variables.get("IFS", []))[:1].strip() or None
    fields = line.split(separator, len(names) - 1)
    fields += [UNKNOWN if UNKNOWN in line else ""] * len(names)
    shell.variables.update((name, [field]) for name, field in zip(names, fields, strict=False))
    shell.variables.update((name, line.split(separator)) for name in given.values("-a"))
    return silent_result(True)


def _mapfile(shell: Shell, args: list[str], stdin: Stream) -> None:
    names = parse(args, valued="-d -n -O -s -u").operands or ["MAPFILE"]
    shell.variables[names[0]] = stdin.lines()


def decide_test(shell: Shell, args: list[str], stdin: Stream) -> Result:
    """Decide the simple tests, which is how loops usually skip the archive."""
    match [arg for arg in args if arg != "]"]:
        case words if UNKNOWN in "".join(words):
            return silent_result()
        case [left, "=" | "==" | "!=" as operator, right]:
            return silent_result((left == right) == (operator != "!="))
        case ["-n" | "-z" as operator, text]:
            return silent_result(bool(text) == (operator == "-n"))
        case [text, "=~", pattern]:
            return silent_result(compile_search(pattern, shell.budget)(text))
        case ["-d" | "-e" | "-f" as operator, path] if not shell.forecast.ran_unknown:
            kind = shell.disk.kind(shell.locate(path))
            return silent_result(kind in _KINDS_PASSING[operator])
        case ["!", _, *_] as words:
            return decide_test(shell, words[1:], stdin).negate()
    return silent_result()


def _eval(shell: Shell, args: list[str], stdin: Stream) -> Result:
    return shell.interpret(shell, " ".join(args), stdin)


def _source(shell: Shell, args: list[str], stdin: Stream) -> Result:
    shell.forecast.ran_program = shell.forecast.ran_unknown = True
    written = shell.disk.pending_content(shell.locate(args[0])) if args else None
    return shell.interpret(shell, written.text(), stdin) if written else silent_result()


def _trap(shell: Shell, args: list[str], stdin: Stream) -> None:
    for handler in parse(args).operands[:1]:
        shell.interpret(shell.fork(), f"({handler}\n)", stdin)


def _alias(shell: Shell, args: list[str], _: Stream) -> None:
    for name, _equals, source in (arg.partition("=") for arg in args if "=" in arg):
        shell.functions[name] = parse_script(f'{source} "$@"', shell.budget, shell.depth).body


def _jump(keyword: str) -> Builtin:
    def jump(shell: Shell, args: list[str], stdin: Stream) -> Result:
        raise Jump(keyword)

    return jump


DECLARATIONS = ("declare", "export", "local", "readonly", "typeset")
BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(DECLARATIONS, _declare),
    **dict.fromkeys((":", "true"), lambda *_: None),
    **dict.fromkeys((".", "source"), _source),
    **dict.fromkeys(("[", "test"), decide_test),
    **dict.fromkeys(("mapfile", "readarray"), _mapfile),
    **{keyword: _jump(keyword) for keyword in ("break", "continue", "exit", "return")},
    "alias": _alias,
    "cd": _cd,
    "eval": _eval,
    "false": lambda *_: silent_result(False),
    "popd": _popd,
    "pushd": _pushd,
    "read": _read,
    "set": _set,
    "shift": _shift,
    "shopt": _shopt,
    "trap": _trap,
    "unset": _unset,
}
