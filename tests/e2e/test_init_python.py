"""`rapid init` and a bad edit, with real Python projects and package managers."""

import sys

import pytest

from tests.e2e import tools
from tests.e2e.first_minutes import Agent, online, only, unpack, use, without_our_tools

SHOP = {
    "src/shop/__init__.py": "",
    "src/shop/prices.py": "def total(prices: list[int]) -> int:\n    return sum(prices)\n",
    "tests/test_prices.py": (
        "from shop.prices import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    ),
    ".gitignore": "*.egg-info/\n",
}
PYPROJECT = """\
[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["mypy", "pytest", "ruff"]

[build-system]
requires = ["{requires}"]
build-backend = "{backend}"
"""


@pytest.fixture(autouse=True)
def outside_any_environment(project, tmp_path):
    without_our_tools(project, tmp_path)


def with_pip(project):
    """This layout makes setuptools install an import hook, where the others write a plain path."""
    mapping = '\n[tool.setuptools.package-dir]\nshop = "src/shop"\n'
    text = PYPROJECT.format(requires="setuptools", backend="setuptools.build_meta")
    project.write("pyproject.toml", text + mapping)
    online(project, sys.executable, "-m", "venv", "venv")
    online(project, "venv/bin/python", "-m", "pip", "install", "-q", "-e", ".")
    assert list(project.root.glob("venv/lib/*/site-packages/__editable__*finder.py"))
    project.write(".gitignore", "*.egg-info/\nvenv/\n")


def with_uv(project):
    text = PYPROJECT.format(requires="hatchling", backend="hatchling.build")
    project.write("pyproject.toml", text)
    online(project, tools.pypi("uv") / "bin/uv", "sync", "--python", sys.executable)


def with_poetry(project):
    text = PYPROJECT.format(requires="poetry-core", backend="poetry.core.masonry.api")
    project.write("pyproject.toml", text)
    poetry = tools.pypi("poetry") / "bin"
    home = {"HOME": project.env["HOME"], "POETRY_KEYRING_ENABLED": "false"}
    online(project, poetry / "poetry", "env", "use", sys.executable, **home)
    online(project, poetry / "poetry", "install", **home)
    assert not (project.root / ".venv").exists()


@pytest.mark.parametrize("install", [with_pip, with_uv, with_poetry])
def test_gates_find_the_environment_and_a_worktree_tests_its_own_code(project, install):
    project.write_all(SHOP)
    install(project)
    agent = Agent(project)
    assert list(agent.gates) == ["lint", "types", "tests"]
    assert agent.edit("src/shop/prices.py", "sum(prices)", "sum(price)") == []
    only(agent.check("lint", "types"), "src/shop/prices.py", 2, "F821", "name-defined")
    project.git("restore", ".")

    project.git("worktree", "add", "-q", "--detach", "../linked tree")
    linked = project.at("../linked tree")
    agent.enter(linked)
    assert agent.edit("src/shop/prices.py", "sum(prices)", "max(prices)") == []
    only(agent.stop(), "tests/test_prices.py", 5, "2 == 3")
    (linked.root / "src/shop/prices.py").unlink()
    assert linked.rapid("check", "--gate", "tests").code == 1
    assert project.rapid("check").code == 0


def test_click_with_hundreds_of_old_findings(project):
    source = ("--no-deps", "--no-binary", ":all:", "click==8.3.0")
    online(project, sys.executable, "-m", "pip", "download", "-q", *source)
    unpack(project, project.root / "click-8.3.0.tar.gz")
    project.replace("pyproject.toml", '"B",  #', '"D",\n    "B",  #')
    uv = tools.pypi("uv") / "bin/uv"
    online(project, uv, "venv", "--python", sys.executable)
    online(project, uv, "pip", "install", "-e", ".", "ruff", "mypy", "pytest<9")
    use(project, tools.require("less").parent)
    agent = Agent(project)
    assert agent.gates["lint"]["known"] > 300

    path, start = "src/click/utils.py", "def _posixify(name: str) -> str:\n"
    assert agent.edit(path, start, f"# Every old finding moves down a line.\n{start}") == []
    assert agent.edit(path, start, f"{start}    size: int = name\n") == []
    found = [each for each in agent.stop() if "test_echo_via_pager" not in each[2]]  # It is flaky.
    only(found, path, agent.line_of(path, "size: int = name"), "F841", "assignment")
    assert agent.edit(path, "    size: int = name\n", "") == []

    # One more of a finding that the file already has several of, word for word.
    found = agent.edit(path, start, f"def added() -> None:\n    pass\n\n\n{start}")
    only(found, path, agent.line_of(path, "def added"), "D103")
    assert agent.edit(path, "def added() -> None:\n    pass\n\n\n", "") == []

    assert agent.edit("src/click/formatting.py", "max(widths.get(idx, 0),", "max(0,") == []
    assert {place[0].partition("/")[0] for place in agent.stop()} == {"tests"}


def test_gates_have_the_flags_of_the_ci_and_its_other_steps_never_run(project):
    use(project, tools.pypi("ruff", "mypy") / "bin")
    makefile = (
        "check: stamp\n\truff check --fix --select F,T20 src\n\tmypy --strict src\n"
        "stamp:\n\ttouch was-run\n\tpython3 check_links.py\n"
    )
    workflow = "on: push\njobs: {a: {steps: [{run: make check}, {run: twine upload dist/a}]}}\n"
    files = {"Makefile": makefile, ".github/workflows/ci.yml": workflow, "pyproject.toml": ""}
    project.write_all({path: text for path, text in SHOP.items() if "tests/" not in path} | files)
    project.write("check_links.py", "open('was-run', 'w')\n")
    said = project.rapid("init", "--dry-run").text
    assert "It publishes or deploys: twine upload" in said
    assert 'command = "python3 check_links.py"\n    enabled = false' in said
    agent = Agent(project)
    path = "src/shop/prices.py"
    only(agent.edit(path, "    return", "    print(1)\n    return"), path, 2, "T201")
    assert agent.edit(path, "list[int]) -> int:\n    print(1)\n", "list[int]):\n") == []
    only(agent.stop(), path, 1, "no-untyped-def")
    assert not (project.root / "was-run").exists()
