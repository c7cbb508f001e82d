"""What programs print, for those whose output is often a path or a command."""

import posixpath
import re
from collections.abc import Iterator

from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.values import UNKNOWN, as_lines, concatenate, safe_replace, unescape

_CONVERSION = re.compile(r"(%[-+ #\d.]*+[a-zA-Z%])")
_SUBSTITUTION = re.compile(r"s([/|#,:@])([^\n]*?)\1([^\n]*?)\1(g?)")


def echo(call: ProgramCall) -> str:
    count = next((i for i, arg in enumerate(call.args) if not re.fullmatch("-[neE]+", arg)), 0)
    options, text = "".join(call.args[:count]), " ".join(call.args[count:])
    return (unescape(text) if "e" in options else text) + ("" if "n" in options else "\n")


def printf(call: ProgramCall) -> str:
    template, *values = call.operands or [""]
    pieces = _CONVERSION.split(unescape(template))
    values.reverse()

    def rendered() -> Iterator[str]:
        while True:
            remaining = len(values)
            call.shell.budget.spend(len(pieces) / 10)
            yield pieces[0]
            for conversion, text in zip(pieces[1::2], pieces[2::2], strict=True):
                value = "%" if conversion == "%%" else values.pop() if values else ""
                yield (unescape(value) if conversion == "%b" else value) + text
            if len(values) in (0, remaining):
                return

    return concatenate(rendered())


def contents(call: ProgramCall) -> str:
    """The output of `cat`, and of filters such as `sort` that only drop or reorder lines."""
    return call.read(call.operands)


def first_lines(call: ProgramCall) -> str:
    digits = "".join(name[1:] for name, _ in call.given.options if name[1:].isdecimal())
    count = call.given.value("-n --lines", digits or "10")
    lines = contents(call).splitlines()
    if not re.fullmatch(r"[0-9]{1,6}", count):
        return as_lines(lines)
    return as_lines(lines[: int(count)] if call.name == "head" else lines[-int(count) :])


def base_name(call: ProgramCall) -> str:
    path, suffix, *_ = (*call.operands, "", "")
    return f"{posixpath.basename(path.rstrip('/')).removesuffix(suffix)}\n"


def folder_name(call: ProgramCall) -> str:
    names = (posixpath.dirname(path.rstrip("/")) for path in call.operands)
    return as_lines(name or (UNKNOWN if UNKNOWN in call.operands else ".") for name in names)


def real_path(call: ProgramCall) -> str:
    return as_lines(map(call.shell.locate, call.operands))


def program_path(call: ProgramCall) -> str:
    return as_lines(f"/{UNKNOWN}/{name}" for name in call.operands)


def temporary_path(call: ProgramCall) -> str:
    template = "".join(call.operands[:1])
    in_temp = call.given.has("-t") or not template
    folder = call.given.value("-p --tmpdir", "/tmp" if in_temp else "")
    return posixpath.join(folder, f"{template}{id(call)}\n")


def listing(call: ProgramCall) -> str:
    if call.given.has("-l -R"):
        return UNKNOWN
    return as_lines(
        name
        for path in call.operands or ["."]
        for name in (
            call.disk.names(call.shell.locate(path))
            if call.is_folder(path) and not call.given.has("-d")
            else [path]
        )
        if name == path or not name.startswith(".") or call.given.has("-a -A")
    )


def substitute(call: ProgramCall) -> str:
    """The output of `sed` with one plain substitution, as when it derives a path from another."""
    script, *files = call.given.values("-e --expression") + call.operands or [""]
    match = _SUBSTITUTION.fullmatch(script) if len(script) < 200 else None
    if not match or call.given.has("-n -i") or re.search(r"[\\*+?\[(^$&]", match[2] + match[3]):
        return UNKNOWN
    lines = call.read(files).splitlines()
    return as_lines(safe_replace(line, match[2], match[3], -1 if match[4] else 1) for line in lines)
