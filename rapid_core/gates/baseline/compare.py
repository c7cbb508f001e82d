"""Holding a gate's result to the baseline, and deciding what a baseline should hold.

A failure is `known` only if the run was complete, and each finding, each line that could not be
read, the tool's own count and its exit status are all accounted for by what was recorded.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rapid_core.collector import collector_paused
from rapid_core.gates.baseline.file import Baseline, KnownFinding, KnownFindings
from rapid_core.gates.baseline.identity import identify, identify_test
from rapid_core.gates.baseline.matching import match
from rapid_core.gates.baseline.outlines import excerpt, place_in
from rapid_core.gates.baseline.unread import tells_a_failure
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.results import TEST_FAILED, UNREAD, Finding, GateResult

_UNREAD_FAILURE = "unread-failure"
_MOST_LINES_SHOWN = 20
_SECOND_RUN_SECONDS = 30
_RECORD_AGAIN = "If that is old, the person records the gate again: `rapid baseline --gate {}`."


# Known findings are very many tuples without a cycle, so scanning them only takes time.
@collector_paused()
def compare_with_baseline(
    result: GateResult, baseline: Baseline, sources: Sources, retired: Collection[str] = ()
) -> GateResult:
    """`apply_baseline`, which for a narrowed result reads only the rows that could bear on it."""
    if not result.narrowed:
        return apply_baseline(result, baseline.known_in(result.name), sources, retired)
    if not (wrong := [*result.findings, *_lines_to_compare(result, KnownFindings())]):
        return apply_baseline(result, KnownFindings(), sources)
    paths = {None, *(identify(found, sources.root).path for found in wrong)}
    nearby = baseline.known_in(result.name, lambda row: row.get("path") in paths)
    judged = apply_baseline(result, nearby, sources, retired)
    ids = {identify(found, sources.root).id for found in (*judged.findings, *judged.unread)}
    if not ids:
        return judged

    def may_bear(row: Any) -> bool:
        if row.get("path") in paths:
            return True
        return row["id"] in ids if "id" in row else not sources.is_file(row["path"])

    return apply_baseline(result, baseline.known_in(result.name, may_bear), sources, retired)


def apply_baseline(
    result: GateResult, known: KnownFindings, sources: Sources, retired: Collection[str] = ()
) -> GateResult:
    """Take out what is known, and call a failure with nothing else `known`.

    `retired` names the known findings that were seen to be fixed, which excuse nothing.
    """
    gone = {name: old for name, old in _named(known.findings if retired else ()) if name in retired}
    live = (old for name, old in _named(known.findings) if name not in gone)
    excusing = known._replace(findings=[*live]) if gone else known
    new, unmatched = match([*result.findings, *_lines_to_compare(result, known)], excusing, sources)
    findings = tuple(found for found in new if found.rule != UNREAD)
    unread = tuple(found for found in new if found.rule == UNREAD)
    told = sum(map(tells_a_failure, result.unread)) - sum(map(tells_a_failure, unread))
    excused = len(result.findings) - len(findings) + told
    judged = replace(result, findings=findings, unread=unread, known=excused)
    if result.fixable and not result.changed:
        judged = _judge(judged, result, known)
    once_known = known._replace(findings=[*gone.values()])
    if gone and judged.blocks and match(new, once_known, sources).new != new:
        again = _RECORD_AGAIN.format(judged.name)
        note = f"Some of this was seen fixed since the baseline, so it is not excused. {again}"
        judged = replace(judged, note=f"{note}\n{judged.note}".strip())
    absent = [*gone.values(), *(excusing.findings[place] for place in unmatched)]
    return replace(judged, fixed=_seen_fixed(judged, absent))


def may_vary(result: GateResult) -> bool:
    """Whether a second run would help `record_findings`, and is worth the wait."""
    has_tests = any(finding.test for finding in result.findings)
    has_unread = any(line.severity != "info" for line in result.unread)
    is_quick = result.seconds < _SECOND_RUN_SECONDS
    return result.blocks and result.complete and is_quick and (has_tests or has_unread)


def record_findings(result: GateResult, again: GateResult, sources: Sources) -> KnownFindings:
    """What to hold as known, given a complete result that no baseline was applied to.

    `again` is a second run. What differs between the two is left out of how a test or a line fails.
    """
    excerpts = _excerpts(
        [*result.findings, *result.unread, *again.findings, *again.unread], sources
    )
    first = Counter(_as_known(result, sources, excerpts))
    is_same = (again.findings, again.unread) == (result.findings, result.unread)
    second = first if is_same else Counter(_as_known(again, sources, excerpts))
    varied = Counter(map(_coarser, (second - first).elements()))
    findings = list((first & second).elements())
    for finding in (first - second).elements():
        findings.append(_coarser(finding) if varied[_coarser(finding)] > 0 else finding)
        varied[_coarser(finding)] -= 1
    # A tool with a cache has other things to say the second time.
    later = filter(_is_chatter, (second - first).elements())
    findings += (finding for finding in later if varied[_coarser(finding)] > 0)
    return KnownFindings(result.exit_code or 0, sorted(findings), result.uncounted)


def prune_findings(known: KnownFindings, result: GateResult, sources: Sources) -> KnownFindings:
    """`known` without what was fixed. It never comes to excuse anything that it didn't before."""
    if not known.allows(result.exit_code):
        return known
    absent = set(match([*result.findings, *result.unread], known, sources).unmatched)
    kept = [
        finding
        for place, finding in enumerate(known.findings)
        if place not in absent or (result.blocks and _is_chatter(finding))
    ]
    uncounted = min(known.uncounted, result.uncounted)
    return known._replace(exit_code=result.exit_code or 0, findings=kept, uncounted=uncounted)


