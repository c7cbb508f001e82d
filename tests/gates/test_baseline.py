import json
from pathlib import Path

import anyio
import pytest

from rapid_core.api.baseline import record_baseline
from rapid_core.errors import RapidError
from rapid_core.gates.baseline.file import excuses_no_more
from rapid_core.gates.baseline.identity import stable_message

FILE = ".rapid/baseline.json"
VERSION_1 = (Path(__file__).parent / "fixtures" / "baseline-v1.json").read_bytes()
VERSION_2 = (Path(__file__).parent / "fixtures" / "baseline-v2.json").read_bytes()


def record(bench, **options):
    return anyio.run(lambda: record_baseline(bench.project, **options))


def places(result):
    return [(finding.path, finding.line) for finding in result.findings]


@pytest.fixture
def old(bench):
    bench.linter()
    bench.files.write_all({"a.py": "x bad A1\nfine\ny bad A1\n", "b.py": "bad B1\n"})
    record(bench)
    return bench


@pytest.fixture
def scripted(bench):
    """A gate that does as `script` says, with one known finding."""
    bench.gate("gate", ". ./script")
    bench.files.write_all({"a.py": "", "script": "echo a.py:1:1: A1 old; exit 1"})
    record(bench)
    return bench


def test_known_findings_do_not_block_wherever_they_move(old):
    assert old.verdict("lint").result.status == "known"
    old.files.replace("a.py", "x", "\n\n\nx")
    result = old.one()
    assert (result.status, result.known, result.findings) == ("known", 3, ())
    assert old.one().status == "known"
    assert old.one().cached


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("new bad A1\nx bad A1\nfine\ny bad A1\n", 1),
        ("x bad A1\nnew bad A1\nfine\ny bad A1\n", 2),
        ("x bad A1\nfine\ny bad A1\n\n\nx bad A1\n", 6),
        ("y bad A1\n\n\nx bad A1\nfine\ny bad A1\n", 1),
    ],
)
def test_one_more_of_a_known_kind_is_reported_at_its_own_line(old, content, line):
    old.files.write("a.py", content)
    result = old.one()
    assert (result.status, result.known, places(result)) == ("failed", 3, [("a.py", line)])


def test_a_narrowed_check_is_held_to_its_own_files_part(old):
    assert (old.one(paths=["b.py"]).status, old.one(paths=["b.py"]).known) == ("known", 1)
    old.files.write("b.py", "bad A1\n")
    assert places(old.one(paths=["b.py"])) == [("b.py", 1)]


def test_removing_the_baseline_ends_the_reuse_even_outside_a_gates_inputs(bench):
    bench.linter(inputs=["*.py"])
    bench.files.write("a.py", "bad A1")
    record(bench)
    assert bench.one().status == "known"
    (bench.files.root / FILE).unlink()
    assert bench.one().status == "failed"


@pytest.mark.parametrize(
    "ending",
    [
        "exit 2",
        "kill -9 $$",
        "printf 'Traceback (most recent call last):\\nKeyError: 1\\n'; exit 1",
        "echo 'error: cannot read b.py'; exit 1",
        "echo Found 2 errors.; exit 1",
        "echo '!!!!! stopping after 1 failures !!!!!'; exit 1",
        "echo '!!!!! Interrupted: 1 error during collection !!!!!'; exit 1",
        "echo FAIL Required test coverage of 80% not reached.; exit 1",
        "head -c 5000000 /dev/zero; exit 1",
        "touch written; exit 1",
    ],
)
def test_known_findings_excuse_nothing_else(scripted, ending):
    scripted.files.replace("script", "exit 1", ending)
    result = scripted.one()
    assert (result.status, result.known) == ("failed", 1)
    assert result.findings or result.note


