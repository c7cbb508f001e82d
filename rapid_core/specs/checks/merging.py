"""What would make `openspec archive` refuse a delta, or skip part of it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rapid_core.specs import merge
from rapid_core.specs.checks.requirement import keyword_pattern
from rapid_core.specs.checks.spec import check_purpose, check_spec, check_structure
from rapid_core.specs.findings import FILE_START, Fix, Range, SpecFinding, finding, make_fix, quote
from rapid_core.specs.markdown import SPACE
from rapid_core.specs.merge import Merge, MergeConflict
from rapid_core.specs.model import Delta, Spec, fold_name, memoise, read_spec
from rapid_core.specs.spelling import is_misspelling, nearest

MOST_SUGGESTIONS = 10  # Each compares a name with all the others.


class MergeTarget(NamedTuple):
    """A delta at `path`, the spec it applies to (None for a new capability), and their merge."""

    path: str
    capability: str
    delta: Delta
    spec: Spec | None
    merged: Merge

    @property
    def start(self) -> Range:
        """The first delta section's heading, where findings about the whole file go."""
        line = next(section.line for section in self.delta.sections if section.operation)
        return self.delta.document.line_range(line)

    @property
    def is_emptied(self) -> bool:
        """Whether no requirement is left, not even a heading that only counts as one."""
        spec = self.spec
        if self.merged.blocks or spec is None or spec.section is None:
            return not self.merged.blocks
        first = spec.requirements[0].line if spec.requirements else spec.section.end + 1
        return not spec.document.headings_within(spec.section.line + 1, first - 1)


def check_conflicts(
    target: MergeTarget, providers: Mapping[str, str], similar: str | None = None
) -> Iterator[SpecFinding]:
    """Report the entries that do not apply to the spec.

    `providers` maps a name to the other active change that introduces it. `similar` is an existing
    capability whose name is nearly the target's.
    """
    path, _, delta, spec, merged = target
    if spec and (fault := next(check_structure(path, spec), None)):
        yield _broken_spec(target, fault, fault.range.line)
        return
    conflicts = []
    for conflict in merged.conflicts:
        name = conflict.entry.name
        if conflict.kind == "unknown" and name in providers:
            message = (
                f"{quote(name)} is not in the spec yet; the change {providers[name]} adds it. "
                "Archive that change first."
            )
            yield finding("awaits-change", path, conflict.entry.range, message, subject=name)
        else:
            conflicts.append(conflict)
    if spec is None and (edit := next((c for c in conflicts if c.operation != "ADDED"), None)):
        certain = any(c.operation != "REMOVED" for c in conflicts if c.kind == "unknown")
        if certain:
            yield missing_spec(target, edit.entry.range, similar)
        conflicts = [c for c in conflicts if c.kind == "taken" or (delta.added and not certain)]
    used = {entry.name for _, entry in delta.entries()} if conflicts else set()
    unused = [b.requirement.name for b in merged.blocks if b.requirement.name not in used]
    for count, conflict in enumerate(conflicts):
        if conflict.kind == "taken":
            yield _name_taken(path, conflict)
        else:
            yield _unknown_name(path, conflict, unused if count < MOST_SUGGESTIONS else [])


def missing_spec(target: MergeTarget, where: Range, similar: str | None) -> SpecFinding:
    advice = (
        f"If you meant {similar}, move this file to that folder."
        if similar
        else "Check the folder's name; a new capability takes only ADDED requirements."
    )
    message = f"The capability {target.capability} has no spec to change. {advice}"
    return finding("missing-spec", target.path, where, message)


