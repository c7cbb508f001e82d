"""The five tools, through the real client, on both generations of the protocol."""

import jsonschema
import mcp
import pytest

from rapid_mcp.bounds import MOST_CHARACTERS, compact
from tests.support.mcp import MODES, connect
from tests.support.person import approve


def everything_in(folder):
    """Each path, with what would show a write or a file that came and went."""
    return {p: (s.st_size, s.st_ctime_ns) for p in folder.rglob("*") for s in [p.lstat()]}


async def test_it_offers_five_tools_and_no_decision(running, mode):
    async with connect(running, mode) as session:
        client = session.client
        assert client.protocol_version == MODES[mode]
        assert "Call `next`" in client.instructions and len(client.instructions) < 4096
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["status", "next", "check", "task", "attach"]
        for name, tool in tools.items():
            hints = tool.annotations
            assert hints.read_only_hint is (name in ("status", "next", "task"))
            assert not hints.destructive_hint
            assert not hints.open_world_hint
            assert tool.meta["anthropic/alwaysLoad"]
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            assert tool.input_schema["additionalProperties"] is False
            assert "`approve`" in await session.error(name, approve=True)

        with pytest.raises(mcp.MCPError, match="Unknown tool: approve") as refusal:
            await client.call_tool("approve", {})
        assert refusal.value.code == -32602
        assert "`gate`" in await session.error("check", gate="lint")
        assert "`signoff`" in await session.error("check", signoff="no")
        assert "`directory`" in await session.error("next", directory="a\0b")
        assert "`file`" in await session.error("attach")
        assert "lint" in await session.error("check", gates=["lnt"])
        assert "9.9" in await session.error("task", id="9.9")
        assert (await session.call("check", profile=None, gates=None))["passed"]


async def test_results_are_the_command_lines_and_carry_the_next_step(running, mode):
    approve(running, "spec")
    running.write("app.txt", "good\nbad\n")
    here = {"directory": str(running.root)}
    async with connect(running, mode) as session:
        report = await session.call("check")
        expected = running.rapid("next", "--json").json
        step = {"next": expected["action"]}
        assert not report["passed"]
        assert report["gates"][0]["findings"] == [
            running.rapid("check", "--json").json["gates"][0]["findings"][0]
        ]
        assert report["next"] == expected["action"]
        assert expected["action"]["kind"] == "implement_task"
        assert await session.call("next") == here | expected
        assert await session.call("status") == here | running.rapid("status", "--json").json
        task = running.rapid("task", "1.2", "--json").json
        assert await session.call("task", id="1.2") == here | task | step

        running.write("app.txt", "good\n")
        for task_id in ("1.1", "1.2"):
            assert running.rapid("task", "done", task_id).code == 0
        assert (await session.call("next"))["action"]["kind"] == "signoff"
        assert (await session.call("check", signoff=True))["next"]["approval"] == "final"


async def test_status_next_and_task_write_nothing(running, tmp_path):
    running.write("untracked.txt", "new\n")
    before = everything_in(tmp_path)
    async with connect(running) as session:
        for tool in ("status", "next", "task"):
            await session.call(tool)
    assert everything_in(tmp_path) == before


async def test_attach_takes_only_files_inside_the_project(running, tmp_path):
    running.write("shots/förm.txt", "a form\n")
    (tmp_path / "secret.txt").write_text("secret\n")
    (running.root / "link.txt").symlink_to(tmp_path / "secret.txt")
    files = running.git("status", "--porcelain")
    async with connect(running) as session:
        for outside in ("../secret.txt", str(tmp_path / "secret.txt"), "link.txt"):
            assert "project" in await session.error("attach", file=outside)
        await session.error("attach", file="missing.txt")
        attached = await session.call("attach", file="shots/förm.txt", task="1.1", note="It shows")
        assert attached["next"]["kind"] == "await_approval"
        assert "It shows" in compact(await session.call("task", id="1.1"))
    assert "secret" not in running.rapid("log").out
    assert running.git("status", "--porcelain") == files


async def test_a_flood_of_findings_is_bounded_and_counted(governed):
    governed.write("app.txt", "bad\n" * 900)
    async with connect(governed) as session:
        report = await session.call("check")
    assert len(compact(report)) <= MOST_CHARACTERS
    assert [gate["status"] for gate in report["gates"]] == ["failed", "passed"]
    assert len(report["gates"][0]["findings"]) + report["omitted"]["gates.findings"] == 900


async def test_it_warns_until_a_hook_has_fired(governed):
    async with connect(governed, env={"CLAUDE_CODE_SESSION_ID": "one"}) as session:
        for tool in ("status", "next"):
            assert "No Rapid hook has fired" in (await session.call(tool))["warning"]
        start = '{"hook_event_name": "SessionStart", "session_id": "one"}'
        governed.rapid("hook", "claude-code", "--event-stdin", stdin=start)
        assert "warning" not in await session.call("next")


async def test_a_bad_configuration_is_an_error_until_it_is_mended(governed):
    good = governed.read("rapid.toml")
    governed.write("rapid.toml", "[gates.lint]\ncomand = 'x'\n")
    async with connect(governed) as session:
        assert "comand" in await session.error("check")
        governed.write("rapid.toml", good)
        assert (await session.call("check"))["passed"]
