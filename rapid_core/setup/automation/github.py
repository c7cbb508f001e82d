"""The steps of the GitHub workflows that run on a change."""

import itertools
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rapid_core.setup.automation.documents import as_list, as_text, as_texts, load_yaml
from rapid_core.setup.automation.effects import PUBLISHES
from rapid_core.setup.automation.expressions import Contexts, fill, holds
from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import MAY_FAIL, TOP, UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, join, table

WORKFLOWS = (".github/workflows/*.y*ml", ".gitea/workflows/*.y*ml")
ELSEWHERE = "It is defined in another repository"
_MOST_COMBINATIONS, _DEEPEST_CALL = 100, 4
# Each action's command. `{name=value}` is one of its inputs, with the default.
# `{--option name}` is that option, if the input is given.
_ACTIONS = {
    "astral-sh/ruff-action|chartboost/ruff-action": "ruff {args=check} {src}",
    "psf/black": "black {options} {src=.}",
    "isort/isort-action": "isort {configuration} {sort-paths=.}",
    "jakebailey/pyright-action": "pyright {extra-args}",
    "pre-commit/action|tox-dev/action-pre-commit-uv": "pre-commit run {extra_args}",
    "j178/prek-action": "prek run {extra-args} {extra_args}",
    "golangci/golangci-lint-action": "golangci-lint run {args}",
    "reviewdog/action-golangci-lint": "golangci-lint run {golangci_lint_flags}",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "actions-rs/cargo|clechasseur/rs-cargo": "cargo {command} {args}",
    "actions-rs/clippy-check|clechasseur/rs-clippy-check": "cargo clippy {args}",
    "giraffate/clippy-action": "cargo clippy {clippy_flags}",
    "actions-rust-lang/rustfmt": "cargo fmt --all",
    "gradle/gradle-build-action": "gradle {arguments=help}",
    "burrunan/gradle-cache-action|eskatos/gradle-command-action": "gradle {arguments=help}",
    "bnjbvr/cargo-machete": "cargo machete",
    "py-actions/flake8": "flake8 {args} {path=.}",
    "fedora-python/tox-github-action": "tox -e {tox_env=py}",
    "borales/actions-yarn": "yarn {cmd}",
    "paambaati/codeclimate-action": "{coverageCommand}",
    "creyd/prettier_action": "prettier {prettier_options=.}",
    "dprint/check": "dprint check",
    "standardrb/standard-ruby-action": "standardrb",
    "reviewdog/action-rubocop": "rubocop {rubocop_flags}",
    "reviewdog/action-eslint": "eslint {eslint_flags=.}",
    "reviewdog/action-staticcheck": "staticcheck ./...",
    "reviewdog/action-misspell": "misspell .",
    "reviewdog/action-yamllint": "yamllint {yamllint_flags=.}",
    "reviewdog/action-hadolint": "hadolint",
    "morphy2k/revive-action": "revive {path=./...}",
    "streetsidesoftware/cspell-action": "cspell {--config config} '{files=**}'",
    "nosborn/github-action-markdown-cli": "markdownlint {files=.}",
    "(?:articulate/actions|reviewdog/action)-markdownlint|avto-dev/markdown-lint": "markdownlint",
    "johnnymorganz/stylua-action": "stylua {args=--version}",
    "lunarmodules/luacheck": "luacheck {args=.}",
    "bufbuild/buf-lint-action": "buf lint {input}",
    "fsfe/reuse-action": "reuse lint",
    "ansible/ansible-lint": "ansible-lint {args}",
    "crate-ci/typos": "typos {--config config} {files}",
    "codespell-project/actions-codespell": (
        "codespell {--skip skip} {--ignore-words-list ignore_words_list} {--builtin builtin} "
        "{--ignore-words ignore_words_file} {--exclude-file exclude_file} {path}"
    ),
    "ludeeus/action-shellcheck|reviewdog/action-shellcheck": (
        "shellcheck {--severity severity} {scandir}"
    ),
    "davidanson/markdownlint-cli2-action": (
        "markdownlint-cli2 {--config config} {globs='*.{md,markdown}'}"
    ),
    "ibiqlik/action-yamllint": "yamllint {--config-file config_file} {file_or_dir=.}",
    r".*/(?:action-)?actionlint(?::.*)?": "actionlint",
    "zizmorcore/zizmor-action": (
        "zizmor {--persona persona} {--min-severity min-severity} "
        "{--min-confidence min-confidence} {--config config} {inputs=.}"
    ),
    "hadolint/hadolint-action": "hadolint {--config config} {dockerfile=Dockerfile}",
}
_RUNS_ITS_INPUT = re.compile(r"retry|xvfb|headless")
_SEEMS_A_CHECK = re.compile(r"lint|check(?!out)|format|fmt|spell")
# Of a whole job's variables, only these change what a tool finds. The rest serve the CI.
_FOR_TOOLS = re.compile(
    r"RUST(?:DOC)?FLAGS|GOFLAGS|GOEXPERIMENT|CGO_ENABLED|NODE_(?:ENV|OPTIONS)|TZ|MYPYPATH"
    r"|PYTHON(?:PATH|WARNINGS|DEVMODE)|DJANGO_SETTINGS_MODULE|ESLINT_\w+|RAILS_ENV"
)


