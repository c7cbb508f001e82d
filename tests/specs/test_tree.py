import os

import pytest

from rapid_core.errors import RapidError
from rapid_core.specs.changes import requirement_changes
from rapid_core.specs.findings import Item
from rapid_core.specs.tasks import parse_tasks, tick
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_all, validate_item
from tests.specs.harness import DELTA, FOLDER, MAIN, NOWHERE, OTHER, TASKS, change
from tests.support import spec_mutations
from tests.support.spec_text import (
    ADDED,
    ALPHA,
    BETA,
    GAMMA,
    MODIFIED,
    REMOVED,
    RENAMED,
    SPEC,
    removal,
    rename,
    requirement,
)

WORK = Item("work", "change")


def test_items_are_found_as_openspec_finds_them(folder):
    skipped = ["spec.md", "a.md", "b/SPEC.md", ".c/spec.md"]
    folder.write_all({f"openspec/specs/{name}": SPEC for name in ["área/x/spec.md", *skipped]})
    folder.write_all({f"openspec/changes/{name}/a.md": "" for name in ("b c", ".d", "archive/e")})
    (folder.root / "openspec/specs/link").symlink_to("área")
    tree = SpecTree(folder.root)
    assert (tree.spec_ids(), tree.active_changes()) == (["área/x"], ["b c"])
    assert tree.item_for_path("openspec/specs/área/x/spec.md") == Item("área/x", "spec")
    assert tree.item_for_path("openspec/changes/b c/new.md") == Item("b c", "change")
    for path in ("changes/archive/e/a.md", "changes/gone/a.md", "specs/spec.md", "config.yaml"):
        assert tree.item_for_path(f"openspec/{path}") is None


def test_a_change_is_found_in_the_archive_by_its_whole_name():
    names = ["2026-01-02-work", "2026-03-04-work", "2026-05-06-more-work"]
    files = {f"openspec/changes/archive/{name}/tasks.md": "" for name in names}
    tree = SpecTree(NOWHERE, files)
    assert tree.change_folder("work") == "openspec/changes/archive/2026-03-04-work"
    assert tree.change_folder("ork") is tree.change_folder("..") is None
    assert SpecTree(NOWHERE, {**files, TASKS: ""}).change_folder("work") == FOLDER


def test_unsaved_text_takes_the_place_of_the_file(folder):
    folder.write_all(change(MODIFIED + GAMMA))
    assert not validate_item(SpecTree(folder.root), WORK, Options()).valid
    assert validate_item(SpecTree(folder.root, {MAIN: SPEC + GAMMA}), WORK, Options()).valid


def test_one_item_reads_only_what_it_depends_on(folder):
    unrelated = ["openspec/specs/x/spec.md", "openspec/changes/y/specs/x/spec.md"]
    folder.write_all(change(ADDED + GAMMA, {OTHER: "", TASKS: "", **dict.fromkeys(unrelated, "")}))
    paths = set()

    class Watched(SpecTree):
        def read(self, path):
            paths.add(path)
            return super().read(path)

    assert validate_item(Watched(folder.root), WORK, Options()).valid
    assert paths == {MAIN, DELTA, OTHER, TASKS, f"{FOLDER}/.openspec.yaml"}


def test_an_item_gets_the_same_report_alone_and_among_all(folder):
    spec_mutations.generate(folder.root / "openspec", seed=1, count=150)
    reports = validate_all(SpecTree(folder.root), Options())
    assert len(reports) == 300
    for report in reports:
        assert validate_item(SpecTree(folder.root), Item(*report[:2]), Options()) == report


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_file_does_not_hang(folder):
    folder.write(DELTA, "").unlink()
    os.mkfifo(folder.root / DELTA)
    (found,) = validate_item(SpecTree(folder.root), WORK, Options()).findings
    assert "not a file" in found.message


