"""Accounting for the output that no parser read, so that it can be compared with the baseline's.

Counts, timings, progress and decoration are dropped. Where the tool's own totals agree with what
was read, they account for most of the rest. Each line that is left becomes a `Finding` of the rule
UNREAD, whose `cause` is the line as printed, and whose severity says how much it tells:

- `error`: it speaks of a failure, or of one of the project's files;
- `warning`: it says something else, and no totals account for it;
- `info`: it is the totals, or comes before or after the run that they count.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rapid_core.gates.parsers.parsed_output import ParsedOutput
from rapid_core.gates.parsers.sources import Sources, is_foreign, without_root
from rapid_core.gates.results import UNREAD, Finding, Severity

_BAD = r"(?:error|failure|problem|issue|violation|offen[cs]e|diagnostic|finding)s?|fail(?:ed|ing)?"
_COUNTED = (
    rf"{_BAD}|pass(?:ed|ing|es)?|ok|skip(?:ped|s)?|x(?:fail|pass)ed|pending|todo|ignored|total|run"
    r"|(?:file|test|suite|example|spec|assertion|warning|note|hint|information|rule|item|thread"
    r"|subtest|target|package|module|task|check|case|line|rerun|snapshot|run)s?|deselected|measured"
    r"|filtered|cancelled|executed|up-to-date|unchanged"
)
_COUNT = re.compile(
    rf"(?i)(?<![\w.:/-])(\d{{1,9}})(?:/\d+| of \d+)? (?:(?!{_COUNTED})[a-z]+ )?((?:{_COUNTED})\b"
    rf"(?: (?:{_COUNTED})\b)?)|\b({_COUNTED})(?: ?[:=] *|(?<=[#ℹ] fail) |(?<=[#ℹ] pass) "
    r"|(?<=[#ℹ] tests) )(\d{1,9})(?![\w.:/-]\w)"
)
_LEFT_OUT = re.compile(r"(?i)\W*(?:and |\+ ?)\d+ (?:more|other)s?\b(?! lines| frames)")
_FAILURES = re.compile(rf"(?i)(?:\w+ )?(?:{_BAD})")
_TIMING = re.compile(
    r"(?<![\w.])\d+(?:[.,]\d+)? ?(?:%|[nµum]?s\b|sec|min|[kKMG]i?B\b)|\d:\d\d:\d\d"
)
_ALARM = re.compile(
    r"(?i)(?<![\w-])(?:\w*(?:error|exception)|err!|fail|fatal|panic|crash|abort|broke|invalid|missing"
    r"|cannot|can't|could ?n[o']t|unable|wrong|bad\b|mismatch|(?:un)?expected|denied|violat|not ok"
    r"|timed out|not found|not met)|[✗✘✖×❌]"
)
_MARKED_FAILING = re.compile(
    r"\s*(?:\d+\)|\W*?(?:not ok(?: +\d+)?|FAIL(?:ED|URE)?\b|[✗✘✖×❌]))\W+(?=\w)"
)
_COMPARES = re.compile(r"(?i)\b(?:expect|actual|got\b|want|received|assert)|[!=]=|^\s*[-+] ")
_NOISE = re.compile(
    "|".join(
        (
            # Rules and rows of dots, but not a number in a diff.
            r"(?!\s*[-+] +-?\d)[\W\d_]*$|[.sxXFER]+ *(?:\[? *\d+%\]?|\d+ / \d+.*)?$",
            # Code frames, which are no rows of a table, and stacks.
            r"\s*>?\s*\d*\s*[|│┃](?!.*\w\.[a-z]+ +[|│┃].*[|│┃]$)|\s+[:·] +[\^─┬╰-]|\s+at \S",
            r"\W*\S+ +[|│](?:[ \d.,%-]*[|│]){2}[ \d.,%|│-]*$",  # A row of a table of coverage.
            # A test or a file that is fine.
            r"\W*(?:ok|OK|PASS(?:ED)?|SKIP(?:PED)?|RUN|Subtest|[✓✔√])(?:\W|$)|\?\s+\S+\s+\[no test",
            r"\s*(?!Miss|Fail|Warn)[A-Za-z]+ing:? +[^\s:]+(?: v\S+)?(?: \(.*\))?[\s.…]*$",
            # What launchers and build tools say around any tool.
            r"npm (?:error|ERR!|notice|warn|WARN) |> \S.*@\S* \S+|yarn run v|info Visit|Done in "
            r"|\W*ELIFECYCLE|error:? (?:Command failed with exit|script \")|\(node:\d+\) "
            r"|\(Use `node |g?make(?:\[\d+\])?: (?:\*\*\* \[|Entering|Leaving|Target)",
            r"\[INFO\]|> (?:Task|Configure) :|:[\w:]+(?: [A-Z-]+)?$|(?:Download|Compil)(?:ing|ed) "
            r"|\s*(?:Finished|Blocking waiting|Updating|Locking|Start at|Duration) ",
            r"FAIL(?:\t\S+\t\S+)?$|Your code has been rated|For more information about"
            r"|.*\d.*(?:fixable|fix(?:es)? (?:available|can be)|correctable)|No fixes available"
            r"|Some errors have|Errors +Files$| +\d+  \S+:\d+$",
        )
    )
)
_ENDS_WELL = re.compile(r"(?i)\W(?:ok|pass(?:ed)?|clean|done|fine|good|unchanged|skipped|[✓✔])\W*$")
_RUNNING = re.compile(
    r"=+ test session starts| RUN  v\d|TAP version|[Rr]unning \d+ test|=== RUN|\[INFO\] +T E S T S"
    r"|\s*(?:ok|PASS|[✓✔√])\s|\.+[.sxFE]*$|.* \.\.\. ok$|> Task :|Test project "
)
_GO_TOTALS = re.compile(r"(?m)^FAIL\t\S+\t")
_FILE = re.compile(r"[\w@.+/-]*\w\.[A-Za-z]\w{0,9}\b")
_LINE_NUMBER = re.compile(r"(?:[:(@#|]|\W{1,3}(?i:line|row)\w*?\W{1,2})(\d{1,7})\b|\s*(\d{1,7}):\d")
_SETTINGS = re.compile(r"(?:\.(?:toml|json|jsonc|ya?ml|cfg|ini|lock|xml)|config\.\w+|rc\.\w+)$")
_PREFIX = re.compile(r"(?<![\w-])[\w-]+(?= [›>] |::)")
_LONGEST_LINE = 500
_MOST_LINES = 20_000


class Unread(NamedTuple):
    lines: tuple[Finding, ...]
    uncounted: int
    """By how many the tool's own count exceeds the findings that were read."""
    reason: str
    """Why even a baseline of these lines could not tell a new failure from an old one."""


