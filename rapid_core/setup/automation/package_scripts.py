"""The scripts of package.json, however they are started."""

import contextlib
import fnmatch
import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from rapid_core.setup import package_json
from rapid_core.setup.automation.documents import as_text, as_texts
from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles, join, table

_FOLDER = ("--prefix", "-C", "--dir", "--cwd")
_MEMBER = ("--filter", "-F", "--workspace", "--scope")
_VALUED = "|".join(
    (*_FOLDER, *_MEMBER, "--(?:workspace-concurrency|loglevel|reporter|exclude|include)")
)
_EVERY_MEMBER = frozenset(("-r", "--recursive", "--workspaces", "-ws", "workspaces"))
_VERBS = ("run", "run-script", "workspaces", "foreach")
_OWN_COMMANDS = re.compile(
    r"i|ci|add|install|remove|update|up|link|publish|pack|audit|config|set|cache|store|dlx|exec|x|why"
    r"|dedupe|prune|rebuild|version|info|list|ls|pm|npm|plugin|constraints|deploy|fetch|outdated|env"
)


def follow_package_script(step: Step, files: ProjectFiles) -> list[Step] | None:
    program, *arguments = step.words
    if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2"):
        return _run_matching(step, step.operands("--max-parallel|--npm-path"), files)
    if program in ("concurrently", "conc"):
        commands = step.operands("-[nscpm]|--(?:names|success|prefix[\\w-]*|max-processes)")
        return [each for command in commands for each in _read_concurrent(command, step, files)]
    if program == "nr" and arguments:
        return [
            step.running([package_json.manager(files), "run", arguments[0], "--", *arguments[1:]])
        ]
    if program == "node" and arguments[:1] == ["--run"]:
        return [step.running(["npm", "run", *arguments[1:]])]
    if program in ("turbo", "lerna", "nx"):
        named = [name for name in step.operands(_VALUED) if name != "run"]
        tasks = nx_targets(step) if program == "nx" else named
        own = (step.running(["npm", "run", name]) for name in _root_tasks(step, tasks, files))
        return [step, *(step.running(["pnpm", "-r", "run", name]) for name in tasks), *own]
    return _follow_manager(step, files) if program in package_json.MANAGERS else None


def nx_targets(step: Step) -> list[str]:
    """The targets of `nx run-many` or `nx affected`."""
    lists = re.findall(r" (?:-t|--targets?)[ =]((?:\w[\w:.-]*[ ,]?)+)", step.text)
    return re.findall(r"[^ ,]+", " ".join(lists))


def _root_tasks(step: Step, tasks: Sequence[str], files: ProjectFiles) -> list[str]:
    """The scripts of the workspace's own package that Nx or Turborepo runs for these tasks."""
    if step.words[0] == "nx":
        package = package_json.parse(files.read(step.locate("package.json")))
        included = table(package, "nx").get("includedScripts", tasks)
        return [name for name in tasks if "nx" in package and name in as_texts(included)]
    settings = package_json.parse(files.read(step.locate("turbo.json")))
    defined = table(settings, "tasks") or table(settings, "pipeline")
    wanted = [*tasks, *(f"//#{name}" for name in tasks)]
    for name in wanted:
        needs = as_texts(table(defined, name).get("dependsOn"))
        wanted += [each for each in needs if each not in wanted]
    return [name[3:] for name in wanted if name.startswith("//#") and name in defined]


