"""Findings spread over several lines, and those that only name a file or nothing at all."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from rapid_core.gates.parsers.parsed_output import brief, following, position, severity_of
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import Span, sections, spans_of, up_to
from rapid_core.gates.results import Finding

# A message above its place: rustc's layout, which ruff, ty and Pyrefly also use. The message may
# run on for a few indented lines.
_ARROW = re.compile(
    r"(?m)^(?:(error|warning)(?:\[([^\]\s]+)\])?: |([A-Z]{1,8}\d{1,5}) (?:\[\*\] )?"
    r"|(?!note|help|info)([a-z][a-z-]+): (?:\[\*\] )?| ?(ERROR|WARN) )"
    r"(.*(?:\n(?! *(?:-->|┌─)) +[^\s|].*){0,4})\n *(?:-->|┌─) (.+?)(:cell \d+)?:(\d+):(\d+)$"
)
_BRACKETED_RULE = re.compile(r"(?m) \[([a-z][\w-]+)\]$")
# The same in a drawn box, as Oxlint has it.
_BOX = re.compile(
    r"(?m)^  ([x×!⚠☞>]) (?:([\w@/-]+\([\w/-]+\)): )?(.*(?:\n  [|│] .*){0,20})\n *(?:,-|╭─)"
    r"\[(.+):(\d+):(\d+)\]$(?:\n(?: +\d* [|│:·].*| *\d+ [|│].*| +(?:[,`|]-|[╭╰├]─).*"
    r"|  (?:help|note): .*(?:\n {8}.*)*))*"
)
_MARKED_LINE = re.compile(r"(?m)^ *(\d+) [|│] (?:,->|╭─▶|.*\n +[:·] )")
# A place above its message, as Biome and ShellCheck have it.
_RULED = re.compile(
    r"(?m)^(\S.*?)(?::(\d+):(\d+))? ([a-z][\w/]*) (?: [A-Z]+  )*━+\n\n"
    r"  ([×✖!⚠iℹ]) (.*(?:\n    .*)*)(?:\n(?:  .*| *$))*"
)
_QUOTED_LINE = re.compile(
    r"(?m)^In (.+) line (\d+):\n.*((?:\n[ \t]*\^-*\^? SC\d+.*)+)(?:\n\nDid you mean: ?(?:\n.+)+)?"
)
_POINTER = re.compile(r"\n([ \t]*)\^-*\^? (SC\d+)(?: \((\w+)\))?: (.*)")
_LINKS = re.compile(r"(?m)^For more information:(?:\n  https://\S+ -- .*)+")
_MARKS = {"!": "warning", "⚠": "warning", "i": "info", "ℹ": "info", "☞": "info", ">": "info"}
# Below the arrow: the code frame, with notes and suggestions that have frames of their own.
_ARROW_BODY = re.compile(
    r"(?:\n(?:[ \d]*[|│].*| *\d+ +[-+~](?: .*)?| +[-+] .*"
    r"| *= .*(?:\n {5,}\S.*)*|\.\.\..*| *(?:-->|:::|┌─) .*"
    r"|(?:help|note|info): .*|\n?  (?:docs|info): .*)(?=\n|$))*\n?(?:\n(?=\n))?"
)
_CLIPPY_LINT = re.compile(r"rust-clippy/\S+#(\w+)")
_RUSTC_LINT = re.compile(r"= (?:note|help): .*`#\[(?:allow|warn|deny|forbid)\((\w+)\)\]`")
_ROW = re.compile(r"(?m)^ +(\d+):(\d+) +(error|warning|✖|⚠) +(.*)")
_ROWS_END = re.compile(r"(?m)^[✖⚠] \d+ problem")
_ENDS_WITH_RULE = re.compile(r"(?m)  [a-z@][\w@/.-]{1,80}$")
_ANNOTATION = re.compile(r"(?m)^::(error|warning|notice) (.*?)::(.*)")
_UNFORMATTED = re.compile(
    r"(?m)^(?:[Ww]ould reformat:?|\[warn\]|Diff in) (.+?)(?:(?::| at line )(\d+):)?$"
    r"(?:(?<=:)(?:\n[-+ ].*)*)?"
)
# Sorbet links each message to its code, and indents all that explains it.
_LINKED = re.compile(r"(?m)^(\S.*?):(\d+): (.*) https://srb\.help/(\d+)$(?:\n+ .*)*")
_PHP_ERROR = re.compile(
    r"(?m)^(?:PHP )?(?:Parse|Fatal) error: +(.*) in (.+) on line (\d+)$(?:\nErrors parsing .*)?"
)
_UNLOCATED = re.compile(
    r"(?im)^(?:[\w-]+: )?(?:fatal error|fatal|error)(?:\[(\w+)\]| (TS\d+))?: "
    r"(?!could not compile|aborting due to|script \"|recipe `|\d+ targets? failed"
    r"|ld returned)(.+)$"
    r"(?!(?:\n +[^\s|].*){0,4}\n *-->)"
)
_COVERAGE = re.compile(
    r"Required test coverage of [\d.]+% not reached|coverage threshold for \w+ \([\d.]+%?\) not met"
    r"|does not meet \S+ threshold \([\d.]+%\)"
)


def read_blocks(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    if "-->" in text or "┌─" in text:
        yield from _arrows(text, sources)
    if ",-[" in text or "╭─[" in text:
        yield from _boxes(text, sources)
    if "━" in text:
        yield from _ruled(text, sources)
    if " SC" in text:
        yield from _pointers(text, sources)
    yield from _under_headings(text, sources)
    for found in _LINKED.finditer(text) if "srb.help" in text else ():
        where = sources.spelling(found[1]), position(found[2])
        yield Finding(found[4], "error", brief(found[3]), *where), found.span()
    for found in _PHP_ERROR.finditer(text) if " on line " in text else ():
        where = sources.spelling(found[2]), position(found[3])
        yield Finding("", "error", brief(found[1]), *where), found.span()
    for found in _UNFORMATTED.finditer(text):
        if path := sources.find(found[1]):
            line = position(found[2])
            yield (
                Finding("unformatted", "error", "File would be reformatted", path, line),
                found.span(),
            )


def read_unlocated(text: str, _: Sources) -> Iterator[tuple[Finding, Span]]:
    """Errors with no place. Beside known findings, they show that something else went wrong."""
    for found in _UNLOCATED.finditer(text):
        yield Finding(found[1] or found[2] or "", "error", brief(found[3])), found.span()


def read_coverage(text: str) -> Iterator[Finding]:
    """A missed threshold fails a test run with the same status as a failing test."""
    is_missed = "not reached" in text or "threshold" in text
    for message in dict.fromkeys(_COVERAGE.findall(text) if is_missed else ()):
        yield Finding("coverage", "error", message)


def _arrows(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    lints: dict[str, str] = {}  # rustc names a lint only the first time that it fires.
    for found in _ARROW.finditer(text):
        level, bracketed, code, name, tag, message, path, cell, line, column = found.groups()
        rule, level = bracketed or code or name, level or tag
        if tag and (last := _BRACKETED_RULE.search(message)):
            rule, message = last[1], message[: last.start()]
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


def _boxes(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    for found in _BOX.finditer(text):
        mark, rule, said, path, line, column = found.groups("")
        message = brief(re.sub(r"\n  [|│] ", " ", said))
        # Of several marked lines, the heading may name any. Its other layouts name the first.
        if (first := _MARKED_LINE.search(text, *found.span())) and first[1] != line:
            line, column = first[1], ""
        where = sources.spelling(path), position(line), position(column)
        yield Finding(rule, severity_of(_MARKS.get(mark)), message, *where), found.span()


def _ruled(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    for found in _RULED.finditer(text):
        path, line, column, rule, mark, message = found.groups()
        where = sources.spelling(path), position(line), position(column)
        yield Finding(rule, severity_of(_MARKS.get(mark)), brief(message), *where), found.span()


def _pointers(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    for found in _QUOTED_LINE.finditer(text):
        links = _LINKS.match(text, found.end() + 2)
        for indent, rule, level, message in _POINTER.findall(found[3]):
            where = sources.spelling(found[1]), position(found[2]), len(indent) + 1
            finding = Finding(rule, severity_of(level), brief(message), *where)
            yield finding, (found.start(), (links or found).end())


def _under_headings(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    """ESLint's and Stylelint's default layout: a path, then a row for each finding."""
    path, end = None, 0
    for row, below in sections(_ROW, text, (0, len(text))):
        start = row.start()
        above = text.rfind("\n", 0, max(start - 1, 0)) + 1
        if end <= above < start and not text[above].isspace():
            path, start = sources.spelling(text[above:start].strip()), above
        line, column, level, said = row.groups()
        message, gap, rule = said.rstrip().rpartition("  ")
        message, rule = (message, rule) if gap else (rule, "")
        end = row.end() if gap else _message_end(text, below)
        if path and not message.startswith("File ignored"):
            severity = severity_of(_MARKS.get(level, level))
            where = position(line), position(column)
            yield Finding(rule, severity, brief(message), path, *where), (start, end)


def _message_end(text: str, below: Span) -> int:
    """A message of several lines has its rule after the last of them."""
    limit = up_to(_ROWS_END, text, below)
    ends = spans_of(_ENDS_WITH_RULE, text, (below[0], limit)) if limit < len(text) else []
    return ends[-1][1] if ends else below[0]


def read_annotations(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    """GitHub's workflow commands."""
    for found in _ANNOTATION.finditer(text):
        level, listing, said = found.groups()
        facts = {key: unquote(value) for key, value in re.findall(r"\b(\w+)=([^,]*)", listing)}
        path = sources.spelling(facts["file"]) if facts.get("file") else None
        # A title may name the tool: `ruff (F401)`, or just `oxlint`.
        title = facts.get("title", "")
        rule = re.sub(r"^\w+ \((.+)\)$|^oxlint$", r"\1", title)
        # The message may repeat the place, and then the rule.
        repeated = re.match(r".+?:\d+:\d+: (\S+ )?", message := unquote(said))
        if repeated:
            is_word = title == "oxlint" or re.fullmatch(r"[\w@/-]+\(.+\)", title)
            message = message[repeated.start(1) if is_word and repeated[1] else repeated.end() :]
        where = position(facts.get("line")), position(facts.get("col"))
        yield Finding(brief(rule), severity_of(level), brief(message), path, *where), found.span()
