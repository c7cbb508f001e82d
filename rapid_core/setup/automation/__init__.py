"""What a project's CI and tasks run, read from their files without running anything.

Each source gives steps. A step that only starts others, such as `make lint`, `npm test` or
`uv run mypy`, is replaced by those, until every step is a program that does the work itself.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rapid_core.gates.toolchains.pre_commit import CONFIG
from rapid_core.setup import package_json
from rapid_core.setup.automation import make, named_tasks, pre_commit
from rapid_core.setup.automation.documents import load_yaml
from rapid_core.setup.automation.github import WORKFLOWS, workflow_steps
from rapid_core.setup.automation.launchers import follow_launcher
from rapid_core.setup.automation.nox import follow_invoke, follow_nox
from rapid_core.setup.automation.package_scripts import follow_package_script
from rapid_core.setup.automation.pipelines import PIPELINES, pipeline_steps
from rapid_core.setup.automation.shell import follow_script
from rapid_core.setup.automation.step import TOP, UNKNOWN, Step
from rapid_core.setup.automation.tox import follow_tox
from rapid_core.setup.project_files import ProjectFiles, relative

# Each gives the steps that a command starts, or None if the command is not its kind.
_READERS = (
    *(follow_package_script, named_tasks.follow_named_task, make.follow_make, make.follow_just),
    *(follow_tox, follow_nox, follow_invoke, pre_commit.follow_pre_commit),
    *(follow_launcher, follow_script),
)
_DEEPEST, _MOST_STEPS = 16, 1_500
_CHECK = (
    r"(?:lint|tests?|unit|types?|type-?check|typing|mypy|eslint|format|fmt|prettier|style|check)"
)
_CHECK_TASK = re.compile(rf"{_CHECK}(?:[-:_](?:{_CHECK}|js|ts|py|python|all))?")
# Variables that hold a credential or an address, or that serve only the CI's machine and log.
_CI_ONLY = re.compile(
    r".*(?:TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|USER|HOST|PORT|UR[LI]|DSN|ENDPOINT|DATABASE|PROXY"
    r"|COLOU?R|VERSION|CACHE|COVER|UPDATE|OVERWRITE|BLESS|TOOLCHAIN|HOME|_DIR|PROFILE"
    r"|SNAP|ACCEPT|REGEN|RECORD).*"
    r"|(?:GITHUB|GH|RUNNER|UV|PIP|POETRY|TOX|NOX|NPM|YARN|AWS|PG|DB|MYSQL|REDIS|BUNDLE).*"
    r"|PATH|GOBIN|GOPATH|GOOS|GOARCH|CC|CXX|SHELL|TERM|COLUMNS|VIRTUAL_ENV|.*\W.*|\d.*|",
    re.IGNORECASE,
)
# A switch for tests that change the machine or reach out of it, which only a CI can afford.
_OPTS_IN = re.compile(
    r"(?i)(?!.*(?:SKIP|DISABLE|(?<![a-z])NO_))"
    r".*(?:INSTALL|DEPLOY|PUBLISH|UPLOAD|DESTRUCTIVE|NETWORK|ONLINE|INTEGRATION|E2E|(?<![a-z])LIVE)"
    r"\w*=(?!0$|false$|no$|off$)"
)


def project_steps(files: ProjectFiles) -> list[Step]:
    """The repository's steps, those of its CI first, with their folders given from the project."""
    top = files.top
    if "ci" not in top.memo:
        hooks = [Step(("pre-commit", "run"))] if CONFIG in top else []
        sources = itertools.chain(workflow_steps(top), pipeline_steps(top), hooks, _unread(top))
        top.memo["ci"] = follow_steps(sources, top)
    if "steps" not in files.memo:
        steps = [*top.memo["ci"], *follow_steps(_named_checks(files), top)]
        files.memo["steps"] = [replace(s, folder=relative(s.folder, files.folder)) for s in steps]
    return list(files.memo["steps"])


