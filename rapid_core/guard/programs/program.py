"""An entry of the table of programs, and one run of it with what that can do to files."""

import dataclasses
import itertools
import posixpath
from collections.abc import Callable
from typing import NamedTuple

from rapid_core.guard.options import ParsedArgs, parse
from rapid_core.guard.shell.state import Shell, Write
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, concatenate
from rapid_core.guard.shell.virtual_disk import VirtualDisk
from rapid_core.guard.zones import Zone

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
        is_scaffold = place and place.zone in (Zone.SPECS, Zone.ARCHIVE) and not place.within
        if self.disk.kind(folder) == "absent" and place and not is_scaffold:
            self.shell.foresee(Write(folder))
        while self.disk.kind(folder) == "absent" and folder != posixpath.dirname(folder):
            self.shell.budget.spend(text=folder)
            self.disk.put(folder, "folder")
            folder = posixpath.dirname(folder)

    def copy_tree(self, source: str, destination: str, *, removal: bool = False) -> None:
        """Foresee the writes of putting one tree at another's place. Both paths are resolved."""
        reached = itertools.islice(self.disk.guarded_below(source, destination), _ENOUGH_TO_JUDGE)
        self.shell.forecast.effects += (Write(path, removal) for path in reached)


class Program(NamedTuple):
    """What a program does with its arguments. Fields that name options separate them by spaces."""

    writes: slice = slice(0)  # Which operands it changes,
    how: Callable[[ProgramCall, str], None] = ProgramCall.write  # and how.
    when: str = ""  # It changes them only with one of these options,
    unless: str = ""  # and does nothing with one of these.
    recursive: str = ""  # With one of these, it changes whole trees.
    script: str = ""  # The first operand is a script or a mode, unless one of these gives it.
    outputs: str = ""  # Options whose value is a file that it writes.
    folder: str = ""  # Options whose value is the folder it works in.
    source: str = ""  # Options whose value is a shell command that it runs.
    valued: str = ""  # Any other options that take a value,
    attached: str = ""  # and those whose value, if any, is attached.
    in_order: bool = False  # Its options end at the first operand.
    runs: slice | None = None  # The operands that are another command.
    subcommands: bool = False  # Its first operand picks the entry "PROGRAM OPERAND".
    does: Callable[[ProgramCall], Result | None] | None = None  # What the fields above cannot say.
    prints: Callable[[ProgramCall], str] | None = None

    def parse(self, args: list[str]) -> ParsedArgs:
        return parse(
            args,
            valued=f"{self.valued} {self.script} {self.outputs} {self.folder} {self.source}",
            attached=self.attached,
            flags=f"{self.when} {self.unless}",
            in_order=self.in_order or self.subcommands or self.runs is not None,
        )

    def follow(self, call: ProgramCall) -> Result:
        given = call.given
        # Options may be looked through once for each operand.
        call.shell.budget.spend(len(given.options) * len(given.operands) / 20)
        if given.has(f"{self.unless} --help --version"):
            return Result(None, Stream())
        for folder in given.values(self.folder):
            call = call.within(folder)
        if self.subcommands and call.operands:
            return call.run([f"{call.name} {call.operands[0]}", *call.operands[1:]])
        call.write(*(path for path in given.values(self.outputs) if path != "-"))
        if not self.when or given.has(self.when):
            self._change_operands(call)
        results = [call.run_source(source) for source in given.values(self.source)]
        if self.runs and call.operands[self.runs]:
            results.append(call.within("").run(call.operands[self.runs]))
        if self.does and (result := self.does(call)):
            return result
        return results[-1] if results else Result(None, self._output(call))

    def _change_operands(self, call: ProgramCall) -> None:
        has_script = bool(self.script) and not call.given.has(self.script)
        how = self.how
        if call.given.has(self.recursive):
            how = ProgramCall.remove_tree if how is ProgramCall.remove else ProgramCall.write_tree
        for path in call.operands[has_script:][self.writes]:
            if path not in ("", "-"):
                how(call, path)

    def _output(self, call: ProgramCall) -> Stream:
        prints = self.prints
        if prints is None:
            return Stream(UNKNOWN)
        here = call._replace(shell=dataclasses.replace(call.shell))  # It may be read after a `cd`.
        return Stream(lambda: prints(here))
