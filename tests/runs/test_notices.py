"""What the person hears of a run, besides its failures."""

import pytest

from rapid_core.runs.context import load_run_context
from rapid_core.runs.journal import current_journal
from rapid_core.runs.notices import notices
from rapid_core.workspace.project import find_project
from tests.support.person import approve

pytestmark = pytest.mark.usefixtures("in_process")


def heard(shop):
    project = find_project(shop.root)
    return dict(notices(load_run_context(project, current_journal(project))))


def test_code_before_the_specs_approval_is_one_fact(shop):
    assert heard(shop.propose()) == {}
    ((key, text),) = heard(shop.implement()).items()
    assert "before you approved the spec of add-discount: cart.py." in text
    shop.write("more.py", "")
    assert list(heard(shop)) == [key]
    approve(shop)
    assert heard(shop) == {}


def test_a_chore_has_no_spec_to_wait_for(shop):
    assert heard(shop.propose("--mode", "chore").implement()) == {}


def test_an_edit_voids_a_receipt_until_that_is_merged(shop):
    shop.propose("--mode", "chore").implement().conclude().commit()
    assert heard(shop) == {}
    shop.write("more.py", "")
    (text,) = heard(shop).values()
    assert "receipt of add-discount no longer covers" in text
    shop.git("branch", "-f", "main", "HEAD")
    assert heard(shop) == {}
