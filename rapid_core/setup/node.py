"""JavaScript and TypeScript projects, whether managed by npm, pnpm, Yarn or Bun.

A tool is run as the project's script runs it, less any flag that rewrites files. It is started
directly, because a package manager in between costs 100 ms or more.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, ABOUT_TYPES, Proposal, Stack

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_NAMES = {"npm": "npm", "pnpm": "pnpm", "yarn": "Yarn", "bun": "Bun"}
_SOURCES = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro}"
_LINT_SCRIPTS = ("lint", "lint:check", "lint:js", "lint:eslint", "eslint", "check", "test")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "lint:types", "types")
_LINTS_TYPESCRIPT = re.compile(r"""@typescript-eslint/|["'](?:next|react-app)["'/]""")
_ESLINT_OPTIONS = (
    r"-c|--(?:config|ext|ignore-path|ignore-pattern|max-warnings|rule|rulesdir|parser|plugin|env"
    r"|parser-options|resolve-plugins-relative-to|global|flag|concurrency|suppressions-location"
    r"|report-unused-disable-directives-severity|report-unused-inline-configs)"
)
# Tools that no other command of a script depends on, so that each can be a gate of its own.
_CHECKERS = re.compile(
    r"biome|\w*lint(?:-cli2?)?|jshint|prettier|oxfmt|(?:semi|ts-)?standard|xo|tsd|tstyche|attw|knip"
)
# Options such as `--coverageDirectory out` stay: they do nothing once coverage is off.
_UNWANTED = r"--(?:watch(?:All)?|coverage(?:\.enabled)?|ui|run|update[\w-]*|ci|json)|-[uw]"


def detect(files: ProjectFiles) -> Stack | None:
    if "package.json" not in files:
        return None
    packages = [package_json.parse(files.read(path)) for path in files.nearby("package.json")]
    package = packages[0]
    declared = {name for each in packages for name in package_json.dependencies(each)}
    manager = _manager(files, packages)
    lint = list(_linter(files, package, declared))
    types = list(_type_checker(files, package, declared))
    gates = [
        *(lint or _script(files, package, manager, "lint", ["lint"])),
        *(types or _script(files, package, manager, "types", _TYPE_SCRIPTS)),
        *_formatter(files, package, declared),
    ]
    gates += _other_checkers(package, gates)
    gates += detect_tests(files, package, declared, manager)
    return Stack("Node", _NAMES[manager], f"Run `{manager} install`", gates, ["node_modules/"])


def _manager(files: ProjectFiles, packages: list[dict[str, Any]]) -> str:
    named = (str(package.get("packageManager")).partition("@")[0] for package in packages)
    locked = (_LOCK_FILES[posixpath.basename(path)] for path in files.nearby(*_LOCK_FILES))
    return next((manager for manager in (*named, *locked) if manager in _NAMES), "npm")


def _script(
    files: ProjectFiles, package: dict[str, Any], manager: str, gate: str, names: Sequence[str]
) -> list[Proposal]:
    """The project's own script, for a tool that Rapid doesn't know how to narrow."""
    for name in names:
        calls = package_json.script_commands(package, name)
        if len(calls) > 1 and all(map(_only_checks, calls)):
            continue  # As a chain, they would stop at an old failure.
        if {call.words[0] for call in calls} - {"prettier", "tsc"} and not package_json.may_rewrite(
            package, name, package_json.member_packages(files)
        ):
            about = f"The `{name}` script, at the end of a turn."
            return [Proposal(gate, about, [manager, "run", name])]
    return []


def _other_checkers(package: dict[str, Any], gates: Sequence[Proposal]) -> list[Proposal]:
    """A gate for each checker in the lint and test scripts that none of `gates` runs."""
    scripted = (gate.command[2] for gate in gates if gate.command[1:2] == ["run"])
    covered = {call.words[0] for n in scripted for call in package_json.script_commands(package, n)}
    covered |= {gate.command[0] for gate in gates}
    found: dict[str, Proposal] = {}
    for name in ("lint", *_TYPE_SCRIPTS, "test"):
        calls = package_json.script_commands(package, name)
        for call in () if any(call.words[0] == "cd" for call in calls) else calls:
            tool = call.words[0]
            if _only_checks(call) and tool not in covered and not call.rewrites:
                about = f"`{tool}`, from the `{name}` script, at the end of a turn."
                alike = sum(gate.partition("-")[0] == tool for gate in found)
                gate = f"{tool}-{alike + 1}" if alike else tool
                if all(each.command != call.argv for each in found.values()):
                    found[gate] = Proposal(gate, about, call.argv, env=call.env)
    return list(found.values())


def _linter(files: ProjectFiles, package: dict[str, Any], declared: set[str]) -> Iterator[Proposal]:
    if files.nearby("eslint.config.*", ".eslintrc*") or "eslintConfig" in package:
        yield _eslint(files, package)
    elif "@biomejs/biome" in declared:
        lint = ["biome", "lint", "--reporter=github", "--max-diagnostics=none"]
        yield Proposal(
            "lint",
            "Biome, on each edited file.",
            [*lint, "."],
            match=[f"**/{_SOURCES}"],
            full=["**/biome.{json,jsonc}"],
            partial_command=[*lint, "--no-errors-on-unmatched", "{paths}"],
        )
    elif "oxlint" in declared:
        words, env, _ = package_json.find_command(package, "oxlint", *_LINT_SCRIPTS)
        command = [
            *package_json.drop_flags(words, r"--fix[\w-]*", "-f|--format"),
            "--format",
            "unix",
        ]
        yield Proposal("lint", "Oxlint.", command, match=[f"**/{_SOURCES}"], env=env)


def _eslint(files: ProjectFiles, package: dict[str, Any]) -> Proposal:
    words, env, _ = package_json.find_command(package, "eslint", *_LINT_SCRIPTS)
    dropped = "-[fo]|--(?:format|output-file|fix-type|cache-location|cache-strategy)"
    words = package_json.drop_flags(words, "--fix|--fix-dry-run|--cache|--color", dropped)
    targets = package_json.drop_flags(words[1:], "-.*", _ESLINT_OPTIONS)
    options = [word for word in words if word not in targets]
    targets = targets or ["."]
    lint = [*options, "--format", "json", "--output-file", "{report}"]
    is_flat = bool(files.nearby("eslint.config.*"))
    globs = [_eslint_glob(files, target, options, is_flat) for target in targets]
    # ESLint reads no .gitignore, so it would walk into the agent's worktrees.
    walks_all = is_flat and any(re.match(r"\.?/?$|(?:\./)?\*\*", target) for target in targets)
    skipped = files.agent_folders if walks_all else []
    ignoring = [word for folder in skipped for word in ("--ignore-pattern", f"{folder}/")]
    return Proposal(
        "lint",
        "ESLint, on each edited file.",
        [*lint, *ignoring, *targets],
        match=[*globs, *(f"!{folder}" for folder in skipped)],
        full=["**/eslint.config.*" if is_flat else "**/.eslint{rc*,ignore}"],
        partial_command=[*lint, *(["--no-warn-ignored"] if is_flat else []), "{paths}"],
        env=env,
        fatal_exits=[2],
    )


def _eslint_glob(files: ProjectFiles, target: str, options: list[str], is_flat: bool) -> str:
    """The files that ESLint checks for a target. In any others, old findings would seem new."""
    target = posixpath.normpath(target)
    if "*" in target or "{" in target or target in files:
        return re.sub(r"\*\*(?=[^/])", "*", target)
    names = _SOURCES
    if not is_flat:
        given = re.findall(r"--ext[ =](\S+)", " ".join(options))
        overrides = re.findall(r"\*\.\{?([\w,]+)", files.text(".eslintrc*"))
        typed = ["ts,tsx"] if _LINTS_TYPESCRIPT.search(files.text(".eslintrc*")) else []
        listed = re.findall(r"\w+", ",".join(given or ["js", *overrides, *typed]))
        kinds = list(dict.fromkeys(listed))
        names = f"*.{{{','.join(kinds)}}}" if len(kinds) > 1 else f"*.{''.join(kinds)}"
    return f"**/{names}" if target == "." else f"{target}/**/{names}"


def _type_checker(
    files: ProjectFiles, package: dict[str, Any], declared: set[str]
) -> Iterator[Proposal]:
    tool = "vue-tsc" if "vue-tsc" in declared else "tsc"
    words, env, _ = package_json.find_command(package, tool, *_TYPE_SCRIPTS)
    if words == [tool] and "tsconfig.json" not in files:
        return
    if not {"typescript", "vue-tsc"} & declared and not files.is_installed(tool):
        return
    words = package_json.drop_flags(words, "-w|--watch|--pretty|--noEmit")
    references = _references(files, "tsconfig.json")
    if references and not {"-p", "--project", "-b", "--build"} & set(words):
        words.insert(1, "--build")  # Without it, tsc checks none of the referenced projects.
    # A project that another refers to must emit its declarations, into its usual output folder.
    must_emit = any(_references(files, path) for path in references) or (
        references and _tsconfig(files, "tsconfig.json").get("files") != []
    )
    is_build = bool({"-b", "--build"} & set(words))
    quiet = [] if is_build and (must_emit or _never_emit(files, references)) else ["--noEmit"]
    yield Proposal(
        "types",
        ABOUT_TYPES.format("TypeScript"),
        [*words, *quiet, *_incremental(files, words), "--pretty", "false"],
        match=[f"**/{_SOURCES}"],
        full=["**/tsconfig*.json"],
        env=env,
        builds=is_build,
    )


def _incremental(files: ProjectFiles, words: list[str]) -> list[str]:
    """The options that have tsc check only what changed, as it can without output since 4.0."""
    has_its_own = re.search(
        r"incremental|composite|tsBuildInfoFile| -b\b|--build",
        " ".join([*words, files.text("tsconfig*.json")]),
    )
    version = re.search(r'"typescript"\s*:\s*"[~^>=]*(\d+)', files.text("package.json"))
    if has_its_own or words[0] != "tsc" or not version or int(version[1]) < 4:
        return []
    return ["--incremental", "--tsBuildInfoFile", "node_modules/.cache/rapid/tsc.tsbuildinfo"]


def _tsconfig(files: ProjectFiles, path: str) -> dict[str, Any]:
    return package_json.parse(files.read(path))


def _references(files: ProjectFiles, path: str) -> list[str]:
    listed = _tsconfig(files, path).get("references")
    named = [str(table(each).get("path")) for each in listed] if isinstance(listed, list) else []
    names = (name if name.endswith(".json") else f"{name}/tsconfig.json" for name in named)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names]


