"""A small project to probe. unittest runs its tests, since it starts in a fraction of the time."""

import textwrap
from pathlib import Path

from tests.support.project import Scratch

CODE = "till.py"
TESTS = "tests/test_till.py"
NO_CONFINEMENT = {"RAPID_CONFINEMENT": "none"}
SHIPPING = """\
def shipping(total):
    if total >= 50:
        return 0
    return 5
"""
SHIPPING_TESTS = """\
import os
import unittest

import till


class TillTest(unittest.TestCase):
    def test_small_orders_pay(self):
        self.assertEqual(till.shipping(49), 5)

    def test_large_orders_do_not(self):
        self.assertEqual(till.shipping(50), 0)
"""
DISCOUNT = """

def discount(total, percent):
    return total * percent // 100
"""


class Report:
    def __init__(self, result):
        self.code, self.json = result.code, result.json
        self.flags = [(flag["kind"], flag["path"]) for flag in self.json["flags"]]
        self.kinds = {kind for kind, _ in self.flags}
        self.said = "\n".join(flag["message"] for flag in self.json["flags"])
        self.untested = [(line["path"], line["line"]) for line in self.json["untested"]]
        self.status = {probe["name"]: probe["status"] for probe in self.json["probes"]}
        self.notes = {probe["name"]: probe["note"] for probe in self.json["probes"]}

    def messages(self, kind):
        return [flag["message"] for flag in self.json["flags"] if flag["kind"] == kind]

    def __repr__(self):
        return repr(self.json)


def probe(project, *args, **options):
    return Report(project.rapid("probe", "--json", *args, **options))


class Till(Scratch):
    def lay_out(self):
        self.write_all({CODE: SHIPPING, TESTS: SHIPPING_TESTS, "tests/__init__.py": ""})
        self.write(".gitignore", "__pycache__/\n.env\n")
        self.use("python -m unittest discover")
        return self

    def use(self, command):
        self.write("rapid.toml", f'[gates.tests]\ncommand = "{command}"\n')
        self.commit()

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def add_test(self, name, body):
        indented = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
        self.append(TESTS, f"\n    def {name}(self):\n{indented}\n")

    def raise_the_fee(self):
        """Change the behaviour, and the test that would have told."""
        self.replace(CODE, "return 5", "return 7")
        self.replace(TESTS, "shipping(49), 5", "shipping(49), 7")

    def probe(self, *args, **options):
        return probe(self, *args, **options)

    def leftovers(self):
        return list(Path(self.env["TMPDIR"]).glob("rapid-probe-*"))