def _follow_manager(step: Step, files: ProjectFiles) -> list[Step] | None:
    manager, *words = step.words
    valued, own = _VALUED + ("|-w" if manager == "npm" else ""), [manager]
    while words and (words[0][:1] == "-" or words[0] in (*_VERBS, "workspace")):
        own.append(words.pop(0))
        if words and re.fullmatch(f"{valued}|workspace", own[-1]):
            own.append(words.pop(0))
    if not words:
        return None
    name, *arguments = words
    is_run = bool({"run", "run-script"} & set(own))
    if manager == "npm":  # It takes its own options anywhere before `--`.
        own, arguments = (
            list(step.words[: len(step.words) - len(step.passed_on)]),
            list(step.passed_on),
        )
        name = "test" if name in ("t", "it", "cit") and not is_run else name
    if not is_run and (manager, name) in (("bun", "test"), ("bun", "build")):
        return None
    folders = _folders(step.running(own), files)
    if name == "exec" and arguments and manager != "npm":
        return [replace(step, folder=folder).running(arguments) for folder in folders]
    if not is_run and (_OWN_COMMANDS.fullmatch(name) or (manager == "npm" and name != "test")):
        return None
    arguments = arguments[1:] if arguments[:1] == ["--"] else arguments
    places = [replace(step, folder=folder) for folder in folders]
    found = [_run_script(at, manager, name, arguments, files) for at in places]
    if any(each is not None for each in found) or manager == "npm" or len(places) != 1:
        return [inner for each in found for inner in each or ()]
    return [places[0].running([name, *arguments])]


def _folders(call: Step, files: ProjectFiles) -> list[str]:
    """The folders of the packages that a manager's own options choose."""
    here = call.locate("".join(call.option(*_FOLDER)[-1:]))
    wanted = call.option(*_MEMBER, "workspace", *(["-w"] if call.words[0] == "npm" else []))
    if not wanted and not _EVERY_MEMBER.intersection(call.words):
        return [here]
    patterns = [re.sub(r"^\./|\.\.\.|[{}^]", "", each) for each in wanted if each[:1] != "!"]
    return [
        folder
        for path in files.matching(join(here, "*/package.json"))
        for folder, name in [
            (posixpath.dirname(path), package_json.parse(files.read(path)).get("name"))
        ]
        if not re.search(r"(?:^|/)(?:_*fixtures?_*|templates?)/", path)
        and any(
            fnmatch.fnmatch(each, pattern) or each.endswith(f"/{pattern}")
            for pattern in patterns or ["*"]
            for each in (folder, as_text(name))
        )
    ]


def _run_script(
    at: Step, manager: str, name: str, arguments: Sequence[str], files: ProjectFiles
) -> list[Step] | None:
    """The steps of a script, with its `pre` and `post`. None if there is no such script."""
    package = package_json.parse(files.read(path := at.locate("package.json")))
    scripts = package_json.scripts(package)
    if re.fullmatch("/.+/", name):
        with contextlib.suppress(re.error):
            return [at.running([manager, "run", n]) for n in scripts if re.search(name[1:-1], n)]
    if name not in scripts:
        return None
    if scripts[name] == "wireit":
        task = table(package, "wireit", name)
        needs = [f"npm run {shlex.quote(each)}" for each in as_texts(task.get("dependencies"))]
        scripts[name] = "\n".join([*needs, as_text(task.get("command"))])
    # The outermost script for tests says what has to be built first.
    is_within_tests = at.script[2:] and "test" in at.script[2]
    at = replace(at, source=path, script=at.script if is_within_tests else (manager, "run", name))
    passed = " ".join(each if each in at.globs else shlex.quote(each) for each in arguments)
    texts = (scripts.get(f"pre{name}"), f"{scripts[name]} {passed}", scripts.get(f"post{name}"))
    return [step for text in texts if text for step in read_script(text, at)]


def _run_matching(at: Step, patterns: Sequence[str], files: ProjectFiles) -> list[Step]:
    """The scripts that match. As in npm-run-all, `*` stops at a `:` and `**` does not."""
    names = package_json.scripts(package_json.parse(files.read(at.locate("package.json"))))
    steps: list[Step] = []
    for pattern, *arguments in filter(None, map(str.split, patterns)):
        expression = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^:]*")
        manager = at.script[0] if at.script else "npm"
        calls = ([manager, "run", n, *arguments] for n in names if re.fullmatch(expression, n))
        steps += map(at.running, calls)
    return steps


def _read_concurrent(command: str, at: Step, files: ProjectFiles) -> list[Step]:
    manager, _, pattern = command.partition(":")
    if manager in package_json.MANAGERS:
        pattern, _, unwanted = pattern.replace("*", "**").removesuffix(")").partition("(!")
        steps = _run_matching(at, [pattern], files)
        return [step for step in steps if not unwanted or unwanted not in step.words[2]]
    return read_script(command, at)
