"""The trial merge: what `openspec archive` makes of a spec and a delta."""

from typing import Literal, NamedTuple

from rapid_core.specs import model
from rapid_core.specs.markdown import SPACE, commented_lines, squeeze_blank_lines
from rapid_core.specs.model import Delta, Operation, Reference, Requirement, Spec, fold_name

PLACEHOLDER_START = "TBD - created by archiving change "
PLACEHOLDER_END = ". Update Purpose after archive."


class MergeConflict(NamedTuple):
    """An entry that does not apply. `near` is a name that differs only in case or spacing."""

    kind: Literal["unknown", "taken"]
    operation: Operation
    entry: Reference
    near: str | None

    @property
    def stops_archive(self) -> bool:
        """Whether archive refuses. It takes an unknown REMOVED name as removed already."""
        return self.operation != "REMOVED" or self.near is not None


class MergeStep(NamedTuple):
    """An entry that applied, with the requirement before and after it."""

    operation: Operation
    entry: Reference
    before: Requirement | None
    after: Requirement | None

    @property
    def changes_text(self) -> bool:
        return not (self.before and self.after and self.before.text == self.after.text)


class MergedBlock(NamedTuple):
    """A requirement of the merged spec. Its positions are in the delta if `from_delta`."""

    requirement: Requirement
    from_delta: bool


class Merge(NamedTuple):
    blocks: list[MergedBlock]
    steps: list[MergeStep]
    conflicts: list[MergeConflict]


def merge(spec: Spec | None, delta: Delta) -> Merge:
    """Apply RENAMED, REMOVED, MODIFIED and ADDED in that order, going on past conflicts."""
    draft = _Draft(spec.requirements if spec else ())
    for old, new in delta.renamed:
        draft.rename(old, new)
    for entry in delta.removed:
        draft.remove(entry)
    for block in delta.modified:
        draft.modify(block)
    for block in delta.added:
        draft.add(block)
    return Merge([block for block in draft.slots if block], draft.steps, draft.conflicts)


def merged_text(spec: Spec, blocks: list[MergedBlock]) -> tuple[str, list[int]]:
    """The spec with these requirements, and the line on which each begins. Others keep theirs."""
    above, heading, preamble, tail = _around_requirements(spec)
    gap = "\n" * (above.count("\n", len(above.rstrip(SPACE))) + 1) if above else ""
    head = f"{above.rstrip(SPACE)}{gap}{heading}\n{preamble.rstrip(SPACE)}"
    parts = [head, *(block.requirement.text for block in blocks), tail]
    starts = [1]
    for part in parts[:-2]:
        starts.append(starts[-1] + part.count("\n") + 2)
    return "\n\n".join(parts).rstrip(SPACE) + "\n", starts[1:]


def archived_text(spec: Spec, blocks: list[MergedBlock], before: str) -> str:
    """The spec with these requirements, laid out as archive writes it over the text `before`."""
    above, heading, preamble, tail = _around_requirements(spec)
    above = above if spec.section else before  # Then its BOM and line endings stay.
    parts = [above.rstrip(SPACE), heading, preamble.rstrip(SPACE)]
    parts += [*(block.requirement.text for block in blocks), tail.strip(SPACE)]
    text = squeeze_blank_lines("\n\n".join(filter(None, parts))).rstrip(SPACE) + "\n"
    is_crlf = 0 < before.count("\n") <= 2 * before.count("\r\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n" if is_crlf else "\n")


def new_spec(capability: str, delta: Delta, change: str) -> Spec:
    """The empty spec that archive starts a new capability from."""
    purpose = carried_purpose(delta) or f"{PLACEHOLDER_START}{change}{PLACEHOLDER_END}"
    return model.parse_spec(_skeleton(capability, purpose))


def written_purpose(delta: Delta) -> tuple[int, str] | None:
    """The line and text of the delta's `## Purpose`. Here alone, archive honours comments."""
    document = delta.document
    hidden = commented_lines(document)
    titled = (s for s in delta.sections if s.title.lower() == "purpose" and s.line not in hidden)
    if (section := next(titled, None)) is None:
        return None
    below = document.headings_within(section.line + 1, section.end)
    end = next((heading.line - 1 for heading in below if heading.level == 2), section.end)
    return section.line, document.text(section.line + 1, end).strip(SPACE)


