"""Changes as values: each file is `path: after`, or `path: (before, after)`."""

import difflib
from textwrap import dedent

from rapid_core.probe.reading.flags import read_flags
from rapid_core.workspace.diffs import FileDiff


def content(text):
    return dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def diffs(files):
    found = []
    for path, texts in files.items():
        before, after = map(content, texts if isinstance(texts, tuple) else (None, texts))
        old, new = ((side or b"").decode(errors="replace").split("\n") for side in (before, after))
        lines = tuple(difflib.unified_diff(old, new, lineterm=""))[2:]
        found.append(FileDiff(path, before, after, lines=lines))
    return found


def shown(flags):
    assert all(flag.message.endswith(".") for flag in flags)
    return [f"{flag.kind} {flag.path}:{flag.line} {flag.message[:-1]}" for flag in flags]


def flags(files, commands=(), others=None):
    other_tests = {path: content(text) for path, text in (others or {}).items()}
    return shown(read_flags(diffs(files), commands, other_tests).flags)


def expectations(files):
    return shown(read_flags(diffs(files)).expectations)


def indented(text):
    return "".join(f"    {line}\n" for line in text.split("\n"))


def python(body, head="def f(x):"):
    return f"{head}\n{indented(body)}"


def javascript(body, head="export function f(x) {"):
    return f"{head}\n{indented(body)}}}\n"


def pytest_test(body, name="test_f"):
    return python(body, f"def {name}():")


def js_test(body, name="works"):
    return f'test("{name}", () => {{\n{indented(body)}}});\n'