def check_result(target: MergeTarget) -> Iterator[SpecFinding]:
    """Validate the merged spec as archive does, pointing at the side that each error came from."""
    path, capability, delta, spec, merged = target
    text, starts = merge.merged_text(
        spec or merge.new_spec(capability, delta, "this"), merged.blocks
    )
    for fault in _errors_in(text):
        index = bisect_right(starts, fault.range.line) - 1
        line: int | None = fault.range.line
        from_delta = False
        if index >= 0:
            block, from_delta = merged.blocks[index]
            line = block.line + fault.range.line - starts[index]
            line = line if line <= block.end else None
        if line and from_delta:
            message = f"Archive would reject the merged spec. {fault.message}"
            fixes = [_shift_fix(fix, path, line - fault.range.line) for fix in fault.fixes]
            yield finding("broken-merge", path, delta.document.line_range(line), message, *fixes)
        elif spec is None:
            message = f"Archive would reject the new spec. {fault.message}"
            yield finding("broken-merge", path, target.start, message)
        else:
            yield _broken_spec(target, fault, line)
            return


@memoise  # Archiving asks again what validating asked.
def _errors_in(spec_text: str) -> list[SpecFinding]:
    found = check_spec("", read_spec(spec_text), keyword_pattern())
    return [fault for fault in found if fault.level == "ERROR"]


def check_delta_purpose(target: MergeTarget) -> Iterator[SpecFinding]:
    path, capability, delta, spec, _ = target
    line, text = merge.written_purpose(delta) or (0, "")
    where = delta.document.line_range(line) if line else target.start
    if spec:
        approved = spec.document.content(spec.purpose) if spec.purpose else ""
        if text and fold_name(text) != fold_name(approved):
            message = (
                f"{capability} has a spec, so archive discards this Purpose. "
                "Delete it here; only an edit of the spec itself changes its Purpose."
            )
            yield finding("ignored-purpose", path, where, message)
    elif not text:
        message = (
            f"{capability} is new, and without a Purpose its spec fails --strict once archived. "
            "Above this, add `## Purpose` and a sentence or two on what it is for."
        )
        start = Range(where.line, 1, where.line, 1)
        fix = None if line else make_fix("Add a Purpose", path, start, "## Purpose\nTODO\n\n")
        yield finding("new-spec-purpose", path, where, message, fix)
    elif not merge.carried_purpose(delta):
        yield _lost_purpose(path, delta, where)
    elif (new := merge.new_spec(capability, delta, "")).purpose:
        for fault in check_purpose(path, new.document, new.purpose):
            yield finding("new-spec-purpose", path, where, fault.message)


def _lost_purpose(path: str, delta: Delta, where: Range) -> SpecFinding:
    message = "Archive would put a placeholder in place of this Purpose"
    if where.line == 1 and delta.document.has_bom:
        message += ", because the file's BOM hides line 1 from it. Add a blank line above."
        fix = make_fix("Add a blank line", path, FILE_START, "\n")
        return finding("ignored-purpose", path, where, message, fix)
    return finding("ignored-purpose", path, where, f"{message}. Use plain text, with no comment.")


def _broken_spec(target: MergeTarget, fault: SpecFinding, line: int | None) -> SpecFinding:
    message = (
        f"Archive cannot merge into the spec of {target.capability} until it is repaired"
        f"{f', at its line {line}' if line else ''}: {fault.message}"
    )
    return finding("broken-spec", target.path, target.start, message)


def _unknown_name(path: str, conflict: MergeConflict, names: list[str]) -> SpecFinding:
    name, where = conflict.entry
    guess = conflict.near or nearest(name, names)
    fix = make_fix(f"Change to {quote(guess)}", path, where, guess) if guess else None
    if guess:
        advice = f"Did you mean {quote(guess)}?"
        advice += " Case and spacing count." if conflict.near else ""
    elif conflict.operation == "MODIFIED":
        advice = "Use the spec's exact name, or move it to ADDED if it is new."
    else:
        advice = "Use the spec's exact name, or delete this entry."
    if conflict.stops_archive:
        message = f"The spec has no requirement {quote(name)}. {advice}"
        return finding("unknown-requirement", path, where, message, fix)
    message = f"The spec has no requirement {quote(name)}, so nothing is removed. {advice}"
    certain = guess is not None and is_misspelling(fold_name(name), fold_name(guess))
    return finding("unknown-removal", path, where, message, fix, subject=name, certain=certain)


