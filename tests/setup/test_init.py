import re
import tomllib

import pytest

from tests.support.claude import (
    APPROVED_SPEC,
    Session,
    block_reason,
    contents,
    is_silent,
    shell_gate,
)
from tests.support.person import Terminal

SHOP = {
    "pyproject.toml": '[tool.ruff]\nfix = true\nlint.select = ["F"]\n[tool.pytest.ini_options]\n',
    "shop.py": "import os\n\nTOTAL = 3\n",
    "tests/test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.TOTAL == 3\n",
}
LINT_ONLY = {name: SHOP[name] for name in ("pyproject.toml", "shop.py")}
GUARD_SCRIPT = ".claude/hooks/rapid-openspec-guard"


def init(project, *flags):
    result = project.rapid("init", *flags)
    assert result.code == 0, result.text
    return " ".join(result.out.split())


def gates(project):
    return tomllib.loads(project.read("rapid.toml")).get("gates", {})


def with_fake_pytest(project, script):
    """The project's environment holds a pytest that runs this script."""
    project.write_all(SHOP | {".venv/pyvenv.cfg": "", ".venv/.gitignore": "*"})
    project.write(".venv/bin/pytest", f"#!/bin/sh\n{script}\n").chmod(0o755)
    project.commit()


def test_after_init_only_a_new_finding_reaches_the_agent(project):
    project.write_all(SHOP | {".gitignore": "*.tmp\r\n*.bak"})
    project.commit()
    said = init(project)
    assert "lint known 1 known" in said
    assert "Start Claude Code in this folder" in said
    assert project.read("shop.py") == SHOP["shop.py"]
    assert project.read(".gitignore") == "*.tmp\r\n*.bak\r\n__pycache__/\r\n"
    assert list(gates(project)) == ["lint", "tests"]
    assert not (project.root / GUARD_SCRIPT).exists()

    project.commit()
    assert project.rapid("check").code == 0
    assert project.git("status", "--porcelain") == ""
    session = Session(project)
    assert is_silent(session.edit("shop.py", f"# Moved down.\n{SHOP['shop.py']}"))
    assert is_silent(session.edit("shop.py", f"{SHOP['shop.py']}import sys\n"))
    feedback = session.edit("shop.py", f"{SHOP['shop.py']}import sys\nassert TOTAL is 3\n")
    assert feedback.code == 2
    assert re.findall(r"shop.py:\S+ \w+", feedback.err) == ["shop.py:5:8 F632"]
    assert "shop.py:4:8 F401" in (reason := block_reason(session.stop()))
    assert "`os`" not in reason


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml"])
def test_a_broken_manifest_is_named_and_nothing_is_written(project, name):
    project.write(name, '{"scripts":')
    result = project.rapid("init")
    assert result.code == 2
    assert f"{name} cannot be read" in result.text
    assert not (project.root / "rapid.toml").exists()


def test_a_workspace_members_fixing_script_is_never_tried(project):
    project.write("package.json", '{"scripts": {"lint": "turbo run lint"}}')
    project.write("apps/api/package.json", '{"scripts": {"lint": "eslint --fix ."}}')
    planned = project.rapid("init", "--no-hooks", "--dry-run").text
    assert not re.search(r"command = .*(?:--fix|run lint)", planned)


def test_an_existing_config_is_kept_and_no_finding_becomes_known(project):
    config = '\ufeff[gates.mine]\r\ncommand = "ruff check ."'
    project.write_all(SHOP | {"rapid.toml": config})
    assert "rapid.toml exists" in init(project, "--guard-approved-specs")
    assert project.read("rapid.toml") == config
    assert not (project.root / ".rapid").exists()
    assert (project.root / GUARD_SCRIPT).exists()