def workflow_steps(files: ProjectFiles) -> Iterator[Step]:
    """Those for Windows count only if there are no others, since their shell is another."""
    runs: list[tuple[str, Step]] = []
    for path in files.nearby(*WORKFLOWS):
        if events := _events(load_yaml(files.read(path))):
            contexts = {"events": events, "github.workspace": TOP}
            runs += _read_workflow(files, Step(source=path), contexts)
    systems = {system for system, _ in runs}
    for wanted in ("Linux", "macOS") if systems - {"Windows"} else ("Windows",):
        yield from (step for system, step in runs if system == wanted)


def _events(workflow: dict[str, Any]) -> list[str]:
    """The events by which a change starts it. A tag is a release."""
    on = workflow.get("on")
    events, push = table(on) or as_texts(on), table(on, "push")
    is_release = "tags" in push and not {"branches", "branches-ignore"} & set(push)
    wanted = ("pull_request", "merge_group", *(() if is_release else ("push",)))
    return [event for event in wanted if event in events]


def _read_workflow(files: ProjectFiles, at: Step, outer: Contexts) -> Iterator[tuple[str, Step]]:
    workflow = load_yaml(files.read(at.source))
    for job in map(table, table(workflow, "jobs").values()):
        seen: set[str] = set()
        for matrix in _combinations(table(job, "strategy").get("matrix")):
            contexts: dict[str, Any] = {**outer, "matrix": matrix, "env": {}}
            machine = fill(" ".join(as_texts(job.get("runs-on"))), contexts).lower()
            system = "Windows" if "windows" in machine else "macOS" if "mac" in machine else "Linux"
            contexts["runner.os"] = system
            for holder in (workflow, job):
                contexts["env"] = contexts["env"] | _fill_all(holder.get("env"), contexts)
            for_events = (contexts | {"github.event_name": event} for event in outer["events"])
            running = (each for each in for_events if holds(job.get("if", True), each) is not False)
            if not (contexts := next(running, {})):
                continue
            if uses := as_text(job.get("uses")):
                yield from _read_call(files, at, uses, _fill_all(job.get("with"), contexts), outer)
                continue
            contexts["checkout"] = _checkout_path(job, contexts)
            contexts["shell"] = _defaults(workflow, job).get("shell")
            start = _job_start(at, workflow, job, contexts)
            steps = _read_steps(files, start, job.get("steps"), contexts, seen)
            yield from ((system, step) for step in steps)


def _defaults(workflow: object, job: object) -> dict[str, Any]:
    return table(workflow, "defaults", "run") | table(job, "defaults", "run")


def _job_start(at: Step, workflow: object, job: dict[str, Any], contexts: Contexts) -> Step:
    defaults = _defaults(workflow, job)
    obstacle = MAY_FAIL if holds(job.get("continue-on-error", False), contexts) else ""
    # A job with an environment has its secrets, and may well test what it has just deployed.
    deploys = re.search(
        r"(?i)deploy|release|publish|prod|stag|pages|pypi", str(job.get("environment"))
    )
    env = {name: value for name, value in contexts["env"].items() if _FOR_TOOLS.fullmatch(name)}
    start = replace(at, env=env, obstacle=PUBLISHES if deploys else obstacle)
    return start.within(_in_checkout(fill(defaults.get("working-directory"), contexts), contexts))


def _checkout_path(job: dict[str, Any], contexts: Contexts) -> str:
    """Where a job puts the repository, if not at the top of its workspace."""
    steps = (
        table(s)
        for s in as_list(job.get("steps"))
        if "actions/checkout" in str(table(s).get("uses"))
    )
    own = [table(step, "with") for step in steps if "repository" not in table(step, "with")]
    return Step().locate(min((fill(each.get("path"), contexts) for each in own), default=""))


def _in_checkout(folder: str, contexts: Contexts) -> str:
    """A folder of the workspace, from the repository's top."""
    return join(".", f"{Step().locate(folder)}/".removeprefix(f"{contexts['checkout']}/"))


def _read_call(
    files: ProjectFiles, at: Step, uses: str, given: dict[str, str], outer: Contexts
) -> Iterator[tuple[str, Step]]:
    """The steps of a reusable workflow."""
    if (path := join(".", uses)) not in files:
        yield "Linux", replace(at, words=(uses.partition("@")[0],), obstacle=ELSEWHERE)
    elif len(at.via) < _DEEPEST_CALL:
        declared = table(load_yaml(files.read(path)), "on", "workflow_call")
        inner = {**outer, "inputs": _inputs(declared, given, outer)}
        yield from _read_workflow(files, Step(source=path, via=(*at.via, uses)), inner)


