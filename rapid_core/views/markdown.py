"""A run as Markdown, for a pull request."""

import re
from collections.abc import Iterable

from rapid_core.runs.review import Review
from rapid_core.text import inert_line, shorten
from rapid_core.views import labels
from rapid_core.views.shapes import ApprovalView, StatusView

_MOST_ITEMS = 100


def markdown(status: StatusView, review: Review) -> str:
    run = status["run"]
    assert run
    outcome = run["label"][0].upper() + run["label"][1:]
    if run["state"] == "active":
        outcome = f"Not finished. Next: {status['next']['label']}"
    base = f" from `{run['base'][:9]}`" if run["base"] else ""
    blocks = [
        f"## Rapid: {_text(run['change'])}",
        f"**{outcome}** ({run['mode']}{base}, run `{run['id']}`)",
        f"> {_text(review.purpose)}" if review.purpose else "",
        _section("Weakening flags", (_text(shorten(flag, 1000)) for flag in review.flags)),
        _section(
            "Waivers", (f"{_text(gate)}: {_text(why)}" for gate, why in review.waived.items())
        ),
        _section("Approvals", map(_approval, status["approvals"])),
        _section(
            "Sign-off, before a rebase or the archive" if review.gates_are_earlier else "Sign-off",
            [f"{_text(gate.name)}: {labels.gate_label(gate)}" for gate in review.gates]
            or ["Not run on this content."],
        ),
        _section(labels.REPRODUCED, map(_text, review.reproduced_by)),
        _section(
            "Requirements",
            (_text(labels.requirement_row(change)) for change in review.requirements),
        ),
        _section(
            "Tasks", (f"[{'x' if t.done else ' '}] {t.id} {_text(t.title)}" for t in review.tasks)
        ),
        _section(
            labels.ATTACHED, (_text(labels.attachment_row(file)) for file in review.attachments)
        ),
        _section(
            "Files", (f"{_text(file.path)}: {labels.file_facts(file)}" for file in review.files)
        ),
    ]
    return "\n\n".join(filter(None, blocks))


def _section(title: str, items: Iterable[str]) -> str:
    rows = [f"- {item}" for item in items]
    if len(rows) > _MOST_ITEMS:
        rows[_MOST_ITEMS:] = [f"- and {len(rows) - _MOST_ITEMS:,} more"]
    return "\n".join([f"### {title}", "", *rows]) if rows else ""


def _approval(approval: ApprovalView) -> str:
    if approval["state"] != "approved":
        return f"{approval['kind']}: {approval['state']}"
    signed = "signed" if approval["signed"] else "unsigned"
    by = _text(approval["by"] or "")
    return f"{approval['kind']}: approved by {by} at {approval['at']}, {signed}"


def _text(words: str) -> str:
    """Nothing in it becomes markup or a link, mentions someone, or closes an issue."""
    escaped = re.sub(
        r"[\\`*_{}\[\]<>()!|~&$#]|^[-+=]|(?<=^\d)[.]", r"\\\g<0>", inert_line(words).strip()
    )
    # Forges find these after escapes are resolved; an empty comment splits the text they look at.
    return re.sub(r"@|#|:(?=//|\w+:)|\bwww(?=\.)|\bGH(?=-\d)", r"\g<0><!---->", escaped)
