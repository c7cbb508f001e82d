"""Planning changes to the user's files, refusing those that conflict, and carrying them out."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from rapid_core.agents import json_file
from rapid_core.agents.json_file import Json
from rapid_core.errors import Refused
from rapid_core.workspace.files import read_if_present, write_atomically

MOVE_IT = "Move it out of the way, then try again."


class FileChange(NamedTuple):
    """`path` is relative to the repository's root. None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    executable: bool = False

    @property
    def action(self) -> Literal["create", "update", "remove"]:
        return "create" if self.old is None else "remove" if self.new is None else "update"


class InstallConflict(Refused):
    def __init__(self, path: str, problem: str, remedy: str) -> None:
        super().__init__(f"{path} {problem}. Nothing was changed.", remedy)
        self.problem = f"{path} {problem}."


def read_target(top: Path, path: str) -> bytes | None:
    """Read a file, after making sure that one could be written there."""
    for step in (*reversed(Path(path).parents[:-1]), Path(path)):
        kind, fits = ("file", Path.is_file) if step == Path(path) else ("folder", Path.is_dir)
        if os.path.lexists(top / step) and not fits(top / step):
            raise InstallConflict(step.as_posix(), f"is not a {kind}", MOVE_IT)
    return read_if_present(top / path)


def read_json(top: Path, path: str, *checks: Callable[[Json], None]) -> Json:
    """Read a JSON target. It is a conflict if it is malformed, or if a check says so."""
    try:
        value = json_file.parse(read_target(top, path))
        for check in checks:
            check(value)
    except json_file.MalformedJson as error:
        raise InstallConflict(path, str(error), "Correct that file, then try again.") from None
    return value


def plan_json(top: Path, path: str, value: Json) -> list[FileChange]:
    """The change that makes a file hold `value`, unless it does."""
    old = read_target(top, path)
    if json_file.parse(old) == value:
        return []
    return [FileChange(path, old, json_file.rewrite(old, value))]


def apply_change(top: Path, change: FileChange) -> None:
    if change.new is not None:
        write_atomically(top / change.path, change.new, mode=0o755 if change.executable else None)
        return
    (top / change.path).unlink()
    with contextlib.suppress(OSError):  # Stop at the first folder that holds something else.
        for folder in Path(change.path).parents[:-1]:
            (top / folder).rmdir()
