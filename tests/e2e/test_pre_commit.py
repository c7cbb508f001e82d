"""The recipes of docs/ci.md, taken from the page and run with real pre-commit and prek."""

import os
import re
import sys

import pytest

from tests.e2e import tools
from tests.e2e.first_minutes import CHECKOUT, online, source_repository, use, without_our_tools
from tests.support.claude import CLEAN, LINT, UNUSED_IMPORT

RECIPES = re.findall(r"(?s)```\w+\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text())


def recipe(containing):
    return next(text for text in RECIPES if containing in text)


@pytest.fixture
def shop(project, tmp_path):
    """Its linter is only in its own environment, and it has one known finding."""
    without_our_tools(project, tmp_path)
    project.write_all({"rapid.toml": LINT, "old.py": UNUSED_IMPORT, ".gitignore": ".venv\n"})
    (project.root / ".venv").symlink_to(tools.pypi("ruff"))
    assert project.rapid("baseline").code == 0
    project.commit()
    return project


def refuses_only_the_bad_commit(shop):
    shop.write("new.py", UNUSED_IMPORT)
    shop.git("add", "-A")
    refused = shop.run("git", "commit", "-m", "Bad")
    assert refused.code == 1
    assert "new.py:2:8 F401" in refused.text
    assert "old.py" not in refused.text
    shop.write("new.py", CLEAN)
    shop.git("commit", "-a", "-m", "Good")


@pytest.mark.parametrize("version", ["2.17.0", "3.0.0"])
def test_older_pre_commit_accepts_the_manifest(project, version):
    program = tools.pypi(f"pre-commit=={version}", "setuptools<80") / "bin/pre-commit"
    manifest = str(CHECKOUT / ".pre-commit-hooks.yaml")
    command = (
        [str(program), "validate-manifest"] if version > "3" else [f"{program}-validate-manifest"]
    )
    assert project.run(*command, manifest).code == 0


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
@pytest.mark.parametrize("repo", ["RAPID_GIT_URL", "local"])
def test_a_hook_runner(shop, tmp_path, runner, repo):
    use(shop, tools.pypi("pre-commit", "prek") / "bin", tools.pypi("uv") / "bin")
    use(shop, os.path.dirname(os.path.realpath(sys.executable)))
    config = recipe(f"repo: {repo}")
    if repo != "local":
        (tmp_path / "bin/rapid").unlink()
        source = source_repository(shop.at(tmp_path / "rapid"))
        config = config.replace(repo, str(source.root))
        config = config.replace("RAPID_COMMIT", source.git("rev-parse", "HEAD"))
    shop.write(".pre-commit-config.yaml", config)
    homes = {"PRE_COMMIT_HOME": str(tmp_path / "store"), "PREK_HOME": str(tmp_path / "store")}
    shop.env |= homes
    shop.commit()
    online(shop, runner, "install", "--install-hooks", **homes)
    refuses_only_the_bad_commit(shop)
    if repo != "local":  # Without a .venv, `python` is the person's, not that of Rapid's own copy.
        (shop.root / ".venv").unlink()
        code = "import sys; sys.exit(sys.prefix != sys.base_prefix)"
        shop.write("rapid.toml", f'[gates.python]\ncommand = ["python3", "-c", "{code}"]\n')
        shop.git("commit", "-a", "-m", "With the system's Python")


def test_a_plain_git_hook(shop):
    assert shop.run("sh", "-c", recipe("--git-path")).code == 0
    refuses_only_the_bad_commit(shop)


def test_the_ci_recipe(shop, tmp_path):
    (tmp_path / "bin/rapid").unlink()
    use(shop, tools.pypi("pipx") / "bin")
    source = source_repository(shop.at(tmp_path / "rapid"))
    script = recipe("pipx install").replace("RAPID_GIT_URL", source.root.as_uri())
    script = script.replace("RAPID_COMMIT", source.git("rev-parse", "HEAD"))
    places = {"PIPX_HOME": str(tmp_path / "pipx"), "PIPX_BIN_DIR": str(tmp_path / "bin")}
    assert "1 known" in online(shop, "sh", "-ec", script, **places)
    shop.write("new.py", UNUSED_IMPORT)
    assert shop.run("rapid", "check", "--signoff").code == 1
