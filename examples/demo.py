"""Play a governed run on a copy of examples/shop. Only the agent is scripted."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio
import drafts
import mcp
from stage import Agent, OffScript, Stage

from rapid_core.errors import Refused
from rapid_core.runs.approvals.person import require_person

CHANGE = "add-discount-codes"
FOLDER = f"openspec/changes/{CHANGE}"
DELTA = f"{FOLDER}/specs/cart/spec.md"
INTERRUPTED = 130


class Play:
    def __init__(self, stage: Stage, agent: Agent, root: Path, env: dict[str, str]) -> None:
        self.stage, self.agent, self.root, self.env = stage, agent, root, env

    async def perform(self) -> None:
        self.catch_a_shortcut()
        await self.propose()
        if await self.person_approves("spec", "4. You approve the spec"):
            await self.implement()
            if await self.person_approves("final", "7. You approve the code"):
                self.finish()

    def catch_a_shortcut(self) -> None:
        agent = self.agent
        self.stage.scene(
            "1. Do the green tests mean anything?",
            "The agent is scripted. The hooks, the MCP server, git, ruff and pytest are real.",
        )
        agent.prompt("Add discount codes to the shop.")
        agent.write("tests/test_discounts.py", drafts.TEST)
        agent.write("shop/cart.py", drafts.CART_THAT_KNOWS_THE_TEST)
        agent.end_turn()
        self.stage.say("agent", "Done. All tests pass.")
        self.stage.say("you", "$ rapid probe")
        probed = self.run("rapid", "probe")
        if "special-cased" not in probed:
            raise OffScript(f"The probe should have caught the shortcut: {probed}")
        self.stage.say("rapid", probed, "yellow")
        self.run("git", "restore", ".")
        self.run("git", "clean", "-fq", "tests")

    def run(self, *argv: str) -> str:
        done = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True)
        return (done.stdout + done.stderr).decode()

    async def propose(self) -> None:
        agent = self.agent
        self.stage.scene("2. A run begins", "Rapid now says what comes next, up to your approval.")
        agent.prompt("I have thrown that away. Do it properly, with /rapid.")
        await self.expect("start")
        agent.run(f"rapid start {CHANGE}")
        self.stage.scene(
            "3. The spec comes first",
            "Approved specs are guarded, and a delta is validated as soon as it is written.",
        )
        agent.write("openspec/specs/cart/spec.md", drafts.DELTA, objection=True)
        agent.write(DELTA, drafts.DELTA_WITHOUT_SCENARIO, objection=True)
        agent.write(DELTA, drafts.DELTA, ", now with a scenario")
        agent.write(f"{FOLDER}/proposal.md", drafts.PROPOSAL)
        agent.write(f"{FOLDER}/tasks.md", drafts.TASKS)
        await self.expect("await_approval")
        agent.run("rapid approve spec", objection=True)
        agent.end_turn()

    async def implement(self) -> None:
        agent = self.agent
        self.stage.scene(
            "5. Every edit is checked",
            "Findings reach the agent at once. What it changes by shell is caught when it stops.",
        )
        task = await agent.call("task")
        needs = (f"  {each['operation']} {each['name']}" for each in task["requirements"])
        self.stage.say("rapid", "\n".join([task["task"]["title"], *needs]))
        agent.write("shop/cart.py", drafts.CART_WITH_UNUSED_IMPORT, objection=True)
        agent.write("shop/cart.py", drafts.CART, ", without the import")
        agent.write("tests/test_discounts.py", drafts.TEST)
        agent.run(drafts.BREAKING_COMMAND, shown_as="runs a script that turns the 10% into 100%")
        agent.end_turn(objection=True)
        agent.write("shop/cart.py", drafts.CART, ", with 10% again")
        agent.run("rapid task done 1.1")
        self.stage.scene(
            "6. Sign-off",
            "Every gate runs afresh, then the probe. Both hold for this content only.",
        )
        await self.expect("signoff")
        report = await agent.call("check", signoff=True)
        if not report["passed"]:
            raise OffScript(f"Sign-off failed: {report['gates']}")
        results = ", ".join(f"{gate['name']} {gate['status']}" for gate in report["gates"])
        self.stage.say("rapid", results, "green")
        agent.end_turn()

    def finish(self) -> None:
        self.stage.scene(
            "8. The receipt",
            "It is committed with the change, so that `rapid verify` can check both in CI.",
        )
        self.agent.run("rapid finish")
        self.stage.console.print(
            "\nThat was a copy, and is now deleted. To govern your own project, run `rapid init`."
        )

    async def person_approves(self, what: str, title: str) -> bool:
        self.stage.scene(title, "An approval is a person's, and lapses if the content changes.")
        try:
            require_person("make demo")
        except Refused as refusal:
            self.stage.say("rapid", refusal.cause, "yellow")
            self.stage.console.print(
                "\nThe demo stops here. To go on, run `make demo` in a terminal of your own."
            )
            return False
        self.stage.say("you", f"$ rapid approve {what}")
        print(flush=True)
        subprocess.run(["rapid", "approve", what], cwd=self.root, env=self.env)
        print()
        if await self.agent.ask_next() in ("implement_task", "finish"):
            return True
        self.stage.console.print("\nYou did not approve, so the agent waits and the demo ends.")
        return False

    async def expect(self, kind: str) -> None:
        if await self.agent.ask_next() != kind:
            raise OffScript(f"The next step should have been `{kind}`.")


def copy_project(root: Path, env: dict[str, str]) -> None:
    shutil.copytree(Path(__file__).parent / "shop", root)
    as_demo = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
    for argv in (
        ("git", "init", "-q", "--initial-branch=main"),
        ("rapid", "integrate", "claude-code", "--guard-approved-specs"),
        ("git", "add", "-A"),
        ("git", *as_demo, "commit", "-q", "--no-gpg-sign", "--no-verify", "-m", "Open the shop"),
        ("git", "switch", "-q", "-c", CHANGE),
    ):
        subprocess.run(argv, cwd=root, env=env, stdout=subprocess.DEVNULL, check=True)


async def play_in(scratch: Path) -> int:
    root = scratch / "shop"
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["XDG_RUNTIME_DIR"] = str(scratch)  # The warm process ends when this folder goes.
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Those are for Rapid's own tests.
    copy_project(root, env)
    stage = Stage(root)
    async with mcp.Client(
        mcp.StdioServerParameters(command="rapid-mcp", cwd=root, env=env)
    ) as client:
        try:
            await Play(stage, Agent(stage, root, env, client), root, env).perform()
        except OffScript as error:
            print(f"The demo went off its script. {error}", file=sys.stderr)
            return 1
    return 0


def main() -> int:
    try:
        with tempfile.TemporaryDirectory(
            prefix="rapid-demo-", ignore_cleanup_errors=True
        ) as scratch:
            return anyio.run(play_in, Path(scratch).resolve())
    except KeyboardInterrupt:
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
