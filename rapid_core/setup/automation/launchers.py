"""Programs that only start another, such as `uv run`, `npx` and `coverage run`."""

import itertools
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles


class _Launcher(NamedTuple):
    start: str
    valued: str = "(?!)"
    """A pattern of its options that take a value."""
    fetches: bool = False


_UV = (
    r"-[pwP]|--(?:with[\w-]*|python[\w-]*|(?:only-|no-)?group|(?:no-)?extra|package|directory|project"
    r"|from|spec|env-file|resolution|[\w-]*index[\w-]*|exclude-newer[\w-]*|prerelease|constraints?|color)"
)
_LAUNCHERS = (
    _Launcher(r"uvx|uv tool run|pipx run", _UV, fetches=True),
    _Launcher(r"uv(?: --?\S+(?: (?!run)[^- ]\S*)?)* run", _UV),
    _Launcher(r"(?:poetry|pdm|hatch|pipenv|rye|pixi|conda|micromamba) run", "-[enp]|--environment"),
    _Launcher(r"npx|bunx|pnpx|bun x|(?:pnpm|yarn) dlx|npm exec", "-p|--package", fetches=True),
    _Launcher(r"(?:pnpm|yarn|bundle|composer) exec|corepack(?= p?npm| yarn)|devbox run"),
    _Launcher(r"(?:mise (?:exec|x)|dotenv|dotenvx run)(?: (?!-- )\S+)* --"),
    _Launcher(r"nix (?:develop|shell)(?: \S+)*? (?:-c|--command)", fetches=True),
    _Launcher(r"go (?:tool|run(?= \S+\.\S+/))", "-modfile", fetches=True),
    _Launcher(r"coverage run", r"--(?:source|omit|include|rcfile|data-file|context|concurrency)"),
    _Launcher(r"(?:python|pypy)[\d.]*(?=(?: -[WX] \S+| -\S+)* -[A-Za-z]*m )", "-[WX]"),
    _Launcher(r"node(?=(?: --\S+)* \S*node_modules/)|php(?=(?: -d ?\S+)* \S*bin/)", "-d"),
    _Launcher(
        r"c8|nyc",
        r"-[rxnoi]|--(?:reporter|exclude|include|require|lines|branches|functions|statements|src"
        r"|[\w-]*dir[\w-]*|config|extension)",
    ),
    _Launcher(
        r"(?:/usr/bin/)?(?:env|time)|cross-env|exec|nice|xvfb-run|timeout(?: -\S+)* \d\S*", "-[nsu]"
    ),
    _Launcher(r"xargs", "-[nPIL]"),
)
# Other names for the same command.
_ALIASES = {
    r"py\.test": "pytest",
    r"python[\d.]+": "python",
    r"_mocha": "mocha",
    r"richgo|gotest": "go",
    r"cargo-machete": "cargo machete",
    r"cargo-sort": "cargo sort",
    r"cargo-fmt": "cargo fmt",
    r"cargo-clippy": "cargo clippy",
    r"rustfmt(?! --version| -V)(?: \S+)+": "cargo fmt --all",
    r"markdownlint-cli": "markdownlint",
    r"cspell-cli": "cspell",
    r"cross(?= (?:test|clippy|check))": "cargo",
    r"eslint_d": "eslint",
    r"dmypy run(?: --)?": "mypy",
    r"taplo check": "taplo lint",
    r"sphinx(?:\.cmd\.build| build)?": "sphinx-build",
    r"go fmt": "gofmt",
    r"dprint fmt": "dprint check",
    r"gotestsum(?: (?!-- )\S+)*(?: --)?": "go test",
    r"cargo \+\S+": "cargo",
    r"ruff(?= (?!(?:check|format|rule|config|linter|clean|version|server)\b))": "ruff check",
    r"(?:\./)?manage\.py|python \./manage\.py": "python manage.py",
}
_PROGRAMS = {"@arethetypeswrong/cli": "attw", "@taplo/cli": "taplo"}
_INSTALLED = re.compile(
    r"(?:.*/)?(?:node_modules/.*|\.?[\w-]*env/(?:bin|Scripts)|vendor/bin|go/bin)/[^/]+"
    r"|(?:\./)?bin/(?:rubocop|rspec|rake|rails|standardrb|brakeman|phpunit)|.*\0.*/[\w.-]+"
)
_ENTRY_POINT = re.compile(r".*node_modules/(\w[\w-]*)/(?:.*/)?(?:cli[\w-]*|bin|index)\.[cm]?js")
_DOWNLOADED = re.compile(r"(?:.*/)?\.?(?:bin|tools)/[\w-]+")
_SETTING = re.compile(r"(\w+)=(.*)", re.DOTALL)


