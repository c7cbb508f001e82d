"""PHP projects that Composer manages. Their checkers all write Checkstyle's XML."""

import contextlib
import json
import re
from dataclasses import replace
from typing import Any

from rapid_core.setup.automation import project_steps
from rapid_core.setup.availability import off_unless_installed
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.setup.tool import Tool, globs_below

_SOURCES = ("**/*.php",)
_PHPCS_SETTINGS = ("phpcs.xml*", ".phpcs.xml*")
_PHPUNIT_SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
# The packages that bring each program, themselves or as a dependency.
_PACKAGES = {
    "phpcs": r"code_?sniffer|coding-standard|phpcs|wpcs",
    "phpstan": r"phpstan/(?!phpdoc)|larastan",
    "psalm": r"psalm",
    "php-cs-fixer": r"php-cs-fixer",
    "pint": r"laravel/pint",
    "rector": r"rector",
    "ecs": r"easy-coding-standard",
    "phpunit": r"phpunit/phpunit|pestphp/|orchestra/testbench",
    "pest": r"pestphp/",
}
_CHECK_SYNTAX = (
    "foreach (array_slice($argv, 1) as $p) foreach (is_dir($p) ? new RegexIterator("
    'new RecursiveIteratorIterator(new RecursiveDirectoryIterator($p)), "/[.]php$/") : '
    "(glob($p) ?: [$p]) as $f) try { token_get_all(file_get_contents($f), TOKEN_PARSE); } "
    'catch (CompileError $e) { echo "$f:{$e->getLine()}: {$e->getMessage()}", PHP_EOL; } '
    "exit(isset($e) ? 1 : 0);"
)
_GENERATED = frozenset(("vendor", "var", "storage", "cache"))
_REPORTS = r"--(?:coverage-(?:clover|cobertura|crap4j|html|php|xml)|log-\w+|testdox-\w+)"
_SEVERAL_FILES_SINCE = {"phpunit/phpunit": 11, "pestphp/pest": 3}


def detect(files: ProjectFiles) -> Stack | None:
    if "composer.json" not in files or not files.matching("*.php"):
        return None
    gates = [_syntax(files), *choose_gates(files, TOOLS, _implied(files))]
    settings = files.text(*_PHPUNIT_SETTINGS)
    caches = re.findall(r'cacheDirectory="(?:\./)?(\.[\w.-]+)', settings)
    outputs = [f"/{name}/" for name in dict.fromkeys(caches) if name != ".."]
    return Stack("PHP", "Composer", "Install PHP, and run `composer install`", gates, outputs)


def _manifest(files: ProjectFiles) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return table(json.loads(files.read("composer.json")))
    return {}


def _required(files: ProjectFiles) -> dict[str, Any]:
    return table(_manifest(files), "require") | table(_manifest(files), "require-dev")


def _is_required(program: str, files: ProjectFiles) -> bool:
    return any(re.search(_PACKAGES[program], name) for name in _required(files))


def _installed_path(program: str, files: ProjectFiles) -> str | None:
    """Where Composer puts the program, if the project asks for it."""
    folder = str(table(_manifest(files), "config").get("bin-dir", "vendor/bin")).rstrip("/")
    if _is_required(program, files) or files.is_installed(f"{folder}/{program}"):
        return f"{folder}/{program}"
    apart = files.matching(*(f"{top}/*{program}/composer.json" for top in ("tools", "vendor-bin")))
    return apart[0].replace("composer.json", f"vendor/bin/{program}") if apart else None


def _implied(files: ProjectFiles) -> list[list[str]]:
    settings = {
        "phpcs": _PHPCS_SETTINGS,
        "phpstan analyse": ("phpstan*.neon*",),
        "psalm": ("psalm.xml*",),
        "php-cs-fixer fix": (".php-cs-fixer*.php",),
        "pint": ("pint.json", "artisan"),
        "pest" if _is_required("pest", files) else "phpunit": _PHPUNIT_SETTINGS,
    }
    commands = (line.split() for line, names in settings.items() if files.matching(*names))
    return [c for c in commands if _installed_path(c[0], files) or files.is_installed(c[0])]


