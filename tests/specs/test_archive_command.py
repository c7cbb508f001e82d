"""`rapid archive`. tests/e2e/test_openspec.py compares its bytes with OpenSpec's."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runs.shop import CHANGE, SPEC_FILE, Shop
from tests.specs.harness import DELTA, FOLDER, MAIN, META, TASKS, change
from tests.support.archiving import assert_nothing_lost, awkward_change, contents
from tests.support.spec_text import (
    ADDED,
    ALPHA,
    BETA,
    GAMMA,
    METADATA,
    MODIFIED,
    PURPOSE,
    REMOVED,
    SPEC,
    removal,
    requirement,
    spec,
)

ADD = ADDED + GAMMA
GROWN = spec(ALPHA, BETA, GAMMA).rstrip() + "\n"
TWO_DUTIES = spec(ALPHA, requirement("Beta", text="It SHALL answer. It MUST keep a log."))
DROPS_A_DUTY = {MAIN: TWO_DUTIES, DELTA: MODIFIED + requirement("Beta", text="It SHALL answer.")}


@pytest.fixture
def archived():
    return f"openspec/changes/archive/{time.strftime('%Y-%m-%d')}-work"


def test_it_merges_and_moves_a_change_with_no_terminal(folder, archived):
    folder.write_all(change(ADD) | {TASKS: "- [x] 1.1 Do\n- [ ] 1.2 Tell\n"})
    result = folder.rapid("archive", "work", cwd="openspec/specs", env={"AI_AGENT": "1"})
    assert result.out == (
        f"updated   {MAIN}  1 added\n"
        "warning: It has 1 open task.\n"
        f"Archived work in {archived}. Commit that.\n"
    )
    assert (result.code, folder.read(MAIN)) == (0, GROWN)
    assert folder.read(f"{archived}/specs/orders/spec.md") == ADD
    assert not (folder.root / FOLDER).exists()
    again = folder.rapid("archive", "work")
    assert (again.code, again.out) == (0, f"work is archived already, in {archived}.\n")


def test_it_creates_and_retires_specs(folder, archived):
    folder.write_all(awkward_change() | change(ADDED + BETA + REMOVED + removal("Unheard of")))
    folder.write(f"{FOLDER}/specs/bare/spec.md", ADD)
    report = folder.rapid("archive", f"{FOLDER}/", "--json").json
    assert [(each["action"], each["added"], each["removed"]) for each in report["specs"]] == [
        ("created", 1, 0),
        ("created", 1, 0),
        ("deleted", 0, 2),
        ("unchanged", 0, 0),
        ("updated", 1, 0),
    ]
    assert report["warnings"] == [
        'No requirement was named "Unheard of", so it was not removed.',
        "openspec/specs/bare/spec.md has a placeholder for its Purpose.",
    ]
    assert (report["folder"], folder.read(MAIN)) == (archived, SPEC)
    assert PURPOSE in folder.read("openspec/specs/new/deep0/spec.md")
    assert not (folder.root / "openspec/specs/old").exists()


FENCE = "```\none\n\n\ntwo\n```\n"
LAYOUTS = {
    "CRLF": (SPEC.replace("\n", "\r\n"), GROWN.replace("\n", "\r\n")),
    "mostly LF": (SPEC.replace("\n", "\r\n", 2), GROWN),
    "BOM": ("\ufeff" + SPEC, GROWN),
    "blank lines": (SPEC.replace("\n\n", "\n\n\n\n"), GROWN),
    "no blank lines": (SPEC.replace("\n\n## Requirements\n", "\n## Requirements"), GROWN),
    "a fence": (f"{SPEC}## Notes\n{FENCE}", f"{GROWN}\n## Notes\n{FENCE}"),
    "no section": (f"\ufeff{PURPOSE}", f"\ufeff{PURPOSE}## Requirements\n\n{GAMMA.rstrip()}\n"),
}


@pytest.mark.parametrize(("before", "after"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_spec_is_laid_out_as_openspec_does(folder, before, after):
    folder.write_all({MAIN: before, DELTA: ADD})
    assert folder.rapid("archive", "work").code == 0
    assert (folder.root / MAIN).read_bytes() == after.encode()


def test_a_change_without_deltas_keeps_the_date_in_its_name(folder):
    folder.write("openspec/changes/2020-01-02-café/proposal.md", "Why\n")
    assert folder.rapid("archive", "2020-01-02-café").code == 0
    assert folder.read("openspec/changes/archive/2020-01-02-café/proposal.md") == "Why\n"


LOSSES = {
    "dropped-statement": DROPS_A_DUTY,
    "ignored-entry": change(f"{ADD}{REMOVED}- Beta\n"),
    "ignored-purpose": change(f"## Purpose\nQuite another.\n\n{ADD}"),
    "requirement-outside-delta": change(f"{requirement('Early')}{ADD}"),
    "unclosed-fence": change(f"{ADD}```\n{requirement('Hidden')}"),
}


@pytest.mark.parametrize(("code", "files"), LOSSES.items(), ids=LOSSES)
def test_a_loss_is_refused_until_it_is_allowed(folder, code, files):
    folder.write_all(files)
    before, result = contents(folder.root), folder.rapid("archive", "work")
    assert (result.code, contents(folder.root)) == (1, before)
    assert f"{DELTA}:" in result.err
    assert result.err.endswith(f"If it is meant, add --allow {code}\n")
    assert folder.rapid("archive", "work", "--allow", code).code == 0


def test_a_loss_that_the_delta_calls_intended_is_archived(folder):
    folder.write_all(DROPS_A_DUTY)
    folder.write(DELTA, f"<!-- rapid-allow dropped-statement: Beta -->\n{folder.read(DELTA)}")
    assert folder.rapid("archive", "work").code == 0
    assert "log" not in folder.read(MAIN)


def disabling(code):
    return {"rapid.toml": f'[specs]\ndisable = ["{code}"]\n'}


REMOVE_ALL = REMOVED + removal("Alpha") + removal("Beta")
UNKNOWN = change(MODIFIED + GAMMA)
REFUSALS = {
    "[unknown-requirement]": UNKNOWN,
    'has no requirement "Gamma"': UNKNOWN | disabling("unknown-requirement"),
    "[awaits-change]": UNKNOWN | {"openspec/changes/first/specs/orders/spec.md": ADD},
    "[last-requirement]": change(REMOVE_ALL) | {META: METADATA},
    "retire_capabilities": change(REMOVE_ALL) | disabling("last-requirement"),
    "not UTF-8": {MAIN: SPEC.encode() + b"caf\xe9\n", DELTA: ADD},
    "two requirements": {MAIN: SPEC + BETA.replace("### ", "###"), DELTA: ADD},
    "And 5 more": change(MODIFIED + "".join(requirement(f"R{n}") for n in range(25))),
}


@pytest.mark.parametrize(("said", "files"), REFUSALS.items(), ids=REFUSALS)
def test_what_cannot_be_merged_changes_nothing(folder, said, files):
    folder.write_all(files | {f"{FOLDER}/specs/a-sound-one/spec.md": PURPOSE + ADD})
    before, result = contents(folder.root), folder.rapid("archive", "work")
    assert (result.code, contents(folder.root)) == (1, before)
    assert said in result.err
    assert "--allow" not in result.err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["wrok"], "Did you mean work?"),
        (["../specs"], "The active changes are: work."),
        (["archive"], "There is no change named archive."),
        (["work", "--allow", "dropped-scenario"], "does not take dropped-scenario"),
    ],
)
def test_a_mistaken_command_line(folder, words, said):
    folder.write_all(change(ADD))
    result = folder.rapid("archive", *words)
    assert (result.code, folder.read(MAIN)) == (2, SPEC)
    assert said in result.err


def test_an_earlier_archive_of_the_same_name_is_kept(folder, archived):
    folder.write_all(change(ADD) | {f"{archived}/proposal.md": "Earlier\n"})
    before, result = contents(folder.root), folder.rapid("archive", "work")
    assert (result.code, contents(folder.root)) == (1, before)
    assert "exists already" in result.err


@pytest.mark.parametrize("linked", ["openspec/specs/orders", "openspec/changes/archive", FOLDER])
def test_nothing_is_written_through_a_link_out_of_the_project(folder, tmp_path, linked):
    folder.write_all(change(ADD) | {"openspec/changes/archive/.gitkeep": ""})
    (folder.root / linked).symlink_to(shutil.move(folder.root / linked, tmp_path / "outside"))
    result = folder.rapid("archive", "work")
    assert (result.code, folder.read(MAIN), folder.read(DELTA)) == (1, SPEC, ADD)
    assert "link" in result.err


def test_two_deltas_for_one_file_are_refused(folder):
    folder.write_all(change(ADD) | {f"{FOLDER}/specs/alias/spec.md": ADDED + requirement("Zeta")})
    (folder.root / "openspec/specs/alias").symlink_to("orders")
    result = folder.rapid("archive", "work")
    assert (result.code, folder.read(MAIN)) == (1, SPEC)
    assert "are one file" in result.err


def test_changes_that_are_archived_at_once_all_reach_the_spec(project):
    names = [f"change-{letter}" for letter in "abcdef"]
    project.write(MAIN, spec(*(requirement(f"Old {number}") for number in range(300))))
    for name in names:
        project.write(f"openspec/changes/{name}/specs/orders/spec.md", ADDED + requirement(name))
    with ThreadPoolExecutor(len(names)) as pool:
        assert {done.code for done in pool.map(lambda n: project.rapid("archive", n), names)} == {0}
    assert [name for name in names if name not in project.read(MAIN)] == []


# Archives the change in each folder, and dies before the Nth write in the Nth.
DYING = """
import itertools, os, pathlib, sys
from rapid_core.api.archive import archive
import rapid_core.specs.yaml12
for last, root in enumerate(sys.argv[1:]):
    if os.fork() == 0:
        count = itertools.count()
        def die(event, arguments):
            opens = event == "open" and arguments[1] in ("w", "x")
            writes = opens or event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
            if writes and "/openspec" in str(arguments[0]) and next(count) == last:
                os._exit(9)
        sys.addaudithook(die)
        archive(pathlib.Path(root), "work")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_dying_before_any_write_loses_nothing_and_a_second_run_finishes(folder):
    whole, *copies = (folder.at(f"copy {number}") for number in range(22))
    for copy in (whole, *copies):
        copy.write_all(awkward_change())
    before = contents(whole.root)
    assert whole.rapid("archive", "work").code == 0
    codes = folder.run(sys.executable, "-c", DYING, *(copy.root for copy in copies)).out.split()
    assert codes.count("9") > 12
    assert codes[-1] == "0"
    for copy in copies:
        assert_nothing_lost(contents(copy.root), before, contents(whole.root))
        assert copy.rapid("archive", "work").code == 0
        assert contents(copy.root) == contents(whole.root)


def test_a_run_and_verify_accept_the_result(project):
    shop = Shop(project.root, project.env).lay_out()
    shop.git("switch", "-q", "-c", "feature")
    shop.up_to_final().conclude().commit()
    shop.ok("archive", CHANGE)
    assert "Discount" in shop.read(SPEC_FILE)
    assert shop.status["run"]["verdict"] == "PASS"
    shop.commit()
    assert "Verified" in shop.ok("verify", "--base", "main", "--allow-unsigned").out