def account_for(text: str, parsed: ParsedOutput, sources: Sources, *, one_tool: bool) -> Unread:
    """What is left of a failing gate's output. One tool's totals say nothing of another's."""
    rows = without_root(parsed.unread, f"{sources.root}/", "").split("\n")
    lines = [row.rstrip()[:_LONGEST_LINE] for row in rows]
    totals = {number: count for number, line in enumerate(lines) if (count := _failures_in(line))}
    uncounted = max(max(totals.values(), default=0) - len(parsed.findings), 0)
    ran_tests = bool(parsed.tests or _GO_TOTALS.search(text))
    has_totals = one_tool and parsed.findings and not uncounted and (totals or ran_tests)
    first, last = parsed.read_between
    start = next((n for n, line in enumerate(lines[:first]) if _RUNNING.match(line)), first)
    end = max([*totals, last - 1]) if has_totals else -1
    is_placed = any(found.path or found.test for found in parsed.findings)
    kept = [] if is_placed else [_line(f.message, "error", f.message) for f in parsed.findings]
    for number, found in _as_findings(lines, sources):
        if number in totals and not found.path:
            kept.append(_line(" ".join(found.message.split()[:1]), "info", found.cause))
        elif not start <= number <= end:
            is_chatter = has_totals and found.severity == "warning"
            kept.append(_line(found.message, "info", found.cause) if is_chatter else found)
        elif found.severity == "error" and not ran_tests:  # Tests that pass may print anything.
            kept.append(found)
    kept = _without_file_names(kept)
    told = sum(map(tells_a_failure, kept))
    reason = ""
    if len(kept) > _MOST_LINES:
        reason = f"Over {_MOST_LINES:,} lines of its output could not be read."
    elif told < uncounted or any(map(_LEFT_OUT.match, lines)):
        reason = "It counts more failures than it names."
    elif not told and not is_placed:
        reason = "It names no source file or test."
    remedy = " Have it list each failure with its file or test, or write JUnit XML or SARIF."
    return Unread(tuple(kept[:_MOST_LINES]), uncounted, reason and reason + remedy)


