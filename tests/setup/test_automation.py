"""Reading a project's CI and tasks: each case is a few files, and the commands that they run."""

import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.expressions import fill, holds
from rapid_core.setup.automation.step import MAY_FAIL, UNKNOWN
from tests.setup.test_detect import project_files

WORKFLOW = ".github/workflows/ci.yml"


def workflow(*steps, on="pull_request", **job):
    """A workflow of one job. JSON is YAML too."""
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"on": on, "jobs": {"a": {"steps": steps, **job}}})}


def ci_steps(files):
    files = {path: textwrap.dedent(text) for path, text in files.items()}
    return [step for step in project_steps(project_files(files)) if step.in_ci]


def commands(files):
    """Each as `folder: A=b command`, without what only steers the shell."""
    return [
        " ".join([f"{s.folder}:", *map("=".join, s.env.items()), s.text]).removeprefix(".: ")
        for s in ci_steps(files)
        if s.words[0] not in ("set", "dirname", "true", "echo", "pwd")
    ]


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("uv run --locked --group dev -p 3.12 mypy --strict a", "mypy --strict a"),
        ("uv --directory api run pytest", "api: pytest"),
        ("uvx ruff@0.6 check", "ruff check"),
        ("pipx run --spec 'black==24' black .", "black ."),
        ("poetry run python3 -Im coverage run --source a -m pytest -x", "pytest -x"),
        ("coverage run --omit=*/t/* manage.py test", "python manage.py test"),
        ("python -W error -X dev -m pytest", "PYTHONDEVMODE=1 PYTHONWARNINGS=error pytest"),
        (".venv/bin/ruff .", "ruff check ."),
        ("npx -y cross-env TZ=UTC c8 -r lcov mocha", "TZ=UTC mocha"),
        ("node --expose-gc node_modules/jest/bin/jest.js", "NODE_OPTIONS=--expose-gc jest"),
        ("pnpm --dir web exec tsc", "web: tsc"),
        ("yarn eslint .", "eslint ."),
        ("bundle exec rubocop", "rubocop"),
        ("php -d a=b vendor/bin/phpunit", "phpunit"),
        ("gotestsum --format dots -- -race ./...", "go test -race ./..."),
        ("go run honnef.co/go/tools/cmd/staticcheck@latest ./...", "staticcheck ./..."),
        ("$GITHUB_WORKSPACE/bin/golangci-lint run", "golangci-lint run"),
        ("cargo +nightly fmt", "cargo fmt"),
        ("timeout 5m bash -euo pipefail -c 'cd a && A=1 b'", "a: A=1 b"),
    ],
)
def test_a_launcher_is_taken_off(written, command):
    assert commands(workflow(written)) == [command]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('export FILES="a b"\nlint $FILES "$FILES"', ["lint a b a b"]),
        ("for d in a b; do (cd $d && lint); done; test-all", ["a: lint", "b: lint", "test-all"]),
        ('cd "$(dirname "$0")/.."\nlint "$PWD/src"', ["lint src"]),
        ('f() { lint "$@"; f; }\nf -a "${2:-src}"', ["lint -a src", "f"]),
        ('if [ -z "$CI" ]; then fix; else lint; fi', ["lint"]),
        ('A=x\nif [ -d b ]; then A=y; fi\nlint "$A"', ["lint x"]),
        ('case "$1" in fix) lint --fix;; *) lint;; esac', ["lint"]),
        ("pushd a; lint; popd; lint \\\r\n  b\r\n", ["a: lint", "lint b"]),
        ("lint $(changed) $GITHUB_SHA", ["changed", "lint … …"]),
    ],
)
def test_a_shell_script_is_followed(script, expected):
    assert commands(workflow("./tools/check.sh") | {"tools/check.sh": script}) == expected


