import json
from pathlib import Path

import pytest

SCHEMA = Path(__file__).parents[2] / "rapid.schema.json"


def test_the_published_schema_is_current(folder):
    remedy = "Run `rapid schema > rapid.schema.json`."
    assert folder.rapid("schema").out == SCHEMA.read_text(), remedy


def test_every_key_is_described_and_none_may_be_null():
    schema = json.loads(SCHEMA.read_text())
    for table in (schema, *schema["$defs"].values()):
        assert table["additionalProperties"] is False
        assert all("description" in key or "$ref" in key for key in table["properties"].values())
    assert "null" not in SCHEMA.read_text()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rapid val", ["validate"]),
        ("rapid check --fa", ["--fail-fast"]),
        ("rapid check --format s", ["sarif"]),
        ("rapid -C api check --gate ", ["lint", "slow"]),
        ("rapid check -C api --profile ", ["default", "signoff"]),
        ("rapid -C api start ", ["add-login"]),
        ("rapid check --path api/ra", ["api/rapid.toml"]),
        ("rapid check --gate ", []),
    ],
)
def test_bash_completes(project, line, offered):
    gates = '[gates.lint]\ncommand = "a"\n[gates.slow]\ncommand = "b"\nprofiles = ["signoff"]\n'
    project.at("api").write_all({"rapid.toml": gates, "openspec/changes/add-login/tasks.md": ""})
    script = """
        eval "$(rapid completion bash)"
        COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9 _python_argcomplete rapid 2>/dev/null
        echo "${COMPREPLY[@]}"
    """
    assert sorted(project.run("bash", "-c", script, "bash", line).out.split()) == offered


def test_the_shell_defaults_to_the_users(folder):
    assert "__fish_rapid" in folder.rapid("completion", env={"SHELL": "/usr/bin/fish"}).out
    unknown = folder.rapid("completion", env={"SHELL": "/bin/dash"})
    assert (unknown.code, "rapid completion bash" in unknown.err) == (2, True)
