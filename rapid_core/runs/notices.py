"""What the person should hear of a run when a turn ends, although nothing has failed."""

from collections.abc import Iterator
from typing import NamedTuple

from rapid_core.runs.context import RunContext
from rapid_core.runs.receipts.files import read_working
from rapid_core.runs.receipts.receipt import receipt_path
from rapid_core.text import inert_line, listed
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.layout import OPENSPEC
from rapid_core.workspace.project import POLICY_FILES


class Notice(NamedTuple):
    key: str
    """The same for as long as the fact is, so that it can be said once."""
    text: str


def notices(context: RunContext) -> list[Notice]:
    return [*_code_before_the_spec(context), *_voided_receipt(context)]


def _code_before_the_spec(context: RunContext) -> Iterator[Notice]:
    run, prefix = context.run, context.project.prefix
    if run.state != "active" or run.mode == "chore" or "spec" in run.approvals:
        return
    paperwork = tuple(prefix + name for name in (f"{OPENSPEC}/", *POLICY_FILES))
    if code := [path for path in context.work.paths if not path.startswith(paperwork)]:
        text = f"Code was written before you approved the spec of {inert_line(run.change)}"
        yield Notice(f"early-code:{run.id}", f"{text}: {listed(code)}.")


def _voided_receipt(context: RunContext) -> Iterator[Notice]:
    run, final = context.run, context.run.approvals.get("final")
    if run.state == "aborted" or final is None or "final" in context.approved:
        return
    if read_working(context.project, receipt_path(run.id)) and not context.is_merged:
        command = inert_line(spell_command(context.project, "approve"))
        text = f"The receipt of {inert_line(run.change)} no longer covers the files"
        yield Notice(f"voided-receipt:{final.id}", f"{text}. The edit needs `{command}` too.")
