"""What a value in rapid.toml must satisfy beyond its type. Each check returns its value."""

import re
import shlex
from collections.abc import Set
from typing import TypeVar

from rapid_core.workspace.globs import matcher

LONGEST_TIMEOUT = 86_400
NAME_PATTERN = r"^\w[\w.-]{0,63}$"
PATHS = "{paths}"

_Command = TypeVar("_Command", bound=str | list[str])
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"&&|\|\||\d?>&\d|[|;&<>`\n]|\$\(|\$\{?[A-Za-z_]\w*\}?")
_SHELL_WORDS = frozenset(("&&", "||", "|", ">", ">>", "<", "2>&1"))
_SHELL_BUILTINS = frozenset(("cd", "source", ".", "export"))
_MISTAKEN_PLACEHOLDER = re.compile(r"\{(?:path|\w*files?|filenames?)\}|\{\{paths\}\}")
_USE_A_SHELL = "run a shell yourself: sh -c '...'"


class Mistake(ValueError):
    """`problem` continues a sentence that begins with the key. `key` names a key further down."""

    def __init__(self, problem: str, remedy: str, key: str | None = None) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.key = problem, remedy, key


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise Mistake(
            f"has the name {name!r}, which is not safe in file names and commands",
            "Use up to 64 letters, digits, `_`, `-` and `.`, beginning with a letter or digit.",
        )
    return name


def check_kind(keys: Set[str]) -> None:
    """A gate is a command or a built-in check, and some keys mean nothing to the other kind."""
    if "command" in keys and "uses" in keys:
        raise Mistake("has both `command` and `uses`", "Keep one, or make them two gates.")
    if "command" not in keys and "uses" not in keys:
        raise Mistake(
            "has nothing to run", 'Add command = "...", or uses = "openspec" for the built-in gate.'
        )
    kind, foreign = ("uses", {"env", "partial"}) if "uses" in keys else ("command", {"strict"})
    for key in sorted(keys & foreign):
        raise Mistake(f"has no effect on a gate with `{kind}`", "Remove it.", key)


def check_whole_command(command: _Command) -> _Command:
    if any(PATHS in word for word in _words(command)):
        raise Mistake(
            f"has {PATHS}, but this command checks the whole project",
            f"Name what it should check, such as `.`, and move {PATHS} to `partial.command`.",
        )
    return command


def check_partial_command(command: _Command) -> _Command:
    program, *arguments = _words(command)
    if PATHS in program or any(PATHS in word and word != PATHS for word in arguments):
        raise Mistake(
            f"has {PATHS} in the wrong place: it becomes one argument for each file",
            f"Make it an argument of its own. For a shell: sh -c 'tool \"$@\"' sh {PATHS}",
        )
    return command


def check_variable(name: str) -> str:
    if not name or "=" in name:
        raise Mistake("is not the name of a variable", 'Write env = { NAME = "value" }.')
    return check_text(name)


def check_text(text: str) -> str:
    if "\0" in text:
        raise Mistake("holds a NUL character, which no program can be given", "Remove it.")
    return text


def check_rule_code(code: str) -> str:
    from rapid_core.specs.rules import RULES
    from rapid_core.specs.spelling import nearest

    own = [name for name, rule in RULES.items() if rule.is_own]
    if code not in RULES:
        guess = nearest(code, own)
        remedy = f'Did you mean "{guess}"?' if guess else f"Use one of {', '.join(own)}."
        raise Mistake(f'names "{code[:80]}", and there is no such rule', remedy)
    if code not in own:
        problem = f'names "{code}", OpenSpec\'s own rule, which cannot be turned off'
        raise Mistake(problem, "Remove it from the list.")
    return code


def check_keyword(word: str) -> str:
    if not word.strip():
        raise Mistake("has a blank keyword", "Remove it from the list.")
    return word


def check_glob(pattern: str) -> str:
    if ".." in pattern.removeprefix("!").split("/"):
        raise Mistake(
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
    raise Mistake(f"has the glob `{pattern}`, which {fault}", remedy)


def check_expansion(patterns: list[str]) -> list[str]:
    """Compiling globs is slow, so only those that might expand past the limit are tried."""
    joined = "\n".join(patterns)
    if len(patterns) + joined.count(",") > 100 or re.search(r"\{.*(?:\{|\.\.)", joined):
        from wcmatch._wcparse import PatternLimitException

        try:
            matcher(tuple(patterns))
        except (PatternLimitException, RecursionError):
            raise Mistake(
                "expands to more than 500 globs", "Use wildcards in place of long lists."
            ) from None
    return patterns


def _words(command: str | list[str]) -> list[str]:
    """The command's words, if it means the same without a shell as it would with one."""
    words = _split(command) if isinstance(command, str) else command
    if not words or not words[0].strip():
        raise Mistake("is empty", "Name a program, or turn the gate off with enabled = false.")
    if not isinstance(command, str):
        _check_list(words)
    if re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words[0].partition("=")
        raise Mistake(
            "begins by setting a variable, but commands run without a shell",
            f'Move it to the gate: env = {{ {name} = "{value}" }}',
        )
    if words[0] in _SHELL_BUILTINS:
        raise _needs_shell(words[0])
    for word in map(check_text, words):
        if _MISTAKEN_PLACEHOLDER.fullmatch(word):
            raise Mistake(
                f"has the unknown placeholder {word}",
                f"Write {PATHS} for the files, in `partial.command`, or {{report}} for a report.",
            )
    return words


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        raise Mistake(
            "has a quote that is never closed, or ends in a backslash",
            'Close the quote, or give the command as a list: ["tool", "it\'s"].',
        ) from None
    unquoted = _QUOTED.sub("''", command.strip(" \t\r\n"))
    if "\xa0" in unquoted:
        raise Mistake("has a no-break space, which parts no arguments", "Type an ordinary space.")
    if syntax := _SHELL_SYNTAX.search(unquoted):
        raise _needs_shell(syntax[0])
    return words


def _check_list(words: list[str]) -> None:
    for word in words:
        if word in _SHELL_WORDS:
            raise _needs_shell(word)
    if re.fullmatch(r"[\w.-]+ [^/\\]*", words[0]):
        raise Mistake(
            f"names the program `{words[0]}`, with a space in it",
            "Make each argument an item of the list, or give the command as one string.",
        )


def _needs_shell(syntax: str) -> Mistake:
    if syntax == "\n":
        return Mistake(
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
    return Mistake(f"has the shell syntax `{syntax}`, but commands run without a shell", remedy)
