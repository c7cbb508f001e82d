"""`find`: which paths its expression selects, and what it does to them."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator

from rapid_core.guard.options import parse
from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.patterns import compile_search
from rapid_core.guard.shell.state import Write
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, concatenate, safe_replace

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_PRINTS = ("-print", "-print0", "-printf", "-ls")
_NO_VALUE = (
    *("-print", "-print0", "-ls", "-delete", "-prune", "-quit", "-true", "-false", "-empty"),
    *("-depth", "-follow", "-xdev", "-mount", "-executable", "-readable", "-writable"),
)
_UNITS = {"": 512, "c": 1, "k": 2**10, "M": 2**20, "G": 2**30}
# So that "and" is the least of its parts, "or" the greatest, and "not" the negative.
_TRUTH = {False: -1, None: 0, True: 1}


def find(call: ProgramCall) -> Result:
    args = [arg for arg in call.args if arg not in ("-H", "-L", "-P", "-E")]
    count = next((i for i, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    starts, words = args[:count] or ["."], args[count:]
    only_prints = {"-delete", *_RUNS, *_WRITES}.isdisjoint(words)
    if only_prints and {*_PRINTS}.isdisjoint(words):
        words = ["(", *words, ")", "-print"]
    search = _Search(call.within(""), words)
    return Result(None, Stream((lambda: search.run(starts)) if only_prints else search.run(starts)))


def fd(call: ProgramCall) -> Result:
    """`fd`, put in `find`'s words."""
    runs = (i for i, arg in enumerate(call.args) if arg in ("-x", "--exec", "-X", "--exec-batch"))
    count = next(runs, len(call.args))
    given = parse(call.args[:count], valued="-e --extension -t --type -E --exclude -d --max-depth")
    pattern, *folders = given.operands or [""]
    name = pattern if given.has("-g --glob") else f"*{pattern.strip('^$.')}*".replace("\\", "")
    expression = ["-name", name, "-name", f"*{given.value('-e --extension')}"]
    for excluded in given.values("-E --exclude"):
        expression += ["!", "-path", f"*{excluded}*"]
    if command := call.args[count + 1 :]:
        expression += ["-exec", *command, *([] if "{}" in command else ["{}"]), ";"]
    return call.run(["find", *folders, *expression])


class _Search:
    """Reads the expression anew for each path. Given the path "", it only passes over words."""

    def __init__(self, call: ProgramCall, words: list[str]) -> None:
        self._call, self._words = call, words
        self._located = f"/{UNKNOWN}"  # Where the path being tested really is.
        self._pruned: list[str] = []
        self._output: list[str] = []

    def run(self, starts: list[str]) -> str:
        # The walk may miss what is found, and an action may write somewhere fixed.
        self._expression(iter(self._words), UNKNOWN)
        self._output.clear()
        depths = parse(self._words, valued="-mindepth -maxdepth")
        least, most = depths.number("-mindepth", 0), depths.number("-maxdepth", 1_000)
        for start in starts:
            root = self._call.shell.locate(start)
            for below in ["", *self._call.disk.walk(root)]:
                path = posixpath.join(start, below) if below else start
                self._located, depth = f"{root}/{below}".rstrip("/"), below.count("/") + bool(below)
                reached = least <= depth <= most and not path.startswith(tuple(self._pruned))
                if reached and not self._call.shell.budget.low:
                    self._expression(iter(self._words), path)
        return concatenate(self._output)

    def _expression(self, words: Iterator[str], path: str) -> int:
        earlier, current = _TRUTH[False], _TRUTH[True]
        while (word := next(words, ")")) != ")":
            if word in ("-o", "-or", ","):
                earlier, current = max(earlier, current), _TRUTH[True]
            elif word not in ("-a", "-and"):
                settled = path != UNKNOWN and (earlier > 0 or current < 0)
                current = min(current, self._term(word, words, "" if settled else path))
        return max(earlier, current)

    def _term(self, word: str, words: Iterator[str], path: str) -> int:
        self._call.shell.budget.spend(0.2 if path else 0.05)
        if word == "(":
            return self._expression(words, path)
        if word in ("!", "-not"):
            return -self._term(next(words, ""), words, path)
        if word in _RUNS:
            argv: list[str] = []
            while (arg := next(words, ";")) != ";" and (arg, argv[-1:]) != ("+", ["{}"]):
                argv.append(arg)
            return _TRUTH[self._execute(word, argv, path) if path else None]
        value = "" if word in _NO_VALUE else next(words, "")
        return _TRUTH[self._act(word, value, path) if path else None]

    def _execute(self, word: str, argv: list[str], path: str) -> bool | None:
        call = self._call
        if word.endswith("dir"):
            folder, path = posixpath.split(path)
            call = call.within(folder)
        succeeded, output = call.run([safe_replace(arg, "{}", path) for arg in argv])
        self._output.append(output.text() if "-l" in argv else UNKNOWN)
        return succeeded

    def _act(self, word: str, value: str, path: str) -> bool | None:
        if word == "-delete":
            disk = self._call.disk
            if disk.kind(self._located) != "folder" or disk.names(self._located):
                self._call.shell.foresee(Write(self._located, removal=True))
        elif word == "-prune":
            self._pruned.append(f"{path}/")
        elif word in _WRITES:
            self._call.write(value)
        elif word in _PRINTS:
            plain = word in ("-print", "-print0") or value in ("%p\\n", "%p\\0")
            self._output.append(f"{path}\n" if plain else UNKNOWN)
        elif not word.endswith("depth"):
            return self._test(word, value, path)
        return True

    def _test(self, word: str, value: str, path: str) -> bool | None:
        if word.removeprefix("-i").lstrip("-") in ("name", "path", "wholename"):
            subject = posixpath.basename(path) if word in ("-name", "-iname") else path
            fold = str.lower if word.startswith("-i") else str
            return fnmatch.fnmatchcase(fold(subject), fold(value[:1_000]))
        if word == "-regex":
            basic = "\\(" in value or "(" not in value
            return compile_search(f"^{value}$", self._call.shell.budget, basic=basic)(path)
        disk, located = self._call.disk, self._located
        kind = disk.kind(located)
        if word == "-type":
            return {"folder": "d", "link": "l"}.get(kind, "f") in value
        if word == "-empty":
            return not (disk.names(located) if kind == "folder" else disk.read(located))
        if word == "-size" and (size := re.fullmatch(r"\+([0-9]{1,12})([ckMG]?)", value)):
            content = disk.read(located) if kind == "file" else ""
            return None if content == UNKNOWN else len(content) > int(size[1]) * _UNITS[size[2]]
        return None
