"""`[verify] approvals`: further signatures, and the ways to fake one."""

import json

import pytest

from rapid_core.runs.approvals.statements import Countersignature
from rapid_core.runs.receipts.countersignatures import signers_of
from rapid_core.runs.receipts.receipt import receipt_for
from tests.runs.shop import CONFIG
from tests.runs.team import Team, edit_json
from tests.runs.values import decision, final
from tests.support.person import approve, decide
from tests.support.project import clean_environment

TWO = CONFIG + "[verify]\napprovals = 2\n"
ONE_SIGNER = "has 1 signer (ada@example.invalid), and needs 2"


@pytest.fixture(scope="module")
def template(founded, tmp_path_factory):
    top = tmp_path_factory.mktemp("two")
    team = Team(top / "team", clean_environment(top / "home"))
    team.found(lambda ada: ada.lay_out(TWO)).approve_a_feature()
    assert "Further signature: add-discount" in approve(team.hand_over(team.ada, team.bob))
    return team


@pytest.fixture
def team(template, folder):
    """Ada has approved a feature. In his clone, Bob has signed it too."""
    return template.copy_to(folder.root, folder.env)


def countersignatures(shop):
    return json.loads(shop.read(shop.receipt))["countersignatures"]


def test_two_signers_pass_and_one_does_not(team):
    (problem,) = team.ci(team.ada)["problems"]
    assert problem["message"] == ONE_SIGNER
    assert "another signer runs `rapid approve --base origin/main`" in problem["remedy"]
    for clone in (team.ada, team.bob):
        code, screen = decide(clone, "approve")
        assert (code, "approved this content already" in screen) == (1, True)
    team.bob.archive()
    answer = team.ci(team.bob)
    assert answer["passed"]
    assert answer["receipts"][0]["signers"] == ["ada@example.invalid", "bob@example.invalid"]


def test_finishing_again_keeps_the_signature_and_a_fix_needs_it_anew(team):
    ada = team.hand_over(team.bob, team.ada)
    old = countersignatures(ada)
    assert "asks for 2 signers" in ada.ok("finish").out
    assert countersignatures(ada) == old
    ada.replace("cart.py", "0.1", "0.9")
    approve(ada)
    assert ONE_SIGNER in team.problems(ada)
    edit_json(ada, ada.receipt, lambda receipt: receipt.update(countersignatures=old))
    assert "given for other work" in team.problems(ada)


def test_a_signature_cannot_be_copied_or_renamed(team):
    ada, (bobs,) = team.ada, countersignatures(team.bob)
    own = json.loads(ada.read(ada.receipt))["decisions"][-1]
    forgeries = {
        "given for other work": own,
        "signature does not hold": bobs | {"signature": own["signature"]},
        "ada@example.invalid is not a signer": bobs | {"signer": own["signer"]},
        "is unsigned": bobs | {"signer": None, "signature": None},
        "statement was edited": bobs | {"statement": bobs["statement"] | {"by": "eve"}},
    }
    for said, forged in forgeries.items():
        edit_json(ada, ada.receipt, lambda r, forged=forged: r.update(countersignatures=[forged]))
        assert said in team.problems(ada)


def test_a_self_added_signer_signs_nothing(team, tmp_path):
    ada = team.ada
    ada.git("switch", "-qc", "own", "main")
    ada.git("config", "user.email", "eve@example.invalid")
    ada.enrol(tmp_path / "eve")
    ada.commit()
    ada.git("switch", "-q", "work")
    ada.git("merge", "-q", "--no-edit", "own")
    approve(ada, "--base", "own")
    assert "eve@example.invalid is not a signer at the base" in team.problems(ada)


def test_one_signer_cannot_lower_the_number(team):
    team.ada.write("rapid.toml", CONFIG)
    assert "needs 1 more signer" in approve(team.ada, "diff")
    assert team.problems(team.ada).count(ONE_SIGNER) == 2
    team.bob.git("reset", "-q", "--hard")
    approve(team.hand_over(team.ada, team.bob))
    assert team.problems(team.bob) == ""


def test_one_key_is_one_signer_under_any_name(team):
    ada = team.ada
    ada.git("switch", "-q", "main")
    key = ada.read(".rapid/allowed_signers").split()[2:4]
    line = f"alias@example.invalid {' '.join(key)}\n"
    ada.write(".rapid/allowed_signers", ada.read(".rapid/allowed_signers") + line)
    team.push(ada)
    ada.git("switch", "-q", "work")
    statement = json.dumps(countersignatures(team.bob)[0]["statement"], **CANONICAL)
    sign = ("ssh-keygen", "-Y", "sign", "-n", "rapid-approval-v1", "-f", team.top / "ada.key")
    signature = ada.run(*sign, stdin=statement).out
    twice = countersignatures(team.bob)[0] | {"signer": line.split()[0], "signature": signature}
    edit_json(ada, ada.receipt, lambda receipt: receipt.update(countersignatures=[twice]))
    assert ONE_SIGNER in team.problems(ada)


CANONICAL = {"sort_keys": True, "separators": (",", ":")}
FIRST, FIX = receipt_for([], final(run="c-1")), receipt_for([], final(run="c-2"))


def people(names, named=(FIRST,), added=(FIRST,), merged=()):
    """`names` has the author's, then each countersigner's."""
    subject = Countersignature(kind="countersignature", receipts={r.run: r.digest for r in named})
    signed = FIRST.model_copy(update={"countersignatures": [decision(subject)] * len(names[1:])})
    each = iter(names)
    return signers_of(signed, added, merged, lambda _: next(each))


def test_people_are_told_apart_by_any_name_that_they_share():
    assert people([["a"], ["b"], ["b"], ["a"]]) == ["a", "b"]
    assert people([["a", "al"], ["al"], []]) == ["a"]


def test_a_countersignature_counts_only_beside_all_that_it_names():
    both = (FIRST, FIX)
    assert people([["a"], ["b"]], named=both, added=both) == ["a", "b"]
    assert people([["a"], ["b"]], named=both) == ["a"]
    assert people([["a"], ["b"]], named=both, merged={"c-2"}) == ["a", "b"]
