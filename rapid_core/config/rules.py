"""What a value in rapid.toml must satisfy beyond its type. Each check returns its value."""

import posixpath
import re
import shlex
from collections.abc import Set
from typing import TypeVar

LONGEST_TIMEOUT = 86_400
_NAME = r"^\w[\w.-]{0,63}$"
_MOST_GLOBS = 500
PATHS = "{paths}"

_Command = TypeVar("_Command", bound=str | list[str])
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"&&|\|\||\d?>&\d|[|;&<>`\n]|\$\(|\$\{?[A-Za-z_]\w*\}?")
_SHELL_WORDS = frozenset(("&&", "||", "|", ">", ">>", "<", "2>&1"))
_SHELL_BUILTINS = frozenset(("cd", "source", ".", "export"))
_MISTAKEN_PLACEHOLDER = re.compile(r"\{(?:path|\w*files?|filenames?)\}|\{\{paths\}\}")
_USE_A_SHELL = "run a shell yourself: sh -c '...'"
_COMMAND_KEYS = {"directory", "env", "partial", "defer", "background", "confine", "test_files"}


class InvalidValue(ValueError):
    """A refused value. `problem` continues a sentence that begins with its key, or with `key`."""

    def __init__(self, problem: str, remedy: str, key: str | None = None) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.key = problem, remedy, key


def check_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise InvalidValue(
            f"has the name {name!r}, which is not safe in file names and commands",
            "Use up to 64 letters, digits, `_`, `-` and `.`, beginning with a letter or digit.",
        )
    return name


def check_kind(keys: Set[str]) -> None:
    """Check that a gate is a command or a built-in check, with no keys of the other kind."""
    if "command" in keys and "uses" in keys:
        raise InvalidValue("has both `command` and `uses`", "Keep one, or make them two gates.")
    if "command" not in keys and "uses" not in keys:
        raise InvalidValue(
            "has nothing to run", 'Add command = "...", or uses = "openspec" for the built-in gate.'
        )
    for key in sorted(keys & _COMMAND_KEYS) if "uses" in keys else ():
        raise InvalidValue("has no effect on a gate with `uses`", "Remove it.", key)


def check_whole_command(command: _Command) -> _Command:
    if any(PATHS in word for word in _words(command)):
        raise InvalidValue(
            f"has {PATHS}, but this command checks the whole project",
            f"Name what it should check, such as `.`, and move {PATHS} to `partial.command`.",
        )
    return command


def check_partial_command(command: _Command) -> _Command:
    program, *arguments = _words(command)
    if PATHS in program or any(PATHS in word and word != PATHS for word in arguments):
        raise InvalidValue(
            f"has {PATHS} in the wrong place: it becomes one argument for each file",
            f"Make it an argument of its own. For a shell: sh -c 'tool \"$@\"' sh {PATHS}",
        )
    return command


def check_directory(directory: str) -> str:
    """Gives the folder in its plainest spelling, which for the project's own is empty."""
    folder = posixpath.normpath(check_text(directory))
    if "\\" in folder:
        raise InvalidValue("has a backslash", "Separate folders with `/`, on Windows too.")
    if re.match(r"/|~/|[A-Za-z]:|\.\.(?:/|$)", folder):
        raise InvalidValue(
            f"names `{directory}`, which is not below the project",
            "Write it from the folder of rapid.toml, like `apps/api`.",
        )
    return "" if folder == "." else folder


def check_variable(name: str) -> str:
    if not name or "=" in name:
        raise InvalidValue("is not the name of a variable", 'Write env = { NAME = "value" }.')
    return check_text(name)


def check_text(text: str) -> str:
    if "\0" in text:
        raise InvalidValue("holds a NUL character, which no program can be given", "Remove it.")
    return text


def check_rule_code(code: str) -> str:
    from rapid_core.specs.rules import RULES
    from rapid_core.specs.spelling import nearest

    own = [name for name, rule in RULES.items() if rule.is_own]
    if code not in RULES:
        guess = nearest(code, own)
        remedy = f'Did you mean "{guess}"?' if guess else f"Use one of {', '.join(own)}."
        raise InvalidValue(f'names "{code[:80]}", and there is no such rule', remedy)
    if code not in own:
        problem = f'names "{code}", OpenSpec\'s own rule, which cannot be turned off'
        raise InvalidValue(problem, "Remove it from the list.")
    return code


def check_keyword(word: str) -> str:
    if not word.strip():
        raise InvalidValue("has a blank keyword", "Remove it from the list.")
    return word


def check_glob(pattern: str) -> str:
    if ".." in pattern.removeprefix("!").split("/"):
        raise InvalidValue(
            f"has the glob `{pattern}`, which leaves the project",
            "Name files below the folder of rapid.toml. Only `inputs` may begin with ../.",
        )
    return check_input(pattern)


