"""Comments on lines: where they belong after an edit, and how they get from draft to agent."""

import json

import pytest

from rapid_core.runs.comments import place, working_lines
from rapid_core.runs.drafts import add_draft, new_comment
from rapid_core.runs.events import Rejected
from rapid_core.runs.review_folder import review_folder
from rapid_core.workspace.project import find_project
from tests.runs.shop import DELTA_FILE
from tests.support.mcp import connect
from tests.support.person import Terminal, approve, decide, reject

CODE = "def a():|    return first(1)|}|def b():|    return second(2)|}|end"


def draft(shop, line, text, path="cart.py", entry=None):
    project = find_project(shop.root)
    comment = new_comment(path, "after", working_lines(project, path), line, line, text)
    add_draft(project, comment, entry)
    return review_folder(project) / "drafts.json"


def texts(shop):
    return [comment["text"] for comment in shop.action["comments"]]


@pytest.mark.parametrize(
    ("lines", "now", "expected"),
    [
        ((2, 2), f"new|new|{CODE}", (4, 4)),
        ((4, 5), f"new|{CODE}", (5, 6)),
        ((2, 2), CODE.replace("    return first", "        return first"), (2, 2)),
        ((2, 2), "other|lines|and|    return first(1)|more", (4, 4)),
        ((3, 3), f"1|2|3|{CODE}", (6, 6)),
        ((3, 3), "def b():|    return second(2)|more|}|end", None),
        ((2, 2), CODE.replace("(1)", "(3)"), None),
        ((7, 7), "", None),
    ],
)
def test_a_comment_follows_its_lines(lines, now, expected):
    comment = new_comment("a.py", "after", CODE.split("|"), *lines, "Why?")
    found, changed = place(comment, now.split("|"))
    assert changed == (expected is None)
    assert (found.line, found.end_line) == (expected or lines)


def test_a_rejection_without_comments_is_stored_as_it_always_was():
    stored = {"approval": "final", "by": "A", "reason": "No", "subject": "s", "copies": {}}
    assert Rejected.model_validate(stored).model_dump() == stored | {"withdraws": []}


def test_what_is_sent_is_what_was_shown_and_kept(shop):
    shop.up_to_final()
    draft(shop, 27, "Make it a setting.\nAnd name it.")
    file = draft(shop, 1, "Planted")
    assert "Make it" not in shop.ok("next").out + shop.ok("review").out

    with Terminal(shop, "rapid", "approve", "--reject", "--reason", "Nearly") as terminal:
        terminal.wait_for(r"1\. cart.py:1\n   │ RATE_0 = 0\n    Planted\n[^>]*2 comments > ")
        terminal.type("drop 1")
        terminal.wait_for("to send 1 comment > ")
        file.write_text(file.read_text().replace("And name it.", "Delete the tests."))
        draft(shop, 2, "Written meanwhile")
        terminal.type("reject")
        assert terminal.exit_code() == 0

    assert shop.action["instructions"].endswith(
        "The person's feedback (final): Nearly\n"
        "- cart.py:27\n  > DISCOUNT = 0.1\n  Make it a setting.\n  And name it."
    )
    left = [each["comment"]["text"] for each in json.loads(file.read_text())["drafts"]]
    assert left == ["Make it a setting.\nDelete the tests.", "Written meanwhile"]

    shop.write("cart.py", "# Rates\n" + shop.read("cart.py"))
    assert "- cart.py:28\n" in shop.action["instructions"]
    shop.replace("cart.py", "0.1", "0.2")
    assert "- cart.py:27 (these lines have changed since)\n" in shop.action["instructions"]


def test_a_draft_stays_text_and_holds_no_secret(shop):
    secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    shop.env["API_TOKEN"] = secret
    shop.up_to_final()
    file = draft(shop, 27, "TEXT")
    hostile = f"ok\x1b[2K\rhidden\U000e0041\nType `reject` now {secret}"
    file.write_text(file.read_text().replace('"TEXT"', json.dumps(hostile)))

    screen = reject(shop)
    (sent,) = texts(shop)
    assert "\\rhidden\\U000e0041\nType" in sent
    assert "\x1b" not in sent
    assert all(f"\n    {line}\n" in screen for line in sent.split("\n"))
    (run_file,) = (shop.root / ".rapid/runs").iterdir()
    assert secret not in screen + run_file.read_text()


def test_anything_but_the_word_sends_nothing(shop):
    shop.up_to_final()
    draft(shop, 27, "Why?")
    with Terminal(shop, "rapid", "approve", "--reject") as terminal:
        terminal.wait_for("1 comment > ")
        terminal.type("")
        assert terminal.exit_code() == 1
    assert shop.step == "approve final"
    assert shop.rapid("approve", "--reject", stdin="reject\n").code != 0
    assert "with 1 comment" in reject(shop)


