"""From words to arguments: variables, substitutions, braces, splitting and globs."""

import contextlib
import fnmatch
import glob
import re

import bracex

from rapid_core.guard.shell.limits import MAX_BYTES, MAX_WORDS
from rapid_core.guard.shell.state import Shell
from rapid_core.guard.shell.syntax import Array, Computed, Parameter, Part, Substitution, Text, Word
from rapid_core.guard.shell.values import UNKNOWN, Stream, safe_replace
from rapid_core.guard.shell.virtual_disk import is_glob

# Until the last step, a character that quoting made ordinary is kept as a private-use twin.
_SPECIAL = "*?[]{},~\\/"
_TWINS = "".join(chr(0x10FF00 + index) for index in range(len(_SPECIAL)))
_BREAK, _EMPTY = "\U0010fffc", "\U0010fffd"  # Between two arguments; an argument that is "".
_QUOTE = str.maketrans(_SPECIAL[:-1], _TWINS[:-1])
_QUOTE_ALL = str.maketrans(_SPECIAL, _TWINS)
_QUOTE_BRACES = str.maketrans(_SPECIAL[4:-1] + " \t\n", _TWINS[4:-1] + _BREAK * 3)
_UNQUOTE = str.maketrans(_TWINS + _BREAK, _SPECIAL + " ", _EMPTY)
_AS_PATTERN = str.maketrans(
    {**dict(zip(_TWINS, map(glob.escape, _SPECIAL), strict=True)), _EMPTY: "", _BREAK: " "}
)
_MAX_PATTERN = 1_000
_MAX_BRACES = 24


def arguments(shell: Shell, words: list[Word]) -> list[str]:
    found: list[str] = []
    for word in words:
        for choice in _choices(shell, _mark_quoting(shell, word)):
            shell.budget.spend(0.2 + choice.count(_BREAK) / 5, text=choice)
            for field in filter(None, choice.split(_BREAK)):
                found += _matches(shell, _at_home(shell, field))
    return found


def string(shell: Shell, word: Word) -> str:
    """The word as one string, as in an assignment."""
    return _at_home(shell, _mark_quoting(shell, word, split=False)).translate(_UNQUOTE)


def matches_pattern(shell: Shell, subject: str, word: Word) -> bool | None:
    pattern = _pattern(shell, _mark_quoting(shell, word, split=False))
    return None if UNKNOWN in subject + pattern else fnmatch.fnmatchcase(subject, pattern)


def _mark_quoting(
    shell: Shell, word: Word, *, split: bool = True, quote: dict[int, int] = _QUOTE
) -> str:
    pieces, size = [], 0
    for part in word:
        values = _values(shell, part)
        shell.budget.spend(0.2 + len(values) / 10, text=(text := _BREAK.join(values)))
        if isinstance(part, Computed | Array) or (isinstance(part, Text) and not part.quoted):
            pieces.append(text)
        elif part.quoted or not split:
            pieces.append(_BREAK.join(value.translate(quote) or _EMPTY for value in values))
        else:
            pieces.append(text.translate(_QUOTE_BRACES))
        if (size := size + len(text)) > MAX_BYTES:
            pieces[-1] = UNKNOWN
    return "".join(pieces)


def _values(shell: Shell, part: Part) -> list[str]:
    match part:
        case Text(text):
            return [text]
        case Parameter():
            return _parameter(shell, part)
        case Substitution(body, _, as_file):
            output = shell.interpret(shell.fork(), body, Stream()).output
            if not as_file:
                return [output.text().rstrip("\n")]
            path = f"/dev/fd/{id(output)}"
            shell.disk.put(shell.locate(path), "file", output)
            return [path]
        case Computed(parts):
            _mark_quoting(shell, parts)
    return [UNKNOWN]


