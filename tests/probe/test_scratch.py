"""The probe leaves no trace, and a copy of the tree runs its own code."""

import contextlib
import os
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

from rapid_core.probe.tree_copy import TreeCopy
from rapid_core.workspace.project import folder_as_project
from tests.probe.till import CODE, NO_CONFINEMENT, TESTS
from tests.support.project import BIN


def everything_in(folder):
    return {
        file: (file.stat().st_mtime_ns, file.read_bytes())
        for file in folder.rglob("*")
        if file.is_file()
    }


def processes_with(marker):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TMPDIR") == marker and process.status() != "zombie":
                found.append(process.cmdline())
    return found


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def test_a_repository_that_has_never_seen_rapid_is_left_as_it_is(till):
    (till.root / "rapid.toml").unlink()
    till.commit()
    till.raise_the_fee()
    before = everything_in(till.root)
    assert "behaviour-changed" in till.probe(cwd="tests").kinds
    assert everything_in(till.root) == before
    assert till.leftovers() == []


@pytest.mark.parametrize(
    ("stop", "env"),
    [(signal.SIGKILL, NO_CONFINEMENT), (signal.SIGINT, {})],
    ids=["killed", "interrupted"],
)
def test_stopped_while_tests_run_it_leaves_nothing(till, stop, env):
    (till.root / "rapid.toml").unlink()
    till.add_test(
        "test_waits", "till.shipping(1) == 5 or __import__('subprocess').run(['sleep', '99'])"
    )
    till.commit()
    till.raise_the_fee()
    before, marker = everything_in(till.root), till.env["TMPDIR"]
    with subprocess.Popen([BIN / "rapid", "probe"], cwd=till.root, env=till.env | env) as rapid:
        wait_until(lambda: ["sleep", "99"] in processes_with(marker))
        rapid.send_signal(stop)
    wait_until(lambda: not till.leftovers() and not processes_with(marker))
    assert everything_in(till.root) == before


def test_what_a_power_cut_left_goes_at_the_next_probe(till):
    till.at(till.env["TMPDIR"]).write("rapid-probe-0123/work/tree/till.py", "")
    till.add_test("test_medium_orders", "self.assertEqual(till.shipping(20), 5)")
    till.probe()
    assert till.leftovers() == []


@pytest.mark.parametrize(
    ("env", "program"),
    [({}, "python"), (NO_CONFINEMENT, "python"), (NO_CONFINEMENT, ".venv/bin/python")],
)
def test_an_editable_install_with_a_generated_file(till, env, program):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", till.root / ".venv"], check=True)
    site = sysconfig.get_path("purelib", "venv", {"base": till.root / ".venv"})
    Path(site, "_till.pth").write_text(f"{till.root / 'src'}\n")
    till.write("src/till.py", "import _version\n" + till.read(CODE))
    (till.root / CODE).unlink()
    till.write_all({"src/_version.py": "", ".gitignore": ".venv/\n_version.py\n__pycache__/\n"})
    till.use(f"{program} -m unittest discover")
    till.replace("src/till.py", "return 5", "return 7")
    till.replace(TESTS, "shipping(49), 5", "shipping(49), 7")
    # It passes on the base only if that run imports the base's code.
    assert "behaviour-changed" in till.probe(env=env).kinds


@pytest.fixture
def copy_of(in_process, tmp_path):
    def copy(project):
        paths = project.git("ls-files", "--cached", "--others", "--exclude-standard").splitlines()
        made = TreeCopy(folder_as_project(project.root), paths, tmp_path / "scratch")
        made.show({}, with_secrets=False)
        return made

    return copy


def test_a_workspaces_package_leads_to_the_copy_and_a_dependency_does_not(project, copy_of):
    project.write_all({".gitignore": "node_modules\ndist/\n", "packages/money/index.js": ""})
    project.write_all(
        {"node_modules/left/index.js": "", "node_modules/.vite/x": "", "dist/a.js": "a"}
    )
    (project.root / "node_modules/@shop").mkdir()
    (project.root / "node_modules/@shop/money").symlink_to("../../packages/money")
    top = copy_of(project).top
    assert (top / "node_modules/@shop/money").resolve() == top / "packages/money"
    assert (top / "node_modules/left").resolve() == project.root / "node_modules/left"
    assert sorted(os.listdir(top / "node_modules")) == ["@shop", "left"]
    assert (top / "dist/a.js").read_text() == "a"


def test_the_copy_is_never_written_through_a_link(project, copy_of, tmp_path):
    outside = project.at(tmp_path / "outside").write("data.txt", "mine")
    (project.root / "shared").symlink_to(outside.parent)
    copy = copy_of(project)
    copy.show({"shared/data.txt": b"the base's"}, with_secrets=False)
    assert outside.read_text() == "mine"
    assert (copy.top / "shared/data.txt").read_text() == "the base's"


def test_the_copy_recovers_from_a_run_and_has_secrets_only_when_asked(till, copy_of):
    till.write(".env", "A=1\n")
    copy = copy_of(till)
    copy.show({CODE: b"broken", "new.py": b""}, with_secrets=True)
    assert (copy.top / ".env").exists()
    (copy.top / TESTS).unlink()
    copy.show({}, with_secrets=False)
    assert [(copy.top / path).read_text() for path in (CODE, TESTS)] == [
        till.read(CODE),
        till.read(TESTS),
    ]
    assert not any((copy.top / path).exists() for path in (".env", "new.py"))