def test_a_matrix_gives_each_command_once():
    matrix = {
        "os": ["windows-latest", "ubuntu-latest"],
        "task": ["a", "b", "c"],
        "exclude": [{"task": "c"}],
        "include": [{"task": "b", "flag": "-x"}, {"task": "d", "os": "ubuntu-latest"}],
    }
    files = workflow(
        "run ${{ matrix.task }} ${{ matrix.flag }}",
        {"run": "only-a", "if": "matrix.task == 'a' && runner.os == 'Linux'"},
        {"run": "for-windows", "if": "${{ runner.os == 'Windows' }}"},
        {"run": "report", "if": "failure()"},
        strategy={"matrix": matrix},
        **{"runs-on": "${{ matrix.os }}"},
    )
    assert commands(files) == ["run a", "only-a", "run b -x", "run d"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.tox || format('py{0}', matrix.python-version)", "py3.12"),
        ("matrix.python-version == '3.12' && '--cov' || ''", "--cov"),
        ("!startsWith(matrix.python-version, 'pypy')", "true"),
        ("'it''s'", "it's"),
        ("secrets.TOKEN", UNKNOWN),
        ("fromJSON(needs.a.outputs.b)[0]", UNKNOWN),
        ("((", UNKNOWN),
    ],
)
def test_expressions(expression, value):
    assert fill(f"${{{{ {expression} }}}}", {"matrix": {"python-version": "3.12"}}) == value


def test_a_condition_that_only_a_run_decides_is_open():
    contexts = {"github.event_name": "pull_request"}
    assert holds("github.event_name == 'push' || github.actor != 'a'", contexts) is None
    assert holds("github.event_name == 'push' && github.actor != 'a'", contexts) is False


@pytest.mark.parametrize("on", ["release", {"push": {"tags": ["v*"]}}, {"schedule": []}])
def test_a_workflow_that_no_change_starts_is_not_read(on):
    assert commands(workflow("pytest --live", on=on)) == []


def test_a_job_that_only_a_push_runs_is_read_and_one_on_a_schedule_is_not():
    def when(condition):
        return commands(workflow("a", on=["pull_request", "push", "schedule"], **{"if": condition}))

    assert when("github.event_name != 'pull_request'") == ["a"]
    assert when("github.event_name == 'schedule'") == []


def test_a_checkout_in_a_folder_of_the_workspace():
    place = "${{ github.workspace }}/src/${{ github.repository }}"
    checkout = {"uses": "actions/checkout@v4", "with": {"path": place}}
    steps = (checkout, "a", {"run": "b", "working-directory": f"{place}/api"})
    files = workflow(*steps, defaults={"run": {"working-directory": place}})
    assert commands(files) == ["a", "api: b"]


def test_a_powershell_script_gives_its_toolchains_commands():
    script = "Write-Output a\r\nif ($a) {\r\n  & dotnet test -c Release --id=$env:ID\r\n}"
    files = workflow("./Build.ps1") | {"Build.ps1": script}
    assert commands(files) == ["dotnet test -c Release --id=…"]


def test_only_variables_that_are_safe_to_keep_are_kept():
    env = {"TZ": "UTC", "API_TOKEN": "x", "A": "${{ secrets.A }}", "B": "pg://db", "PGHOST": "db"}
    job = {"NODE_ENV": "test", "FOLDER": "src"}
    files = workflow({"run": "lint $FOLDER", "env": env}, env=job)
    assert commands(files) == ["NODE_ENV=test TZ=UTC lint src"]


def test_folders_local_actions_and_reusable_workflows():
    files = {
        WORKFLOW: """
            on: [push]
            jobs:
              a: {uses: ./.github/workflows/b.yml, with: {folder: web}}
        """,
        ".github/workflows/b.yml": """
            on: {workflow_call: {inputs: {folder: {}, slow: {type: boolean, default: false}}}}
            jobs:
              b:
                defaults: {run: {working-directory: "${{ inputs.folder }}"}}
                steps:
                  - run: one
                  - {run: slow, if: inputs.slow}
                  - {run: two, working-directory: api}
                  - {uses: ./.github/actions/c, with: {level: 2}}
                  - {uses: astral-sh/ruff-action@v3, with: {args: format --check, src: api}}
        """,
        ".github/actions/c/action.yml": """
            inputs: {level: {}, flag: {default: -x}}
            runs: {steps: [{run: "three ${{ inputs.level }} ${{ inputs.flag }}"}]}
        """,
    }
    assert commands(files) == ["web: one", "api: two", "three 2 -x", "ruff format --check api"]


