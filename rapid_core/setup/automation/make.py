"""The recipes of a Makefile or a justfile."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rapid_core.setup.automation.make_text import expand, stem_of
from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import MAY_FAIL, TOP, UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, join

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
_ASSIGNMENT = re.compile(r"(export +|override +)?([\w.-]+)\s*(::?=|[?+!]?=)\s*(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)([^;#=]*)(?:;(.*)|#.*)?")
_CONDITION = re.compile(r"\s*(else\s+)?if(n?)(eq|def)\s*(.*)")
_JUST_RULE = re.compile(
    r"""@?([\w-]+)((?:\s+[+*$]*\w[\w-]*(?:=(?:"[^"]*"|'[^']*'|\S+))?)*)\s*:(?!=)(.*)"""
)
_JUST_PARAMETER = re.compile(r"""([+*]?)\$?(\w[\w-]*)(?:="([^"]*)"|='([^']*)'|=\S+)?""")


@dataclass
class Recipes:
    variables: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    variadic: set[str] = field(default_factory=set)
    needs: dict[str, list[str]] = field(default_factory=dict)
    lines: dict[str, list[str]] = field(default_factory=dict)

    def in_order(self, targets: list[str], done: set[str]) -> Iterator[str]:
        """The targets that have a rule, each after those that it needs."""
        for target in targets:
            self._apply_pattern(target)
            if target in self.needs and target not in done and len(done) < 200:
                done.add(target)
                yield from self.in_order(self.needs[target], done)
                yield target

    def _apply_pattern(self, target: str) -> None:
        """Give a target without a recipe that of a rule such as `test-%`, if one fits."""
        if self.lines.get(target) or re.search("[%./]", target):
            return
        for pattern in sorted((name for name in self.needs if "%" in name), key=len, reverse=True):
            if stem := stem_of(pattern, target):
                needs = [name.replace("%", stem) for name in self.needs[pattern]]
                # A bare `%` fits every name, also those that it leads to.
                if pattern != "%" or all(name in self.needs for name in needs):
                    self.needs[target] = [*self.needs.get(target, ()), *needs]
                    self.lines[target] = [each.replace("$*", stem) for each in self.lines[pattern]]
                    return


def follow_make(step: Step, files: ProjectFiles) -> list[Step] | None:
    if step.words[0] not in ("make", "gmake"):
        return None
    at = step.within("".join(step.option("-C", "--directory")[-1:]))
    names = step.option("-f", "--file") or MAKEFILES
    if not (path := next((p for p in map(at.locate, names) if p in files), None)):
        return None
    operands = [w for w in step.operands("-[Cf]|--directory|--file") if not w.isdigit()]
    given = dict(word.split("=", 1) for word in operands if "=" in word)
    recipes = read_makefile(path, replace(at, source=path), files, given)
    default = [recipes.variables.get(".DEFAULT_GOAL") or next(iter(recipes.needs), "")]
    targets = [word for word in operands if "=" not in word] or default
    env = {name: expand(f"$({name})", recipes.variables) for name in recipes.exported}
    at = replace(at.setting(env), source=path, variables={**at.variables, **given})
    steps = []
    for target in recipes.in_order(targets, set()):
        for line in recipes.lines[target]:
            steps += read_recipe_line(expand(line, recipes.variables | {"@": target}), at)
    return steps if set(targets) & set(recipes.needs) else None


def read_makefile(path: str, at: Step, files: ProjectFiles, given: dict[str, str]) -> Recipes:
    here = join(TOP, at.folder)
    own = {"MAKE": "make", "CURDIR": here, "PWD": here, "RM": "rm -f", "CI": "true"}
    recipes = Recipes({**own, **at.variables, **at.env, **given})
    targets: list[str] = []
    for line in _active_lines(path, at, files, recipes.variables):
        if line.startswith("\t"):
            for target in targets:
                recipes.lines[target].append(line)
        elif setting := _ASSIGNMENT.fullmatch(line.partition("#")[0].strip()):
            if setting[2] not in given:
                _assign(recipes, *setting.groups(""))
        elif rule := _RULE.fullmatch(line):
            targets = [t for t in expand(rule[1], recipes.variables).split() if t[0] != "."]
            for target in targets:
                needs = expand(rule[2], recipes.variables).split()
                recipes.needs.setdefault(target, []).extend(needs)
                recipes.lines.setdefault(target, []).extend(filter(None, [rule[3]]))
    return recipes


def _assign(recipes: Recipes, prefix: str, name: str, operator: str, value: str) -> None:
    variables = recipes.variables
    if operator.startswith(":"):
        value = expand(value, variables).replace("$", "$$")
    elif operator == "+=":
        value = f"{variables.get(name, '')} {value}"
    if operator != "?=" or name not in variables:
        variables[name] = UNKNOWN if operator == "!=" else value
    if prefix.startswith("export"):
        recipes.exported.add(name)


def _active_lines(
    path: str, at: Step, files: ProjectFiles, variables: dict[str, str], depth: int = 0
) -> Iterator[str]:
    """Whole lines, with those of included files, and less those that a condition turns off."""
    text = re.sub(r"[ \t]*\\\r?\n\s*", " ", files.read(path))
    text = re.sub(r"(?ms)^define +([\w-]+).*?^endef", rf"\1 = {UNKNOWN}", text)
    # For each open condition: whether this branch is on, and whether an earlier one was.
    branches: list[tuple[bool, bool]] = []
    for line in text.splitlines():
        word = "" if line.startswith("\t") else "".join(line.split()[:1])
        if word and (condition := _CONDITION.match(line)):
            was_on = any(branches.pop()) if condition[1] and branches else False
            branches.append((not was_on and _holds(condition, variables), was_on))
        elif word in ("else", "endif") and branches:
            was_on = any(branches.pop())
            branches += [(not was_on, True)] if word == "else" else []
        elif not all(is_on for is_on, _ in branches):
            continue
        elif word in ("include", "-include") and depth < 3:
            for name in expand(line, variables).split()[1:]:
                yield from _active_lines(at.locate(name), at, files, variables, depth + 1)
        else:
            yield line


def _holds(condition: re.Match[str], variables: dict[str, str]) -> bool:
    _, negated, kind, operands = condition.groups()
    if kind == "def":
        return bool(variables.get(operands.strip())) != bool(negated)
    sides = expand(operands.strip()[1:-1], variables).replace('" "', ",").split(",", 1)
    return (sides[0].strip() == sides[-1].strip()) != bool(negated)


def read_recipe_line(line: str, at: Step) -> list[Step]:
    """The steps of a line, which may begin with `@` for quiet, or `-` if it may fail."""
    command = line.lstrip(" \t@+-")
    may_fail = "-" in line.removesuffix(command)
    return read_script(command, replace(at, obstacle=MAY_FAIL) if may_fail else at)


def follow_just(step: Step, files: ProjectFiles) -> list[Step] | None:
    paths = (path for name in JUSTFILES for path in (step.locate(name), name) if path in files)
    if step.words[0] != "just" or not (path := next(paths, None)):
        return None
    recipes = read_justfile(files.read(path))
    env = {name: recipes.variables[name] for name in recipes.exported}
    at = replace(step.setting(env), source=path, folder=posixpath.dirname(path) or ".")
    targets = _just_targets(step, recipes) or list(recipes.needs)[:1]
    steps = []
    for target in recipes.in_order(targets, set()):

        def value(name: re.Match[str], target: str = target) -> str:
            variables = recipes.variables
            return variables.get(f"{target} {name[1]}", variables.get(name[1], UNKNOWN))

        lines = [re.sub(r"\{\{\s*(.*?)\s*\}\}", value, line) for line in recipes.lines[target]]
        is_script = "".join(lines).lstrip().startswith("#!")
        for line in ["\n".join(lines)] if is_script else lines:
            steps += read_recipe_line(line, at)
    return steps if set(targets) & set(recipes.needs) else None


def _just_targets(step: Step, recipes: Recipes) -> list[str]:
    """The recipes that a call names. Its other words become the values of their parameters."""
    words = list(itertools.dropwhile(lambda word: word not in recipes.needs, step.words[1:]))
    targets = []
    while words:
        targets.append(target := words.pop(0))
        for name in (each for each in recipes.variables if each.startswith(f"{target} ")):
            count = len(words) if name in recipes.variadic else 1
            if words:
                recipes.variables[name], words = " ".join(words[:count]), words[count:]
    return targets or step.operands("-f|--justfile")


def read_justfile(text: str) -> Recipes:
    """A recipe's parameters are among the variables, as `recipe name`, with their defaults."""
    recipes, target = Recipes({"just_executable()": "just", "justfile_directory()": TOP}), ""
    text = re.sub(r"(?m)^\[windows\].*\n(?:\[.*\n)*.*(?:\n(?:[ \t].*)?$)*", "", text)
    for line in re.sub(r"[ \t]*\\\r?\n\s*", " ", text).splitlines():
        if line[:1].isspace() and target:
            recipes.lines[target].append(line)
        elif setting := re.fullmatch(r"(export +)?([\w-]+)\s*:=\s*(.*)", line):
            literal = re.fullmatch(r"""(?:env\w*\(.*, *)?(["'])([^"']*)\1\)?\s*""", setting[3])
            recipes.variables[setting[2]] = literal[2] if literal else UNKNOWN
            recipes.exported.update([setting[2]] if setting[1] else [])
        elif rule := _JUST_RULE.fullmatch(line):
            target = rule[1]
            recipes.needs[target], recipes.lines[target] = re.findall(r"[\w-]+", rule[3]), []
            for mark, name, *default in _JUST_PARAMETER.findall(rule[2]):
                recipes.variables[f"{target} {name}"] = "".join(default)
                recipes.variadic.update([f"{target} {name}"] if mark else [])
        elif alias := re.fullmatch(r"alias +([\w-]+) *:= *([\w-]+)\s*", line):
            recipes.needs[alias[1]], recipes.lines[alias[1]] = [alias[2]], []
    return recipes
