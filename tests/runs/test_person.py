"""Who may approve, and what they are shown."""

import sys
from types import SimpleNamespace

import pyte
import pytest

from rapid_core.agent_variables import AGENT_VARIABLES
from rapid_core.cli.approval_screen import file_facts
from rapid_core.runs.approvals.person import sign_of_agent
from rapid_core.runs.context import as_diff
from tests.runs.shop import CHANGE, DELTA_FILE, FOLDER
from tests.support.person import Terminal, approve, decide

PHRASE = f"approve {CHANGE}"
PROMPT = r"Type `[^>]*> "


def test_a_pipe_is_refused(shop):
    result = shop.propose().rapid("approve", stdin=f"{PHRASE}\n")
    assert result.code == 1
    assert "in another terminal" in result.err
    with Terminal(shop, "sh", "-c", f"echo {PHRASE} | rapid approve") as terminal:
        assert terminal.exit_code() == 1
        assert "no terminal" in terminal.text
    assert shop.step == "approve spec"


@pytest.mark.parametrize(
    "command",
    [
        *(["approve", *more] for more in ([], ["--reject"], ["--waive", "x"])),
        *(["approve", "diff", *more] for more in ([], ["--reject"])),
        ["abort"],
        ["enrol"],
    ],
)
def test_a_terminal_with_an_agents_variable_is_refused(shop, command):
    code, screen = decide(shop, *command, env={"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"})
    assert code == 1
    assert "CLAUDE_CODE_CHILD_SESSION is set" in screen


def test_a_terminal_under_an_agent_is_refused(shop, tmp_path):
    agent = tmp_path / "claude"
    agent.write_text(f"#!{sys.executable}\nimport pty, sys\npty.spawn(sys.argv[1:])\n")
    agent.chmod(0o755)
    with Terminal(shop.propose(), agent, "sh", "-c", "rapid approve; true") as terminal:
        terminal.wait_for("started by claude")
    assert shop.step == "approve spec"


@pytest.mark.parametrize(
    ("ancestor", "is_agent"),
    [
        (["claude", "claude", "-p"], True),
        (["2.1.358", "/home/a/.local/share/claude/versions/2.1.358"], True),
        (["node", "node", "/usr/lib/node_modules/@anthropic-ai/claude-code/cli.js"], True),
        (["node", "node", "--no-warnings", "/usr/bin/gemini"], True),
        (["codex-x86_64-un", "/opt/codex-x86_64-unknown-linux-musl"], True),
        (["node", "/usr/bin/node", "/x/node_modules/@github/copilot/index.js"], True),
        (["node", "/home/a/.local/share/cursor-agent/versions/1/node", "index.js"], True),
        (["claude.exe", "C:\\Tools\\claude.exe"], True),
        (["cursor", "/opt/Cursor/cursor", "--type=utility"], False),
        (["code", "/usr/share/code/code", "/home/claude"], False),
        (["bash", "/home/claude/bin/bash"], False),
        (["tmux: server", "tmux", "new", "-s", "claude"], False),
        (["nvim", "nvim", "claude"], False),
        (["bash", "bash", "-c", "cd ~/claude"], False),
        (["bwrap"], False),
    ],
)
def test_agents_are_known_among_ancestors(ancestor, is_agent):
    assert bool(sign_of_agent({}, [["zsh", "-zsh"], ancestor])) == is_agent


def test_an_editors_own_variables_are_not_an_agents():
    assert sign_of_agent({"TERM_PROGRAM": "vscode", "CLAUDE_CODE_SSE_PORT": "1"}, []) is None
    assert [name for name in AGENT_VARIABLES if not sign_of_agent({name: ""}, [])] == ["CLAUDECODE"]


def test_the_terminal_of_an_editor_with_claude_codes_extension_can_approve(shop):
    code, screen = decide(shop.propose(), "approve", env={"CLAUDECODE": "1"})
    assert code == 0, screen


@pytest.mark.parametrize("answer", ["yes", "approve", "approve other", ""])
def test_only_the_phrase_approves(shop, answer):
    with Terminal(shop.propose(), "rapid", "approve") as terminal:
        terminal.wait_for(PROMPT)
        terminal.type(answer)
        assert terminal.exit_code() == 1
    assert shop.step == "approve spec"


@pytest.mark.parametrize(
    ("kind", "path"), [("spec", f"{FOLDER}/proposal.md"), ("final", "cart.py")]
)
def test_a_change_while_the_prompt_is_open_is_refused(shop, kind, path):
    shop.propose() if kind == "spec" else shop.up_to_final()
    content = shop.read(path)
    with Terminal(shop, "rapid", "approve") as terminal:
        terminal.wait_for(PROMPT)
        shop.write(path, f"{content}# Later\n")
        terminal.type(PHRASE)
        assert terminal.exit_code() == 1
        assert "changed while you were deciding" in terminal.text
    shop.write(path, content)
    assert shop.step == f"approve {kind}"


def test_flags_come_first_and_the_diff_on_request(shop):
    shop.write("test_cart.py", "def test_total():\n    assert 1\n")
    shop.git("branch", "-f", "main", shop.commit())
    shop.propose().write(f"{FOLDER}/tasks.md", "- [ ] 1.1 Add it\n- [x] 1.2 Test it\n")
    approve(shop)
    shop.implement().replace(f"{FOLDER}/tasks.md", "- [x] 1.2 Test it\n", "")
    (shop.root / "test_cart.py").unlink()
    shop.write_all({"x.py": "import os  # noqa\n", "ruff.toml": "", ".gitattributes": "* -diff\n"})
    shop.ok("check", "--signoff")
    with Terminal(shop, "rapid", "approve") as terminal:
        for flag in ("test_cart.py.* weakened", "x.py:1 weakened", "dropped.*Test it"):
            terminal.wait_for(flag)
        terminal.wait_for(PROMPT)
        assert "DISCOUNT = 0.1" not in terminal.text
        terminal.type("d")
        terminal.wait_for(r"\+ DISCOUNT = 0.1")


