import base64
import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from rapid_core.config.models import Gate
from rapid_core.gates.environment import dependency_folders, gate_environment
from rapid_core.workspace.project import find_project

pytestmark = pytest.mark.usefixtures("in_process")


def environment(project, command="tool", **gate):
    if not (project.root / "rapid.toml").exists():
        project.write("rapid.toml", "")
    return gate_environment(find_project(project.root), Gate(command=command, **gate))


def found(project, program="tool"):
    located = shutil.which(program, path=environment(project, program)["PATH"])
    return located and Path(located)


def tool(project, path, script=""):
    file = project.write(path, f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


def python_tool(project, folder):
    project.write(f"{folder}/pyvenv.cfg", "")
    return tool(project, f"{folder}/bin/tool")


def worktree(project, path):
    project.write_all({"rapid.toml": "", ".gitignore": ".venv\nnode_modules\n"})
    project.commit()
    project.git("worktree", "add", "-q", "--detach", path)
    return project.at((project.root / path).resolve())


@pytest.mark.parametrize("name", [".venv", "venv", "env"])
def test_a_virtual_environment_is_as_if_activated(project, name, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", "/elsewhere")
    program = python_tool(project, name)
    assert found(project) == program
    assert environment(project)["VIRTUAL_ENV"] == str(project.root / name)


def test_the_nearest_tool_wins_up_to_the_repositorys_root(project):
    api = project.at("apps/api")
    tool(project, "../node_modules/.bin/tool")
    assert found(api) is None
    for path in ("node_modules/.bin/tool", "apps/api/node_modules/.bin/tool"):
        program = tool(project, path)
        assert found(api) == program
    assert dependency_folders(find_project(api.root)) == [
        api.root / "node_modules",
        project.root / "node_modules",
    ]


def test_uvs_variable_names_the_environment(project, monkeypatch):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "envs/dev")
    project.write("uv.lock", "")
    python_tool(project, ".venv")
    program = python_tool(project, "envs/dev")
    assert found(project) == program


def test_poetrys_environment_is_the_one_in_use_for_this_folder(project, tmp_path):
    home = project.at(tmp_path / "envs")
    project.write_all({"pyproject.toml": "", "poetry.toml": f'virtualenvs.path = "{home.root}"'})
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(project.root)).digest()).decode()[:8]
    program = python_tool(home, f"shop-{digest}-py3.11")
    python_tool(home, f"shop-{digest}-py3.12")
    python_tool(home, "shop-AAAAAAAA-py3.13")
    home.write("envs.toml", f'[shop-{digest}]\nminor = "3.11"\n')
    assert found(project) == program


def test_a_wrapper_is_found_by_name_and_its_neighbours_shadow_nothing(project):
    wrapper, _ = tool(project, "gradlew"), tool(project, "git")
    module = project.at("module")
    assert found(module, "gradlew") == wrapper
    assert shutil.which("git", path=environment(module, "gradlew")["PATH"]) == shutil.which("git")