def check_input(pattern: str) -> str:
    bare = check_text(pattern).removeprefix("!")
    plain = re.sub(r"\\[][{}!?]|\[!?\]?[^]]*\]", "_", bare)
    if bare.strip("./ ") == "" and not bare.startswith(".."):
        fault, remedy = "matches no file", "Remove it, or write `**` for every file."
    elif re.match(r"/|~/|[A-Za-z]:[/\\]", bare):
        fault, remedy = "is absolute", "Write it from the folder of rapid.toml, like `src/**`."
    elif "\\" in plain:
        fault, remedy = "has a backslash", "Separate folders with `/`, on Windows too."
    elif "[" in plain or plain.count("{") != plain.count("}"):
        fault, remedy = "has an unclosed bracket", "Close it, or match it literally with `[[]`."
    elif re.search(r"[^/{,]\*\*|\*\*[^/},]", plain):
        fault, remedy = "has `**` inside a name", "Give it a level of its own, like `**/*.py`."
    elif re.search(r"[^./].*/\.\.(?:/|$)", bare):
        fault, remedy = "has `..` after a name", "Write the path without the detour."
    else:
        return pattern
    raise InvalidValue(f"has the glob `{pattern}`, which {fault}", remedy)


def check_expansion(patterns: list[str]) -> list[str]:
    if _expands_too_far(patterns):
        problem = f"expands to more than {_MOST_GLOBS} globs"
        raise InvalidValue(problem, "Use wildcards in place of long lists.")
    return patterns


def _expands_too_far(patterns: list[str]) -> bool:
    joined = "\n".join(patterns)
    if not re.search(r"\{.*(?:\{|\.\.)", joined):  # With no range or product, count the choices.
        return len(patterns) + joined.count(",") > _MOST_GLOBS
    import bracex

    try:
        lists = [bracex.expand(f"{p}/**", keep_escapes=True, limit=_MOST_GLOBS) for p in patterns]
    except (bracex.ExpansionLimitException, RecursionError):
        return True
    return sum(map(len, lists)) > _MOST_GLOBS


def _words(command: str | list[str]) -> list[str]:
    """The command's words, if it means the same without a shell as it would with one."""
    words = _split(command) if isinstance(command, str) else command
    if not words or not words[0].strip():
        raise InvalidValue("is empty", "Name a program, or turn the gate off with enabled = false.")
    if not isinstance(command, str):
        _check_list(words)
    if re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words[0].partition("=")
        raise InvalidValue(
            "begins by setting a variable, but commands run without a shell",
            f'Move it to the gate: env = {{ {name} = "{value}" }}',
        )
    if words[0] in _SHELL_BUILTINS:
        raise _needs_shell(words[0])
    for word in map(check_text, words):
        if _MISTAKEN_PLACEHOLDER.fullmatch(word):
            raise InvalidValue(
                f"has the unknown placeholder {word}",
                f"Write {PATHS} for the files, in `partial.command`, or {{report}} for a report.",
            )
    return words


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        raise InvalidValue(
            "has a quote that is never closed, or ends in a backslash",
            'Close the quote, or give the command as a list: ["tool", "it\'s"].',
        ) from None
    unquoted = _QUOTED.sub("''", command.strip(" \t\r\n"))
    if "\xa0" in unquoted:
        raise InvalidValue(
            "has a no-break space, which parts no arguments", "Type an ordinary space."
        )
    if syntax := _SHELL_SYNTAX.search(unquoted):
        raise _needs_shell(syntax[0])
    return words


def _check_list(words: list[str]) -> None:
    for word in words:
        if word in _SHELL_WORDS:
            raise _needs_shell(word)
    if re.fullmatch(r"[\w.-]+ [^/\\]*", words[0]):
        raise InvalidValue(
            f"names the program `{words[0]}`, with a space in it",
            "Make each argument an item of the list, or give the command as one string.",
        )


def _needs_shell(syntax: str) -> InvalidValue:
    if syntax == "\n":
        return InvalidValue(
            "has several lines, but a gate runs one command",
            "Make each command a gate, or join the lines by ending them with a backslash.",
        )
    if syntax in ("&&", ";"):
        remedy = f"Make each command a gate of its own, or {_USE_A_SHELL}"
    elif syntax in ("source", "."):
        remedy = "Leave it out: Rapid finds the project's virtual environment itself."
    elif syntax in _SHELL_BUILTINS:
        remedy = f"Use the tool's own option or the gate's `env`, or {_USE_A_SHELL}"
    else:
        remedy = f"Quote it if it is part of an argument, or {_USE_A_SHELL}"
    return InvalidValue(
        f"has the shell syntax `{syntax}`, but commands run without a shell", remedy
    )