def test_being_asked_again_shows_only_what_is_new(shop):
    approve(shop.up_to_final())
    shop.commit()
    shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    shop.git("rebase", "-q", "main")
    shop.write("more.py", "MORE = 1\n")
    shop.ok("check", "--signoff")
    screen = approve(shop)
    assert "+ MORE = 1" in screen
    assert "cart.py" not in screen


def test_hostile_text_is_inert_and_cannot_start_a_line(shop):
    hostile = "\x1b[2J\x1b]0;x\x07\u202eevil\r[red]x[/red] @all <img src=x> " + " " * 60 + "Forged"
    shop.propose().write(f"{FOLDER}/tasks.md", f"- [ ] 1.1 {hostile}\n")
    shop.write(f"{FOLDER}/proposal.md", hostile)
    shop.replace(DELTA_FILE, "a tenth", hostile.replace("\r", ""))
    approve(shop)
    shop.implement().write("\x1b[2J\nForged.txt", f"{hostile}\n{'漢' * 60}Forged\n")
    shop.ok("attach", "cart.py", "--note", hostile)
    shop.ok("check", "--signoff")
    with Terminal(shop, "rapid", "approve") as terminal:
        terminal.wait_for(PROMPT)
        terminal.type("d")
        terminal.wait_for(PROMPT)
    screen = pyte.Screen(80, 200)
    pyte.ByteStream(screen).feed(terminal.raw)
    assert screen.display[0].startswith("Final approval")
    assert not any(line.startswith("Forged") for line in screen.display)
    outputs = [shop.ok(command).out for command in ("status", "next", "log", "report")]
    for text in (terminal.text, *outputs, shop.ok("task", "1.1").out):
        assert not set(text) & set("\x1b\x07\u202e\r")
    assert "\\x1b[2J" in terminal.text
    assert "[red]x[/red]" in terminal.text
    assert not any(markup in outputs[-1] for markup in (" <img", "@all", " [red]"))


def ask_again(shop):
    shop.ok("check", "--signoff")
    return " ".join(approve(shop).partition("Changed since you last decided")[2].split())


def test_undoing_the_bases_progress_is_shown_as_new(shop):
    approve(shop.up_to_final())
    shop.commit()
    shop.upstream("cart.py", "RATE_1 = 1", "RATE_1 = 100")
    shop.git("merge", "-q", "--no-edit", "--strategy=ours", "main")
    assert "- RATE_1 = 100" in ask_again(shop)


def test_what_has_no_lines_is_shown_as_new(shop):
    shop.up_to_final().write("logo.png", b"\0\0\0\1")
    shop.write("run.sh", "").chmod(0o755)
    shop.ok("check", "--signoff")
    approve(shop)
    (shop.root / "logo.png").unlink()
    (shop.root / "run.sh").chmod(0o644)
    (shop.root / FOLDER / "tasks.md").chmod(0o755)
    news = ask_again(shop)
    assert "logo.png +0 -0, deleted" in news
    assert "executable to file" in news
    assert "file to executable" in news


def test_a_rejected_version_is_never_taken_as_read(shop):
    shop.up_to_final().replace("rapid.toml", "concise .", "concise --exit-zero .")
    weakened = shop.read("rapid.toml")
    assert decide(shop, "approve", "--reject", "--reason", "No")[0] == 0
    shop.git("checkout", "rapid.toml")
    approve(shop, "final")
    shop.write("rapid.toml", weakened)
    assert "Files: 1 changed" in approve(shop, "policy")


def test_whatever_the_summary_cuts_short_is_in_the_whole_diff(shop):
    shop.up_to_final().write_all({f"a{n:02}.py": "import os  # noqa\n" for n in range(20)})
    shop.write("z.py", "def total():\n    raise NotImplementedError\n")
    shop.ok("check", "--signoff")
    with Terminal(shop, "rapid", "approve") as terminal:
        terminal.wait_for(PROMPT)
        assert "z.py:2 stub" in terminal.text
        assert "a19.py" not in terminal.text
        terminal.type("d")
        terminal.wait_for(r"(?s)a19.py:1 weakened.*── ")


@pytest.mark.parametrize(
    ("before", "after", "facts"),
    [
        ((None, None), (None, 0o40755), "+0 -0, new, empty folder"),
        ((None, 0o40755), (None, None), "+0 -0, deleted, empty folder"),
        ((b"small", 0o100644), (None, 0o100644), "not shown"),
    ],
)
def test_a_protected_change_without_content_is_named_for_what_it_is(before, after, facts):
    change = SimpleNamespace(
        path="x", before=before[0], before_mode=before[1], after=after[0], after_mode=after[1]
    )
    assert file_facts(as_diff(change)) == facts


def test_a_large_change_keeps_few_copies_and_still_shows_only_what_is_new(shop):
    shop.propose("--mode", "chore").implement()
    shop.write_all({f"data/{n:03}.txt": "old\n" for n in range(300)})
    shop.ok("check", "--signoff")
    approve(shop)
    assert len(shop.ok("log", "--json").json["events"][-1]["data"]["copies"]) == 200
    shop.commit()
    shop.write("data/299.txt", "old\nnew\n")
    assert ask_again(shop).startswith("data/299.txt +1 -0")
