"""Validating only what an edit can affect gives what validating everything would."""

import os
import random
import shutil
from unittest import mock

import pytest

from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_all
from rapid_lsp.documents import Buffer, Documents
from rapid_lsp.open_project import OpenProject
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
    rng, documents, seen = random.Random(seed), Documents(), set()
    project = OpenProject(folder.root, documents)
    for _ in range(120):
        name, text = random_file(rng)
        path = folder.root / name
        action = rng.choice(["write", "write", "write", "type", "close", "delete"])
        if action == "write":
            folder.write(name, text)
        elif action == "type":
            documents.put(path, Buffer(path.as_uri(), 1, text))
        elif action == "close":
            documents.close(path := rng.choice([path, *documents.buffers]))
        elif path.exists():
            path = rng.choice([path, path, *path.parents[: name.count("/")]])
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        project.invalidate([path])
        while item := project.specs.next_item():
            project.specs.validate(item)

        reports = validate_all(SpecTree(folder.root, project.unsaved_specs()), Options())
        expected = {finding for report in reports for finding in report.findings}
        seen |= {finding.path for finding in expected}
        assert {found for each in seen for found in project.specs.findings(each)} == expected
    assert len(seen) > 5


def test_a_folder_that_cannot_be_listed_does_not_hide_other_findings(folder):
    folder.write_all(SPECS | {DELTA: modifying("Nothing"), "openspec/specs/locked/spec.md": ""})
    list_folder = os.scandir

    def refusing(path):
        if path.endswith("locked"):
            raise PermissionError(path)
        return list_folder(path)

    project = OpenProject(folder.root, Documents())
    with mock.patch("os.scandir", refusing):  # Permissions would not stop a test run as root.
        while item := project.specs.next_item():
            project.specs.validate(item)
    assert [found.code for found in project.specs.findings(DELTA)] == ["unknown-requirement"]
