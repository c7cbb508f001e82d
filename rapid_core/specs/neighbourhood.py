"""What lies around a change, indexed once however many changes ask."""

from rapid_core.specs.checks.neighbours import Claims, Folders
from rapid_core.specs.parse import parse_delta
from rapid_core.specs.tree import SpecTree
from rapid_core.workspace.layout import SPECS, change_path, delta_path


class Neighbourhood:
    def __init__(self, tree: SpecTree) -> None:
        self.tree = tree
        self._claims: dict[str, Claims | None] = {}
        self._folders: dict[str, Folders] = {}

    def claims(self, capability: str) -> Claims | None:
        """None unless several active changes have a delta for the capability."""
        if capability not in self._claims:
            names = self.tree.changes_with_delta(capability)
            sources = {n: self.tree.read(delta_path(change_path(n), capability)) for n in names}
            self._claims[capability] = (
                Claims({name: parse_delta(file.text) for name, file in sources.items() if file})
                if len(names) > 1
                else None
            )
        return self._claims[capability]

    def similar_capability(self, capability: str) -> str | None:
        """Compare the first of its folders that does not exist with its would-be siblings."""
        parent = SPECS
        parts = capability.split("/")
        for index, part in enumerate(parts):
            if part not in self.tree.entries(parent):
                if parent not in self._folders:
                    self._folders[parent] = Folders(self.tree.folders(parent))
                folder = self._folders[parent].similar(part)
                return folder and "/".join([*parts[:index], folder, *parts[index + 1 :]])
            parent = f"{parent}/{part}"
        return None
