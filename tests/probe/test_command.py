"""`rapid probe`: its formats, exit codes and errors."""

import pytest

from rapid_core.probe.report import Flag, ProbeOutcome, ProbeReport, ScenarioTests, UntestedLine
from rapid_core.views.probe import flag_line, headline, probe_markdown, probe_sarif
from tests.probe.till import CODE, DISCOUNT, TESTS, probe
from tests.support.person import Terminal

REPORT = ProbeReport(
    "0123456789abcdef",
    (
        Flag("hollow-test", "tests/a b.py", 3, "`test_<b>` asks @someone for\x1b[2J nothing."),
        Flag("weakened", "tox.ini", None, "Edited."),
    ),
    (UntestedLine("a.py", 7, "No test noticed when `>` became `>=`."),),
    (ScenarioTests("Codes", "A | B", ()),),
    (ProbeOutcome("reading", "ran"), ProbeOutcome("mutants", "not_run", "No means.")),
)


def test_the_text_leads_with_the_flags_and_ends_with_what_ran(till):
    till.raise_the_fee()
    till.append(CODE, DISCOUNT)
    result = till.rapid("probe")
    assert result.code == 1
    assert f"behaviour-changed  {TESTS}:9\n    `tests.test_till" in result.out
    assert f"untested  {CODE}:8\n" in result.out
    assert "✓ base-tests ran.\n" in result.out
    assert result.out.endswith(
        f"1 untested line. Compared with {till.git('rev-parse', 'HEAD')[:9]}.\n"
    )


def test_a_branch_is_compared_with_where_it_left_main(till):
    base = till.git("rev-parse", "HEAD")
    till.git("switch", "-q", "-c", "docs")
    till.write("README.md", "Hello\n")
    till.commit()
    report = till.probe()
    assert list(report.json) == ["base", "flags", "untested", "scenarios", "probes"]
    assert (report.code, report.json["base"]) == (0, base)
    assert till.probe("--base", "HEAD").json["base"] == till.git("rev-parse", "HEAD")


def test_the_other_formats(till):
    assert till.rapid("probe", "--format", "sarif").json["runs"][0]["results"] == []
    assert till.rapid("probe", "--format", "markdown").out.startswith("## Probe\n\n**No flags.**")


def test_a_terminal_gets_a_progress_bar(till):
    till.add_test(
        "test_slowly", "__import__('time').sleep(0.4)\nself.assertEqual(till.shipping(2), 5)"
    )
    with Terminal(till, "rapid", "probe", env={"TERM": "xterm"}) as terminal:
        terminal.wait_for("running the tests")
        assert terminal.exit_code() == 0


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--base", "nowhere"], "not a commit"),
        (["--budget", "0"], "no time"),
        (["--budget", "nan"], "no time"),
    ],
)
def test_bad_options_are_errors(till, args, cause):
    result = till.rapid("probe", "--json", *args)
    assert result.code == 2
    assert cause in result.json["error"]["message"]


def test_it_needs_a_repository(folder):
    result = folder.rapid("probe")
    assert result.code == 2
    assert "not in a git repository" in result.err


def test_without_tests_it_cannot_run_and_does_not_say_no_flags(project):
    project.write(CODE, DISCOUNT)
    result = project.rapid("probe")
    assert result.code == 2
    assert "No command that runs this code's tests was found" in result.out
    assert "No flags" not in result.out


@pytest.mark.parametrize(
    ("command", "note"),
    [("no-such-runner", "was not found"), ("python -m unittest nothing", "ran no test")],
)
def test_a_suite_that_does_not_run(till, command, note):
    till.use(command)
    till.append(CODE, DISCOUNT)
    report = till.probe()
    assert (report.code, report.status["mutants"]) == (2, "not_run")
    assert note in report.notes["base-tests"]


def test_one_suite_that_does_not_run_leaves_the_others_result(till):
    till.append("rapid.toml", '[gates.e2e]\ncommand = "no-such-runner"\n')
    till.commit()
    till.raise_the_fee()
    report = till.probe()
    assert "behaviour-changed" in report.kinds
    assert report.status == {"reading": "ran", "base-tests": "partial", "mutants": "not_run"}


def test_paths_start_at_the_repository_for_a_project_in_a_folder(till):
    api = till.at("apps/api")
    till.git("mv", CODE, "tests", "rapid.toml", ".gitignore", "apps/api")
    till.commit()
    api.replace(CODE, "return 5", "return 7")
    api.replace(TESTS, "shipping(49), 5", "shipping(49), 7")
    report = probe(api)
    assert ("behaviour-changed", f"apps/api/{TESTS}") in report.flags
    assert "which is now" in report.said


def test_line_endings_that_git_converts_are_no_change(till):
    till.git("config", "core.autocrlf", "true")
    till.write(CODE, (till.read(CODE) + DISCOUNT).replace("\n", "\r\n"))
    assert till.probe().notes["mutants"] == "1 mutant tried, 0 noticed."


def test_the_headline_never_says_no_flags_of_what_was_not_tried():
    assert headline(REPORT) == "2 flags, 1 untested line; mutants did not run"
    assert headline(ProbeReport("", probes=REPORT.probes)).startswith("Nothing flagged so far;")


def test_outside_text_stays_text():
    assert "\x1b" not in flag_line(REPORT.flags[0])
    markdown = probe_markdown(REPORT)
    assert "`tests/a b.py:3`: `test_<b>` asks @<!---->someone for\\\\x1b\\[2J nothing." in markdown
    assert "| Codes | A \\| B | none |" in markdown


def test_sarif_has_places_and_what_did_not_run():
    [run] = probe_sarif(REPORT)["runs"]
    assert [(r["ruleId"], r["level"]) for r in run["results"]][1:] == [
        ("weakened", "warning"),
        ("untested", "note"),
    ]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "tests/a%20b.py"},
        "region": {"startLine": 3},
    }
    assert run["invocations"][0]["executionSuccessful"] is False
