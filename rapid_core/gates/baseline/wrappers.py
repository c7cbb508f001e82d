"""Whether a command that runs several tools, as `make` or `npm test` may, got to the last of them.

One that stops at an old failure would hide every new one behind it.
"""

import contextlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rapid_core.gates.baseline.unread import counts_tests
from rapid_core.gates.parsers.parsed_output import ParsedOutput
from rapid_core.workspace.files import stored_size
from rapid_core.workspace.programs import find_program

_LAUNCHER = re.compile(
    r"(?:\w+=\S*|env|exec|time|nice|command|cross-env|npx|bunx|xargs|timeout \S+|uvx"
    r"|python[\d.]* (?:-\w )*-m|(?:uv|poetry|pipenv|pipx) run"
    r"|(?:bundle|pnpm|npm|yarn) exec)(?: --?[\w-]+(?:=\S+)?)* "
)
# These prepare, decide or report. They are no tool, so none can hide or be hidden.
_NO_TOOL = re.compile(
    r"(?:cd|echo|printf|export|set|unset|source|\.|:|\[\[?|test|true|trap|shift|local|read|umask|fi"
    r"|done|esac|for|case|mkdir|rm|cp|mv|touch|cat|tee|head|tail|sort|sed|tr|cut|wc|sleep|dirname"
    r"|pwd|ls|find(?!.* -exec)|git (?:ls-files|grep -l\w*)|grep -\w*q\w*"
    r"|exit|return|\w+=\S*)(?: |$)"
)
_SHELL_WORDS = frozenset(("if", "then", "else", "elif", "do", "while", "until", "!", "{", "}"))
_HEREDOC_OR_COMMENT = re.compile(r"""(?ms)<<-? *['"]?(\w+)['"]?([^\n]*).*?^\t*\1$|(?<!\S)#[^\n]*""")
_SHELL = re.compile(r"(?:ba|da|k|z)?sh")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|tsx")
_SPAWN = re.compile(
    r"\bsubprocess\.(?:run|call|check_\w+|Popen)\(|\bos\.system\(|\b(?:exec|execFile|spawn)Sync\("
    r"|(?<![\w.])(?:spawn|execa|system)\("
)
_IN_A_LOOP = re.compile(r"(?m)^\s*(?:for|while)\b|\.(?:forEach|each)\b|\b(?:any|all)\(")
# Task runners whose steps cannot be listed, unless they are told to go on after a failure.
_OPAQUE = re.compile(
    r"(?:tox|nox|task|rake|poe|inv|invoke|turbo|lerna|npm-run-all|run-[sp]|composer(?! exec)|ninja"
    r"|(?:hatch|pdm|pixi|mise) run|deno task|yarn workspaces|nx (?=.*(?:--nx-?[bB]ail))"
    r"|pnpm(?= .*?(?:-r|--recursive|--filter|-F)\b| -r\b| --recursive| --filter| -F)"
    r"|(?:npm|yarn|bun) .*?--(?:prefix|cwd|workspaces?))(?![\w-])"
    r"(?!.*(?:--continue|--no-bail| -c\b))"
)
_RUNS_TESTS = re.compile(
    r"(?:^|[/ ])(?:pytest|unittest|nose2|jest|vitest|mocha|tape|tap|ava|rspec|phpunit|ctest"
    r"|pest|rails test"
    r"|(?:go|cargo|bun|deno|dotnet|playwright) (?:nextest|test)|node (?:\S+ )*--test)(?: |$)"
)
# What only that tool prints, once it has run.
_SIGNS = {
    "mypy": r"^(?:Found \d+ errors? in .*\(checked|Success: no issues)",
    "ruff check": r"^(?:Found \d+ errors?\.|All checks passed!)$",
    "ruff format": r"^\d+ files? (?:would be reformatted|already formatted)",
    "black": r"^(?:Oh no!|All done!)",
    "pyright": r"^\d+ errors?, \d+ warnings?, \d+ (?:information|note)",
    "pylint": r"^Your code has been rated",
    "eslint": r"^✖ \d+ problems?",
    "prettier": r"^Checking formatting",
    "tsc": r"\berror TS\d+",
}
_FAIL_FAST = re.compile(
    r"(?<!\S)(--?fail-?fast|--bail)(?![= ](?:0|false)\b)(?![\w-])|\bunittest\b[^;&|]* (-v?fv?)\b"
)
# Tools that leave findings out unless they are given these options.
_TOLD_TO_GO_ON = {
    r"\bgradlew?(?:\.bat)? ": ("--continue",),
    r"\bgolangci-lint run\b": ("--max-issues-per-linter=0", "--max-same-issues=0"),
}
_DEEPEST = 6
_LARGEST_SCRIPT = 200_000
_DRY_RUN_SECONDS = 10


class Step(NamedTuple):
    """One tool that a command runs."""

    command: str
    may_be_skipped: bool = False
    """An earlier step's failure can keep it from running."""
    is_opaque: bool = False
    """It runs steps of its own that cannot be listed."""