def test_gits_locating_variables_are_dropped_and_the_gates_own_come_last(project, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index.lock")
    monkeypatch.setenv("KEPT", "yes")
    env = environment(project, env={"LANG": "C"})
    assert ("GIT_INDEX_FILE" in env, env["KEPT"], env["LANG"]) == (False, "yes", "C")


FINDER = """\
import importlib.machinery, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.machinery.PathFinder.find_spec(name, [{source!r}])
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("kind", ["path", "finder"])
@pytest.mark.parametrize("place", ["../linked", ".claude/worktrees/linked"])
def test_a_worktree_borrows_packages_but_never_the_main_checkouts_code(project, kind, place):
    project.write("src/shop.py", "")
    linked = worktree(project, place)
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    site = project.at(next(project.root.glob(".venv/lib/*/site-packages")))
    source = str(project.root / "src")
    site.write_all(
        {"library.py": "", "shop.pth": source}
        if kind == "path"
        else {
            "library.py": "",
            "shop.pth": "import __editable___finder",
            "__editable___finder.py": FINDER.format(source=source),
        }
    )
    script = "import library, shop; print(shop.__file__)"
    project.write(".venv/bin/tool", f"#!{project.root}/.venv/bin/python\n{script}").chmod(0o755)

    def imported(*argv):
        return linked.run(*argv, env=environment(linked))

    assert imported("tool").out.strip() == str(linked.root / "src/shop.py")
    assert imported("python", "-c", script).out.strip() == str(linked.root / "src/shop.py")
    (linked.root / "src/shop.py").unlink()
    assert "No module named 'shop'" in imported("tool").err
    own = python_tool(linked, ".venv")
    assert found(linked) == own


def test_pythonpath_follows_into_the_worktree(project, monkeypatch):
    linked = worktree(project, "../linked")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([f"{project.root}/src", "/opt/lib", "lib"]))
    entries = environment(linked)["PYTHONPATH"].split(os.pathsep)
    assert entries == [f"{linked.root}/src", "/opt/lib", "lib"]


def test_without_any_environment_a_worktrees_sources_come_first(project):
    project.write_all({"pyproject.toml": "", "src/shop.py": ""})
    linked = worktree(project, "../linked")
    assert environment(linked)["PYTHONPATH"] == str(linked.root / "src")
    assert "PYTHONPATH" not in environment(project)


def test_node_packages_are_lent_only_where_node_would_load_the_right_code(project):
    inside, outside = worktree(project, ".claude/worktrees/a"), worktree(project, "../b")
    program = tool(project, "node_modules/.bin/tool")
    inside.write("node_modules/.vite/results.json", "")
    assert (found(inside), found(outside)) == (program, None)
    project.write("packages/ui/index.js", "")
    (project.root / "node_modules/@shop").mkdir()
    (project.root / "node_modules/@shop/ui").symlink_to("../../packages/ui")
    assert found(inside) is None


def test_yarn_is_asked_once_for_its_plug_n_play_tools(project, monkeypatch):
    listing = """echo asked >> log; echo '{"name": "tool"}'"""
    yarn = tool(project, "../bin/yarn", f'if [ "$1" = bin ]; then {listing}; else echo "$@"; fi')
    monkeypatch.setenv("PATH", f"{yarn.parent}{os.pathsep}{os.environ['PATH']}")
    project.write(".pnp.cjs", "")
    assert project.run(found(project), "a b").out == "run --binaries-only tool a b\n"
    assert found(project, "other") is None
    assert project.read("log") == "asked\n"


def hook_tool(project, monkeypatch, runner, name, revision):
    """A tool as pre-commit 4 or prek 0.6 installs it, for a project that pins v2."""
    hook = {"id": f"{name}-fix", "additional_dependencies": ["b", "a"]}
    config = {"repos": [{"repo": "there", "rev": "v2", "hooks": [hook]}]}
    project.write(".pre-commit-config.yaml", json.dumps(config))
    for variable in ("PRE_COMMIT_HOME", "PREK_HOME"):
        monkeypatch.setenv(variable, str(project.root / "cache"))
    if runner == "prek":
        mark = {"repo": {"url": "there", "rev": revision}, "dependencies": ["b", "a"]}
        project.write("cache/hooks/env/.prek-hook.json", json.dumps(mark))
    else:
        clone = project.write("cache/hooks/env/.install_state_v1", "").parents[1]
        with contextlib.closing(sqlite3.connect(project.root / "cache/db.db")) as db, db:
            db.execute("CREATE TABLE repos (repo, ref, path)")
            db.execute("INSERT INTO repos VALUES ('there:b,a', ?, ?)", (revision, str(clone)))
    return tool(project, f"cache/hooks/env/bin/{name}")


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
@pytest.mark.parametrize(
    ("name", "revision", "is_found"),
    [("tool", "v2", True), ("tool", "v1", False), ("zuban", "v2", False)],
)
def test_a_hooks_tool_is_found_if_pinned_and_in_no_need_of_packages(
    project, monkeypatch, runner, name, revision, is_found
):
    program = hook_tool(project, monkeypatch, runner, name, revision)
    assert found(project.at("below"), name) == (program if is_found else None)


def test_a_hook_lends_only_its_own_tool_and_only_if_there_is_no_other(project, monkeypatch):
    lent = hook_tool(project, monkeypatch, "prek", "tool", "v2")
    tool(project, "cache/hooks/env/bin/other")
    assert found(project, "other") is None
    assert environment(project, "sh -c 'tool *'")["PATH"].endswith(str(lent.parent))
    own = python_tool(project, ".venv")
    assert found(project) == own
