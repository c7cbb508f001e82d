"""A failure is `known` only if all of it is accounted for, whatever tool printed it."""

import json
import re
from pathlib import Path

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rapid_core.api.baseline import record_baseline
from rapid_core.config.models import Gate
from rapid_core.gates.baseline.compare import apply_baseline, record_findings
from rapid_core.gates.execute import Launch, judge_output
from rapid_core.gates.parsers.sources import Sources
from rapid_core.gates.plan import Job
from rapid_core.gates.process import ProcessResult
from tests.gates import test_formats, test_layouts
from tests.support.known import PYTEST, PYTHON, UNITTEST, wrong_verdicts

FIXTURES = Path(__file__).parent / "fixtures"
FILE = ".rapid/baseline.json"
PAIRS = json.loads((FIXTURES / "pairs.json").read_bytes())
RUNS = sorted(
    file
    for file in FIXTURES.glob("*/*.txt")
    if not re.search("^passing|-junit", file.name) and file.name not in test_formats.STOPPED_EARLY
)
FAILURES = [
    # In layouts that are read.
    "other.py:3:1: E999 something new",
    "error[E0999]: something new\n --> other.py:3:1",
    "::error file=other.py,line=3::something new",
    "FAILED other.py::test_new - assert 1 == 2",
    "--- FAIL: TestNew (0.00s)",
    "not ok 99 something new",
    # In none.
    "other.py line 3 has trailing spaces",
    "[licence] other.py: no header",
    "✘ something new",
    "ERROR: the schema is out of date",
    "could not reach the database",
    "Traceback (most recent call last):\nKeyError: 'new'",
    "9,999 more problems were left out",
    "97 tests failed",
]


