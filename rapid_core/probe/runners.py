"""How to ask each test runner for its tests' names, for only some files, and to stop early."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

Words = list[str]
PYTEST_PLUGIN = "rapid_probe_plugin"

_LAUNCHER = re.compile(r"(?:(?:uv|poetry|pdm|pipenv) run|npx|(?:pnpm|yarn|npm) exec) (?!-)")
_SWITCHES = {
    "--coverage": "--coverage=true",
    "--passWithNoTests": "--passWithNoTests=true",
    **dict.fromkeys(("-x", "--exitfirst"), "--maxfail=1"),
}
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


class Runner(NamedTuple):
    """The words of `naming` and `select` go right after those that `program` matches."""

    name: str
    program: str
    """A pattern for the command's start, in which each word is without its folder."""
    suffixes: tuple[str, ...]
    naming: Sequence[str] = ()
    """Makes it name the tests that pass, unless the command has a {report} or says this already."""
    always: Sequence[str] = ()
    """Leaves out coverage, and keeps going after a failure."""
    select: Callable[[str], Words] | None = None
    stop_after: Callable[[int], Words] | None = None


class TestCommand(NamedTuple):
    """A command, split where its runner's own arguments begin."""

    runner: Runner
    start: Words
    rest: Words

    @property
    def naming(self) -> Words:
        """What the command lacks to name every test."""
        has_report = any("{report}" in word for word in self.rest)
        return [] if has_report else [w for w in self.runner.naming if w not in self.rest]

    def argv(self, files: Sequence[str] = (), stop_after: int = 0) -> Words:
        runner = self.runner
        chosen = [word for file in files for word in runner.select(file)] if runner.select else []
        stop = runner.stop_after(stop_after) if runner.stop_after and stop_after else []
        added = [word for word in runner.always if "=" in word or word not in self.rest]
        rest = [word for word in self.rest if not _is_replaced(word, [*added, *stop])]
        subcommand = rest[:1] if runner.name == "vitest" and rest[:1] == ["run"] else []
        start = [*self.start, *subcommand]
        return [*start, *chosen, *self.naming, *added, *stop, *rest[len(subcommand) :]]


def _by_module(file: str) -> Words:
    return ["-k", f"*{PurePath(file).stem}.*"]


UNKNOWN = Runner("unknown", "", ())
_RUNNERS = (
    Runner(
        "pytest",
        r"(?:python[\d.]* -m )?(?:pytest|py\.test)",
        (".py",),
        ["--junitxml={report}"],
        [f"-p{PYTEST_PLUGIN}", "--continue-on-collection-errors", "--tb=short", "--maxfail=0"],
        select=lambda _: [],  # The plugin does it, and so the project's settings still apply.
        stop_after=lambda failures: [f"--maxfail={failures}"],
    ),
    Runner(
        "unittest",
        r"python[\d.]* -m unittest(?: discover)?",
        (".py",),
        ["-v"],
        select=_by_module,
        stop_after=lambda failures: ["--failfast"] if failures == 1 else [],
    ),
    Runner("django", r"python[\d.]* manage\.py test", (".py",), ["-v2"], select=_by_module),
    Runner(
        "vitest",
        r"(?:node )?vitest(?:\.mjs)?",
        _SCRIPTS,
        ["--reporter=junit", "--outputFile={report}"],
        ["--run", "--coverage.enabled=false", "--passWithNoTests=true"],
        select=lambda file: [f"./{file}" if file.startswith("-") else file],
        stop_after=lambda failures: [f"--bail={failures}"],
    ),
    Runner(
        "jest",
        r"(?:node (?:--\S+ )*)?jest(?:\.js)?",
        _SCRIPTS,
        ["--json", "--outputFile={report}"],
        ["--ci", "--coverage=false", "--passWithNoTests=true"],
        select=lambda file: [f"/{re.sub(r'[^A-Za-z0-9/]', '.', file)}$"],
    ),
    Runner("node", r"node(?= (?:\S+ )*?--test )", _SCRIPTS),
    Runner("mocha", r"mocha", _SCRIPTS, ["--reporter=xunit", "--reporter-option=output={report}"]),
    Runner("bun", r"bun test", _SCRIPTS, ["--reporter=junit", "--reporter-outfile={report}"]),
    Runner("go", r"go test", (".go",), ["-v"]),
    Runner("cargo", r"cargo (?:\+\S+ )?test", (".rs",), always=["--no-fail-fast"]),
)
LANGUAGE_SUFFIXES = tuple({suffix for runner in _RUNNERS for suffix in runner.suffixes})


def read_command(words: Sequence[str]) -> TestCommand:
    """Recognise the runner, past a launcher such as `uv run` that would install things first."""
    launcher = _LAUNCHER.match(" ".join(words))
    inner = list(words[launcher[0].count(" ") :] if launcher else words)
    spelt = "".join(
        f"{PurePath(word).name.removesuffix('.exe').replace(' ', '_')} " for word in inner
    )
    for runner in _RUNNERS:
        if found := re.match(f"{runner.program} ", spelt):
            length = found[0].count(" ")
            return TestCommand(runner, inner[:length], inner[length:])
    return TestCommand(UNKNOWN, list(words), [])


def _is_replaced(word: str, added: Sequence[str]) -> bool:
    """Whether Rapid gives this option another value. Vitest refuses one that is given twice."""
    names = {re.split(r"[=.]", each)[0] for each in added if "=" in each}
    word = _SWITCHES.get(word, word)
    return "=" in word and re.split(r"[=.]", word)[0] in names
