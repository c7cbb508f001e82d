"""What action.yml runs: `verify` and the probe, told in the job's summary and as annotations."""

import contextlib
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import anyio

from rapid_core.api.probe import probe
from rapid_core.api.review import review
from rapid_core.api.verify import Verification, verify
from rapid_core.cli.commands.verify import verification_lines
from rapid_core.cli.output import report_error, show
from rapid_core.errors import RapidError, as_rapid_error
from rapid_core.probe.report import ProbeReport
from rapid_core.runs.branch_review import BranchReview
from rapid_core.text import inert_markdown
from rapid_core.views import annotations
from rapid_core.views.markdown import join_blocks
from rapid_core.views.review import verification_markdown
from rapid_core.workspace.project import find_project

_MOST_ANNOTATIONS = 50  # GitHub shows no more for a job.
_MOST_SUMMARY_BYTES = 1_000_000  # GitHub drops a larger summary whole.


def main(env: Mapping[str, str]) -> int:
    try:
        with _commands_off():
            code, summary, notes = _judge(env)
    except Exception as failure:
        with _commands_off():
            code = report_error(failure, as_json=False)
        said = " ".join(as_rapid_error(failure).args)
        summary = join_blocks("## Rapid could not run", inert_markdown(said))
        notes = [annotations.annotation("error", "could not run", said)]
    print(*notes, sep="\n")
    with open(env["GITHUB_STEP_SUMMARY"], "ab") as file:
        file.write(summary.encode()[:_MOST_SUMMARY_BYTES] + b"\n")
    return code


def _judge(env: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The exit code, the summary and the annotations. The review is made before any gate runs."""
    directory, base = Path(env.get("INPUT_DIRECTORY") or "."), _base(env)
    allow_unsigned, should_probe = _switch(env, "ALLOW_UNSIGNED"), _switch(env, "PROBE")
    branch: BranchReview | None = None
    with contextlib.suppress(RapidError):  # `verify` says what is wrong, by the base's policy.
        branch = review(find_project(directory), base)
    result = anyio.run(partial(verify, directory, base, allow_unsigned=allow_unsigned))
    show(verification_lines(result))
    # The probe runs the gates of the branch's own policy, so that has to be the one in force.
    if branch and should_probe and result.check.passed and _is_own_policy(result):
        with contextlib.suppress(RapidError):  # The review then says what did not run.
            probed = anyio.run(probe, directory, branch.base)
            branch = branch._replace(review=replace(branch.review, probe=probed))
    report = branch.review.probe if branch else None
    summary = verification_markdown(result.faults, result.check, branch)
    return int(not result.passed), summary, _annotate(result, report)


def _base(env: Mapping[str, str]) -> str:
    if base := env.get("INPUT_BASE"):
        return base
    if target := env.get("GITHUB_BASE_REF"):
        return f"refs/remotes/origin/{target}"  # In full, so that no tag can stand in for it.
    raise RapidError(
        "This is no pull request and no merge queue, so there is no base.",
        "Give the action a `base`, or run it on `pull_request` and `merge_group`.",
    )


def _switch(env: Mapping[str, str], name: str) -> bool:
    value = env.get(f"INPUT_{name}", "").lower()
    if value not in ("true", "false"):
        spelled = name.lower().replace("_", "-")
        raise RapidError(f"The input `{spelled}` is `{value}`.", "Give it `true` or `false`.")
    return value == "true"


def _is_own_policy(result: Verification) -> bool:
    return all(fault.code != "policy-changed" for fault in result.faults)


def _annotate(result: Verification, report: ProbeReport | None) -> list[str]:
    groups = (
        annotations.fault_annotations(result.faults),
        annotations.finding_annotations(result.check.gates, result.audit.project.prefix),
        annotations.probe_annotations(report) if report else (),
    )
    return [note for group in groups for note in islice(group, _MOST_ANNOTATIONS)]


@contextlib.contextmanager
def _commands_off() -> Iterator[None]:
    """Have the runner take no line of the log for a command meanwhile."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        with contextlib.redirect_stderr(sys.stdout):  # The runner keeps no order between the two.
            yield
    finally:
        print(f"::{token}::", flush=True)


if __name__ == "__main__":
    sys.exit(main(os.environ))
