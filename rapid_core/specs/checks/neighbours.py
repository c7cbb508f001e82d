"""A delta beside the project's other changes and capabilities."""

from collections.abc import Iterable, Iterator, Mapping

from rapid_core.specs.allowances import allowances, is_allowed
from rapid_core.specs.findings import SpecFinding, quoted
from rapid_core.specs.model import Delta, Reference, folded
from rapid_core.specs.rules import finding
from rapid_core.specs.spelling import is_misspelling
from rapid_core.text import listed


class Claims:
    """Which active changes introduce, and which edit, each requirement of one capability."""

    def __init__(self, deltas: Mapping[str, Delta]) -> None:
        self._changes: dict[tuple[str, bool], dict[str, None]] = {}
        self._allowed: dict[str, set[tuple[str, str]]] = {}
        for change, delta in deltas.items():
            if delta.document.has_comments:
                self._allowed[change] = allowances("\n".join(delta.document.lines))
            for entry, introduces in _claims(delta):
                self._changes.setdefault((folded(entry.name), introduces), {})[change] = None

    def others(self, change: str, name: str, *, introducing: bool) -> list[str]:
        return [c for c in self._changes.get((folded(name), introducing), ()) if c != change]

    def is_allowed_by(self, change: str, found: SpecFinding) -> bool:
        return is_allowed(found, self._allowed.get(change, set()))


class Folders:
    """Folder names, grouped so that a new one is compared with only a few."""

    def __init__(self, names: Iterable[str]) -> None:
        self._groups: dict[str, list[str]] = {}
        for name in names:
            self._groups.setdefault(_group(name), []).append(name)

    def similar(self, name: str) -> str | None:
        """The folder that `name` may be a misspelling of."""
        folders = self._groups.get(_group(name), [])
        return next((folder for folder in folders if _looks_like(name, folder)), None)


def check_overlaps(path: str, change: str, delta: Delta, claims: Claims) -> Iterator[SpecFinding]:
    """Editing what another change adds is no overlap: it only fixes their order."""
    for entry, introduces in _claims(delta):
        if others := claims.others(change, entry.name, introducing=introduces):
            message = (
                f"{quoted(entry.name)} is also changed by {listed(others, 3)}, and the later "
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
    """A misspelling seldom changes the first letter, and never a number."""
    return name[:1].lower() + "".join(filter(str.isdigit, name))


def _looks_like(name: str, other: str) -> bool:
    """Shared words prove nothing: `format-rar` is no misspelling of `format-tar`."""
    words, others = (text.lower().replace("_", "-").split("-") for text in (name, other))
    return is_misspelling(
        "".join(word for word in words if word not in others),
        "".join(word for word in others if word not in words),
    )
