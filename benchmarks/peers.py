"""The peers, each set up for the same job as Rapid and started by its shortest path."""

import json
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.timing import Ran
from tests.e2e import tools

PROTECTED = ["openspec/specs", "openspec/changes/archive"]


class OpenSpec:
    def __init__(self, bench: Bench, root: Path) -> None:
        self._bench, self._root, self._program = bench, root, tools.openspec()

    def validate(self, *what: str) -> Ran:
        options = ("--strict", "--no-interactive", "--json")
        return self._bench.run(self._program, "validate", *what, *options, cwd=self._root)


class SafetyNet:
    """cc-safety-net, told to deny the protected folders, and to log only what it denies."""

    def __init__(self, bench: Bench, root: Path) -> None:
        self._bench, self._root = bench, root
        self._program = tools.npm("cc-safety-net@2.4.5") / "node_modules/.bin/cc-safety-net"
        denied = [str(root / folder) for folder in PROTECTED]
        policy = Path(bench.env["HOME"]) / ".cc-safety-net" / "policy.json"
        policy.parent.mkdir(exist_ok=True)
        policy.write_text(json.dumps({"version": 1, "secret_protection": {"deny_paths": denied}}))

    def judge(self, payload: bytes) -> Ran:
        argv = (self._program, "hook", "--claude-code")
        return self._bench.run(*argv, cwd=self._root, stdin=payload)


class Prek:
    """Local `system` hooks, which need no environment of their own. `hooks` adds to each."""

    def __init__(self, bench: Bench, root: Path, hooks: list[dict[str, object]]) -> None:
        self._bench, self._root = bench, root
        self._config = bench.new_folder() / "prek.yaml"
        hooks = [{"name": hook["id"], "language": "system", **hook} for hook in hooks]
        self._config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))

    def run(self, *what: str) -> Ran:
        # Naming the file spares prek its search of the tree for nested projects.
        return self._bench.run("prek", "run", "--config", self._config, *what, cwd=self._root)
