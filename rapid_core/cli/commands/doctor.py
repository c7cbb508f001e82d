"""`rapid doctor`."""

import argparse

from rapid_core.agents.doctor import examinations
from rapid_core.agents.nested_projects import examine_nested
from rapid_core.api.doctor import Diagnosis, examine
from rapid_core.cli.output import Line, Style, Styled, reply
from rapid_core.text import counted
from rapid_core.workspace.project import find_project

_STYLES: dict[str, Style] = {"ok": "green", "warning": "yellow", "error": "red"}


def run_doctor(args: argparse.Namespace) -> int:
    project = find_project(args.directory)
    found = examine(project, {"projects": examine_nested} | examinations(project))
    passed = all(diagnosis.status != "error" for diagnosis in found)
    checks = [diagnosis._asdict() for diagnosis in found]
    return reply(args, {"passed": passed, "checks": checks}, _lines(found), passed)


def _lines(found: list[Diagnosis]) -> list[Line]:
    width = max(len(diagnosis.name) for diagnosis in found)
    margin = " " * (len("warning  ") + width + 2)
    lines: list[Line] = []
    for name, status, message, remedy in found:
        first, *rest = message.splitlines()
        lines.append([Styled(f"{status:<9}", _STYLES[status]), f"{name:<{width}}  ", first])
        lines += [[margin, line] for line in rest]
        lines += [[margin, Styled(line, "cyan")] for line in (remedy or "").splitlines()]
    errors, warnings = (sum(each.status == s for each in found) for s in ("error", "warning"))
    summary = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}."
    return [*lines, [], [summary if errors or warnings else "All is well."]]
