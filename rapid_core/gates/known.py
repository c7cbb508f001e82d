"""Telling new findings from known ones, and deciding what a baseline should hold."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from rapid_core.gates.baseline import Identity, KnownFindings, Occurrences
from rapid_core.gates.results import Finding, GateResult

SourceLines = Callable[[str], Sequence[str]]

# Parts of a message that differ between two runs over the same fault.
_VOLATILE = [
    (re.compile(pattern), stand_in)
    for pattern, stand_in in (
        (r"(?i)(?:(?<![\w.])(?:/private)?/(?:tmp|var/folders)|\\Temp)[/\\][^\s'\"`)]+", "<temp>"),
        (r"(?<![\w.:/>])/(?:[\w.@+-]+/){2,}|\b[A-Z]:\\(?:[^\\\s]+\\)+", "<folder>/"),
        (r"\btmp(?=[a-z_]{0,7}\d)[a-z0-9_]{8}\b", "<temp>"),
        (r"(?i)\b(lines?|col|column|row)([ :=]+)\d+(?:(?:[-:]|, | and | to )\d+)*", r"\1\2#"),
        (r"(\.[A-Za-z]\w{0,5})(?:(?::\d+){1,4}|:\[\d+[,:]\d+\]|\(\d+,\d+\))", r"\1:#"),
        (r"\b0x[0-9a-fA-F]{6,}\b", "0x#"),
        (r"(?<![\w.'\"`])\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds)\b", "#s"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
    )
]


def against_baseline(result: GateResult, known: KnownFindings, source: SourceLines) -> GateResult:
    """Take out the known findings. A failure with no others, all else being equal, is known."""
    new: set[int] = set()
    for identity, findings in _grouped(result.findings).items():
        new.update(map(id, _beyond(findings, known.findings.get(identity), source)))
    remaining = tuple(finding for finding in result.findings if id(finding) in new)
    judged = replace(result, findings=remaining, known=len(result.findings) - len(remaining))
    if result.status != "failed" or remaining or not judged.known or not result.complete:
        return judged
    if result.exit_code == known.exit_code or (result.narrowed and _exits_within(result, known)):
        return replace(judged, status="known")
    note = (
        f"Its findings are all known, but it exited with status {result.exit_code}, not "
        f"{known.exit_code} as in the baseline. See its log; if you only fixed findings, "
        "run `rapid baseline --prune`."
    )
    return replace(judged, note=note)


def recorded(result: GateResult, source: SourceLines) -> KnownFindings:
    """What to hold as known, given a complete result that no baseline was applied to."""
    assert result.exit_code is not None
    findings = {
        identity: Occurrences(len(group), _hints(group, source))
        for identity, group in _grouped(result.findings).items()
    }
    return KnownFindings(result.exit_code, findings)


def pruned(known: KnownFindings, result: GateResult, source: SourceLines) -> KnownFindings:
    """`known` without what was fixed. It never comes to excuse anything that it didn't before."""
    if not _exits_within(result, known):
        return known
    current = _grouped(result.findings)
    findings = {}
    for identity, held in known.findings.items():
        left = current.get(identity, [])
        if left:
            findings[identity] = (
                held if len(left) >= held.number else Occurrences(len(left), _hints(left, source))
            )
    return KnownFindings(result.exit_code or 0, findings)


def stable_message(message: str) -> str:
    for pattern, stand_in in _VOLATILE:
        message = pattern.sub(stand_in, message)
    return message


def _exits_within(result: GateResult, known: KnownFindings) -> bool:
    """Tools such as pylint set one bit for each kind of finding, so fewer findings clear bits."""
    code = result.exit_code
    is_mask = code is not None and 0 <= code <= known.exit_code < 64
    return code in (0, known.exit_code) or (is_mask and not (code or 0) & ~known.exit_code)


def _grouped(findings: Iterable[Finding]) -> dict[Identity, list[Finding]]:
    groups: dict[Identity, list[Finding]] = {}
    for finding in findings:
        identity = (
            Identity(test=finding.test)
            if finding.test
            else Identity(finding.path or "", finding.rule, stable_message(finding.message))
        )
        groups.setdefault(identity, []).append(finding)
    return groups


def _beyond(
    findings: list[Finding], held: Occurrences | None, source: SourceLines
) -> list[Finding]:
    """As many of these alike findings as exceed the count: those least like the recorded ones."""
    if held is None:
        return findings
    excess = len(findings) - held.number
    if excess <= 0:
        return []
    unmatched = [(finding, _hint(finding, source)) for finding in findings]
    hints = list(held.hints)
    for width in (6, 3):  # First the line with its neighbours, then the line alone.
        available = Counter(hint[:width] for hint in hints)
        waiting, unmatched = unmatched, []
        for finding, hint in waiting:
            available[hint[:width]] -= 1
            if available[hint[:width]] < 0:
                unmatched.append((finding, hint))
        hints = list((+available).elements())
    return [finding for finding, _ in unmatched[-excess:]] if len(unmatched) >= excess else findings


def _hints(findings: list[Finding], source: SourceLines) -> tuple[str, ...]:
    return tuple(hint for finding in findings if (hint := _hint(finding, source)))


def _hint(finding: Finding, source: SourceLines) -> str:
    if finding.test or not finding.path or not finding.line:
        return ""
    lines, index = source(finding.path), finding.line - 1
    spans = (lines[index : index + 1], lines[max(index - 2, 0) : index + 2])
    texts = ("".join(line.strip() for line in span) for span in spans)
    return "".join(f"{zlib.crc32(text.encode()) & 0xFFF:03x}" for text in texts)
