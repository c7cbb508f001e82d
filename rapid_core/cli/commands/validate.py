"""`rapid validate`."""

import argparse
import gc
from collections import Counter
from collections.abc import Iterator

from rapid_core.api.validate import open_specs, spec_options, validate
from rapid_core.cli.output import Line, Style, Styled, fold, print_json, show
from rapid_core.specs.findings import ItemReport, Range, SpecFinding
from rapid_core.specs.markdown import split_lines
from rapid_core.specs.rules import Level
from rapid_core.specs.tree import SpecTree
from rapid_core.text import counted, inert_line
from rapid_core.views.validation import reports_json

_STYLES: dict[Level, Style] = {"ERROR": "red", "WARNING": "yellow", "INFO": "cyan"}
_MOST_PER_ITEM = 50
_EXCERPT_WIDTH = 70


def run_validate(args: argparse.Namespace) -> int:
    gc.disable()  # The model has no cycles, so scanning it only slows a large run.
    tree = open_specs(args.directory)
    reports = validate(
        tree,
        spec_options(tree.root, strict=args.strict, compat=args.compat),
        args.items,
        directory=args.directory,
        everything=args.all,
        archived=args.archived,
        kind=args.type,
    )
    if args.json:
        print_json(reports_json(reports))
    else:
        details = [line for report in reports for line in _report_lines(tree, report)]
        show([*details, _summary(reports)])
    return 0 if all(report.valid for report in reports) else 1


def _report_lines(tree: SpecTree, report: ItemReport) -> Iterator[Line]:
    if not report.findings:
        return
    verdict = Styled("valid", "green") if report.valid else Styled("invalid", "red")
    yield [Styled(f"{report.type} {inert_line(report.id)}", "bold"), ": ", verdict]
    gravest = sorted(report.findings, key=lambda found: list(_STYLES).index(found.level))
    shown = sorted(gravest[:_MOST_PER_ITEM], key=lambda found: (found.path, found.range))
    sources = {path: tree.read(path) for path in {found.path for found in shown}}
    lines = {path: split_lines(source.text) for path, source in sources.items() if source}
    for found in shown:
        yield from _finding_lines(found, lines.get(found.path, []))
    if rest := len(gravest) - len(shown):
        yield [f"And {rest:,} more; --json lists them all."]
    yield []


def _finding_lines(found: SpecFinding, source: list[str]) -> Iterator[Line]:
    style, where = _STYLES[found.level], found.range
    yield [
        f"{inert_line(found.path)}:{where.line}:{where.column}: ",
        Styled(found.level.lower(), style),
        Styled(f" [{found.code}]", "dim"),
    ]
    yield from fold(found.message, "  ", "  ")
    if where.line <= len(source) and where.end_column > where.column:
        text, indent, width = _excerpt(source[where.line - 1], where)
        gutter = f"{where.line:>5} | "
        yield [Styled(gutter, "dim"), text]
        yield [Styled(f"{'| ':>{len(gutter)}}", "dim"), " " * indent, Styled("^" * width, style)]


def _excerpt(line: str, where: Range) -> tuple[str, int, int]:
    """The part of the line around the range, and the range's offset and width on a terminal."""

    from rich.cells import cell_len  # Slow to import, and valid specs need no excerpt.

    start = where.column - 1
    left = start - 20 if start > _EXCERPT_WIDTH - 20 and len(line) > _EXCERPT_WIDTH else 0
    right = left + _EXCERPT_WIDTH
    end = min(where.end_column - 1, right)
    before, marked, after = (
        inert_line(part.replace("\t", " "))
        for part in (line[left:start], line[start:end], line[end:right])
    )
    before = f"…{before}" if left else before
    text = f"{before}{marked}{after}{'…' if len(line) > right else ''}"
    return text, cell_len(before), max(cell_len(marked), 1)


def _summary(reports: list[ItemReport]) -> Line:
    if not reports:
        return ["There is nothing to validate."]
    failed = sum(not report.valid for report in reports)
    levels = Counter(found.level for report in reports for found in report.findings)
    nouns: dict[Level, str] = {"ERROR": "error", "WARNING": "warning", "INFO": "note"}
    counts = ", ".join(
        counted(levels[level], noun) for level, noun in nouns.items() if levels[level]
    )
    total = counted(len(reports), "item")
    verdict = (
        Styled(f"{failed:,} of {total} invalid", "red")
        if failed
        else Styled(f"{total} valid", "green")
    )
    return [verdict, f" ({counts})" if counts else ""]
