import asyncio
import sys

import psutil
import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from tests.lsp.editor import until
from tests.lsp.samples import CONFIG, DELTA, PROJECT, modifying
from tests.support.project import BIN

APP = "src/app.py"
BAD = 'price = 1\nname = "é 🔑" + oops + more\n'
SLEEPER = "import os, time; open('pid.log', 'w').write(str(os.getpid())); time.sleep(600)"


def with_gate(name, code):
    gate = f"[gates.{name}]\ncommand = ['{sys.executable}', '-S', '-c', \"{code}\"]\n"
    return PROJECT | {"rapid.toml": f"{CONFIG}\n{gate}"}


def is_stale(editor):
    (found,) = editor.shown(APP)
    assert found.message in ("Not that word", "(stale) Not that word")
    return found.message.startswith("(stale)")


async def sleeping_gate(project):
    file = project.root / "pid.log"
    gate = psutil.Process(int(await until(lambda: file.exists() and file.read_text())))
    file.unlink()
    return gate


def has_ended(gate):
    try:
        return gate.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_findings_from_another_front_end_go_stale_and_clear(project, start, client):
    project.write_all(PROJECT | {APP: BAD, DELTA: modifying("Nothing")})
    editor = await start(project, client)
    await editor.status()
    assert editor.shown(APP) == []

    assert project.rapid("check", "--path", APP).code == 1
    (found,) = await editor.sees(APP, "X1")
    assert (found.source, found.severity) == ("rapid: lint", lsp.DiagnosticSeverity.Error)
    assert editor.covered(APP, found.range) == "oops"
    await editor.sees(DELTA, "unknown-requirement")

    editor.open(APP, f"# Unsaved.\n{BAD}")
    await until(lambda: is_stale(editor))
    editor.change(APP, BAD.replace("\n", "\r\n"))
    await until(lambda: not is_stale(editor))
    editor.close(APP)
    project.write(APP, "")
    await until(lambda: is_stale(editor))
    assert editor.shown(APP)[0].severity == lsp.DiagnosticSeverity.Information

    project.rapid("check", "--gate", "lint")
    await editor.sees(APP)


async def test_the_check_command_reports_progress_and_gives_the_json(project, start, client):
    project.write_all(with_gate("tests", "raise SystemExit('It broke.')") | {APP: BAD})
    editor = await start(project, client)
    here = {"directory": str(project.root)}
    status = await editor.status()
    assert {gate["status"] for gate in status["gates"]} == {"not_run"}

    report = await editor.check()
    statuses = {gate["name"]: gate["status"] for gate in report["gates"]}
    assert statuses == {"specs": "passed", "lint": "failed", "tests": "failed"}
    assert not report["passed"]
    assert report["label"] == "lint failed, tests failed"
    ((begin, *reports, end),) = editor.client.progress_reports.values()
    assert (begin.kind, end.kind) == ("begin", "end")
    assert begin.cancellable
    assert "lint: running" in [each.message for each in reports]
    assert reports[-1].percentage == 100

    (failure,) = await editor.sees("rapid.toml", "failed")
    assert editor.covered("rapid.toml", failure.range) == "[gates.tests]"
    assert "It broke." in failure.message
    assert (await editor.lenses("rapid.toml"))[2:4] == [
        (4, "Run lint", "rapid.check", here | {"gate": "lint"}),
        (4, "failed, 1 finding", "rapid.showRun", here),
    ]
    await editor.type("rapid.toml", project.read("rapid.toml") + "# Unsaved.\n")
    assert (await editor.lenses("rapid.toml"))[3][1] == "failed, 1 finding (before your edits)"
    editor.close("rapid.toml")
    project.write(APP, "")
    await editor.status(lambda status: status["gates"][1]["stale"])
    assert (await editor.lenses("rapid.toml"))[3][
        1
    ] == "failed earlier, 1 finding; not on this content"
    assert bool(editor.lens_refreshes) == (client == "visual-studio-code")

    editor.client.progress_reports["mine"] = []
    assert [gate["name"] for gate in (await editor.check("mine", gate="lint"))["gates"]] == ["lint"]
    assert editor.client.progress_reports["mine"][-1].kind == "end"