def _top_level(files: ProjectFiles) -> list[str]:
    """The folders that hold the project's own code."""
    folders = {path.partition("/")[0] for path in files.matching("[!.]*/*.php")}
    return sorted(name for name in folders - _GENERATED if re.fullmatch(r"\w[\w. -]*", name))


def _syntax(files: ProjectFiles) -> Proposal:
    """Before PHP 8.3, `php -l` checks only the first file that it is given, and passes."""
    places = [
        *_top_level(files),
        *(["*.php"] if any("/" not in p for p in files.matching("*.php")) else []),
    ]
    steps = [
        step
        for step in project_steps(files)
        if step.folder == "." and re.search(r"\bphp (?:\S+ )*-l\b|parallel-lint|phplint", step.text)
    ]
    return Proposal(
        "syntax",
        "PHP's own parser, on each edited file. `php -l` takes only one file before PHP 8.3.",
        ["php", "-r", _CHECK_SYNTAX, "--", *places],
        match=globs_below(places, _SOURCES, files),
        partial_command=["php", "-r", _CHECK_SYNTAX, "--", "{paths}"],
        steps=steps,
    )


def _from_vendor(gate: Proposal, files: ProjectFiles) -> Proposal:
    if not (path := _installed_path(gate.command[0], files)):
        return off_unless_installed(gate, files) if gate.steps else gate
    partial = gate.partial_command and [path, *gate.partial_command[1:]]
    return replace(gate, command=[path, *gate.command[1:]], partial_command=partial)


def _phpcs(gate: Proposal, files: ProjectFiles) -> Proposal:
    """A file that is named is checked even if the ruleset does not list it."""
    if tuple(gate.match) == _SOURCES and "." not in gate.command:
        listed = re.findall(r"<file>\s*([^<]+?)\s*</file>", files.text(*_PHPCS_SETTINGS))
        command = [*gate.command, *([] if listed else _top_level(files))]
        match = globs_below(listed or _top_level(files), _SOURCES, files)
        gate = replace(gate, command=command, match=match)
    return _from_vendor(gate, files)


def _analyser(gate: Proposal, files: ProjectFiles) -> Proposal:
    return replace(_from_vendor(gate, files), on_edit=False, background=True)


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    if gate.command[0] == "php":  # `artisan test` starts one of the two.
        runner = "pest" if _is_required("pest", files) else "phpunit"
        gate = replace(gate, command=[runner, *gate.command[3:]])
    gate = _from_vendor(gate, files)
    settings = re.sub(r"(?s)<!--.*?-->", "", files.text(*_PHPUNIT_SETTINGS))
    suites = "".join(re.findall(r"(?s)<testsuite\b.*?</testsuite>", settings))
    is_plain = all(word.startswith("-") for word in gate.command[1:]) and not re.search(
        "defaultTestSuite|--testsuite|--conf", " ".join([settings, *gate.command])
    )
    if not is_plain or not _takes_several_files(files):
        return gate
    place = r">\s*(?:\./)?(\w[\w/*.-]*?)/?\s*<"
    match = [
        f"{folder}/**/*{suffix or 'Test.php'}"
        for suffix, folder in re.findall(rf'<directory(?: suffix="([\w.]+)")?{place}', suites)
    ]
    match += [f"!{path}" for path in re.findall(f"<exclude{place}", suites)]
    suite = SuiteFiles(match, [*gate.command, "{paths}"])
    return replace(gate, suite_files=suite) if match else gate


def _takes_several_files(files: ProjectFiles) -> bool:
    """Older runners take the first file that they are given, and ignore the rest."""
    for package, since in _SEVERAL_FILES_SINCE.items():
        allowed = re.findall(r"(?<![\d.])\d{1,4}", str(_required(files).get(package, "")))
        if allowed and min(map(int, allowed)) >= since:
            return True
    return False


