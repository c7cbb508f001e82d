"""A replayed agent session: all the waiting that Rapid, or its peers together, add to it.

Each side has its own copy of the project, and they take each event in turn. Both guard every tool
call, run ruff after a source edit and validate the change after a spec edit. At a stop both run
ruff, mypy and pytest at once, and then validate every spec.
"""

import itertools
from collections.abc import Callable, Iterator
from operator import methodcaller

from benchmarks import projects, table
from benchmarks.agent import Agent
from benchmarks.bench import Bench
from benchmarks.guard import HARMLESS
from benchmarks.peers import OpenSpec, Prek, SafetyNet
from benchmarks.source_edit import RUFF_HOOK
from benchmarks.timing import Samples

MYPY, PYTEST = "mypy src", "pytest -q"
COMMANDS = ("ls -la src", "git diff --stat", HARMLESS, "python -m pytest -q 2>&1 | tail -5")
# Source edits, spec edits and shell calls in each turn. Four turns change nothing.
TURNS = (
    *((0, 0, 4), (0, 6, 3), (0, 0, 2), (8, 0, 6), (6, 2, 5)),
    *((0, 0, 3), (6, 0, 5), (6, 2, 5), (4, 0, 5), (0, 0, 2)),
)
_SESSIONS = 3


def measure(bench: Bench) -> Iterator[table.Result]:
    sides: list[tuple[_Rapid | _Peers, Samples]]
    sides = [(_Rapid(bench), Samples([])), (_Peers(bench), Samples([]))]
    ours, theirs = (samples for _, samples in sides)
    revisions = itertools.count(1)
    for side, _ in sides:  # Fill each tool's own cache.
        side.source_edit(0, next(revisions), False)
        side.stop()
    for _ in range(_SESSIONS):
        for _side, samples in sides:
            samples.seconds.append(0)
        for event in _events(revisions):
            for side, samples in sides:
                samples.seconds[-1] += event(side)
            sides.reverse()
    work = "A session: 30 source edits, 10 spec edits, 40 shell calls, 10 stops"
    yield table.at_most(0.5, work, ours, "prek, OpenSpec and cc-safety-net", theirs)


def _events(revisions: Iterator[int]) -> Iterator[Callable[[object], float]]:
    """A turn's first edit of each kind is faulty, and its second mends that."""
    for source_edits, spec_edits, shell_calls in TURNS:
        for number in range(spec_edits):
            yield methodcaller("spec_edit", next(revisions), number == 0)
        for number in range(source_edits):
            yield methodcaller("source_edit", number // 2, next(revisions), number == 0)
        for number in range(shell_calls):
            yield methodcaller("shell", COMMANDS[number % len(COMMANDS)])
        yield methodcaller("stop")


def _agent_in_new_project(bench: Bench) -> Agent:
    slow_gate = '[gates.{}]\ncommand = "{}"\nparallel = true\non_edit = false\n'.format
    gates = (projects.LINT_GATE, slow_gate("types", MYPY), slow_gate("tests", PYTEST))
    files = projects.spec_files(30) | projects.source_files(200)
    files["rapid.toml"] = "".join(gates) + projects.SPEC_GATE
    files["pytest.ini"] = "[pytest]\npythonpath = src\ntestpaths = tests\n"
    for number in range(20):
        files[f"tests/test_module_{number}.py"] = (
            f"from package_0.module_{number} import step_1\n\n\n"
            "def test_a_step():\n    assert step_1(1) == 2\n"
        )
    return Agent(bench, projects.make_project(bench, files))


def _module(number: int) -> str:
    return f"src/package_0/module_{number}.py"


class _Rapid:
    def __init__(self, bench: Bench) -> None:
        self._agent = _agent_in_new_project(bench)

    def source_edit(self, number: int, revision: int, broken: bool) -> float:
        return self._edit(_module(number), projects.module(revision, broken=broken), broken)

    def spec_edit(self, revision: int, broken: bool) -> float:
        return self._edit(projects.DELTA, projects.delta(revision, broken=broken), broken)

    def shell(self, command: str) -> float:
        before = self._agent.before_shell(command).expect(0, silent=True)
        return before + self._agent.after_shell(command).expect(0, silent=True)

    def stop(self) -> float:
        return self._agent.stop().expect(0, silent=True)

    def _edit(self, path: str, content: str, broken: bool) -> float:
        guard = self._agent.before_edit(path, content).expect(0, silent=True)
        return guard + self._agent.edit(path, content).expect(2 if broken else 0)


class _Peers:
    def __init__(self, bench: Bench) -> None:
        self._agent = _agent_in_new_project(bench)
        root = self._agent.root
        # Hooks of one priority run at once.
        whole: dict[str, object] = {"pass_filenames": False, "always_run": True, "priority": 0}
        commands = {"lint": f"{projects.RUFF} .", "types": MYPY, "tests": PYTEST}
        at_stop = [whole | {"id": name, "entry": entry} for name, entry in commands.items()]
        self._on_edit, self._at_stop = Prek(bench, root, [RUFF_HOOK]), Prek(bench, root, at_stop)
        self._openspec, self._guard = OpenSpec(bench, root), SafetyNet(bench, root)

    def source_edit(self, number: int, revision: int, broken: bool) -> float:
        guard = self._write(_module(number), projects.module(revision, broken=broken))
        return guard + self._on_edit.run("--files", _module(number)).expect(int(broken))

    def spec_edit(self, revision: int, broken: bool) -> float:
        guard = self._write(projects.DELTA, projects.delta(revision, broken=broken))
        validated = self._openspec.validate(projects.CHANGE, "--type", "change")
        return guard + validated.expect(int(broken))

    def shell(self, command: str) -> float:
        payload = self._agent.shell_payload("PreToolUse", command)
        return self._guard.judge(payload).expect(0, silent=True)

    def stop(self) -> float:
        checked = self._at_stop.run("--all-files").expect(0, "Passed")
        return checked + self._openspec.validate("--all").expect(0)

    def _write(self, path: str, content: str) -> float:
        payload = self._agent.write_payload("PreToolUse", path, content)
        seconds = self._guard.judge(payload).expect(0, silent=True)
        (self._agent.root / path).write_text(content)
        return seconds
