"""The commands of tox's environments, from INI or TOML."""

import configparser
import contextlib
import re
import shlex
from dataclasses import replace
from typing import Any

import bracex

from rapid_core.setup.automation.documents import as_list, as_text, as_texts, as_variables
from rapid_core.setup.automation.make import read_recipe_line
from rapid_core.setup.automation.step import TOP, UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, join, table

Sections = dict[str, dict[str, str]]
_CONDITION = re.compile(r"([\w!{},.-]+):\s+(.*)")
_SUBSTITUTION = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MOST_ENVIRONMENTS = 200


def follow_tox(step: Step, files: ProjectFiles) -> list[Step] | None:
    if step.words[0] != "tox":
        return None
    source, sections = _read_settings(step, files)
    if not sections:
        return None
    if step.words[1:2] in (("exec",), ("e",)):
        return [replace(step, is_fetched=True).running(step.passed_on)]
    if {"--notest", "-l", "-a", "--listenvs", "list", "config", "--version"} & set(step.words):
        return []
    steps = []
    for name in _chosen(step, sections):
        own = (values for title, values in sections.items() if name in _section_names(title))
        settings = sections.get("testenv", {}) | next(own, {})
        steps += _read_environment(name, settings, sections, replace(step, source=source))
    return steps


def _read_settings(step: Step, files: ProjectFiles) -> tuple[str, Sections]:
    """The file that has them, and the settings in the shape of tox.ini, with bare keys."""
    for path in map(step.locate, ("tox.ini", "setup.cfg")):
        parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
        with contextlib.suppress(configparser.Error):
            parser.read_string(files.read(path))
        if any(title.startswith("testenv") for title in parser):
            return path, {t.removeprefix("tox:"): _with_bare_keys(dict(parser[t])) for t in parser}
    settings = files.toml(path := step.locate("tox.toml"))
    settings = settings or table(files.toml(path := step.locate("pyproject.toml")), "tool", "tox")
    if legacy := as_text(settings.get("legacy_tox_ini")):
        return path, _read_settings(step, replace(files, texts={step.locate("tox.ini"): legacy}))[1]
    named = {f"testenv:{name}": table(each) for name, each in table(settings, "env").items()}
    tables = {"tox": settings, "testenv": table(settings, "env_run_base"), **named}
    return path, {title: _as_ini(values) for title, values in tables.items() if settings}


def _with_bare_keys(values: dict[str, str]) -> dict[str, str]:
    return {key.replace("_", ""): value for key, value in values.items()}


def _as_ini(values: dict[str, Any]) -> dict[str, str]:
    def word(value: object) -> str:
        if table(value).get("replace") == "posargs":
            return f"{{posargs:{shlex.join(as_texts(table(value).get('default')))}}}"
        return (
            shlex.quote(as_text(value) or UNKNOWN) if "{posargs" not in str(value) else str(value)
        )

    ini = {key: "\n".join(as_texts(value)) for key, value in values.items()}
    if "commands" in values:
        commands = (" ".join(map(word, as_list(each))) for each in as_list(values["commands"]))
        ini["commands"] = "\n".join(commands)
    if "set_env" in values:
        ini["set_env"] = "\n".join(map("=".join, as_variables(values["set_env"]).items()))
    return _with_bare_keys(ini)


def _chosen(step: Step, sections: Sections) -> list[str]:
    variables = {**step.variables, **step.env}
    joined = [word[2:] for word in step.words if re.match("-e.", word)]
    named = [*step.option("-e"), *joined] or [
        variables.get("TOXENV") or variables.get("TOX_ENV", "")
    ]
    if names := _names(",".join(named).replace(UNKNOWN, "py")):
        return names
    listed = _names(sections.get("tox", {}).get("envlist", "")) or ["py"]
    every = list(
        dict.fromkeys([*listed, *(n for title in sections for n in _section_names(title))])
    )
    if labels := step.option("-m"):
        in_core = re.findall(
            rf"(?m)^{re.escape(labels[0])}\s*=(.*)", sections.get("tox", {}).get("labels", "")
        )
        own = [
            n
            for t, v in sections.items()
            if labels[0] in _names(v.get("labels", ""))
            for n in _section_names(t)
        ]
        return [*_names(",".join(in_core)), *own] or listed
    factors = [set(factor.split("-")) for factor in step.option("-f")]
    return [name for name in every if any(f <= set(name.split("-")) for f in factors)] or listed


def _section_names(title: str) -> list[str]:
    return _names(title.removeprefix("testenv:")) if title.startswith("testenv:") else []


def _names(text: str) -> list[str]:
    """The names in a list such as `py3{10-13}-{a,b}, lint`."""
    text = re.sub(r"\{[^}]*\}", lambda b: re.sub(r"\s", "", b[0]), re.sub("#.*", "", text))
    text = re.sub(r"\{([^,.{}]*)\}", r"\1", re.sub(r"\{(\d+)-(\d+)\}", r"{\1..\2}", text))
    with contextlib.suppress(bracex.ExpansionLimitException):
        patterns = re.findall(r"(?:\{[^}]*\}|[^\s,{])+", text)
        return [name for each in patterns for name in bracex.expand(each)][:_MOST_ENVIRONMENTS]
    return []


def _read_environment(
    name: str, settings: dict[str, str], sections: Sections, step: Step
) -> list[Step]:
    factors = set(name.split("-"))
    known = {**step.variables, **step.env}

    def substitute(found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if reference := re.fullmatch(r"\[(.*)\](\w+)", found[1]):
            return sections.get(reference[1], {}).get(reference[2].replace("_", ""), "")
        if kind == "posargs":
            return shlex.join(step.passed_on) or rest
        if kind == "env":
            return known.get(rest.partition(":")[0], rest.partition(":")[2])
        here = join(TOP, step.folder)
        usual = {"toxinidir": here, "toxroot": here, "envpython": "python", "/": "/", "tty": ""}
        return usual.get(kind.replace("_", ""), UNKNOWN)

    def lines(key: str) -> list[str]:
        text = re.sub(r"\s*\\\n\s*", " ", settings.get(key, ""))
        text = re.sub(r"\{\[[^{}]*\}", lambda m: _SUBSTITUTION.sub(substitute, m[0]), text)
        found = [_if_it_applies(line, factors) for line in re.sub(r"\\\n", " ", text).splitlines()]
        for _ in range(3):
            found = [_SUBSTITUTION.sub(substitute, line) for line in found]
        return [line.replace("[]", "") for line in found if line]

    pairs = (line.partition("=") for line in lines("setenv"))
    env = {key.strip(): value.strip() for key, equals, value in pairs if equals}
    known |= env
    at = replace(step.setting(env), is_fetched=True)
    at = at.within("".join(line for line in lines("changedir")[:1] if UNKNOWN not in line))
    return [each for line in lines("commands") for each in read_recipe_line(line, at)]


def _if_it_applies(line: str, factors: set[str]) -> str:
    """A line less its condition, such as `py312-!cov,lint:`; nothing if that does not hold."""
    if not (condition := _CONDITION.fullmatch(line)):
        return line
    applies = any(
        all((part.lstrip("!") in factors) != part.startswith("!") for part in choice.split("-"))
        for choice in _names(condition[1])
    )
    return condition[2] if applies else ""
