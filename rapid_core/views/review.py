"""The rows of a review, worded once for the approval screen and for Markdown."""

from rapid_core.gates.results import Finding
from rapid_core.runs.approvals.statements import Attachment
from rapid_core.runs.diffs import FileDiff
from rapid_core.specs.changes import RequirementChange
from rapid_core.text import located, shorten

ATTACHED = "Attached by the agent, and not checked"
REPRODUCED = "Seen to fail before the fix"


def requirement_row(change: RequirementChange) -> str:
    name = f"{change.old_name} → {change.name}" if change.old_name else change.name
    return f"{change.operation} {change.capability}: {name}"


def attachment_row(file: Attachment, most: int | None = None) -> str:
    note = f": {shorten(file.note, most)}" if file.note else ""
    return f"{file.name} ({file.size:,} bytes, SHA-256 {file.sha256[:12]}){note}"


def finding_row(finding: Finding, most: int | None = None) -> str:
    """A long message keeps its end, since it is often the tail of a tool's output."""
    message = f"…{finding.message[-most:]}" if most and finding.message[most:] else finding.message
    return f"{located(finding.path, finding.line)} {finding.rule} {message}".strip()


def file_facts(file: FileDiff) -> str:
    state = "deleted" if file.after is None else "new" if file.before is None else ""
    size = "not shown" if file.hidden else f"+{len(file.added)} -{len(file.removed)}"
    return ", ".join(filter(None, (size, state, file.remark)))
