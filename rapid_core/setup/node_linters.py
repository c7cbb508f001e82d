"""The linters and formatters of JavaScript and TypeScript projects."""

import posixpath
import re
from dataclasses import replace

from rapid_core.setup import package_json
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.tool import Tool, drop_flags
from rapid_core.setup.typescript import SOURCES
from rapid_core.setup.variants import builds_first

_LINTS_TYPESCRIPT = re.compile(r"""@typescript-eslint/|["'](?:next|react-app)["'/]""")
_ESLINT_OPTIONS = (
    r"-c|--(?:config|ext|ignore-path|ignore-pattern|max-warnings|rule|rulesdir|parser|plugin|env"
    r"|parser-options|resolve-plugins-relative-to|global|flag|concurrency|suppressions-location"
    r"|report-unused-disable-directives-severity|report-unused-inline-configs)"
)
_FIXING = r"--(?:fix|write|apply|unsafe)[\w-]*|--(?:cache|color|watch)"
_ESLINT_DEFERRED = (
    *("*no-unused-vars", "*no-unused-imports", "no-unused-private-class-members"),
    *("*no-undef", "import*/no-unresolved", "import*/named"),
    # An import's type-only form depends on its use, and an undefined name has the type `any`.
    *("*/consistent-type-imports", "*/no-unsafe-argument", "*/no-unsafe-assignment"),
    *("*/no-unsafe-call", "*/no-unsafe-member-access", "*/no-unsafe-return"),
    *("import*/order", "*sort-*imports", "simple-import-sort/*", "prettier/*", "@stylistic/*"),
    *("*indent", "*quotes", "*semi", "*comma-dangle", "*-spacing", "*space-*", "max-len"),
    *("no-trailing-spaces", "no-multiple-empty-lines", "eol-last"),
)
_BIOME_DEFERRED = (
    *("*/noUnused*", "*/noUndeclaredVariables", "*/noUnresolvedImports"),
    *("*/useImportType", "*organizeImports", "format"),
)


def _eslint(gate: Proposal, files: ProjectFiles) -> Proposal:
    program, *words = gate.command
    targets = drop_flags(words, "-.*", _ESLINT_OPTIONS)
    options = [word for word in words if word not in targets]
    targets = targets or ["."]
    lint = [program, *options, "--format", "json", "--output-file", "{report}"]
    is_flat = bool(files.nearby("eslint.config.*"))
    is_flat |= (package_json.version_of(files, "eslint") or (0,)) >= (9,) and not files.nearby(
        ".eslintrc*"
    )
    globs = [_eslint_glob(files, target, options, is_flat) for target in targets]
    # ESLint reads no .gitignore, so it would walk into the agent's worktrees.
    walks_all = is_flat and any(re.match(r"\.?/?$|(?:\./)?\*\*", target) for target in targets)
    skipped = files.agent_folders if walks_all else []
    ignoring = [word for folder in skipped for word in ("--ignore-pattern", f"{folder}/")]
    if is_flat and not package_json.is_before(files, "eslint", 8, 51):
        partial = [*lint, "--no-warn-ignored"]
    else:  # It warns of each ignored file that it is given.
        partial = drop_flags(lint, "(?!)", "--max-warnings")
    return replace(
        gate,
        about="ESLint, on each edited file.",
        command=[*lint, *ignoring, *targets],
        match=[*globs, *(f"!{folder}" for folder in skipped)],
        full=["**/eslint.config.*" if is_flat else "**/.eslint{rc*,ignore}"],
        partial_command=[*partial, "{paths}"],
    )


def _eslint_glob(files: ProjectFiles, target: str, options: list[str], is_flat: bool) -> str:
    """The files that ESLint checks for a target. In any others, old findings would seem new."""
    target = posixpath.normpath(target)
    if "*" in target or "{" in target or target in files:
        return re.sub(r"\*\*(?=[^/])", "*", target)
    names = SOURCES
    if not is_flat:
        given = re.findall(r"--ext[ =](\S+)", " ".join(options))
        overrides = re.findall(r"\*\.\{?([\w,]+)", files.text(".eslintrc*"))
        typed = ["ts,tsx"] if _LINTS_TYPESCRIPT.search(files.text(".eslintrc*")) else []
        listed = re.findall(r"\w+", ",".join(given or ["js", *overrides, *typed]))
        kinds = list(dict.fromkeys(listed))
        names = f"*.{{{','.join(kinds)}}}" if len(kinds) > 1 else f"*.{''.join(kinds)}"
    return f"**/{names}" if target == "." else f"{target}/**/{names}"


def _biome(gate: Proposal, files: ProjectFiles) -> Proposal:
    """Its report has to list every finding, in the way that its version can."""
    flags = ["--reporter=github", "--max-diagnostics=none"]
    if package_json.is_before(files, "@biomejs/biome", 1, 9):
        flags = ["--max-diagnostics=10000"]
    command, partial = ([*c[:2], *flags, *c[2:]] for c in (gate.command, gate.partial_command))
    return replace(gate, command=command, partial_command=partial if gate.partial_command else ())


def _prettier(gate: Proposal, files: ProjectFiles) -> Proposal:
    # The agent keeps these on one machine, where the project's CI never sees them.
    names = ("worktrees/**", "*.local.json")
    local = [f"!{folder}/{name}" for folder in files.agent_folders for name in names]
    words = (word for word in gate.command if word != "--")  # After it, a flag would be a path.
    return replace(gate, command=[*words, *local, "--check"])


