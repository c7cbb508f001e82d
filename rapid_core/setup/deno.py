"""Deno projects. Their gates use only the modules that Deno has cached."""

import re
from dataclasses import replace
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.setup.tool import Tool, globs_below

MANIFESTS = ("deno.json", "deno.jsonc")
_SUFFIX = "{ts,tsx,mts,js,jsx,mjs}"
_SOURCES = (f"**/*.{_SUFFIX}",)
_SETTINGS = ("**/deno.{json,jsonc}",)
_TYPESCRIPT = re.compile(r"\.[cm]?tsx?$")
_FETCHES = r"--watch.*|-r|--reload|--frozen|--lock-write|--cached-only"
_TAKES_A_VALUE = r"-c|--(?:cert|import-map|location|filter|ext|env-file)"
# Unused, then a name, export, module or member that is not there yet.
_HALF_WRITTEN = (
    *("TS6133", "TS6192", "TS6196", "TS2304", "TS2552"),
    *("TS2305", "TS2459", "TS2614", "TS2724", "TS2307", "TS2339", "TS2551"),
)


def detect(files: ProjectFiles) -> Stack | None:
    if not any(name in files for name in MANIFESTS):
        return None
    # A Node package may have a deno.json only to be published, so there its CI decides.
    is_deno = "package.json" not in files or "deno.lock" in files
    gates = choose_gates(files, TOOLS, _implied(files) if is_deno else ())
    install = "Install Deno, and have it fetch the project's modules with `deno check .`"
    # Deno's linter and formatter would check an agent's worktrees, unless git ignores them.
    worktrees = [f"/{folder}/worktrees/" for folder in files.agent_folders]
    return Stack("Deno", "", install, gates, worktrees) if gates else None


def _implied(files: ProjectFiles) -> list[list[str]]:
    commands = [["deno", "lint"], ["deno", "check"]]
    if "fmt" in _settings(files):
        commands.append(["deno", "fmt"])
    if files.matching("*[._/]test.[jtm]*", "test.[jtm]*", "*__tests__/*"):
        commands.append(["deno", "test"])
    return commands


def _settings(files: ProjectFiles) -> dict[str, Any]:
    return package_json.parse(files.read(MANIFESTS[0]) or files.read(MANIFESTS[1]))


def _paths(value: object) -> list[str]:
    """The strings of a setting, which is one of them, a list or a table."""
    values = list(value.values()) if isinstance(value, dict) else value
    return [v for v in (values if isinstance(values, list) else [values]) if isinstance(v, str)]


def _offline(gate: Proposal, files: ProjectFiles) -> Proposal:
    lock = "--frozen" if files.nearby("deno.lock") else "--no-lock"
    flags = ["--cached-only", *([] if "--no-lock" in gate.command else [lock])]
    return replace(gate, command=[*gate.command[:2], *flags, *gate.command[2:]])


def _lint(gate: Proposal, files: ProjectFiles) -> Proposal:
    """A file that is named is checked even if `include` leaves it out."""
    included = _paths(table(_settings(files), "lint").get("include"))
    if tuple(gate.match) != _SOURCES or not included:
        return gate
    return replace(gate, match=globs_below(included, _SOURCES, files))


def _types(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """`deno check` cannot be kept from downloading, and these commands check the same.

    `deno test` leaves out what the tests' settings exclude, but only it can check documentation.
    """
    words = gate.command[2:]
    named = [word for word in words if "*" in word or files.exists(word)]
    targets = [glob for word in named for glob in _modules_in(word, files)]
    if not named:
        exported = [p for p in _paths(_settings(files).get("exports")) if _TYPESCRIPT.search(p)]
        targets = list(dict.fromkeys(exported)) or _modules_in(".", files)
    checker = "test" if "--doc" in words else "bench"
    command = ["deno", checker, "--no-run", *(w for w in words if w not in named), *targets]
    about = "Types. This runs nothing, and unlike `deno check` it can be kept from downloading."
    typed = replace(gate, about=about, command=command, on_edit=False, background=True)
    return replace(_offline(typed, files), defer=_HALF_WRITTEN, confine=False) if targets else None


def _modules_in(place: str, files: ProjectFiles) -> list[str]:
    """Globs of a folder's TypeScript. In a folder that is named, Deno would take only tests."""
    if "*" in place or place.removeprefix("./") in files:
        return [place]
    prefix = "" if place.strip("./") == "" else f"{place.removeprefix('./').rstrip('/')}/"
    globs = set()
    for path in files.matching(*(f"{prefix}[!.]*.{suffix}" for suffix in ("ts", "tsx", "mts"))):
        folder, below, _ = path.removeprefix(prefix).partition("/")
        globs.add(f"{prefix}{f'{folder}/**/' if below else ''}*.{path.rpartition('.')[2]}")
    return sorted(globs)


def _without_worktrees(gate: Proposal, files: ProjectFiles) -> Proposal:
    """`--ignore` replaces what the settings exclude, so it repeats those."""
    settings, given = _settings(files), [w for w in gate.command if w.startswith("--ignore=")]
    ignored = [word.removeprefix("--ignore=") for word in given] or [
        path for part in (settings, table(settings, "test")) for path in _paths(part.get("exclude"))
    ]
    # The option has no exceptions, and splits a glob at its commas.
    if not files.agent_folders or (not given and re.search("[!,]", "".join(ignored))):
        return gate
    rest = [word for word in gate.command[2:] if word not in given]
    option = f"--ignore={','.join([*ignored, *files.agent_folders])}"
    return replace(gate, command=[*gate.command[:2], option, *rest])


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    gate = _without_worktrees(_offline(gate, files), files)
    if "--" in gate.command:  # What follows is for the tests themselves.
        return gate
    named = _TEST.find_targets(gate.command, files)
    options = [word for index, word in enumerate(gate.command) if index not in named]
    match = globs_below(list(named.values()), [f"**/{{*_,*.,}}test.{_SUFFIX}"], files)
    return replace(gate, suite_files=SuiteFiles(match, [*options, "--permit-no-files", "{paths}"]))


_TEST = Tool(
    "deno test",
    "tests",
    drop=rf"{_FETCHES}|--(?:coverage[\w-]*|clean|fail-fast|shuffle|update)|-u",
    drop_options=r"--junit-path|--reporter",
    refuse=r"--no-run",
    takes_value=_TAKES_A_VALUE,
    expands_globs=True,
    builds=True,
    adjust=_tests,
)
TOOLS = (
    Tool(
        "deno lint",
        "lint",
        drop=r"--fix|--watch.*|--json|--compact",
        refuse=r"--rules",
        takes_value=_TAKES_A_VALUE,
        expands_globs=True,
        match=_SOURCES,
        full=_SETTINGS,
        narrow=("--permit-no-files",),
        defer=("no-unused-*", "no-undef", "verbatim-module-syntax", "prefer-const", "require-*"),
        adjust=_lint,
    ),
    Tool(
        "deno check",
        "types",
        drop=rf"{_FETCHES}|--all",
        refuse=r"--doc-only|--check-js",
        takes_value=_TAKES_A_VALUE,
        expands_globs=True,
        match=_SOURCES,
        full=_SETTINGS,
        builds=True,
        adjust=_types,
    ),
    Tool(
        "deno fmt",
        "format",
        drop=r"--watch.*|--fail-fast",
        add=("--check",),
        takes_value=_TAKES_A_VALUE,
        expands_globs=True,
        only_reads=True,
    ),
    _TEST,
)
