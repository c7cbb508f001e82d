"""The checkboxes of a task file, counted as OpenSpec counts them.

OpenSpec misses those after a lone CR or a colour code. They count here, since a task that is not
seen would pass for done.
"""

import re
from typing import NamedTuple

from rapid_core.errors import RapidError
from rapid_core.specs.findings import Range
from rapid_core.specs.markdown import BOM, SPACE, split_lines


class Checkbox(NamedTuple):
    """A task's line. `title` follows the id, `group` is the `##` above, `box` the brackets."""

    id: str | None
    title: str
    done: bool
    line: int
    group: str | None
    box: Range


def parse_tasks(text: str) -> list[Checkbox]:
    tasks = []
    group = None
    for number, line in enumerate(split_lines(text), 1):
        blanked = COLOUR.sub(lambda code: " " * len(code[0]), line)
        if match := _BOX.match(blanked):
            label = _ID.match(blanked, match.end())
            title = COLOUR.sub("", line[(label or match).end() :]).strip(SPACE)
            done = match["mark"] in ("x", "X")
            box = Range(number, match.start("box") + 1, number, match.end("box") + 1)
            tasks.append(Checkbox(label[1] if label else None, title, done, number, group, box))
        elif heading := _GROUP.match(COLOUR.sub("", line)):
            group = heading.string[heading.end() :].strip(SPACE)
    return tasks


def tick(content: bytes, task: Checkbox) -> bytes:
    """`content` with this task's box ticked, and every other byte as it was."""
    text = content.decode(errors="surrogateescape")
    now = next((found for found in parse_tasks(text) if found.line == task.line), None)
    if now is None or (now.id, _legible(now.title)) != (task.id, _legible(task.title)):
        raise RapidError(
            f"Line {task.line} of the task list no longer holds that task.",
            "Look at the tasks again, then retry.",
        )
    if now.done:
        return content
    bom = BOM if text.startswith(BOM) else ""
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text.removeprefix(bom))
    line = lines[now.line - 1]
    before, after = line[: now.box.column - 1], line[now.box.end_column - 1 :]
    gap = " " if after.startswith(("(", "[")) else ""  # Or the box would become a link.
    lines[now.line - 1] = f"{before}[x]{gap}{after}"
    return (bom + "".join(lines)).encode(errors="surrogateescape")


def _legible(title: str) -> str:
    return re.sub("[\ufffd\udc80-\udcff]", "", title)


COLOUR = re.compile(r"\x1b\[[0-9;:]*+[mK]")
_S = f"[{SPACE}]*+"
LIST_MARKER = r"(?:[-*+]|[0-9]{1,9}[.)])"
_BOX = re.compile(
    rf"{_S}{LIST_MARKER}{_S}"
    rf"(?P<box>\[{_S}(?P<mark>[^\]{SPACE}\U00010000-\U0010ffff]?){_S}\](?![(\[])|\[[{SPACE}]++\])"
)
_ID = re.compile(rf"{_S}([0-9]++(?:\.[0-9]++)++[A-Za-z]*+)(?=[{SPACE}]|$)")
_GROUP = re.compile(" {0,3}##(?:[ \t]|$)")
