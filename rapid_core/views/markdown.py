"""A run as Markdown, for a pull request."""

from collections.abc import Iterable

from rapid_core.runs.review import Review
from rapid_core.text import inert_markdown, shorten
from rapid_core.views import labels
from rapid_core.views.probe import probe_markdown
from rapid_core.views.shapes import ApprovalView, StatusView

_MOST_ITEMS = 100


def markdown(status: StatusView, review: Review) -> str:
    run = status["run"]
    assert run
    outcome = run["label"][0].upper() + run["label"][1:]
    if run["state"] == "active":
        outcome = f"Not finished. Next: {status['next']['label']}"
    base = f" from `{run['base'][:9]}`" if run["base"] else ""
    signoff = "Sign-off"
    if review.gates_are_earlier:
        signoff += f", {review.gates_are_earlier}"
    gates = [f"{inert_markdown(gate.name)}: {labels.gate_label(gate)}" for gate in review.gates]
    return join_blocks(
        f"## Rapid: {inert_markdown(run['change'])}",
        f"**{outcome}** ({run['mode']}{base}, run `{run['id']}`)",
        *flag_sections(review),
        section("Approvals", map(_approval, status["approvals"])),
        section(signoff, gates or ["Not run on this content."]),
        *work_sections(review),
    )


def flag_sections(review: Review) -> list[str]:
    waivers = (
        f"{inert_markdown(gate)}: {inert_markdown(why)}" for gate, why in review.waived.items()
    )
    return [
        f"> {inert_markdown(review.purpose)}" if review.purpose else "",
        probe_markdown(review.probe, level=3) if review.probe else "",
        section("Other flags", (inert_markdown(shorten(flag, 1000)) for flag in review.flags)),
        section("Waivers", waivers),
    ]


def work_sections(review: Review) -> list[str]:
    tasks = (f"[{'x' if t.done else ' '}] {t.id} {inert_markdown(t.title)}" for t in review.tasks)
    return [
        section(labels.ONCE_FAILED, map(inert_markdown, review.once_failed)),
        section(labels.REPRODUCED, map(inert_markdown, review.reproduced_by)),
        section(
            "Requirements", (inert_markdown(labels.requirement_row(c)) for c in review.requirements)
        ),
        section("Tasks", tasks),
        section(
            labels.ATTACHED, (inert_markdown(labels.attachment_row(f)) for f in review.attachments)
        ),
        section(
            "Files", (f"{inert_markdown(f.path)}: {labels.file_facts(f)}" for f in review.files)
        ),
    ]


def join_blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def section(title: str, items: Iterable[str]) -> str:
    rows = [f"- {item}" for item in items]
    if len(rows) > _MOST_ITEMS:
        rows[_MOST_ITEMS:] = [f"- and {len(rows) - _MOST_ITEMS:,} more"]
    return "\n".join([f"### {title}", "", *rows]) if rows else ""


def _approval(approval: ApprovalView) -> str:
    if approval["state"] != "approved":
        return f"{approval['kind']}: {approval['state']}"
    signed = "signed" if approval["signed"] else "unsigned"
    by = inert_markdown(approval["by"] or "")
    return f"{approval['kind']}: approved by {by} at {approval['at']}, {signed}"
