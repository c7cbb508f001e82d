import os
import shutil

import pytest

from rapid_core.gates import content_watch


@pytest.fixture
def passed(bench):
    """A gate that has passed, in a project with ignored settings and dependencies."""
    tool = bench.files.write("../bin/tool", '#!/bin/sh\n[ ! -e "$OUT/break" ]\n')
    tool.chmod(0o755)
    bench.gate("gate", command=[str(tool)])
    bench.files.write_all(
        {
            ".gitignore": ".env*\nnode_modules\n*.log\nlocal*\n",
            "a.py": "one",
            "package.json": "{}",
            "node_modules/left/index.js": "",
            "api/.env": "A=1",
            "api/b.py": "",
        }
    )
    assert not bench.one().cached
    return bench


def test_a_pass_is_reused_across_commits_and_litter(passed):
    passed.files.commit()
    passed.files.write_all({"server.log": "", "node_modules/.cache/results": ""})
    result = passed.one()
    assert result.status == "passed"
    assert result.cached
    assert not passed.one(no_cache=True).cached


@pytest.mark.parametrize(
    "path",
    [
        *("a.py", "new.py", ".env.local", "api/.env", "node_modules/pad/x", "../bin/tool"),
        *("local_settings.py", "api/local/settings.py"),
    ],
)
def test_whatever_a_gate_depends_on_ends_the_reuse(passed, path):
    passed.files.write(path, "#!/bin/sh\n")
    assert not passed.one().cached