def _runner(name: str, pattern: str = "") -> Tool:
    return Tool(
        name,
        "tests",
        pattern=pattern,
        drop=r"--(?:coverage(?:-text)?|min|stop-on-\w+|bail|testdox|teamcity|colors|ci|parallel"
        r"|update-snapshots|dirty|retry|no-progress)|-p|--",
        drop_options=_REPORTS,
        refuse=r"--(?:list-\w+|(?:generate|migrate)-\w+|type-coverage|mutate|init)",
        add=("--no-coverage", "--do-not-cache-result", "--log-junit={report}"),
        takes_value=r"-[cd]|--(?:configuration|bootstrap|testsuite|filter|group|exclude-group)",
        adjust=_tests,
    )


TOOLS = (
    Tool(
        "phpcs",
        "lint",
        drop=r"-[pqsv]|--(?:report[\w-]*|cache|colors)",
        refuse=r"-[ie]|--config-\w+",
        add=("-q", "--no-cache", "--report=checkstyle"),
        match=_SOURCES,
        full=("{,.}phpcs.xml*",),
        narrow=(),
        fatal_exits=(16, 64),
        defer=("*Unused*", "*WhiteSpace*", "*Spacing*", "*Indent*", "*LineLength*", "*SortedUses*"),
        adjust=_phpcs,
    ),
    Tool(
        "phpstan",
        "types",
        drop=r"--(?:fix|watch|pro|ansi)",
        drop_options=r"--error-format|--memory-limit",
        refuse=r"-b|--generate-baseline|clear-result-cache|diagnose",
        add=("--no-progress", "--error-format=checkstyle", "--memory-limit=-1"),
        takes_value=r"-[ac]|--configuration",
        match=_SOURCES,
        full=("phpstan*.neon*",),
        builds=True,
        defer=("*.notFound", "*.undefined", "*.unused", "*.onlyWritten"),
        adjust=_analyser,
    ),
    Tool(
        "psalm",
        "types",
        drop=r"--(?:shepherd|stats|report|output-format|update-baseline|long-progress)",
        refuse=r"--(?:alter|init|set-baseline|clear-\w+|language-server)",
        add=("--no-progress", "--output-format=checkstyle"),
        takes_value=r"-c",
        match=_SOURCES,
        full=("psalm*.xml*",),
        builds=True,
        defer=("Undefined*", "*Unused*"),
        adjust=_analyser,
    ),
    Tool(
        "php-cs-fixer",
        "format",
        pattern=r"php-cs-fixer fix",
        drop=r"-v+|--(?:diff|verbose|ansi|stop-on-violation)",
        drop_options=r"--format|--using-cache|--show-progress",
        add=("--dry-run", "--using-cache=no", "--show-progress=none", "--format=checkstyle"),
        fatal_exits=(1, 16, 32, 64),
        adjust=_from_vendor,
    ),
    Tool(
        "php-cs-fixer check",
        "format",
        drop=r"-v+|--(?:diff|verbose|ansi|stop-on-violation)",
        drop_options=r"--format|--using-cache|--show-progress",
        add=("--using-cache=no", "--show-progress=none", "--format=checkstyle"),
        fatal_exits=(1, 16, 32, 64),
        adjust=_from_vendor,
    ),
    Tool(
        "pint",
        "format",
        drop=r"--(?:dirty|diff|repair|bail|parallel)|-p",
        drop_options=r"--format",
        add=("--test", "--format=checkstyle"),
        adjust=_from_vendor,
    ),
    Tool(
        "rector",
        "lint",
        gate="rector",
        pattern=r"rector(?= (?:.* )?(?:-n|--dry-run))",
        drop="--ansi",
        drop_options="--output-format",
        adjust=_from_vendor,
    ),
    Tool("ecs", "format", drop="--fix|--ansi", drop_options="--output-format", adjust=_from_vendor),
    Tool("composer validate", "lint", gate="composer", drop="--ansi"),
    _runner("phpunit"),
    _runner("pest"),
    _runner("php artisan test"),
)