async def test_a_bad_command_is_an_error_with_its_remedy(project, start):
    project.write_all(PROJECT)
    project.at("../elsewhere").write_all(PROJECT)
    editor = await start(project)
    assert "rapid.server.check" in editor.initialized.capabilities.execute_command_provider.commands
    for options, code, words in [
        ({"gate": "lnit"}, -32803, "rapid.toml has: specs, lint"),
        ({"gate": 3}, -32602, "takes one argument"),
        ({"approve": True}, -32602, "takes one argument"),
        ({"directory": str(project.root.parent / "elsewhere")}, -32602, "not a project of this"),
    ]:
        with pytest.raises(JsonRpcException, match=words) as failure:
            await editor.check(**options)
        assert failure.value.code == code
    with pytest.raises(JsonRpcException, match="no command"):
        await editor.client.workspace_execute_command_async(
            lsp.ExecuteCommandParams("rapid.approve")
        )
    assert editor.messages == []


async def test_cancelling_ends_the_gate_and_typing_goes_on_meanwhile(project, start):
    project.write_all(with_gate("slow", SLEEPER))
    editor = await start(project)

    def cancel_request():
        editor.client.protocol.notify(lsp.CANCEL_REQUEST, lsp.CancelParams("check"))

    def cancel_progress():
        *_, token = editor.client.progress_reports
        editor.client.window_work_done_progress_cancel(lsp.WorkDoneProgressCancelParams(token))

    for cancel in (cancel_request, cancel_progress):
        answer = editor.check(request="check", gate="slow")
        gate = await sleeping_gate(project)
        assert await editor.type(DELTA, modifying("Nothing"))
        cancel()
        with pytest.raises(JsonRpcException) as failure:
            await asyncio.wait_for(answer, 60)
        assert failure.value.code == -32800
        assert has_ended(gate)
    assert [each[-1].kind for each in editor.client.progress_reports.values()] == ["end", "end"]


@pytest.mark.parametrize("ending", ["exit", "end of input", "signal"])
async def test_no_gate_outlives_the_server(project, start, ending):
    project.write_all(with_gate("slow", SLEEPER))
    editor = await start(project)
    answer = editor.check(gate="slow")
    gate = await sleeping_gate(project)
    if ending == "exit":
        await editor.client.shutdown_session()
    elif ending == "signal":
        editor.process.terminate()
    else:
        editor.process.stdin.close()
    assert await asyncio.wait_for(editor.process.wait(), 60) == (0 if ending == "exit" else 1)
    assert has_ended(gate)
    answer.cancel()


@pytest.mark.parametrize("ending", ["terminate", "kill"])
async def test_a_gate_shows_as_running_while_another_process_runs_it(project, start, ending):
    project.write_all(with_gate("slow", SLEEPER) | {".gitignore": "*.log\n"})
    editor = await start(project)
    await editor.status()

    def running(status):
        return [gate["name"] for gate in status["gates"] if gate["running"]]

    command = [BIN / "rapid", "check", "--gate", "slow"]
    check = await asyncio.create_subprocess_exec(*command, cwd=project.root, env=project.env)
    status = await editor.status(running)
    assert running(status) == ["slow"]
    assert status["summary"]["label"].endswith("running: slow")

    await sleeping_gate(project)
    getattr(check, ending)()
    await check.wait()
    await editor.status(lambda status: not running(status))


async def test_a_cancelled_token_can_be_used_again(project, start):
    project.write_all(with_gate("slow", SLEEPER))
    editor = await start(project)
    editor.client.progress_reports["mine"] = []
    answer = editor.check("mine", gate="slow")
    await sleeping_gate(project)
    editor.client.window_work_done_progress_cancel(lsp.WorkDoneProgressCancelParams("mine"))
    with pytest.raises(JsonRpcException):
        await asyncio.wait_for(answer, 60)
    assert (await editor.check("mine", gate="lint"))["passed"]


@pytest.mark.parametrize("ignored", ["src/", "app.py"])
async def test_a_finding_in_a_file_that_git_ignores_goes_stale(project, start, ignored):
    project.write_all(PROJECT | {APP: BAD, ".gitignore": ignored})
    project.rapid("check")
    editor = await start(project)
    await editor.sees(APP, "X1")
    for text, stale in [(f"{BAD}\n", True), (BAD, False)] * 2:
        await asyncio.sleep(0.3)  # For the readings at start-up to end.
        project.write(APP, text)
        await until(lambda stale=stale: is_stale(editor) == stale)


async def test_a_finding_in_a_linked_file_goes_stale_as_it_is_typed_in(project, start):
    project.write_all(PROJECT | {"shared.py": BAD})
    (project.root / APP).unlink()
    (project.root / APP).symlink_to("../shared.py")
    project.rapid("check")
    editor = await start(project)
    editor.open(APP)
    await editor.sees(APP, "X1")
    editor.change(APP, f"# Unsaved.\n{BAD}")
    await until(lambda: is_stale(editor))