@pytest.mark.parametrize(
    "script", ["echo broken; exit 1", "echo a.py:1:1: A2 new; echo Found 9 errors.; exit 1"]
)
def test_a_failure_that_cannot_be_read_in_full_is_not_recorded(scripted, script):
    before = scripted.files.read(FILE)
    scripted.files.write("script", script)
    assert [result.name for result in record(scripted).unrecorded] == ["gate"]
    assert scripted.files.read(FILE) == before
    assert scripted.one().status == "failed"


def test_old_warnings_of_a_passing_gate_do_not_bury_a_new_error(scripted):
    scripted.files.write("script", "echo a.py:1:1: warning: old")
    record(scripted)
    scripted.files.write("script", "echo a.py:1:1: warning: old; echo a.py:2:1: error: new; exit 1")
    assert places(scripted.one()) == [("a.py", 2)]
    scripted.files.write("script", "echo a.py:1:1: warning: old; echo out of disk; exit 1")
    result = scripted.one()
    assert result.status == "failed"
    assert "out of disk" in result.note


def test_pruning_drops_what_was_fixed_and_adds_nothing(old):
    before = old.files.read(FILE).encode()
    old.files.write_all({"a.py": "x bad A1\n", "b.py": "bad B2\n"})
    (outcome,) = record(old, prune=True).gates
    assert (outcome.before, outcome.after, places(old.one())) == (3, 1, [("b.py", 1)])
    after = old.files.read(FILE).encode()
    assert excuses_no_more(after, than=before) and not excuses_no_more(before, than=after)


def test_another_excerpt_may_excuse_more(old):
    before = old.files.read(FILE).encode()
    assert not excuses_no_more(before.replace(b"|1 ", b"|2 "), than=before)


def test_pruning_takes_a_status_with_fewer_bits_but_no_other(scripted):
    scripted.files.write("script", "echo a.py:1:1: A1 old; echo a.py:1:1: A2 old; exit 20")
    record(scripted)
    for code, status in ((32, "failed"), (16, "known")):
        scripted.files.write("script", f"echo a.py:1:1: A1 old; exit {code}")
        assert scripted.one().status == "failed"
        record(scripted, prune=True)
        assert scripted.one().status == status


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Redefinition of `a` from line 4", "Redefinition of `a` from line 19"),
        ("also declared at src/a.go:3:6", "also declared at src/a.go:41:6"),
        ("timed out after 1.52s", "timed out after 310 ms"),
        ("cannot read /home/ann/shop/a.py", "cannot read /builds/ci/7/a.py"),
        ("no /tmp/pytest-of-ann/pytest-1/x", "no /tmp/tmpab12cd_e"),
        ("<Cart at 0x7fc331ebe850>", "<Cart at 0x10a4be910>"),
    ],
)
def test_what_varies_between_runs_is_not_part_of_a_finding(first, second):
    assert stable_message(first) == stable_message(second)


def test_names_and_measures_are_part_of_a_finding():
    messages = ["`a1` unused", "`a2` unused", "too complex (13 > 12)", "too complex (14 > 12)"]
    assert list(map(stable_message, messages)) == messages


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1,
        b"\xef\xbb\xbf" + VERSION_1.replace(b"\n", b"\r\n").rstrip(),
        json.dumps(json.loads(VERSION_1), indent="\t").encode(),
    ],
    ids=["as written", "BOM and CRLF", "reformatted"],
)
def test_format_version_1_is_read_however_it_was_saved(bench, content):
    bench.linter()
    bench.gate("tests", "echo 'FAILED tests/test_cart.py::test_sum - 2 != 3'; exit 1")
    bench.files.write_all({FILE: content, "café.py": "x bad B1\ny bad B1\n"})
    assert bench.statuses() == {"lint": "known", "tests": "known"}
    assert record(bench).written and not record(bench).written
    assert bench.files.read(FILE).encode() == VERSION_2


