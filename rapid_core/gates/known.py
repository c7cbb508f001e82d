"""Telling new findings from known ones, and deciding what a baseline should hold."""

import hashlib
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


def apply_baseline(result: GateResult, known: KnownFindings, source: SourceLines) -> GateResult:
    """Take out the known findings. A failure with no others, all else being equal, is known."""
    new: set[int] = set()
    for identity, findings in _grouped(result.findings).items():
        new.update(map(id, _beyond(findings, known.findings.get(identity), source)))
    remaining = tuple(finding for finding in result.findings if id(finding) in new)
    judged = replace(result, findings=remaining, known=len(result.findings) - len(remaining))
    if not (result.fixable and result.findings) or result.changed:
        return judged
    if remaining:
        explained = any(finding.severity == "error" for finding in result.findings)
        return replace(judged, note="") if explained else judged
    code = result.exit_code
    if result.complete and (known.allows(code) if result.narrowed else code == known.exit_code):
        return replace(judged, status="known", note="")
    doubt = (
        result.incomplete_reason or f"Its exit status is {code}, and was {known.exit_code} then."
    )
    if result.complete and known.allows(code):
        doubt += " If you only fixed findings, run `rapid baseline --prune`."
    note = f"Its findings are in the baseline, but they may not be all. {doubt}\n{result.note}"
    return replace(judged, note=note.strip())


def record_findings(result: GateResult, source: SourceLines) -> KnownFindings:
    """What to hold as known, given a complete result that no baseline was applied to."""
    assert result.exit_code is not None
    findings = {
        identity: Occurrences(len(group), _hints(group, source))
        for identity, group in _grouped(result.findings).items()
    }
    return KnownFindings(result.exit_code, findings)


def prune_findings(known: KnownFindings, result: GateResult, source: SourceLines) -> KnownFindings:
    """`known` without what was fixed. It never comes to excuse anything that it didn't before."""
    if not known.allows(result.exit_code):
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


def finding_digest(finding: Finding) -> str:
    """Identifies a finding in any checkout, without giving away what it says."""
    return hashlib.sha256(ascii(tuple(_identity(finding))).encode()).hexdigest()[:16]


def stable_message(message: str) -> str:
    for pattern, stand_in in _VOLATILE:
        message = pattern.sub(stand_in, message)
    return message


def _grouped(findings: Iterable[Finding]) -> dict[Identity, list[Finding]]:
    groups: dict[Identity, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_identity(finding), []).append(finding)
    return groups


def _identity(finding: Finding) -> Identity:
    if finding.test:
        return Identity(test=finding.test)
    path = finding.path or ""
    # rustc names a lint only the first time that it fires, so which finding has it can change.
    is_rustc_lint = path.endswith(".rs") and re.fullmatch(r"[a-z_]+", finding.rule)
    return Identity(path, "" if is_rustc_lint else finding.rule, stable_message(finding.message))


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
