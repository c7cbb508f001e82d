"""Gates that run in a folder below the project, as those of a workspace's members do."""

import pytest

from rapid_core.config.models import parse_config
from rapid_core.config.toml_file import ConfigError
from tests.support.claude import Session, block_reason, is_silent


def member_gate(name):
    return f"""
[gates.{name}]
directory = "./packages/{name}/"
command = "ruff check --output-format concise ."
inputs = ["packages/{name}", "ruff.toml"]
partial = {{ match = ["packages/{name}/**/*.py"], command = "ruff check {{paths}}" }}
"""


@pytest.fixture
def workspace(project):
    sources = ("src/main.py", "packages/a/src/main.py", "packages/b/src/main.py")
    project.write_all(dict.fromkeys(sources, "") | {"ruff.toml": 'lint.select = ["F"]\n'})
    project.write("rapid.toml", member_gate("a") + member_gate("b"))
    project.commit()
    return project


def results(project, *flags):
    gates = project.rapid("check", "--json", *flags).json["gates"]
    return {gate["name"]: (gate["status"], [f["path"] for f in gate["findings"]]) for gate in gates}


def test_findings_are_placed_from_the_project_whole_or_narrowed(workspace):
    workspace.write(bad := "packages/b/src/main.py", "import os\n")
    assert results(workspace) == {"a": ("passed", []), "b": ("failed", [bad])}
    assert results(workspace, "--path", bad) == {"a": ("skipped", []), "b": ("failed", [bad])}
    workspace.rapid("baseline")
    assert results(workspace)["b"] == results(workspace, "--path", bad)["b"] == ("known", [])


def test_a_turn_runs_only_the_members_whose_inputs_it_changed(workspace):
    workspace.write("packages/b/src/main.py", "import os\n")
    workspace.rapid("integrate", "claude-code")
    workspace.commit()
    session = Session(workspace)
    session.start()
    session.prompt()
    session.edit("packages/a/src/main.py", "A = 1\n")
    assert is_silent(session.stop())
    session.prompt()
    session.edit("ruff.toml", 'lint.select = ["F", "E"]\n')
    assert "packages/b/src/main.py:1:8 F401" in block_reason(session.stop())


def test_a_members_own_tools_come_first_and_a_lost_folder_is_no_pass(project):
    project.write("rapid.toml", '[gates.web]\ndirectory = "web"\ncommand = "own-tool"\n')
    (gate,) = project.rapid("check", "--json").json["gates"]
    assert gate["status"] == "unavailable"
    assert "There is no folder web" in project.rapid("check").text
    project.write("web/node_modules/.bin/own-tool", "#!/bin/sh\ntest -d node_modules\n").chmod(
        0o755
    )
    assert results(project) == {"web": ("passed", [])}


@pytest.mark.parametrize("directory", ["..", "a/../../b", "/srv", "C:/a", "a\\b"])
def test_a_directory_is_below_the_project(directory):
    with pytest.raises(ConfigError, match=r"gates\.a\.directory"):
        parse_config(f"[gates.a]\ncommand = 'x'\ndirectory = '{directory}'".encode(), "rapid.toml")
