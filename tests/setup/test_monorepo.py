"""One `rapid init` for several projects, and what is said of those that no gate checks."""

import json

import pytest

from tests.support.claude import Session, captured, contents

RULES = 'lint.select = ["F"]\n'
TWO = {
    "ruff.toml": RULES,
    "api/pyproject.toml": "",
    "api/main.py": "import os\n\nprint(1)\n",
    "jobs/pyproject.toml": "",
    "jobs/main.py": "",
}
WORKSPACE = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
    "libs/a/pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\n',
    "libs/a/tests/test_a.py": "def test_a():\n    pass\n",
}
NEW_MEMBER = {
    "libs/b/pyproject.toml": '[project]\nname = "b"\n[tool.pytest.ini_options]\n',
    "libs/b/tests/test_b.py": "def test_b():\n    assert 0\n",
}


def set_up(project, files, *flags):
    project.write_all(files)
    project.commit()
    result = project.rapid("init", "--json", *flags)
    assert result.code == 0, result.text
    project.commit()
    return result.json


def actions(project, report):
    return {p["root"].removeprefix(str(project.root)): p["config"] for p in report["projects"]}


def turn(project, edits):
    """What the agent and the person hear from every project's hook at the end of a turn."""
    session = Session(project)
    session.start()
    session.prompt()
    project.write_all(edits)
    results = session.fire(captured("Stop"))
    replies = [json.loads(each.out) for each in results if each.text]
    return (
        "\n".join(r.get(key, "") for r in replies).strip() for key in ("reason", "systemMessage")
    )


def test_one_init_governs_every_project_and_their_shared_settings(project):
    project.write_all(TWO)
    before = contents(project)
    planned = project.rapid("init", "--dry-run", "--json").json
    assert contents(project) == before
    report = set_up(project, TWO)
    assert actions(project, report) == {"/api": "create", "/jobs": "create"}
    assert (report["config"], report["gates"]) == ("none", [])
    assert planned["changes"] == report["changes"]

    assert list(turn(project, {"api/more.py": "A = 1\n"})) == ["", ""]
    agent, _ = turn(project, {"jobs/main.py": "import sys\n"})
    assert [line.split()[0] for line in agent.splitlines() if "F401" in line] == [
        "jobs/main.py:1:8"
    ]
    project.git("checkout", ".")
    agent, _ = turn(project, {"ruff.toml": 'lint.select = ["F", "T20"]\n'})
    assert "api/main.py:3:1 T201" in agent


def test_a_new_project_is_said_once_and_added_without_touching_the_others(project):
    set_up(project, TWO, "--guard-approved-specs")
    _, person = turn(project, {"web/pyproject.toml": "", "web/main.py": ""})
    assert person == "Rapid: web has no gates of its own. `rapid init` at the root gives it some."
    assert list(turn(project, {"web/more.py": ""})) == ["", ""]

    project.write("api/main.py", "import os\nimport sys\n")
    before = {path: text for path, text in contents(project).items() if path.startswith("api/")}
    report = set_up(project, {})
    assert actions(project, report) == {"/api": "keep", "/jobs": "keep", "/web": "create"}
    assert before.items() <= contents(project).items()
    assert (project.root / ".claude/hooks/rapid-openspec-guard-web").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_new_member_is_added_to_the_workspaces_gates(project, ending):
    set_up(project, WORKSPACE)
    old = f"{project.read('rapid.toml')}# Mine.".replace("\n", ending)
    project.write_all(NEW_MEMBER | {"rapid.toml": old})
    assert "No gate is set up for libs/b" in project.rapid("doctor").text
    report = set_up(project, {})
    assert [(g["name"], g["directory"], g["status"]) for g in report["gates"]] == [
        ("b-tests", "libs/b", "known")
    ]
    text = project.read("rapid.toml")
    assert text.startswith(old)
    assert text.count("\n") == text.count(ending)
    assert project.rapid("init", "--json").json["config"] == "keep"
    assert project.rapid("check").code == 0

    _, person = turn(
        project, {"libs/a/pyproject.toml": '[project]\nname = "a"\ndependencies = ["b"]\n'}
    )
    assert "`a-tests` now depends on libs/b" in person


@pytest.mark.parametrize("is_built", [False, True])
def test_a_suite_is_not_moved_for_want_of_a_build_that_init_may_not_run(project, is_built):
    library = {"name": "db", "main": "dist/db.js", "scripts": {"build": "node build.js"}}
    app = {"name": "web", "dependencies": {"db": "*"}, "scripts": {"test": "mocha"}}
    frames = "    at load (node:internal/modules/cjs/loader:1:1)\\n" * 30
    project.write_all(
        {
            ".gitignore": "dist/\nnode_modules/\n",
            "package.json": '{"workspaces": ["*"], "devDependencies": {"mocha": "*"}}',
            "db/package.json": json.dumps(library),
            "web/package.json": json.dumps(app),
            "web/test/a.js": "",
            **({"db/dist/db.js": ""} if is_built else {}),
        }
    )
    script = f"#!/bin/sh\nprintf 'Error: Cannot find module\\n{frames}'; exit 1"
    project.write("node_modules/.bin/mocha", script).chmod(0o755)
    said = project.rapid("init", "--no-hooks").out
    assert "Error: Cannot find module" in said
    assert ("Build the packages that others import" in said) != is_built
    assert ('profiles = ["signoff"]' in project.read("rapid.toml")) == is_built


def test_a_nested_config_without_hooks_is_said_once_and_by_doctor(project):
    set_up(project, {"pyproject.toml": "[tool.ruff]\n", "a.py": ""})
    project.write("inner/rapid.toml", '[gates.own]\ncommand = "false"\n')
    project.commit()
    _, person = turn(project, {"inner/a.txt": "1"})
    assert "inner has a rapid.toml of its own, whose gates no hook runs" in person
    assert list(turn(project, {"inner/a.txt": "2"})) == ["", ""]
    assert "whose gates no hook runs" in project.rapid("doctor").text

    set_up(project, {})
    assert "whose gates no hook runs" not in project.rapid("doctor").text
    agent, _ = turn(project, {"inner/a.txt": "3"})
    assert "own" in agent


def test_a_fixed_finding_in_the_baseline_is_said_once(project):
    set_up(project, {"pyproject.toml": f"[tool.ruff]\n{RULES}", "a.py": "import os\n"})
    _, person = turn(project, {"a.py": "A = 1\n"})
    assert (
        person == "Rapid: the baseline still holds 1 fixed finding. Run `rapid baseline --prune`."
    )
    assert list(turn(project, {"a.py": "A = 2\n"})) == ["", ""]


def test_the_spec_gates_come_with_the_openspec_folder(project):
    set_up(project, {"pyproject.toml": "[tool.ruff]\n", "a.py": ""})
    assert [gate["name"] for gate in project.rapid("check", "--json").json["gates"]] == ["lint"]
    agent, _ = turn(project, {"openspec/specs/auth/spec.md": "# Auth\n"})
    assert "openspec/specs/auth/spec.md" in agent


def test_a_broken_manifest_anywhere_is_named_and_nothing_is_written(project):
    project.write_all(TWO | {"web/package.json": "{"})
    before = contents(project)
    result = project.rapid("init")
    assert (result.code, contents(project)) == (2, before)
    assert "web/package.json cannot be read" in result.text
