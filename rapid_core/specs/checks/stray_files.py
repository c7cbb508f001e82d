"""Files in a change that archive never merges."""

from collections.abc import Iterator

from rapid_core.specs.findings import SpecFinding
from rapid_core.specs.model import Delta
from rapid_core.specs.rules import finding

_ADVICE = "Archive reads only specs/<capability>/spec.md, so move"


def check_other_markdown(path: str, name: str, delta: Delta) -> Iterator[SpecFinding]:
    """Report a `.md` file at `name` below the change's `specs/` that is not a delta."""
    if delta.has_sections or name == "spec.md":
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
