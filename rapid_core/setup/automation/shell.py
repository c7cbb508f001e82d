"""The commands of a shell script, with what can be known of their words.

Where a condition cannot be decided, every branch is read.
"""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rapid_core.guard.shell import syntax
from rapid_core.guard.shell.limits import Budget, CommandTooLarge
from rapid_core.guard.shell.parser import parse_script
from rapid_core.setup.automation.step import MAY_FAIL, TOP, UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, join

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_BREAK = "\2"  # Between two words that one variable gives.
_LONGEST_VALUE, _MOST_TURNS, _MOST_STATEMENTS = 10_000, 20, 5_000
# Of a PowerShell script, only the lines that plainly start a toolchain are read.
_POWERSHELL_CALL = re.compile(
    r"(?m)^\s*(?:exec \{\s*)?(?:& *)?((?:dotnet|npm|cargo|go|python|cmake|ctest) [^}\r\n]*)"
)
# What the CI's machine sets. Any other variable that nobody set is empty.
_MACHINE = re.compile(r"(?:GITHUB|RUNNER|CI|CIRCLE|TRAVIS|BUILD)_\w+|HOME|PATH|GOPATH|TMPDIR|\W")


def read_script(text: str, at: Step, arguments: Sequence[str] = ("sh",)) -> list[Step]:
    """The steps of a script that starts in the folder, and with the variables, of `at`."""
    try:
        body = parse_script(text.replace("\r\n", "\n"), Budget()).body
    except CommandTooLarge:
        return []
    shell = _Shell(at, list(arguments))
    shell.run(body)
    return shell.steps


def follow_script(step: Step, files: ProjectFiles) -> list[Step] | None:
    """The steps of `sh -c`, or of one of the repository's shell scripts."""
    words = list(step.words)
    if words[0] == "nix-shell" and (scripts := step.option("--run", "--command")):
        return read_script(scripts[0], replace(step, is_fetched=True))
    if is_shell := words[0] in ("sh", "bash", "zsh", "dash", "pwsh", "source", "."):
        flags = [words.pop(0)]
        while words and (words[0].startswith("-") or flags[-1].endswith("o")):
            flags.append(words.pop(0))
        if words and any(re.fullmatch(r"-[a-z]*c", flag) for flag in flags):
            return read_script(words[0], step, words[1:] or ["sh"])
    if not words or not (is_shell or "/" in words[0]):
        return None
    text = files.read(path := step.locate(words[0]))
    if posixpath.basename(path) in ("gradlew", "mvnw"):
        return [step.running([posixpath.basename(path), *words[1:]])]
    if text and path.endswith(".ps1"):
        lines = (re.sub(r"\$[\w:]+", UNKNOWN, line) for line in _POWERSHELL_CALL.findall(text))
        return [each for line in lines for each in read_script(line, replace(step, source=path))]
    if text and (is_shell or path.endswith(".sh") or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)):
        return read_script(text, replace(step, source=path), [f"{TOP}/{path}", *words[1:]])
    return None