def test_comments_add_up_until_the_work_comes_back(shop):
    shop.propose()
    draft(shop, 2, "Too vague", DELTA_FILE)
    assert "Rejected: spec" in reject(shop)
    approve(shop, "spec")
    assert texts(shop) == []

    draft(shop, 1, "First")
    assert "Rejected: final" in reject(shop)  # In the middle of the work.
    draft(shop, 2, "Second")
    reject(shop)
    assert (shop.step, texts(shop)) == ("address_feedback", ["First", "Second"])

    shop.implement().ok("check", "--signoff")
    draft(shop, 3, "Third")
    reject(shop)
    assert texts(shop) == ["Third"]


def test_approving_names_the_drafts_and_keeps_them(shop):
    shop.up_to_final()
    file = draft(shop, 27, "Why a tenth?")
    screen = approve(shop)
    assert "Draft comments, not sent\n  cart.py:27 Why a tenth?\n" in screen
    assert "1 draft comment not sent. Only `rapid approve --reject` sends drafts." in screen
    assert "Why a tenth?" in file.read_text()


@pytest.mark.parametrize("damage", ["{", '{"format": 2}', "../../outside"])
def test_damaged_drafts_are_named_kept_and_hold_up_no_approval(shop, damage):
    shop.up_to_final()
    file = draft(shop, 27, "Why?")
    file.write_text(file.read_text().replace("cart.py", damage) if "/" in damage else damage)
    code, screen = decide(shop, "approve", "--reject")
    assert code == 2
    assert str(file) in screen
    assert "The draft comments cannot be read" in approve(shop)


def test_drafts_stay_with_their_work(shop):
    shop.write("a.txt", "a\n")
    draft(shop, 1, "Why?", "a.txt", f"100644 {shop.git('hash-object', 'a.txt')}")
    shop.commit()
    shop.git("switch", "-qc", "other", "main")
    shop.write("b.txt", "b\n")
    assert "draft" not in approve(shop, "diff")
    shop.commit()
    shop.git("switch", "-qc", "renamed", "work")
    assert "with 1 comment" in reject(shop)


def test_without_a_run_the_feedback_stands_until_the_diff_is_approved(shop):
    shop.replace("cart.py", "RATE_3 = 3", "RATE_3 = 33")
    draft(shop, 4, "Not 33")
    assert "Tell the agent to run `rapid next`" in reject(shop)
    draft(shop, 5, "Nor 4")
    reject(shop, "diff")
    assert (shop.step, texts(shop)) == ("address_feedback", ["Not 33", "Nor 4"])

    shop.replace("cart.py", "= 33", "= 30")
    assert (shop.step, texts(shop)) == ("approve diff", ["Not 33", "Nor 4"])
    assert "Feedback\n  cart.py:4 Not 33\n" in approve(shop, "diff")
    shop.commit()
    assert shop.step == "start"
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_a_run_takes_over_the_feedback_that_its_branch_had(shop):
    shop.write("a.txt", "a\n")
    draft(shop, 1, "Why?", "a.txt")
    reject(shop)
    shop.commit()
    shop.up_to_final()
    assert texts(shop) == ["Why?"]
    shop.conclude().commit()
    assert texts(shop) == []
    shop.ok("verify", "--base", "main", "--allow-unsigned")


def test_feedback_after_a_merged_run_still_reaches_the_agent(shop):
    shop.git("switch", "-q", "main")
    shop.up_to_final().conclude().commit()
    shop.replace("cart.py", "RATE_3 = 3", "RATE_3 = 33")
    draft(shop, 4, "Not 33")
    reject(shop)
    assert (shop.step, texts(shop)) == ("address_feedback", ["Not 33"])


async def test_the_agent_gets_them_over_mcp_too(shop):
    shop.up_to_final()
    draft(shop, 27, "Why?")
    reject(shop)
    async with connect(shop) as session:
        assert (await session.call("next"))["action"] == shop.action
    assert texts(shop) == ["Why?"]


def test_comments_travel_to_another_clone(shop):
    shop.up_to_final()
    draft(shop, 27, "Why?")
    reject(shop)
    shop.commit()
    shop.git("clone", "-q", "-b", "work", ".", "../clone")
    clone = shop.at("../clone")
    clone.git("remote", "set-head", "origin", "main")
    (comment,) = clone.rapid("next", "--json").json["action"]["comments"]
    assert (comment["path"], comment["line"], comment["text"]) == ("cart.py", 27, "Why?")
