"""grep and its kin, which often choose the files that another program edits."""

import re
from collections.abc import Iterator

from rapid_core.guard.options import is_selected
from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.patterns import Search, compile_search
from rapid_core.guard.shell.values import UNKNOWN, Result, as_lines, silent_result

VALUED = "-e --regexp -f -m -A -B -C --include --exclude --exclude-dir -g --glob -t --type -T"


def test(call: ProgramCall) -> Result | None:
    """Decide a search with -q, which is a condition."""
    if not call.given.has("-q --quiet") or call.given.has("-v -f") or len(_paths(call)) > 1:
        return None
    unsure = call.shell.forecast.ran_unknown and _paths(call)
    return silent_result(None if unsure else _search_of(call)(call.read(_paths(call))))


def output(call: ProgramCall) -> str:
    """The names of the files that match, or the lines of a pipe that do."""
    found, paths = _search_of(call), _paths(call)
    if call.given.has("-c -o -q -n -f") or found("") is None:
        return UNKNOWN
    if call.given.has("-l --files-with-matches --name-only -L --files-without-match"):
        wanted = not call.given.has("-L --files-without-match")
        return as_lines(path for path in _files(call, paths) if found(call.read([path])) == wanted)
    inverted = call.given.has("-v --invert-match")
    lines = [UNKNOWN] if paths else call.stdin.lines()
    return as_lines(line for line in lines if found(line) is not inverted)


def _paths(call: ProgramCall) -> list[str]:
    return call.operands[not call.given.has("-e --regexp") :]


def _search_of(call: ProgramCall) -> Search:
    patterns = call.given.values("-e --regexp") or call.operands[:1]
    fixed = call.given.has("-F --fixed-strings") or call.name == "fgrep"
    basic = call.name.endswith("grep") and not (
        fixed or call.name == "egrep" or call.given.has("-E -P --extended-regexp")
    )
    edge = r"\b" if call.given.has("-w --word-regexp") else ""
    start, end = ("^", "$") if call.given.has("-x --line-regexp") else (edge, edge)
    choices = (f"{start}{re.escape(text) if fixed else text}{end}" for text in patterns)
    flags = "i" if call.given.has("-i --ignore-case") else ""
    pattern = (r"\|" if basic else "|").join(choices)
    return compile_search(pattern, call.shell.budget, basic=basic, flags=flags)


def _files(call: ProgramCall, paths: list[str]) -> Iterator[str]:
    globs = call.given.values("-g --glob")
    included = call.given.values("--include") + [glob for glob in globs if glob[:1] != "!"]
    excluded = call.given.values("--exclude --exclude-dir")
    excluded += [glob[1:].strip("/*") for glob in globs if glob[:1] == "!"]
    if call.given.has("-t --type") and not {"md", "markdown"} & {*call.given.values("-t --type")}:
        excluded.append("*.md")
    for path in call.expand(paths or ["."]):
        names = [*path.split("/"), path.removeprefix("./")]
        if not call.shell.budget.low and is_selected(names, included, excluded):
            yield path
