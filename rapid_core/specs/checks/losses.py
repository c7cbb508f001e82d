"""What a merge that succeeds would lose without a word."""

import re
from collections.abc import Iterator

from rapid_core.specs.checks.requirement import STEPS
from rapid_core.specs.findings import Range, SpecFinding, finding, make_fix, quote
from rapid_core.specs.markdown import Document
from rapid_core.specs.merge import Merge, MergeStep
from rapid_core.specs.model import Delta, Requirement, Scenario, Spec
from rapid_core.specs.spelling import MARKER


def check_losses(
    path: str, delta: Delta, spec: Spec, merged: Merge, keyword: re.Pattern[str]
) -> Iterator[SpecFinding]:
    moved = {
        duty
        for block in delta.added
        for duty in (*_obligations(block, keyword), *_listed_duties(block, keyword))
    }
    yield from _check_open_fence(path, spec, merged)
    for step in merged.steps:
        before, after = step.before, step.after
        if step.operation == "RENAMED":
            continue
        if after:
            yield from _check_empty_scenarios(path, delta, spec, before, after)
        if before:
            yield from _check_dropped_notes(path, spec, step, before)
        if before and after and before.statement != after.statement:
            lost = _lost_sentences(before, after, moved, keyword)
            if lost := lost or _lost_items(before, after, moved, keyword):
                yield _dropped_statement(path, delta.document, after, lost)


def _check_open_fence(path: str, spec: Spec, merged: Merge) -> Iterator[SpecFinding]:
    """Report a step affected by a fence left open in the spec, which hides the rest of it."""
    fence = next((fence for fence in spec.document.fences if fence.end is None), None)
    if not (fence and spec.requirements and spec.requirements[-1].end >= fence.line):
        return
    last = spec.requirements[-1]
    edits = (step for step in merged.steps if step.operation != "RENAMED")
    step = next((s for s in edits if not s.before or s.before.range == last.range), None)
    if step:
        effect = "everything after it goes with this block" if step.before else "it would hide this"
        message = (
            f"The fence on line {fence.line} of the spec is never closed, so {effect}. "
            "Have it closed in the spec first."
        )
        yield finding("unclosed-fence", path, step.entry.range, message, certain=not step.before)


def _check_empty_scenarios(
    path: str, delta: Delta, spec: Spec, before: Requirement | None, after: Requirement
) -> Iterator[SpecFinding]:
    if not any(scenario.has_steps for scenario in after.scenarios):
        return  # Reported as a missing scenario.
    document = delta.document
    approved = {s.name: s for s in before.scenarios} if before else {}
    for scenario in after.scenarios:
        old = approved.pop(scenario.name, None)
        erases = old and _lacks_steps(document, scenario) and not _lacks_steps(spec.document, old)
        if not erases and scenario.has_steps:
            continue
        where, start = document.line_range(scenario.line), document.end_of(scenario.line)
        body = Range(start.line, start.column, *document.end_of(scenario.end)[2:])
        if old and erases:
            message = f"{quote(old.name)} has no steps, so archive erases the spec's. Copy them."
            steps = f"\n{spec.document.text(old.line + 1, old.end)}"
            fix = make_fix("Copy the steps from the spec", path, body, steps)
            yield finding("empty-scenario", path, where, message, fix)
        elif _SCENARIO.match(document.lines[scenario.line - 1]):  # Others only group what follows.
            message = f"{quote(scenario.name)} has no steps. Add WHEN and THEN, or delete it."
            fix = make_fix("Add steps", path, body, STEPS)
            yield finding("empty-scenario", path, where, message, fix, certain=False)


def _lacks_steps(document: Document, scenario: Scenario) -> bool:
    """Whether a scenario is empty or says only "(unchanged)" or the like, which archive copies."""
    text = _OPENING_COMMENTS.sub("", document.text(scenario.line + 1, scenario.end))
    return bool(_STAND_IN.fullmatch(" ".join(re.findall(r"[^\W_]+", text)).lower()))


def _check_dropped_notes(
    path: str, spec: Spec, step: MergeStep, before: Requirement
) -> Iterator[SpecFinding]:
    kept = set(step.after.text.split("\n")) if step.after else set()
    for heading in spec.document.headings_within(before.line + 1, before.end):
        if heading.level <= 3 and spec.document.lines[heading.line - 1] not in kept:
            message = (
                f"{quote(heading.title)}, on line {heading.line} of the spec, is part of this "
                "requirement and goes with it. To keep it, copy it into a block of this delta."
            )
            yield finding("dropped-notes", path, step.entry.range, message, subject=step.entry.name)
            return


