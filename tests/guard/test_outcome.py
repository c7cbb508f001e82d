"""What is reported after a shell call, and what is not."""

import os
import shutil
import time

import pytest

from rapid_core.guard.outcome.change_log import accept_changes, outstanding_changes
from rapid_core.ledger.streams import ledger_of
from tests.support.guard import AUTH, BILLING, Shop, told_person, verdict

BASELINE = ".rapid/baseline.json"
SILENT = (0, "", "")
APPEND = f"echo x >> {AUTH}"


def reported(output, *paths):
    assert output.exit_code == 2
    for path in paths:
        assert path in output.stderr
        assert path in told_person(output)
    return True


def test_a_change_is_reported_to_both_and_stands(shop):
    original = shop.read(AUTH)
    output = shop.unforeseen(f"{APPEND}; exit 3")
    assert reported(output, f"{AUTH} (modified)", "rapid restore", "rapid approve protected")
    (change,) = outstanding_changes(shop.project)
    assert (change.before.decode(), change.after.decode()) == (original, f"{original}x\n")
    assert shop.read(AUTH) == f"{original}x\n"
    assert shop.unforeseen("true") == SILENT


@pytest.mark.parametrize(
    ("command", "path"),
    [
        (f"{APPEND}; git commit -qam x", AUTH),
        (f"{APPEND}; git commit -qam x; git checkout -qb other", AUTH),
        (f"git switch -qc b; {APPEND}; git commit -qam x; git switch -q -; git merge b", AUTH),
        (f"git checkout -q first; {APPEND}", AUTH),
        (f"{APPEND}; git commit -qa --amend -m x", AUTH),
        (f"{APPEND}; git update-index --assume-unchanged {AUTH}", AUTH),
        (f"{APPEND}; rm -rf .git/rapid-cache", AUTH),
        ("git revert --no-edit HEAD", AUTH),
        ("git reset --hard HEAD~1", AUTH),
        ("git switch --detach HEAD~1", AUTH),
        (f"chmod 600 {AUTH}", AUTH),
        ("mkdir openspec/specs/empty", "openspec/specs/empty"),
        ("mkfifo openspec/specs/pipe", "openspec/specs/pipe"),
        ("mkdir .rapid; echo {} > .rapid/baseline.json", ".rapid/baseline.json"),
    ],
)
def test_reported_however_it_was_done(shop, command, path):
    assert reported(shop.unforeseen(command), path)
    assert shop.outstanding() == [path]


