"""Where the `[guard] protect` globs can match, so that nothing else need be searched."""

import fnmatch
import functools
from dataclasses import dataclass

import bracex

from rapid_core.workspace.globs import matcher

# `**` doesn't search these. They are large, and what they hold is not the project's own.
UNSEARCHED = frozenset((".git", ".tox", ".venv", "__pycache__", "node_modules"))


@dataclass(frozen=True)
class ProtectGlobs:
    """The `[guard] protect` globs. Methods take paths relative to the project."""

    globs: tuple[str, ...]

    def matches(self, path: str) -> bool:
        return self._could_match(path, search=False) and matcher(self.globs)(path)

    def may_hold(self, path: str) -> bool:
        """Whether `path`, or something below it, could match."""
        return self._could_match(path, search=True)

    def spells_out(self, folder: str) -> bool:
        """Whether a glob reaches `folder` without the help of a wildcard."""
        names = folder.split("/")
        return any(parts[: len(names)] == names[: len(parts)] for parts in self._segments)

    @functools.cached_property
    def _segments(self) -> list[list[str]]:
        wanted = [glob for glob in self.globs if not glob.startswith("!")]
        if self.globs and not wanted:
            wanted = ["**"]
        return [
            choice.removeprefix("./").rstrip("/").split("/")
            for glob in wanted
            for choice in (bracex.expand(glob) if "{" in glob else [glob])
        ]

    def _could_match(self, path: str, *, search: bool) -> bool:
        names = path.split("/") if path else []
        return any(_segments_match(segments, names, search=search) for segments in self._segments)


def _segments_match(segments: list[str], names: list[str], *, search: bool) -> bool:
    for index, (segment, name) in enumerate(zip(segments, names, strict=False)):
        if segment == "**":
            return not search or UNSEARCHED.isdisjoint(names[index:])
        if segment != name and (segment.isalnum() or not fnmatch.fnmatchcase(name, segment)):
            return False
    return True
