"""The guard as Claude Code runs it: through the installed script, as a real process."""

import json

from tests.support.claude import APPROVED_SPEC, CHANGE_FILES, SPECS, Session, captured, is_silent
from tests.support.guard import AUTH
from tests.support.person import approve, decide

FILES = {"rapid.toml": SPECS, AUTH: APPROVED_SPEC, **CHANGE_FILES}
SCRIPT = ".claude/hooks/rapid-openspec-guard"


def install(project, *flags):
    assert project.rapid("integrate", "claude-code", *flags).code == 0


def guarded(project):
    project.write_all(FILES)
    install(project, "--guard-approved-specs")
    project.commit()
    return Session(project)


def before(command):
    return captured("PreToolUse-Bash", tool_input={"command": command}, tool_use_id="one")


def after(command):
    fields = {"tool_input": {"command": command}, "tool_use_id": "one", "duration_ms": 600_000}
    return captured("PostToolUseFailure-Bash", **fields)


def run(session, command):
    """The results of the hooks after a command that none of them objected to."""
    assert all(map(is_silent, session.fire(before(command))))
    session.project.run("sh", "-c", command)
    return [result for result in session.fire(after(command)) if result.code or result.text]


def decisions(session, command):
    replies = (result.json for result in session.fire(before(command)) if result.out)
    return [reply["hookSpecificOutput"]["permissionDecision"] for reply in replies]


def test_a_scripts_write_holds_the_run_until_a_person_decides(project):
    project.write("edit.sh", f"sed -i.bak s/right/correct/ {AUTH}; rm {AUTH}.bak; exit 3")
    session = guarded(project)
    project.rapid("start", "add-logout")

    def awaited():
        return project.rapid("next", "--json").json["action"]["approval"]

    (report,) = run(session, "sh edit.sh")
    assert report.code == 2
    assert AUTH in report.err
    assert AUTH in report.json["systemMessage"]
    assert (awaited(), project.rapid("finish").code) == ("protected", 1)
    assert decide(project, "restore")[0] == 0
    assert (project.read(AUTH), awaited()) == (APPROVED_SPEC, "spec")

    run(session, "sh edit.sh")
    assert AUTH in approve(project, "protected")
    assert "correct password" in project.read(AUTH)
    assert awaited() == "spec"


def test_it_is_installed_kept_and_removed_for_a_project_in_a_subfolder(project):
    api, web, session = project.at("apps/api"), project.at("apps/web"), Session(project)
    for each in (api, web):
        each.write_all(FILES)
        install(each)
    assert decisions(session, f"rm apps/api/{AUTH}") == []

    install(api, "--guard-approved-specs")
    install(api)
    assert decisions(session, f"rm apps/web/{AUTH}") == []
    assert decisions(session, "rm -r apps") == ["deny"]
    assert decisions(session, f"chmod -x {SCRIPT}-apps-api") == ["deny"]
    denial = session.one(before(f"cd apps/api; rm {AUTH}")).out
    assert "apps/api/openspec/changes/add-logout/specs/auth/spec.md" in denial
    project.write("edit.sh", f"echo x | tee -a apps/*/{AUTH} {SCRIPT}-apps-api")
    (report,) = run(session, "sh edit.sh")
    assert f"  {SCRIPT}-apps-api (modified)\n  apps/api/{AUTH} (modified)\nNothing" in report.err
    assert decide(api, "restore")[0] == 0
    assert api.read(AUTH) == APPROVED_SPEC

    install(api, "--no-guard-approved-specs")
    assert decisions(session, f"rm apps/api/{AUTH}") == []
    assert sorted(file.name for file in (project.root / ".claude/hooks").iterdir()) == [
        ".gitattributes",
        "rapid-edit-write-apps-api",
        "rapid-edit-write-apps-web",
    ]


def test_a_missing_rapid_lets_the_call_through(project):
    session = guarded(project)
    session.env = {"PATH": "/nowhere"}
    assert is_silent(session.one(before(f"rm {AUTH}")))
    assert "not on PATH" in session.start().json["systemMessage"]


def test_a_guard_that_cannot_keep_its_state_says_so_and_still_denies(project):
    session = guarded(project)
    project.write(".git/rapid/guard", "in the way")
    result = session.one(before("ls"))
    assert result.code == 1
    assert result.out == ""
    assert ".git/rapid/guard" in result.err
    assert decisions(session, f"rm {AUTH}") == ["deny"]


def test_an_endless_pipeline_is_answered_under_a_memory_cap(project):
    session = guarded(project)
    payload = json.dumps(before("a|" * 400_000) | {"cwd": str(project.root)})
    assert is_silent(session.launch(f"ulimit -v 300000; {SCRIPT}", payload))


def test_each_limit_is_refused_under_a_memory_cap(project):
    session = guarded(project)
    for command, limit in [
        ("x" * 70_000_000, "64 MB"),
        ("x" * 2**21, "1 MB"),
        ("(" * 10**6, "200"),
    ]:
        payload = json.dumps(before(command) | {"cwd": str(project.root)})
        answer = session.launch(f"ulimit -v 600000; {SCRIPT}", payload).json["hookSpecificOutput"]
        assert answer["permissionDecision"] == "deny"
        assert limit in answer["permissionDecisionReason"]
