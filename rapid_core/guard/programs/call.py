"""One run of a program, and the things it can do to files."""

import itertools
import posixpath
from typing import NamedTuple

from rapid_core.guard.options import ParsedArgs
from rapid_core.guard.shell.state import Shell, Write
from rapid_core.guard.shell.values import Result, Stream, concatenate
from rapid_core.guard.shell.virtual_disk import VirtualDisk
from rapid_core.guard.zones import GuardedPath, Zone

_ENOUGH_TO_JUDGE = 20


class ProgramCall(NamedTuple):
    shell: Shell
    name: str
    args: list[str]
    given: ParsedArgs
    stdin: Stream

    @property
    def disk(self) -> VirtualDisk:
        return self.shell.disk

    @property
    def operands(self) -> list[str]:
        return self.given.operands

    def within(self, folder: str) -> "ProgramCall":
        """The same call in another folder, or just in a shell of its own."""
        shell = self.shell.fork()
        if folder:
            shell.enter(self.shell.locate(folder))
        return self._replace(shell=shell)

    def run(self, argv: list[str], stdin: Stream | None = None) -> Result:
        return self.shell.execute(self.shell, argv, stdin or self.stdin)

    def run_source(self, source: str, arguments: list[str] | None = None) -> Result:
        shell = self.shell.fork()
        shell.arguments, shell.options = arguments or ["sh"], frozenset()
        return shell.interpret(shell, source, self.stdin)

    def is_folder(self, path: str) -> bool:
        return self.disk.kind(self.shell.locate(path)) == "folder"

    def is_guarded(self, path: str) -> bool:
        return self.disk.zones.zone(self.shell.locate(path)) is not None

    def paths_below(self, folder: str) -> list[str]:
        """What a folder holds, at any depth, spelled from `folder` as it is given."""
        return [posixpath.join(folder, x) for x in self.disk.walk(self.shell.locate(folder))]

    def expand(self, paths: list[str]) -> list[str]:
        """The paths, with each folder replaced by what it holds."""
        return [found for path in paths for found in self.paths_below(path) or [path]]

    def read(self, paths: list[str]) -> str:
        """These files in turn; with none, standard input."""
        return concatenate(
            self.stdin.text() if path == "-" else self.disk.read(self.shell.locate(path))
            for path in paths or ["-"]
        )

    def write(self, *paths: str) -> None:
        for path in paths:
            self.shell.write(path)

    def write_tree(self, path: str) -> None:
        tree = self.shell.locate(path)
        self.copy_tree(tree, tree)

    def replace(self, path: str) -> None:
        """Put a new file in its place: a symlink is replaced, not followed."""
        located = self.shell.locate(path, follow=False)
        self.shell.foresee(Write(located))
        if self.disk.kind(located) != "folder":
            self.disk.put(located, "file", Stream())

    def remove(self, path: str) -> None:
        located = self.shell.locate(path, follow=False)
        self.shell.foresee(Write(located, removal=True))
        if self.disk.kind(located) != "folder":
            self.disk.put(located, "absent")

    def remove_tree(self, path: str) -> None:
        tree = self.shell.locate(path, follow=False)
        self.copy_tree(tree, tree, removal=True)
        self.disk.put(tree, "absent")

    def make_folder(self, path: str) -> None:
        folder = self.shell.locate(path)
        place = self.disk.zones.zone(folder)
        # Scaffolding may create an empty openspec/specs.
        if self.disk.kind(folder) == "absent" and place and not _is_scaffold(place):
            self.shell.foresee(Write(folder))
        while self.disk.kind(folder) == "absent" and folder != posixpath.dirname(folder):
            self.shell.budget.spend(text=folder)
            self.disk.put(folder, "folder")
            folder = posixpath.dirname(folder)

    def copy_tree(self, source: str, destination: str, *, removal: bool = False) -> None:
        """Foresee the writes of putting one tree at another's place. Both paths are resolved."""
        reached = itertools.islice(self.disk.guarded_below(source, destination), _ENOUGH_TO_JUDGE)
        self.shell.forecast.effects += (Write(path, removal) for path in reached)


def _is_scaffold(place: GuardedPath) -> bool:
    return place.zone in (Zone.SPECS, Zone.ARCHIVE) and not place.within
