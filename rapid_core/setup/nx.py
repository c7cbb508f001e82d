"""An Nx workspace's tasks as package scripts, so that gates can run their tools without Nx.

Nx infers a project's tasks from its settings files, and the same files are read here.
"""

import json
import re
from dataclasses import replace
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.automation import project_steps
from rapid_core.setup.automation.documents import as_texts
from rapid_core.setup.automation.package_scripts import nx_targets
from rapid_core.setup.left_out import LeftOut
from rapid_core.setup.project_files import ProjectFiles, join, table
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.workspace import Workspace

# Nx's presets and ESLint rules load Nx itself, which would start a daemon that outlives the gate.
ENV = {"NX_DAEMON": "false", "NX_NO_CLOUD": "true"}
_INFERRED = (
    ("lint", "eslint .", r"eslint\.config\.\w+|\.eslintrc(?:\.\w+)?"),
    ("test", "jest --passWithNoTests", r"jest\.config\.\w+"),
    ("test", "vitest run --passWithNoTests", r"vitest\.config\.\w+"),
)
_BUILD_GRAPH = (
    'require("nx/src/devkit-exports").createProjectGraphAsync().then(() => process.exit())'
)


def with_inferred_scripts(files: ProjectFiles) -> ProjectFiles:
    """The files, with a package.json in each Nx project that has scripts for its tasks."""
    if "nx.json" not in files:
        return files
    workspace, texts = Workspace(files), dict(files.texts)
    for folder in workspace.members:
        if "Node" in workspace.packages[folder]:
            scripts = _scripts(workspace, folder)
            texts[f"{folder}/package.json"] = _with_scripts(workspace.package(folder), scripts)
    if re.search(r"nx format\b", files.automation() + files.text("package.json", ".circleci/*")):
        root = workspace.package(".")
        scripts = package_json.scripts(root) | {"format:check": _format_check(files)}
        texts["package.json"] = json.dumps(root | {"scripts": scripts})
    return replace(files, texts=texts)


def graph_gates(files: ProjectFiles) -> list[Proposal]:
    """Without a project graph, Nx's rule on module boundaries is skipped and ESLint passes."""
    settings = files.text("eslint.config.*", "eslint.base.config.*", ".eslintrc*")
    if "nx.json" not in files or "enforce-module-boundaries" not in settings:
        return []
    about = "Brings Nx's project graph up to date, for its ESLint rule on module boundaries."
    command = ["node", "-e", _BUILD_GRAPH]
    return [Proposal("nx-graph", about, command, parallel=False, builds=True, prepares=True)]


def left_out(files: ProjectFiles) -> list[LeftOut]:
    """The CI's targets that are neither a package's script nor a task whose tool is known."""
    steps = (step for step in project_steps(files) if step.in_ci and step.words[0] == "nx")
    targets = dict.fromkeys(target for step in steps for target in nx_targets(step))
    if not targets:
        return []
    workspace = Workspace(with_inferred_scripts(files))
    known = {"typecheck"}.union(
        *(package_json.scripts(workspace.package(m)) for m in workspace.members),
        as_texts(table(workspace.package("."), "nx").get("includedScripts")),
    )
    rest = [f"nx {target}" for target in targets if target not in known]
    return [LeftOut("Only Nx knows what it runs", rest)] if rest else []


def _format_check(files: ProjectFiles) -> str:
    """Nx leaves out what git ignores, such as tsc's output. Prettier does so only from 3.0."""
    is_old = package_json.is_before(files, "prettier", 3)
    ignored = files.read(".gitignore") if is_old else ""
    folders = re.findall(r"(?m)^(/?)(\.?[\w-]+(?:/[\w-]+)*)/?\r?$", ignored)
    skipped = (f" '!{'' if top else '**/'}{name}/**'" for top, name in folders)
    return f"prettier --check .{''.join(skipped)}"


def _scripts(workspace: Workspace, folder: str) -> dict[str, str]:
    files = workspace.files
    names = [path.removeprefix(f"{folder}/") for path in files.matching(f"{folder}/*")]
    scripts = {
        task: command
        for task, command, settings in _INFERRED
        if any(re.fullmatch(settings, name) for name in names)
    }
    vite = (files.read(join(folder, name)) for name in names if name.startswith("vite.config."))
    if any(re.search(r"\btest\s*:", text) for text in vite):
        scripts["test"] = _INFERRED[-1][1]
    for task, target in table(workspace.package(folder, "project.json"), "targets").items():
        options = table(target, "options")
        command = table(target).get("command") or options.get("command")
        if isinstance(command, str) and options.get("cwd") in (folder, "{projectRoot}"):
            scripts[task] = command
    return scripts


def _with_scripts(package: dict[str, Any], scripts: dict[str, str]) -> str:
    own = {
        n: text for n, text in package_json.scripts(package).items() if not text.startswith("nx ")
    }
    return json.dumps(package | {"scripts": scripts | own})