def _judge(judged: GateResult, whole: GateResult, known: KnownFindings) -> GateResult:
    """Decide a failure. `judged` has only what is new in `whole`."""
    if judged.findings:
        explained = any(finding.severity == "error" for finding in whole.findings)
        note = "" if explained else judged.note
        if known.from_format_1 and _has_known_kind(judged, known):
            again = _RECORD_AGAIN.format(judged.name)
            note = f"A baseline of format 1 cannot follow an edited line. {again}\n{note}"
        return replace(judged, note=note.strip())
    if not judged.known:
        return judged
    doubt = _doubt(judged, whole, known)
    if not doubt:
        return replace(judged, status="known", note="")
    if judged.unread and judged.complete:
        return replace(judged, note=doubt)
    note = f"Its findings are in the baseline, but they may not be all. {doubt}"
    return replace(judged, note=f"{note}\n{'' if judged.unread else judged.note}".strip())


def _doubt(judged: GateResult, whole: GateResult, known: KnownFindings) -> str:
    """Why a failure without new findings is not proved to be the known one."""
    code, again = judged.exit_code, _RECORD_AGAIN.format(judged.name)
    lines = "".join(f"\n{_as_printed(line)}" for line in judged.unread[:_MOST_LINES_SHOWN])
    if not judged.complete:
        return judged.incomplete_reason + lines
    if judged.unread:
        return f"This part of its output is not in the baseline:{lines}\n{again}"
    if judged.uncounted > known.uncounted:
        return f"It counts {judged.uncounted:,} more than Rapid could read. {again}"
    counts_failures = (code, known.exit_code) == (len(whole.findings), known.number)
    if code == known.exit_code or (known.allows(code) and (judged.narrowed or counts_failures)):
        return ""
    # tsc exits with 2 if it wrote a file, and its incremental cache is written only on a change.
    if {code, known.exit_code} == {1, 2} and {f.rule[:2] for f in whole.findings} == {"TS"}:
        return ""
    prune = (
        " If you only fixed findings, run `rapid baseline --prune`." if known.allows(code) else ""
    )
    return f"Its exit status is {code}, and was {known.exit_code} then.{prune}"