def test_a_link_is_followed_only_within_its_specs_folder(folder):
    folder.write_all({MAIN: SPEC, "outside.md": ADDED + GAMMA})
    links = {
        DELTA: "outside.md",
        "openspec/specs/alias/spec.md": MAIN,
        "openspec/specs/gone/spec.md": "x",
    }
    for link, target in links.items():
        (folder.root / link).parent.mkdir(parents=True)
        (folder.root / link).symlink_to(folder.root / target)
    alias, orders, work = validate_all(SpecTree(folder.root), Options(compat=True))
    assert alias.valid
    assert orders.valid
    assert not work.valid
    assert f"leads out of {FOLDER}/specs" in work.findings[0].message


def test_requirement_changes_follow_renames():
    zeta = requirement("Zeta", text="It MUST differ.")
    delta = RENAMED + rename("Beta", "Zeta") + MODIFIED + zeta + REMOVED + removal("Alpha")
    changes = requirement_changes(SpecTree(NOWHERE, change(delta + ADDED + GAMMA)), FOLDER)
    renamed = BETA.replace(": Beta", ": Zeta").strip()
    assert [(c.operation, c.name, c.before, c.after, c.line) for c in changes] == [
        ("RENAMED", "Zeta", BETA.strip(), renamed, 4),
        ("MODIFIED", "Zeta", renamed, zeta.strip(), 8),
        ("REMOVED", "Alpha", ALPHA.strip(), None, 17),
        ("ADDED", "Gamma", None, GAMMA.strip(), 21),
    ]


def test_an_archived_change_is_not_shown_as_changing_nothing():
    archived = "openspec/changes/archive/2026-03-04-work"
    tree = SpecTree(NOWHERE, {MAIN: SPEC, f"{archived}/specs/orders/spec.md": MODIFIED + BETA})
    assert [(c.before, c.after) for c in requirement_changes(tree, archived)] == [
        (None, BETA.strip())
    ]


def test_tasks_are_counted_as_openspec_counts_them():
    text = (
        "\ufeff## 1. Build\r\n- [x] 1.1 Café\r\n  2) [~] 1.2a Sub\n+[]Bare\n- [WIP] No\n- [x](a.md)"
    )
    assert [task[:5] for task in parse_tasks(text)] == [
        ("1.1", "Café", True, 2, "1. Build"),
        ("1.2a", "Sub", False, 3, "1. Build"),
        (None, "Bare", False, 4, "1. Build"),
    ]


def test_ticking_keeps_bom_line_ends_and_foreign_bytes():
    content = b"\xef\xbb\xbf- [ ] 1.1 caf\xe9 [ ]\r\n- [ ] 1.2 B"
    first, _ = parse_tasks(content.decode("utf-8-sig", "replace"))
    assert tick(content, first) == content.replace(b"[ ]", b"[x]", 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r", 2),
        lambda text: "".join(f"\x1b[1;31m{line}\x1b[0m\n" for line in text.splitlines()),
        lambda text: text.replace("1.", "\x1b[38:5:2m1.").replace("- ", "-\x1b[m\x1b[K "),
    ],
    ids=["CR", "some CR", "coloured lines", "coloured words"],
)
def test_no_task_is_lost_to_line_ends_or_colour_codes(saved):
    text = "## 1. Build\n- [x] 1.1 A\n- [ ] 1.2 B b\n- [ ] 1.3 C\n"
    tasks = parse_tasks(saved(text))
    assert [task[:5] for task in tasks] == [task[:5] for task in parse_tasks(text)]
    assert tick(saved(text).encode(), tasks[1]).decode() == saved(text.replace("[ ]", "[x]", 1))


def test_a_task_that_moved_is_not_ticked_by_its_old_line():
    (task,) = parse_tasks("- [ ] 1.1 A\n")
    with pytest.raises(RapidError, match="no longer holds"):
        tick(b"- [ ] 1.0 New\n- [ ] 1.1 A\n", task)
