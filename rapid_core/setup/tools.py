"""Every tool that Rapid knows, and what it knows of a command whoever wrote it."""

import re
from collections.abc import Iterable, Sequence

from rapid_core.setup import (
    deno,
    dotnet,
    go,
    jvm,
    node,
    php,
    python,
    ruby,
    rust,
    text_tools,
    typescript,
)
from rapid_core.setup.automation.launchers import without_launcher
from rapid_core.setup.choice import find_tool
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.tool import Tool

TOOLS: tuple[Tool, ...] = (
    *python.TOOLS,
    *node.TOOLS,
    *go.TOOLS,
    *rust.TOOLS,
    *jvm.TOOLS,
    *deno.TOOLS,
    *ruby.TOOLS,
    *php.TOOLS,
    *dotnet.TOOLS,
    *text_tools.TOOLS,
)
# In preview, ruff gives a rule's name in place of its code.
_RUFF_NAMES = (
    *("unused-*", "undefined-name", "undefined-export", "unsorted-*", "line-too-long"),
    *("*blank-line*", "*whitespace*", "multiple-spaces-*"),
)
# The type checkers of a language, and the linters that read the same files.
_FAMILIES = (python.TOOLS, node.TOOLS)


def tool_of(command: Sequence[str]) -> Tool | None:
    """The tool that a command runs, also through a launcher such as `uv run`."""
    return find_tool(TOOLS, without_launcher(command))


def can_leave_edits(command: Sequence[str], on_edit: Iterable[Sequence[str]]) -> bool:
    """Whether this is a type checker, and a linter on edits reports syntax errors in its place."""
    tool = tool_of(command)
    linters = [
        each for each in map(tool_of, on_edit) if each and each.kind == "lint" and each.defer
    ]
    is_checker = tool is not None and tool.kind == "types" and bool(tool.match)
    return is_checker and any(tool in f and each in f for f in _FAMILIES for each in linters)


def deferred_rules(command: Sequence[str], files: ProjectFiles) -> tuple[str, ...]:
    if not (tool := tool_of(command)):
        return ()
    settings = files.text("pyproject.toml", "ruff.toml", ".ruff.toml")
    in_preview = "--preview" in command or re.search(r"preview\s*=\s*true", settings)
    return (*tool.defer, *(_RUFF_NAMES if tool.name == "ruff check" and in_preview else ()))


def only_reads(command: Sequence[str], files: ProjectFiles) -> bool:
    """Whether a command neither runs the project's code nor writes what the project uses."""
    if not (tool := tool_of(command)):
        return False
    if tool.name == "mypy":  # A plugin may import the project, as Django's does.
        settings = files.text("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini")
        listings = re.findall(r"(?m)^plugins\s*=\s*(\[[^]]*|.*(?:\n[ \t]+.*)*)", settings)
        return set(re.findall(r"[\w./]+", " ".join(listings))) <= {"pydantic.mypy"}
    if tool.name in typescript.COMPILERS:
        return "--noEmit" in command
    return tool.only_reads