def _inputs(declared: dict[str, Any], given: dict[str, str], contexts: Contexts) -> dict[str, Any]:
    defaults = {
        name: table(each).get("default") for name, each in table(declared, "inputs").items()
    }
    inputs = _fill_all(defaults, contexts) | given
    switches = {n for n, each in table(declared, "inputs").items() if "boolean" in str(each)}
    known = {name for name in switches if UNKNOWN not in inputs[name]}
    return {name: v == "true" if name in known else v for name, v in inputs.items()}


def _combinations(matrix: object) -> list[object]:
    if isinstance(matrix, str):
        return [UNKNOWN]
    axes = {
        name: [UNKNOWN] if isinstance(values, str) else as_list(values)
        for name, values in table(matrix).items()
    }
    added, excluded = axes.pop("include", []), [table(e) for e in axes.pop("exclude", [])]
    product = itertools.islice(itertools.product(*axes.values()), _MOST_COMBINATIONS)
    found = [dict(zip(axes, values, strict=True)) for values in product if axes]
    found = [c for c in found if not any(e and c | e == c for e in excluded)]
    others: list[object] = []
    for extra in added:
        own = {name: value for name, value in table(extra).items() if name in axes}
        fitting = [each for each in found if each | own == each]
        for each in fitting:
            each.update(table(extra))
        others += [] if fitting else [extra]
    return [*found, *others] or [{}]


def _read_steps(
    files: ProjectFiles, start: Step, steps: object, outer: Contexts, seen: set[str]
) -> Iterator[Step]:
    """`seen` holds what other combinations of the matrix ran, which is not read again."""
    for step in map(table, as_list(steps)):
        own = _fill_all(step.get("env"), outer)
        contexts = {**outer, "env": outer["env"] | own}
        if holds(step.get("if", True), contexts) is False:
            continue
        fixed = {n: v for n, v in own.items() if "${{" not in as_text(table(step, "env").get(n))}
        at = replace(start.setting(fixed), variables=contexts["env"] | {"GITHUB_WORKSPACE": TOP})
        if holds(step.get("continue-on-error", False), contexts):
            at = replace(at, obstacle=at.obstacle or MAY_FAIL)
        given, script = _fill_all(step.get("with"), contexts), fill(step.get("run"), contexts)
        uses = as_text(step.get("uses")).partition("@")[0]
        folder = fill(step.get("working-directory"), contexts) or given.get("working-directory", "")
        if folder or uses:
            at = replace(at, folder=".").within(_in_checkout(folder, contexts))
        if (key := repr((uses, given, script, at, contexts.get("runner.os")))) in seen:
            continue
        seen.add(key)
        if uses.startswith("./"):
            yield from _read_composite(files, at, uses, given, contexts)
        elif uses:
            yield from _read_action(at, uses, given)
        elif not re.match("python|node", as_text(step.get("shell", outer["shell"]))):
            yield from read_script(script, at)


def _read_composite(
    files: ProjectFiles, at: Step, uses: str, given: dict[str, str], outer: Contexts
) -> Iterator[Step]:
    for path in (join(uses, "action.yml"), join(uses, "action.yaml")):
        if (action := load_yaml(files.read(path))) and len(at.via) < _DEEPEST_CALL:
            own = {"inputs": _inputs(action, given, outer), "github.action_path": join(TOP, uses)}
            start = replace(at, source=path, folder=".", via=(*at.via, uses))
            steps = table(action, "runs").get("steps")
            yield from _read_steps(files, start, steps, {**outer, **own}, set())


def _read_action(at: Step, uses: str, given: dict[str, str]) -> list[Step]:
    def value(name: re.Match[str]) -> str:
        return " ".join(given.get(name[1], name[2] or "").replace("#", "!").split())

    def option(name: re.Match[str]) -> str:
        return shlex.join([name[1], given[name[2]].strip()]) if given.get(name[2]) else ""

    for pattern, command in _ACTIONS.items():
        if re.fullmatch(pattern, uses.lower()) and given.get("install-only") != "true":
            script = re.sub(r"\{([\w-]+)(?:=('.*'|[^}]*))?\}", value, command)
            script = re.sub(r"\{(--[\w-]+) ([\w-]+)\}", option, script)
            return read_script(script, replace(at, is_fetched=not script.startswith("yarn")))
    if _RUNS_ITS_INPUT.search(uses):
        return read_script(given.get("command") or given.get("run", ""), at)
    is_check = _SEEMS_A_CHECK.search(uses.partition("/")[2]) and "setup" not in uses
    return [replace(at, words=(uses,), obstacle=ELSEWHERE)] if is_check else []


def _fill_all(values: object, contexts: Contexts) -> dict[str, str]:
    return {str(name): fill(value, contexts) for name, value in table(values).items()}
