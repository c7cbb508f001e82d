"""Whole screens, as a person sees them. RAPID_UPDATE_SCREENS=1 writes the expected ones again."""

import os
import re
from pathlib import Path

from tests.runs.shop import CONFIG, PYTEST_GATE
from tests.support.person import Terminal, approve, decide

SCREENS = Path(__file__).parent / "fixtures/screens"


def expect(name, screen):
    screen = re.sub(r"from [0-9a-f]{9}", "from COMMIT", screen)
    screen = re.sub(r"-\d{8}-[0-9a-f]{8}", "-ID", screen)
    screen = "".join(f"{line.rstrip()}\n" for line in screen.splitlines()[:-1])
    if os.environ.get("RAPID_UPDATE_SCREENS"):
        (SCREENS / f"{name}.txt").write_text(screen, "utf-8")
    assert screen == (SCREENS / f"{name}.txt").read_text("utf-8")


def status(shop):
    return decide(shop, "status")[1]


def test_the_screens_of_a_run(shop):
    tests = "def test_one():\n    assert True\n\n\ndef test_two():\n    assert True\n"
    shop.write_all({"rapid.toml": CONFIG + PYTEST_GATE, "test_cart.py": tests})
    shop.commit()
    shop.git("branch", "-f", "main")
    expect("status-without-a-run", status(shop))

    shop.propose()
    shop.ok("check")
    expect("approve-spec", approve(shop))

    shop.implement().replace("test_cart.py", "\n\n\ndef test_two():\n    assert True", "")
    shop.write("rates.py", "import os\n")
    shop.rapid("check", "--signoff")
    expect("status-after-a-failed-signoff", status(shop))
    expect("approve-waiver", approve(shop, "--waive", "lint", "--reason", "Needed next week"))
    expect("status-waiting", status(shop))
    expect("approve-final", approve(shop))

    shop.write("rates.py", "TAX = 0.2\n")
    expect("status-after-an-edit", status(shop))
    shop.ok("check", "--signoff")
    expect("approve-final-again", approve(shop))
    shop.ok("finish")
    expect("status-finished", status(shop))


def test_the_flags_are_in_sight_at_the_prompt_and_the_diff_is_coloured(shop):
    shop.write_all(
        {f"module_{n}.py": "def pay():\n    raise NotImplementedError\n" for n in range(9)}
    )
    shop.replace("cart.py", "RATE_3 = 3", "RATE_3 = 33")
    with Terminal(shop, "rapid", "approve", "diff", rows=18) as terminal:
        for answer in ("d", ""):
            terminal.wait_for("to confirm > ")
            in_sight = terminal.text.split("\n")[-10:]
            assert in_sight[0] == "9 flags:"
            assert in_sight[1].startswith("  ! module_0.py:")
            assert in_sight[7] == "  and 3 more; `d` shows them"
            terminal.type(answer)
        assert b"\x1b[31m  - RATE_3 = 3\x1b[0m\r\n\x1b[32m  + RATE_3 = 33\x1b[0m" in terminal.raw
