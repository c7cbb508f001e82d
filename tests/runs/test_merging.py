"""An approval survives what git merges cleanly, and nothing else."""

import os
import random

import pytest

from rapid_core.runs.blobs import is_same_change
from rapid_core.workspace.identity import blob_id
from rapid_core.workspace.project import find_repository

pytestmark = pytest.mark.usefixtures("in_process")
MERGES = int(os.environ.get("RAPID_TEST_MERGES", "40"))
# With these, git's own merge differs from `git merge-file`, or cannot simply be run backwards.
HARD_SEEDS = [81, 199, 202, 363, 536]
COMMON = ["\n", "\n", "}\n", "    return None\n", "    pass\n", "    try:\n", "    x += 1\n"]


def versions(seed):
    """A text in which many lines repeat, and two edits of it."""
    chance = random.Random(seed)
    repeats = chance.choice([0.3, 0.6, 0.85, 1])

    def block():
        return [
            chance.choice(COMMON) if chance.random() < repeats else f"{chance.random()}\n"
            for _ in range(chance.randint(1, 6))
        ]

    def edit(lines):
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(lines))
            old = lines[start : start + chance.randint(0, 6)]
            new = chance.choice([[], block(), block()])
            lines = lines[:start] + new + lines[start + len(old) :]
            if chance.random() < 0.3:
                place = chance.randrange(len(lines))
                lines = lines[:place] + old + lines[place:]
        return "".join(lines)

    lines = [line for _ in range(chance.choice([12, 25])) for line in block()]
    return "".join(lines), edit(lines), edit(lines)


def merge(project, cases):
    """Each case that git merges cleanly. As in CI after a rebase, our side's commit is gone."""

    def commit(side):
        project.write_all({name: texts[side] for name, texts in cases.items()})
        return project.commit()

    commit(0)
    project.git("switch", "-q", "--detach")
    ours = commit(1)
    project.git("switch", "-q", "main")
    commit(2)
    project.git("switch", "-q", "--detach", ours)
    project.run("git", "merge", "--no-commit", "main")
    conflicts = project.git("diff", "--name-only", "--diff-filter=U").split()
    project.git("symbolic-ref", "HEAD", "refs/heads/main")
    project.git("reset", "-q")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("prune")
    return [name for name in cases if name not in conflicts]


def holds(project, name, old, approved, new):
    texts = (old, approved, new, project.read(name))
    entries = [f"100644 {blob_id(text.encode(), like='')}" for text in texts]
    repository = find_repository(project.root)
    return is_same_change(repository, name, tuple(entries[:2]), tuple(entries[2:]))


def test_clean_merges_keep_an_approval_and_a_moved_line_does_not(project):
    cases = {str(seed): versions(seed) for seed in (*range(MERGES), *HARD_SEEDS)}
    clean = merge(project, cases)
    assert len(clean) > MERGES / 2
    assert [name for name in clean if not holds(project, name, *cases[name])] == []
    for name in clean[:10]:
        lines = project.read(name).splitlines(keepends=True)
        other = next(n for n in range(len(lines) // 2, len(lines)) if lines[n] != lines[0])
        lines[0], lines[other] = lines[other], lines[0]
        project.write(name, "".join(lines))
        assert not holds(project, name, *cases[name])


def test_an_edit_that_both_sides_made_and_a_missing_last_line_feed(project):
    old = "".join(f"{number}\r\n" for number in range(20)) + "end"
    both = old.replace("3\r\n", "3\r\nimport os\r\n", 1)
    cases = {"a": (old, both.replace("end", "the end"), both.replace("10", "ten"))}
    assert merge(project, cases) == ["a"]
    assert holds(project, "a", *cases["a"])
