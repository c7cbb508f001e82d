import pytest

from rapid_core.specs.rules import RULES
from tests.specs.cases import ADD, OWN, SHARED, SKIP, TWO_DUTIES
from tests.specs.harness import (
    DELTA,
    FOLDER,
    MAIN,
    META,
    OTHER,
    TASKS,
    apply,
    change,
    found,
    report,
)
from tests.specs.ordinary import CLEAN
from tests.support.spec_text import ADDED, ALPHA, BETA, MODIFIED, SPEC, requirement

CASES = SHARED | OWN


@pytest.mark.parametrize("name", CASES)
def test_a_mistake_is_marked_where_it_is(name):
    assert found(CASES[name].files) == list(CASES[name].findings)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.is_fixable])
def test_the_first_fixes_leave_a_valid_item(name):
    files = CASES[name].files
    for item in reversed(report(files).findings):
        files = apply(files, item.fixes[0]) if item.level != "INFO" else files
    filled = {
        p: t.replace("<condition>", "asked").replace("<outcome>", "done") for p, t in files.items()
    }
    assert report(filled, strict=True).valid, found(filled)
    assert report(files, strict=True).valid == (files == filled)


@pytest.mark.parametrize("name", CLEAN)
def test_ordinary_writing_gets_no_finding(name):
    assert found(CLEAN[name]) == []


@pytest.mark.parametrize("name", OWN)
def test_compat_passes_what_only_rapid_catches(name):
    assert report(OWN[name].files, compat=True, strict=True).valid
    assert not report(OWN[name].files, strict=True).valid


@pytest.mark.parametrize("name", SHARED)
def test_compat_keeps_openspecs_findings(name):
    assert set(SHARED[name].findings) <= set(found(SHARED[name].files, compat=True))


@pytest.mark.parametrize("name", OWN)
def test_a_rule_of_rapids_can_be_turned_off(name):
    code = OWN[name].findings[0].split()[1].rstrip(":")
    assert code not in {f.code for f in report(OWN[name].files, disabled={code}).findings}


def test_every_rule_has_a_case():
    covered = {line.split()[1].rstrip(":") for case in CASES.values() for line in case.findings}
    assert covered == RULES.keys() - {"open-task"}


def test_warnings_fail_only_under_strict():
    files = SHARED["weak verb"].files
    assert report(files).valid
    assert not report(files, strict=True).valid


def test_extra_keywords_count_except_under_compat():
    files = change(
        ADDED + requirement("A", text="Es MUSS gehen.") + requirement("B", text="它必须走")
    )
    assert found(files, keywords=("MUSS", "必须")) == []
    assert found(files, keywords=("MUS", "必须")) == ["W missing-keyword: A"]
    assert len(found(files, keywords=("MUSS", "必须"), compat=True)) == 2


def test_a_renamed_scenario_is_named_as_one():
    files = change(MODIFIED + ALPHA.replace("Edge", "Edge case"))
    (item,) = report(files).findings
    assert 'If "Edge case" is its new name' in item.message
    assert apply(files, item.fixes[1])[DELTA] == MODIFIED + ALPHA


def test_an_allowance_covers_only_its_requirement_and_never_an_error():
    allow = "<!-- rapid-allow overlapping-change: Alpha -->\n"
    both = MODIFIED + ALPHA + BETA
    assert found(change(allow + both, {OTHER: both})) == ["W overlapping-change: Beta"]
    unknown = "<!-- rapid-allow unknown-requirement -->\n" + MODIFIED + requirement("Z")
    assert found(change(unknown)) == ["E unknown-requirement: Z"]


def test_an_overlap_that_every_other_change_allows_is_only_a_note():
    edit = MODIFIED + BETA
    others = {OTHER: f"<!-- rapid-allow overlapping-change: Beta -->\n{edit}"}
    assert found(change(edit, others)) == ["I overlapping-change: Beta"]
    assert found(change(others[OTHER], others)) == []
    others[OTHER.replace("other", "third")] = edit
    assert found(change(edit, others)) == ["W overlapping-change: Beta"]


def test_a_dropped_sentence_is_quoted():
    files = change(MODIFIED + requirement("Beta", text="It SHALL list orders."), TWO_DUTIES)
    assert '"It MUST encrypt logs."' in report(files).findings[0].message


@pytest.mark.parametrize(
    ("line", "honoured"),
    [
        ("created: 2026-03-04", True),
        ("goal: yes", True),
        ("goal:\t1_000", True),
        ("other: !tag [a]", True),
        ("schema: spec-driven", False),
        ("created: 4 March", False),
        ("initiative: {id: a}", False),
        ("other: [", False),
        ("other: !!float {a: b}", True),
        ('other: "\\U99999999"', False),
    ],
)
def test_skip_specs_needs_valid_yaml_1_2(line, honoured):
    assert report({META: f"{SKIP}{line}\n"}).valid is honoured


def test_a_custom_schema_selects_the_task_files():
    schema = (
        "name: steps\nversion: 1\napply: {requires: [a], tracks: 'steps/*.md'}\nartifacts:\n"
        "  - {id: a, generates: 'steps/*.md', description: Steps, template: a.md}\n"
    )
    files = {META: "schema: steps", f"{FOLDER}/steps/1.md": "- One\n", TASKS: "- Two\n"}
    with_schema = change(ADD, {**files, "openspec/schemas/steps/schema.yaml": schema})
    assert found(with_schema) == ["W no-checkboxes: - One"]
    assert found(change(ADD, files)) == []
    explosive = {path: text.replace("*", "{1..99999}") for path, text in with_schema.items()}
    assert found({**explosive, DELTA: ADD, MAIN: SPEC}) == []
