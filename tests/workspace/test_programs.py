"""The Windows rules that are functions of values. tests/e2e/test_windows.py runs the rest."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rapid_core.gates.parsers.sources import without_root
from rapid_core.gates.process import _as_utf8
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.identity import changed_at
from rapid_core.workspace.programs import batch_line, find_program, from_git_bash, ready_to_start
from rapid_core.workspace.project import Project, Repository


@pytest.fixture(autouse=True)
def as_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("src/é.ts", "src/é.ts"),
        ("R&D.ts", '"R&D.ts"'),
        ("<rootDir>", '"<rootDir>"'),
        ("", '""'),
        ('a"&b', '"a""&b"'),
        ("a b\\", '"a b\\\\"'),
        ('a\\"', '"a\\\\"""'),
    ],
)
def test_cmd_gets_each_word_as_text(word, quoted):
    assert batch_line(["tool.cmd", word]) == f"tool.cmd {quoted}"


def test_only_a_batch_file_goes_through_cmd_and_its_line_is_never_expanded(monkeypatch):
    monkeypatch.setenv("SYSTEMROOT", "C:\\Windows")
    assert ready_to_start(["a.exe", "%PATH%"], {}) == (["a.exe", "%PATH%"], {})
    words, env = ready_to_start(["A.CMD", "%PATH%"], {})
    assert env[words[-1].strip("%")] == 'A.CMD "%PATH%"'
    with pytest.raises(ValueError, match="line break"):
        ready_to_start(["a.bat", "x\ndel y"], {})


def test_a_program_has_a_suffix_and_is_never_taken_from_the_current_folder(tmp_path, monkeypatch):
    for name in ("gradlew", "gradlew.bat", "python3.11.exe"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    assert find_program("gradlew", [""]) is None
    assert find_program("./gradlew") == str(tmp_path / "gradlew.bat")
    for name in ("python3.11", "python3.11.exe"):
        assert find_program(name, [str(tmp_path)]) == str(tmp_path / "python3.11.exe")


def test_git_bash_spells_a_drive_as_a_folder():
    spellings = ["/c/a b", "/z", "/cc/a", "c/a", "C:\\a"]
    assert list(map(from_git_bash, spellings)) == ["C:/a b", "Z:/", "/cc/a", "c/a", "C:\\a"]


@pytest.mark.parametrize(
    ("folder", "spelled"), [("api", "C:/api"), ("R&D 1", '"C:/R&D 1"'), ("$x", "'C:/$x'")]
)
def test_a_command_survives_each_shell(folder, spelled):
    top = Path("C:/")
    project = Project(top / folder, Repository(top, top / ".git", top / ".git"))
    assert spell_command(project, "approve") == f"rapid approve -C {spelled}"


def test_an_edit_dates_a_file_though_ctime_is_its_creation():
    assert changed_at(SimpleNamespace(st_ctime_ns=1, st_mtime_ns=5)) == 5
    assert changed_at(SimpleNamespace(st_ctime_ns=9, st_mtime_ns=5)) == 9


def test_each_line_of_output_is_utf8_or_else_the_code_page(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")
    assert _as_utf8("é→\r\n".encode() + "é€".encode("cp1252")).decode() == "é→\r\né€"


@pytest.mark.parametrize("printed", [r"C:\a b\src\x.py", "c:/a b/src/x.py", r"C:\\a b\\src\\x.py"])
def test_a_known_finding_names_no_checkout(printed):
    assert without_root(f"in {printed} \\n", "C:\\a b", "/any") == "in /any/src/x.py \\n"
    assert without_root(printed, "C:\\a b/", "") == "src/x.py"