@pytest.mark.parametrize(
    "content",
    [b"", b"<<<<<<< HEAD\n", b"[]", b"\xff\xfe", VERSION_1.replace(b'"count": 2', b'"count": "2"')],
)
def test_a_damaged_baseline_is_an_error_until_it_is_recorded_again(old, content):
    old.files.write_all({FILE: content, "café.py": "bad B1"})
    with pytest.raises(RapidError, match=r"(?s)baseline\.json.*rapid baseline"):
        old.check()
    assert not excuses_no_more(content, than=VERSION_1)
    record(old)
    assert old.one().status == "known"


def test_a_count_edited_to_zero_excuses_nothing_even_after_pruning(old):
    old.files.write(FILE, old.files.read(FILE).replace('"count": 1', '"count": 0'))
    record(old, prune=True)
    assert ("b.py", 1) in places(old.one())


def test_a_newer_format_is_refused_and_left_alone(old):
    old.files.replace(FILE, '"version": 2', '"version": 3')
    for attempt in (old.check, lambda: record(old)):
        with pytest.raises(RapidError, match="Upgrade"):
            attempt()
    assert '"version": 3' in old.files.read(FILE)


OLD_FINDING = "echo a.py:1:1: A1 old; false"
OLD_TEST = "echo FAILED a.py::test_old; echo 1 failed in 0.1s; false"


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        (f"{OLD_FINDING} && other-tool", "a gate of its own"),
        (f"{OLD_TEST} && linter", "a gate of its own"),
        (f"{OLD_TEST} python -m unittest discover -f", "without -f"),
        (f"{OLD_TEST} go test -failfast ./...", "without -failfast"),
        (f"{OLD_TEST} vitest run --bail=1", "without --bail"),
        (f"{OLD_FINDING} ./gradlew check", "--continue"),
        (f"{OLD_FINDING} golangci-lint run --max-same-issues=0", "--max-issues-per-linter=0"),
        (f"{OLD_FINDING} ./gradlew --continue check", None),
        (f"{OLD_FINDING} golangci-lint run --max-same-issues 0 --max-issues-per-linter=0", None),
        (f"cd . && {OLD_FINDING}", None),
        ("set -e; git status -s | awk '{ print \"a.py:1:1: A1 old\"; exit 1 }'", None),
        (f"set -e; {OLD_FINDING} $(git grep -l x)", None),
        (f"set -e; git grep -lz x | xargs -0 true; {OLD_FINDING}", None),
        (f"{OLD_FINDING} deno test --no-run", None),
        (f"{OLD_FINDING} deno test", "It ran no test"),
        (f"{OLD_FINDING} vendor/bin/pest", "It ran no test"),
        (f"{OLD_FINDING} bin/rails test", "It ran no test"),
        (f"{OLD_FINDING} && find . | xargs linter", "a gate of its own"),
        (f"[ -f a.py ] && ls > /dev/null; {OLD_FINDING}", None),
        (f"grep -q shop npm.txt && {{ {OLD_FINDING}; }}", None),
        (f"{OLD_FINDING} && echo fine", None),
        (f"{OLD_FINDING} &&\n  linter", "a gate of its own"),
        (f"true && {OLD_TEST} pytest", None),
        (f"{OLD_TEST} cargo test --no-fail-fast --bail 0", None),
    ],
)
def test_a_command_that_silently_stops_at_a_failure_is_never_known(bench, script, remedy):
    bench.files.write_all({"a.py": "", "npm.txt": "\n> shop@1.0.0 lint\n> eslint . && tsc\n\n"})
    bench.gate("gate", command=["sh", "-c", script])
    recording = bench.files.rapid("baseline")
    assert (recording.code, bench.one().status) == ((1, "failed") if remedy else (0, "known"))
    assert (remedy or "1 known finding") in recording.out


def test_another_languages_and_is_no_chain_of_commands(bench):
    bench.files.write("a.py", "x\n")
    program = 'NR == 1 && NF == 1 { print "a.py:1:1: A1 old"; exit 1 }'
    bench.gate("gate", command=["awk", program, "a.py"])
    record(bench)
    assert bench.one().status == "known"