def without_launcher(command: Sequence[str]) -> list[str]:
    """The last words of a command, from the bare name of the program that does the work."""
    words = list(command)
    while words:
        words[0] = posixpath.basename(words[0])
        end = _find_launcher(words)[1] or (words[0] in ("pnpm", "yarn"))
        if not end:
            break
        del words[:end]
    return words


def follow_launcher(step: Step, files: ProjectFiles) -> list[Step] | None:
    """The command that a launcher starts, or the usual spelling of this one."""
    words = step.words
    if _INSTALLED.fullmatch(words[0]):
        name = re.sub(r"\.(?:[cm]?js|phar)$", "", posixpath.basename(words[0]))
        if package := _ENTRY_POINT.fullmatch(words[0]):
            name = package[1]
        return [step.running([name, *words[1:]])]
    if _DOWNLOADED.fullmatch(words[0]) and step.locate(words[0]) not in files:
        return [replace(step, is_fetched=True).running([posixpath.basename(words[0]), *words[1:]])]
    for pattern, usual in _ALIASES.items():
        if alias := re.match(f"(?:{pattern})(?= |$)", " ".join(words)):
            return [step.running([*usual.split(), *words[len(alias[0].split(" ")) :]])]
    if words[0] == "find" and "-exec" in words:
        places = itertools.takewhile(lambda word: word[:1] not in "-!(", words[1:])
        command = words[words.index("-exec") + 1 :]
        started = itertools.takewhile(lambda word: word not in ("{}", ";", "+"), command)
        return [step.running([*started, *places])]
    launcher, end = _find_launcher(words)
    if not launcher or end >= len(words):
        return None
    own, (program, *arguments) = step.running(words[:end]), words[end:]
    if launcher.fetches:
        program = re.sub(r"(?<=.)(?:@|[=~<>]=|\[).*", "", program)
        program = _PROGRAMS.get(program) or posixpath.basename(re.sub(r"/v\d+$", "", program))
    if own.words[0] in ("composer", "npm") and "--" in arguments:  # It is the launcher's own.
        arguments.remove("--")
    start = ["python", program] if program.endswith(".py") else [program]
    inner = replace(step, is_fetched=step.is_fetched or launcher.fetches or "--with" in own.words)
    inner = inner.setting(_variables(own)).running([*start, *arguments])
    return [inner.within("".join(own.option("--directory")[-1:]))]


def _find_launcher(words: Sequence[str]) -> tuple[_Launcher | None, int]:
    """The launcher that a command begins with, and where the command that it starts begins."""
    for launcher in _LAUNCHERS:
        if start := re.match(f"(?:{launcher.start})(?= )", " ".join(words)):
            end = len(start[0].split(" "))
            while end < len(words) and (words[end][:1] == "-" or _SETTING.match(words[end])):
                end += 2 if re.fullmatch(launcher.valued, words[end]) else 1
            return launcher, end
    return None, 0


def _variables(launcher: Step) -> dict[str, str]:
    """The variables that a launcher sets, and those that say the same as its flags."""
    program, *flags = launcher.words
    if program == "node" and flags:
        return {"NODE_OPTIONS": " ".join(flags)}
    if program == "python":
        filters = [*launcher.option("-W"), *(f[2:] for f in flags if re.match("-W.", f))]
        modes = {"PYTHONDEVMODE": "1"} if "dev" in launcher.option("-X") else {}
        return modes | ({"PYTHONWARNINGS": ",".join(filters)} if filters else {})
    settings = map(_SETTING.match, flags if program.endswith("env") else ())
    return {setting[1]: setting[2] for setting in settings if setting}
