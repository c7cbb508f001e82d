import asyncio
import os

from lsprotocol import types as lsp

from tests.lsp.editor import until
from tests.lsp.samples import CONFIG, DELTA, LOGIN, PROJECT, PROPOSAL, SPECS, TASKS, modifying
from tests.runs.shop import SPEC_FILE, Shop
from tests.support.person import approve


def next_is(kind, approval=None):
    return lambda status: (
        status["next"] and (status["next"]["kind"], status["next"]["approval"]) == (kind, approval)
    )


def begin_run(project):
    project.write_all(PROJECT)
    project.commit()
    project.git("switch", "-qc", "work/2fa")
    assert project.rapid("start", "add-2fa").code == 0


async def test_the_status_follows_a_run_driven_from_outside(project, start, client):
    project.write_all(PROJECT)
    project.commit()
    editor = await start(project, client)
    here = {"directory": str(project.root)}
    assert await editor.status() == project.rapid("status", "--json").json | here | {"error": None}

    project.git("switch", "-qc", "work/2fa")
    project.rapid("start", "add-2fa")
    await editor.status(next_is("await_approval", "spec"))
    waiting = (1, "Waiting for you: approve spec", "rapid.approve", here | {"approval": "spec"})
    assert await editor.lenses(PROPOSAL) == [waiting]
    assert await editor.lenses(TASKS) == [
        (1, "1 of 2 tasks done", "rapid.showRun", here),
        (4, "Next task", "rapid.showRun", here),
        (4, "Run checks", "rapid.check", here),
        waiting,
    ]

    approve(project)
    await editor.status(next_is("implement_task"))
    assert "approved by tester@" in (await editor.lenses(DELTA))[0][1]
    await editor.type(DELTA, modifying("Logout"))
    assert (await editor.lenses(DELTA))[0][1] == "Spec approval: lapses when you save"

    project.replace(TASKS, "[ ]", "[x]")
    await editor.status(next_is("signoff"))
    assert (1, "Run sign-off", "rapid.check", here | {"signoff": True}) in await editor.lenses(
        TASKS
    )


async def test_edits_commits_and_branch_switches_are_noticed(project, start):
    begin_run(project)
    approve(project)
    project.replace(TASKS, "[ ]", "[x]")
    editor = await start(project)
    assert (await editor.check(signoff=True))["passed"]
    signed_off = next_is("await_approval", "final")
    await editor.status(signed_off)

    project.write("src/new/deep/module.py", "x = 1\n")
    await editor.status(next_is("signoff"))
    assert (await editor.check(signoff=True))["passed"]
    await editor.status(signed_off)
    approve(project)
    await editor.status(next_is("finish"))

    project.write("src/new/deep/module.py", "x = 2\n")
    status = await editor.status(next_is("signoff"))
    assert [each["state"] for each in status["approvals"]] == ["approved", "lapsed"]
    project.write("src/new/deep/module.py", "x = 1\n")
    await editor.status(next_is("finish"))

    project.commit()
    # A merge that changes no file, but moves the run's base.
    base = project.git("commit-tree", "-p", "main", "-m", "Elsewhere", "main^{tree}")
    project.git("update-ref", "refs/heads/main", base)
    merge = project.git("commit-tree", "-p", "HEAD", "-p", base, "-m", "Merge", "HEAD^{tree}")
    project.git("update-ref", "refs/heads/work/2fa", merge)
    await editor.status(lambda status: status["run"]["base"] == base)
    project.git("switch", "-qc", "other")
    await editor.status(lambda status: status["run"] is None)
    project.git("switch", "-q", "work/2fa")
    await editor.status(next_is("finish"))


async def test_a_broken_config_or_ledger_is_a_message_and_specs_go_on(project, start, client):
    begin_run(project)
    project.write("rapid.toml", CONFIG.replace("uses", "usess"))
    editor = await start(project, client)
    status = await editor.status()
    assert "rapid.toml:" in status.pop("error")
    summary = status.pop("summary")
    assert summary == {"label": "status unavailable", "tone": "bad", "tasks": "", "failing": ""}
    empty = {"run": None, "next": None, "tasks": [], "gates": [], "approvals": []}
    assert status == empty | {"directory": str(project.root)}
    await until(lambda: editor.messages and "config" in editor.codes("rapid.toml"))
    assert await editor.type(DELTA, modifying("Nothing"))

    project.write("rapid.toml", CONFIG)
    await editor.status(lambda status: status["run"])
    await editor.sees("rapid.toml")

    project.write(".git/rapid/ledger/events.sqlite", "not a database" * 100)
    await editor.status(lambda status: "damaged" in (status["error"] or ""))
    assert await editor.type(DELTA, modifying(LOGIN)) == []
    assert (await editor.lenses(TASKS))[0][1] == "1 of 2 tasks done"
    assert "rapid.toml" in editor.messages[0]
    assert "damaged" in editor.messages[1]
    assert len(editor.messages) == 2

    (project.root / ".git/rapid/ledger").rename(project.root / ".git/rapid/damaged")
    await editor.status(next_is("start"))


