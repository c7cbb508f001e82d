"""Deciding whether a change may be archived, and what each of its specs becomes."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rapid_core.errors import Refused
from rapid_core.specs.archive import ArchiveRefuses, apply_delta
from rapid_core.specs.findings import Item, SpecFinding, quote
from rapid_core.specs.merge import PLACEHOLDER_START, merge
from rapid_core.specs.model import Operation, parse_delta, parse_spec
from rapid_core.specs.rules import RULES
from rapid_core.specs.tasks import parse_tasks
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_item
from rapid_core.text import counted, inert_line
from rapid_core.workspace.layout import change_path, delta_path, spec_path

# Warnings that something which was written would not reach the specs, or would leave them.
_LOSSES = {
    "dropped-notes",
    "dropped-statement",
    "ignored-entry",
    "ignored-file",
    "ignored-purpose",
    "misspelt-requirement",
    "requirement-outside-delta",
    "similar-capability",
    "unclosed-fence",
}
# What `apply_delta` refuses whatever the settings, since there is no merge to be had.
_UNMERGEABLE = {
    "awaits-change",
    "broken-merge",
    "broken-spec",
    "last-requirement",
    "missing-spec",
    "name-taken",
    "unknown-requirement",
}
_MOST_SHOWN = 20


class SpecUpdate(NamedTuple):
    """What a delta makes of a spec. A text of None means that there is no file."""

    capability: str
    delta: str
    before: str | None
    after: str | None
    counts: Counter[Operation]


class ArchivePlan(NamedTuple):
    updates: list[SpecUpdate]
    warnings: list[str]


def plan_archive(
    tree: SpecTree, name: str, options: Options, allowed: Collection[str], merged: Collection[str]
) -> ArchivePlan:
    """The plan for an active change, or `Refused`.

    `allowed` are rules whose losses the person accepts. The capabilities in `merged` have their
    deltas already.
    """
    folder = change_path(name)
    done = {delta_path(folder, capability) for capability in merged}
    report = validate_item(tree, Item(name, "change"), options)
    findings = [found for found in report.findings if found.path not in done]
    if obstacles := [found for found in findings if _is_obstacle(found, allowed)]:
        raise _refusal(name, obstacles)
    updates = [_update(tree, name, each) for each in tree.deltas(folder) if each not in merged]
    return ArchivePlan(updates, list(_warnings(tree, folder, findings, updates)))


def may_be_allowed(code: str) -> bool:
    """Whether it is a rule that OpenSpec's archive would not stop for."""
    return code in RULES and RULES[code].openspec_level != "ERROR" and code not in _UNMERGEABLE


def _is_obstacle(found: SpecFinding, allowed: Collection[str]) -> bool:
    if found.code == "no-deltas" or found.code in allowed:  # Without deltas it is only moved.
        return False
    return found.level == "ERROR" or found.code in _LOSSES or found.code == "awaits-change"


def _refusal(name: str, obstacles: list[SpecFinding]) -> Refused:
    lines = [
        inert_line(f"  {found.path}:{found.range.line}: [{found.code}] {found.message}")
        for found in obstacles[:_MOST_SHOWN]
    ]
    if rest := obstacles[_MOST_SHOWN:]:
        lines.append(f"  And {len(rest):,} more; `rapid validate` lists them.")
    codes = sorted({found.code for found in obstacles})
    cause, remedy = "cannot be archived as it is", "Mend that, then archive it again."
    if all(map(may_be_allowed, codes)):
        cause = "would lose text if it were archived"
        remedy += f" If it is meant, add {' '.join(f'--allow {code}' for code in codes)}"
    return Refused("\n".join([f"{inert_line(name)} {cause}:", *lines]), remedy)


def _update(tree: SpecTree, name: str, capability: str) -> SpecUpdate:
    folder, path = change_path(name), spec_path(capability)
    source, spec_source = tree.read(delta_path(folder, capability)), tree.read(path)
    delta, before = source.text if source else "", spec_source.text if spec_source else None
    spec = None if before is None else parse_spec(before)
    # Reading the metadata loads a YAML parser, and only a removal can retire a spec.
    may_retire = bool(parse_delta(delta).removed) and tree.metadata(folder).retire_capabilities
    try:
        names = Counter(block.name for block in spec.requirements) if spec else Counter()
        if twice := [each for each, count in names.items() if count > 1]:
            raise ArchiveRefuses(f"It has two requirements named {quote(twice[0])}.")
        after = apply_delta(capability, before, delta, name, may_retire=may_retire)
    except ArchiveRefuses as refusal:
        raise Refused(
            inert_line(f"{name} cannot be merged into {path}. {refusal}"),
            "Mend that, then archive it again.",
        ) from None
    steps = merge(spec, parse_delta(delta)).steps
    counts = Counter(step.operation for step in steps if step.changes_text)
    return SpecUpdate(capability, delta, before, after, counts)


def _warnings(
    tree: SpecTree, folder: str, findings: list[SpecFinding], updates: list[SpecUpdate]
) -> Iterator[str]:
    texts = (source.text for source in map(tree.read, tree.task_files(folder)) if source)
    if waiting := sum(not task.done for text in texts for task in parse_tasks(text)):
        yield f"It has {counted(waiting, 'open task')}."
    for found in findings:
        if found.code == "unknown-removal":
            yield f"No requirement was named {quote(found.subject)}, so it was not removed."
    for update in updates:
        if update.before is None and PLACEHOLDER_START in (update.after or ""):
            yield f"{spec_path(update.capability)} has a placeholder for its Purpose."