def test_an_edit_that_keeps_size_and_time_is_seen(passed):
    passed.files.commit()
    before = (passed.files.root / "a.py").stat()
    os.utime(passed.files.write("a.py", "two"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not passed.one().cached


def test_another_path_or_worktree_runs_again(passed, monkeypatch):
    passed.files.commit()
    passed.files.git("worktree", "add", "-q", "../other")
    assert not passed.files.at("../other").rapid("check", "--json").json["gates"][0]["cached"]
    monkeypatch.setenv("PATH", "/elsewhere", prepend=":")
    assert not passed.one().cached


def test_a_failure_is_not_reused_and_withdraws_the_pass(passed):
    (passed.out / "break").touch()
    assert passed.one(no_cache=True).status == "failed"
    result = passed.one()
    assert result.status == "failed"
    assert not result.cached


@pytest.mark.parametrize("damage", [b"", b"\xff" * 50, None])
@pytest.mark.parametrize("where", ["cache_dir", "results_dir"])
def test_a_damaged_cache_is_rebuilt(passed, where, damage):
    for file in [path for path in getattr(passed.project, where).rglob("*") if path.is_file()]:
        file.write_bytes(file.read_bytes()[:-3] if damage is None else damage)
    assert [passed.one().cached for _ in range(2)] == [False, True]


def test_gates_run_where_no_cache_can_be_written(passed):
    shutil.rmtree(passed.project.cache_dir)
    passed.project.cache_dir.write_text("in the way")
    assert passed.one().status == "passed"


def test_what_is_kept_stays_bounded(bench):
    def kept():
        files = [*bench.project.cache_dir.glob("gates/**/*"), *bench.project.results_dir.rglob("*")]
        return sum(file.stat().st_size + 1 for file in files if file.is_file())

    bench.gate("gate", "echo output")
    sizes = []
    for number in range(36):
        bench.files.write("a.py", str(number))
        bench.check()
        sizes.append(kept())
    assert abs(sizes[-1] - sizes[32]) < 50 < sizes[9] - sizes[8]


def test_what_a_removed_gate_left_is_deleted_in_time(bench):
    bench.gate("old", "echo output")
    bench.gate("new", "true")
    log = bench.check().gates[0].log
    os.utime(log, (0, 0))
    bench.files.replace("rapid.toml", "gates.old", "gates.renamed")
    bench.check()
    assert not os.path.exists(log)


@pytest.mark.parametrize(
    ("path", "cached"),
    [("app/notes.md", True), ("app/src/a.py", False), ("lib/b.py", False), ("app/out/c", False)],
)
def test_inputs_narrow_the_key_and_reach_shared_and_ignored_files(bench, path, cached):
    bench.files.write_all(
        {"app/src/a.py": "", "app/out/c": "", "lib/b.py": "", ".gitignore": "out"}
    )
    repository, bench.files = bench.files, bench.files.at("app")
    bench.gate("gate", "true", inputs=["src/**", "../lib", "out/**"])
    bench.check()
    repository.write(path, "changed")
    assert bench.one().cached == cached


@pytest.mark.parametrize("keys", [{"inputs": ["typo/**"]}, {"cache": False}])
def test_some_gates_are_never_reused(bench, keys):
    bench.gate("gate", "true", **keys)
    assert [bench.one().cached for _ in range(2)] == [False, False]


def test_a_project_that_git_ignores_is_never_reused(bench):
    bench.files.write(".gitignore", "app")
    bench.files = bench.files.at("app")
    bench.gate("gate", "true")
    assert [bench.one().cached for _ in range(2)] == [False, False]


def test_a_check_takes_one_snapshot_and_one_more_for_each_gate_that_runs(bench, monkeypatch):
    taken, take = [], content_watch.take_snapshot
    monkeypatch.setattr(
        content_watch, "take_snapshot", lambda project: taken.append(1) or take(project)
    )
    bench.gate("a", "true")
    bench.gate("b", "true")
    first = bench.check()
    assert len(taken) == 3
    assert bench.check().snapshot == first.snapshot == take(bench.project).digest
    assert len(taken) == 4


def test_a_gate_during_which_files_change_does_not_pass(bench):
    bench.gate("writes", "echo same > coverage.xml")
    bench.gate("reads", "true")
    report = bench.check()
    writes, reads = report.gates
    assert writes.status == "failed"
    assert not writes.fixable
    assert writes.changed == ("coverage.xml",)
    assert "coverage.xml" in writes.note and "have git ignore them" in writes.note
    assert (reads.status, report.snapshot) == ("passed", None)
    (bench.files.root / "coverage.xml").unlink()
    assert bench.check().gates[0].status == "failed"
    bench.files.write(".gitignore", "coverage.xml")
    assert bench.check().passed


@pytest.mark.parametrize(("path", "passes"), [("scratch.tmp", True), ("a.py", False)])
def test_a_parallel_gates_scratch_file_is_no_change_but_a_passing_edit_is(
    bench, monkeypatch, path, passes
):
    def take_and_tell(project, take=content_watch.take_snapshot):
        snapshot = take(project)
        if (bench.out / "written").exists():
            (bench.out / "seen").touch()
        return snapshot

    monkeypatch.setattr(content_watch, "take_snapshot", take_and_tell)
    wait = 'until [ -e "$OUT/{}" ]; do sleep 0.01; done'.format
    script = f'echo x > {path}; touch "$OUT/written"; {wait("seen")}; rm {path}; touch a.py'
    bench.files.write("a.py", "")
    bench.gate("tests", script, parallel=True)
    bench.gate("lint", wait("written"), parallel=True)
    report = bench.check()
    assert [not gate.blocks for gate in report.gates] == [passes, passes]
    assert bool(report.snapshot) == passes


def test_a_narrowed_gate_during_which_its_file_changes_does_not_pass(bench):
    rewrite = [*bench.shell('echo formatted > "$1"'), "{paths}"]
    bench.gate("format", "true", {"match": ["*.py"], "command": rewrite})
    bench.files.write("a.py", "")
    result = bench.one(paths=["a.py"])
    assert (result.status, result.changed) == ("failed", ("a.py",))


def test_without_git_gates_run_every_time_and_changes_are_still_seen(plain):
    plain.linter()
    plain.files.write("a.py", "")
    assert [(r.status, r.cached) for r in (plain.one(), plain.one())] == [("passed", False)] * 2
    plain.gate("writes", "touch report.xml")
    assert plain.one(gates=["writes"]).changed == ("report.xml",)


def test_a_repository_is_checked_where_git_is_not_installed(bench, monkeypatch):
    bench.gate("gate", command=["/bin/sh", "-c", ":"])
    monkeypatch.setenv("PATH", str(bench.out))
    assert bench.one().status == "passed"


@pytest.mark.parametrize("glob", ["*.cfg", "**/local.*", "src/*.cfg", "src/**"])
def test_an_ignored_file_that_matches_an_input_is_covered(bench, glob):
    file = "src/local.cfg" if glob.startswith("src") else "local.cfg"
    bench.files.write_all({".gitignore": "*.cfg\n__pycache__\n", "src/a.py": "", file: "good"})
    bench.gate("gate", f"grep -q good {file}", inputs=["src/a.py", glob])
    bench.one()
    bench.files.write("src/__pycache__/a.pyc", "")
    assert bench.one().cached
    bench.files.write(file, "bad")
    assert bench.one().status == "failed"


def test_no_earlier_pass_answers_for_a_named_file_that_git_ignores(bench):
    bench.files.write_all({".gitignore": "local.py\n", "a.py": "", "local.py": "good"})
    bench.gate("gate", "grep -q good local.py")
    bench.one()
    assert bench.one(paths=["a.py"]).cached
    bench.files.write("local.py", "bad")
    assert bench.one(paths=["local.py"], on_edit=True).status == "failed"


@pytest.mark.parametrize(
    ("name", "cached"),
    [
        *[(name, False) for name in ("DATABASE_URL", "CI", "TZ", "LC_ALL", "PYTHONPATH")],
        *[(name, True) for name in ("TERM", "SHLVL", "OLDPWD", "TMUX_PANE", "CLAUDE_PROJECT_DIR")],
    ],
)
def test_only_variables_that_describe_the_caller_may_differ(passed, monkeypatch, name, cached):
    monkeypatch.setenv(name, "C")
    assert passed.one().cached == cached


def test_what_gates_write_does_not_end_the_reuse_until_another_changes_it(bench):
    bench.files.write_all({".gitignore": "*.out\nreports/\n", "b.out": "old"})
    bench.gate("a", "mkdir -p reports; echo $$ > reports/$$")
    bench.gate("b", "echo $$ > b.out")
    bench.check()
    bench.check()
    assert [gate.cached for gate in bench.check().gates] == [True, True]
    bench.files.write("b.out", "by hand")
    assert not bench.check().gates[0].cached


def test_an_ignored_file_that_changed_under_a_gate_is_checked_again(bench):
    bench.files.write_all({".gitignore": "local.py\n", "local.py": "good"})
    bench.gate("gate", "grep -q good local.py && echo bad > local.py")
    assert [bench.one().status for _ in range(2)] == ["passed", "failed"]


def test_a_worktree_inside_the_checkout_is_no_nested_repository(passed):
    passed.files.commit()
    passed.files.git("worktree", "add", "-q", "inner")
    assert passed.one().cached
    passed.files.git("init", "-q", "vendored")
    assert [passed.one().cached for _ in range(2)] == [False, False]
