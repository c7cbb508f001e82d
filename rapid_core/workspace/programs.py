"""Finding a program, and handing it its arguments whole, on Windows as elsewhere."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence

MOST_PATH_CHARACTERS = 5_000 if sys.platform == "win32" else 24_000
"""How much of a command line may be file names. cmd.exe takes 8,191 characters in all."""

_SCRIPTS = (".bat", ".cmd")
_SUFFIXES = (".com", ".exe", *_SCRIPTS)
_LINE_VARIABLE = "RAPID_COMMAND_LINE"


def find_program(name: str, folders: Sequence[str] | None = None) -> str | None:
    """The program that a name or a path means, among `folders` or else on PATH.

    On Windows `shutil.which` would try the current folder first, where a branch may have put a
    `git.exe`, and would take `./gradlew` for the shell script beside `gradlew.bat`.
    """
    folders = os.get_exec_path() if folders is None else folders
    if sys.platform != "win32":
        return shutil.which(name, path=os.pathsep.join(folders))
    places = [name] if os.path.dirname(name) else [os.path.join(f, name) for f in folders if f]
    suffixes = ("",) if name.lower().endswith(_SUFFIXES) else _SUFFIXES
    found = filter(os.path.isfile, (place + suffix for place in places for suffix in suffixes))
    return next(map(os.path.abspath, found), None)


def ready_to_start(argv: Sequence[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The words and the environment with which the program gets exactly these arguments.

    Windows hands a batch file's line to cmd.exe, which would act on `&`, `<` and `%` in it. So
    they are quoted, and the line travels in a variable, whose value cmd.exe doesn't expand again.
    """
    if sys.platform != "win32" or not argv[0].lower().endswith(_SCRIPTS):
        return list(argv), dict(env)
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    words = [shell, "/d", "/v:off", "/c", f"%{_LINE_VARIABLE}%"]
    return words, {**env, _LINE_VARIABLE: batch_line(argv)}


def batch_line(argv: Sequence[str]) -> str:
    """A line for cmd.exe that runs a batch file, which passes its arguments on by `%*`."""
    if any(re.search(r"[\r\n]", word) for word in argv):
        raise ValueError("a batch file cannot be given an argument with a line break")
    return " ".join(map(_quote, argv))


def _quote(word: str) -> str:
    if re.fullmatch(r"[\w#$*+./:?@\\-]+", word):
        return word
    # A doubled quote keeps cmd.exe inside the quotes. Backslashes count only before a quote.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def from_git_bash(path: str) -> str:
    """On Windows, `/c/work` as `C:/work`. Agents there work in Git Bash, which spells it so."""
    if sys.platform == "win32" and (match := re.match(r"/([a-zA-Z])(?:/|\Z)", path)):
        return f"{match[1].upper()}:/{path[match.end() :]}"
    return path
