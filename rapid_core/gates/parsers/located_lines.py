"""Findings that begin with their place: `path:line:col: message`, and its many dialects."""

import re
from collections.abc import Iterator

from rapid_core.gates.parsers.parsed_output import brief, following, position, severity_of
from rapid_core.gates.parsers.sources import DRIVE, Sources
from rapid_core.gates.parsers.spans import Span
from rapid_core.gates.results import Finding

_CANDIDATE = re.compile(r"(?m)^.*?(?:[:(\[]\d|: (?:error|warning): ).*")
_PREFIX = re.compile(
    r"\s*(?:\[ant:\w+\] )?(?:\[(?P<tag>ERROR|WARN|WARNING|INFO)\] +|(?P<letter>[ew]): |vet: "
    r"|(?P<word>ERROR|WARN) (?=\S+:\d)"
    r"|:[\w:-]+(?=/))?"
)
_PLACE = re.compile(
    r"(?P<cell>:cell \d+)?:(\d+)(?::(?P<column>\d+))?(?:[:-]\d+){0,3}(?::|(?P<bare>)(?= ))"
    r"|(?:: )?\((\d+)(?:, ?(\d+))?(?:,\d+,\d+)?\) ?:"  # tsc, MSBuild and Kotlin.
    r"|:\[(\d+)(?:[,:](\d+))?\]"  # Maven.
    r"|(?P<whole_file>):(?= (?:error|warning): )"
)
_LEVEL = re.compile(
    r"(?:- )?(?:fatal )?(error|warning|note|information|info|help|hint)"
    r"(?:\[([^\]\s]+)\]:?| ([A-Z]+\d+):|:) ",
    re.IGNORECASE,
)
# Oxlint prints this for coding agents, and has the help apart in its other layouts.
_LEVEL_AND_RULE = re.compile(r"(error|warning) ([\w@/-]+\([\w/-]+\)): (.*?)(?: help: .*)?$")
# RuboCop and Standard. Any level fails the run, except for information.
_COP = re.compile(r"(?:([IRCWEF]): )?(?:\[\w+\] )?([A-Z]\w*(?:/[A-Z]\w*)+): (.*)")
_RULE_FIRST = re.compile(
    r"([A-Z]{1,8}\d{1,5})(?:/\S+|:)? (?:\[\*\] )?|([a-z]+(?:-[a-z]+)+|unformatted): (?:\[\*\] )?"
    r"|\[([a-z][\w-]+)\] "
)
_RULE_LAST = re.compile(r" (?:\[(?:(Error|Warning)/)?([\w@/.:=+-]{2,80})\]|\((report\w+)\))$")
_OXLINT_RULE = re.compile(r" \[(Error|Warning)/([\w@/-]+\([\w/-]+\))\]$")
_GO_LINTER = re.compile(r" \(([a-z][a-z0-9]+)\)$")
_PYLINT_CODE = re.compile(r"[CEFIRW]\d{4}: ")
_LIKE_A_PATH = re.compile(rf"(?!\w+://){DRIVE}[^\s:\"'`=]+\.(?!com$|org$|net$|io$)[A-Za-z]\w*$")
_PYTHON_WARNING = re.compile(r"\w+Warning: ")
_JAVA_DETAIL = re.compile(r"(?:\[ERROR\])?\s+(symbol: .*)|( *)\^$")
# pylint's module, Go's package, and GCC's function.
_HEADING = re.compile(
    r"\*{5,} Module \S+|# \[?[\w./-]+\]?(?: \[\S+\])?|\S+: (?:note: )?(?:In|At) [^:]*(?:::[^:]+)*:"
)
_FRAME = re.compile(
    r"[ \d]*\|.*|\s*[~^][~^\s-]*|\s*(?:= )?(?:help|note): .*"
    r"|(?:\[ERROR\])?\s+(?:symbol|location): .*"
    r"|\(Using Ruby [\d.]+ parser.*"
    rf"|{DRIVE}[^:]+:\d+(?::\d+)*: note: .*"
    rf"|(?:In file included| +) from {DRIVE}[^:]+:\d+(?::\d+)?[:,]"
)
_ANOTHER = re.compile(rf"\n{DRIVE}[^\s:=]+:\d+(?::\d+)?: (?!note)")
_CARETS = re.compile(r"\s*[~^][~^\s-]*")
_QUOTED_CODE = re.compile(
    r"(?:\n==\S+:\[\d+:\d+\])+(?:\n(?!\S+:\d+:).*){1,500}? \(duplicate-code\)"
)


