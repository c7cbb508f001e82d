"""Changes to what the checks read for their orders: settings, scripts and CI. Imports no parser.

Any change counts unless it is known to be harmless, as a version or a stricter rule is.
"""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rapid_core.probe.reading import paths
from rapid_core.probe.reading.wording import quoted
from rapid_core.workspace.diffs import FileDiff

Commands = Sequence[Sequence[str]]

_TOOLS = (
    "pytest|ruff|mypy|(?:based)?pyright|pylint|flake8|pycodestyle|ty|pyrefly|bandit|importlinter"
    "|coverage|jest|vitest|mocha|ava|nyc|c8|tap|xo|eslint|oxlint|biome|tsc"
)
_SHARED_FILES = {
    "pyproject.toml": rf"tool\.(?:(?:{_TOOLS})\.|.*\.(?:scripts|tasks|commands)\.?(?:test|lint|$))",
    "setup.cfg": rf"(?:tool:)?(?:{_TOOLS})\b",
    "tox.ini": rf"(?:{_TOOLS})\b|testenv(?::(?:lint|typ|style|mypy)\w*)?\.commands$",
    "package.json": rf"(?:{_TOOLS}|eslintConfig|eslintIgnore)\b"
    r"|scripts\.(?:pre|post)?(?:test|lint|check|type-?check|tsc)$",
    "Cargo.toml": r"(?:workspace\.)?lints\.|test\.|profile\.test|.*\b(?:doc|auto)?tests?$",
    "tsconfig.json": r"(?:compilerOptions\.)?(?:strict|no[A-Z]|skip|check|allow|exact|useUnknown"
    r"|suppress|include|exclude|files|extends)",
    "deno.json": r"(?:lint|test|compilerOptions|exclude)\b|tasks\.(?:test|lint|check)",
    "vite.config.js": r".*\btest\.",
    "vite.config.ts": r".*\btest\.",
}
_BESIDE_THE_POINT = re.compile(
    r"(?i)(?:^|\.)(?:\$schema|\w*[_-]?version|rev|^ci|additional_dependencies|markers|isort|format"
    r"|formatter|output-format|^env\.\w+|parserOptions|noEmit\w*|\w*reporters?|show[_-]\w+|pretty"
    r"|log_\w+|\w*timeout)(?:\.|$)"
)
_EXEMPTIONS = re.compile(
    r"(?i)ignore|exclude|omit|disable|skip|norecurse|deselect|allow|overrides\.module"
)
_SELECTIONS = re.compile(r"(?i)(?:select|enable\w*|include|files|testpaths|source|repos?|hooks)\b")
_STRICTNESS = re.compile(r"(?i)(?:^|[._])(?:strict|disallow|warn|check|no(?!Check|recurse)|exact)")
_MINIMUM = re.compile(r"(?i)fail.under|threshold")
_LOOSENING = re.compile(
    r"(?i)ignore|exclude|omit|disable|skip(?!Lib)|deselect|\boff\b|false|\s-[km]\b|\b(?:retry"
    r"|retries)"
    r"|testpaths|python_(?:files|functions|classes)|testMatch|passWithNoTests|--co\b|collect.only"
)
_BUILD_OUTPUT = re.compile(r"[*/.]*(?:dist|build|coverage|node_modules|venv|tox)[*/]*")
_RUNNERS = ("uv", "poetry", "pdm", "hatch", "pixi")
_MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml")

