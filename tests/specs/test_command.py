import sys

import pytest

from tests.specs.harness import DELTA, FOLDER, MAIN, META, TASKS, change
from tests.support.spec_text import ADDED, ALPHA, GAMMA, METADATA, MODIFIED, SPEC, requirement

MISSPELT = MODIFIED + ALPHA.replace(": Alpha", ": Alpah")


def verdicts(result):
    return {item["id"]: item["valid"] for item in result.json["items"]}


def test_a_finding_is_shown_on_its_source_line(folder):
    folder.write_all(change(MISSPELT))
    result = folder.rapid("validate")
    assert result.code == 1
    assert result.out == (
        "change work: invalid\n"
        f"{DELTA}:3:18: error [unknown-requirement]\n"
        '  The spec has no requirement "Alpah". Did you mean "Alpha"?\n'
        "    3 | ### Requirement: Alpah\n"
        "      |                  ^^^^^\n"
        "\n"
        "1 of 2 items invalid (1 error)\n"
    )


def test_json_gives_the_place_and_the_edit(folder):
    folder.write_all(change(MISSPELT))
    (item,) = folder.rapid("validate", "work", "--json", cwd="openspec/specs").json["items"]
    (issue,) = item.pop("issues")
    assert item == {"id": "work", "type": "change", "valid": False}
    place = {"line": 3, "column": 18, "end_line": 3, "end_column": 23}
    assert issue.items() >= {"level": "ERROR", "path": DELTA, **place}.items()
    assert issue["fixes"][0]["edits"] == [{**place, "text": "Alpha"}]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--all"], {"orders": True, "work": False}),
        (["--all", "--compat", "--strict"], {"orders": True, "work": True}),
        (["--type", "spec"], {"orders": True}),
        ([DELTA, f"{FOLDER}/", "openspec/specs/orders"], {"work": False, "orders": True}),
        (["--archived"], {"2026-03-04-done": True, "2026-03-04-open": False}),
        (["--archived", "done"], {"2026-03-04-done": True}),
    ],
)
def test_choosing_items(folder, args, expected):
    folder.write_all(change(MISSPELT))
    for name, box in (("done", "x"), ("open", " ")):
        folder.write(f"openspec/changes/archive/2026-03-04-{name}/tasks.md", f"- [{box}] A\n")
    result = folder.rapid("validate", *args, "--json")
    assert (verdicts(result), result.code) == (expected, int(not all(expected.values())))


def test_what_cannot_be_validated_is_not_a_pass(folder):
    missing = folder.rapid("validate")
    assert missing.code == 2
    assert "There is no openspec/" in missing.err
    folder.write("openspec/config.yaml", "store: shared\n")
    pointer = folder.rapid("validate")
    assert pointer.code == 2
    assert "the store shared" in pointer.err
    folder.write(MAIN, SPEC)
    unknown = folder.rapid("validate", "ordres")
    assert unknown.code == 2
    assert "Did you mean orders?" in unknown.err


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ((ADDED + requirement("Café")).encode("latin-1"), 3, "not UTF-8"),
        ((ADDED + GAMMA).encode("utf-16"), 1, "not UTF-8"),
        (b"#" * (5 * 2**20 + 1), 1, "5 MB"),
    ],
    ids=["Latin-1", "UTF-16", "large"],
)
def test_an_unreadable_file_is_one_finding(folder, content, line, cause):
    folder.write_all(change(content))
    (issue,) = folder.rapid("validate", "work", "--json").json["items"][0]["issues"]
    assert issue["code"] == "unreadable-file"
    assert issue["line"] == line
    assert cause in issue["message"]


def test_a_huge_file_is_refused_without_being_read(folder):
    with folder.write(MAIN, "").open("wb") as file:
        file.truncate(2**36)
    assert "over the limit of 5 MB" in folder.rapid("validate").out


def test_source_lines_are_inert_and_marked_by_their_width(folder):
    folder.write_all(change(MODIFIED + requirement("订单\x1b[2J")))
    out = folder.rapid("validate").out
    assert "\x1b" not in out
    assert f"订单\\x1b[2J\n      | {' ' * 17}{'^' * 11}\n" in out


def test_rapid_toml_turns_rules_off_and_adds_keywords(folder):
    folder.write_all(change(ADDED + requirement("A", text="Es MUSS gehen."), {MAIN: None}))
    assert folder.rapid("validate", "--strict").code == 1
    folder.write("rapid.toml", '[specs]\ndisable = ["new-spec-purpose"]\nkeywords = ["MUSS"]\n')
    assert folder.rapid("validate", "--strict").code == 0


@pytest.mark.parametrize(
    ("code", "said"),
    [("dropped-statment", 'Did you mean "dropped-statement"?'), ("no-deltas", "OpenSpec's own")],
)
def test_only_rapids_own_codes_can_be_turned_off(folder, code, said):
    folder.write_all({MAIN: SPEC, "rapid.toml": f'[specs]\ndisable = [\n  "{code}",\n]\n'})
    result = folder.rapid("validate")
    assert result.code == 2
    assert "rapid.toml:3" in result.err
    assert said in result.err


def test_the_usual_path_loads_no_heavy_library(folder):
    folder.write_all(change(ADDED + GAMMA, {META: METADATA, TASKS: "## 1. A\n- [ ] 1.1 B\n"}))
    folder.write("rapid.toml", '[gates.specs]\nuses = "openspec"\n')
    result = folder.run(sys.executable, "-X", "importtime", "-m", "rapid_core", "validate")
    assert result.out == "2 items valid\n"
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in result.err.splitlines()}
    assert "tomllib" in loaded
    assert not loaded & {"pydantic", "rich", "ruamel", "wcmatch", "anyio"}
