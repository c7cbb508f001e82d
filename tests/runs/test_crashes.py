"""Being killed at any moment loses nothing that was acknowledged, and leaves no half of a file.

RAPID_KILLS sets how many kills each test makes.
"""

import os
import random
import subprocess
import sys
import time

from rapid_core.ledger.streams import Ledger
from rapid_core.runs.receipts.receipt import parse_receipt
from tests.runs.shop import CHANGE, FOLDER
from tests.support.person import approve

KILLS = int(os.environ.get("RAPID_KILLS", 8))
# Start-up would take most of the time at which a kill can land, so each victim loops once loaded.
APPENDING = """
from rapid_core.ledger.streams import Ledger
ledger = Ledger(Path("ledger").absolute())
while True:
    print(ledger.append("s", "counted", {"padding": "x" * 5000}).hash, flush=True)
"""
TICKING = """
import anyio
from rapid_core.api.check import complete_tasks
from rapid_core.api.status import status
from rapid_core.workspace.project import find_project
project = find_project(Path())
tasks = [task["id"] for task in status(project)["tasks"] if not task["done"]]
for task in tasks:
    assert anyio.run(complete_tasks, project, [task]).done
    print(task, flush=True)
"""
FINISHING = f"""
from rapid_core.api.finish import finish
from rapid_core.api.start import start
from rapid_core.workspace.project import find_project
project = find_project(Path())
while True:
    start(project, "{CHANGE}", None, None)
    print(finish(project)["verdict"], flush=True)
"""


def acknowledged_before_kills(project, script, window):
    """For each kill, what the victim had reported as done."""
    moments = random.Random(0)
    argv = [sys.executable, "-c", f"from pathlib import Path\n{script}"]
    for _ in range(KILLS):
        with subprocess.Popen(
            argv, cwd=project.root, env=project.env, stdout=subprocess.PIPE
        ) as victim:
            first = victim.stdout.readline()
            time.sleep(moments.uniform(0, window))
            victim.kill()
            output = first + victim.stdout.read()
        assert victim.returncode == -9
        yield output.decode().split()


def test_kills_during_ledger_writes(folder):
    ledger = Ledger(folder.root / "ledger")
    for hashes in acknowledged_before_kills(folder, APPENDING, 0.02):
        assert set(hashes) <= {record.hash for record in ledger.read("s")}
    assert ledger.verify() == len(ledger.read("s")) > 0


def test_kills_during_task_done(shop):
    tasks = "".join(f"- [ ] 1.{number} Step {number}\n" for number in range(1, 20 * KILLS))
    shop.write("rapid.toml", '[gates.quick]\ncommand = "true"\n')
    shop.propose("--mode", "chore").write(f"{FOLDER}/tasks.md", tasks)
    for ticked in acknowledged_before_kills(shop, TICKING, 0.05):
        text, log = shop.read(f"{FOLDER}/tasks.md"), shop.ok("log").out
        assert text.replace("[x]", "[ ]") == tasks
        assert all(f"[x] {task} " in text and f"Task {task} done" in log for task in ticked)


def test_kills_during_finish(shop):
    approve(shop.up_to_final())
    finished = 0
    for verdicts in acknowledged_before_kills(shop, FINISHING, 0.08):
        finished += len(verdicts)
        for receipt in (shop.root / ".rapid/receipts").glob("*.json"):
            assert parse_receipt(receipt.read_bytes()).verdict == "PASS"
        assert shop.step in ("finish", "done")
    events = shop.ok("log", "--json").json["events"]
    assert sum(event["kind"] == "finished" for event in events) >= finished > 0