def carried_purpose(delta: Delta) -> str | None:
    """The delta's Purpose, if archive would copy it into a new spec."""
    line, text = written_purpose(delta) or (0, "")
    if not text or "<!--" in text or (line == 1 and delta.document.has_bom):
        return None
    spec = model.parse_spec(_skeleton("", text))
    has_prose = any(map(str.strip, spec.document.prose[3:-2]))
    readable = spec.section and spec.purpose and spec.document.content(spec.purpose)
    return text if has_prose and readable and not spec.outside else None


def retitle(block: str, name: str) -> str:
    _, newline, rest = block.partition("\n")
    return f"### Requirement: {name}{newline}{rest}"


def _around_requirements(spec: Spec) -> tuple[str, str, str, str]:
    """What is above `## Requirements`, that line, what precedes its first block, and the rest."""
    document, section = spec.document, spec.section
    last = len(document.lines)
    if section is None:
        return document.text(1, last), "## Requirements", "", ""
    first = spec.requirements[0].line if spec.requirements else section.end + 1
    return (
        document.text(1, section.line - 1),
        document.lines[section.line - 1],
        document.text(section.line + 1, first - 1),
        document.text(section.end + 1, last),
    )


def _skeleton(capability: str, purpose: str) -> str:
    return f"# {capability} Specification\n\n## Purpose\n{purpose}\n\n## Requirements\n"


class _Draft:
    """The requirements as the merge proceeds. A removed one leaves its slot empty."""

    def __init__(self, requirements: tuple[Requirement, ...]) -> None:
        self.slots: list[MergedBlock | None] = []
        self.steps: list[MergeStep] = []
        self.conflicts: list[MergeConflict] = []
        self._places: dict[str, list[int]] = {}  # Several only where the spec repeats a name.
        self._spellings: dict[str, dict[str, Requirement]] = {}
        for requirement in requirements:
            self._put(MergedBlock(requirement, from_delta=False))

    def rename(self, old: Reference, new: Reference) -> None:
        before = self._get(old.name)
        if before is None:
            near = self._near(old.name, but=new.name)
            if near or new.name not in self._places:
                self.conflicts.append(MergeConflict("unknown", "RENAMED", old, near))
        elif new.name in self._places:
            self.conflicts.append(MergeConflict("taken", "RENAMED", new, None))
        elif near := self._near(new.name, but=old.name):
            self.conflicts.append(MergeConflict("taken", "RENAMED", new, near))
        else:
            after = before._replace(name=new.name, text=retitle(before.text, new.name))
            self._put(MergedBlock(after, from_delta=False), self._take(old.name))
            self.steps.append(MergeStep("RENAMED", new, before, after))

    def remove(self, entry: Reference) -> None:
        if before := self._get(entry.name):
            self._take(entry.name)
            self.steps.append(MergeStep("REMOVED", entry, before, None))
        else:
            near = self._near(entry.name)
            self.conflicts.append(MergeConflict("unknown", "REMOVED", entry, near))

    def modify(self, block: Requirement) -> None:
        entry = Reference(block.name, block.range)
        if before := self._get(block.name):
            self._put(MergedBlock(block, from_delta=True), self._take(block.name))
            self.steps.append(MergeStep("MODIFIED", entry, before, block))
        else:
            near = self._near(block.name)
            self.conflicts.append(MergeConflict("unknown", "MODIFIED", entry, near))

    def add(self, block: Requirement) -> None:
        entry = Reference(block.name, block.range)
        if existing := self._get(block.name):
            if existing.text != block.text:
                self.conflicts.append(MergeConflict("taken", "ADDED", entry, None))
        elif near := self._near(block.name):
            self.conflicts.append(MergeConflict("taken", "ADDED", entry, near))
        else:
            self._put(MergedBlock(block, from_delta=True))
            self.steps.append(MergeStep("ADDED", entry, None, block))

    def _get(self, name: str) -> Requirement | None:
        return self._spellings.get(fold_name(name), {}).get(name)

    def _near(self, name: str, but: str | None = None) -> str | None:
        return next((n for n in self._spellings.get(fold_name(name), ()) if n != but), None)

    def _put(self, block: MergedBlock, place: int | None = None) -> None:
        name = block.requirement.name
        if place is None:
            place = len(self.slots)
            self.slots.append(None)
        self.slots[place] = block
        self._places.setdefault(name, []).append(place)
        self._spellings.setdefault(fold_name(name), {})[name] = block.requirement

    def _take(self, name: str) -> int:
        places = self._places.pop(name)
        for place in places:
            self.slots[place] = None
        del self._spellings[fold_name(name)][name]
        return places[0]
