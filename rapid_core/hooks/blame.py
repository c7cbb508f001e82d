"""Keeping from the agent the failures that someone else's changes cause."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from rapid_core.config.models import Config
from rapid_core.gates.baseline.identity import stable_message
from rapid_core.gates.results import TEST_FAILED, TEST_RULES, Finding, GateResult
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.copies import read_contents
from rapid_core.workspace.files import read_if_present
from rapid_core.workspace.listing import EXECUTABLE, FILE
from rapid_core.workspace.snapshot import uses_git

_MOST_UNDONE = 200


class Blame(NamedTuple):
    own: list[GateResult]
    theirs: list[GateResult]
    is_sure: bool
    """False if some of `own` is the agent's only because Rapid cannot tell."""


def assign_blame(context: HookContext, config: Config, results: Iterable[GateResult]) -> Blame:
    """Divide a turn's results. A failure is another's if it occurs without the agent's changes.

    Where that cannot be tried, it is another's if it is on a line that another left.
    """
    own: list[GateResult] = []
    theirs: list[GateResult] = []
    is_sure = True
    for result in results:
        if not _is_in_doubt(context, result):
            own.append(result)
            continue
        before = _without_the_agent(context, config, result)
        if before and not result.findings:
            is_same = before.fixable and stable_message(before.note) == stable_message(result.note)
            (theirs if is_same else own).append(result)
            continue
        is_theirs = _occurs_in(context, before) if before else written_by_others(context)
        verdicts = [(finding, is_theirs(finding)) for finding in result.findings]
        other = tuple(finding for finding, is_other in verdicts if is_other)
        rest = tuple(finding for finding, is_other in verdicts if not is_other)
        if other:
            theirs.append(replace(result, findings=other, note=""))
        if not other or any(finding.severity != "info" for finding in rest):
            own.append(remainder := replace(result, findings=rest))
            is_sure &= bool(before) or not _is_in_doubt(context, remainder)
    return Blame(own, theirs, is_sure)


def written_by_others(context: HookContext) -> Callable[[Finding], bool]:
    """Whether a finding is on a line that someone else left in a file that they changed.

    A failing test never is, since any code can make it fail.
    """
    project, memory = context.project, context.memory
    new_lines: dict[str, set[int]] = {}

    def is_theirs(finding: Finding) -> bool:
        path = project.prefix + (finding.path or "")
        if finding.rule == TEST_FAILED or path not in memory.foreign:
            return False
        if path not in memory.unpassed and memory.edits.get(path, 0) < memory.looked_at:
            return True
        if path not in new_lines:
            new_lines[path] = _lines_added_to(context, path, memory.foreign[path])
        return finding.line is not None and finding.line not in new_lines[path]

    return is_theirs


def _lines_added_to(context: HookContext, path: str, earlier_id: str) -> set[int]:
    project = context.project
    contents = read_contents(project, [earlier_id]) if uses_git(project) else {}
    earlier = set(contents.get(earlier_id, b"").splitlines())
    now = (read_if_present(project.top / path) or b"").splitlines()
    # A tool may place a syntax error past the last line.
    return {number for number, line in enumerate([*now, None], 1) if line not in earlier}


def _is_in_doubt(context: HookContext, result: GateResult) -> bool:
    if not (result.fixable and context.memory.foreign):
        return False
    return not result.findings or not all(_is_plainly_own(context, f) for f in result.findings)


def _is_plainly_own(context: HookContext, finding: Finding) -> bool:
    path, memory = context.project.prefix + (finding.path or ""), context.memory
    return finding.rule not in TEST_RULES and path in memory.unpassed and path not in memory.foreign


def _occurs_in(context: HookContext, before: GateResult) -> Callable[[Finding], bool]:
    """Whether a finding is one of that result's. Each of those accounts for only one."""
    unmatched = Counter(map(_key, before.findings if before.blocks else ()))

    def is_theirs(finding: Finding) -> bool:
        if _is_plainly_own(context, finding) or unmatched[_key(finding)] < 1:
            return False
        unmatched[_key(finding)] -= finding.rule not in TEST_RULES
        return True

    return is_theirs


def _key(finding: Finding) -> tuple[object, ...]:
    how = stable_message(finding.cause or finding.message)
    return finding.rule, finding.path, finding.test, how


def _without_the_agent(
    context: HookContext, config: Config, result: GateResult
) -> GateResult | None:
    """The gate's result with the agent's changes undone, if that can be had in time."""
    project, changed = context.project, context.memory.unpassed
    entries = [entry for entry in changed.values() if entry]
    can_undo = all(mode in (FILE, EXECUTABLE) for mode, _ in entries)
    if not (can_undo and uses_git(project) and len(changed) <= _MOST_UNDONE):
        return None
    contents = read_contents(project, [id_ for _, id_ in entries])
    if any(id_ not in contents for _, id_ in entries):
        return None
    import anyio

    from rapid_core.gates.what_if import run_with_files

    files = {project.top / path: old and contents[old[1]] for path, old in changed.items()}
    return anyio.run(run_with_files, project, config, result, files, context.deadline)
