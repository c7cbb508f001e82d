"""An entry of the table of programs, and following a call by it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from rapid_core.guard.options import ParsedArgs, parse
from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream

ALL, FIRST, SECOND, LAST = slice(None), slice(1), slice(1, 2), slice(-1, None)
AFTER_FIRST, NONE = slice(1, None), slice(0)


class Program(NamedTuple):
    """What a program does with its arguments. Fields that name options separate them by spaces."""

    writes: slice = NONE  # Which operands it changes,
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
