"""Reviewing through the server: the files, their diffs, viewed marks, flags and comments."""

import os

import pytest
from pygls.exceptions import JsonRpcException

from tests.runs.shop import CART, CONFIG, DELTA_FILE, FOLDER, PYTEST_GATE, Shop
from tests.support.person import approve, reject

SKIPPED = "import pytest\n\n\n@pytest.mark.skip\ndef test_rate():\n    assert len('ab') == 2\n"


@pytest.fixture
def shop(project):
    shop = Shop(project.root, project.env).lay_out()
    shop.git("switch", "-qc", "work")
    return shop


def files(review):
    return {file["path"]: file for file in review["files"]}


def rows(review, section):
    return next((s["children"] for s in review["sections"] if s["id"] == section), [])


def is_read(review):
    return any(row["command"] for row in rows(review, "probe"))


def on_main(shop, contents):
    shop.write_all(contents)
    shop.commit()
    shop.git("branch", "-f", "main")


async def test_every_kind_of_change_is_listed_and_has_two_sides(shop, start):
    moved = "".join(f"line {number}\n" for number in range(20))
    on_main(
        shop,
        {
            "gone.txt": "bye\n",
            "old name.txt": moved,
            "logo.png": b"\x89PNG" + bytes(200),
            "dos.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
            "latin.txt": b"caf\xe9\n",
            "wide.txt": "wide\r\n".encode("utf-16"),
            "run.sh": "true\n",
        },
    )
    shop.replace("cart.py", "RATE_25 = 25", "RATE_25 = 52")
    shop.commit("Committed work counts too")
    shop.git("mv", "old name.txt", "néw #1.txt")
    shop.git("rm", "-q", "gone.txt")
    shop.write_all(
        {
            "néw #1.txt": f"{moved}more\n",
            "logo.png": b"\x89PNG" + bytes(300),
            "dos.txt": b"\xef\xbb\xbfone\r\n2\r\n",
            "latin.txt": b"th\xe9\n",
            "wide.txt": "wider\r\n".encode("utf-16"),
            os.fsdecode(b"odd\xff\n.txt"): "odd\n",
        }
    )
    (shop.root / "link").symlink_to("/nowhere")
    (shop.root / "run.sh").chmod(0o755)
    editor = await start(shop, review=True)

    review = await editor.review(is_read)
    assert {path: (f["change"], f["description"]) for path, f in files(review).items()} == {
        "cart.py": ("modified", "+1 -1"),
        "dos.txt": ("modified", "+1 -1"),
        "gone.txt": ("deleted", "+0 -1"),
        "latin.txt": ("modified", "+1 -1"),
        "link": ("added", "+1 -0, symlink"),
        "logo.png": ("modified", "binary or too large"),
        "néw #1.txt": ("renamed", "+1 -0, renamed from old name.txt"),
        "odd\\udcff\\n.txt": ("added", "+1 -0"),
        "run.sh": ("modified", "file to executable"),
        "wide.txt": ("modified", "binary or too large"),
    }
    assert review["approve"]["arguments"] == ["approve", "diff"]

    async def sides(path):
        diff = await editor.command("diff", file=files(review)[path]["id"])
        return diff["before"]["text"], diff["after"]["uri"] or diff["after"]["text"], diff["line"]

    assert await sides("cart.py") == (CART, editor.uri("cart.py"), 26)
    assert await sides("néw #1.txt") == (moved, editor.uri("néw #1.txt"), 21)
    assert await sides("gone.txt") == ("bye\n", "", 1)
    assert await sides("link") == ("", "/nowhere", 1)
    assert await sides("dos.txt") == ("one\ntwo\n", editor.uri("dos.txt"), 2)
    assert await sides("latin.txt") == ("café\n", editor.uri("latin.txt"), 1)
    assert await sides("wide.txt") == ("wide\n", editor.uri("wide.txt"), 1)
    assert (await sides("odd\\udcff\\n.txt"))[1].endswith("/odd%FF%0A.txt")
    before, after, _ = await sides("logo.png")
    assert "204 bytes" in before
    assert "304 bytes" in after
    by_uri = await editor.command("diff", file=editor.uri("cart.py"))
    assert by_uri["version"] == files(review)["cart.py"]["version"]


