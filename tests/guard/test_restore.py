"""`rapid restore`."""

import os
import random
import signal
import time

import pytest

from rapid_core.guard.outcome.restoring import restore
from rapid_core.ledger.contents import contents_of
from tests.support.guard import AUTH, BILLING
from tests.support.person import Terminal, decide

ACTIVE = "openspec/changes/add-2fa"
KILLS = int(os.environ.get("RAPID_TEST_KILLS", "15"))
WRECK = (
    f"echo agent >> {AUTH}; chmod 755 {AUTH}; rm -r openspec/specs/billing; "
    "mkdir -p openspec/specs/new/deep; echo added > openspec/specs/new/deep/spec.md"
)


def kept(shop):
    folder = contents_of(shop.project).folder
    return [file.read_bytes() for file in folder.iterdir()]


def test_a_person_restores_and_is_told_where_the_rest_is(shop):
    shop.write(AUTH, b"\xef\xbb\xbfnever committed\r\n\xff").chmod(0o640)
    original = shop.protected_state()
    shop.unforeseen(WRECK)
    shop.bash(f"echo person >> {AUTH}; git gc -q --prune=now")
    replaced = (shop.root / AUTH).read_bytes()

    refusal = shop.rapid("restore")
    assert refusal.code == 1
    assert "another terminal" in refusal.err
    code, screen = decide(shop, "restore")

    assert (code, shop.protected_state(), shop.outstanding()) == (0, original, [])
    assert f"restored {AUTH}\n" in screen
    assert (shop.root / screen.split("kept in ")[1].splitlines()[0] / AUTH).read_bytes() == replaced
    assert b"added\n" in kept(shop)
    assert "Nothing to restore" in decide(shop, "restore")[1]


@pytest.fixture
def archived(shop):
    """The person archived a change, with an uncommitted proposal, during a call of the agent's."""
    shop.write(f"{ACTIVE}/proposal.md", "never committed")
    shop.before("./slow")
    shop.bash(f"echo merged >> {AUTH}; mv {ACTIVE} openspec/changes/archive/2027-01-02-add-2fa")
    shop.after()
    return shop


def test_it_asks_first_and_changes_nothing_without_a_yes(archived):
    state = archived.protected_state()
    for answer, edit in (("", ""), ("restore", "more")):
        with Terminal(archived, "rapid", "restore") as terminal:
            terminal.wait_for(f"(?s)2027-01-02-add-2fa to {ACTIVE}.*{AUTH}.*to confirm > ")
            assert archived.protected_state() == state
            archived.write(AUTH, archived.read(AUTH) + edit)
            state = archived.protected_state()
            terminal.type(answer)
            assert terminal.exit_code() == 1
        assert archived.protected_state() == state


def test_an_archived_change_goes_back_to_its_folder(archived):
    assert decide(archived, "restore")[0] == 0
    assert archived.git("status", "--short") == f"M {ACTIVE}/proposal.md"
    assert (archived.read(f"{ACTIVE}/proposal.md"), archived.outstanding()) == (
        "never committed",
        [],
    )


def test_a_file_that_is_named_needs_no_question(archived):
    code, screen = decide(archived, "restore", AUTH)
    assert code == 0
    assert "to confirm" not in screen


def test_paths_narrow_it_and_reach_unattributed_changes(shop):
    original = shop.read(BILLING)
    shop.unforeseen(f"echo agent >> {AUTH}")
    shop.before("./serve &")
    shop.after()
    shop.write(BILLING, "later")
    shop.before("ls")
    assert decide(shop.at("openspec"), "restore", "specs/billing")[0] == 0
    assert (shop.read(BILLING), shop.outstanding()) == (original, [AUTH])
    code, screen = decide(shop, "restore", "README.md")
    assert code == 2
    assert "no change to undo at README.md" in screen


@pytest.mark.parametrize(
    "command",
    [
        "rm -r openspec/specs openspec/changes/archive",
        f"ln -sf ../../../docs/spec.md {AUTH}",
        f"rm {AUTH}; mkdir {AUTH}; echo x > {AUTH}/inner",
        "rm -r openspec/specs/auth; echo x > openspec/specs/auth",
        "rm -r openspec/specs/auth; ln -s ../../docs/openspec/specs/auth openspec/specs/auth",
        "mv openspec/specs build/; ln -s ../build/specs openspec/specs",
        "rm openspec/specs/link; rmdir openspec/specs/empty",
        "echo x > openspec/specs/empty/file",
        "chmod 000 openspec/specs/auth/spec.md openspec/specs/billing",
        f"echo x >> {AUTH}; chmod -R a-w openspec/specs",
        "mkdir -p openspec/specs/a/b; mkfifo openspec/specs/pipe",
    ],
)
def test_exact_bytes_modes_and_kinds_come_back(shop, command):
    shop.bash("ln -s auth openspec/specs/link; mkdir -m 750 openspec/specs/empty")
    original = shop.protected_state()
    assert shop.unforeseen(command).exit_code == 2
    restore(shop.project, [])
    assert (shop.protected_state(), shop.outstanding()) == (original, [])
    assert shop.git("status", "--short", "docs") == ""


def test_a_missing_copy_stops_it_before_anything_changes(shop):
    shop.unforeseen(WRECK)
    wrecked = shop.protected_state()
    for copy in contents_of(shop.project).folder.iterdir():
        copy.write_text("damaged")
    code, screen = decide(shop, "restore")
    assert code == 2
    assert "has no copy" in screen
    assert shop.protected_state() == wrecked


def test_restoring_during_a_long_call_is_not_the_agents_change(shop):
    shop.unforeseen(WRECK)
    shop.before("./slow")
    restore(shop.project, [])
    assert (shop.after(), shop.outstanding()) == ((0, "", ""), [])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_moment_loses_nothing(shop):
    original, chance, duration = shop.protected_state(), random.Random(0), 0.01
    for round_ in range(KILLS):
        shop.unforeseen(WRECK)
        shop.write(AUTH, f"edited since, in round {round_}")
        wrecked = shop.protected_state()
        if (child := os.fork()) == 0:
            try:
                restore(shop.project, [])
            finally:
                os._exit(0)
        time.sleep(chance.uniform(0, duration))
        os.kill(child, signal.SIGKILL)
        # Keep the kills spread over the whole of a restore, however fast the machine is.
        duration *= 1.05 if os.waitpid(child, 0)[1] else 0.7

        for path, state in shop.protected_state().items():
            assert state in (original.get(path), wrecked.get(path))
        restore(shop.project, [])
        assert (shop.protected_state(), shop.outstanding()) == (original, [])
        assert wrecked[shop.root / AUTH][1] in kept(shop)
