import contextlib
import json
import os

from hypothesis import given
from hypothesis import strategies as st

from rapid_core.agents import json_file
from rapid_core.agents.claude_code.protocol import read_event
from rapid_core.agents.payloads import read_fields
from rapid_core.agents.registry import DEFAULT_AGENT, hooks_warning
from rapid_core.hooks.events import Reply, UnreadableEvent
from rapid_core.hooks.feedback import MOST_CHARACTERS, FeedbackSection, compose
from rapid_core.hooks.memory import AgentMemory, recall, remember
from rapid_core.hooks.sessions import MOST_SESSIONS, AgentSession
from rapid_core.workspace.json_style import JsonStyle
from rapid_core.workspace.project import find_project
from tests.support.claude import PAYLOADS, captured, started

TEXT = st.text(st.characters(exclude_categories=()), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(2) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from('abé"'), inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from("abcd"), VALUES)
EVENTS = sorted(path.stem for path in PAYLOADS.glob("*.json") if path.stem != "statusLine")


def read(name, **fields):
    return read_event(read_fields(json.dumps(captured(name, **fields)).encode()), {})


def test_the_fields_of_captured_payloads():
    assert str(read("PostToolUse-Write-relative-path").files[0]) == "/project/rel.py"
    assert str(read("PostToolUse-NotebookEdit").files[0]) == "/project/n.ipynb"
    assert read("PostToolUse-Bash-background").shell.background
    assert not read("PostToolUse-Bash").shell.background
    assert read("PreToolUse-Skill").skill == "opsx:archive"
    assert read("Stop-active").blocked_before
    assert read("Stop-subagent-running").others_working
    assert not read(
        "Stop", background_tasks=[{"type": "shell", "status": "running"}]
    ).others_working


def test_half_an_emoji_in_a_field_that_is_not_needed():
    assert read("Stop", last_assistant_message="cut \ud83d").kind == "turn_end"


@given(st.sampled_from(EVENTS), st.data())
def test_a_payload_with_any_value_anywhere_is_read_or_refused(name, data):
    payload = captured(name)
    target = data.draw(st.sampled_from([payload, payload.get("tool_input") or payload]))
    target[data.draw(st.sampled_from(sorted(target)))] = data.draw(VALUES | TEXT)
    with contextlib.suppress(UnreadableEvent):
        event = read_event(payload, {})
        for path in (event.cwd, *event.files) if event else ():
            assert os.path.isabs(os.path.realpath(path))


@given(OBJECTS, OBJECTS, st.sampled_from([None, 0, 2, "\t"]))
def test_a_rewritten_file_holds_the_new_value(old, new, indent):
    content = json.dumps(old, indent=indent, ensure_ascii=False).encode()
    for style in (JsonStyle(), JsonStyle(width=20, is_enforced=True)):
        assert json.loads(json_file.rewrite(content, new, style)) == new
    assert json_file.rewrite(content, old, JsonStyle()) == content


@given(OBJECTS, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_adding_a_key_and_taking_it_out_restores_the_bytes(old, value, indent):
    content = json.dumps(old, indent=indent).encode()
    added = json_file.rewrite(content, old | {"z": value}, JsonStyle())
    assert json_file.rewrite(added, old, JsonStyle()) == content


LONG = st.builds(lambda text, times: text * times, TEXT, st.sampled_from([1, 50, 2000]))
SECTIONS = st.builds(FeedbackSection, LONG, st.lists(LONG, max_size=30), st.booleans())


@given(LONG, st.lists(SECTIONS, max_size=8), st.lists(LONG, max_size=2))
def test_feedback_is_bounded_and_inert(opening, sections, closing):
    said = DEFAULT_AGENT.word_reply("after_tool", Reply(compose(opening, sections, closing))).stderr
    assert len(said.encode().decode()) <= MOST_CHARACTERS
    assert "\x1b" not in said


def test_session_state_is_bounded_and_survives_damage(project):
    project.write("rapid.toml", "")
    found = find_project(project.root)
    for number in range(MOST_SESSIONS + 20):
        session = f"../../{number}"
        AgentSession(found, session).note_firing()
        remember(found, AgentMemory(session, state="digest"))
    assert len(list((found.cache_dir / "sessions").iterdir())) == MOST_SESSIONS
    files = list((found.cache_dir / "agents").iterdir())
    assert len(files) == MOST_SESSIONS
    assert recall(found, session).state == "digest"
    for file in files:
        file.write_bytes(b"damaged")
    assert recall(found, session) == AgentMemory(session)


def test_the_warning_for_a_session_in_which_no_hook_fired(project):
    session = started(project)
    project.git("worktree", "add", "-q", "../side")
    for place in (project, project.at("../side")):
        found = find_project(place.root)
        assert hooks_warning(found, {"CLAUDE_CODE_SESSION_ID": session.id}) is None
        assert "subfolder" in hooks_warning(found, {"CLAUDE_CODE_SESSION_ID": "another"})
        assert hooks_warning(found, {}) is None, "another client"


def test_a_resumed_session_is_known_by_its_process_unless_the_number_was_reused(project):
    session = started(project)
    found, resumed = find_project(project.root), {"CLAUDE_CODE_SESSION_ID": "not the hooks' id"}
    session.env = {"CLAUDE_PID": str(os.getppid())}
    session.start("resume")
    assert hooks_warning(found, resumed) is None
    for file in (found.cache_dir / "sessions").iterdir():
        os.utime(file, (1, 1))
    assert "No Rapid hook has fired" in hooks_warning(found, resumed)