def test_an_edit_that_keeps_size_and_time_is_seen(shop):
    time.sleep(0.05)
    assert shop.unforeseen("true") == SILENT
    file, status = shop.root / AUTH, (shop.root / AUTH).stat()
    shop.before("./script")
    file.write_text(shop.read(AUTH).replace("30", "99"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert reported(shop.after(), AUTH)


@pytest.mark.parametrize(
    "command",
    [
        f"touch {AUTH}",
        f"cp {AUTH} build/a; {APPEND}; mv build/a {AUTH}",
        "touch openspec/specs/.DS_Store",
        "mkdir -p .rapid/receipts; echo {} > .rapid/receipts/run.json",
        "echo x >> openspec/changes/add-2fa/specs/auth/spec.md",
    ],
)
def test_no_change_is_no_report(shop, command):
    assert shop.unforeseen(command) == SILENT


def test_the_persons_edit_between_calls_is_theirs(shop):
    shop.unforeseen("true")
    shop.before("a call that the person refuses", call="refused")
    shop.bash(f"{APPEND}; mv openspec/changes/add-2fa openspec/changes/archive/")
    assert shop.unforeseen("true") == SILENT
    assert shop.outstanding() == []


def test_discarding_the_persons_edit_is_reported_and_kept(shop):
    shop.bash(APPEND)
    theirs = shop.read(AUTH)
    assert reported(shop.unforeseen("git stash"), AUTH)
    assert outstanding_changes(shop.project)[0].before.decode() == theirs
    assert shop.unforeseen("git stash pop") == SILENT
    assert shop.outstanding() == []


def test_an_edit_while_the_call_waited_for_permission_is_unattributed(shop, monkeypatch):
    shop.before("./script")
    time.sleep(0.05)
    shop.bash(APPEND)
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    output = shop.after(duration_ms=20)
    assert output.exit_code == 0
    assert "unattributed" in told_person(output)


@pytest.fixture
def upstream(shop):
    """A remote that is ahead with changed, added and deleted specs."""
    shop.git("clone", "-q", ".", "../upstream")
    other = shop.at("../upstream")
    other.replace(AUTH, "check the password", "check the passphrase")
    other.write("openspec/specs/search/spec.md", "# search\n")
    other.git("rm", "-rq", "openspec/specs/billing")
    other.commit()
    shop.git("remote", "add", "origin", other.root)
    return other


LOCAL = "echo y >> src/app.py; git commit -qam local; "


@pytest.mark.parametrize(
    "commands",
    [
        ["git checkout first", "git switch main"],
        ["git pull origin main"],
        [f"{LOCAL}git pull --no-rebase --no-edit origin main"],
        [f"{LOCAL}git pull --rebase origin main"],
        [f"git fetch; {LOCAL}git rebase origin/main; {LOCAL}"],
        ["git fetch; git reset --hard origin/main"],
        ["git fetch; git checkout --detach origin/main", "git checkout main"],
        [f"git fetch; {LOCAL}git cherry-pick origin/main"],
        ["git fetch; git merge --no-ff --no-commit origin/main", "git merge --abort"],
        ["git fetch; git merge --squash origin/main"],
        ["git pull origin main; git reflog expire --expire=2026-06-01 --all"],
        ["git config core.autocrlf true; git pull origin main", "git checkout first"],
    ],
)
def test_existing_commits_are_not_the_agents_change(shop, upstream, commands):
    shop.git("commit", "--allow-empty", "-m", "Recent")
    shop.git("reset", "--hard", "HEAD~1")
    for command in commands:
        before = shop.protected_state()
        assert shop.unforeseen(command) == SILENT
        assert shop.protected_state() != before, shop.last_run.text
    assert shop.outstanding() == []


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_a_conflict_is_gits_but_resolving_it_is_the_agents(shop, upstream, verb):
    shop.replace(AUTH, "check the password", "check the PIN")
    shop.commit()
    assert shop.unforeseen(f"git fetch; git {verb} origin/main") == SILENT
    assert "<<<<<<<" in shop.read(AUTH)
    assert shop.unforeseen(f"git {verb} --abort") == SILENT
    assert shop.unforeseen(f"git {verb} origin/main") == SILENT
    assert reported(shop.unforeseen(f"sed -i.bak '/^[<=>]/d' {AUTH}; rm {AUTH}.bak"), AUTH)


@pytest.mark.parametrize(
    "command",
    [
        "git merge --squash origin/main && git commit -m Squash",
        "git merge --no-commit origin/main && git commit --no-edit",
        "git merge -n -m 'Take it all' origin/main",
        "git cherry-pick -n origin/main",
        "git cherry-pick --no-commit origin/main; git commit -m Picked",
    ],
)
def test_a_merge_may_be_committed_by_hand_in_the_same_call(shop, upstream, command):
    shop.bash(f"git fetch; {LOCAL}")
    assert shop.foreseen(command) == SILENT
    assert "passphrase" in shop.read(AUTH)


@pytest.mark.parametrize(
    "command",
    [
        "git merge --no-commit origin/main; sh scripts/sync.sh; git commit -am x",
        "git merge --squash origin/main; sh scripts/sync.sh; git commit -am x",
        "git switch -c b; make sync; git commit -am x; git switch -; git merge --squash b",
    ],
)
def test_a_write_cannot_ride_along_with_a_merge(shop, upstream, command):
    shop.bash(f"git fetch; {LOCAL}")
    assert reported(shop.foreseen(command), AUTH)
    assert shop.outstanding() == [AUTH]


def test_the_persons_rapid_archive_is_not_reported_and_the_agents_is(shop):
    assert shop.foreseen("true") == SILENT
    shop.bash("rapid archive add-2fa")
    assert shop.foreseen("git status") == SILENT
    shop.bash("git checkout -q . && git clean -qfd openspec")
    assert reported(shop.unforeseen("rapid archive add-2fa"), AUTH)


def test_committing_the_persons_archive_and_moving_on_loses_nothing(shop):
    shop.bash(f"{APPEND}; mv openspec/changes/add-2fa openspec/changes/archive/")
    assert shop.foreseen("git add -A && git commit -m Archive && git switch first") == SILENT
    shop.bash(APPEND)
    assert reported(shop.unforeseen("git commit -am x; git reset --hard HEAD~1"), AUTH)


@pytest.mark.parametrize("tidy", ["git clean -fd", "git stash -u", "find openspec -empty -delete"])
def test_tidying_away_a_new_projects_empty_folders_is_no_change(shop, tidy):
    shop.git("rm", "-rq", "openspec/changes/archive")
    shop.commit()
    shop.bash("mkdir openspec/changes/archive; echo x > new")
    assert shop.foreseen(tidy) == SILENT
    assert not (shop.root / "openspec/changes/archive").exists()


def test_only_what_the_pull_did_not_bring_is_reported(shop, upstream):
    shop.unforeseen(f"git pull origin main; {APPEND}")
    assert shop.outstanding() == [AUTH]


def test_a_committed_change_follows_its_branch_and_its_content(shop):
    shop.unforeseen(f"git checkout -qb work; {APPEND}; git commit -qam x")
    for command, standing in [
        ("git checkout first", []),
        ("git checkout main", []),
        ("git checkout work", [AUTH]),
        ("git checkout main", []),
        ("git merge work", [AUTH]),
    ]:
        assert shop.unforeseen(command) == SILENT
        assert shop.outstanding() == standing


def test_once_the_content_is_back_the_person_may_edit_freely(shop):
    shop.unforeseen(APPEND)
    shop.git("checkout", "--", AUTH)
    assert shop.outstanding() == []
    shop.unforeseen("true")
    shop.bash(APPEND)
    assert shop.outstanding() == []


def test_accepting_covers_exactly_the_content_shown(shop):
    shop.unforeseen(f"{APPEND}; rm -r openspec/specs/billing")
    shown = outstanding_changes(shop.project)
    shop.bash(APPEND)
    accept_changes(shop.project, shown)
    (left,) = outstanding_changes(shop.project)
    assert (left.path, left.before) == (AUTH, shown[0].after)
    accept_changes(shop.project, [left])
    assert shop.outstanding() == []
    assert reported(shop.unforeseen(APPEND), AUTH)


@pytest.mark.parametrize(
    "launch", [{"command": "./serve", "run_in_background": True}, {"command": "./serve &"}]
)
def test_a_change_after_a_background_command_is_unattributed(shop, launch):
    shop.before(**launch)
    shop.after()
    shop.bash(APPEND)
    output = shop.before("ls")
    assert verdict(output) == (None, "")
    assert "unattributed" in told_person(output)
    assert AUTH in told_person(output)
    assert (shop.after(), shop.before("ls"), shop.outstanding()) == (SILENT, SILENT, [])


def test_the_next_session_shows_what_the_last_one_left_running(shop):
    def first_look(session):
        return shop.event("PreToolUse-Bash", tool_input={"command": "ls"}, session_id=session)

    shop.before("./serve &")
    shop.after()
    shop.bash(APPEND)
    assert "unattributed" in told_person(first_look("next"))
    shop.bash(APPEND)
    assert first_look("next") == SILENT


def test_overlapping_calls_both_hear_of_a_change_that_is_recorded_once(shop):
    shop.before("./one", call="1")
    shop.before("./two", call="2")
    shop.bash(APPEND)
    shop.before("./three", call="3")
    assert shop.after(call="3") == SILENT
    assert reported(shop.after(call="1"), AUTH)
    assert reported(shop.after(call="2"), AUTH)
    ledger = ledger_of(shop.project)
    assert [len(ledger.read(stream)) for stream in ledger.streams()] == [1]


def test_receipts_come_and_go_freely(shop):
    shop.write(".rapid/receipts/run.json", "{}")
    shop.commit()
    assert shop.unforeseen("git checkout first") == SILENT


LINT = """[gates.lint]
command = "ruff check --no-cache --isolated --select F --output-format concise lib"
"""


@pytest.fixture
def known(shop):
    """The shop with two known findings, of which one has been fixed."""
    shop.write_all({"rapid.toml": LINT, "lib/a.py": "import os\nimport re\n"})
    assert shop.rapid("baseline").code == 0
    shop.commit()
    shop.write("lib/a.py", "import os\n")
    return shop


@pytest.mark.parametrize("sparse", [False, True])
def test_pruning_the_baseline_is_the_agents_to_do_by_any_command(known, sparse):
    before = known.read(BASELINE)
    if sparse:
        known.git("sparse-checkout", "set", "--cone", "lib", "openspec")
    assert known.unforeseen("rapid baseline --prune") == SILENT
    assert known.read(BASELINE) != before


@pytest.mark.parametrize("script", ["rapid baseline", f"echo x > {BASELINE}", f"rm {BASELINE}"])
def test_nothing_else_can_ride_along_with_a_prune(known, script):
    known.write_all({"lib/b.py": "import sys\n", "tidy.sh": script})
    assert reported(known.foreseen("rapid baseline --prune; sh tidy.sh"), BASELINE)
    assert known.outstanding() == [BASELINE]


def test_what_a_sparse_checkout_takes_and_brings_is_no_change(known):
    for command in ("set --cone lib", "add openspec", "disable"):
        assert known.unforeseen(f"git sparse-checkout {command}") == SILENT
    known.git("sparse-checkout", "set", "--cone", "lib", "openspec/specs/billing")
    known.unforeseen(f"git sparse-checkout add openspec/specs/auth; {APPEND}; rm {BILLING}")
    assert known.outstanding() == [AUTH, BILLING]


def test_protect_globs_are_watched_even_if_the_command_drops_them(shop):
    shop.write("rapid.toml", '[guard]\nprotect = ["**/*.lock", "docs", "!docs/notes.md"]\n')
    shop.unforeseen(
        "touch src/a.lock node_modules/b.lock docs/new.md; echo >> docs/notes.md; : > rapid.toml"
    )
    assert shop.outstanding() == ["docs/new.md", "src/a.lock"]


def test_specs_behind_symlinks_are_watched(shop):
    shop.bash(f"ln -sf ../../../docs/spec.md {BILLING}")
    assert reported(shop.unforeseen("echo x >> docs/spec.md"), "docs/spec.md")
    shop.bash("mv openspec/specs ../shared; ln -s ../../shared openspec/specs")
    assert reported(shop.unforeseen(APPEND), "shared/auth/spec.md")


def test_the_worktree_that_the_command_enters_is_watched(shop):
    shop.git("worktree", "add", "-q", ".claude/worktrees/w")
    other = Shop(shop.root / ".claude/worktrees/w", shop.env)
    shop.before("cd .claude/worktrees/w && ./script")
    other.bash(APPEND)
    assert reported(shop.after(cwd=other.root), AUTH, f"rapid restore -C {other.root}")
    assert (shop.outstanding(), other.outstanding()) == ([], [AUTH])
    shop.before("git worktree remove -f .", cwd=other.root)
    shop.git("worktree", "remove", "-f", other.root)
    assert shop.after() == SILENT


def test_it_works_without_git(shop):
    shutil.rmtree(shop.root / ".git")
    assert reported(shop.unforeseen(APPEND), AUTH)
    assert shop.outstanding() == [AUTH]


def test_a_damaged_ledger_does_not_hide_a_change(shop):
    shop.unforeseen(f"echo x >> {BILLING}")
    shop.write(".git/rapid/ledger/events.sqlite", "damaged")
    output = shop.unforeseen(APPEND)
    assert reported(output, AUTH)
    assert "is damaged" in told_person(output)


def test_damaged_working_state_is_rebuilt(shop):
    shop.unforeseen("true")
    for file in (shop.root / ".git/rapid/guard").glob("*/*"):
        if file.is_file():
            file.write_bytes(b"damaged")
    assert reported(shop.unforeseen(APPEND), AUTH)


def test_calls_that_never_end_do_not_pile_up(shop):
    for number in range(300):
        shop.before("ls", call=str(number))
    assert len(os.listdir(shop.root / ".git/rapid/guard/calls")) <= 128


def test_file_names_stay_inert(shop):
    output = shop.unforeseen(r"touch openspec/specs/$'a\e[2J\nb' openspec/specs/é")
    assert reported(output, r"a\x1b[2J\nb", "é")