def script_steps(files: ProjectFiles, name: str) -> list[Step]:
    """The steps of one of the project's package scripts, with their folders given from it."""
    if name not in package_json.scripts(package_json.parse(files.read("package.json"))):
        return []
    call = Step((package_json.manager(files), "run", name), folder=files.folder, in_ci=False)
    steps = follow_steps([call], files.top)
    return [replace(step, folder=relative(step.folder, files.folder)) for step in steps]


def follow_steps(steps: Iterable[Step], top: ProjectFiles) -> list[Step]:
    """The programs that these steps come down to, in the order in which they would run."""
    found: list[Step] = []
    for start in steps:
        script: list[Step] = []
        for step in map(_finish, _follow(start, top, itertools.count())):
            before = (s for s in script if (s.script, s.folder) == (step.script, step.folder))
            found.append(replace(step, before=tuple(before)))
            script += [step] if step.script else []
    return found


def _follow(step: Step, top: ProjectFiles, work: Iterator[int]) -> Iterator[Step]:
    """`work` counts the steps, so that tasks which call each other many times come to an end."""
    if not step.words or next(work) > _MOST_STEPS:
        return
    here = f"{step.folder}: {step.text}"
    if here in step.via:
        return
    readings = (read(step, top) for read in _READERS if len(step.via) < _DEEPEST)
    if (inner := next((each for each in readings if each is not None), None)) is None:
        yield step
    for each in inner or ():
        if each is step:
            yield step
        else:
            yield from _follow(replace(each, via=(*step.via, here)), top, work)


def _finish(step: Step) -> Step:
    """The step as a gate could have it: with relative paths, and only variables that are safe."""

    def local(text: str) -> str:
        return re.sub(
            f"{TOP}[^ :,]*", lambda path: relative(step.locate(path[0]), step.folder), text
        )

    env = {
        name: local(value)
        for name, value in step.env.items()
        if not _CI_ONLY.fullmatch(name)
        and not re.search(f"{UNKNOWN}|://|^/(?!\1)", value)
        and not _OPTS_IN.match(f"{name}={value}")
    }
    if not step.obstacle and re.search(r"\w://", " ".join(step.words)):
        step = replace(step, obstacle="It names an address on the network")
    words, written = (tuple(map(local, each)) for each in (step.words, step.written))
    return replace(
        step, words=words, written=written, env=env, globs=frozenset(map(local, step.globs))
    )


def _unread(top: ProjectFiles) -> Iterator[Step]:
    for path in top.nearby(*WORKFLOWS, *PIPELINES, CONFIG):
        if top.text(path).strip() and not load_yaml(top.read(path)):
            yield Step((path,), source=path, obstacle="It is not valid YAML")


def _named_checks(files: ProjectFiles) -> Iterator[Step]:
    """Calls of the project's tasks that have a check's name, whether or not a CI runs them."""
    at, top = Step(folder=files.folder, in_ci=False), files.top
    package = package_json.parse(top.read(at.locate("package.json")))
    tasks: list[tuple[str, Iterable[str]]] = [
        (f"{package_json.manager(files)} run", package_json.scripts(package)),
        *((each.call, named_tasks.tasks_of(each, at, top)) for each in named_tasks.RUNNERS),
        *(("make", make.read_makefile(at.locate(n), at, top, {}).needs) for n in make.MAKEFILES),
        *(("just", make.read_justfile(top.read(at.locate(n))).needs) for n in make.JUSTFILES),
    ]
    for call, names in tasks:
        checks = [name for name in map(str, names) if _CHECK_TASK.fullmatch(name)]
        checks.sort(key=lambda name: (name not in ("lint", "test"), "check" not in name))
        yield from (at.running([*call.split(), name]) for name in checks)
    for runner, follow in (("tox", follow_tox), ("nox", follow_nox)):
        yield from follow(at.running([runner]), top) or ()
