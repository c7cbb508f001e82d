"""What AVA prints."""

import re
from collections import Counter

from rapid_core.gates.parsers.frames import Location, failed_test, failing_place, first_words
from rapid_core.gates.parsers.parsed_output import ParsedOutput, RunnerLog, shortfall
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.parsers.spans import spans_of
from rapid_core.gates.results import Finding, TestCounts

_RULE = "\n  ─\n\n"
_COUNT = r"  (\d{1,9}) (?:tests? |hooks? )?(passed|failed|skipped|todo|known failure)s?"
# A run with any other count, such as of uncaught exceptions, is not read.
_TOTALS = re.compile(rf"(?m)(?:{_COUNT}$\n?)+(?!  \d)(?<![^\n])")
_PROGRESS = re.compile(r"(?m)^  (?:✔|✖|✘ \[fail\]:|- \[(?:skip|todo)\]) .*(?:\n    .*)*")
_PASSED = re.compile(r"(?m)^  ✔ ")
_EXCERPT = re.compile(r"(?m)^  (?:\S+:\d+$| +\d+:(?: .*)?$|› .*)")
_FRAME = re.compile(r"(?m)^  › (?:file://(?!/))?")


def read_ava(text: str, sources: Sources) -> RunnerLog | None:
    start, end = text.find(_RULE), text.rfind(_RULE)
    totals = _TOTALS.match(f"{text}\n", end + len(_RULE)) if end >= 0 else None
    if totals is None:
        return None
    counts: Counter[str] = Counter()
    for number, word in re.findall(_COUNT, totals[0]):
        counts[word] += int(number)
    listing = text[start + len(_RULE) : end]
    failures = filter(str.strip, listing.split("\n\n\n\n")) if counts["failed"] else ()
    findings = [_finding(failure, sources) for failure in failures]
    reason = shortfall(counts["failed"], findings)
    if "`--fail-fast` is on" in listing:
        reason = "It stopped at its first failure. Have it go on, without `failFast`."
    skipped = counts["skipped"] + counts["todo"]
    # After a failure, it does not count the tests that passed.
    total = len(_PASSED.findall(text, 0, start)) + counts["failed"] + skipped
    read = [*spans_of(_PROGRESS, text, (0, start)), (start + 1, totals.start() - 1)]
    return RunnerLog(ParsedOutput(tuple(findings), TestCounts(total, skipped), reason), read, read)


def _finding(failure: str, sources: Sources) -> Finding:
    title, _, body = failure.strip().partition("\n")
    place = failing_place(_FRAME.sub("at ", body), sources) or Location()
    # Its file's name comes first only if there are several files.
    return failed_test(title.rpartition(" › ")[2], first_words(_EXCERPT.sub("", body)), place)
