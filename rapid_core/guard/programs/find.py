"""`find`: which paths its expression selects, and what it does to them."""

import fnmatch
import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from rapid_core.guard.options import parse
from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.patterns import searcher
from rapid_core.guard.shell.state import Write
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, concatenated, replaced

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_TYPES = {"file": "f", "folder": "d", "link": "l"}
_UNITS = {"": 512, "c": 1, "k": 2**10, "M": 2**20, "G": 2**30}
_PRINTS = ("-print", "-print0", "-printf", "-ls")
_NO_VALUE = (
    *("-print", "-print0", "-ls", "-delete", "-prune", "-quit", "-true", "-false", "-empty"),
    *("-depth", "-follow", "-xdev", "-mount", "-executable", "-readable", "-writable"),
)


class _Item(NamedTuple):
    shown: str
    path: str
    depth: int


_Test = Callable[[_Item], bool | None]


def find(call: ProgramCall) -> Result:
    args = [arg for arg in call.args if arg not in ("-H", "-L", "-P", "-E")]
    count = next((i for i, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    search = _Search(call.within(""), args[:count] or ["."], args[count:])
    if {"-delete", *_RUNS, *_WRITES}.isdisjoint(args):
        return Result(None, Stream(search.run))
    return Result(None, Stream(search.run()))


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
    def __init__(self, call: ProgramCall, starts: list[str], words: list[str]) -> None:
        self._call, self._starts, self._words = call, starts, words[::-1]
        self._depths = {"-mindepth": 0, "-maxdepth": 1_000}
        self._has_action = False
        self._pruned: list[str] = []
        self._output: list[str] = []

    def run(self) -> str:
        test = self._any_of()
        for start in self._starts:
            root = self._call.shell.locate(start)
            self._pruned.clear()
            for below in ["", *self._call.disk.walk(root)]:
                if self._call.shell.budget.low:
                    break
                shown = posixpath.join(start, below) if below else start
                item = _Item(shown, f"{root}/{below}".rstrip("/"), below.count("/") + bool(below))
                in_range = self._depths["-mindepth"] <= item.depth <= self._depths["-maxdepth"]
                if not in_range or shown.startswith(tuple(self._pruned)):
                    continue
                if test(item) is not False and not self._has_action:
                    self._output.append(f"{shown}\n")
        return concatenated(self._output)

    def _next(self) -> str:
        return self._words.pop() if self._words else ""

    def _any_of(self) -> _Test:
        choices: list[list[_Test]] = [[]]
        while self._words and (word := self._next()) != ")":
            if word in ("-o", "-or", ","):
                choices.append([])
            elif word not in ("-a", "-and"):
                choices[-1].append(self._test(word))
        tests = [_in_turn(tests, decisive=False) for tests in choices]
        return _in_turn(tests, decisive=True)

    def _test(self, word: str) -> _Test:
        if word == "(":
            return self._any_of()
        if word in ("!", "-not"):
            inner = self._test(self._next())
            return lambda item: None if (answer := inner(item)) is None else not answer
        if word in _RUNS:
            return self._command(word)
        value = "" if word in _NO_VALUE else self._next()
        self._has_action |= word in ("-delete", *_PRINTS, *_WRITES)
        if word in self._depths and value.isdecimal():
            self._depths[word] = int(value[:4])
        if word in _WRITES:
            self._call.write(value)
        return lambda item: self._apply(word, value, item)

    def _apply(self, word: str, value: str, item: _Item) -> bool | None:
        self._call.shell.budget.spend(0.2)
        if word == "-delete":
            disk = self._call.disk
            if disk.kind(item.path) != "folder" or disk.names(item.path):
                self._call.shell.foresee(Write(item.path, removal=True))
        elif word == "-prune":
            self._pruned.append(f"{item.shown}/")
        elif word in _PRINTS:
            plain = word in ("-print", "-print0") or value in ("%p\\n", "%p\\0")
            self._output.append(f"{item.shown}\n" if plain else UNKNOWN)
        elif word not in self._depths:
            return self._holds(word, value, item)
        return True

    def _holds(self, word: str, value: str, item: _Item) -> bool | None:
        disk = self._call.disk
        if word.removeprefix("-i").lstrip("-") in ("name", "path", "wholename"):
            subject = posixpath.basename(item.shown) if word in ("-name", "-iname") else item.shown
            fold = str.lower if word.startswith("-i") else str
            return fnmatch.fnmatchcase(fold(subject), fold(value[:1_000]))
        if word == "-type":
            return _TYPES.get(disk.kind(item.path), "f") in value
        if word == "-empty":
            return not (disk.names if disk.kind(item.path) == "folder" else disk.read)(item.path)
        if word == "-regex":
            basic = "\\(" in value or "(" not in value
            return searcher(f"^{value}$", self._call.shell.budget, basic=basic)(item.shown)
        if word == "-size" and (size := re.fullmatch(r"\+([0-9]{1,12})([ckMG]?)", value)):
            content = disk.read(item.path) if disk.kind(item.path) == "file" else ""
            return None if content == UNKNOWN else len(content) > int(size[1]) * _UNITS[size[2]]
        return None

    def _command(self, word: str) -> _Test:
        self._has_action = True
        argv: list[str] = []
        while self._words and (arg := self._next()) != ";" and (arg, argv[-1:]) != ("+", ["{}"]):
            argv.append(arg)
        # The walk may miss what is found, and the command may write somewhere fixed.
        self._call.run([replaced(arg, "{}", UNKNOWN) for arg in argv])

        def run(item: _Item) -> bool | None:
            call, name = self._call, item.shown
            if word.endswith("dir"):
                folder, name = posixpath.split(item.path)
                call = call.within(folder)
            succeeded, output = call.run([replaced(arg, "{}", name) for arg in argv])
            self._output.append(output.text() if "-l" in argv else UNKNOWN)
            return succeeded

        return run


def _in_turn(tests: list[_Test], *, decisive: bool) -> _Test:
    """And (which a false test decides) or or, where an undecided test may go either way."""

    def combined(item: _Item) -> bool | None:
        undecided = False
        for test in tests:
            if (answer := test(item)) is decisive:
                return decisive
            undecided |= answer is None
        return None if undecided else not decisive

    return combined
