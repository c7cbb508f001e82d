"""The rules for one delta file, and for files in a change that archive never merges."""

import re
from collections import Counter
from collections.abc import Iterator

from rapid_core.specs.checks.requirement import (
    check_repeats,
    check_statement,
    missing_scenario,
    unfilled_steps,
)
from rapid_core.specs.findings import SpecFinding, finding, make_fix, quote
from rapid_core.specs.model import Delta, Reference, Requirement, Scenario, Spec, fold_name

_ADVICE = "Archive reads only specs/<capability>/spec.md, so move"


def check_delta(path: str, delta: Delta, keyword: re.Pattern[str]) -> Iterator[SpecFinding]:
    document = delta.document
    yield from _check_sections(path, delta)
    for side, entry in delta.unpaired:
        other = "a `TO:` line after it" if side == "FROM" else "a `FROM:` line before it"
        message = f"This `{side}:` is half a rename. Add {other}."
        yield finding("incomplete-rename", path, entry.range, message)
    for block in (*delta.added, *delta.modified):
        yield from check_statement(path, document, block, keyword)
        if not any(scenario.has_steps for scenario in block.scenarios):
            yield missing_scenario(path, document, block.name, block.range, block.end)
        yield from unfilled_steps(path, document, block)
    yield from check_repeats(path, delta.added, "added")
    yield from check_repeats(path, delta.modified, "modified")
    yield from check_repeats(path, delta.removed, "removed")
    yield from check_repeats(path, (old for old, _ in delta.renamed), "renamed")
    yield from check_repeats(path, (new for _, new in delta.renamed), "a new name")
    yield from _check_operations(path, delta)


def check_scenarios_kept(path: str, delta: Delta, spec: Spec) -> Iterator[SpecFinding]:
    """Report the scenarios that a MODIFIED block leaves out, since it replaces the whole block."""
    approved = {block.name: block for block in spec.requirements}
    for old, new in delta.renamed:
        if old.name in approved and new.name not in approved:
            approved[new.name] = approved.pop(old.name)
    for block in delta.modified:
        if before := approved.pop(block.name, None):
            yield from _check_dropped_scenarios(path, delta, spec, before, block)


def _check_sections(path: str, delta: Delta) -> Iterator[SpecFinding]:
    document = delta.document
    sections = [section for section in delta.sections if section.operation]
    if not sections:
        yield _no_section(path, delta)
    elif not delta.has_entries:
        message = "No entry was found in this delta. Add `### Requirement: <name>` blocks."
        yield finding("empty-delta", path, document.line_range(sections[0].line), message)
    for entry in delta.outside:
        message = (
            f"{quote(entry.name)} is outside every delta section, so archive drops it. "
            "Move it under `## ADDED Requirements` or another of them."
        )
        yield finding("requirement-outside-delta", path, entry.range, message)
    blocks = {block.line for block in (*delta.added, *delta.modified)}
    for section in sections:
        if section.operation not in ("ADDED", "MODIFIED"):
            continue
        for heading in document.headings_within(section.line, section.end):
            if heading.level == 3 and heading.line not in blocks and not heading.is_bare:
                message = "This is not a requirement. Write `### Requirement: <name>` if it is one."
                yield finding("stray-heading", path, document.line_range(heading.line), message)


def _no_section(path: str, delta: Delta) -> SpecFinding:
    message = (
        "A delta needs `## ADDED Requirements`, or a MODIFIED, REMOVED or RENAMED section. "
        "Put the requirements under one."
    )
    whole = next((s for s in delta.sections if s.title.lower() == "requirements"), None)
    where = delta.document.line_range(whole.line if whole else 1)
    heading = "## ADDED Requirements"
    fix = make_fix(f"Change to `{heading}`", path, where, heading) if whole else None
    return finding("missing-delta-section", path, where, message, fix)


