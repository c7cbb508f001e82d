"""A delta beside the project's other changes and capabilities."""

from collections.abc import Iterable, Iterator, Mapping

from rapid_core.specs.allowances import is_allowed, read_allowances
from rapid_core.specs.findings import SpecFinding, quote
from rapid_core.specs.model import Delta, Reference, fold_name
from rapid_core.specs.rules import finding
from rapid_core.specs.spelling import is_misspelling
from rapid_core.text import listed


class RequirementClaims:
    """Which active changes introduce, and which edit, each requirement of one capability."""

    def __init__(self, deltas: Mapping[str, Delta]) -> None:
        self._changes: dict[tuple[str, bool], dict[str, None]] = {}
        self._allowed: dict[str, set[tuple[str, str]]] = {}
        for change, delta in deltas.items():
            if delta.document.has_comments:
                self._allowed[change] = read_allowances("\n".join(delta.document.lines))
            for entry, introduces in _claims(delta):
                self._changes.setdefault((fold_name(entry.name), introduces), {})[change] = None

    def others(self, change: str, name: str, *, introducing: bool) -> list[str]:
        return [c for c in self._changes.get((fold_name(name), introducing), ()) if c != change]

    def is_allowed_by(self, change: str, found: SpecFinding) -> bool:
        return is_allowed(found, self._allowed.get(change, set()))


class FolderIndex:
    """Folder names, grouped so that a new one is compared with only a few."""

    def __init__(self, names: Iterable[str]) -> None:
        self._groups: dict[str, list[str]] = {}
        for name in names:
            self._groups.setdefault(_group(name), []).append(name)

    def similar(self, name: str) -> str | None:
        """The folder that `name` may be a misspelling of."""
        folders = self._groups.get(_group(name), [])
        return next((folder for folder in folders if _looks_like(name, folder)), None)


def check_overlaps(
    path: str, change: str, delta: Delta, claims: RequirementClaims
) -> Iterator[SpecFinding]:
    """Report requirements that another change touches too. Editing what it adds is no overlap."""
    for entry, introduces in _claims(delta):
        if others := claims.others(change, entry.name, introducing=introduces):
            message = (
                f"{quote(entry.name)} is also changed by {listed(others, 3)}, and the later "
                "archive overwrites the earlier or fails. Make the edit in one change, or "
                "update this one once the other is archived."
            )
            found = finding("overlapping-change", path, entry.range, message, subject=entry.name)
            # Editing this change only to say so too would make its approval lapse.
            is_meant = all(claims.is_allowed_by(other, found) for other in others)
            yield found._replace(level="INFO") if is_meant else found


def _claims(delta: Delta) -> list[tuple[Reference, bool]]:
    new_names = {new for _, new in delta.renamed}
    return [(entry, kind == "ADDED" or entry in new_names) for kind, entry in delta.entries()]


def _group(name: str) -> str:
    """A name's first letter and digits, which a misspelling seldom changes."""
    return name[:1].lower() + "".join(filter(str.isdigit, name))


def _looks_like(name: str, other: str) -> bool:
    """Whether the words not shared are misspellings: `format-rar` is not like `format-tar`."""
    words, others = (text.lower().replace("_", "-").split("-") for text in (name, other))
    return is_misspelling(
        "".join(word for word in words if word not in others),
        "".join(word for word in others if word not in words),
    )
