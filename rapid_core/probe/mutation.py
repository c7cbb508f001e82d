"""Breaking changed lines, to see whether any test notices. Mutants only ever run confined."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapid_core.probe.base_tests import NOT_OWN_CODE
from rapid_core.probe.change import ProbedChange, Version
from rapid_core.probe.execution import CannotRun, Selection, SuiteRun
from rapid_core.probe.reading.mutants import Mutant, mutants_in
from rapid_core.probe.reading.paths import is_source
from rapid_core.probe.report import UntestedLine
from rapid_core.probe.tester import WHOLE, Tester
from rapid_core.text import counted

_MOST_MUTANTS = 5
_MOST_NEAR_FILES = 4
_FIRST_SHARE, _LAST_SHARE = 0.5, 0.9


@dataclass
class MutantTrial:
    """What is known of the mutants so far, which outlasts the end of the budget."""

    mutants: Sequence[Mutant]
    noticed: list[Mutant] = field(default_factory=list)
    looping: int = 0
    untested: list[UntestedLine] = field(default_factory=list)
    unnoticed: list[Mutant] = field(default_factory=list)

    @property
    def tally(self) -> str:
        if not self.mutants:
            return "No changed line lends itself to one."
        judged, total = len(self.noticed) + len(self.unnoticed), len(self.mutants)
        tried = counted(total, "mutant") if judged == total else f"{judged} of {total} mutants"
        stopped = f" ({self.looping} by never ending)" if self.looping else ""
        return f"{tried} tried, {len(self.noticed)} noticed{stopped}."


def choose_mutants(change: ProbedChange) -> list[Mutant]:
    lines: dict[tuple[str, int], Mutant] = {}
    for mutant in mutants_in(change.own):
        lines.setdefault((mutant.path, mutant.line), mutant)
    return list(lines.values())[:_MOST_MUTANTS]


async def try_mutants(testers: Sequence[Tester], trial: MutantTrial) -> None:
    """Each mutant meets the tests nearest to it. Those that get past them meet the rest."""
    for tester in testers:
        pending = []
        for number, mutant in enumerate(trial.mutants):
            if mutant not in trial.noticed and tester.suite.concerns(mutant.path):
                share = _FIRST_SHARE + (_LAST_SHARE - _FIRST_SHARE) * number / len(trial.mutants)
                tester.budget.advance(share, f"breaking {mutant.path}:{mutant.line}")
                near = _near_tests(tester, mutant)
                await _try_alone(tester, mutant, near, trial)
                if near.files and mutant not in trial.noticed:
                    pending.append(mutant)
        tester.budget.advance(_LAST_SHARE, "trying the mutants that are left on every test")
        await _try_on_every_test(tester, pending, trial)
    survivors = [mutant for mutant in trial.mutants if mutant not in trial.noticed]
    for path in dict.fromkeys(mutant.path for mutant in survivors):
        in_file = [mutant for mutant in survivors if mutant.path == path]
        trial.untested += await _untested(testers, in_file, trial)
        trial.unnoticed += in_file


def combine(change: ProbedChange, mutants: Sequence[Mutant]) -> Version | None:
    """A version with all of these at once, unless two of them overlap."""
    version: dict[str, bytes | None] = {}
    for path in {mutant.path for mutant in mutants}:
        content = change.read(path) or b""
        edits = [splice_between(content, m.content) for m in mutants if m.path == path]
        limit = len(content)
        for start, end, replacement in sorted(edits, reverse=True):
            if end > limit:
                return None
            content, limit = content[:start] + replacement + content[end:], start - 1
        version[path] = content
    return version


def combinable(change: ProbedChange, mutants: Sequence[Mutant]) -> list[Mutant]:
    """Those that can be applied together: a function inside another is broken with it."""
    kept: list[Mutant] = []
    for mutant in sorted(set(mutants), key=lambda mutant: (mutant.path, mutant.line)):
        if combine(change, [*kept, mutant]) is not None:
            kept.append(mutant)
    return kept


def splice_between(before: bytes, after: bytes) -> tuple[int, int, bytes]:
    """The start and end of the part of `before` that differs, and what takes its place."""
    start = _shared_length(before, after)
    kept = _shared_length(before[start:][::-1], after[start:][::-1])
    return start, len(before) - kept, after[start : len(after) - kept]


def _shared_length(one: bytes, other: bytes) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _near_tests(tester: Tester, mutant: Mutant) -> Selection:
    """A few files of tests: the changed ones, and those that name the module or the function."""
    change = tester.change
    module = posixpath.basename(mutant.path).partition(".")[0].strip("_")
    function = re.compile(rf"\b{re.escape(mutant.function or module)}\b".encode())
    changed = {diff.path for diff in change.own}

    def nearness(path: str) -> float:
        uses = len(function.findall(change.read(path) or b""))
        return 2 * (path in changed) + (module in posixpath.basename(path)) + uses / (uses + 3)

    files = {tester.finder.file_of(case) for case in tester.now.having("passed")}
    scores = {path: nearness(path) for path in sorted(filter(None, files))}
    nearest = sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)
    chosen = [p for p in nearest[:_MOST_NEAR_FILES] if 2 * scores[p] >= scores[nearest[0]]]
    return tester.select_files(chosen) if len(chosen) < len(files) else WHOLE


async def _try_on_every_test(tester: Tester, pending: list[Mutant], trial: MutantTrial) -> None:
    """Most of these survive, which one run with all of them shows. If not, it names a suspect."""
    while len(pending) > 1 and (version := combine(tester.change, pending)):
        if not (run := await _run_if_noticed(tester, version, WHOLE)):
            return
        failed = run.having("failed") - tester.now.having("failed")
        noticing = tester.select_files({tester.finder.file_of(case) for case in failed})
        for mutant in pending if noticing.files else ():
            await _try_alone(tester, mutant, noticing, trial)
        if not any(mutant in trial.noticed for mutant in pending):
            break
        pending = [mutant for mutant in pending if mutant not in trial.noticed]
    for mutant in pending:
        await _try_alone(tester, mutant, WHOLE, trial)


async def _try_alone(
    tester: Tester, mutant: Mutant, selection: Selection, trial: MutantTrial
) -> None:
    if run := await _run_if_noticed(tester, {mutant.path: mutant.content}, selection):
        trial.noticed.append(mutant)
        trial.looping += run.exit_code is None


async def _run_if_noticed(
    tester: Tester, version: Version, selection: Selection
) -> SuiteRun | None:
    run = await tester.try_broken(version, selection)
    if not tester.is_worse(run) and tester.passes_as_many(run, selection):
        return None
    if not await tester.is_faithful(selection):
        lost = tester.now.having("passed") - (await tester.control(selection)).having("passed")
        files = selection.files
        first = min(case for case in lost if not files or tester.finder.file_of(case) in files)
        raise CannotRun(
            f"Mutants run only confined, and some tests do not pass that way, such as `{first}`. "
            "They may need the network, a service or a .env file."
        )
    return run


async def _untested(
    testers: Sequence[Tester], survivors: Sequence[Mutant], trial: MutantTrial
) -> list[UntestedLine]:
    """The survivors in one file, once it is proved that the tests ran the scratch tree's code."""
    path, change = survivors[0].path, testers[0].change
    concerned = [tester for tester in testers if tester.suite.concerns(path)]
    if any(mutant.path == path for mutant in trial.noticed) or await _any_loads(concerned, [path]):
        return [
            UntestedLine(path, mutant.line, f"No test noticed when {mutant.description}.")
            for mutant in survivors
        ]
    sources = [p for p in change.paths if p.startswith(change.project.prefix) and is_source(p)]
    if concerned and not trial.noticed and not await _any_loads(concerned, sources):
        raise CannotRun(NOT_OWN_CODE)
    return [UntestedLine(path, min(m.line for m in survivors), "No test loads this file.")]


async def _any_loads(testers: Sequence[Tester], paths: Sequence[str]) -> bool:
    for tester in testers:
        if await tester.loads(paths):
            return True
    return False
