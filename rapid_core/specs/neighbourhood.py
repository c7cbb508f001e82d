"""What lies around a change, indexed once however many changes ask."""

from rapid_core.specs.checks.neighbours import FolderIndex, RequirementClaims
from rapid_core.specs.parse import parse_delta
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import SPECS, change_path, delta_path


class Neighbourhood:
    def __init__(self, tree: SpecTree) -> None:
        self.tree = tree
        self._claims: dict[str, RequirementClaims | None] = {}
        self._folders: dict[str, FolderIndex] = {}

    def claims(self, capability: str) -> RequirementClaims | None:
        """What active changes claim of a capability; None unless several have a delta for it."""
        if capability not in self._claims:
            names = self.tree.changes_with_delta(capability)
            sources = {n: self.tree.read(delta_path(change_path(n), capability)) for n in names}
            self._claims[capability] = (
                RequirementClaims(
                    {name: parse_delta(file.text) for name, file in sources.items() if file}
                )
                if len(names) > 1
                else None
            )
        return self._claims[capability]

    def similar_capability(self, capability: str) -> str | None:
        """The existing capability that this may be a misspelling of, by its first new folder."""
        parent = SPECS
        parts = capability.split("/")
        for index, part in enumerate(parts):
            if part not in self.tree.entries(parent):
                if parent not in self._folders:
                    self._folders[parent] = FolderIndex(self.tree.folders(parent))
                folder = self._folders[parent].similar(part)
                return folder and "/".join([*parts[:index], folder, *parts[index + 1 :]])
            parent = f"{parent}/{part}"
        return None
