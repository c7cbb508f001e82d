import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.workspace.listing import FILE, Entry, Snapshot
from rapid_core.workspace.project import find_project
from rapid_core.workspace.snapshot import commit_snapshot, take_snapshot
from rapid_core.workspace.writes import written_since

pytestmark = pytest.mark.usefixtures("in_process")
ODD_NAMES = ["a b.txt", "é.txt", 'q"uote', "new\nline", "tab\t", "-dash", "back\\slash", ":(top)*"]


@pytest.fixture
def repo(project):
    project.write_all({"rapid.toml": "", "a.txt": "one\n", ".gitignore": "ignored\n"})
    project.commit()
    return project


def snapshot(project, **options):
    return take_snapshot(find_project(project.root), **options)


def changed(project, before):
    return list(snapshot(project).changes_since(before))


def assert_commit_keeps_snapshot(project):
    before = snapshot(project)
    commit = project.commit()
    assert snapshot(project) == before
    assert commit_snapshot(find_project(project.root).repository, commit) == before


def test_it_is_what_a_commit_would_hold(repo):
    repo.write_all({name: name for name in ODD_NAMES} | {"d/e.txt": "", "d.txt": "", "d0": ""})
    repo.write(os.fsdecode(b"not-utf8-\xff"), "x")
    repo.write("run.sh", "").chmod(0o755)
    (repo.root / "link").symlink_to("nowhere")
    (repo.root / "a.txt").unlink()
    repo.write("a.txt/inner", "a file became a folder")
    repo.write("ignored", "x")
    assert_commit_keeps_snapshot(repo)


def test_a_repository_with_no_commit_works(project):
    project.write("rapid.toml", "")
    assert list(snapshot(project).entries()) == ["rapid.toml"]
    assert_commit_keeps_snapshot(project)


@pytest.mark.parametrize("setting", ["core.autocrlf=true", "core.fileMode=false"])
def test_git_settings_apply_as_they_do_at_commit(repo, setting):
    repo.git("config", *setting.split("="))
    repo.write("a.txt", "two\r\n").chmod(0o755)
    assert_commit_keeps_snapshot(repo)


@pytest.mark.parametrize("bit", ["--assume-unchanged", "--skip-worktree"])
def test_index_bits_hide_nothing(repo, bit):
    before = snapshot(repo)
    repo.git("update-index", bit, "a.txt")
    assert changed(repo, before) == []
    repo.write("a.txt", "two\n")
    assert changed(repo, before) == ["a.txt"]
    (repo.root / "a.txt").unlink()
    assert snapshot(repo).get("a.txt") is None


@pytest.mark.parametrize("tracked", [True, False])
def test_an_edit_that_keeps_size_and_time_is_seen(repo, tracked):
    repo.git("config", "core.trustctime", "false")
    time.sleep(1.02 - time.time() % 1)  # Git's blind spot lasts until the second is over.
    file = repo.write("b.txt", "one\n")
    os.utime(file, (1e9, 1e9))
    if tracked:
        repo.git("add", "b.txt")
    time.sleep(0.05)
    before = snapshot(repo)
    file.write_text("two\n")
    os.utime(file, (1e9, 1e9))
    assert changed(repo, before) == ["b.txt"]


def test_what_is_left_out(repo):
    before = snapshot(repo)
    repo.git("worktree", "add", "-q", "nested/tree")
    repo.at("vendor").git("init", "-q")
    repo.write_all({"vendor/x": "x", ".rapid/receipts/r.json": "{}", ".bashrc": "", "ignored": "x"})
    os.mkfifo(repo.root / "pipe")
    assert changed(repo, before) == []
    repo.git("add", ".rapid")
    assert changed(repo, before) == []
    repo.write_all({".rapid/receipts/conftest.py": "x", ".bashrc": "x", "empty.py": ""})
    assert changed(repo, before) == [".bashrc", ".rapid/receipts/conftest.py", "empty.py"]


def test_it_sees_through_submodules(repo, tmp_path):
    library = repo.at(tmp_path / "library")
    library.git("init", "-q")
    library.write("lib.py", "one")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    assert_commit_keeps_snapshot(repo)
    digests = {snapshot(repo).digest}
    for path, content in [("lib/lib.py", "two"), ("lib/lib.py", "three"), ("lib/new.py", "")]:
        repo.write(path, content)
        digests.add(snapshot(repo).digest)
    assert len(digests) == 4
    before, began = snapshot(repo), time.time_ns()
    time.sleep(0.02)
    repo.write("lib/lib.py", "three")
    assert written_since(find_project(repo.root), before, began) == {"lib/lib.py"}


