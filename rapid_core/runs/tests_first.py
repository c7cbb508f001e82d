"""Whether a task that only writes tests is done, although those tests fail."""

import re
from collections.abc import Sequence

from rapid_core.runs.change import Task

_TESTS = r"(?:tests?(?: cases?)?|test[_/]\S+|tests/\S+)"
_JOINING = r"(?:and|then|with|plus|to|for|so|that|of|in|into|from)\b"
# Tests are the title's object: "Add unit tests for X", but not "Add X with tests".
_WRITES_TESTS = re.compile(
    rf"(?:(?:red|tdd)\W+)?(?:(?:write|add|create|draft|extend|update) (?:(?!{_JOINING})[\w'-]+ )*?"
    rf"|(?:(?:new|failing|unit|regression) )+|(?=tests )){_TESTS}"
    rf"(?:$|[.,:;]| [-(]| (?:{_JOINING}|which\b|first\b|on\b|\w+ing\b))"
)
_DOES_MORE = re.compile(
    r"(?:\band|\bthen|[,;.:&+]) (?:then )?(?:implement|fix|build|make|get|refactor|wire)\b"
    r"|(?:\band|&|\+) (?:the |its |their )?(?:implementation|code)\b|\b(?:passing|green)\b"
)
_EXPECTS_FAILURE = re.compile(r"\b(?:fail\w*|red|first|tdd|reproduc\w+)\b")


def is_tests_first(task: Task, tasks: Sequence[Task]) -> bool:
    """Whether a task only writes tests, and says that they fail or leaves work for later ones."""
    title = re.sub(r"[`*]", "", task.title).casefold()
    if not _WRITES_TESTS.match(title) or _DOES_MORE.search(title):
        return False
    later = tasks[tasks.index(task) + 1 :]
    return bool(_EXPECTS_FAILURE.search(title)) or any(not each.done for each in later)
