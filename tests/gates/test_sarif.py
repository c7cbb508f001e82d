"""SARIF stays within what GitHub accepts."""

import base64
import gzip
import json
import random

from rapid_core.gates.results import CheckReport, Finding, GateResult
from rapid_core.views.check import report_sarif


def sarif_of(prefix="", **gates):
    results = (GateResult(name, "failed", tuple(found)) for name, found in gates.items())
    return report_sarif(CheckReport(tuple(results), None), prefix)


def test_beyond_25000_results_the_gravest_of_every_gate_are_kept_and_the_rest_counted():
    flood = [Finding("E501", "error", "Too long", "a.py", line) for line in range(1, 30_001)]
    hint = Finding("W1", "warning", "Odd", "a.py", 1)
    (run,) = sarif_of(lint=[hint, *flood], tests=[Finding("", "error", "Broke", "b.py")])["runs"]
    assert len(run["results"]) == 25_000
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
        "lint/E501",
        "tests",
        "left-out",
    }
    assert run["results"][-1]["message"]["text"].startswith("5,003 more findings")


def test_exactly_25000_results_are_all_kept():
    (run,) = sarif_of(lint=[Finding("E1", "error", "Bad", "a.py", 1)] * 25_000)["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["lint/E1"] * 25_000


def test_the_file_is_under_10_mb_gzipped():
    noise = random.Random(1)
    texts = (base64.b85encode(noise.randbytes(4_000)).decode() for _ in range(2_600))
    log = sarif_of(lint=[Finding("E1", "error", text, "a.py", 1) for text in texts])
    assert 5_000_000 < len(gzip.compress(json.dumps(log).encode(), 1)) < 10_000_000
    assert log["runs"][0]["results"][-1]["ruleId"] == "left-out"


def test_every_result_has_a_message_and_a_place_in_the_repository():
    paths = ("../lib/a.h", "/usr/include/b.h", "../../c.h")
    (run,) = sarif_of("app/", build=[Finding("E1", "error", "", path, 7) for path in paths])["runs"]
    found = [
        (
            each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            each["message"]["text"],
        )
        for each in run["results"]
    ]
    assert found == [
        ("lib/a.h", "build/E1"),
        ("app/rapid.toml", "/usr/include/b.h:7 "),
        ("app/rapid.toml", "../../c.h:7 "),
    ]
