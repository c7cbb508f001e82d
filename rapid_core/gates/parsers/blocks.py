"""Findings spread over several lines, and those that only name a file or nothing at all."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from rapid_core.gates.parsers.parsed_output import brief, following, position, severity_of
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import Span
from rapid_core.gates.results import Finding

# rustc's layout, which ruff and ty also use. A message may run on for a few indented lines.
_ARROW = re.compile(
    r"(?m)^(?:(error|warning)(?:\[([^\]\s]+)\])?: |([A-Z]{1,8}\d{1,5}) (?:\[\*\] )?"
    r"|(?!note|help|info)([a-z][a-z-]+): (?:\[\*\] )?)"
    r"(.*(?:\n(?! *-->) +[^\s|].*){0,4})\n *--> (.+?)(:cell \d+)?:(\d+):(\d+)$"
)
# Below the arrow: the code frame, with notes and suggestions that have frames of their own.
_ARROW_BODY = re.compile(
    r"(?:\n(?:[ \d]*[|│].*| *\d+ +[-+~](?: .*)?| +[-+] .*"
    r"| *= .*(?:\n {5,}\S.*)*|\.\.\..*| *(?:-->|:::) .*"
    r"|(?:help|note|info): .*)(?=\n|$))*\n?(?:\n(?=\n))?"
)
_CLIPPY_LINT = re.compile(r"rust-clippy/\S+#(\w+)")
_RUSTC_LINT = re.compile(r"= (?:note|help): .*`#\[(?:allow|warn|deny|forbid)\((\w+)\)\]`")
_UNDER_HEADING = re.compile(r"(?m)^(\S.*)((?:\n +\d+:\d+ +(?:error|warning|✖|⚠) .*)+)")
_ROW = re.compile(r" +(\d+):(\d+) +(\S+) +(.*)")
_ANNOTATION = re.compile(r"(?m)^::(error|warning|notice) (.*?)::(.*)")
_UNFORMATTED = re.compile(
    r"(?m)^(?:[Ww]ould reformat:?|\[warn\]|Diff in) (.+?)(?:(?::| at line )(\d+):)?$"
    r"(?:(?<=:)(?:\n[-+ ].*)*)?"
)
_UNLOCATED = re.compile(
    r"(?im)^(?:[\w-]+: )?(?:fatal error|fatal|error)(?:\[(\w+)\]| (TS\d+))?: "
    r"(?!could not compile|aborting due to|script \"|recipe `|\d+ targets? failed)(.+)$"
    r"(?!(?:\n +[^\s|].*){0,4}\n *-->)"
)
_COVERAGE = re.compile(
    r"Required test coverage of [\d.]+% not reached|coverage threshold for \w+ \([\d.]+%?\) not met"
    r"|does not meet \S+ threshold \([\d.]+%\)"
)


def read_blocks(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    if "-->" in text:
        yield from _arrows(text, sources)
    yield from _under_headings(text, sources)
    yield from _annotations(text, sources)
    for found in _UNFORMATTED.finditer(text):
        if path := sources.find(found[1]):
            line = position(found[2])
            yield (
                Finding("unformatted", "error", "File would be reformatted", path, line),
                found.span(),
            )


def read_unlocated(text: str) -> Iterator[tuple[Finding, Span]]:
    """Errors with no place. Beside known findings, they show that something else went wrong."""
    for found in _UNLOCATED.finditer(text):
        yield Finding(found[1] or found[2] or "", "error", brief(found[3])), found.span()


def read_coverage(text: str) -> Iterator[Finding]:
    """A missed threshold fails a test run with the same status as a failing test."""
    for message in dict.fromkeys(_COVERAGE.findall(text)):
        yield Finding("coverage", "error", message)


def _arrows(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    lints: dict[str, str] = {}  # rustc names a lint only the first time that it fires.
    for found in _ARROW.finditer(text):
        level, bracketed, code, name, message, path, cell, line, column = found.groups()
        rule = bracketed or code or name
        if not rule:
            shape = re.sub(r"`[^`]*`", "", message)
            rule = lints[shape] = _rust_lint(found) or lints.get(shape, "")
        where = (None, None) if cell else (position(line), position(column))
        finding = Finding(rule, severity_of(level), brief(message), sources.spelling(path), *where)
        body = _ARROW_BODY.match(text, found.end())
        yield finding, (found.start(), (body or found).end())


def _rust_lint(header: re.Match[str]) -> str | None:
    for line in following(header, 60):
        if not line:
            break
        if lint := _CLIPPY_LINT.search(line):
            return f"clippy::{lint[1]}"
        if lint := _RUSTC_LINT.search(line):
            return lint[1]
    return None


def _under_headings(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    """ESLint's and Stylelint's default layout: a path, then a row for each finding."""
    for block in _UNDER_HEADING.finditer(text):
        path = sources.spelling(block[1].strip())
        start = block.start()
        for row in _ROW.finditer(text, *block.span(2)):
            line, column, level, said = row.groups()
            message, gap, rule = said.rstrip().rpartition("  ")
            message, rule = (message, rule) if gap else (rule, "")
            severity = severity_of(level.replace("⚠", "warning"))
            if not message.startswith("File ignored"):
                where = position(line), position(column)
                yield Finding(rule, severity, brief(message), path, *where), (start, row.end())
            start = row.end() + 1


def _annotations(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    """GitHub's workflow commands."""
    for found in _ANNOTATION.finditer(text):
        level, listing, said = found.groups()
        facts = {key: unquote(value) for key, value in re.findall(r"(\w+)=([^,]*)", listing)}
        path = sources.spelling(facts["file"]) if facts.get("file") else None
        rule = re.sub(r"^\w+ \((.+)\)$", r"\1", facts.get("title", ""))  # ruff's is `ruff (F401)`.
        message = re.sub(r"^.+?:\d+:\d+: \S+ ", "", unquote(said), count=1)
        where = position(facts.get("line")), position(facts.get("col"))
        yield Finding(brief(rule), severity_of(level), brief(message), path, *where), found.span()
