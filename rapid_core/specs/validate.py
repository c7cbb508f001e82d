"""Validating specs and changes."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rapid_core.specs.allowances import is_allowed, offer_allowance, read_allowances
from rapid_core.specs.checks.near_misses import check_spec_markup
from rapid_core.specs.checks.requirement import keyword_pattern
from rapid_core.specs.checks.spec import check_spec
from rapid_core.specs.checks.tasks import as_openspec_reads, check_done
from rapid_core.specs.findings import FILE_START, Item, ItemReport, ItemType, SpecFinding, finding
from rapid_core.specs.model import parse_spec
from rapid_core.specs.neighbourhood import Neighbourhood
from rapid_core.specs.rules import RULES
from rapid_core.specs.tree import Source, SpecTree, unreadable_finding
from rapid_core.specs.validate_change import ChangeCheck
from rapid_core.workspace.layout import ARCHIVE, change_path, spec_path


class Options(NamedTuple):
    """How to validate. `compat` keeps to OpenSpec's rules, ignoring `disabled` and `keywords`."""

    strict: bool = False
    compat: bool = False
    disabled: frozenset[str] = frozenset()
    keywords: tuple[str, ...] = ()


def validate_item(tree: SpecTree, item: Item, options: Options) -> ItemReport:
    return _validate(Neighbourhood(tree), item, options)


def validate_all(
    tree: SpecTree, options: Options, kind: ItemType | None = None
) -> list[ItemReport]:
    """Every spec and active change, or those of one kind, in order of id."""
    items = [Item(name, "change") for name in tree.active_changes()]
    items += (Item(name, "spec") for name in tree.spec_ids())
    items.sort(key=lambda item: (item.id.lower(), item))
    neighbourhood = Neighbourhood(tree)
    return [_validate(neighbourhood, item, options) for item in items if kind in (None, item.type)]


def validate_archived(tree: SpecTree, options: Options) -> list[ItemReport]:
    """Check that each archived change's tasks were done. The rest of it is history."""
    return [
        _report(Item(name, "change"), _open_tasks(tree, name, options), strict=options.strict)
        for name in tree.archived_changes()
    ]


def _validate(neighbourhood: Neighbourhood, item: Item, options: Options) -> ItemReport:
    tree, compat = neighbourhood.tree, options.compat
    keyword = keyword_pattern(() if compat else tuple(options.keywords))
    if item.type == "spec":
        found = list(_check_spec(tree, spec_path(item.id), keyword, compat))
    else:
        try:
            found = ChangeCheck(neighbourhood, item.id, keyword, compat).findings()
        except OSError as error:
            message = f"{error.filename} cannot be listed: {error.strerror}. Make it readable."
            found = [finding("unreadable-file", change_path(item.id), FILE_START, message)]
    kept = _as_openspec(found) if compat else _as_configured(tree, found, options)
    return _report(item, kept, strict=options.strict)


def _check_spec(
    tree: SpecTree, path: str, keyword: re.Pattern[str], compat: bool
) -> Iterator[SpecFinding]:
    source = tree.read(path) or Source("", "it does not exist")
    if fault := unreadable_finding(path, source, compat=compat):
        yield fault
        return
    spec = parse_spec(source.text)
    yield from check_spec(path, spec, keyword)
    if not compat:
        yield from check_spec_markup(path, spec)


def _open_tasks(tree: SpecTree, name: str, options: Options) -> Iterator[SpecFinding]:
    for path in tree.task_files(f"{ARCHIVE}/{name}"):
        if source := tree.read(path):
            fault = unreadable_finding(path, source, compat=True)
            text = as_openspec_reads(source.text) if options.compat else source.text
            yield from [fault] if fault else check_done(path, text)


def _as_openspec(found: list[SpecFinding]) -> Iterator[SpecFinding]:
    for item in found:
        if level := RULES[item.code].openspec_level:
            yield item._replace(level=level)


def _as_configured(
    tree: SpecTree, found: list[SpecFinding], options: Options
) -> Iterator[SpecFinding]:
    """Apply the project's and the author's choices, and say one thing about each line."""
    if not found:
        return

    @functools.cache
    def allowed_in(path: str) -> set[tuple[str, str]]:
        source = tree.read(path)
        return read_allowances(source.text) if source else set()

    wanted = [f for f in found if not (RULES[f.code].is_own and f.code in options.disabled)]
    errors = {(item.path, item.range.line) for item in wanted if item.level == "ERROR"}
    said = set()
    for item in sorted(wanted, key=lambda entry: entry.level != "ERROR"):
        place = (item.path, item.range.line)
        is_own = RULES[item.code].is_own
        if (item.code, place) in said and is_own:
            continue
        said.add((item.code, place))
        if is_own and item.level != "ERROR" and is_allowed(item, allowed_in(item.path)):
            continue
        if item.level == "WARNING" and item.code in _JUDGEMENTS:
            yield offer_allowance(item)
        elif item.level != "INFO" or place not in errors:
            yield item


def _report(item: Item, found: Iterable[SpecFinding], *, strict: bool) -> ItemReport:
    findings = tuple(sorted(found, key=lambda entry: (entry.path, entry.range)))
    failing = ("ERROR", "WARNING") if strict else ("ERROR",)
    valid = not any(entry.level in failing for entry in findings)
    return ItemReport(item.id, item.type, findings, valid)


# Warnings about a decision rather than a slip: there may be nothing to repair.
_JUDGEMENTS = {
    "awaits-change",
    "overlapping-change",
    "dropped-statement",
    "dropped-notes",
    "similar-capability",
    "ignored-file",
}