def counts_tests(text: str) -> bool:
    """Whether a line says that some tests ran, in any runner's words."""
    return any(re.match(r"test|pass|fail(?!ure)|example|spec", word) for _, word in _counts(text))


def _counts(text: str) -> list[tuple[int, str]]:
    """Each count that is not zero, with the words for what it counts."""
    found = ((int(a or d), (b or c).lower()) for a, b, c, d in _COUNT.findall(text))
    return [(count, word) for count, word in found if count]


def _failures_in(line: str) -> int:
    counts = [] if _NOISE.match(line) else _counts(line)
    return max((count for count, word in counts if _FAILURES.fullmatch(word)), default=0)


def _as_findings(lines: list[str], sources: Sources) -> Iterator[tuple[int, Finding]]:
    """Each line that says something. An indented one is about the file that its heading names."""
    heading: tuple[int, str] | None = None
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if heading and (not line or indent <= heading[0]):
            heading = None
        if _NOISE.match(line):
            continue
        named = next((m for m in _FILE.finditer(line) if _is_own(m[0], sources)), None)
        path = sources.spelling(named[0]) if named else heading and heading[1]
        if named and path:
            heading = heading or (indent, path)
            below = "".join(lines[number + 1 : number + 2])
            if line.strip(" :") == named[0] and below[: indent + 1].isspace():
                continue
        words = line.replace(named[0], path or "") if named else line
        bare = _TIMING.sub("", _COUNT.sub("", words))
        alarming = bool(_ALARM.search(bare.replace(path or "\0", "")))
        is_summary = bare != words and (not path or "%" in line or line.startswith("Found "))
        if not alarming and (_ENDS_WELL.search(bare) or (is_summary and not _failures_in(line))):
            continue
        place = _LINE_NUMBER.match(line, named.end() if named else 0) if path else None
        marked = None if path else _MARKED_FAILING.match(bare)
        # A number counts in a failing test's name and its values. Any other may be a line's.
        message = bare[marked.end() :] if marked else bare
        if not marked and (path or not _COMPARES.search(bare)):
            message = re.sub(r"(?<![A-Za-z_\d])\d+", "#", bare)
        found = _line(message.strip(), "error" if alarming or path or marked else "warning", line)
        if path and not is_summary:
            found = replace(found, path=path, line=int(place[1] or place[2]) if place else None)
        yield number, found


def _without_file_names(lines: list[Finding]) -> list[Finding]:
    """A test's name may begin with its file's, as in `cart > sums`, and the file may be renamed."""
    stems = {line.path.rpartition("/")[2].partition(".")[0] for line in lines if line.path}

    def blank(word: re.Match[str]) -> str:
        return "<file>" if word[0] in stems else word[0]

    return [replace(line, message=_PREFIX.sub(blank, line.message)) for line in lines]


def _is_own(path: str, sources: Sources) -> bool:
    return not is_foreign(path) and sources.is_file(path)


def tells_a_failure(line: Finding) -> bool:
    """Whether an unread line names a source file, or marks a failing test."""
    if line.path:  # A tool that names only its settings most likely checked nothing.
        return not _SETTINGS.search(line.path)
    return line.severity == "error" and bool(_MARKED_FAILING.match(line.cause))


def _line(message: str, severity: Severity, printed: str) -> Finding:
    return Finding(UNREAD, severity, message, cause=printed)