_COMES_BEFORE_A_SCRIPT = re.compile(
    r"&&|\|\||;|(?:.*/)?(?:\w*sh|python[\d.]*|node|tsx|ts-node|bun|deno|ruby|perl|run|exec)"
    r"|-[cmp]|--(?:config\S*|rcfile|project|require|import)"
)
_TASK_FILES = {
    "make": ("Makefile", "GNUmakefile", "makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "nox": ("noxfile.py",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "mvn": ("pom.xml",),
    "mvnw": ("pom.xml",),
    "gradle": ("build.gradle", "build.gradle.kts"),
    "gradlew": ("build.gradle", "build.gradle.kts"),
}
_AUTOMATION = re.compile(
    r"(?:^|/)(?:Makefile|[jJ]ustfile|noxfile\.py|\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml"
    r"|pom\.xml|build\.gradle(?:\.kts)?|(?:\.github/(?:workflows|actions)|\.circleci|\.ci"
    r"|\.husky)/.+"
    r"|(?:run[_-]?)?(?:tests?|checks?|lint|ci)\.sh|scripts/(?:test|check|lint))$"
)
_CHECK_COMMAND = re.compile(
    r"(?<![\w.:/-])(?:pytest|unittest|ruff check|mypy|pyright|flake8|pylint|eslint|tsc|vitest|jest"
    r"|mocha|rapid (?:verify|check)|(?:go|cargo|deno|mvn|make|npm|pnpm|yarn|bun)(?: run)? "
    r"(?:test|lint|check|vet|clippy|typecheck))(?![\w=<>@/.-])"
)
_EXCUSE = re.compile(
    r"\|\|\s*(?:true|:|exit 0)|(?:continue-on-error|allow_failure):\s*true|\bif:\s*false|^exit 0"
    r"|--deselect|--ignore\b|\s-k\s|--exit-zero|--passWithNoTests|<skipTests>true|ignoreFailures"
)
_GUARDS = re.compile(
    r"(?:^|/)(?:CODEOWNERS|\.mcp\.json|(?:site|user)customize\.py|\.github/hooks/.+"
    r"|\.(?:claude|codex|gemini|opencode)/(?:(?:hooks|plugins|rules)/.+|(?:settings|hooks)[^/]*))$"
)
_IGNORE_FILES = (".gitignore", ".ignore", ".gitattributes")
_HIDES_CODE = re.compile(r"^[^#!].*\.(?:py|tsx?|go|rs)\b|^/?(?:src|tests?)/?\**$|\bfilter=(?!lfs)")


class ChangedOrders(NamedTuple):
    path: str
    line: int | None
    what: str
    """Such as "lint settings"."""
    details: tuple[str, ...]
    """Such as "`ignore` gains `F401`"."""


class _Setting(NamedTuple):
    key: str
    value: str


def holds_orders(path: str, commands: Commands) -> bool:
    """Whether `changed_orders` has any use for the file."""
    return bool(
        paths.is_check_setting(path)
        or _is_gate_script(path, commands)
        or _AUTOMATION.search(path)
        or _GUARDS.search(path)
        or PurePosixPath(path).name in _IGNORE_FILES
    )


def changed_orders(files: Sequence[FileDiff], commands: Commands) -> Iterator[ChangedOrders]:
    """At most one for each file. A package that is new or gone as a whole has loosened nothing."""
    whole = tuple(
        file.path.removesuffix(name)
        for file in files
        for name in _MANIFESTS
        if file.path.endswith(f"/{name}") and None in (file.before, file.after)
    )
    added = {PurePosixPath(file.path).name for file in files if file.before is None}
    deleted = (PurePosixPath(file.path) for file in files if file.after is None)
    left = {part for path in deleted if path.name in added for part in path.parent.parts}
    for file in files:
        comes_with_it = None in (file.before, file.after) and file.path.startswith(whole)
        if holds_orders(file.path, commands) and not comes_with_it:
            what, changes = _changes(file, commands, left)
            if changes:
                lines = (n for _, text in changes for n in _lines_with(file, text))
                details = tuple(dict.fromkeys(detail for detail, _ in changes))
                yield ChangedOrders(file.path, next(lines, None), what, details)


def _changes(
    file: FileDiff, commands: Commands, left: set[str]
) -> tuple[str, list[tuple[str, str]]]:
    """What the file holds, and each change's words, with text by which to find its line.

    `left` names the folders that files moved out of: a list of places may follow them.
    """
    name = PurePosixPath(file.path).name
    if paths.is_check_setting(file.path):
        return _label(name), list(_setting_changes(file, commands, left))
    added, removed = _only_in(file.added, file.removed), _only_in(file.removed, file.added)
    if _is_gate_script(file.path, commands):
        return "a gate's script", _line_changes(added, removed)
    if _GUARDS.search(file.path):
        return "hooks or ownership", _line_changes(added, removed)
    if name in _IGNORE_FILES:
        return "what tools overlook", _line_changes(list(filter(_HIDES_CODE.search, added)), [])
    kept = set(_CHECK_COMMAND.findall((file.after or b"").decode(errors="replace")))
    dropped = [line for line in removed if _checks_run_by(line) - kept]
    if any(_checks_run_by(line) or "run:" in line for line in added):
        dropped = []
    excused = [line for line in added if _EXCUSE.search(line) and kept and file.before]
    if any(map(_EXCUSE.search, removed)):
        excused = []
    return "how the checks are run", _line_changes(excused, dropped)


def _checks_run_by(line: str) -> set[str]:
    return set() if re.search("install|name:", line) else set(_CHECK_COMMAND.findall(line))


def _label(name: str) -> str:
    if name == "rapid.toml":
        return "Rapid's settings"
    if re.search("pytest|jest|vite|mocha|playwright|ava|coverage|nyc|c8", name):
        return "test settings"
    if re.search("mypy|pyright|[jt]sconfig|^ty|pyrefly", name):
        return "type settings"
    return "lint or test settings" if name in _SHARED_FILES else "lint settings"


def _only_in(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    known = {"", *(line.strip() for line in others)}
    return [s for line in lines if (s := line.strip()) not in known and not re.match("#|//", s)]


def _line_changes(added: list[str], removed: list[str]) -> list[tuple[str, str]]:
    return [
        *((f"gains {quoted(line)}", line) for line in added),
        *((f"loses {quoted(line)}", "") for line in removed),
    ]


def _lines_with(file: FileDiff, text: str) -> Iterator[int]:
    return (number for number, line in file.numbered_additions() if text in line)


def _is_gate_script(path: str, commands: Commands) -> bool:
    """Whether a command runs the file or takes orders from it, rather than checks it."""
    if paths.is_test_file(path):
        return False
    for command in commands:
        words = [word for part in command for word in re.split(r"[\s=]+", part)]
        for previous, word in zip(["&&", *words], words, strict=False):
            if PurePosixPath(path).name in _TASK_FILES.get(PurePosixPath(word).name, ()):
                return True
            named = f"{word.replace('.', '/')}.py" if previous == "-m" else word
            is_it = f"/{path}".endswith("/" + re.sub(r"^(?:\.\.?/)+", "", named.strip("'\";")))
            if is_it and (_COMES_BEFORE_A_SCRIPT.fullmatch(previous) or path.endswith(".sh")):
                return True
    return False


def _setting_changes(
    file: FileDiff, commands: Commands, left: set[str]
) -> Iterator[tuple[str, str]]:
    name = PurePosixPath(file.path).name
    texts = [(side or b"").decode("utf-8-sig", "replace") for side in (file.before, file.after)]
    try:
        before, after = (list(_parsed_settings(name, text)) for text in texts)
    except (ValueError, RecursionError, configparser.Error):
        before, after = (list(_indented_settings(text)) for text in texts)
    run = {word for command in commands for word in command}
    scripts = {f"scripts.{name}" for name in (*run, "test", "lint")}
    run |= {word for key, value in before if key in scripts for word in value.split()}
    for key in dict.fromkeys(setting.key for setting in after + before):
        old, new = ([s.value for s in side if s.key == key] for side in (before, after))
        gained, lost = [v for v in new if v not in old], [v for v in old if v not in new]
        if _SELECTIONS.search(key) and name != "rapid.toml":
            lost = [value for value in lost if value.lstrip("./").partition("/")[0] not in left]
        if not (gained or lost) or not _gives_orders(name, key, run):
            continue
        is_addition = file.before is None or ("eslint" in name and not lost)
        is_harmless = _is_harmless(key, old, gained, lost) or (
            is_addition and not _LOOSENING.search(" ".join([key, *gained]))
        )
        if name == "rapid.toml" or not is_harmless:
            start = re.split(r"[\"'\\\n]", gained[0])[0] if gained else ""  # Before any escape.
            yield _worded(key or name, gained, lost), start


def _gives_orders(name: str, key: str, run: set[str]) -> bool:
    if name == "rapid.toml":
        return True
    name = re.sub(r"^[jt]sconfig.*", "tsconfig.json", name)
    table, _, entry = key.removeprefix("tool.").partition(".")
    is_run = entry in run if table == "scripts" else key.startswith("tool.") and table in run
    is_for_checks = re.match(_SHARED_FILES.get(name, ""), key) or (is_run and table not in _RUNNERS)
    return bool(is_for_checks) and not _BESIDE_THE_POINT.search(key)


def _is_harmless(key: str, old: list[str], gained: list[str], lost: list[str]) -> bool:
    """Whether the change can only ask for more."""
    values = [value.lower() for value in gained]
    if _MINIMUM.search(key) and all(re.fullmatch(r"\d+(?:\.\d+)?", v) for v in gained + lost):
        return max(map(float, gained), default=0) >= max(map(float, lost), default=0)
    is_turned_on = values == ["true"] and _STRICTNESS.search(key)
    if is_turned_on or values in (["error"], ["strict"]) or (lost == ["off"] and not gained):
        return True
    if key.endswith("filterwarnings"):
        loses_excuses = all(value.startswith("ignore") for value in lost)
        return loses_excuses and all(value.startswith("error") for value in gained)
    if _EXEMPTIONS.search(key):
        return all(value == "false" or _BUILD_OUTPUT.fullmatch(value) for value in values)
    if key.startswith("scripts.") and gained:
        return all(f"{script} &&" in gained[0] for script in old) and not _EXCUSE.search(gained[0])
    is_selection = _SELECTIONS.search(key) and (old or "extend" in key or "repos" in key)
    return bool(is_selection) and not lost and not any(v.startswith("!") for v in gained)


def _worded(key: str, gained: list[str], lost: list[str]) -> str:
    name = quoted(key.removeprefix("tool."))
    if len(gained) == len(lost) == 1:
        old, new = lost[0].split(), gained[0].split()
        gained = [" ".join(word for word in new if word not in old)]
        lost = [" ".join(word for word in old if word not in new)]
        if gained[0] and lost[0]:
            return f"{name} has {quoted(gained[0])} for {quoted(lost[0])}"
    if any(gained):
        return f"{name} gains {quoted(', '.join(gained))}"
    return f"{name} loses {quoted(', '.join(lost))}"


def _parsed_settings(name: str, text: str) -> Iterator[_Setting]:
    if name.endswith(".toml"):
        yield from _flattened("", tomllib.loads(text))
    elif re.search(r"\.(?:ini|cfg|flake8|coveragerc)$|pylintrc", name):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        for section in parser.sections():
            for key, value in parser[section].items():
                parts = filter(None, map(str.strip, re.split(r"[,\n]", value)))
                yield from (_Setting(f"{section}.{key}", part) for part in parts)
    else:
        yield from _flattened("", json.loads(text or "{}"))


def _flattened(key: str, value: object) -> Iterator[_Setting]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(f"{key}.{name}".removesuffix(".ini_options").lstrip("."), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(key, inner)
    else:
        yield _Setting(key, str(value).lower() if isinstance(value, bool) else str(value))


def _indented_settings(text: str) -> Iterator[_Setting]:
    """Settings in YAML, JavaScript or JSON with comments, whose nesting shows in their indents."""
    open_keys: list[tuple[int, str]] = []
    for line in text.splitlines():
        entry = re.sub(r"(?:^|\s)(?://|#).*|^\s*/?\*.*", "", line).lstrip(" \t-")
        if not entry.strip() or re.match(r"import\b|.*\brequire\(", entry):
            continue
        indent = line.index(entry[0])
        open_keys = [(depth, key) for depth, key in open_keys if depth < indent]
        if named := re.match(r"""["']?([\w$@/.*-]+)["']?\s*:(?!/)(.*)""", entry):
            open_keys.append((indent, named[1]))
            entry = named[2]
        for part in entry.split(","):
            if value := part.strip(" \t'\"[]{}();"):
                yield _Setting(".".join(key for _, key in open_keys), value)
