"""Wording the base's tests that the new code does not pass, a flag for each cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapid_core.gates.parsers.parsed_output import brief
from rapid_core.gates.results import Finding
from rapid_core.probe.cases import TestFinder, is_case_of, short_name, without_parameters
from rapid_core.probe.execution import SuiteRun
from rapid_core.probe.expectations import LONGEST_QUOTE, find_edit
from rapid_core.probe.report import Flag
from rapid_core.probe.tester import Tester
from rapid_core.text import counted

_MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|(?:module '[\w.]+'|<module .*>) (?:has no|does not have the)"
    r" attribute|does not provide an export|Cannot find module|Failed to load url"
    r"|Failed to resolve import|\(0 ?, [\w.]+\) is not a function|__vi\w+\.\w+ is not a"
)
_ADDRESS = re.compile(r" at 0x[\da-fA-F]+(?=>)")
_MOST_FLAGS_IN_A_FILE = 4
_MAY_BE_MEANT = "That may be meant."
_VERBS = {"failed": "fails", "skipped": "is skipped"}


class BaseFailures:
    """`new` is the run of the base's tests on the new code."""

    def __init__(self, tester: Tester, new: SuiteRun) -> None:
        self._change, self._now, self._new = tester.change, tester.now, new
        self._finder = tester.finder
        self._base_finder = TestFinder(tester.change, tester.change.base)
        named = {finding.test: finding for finding in reversed(new.findings) if finding.test}
        subtests = {name.partition(" ")[0]: finding for name, finding in named.items()}
        self._failures = subtests | named

    def flags(self, lost: set[str], hidden: set[str]) -> list[Flag]:
        """The `lost` cases passed on the base. The `hidden` ones failed there too."""
        groups: dict[object, list[str]] = {}
        for case in sorted(lost | hidden):
            groups.setdefault((self._group(case), case in hidden), []).append(case)
        flags = [
            self._flag(cases, failed_before=cases[0] in hidden)
            for cases in groups.values()
            if not self._only_moved(cases)
        ]
        return list(_few_in_each_file(flags))

    def _group(self, case: str) -> object:
        """A test's cases go together, as do a file's tests that did not load or lack a name."""
        if case not in self._new.cases or self._lacks_a_name(case):
            return self._base_finder.file_of(case), None
        return self._base_finder.test_of(case) or without_parameters(case)

    def _failure(self, case: str) -> Finding | None:
        """Why a case did not pass, with its path from the repository's root."""
        prefix, file = self._change.project.prefix, self._base_finder.file_of(case) or ""
        unloaded = self._new.unloaded if case not in self._new.cases else []
        named = [finding for finding in unloaded if file.removeprefix(prefix) in finding.message]
        found = self._failures.get(case) or next(iter(named + unloaded), None)
        return found and replace(found, path=found.path and prefix + found.path)

    def _lacks_a_name(self, case: str) -> bool:
        failure = self._failure(case)
        return bool(failure and _MISSING_NAME.search(f"{failure.message} {failure.cause}"))

    def _only_moved(self, cases: Sequence[str]) -> bool:
        """Whether they lack only a name, and pass, unedited, where it is imported from now."""
        names = set(map(short_name, cases))
        kept = [case for case in self._now.having("passed") if short_name(case) in names]
        if not self._lacks_a_name(cases[0]) or names != set(map(short_name, kept)):
            return False
        edited = {test for test, is_new in self._change.tests if not is_new}
        return not any(self._finder.test_of(case) in edited for case in kept)

    def _flag(self, cases: Sequence[str], *, failed_before: bool) -> Flag:
        case = cases[0]
        path, line, fate = self._fate(case)
        name, how = brief(short_name(case), LONGEST_QUOTE), self._how(case)
        more = f"The same goes for {counted(len(cases) - 1, 'more case')}." * (len(cases) > 1)
        if failed_before:
            said = [f"`{name}` failed on the base, and as the base has it still {how}.", more, fate]
            return Flag("weakened", path, line, " ".join(filter(None, said)))
        said = [f"`{name}` passed on the base, and on this code {how}.", more, fate]
        return Flag("behaviour-changed", path, line, " ".join(filter(None, [*said, _MAY_BE_MEANT])))

    def _fate(self, case: str) -> tuple[str, int | None, str]:
        """Where to look, and what the change has done to the test."""
        change, failure = self._change, self._failure(case)
        before, present = self._base_finder.test_of(case), self._finder.test_of(case)
        edited = [diff for diff in change.own if diff.path in change.base_tests]
        edit = find_edit(edited, failure, before) if failure and case in self._new.cases else None
        if edit and (edit.new is not None or present):
            return edit.path, edit.new_line, edit.sentence
        if present:
            running = self._now.having("passed") | self._now.having("failed")
            runs = any(is_case_of(each, present) for each in running)
            return present.path, present.line, "" if runs else "The suite no longer runs it."
        file = before.path if before else self._base_finder.file_of(case)
        path = file or (failure and failure.path) or change.own[0].path
        return path, None, "The change removes it." * bool(before and case not in self._now.cases)

    def _how(self, case: str) -> str:
        verb = _VERBS.get(self._new.cases.get(case, ""), "no longer runs")
        failure = self._failure(case)
        said = failure.message.removeprefix(f"{case}: ") if failure else ""
        said = _ADDRESS.sub("", said.replace(f"{self._change.project.top}/", ""))
        return f"{verb} ({brief(said, 2 * LONGEST_QUOTE)})" if said and said != case else verb


def _few_in_each_file(flags: Sequence[Flag]) -> Iterator[Flag]:
    """Many tests often fail for one reason. The last flag that is kept counts the rest."""
    by_file: dict[tuple[str, str], list[Flag]] = {}
    for flag in sorted(flags, key=lambda flag: flag.line or 0):
        by_file.setdefault((flag.kind, flag.path), []).append(flag)
    for group in by_file.values():
        *kept, last = group[:_MOST_FLAGS_IN_A_FILE]
        rest = len(group) - len(kept) - 1
        more = f" Not listed: {counted(rest, 'more test')} in this file." if rest else ""
        yield from (*kept, last._replace(message=last.message + more))