def _name_taken(path: str, conflict: MergeConflict) -> SpecFinding:
    name, where = conflict.entry
    advice = "To change it, use MODIFIED; otherwise choose" if conflict.operation == "ADDED" else ""
    message = (
        f"There is already a requirement {quote(conflict.near or name)}. "
        f"{advice or 'Choose'} another name."
    )
    return finding("name-taken", path, where, message)


def _shift_fix(fix: Fix, path: str, lines: int) -> Fix:
    def move(at: Range) -> Range:
        return at._replace(line=at.line + lines, end_line=at.end_line + lines)

    return Fix(fix.title, path, tuple(edit._replace(range=move(edit.range)) for edit in fix.edits))


def check_retirement(
    target: MergeTarget, spec: Spec, *, allowed: bool, fix: Fix | None = None
) -> Iterator[SpecFinding]:
    """Check a merge that leaves no requirement: archive deletes the spec, or refuses."""
    where = target.delta.removed[-1].range if target.delta.removed else target.start
    start = f"This leaves {target.capability} with no requirement"
    if not allowed:
        message = (
            f"{start}. To delete its spec, set `retire_capabilities: true` "
            "in a valid .openspec.yaml, beside its `schema`."
        )
        yield finding("last-requirement", target.path, where, message, fix)
    elif not spec.requirements or not (spec.purpose and spec.document.content(spec.purpose)):
        message = f"{start}, and archive will not retire a spec this incomplete. Delete it by hand."
        yield finding("last-requirement", target.path, where, message)
    elif line := _first_unaccounted(spec):
        message = (
            f"{start}, but archive will not delete a spec with other content, such as "
            f"{quote(spec.document.lines[line - 1])} on line {line}. Have that removed first."
        )
        yield finding("last-requirement", target.path, where, message)


def _first_unaccounted(spec: Spec) -> int | None:
    """The first line that is not the title, the Purpose, a statement or a scenario's steps."""
    document = spec.document
    home = spec.section.line if spec.section else 0
    purpose = next((s for s in spec.sections if s.title.lower() == "purpose"), None)
    title = next((n for n, line in document.prose_lines(1, home) if line.startswith("# ")), 0)
    tops = {heading.line for heading in document.headings if heading.level == 1}
    expected = {home, title}
    if purpose and purpose.line < home:
        end = min([purpose.end, *(line - 1 for line in tops if line > purpose.line)])
        expected.update(n for n in range(purpose.line, end + 1) if not _is_underlined(spec, n))
    for block in spec.requirements:
        expected.update(_accounted(spec, block.line, block.end))
    lines = document.prose_lines(1, len(document.lines))
    return next((number for number, _ in lines if number not in expected), None)


def _accounted(spec: Spec, first: int, last: int) -> Iterator[int]:
    yield first
    state = "statement"
    prose = spec.document.prose
    for number in range(first + 1, last + 1):
        line = prose[number - 1].strip(SPACE)
        if not line:
            ends_steps = state == "steps" and not spec.document.lines[number - 1].strip(SPACE)
            state = "closed" if ends_steps else state
        elif _SCENARIO.match(line):
            state = "scenario"
            yield number
        elif _is_underlined(spec, number) or _OTHER_MARKUP.match(line):
            continue
        elif state in ("statement", "steps") or (state == "scenario" and _STEP.match(line)):
            state = "steps" if state == "scenario" else state
            yield number


def _is_underlined(spec: Spec, line: int) -> bool:
    return any(map(_UNDERLINE.fullmatch, spec.document.prose[line : line + 1]))


_SCENARIO = re.compile(r"####\s++scenario:", re.IGNORECASE)
_STEP = re.compile(r"([-*+]|[0-9]++[.)])\s")
_OTHER_MARKUP = re.compile(r"#{1,6}(\s|$)|[|><]|[-*+]$")
_UNDERLINE = re.compile(r" {0,3}(-++|=++)\s*+")
