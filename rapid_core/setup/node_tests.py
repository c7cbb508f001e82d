"""The test runners of JavaScript and TypeScript projects.

Each is made to run once, to go on after a failure and to write a report.
"""

import re
from dataclasses import replace

from rapid_core.setup import package_json
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.tool import Tool

# With CI set, no runner watches for changes or writes a missing snapshot.
ENV = {"CI": "true"}
# Options such as `--coverageDirectory out` stay: they do nothing once coverage is off.
_UNWANTED = (
    r"--(?:watch(?:All)?|coverage(?:\.enabled)?|collectCoverage|ui|run|update[\w-]*|ci|json|bail"
    r"|colors?|fail-fast|check-coverage|changed|onlyChanged)|-[uwb]"
)
_ON_WORKERS = re.compile(
    r"m(?:ax|in)-?[wW]orkers|max(?:Threads|Forks)|single(?:Thread|Fork)|file-?[pP]arallelism|isolate"
    r"|runInBand|poolOptions|sequence|projects|workspace|mergeConfig|preset|\s-[iwc]\b|--config"
    r"|[\"']\.\.?/[^\"']*(?:config|base|shared)"
)
_NODE_OPTION = r"(?:(?:-r|--(?:conditions|import|require|(?:experimental-)?loader)) \S+|-\S+)"
# A program of the project's own whose name says that it holds or runs the tests.
_TEST_FILE = (
    r"(?:\./)?(?:(?:\S+/)?(?:run-?)?tests?|tests?/(?:index|run|all|\S*[.-]test))(?:\.[cm]?[jt]sx?)?"
)


def _vitest(gate: Proposal, files: ProjectFiles) -> Proposal:
    rest = list(gate.command[1:])
    rest = rest[1:] if rest[:1] in (["run"], ["watch"], ["dev"]) else rest
    if not package_json.is_before(files, "vitest", 1, 1):  # To skip the agent's worktrees.
        rest += [word for folder in files.agent_folders for word in ("--exclude", f"{folder}/**")]
    return replace(gate, command=["vitest", "run", *rest, *_every_core(gate, files, "vitest", 2)])


def _jest(gate: Proposal, files: ProjectFiles) -> Proposal:
    option = "modulePathIgnorePatterns"  # As a flag, it would replace the project's own.
    skipped = [] if option in files.text("package.json", "jest.config.*") else files.agent_folders
    flags = [f"--{option}=<rootDir>/{folder}/" for folder in skipped]
    return replace(gate, command=[*gate.command, *flags, *_every_core(gate, files, "jest", 24)])


def _every_core(gate: Proposal, files: ProjectFiles, runner: str, since: int) -> list[str]:
    """These runners leave a core unused, so on two cores they run one file at a time."""
    settings = [
        *(step.text for step in gate.steps),
        files.text(f"{runner}.config.*", f"{runner}.workspace.*", "vite.config.*"),
        *files.nearby(f"{runner}.workspace.*"),
        str(package_json.parse(files.read("package.json")).get(runner)),
    ]
    can = (package_json.version_of(files, runner) or (0,)) >= (since,)
    return ["--maxWorkers=100%"] if can and not _ON_WORKERS.search(" ".join(settings)) else []


def _mocha(gate: Proposal, files: ProjectFiles) -> Proposal:
    if package_json.is_before(files, "mocha", 6):
        return gate
    report = ["--reporter=xunit", "--reporter-option=output={report}"]
    return replace(gate, command=[*gate.command, *report])


def _node(gate: Proposal, files: ProjectFiles) -> Proposal:
    report = ["--test-reporter=junit", "--test-reporter-destination={report}"]
    return replace(gate, command=["node", *report, *gate.command[1:]])


def _runner(name: str, pattern: str = "", add: tuple[str, ...] = ()) -> Tool:
    """A runner whose log is read."""
    refuse = "init|repl|report|--snapshot"
    options = "-R|--(?:reporter|lines|branches|functions|statements|coverage-[\\w-]+)"
    return Tool(
        name,
        "tests",
        pattern=pattern,
        drop=_UNWANTED,
        drop_options=options,
        refuse=refuse,
        add=add,
        env=ENV,
    )


RUNNERS = (
    Tool(
        "vitest",
        "tests",
        drop=_UNWANTED,
        drop_options=r"--(?:reporter|outputFile[.\w]*|shard)",
        refuse="bench|list|init|related|typecheck|--merge-reports",
        add=["--reporter=junit", "--outputFile={report}"],
        takes_value="-[crt]",
        env=ENV,
        adjust=_vitest,
    ),
    Tool(
        "jest",
        "tests",
        drop=f"{_UNWANTED}|--testLocationInResults",
        drop_options="--(?:outputFile|shard|reporters|changedSince)",
        refuse="--(?:init|listTests|showConfig|clearCache)",
        add=["--ci", "--json", "--testLocationInResults", "--outputFile={report}"],
        takes_value="-[ct]",
        env=ENV,
        adjust=_jest,
    ),
    Tool(
        "mocha",
        "tests",
        drop="-[wb]|--(?:watch|bail|colors?)",
        drop_options="-[RO]|--reporter(?:-options?)?",
        takes_value="-r|--opts",
        expands_globs=True,
        env=ENV,
        adjust=_mocha,
    ),
    Tool(
        "bun test",
        "tests",
        drop=_UNWANTED,
        drop_options="--reporter(?:-outfile)?",
        add=["--reporter=junit", "--reporter-outfile={report}"],
        env=ENV,
    ),
    Tool(
        "node --test",
        "tests",
        pattern=r"node (?:\S+ )*?--test",
        drop=r"--(?:watch|test-update-snapshots|experimental-test-coverage|test-coverage-[\w-]+)",
        drop_options="--test-(?:reporter(?:-destination)?|shard)",
        takes_value="-r|--loader",
        env=ENV,
        adjust=_node,
    ),
    *map(
        _runner,
        ("ava", "tap", "tape", "uvu", "jasmine", "borp", "bnt", "qunit", "lab", "tsx --test"),
    ),
    *map(_runner, ("react-scripts test", "craco test", "vue-cli-service test:unit")),
    *map(_runner, ("ts-mocha", "rstest run", "hardhat test", "jasmine-node", "nodeunit", "poku")),
    replace(_runner("cucumber-js"), gate="cucumber", drop=f"{_UNWANTED}|--publish"),
    _runner("ng test", add=("--watch=false",)),
    _runner("node tests", rf"(?:node|tsx|ts-node) (?:{_NODE_OPTION} )*{_TEST_FILE}"),
)