def _dropped_statement(
    path: str, document: Document, after: Requirement, lost: list[str]
) -> SpecFinding:
    more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
    message = (
        f"{quote(after.name)} drops {quote(lost[0])}{more}. "
        "MODIFIED replaces the whole block, so copy in what should stay."
    )
    last = after.scenarios[0].line - 1 if after.scenarios else after.end
    end = document.end_of(document.last_filled(after.line, last))
    fix = make_fix("Copy from the spec", path, end, "".join(f"\n{s}" for s in lost))
    return finding("dropped-statement", path, after.range, message, fix, subject=after.name)


def _lost_sentences(
    before: Requirement, after: Requirement, moved: set[str], keyword: re.Pattern[str]
) -> list[str]:
    """The obligations that have no successor. Rewording one is what MODIFIED is for."""
    old, new = _obligations(before, keyword), _obligations(after, keyword)
    gone = [sentence for sentence in old if sentence not in new and sentence not in moved]
    fresh = [sentence for sentence in new if sentence not in old]
    if not new or (len(gone) == len(old) and len(fresh) >= len(gone)):
        return []  # Reported as a missing keyword, or plainly a rewrite.
    items = _listed_duties(after, keyword).keys() - _listed_duties(before, keyword).keys()
    vocabulary = {word for sentence in (*fresh, *items) for word in _words(sentence)}
    shares = {}
    for sentence in gone:
        duty = _words(keyword.split(sentence, maxsplit=1)[-1]) or _words(sentence)
        shares[sentence] = len(duty & vocabulary) / max(len(duty), 1)
    lost = [sentence for sentence in gone if shares[sentence] < 0.5]
    if len(gone) == len(old) and len(lost) == len(gone):
        lost = sorted(lost, key=shares.__getitem__)[: len(gone) - len(fresh)]
    return lost


def _lost_items(
    before: Requirement, after: Requirement, moved: set[str], keyword: re.Pattern[str]
) -> list[str]:
    """What is gone from a list under "SHALL:" that has otherwise stayed as it was."""
    old, new = _listed_duties(before, keyword), _listed_duties(after, keyword)
    if not new or new.keys() - old.keys():
        return []
    return [line for item, line in old.items() if item not in new and item not in moved]


def _listed_duties(block: Requirement, keyword: re.Pattern[str]) -> dict[str, str]:
    """The items of each list that a keyword and a colon introduce, and the line of each."""
    items = {}
    is_introduced = False
    for line in block.statement.split("\n"):
        if not (marker := MARKER.match(line)):
            is_introduced = line.endswith((":", "：")) and bool(keyword.search(line))
        elif is_introduced and not keyword.search(line):
            items[line[marker.end() :].rstrip(".,;")] = line
    return items


def _obligations(block: Requirement, keyword: re.Pattern[str]) -> dict[str, None]:
    """The sentences that hold a keyword, in order, however they are wrapped."""
    sentences = (" ".join(part.split()) for part in _SENTENCE_END.split(block.statement))
    return dict.fromkeys(sentence for sentence in sentences if keyword.search(sentence))


def _words(text: str) -> set[str]:
    """Stems of the words that carry meaning; in a script without spaces, each character."""
    return {word[:5] for word in _WORD.findall(text.lower()) if word not in _FILLER}


_SCENARIO = re.compile(r"#+\s*scenario(?!s)", re.IGNORECASE)
_OPENING_COMMENTS = re.compile(r"\A(?:\s*+<!--.*?-->)++", re.DOTALL)
_STAND_IN = re.compile(
    r"(?:(?:this|the|scenario|steps|existing|remains?|is|are|keep|kept) ){0,4}"
    r"(?:unchanged|unmodified|no changes?|same|as (?:before|above|is)|omitted|tbd|todo)?"
    r"(?: (?:as|from|in|the|before|above|current|existing|main|original|spec|for|brevity)){0,6}"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++(?![a-z])|(?<=[。！？])|\n(?=[-*+|] |[0-9]++[.)] )")
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+")
_FILLER = set(
    re.findall(r"\w+", "a an and are as at be by for from in is it its of on or that the to with")
)