@dataclass
class _Shell:
    at: Step
    arguments: list[str]
    steps: list[Step] = field(default_factory=list)
    functions: dict[str, syntax.Statement] = field(default_factory=dict)
    is_certain: bool = True
    """False in a branch that may not be taken, where a variable keeps the value it has."""
    pushed: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    """The variables that the script itself reads, which are hardly meant for its programs."""
    statements: int = 0

    def run(self, statement: syntax.Statement) -> bool | None:
        """Read a statement. It gives whether that succeeds, where a comparison tells."""
        self.statements += 1
        match statement if self.statements < _MOST_STATEMENTS else None:
            case syntax.Command(words):
                return self._command(words)
            case syntax.Sequence(statements):
                return [True, *map(self.run, statements)][-1]
            case syntax.Subshell(body):
                outside = self.at
                self.run(body)
                self.at = outside
            case syntax.Pipeline(stages, negated):
                result = [self.run(stage) for stage in stages][-1]
                return None if result is None else result != negated
            case syntax.Chain() as chain:
                return self._chain(chain)
            case syntax.If(branches):
                self._branches((self.run(test), body) for test, body in branches)
            case syntax.Case(subject, cases):
                self._branches((self._is_case(subject, words), body) for words, body in cases)
            case syntax.For(name, items, body):
                self._loop(syntax.spelling(name), items, body)
            case syntax.While(_, body) | syntax.Redirected(body):
                self.run(body)
            case syntax.Function(name, body):
                self.functions[syntax.spelling(name)] = body
        return None

    def _chain(self, chain: syntax.Chain) -> bool | None:
        start = len(self.steps)
        status = self.run(chain.first)
        for wanted, link in chain.links:
            if status in (wanted, None):
                end = len(self.steps)
                result = self.run(link)
                status = result if status is not None or result is not wanted else None
                after = "\n".join(step.text for step in self.steps[end:])
                if not wanted and re.fullmatch(r"true|:|exit 0|echo .*", after):
                    self.steps[start:] = [replace(s, obstacle=MAY_FAIL) for s in self.steps[start:]]
        return status

    def _branches(self, branches: Iterable[tuple[bool | None, syntax.Statement]]) -> None:
        was_certain, folder = self.is_certain, self.at.folder
        for applies, body in branches:
            self.is_certain &= applies is not None
            if applies is not False:
                self.run(body)
            if not self.is_certain:
                self.at = replace(self.at, folder=folder)
            if applies:
                break
        self.is_certain = was_certain

    def _is_case(self, subject: syntax.Word, patterns: list[syntax.Word]) -> bool | None:
        text = self._text(subject)
        matches = any(fnmatch.fnmatchcase(text, self._text(pattern)) for pattern in patterns)
        return None if UNKNOWN in text else matches

    def _loop(self, name: str, items: list[syntax.Word], body: syntax.Statement) -> None:
        for item in [word for each in items for word in self._words(each)][:_MOST_TURNS]:
            value = UNKNOWN if "*" in item else item
            self.at = replace(self.at, variables={**self.at.variables, name: value})
            self.run(body)

    def _command(self, parts: list[syntax.Word]) -> bool | None:
        first = syntax.bare(parts[0]) if parts else ""
        declares = first in ("export", "local", "readonly", "declare")
        parts, settings = parts[declares:], {}
        while parts and _ASSIGNMENT.match(syntax.bare(parts[0][:1])):
            gap = _BREAK * any(isinstance(part, syntax.Array) for part in parts[0])
            setting = _ASSIGNMENT.match(self._text(parts.pop(0)))
            assert setting
            name, adds, value = setting.groups()
            start = self._variable(name) + gap if adds else ""
            settings[name] = (start + value)[:_LONGEST_VALUE]
        if declares or not parts:
            self._assign(settings, exported=first == "export")
            return None
        if first in ("[", "[[", "test"):
            return _compare([self._text(p) for p in parts[1:] if syntax.bare(p) not in ("]", "]]")])
        expanded = [(self._words(part), _may_glob(part)) for part in parts]
        words = tuple(word for each, _ in expanded for word in each)
        globs = {
            word for each, may in expanded for word in each if may and re.match(r"(?!-).*\*", word)
        }
        if words and not self._builtin(words):
            env = {name: value for name, value in self.at.env.items() if name not in self.used}
            variables = {**self.at.variables, **self.at.env}
            step = replace(self.at, env=env | settings, variables=variables)
            self.steps.append(replace(step, words=words, written=words, globs=step.globs | globs))
        return None

    def _builtin(self, words: tuple[str, ...]) -> bool:
        if body := self.functions.pop(words[0], None):  # Out of reach meanwhile: no recursion.
            outer, self.arguments = self.arguments, [self.arguments[0], *words[1:]]
            self.run(body)
            self.arguments, self.functions[words[0]] = outer, body
        elif words[0] in ("cd", "pushd", "popd"):
            self.pushed.append(self.at.folder)
            is_back = words[0] == "popd" or words[-1] == "-"
            there = self.pushed[-2:][0] if is_back else self.at.locate(words[-1])
            self.at = replace(self.at, folder=there)
        elif words[0] == "shift":
            del self.arguments[1:2]
        else:
            return False
        return True

    def _assign(self, settings: dict[str, str], *, exported: bool) -> None:
        known = {**self.at.variables, **self.at.env}
        new = {name: v for name, v in settings.items() if self.is_certain or name not in known}
        env = {name: value for name, value in new.items() if exported or name in self.at.env}
        self.at = replace(self.at.setting(env), variables={**self.at.variables, **new})

    def _words(self, word: syntax.Word) -> list[str]:
        pieces = (
            self._value(part)
            if isinstance(part, syntax.Text) or getattr(part, "quoted", False)
            else re.sub(r"\s", _BREAK, self._value(part))
            for part in word
        )
        found = [each for each in "".join(pieces).split(_BREAK) if each]
        is_absent = not found and all(getattr(p, "name", "") not in ("@", "*") for p in word)
        # An empty variable may be one that the CI sets unseen, and an option's value.
        return [UNKNOWN] if is_absent and any(getattr(p, "quoted", False) for p in word) else found

    def _text(self, word: syntax.Word) -> str:
        return "".join(map(self._value, word))

    def _value(self, part: syntax.Part) -> str:
        match part:
            case syntax.Text(text):
                return text
            case syntax.Array(words):
                return _BREAK.join(each for word in words for each in self._words(word))
            case syntax.Parameter(name, _, _, operator, operand):
                return _with_operator(self._variable(name), operator, self._text(operand))
            case syntax.Substitution(body):
                outside, start = self.at, len(self.steps)
                self.run(body)
                self.at = outside
                return _output(self.steps[-1]) if self.steps[start:] else UNKNOWN
        return UNKNOWN

    def _variable(self, name: str) -> str:
        self.used.add(name)
        if name in ("@", "*"):
            return _BREAK.join(self.arguments[1:])
        if name.isdigit() or name == "BASH_SOURCE":
            return "".join(self.arguments[int(name[:3]) if name.isdigit() else 0 :][:1])
        known = {"CI": "true", **self.at.variables, **self.at.env, "PWD": join(TOP, self.at.folder)}
        return known.get(name, UNKNOWN if _MACHINE.fullmatch(name) else "")


