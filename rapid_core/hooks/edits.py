"""Checking the files that an agent has just edited."""

from collections.abc import Callable, Collection, Iterable

from rapid_core.config.models import Config, load_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.learning import take_prompts
from rapid_core.gates.plan import gates_in, select_gates, slow_suites, spec_gates
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import Finding, GateResult
from rapid_core.gates.running import stop_background
from rapid_core.hooks import feedback
from rapid_core.hooks.blame import written_by_others
from rapid_core.hooks.changes import borrow_base
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, ByAudience, compose
from rapid_core.hooks.notes import Note, as_results, mark_said, schedule, update
from rapid_core.workspace import layout
from rapid_core.workspace.identity import file_hashes
from rapid_core.workspace.project import CONFIG_FILE
from rapid_core.workspace.prose import is_prose


def after_edit(
    context: HookContext, *, learn_after: int | None, exclude_spec: bool, hears_batches: bool
) -> Reply:
    project, memory = context.project, context.memory
    inside = filter(None, map(project.relative, context.event.files))
    paths = [path for path in inside if path != "." and ".git" not in path.split("/")]
    if not paths:
        return Reply()
    borrow_base(project, memory)
    memory.note_edits(project.prefix + path for path in paths)
    hashes = file_hashes(project, paths)
    if hashes.items() <= memory.hashes.items():  # The same event again: its answer was lost.
        memory.notes = [row for row in memory.notes if Note.from_row(row).state != "said"]
    memory.hashes |= hashes
    context.save()  # Another session may stop while the gates run.
    if not all(map(is_prose, paths)):
        stop_background(project)
    advice: list[str] = []
    try:
        config = load_config(project)
        results = context.check(config, *_requests(config, paths, exclude_spec))
        if unwritten := [result for result in results if _lacks_only_deltas(result, paths)]:
            advice = [f"Still to write: {finding.one_line}" for finding in unwritten[0].findings]
        results = [result for result in results if result not in unwritten]
        notes = take_notes(
            context, config, results, lambda f: f.path in (*paths, None) or not hears_batches, paths
        )
        due = as_results((note for note in notes if note.state == "now"), results)
        memory.notes = mark_said(notes, {"now"})
        shares = ByAudience(context.divide(due).agent, context.divide(results).person)
        advice += take_prompts(project, learn_after) if learn_after else []
    except Exception as error:
        shares = ByAudience([], [feedback.error_section(error)])
        if CONFIG_FILE in paths and isinstance(error, ConfigError):
            advice = [f"No gate can run with {CONFIG_FILE} as it is now. {error}"]

    notice = compose(NEEDS_THE_PERSON, context.news(shares.person))
    if not shares.agent:
        return Reply(advice=feedback.clip("\n".join(advice)), notice=notice)
    opening = f"Rapid found new problems after this edit. Fix them.{context.whereabouts}"
    return Reply(objection=compose(opening, shares.agent, advice), notice=notice)


def take_notes(
    context: HookContext,
    config: Config,
    results: Iterable[GateResult],
    is_here: Callable[[Finding], bool],
    edited: Collection[str] = (),
) -> list[Note]:
    """The turn's notes after these results, without the findings on others' lines."""
    memory, is_theirs = context.memory, written_by_others(context)
    notes = list(map(Note.from_row, memory.notes))
    for result in results:
        if result.status == "skipped" or (result.blocks and not result.fixable):
            continue
        gate = config.gates[result.name]
        # A spec gate looks at one item, whose files are all the edit's concern.
        new = schedule(gate, result, bool if gate.uses else is_here) if result.blocks else []
        own = [note for note in new if not is_theirs(note.finding)]
        covered = edited if result.narrowed and not gate.uses else ()
        notes, gone = update(notes, result.name, own, covered)
        mended = (note.finding.place for note in gone if note.state == "said" and note.is_new)
        memory.mended += filter(None, mended) if not gate.uses else ()
    return notes


def _requests(config: Config, paths: list[str], exclude_spec: bool) -> list[CheckRequest]:
    """The default profile narrowed to the files, then the spec items that they belong to."""
    default, specs = gates_in(config, "default"), list(spec_gates(config))
    if not (default or specs or slow_suites(config)):
        select_gates(config, CheckRequest())  # Raises the error that says so.
    requests = []
    if any(gate.command for gate in default.values()):
        requests.append(CheckRequest(paths=paths, exclude_spec=True, on_edit=True))
    whole = [name for name in specs if name in default and default[name].on_edit]
    if whole and not exclude_spec:
        requests.append(CheckRequest(gates=whole))
    elif specs and (spec_files := list(filter(layout.classify, paths))):
        requests.append(CheckRequest(gates=specs, paths=spec_files, on_edit=True))
    return requests


def _lacks_only_deltas(result: GateResult, paths: list[str]) -> bool:
    """Whether all that is wrong is deltas yet to be written: a change begins with its proposal."""
    if not result.blocks or {finding.rule for finding in result.findings} != {"no-deltas"}:
        return False
    edited = filter(None, map(layout.classify, paths))
    begun = {place.folder for place in edited if place.inner.startswith("specs/")}
    lacking = filter(None, (layout.classify(finding.path or "") for finding in result.findings))
    return begun.isdisjoint(place.folder for place in lacking)
