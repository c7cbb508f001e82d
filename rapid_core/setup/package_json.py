"""Reading package.json and its scripts."""

import contextlib
import fnmatch
import json
import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from rapid_core.setup.project_files import ProjectFiles, table

_COMMENT = r"(?>//[^\n]*|/\*.*?\*/)"
_STRING_OR_EXTRA = re.compile(
    rf'("(?:\\.|[^"\\])*")|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[]}}])', re.DOTALL
)
_LAUNCHERS = frozenset(("cross-env", "npx", "bunx"))
_TOOLS = frozenset(("eslint", "jest", "mocha", "oxlint", "prettier", "tsc", "vitest", "vue-tsc"))
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*\"""")
_DEEPEST_SCRIPT = 5
_FLAG_VALUE = re.compile(r"true|false|\d+%?")
_REWRITING = re.compile(
    r"--(?:fix|write|apply|update|watch)[\w-]*+(?![= ]false)|\s-[uw]\b"
    r"|\b(?:dprint fmt|deno fmt|gts fix|oxfmt)\b(?!.*--check)"
)
_DELEGATING = re.compile(
    r"\b(?:turbo|nx|lerna|cd|workspaces?)\b|\s(?:-[rCF]|-ws|--(?:recursive|filter|prefix|cwd|dir))\b"
)


class ScriptCommand(NamedTuple):
    """One command of a script."""

    words: list[str]
    env: dict[str, str]
    text: str = ""
    """As it is written."""

    @property
    def argv(self) -> list[str]:
        """What to run it with: a shell, if it has a glob for one to expand."""
        return ["sh", "-c", self.text] if "*" in _QUOTED.sub("", self.text) else self.words

    @property
    def rewrites(self) -> bool:
        return bool(_REWRITING.search(" ".join(self.words)))


def load(text: str) -> dict[str, Any]:
    """A JSON object, with the comments and trailing commas that tsconfig.json and Bun allow."""
    return table(json.loads(_STRING_OR_EXTRA.sub(lambda match: match[1] or "", text)))


def parse(text: str) -> dict[str, Any]:
    """Like `load`, but empty where that fails."""
    with contextlib.suppress(ValueError):
        return load(text)
    return {}


def dependencies(package: dict[str, Any]) -> set[str]:
    return {*table(package, "dependencies"), *table(package, "devDependencies")}


def scripts(package: dict[str, Any]) -> dict[str, str]:
    return {name: text for name, text in table(package, "scripts").items() if isinstance(text, str)}


def script_commands(
    package: dict[str, Any], name: str, within: tuple[str, ...] = ()
) -> list[ScriptCommand]:
    """The commands of a script and of the scripts it runs, in order, with `pre` and `post`.

    What needs a shell for more than `&&` is one call to `sh`.
    """
    known = scripts(package)
    if name not in known or name in within or len(within) > _DEEPEST_SCRIPT:
        return []
    found = script_commands(package, f"pre{name}", (*within, name))
    for call in _split_script(known[name]):
        inner = re.fullmatch(r"(?:(?:npm|pnpm|yarn|bun) run|pnpm|yarn) (\S+)", " ".join(call.words))
        if inner and inner[1] in known:
            nested = script_commands(package, inner[1], (*within, name))
            found += [each._replace(env=call.env | each.env) for each in nested]
        elif call.words:
            found.append(call)
    return found + script_commands(package, f"post{name}", (*within, name))


def as_one_command(calls: Sequence[ScriptCommand]) -> list[str] | None:
    """These commands in a row. None if one rewrites files, or needs its package manager."""
    texts = [call.text or shlex.join(call.words) for call in calls]
    if any(call.rewrites for call in calls) or re.search(r"\bcd |\$\{?npm_", " ".join(texts)):
        return None
    return calls[0].argv if len(calls) == 1 else ["sh", "-c", " && ".join(texts)]


def find_command(package: dict[str, Any], tool: str, *names: str) -> ScriptCommand:
    """How the first of the named scripts that runs `tool` does so; else the bare tool."""
    for name in names:
        found = script_commands(package, name)
        if not any(call.words[0] == "cd" for call in found):
            for call in found:
                if call.words[0] == tool:
                    return call
    return ScriptCommand([tool], {})


def member_packages(files: ProjectFiles) -> list[dict[str, Any]]:
    """The packages below this one, which a workspace's scripts may run."""
    return [parse(files.read(path)) for path in files.matching("*/package.json")]


def may_rewrite(package: dict[str, Any], name: str, below: Sequence[dict[str, Any]] = ()) -> bool:
    """Whether the script, or one that it runs here or `below`, asks a tool to change files."""
    known, pending, seen = scripts(package), [name], {name}
    while pending:
        current = pending.pop()
        text = " ".join(known.get(f"{hook}{current}", "") for hook in ("pre", "", "post"))
        if _REWRITING.search(text):
            return True
        if _DELEGATING.search(text) and any(
            may_rewrite(member, script)
            for member in below
            for script in _scripts_named(member, text)
        ):
            return True
        pending += _scripts_named(package, text) - seen
        seen.update(pending)
    return False


def drop_flags(words: list[str], flags: str, options: str = "(?!)") -> list[str]:
    """`words` less the `flags`, and less the `options` with their values. Both are patterns.

    A flag takes along a `true` or a number after it, which would otherwise be read as a path.
    """
    kept, remaining = [], words[::-1]
    while remaining:
        word = remaining.pop()
        if re.fullmatch(options, word):
            del remaining[-1:]
        elif not re.fullmatch(f"(?:{flags}|{options})(?:=.*)?", word):
            kept.append(word)
        elif word.startswith("-") and remaining and _FLAG_VALUE.fullmatch(remaining[-1]):
            remaining.pop()
    return kept


def _scripts_named(package: dict[str, Any], text: str) -> set[str]:
    """The package's scripts that `text` names, also as `lint:*` or `npm:lint`."""
    words = re.findall(r"(?:(?:p?npm|yarn|bun):)?([\w:.*-]+)", text)
    patterns = [word for word in words if not word.startswith("*")]
    return {name for pattern in patterns for name in fnmatch.filter(scripts(package), pattern)}


def _split_script(script: str) -> list[ScriptCommand]:
    if not re.search(r"[|;<>`$(\n&\0]", _QUOTED.sub("", script).replace("&&", "")):
        with contextlib.suppress(ValueError):
            return [_parse_command(part.strip()) for part in script.split("&&")]
    return [ScriptCommand(["sh", "-c", script], {})]


def _parse_command(text: str) -> ScriptCommand:
    words = shlex.split(text)
    env = {}
    while words and (words[0] in _LAUNCHERS or re.match(r"[A-Za-z0-9_]+=", words[0])):
        name, is_setting, value = words.pop(0).partition("=")
        if is_setting:
            env[name] = value
    if words[:1] in (["pnpm"], ["yarn"]):
        rest = words[2:] if words[1:2] == ["exec"] else words[1:]
        words = rest if _TOOLS.intersection(rest[:1]) else words
    return ScriptCommand(words, env, text)
