"""Task runners whose settings map a name to commands, such as Hatch, Poe, Task and Composer."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rapid_core.setup import package_json
from rapid_core.setup.automation.documents import (
    as_list,
    as_text,
    as_texts,
    as_variables,
    load_yaml,
)
from rapid_core.setup.automation.make import read_recipe_line
from rapid_core.setup.automation.step import UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, table


class Runner(NamedTuple):
    call: str
    """The words before a task's name."""
    file: str
    keys: str
    """Where in the file its tasks are."""
    pattern: str = ""
    """Matches every spelling of `call`."""


RUNNERS = (
    Runner("pdm run", "pyproject.toml", "tool pdm scripts", r"pdm(?: run)?"),
    Runner("poe", "pyproject.toml", "tool poe tasks", r"poe(?:thepoet)?|poetry poe"),
    Runner("task", "pyproject.toml", "tool taskipy tasks"),
    Runner("pixi run", "pixi.toml", "tasks"),
    Runner("pixi run", "pyproject.toml", "tool pixi tasks"),
    *(
        Runner("mise run", file, "tasks", "mise(?: run| r)?")
        for file in ("mise.toml", ".mise.toml", ".config/mise.toml")
    ),
    Runner("cargo", ".cargo/config.toml", "alias"),
    Runner("cargo make", "Makefile.toml", "tasks"),
    Runner("rye run", "pyproject.toml", "tool rye scripts"),
    Runner("pipenv run", "Pipfile", "scripts"),
    Runner("hatch run", "pyproject.toml", "tool hatch envs"),
    Runner("hatch run", "hatch.toml", "envs"),
    Runner("task", "Taskfile.yml", "tasks"),
    Runner("task", "Taskfile.yaml", "tasks"),
    Runner("composer run", "composer.json", "scripts", r"composer(?: run(?:-script)?)?"),
    Runner("deno task", "deno.json", "tasks"),
    Runner("deno task", "deno.jsonc", "tasks"),
)
_COMMANDS = (
    *("cmd", "cmds", "shell", "command", "run", "script"),
    *("composite", "sequence", "chain", "ref", "task"),
)
_NEEDS = ("deps", "depends", "depends-on", "dependencies")
_TEMPLATE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_DEFAULT = re.compile(r'default "([^"]*)" \.(\w+)|\.(\w+) *\| *default "([^"]*)"')
_CONDITIONAL = re.compile(
    r"\{\{-? *if (.*?) *-?\}\}(.*?)(?:\{\{ *else *\}\}(.*?))?\{\{-? *end *-?\}\}"
)
_COMPARISON = re.compile(r'(eq|ne) \(?(.*?)\)? "([^"]*)"')
_HATCH = {"test": ["pytest"], "fmt": ["ruff check", "ruff format"]}


def follow_named_task(step: Step, files: ProjectFiles) -> list[Step] | None:
    if step.words[0] == "hatch" and (commands := _HATCH.get("".join(step.words[1:2]))):
        return [replace(step, is_fetched=True).running(each.split()) for each in commands]
    for runner in RUNNERS:
        if call := re.match(f"(?:{runner.pattern or runner.call}) ", " ".join(step.words)):
            rest = step.words[len(call[0].split()) :]
            start = next((i for i, word in enumerate(rest) if word[:1] not in "-+"), len(rest))
            name, *arguments = rest[start:] or ("",)
            tasks = tasks_of(runner, step, files)
            at = replace(step, source=step.locate(runner.file))
            if name in tasks:
                passed = [word for word in arguments if word != "--"]
                return list(_read_task(runner, name, tasks[name], passed, at, files))
            if runner.call == "hatch run" and ":" in name:
                return [step.running([name.partition(":")[2], *arguments])]
    return None


def tasks_of(runner: Runner, at: Step, files: ProjectFiles) -> dict[str, Any]:
    tasks = table(_load(at.locate(runner.file), files), *runner.keys.split())
    if runner.call == "cargo":
        return {name: " ".join(["cargo", *as_texts(words)]) for name, words in tasks.items()}
    if runner.call != "hatch run":
        return tasks
    return {
        f"{environment}:{name}".removeprefix("default:"): task
        for environment, settings in tasks.items()
        for name, task in table(settings, "scripts").items()
    }


def _load(path: str, files: ProjectFiles) -> dict[str, Any]:
    if path.endswith((".toml", "Pipfile")):
        return files.toml(path)
    return (load_yaml if path.endswith("ml") else package_json.parse)(files.read(path))


def _read_task(
    runner: Runner, name: str, task: object, passed: Sequence[str], at: Step, files: ProjectFiles
) -> Iterator[Step]:
    settings, tasks = table(task), tasks_of(runner, at, files)
    for need in (each for key in _NEEDS for each in as_list(settings.get(key))):
        yield at.running([*runner.call.split(), as_text(table(need).get("task", need))])
    variables = as_variables(_load(at.source, files).get("vars")) | as_variables(
        settings.get("vars")
    )
    inside = at.setting(as_variables(settings.get("env")))
    inside = inside.within(as_text(settings.get("dir") or settings.get("cwd")))
    for line in _lines(task):
        first, _, rest = line.removeprefix("@").partition(" ")
        environment = name.rpartition(":")[0]
        other = next(
            (n for n in (f"{environment}:{first}", first) if n in tasks and n != name), None
        )
        # A command that has a task's name, such as `mypy src`, is the program itself.
        if other and (line[0] == "@" or not rest or rest.startswith("{args")):
            yield at.running([*runner.call.split(), other])
        else:
            yield from read_recipe_line(_fill(line, variables, shlex.join(passed)), inside)


def _lines(task: object, depth: int = 0) -> list[str]:
    """A task's commands. A list under `cmd` is the words of one."""
    if isinstance(table(task).get("cmd"), list):
        return [shlex.join(as_texts(table(task)["cmd"]))]
    if {"command", "args"} <= set(table(task)):
        return [shlex.join([as_text(table(task)["command"]), *as_texts(table(task)["args"])])]
    if isinstance(task, dict | list) and depth < 4:
        parts = task if isinstance(task, list) else [task.get(key) for key in _COMMANDS]
        return [line for part in parts for line in _lines(part, depth + 1)]
    return as_texts(task)


def _fill(line: str, variables: dict[str, str], passed: str) -> str:
    known = {"CLI_ARGS": "", **variables}

    def value(expression: str) -> str:
        if default := _DEFAULT.fullmatch(expression):
            given = known.get(default[2] or default[3], "")
            return given if given and "{{" not in given else default[1] or default[4] or ""
        return known.get(expression.removeprefix("."), UNKNOWN)

    def branch(conditional: re.Match[str]) -> str:
        test = _COMPARISON.fullmatch(conditional[1])
        given = value(test[2] if test else conditional[1])
        if UNKNOWN in given or "{{" in given:
            return UNKNOWN
        holds = (given == test[3]) == (test[1] == "eq") if test else bool(given)
        return conditional[2] if holds else conditional[3] or ""

    for _ in range(3):  # A variable's value may be a template too.
        line = _TEMPLATE.sub(lambda found: value(found[1]), _CONDITIONAL.sub(branch, line))
    line = _TEMPLATE.sub(UNKNOWN, line)
    line, count = re.subn(r"\{args(?::([^}]*))?\}", lambda found: passed or found[1] or "", line)
    line = re.sub(r"^@php ", "", line)
    return line if count else f"{line} {passed}"