@pytest.mark.parametrize("kind", ["--cone", "--no-cone", "--sparse-index", "assumed unchanged"])
def test_a_sparse_checkout_keeps_the_files_it_leaves_out(repo, kind):
    repo.write_all({"in/a": "a", "out/deep/b": "b"})
    repo.commit()
    before = snapshot(repo)
    options = ["--cone", *([kind] if kind == "--sparse-index" else [])]
    if repo.run("git", "sparse-checkout", "init", *options).code:
        pytest.skip("This git has no sparse index.")
    if kind == "--no-cone":
        repo.git("config", "--worktree", "core.sparseCheckoutCone", "false")
    repo.git("sparse-checkout", "set", "in", *(["rapid.toml"] if kind == "--no-cone" else []))
    if kind == "assumed unchanged":
        repo.git("update-index", "--assume-unchanged", "out/deep/b")
    assert changed(repo, before) == []
    repo.write_all({"out/deep/b": "edited", "out/new": ""})
    assert changed(repo, before) == ["out/deep/b", "out/new"]


def test_a_symlink_that_is_checked_out_as_a_file_stays_a_symlink(repo):
    (repo.root / "link").symlink_to("a.txt")
    repo.commit()
    repo.git("config", "core.symlinks", "false")
    (repo.root / "link").unlink()
    repo.write("link", "elsewhere")
    assert_commit_keeps_snapshot(repo)


@pytest.mark.parametrize("large", [False, True])
def test_a_write_that_was_undone_is_seen(repo, monkeypatch, large):
    monkeypatch.setattr("rapid_core.workspace.writes._SMALL_LISTING", 0 if large else 10**6)
    repo.write("new.txt", "x")
    time.sleep(0.02)
    project, before, began = find_project(repo.root), snapshot(repo), time.time_ns()
    assert written_since(project, before, began) == set()
    time.sleep(0.02)
    repo.write_all({"a.txt": "one\n", "new.txt": "x", "ignored": ""})
    assert written_since(project, before, began) == {"a.txt", "new.txt"}
    repo.git("add", "-A")
    assert written_since(project, before, began) == {"a.txt", "new.txt"}


def test_a_merge_in_progress_reads_the_files(repo):
    repo.git("switch", "-qc", "side")
    repo.write("a.txt", "side\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.write("a.txt", "main\n")
    repo.commit()
    assert repo.run("git", "merge", "side").code == 1
    repo.write("a.txt", "both\n")
    assert_commit_keeps_snapshot(repo)


def test_read_only_writes_nothing(repo):
    repo.write("new.txt", "x")

    def files():
        return {p: p.stat().st_mtime_ns for p in (repo.root / ".git").rglob("*")}

    before = files()
    assert snapshot(repo, read_only=True).get("new.txt")
    assert files() == before


def test_a_damaged_cache_is_rebuilt(repo):
    repo.write("new.txt", "x")
    time.sleep(0.05)
    before = snapshot(repo)
    caches = list((repo.root / ".git/rapid-cache").iterdir())
    assert caches
    for file in caches:
        file.write_bytes(file.read_bytes()[:-3] + b"bad")
    script = (
        "from pathlib import Path; from rapid_core.workspace import project, snapshot; "
        "print(snapshot.take_snapshot(project.find_project(Path())).digest)"
    )
    assert repo.run("python", "-c", script).out.strip() == before.digest


def test_a_plain_folder_works_without_git(folder):
    folder.write_all({"rapid.toml": "", "src/a.py": "1"})
    before = snapshot(folder)
    folder.write_all({"src/a.py": "22", "node_modules/x": ""})
    assert changed(folder, before) == ["src/a.py"]


paths = st.text("ab/.0", min_size=1, max_size=4)
entries = st.sampled_from([None, Entry(FILE, "1"), Entry(FILE, "2")])


@given(st.lists(st.dictionaries(paths, entries), max_size=4))
def test_splicing_agrees_with_a_dictionary(steps):
    listing, model = Snapshot(), {}
    for step in steps:
        listing = listing.with_changes({path.encode(): entry for path, entry in step.items()})
        model = {path: entry for path, entry in sorted((model | step).items()) if entry}
    assert list(listing.entries().items()) == list(model.items())
    assert list(listing.under("a/").entries()) == [path for path in model if path.startswith("a/")]
