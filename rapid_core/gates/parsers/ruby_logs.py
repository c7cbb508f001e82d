"""What RSpec, Minitest, also under Rails, and test-unit print; and Ruby when it crashes."""

import re
from collections.abc import Iterator

from rapid_core.gates.parsers.frames import (
    Location,
    failed_test,
    failed_to_load,
    failing_place,
    first_words,
)
from rapid_core.gates.parsers.parsed_output import (
    ParsedOutput,
    RunnerLog,
    brief,
    position,
    shortfall,
)
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import Span, sections, spans_of, up_to
from rapid_core.gates.results import Finding, TestCounts

_N = r"(\d{1,9})"
_RSPEC_TOTALS = re.compile(
    rf"(?m)^{_N} examples?, {_N} failures?(?:, {_N} pending)?(?:, {_N} errors? occurred)?"
)
_RSPEC_LIST = re.compile(r"(?m)^(Failures:$|Pending: \(.*)(?:\n(?: .*|$))*")
_RSPEC_TITLE = re.compile(r"(?m)^  \d+\) (.*)")
_RSPEC_PROGRESS = re.compile(r"(?m)^(?:[.F*]+$|Failed examples:$|rspec \S+ # .*)")
_RSPEC_FIRST_DOT = re.compile(r"(?m)^(?:\.(?!\.?/)|[F*][.F*]|F$)")
_RSPEC_UNLOADED = re.compile(
    r"(?m)^(?:An error occurred while loading (.+?)\.(?: - Did you mean\?(?:\n +rspec .*)*)?"
    r"|While loading (.+) a `raise SyntaxError` occurred.*)$((?:\n(?!# ).*){1,60}(?:\n# .*)+)"
)
_MINITEST_TOTALS = re.compile(
    rf"(?m)^{_N} (?:runs|tests), \d+ assertions, {_N} failures, {_N} errors, {_N} skips$"
)
_MINITEST_TITLE = re.compile(
    r"(?m)^(?: *\d+\) )?(Failure|Error|Skipped):\n(.*#.+?)(?: \[([^][]+):(\d+)\])?:$"
)
_MINITEST_END = re.compile(r"(?m)^(?:(?:bin/)?rails test .*|\d+ (?:runs|tests), |Finished in )")
# Whatever the tests print lies among the dots, in another order each time.
_MINITEST_PROGRESS = re.compile(
    r"(?m)^(?:# Running:$(?:\n(?!Finished in |# Running:).*)*(?=\nFinished in )"
    r"|(?:bin/)?rails test \S+:\d+$)"
)
_SPEC_NUMBER = re.compile(r"#test_\d{4}_")  # A new example above it would change it.
_TEST_UNIT_TOTALS = re.compile(
    rf"(?m)^{_N} tests, \d+ assertions, {_N} failures, {_N} errors, {_N} pendings, {_N} omissions"
)
_TEST_UNIT_BOX = re.compile(r"(?m)^={20,}\n([A-Z]\w+):((?:(?!={20,}$).*\n)+)={20,}$")
_TEST_UNIT_TITLE = re.compile(r"(?s)\s*([^\n]+?)\(([\w:]+)\)(?::|\n)(.*)")
_TEST_UNIT_FRAME = re.compile(r"(?m)^(?:\S.*:\d+:in .*| +(?:=> +)?\d+: .*)$")
_UNCAUGHT = re.compile(
    r"(?m)^\S.*?:\d+:in [`'].*?': (.* \([\w:]+\))$(?:\n(?!\tfrom ).*){0,20}(?:\n\tfrom .*)+"
)


def read_ruby_crash(text: str, sources: Sources) -> Iterator[tuple[Finding, Span]]:
    """An exception that ended the program, at the innermost line of the project's own."""
    for found in _UNCAUGHT.finditer(text) if "\tfrom " in text else ():
        named = failing_place(found[1], sources)  # A syntax error has its place in its message.
        place = named or failing_place(found[0], sources) or Location()
        yield Finding("", "error", brief(found[1]), *place), found.span()


def read_rspec(text: str, sources: Sources) -> RunnerLog | None:
    totals = _RSPEC_TOTALS.findall(text) if " example" in text else []
    if not totals:
        return None
    lists, unloaded = list(_RSPEC_LIST.finditer(text)), list(_RSPEC_UNLOADED.finditer(text))
    findings = [
        _finding(title[1], text[slice(*body)], sources)
        for found in lists
        if found[1] == "Failures:"
        for title, body in sections(_RSPEC_TITLE, text, found.span())
    ]
    for found in unloaded:
        file, place = sources.spelling(found[1] or found[2]), failing_place(found[3], sources)
        findings.append(failed_to_load(file, first_words(found[3]), place or Location()))
    run, failed, pending, errors = _sums(totals)
    reason = shortfall(failed + errors, findings)
    read = [found.span() for found in (*lists, *unloaded)] + spans_of(_RSPEC_PROGRESS, text)
    if lists:  # Whatever the examples print lies among the dots.
        read.append((up_to(_RSPEC_FIRST_DOT, text, (0, lists[0].start())), lists[0].start()))
    return RunnerLog(ParsedOutput(tuple(findings), TestCounts(run, pending), reason), read, read)


def read_minitest(text: str, sources: Sources) -> RunnerLog | None:
    totals = _MINITEST_TOTALS.findall(text) if " assertions, " in text else []
    if not totals:
        return None
    findings, read = [], spans_of(_MINITEST_PROGRESS, text)
    for title, body in sections(_MINITEST_TITLE, text, (0, len(text))):
        kind, name, file, line = title.groups("")
        end = up_to(_MINITEST_END, text, body)
        read.append((title.start(), end))
        if kind != "Skipped":
            stated = Location(sources.own(file), position(line)) if file else None
            trace = text[body[0] : end]
            findings.append(_finding(_SPEC_NUMBER.sub(" ", name), trace, sources, stated))
    run, failed, errors, skipped = _sums(totals)
    if failed + errors and not findings:  # Another reporter's layout, which stays unread.
        return None
    reason = shortfall(failed + errors, findings)
    return RunnerLog(ParsedOutput(tuple(findings), TestCounts(run, skipped), reason), read, read)


def read_test_unit(text: str, sources: Sources) -> RunnerLog | None:
    totals = _TEST_UNIT_TOTALS.findall(text) if " omissions" in text else []
    if not totals:
        return None
    findings, boxes = [], list(_TEST_UNIT_BOX.finditer(text))
    for box in boxes:
        if box[1] in ("Failure", "Error") and (title := _TEST_UNIT_TITLE.match(box[2])):
            name, group, trace = title.groups()
            place = failing_place("\n".join(_TEST_UNIT_FRAME.findall(trace)), sources)
            findings.append(
                _finding(f"{group}#{name}", _TEST_UNIT_FRAME.sub("", trace), sources, place)
            )
    run, failed, errors, pending, omitted = _sums(totals)
    tests, read = TestCounts(run, pending + omitted), [box.span() for box in boxes]
    parsed = ParsedOutput(tuple(findings), tests, shortfall(failed + errors, findings))
    return RunnerLog(parsed, read, read)


def _finding(test: str, trace: str, sources: Sources, stated: Location | None = None) -> Finding:
    place = stated if stated and stated.path else failing_place(trace, sources)
    return failed_test(test, first_words(trace), place or Location())


def _sums(totals: list[tuple[str, ...]]) -> list[int]:
    return [sum(int(number or 0) for number in column) for column in zip(*totals, strict=True)]
