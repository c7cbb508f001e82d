"""Every rule: its stable code, its level here and in OpenSpec, and what it catches."""

from typing import Literal, NamedTuple

Level = Literal["ERROR", "WARNING", "INFO"]


class Rule(NamedTuple):
    code: str
    level: Level
    openspec_level: Level | None
    summary: str

    @property
    def is_own(self) -> bool:
        """Whether a project may turn this off, since OpenSpec never fails an item for it."""
        return self.openspec_level in (None, "INFO")


# By the level here, and the level in OpenSpec if it has the rule.
_SUMMARIES: dict[tuple[Level, Level | None], dict[str, str]] = {
    ("ERROR", "ERROR"): {
        "unreadable-file": "A file is unreadable, over 5 MB, not UTF-8 or a link outwards.",
        "missing-purpose": "A spec has no `## Purpose`, or an empty one.",
        "missing-requirements": "A spec has no `## Requirements`, or nothing in it.",
        "delta-in-spec": "A spec holds a delta section, such as `## ADDED Requirements`.",
        "requirement-outside-section": "A spec has a requirement outside `## Requirements`.",
        "duplicate-requirement": "A name repeats in a spec, or in one kind of delta section.",
        "missing-statement": "A requirement has no text under its heading.",
        "missing-scenario": "A requirement has no scenario with steps.",
        "nested-change": "A folder in `changes/` only holds other changes.",
        "misplaced-delta": "A delta is not at `specs/<capability>/spec.md`.",
        "missing-delta-section": "A delta file has no delta section.",
        "empty-delta": "A delta file's sections hold no entry.",
        "no-deltas": "A change has no delta and does not set `skip_specs`.",
        "incomplete-rename": "A `FROM:` has no `TO:`, or the reverse.",
        "conflicting-operations": "One delta does two incompatible things to a requirement.",
        "dropped-scenario": "A MODIFIED block leaves out a scenario that the spec has.",
        "invalid-metadata": "`skip_specs` is set in a `.openspec.yaml` that is not valid.",
        "skip-specs-with-deltas": "`skip_specs` is set, but `specs/` holds files.",
        "open-task": "An archived change has a task that is not done.",
    },
    ("WARNING", "WARNING"): {
        "placeholder-purpose": "A Purpose is TBD, TODO or the placeholder that archive writes.",
        "short-purpose": "A Purpose is under 50 characters.",
        "missing-keyword": "A requirement's text has no SHALL or MUST.",
        "requirement-outside-delta": "A delta file has a requirement outside its sections.",
        "no-checkboxes": "The task files hold a list but no checkbox.",
        "task-group-mismatch": "A task's number does not belong to its `## N.` group.",
        "duplicate-task-id": "A task number repeats.",
    },
    ("ERROR", "INFO"): {
        "unknown-requirement": "A delta names a requirement the spec lacks.",
        "name-taken": "An added or renamed requirement's name is in use.",
        "missing-spec": "A delta edits a capability that has no spec.",
        "broken-spec": "The spec to merge into has errors that stop archive.",
    },
    ("ERROR", None): {
        "broken-merge": "The delta would leave a spec that archive rejects.",
        "last-requirement": "The delta empties a spec that archive may not delete.",
        "unknown-removal": "A REMOVED name is not in the spec, so nothing is removed.",
        "commented-out": "A heading in an HTML comment still counts.",
        "unclosed-fence": "A code fence is never closed, and hides what follows.",
        "misspelt-section": "A heading is nearly a delta section, so its entries are dropped.",
        "misspelt-requirement": "A heading is nearly a requirement, or at the wrong level.",
        "ignored-entry": "Archive skips a removal or rename, for its form or its place.",
        "orphan-scenario": "A scenario belongs to no requirement, so it is dropped.",
        "ignored-file": "A file in a change looks like a delta but is never merged.",
        "empty-scenario": "A scenario has no steps; in MODIFIED, that erases the spec's.",
    },
    ("WARNING", None): {
        "awaits-change": "The delta applies only once another active change is archived.",
        "overlapping-change": "Another active change touches the same requirement.",
        "dropped-statement": "A MODIFIED block leaves out a SHALL or MUST sentence.",
        "placeholder-step": "A delta's step is still `<condition>` or `<outcome>`.",
        "dropped-notes": "Notes that follow a requirement in the spec would go with it.",
        "ignored-purpose": "Archive discards the delta's Purpose.",
        "new-spec-purpose": "A new capability's Purpose would fail `--strict` once archived.",
        "similar-capability": "A new capability's folder is nearly that of an existing one.",
        "uncounted-task": "A list item looks like a task but has no checkbox that counts.",
        "sample-task": "A checkbox in a fence or comment counts as a task.",
    },
    ("INFO", "INFO"): {
        "long-requirement": "A requirement's text is over 500 characters.",
        "stray-heading": "A `###` heading in ADDED or MODIFIED is not a requirement.",
        "specs-skipped": "The change sets `skip_specs`, so it has no deltas.",
    },
}
RULES = {
    code: Rule(code, level, openspec_level, summary)
    for (level, openspec_level), summaries in _SUMMARIES.items()
    for code, summary in summaries.items()
}