def record(bench, **options):
    return anyio.run(lambda: record_baseline(bench.project, **options))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proof").resolve() / "project"
    for name in (*test_formats.FILES, *test_layouts.FILES.split(), "other.py", "src/add.ts"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def status(root, old, new):
    """What a gate that prints `new` comes to, under a baseline of `old`; None if there is none."""
    launch, sources = Launch(Job("gate", Gate(command="tool")), root, {}), Sources(root)
    before, after = (
        judge_output(launch, ProcessResult(1, text.replace("/project", str(root)).encode(), False))
        for text in (old, new)
    )
    known = record_findings(before, before, sources)
    return apply_baseline(after, known, sources).status if before.complete else None


@pytest.mark.parametrize("run", RUNS, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_real_run_is_known_as_it_was_and_never_with_one_failure_more(root, run):
    old = run.read_text("utf-8")
    assert status(root, old, old) == "known"
    excused = [
        (place, failure)
        for failure in FAILURES
        for place, new in {"before": f"{failure}\n{old}", "after": f"{old}\n{failure}\n"}.items()
        if status(root, old, new) != "failed"
    ]
    assert not excused, str(excused)


WORDS = st.sampled_from(["cart", "tax", "is", "stale", "unsorted", "needs", "a", "header"])
LAYOUTS = [
    "{path} @{line} {words}",
    "{words} in {path}, line {line}",
    "{path}\n    {line}: {words}",
    "| {path} | {line} | {words} |",
    "x {path}#{line}: {words}",
]
FINDINGS = st.tuples(st.sampled_from(["a.py", "ugly.py"]), st.lists(WORDS, min_size=1, max_size=3))


@settings(max_examples=60, suppress_health_check=[HealthCheck.too_slow])
@given(st.sampled_from(LAYOUTS), st.lists(FINDINGS, min_size=2, max_size=5), st.randoms())
def test_a_tool_never_seen_is_held_to_its_lines_in_any_order(root, layout, findings, random):
    def run(found):
        lines = [
            layout.format(path=p, line=random.randint(1, 9), words=" ".join(w)) for p, w in found
        ]
        fine = [f"{name} ... ok" for name in random.sample(["a.js", "a.c", "b.c"], 2)]
        summary = f"Checked {random.randint(3, 99)} files in {random.random():.2f}s"
        return "\n".join([*random.sample(lines + fine, len(lines) + 2), summary])

    assert status(root, run(findings), run(findings)) == "known"
    assert status(root, run(findings), run(findings[1:])) == "known"
    assert status(root, run(findings[1:]), run(findings)) == "failed"


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["name"])
def test_a_failure_that_a_reader_could_miss_is_not_known(bench, pair):
    bench.gate("gate", "cat output; exit 1")
    bench.files.write_all(dict.fromkeys(pair["files"], "") | {"output": pair["old"]})
    record(bench)
    assert bench.one().status == "known"
    bench.files.write("output", pair["new"])
    assert bench.one().status == "failed"


@pytest.mark.parametrize(
    ("language", "command"),
    [
        (PYTHON, "ruff check --select F"),
        (PYTHON, "ruff check --select F --output-format azure"),
        (PYTEST, "pytest -q"),
        (UNITTEST, "python -m unittest discover -s tests"),
    ],
    ids=["ruff", "ruff in a layout that is not read", "pytest", "unittest"],
)
def test_real_tools_on_real_edits(project, language, command):
    assert wrong_verdicts(project, language, command) == {}


LINT, TESTS = "sh lint.sh", "python -m unittest -q"
SHOP = {
    ".gitignore": "__pycache__\n",
    "a.py": "x = 1\n",
    "lint.sh": "echo a.py:1:1: A1 old; exit 1\n",
    "test_a.py": "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self):\n"
    "        self.assertEqual(1, 1)\n",
}
SCRIPTS = json.dumps({"scripts": {"pretest": "npm run lint", "lint": LINT, "test": TESTS}})
SPAWNS = f"import os, sys\nsys.exit(os.system({LINT!r}) > 0 or os.system({TESTS!r}) > 0)\n"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make check", {"Makefile": f"check:\n\t@{LINT}\n\t@{TESTS}\n"}),
        ("make -s", {"Makefile": f"all: a b\na:\n\t{LINT}\nb:\n\t{TESTS}\n"}),
        ("make", {"Makefile": f"all:\n\t@$(MAKE) a\n\t@{TESTS}\na:\n\t@{LINT}\n"}),
        ("npm test", {"package.json": SCRIPTS}),
        ("npm run --silent test", {"package.json": SCRIPTS}),
        ("sh -c 'cd app && npm test'", {"app/package.json": SCRIPTS.replace("sh ", "cd ..; sh ")}),
        ("sh ci.sh", {"ci.sh": f"set -eu\n{LINT}\n{TESTS}\n"}),
        ("sh -e ci.sh", {"ci.sh": f"{LINT}\n{TESTS}\n"}),
        ("sh ci.sh", {"ci.sh": f"{LINT} || exit 1\n{TESTS}\n"}),
        ("sh ci.sh", {"ci.sh": f"if {LINT}; then\n  {TESTS}\nelse\n  exit 1\nfi\n"}),
        ("sh ci.sh", {"ci.sh": f"set -e\nfor f in *.py; do {LINT} $f; done\n"}),
        ("python ci.py", {"ci.py": SPAWNS}),
    ],
)
def test_a_wrapper_that_stops_at_an_old_failure_is_never_known(bench, command, files):
    bench.files.write_all(SHOP | files)
    bench.gate("gate", command=command)
    (unrecorded,) = record(bench).unrecorded
    assert "a gate of its own" in unrecorded.incomplete_reason
    assert bench.one().status == "failed"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make", {"Makefile": f"all:\n\t@python a.py\n\t@{TESTS}\n"}),
        ("npm test", {"package.json": SCRIPTS.replace(LINT, "python a.py")}),
        ("sh ci.sh", {"ci.sh": f"set -e\ncd .\npython a.py\n{TESTS}\necho done\n"}),
    ],
)
def test_a_wrapper_whose_last_step_ran_is_known_until_that_changes(bench, command, files):
    failing = SHOP["test_a.py"].replace("1, 1", "1, 2")
    bench.files.write_all(SHOP | files | {"test_a.py": failing})
    bench.gate("gate", command=command)
    record(bench)
    assert bench.one().status == "known"
    bench.files.write("a.py", "raise SystemExit(1)\n")
    assert bench.one().status == "failed"


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest --continue-on-collection-errors --junitxml={report}",
        "python -m unittest",
    ],
)
def test_a_test_gate_that_ran_no_test_is_never_known(bench, command):
    unloadable = f"import absent\n{SHOP['test_a.py']}"
    bench.files.write_all({"test_a.py": unloadable, ".gitignore": "__pycache__\n"})
    bench.gate("tests", command=command)
    assert record(bench).unrecorded
    assert bench.one().status == "failed"


@pytest.fixture
def database(bench):
    """A test that failed at the baseline, because a database was down."""
    test = "import os\n\ndef test_a():\n    assert os.path.exists(os.environ['OUT'] + '/up')\n"
    bench.files.write_all({"test_a.py": test, ".gitignore": "__pycache__\n"})
    bench.gate("tests", command="pytest -q --junitxml={report}", cache=False)
    record(bench)
    bench.files.commit()
    return bench


def test_a_known_test_that_fails_in_another_way_is_new(database):
    (database.out / "up").touch()
    database.files.write("test_a.py", database.files.read("test_a.py") + "    assert 1 == 2\n")
    assert database.one().status == "failed"