async def test_a_viewed_mark_outlasts_the_editor_but_not_a_change(shop, start):
    shop.write_all({"a.txt": "a\n", "b.txt": "b\n"})
    editor = await start(shop, review=True)
    seen = [{"id": f["id"], "version": f["version"]} for f in (await editor.review())["files"]]
    await editor.command("markViewed", files=seen, viewed=True)
    assert editor.reviews[-1]["label"] == "2 files, +2 -0 · 2 viewed"

    shop.commit()
    shop.write("a.txt", "A\n")
    editor = await start(shop, review=True)
    await editor.command("markViewed", files=seen[:1], viewed=True)  # What was seen is gone.
    now = files(await editor.review())
    assert (now["a.txt"]["viewed"], now["a.txt"]["tone"]) == (False, "outdated")
    assert now["a.txt"]["description"] == "changed since viewed · +1 -0"
    assert (now["b.txt"]["viewed"], now["b.txt"]["tone"]) == (True, "good")

    await editor.command("markViewed", files=seen[1:], viewed=False)
    assert not files(editor.reviews[-1])["b.txt"]["viewed"]


async def test_any_client_gets_flags_as_diagnostics_of_their_own_content(shop, start, client):
    on_main(shop, {"test_cart.py": SKIPPED.replace("@pytest.mark.skip\n", "")})
    shop.write("test_cart.py", SKIPPED)
    editor = await start(shop, client)

    (flag,) = await editor.sees("test_cart.py", "weakened")
    assert (flag.source, flag.severity, flag.range.start.line) == ("rapid: probe", 2, 3)
    (stale,) = await editor.type("test_cart.py", f"\n{SKIPPED}")
    assert stale.message == f"(stale) {flag.message}"
    editor.close("test_cart.py")
    shop.git("checkout", "test_cart.py")
    await editor.sees("test_cart.py")
    assert not editor.reviews


async def test_a_flag_on_a_deleted_file_is_not_lost(shop, start):
    on_main(shop, {"test_cart.py": SKIPPED.replace("@pytest.mark.skip\n", "")})
    shop.git("rm", "-q", "test_cart.py")
    editor = await start(shop, review=True)
    (flag,) = await editor.sees("rapid.toml", "weakened")
    assert flag.message.startswith("test_cart.py: ")
    assert rows(await editor.review(is_read), "probe")[0]["file"] == "test_cart.py"


