"""OpenSpec's rules for a main spec.

It reads one twice: as a tree of headings of any level, and as the blocks that archive moves.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from rapid_core.specs.checks import requirement
from rapid_core.specs.findings import FILE_START, SpecFinding, finding, make_fix, quote
from rapid_core.specs.markdown import SPACE, Document, Heading, utf16_length
from rapid_core.specs.merge import PLACEHOLDER_END, PLACEHOLDER_START
from rapid_core.specs.model import Reference, Requirement, Spec, statement

MIN_PURPOSE = 50
MAX_STATEMENT = 500


def check_spec(path: str, spec: Spec, keyword: re.Pattern[str]) -> Iterator[SpecFinding]:
    document = spec.document
    requirements = document.first_titled("requirements")
    if spec.purpose is None or not document.content(spec.purpose):
        yield _missing_purpose(path, spec)
        return
    if requirements is None:
        yield _missing_requirements(path, spec)
        return
    yield from check_purpose(path, document, spec.purpose)
    yield from _check_tree(path, spec, requirements)
    yield from check_structure(path, spec)
    for block in spec.requirements:
        yield from requirement.check_statement(path, document, block, keyword)


def check_structure(path: str, spec: Spec) -> Iterator[SpecFinding]:
    """Report the faults that stop a merge before it starts.

    OpenSpec looks for them with the BOM in place and only at `### ` with its space.
    """
    document = spec.document
    hidden = 1 if document.has_bom else 0
    for section in spec.sections:
        if section.line > hidden and _DELTA_TITLE.fullmatch(section.title):
            message = (
                f"{quote(section.title)} belongs in a change's delta. "
                "In a spec, put every requirement under `## Requirements`."
            )
            yield finding("delta-in-spec", path, document.line_range(section.line), message)

    def seen(entry: Reference | Requirement) -> bool:
        return entry.range.line > hidden and document.lines[entry.range.line - 1][3] in SPACE

    homes = (s for s in spec.sections if s.line > hidden and s.title.lower() == "requirements")
    first, last = next(((home.line, home.end) for home in homes), (0, 0))
    entries: list[Reference | Requirement] = [*spec.requirements, *spec.outside]
    inside = []
    for entry in filter(seen, entries):
        if first < entry.range.line <= last:
            inside.append(entry)
            continue
        message = (
            f"{quote(entry.name)} is outside `## Requirements`, where no delta can reach it. "
            "Move it into that section."
        )
        yield finding("requirement-outside-section", path, entry.range, message)
    yield from requirement.check_repeats(path, inside, "a requirement")


def check_purpose(path: str, document: Document, purpose: Heading) -> Iterator[SpecFinding]:
    lines = list(document.prose_lines(purpose.line + 1, purpose.end))
    prose = "\n".join(line for _, line in lines)
    _, stock, rest = prose.partition(PLACEHOLDER_START)
    advice = "Say in a sentence or two what this capability is for."
    if _UNWRITTEN.match(prose) or (stock and PLACEHOLDER_END in rest):
        marked = (n for n, line in lines if _UNWRITTEN.match(line) or PLACEHOLDER_START in line)
        where = document.line_range(next(marked, lines[0][0]))
        yield finding("placeholder-purpose", path, where, f"The Purpose is a placeholder. {advice}")
    elif utf16_length(document.content(purpose)) < MIN_PURPOSE:
        where = document.line_range(lines[0][0] if lines else purpose.line)
        message = f"The Purpose is under {MIN_PURPOSE} characters. {advice}"
        yield finding("short-purpose", path, where, message)


def _missing_purpose(path: str, spec: Spec) -> SpecFinding:
    document = spec.document
    if spec.purpose:
        message = "The Purpose is empty. Say in a sentence or two what this capability is for."
        return finding("missing-purpose", path, document.line_range(spec.purpose.line), message)
    message = "The spec has no Purpose. Add `## Purpose`, saying what this capability is for."
    for heading in document.headings:
        if heading.title.lower().rstrip(" #:") in _PURPOSE_SYNONYMS:
            where = document.line_range(heading.line)
            fix = make_fix("Change to `## Purpose`", path, where, "## Purpose")
            return finding("missing-purpose", path, where, message, fix)
    return finding("missing-purpose", path, document.line_range(1), message)


def _missing_requirements(path: str, spec: Spec) -> SpecFinding:
    message = "The spec has no `## Requirements`. Put its requirements under that heading."
    first = spec.outside[0].range.line if spec.outside else 0
    holder = next((s for s in spec.sections if s.line < first <= s.end), None)
    if holder is None or holder.title.lower() == "purpose":
        where = spec.outside[0].range if spec.outside else FILE_START
        return finding("missing-requirements", path, where, message)
    where = spec.document.line_range(holder.line)
    fix = make_fix("Change to `## Requirements`", path, where, "## Requirements")
    return finding("missing-requirements", path, where, message, fix)


def _check_tree(path: str, spec: Spec, requirements: Heading) -> Iterator[SpecFinding]:
    document = spec.document
    children = _children(document, requirements)
    if not children:
        message = "The spec has no requirement. Add `### Requirement: <name>` here."
        yield finding("missing-requirements", path, document.line_range(requirements.line), message)
    blocks = {block.line: block for block in spec.requirements}
    for heading in children:
        block = blocks.get(heading.line)
        text = block.statement if block else statement(document, heading.line, heading.end)
        if not (text or heading.title):
            message = "This heading has no title and no text. Delete it, or name a requirement."
            yield finding("missing-statement", path, document.line_range(heading.line), message)
        if utf16_length(text or heading.title) > MAX_STATEMENT:
            message = f"This requirement is over {MAX_STATEMENT} characters. Consider splitting it."
            yield finding("long-requirement", path, document.line_range(heading.line), message)
        if not any(map(document.content, _children(document, heading))):
            yield _heading_without_scenario(path, document, heading, block)


def _heading_without_scenario(
    path: str, document: Document, heading: Heading, block: Requirement | None
) -> SpecFinding:
    if block:
        return requirement.missing_scenario(path, document, block.name, block.range, block.end)
    where = document.line_range(heading.line)
    if heading.title.lower().startswith("scenario"):
        advice = "Give it four `#`"
        fix = make_fix("Make it level 4", path, where, f"#### {heading.title}")
    else:
        advice = "Add a scenario, or make it plain text if it is a divider"
        fix = requirement.as_bold_text(path, document, heading)
    message = (
        f"{quote(heading.title)} counts as a requirement, as every heading at this level does, "
        f"and has no scenario. {advice}."
    )
    return finding("missing-scenario", path, where, message, fix)


def _children(document: Document, parent: Heading) -> list[Heading]:
    children: list[Heading] = []
    headings = document.headings
    for index in range(bisect_right(headings, parent.line, key=lambda h: h.line), len(headings)):
        heading = headings[index]
        if heading.is_bare:
            continue
        if heading.level <= parent.level:
            break
        if not children or heading.level <= children[-1].level:
            children.append(heading)
    return children


_DELTA_TITLE = re.compile(f"(added|modified|removed|renamed)[{SPACE}]++requirements", re.IGNORECASE)
_UNWRITTEN = re.compile(r"(TBD|TODO)(?!\w)|(?i:tbd|todo)(?=[ \t]*+($|\n|[-–—:.,;!?()\[\]{}]))")
_PURPOSE_SYNONYMS = {"purpose", "overview", "summary", "description", "introduction", "goal"}
