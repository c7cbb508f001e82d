"""How the benchmark splits the difference between two releases into an agent's edits."""

import pytest

from benchmarks.sessions.script import Slip, write
from benchmarks.timing import WrongAnswer

GAP = "pass\n" * 8
BEFORE = {"a.py": f"a = 1\n{GAP}import os\n{GAP}b = 1\n{GAP}"}
AFTER = {
    "a.py": f"a = 2\n{GAP}import os\nimport re\n{GAP}b = a is None\n{GAP}pass\n",
    "new.py": "c = 1\n",
}


def texts_after_each(replies):
    files, texts = dict(BEFORE), []
    for reply in replies:
        for edit in (*reply.calls, *([reply.mistake.fix] if reply.mistake else [])):
            files[edit.path] = edit.applied_to(files.get(edit.path, ""))
            texts.append(files[edit.path])
    assert files == AFTER
    return texts


def test_a_new_file_is_one_edit_and_a_changed_one_begins_with_its_imports():
    texts = texts_after_each(write(["new.py", "a.py"], BEFORE, AFTER))
    assert texts[:2] == ["c = 1\n", BEFORE["a.py"].replace("os\n", "os\nimport re\n")]
    assert texts[2] == texts[1].replace("a = 1", "a = 2")


def test_a_slip_spoils_one_new_line_until_its_fix():
    replies = write(["new.py", "a.py"], BEFORE, AFTER, [Slip(" is ", " == ", "E711")])
    assert [reply.mistake.sign for reply in replies if reply.mistake] == ["E711"]
    assert sum("b = a == None" in text for text in texts_after_each(replies)) == 1


def test_a_slip_that_fits_no_new_line_ends_the_benchmark():
    with pytest.raises(WrongAnswer, match="import os"):
        write(["a.py"], BEFORE, AFTER, [Slip("import os", "import so", "F401")])