def test_a_test_seen_passing_is_excused_no_more_on_that_branch(database):
    (database.out / "up").touch()
    said = database.files.rapid("check").out
    assert "1 fixed since the baseline" in said
    assert "rapid baseline --prune" in said
    assert "1 seen fixed" in database.files.rapid("doctor").out
    (database.out / "up").unlink()
    result = database.one()
    assert result.status == "failed"
    assert "seen fixed" in result.note
    database.files.git("switch", "-c", "other")
    assert database.one().status == "known"
    database.files.git("switch", "main")
    record(database)
    assert database.one().status == "known"


def test_a_failure_that_was_not_read_is_retired_too(bench):
    both = "1) sums\n2) taxes\n5 specs, 2 failures\n"
    bench.files.write("output", both)
    bench.gate("tests", "cat output; exit 1")
    assert record(bench).gates[0].after == 2
    bench.files.write("output", "1) taxes\n5 specs, 1 failure\n")
    result = bench.one()
    assert (result.status, result.known, len(result.fixed)) == ("known", 1, 1)
    bench.files.write("output", both)
    assert bench.one().status == "failed"


def test_a_test_that_was_only_skipped_is_still_known(database):
    test = database.files.read("test_a.py")
    database.files.write("test_a.py", f"import pytest\npytestmark = pytest.mark.skip\n{test}")
    assert database.one().fixed == ()
    database.files.write("test_a.py", test)
    assert database.one().status == "known"


def test_a_value_that_differs_on_each_run_is_no_other_failure(bench):
    test = "import uuid\n\ndef test_a():\n    raise KeyError(uuid.uuid4().hex)\n"
    bench.files.write_all({"test_a.py": test, ".gitignore": "__pycache__\n"})
    bench.gate("tests", command="pytest -q")
    record(bench)
    assert bench.one().status == "known"
    bench.files.replace("test_a.py", "KeyError", "ValueError")
    assert bench.one().status == "failed"


@pytest.mark.parametrize("variable", ["CLAUDECODE", "AI_AGENT", "CURSOR_AGENT", "COLUMNS"])
def test_a_gate_prints_the_same_for_an_agent_and_a_person(bench, variable):
    bench.files.write("a.py", "")
    bench.gate("lint", f'echo "a.py:1:1: A1 old${variable}"; exit 1')
    record(bench)
    assert bench.files.rapid("check", env={variable: "1"}).code == 0


def test_the_baseline_holds_no_message_parameter_or_code(bench):
    test = (
        "import pytest\n\n@pytest.mark.parametrize('who', ['marker_' + 'one'])\n"
        "def test_a(who):\n    print('marker_two')\n    assert who == marker_three\n"
    )
    bench.files.write_all({"test_a.py": test, ".gitignore": "__pycache__\n"})
    bench.gate("tests", command="pytest")
    bench.gate("lint", command="ruff check --select F")
    bench.gate("other", "echo test_a.py has marker_four; echo marker_five is wrong; exit 1")
    assert not record(bench).unrecorded
    assert '"test": "test_a"' in bench.files.read(FILE)
    assert "marker" not in bench.files.read(FILE)


def test_format_1_excuses_only_under_the_proof_and_names_the_command(bench):
    bench.gate("lint", "cat output; exit 1")
    old = "café.py:1:1: B1 is bad\ncafé.py:2:1: B1 is bad\n"
    version_1 = (FIXTURES / "baseline-v1.json").read_bytes()
    bench.files.write_all({FILE: version_1, "café.py": "x bad B1\ny bad B1\n", "output": old})
    assert bench.one().status == "known"
    assert "from format 1" in bench.files.rapid("doctor").out
    bench.files.write("output", f"{old}café.py has no licence\n")
    result = bench.one()
    assert result.status == "failed"
    assert "rapid baseline --gate lint" in result.note
    record(bench, gates=["lint"])
    assert bench.one().status == "known"
    assert "test_sum" not in bench.files.read(FILE)
    assert json.loads(bench.files.read(FILE))["version"] == 2


def test_a_strict_gate_fails_on_a_new_warning_though_it_exits_with_0(bench):
    bench.files.write_all({"a.py": "", "output": "a.py:1:1: warning: old\n"})
    bench.gate("lint", "cat output", strict=True)
    assert bench.one().status == "failed"
    record(bench)
    assert bench.one().status == "known"
    bench.files.write("output", "a.py:1:1: warning: old\na.py:1:1: warning: new\n")
    assert [finding.message for finding in bench.one().findings] == ["new"]
    bench.files.write("output", "")
    assert bench.one().status == "passed"
