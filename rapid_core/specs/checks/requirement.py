"""What every requirement needs, in a spec or a delta."""

import functools
import re
from collections.abc import Iterable, Iterator

from rapid_core.specs.findings import Fix, Range, SpecFinding, TextEdit, finding, make_fix, quote
from rapid_core.specs.markdown import Document, Heading
from rapid_core.specs.model import Reference, Requirement


@functools.lru_cache(maxsize=16)
def keyword_pattern(extra: tuple[str, ...] = ()) -> re.Pattern[str]:
    """The pattern for SHALL, MUST and `extra`. Word edges are ASCII, so one may touch CJK text."""

    def whole(word: str) -> str:
        start, end = (r"\b" if re.match(r"\w", word[at], re.ASCII) else "" for at in (0, -1))
        return f"{start}{re.escape(word)}{end}"

    return re.compile("|".join(map(whole, ("SHALL", "MUST", *extra))), re.ASCII)


def check_statement(
    path: str, document: Document, block: Requirement, keyword: re.Pattern[str]
) -> Iterator[SpecFinding]:
    if keyword.search(block.statement):
        return
    name = quote(block.name)
    hint = " The heading does not count." if keyword.search(block.name) else ""
    if not block.statement:
        message = f"{name} has no text. Under the heading, say what the system SHALL do.{hint}"
        yield finding("missing-statement", path, block.range, message)
        return
    message = f"{name} has no SHALL or MUST. State it with one of them, in capitals.{hint}"
    yield finding("missing-keyword", path, block.range, message, _strengthen(path, document, block))


def missing_scenario(
    path: str, document: Document, name: str, where: Range, last: int
) -> SpecFinding:
    """The finding for a requirement with no scenario, from its heading `where` to line `last`."""
    below = document.headings_within(where.line + 1, last)
    misplaced = [h for h in below if h.level != 4 and h.title.lower().startswith("scenario")]
    empty = next((h for h in below if h.level == 4), None)
    divider = below[0] if empty and below[0].level < 4 else None
    if misplaced:
        advice = "Scenario headings take four `#`."
        edits = tuple(TextEdit(Range(h.line, 1, h.line, h.level + 1), "####") for h in misplaced)
        fix = Fix("Make the scenario headings level 4", path, edits)
    elif divider:
        advice = f"The heading {quote(divider.title)} cuts it off from those below."
        fix = as_bold_text(path, document, divider)
    elif empty:
        advice = f"Add WHEN and THEN steps under {quote(empty.title)}."
        fix = make_fix("Add steps", path, document.end_of(empty.line), STEPS)
    else:
        advice = "Add `#### Scenario: <name>` with WHEN and THEN steps."
        end = document.last_filled(where.line, below[0].line - 1 if below else last)
        text = f"\n\n#### Scenario: {name}{STEPS}"
        fix = make_fix("Add a scenario", path, document.end_of(end), text)
    return finding("missing-scenario", path, where, f"{quote(name)} has no scenario. {advice}", fix)


def unfilled_steps(path: str, document: Document, block: Requirement) -> Iterator[SpecFinding]:
    for number in range(block.line + 1, block.end + 1):
        if step := _UNFILLED.match(document.prose[number - 1]):
            where = Range(number, step.start(2) + 1, number, step.end(2) + 1)
            message = f"This {step[1]} step is still a placeholder. Replace `{step[2]}`."
            yield finding("placeholder-step", path, where, message)


def as_bold_text(path: str, document: Document, heading: Heading) -> Fix:
    text = f"**{heading.title}**" if heading.title else ""
    return make_fix("Make it bold text", path, document.line_range(heading.line), text)


def check_repeats(
    path: str, entries: Iterable[Requirement | Reference], place: str
) -> Iterator[SpecFinding]:
    first: dict[str, int] = {}
    for entry in entries:
        line = first.setdefault(entry.name, entry.range.line)
        if line != entry.range.line:
            message = f"{quote(entry.name)} is already {place}, on line {line}. Keep only one."
            yield finding("duplicate-requirement", path, entry.range, message)


def _strengthen(path: str, document: Document, block: Requirement) -> Fix | None:
    last = block.scenarios[0].line - 1 if block.scenarios else block.end
    for number in range(block.line + 1, last + 1):
        if weak := _WEAK.search(document.prose[number - 1]):
            word = "MUST" if weak[0].lower() == "must" else "SHALL"
            where = Range(number, weak.start() + 1, number, weak.end() + 1)
            return make_fix(f'Change "{weak[0]}" to {word}', path, where, word)
    return None


STEPS = "\n- **WHEN** <condition>\n- **THEN** <outcome>"
_UNFILLED = re.compile(r"\s*[-*] \*\*(WHEN|THEN)\*\* (<condition>|<outcome>)\s*$")
_WEAK = re.compile(r"\b(shall|must|should|will)\b", re.IGNORECASE)