def _attw(gate: Proposal, files: ProjectFiles) -> Proposal:
    """It has npm pack the project, and npm runs `prepare` even when told to run no scripts."""
    package = package_json.parse(files.read("package.json"))
    if {"prepare", "prepack", "postpack"} & set(package_json.scripts(package)):
        reason = "packing runs the package's scripts. If they only build"
    elif not (files.exists(package_json.types_file(files)) or builds_first(gate.steps[0], files)):
        reason = "it reads what a build makes. If you keep that fresh"
    else:
        return gate
    return replace(gate, enabled=False, remark=f"Off, because {reason}, remove `enabled`.")


def _publint(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    step = gate.steps[0]
    folders = [word for word in step.operands("--level|--pack") if word != "run"]
    return gate if all(map(files.exists, folders)) or builds_first(step, files) else None


def _biome_tool(verb: str) -> Tool:
    return Tool(
        f"biome {verb}",
        "lint",
        drop=f"{_FIXING}|--(?:changed|staged|verbose)",
        drop_options="--(?:reporter|max-diagnostics|since|colors)",
        targets=["."],
        match=[f"**/{SOURCES}"],
        full=["**/biome.{json,jsonc}"],
        narrow=["--no-errors-on-unmatched"],
        defer=_BIOME_DEFERRED,
        only_reads=True,
        adjust=_biome,
    )


def _checker(name: str, gate: str = "", pattern: str = "") -> Tool:
    """A linter that finds its own files, and runs at the end of a turn."""
    return Tool(
        name,
        "lint",
        gate=gate,
        pattern=pattern,
        drop=_FIXING,
        drop_options="-[fo]|--(?:format(?:ter)?|reporter|output-file)",
        refuse="--init|--print-config",
        expands_globs=name != "jshint",
    )


LINTERS = (
    Tool(
        "eslint",
        "lint",
        drop="--(?:fix|fix-dry-run|cache|color|suppress-all|prune-suppressions)",
        drop_options="-[fo]|--(?:format|output-file|fix-type|cache-[\\w-]+|suppress-rule)",
        refuse="--init|--print-config|--inspect-config",
        takes_value=_ESLINT_OPTIONS,
        expands_globs=True,
        fatal_exits=[2],
        defer=_ESLINT_DEFERRED,
        adjust=_eslint,
    ),
    *map(_biome_tool, ("ci", "check", "lint")),
    Tool(
        "oxlint",
        "lint",
        drop=_FIXING,
        drop_options="-f|--format",
        refuse="--init",
        add=["--format", "unix"],
        takes_value="-c",
        match=[f"**/{SOURCES}"],
        defer=("*no-unused-vars*", "*no-undef)*", "*sort-imports*"),
        only_reads=True,
    ),
    *map(_checker, ("xo", "standard", "semistandard", "ts-standard", "jshint", "tslint")),
    *map(_checker, ("next lint", "ng lint", "gts lint", "gts check", "ultracite check")),
    _checker("vue-cli-service lint --no-fix"),
    *(
        _checker(name, gate=name)
        for name in (
            *("stylelint", "knip", "ls-lint", "sherif", "textlint", "depcheck"),
            *("ember-template-lint", "html-validate", "htmlhint", "lockfile-lint", "secretlint"),
            *("syncpack lint", "syncpack list-mismatches", "manypkg check", "npmPkgJsonLint"),
        )
    ),
    replace(_checker("publint", gate="publint"), adjust=_publint),
    Tool(
        "attw",
        "lint",
        gate="attw",
        pattern="attw(?= (?:.* )?(?:-P|--pack))",
        drop_options="-f|--format",
        parallel=False,
        adjust=_attw,
    ),
    Tool("installed-check", "lint", gate="installed-check", drop="--fix"),
    Tool(
        "remark",
        "lint",
        gate="remark",
        drop="-[qfow]+|--(?:output|watch)",
        refuse=r"-(?![qfow]+$)\w*[ow]\w*",
        add=["--frail", "--quiet", "--no-stdout"],
    ),
    Tool(
        "madge",
        "lint",
        gate="madge",
        pattern="madge(?= (?:.* )?(?:-c|--circular))",
        refuse="-i|--image",
    ),
    Tool(
        "depcruise",
        "lint",
        gate="depcruise",
        pattern="depcruise|dependency-cruiser?",
        drop="--cache",
        refuse="-[fT]|--(?:output-to|output-type|init)",
    ),
)
FORMATTERS = (
    Tool(
        "prettier",
        "format",
        drop="-[wlc]+|--(?:write|check|list-different|cache)",
        drop_options="--(?:log-?level|cache-[\\w-]+)",
        targets=["."],
        expands_globs=True,
        fatal_exits=[2],
        adjust=_prettier,
    ),
    Tool(
        "biome format",
        "format",
        drop=_FIXING,
        drop_options="--reporter|--max-diagnostics",
        targets=["."],
        only_reads=True,
        adjust=_biome,
    ),
    Tool(
        "oxfmt",
        "format",
        drop="--write|--list-different",
        refuse="--init|--migrate",
        add=["--check"],
    ),
    Tool("dprint check", "format"),
    Tool("sort-package-json", "format", gate="sort-package-json", drop="-c", add=["--check"]),
)