def _as_printed(line: Finding) -> str:
    """With its file, if only a heading above it named that."""
    is_named = not line.path or line.path.rpartition("/")[2] in line.cause
    return line.cause if is_named else f"{line.path}: {line.cause.strip()}"


def _lines_to_compare(result: GateResult, known: KnownFindings) -> list[Finding]:
    """The unread lines to compare. A narrowed command has chatter of its own; format 1 has none."""
    ignored = ("info", "warning") if result.narrowed else ("info",) if known.from_format_1 else ()
    return [line for line in result.unread if line.severity not in ignored]


def _has_known_kind(judged: GateResult, known: KnownFindings) -> bool:
    kinds = {(finding.identity.path, finding.identity.id) for finding in known.findings}
    return any(
        identify(found, judged.folder)[:2] in kinds for found in judged.findings if not found.test
    )


def _named(findings: Iterable[KnownFinding]) -> Iterator[tuple[str, KnownFinding]]:
    """Each known finding with a name, different also for two that are alike."""
    seen: Counter[KnownFinding] = Counter()
    for old in findings:
        seen[old] += 1
        yield " ".join(map(str, (*old.identity, old.line, old.word, old.at, seen[old]))), old


def _seen_fixed(judged: GateResult, absent: Sequence[KnownFinding]) -> tuple[str, ...]:
    """Which of the absent findings were fixed. A new error, as of syntax, may only hide them."""
    if judged.narrowed or not judged.complete or not absent:
        return ()
    may_hide_tests = judged.blocks and (judged.unread or not all(f.test for f in judged.findings))
    not_passing = (test for test, outcome in judged.cases.items() if outcome != "passed")
    ids = {identify_test(test).id for test in not_passing}

    def is_fixed(old: KnownFinding) -> bool:
        if old.rule == TEST_FAILED:
            return not may_hide_tests and old.identity.id not in ids
        return not judged.blocks and not _is_chatter(old)

    return tuple(name for name, old in _named(absent) if is_fixed(old))


def _is_chatter(finding: KnownFinding) -> bool:
    """Whether it is an unread line that names no failure."""
    return finding.rule == UNREAD


def _excerpts(findings: Iterable[Finding], sources: Sources) -> dict[str, str]:
    numbers: dict[str, list[int]] = {}
    for found in findings:
        # Even digests would help to guess what is in a `.env` file.
        if found.path and not found.test and "/.env" not in f"/{found.path}":
            line, _ = place_in(sources.lines(found.path), found.line, None)
            numbers.setdefault(found.path, []).append(line)
    return {path: excerpt(sources.lines(path), path, lines) for path, lines in numbers.items()}


def _as_known(
    result: GateResult, sources: Sources, excerpts: Mapping[str, str]
) -> Iterator[KnownFinding]:
    for found in (*result.findings, *result.unread):
        identity = identify(found, sources.root)
        rule = _UNREAD_FAILURE if found.rule == UNREAD and tells_a_failure(found) else found.rule
        if found.test:
            name = re.split(r"[\[(]", found.test)[0].strip()
            name = re.split(r"::| > " if " " in name else r"::|\.", name)[-1]
            is_written = any(name in text for text in sources.lines(identity.path))
            yield KnownFinding(identity, TEST_FAILED, name if is_written else "")
        elif found.path and found.path in excerpts:
            line, word = place_in(sources.lines(found.path), found.line, found.column)
            yield KnownFinding(identity, rule, "", line, word, excerpt=excerpts[found.path])
        else:
            yield KnownFinding(identity, rule)


def _coarser(finding: KnownFinding) -> KnownFinding:
    how = finding.identity.how.rpartition(".")[0]
    return finding._replace(identity=finding.identity._replace(how=how))