def incomplete_by_command(
    argv: Sequence[str], steps: Sequence[Step], output: str, parsed: ParsedOutput
) -> str:
    """Why a failed command may have left failures out, with the remedy; empty if it left none."""
    line = " ".join([*argv, *(step.command for step in steps)])
    if flag := _FAIL_FAST.search(line):
        return f"It stops at its first failure. Have it go on, without {flag[1] or flag[2]}."
    if re.search(r"\bgo (?:build|install)\b", line) and len(steps) == 1:
        return "It could not build the rest. Mend what does not compile first."
    for tool, options in _TOLD_TO_GO_ON.items():
        if re.search(tool, line) and not all(each in line.replace(" 0", "=0") for each in options):
            return f"It may leave failures out. Give it {' '.join(options)}."
    tests = parsed.tests
    ran_tests = any(finding.test for finding in parsed.findings) or (
        tests.total > tests.skipped if tests else counts_tests(parsed.unread)
    )
    if reason := _unseen_step(steps, output, ran_tests=ran_tests):
        return f"{reason} Give each tool a gate of its own."
    if not ran_tests and (tests or (_RUNS_TESTS.search(line) and " --no-run" not in line)):
        return "It ran no test. Mend what keeps them from running first."
    return ""


def _unseen_step(steps: Sequence[Step], output: str, *, ran_tests: bool) -> str:
    """Why some step may not have run; empty if the last of each chain is seen in the output."""
    for place, step in enumerate(steps):
        if step.is_opaque:
            return f"`{step.command}` may stop at its first failure."
        is_last = not any(later.may_be_skipped for later in steps[place + 1 : place + 2])
        if step.may_be_skipped and is_last and not _is_seen(step, steps[:place], output, ran_tests):
            return f"`{step.command}` may not have run."
    return ""


def _is_seen(step: Step, earlier: Sequence[Step], output: str, ran_tests: bool) -> bool:
    before = "\n".join(each.command for each in earlier)
    echoes = (line.lstrip("+>$ ") for line in output.split("\n"))
    if step.command not in before.split("\n") and any(
        _LAUNCHER.sub("", re.sub(r"[\"']", "", line)) == step.command
        for line in echoes
        if step.command.partition(" ")[0] in line
    ):
        return True
    if "test" in step.command.lower() or _RUNS_TESTS.search(step.command):
        return ran_tests and not any(_RUNS_TESTS.search(each.command) for each in earlier)
    return any(
        tool in step.command and tool not in before and re.search(sign, output, re.MULTILINE)
        for tool, sign in _SIGNS.items()
    )


