"""The type checkers of TypeScript projects."""

import posixpath
import re
from dataclasses import replace
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.automation.documents import as_texts
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles, join, table
from rapid_core.setup.proposal import ABOUT_TYPES, Proposal
from rapid_core.setup.tool import Tool

SOURCES = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro}"
COMPILERS = ("tsc", "vue-tsc", "tsgo")
_OUTPUTS = frozenset(("noEmit", "outDir", "outFile", "declarationDir"))
# Unused, then a name, export, module or member that is not there yet.
_DEFERRED = (
    *("TS6133", "TS6138", "TS6192", "TS6196", "TS6198", "TS6199", "TS2304", "TS2552"),
    *("TS2305", "TS2459", "TS2614", "TS2724", "TS2307", "TS2339", "TS2551"),
)


def emits(step: Step, files: ProjectFiles) -> bool:
    """Whether a step is the compiler, run for its output."""
    is_quiet = "--noEmit" in step.words or _never_emit(files, [_settings_file(step)])
    return step.words[0] in COMPILERS and not is_quiet


def _as_check(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    step = gate.steps[0] if gate.steps else Step(tuple(gate.command))
    # Not by a folder's name, or by a list of tasks that has a build among them.
    calls = (each.partition(": ")[2] for each in step.via[-2:])
    tasks = " ".join(call for call in calls if not re.search("check|lint|test", call))
    is_for_build = re.search(r"build|compile|prepa|bundle|dist", tasks)
    if is_for_build and emits(step, files) and "tsconfig.json" in files:
        return None  # A build has a project for each format, and mostly leaves the tests out.
    words, settings = list(gate.command), _settings_file(step)
    if settings not in files and not re.search(r"-p|-b|\.[cm]?tsx?\b", step.text):
        return None
    if settings not in files and re.match("(?:dist|build|lib|out)/", settings):
        return None  # Only a build makes it.
    referenced = _referenced(files, settings)
    has_sources = _tsconfig(files, settings).get("files") != []
    built = [*referenced, *([settings] if has_sources else [])]
    # A project that another refers to must emit its declarations, and before 5.6 every one does.
    must_emit = not _never_emit(files, built) and (
        package_json.is_before(files, "typescript", 5, 6)
        or any(_references(files, path) for path in built)
    )
    litters = must_emit and not all(_OUTPUTS & set(_options(files, path)) for path in built)
    is_named = bool({"-p", "--project", "-b", "--build"} & set(words))
    if referenced and not is_named and not (litters and has_sources):
        words.insert(1, "--build")  # Without it, tsc checks none of the referenced projects.
    is_build = bool({"-b", "--build"} & set(words))
    quiet = [] if is_build and (must_emit or _never_emit(files, built)) else ["--noEmit"]
    command = [*words, *quiet, *_incremental(files, words, settings), "--pretty", "false"]
    gate = replace(gate, about=ABOUT_TYPES.format("TypeScript"), command=command, builds=is_build)
    remark = "Off, because it would write beside the sources. Give each project an `outDir`."
    return replace(gate, enabled=False, remark=remark) if is_build and litters else gate


def _settings_file(step: Step) -> str:
    path = "".join(step.option("-p", "--project", "-b", "--build")[:1])
    return (
        join(".", path)
        if path.endswith(".json")
        else join(path.partition("--")[0], "tsconfig.json")
    )


def _incremental(files: ProjectFiles, words: list[str], settings: str) -> list[str]:
    """The options that have tsc check only what changed, as it can without output since 4.0."""
    has_its_own = re.search(
        r"incremental|composite|tsBuildInfoFile| -b\b|--build",
        " ".join([*words, files.text("tsconfig*.json"), files.read(settings)]),
    )
    version = package_json.version_of(files, "typescript")
    if has_its_own or words[0] != "tsc" or not version or version < (4, 0):
        return []
    name = re.sub(r"\W+", "-", settings.removesuffix(".json").replace("tsconfig", "tsc"))
    return ["--incremental", "--tsBuildInfoFile", f"node_modules/.cache/rapid/{name}.tsbuildinfo"]


def _tsconfig(files: ProjectFiles, path: str) -> dict[str, Any]:
    return package_json.parse(files.read(path))


def _references(files: ProjectFiles, path: str) -> list[str]:
    listed = _tsconfig(files, path).get("references")
    named = [str(table(each).get("path")) for each in listed] if isinstance(listed, list) else []
    names = (name if name.endswith(".json") else f"{name}/tsconfig.json" for name in named)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names]


def _referenced(files: ProjectFiles, path: str) -> list[str]:
    """The projects that it refers to, also through others."""
    found = [path]
    for each in found:
        found += [other for other in dict.fromkeys(_references(files, each)) if other not in found]
    return found[1:]


def _options(files: ProjectFiles, path: str, depth: int = 0) -> dict[str, Any]:
    """The compiler options that are on, with those of the project's files that it extends."""
    settings = _tsconfig(files, path)
    options: dict[str, Any] = {}
    for name in as_texts(settings.get("extends")) if depth < 5 else ():
        base = join(posixpath.dirname(path), f"{name.removesuffix('.json')}.json")
        options |= _options(files, base, depth + 1)
    return {k: v for k, v in (options | table(settings, "compilerOptions")).items() if v}


def _never_emit(files: ProjectFiles, paths: list[str]) -> bool:
    return bool(paths) and all("noEmit" in _options(files, path) for path in paths)


TOOLS = (
    *(
        Tool(
            name,
            "types",
            drop="-w|--(?:watch|pretty|noEmit|emitDeclarationOnly|verbose|force|listFiles)",
            refuse="-v|--(?:init|clean|showConfig)",
            takes_value="-p|--(?:outDir|rootDir|declarationDir|tsBuildInfoFile|types|typeRoots)",
            match=[f"**/{SOURCES}"],
            full=["**/tsconfig*.json"],
            defer=_DEFERRED,
            adjust=_as_check,
        )
        for name in COMPILERS
    ),
    Tool("svelte-check", "types", drop="--watch", drop_options="--output"),
    Tool("astro check", "types", drop="--watch"),
    Tool("flow check", "types", gate="flow", pattern="flow(?: check|$)"),
    Tool("check-dts", "types", gate="check-dts"),
    Tool("tsd", "types", gate="tsd"),
    Tool("type-coverage", "types", gate="type-coverage", drop="--(?:cache|update[\\w-]*)"),
    Tool("tstyche", "types", gate="tstyche", drop="--watch|--failFast", refuse="--install|--fetch"),
)