def _never_emit(files: ProjectFiles, paths: list[str]) -> bool:
    """Whether all set noEmit. `tsc --build` refuses that as a flag before TypeScript 5.6."""
    settings = [table(_tsconfig(files, path), "compilerOptions") for path in paths]
    return bool(settings) and all(each.get("noEmit") for each in settings)


def _formatter(
    files: ProjectFiles, package: dict[str, Any], declared: set[str]
) -> Iterator[Proposal]:
    """Prettier, if a script runs it, since that says which files it is meant for."""
    names = sorted(package_json.scripts(package), key=lambda name: "check" not in name)
    words, env, _ = package_json.find_command(package, "prettier", *names)
    if "prettier" in declared and len(words) > 1:
        words = package_json.drop_flags(
            words, "-[wlc]|--(?:write|check|list-different|cache)", "--log-?level"
        )
        # Rapid's own files are not in Prettier's style, and the agent may not change them.
        ours = [f"!{folder}/**" for folder in (".rapid", *files.agent_folders)]
        ours += [f"!{path}" for path in files.agent_files if "/" not in path]
        yield Proposal("format", ABOUT_FORMAT, [*words, *ours, "--check"], env=env, fatal_exits=[2])


def detect_tests(
    files: ProjectFiles, package: dict[str, Any], declared: set[str], manager: str
) -> Iterator[Proposal]:
    scripts = package_json.scripts(package)
    script = "" if "no test specified" in scripts.get("test", "") else scripts.get("test", "")
    calls = package_json.script_commands(package, "test")
    afterwards = package_json.script_commands(package, "posttest")
    # With noEmit in its settings, a bare tsc is what the types gate runs.
    checking = [["tsc"]] if _never_emit(files, ["tsconfig.json"]) else []
    found = [
        call
        for call in calls
        if not (_only_checks(call) or call.words in checking or call in afterwards)
    ]
    if not script and files.matching("*.test.*", "*.spec.*", "*__tests__/*"):
        runners = (["vitest"], ["jest"], ["bun", "test"])
        found = [
            package_json.ScriptCommand(words, {})
            for words in runners
            if words[0] in {*declared, manager}
        ]
    is_direct = len(found) == 1 or (found and not script)
    # With CI set, no runner watches for changes or writes a missing snapshot.
    about, env = ABOUT_TESTS, {"CI": "true"}
    if is_direct and (command := _with_report(found[0].words)):
        command += _skip_agent_folders(files, command[0])
        yield Proposal("tests", about, command, env=found[0].env | env)
    elif 0 < len(found) < len(calls) and (command := package_json.as_one_command(found)):
        yield Proposal("tests", about, command, env=found[-1].env | env, parallel=False)
    elif script and found:
        rewrites = package_json.may_rewrite(package, "test", package_json.member_packages(files))
        remark = "Off, because the script may change files or never end." if rewrites else ""
        command = [manager, "run", "test"]
        yield Proposal(
            "tests", about, command, env=env, parallel=False, enabled=not rewrites, remark=remark
        )