def _check_operations(path: str, delta: Delta) -> Iterator[SpecFinding]:
    added = {block.name for block in delta.added}
    removed = {entry.name for entry in delta.removed}
    new_names = {old.name: new.name for old, new in delta.renamed}

    def clash(entry: Requirement | Reference, what: str, advice: str) -> SpecFinding:
        message = f"{quote(entry.name)} is both {what}. {advice}."
        return finding("conflicting-operations", path, entry.range, message)

    for block in delta.modified:
        if block.name in removed:
            yield clash(block, "modified and removed", "Keep one of the two")
        if block.name in added:
            yield clash(block, "modified and added", "Keep one of the two")
        if (name := new_names.get(block.name)) is not None:
            fix = make_fix(f"Change to {quote(name)}", path, block.range, name)
            found = clash(block, "modified and renamed", "Use its new name under MODIFIED")
            yield found._replace(fixes=(fix,))
    for block in delta.added:
        if block.name in removed:
            yield clash(block, "added and removed", "To replace it, use MODIFIED alone")
    nearly_removed = set(map(fold_name, removed))
    for old, new in delta.renamed:
        if new.name in added:
            yield clash(new, "a new name and added", "To rewrite it too, use MODIFIED")
        if fold_name(old.name) in nearly_removed:
            yield clash(old, "renamed and removed", "Keep one of the two")


def _check_dropped_scenarios(
    path: str, delta: Delta, spec: Spec, before: Requirement, block: Requirement
) -> Iterator[SpecFinding]:
    lost = _unmatched_scenarios(before.scenarios, block.scenarios)
    if not lost:
        return
    fresh = _unmatched_scenarios(block.scenarios, before.scenarios)
    names = ", ".join(quote(scenario.name) for scenario in lost[:5])
    more = f" and {len(lost) - 5} more" if len(lost) > 5 else ""
    message = (
        f"{quote(block.name)} leaves out the spec's scenario {names}{more}. "
        "MODIFIED replaces the whole block, so copy every scenario into it."
    )
    copies = "".join(f"\n\n{spec.document.text(s.line, s.end)}" for s in lost)
    restore = make_fix("Copy from the spec", path, delta.document.end_of(block.end), copies)
    rename = None
    if len(lost) == len(fresh) == 1:
        message += (
            f" If {quote(fresh[0].name)} is its new name, keep the old one: "
            "OpenSpec cannot rename a scenario."
        )
        where, heading = delta.document.line_range(fresh[0].line), lost[0].line
        title = f"Change {quote(fresh[0].name)} back to {quote(lost[0].name)}"
        rename = make_fix(title, path, where, spec.document.text(heading, heading))
    yield finding("dropped-scenario", path, block.range, message, restore, rename)


def _unmatched_scenarios(
    scenarios: tuple[Scenario, ...], others: tuple[Scenario, ...]
) -> list[Scenario]:
    available = Counter(scenario.name for scenario in others)
    unmatched = []
    for scenario in scenarios:
        available[scenario.name] -= 1
        if available[scenario.name] < 0:
            unmatched.append(scenario)
    return unmatched


def check_other_markdown(path: str, name: str, delta: Delta) -> Iterator[SpecFinding]:
    """Report a `.md` file at `name` below the change's `specs/` that is not a delta."""
    if any(section.operation for section in delta.sections) or name == "spec.md":
        yield _misplaced_delta("misplaced-delta", path, delta)
    elif delta.outside:
        message = f"{_ADVICE} these requirements there, under a delta section."
        yield finding("ignored-file", path, delta.outside[0].range, message)
    elif not path.lower().endswith("/readme.md"):
        message = f"{_ADVICE} this text into a delta, or the file out of specs/."
        yield finding("ignored-file", path, delta.document.line_range(1), message, certain=False)


def check_lookalike(path: str, delta: Delta) -> Iterator[SpecFinding]:
    """Warn of a delta that OpenSpec never opens, such as `spec/a/spec.md`. It may be a draft."""
    if delta.has_entries:
        yield _misplaced_delta("ignored-file", path, delta)._replace(level="WARNING")


def _misplaced_delta(code: str, path: str, delta: Delta) -> SpecFinding:
    line = next((section.line for section in delta.sections if section.operation), 1)
    return finding(code, path, delta.document.line_range(line), f"{_ADVICE} this delta there.")