@pytest.mark.parametrize(
    ("files", "flags", "code", "said"),
    [
        ({}, ["--dry-run"], 0, "[gates.lint]"),
        ({".claude/settings.json": "{,}"}, [], 1, ".claude/settings.json"),
        ({"rapid.toml": "[gate]"}, [], 2, "rapid.toml:1"),
        ({}, ["-C", "tests"], 2, "only a part of the project"),
        ({}, ["--no-hooks", "--guard-approved-specs"], 2, "Drop one flag"),
    ],
)
def test_a_dry_run_or_a_refusal_writes_nothing(project, files, flags, code, said):
    project.write_all(SHOP | files)
    before = contents(project)
    result = project.rapid("init", *flags)
    assert (result.code, contents(project)) == (code, before)
    assert said in result.text


def test_the_home_folder_is_refused(folder):
    result = folder.rapid("init", env={"HOME": str(folder.root)})
    assert (result.code, contents(folder)) == (2, {})


def test_spec_gates_come_only_with_openspec(project):
    project.write("openspec/specs/auth/spec.md", APPROVED_SPEC)
    assert "Add a gate to rapid.toml" in init(project, "--no-hooks")
    assert gates(project) == {
        "specs": {"uses": "openspec"},
        "archived": {"uses": "openspec-archived"},
    }
    assert set(contents(project)) == {"rapid.toml", "openspec/specs/auth/spec.md"}


def test_an_unknown_project_gets_an_example_and_advice(folder):
    folder.write_all({"main.c": "", "web/package.json": "{}"})
    said = init(folder)
    assert "Found Node (npm) in web, but no checks" in said
    assert "git init" in said
    assert (gates(folder), "# [gates.lint]" in folder.read("rapid.toml")) == ({}, True)


def test_a_project_below_the_root_installs_at_the_root(project):
    project.at("apps/api").write_all(LINT_ONLY)
    report = project.rapid("init", "-C", "apps/api", "--json").json
    assert [(g["name"], g["runs"], g["status"]) for g in report["gates"]] == [
        ("lint", "edit", "known")
    ]
    assert (project.root / ".claude/hooks/rapid-edit-write-apps-api").exists()
    assert (project.root / "apps/api/.rapid/baseline.json").exists()


def test_a_missing_tool_stays_a_gate_and_the_person_is_told_how_to_install_it(project):
    project.write_all({"pyproject.toml": "[tool.pylint]\n", "uv.lock": "", "a.py": ""})
    said = init(project)
    assert "Run `uv sync --all-groups`" in said
    assert "rapid baseline" in said
    assert project.rapid("check", "--json").json["gates"][0]["status"] == "unavailable"


def test_a_missing_package_is_not_called_a_missing_tool_nor_held_against_the_suite(project):
    with_fake_pytest(project, "echo 'error: not found, --cached-only is specified'; exit 1")
    assert "tests unavailable" in (said := init(project))
    assert "The project's dependencies are not all installed" in said

    (project.root / "rapid.toml").unlink()
    project.write("pyproject.toml", "[tool.pylint]\n[tool.pytest.ini_options]\n")
    project.write(".venv/bin/pytest", "#!/bin/sh\necho 'no bootstrap'; exit 4\n")
    assert "`pylint` was not found" in init(project)
    assert "background" not in gates(project)["tests"]


def test_the_files_that_git_would_not_add_are_named(project):
    project.write_all(LINT_ONLY | {".gitignore": ".claude/settings.json\n.rapid\n.codex\n"})
    assert "Git ignores .claude/settings.json, .rapid/baseline.json, so use" in init(project)
    assert "Git ignores .codex/" in project.rapid("integrate", "codex").out
    assert "Git ignores" not in project.rapid("integrate", "gemini").out


def test_a_failure_that_cannot_be_known_waits_for_signoff(project):
    with_fake_pytest(project, "echo 'conftest.py:1: no database'; exit 4")
    assert "no database" in init(project)
    assert gates(project)["tests"]["profiles"] == ["signoff"]
    assert (project.rapid("check").code, project.rapid("check", "--signoff").code) == (0, 1)


def test_usual_outputs_are_ignored_and_others_are_pointed_out(project):
    with_fake_pytest(project, "echo $$ > .coverage; mkdir -p htmlcov; touch htmlcov/a notes.md")
    assert "what `tests` wrote: notes.md" in init(project)
    assert project.read(".gitignore").split() == ["__pycache__/", "/.coverage", "/htmlcov/"]
    assert project.rapid("check").code == 0


