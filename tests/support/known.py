"""A baseline put to the test: a real tool, a project with old failures, and edits to it.

A project is files of named pieces, each a function or a test, which are fine or fail in some way.
"""

import copy
import itertools
import json
import os
from typing import NamedTuple

FINE, BAD, OTHERWISE_BAD = range(3)
AT_FIRST = {
    "cart": {"apple": FINE, "beans": BAD, "cream": FINE, "dates": BAD},
    "price": {"figs": BAD, "grape": FINE},
    "stock": {"honey": FINE},
}


class Language(NamedTuple):
    path: str
    piece: str
    """With NAME and BODY."""
    bodies: tuple[str, str, str]
    head: str = ""
    foot: str = ""
    unloadable: str | None = "}{ )(\n"
    settings: dict[str, str] = {}  # noqa: RUF012

    def files(self, project):
        return {
            self.path.replace("FILE", file): self.text(pieces).replace("FILE", file)
            for file, pieces in project.items()
        }

    def text(self, pieces):
        if pieces is None:
            return self.head + self.unloadable
        bodies = {name: self.bodies[state] for name, state in pieces.items()}
        texts = (self.piece.replace("BODY", b).replace("NAME", n) for n, b in bodies.items())
        return self.head + "".join(texts) + self.foot


PYTHON = Language(
    "src/FILE.py",
    "\n\ndef NAME() -> object:\n    BODY\n",
    ("return 1", "return missing", "return other"),
    head='"""FILE."""\n',
)
PYTEST = Language(
    "tests/test_FILE.py",
    "\n\ndef test_NAME():\n    BODY\n",
    ("assert 1 + 1 == 2", "assert 1 + 1 == 3", "assert {}['key']"),
)
UNITTEST = Language(
    "tests/test_FILE.py",
    "\n    def test_NAME(self):\n        BODY\n",
    ("self.assertEqual(2, 2)", "self.assertEqual(2, 3)", "self.assertEqual(2, 4)"),
    head="import unittest\n\n\nclass TestAll(unittest.TestCase):\n",
)


def _insert(file, name, state):
    def edit(project):
        project[file] = {name: state, **project.get(file, {})}

    return edit


def _set(file, **states):
    return lambda project: project[file].update(states)


def _reverse(project):
    project["cart"] = dict(reversed(project["cart"].items()))


def _rename(project):
    project["basket"] = project.pop("price")


def _fix_one_and_break_another(project):
    project["cart"].update(beans=FINE, cream=BAD)


HARMLESS = {
    "move code down": _insert("cart", "olive", FINE),
    "add a clean file": _insert("aisle", "pasta", FINE),
    "change the order": _reverse,
    "rename a file": _rename,
}
HARMFUL = {
    "one more in a failing file": _insert("cart", "quince", BAD),
    "one in a new file": _insert("zone", "rice", BAD),
    "break what was fine": _set("stock", honey=BAD),
    "fail in another way": _set("cart", dates=OTHERWISE_BAD),
    "add a file that cannot be loaded": lambda project: project.update(wreck=None),
    "fix one and break another": _fix_one_and_break_another,
}


def wrong_verdicts(scratch, language, command):
    """The edits on which `rapid check` is wrong, with what it said.

    Each harmful edit comes on top of all the harmless ones, in another checkout.
    """
    project = copy.deepcopy(AT_FIRST)
    scratch.write_all(language.settings | language.files(project))
    scratch.write(".gitignore", "__pycache__/\nnode_modules\ntarget/\nCargo.lock\n.*cache\n")
    scratch.write("rapid.toml", f"[gates.tool]\ncommand = {json.dumps(command)}\n")
    recorded = scratch.rapid("baseline")
    assert recorded.code == 0, recorded.text
    for path in language.files(project):
        (scratch.root / path).unlink()
    scratch = scratch.at(scratch.root.rename(scratch.root.with_name("elsewhere")))
    wrong, clock = {}, itertools.count(1_700_000_000)

    def expect(status, name, edited):
        second = next(clock)  # Python and mypy take the same size and second for the same file.
        for path, text in language.files(edited).items():
            os.utime(scratch.write(path, text), (second, second))
        (gate,) = scratch.rapid("check", "--json").json["gates"]
        for path in language.files(edited):
            (scratch.root / path).unlink()
        if gate["status"] != status:
            wrong[name] = gate

    for edit in HARMLESS.values():
        edit(project)
    for name, edit in HARMFUL.items():
        if edit is _fix_one_and_break_another:  # That retires the one, so it comes last.
            expect("known", "harmless edits", project)
        edit(edited := copy.deepcopy(project))
        if language.unloadable or None not in edited.values():
            expect("failed", name, edited)
    return wrong
