"""Rapid beside the real OpenSpec 1.13.2: the same verdicts, and the same bytes from `archive`."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from rapid_core.specs.archive import ArchiveRefuses, apply_delta, unexplained_difference
from rapid_core.specs.archive_plan import may_be_allowed
from rapid_core.specs.rules import RULES
from rapid_core.specs.tree import SpecTree
from rapid_core.specs.validate import Options, validate_all
from rapid_core.workspace.layout import spec_path
from tests.e2e import openspec_layouts, tools
from tests.support import spec_mutations, spec_text
from tests.support.archiving import contents

CORPUS = os.environ.get("RAPID_OPENSPEC_CORPUS")
TREES = sorted(path.parent for path in Path(CORPUS).glob("*/openspec")) if CORPUS else []
SEEDS = range(1, 6)
MODES = (["--all"], ["--all", "--strict"], ["--archived"])
EVERY_LOSS = [f"--allow={code}" for code in RULES if may_be_allowed(code)]
RETIRING = spec_text.METADATA + "retire_capabilities: true\n"


@pytest.fixture
def openspec(folder, tmp_path):
    program = tools.openspec()
    path = os.pathsep.join([str(tools.require("node", "nodejs").parent), folder.env["PATH"]])
    env = folder.env | {"PATH": path, "OPENSPEC_TELEMETRY": "0", "DO_NOT_TRACK": "1", "CI": "1"}

    def run(root, *args):
        output = tmp_path / "output"  # Node may exit before a pipe has taken a long report.
        with output.open("wb") as file:
            done = subprocess.run(
                [program, *args], cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=file
            )
        return done.returncode, output.read_text(errors="replace")

    return run


@pytest.fixture
def assert_same_verdicts(folder, openspec):
    def verdicts(report):
        return {(item["type"], item["id"]): item["valid"] for item in json.loads(report)["items"]}

    def compare(root, modes=MODES):
        for mode in modes:
            code, report = openspec(root, "validate", *mode, "--json")
            ours = folder.rapid("-C", root, "validate", "--compat", *mode, "--json")
            expected, found = verdicts(report), verdicts(ours.out)
            assert sorted(expected.items() ^ found.items()) == [], mode
            assert expected or mode == ["--archived"]
            assert ours.code == code

    return compare


@pytest.mark.parametrize("root", TREES, ids=lambda root: root.name)
def test_real_projects_get_the_same_verdicts(assert_same_verdicts, root):
    assert_same_verdicts(root)


@pytest.mark.parametrize("seed", SEEDS)
def test_mutated_projects_get_the_same_verdicts(folder, assert_same_verdicts, seed):
    spec_mutations.generate(folder.root / "openspec", seed, 150)
    assert_same_verdicts(folder.root)


def test_scrambled_markdown_gets_the_same_verdicts(folder, assert_same_verdicts):
    rng, tree = random.Random(1), folder.at("openspec")
    tree.write("specs/base/spec.md", spec_text.SPEC)
    for n in range(1000):
        target, tasks = rng.choice(["base", "base", f"s{n}", "new"]), spec_text.random_tasks(rng)
        tree.write(f"specs/s{n}/spec.md", spec_text.random_spec(rng))
        tree.write(f"changes/c{n}/specs/{target}/spec.md", spec_text.random_delta(rng))
        tree.write(f"changes/t{n}/.openspec.yaml", spec_text.METADATA + "skip_specs: true\n")
        tree.write_all({f"changes/t{n}/tasks.md": tasks, f"changes/archive/a{n}/tasks.md": tasks})
    assert_same_verdicts(folder.root)


@pytest.mark.parametrize("config", ["", "schema: s3\n", "schema: absent\n", "schema: [\n"])
def test_layouts_metadata_and_schemas_get_the_same_verdicts(folder, assert_same_verdicts, config):
    folder.at("openspec").write_all({"config.yaml": config, **openspec_layouts.project_files()})
    assert_same_verdicts(folder.root)


@pytest.fixture
def compare_archives(folder, openspec):
    """Archive a change with both, each in a copy. Says whether Rapid took it, losses allowed."""

    def compare(source, name):
        ours, theirs = (folder.root / side / name for side in ("ours", "theirs"))
        for copy in (ours, theirs):
            copy_change(source, name, copy)
        if folder.rapid("-C", ours, "archive", name, *EVERY_LOSS).code != 0:
            assert contents(ours) == contents(theirs)
            return False
        code, output = openspec(theirs, "archive", name, "--yes")
        assert code == 0, (name, output)
        assert contents(ours) == contents(theirs), name
        assert_is_explained(SpecTree(source), name, SpecTree(theirs))
        return True

    return compare


@pytest.mark.parametrize("seed", SEEDS)
def test_mutated_changes_are_archived_alike(folder, compare_archives, seed):
    """Each is archived in a copy, so an overlap with its neighbour excuses none of them.

    The unmutated ones all edit different specs, and go as one change to save time.
    """
    source = folder.root / "source"
    spec_mutations.generate(source / "openspec", seed, 150)
    options = Options(strict=True, disabled=frozenset({"overlapping-change"}))
    reports = validate_all(SpecTree(source), options, "change")
    changes = source / "openspec/changes"
    plain = [report.id for report in reports if report.id.endswith("-plain")]
    for name in plain:
        shutil.copytree(changes / name, changes / "plain", dirs_exist_ok=True)
    assert len(SpecTree(source).deltas("openspec/changes/plain")) == len(plain) > 70
    assert compare_archives(source, "plain")
    for report in reports:
        assert report.id in plain or compare_archives(source, report.id) or not report.valid


@pytest.mark.parametrize("root", TREES, ids=lambda root: root.name)
def test_real_changes_are_archived_alike(folder, openspec, compare_archives, root):
    """OpenSpec refuses the rest, so no error that Rapid adds on these projects is a false one."""
    for name in SpecTree(root).active_changes():
        if not compare_archives(root, name):
            assert openspec(folder.root / "theirs" / name, "archive", name, "--yes")[0] == 1


def test_archive_leaves_what_is_predicted_for_scrambled_deltas(folder, openspec):
    """One change carries every delta that should apply; the others are tried one at a time."""
    rng, accepted, refused = random.Random(1), {}, {}
    for n in range(1500):
        before = rng.choice([None, spec_text.SPEC, spec_text.random_spec(rng)])
        delta = spec_text.random_delta(rng)
        if n % 5 == 0:
            before = spec_text.random_spec(rng)
            delta = spec_text.REMOVED + spec_text.removal("Alpha") + spec_text.removal("Beta")
        if before and n % 3 == 0:
            before = rng.choice(["", "\ufeff"]) + before.replace("\n", "\r\n", rng.randrange(30))
        try:
            apply_delta(f"c{n}", before, delta, "change")
            accepted[f"c{n}"] = (before, delta)
        except ArchiveRefuses:
            refused[f"c{n}"] = (before, delta)

    def archive(name, cases):
        project = folder.at(name)
        project.write("openspec/changes/change/.openspec.yaml", RETIRING)
        for capability, (before, delta) in cases.items():
            project.write(f"openspec/changes/change/specs/{capability}/spec.md", delta)
            project.write_all({} if before is None else {spec_path(capability): before})
        return *openspec(project.root, "archive", "change", "--yes"), SpecTree(project.root)

    code, output, tree = archive("accepted", accepted)
    assert code == 0, output[-2000:]
    assert len(accepted) > 300
    for capability, (before, delta) in accepted.items():
        after = text_of(tree, spec_path(capability))
        assert after == apply_delta(capability, before, delta, "change"), (before, delta)
    for capability in list(refused)[:40]:
        assert archive(capability, {capability: refused[capability]})[0] == 1, refused[capability]


def assert_is_explained(before, name, after):
    for capability, delta in before.deltas(f"openspec/changes/{name}").items():
        old, new = (text_of(tree, spec_path(capability)) for tree in (before, after))
        assert unexplained_difference(capability, old, [text_of(before, delta)], new) is None, name
        if new:
            assert unexplained_difference(capability, old, [text_of(before, delta)], new + "Edited")


def copy_change(source, name, copy):
    change = f"openspec/changes/{name}"
    specs = [f"openspec/specs/{capability}" for capability in SpecTree(source).deltas(change)]
    for part in (change, "openspec/schemas", *specs):
        for file in filter(Path.is_file, (source / part).rglob("*")):
            target = copy / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def text_of(tree, path):
    source = tree.read(path)
    return source and source.text
