"""A merge that leaves no requirement: archive deletes the spec, or refuses."""

import re
from collections.abc import Iterator

from rapid_core.specs.checks.merging import MergeTarget
from rapid_core.specs.findings import Fix, SpecFinding, quote
from rapid_core.specs.markdown import SPACE
from rapid_core.specs.model import Spec
from rapid_core.specs.rules import finding


def check_retirement(
    target: MergeTarget, spec: Spec, *, allowed: bool, fix: Fix | None = None
) -> Iterator[SpecFinding]:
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
