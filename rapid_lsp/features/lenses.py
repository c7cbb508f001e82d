"""The short lines of state and action shown above tasks, gates and a change's files."""

from collections.abc import Iterator
from functools import partial

from lsprotocol.types import CodeLens, Command

from rapid_core.config.toml_file import KeyLines
from rapid_core.text import counted, inert_line
from rapid_core.views.shapes import StatusView
from rapid_core.workspace.layout import classify
from rapid_core.workspace.project import CONFIG_FILE, find_repository
from rapid_lsp.features.request import FileRequest
from rapid_lsp.live_specs import delta_at, tasks_at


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
        found += _scenario_lenses(request, unsaved)
    return found


def _scenario_lenses(request: FileRequest, unsaved: bool) -> Iterator[CodeLens]:
    """Each scenario's tests. They are found by its name, so a lens follows its heading."""
    delta, rows = delta_at(request.tree, request.path), request.project.scenarios
    if delta is None or rows is None:
        return
    # Both are loaded once there are rows, and until then a lens should not wait for them.
    from rapid_core.runs.probing import changed_scenarios
    from rapid_lsp.review.view import scenario_label

    place = classify(request.path)
    assert place
    changed = {
        s[:2] for s in changed_scenarios(request.tree, place.folder) if s.path == request.path
    }
    own = {r.scenario[:2]: r for r in rows if f"/{r.scenario.path}".endswith(f"/{request.path}")}
    scenarios = ((b.name, s) for b in (*delta.added, *delta.modified) for s in b.scenarios)
    for requirement, scenario in scenarios:
        key, lens = (requirement, scenario.name), partial(_lens, request, scenario.line)
        if key not in changed:
            yield lens("Unchanged")
        elif row := own.get(key):
            title = scenario_label(row)[0].capitalize() + (" (before your edits)" * unsaved)
            if places := [_location(request, t.path, t.line) for t in row.tests if t.path]:
                yield lens(title, "showLocations", locations=places)
            else:
                yield lens(title)
            if not row.has_run:
                yield lens("Run the probe", "probe")


def _location(request: FileRequest, path: str, line: int | None) -> dict[str, object]:
    repository = find_repository(request.project.root)
    assert repository
    start = {"line": (line or 1) - 1, "character": 0}
    uri = request.project.documents.uri(repository.worktree / path)
    return {"uri": uri, "range": {"start": start, "end": start}}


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
