import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.specs.archive import ArchiveRefuses, apply_delta, unexplained_difference
from rapid_core.specs.changes import requirement_changes
from rapid_core.specs.checks.tasks import as_openspec_reads
from rapid_core.specs.markdown import split_lines
from rapid_core.specs.tasks import parse_tasks, tick
from rapid_core.specs.tree import SpecTree
from tests.specs.cases import OWN, SHARED
from tests.specs.harness import DELTA, FOLDER, MAIN, META, NOWHERE, OTHER, TASKS, report
from tests.specs.ordinary import CLEAN
from tests.support import spec_text

SAMPLES = [case.files for name, case in (SHARED | OWN).items() if name != "oversized"]
SAMPLES += CLEAN.values()


def random_project(rng):
    if rng.random() < 0.5:
        files = rng.choice(SAMPLES)
        return {path: spec_text.scramble(rng, t, rng.randint(0, 4)) for path, t in files.items()}
    return {
        MAIN: spec_text.random_spec(rng),
        DELTA: spec_text.random_delta(rng),
        OTHER: spec_text.random_delta(rng),
        TASKS: spec_text.random_tasks(rng),
    }


def check_invariants(files):
    """Nothing crashes, every range lies in its file, and what passes can be archived."""
    for project in (files, {MAIN: files.get(MAIN, "")}):
        compat, own = (report(project, strict=True, compat=mode) for mode in (True, False))
        assert compat.valid or not own.valid or files.get(TASKS, "").startswith("\ufeff")
        as_openspec = project | {TASKS: as_openspec_reads(project.get(TASKS, ""))}
        for texts, found in ((as_openspec, compat), (project, own)):
            for item in found.findings:
                assert item.range.line == item.range.end_line
                assert_inside(texts, item.path, item.range)
                for fix in item.fixes:
                    assert fix.path in project
                    for edit in fix.edits:
                        assert_inside(texts, fix.path, edit.range)
    requirement_changes(SpecTree(NOWHERE, files), FOLDER)
    if DELTA in files:
        try:
            after = apply_delta("orders", files.get(MAIN), files[DELTA], "work")
        except ArchiveRefuses:
            assert not report(files, strict=True).valid
        else:
            assert unexplained_difference("orders", files.get(MAIN), [files[DELTA]], after) is None


def assert_inside(files, path, where):
    lines = split_lines(files.get(path, ""))
    assert where[:2] <= where[2:]
    for line, column in (where[:2], where[2:]):
        assert 1 <= line <= len(lines)
        assert 1 <= column <= len(lines[line - 1]) + 1


@given(st.dictionaries(st.sampled_from([MAIN, DELTA, OTHER, TASKS, META]), st.text()))
def test_any_text_is_read(files):
    check_invariants(files)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_projects_are_read(seed):
    rng = random.Random(seed)
    for _ in range(200):
        check_invariants(random_project(rng))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.removesuffix("\n"),
        lambda text: "\ufeff" + text,
    ],
    ids=["CRLF", "no final newline", "BOM"],
)
def test_how_a_file_is_saved_changes_no_finding(saved):
    rng = random.Random(0)
    for files in (*SAMPLES, *(random_project(rng) for _ in range(300))):
        plain = {path: "\n".join(split_lines(text)) for path, text in files.items()}
        if saved("").startswith("\ufeff") and hides_line_one_from_archive(plain):
            continue
        assert report({path: saved(text) for path, text in plain.items()}) == report(plain)


def hides_line_one_from_archive(files):
    """OpenSpec itself misreads these behind a BOM, and Rapid reports what it will do."""
    first = {path: text.lower().split("\n")[0] for path, text in files.items()}
    return any(("requirement" if path == MAIN else "purpose") in first[path] for path in first)


@given(st.randoms(use_true_random=False), st.binary(max_size=4))
def test_ticking_changes_only_the_box(rng, junk):
    content = spec_text.random_tasks(rng).encode() + junk
    tasks = parse_tasks(content.decode(errors="replace"))
    for task in tasks:
        ticked = tick(content, task)
        now = parse_tasks(ticked.decode(errors="replace"))
        assert [t.done for t in now] == [t.done or t == task for t in tasks]
        before, after = content.splitlines(True), ticked.splitlines(True)
        old, new = before.pop(task.line - 1), after.pop(task.line - 1)
        assert before == after
        assert old.split(b"[")[0] == new.split(b"[")[0]
        assert old.split(b"]", 1)[1].lstrip(b" ") == new.split(b"]", 1)[1].lstrip(b" ")
