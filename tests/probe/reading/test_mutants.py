import ast
import inspect
from pathlib import Path

import pytest

from rapid_core.probe.reading.mutants import broken_functions, mutants_in
from rapid_core.probe.reading.syntax import parse
from tests.probe.reading.changes import diffs, javascript, python


def described(files):
    return [mutant.description for mutant in mutants_in(diffs(files))]


def test_the_best_mutant_of_each_line_comes_first():
    body = "if x.vip:\n    x.total -= 5\nreturn min(x.total, 2000)"
    assert described({"a.py": python(body)}) == [
        "`x.vip` became `False`",
        "`x.total -= 5` was left out",
        "`min(x.total, 2000)` became `x.total`",
        "`-=` became `+=` in `x.total -= 5`",
        "`x.vip` became `True`",
        "it returned `None` for `min(x.total, 2000)`",
        "`5` became `6` in `x.total -= 5`",
        "`2000` became `2001` in `(x.total, 2000)`",
    ]


def test_each_function_gets_its_turn():
    source = python("if x:\n    g()\nif x.y:\n    h()") + python("return x.y", "def second(x):")
    first = mutants_in(diffs({"a.py": source}))[:2]
    assert [mutant.function for mutant in first] == ["f", "second"]


def test_a_fast_path_is_no_first_choice():
    body = "if not x:\n    return x\nif x.bad:\n    raise Bad"
    assert described({"a.py": python(body)})[:2] == [
        "`x.bad` became `False`",
        "`raise Bad` was left out",
    ]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", python('log.info("%d", x + 1)  # x > 1')),
        ("a.py", python('if x > 1:\n    warnings.warn("old", stacklevel=2)')),
        ("a.py", python('message = "item" if x == 1 else "items"')),
        ("a.py", python("assert x > 1")),
        ("a.py", python("if x:  # pragma: no cover\n    g(1)")),
        ("a.py", python("return x + 1", "def __repr__(x):")),
        ("a.py", python("...", "@overload\ndef f(x: Literal[1], y=False):")),
        ("a.py", '__all__ = ["f"] + more\nif TYPE_CHECKING:\n    X = 1'),
        ("a.py", "try:\n    import a\nexcept ImportError:\n    HAS_A = False"),
        ("a.ts", "type A = 1 | true;\ninterface B { c: 2 }"),
        ("a.ts", javascript("console.log(x + 1);")),
        ("tests/test_a.py", python("return x + 1")),
    ],
)
def test_what_no_test_should_have_to_notice(path, source):
    assert described({path: source}) == []


def test_only_new_code_is_mutated():
    old = python("return x + 1")
    assert described({"a.py": (old + "y = z\n", "y = z\n"), "b.py": old}) == []
    files = diffs({"a.py": (old, old + python("return x + 2", "def g(x):"))})
    assert {mutant.line for mutant in mutants_in(files)} == {4}


def test_a_mutant_keeps_the_files_bytes():
    source = b"# coding: latin-1\r\ndef f(x):\r\n    return g('\xe9', x) > 1\r\n"
    assert mutants_in(diffs({"a.py": source}))[0].content == source.replace(b">", b"<=")


@pytest.mark.parametrize("raising", [False, True])
def test_a_broken_function_is_still_of_its_kind(raising):
    source = (
        "class A:\n    def __init__(self): self.x = 1\nasync def g():\n    yield 1\nh = lambda: 1\n"
    )
    mutants = broken_functions(diffs({"a.py": source + python("pass")}), raising=raising)
    assert [(mutant.function, mutant.line) for mutant in mutants] == [("A", 2), ("g", 3), ("h", 5)]
    names = {}
    exec(mutants[1].content, names)
    assert inspect.isasyncgenfunction(names["g"])


def test_mutants_of_real_python_are_valid():
    source = Path(inspect.__file__).with_name("textwrap.py").read_bytes()
    files = diffs({"a.py": source})
    mutants = [*mutants_in(files), *broken_functions(files)]
    assert len(mutants) > 100
    original = ast.dump(ast.parse(source))
    assert all(ast.dump(ast.parse(mutant.content)) != original for mutant in mutants)


def test_mutants_of_typescript_are_valid():
    source = """
        export const row = async (a?: number) => ({ size: (a! as number) + 1 });
        export function List({ items }: Props) {
          for (let i = 0; i < items.length; i++) if (await seen(i)) drop(i); else throw new E();
          return items.length > 0 && <ul>{"a" in items ? 1 : Math.max(0, ...items)}</ul>;
        }
    """
    files = diffs({"a.tsx": source})
    mutants = [*mutants_in(files), *broken_functions(files), *broken_functions(files, raising=True)]
    assert len(mutants) > 15
    assert [m.description for m in mutants if parse(m.path, m.content).errors] == []