def _only_checks(call: package_json.ScriptCommand) -> bool:
    tool = call.words[0]
    return bool(_CHECKERS.fullmatch(tool)) or (tool in ("tsc", "tsgo") and "--noEmit" in call.words)


def _skip_agent_folders(files: ProjectFiles, tool: str) -> list[str]:
    """The options that keep a runner from testing the agent's worktrees too."""
    option = "modulePathIgnorePatterns"  # As a flag, it would replace the project's own.
    if tool == "jest" and option not in files.text("package.json", "jest.config.*"):
        return [f"--{option}=<rootDir>/{folder}/" for folder in files.agent_folders]
    if tool == "vitest":
        return [word for folder in files.agent_folders for word in ("--exclude", f"{folder}/**")]
    return []


def _with_report(words: list[str]) -> list[str] | None:
    """The runner's command, made to run once, to go on after a failure and to write a report."""
    tool, *arguments = words
    if tool == "vitest":
        rest = package_json.drop_flags(
            arguments, f"run|watch|dev|{_UNWANTED}", "--reporter|--outputFile|--bail"
        )
        return [tool, "run", *rest, "--reporter=junit", "--outputFile={report}"]
    if tool == "jest":
        rest = package_json.drop_flags(arguments, f"{_UNWANTED}|--bail|-b", "--outputFile")
        return [tool, *rest, "--ci", "--json", "--testLocationInResults", "--outputFile={report}"]
    if any("*" in word for word in arguments) and tool != "mocha":  # The shell expands it.
        return None
    if tool == "mocha":
        rest = package_json.drop_flags(arguments, "--watch|-w|--bail|-b", "--reporter|-R")
        return [tool, *rest, "--reporter=xunit", "--reporter-option=output={report}"]
    if tool == "bun" and arguments[:1] == ["test"]:
        return [
            *package_json.drop_flags(words, _UNWANTED),
            "--reporter=junit",
            "--reporter-outfile={report}",
        ]
    if tool == "node" and "--test" in arguments:
        rest = package_json.drop_flags(arguments, "--watch", "--test-reporter(?:-destination)?")
        return [tool, "--test-reporter=junit", "--test-reporter-destination={report}", *rest]
    return None
