"""A delta beside the project's other changes and capabilities."""

from collections.abc import Iterable, Iterator, Mapping

from rapid_core.specs.findings import SpecFinding, quoted
from rapid_core.specs.model import Delta, folded
from rapid_core.specs.rules import finding
from rapid_core.specs.spelling import is_misspelling
from rapid_core.text import listed


def providers(others: Mapping[str, Delta]) -> dict[str, str]:
    """For each name that another change introduces, that change."""
    return {name: change for change, delta in others.items() for name in _introduced(delta)}


def check_overlaps(path: str, delta: Delta, others: Mapping[str, Delta]) -> Iterator[SpecFinding]:
    """Editing what another change adds is no overlap: it only fixes their order."""
    touching: dict[tuple[str, bool], list[str]] = {}
    for change, other in others.items():
        for key in set(_claims(other).values()):
            touching.setdefault(key, []).append(change)
    claims = _claims(delta) if touching else {}
    for _, entry in delta.entries():
        if changes := touching.get(claims.get(entry.range.line, ("", False))):
            message = (
                f"{quoted(entry.name)} is also changed by {listed(changes, 3)}, and the later "
                "archive overwrites the earlier or fails. Make the edit in one change, or "
                "update this one once the other is archived."
            )
            yield finding("overlapping-change", path, entry.range, message, subject=entry.name)


def similar_folder(name: str, folders: Iterable[str]) -> str | None:
    """The existing folder that `name` may be a misspelling of."""
    wanted = _plain(name)
    starts, ends = wanted[:2], wanted[-2:]
    for folder in folders:
        other = _plain(folder)
        if (other[:2] == starts or other[-2:] == ends) and is_misspelling(wanted, other):
            return folder
    return None


def _introduced(delta: Delta) -> list[str]:
    return [*(block.name for block in delta.added), *(new.name for _, new in delta.renamed)]


def _claims(delta: Delta) -> dict[int, tuple[str, bool]]:
    """By line: the name, and whether the entry introduces it."""
    new_lines = {block.line for block in delta.added} | {n.range.line for _, n in delta.renamed}
    return {
        entry.range.line: (folded(entry.name), entry.range.line in new_lines)
        for _, entry in delta.entries()
    }


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
