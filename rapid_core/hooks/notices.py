"""What the person hears at the end of a turn, although nothing may have failed."""

from collections.abc import Sequence

from rapid_core.config.models import Config, argv
from rapid_core.gates.baseline.file import load_baseline
from rapid_core.gates.results import GateResult
from rapid_core.gates.secrets import mask_note
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.copies import read_contents
from rapid_core.hooks.unchecked import is_first_time
from rapid_core.probe.weakening import loosened, may_loosen
from rapid_core.text import counted
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.diffs import FileDiff, add_diff_lines
from rapid_core.workspace.files import read_if_present, stored_size, with_line_feeds
from rapid_core.workspace.snapshot import uses_git

_MOST_FILES = 200
_LARGEST = 1_000_000
_MOST_PHRASES = 6


def fixed_notice(context: HookContext, results: Sequence[GateResult]) -> list[str]:
    """Say, once for a baseline, that it holds findings which are gone.

    This checkout excuses them no more, but every other would until they are dropped.
    """
    project, count = context.project, sum(len(result.fixed) for result in results)
    if not count or any(result.blocks for result in results):
        return []
    if not is_first_time(project, ("fixed", project.prefix, load_baseline(project).digest)):
        return []
    command = spell_command(project, "baseline", "--prune")
    return [f"Rapid: the baseline still holds {counted(count, 'fixed finding')}. Run `{command}`."]


def loosening_notice(context: HookContext, config: Config) -> list[str]:
    """One line on the turn's changes to what the gates ask, if it made any."""
    project, changed = context.project, context.memory.changed
    commands = [argv(gate.command) for gate in config.gates.values() if gate.command]
    telling = {path for path in changed if may_loosen(path, commands)}
    if not telling or not uses_git(project):
        return []
    # The other files show whether a test only follows a rename.
    paths = sorted(changed, key=lambda path: path not in telling)[:_MOST_FILES]
    ids = {path: old[1] if (old := changed[path]) else None for path in paths}
    contents = read_contents(project, list(filter(None, ids.values())))
    files = []
    for path, id_ in ids.items():
        before = None if id_ is None else with_line_feeds(contents.get(id_, b""))
        if stored_size(project.top / path) <= _LARGEST:
            after = read_if_present(project.top / path)
            files.append(FileDiff(path, before, after and with_line_feeds(after)))
    phrases = loosened(add_diff_lines(files), commands)
    if not phrases:
        return []
    more = f"; and {len(phrases) - _MOST_PHRASES} more" if len(phrases) > _MOST_PHRASES else ""
    line = f"Rapid: this turn changed {'; '.join(phrases[:_MOST_PHRASES])}{more}."
    return context.news([mask_note(project, line)], within=context.memory.turn_began)
