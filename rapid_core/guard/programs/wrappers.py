"""Programs that run other commands in ways that the table's fields cannot say."""

import re

from rapid_core.guard.programs.printing import program_path
from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.state import ClearedEnvironment, Invocation
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, join_results, safe_replace

_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_PACKAGE_VERBS = ("install", "link", "patch", "rm", "unlink")  # Not the programs so named.


def foresee_invocation(call: ProgramCall) -> None:
    """Pass a run of `rapid` or `openspec` on to the rules."""
    call.shell.foresee(Invocation(call.name, tuple(call.args)))


def shell(call: ProgramCall) -> Result | None:
    """Follow a nested shell, if the command itself holds the script's text."""
    operands = [operand for operand in call.operands if not re.fullmatch(r"\+\w", operand)]
    if call.given.has("-c") and operands:
        return call.run_source(operands[0], operands[1:])
    if not operands or operands[0] == "-" or call.given.has("-s"):
        reader = call._replace(stdin=Stream())
        return reader.run_source(call.stdin.text(), [call.name, *operands])
    written = call.disk.pending_content(call.shell.locate(operands[0]))
    return call.run_source(written.text(), operands) if written else None


def env(call: ProgramCall) -> Result | None:
    """Follow `env` and `sudo`, which take assignments before the command."""
    call = call.within("")
    for name in call.given.values("--unset -u" if call.name == "env" else ""):
        call.shell.assign(name, [])
    words = [*" ".join(call.given.values("-S --split-string")).split(), *call.operands]
    if call.name == "env" and (call.given.has("-i --ignore-environment") or words[:1] == ["-"]):
        call.shell.foresee(ClearedEnvironment(frozenset(word.partition("=")[0] for word in words)))
    for index, word in enumerate(words):
        if match := _ASSIGNMENT.fullmatch(word):
            call.shell.assign(match[1], [match[2]])
        elif word != "-":
            return call.run(words[index:])
    return None


def command(call: ProgramCall) -> Result:
    """Follow `command` and `builtin` in this same shell, so that `command cd` counts."""
    if call.given.has("-v -V"):
        return Result(None, Stream(program_path(call)))
    return call.run(call.operands)


def package_manager(call: ProgramCall) -> Result:
    """Follow pnpm, Yarn and Bun, which run a package's program with or without a verb."""
    verb, *rest = call.operands or [""]
    if call.given.has("-e --eval"):
        return call.run(["node", *call.args])
    if verb in ("dlx", "exec", "run", "x"):
        return call.run(["npx", *rest])
    return call.run([UNKNOWN, *call.operands] if verb in _PACKAGE_VERBS else call.operands)


def flock(call: ProgramCall) -> Result:
    command = call.operands[1:]
    return call.run(["sh", *command] if command[:1] == ["-c"] else command)


def detach(call: ProgramCall) -> None:
    call.shell.forecast.background = True


def watch(call: ProgramCall) -> Result:
    """Follow `watch`, which joins its operands and gives them to a shell."""
    return call.run_source(" ".join(call.operands))


def multiplexer(call: ProgramCall) -> None:
    """Follow tmux and its kin, where any operand may be a command line or the start of one."""
    call.shell.forecast.background |= call.name in ("screen", "tmux")
    for operand in call.args:
        if " " in operand:
            call.run_source(operand)
    call.run([UNKNOWN, *call.args])


def ssh(call: ProgramCall) -> None:
    """Look for a person's command in `ssh`'s arguments. The files are another machine's."""
    call.run([UNKNOWN, *" ".join(call.args).split()])


def xargs(call: ProgramCall) -> Result:
    argv = call.operands or ["echo"]
    mark = call.given.value("-I -J") or ("{}" if call.given.has("-i --replace") else "")
    text = call.read(call.given.values("-a --arg-file"))
    by_line = mark or call.given.has("-0 --null -d --delimiter")
    items = list(filter(None, text.split("\n"))) if by_line else text.split()
    if not (mark or call.given.value("-n -L --max-args") == "1"):
        return call.run([*argv, *items], Stream())
    return _for_each(call, argv, mark, items)


def parallel(call: ProgramCall) -> Result:
    count = call.operands.index(":::") if ":::" in call.operands else len(call.operands)
    items = call.operands[count + 1 :] or call.stdin.lines()
    line = " ".join(call.operands[:count])
    return _for_each(call, ["sh", "-c", line if "{}" in line else f"{line} {{}}"], "{}", items)


def _for_each(call: ProgramCall, argv: list[str], mark: str, items: list[str]) -> Result:
    results = []
    for item in items:
        filled = [safe_replace(arg, mark, item) for arg in argv] if mark else [*argv, item]
        results.append(call.within("").run(filled, Stream()))
        if call.shell.budget.low:
            break
    return Result(None, join_results(results).output)
