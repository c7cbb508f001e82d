"""The edit hook and the end of a turn, where ruff reports many known findings."""

import itertools
import shlex
from collections.abc import Iterator

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.peers import Prek
from benchmarks.source_edit import RUFF_HOOK
from benchmarks.timing import WrongAnswer, alternate
from tests.support.person import decide
from tests.support.project import Scratch

_FILES = 2000
_UNUSED = ("abc", "ast", "cmd", "csv", "dis", "gc", "io", "re", "ssl", "sys")
_IMPORTS = "".join(f"import {name}\n" for name in _UNUSED) + "\n"
_SETTINGS = {"rapid.toml": projects.LINT_GATE, "ruff.toml": 'lint.select = ["F"]\n'}


def measure(bench: Bench) -> Iterator[table.Result]:
    files = {path: _IMPORTS + text for path, text in projects.source_files(_FILES).items()}
    root = projects.make_project(bench, files | _SETTINGS)
    code, screen = decide(Scratch(root, bench.env), "baseline")
    if code:
        raise WrongAnswer(screen)
    agent, peer, revisions = Agent(bench, root), Prek(bench, root, [RUFF_HOOK]), itertools.count(1)

    def edit() -> float:
        content = _IMPORTS + projects.module(next(revisions))
        return agent.edit(projects.MODULE, content).expect(0, silent=True)

    def stop() -> float:
        agent.prompt().expect(0, silent=True)
        edit()
        return agent.stop().expect(0, silent=True)

    edits, prek = alternate(20, edit, lambda: peer.run("--files", projects.MODULE).expect(1))
    whole = shlex.split(f"{projects.RUFF} .")
    stops, ruff = alternate(5, stop, lambda: bench.run(*whole, cwd=root).expect(1), warm_up=1)
    agent.edit(projects.MODULE, _IMPORTS + projects.module(broken=True)).expect(2, "`os`")
    known = f"{_FILES * len(_UNUSED):,} known findings"
    yield table.at_most(None, f"Edit hook, {known}", edits, "`prek run --files`", prek)
    yield table.at_most(None, f"Stop after an edit, {known}", stops, "`ruff check`", ruff)
