"""Telling a test that was written for a bug from one that was failing anyway."""

import re
from collections.abc import Sequence

from rapid_core.gates.results import Finding
from rapid_core.runs.diffs import FileDiff


def new_failing_tests(failures: Sequence[Finding], changed: Sequence[FileDiff]) -> list[str]:
    """The failures whose name, case or failing line the run added. Paths are the project's."""
    additions = {file.path: dict(file.numbered_additions()) for file in changed}
    added_text = "\n".join(line for lines in additions.values() for line in lines.values())

    def is_new(failure: Finding) -> bool:
        if failure.line in additions.get(failure.path or "", {}):
            return True
        name, _, case = (failure.test or "").partition("[")
        own_name = re.split(r"::| > ", name)[-1]
        if " " not in own_name:
            own_name = re.split(r"[./#]", own_name.removesuffix("()"))[-1]
        if own_name and re.search(rf"(?<!\w){re.escape(own_name)}(?!\w)", added_text):
            return True
        values = case.removesuffix("]").split("-")
        lines = additions.get(failure.path or "", {}).values()
        return bool(case) and any(all(value in line for value in values) for line in lines)

    return list(dict.fromkeys(f.test for f in failures if f.test and is_new(f)))