@pytest.mark.parametrize(
    "files",
    [
        workflow("mypy || true"),
        workflow({"run": "mypy", "continue-on-error": True}),
        workflow("make") | {"Makefile": "a:\n\t-@mypy"},
        {".gitlab-ci.yml": "a: {script: mypy, allow_failure: true}"},
    ],
)
def test_a_step_that_may_fail_is_marked(files):
    assert ci_steps(files)[0].obstacle == MAY_FAIL


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                ".gitlab-ci.yml": """
                    include: [{local: /ci/more.yml}]
                    variables: {PLACE: src}
                    .base: &base {before_script: [cd api]}
                    a: {extends: .base, script: [lint $PLACE]}
                    b: {<<: *base, script: [types]}
                    c: {script: [by-hand], when: manual}
                """,
                "ci/more.yml": "d: {script: more}",
            },
            ["more", "api: lint src", "api: types"],
        ),
        (
            {
                ".circleci/config.yml": """
                    jobs:
                      a:
                        working_directory: ~/project/web
                        steps: [checkout, {run: one}, {run: {name: b, command: two}}]
                """
            },
            ["web: one", "web: two"],
        ),
        ({".travis.yml": "install: [pip install .]\nscript: [one]"}, ["one"]),
        ({"azure-pipelines.yml": "steps: [{script: one}, {bash: two}]"}, ["one", "two"]),
    ],
)
def test_other_services(files, expected):
    assert commands(files) == expected


MAKEFILE = """\
include vars.mk
RUN ?= uv run
FLAGS := -a
FLAGS += -b
ifdef CI
FLAGS += -c
else
FLAGS += -d
endif
.PHONY: all
all: lint ## Everything
\t@$(MAKE) -C docs check
lint: ; $(RUN) lint $(FLAGS) \\
\t\t$(PLACE) $(shell pwd)/x $${HOME}
"""
TOX_INI = """\
[tox]
envlist = py3{11-12}-{a,b}, lint
[base]
flags = -q
[testenv]
setenv = MODE={env:MODE:fast}
commands =
    a: one {[base]flags} {posargs:tests}
    !a: two \\
        {toxinidir}/src
[testenv:lint{,-more}]
changedir = api
commands = lint
"""
TOX_TOML = """\
[tool.tox.env_run_base]
commands = [["one", {replace = "posargs", default = ["a b"], extend = true}]]
[tool.tox.env.types]
commands = [["mypy", "{tox_root}/src"]]
"""
NOXFILE = """\
import nox
PLACES = ["src", "tests"]
nox.options.sessions = ["tests"]
def shared(session):
    session.run("types", *PLACES)
@nox.session(name="style")
def lint(session):
    session.install("lint")
    session.run("lint", *(session.posargs or PLACES), env={"A": "1"})
    shared(session)
@nox.session(python=["3.12"])
def tests(session):
    session.chdir("api")
    session.run("one", f"--{session.python}", *session.posargs)
"""
JUSTFILE = """\
place := "src"
all: lint
    @two
lint level="2" *more:
    lint {{place}} {{ level }} {{more}}
"""
TASKS = """\
[tool.pdm.scripts]
mypy = "mypy src"
all = {composite = ["mypy", "two"]}
[tool.poe.tasks]
a = {cmd = "one", env = {A = "1"}}
b = ["a"]
[tool.hatch.envs.types.scripts]
one = "mypy {args:src}"
all = ["one", "two"]
"""


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("make", ["lint -a -b -c src x …", "docs: three"]),
        ("make lint PLACE=lib FLAGS= -j 2", ["lint lib x …"]),
        ("make other", ["make other"]),
        ("tox -e py311-a -- -k x", ["MODE=fast one -q -k x"]),
        ("TOXENV=py312-b python -m tox", ["MODE=fast two src"]),
        ("tox run -e ${{ steps.a.outputs.b }}-a", ["MODE=fast one -q tests"]),
        ("tox -f more", ["api: MODE=fast lint"]),
        ("cd new && tox -e py,types", ["new: one a b", "new: mypy src"]),
        ("nox -s style", ["A=1 lint src tests", "types src tests"]),
        ("uvx nox", ["api: one --…"]),
        ("just", ["lint src 2", "two"]),
        ("pdm run all", ["mypy src", "two"]),
        ("poetry run poe b -x", ["A=1 one"]),
        ("hatch run types:all", ["mypy src", "two"]),
        ("task check", ["one", "two src"]),
        ("composer check", ["stan", "unit"]),
        ("deno task check", ["deno lint"]),
    ],
)
def test_task_runners(call, expected):
    files = {
        "Makefile": MAKEFILE,
        "vars.mk": "PLACE = src",
        "docs/Makefile": "check:\n\tthree",
        "tox.ini": TOX_INI,
        "new/pyproject.toml": TOX_TOML,
        "noxfile.py": NOXFILE,
        "justfile": JUSTFILE,
        "pyproject.toml": TASKS,
        "Taskfile.yml": "vars: {P: src}\ntasks: {a: one, check: {deps: [a], cmds: ['two {{.P}}']}}",
        "composer.json": '{"scripts": {"a": "stan", "check": ["@a", "@php vendor/bin/unit"]}}',
        "deno.json": '{"tasks": {"check": "deno lint"}}',
    }
    assert commands(files | workflow(call)) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("npm test --silent -- -x", ["before", "one -x"]),
        ("yarn lint:a -x", ["a -x"]),
        ("pnpm run all", ["a", "b"]),
        ("pnpm run '/^lint:.*/'", ["a", "b"]),
        ("npm run loop", []),
        ("npm run absent --if-present", []),
        ("pnpm -r test", ["apps/api: api", "apps/web: web"]),
        ("pnpm --filter @shop/web test", ["apps/web: web"]),
        ("npm test -w apps/api", ["apps/api: api"]),
        ("yarn workspace @shop/web run test", ["apps/web: web"]),
        ("turbo run test", ["turbo run test", "apps/api: api", "apps/web: web"]),
        ("bun test", ["bun test"]),
        ("pnpm install", ["pnpm install"]),
    ],
)
def test_package_scripts(call, expected):
    scripts = {"pretest": "before", "test": "one", "loop": "npm run loop", "all": "run-p lint:*"}
    files = {"package.json": json.dumps({"scripts": scripts | {"lint:a": "a", "lint:b": "b"}})}
    for name in ("api", "web"):
        member = {"name": f"@shop/{name}", "scripts": {"test": name}}
        files[f"apps/{name}/package.json"] = json.dumps(member)
    assert commands(files | workflow(call)) == expected


