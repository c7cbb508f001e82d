import json
import os

import anyio
import pytest

from rapid_core.config.models import load_config
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.runner import run_check
from rapid_core.gates.store import read_verdicts
from rapid_core.workspace.project import find_project
from rapid_core.workspace.snapshot import take_snapshot


class Bench:
    """A project whose gates are shell scripts. `$OUT` is a folder outside it, for their traces."""

    def __init__(self, scratch, out):
        self.files, self.out, self._toml = scratch, out, ""

    @property
    def project(self):
        return find_project(self.files.root)

    def gate(self, name, script=None, partial=None, **keys):
        if script is not None:
            keys["command"] = self.shell(f'echo "{name} $*" >> "$OUT/ran"; {script}')
        self._table(f"gates.{name}", keys)
        if partial:
            self._table(f"gates.{name}.partial", partial)

    def linter(self, name="lint", **keys):
        """Reports each line that holds `bad`; the word after it is the rule."""
        script = (
            '[ $# = 0 ] && set -- *.py; grep -Hno "bad [A-Z0-9]*" "$@" > "$OUT/$$" || exit 0; '
            'sed -E "s/bad (.*)/1: \\1 is bad/" "$OUT/$$"; exit 1'
        )
        narrowed = [*self.shell(f'echo "{name} $*" >> "$OUT/ran"; {script}'), "{paths}"]
        partial = {"match": ["**/*.py"], "full": ["lint.cfg"], "command": narrowed}
        self.gate(name, script, partial, **keys)

    def shell(self, script):
        return ["sh", "-c", script, "sh"]

    def ran(self):
        """Each gate that has run since the last call, with its arguments."""
        file = self.out / "ran"
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return [line.strip() for line in lines]

    async def checking(self, observer=None, **request):
        os.environ.pop("PYTEST_CURRENT_TEST", None)  # It differs between set-up and test.
        project = self.project
        return await run_check(project, load_config(project), CheckRequest(**request), observer)

    def check(self, **request):
        return anyio.run(lambda: self.checking(**request))

    def one(self, **request):
        (result,) = self.check(**request).gates
        return result

    def verdict(self, gate):
        project = self.project
        return read_verdicts(project, load_config(project), take_snapshot(project).digest)[gate]

    def statuses(self, **request):
        return {gate.name: gate.status for gate in self.check(**request).gates}

    def _table(self, name, keys):
        lines = (f"{key} = {_toml(value)}\n" for key, value in keys.items())
        self._toml += f"[{name}]\n{''.join(lines)}"
        self.files.write("rapid.toml", self._toml)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


@pytest.fixture
def plain(folder, in_process, tmp_path, monkeypatch):
    """A bench without git."""
    out = tmp_path / "out"
    out.mkdir()
    folder.env["OUT"] = str(out)
    monkeypatch.setenv("OUT", str(out))
    return Bench(folder, out)


@pytest.fixture
def bench(project, plain):
    return plain
