"""Deno projects. Their gates use only the modules that Deno has cached."""

import re
from dataclasses import replace

from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.setup.tool import Tool, globs_below

MANIFESTS = ("deno.json", "deno.jsonc")
_SUFFIX = "{ts,tsx,mts,js,jsx,mjs}"
_SOURCES = (f"**/*.{_SUFFIX}",)
_SETTINGS = ("**/deno.{json,jsonc}",)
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
    return Stack("Deno", "", install, gates) if gates else None


def _implied(files: ProjectFiles) -> list[list[str]]:
    commands = [["deno", "lint"], ["deno", "check"]]
    if _section(files, "fmt"):
        commands.append(["deno", "fmt"])
    if files.matching("*[._/]test.[jtm]*", "test.[jtm]*", "*__tests__/*"):
        commands.append(["deno", "test"])
    return commands


def _section(files: ProjectFiles, key: str) -> str:
    """The text of a setting's value. The file may have comments, so it is not read as JSON."""
    text = "".join(map(files.read, MANIFESTS))
    value = re.search(rf'"{key}"\s*:\s*(\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|"\.[^"]*")', text)
    return value[1] if value else ""


def _offline(gate: Proposal, files: ProjectFiles) -> Proposal:
    lock = "--frozen" if files.nearby("deno.lock") else "--no-lock"
    flags = ["--cached-only", *([] if "--no-lock" in gate.command else [lock])]
    return replace(gate, command=[*gate.command[:2], *flags, *gate.command[2:]])


def _lint(gate: Proposal, files: ProjectFiles) -> Proposal:
    """A file that is named is checked even if `include` leaves it out."""
    settings = re.sub(r'"rules"\s*:\s*\{[^}]*\}', "", _section(files, "lint"))
    included = re.findall(r'"([^"]+)"', "".join(re.findall(r'"include"\s*:\s*\[[^]]*', settings)))
    if tuple(gate.match) != _SOURCES or not included[1:]:
        return gate
    return replace(gate, match=globs_below(included[1:], _SOURCES, files))


def _types(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """`deno check` cannot be kept from downloading, and these commands check the same.

    `deno test` leaves out what the tests' settings exclude, but only it can check documentation.
    """
    words = gate.command[2:]
    named = [word for word in words if "*" in word or files.exists(word)]
    targets = [glob for word in named for glob in _modules_in(word, files)]
    if not named:
        exported = re.findall(r'"(\./[^"]+\.[cm]?tsx?)"', _section(files, "exports"))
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


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    gate = _offline(gate, files)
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
