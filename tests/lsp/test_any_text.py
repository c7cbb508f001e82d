"""A half-typed file is what an editor sees most, so no text may break a feature."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from rapid_core.specs.markdown import split_lines
from rapid_core.specs.tree import SpecTree
from rapid_lsp.model import navigation
from rapid_lsp.model.completion import suggestions
from rapid_lsp.model.outline import outline
from tests.lsp.samples import DELTA, SPEC, TASKS

LINES = [
    *(f"## {title} Requirements" for title in ("ADDED", "MODIFIED", "REMOVED", "RENAMED")),
    *(
        f"{start}### Requirement:{name}"
        for start in ("", "- `", "- FROM: `", "TO: ")
        for name in ("", " A", " 🔑`")
    ),
    *("## Requirements", "## ", "#", "#### Scenario: A", "#### ", "```", "", " ", "It SHALL."),
    *("- [ ] 1.1 A", "- [x]", "\ufeff", "\u2028"),
]
texts = st.lists(
    st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\n", "\n", "\r\n", "\r", ""])),
    max_size=14,
).map(lambda lines: "".join(map("".join, lines)))


def assert_inside(where, text):
    lines = split_lines(text)
    assert (1, 1) <= where[:2] <= where[2:] <= (where.end_line, len(lines[where.end_line - 1]) + 1)


def assert_nested(symbols, first, last):
    for symbol in symbols:
        assert first <= symbol.name_range.line <= symbol.last_line <= last
        assert_nested(symbol.children, symbol.name_range.line, symbol.last_line)


@settings(max_examples=150)
@given(texts, texts, st.sampled_from(LINES[:4]))
def test_every_answer_lies_in_its_file(spec, delta, section):
    files = {SPEC: f"## Requirements\n### Requirement: A\n{spec}", DELTA: f"{section}\n{delta}"}
    files[TASKS] = delta
    tree = SpecTree(Path("/no such folder"), files)
    for path, text in files.items():
        lines = split_lines(text)
        assert_nested(outline(tree, path), 1, len(lines))
        for number, line in enumerate([*lines, ""], 1):
            navigation.effects(tree, path, number)
            for place in navigation.references(tree, path, number, with_definition=True):
                assert_inside(place.range, files[place.path])
            for column in (1, len(line) + 1):
                for found in suggestions(tree, path, number, column):
                    assert_inside(found.range, text)
                    assert found.range[:2] <= (number, column) <= found.range[2:]
