"""`rapid archive`. It asks nothing, so that it works where there is no terminal."""

import argparse
import gc
from typing import Any

from rapid_core.api.archive import Archived, archive
from rapid_core.cli.output import Line, Styled, reply
from rapid_core.specs.archive_plan import SpecUpdate
from rapid_core.specs.model import OPERATIONS
from rapid_core.text import inert_line
from rapid_core.workspace.layout import spec_path


def run_archive(args: argparse.Namespace) -> int:
    gc.disable()  # The model has no cycles, so scanning it only slows a large spec.
    archived = archive(args.directory, args.change, args.allow)
    return reply(args, _archived_json(archived), _archived_lines(archived))


def _archived_json(archived: Archived) -> dict[str, Any]:
    updates, warnings = archived.plan or ([], [])
    specs = [
        {"path": spec_path(update.capability), "action": _action(update)}
        | {operation.lower(): update.counts[operation] for operation in OPERATIONS}
        for update in updates
    ]
    return {
        "change": archived.change,
        "folder": archived.folder,
        "specs": specs,
        "warnings": warnings,
    }


def _archived_lines(archived: Archived) -> list[Line]:
    change, folder = inert_line(archived.change), inert_line(archived.folder)
    if archived.plan is None:
        return [[f"{change} is archived already, in {folder}."]]
    updates, warnings = archived.plan
    lines = list(map(_update_line, updates))
    for warning in warnings:
        lines.append([Styled("warning: ", "yellow"), inert_line(warning)])
    return [*lines, [f"Archived {change} in {folder}. Commit that."]]


def _update_line(update: SpecUpdate) -> Line:
    counts = [
        f"{update.counts[each]:,} {each.lower()}" for each in OPERATIONS if update.counts[each]
    ]
    path = inert_line(spec_path(update.capability))
    return [f"{_action(update):<10}{path}", Styled(f"  {', '.join(counts)}".rstrip(), "dim")]


def _action(update: SpecUpdate) -> str:
    if update.before == update.after:
        return "unchanged"
    if update.before is None:
        return "created"
    return "deleted" if update.after is None else "updated"
