"""A half-typed file is what an editor sees most, so no text may break a feature."""

from pathlib import Path
from unittest import mock

import pytest_lsp
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types as lsp

from rapid_core.specs.markdown import split_lines
from rapid_lsp.documents import Buffer, Documents, FileText
from rapid_lsp.features import navigation
from rapid_lsp.features.completion import completions
from rapid_lsp.features.request import FileRequest
from rapid_lsp.features.symbols import document_symbols
from rapid_lsp.open_project import OpenProject
from tests.lsp.samples import DELTA, SPEC, TASKS

ROOT = Path("/no such folder")
CLIENT = pytest_lsp.client_capabilities("visual-studio-code")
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


class CheckedText(FileText):
    """The server would move a place that lies outside the file into it, and so hide the mistake."""

    def range(self, where):
        end = (where.end_line, len(self.lines[where.end_line - 1]) + 1)
        if self.uri != TASKS:  # For tasks, a carriage return alone ends no line.
            assert (1, 1) <= where[:2] <= where[2:] <= end
        return super().range(where)

    def span(self, first_line, last_line):
        assert 1 <= first_line <= last_line <= len(self.lines)
        return super().span(first_line, last_line)


def assert_nested(symbols):
    for symbol in symbols:
        for inner in (symbol.selection_range, *(child.range for child in symbol.children)):
            assert symbol.range.start <= inner.start <= inner.end <= symbol.range.end
        assert_nested(symbol.children)


@mock.patch("rapid_lsp.documents.FileText", CheckedText)
@settings(max_examples=150)
@given(texts, texts, st.sampled_from(LINES[:4]))
def test_every_answer_lies_in_its_file(spec, delta, section):
    files = {SPEC: f"## Requirements\n### Requirement: A\n{spec}", DELTA: f"{section}\n{delta}"}
    files[TASKS] = delta
    project = OpenProject(ROOT, Documents())
    for path, text in files.items():
        project.documents.put(ROOT / path, Buffer(path, 1, text))
    for path, text in files.items():
        request = FileRequest(project, ROOT / path, CLIENT)
        document, context = lsp.TextDocumentIdentifier(path), lsp.ReferenceContext(True)
        assert_nested(document_symbols(request, None))
        for number, line in enumerate([*split_lines(text), ""]):
            start = lsp.Position(number, 0)
            navigation.hover(request, lsp.HoverParams(document, start))
            navigation.references(request, lsp.ReferenceParams(context, document, start))
            for cursor in (start, lsp.Position(number, len(line.encode("utf-16-le")) // 2)):
                for item in completions(request, lsp.CompletionParams(document, cursor)):
                    assert item.text_edit.range.start <= cursor <= item.text_edit.range.end
