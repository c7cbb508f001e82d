"""The command that mends each fault of a branch."""

import shlex
from collections.abc import Iterable

from rapid_core.runs.receipts.unapproved_paths import Fault


def with_remedies(faults: Iterable[Fault], base: str | None, prefix: str) -> list[Fault]:
    """The faults with their remedies in words, whose commands work at the root of any clone."""

    def command(*words: str) -> str:
        return f"`{shlex.join(['rapid', *words, *(['-C', prefix] if prefix else [])])}`"

    against = ["--base", base] if base else []
    approve_diff = command("approve", "diff", *against)
    on_branch = f"On this branch, a signer runs {approve_diff}"
    approve = f"{on_branch}, and commits the receipt."
    restore = shlex.join(["git", "checkout", base or "BASE", "--", "FILE"])
    remedies = {
        "receipt": f"{on_branch}, which replaces the file, and commits the result.",
        "enrol": f"Run {command('enrol')} and merge that first, or pass --allow-unsigned.",
        "restore": f"Run `{restore}`, and commit.",
        "unfinished": f"Go on with the run: {command('next')} says how. To merge the branch as it "
        f"is, a signer runs {approve_diff}.",
        "signatures": f"On this branch, another signer runs {command('approve', *against)}, "
        "and commits the receipt.",
        "sparse": "Widen the sparse checkout with `git sparse-checkout add`.",
        "stray": "Remove the file with `git rm`.",
        "uncommitted": "Run `git status`, then commit the file, or have git ignore it.",
        "gate": f"{command('check', '--signoff')} shows what to fix.",
    }
    return [f._replace(remedy=remedies.get(f.remedy or f.code, approve)) for f in faults]
