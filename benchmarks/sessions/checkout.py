"""A subject's first release, set up by `rapid init`, in which one session follows another."""

import logging
import shutil
from collections.abc import Mapping, Sequence

from benchmarks.bench import Bench
from benchmarks.sessions.hooks import Hooks, plain_hooks, registered_hooks, with_tools
from benchmarks.sessions.replay import Replay, Tally
from benchmarks.sessions.script import Files, Turn
from benchmarks.sessions.subjects import Subject
from benchmarks.timing import WrongAnswer
from tests.support.project import Scratch
from tests.support.warm import Runtime

_INSTALLED = (".venv", "node_modules")

log = logging.getLogger(__name__)


class Checkout:
    def __init__(self, bench: Bench, subject: Subject, files: Files, *init_options: str) -> None:
        self._bench, self._tools = bench, subject.tools
        self._root, self._saved = bench.new_folder(), bench.new_folder()
        ignored = "".join(f"{line}\n" for line in subject.ignored)
        Scratch(self._root, {}).write_all({**files, ".gitignore": ignored})
        subject.install(self._root)
        self._run("git", "init", "-q")
        self._commit("Import the release")
        self._run("rapid", "init", *init_options)
        log.info((self._root / "rapid.toml").read_text())
        self._commit("Set up Rapid")
        self._run("git", "switch", "-q", "-c", "work")
        # This also fills the plain side's caches, as `init` has filled those of the gates.
        if failure := self._plain_hooks()({"hook_event_name": "Stop"}).objection:
            raise WrongAnswer(f"{subject.name} fails its own checks:\n{failure}")
        without = shutil.ignore_patterns(*_INSTALLED)
        shutil.copytree(self._root, self._saved, ignore=without, dirs_exist_ok=True)

    def play_plainly(self, turns: Sequence[Turn], test_flag: str = "") -> Tally:
        """With no pauses, since nothing of this side runs in one."""
        log.info("\nPlain %s", test_flag)
        tally = self._play(turns, self._bench.env, self._plain_hooks(test_flag), 0)
        if tally.delivered != tally.made:
            raise WrongAnswer("The tools do not report a mistake that the session makes.")
        return tally

    def play_under_rapid(self, turns: Sequence[Turn], think: float) -> Tally:
        """The session starts a warm process of its own, so that it pays for it."""
        log.info("\nRapid, %g s a reply", think)
        with Runtime() as runtime:
            env = self._bench.env | runtime.env
            return self._play(turns, env, registered_hooks(self._root, env), think)

    def _play(
        self, turns: Sequence[Turn], env: Mapping[str, str], hooks: Hooks, think: float
    ) -> Tally:
        for path in self._root.iterdir():
            if path.is_file():
                path.unlink()
            elif path.name not in _INSTALLED:
                shutil.rmtree(path)
        shutil.copytree(self._saved, self._root, dirs_exist_ok=True)
        self._run("git", "status")  # Has the index note the copies.
        env = with_tools(env, self._root, self._tools)
        return Replay(self._root, env, hooks, think).play(turns)

    def _plain_hooks(self, test_flag: str = "") -> Hooks:
        tools = self._tools._replace(tests=f"{self._tools.tests} {test_flag}".strip())
        return plain_hooks(self._root, self._bench.env, tools)

    def _commit(self, message: str) -> None:
        self._run("git", "add", "-A")
        self._run("git", "commit", "-q", "-m", message)

    def _run(self, *argv: str) -> None:
        self._bench.run(*argv, cwd=self._root).expect(0)
