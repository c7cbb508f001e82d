"""Rules for task files."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from rapid_core.specs.findings import Range, SpecFinding, finding, make_fix, quote
from rapid_core.specs.markdown import (
    BOM,
    SPACE,
    Document,
    commented_lines,
    read_document,
    split_lines,
)
from rapid_core.specs.tasks import LIST_MARKER, Checkbox, parse_tasks
from rapid_core.text import counted


def as_openspec_reads(text: str) -> str:
    """A task file as OpenSpec sees it.

    A lone CR ends no line, a colour code is text, and a BOM hides a heading, fence or indent.
    """
    text = re.sub(r"\r(?!\n)", _NO_INDENT, text).replace("\x1b", "_")
    hidden = re.match(f"{BOM}(?:([ \t]++)|[#`~]++)", text)
    if not hidden:
        return text
    return (_NO_INDENT if hidden[1] else "_") * (hidden.end() - 1) + text[hidden.end() :]


def check_checkboxes(files: Mapping[str, str]) -> Iterator[SpecFinding]:
    if any(map(parse_tasks, files.values())):
        return
    for path, text in files.items():
        document = read_document(text)
        for number, item in _list_items(document):
            message = "This change has no task that counts. Write each as `- [ ] 1.1 Description`."
            where = Range(number, item.end() + 1, number, item.end() + 1)
            fix = make_fix("Add a checkbox", path, where, "[ ] ")
            yield finding("no-checkboxes", path, document.line_range(number), message, fix)
            break


def check_numbering(path: str, text: str) -> Iterator[SpecFinding]:
    lines = split_lines(text)
    first: dict[str, int] = {}
    for task in parse_tasks(text):
        group = _GROUP_NUMBER.match(task.group or "")
        if not (task.id and group):
            continue
        column = lines[task.line - 1].index(task.id, task.box.end_column - 1) + 1
        where = Range(task.line, column, task.line, column + len(task.id))
        leading, _, rest = task.id.partition(".")
        if leading.lstrip("0") != group[1].lstrip("0"):
            message = f"Task {task.id} is under group {group[1]}. Renumber it, or move it."
            renumbered = f"{group[1]}.{rest}"
            fix = make_fix(f"Change to {renumbered}", path, where, renumbered)
            yield finding("task-group-mismatch", path, where, message, fix)
        if first.setdefault(task.id, task.line) != task.line:
            message = f"Task {task.id} is already on line {first[task.id]}. Renumber this one."
            yield finding("duplicate-task-id", path, where, message)


def check_counted(path: str, text: str) -> Iterator[SpecFinding]:
    """Report work that OpenSpec would not count as a task, and samples that it would."""
    tasks = parse_tasks(text)
    document = read_document(text)
    yield from _check_misread(path, text, tasks)
    hidden = commented_lines(document)
    real = []
    for task in tasks:
        if document.prose[task.line - 1] and task.line not in hidden:
            real.append(task)
        else:
            message = "This box counts as a task even in a fence or comment. Remove its brackets."
            yield finding("sample-task", path, task.box, message)
    if real:
        yield from _check_uncounted(path, document, real)


def check_done(path: str, text: str) -> Iterator[SpecFinding]:
    waiting = [task for task in parse_tasks(text) if not task.done]
    if waiting:
        message = (
            f"This archived change has {counted(len(waiting), 'open task')}, starting with "
            f"{quote(waiting[0].title)}. Finish and tick each, or delete what was dropped."
        )
        yield finding("open-task", path, waiting[0].box, message)


def _check_misread(path: str, text: str, tasks: list[Checkbox]) -> Iterator[SpecFinding]:
    seen = parse_tasks(as_openspec_reads(text.removeprefix(BOM)))
    for task, other in zip_longest(tasks, seen):
        if task and not (other and (task.id, task.group) == (other.id, other.group)):
            message = (
                f"OpenSpec misreads this file, and counts {len(seen)} of its {len(tasks)} tasks. "
                "End its lines with LF or CRLF, and remove any colour codes."
            )
            yield finding("uncounted-task", path, task.box, message)
            return


def _check_uncounted(path: str, document: Document, tasks: list[Checkbox]) -> Iterator[SpecFinding]:
    boxes = {task.line for task in tasks}
    lists = _lists(document)
    margins: dict[int, int] = {}
    for task in tasks:
        margin = document.line_range(task.line).column
        margins[lists[task.line]] = min(margin, margins.get(lists[task.line], margin))
    for number, item in _list_items(document, deepest=None):
        if number in boxes or not document.lines[number - 1].strip("-* \t"):
            continue
        rest = document.lines[number - 1][item.end() :]
        status = _STATUS.match(rest)
        beside = document.line_range(number).column == margins.get(lists[number])
        beside = beside and not _NOTE.match(rest)
        if (status and lists[number] in margins) or beside or _NUMBERED.match(rest):
            start = item.end() + 1
            where = Range(number, start, number, start + (status.end() if status else 0))
            fix = make_fix("Make it an open task", path, where, "[ ]" if status else "[ ] ")
            message = (
                "This has no checkbox that counts, so the change can look complete without it. "
                "Start it with `[ ]`, or indent it under a task if it is a note."
            )
            yield finding("uncounted-task", path, document.line_range(number), message, fix)


def _lists(document: Document) -> list[int]:
    """For each line number, the last line of unindented text before it: its list's identity."""
    lists = [0]
    for number, line in enumerate(document.prose, 1):
        lists.append(number if line[:1].strip() and not _ITEM.match(line) else lists[-1])
    return lists


def _list_items(document: Document, deepest: int | None = 3) -> Iterator[tuple[int, re.Match[str]]]:
    """Items outside fences, comments and front matter, indented by at most `deepest` columns."""
    hidden = commented_lines(document)
    if document.lines[0].strip() == "---":
        closing = (n for n, line in enumerate(document.lines[1:], 2) if line.strip() == "---")
        hidden.update(range(next(closing, 0)))
    for number, line in enumerate(document.prose, 1):
        item = _ITEM.match(line)
        if not item or number in hidden:
            continue
        if deepest is None or len(item[1].expandtabs(4)) <= deepest:
            yield number, item


_NO_INDENT = "\xa0"  # Space that is not indentation.
_GROUP_NUMBER = re.compile(r"([0-9]++)\.(?:\s|$)")
_ITEM = re.compile(rf"([ \t]*+)[{SPACE}]*+{LIST_MARKER}[{SPACE}]++(?=.)")
_STATUS = re.compile(r"\[[^\[\]]{2,20}\](?![(\[:])")
_NOTE = re.compile(
    r"[*_]*+(notes?|files?|depends on|dependenc(y|ies)|see( also)?|refs?|why|owner|estimate"
    r"|acceptance( criteria)?|requirements?)[*_]*+:",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(\[[^\[\]]{2,20}\] )[0-9]++(\.[0-9]++)++[a-z]?\s")