@pytest.mark.parametrize("script", ["echo 'TOTAL = 3' > shop.py", "echo $$ > shop.pid"])
def test_a_gate_that_changes_files_is_turned_off(project, script):
    with_fake_pytest(project, script)
    assert "Look at what `tests` changed: shop.p" in init(project)
    assert gates(project)["tests"]["enabled"] is False


@pytest.mark.parametrize(("answer", "installed"), [("y", True), ("", False)])
def test_a_terminal_is_offered_the_guard(project, answer, installed):
    project.write_all(LINT_ONLY)
    with Terminal(project, "rapid", "init") as terminal:
        terminal.wait_for(r"Install the guard\? \[y/N\] ")
        terminal.type(answer)
        assert terminal.exit_code() == 0, terminal.text
    assert (project.root / GUARD_SCRIPT).exists() == installed


def test_tests_that_cannot_import_the_dependencies_bring_the_advice_to_install(project):
    project.write_all(SHOP | {"shop.py": "import not_installed\n", "poetry.lock": ""})
    assert "Run `poetry install`" in init(project)


def test_outputs_are_ignored_for_every_clone_and_not_only_for_this_one(project):
    project.write("../home/.config/git/ignore", "__pycache__/\n")
    project.write_all(SHOP | {"mypy.ini": "", ".mypy_cache/.gitignore": "*"})
    assert project.rapid("init", "--dry-run", "--json").json["ignored"] == [
        "__pycache__/",
        ".mypy_cache/",
    ]
    project.write(".gitignore", "*.pyc\n")
    assert project.rapid("init", "--dry-run", "--json").json["ignored"] == [".mypy_cache/"]


def test_a_path_printed_from_a_workspaces_root_is_placed_in_the_member(project):
    gate = shell_gate("check", "echo 'crates/b/src/lib.rs:1:1: error: no'; exit 1")
    member = project.at("crates/b")
    member.write_all({"rapid.toml": gate, "src/lib.rs": ""})
    (finding,) = member.rapid("check", "--json").json["gates"][0]["findings"]
    assert finding["path"] == "src/lib.rs"


def test_a_suite_that_is_the_same_confined_starts_in_the_background(project):
    unlisted = {"tests/conftest.py": 'collect_ignore = ["live"]\n', "tests/live/test_a.py": ""}
    project.write_all(SHOP | unlisted)
    assert "in the background: tests" in init(project, "--no-hooks")
    assert gates(project)["tests"]["background"] is True
    assert gates(project)["tests"]["test_files"]["match"][-1] == "!tests/live"

    def diagnoses(**env):
        checks = project.rapid("doctor", "--json", env=env).json["checks"]
        return {check["name"]: check["status"] for check in checks}

    assert "advice" not in diagnoses()
    assert diagnoses()["confinement"] == "ok"
    assert diagnoses(RAPID_CONFINEMENT="none")["confinement"] == "warning"


def test_a_suite_that_skips_without_its_env_file_stays_out_of_the_background(project):
    test = "import os, pytest\n\n\n@pytest.mark.skipif(not os.path.exists('.env'), reason='')\n"
    project.write_all(SHOP | {"tests/test_live.py": f"{test}def test_live():\n    pass\n"})
    project.write_all({".gitignore": ".env\n", ".env": "A=1\n"})
    assert "it runs 1 test when confined, and 2 otherwise" in init(project, "--no-hooks")
    assert gates(project)["tests"]["background"] is False


def test_without_confinement_init_says_so_and_doctor_says_what_to_add(project):
    project.write_all(SHOP)
    project.env["RAPID_CONFINEMENT"] = "none"
    assert "Rapid cannot confine commands here" in init(project, "--no-hooks")
    assert "background" not in gates(project)["tests"]
    said = " ".join(project.rapid("doctor").out.split())
    assert "ok advice tests could run while the agent thinks." in said
    assert "Add to [gates.tests]: background = true" in said
