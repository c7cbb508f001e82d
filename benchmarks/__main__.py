"""Install a build of Rapid, measure the chosen rows, and print the table."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks import table
from benchmarks.bench import set_up

# Each names a module with `measure(bench) -> Iterator[table.Result]`.
ROWS = (
    "guard",
    "spec_edit",
    "source_edit",
    "validate",
    "stop",
    "session",
    "mcp",
    "cold",
    "memory",
    "lsp",
)
PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(ROWS)}")
    parser.add_argument("--write", action="store_true", help=f"put the table in docs/{PAGE.name}")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose among {', '.join(ROWS)}")
    if args.write and args.rows:
        parser.error("--write replaces the whole table, so it takes no rows")

    results = []
    with set_up() as bench:
        for row in args.rows or ROWS:
            for result in importlib.import_module(f"benchmarks.{row}").measure(bench):
                print(table.as_line(result), file=sys.stderr, flush=True)
                results.append(result)
    markdown = table.as_markdown(results)
    print(f"\n{markdown}")
    if args.write:
        PAGE.write_text(table.spliced(PAGE.read_text("utf-8"), markdown), "utf-8")
    return 0 if all(result.met for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
