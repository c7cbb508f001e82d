"""Validating only what an edit can affect gives what validating everything would."""

import os
import random
import shutil
from unittest import mock

import pytest

from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_all
from rapid_lsp.model.buffers import Buffers
from rapid_lsp.model.desk import OpenProject
from tests.lsp.samples import DELTA, SPECS, modifying, requirement, spec

CAPABILITIES = ["auth", "auths", "shop/cart", "shop/carts"]
CHANGES = ["openspec/changes/one", "openspec/changes/two", "openspec/changes/archive"]


def random_file(rng):
    capability, change, name = rng.choice(CAPABILITIES), rng.choice(CHANGES), rng.choice("AB")
    delta = f"{change}/specs/{capability}/spec.md"
    return rng.choice(
        [
            (f"openspec/specs/{capability}/spec.md", rng.choice([spec(name), spec("A", "B"), ""])),
            (delta, modifying(name)),
            (delta, f"## ADDED Requirements\n\n{requirement(name)}"),
            (f"{change}/tasks.md", rng.choice(["- a bullet\n", "- [ ] 1.1 A\n- [ ] 1.1 B\n"])),
            (f"{change}/.openspec.yaml", "schema: spec-driven\nskip_specs: true\n"),
            ("openspec/config.yaml", f"schema: {rng.choice(['spec-driven', 'other'])}\n"),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_findings_equal_those_of_a_fresh_validation(folder, seed):
    rng, buffers, seen = random.Random(seed), Buffers(), set()
    desk = OpenProject(folder.root, buffers)
    for _ in range(120):
        name, text = random_file(rng)
        path = folder.root / name
        action = rng.choice(["write", "write", "write", "type", "close", "delete"])
        if action == "write":
            folder.write(name, text)
        elif action == "type":
            buffers.put(path, text)
        elif action == "close":
            buffers.close(path := rng.choice([path, *buffers.texts]))
        elif path.exists():
            path = rng.choice([path, path, *path.parents[: name.count("/")]])
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        desk.changed([path])
        while desk.validate_next() is not None:
            pass

        reports = validate_all(SpecTree(folder.root, desk.unsaved_specs()), Options())
        expected = {finding for report in reports for finding in report.findings}
        seen |= {finding.path for finding in expected}
        assert {found for each in seen for found in desk.specs.findings(each)} == expected
    assert len(seen) > 5


def test_a_folder_that_cannot_be_listed_does_not_hide_other_findings(folder):
    folder.write_all(SPECS | {DELTA: modifying("Nothing"), "openspec/specs/locked/spec.md": ""})
    list_folder = os.scandir

    def refusing(path):
        if path.endswith("locked"):
            raise PermissionError(path)
        return list_folder(path)

    desk = OpenProject(folder.root, Buffers())
    with mock.patch("os.scandir", refusing):  # Permissions would not stop a test run as root.
        while desk.validate_next() is not None:
            pass
    assert [found.code for found in desk.specs.findings(DELTA)] == ["unknown-requirement"]