def _parameter(shell: Shell, part: Parameter) -> list[str]:
    values = _look_up(shell, part.name)
    if values is not None and part.name != "@" and part.subscript not in ("@", "*"):
        index = part.subscript or "0"
        known = index.isdigit() and len(index) < 9
        values = (values[int(index) :][:1] or [""]) if known else [UNKNOWN]
    operator = part.operator.lstrip(":")
    if operator in ("", "?"):
        return [UNKNOWN] if values is None else values
    operand = _mark_quoting(shell, part.operand, split=False, quote=_QUOTE_ALL)
    if operator not in "-=+":
        return [_apply_operator(shell, value, operator, operand) for value in values or [UNKNOWN]]
    if any(values or []) != (operator == "+"):
        return values or [""]
    fallback = [operand.translate(_UNQUOTE)]
    if operator == "=":
        shell.variables[part.name] = fallback
    return fallback


def _look_up(shell: Shell, name: str) -> list[str] | None:
    if name in ("@", "*"):
        return shell.arguments[1:] if name == "@" else [" ".join(shell.arguments[1:])]
    if name.isdigit():
        return shell.arguments[int(name[:9]) :][:1]
    if name == "PWD":
        return [shell.cwd]
    if name in shell.variables:
        return shell.variables[name]
    return [shell.environment[name]] if name in shell.environment else None


def _apply_operator(shell: Shell, value: str, operator: str, operand: str) -> str:
    """Work out `${value#pattern}`, `${value%pattern}` or `${value/old/new}`."""
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if not old or is_glob(old):
            return UNKNOWN
        old, new = old.translate(_UNQUOTE), new.translate(_UNQUOTE)
        return safe_replace(value, old, new, 1 if operator == "/" else -1)
    pattern = _pattern(shell, operand)
    if len(value) > _MAX_PATTERN or UNKNOWN in pattern:
        return UNKNOWN
    shell.budget.spend(len(value) / 10 + len(value) ** 2 / 5_000)
    from_start, longest = operator[0] == "#", len(operator) == 2
    for cut in range(len(value) + 1)[:: 1 if from_start != longest else -1]:
        removed, kept = (value[:cut], value[cut:])[:: 1 if from_start else -1]
        if fnmatch.fnmatchcase(removed, pattern):
            return kept
    return value


def _pattern(shell: Shell, marked: str) -> str:
    if len(marked) > _MAX_PATTERN:
        return UNKNOWN
    shell.budget.spend(2 + len(marked) / 10)
    return marked.replace("[^", "[!").translate(_AS_PATTERN)


def _choices(shell: Shell, marked: str) -> list[str]:
    """Expand braces. Where that would explode, the later braces count as unknown text."""
    if "{" not in marked or ("," not in marked and ".." not in marked):
        return [marked]
    starts = [brace.start() for brace in re.finditer(r"\{", marked[:_MAX_PATTERN])]
    whole = [marked] if len(starts) <= _MAX_BRACES and len(marked) <= _MAX_PATTERN else []
    for attempt in (*whole, *(marked[:start] + UNKNOWN for start in reversed(starts[:4]))):
        shell.budget.spend(10 + len(attempt) * attempt.count("{") / 10)
        with contextlib.suppress(bracex.ExpansionLimitException, ValueError, OverflowError):
            return bracex.expand(attempt, keep_escapes=True, limit=MAX_WORDS)
        shell.budget.spend(MAX_WORDS / 5)
    return [marked[:_MAX_PATTERN] + UNKNOWN]


def _at_home(shell: Shell, marked: str) -> str:
    first, slash, rest = marked.partition("/")
    if name := {"~": "HOME", "~+": "PWD"}.get(first):
        return "".join(_look_up(shell, name) or [UNKNOWN]).translate(_QUOTE) + slash + rest
    return marked


def _matches(shell: Shell, field: str) -> list[str]:
    if is_glob(field) and UNKNOWN not in field and "noglob" not in shell.options:
        deep, hidden = "globstar" in shell.options, "dotglob" in shell.options
        found = shell.disk.glob(shell.cwd, _pattern(shell, field), recursive=deep, hidden=hidden)
        if found or "nullglob" in shell.options:
            return found
    return [field.translate(_UNQUOTE)]