async def test_the_probe_runs_on_request_and_leads_from_scenarios_to_tests(shop, start):
    on_main(shop, {"rapid.toml": CONFIG + PYTEST_GATE})
    shop.propose()
    small = "\n#### Scenario: Small order\n- **WHEN** the total is 50\n- **THEN** it stays\n"
    shop.write_all(
        {
            DELTA_FILE: shop.read(DELTA_FILE) + small,
            "pay.py": "def pay(total):\n    if total > 100:\n        return total * 0.9\n"
            "    return total + 0\n",
            "test_pay.py": "from pay import pay\n\n\ndef test_large_order():\n"
            "    assert pay(200) == 180\n",
        }
    )
    editor = await start(shop, review=True)

    async def scenario_lenses():
        return [lens[:3] for lens in await editor.lenses(DELTA_FILE) if lens[0] > 1]

    review = await editor.review(is_read)
    assert rows(review, "probe")[-1]["description"] == "it has not run the tests on this content"
    assert await scenario_lenses() == [
        (5, "1 test, not probed yet", "rapid.showLocations"),
        (5, "Run the probe", "rapid.probe"),
        (9, "Not probed yet", "rapid.showRun"),
        (9, "Run the probe", "rapid.probe"),
    ]

    result = await editor.command("probe")
    large, small = rows(editor.reviews[-1], "scenarios")
    assert result["tone"] == "warning"
    assert (large["description"], small["tone"]) == ("1 passing test · Discount", "bad")
    (test,) = large["children"]
    assert (test["label"], test["location"]["range"]["start"]["line"]) == ("test_large_order", 3)
    assert (await editor.lenses(DELTA_FILE))[-2][3]["locations"] == [test["location"]]
    assert [title for _, title, _ in await scenario_lenses()] == [
        "1 passing test",
        "No passing test",
    ]
    await editor.sees(DELTA_FILE, "scenario-untested")
    await editor.sees("pay.py", *["untested"] * len(result["untested"]))
    assert result["untested"] or ["mutants", "not_run"] in [
        [each["name"], each["status"]] for each in result["probes"]
    ]

    shop.replace("test_pay.py", "180", "181")  # Another file, on which all of that rested.
    await editor.sees("pay.py")
    await editor.sees(DELTA_FILE)
    await editor.review(
        lambda r: is_read(r) and "not probed" in rows(r, "scenarios")[0]["description"]
    )

    shop.replace("test_pay.py", "181", "180 ")
    shop.rapid("probe", "--budget", "60")
    await editor.sees(DELTA_FILE, "scenario-untested")


async def test_comments_follow_their_lines_and_reach_the_agent_only_when_sent(shop, start):
    shop.write("logo.png", bytes(200))  # No copy of it is kept, yet it is known to be unchanged.
    shop.git("add", "logo.png")
    shop.up_to_final()
    editor = await start(shop, review=True)
    assert (await editor.review())["reject"]["arguments"] == ["approve", "final", "--reject"]
    await editor.command("comment", file="cart.py", line=27, text="Make it a setting.")
    await editor.command("comment", file="cart.py", line=2, endLine=3, side="before", text="Old")
    gone = await editor.command("comment", file=editor.uri("rapid.toml"), line=1, text="Never")
    await editor.command("editComment", id=gone["id"], text="")
    # Two unsaved lines above it.
    last = await editor.command("comment", file="cart.py", line=12, quote="RATE_9 = 9", text="?")
    await editor.command("editComment", id=last["id"], text="Why nine?")
    assert editor.reviews[-1]["reject"]["label"] == "Reject with 3 comments"
    assert shop.action["comments"] == []

    assert "Rejected: final of add-discount, with 3 comments." in reject(shop, "final")
    assert [(c["path"], c["line"], c["text"]) for c in shop.action["comments"]] == [
        ("cart.py", 2, "Old"),
        ("cart.py", 10, "Why nine?"),
        ("cart.py", 27, "Make it a setting."),
    ]

    shop.write("cart.py", "# Rates\n" + shop.read("cart.py").replace("= 0.1", "= RATE_10 / 100"))
    review = await editor.review(lambda r: [c["line"] for c in r["comments"]] == [2, 11, 27])
    assert [c["label"] for c in review["comments"]] == [
        "sent by tester@example.invalid",
        "sent by tester@example.invalid",
        "sent by tester@example.invalid; its lines have changed",
    ]
    await editor.command("compare", against="last")
    assert editor.reviews[-1]["label"] == "1 file, +2 -1 since last rejected · 1 flag"
    assert "DISCOUNT = 0.1" in (await editor.command("diff", file="cart.py"))["before"]["text"]


@pytest.mark.parametrize("has_run", [True, False])
async def test_after_an_approval_only_what_is_new_is_listed(shop, start, has_run):
    if has_run:
        shop.up_to_final()
    shop.write_all({"a.txt": "a\n", "b.txt": "b\n"})
    if has_run:
        shop.conclude()
    else:
        approve(shop, "diff")
    shop.commit()
    editor = await start(shop, review=True)
    assert (await editor.review(lambda r: "b.txt" in files(r)))["approve"] is None

    shop.write("a.txt", "a\nA\n")
    review = await editor.review(lambda r: list(files(r)) == ["a.txt"])
    assert review["label"] == "1 file, +1 -0 since last approved"
    assert review["approve"]
    assert (await editor.command("diff", file="a.txt"))["before"]["text"] == "a\n"
    await editor.command("compare", against="base")
    assert {"a.txt", "b.txt"} <= files(editor.reviews[-1]).keys()
    assert (f"{FOLDER}/tasks.md" in files(editor.reviews[-1])) == has_run


