"""Reviewing a branch in any clone. This writes nothing, and runs none of the branch's code."""

from rapid_core.runs.branch_context import load_branch_context
from rapid_core.runs.branch_review import BranchReview, review_branch
from rapid_core.runs.receipts.remedies import with_remedies
from rapid_core.workspace import git
from rapid_core.workspace.project import Project


def review(project: Project, base: str | None) -> BranchReview:
    context = load_branch_context(project, base)
    assert project.repository
    run = context.run_context.run if context.run_context else None
    return BranchReview(
        name=run.change if run else git.branch(project.repository) or "HEAD",
        mode=run.mode if run else None,
        base=context.target.fork,
        review=review_branch(context),
        faults=with_remedies(context.audit.faults, base, project.prefix),
    )