async def test_the_server_writes_nothing_and_does_not_wake_itself(project, start):
    """A git that keeps a log shows each time that the server looks at the project."""
    begin_run(project)
    project.rapid("check")
    log, real = project.root.parent / "git.log", project.run("which", "git").out.strip()
    spy = project.at("../spy").write("git", f'#!/bin/sh\necho >> "{log}"\nexec "{real}" "$@"\n')
    spy.chmod(0o755)
    project.env["PATH"] = f"{spy.parent}{os.pathsep}{project.env['PATH']}"
    project.write_all({"node_modules/a/index.js": "", "debug.log": ""})

    def files():
        return {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}

    async def quiet_second():
        before = log.stat().st_size
        for number in range(10):
            project.write_all({"node_modules/a/index.js": str(number), "debug.log": str(number)})
            await asyncio.sleep(0.1)
        return log.stat().st_size == before

    before = files()
    editor = await start(project)
    await editor.type(DELTA)
    await editor.status()
    assert files() == before
    for _ in range(30):
        if await quiet_second():
            break
    else:
        raise AssertionError("The server never came to rest.")
    assert len(editor.statuses) == 1


async def test_projects_come_and_go(folder, start):
    api, specs_only = folder.at("one/apps/api"), folder.at("one/notes")
    api.write_all(PROJECT)
    specs_only.write_all(SPECS | {DELTA: modifying("Nothing")})
    folder.at("one/node_modules/package").write_all(PROJECT)
    folder.at("two").write_all(PROJECT | {DELTA: modifying("Nothing")})
    editor = await start(folder, folders=["one"])
    assert "git init" in (await editor.status(folder="one/apps/api"))["next"]["instructions"]
    await editor.sees(f"one/notes/{DELTA}", "unknown-requirement")
    assert await editor.lenses(f"one/notes/{TASKS}") == []

    api.git("init", "-q")
    await editor.status(lambda s: "git init" not in s["next"]["instructions"], "one/apps/api")
    folder.at("one/apps/web").write_all(PROJECT)
    await editor.status(folder="one/apps/web")
    (folder.root / "one/apps").rename(folder.root / "gone")
    for name in ("one/apps/api", "one/apps/web"):
        assert await editor.status(lambda status: "removed" in status, name) == {
            "directory": str(folder.root / name),
            "removed": True,
        }

    # A folder below a project's root serves that project.
    event = lsp.WorkspaceFoldersChangeEvent(editor.folders(["two/src"]), editor.folders(["one"]))
    editor.client.workspace_did_change_workspace_folders(lsp.DidChangeWorkspaceFoldersParams(event))
    await editor.status(folder="two")
    await editor.sees(f"two/{DELTA}", "unknown-requirement")
    await editor.sees(f"one/notes/{DELTA}")
    served = {os.path.relpath(status["directory"], folder.root) for status in editor.statuses}
    assert served == {"one/apps/api", "one/apps/web", "two"}


async def test_a_file_opened_with_no_workspace_brings_its_project(project, start):
    project.write_all(PROJECT)
    editor = await start(project, folders=[])
    assert await editor.type(DELTA, modifying("Nothing"))
    await editor.status()
    editor.close(DELTA)
    await editor.status(lambda status: "removed" in status)
    await editor.sees(DELTA)


async def test_a_workspace_behind_a_link_keeps_its_spelling(project, start):
    project.write_all(PROJECT | {DELTA: modifying("Nothing")})
    (project.root.parent / "link #1 é").symlink_to(project.root)
    editor = await start(project.at("../link #1 é"))
    await editor.sees(DELTA, "unknown-requirement")
    assert (await editor.status())["directory"] == str(project.root)
    assert await editor.type(DELTA, modifying(LOGIN)) == []
    assert list(editor.diagnostics) == [editor.uri(DELTA)]


async def test_a_linked_worktree_follows_the_shared_ledger(project, start):
    project.write_all(PROJECT)
    project.commit()
    project.git("worktree", "add", "-q", "../linked")
    linked = project.at(project.root.parent / "linked")
    editor = await start(linked)
    await editor.status(next_is("start"))
    linked.rapid("start", "add-2fa")
    await editor.status(next_is("await_approval", "spec"))


async def test_a_failure_of_other_content_is_not_called_failing(project, start):
    shop = Shop(project.root, project.env).lay_out()
    shop.git("switch", "-qc", "broken")
    shop.write_all({"rates.py": "import os\n", SPEC_FILE: "# No purpose\n"})
    shop.commit()
    shop.rapid("check")
    editor = await start(shop)
    await editor.status(lambda s: s["summary"]["failing"] == "failing: lint, specs")

    shop.git("switch", "-q", "main")
    status = await editor.status(lambda s: not s["summary"]["failing"])
    assert status["summary"]["label"] == "no run · failed earlier: lint, specs"
    assert status["summary"]["tone"] == "neutral"
    assert {(gate["tone"], gate["blocks"]) for gate in status["gates"]} == {("outdated", False)}
