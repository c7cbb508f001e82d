"""What the shell knows at one point of a command, and what has been foreseen so far."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rapid_core.guard.shell.limits import Budget
from rapid_core.guard.shell.syntax import Statement
from rapid_core.guard.shell.values import Result, Stream
from rapid_core.guard.shell.virtual_disk import VirtualDisk, absolute


class Write(NamedTuple):
    path: str
    removal: bool = False
    idle: bool = False  # It leaves the content as it is.


class Invocation(NamedTuple):
    """A run of `rapid` or `openspec`."""

    program: str
    args: tuple[str, ...]


class Unset(NamedTuple):
    variable: str


class ClearedEnvironment(NamedTuple):
    """A command starts with no variables but these."""

    kept: frozenset[str]


class UnreadSource(NamedTuple):
    """Source that could not be followed, and the folder it would start in."""

    source: str
    cwd: str


Effect = Write | Invocation | Unset | ClearedEnvironment | UnreadSource


@dataclass
class Forecast:
    effects: list[Effect] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)  # Everywhere the command goes.
    background: bool = False  # It may leave a process running.
    sweeps: bool = False  # It substitutes text in files that are not guarded.
    ran_program: bool = False  # So folders may exist that don't now.
    ran_unknown: bool = False  # So any file may be other than we think.


@dataclass
class Shell:
    forecast: Forecast
    disk: VirtualDisk
    budget: Budget
    environment: Mapping[str, str]
    # Programs run other programs and scripts; the interpreter supplies the means.
    execute: Callable[[Shell, list[str], Stream], Result]
    interpret: Callable[[Shell, str | Statement, Stream], Result]
    cwd: str
    variables: dict[str, list[str]] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=lambda: ["bash"])
    functions: dict[str, Statement] = field(default_factory=dict)
    options: frozenset[str] = frozenset()
    pushed: tuple[str, ...] = ()
    depth: int = 0

    def fork(self) -> Shell:
        """A subshell, whose folder and variables don't outlive it."""
        self.budget.spend(1 + (len(self.variables) + len(self.functions)) / 100)
        return dataclasses.replace(
            self, variables=dict(self.variables), functions=dict(self.functions)
        )

    def enter(self, folder: str) -> None:
        self.variables["OLDPWD"], self.cwd = [self.cwd], folder
        self.forecast.folders.add(self.disk.resolve(folder))

    def locate(self, path: str, *, follow: bool = True) -> str:
        return self.disk.resolve(absolute(self.cwd, path), follow=follow)

    def foresee(self, effect: Effect) -> None:
        self.forecast.effects.append(effect)

    def assign(self, name: str, values: list[str]) -> None:
        """Set a variable. Emptying an inherited one hides it as well as unsetting it does."""
        self.variables[name] = values
        if values in ([], [""], ["0"], ["false"]):
            self.foresee(Unset(name))

    def write(self, path: str, content: Stream | None = None) -> None:
        """Write a file's content, through a symlink if it is one."""
        if not path:
            return
        named, resolved = self.locate(path, follow=False), self.locate(path)
        self.forecast.effects += map(Write, dict.fromkeys((resolved, named)))
        if self.disk.kind(resolved) in ("absent", "file") and not resolved.startswith("/dev/"):
            self.disk.put(resolved, "file", content or Stream())
