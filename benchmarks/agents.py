"""Each agent's hooks over one turn, beside Claude Code's; and the person's own hooks."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import projects, table
from benchmarks.bench import Bench
from benchmarks.timing import WrongAnswer, alternate
from rapid_core.agents.registry import AGENTS
from tests.support.agents import OTHERS, OtherSession, install_for_user, trust
from tests.support.claude import Session, captured
from tests.support.project import Scratch, clean_environment

_COMMAND = "touch -c missing"  # It may write, so every hook takes it seriously.
_FINDING = f"lint:\n  {projects.MODULE}:1:8 F401"
_REVISIONS = itertools.count(1)


def measure(bench: Bench) -> Iterator[table.Result]:
    if not bench.runtime.sockets():
        bench.runtime.start(Scratch(bench.new_folder(), bench.env), [bench.bin / "rapid"])
    users = bench.env | {"HOME": clean_environment(bench.new_folder())["HOME"]}
    own, untrusted = (_project(bench, None, users) for _ in range(2))
    install_for_user(own, "claude-code")
    trust(own)
    turns = [_claude_turn(_project(bench, "claude-code", bench.env)), _claude_turn(own)]
    turns.append(_claude_turn(untrusted, is_checked=False))
    turns += (_other_turn(_project(bench, name, bench.env), name) for name in OTHERS)
    claude, user, elsewhere, *others = alternate(15, *(partial(_timed, turn) for turn in turns))
    for name, ours in zip(OTHERS, others, strict=True):
        work = f"A turn's hooks in {AGENTS[name].title}"
        yield table.at_most(1.2, work, ours, "Claude Code", claude)
    for where, ours in (("in a trusted project", user), ("in any other", elsewhere)):
        work = f"A turn's hooks with `--user`, {where}"
        yield table.at_most(None, work, ours, "the project's own", claude)


def _project(bench: Bench, agent: str | None, env: dict[str, str]) -> Scratch:
    project = Scratch(projects.source_project(bench, 200), env)
    project.rapid("integrate", "claude-code", "--remove")
    if agent:
        project.rapid("integrate", agent, "--guard-approved-specs")
    project.commit()
    return project


def _claude_turn(project: Scratch, *, is_checked: bool = True) -> Callable[[], bool]:
    """A prompt, a bad edit, its fix, a shell command and a stop. It says if all went as due."""
    session = Session(project)
    session.start()

    def edit(*, broken: bool) -> bool:
        arguments = {"file_path": str(project.root / projects.MODULE)}
        session.fire(captured("PreToolUse-Write", tool_input=arguments))
        result = session.edit(projects.MODULE, projects.module(next(_REVISIONS), broken=broken))
        session.end_batch()
        return (_FINDING in result.text) == (broken and is_checked)

    def turn() -> bool:
        session.prompt()
        is_right = edit(broken=True) & edit(broken=False)
        session.shell(_COMMAND)
        return is_right and not session.stop().text

    return turn


def _other_turn(project: Scratch, name: str) -> Callable[[], bool]:
    session = OtherSession(project, name)
    session.start()

    def edit(*, broken: bool) -> bool:
        heard = session.edit(projects.MODULE, projects.module(next(_REVISIONS), broken=broken))
        return (_FINDING in heard.context) == broken

    def turn() -> bool:
        session.prompt()
        is_right = edit(broken=True) & edit(broken=False)
        session.shell(_COMMAND)
        return is_right and not session.stop().for_model

    return turn


def _timed(turn: Callable[[], bool]) -> float:
    began = time.perf_counter()
    if not turn():
        raise WrongAnswer("A turn's hooks missed the finding, or objected without one.")
    return time.perf_counter() - began
