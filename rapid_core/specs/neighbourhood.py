"""A delta beside the project's other changes and capabilities."""

from collections.abc import Iterator, Mapping

from rapid_core.specs.allowances import is_allowed, read_allowances
from rapid_core.specs.findings import SpecFinding, finding, quote
from rapid_core.specs.model import Delta, Reference, fold_name, parse_delta
from rapid_core.specs.spelling import is_misspelling
from rapid_core.specs.tree import SpecTree
from rapid_core.text import listed
from rapid_core.workspace.layout import SPECS, change_path, delta_path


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


class Neighbourhood:
    """What lies around a change, indexed once however many changes ask."""

    def __init__(self, tree: SpecTree) -> None:
        self.tree = tree
        self._claims: dict[str, RequirementClaims | None] = {}
        self._folders: dict[str, dict[str, list[str]]] = {}

    def claims(self, capability: str) -> RequirementClaims | None:
        """What active changes claim of a capability; None unless several have a delta for it."""
        if capability not in self._claims:
            names = self.tree.changes_with_delta(capability)
            deltas = {}
            for name in names if len(names) > 1 else ():
                if source := self.tree.read(delta_path(change_path(name), capability)):
                    deltas[name] = parse_delta(source.text)
            self._claims[capability] = RequirementClaims(deltas) if deltas else None
        return self._claims[capability]

    def similar_capability(self, capability: str) -> str | None:
        """The existing capability that this may be a misspelling of, by its first new folder."""
        parent = SPECS
        parts = capability.split("/")
        for index, part in enumerate(parts):
            if part not in self.tree.entries(parent):
                folder = self._similar_folder(parent, part)
                return folder and "/".join([*parts[:index], folder, *parts[index + 1 :]])
            parent = f"{parent}/{part}"
        return None

    def _similar_folder(self, parent: str, name: str) -> str | None:
        if parent not in self._folders:  # Grouped, so that a new name is compared with only a few.
            self._folders[parent] = {}
            for folder in self.tree.folders(parent):
                self._folders[parent].setdefault(_group(folder), []).append(folder)
        folders = self._folders[parent].get(_group(name), [])
        return next((folder for folder in folders if _looks_like(name, folder)), None)
