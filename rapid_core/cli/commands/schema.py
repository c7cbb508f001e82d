"""`rapid schema`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and name the file in a first line of rapid.toml: #:schema ./FILE"


def run(args: argparse.Namespace) -> int:
    from rapid_core.config.schema import schema_text

    print(schema_text(), end="")
    return 0