async def test_in_a_monorepo_a_project_without_changes_has_no_review(shop, start):
    test = SKIPPED.replace("@pytest.mark.skip\n", "")
    shop.git("rm", "-q", "rapid.toml")
    on_main(shop, {"api/rapid.toml": CONFIG, "web/rapid.toml": CONFIG, "web/test_a.py": test})
    shop.write_all({"web/test_a.py": SKIPPED, "shared.txt": "both\n"})
    editor = await start(shop, review=True)
    assert list(files(await editor.review(is_read, "web"))) == ["web/test_a.py", "shared.txt"]
    assert (await editor.review(folder="api"))["label"] == "No changes"

    shop.write("api/a.txt", "a\n")
    await editor.review(is_read, "api")
    await editor.sees("web/test_a.py", "weakened")
    await editor.command("comment", "web", file="web/test_a.py", line=4, text="Why?")
    reject(shop.at("web"))
    (comment,) = shop.at("web").rapid("next", "--json").json["action"]["comments"]
    assert (comment["path"], comment["line"]) == ("test_a.py", 4)


async def test_an_untracked_file_beside_committed_work_is_named(shop, start):
    shop.write("a.txt", "a\n")
    shop.commit()
    shop.write("notes.txt", "mine\n")
    review = await (await start(shop, review=True)).review()
    assert list(files(review)) == ["a.txt"]
    assert [row["label"] for row in rows(review, "left_out")] == ["notes.txt"]


async def test_a_bad_request_is_refused_with_its_cause(shop, start):
    shop.write("a.txt", "a\n")
    editor = await start(shop, review=True)
    cases = [
        ("diff", {"file": "cart.py"}, "not among the changed files"),
        ("diff", {}, "file: Field required"),
        ("compare", {"against": "last"}, "no earlier decision"),
        ("comment", {"file": "a.txt", "line": 0, "text": "x"}, "line: Input should be greater"),
        ("comment", {"file": "a.txt", "line": 9, "text": "x"}, "has no line 9"),
        ("comment", {"file": "a.txt", "line": 1, "text": " "}, "Write what should change"),
        ("comment", {"file": "a.txt", "line": 1, "text": "x" * 4001}, "as several comments"),
        ("comment", {"file": "../x", "line": 1, "text": "x"}, "not saved, or git ignores it"),
        ("comment", {"file": editor.uri("../x"), "line": 1, "text": "x"}, "outside the repo"),
        ("editComment", {"id": "none", "text": "x"}, "sent or deleted"),
        ("approve", {}, "There is no command"),
    ]
    for name, fields, cause in cases:
        with pytest.raises(JsonRpcException, match=cause):
            await editor.command(name, **fields)
    assert (await editor.review())["comments"] == []


async def test_a_large_change_is_read_apart_and_none_of_its_code_runs(shop, start, monkeypatch):
    padding = "".join(f"VALUE_{number} = {number}\n" for number in range(5000))
    trap = "open('ran', 'w')\n"
    shop.write_all({"big.py": padding, "pickle.py": trap, "rapid_lsp/__init__.py": trap})
    monkeypatch.chdir(shop.root)
    editor = await start(shop, review=True)
    await editor.review(is_read)
    assert rows(editor.reviews[0], "probe")[0]["label"] == "Reading the change…"

    shop.write("big.py", f"{padding}def pay():\n    raise NotImplementedError\n")
    await editor.sees("big.py", "stub")
    assert not (shop.root / "ran").exists()
