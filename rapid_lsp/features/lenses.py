"""The short lines of state and action shown above tasks, gates and a change's files."""

from collections.abc import Iterator

from lsprotocol.types import CodeLens, Command

from rapid_core.config.toml_file import KeyLines
from rapid_core.text import counted, inert_line
from rapid_core.views.shapes import StatusView
from rapid_core.workspace.project import CONFIG_FILE
from rapid_lsp.features.request import FileRequest
from rapid_lsp.live_specs import tasks_at


def lenses(request: FileRequest, _: object) -> list[CodeLens]:
    root, status = request.project.root, request.project.status.view
    if not (root / CONFIG_FILE).exists():
        return []
    unsaved = request.project.documents.is_unsaved(root / request.path)
    if request.path == CONFIG_FILE:
        return list(_config_lenses(request, status, unsaved)) if status else []
    found = list(_task_lenses(request))
    if status and status["run"] and request.path.startswith(f"{status['run']['folder']}/"):
        found += _approval_lenses(request, status, unsaved and not found)  # Tasks are not approved.
        if status["next"]["kind"] in ("signoff", "fix"):
            found.append(_lens(request, 1, "Run sign-off", "check", signoff=True))
    return found


def _task_lenses(request: FileRequest) -> Iterator[CodeLens]:
    """Progress, counted from the text, so that it matches the file and outlasts a broken ledger."""
    if tasks := tasks_at(request.tree, request.path):
        done = sum(task.done for task in tasks)
        yield _lens(request, 1, f"{done} of {counted(len(tasks), 'task')} done")
    if task := next((task for task in tasks if not task.done), None):
        yield _lens(request, task.line, "Next task")
        yield _lens(request, task.line, "Run checks", "check")


def _config_lenses(request: FileRequest, status: StatusView, unsaved: bool) -> Iterator[CodeLens]:
    yield from _approval_lenses(request, status, unsaved)
    lines = KeyLines(request.file.text)
    for gate in status["gates"]:
        line = lines.line_of(("gates", gate["name"]))
        yield _lens(request, line, f"Run {gate['name']}", "check", gate=gate["name"])
        is_outdated = unsaved and gate["status"] != "not_run"
        yield _lens(request, line, gate["label"] + (" (before your edits)" if is_outdated else ""))


def _approval_lenses(request: FileRequest, status: StatusView, unsaved: bool) -> Iterator[CodeLens]:
    for approval in status["approvals"]:
        kind, state = approval["kind"], approval["state"]
        if request.path == CONFIG_FILE and kind != "policy":
            continue
        if state == "approved" and unsaved:
            yield _lens(request, 1, f"{kind.capitalize()} approval: lapses when you save")
        elif state in ("approved", "rejected", "lapsed"):
            yield _lens(request, 1, f"{kind.capitalize()} approval: {approval['label']}")
        if status["next"]["kind"] == "await_approval" and status["next"]["approval"] == kind:
            yield _lens(request, 1, f"Waiting for you: approve {kind}", "approve", approval=kind)


def _lens(
    request: FileRequest, line: int, title: str, command: str = "showRun", **options: object
) -> CodeLens:
    argument = {"directory": str(request.project.root), **options}
    action = Command(inert_line(title), f"rapid.{command}", arguments=[argument])
    return CodeLens(request.file.span(line, line), action)