def test_pre_commits_hooks_get_the_files_that_they_would():
    config = """
        exclude: ^vendor/
        repos:
          - repo: remote
            hooks:
              - {id: mypy, files: ^src/, exclude: _pb2}
              - {id: flake8, args: [--select=E9]}
              - {id: pylint, stages: [manual]}
              - {id: shellcheck}
          - repo: local
            hooks: [{id: a, entry: uv run pyright, language: system, pass_filenames: false}]
    """
    paths = ("src/a/b.py", "src/c/d.py", "src/c/e_pb2.py", "tests/f.py", "vendor/g.py")
    assert commands({".pre-commit-config.yaml": config} | dict.fromkeys(paths, "")) == [
        "mypy --ignore-missing-imports --scripts-are-modules src/a src/c/d.py",
        "flake8 --select=E9 src tests",
        "pyright",
    ]


def test_tasks_that_call_each_other_without_end_are_read_quickly():
    scripts = {f"t{n}": f"npm run t{n + 1} && npm run t{n + 1} -- a" for n in range(60)}
    files = workflow("npm run t0") | {"package.json": json.dumps({"scripts": scripts})}
    assert len(ci_steps(files)) <= 1_500


PIECES = "a|:|=|\n|\t| |$(|)|{|}|${{|}}|[|]|'|\"|\\|-|*|,|#|&&|\0|é|if|make|tox|nox|just|task|x.sh"
SCRIPTS = st.lists(st.sampled_from([*PIECES.split("|"), "npm run ", "pre-commit run"])).map("".join)
KEYS = "jobs steps run uses with env if strategy matrix include script repos hooks id entry files a"
VALUES = st.recursive(
    SCRIPTS | st.none() | st.booleans() | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=12,
)


@settings(max_examples=50, deadline=None)
@given(SCRIPTS, VALUES)
def test_any_file_can_be_read(text, value):
    files = dict.fromkeys(
        ("Makefile", "justfile", "noxfile.py", "x.sh"), f"lint:\n\t{text}\n{text}"
    )
    files["tox.ini"] = f"[tox]\nenvlist = {text}\n[testenv]\ncommands = {text}"
    files["Taskfile.yml"] = json.dumps({"tasks": {"lint": value}})
    files[".gitlab-ci.yml"] = json.dumps(value)
    files[".pre-commit-config.yaml"] = json.dumps({"repos": [{"hooks": [value]}]})
    files |= workflow(text, value, strategy={"matrix": value}, env=value)
    assert all(step.words for step in project_steps(project_files(files)))