def _may_glob(word: syntax.Word) -> bool:
    return any(not getattr(part, "quoted", True) for part in word)


def _with_operator(value: str, operator: str, operand: str) -> str:
    match operator.lstrip(":"):
        case "" | "?":
            return value
        case "-" | "=":
            return value or operand
        case "+":
            return operand if value else ""
        case "%" if operand == "/*":
            return posixpath.dirname(value)
    return UNKNOWN


def _compare(words: list[str]) -> bool | None:
    match [] if UNKNOWN in "".join(words) else words:
        case ["-z" | "-n" as test, text]:
            return bool(text) == (test == "-n")
        case [one, "=" | "==" | "!=" as test, other]:
            return fnmatch.fnmatchcase(one, other) == (test != "!=")
    return None


def _output(step: Step) -> str:
    """What a command prints, for the few by which a script finds its way."""
    match step.words:
        case ["pwd", *_]:
            return join(TOP, step.folder)
        case ["git", "rev-parse", "--show-toplevel"]:
            return TOP
        case ["dirname", *_, path]:
            return posixpath.dirname(path) or "."
        case ["realpath" | "readlink", *_, path]:
            return join(TOP, step.locate(path))
        case ["which", program] | ["command", "-v", program] | ["echo", program]:
            return program
    return UNKNOWN