def read_located_lines(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    end = -1
    for candidate in _CANDIDATE.finditer(text):
        if finding := _finding(candidate, sources):
            start = end + 1 if candidate.start() == end + 1 else _start(candidate)
            end = _end(candidate, finding, sources)
            yield finding, (start, end)


def _start(candidate: re.Match[str]) -> int:
    """Where a finding begins: at its heading, if the line above is one."""
    text, start = candidate.string, candidate.start()
    for _ in range(2):  # `go vet` has two.
        above = text.rfind("\n", 0, max(start - 1, 0)) + 1
        line = text[above:start].rstrip()
        is_path = line[:1].strip() and text.startswith(f"  {line}:", start)
        if not (is_path or _HEADING.fullmatch(line)):
            break
        start = above
    return start


def _end(candidate: re.Match[str], finding: Finding, sources: Sources) -> int:
    """Where a finding ends: after the rest of its message, the code that it shows, and notes."""
    text, end = candidate.string, candidate.end()
    if _ANOTHER.match(text, end):
        return end
    if quoted := _QUOTED_CODE.match(text, end):
        return quoted.end()
    at, pending = end, 0
    for line in following(candidate, 200):
        at += len(line) + 1
        words = " ".join(line.split())
        if _CARETS.fullmatch(line) or (not pending and _FRAME.fullmatch(line)):
            end, pending = at, 0
        elif pending or (_PLACE.search(line, 0, 200) and not line[:1].isspace()):
            break
        elif words and _is_part_of(finding, words, sources):
            end = at
        elif words:
            pending = 1  # It is echoed code if carets follow.
        elif at > end + 1:
            break
    return end


def _is_part_of(finding: Finding, words: str, sources: Sources) -> bool:
    """Whether a line is the rest of a finding's message, or the line of code that it is on."""
    rest = words.removesuffix(f"[{finding.rule}]").removesuffix(f"({finding.rule})").strip()
    if rest != words and rest in finding.message:
        return True
    if " " in words and f" {words}" in finding.message:
        return True
    code = sources.lines(finding.path or "")[(finding.line or 1) - 1 : finding.line or 0]
    return any(words == " ".join(line.split()) for line in code)


def _finding(candidate: re.Match[str], sources: Sources) -> Finding | None:
    line = candidate[0]
    prefix = _PREFIX.match(line)
    assert prefix
    place = _PLACE.search(line, prefix.end() + 1)
    if place is None or not (said := line[place.end() :].strip()):
        return None
    is_vague = (place["bare"] is not None and not place["column"]) or place[
        "whole_file"
    ] is not None
    path = _path(line[prefix.end() : place.start()], sources, must_exist=is_vague)
    if path is None:
        return None
    numbers = [] if place["cell"] else [int(n[:9]) for n in place.groups() if n and n.isdecimal()]
    row, column, *_ = (*numbers, None, None)
    if column is not None and _PYLINT_CODE.match(said):
        column += 1  # It counts from 0.
    if path.endswith(".java"):
        said, column = _with_java_details(said, column, candidate)
    elif said.startswith(("- ", "error TS")):
        said = _with_explanation(said, candidate)
    elif path.endswith((".py", ".pyi")) and said.startswith("error: "):
        said = _unwrapped(said, candidate)
    level, rule, message = _dissected(said, path)
    if (level == "note" and not rule) or _PYTHON_WARNING.match(said):
        return None  # A note adds to the finding before it, and such a warning is the tool's own.
    if not (rule or any(map(str.isalnum, message))):
        return None  # The place stands in brackets or a drawing.
    severity = severity_of(level or prefix["tag"] or prefix["word"] or prefix["letter"])
    return Finding(rule, severity, brief(message), path, position(row), position(column))


def _path(printed: str, sources: Sources, *, must_exist: bool) -> str | None:
    if printed.startswith("::"):  # An annotation for GitHub, which has its own reader.
        return None
    if _LIKE_A_PATH.match(printed.removeprefix("file://")):
        return sources.find(printed) if must_exist else sources.spelling(printed)
    # Searching the project is only worth it for what could be a file's name.
    could_be = sources.is_file(printed) or printed.startswith("file:") or "/" in printed
    return sources.find(printed) if could_be else None


def _dissected(said: str, path: str) -> tuple[str | None, str, str]:
    """The severity word, the rule and the message."""
    if found := _LEVEL_AND_RULE.match(said):
        return found[1], found[2], found[3]
    if found := _COP.match(said):
        return "info" if found[1] == "I" else None, found[2], found[3]
    level, rule = None, ""
    if found := _LEVEL.match(said):
        level, rule, said = found[1].lower(), found[2] or found[3] or "", said[found.end() :]
    if rule:
        return level, rule, said
    if found := _RULE_FIRST.match(said):
        return level, found[1] or found[2] or found[3], said[found.end() :]
    if found := _RULE_LAST.search(said):
        return level or found[1], found[2] or found[3], said[: found.start()]
    if found := _OXLINT_RULE.search(said):  # Baselines know it by its whole message.
        return level or found[1], found[2], said
    if path.endswith(".go") and (found := _GO_LINTER.search(said)):
        return level, found[1], said[: found.start()]
    return level, "", said


def _with_explanation(said: str, candidate: re.Match[str]) -> str:
    """tsc and pyright go on in deeper lines, and pyright names the rule on the last of them."""
    depth = _indent(candidate[0])
    for line in following(candidate, 20):
        if _indent(line) <= depth or not line.strip():
            break
        said += f" {line.strip()}"
    return said


def _unwrapped(said: str, candidate: re.Match[str]) -> str:
    """`mypy --pretty` wraps a message, and its rule comes at the end."""
    whole = said
    for line in following(candidate, 8):
        if _RULE_LAST.search(whole) or _indent(line) or _CANDIDATE.match(line):
            break
        whole += f" {line}"
    return whole if _RULE_LAST.search(whole) else said


def _with_java_details(
    said: str, column: int | None, candidate: re.Match[str]
) -> tuple[str, int | None]:
    """javac shows the column with a caret, and says which symbol it cannot find below that."""
    for line in following(candidate, 3):
        if ".java:" in line:
            break
        if detail := _JAVA_DETAIL.match(line):
            if detail[1]:
                said += f": {detail[1].removeprefix('symbol:')}"
            elif column is None:
                column = len(detail[2]) + 1 - _indent(candidate[0])
    return said, column


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
