"""Install a build of Rapid, measure the chosen rows, and print the tables."""

import argparse
import importlib
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import table
from benchmarks.bench import Bench, set_up

# The page's tables. Each row names a module with `measure(bench) -> Iterator[table.Result]`.
TABLES = {
    "sessions": ("session", "governed"),
    "overhead": (
        "guard",
        "spec_edit",
        "source_edit",
        "baseline",
        "stop",
        "agents",
        "validate",
        "archive",
        "mcp",
        "cold",
        "memory",
        "lsp",
    ),
}
ROWS = [row for rows in TABLES.values() for row in rows]
PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(ROWS)}")
    parser.add_argument("--write", action="store_true", help=f"put the tables in docs/{PAGE.name}")
    parser.add_argument("--verbose", action="store_true", help="show each wait of a session")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose among {', '.join(ROWS)}")
    chosen = {
        name: wanted
        for name, rows in TABLES.items()
        if (wanted := tuple(row for row in rows if row in (args.rows or ROWS)))
    }
    if args.write and (cut := [name for name in chosen if chosen[name] != TABLES[name]]):
        parser.error(f"--write replaces whole tables, so name all of: {' '.join(TABLES[cut[0]])}")
    logging.basicConfig(level="INFO" if args.verbose else "WARNING", format="%(message)s")

    missed = False
    with set_up() as bench:
        for name, rows in chosen.items():
            results = [result for row in rows for result in _measure(bench, row)]
            missed |= any(result.met is False for result in results)
            markdown = table.as_markdown(results)
            print(f"\n{markdown}", flush=True)
            if args.write:
                PAGE.write_text(table.spliced(PAGE.read_text("utf-8"), name, markdown), "utf-8")
    return int(missed)


def _measure(bench: Bench, row: str) -> Iterator[table.Result]:
    for result in importlib.import_module(f"benchmarks.{row}").measure(bench):
        print(table.as_line(result), file=sys.stderr, flush=True)
        yield result


if __name__ == "__main__":
    sys.exit(main())