@dataclass(frozen=True)
class Steps:
    """Lists the tools that a command runs, through shells, scripts, package scripts and make."""

    folder: Path
    env: Mapping[str, str]

    def of_command(self, words: Sequence[str], depth: int = 0) -> list[Step]:
        while launcher := _LAUNCHER.match(" ".join(word.replace(" ", "_") for word in words)):
            words = words[launcher[0].count(" ") :]
        if not words:
            return []
        program, line = os.path.basename(words[0]), " ".join(words)
        if depth > _DEEPEST or _OPAQUE.match(" ".join([program, *words[1:]])):
            return [Step(line, is_opaque=True)]
        inner = None
        if program in ("make", "gmake", "just"):
            inner = self._of_dry_run(words, depth)
        elif program in ("npm", "pnpm", "yarn", "bun"):
            inner = self._of_package_script(words, depth)
        elif _SHELL.fullmatch(program) or _INTERPRETER.fullmatch(program) or "/" in words[0]:
            inner = self._of_script(program, words, depth)
        return [Step(line)] if inner is None else inner

    def of_shell(self, script: str, depth: int = 0, *, errexit: bool = False) -> list[Step]:
        steps: list[Step] = []
        was_tool = in_list = False  # A tool came just before; or earlier in this `&&` list.
        looped = fails = may_be_skipped = False
        loops, here = 0, self
        for words, operator in _commands(script):
            loops += (words[:1] in (["for"], ["while"], ["until"])) - (words[:1] == ["done"])
            if words[:1] == ["then"] and was_tool:
                errexit = may_be_skipped = True
            was_tool = False
            while words and words[0] in _SHELL_WORDS:
                words = words[1:]
            line = " ".join(words)
            if re.match(r"set (?:.* )?(?:-\w*e|-o errexit)", line):
                errexit = True
            elif words[:1] == ["cd"] and os.path.isdir(target := here.folder / words[-1]):
                here = replace(here, folder=target)
            elif line == "set +e":
                errexit = False
            elif re.fullmatch(r"(?:exit|return|break)(?! 0).*", line):
                errexit, fails = errexit or bool(steps), True
            elif words and not _NO_TOOL.match(_LAUNCHER.sub("", line, count=1)):
                steps += _after(here.of_command(words, depth + 1), may_be_skipped)
                in_list, looped, was_tool = True, loops > 0, True
            if looped and loops and errexit:
                return [Step(steps[-1].command if steps else line, is_opaque=True)]
            in_list = in_list and operator.strip("()") in ("&&", "", "|")
            if operator != "|":  # A pipeline's commands all start together.
                may_be_skipped = in_list or (errexit and bool(steps))
            here = self if ")" in operator else here
        # A script that runs no tool and can fail is a check itself.
        return steps or ([Step(script.strip().partition("\n")[0])] if fails else [])

    def _of_script(self, program: str, words: Sequence[str], depth: int) -> list[Step] | None:
        is_shell = bool(_SHELL.fullmatch(program))
        flags = [word for word in words[1:] if re.fullmatch(r"-[a-z]+", word)]
        errexit = is_shell and "e" in "".join(flags)
        rest = [word for word in words[1:] if not word.startswith("-") and word != "pipefail"]
        if is_shell and rest and "c" in "".join(flags):
            return self.of_shell(rest[0], depth, errexit=errexit)
        name = "".join(rest[:1]) if is_shell or _INTERPRETER.fullmatch(program) else words[0]
        if re.search(r"node_modules/|venv/|\b(?:gradlew|mvnw)$", name) or not (
            text := self._read(name)
        ):
            return None
        if shebang := re.match(r"#!.*\b(?:ba|da|k|z)?sh\b( -\w*e)?", text):
            return self.of_shell(text, depth, errexit=errexit or bool(shebang[1]))
        if is_shell:
            return self.of_shell(text, depth, errexit=errexit)
        spawns = len(_SPAWN.findall(text))
        several = spawns > 1 or (spawns == 1 and _IN_A_LOOP.search(text))
        return [Step(" ".join(words), is_opaque=True)] if several else None

    def _of_package_script(self, words: Sequence[str], depth: int) -> list[Step] | None:
        names = [w for w in words[1:] if not w.startswith("-") and w not in ("run", "run-script")]
        name = {"t": "test"}.get(names[0], names[0]) if names else ""
        with contextlib.suppress(ValueError, KeyError, TypeError):
            scripts = json.loads(self._read("package.json"))["scripts"]
            chain = [name] if "--ignore-scripts" in words else [f"pre{name}", name, f"post{name}"]
            if name in scripts and list(words[:2]) != ["bun", "test"]:
                return self._chain([scripts[each] for each in chain if each in scripts], depth)
        is_script = words[0] != "bun" and {"run", "run-script", "test", "t"} & set(words[1:2])
        return [Step(" ".join(words), is_opaque=True)] if is_script else None

    def _of_dry_run(self, words: Sequence[str], depth: int) -> list[Step]:
        program = find_program(words[0], os.get_exec_path(self.env))
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            listing = subprocess.run(
                [program or words[0], "--dry-run", *words[1:]],
                cwd=self.folder,
                env=self.env,
                input="",
                capture_output=True,
                errors="replace",
                timeout=_DRY_RUN_SECONDS,
                check=True,
            )
            printed = listing.stderr if words[0].endswith("just") else listing.stdout
            lines = printed.replace("\\\n", " ").split("\n")
            # The steps of a make that it starts are in the same listing.
            return self._chain([x for x in lines if not re.match(r"\S*make\b", x)], depth)
        return [Step(" ".join(words), is_opaque=True)]

    def _chain(self, scripts: Sequence[str], depth: int) -> list[Step]:
        steps: list[Step] = []
        for script in scripts:
            steps += _after(self.of_shell(script, depth), bool(steps))
        return steps

    def _read(self, name: str) -> str:
        """A small file of the project's own; empty for any other."""
        file = Path(os.path.normpath(self.folder / name))
        is_own = not os.path.isabs(name) or file.is_relative_to(self.folder)
        readable = is_own and 0 < stored_size(file) <= _LARGEST_SCRIPT
        return file.read_text("utf-8-sig", "replace") if readable else ""


def _after(steps: list[Step], may_be_skipped: bool) -> list[Step]:
    return [step._replace(may_be_skipped=True) for step in steps] if may_be_skipped else steps


def _commands(script: str) -> list[tuple[list[str], str]]:
    """Each simple command of a shell script, with the operator that follows it."""
    script = _HEREDOC_OR_COMMENT.sub(lambda found: found[2] or "", script.replace("\r", ""))
    script = re.sub(r"""(?<!=)(?<!=")\$\([^()]*\)""", "_", script)  # It only gives arguments.
    script = re.sub(r"\\\n|\d?[<>]+&\d|(?<=&&|\|\|)\s*\n", " ", script)
    lexer = shlex.shlex(f"{script}\n", posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    commands: list[tuple[list[str], str]] = []
    words: list[str] = []
    with contextlib.suppress(ValueError):  # An open quote: the shell got no further either.
        for token in lexer:
            if token and not token.strip(";&|()\n"):
                commands.append((words, token))
                words = []
            else:
                words.append(token)
    return commands
