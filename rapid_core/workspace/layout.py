"""Where OpenSpec keeps things, and what a path there is.

Paths are relative to the project's root, with `/`. Nothing here looks at the disk.
"""

import re
from typing import Literal, NamedTuple

OPENSPEC = "openspec"
SPECS = "openspec/specs"
CHANGES = "openspec/changes"
ARCHIVE = "openspec/changes/archive"
SCHEMAS = "openspec/schemas"
CONFIG_FILES = ("openspec/config.yaml", "openspec/config.yml")

# The files of a change.
METADATA_FILE = ".openspec.yaml"
PROPOSAL_FILE = "proposal.md"
TASKS_FILE = "tasks.md"


class SpecPath(NamedTuple):
    """A file or folder among the approved specs, in an active change or in an archived one."""

    area: Literal["approved", "active", "archived"]
    folder: str  # SPECS, or the change's folder.
    inner: str  # The path from there; empty for that folder itself.

    @property
    def change(self) -> str | None:
        """The name of the change's folder, which in the archive begins with a date."""
        return None if self.area == "approved" else self.folder.rpartition("/")[2]

    @property
    def capability(self) -> str | None:
        """The capability, if this is an approved spec or a delta."""
        start = "" if self.area == "approved" else "specs/"
        folder, _, name = self.inner.removeprefix(start).rpartition("/")
        return folder if folder and name == "spec.md" and self.inner.startswith(start) else None

    @property
    def is_spec(self) -> bool:
        return self.area == "approved" and self.capability is not None

    @property
    def is_delta(self) -> bool:
        return self.area != "approved" and self.capability is not None


def classify(path: str) -> SpecPath | None:
    """Say what a path is. None for any other, CHANGES and ARCHIVE themselves included."""
    match path.split("/"):
        case ["openspec", "specs", *inner]:
            return SpecPath("approved", SPECS, "/".join(inner))
        case ["openspec", "changes", "archive", name, *inner] if name:
            return SpecPath("archived", f"{ARCHIVE}/{name}", "/".join(inner))
        case ["openspec", "changes", name, *inner] if is_change_name(name):
            return SpecPath("active", f"{CHANGES}/{name}", "/".join(inner))
    return None


def is_change_name(name: str) -> bool:
    """Whether a folder of this name in CHANGES would be an active change."""
    return name not in ("", "archive") and "/" not in name


def capability_of(path: str) -> str | None:
    """The capability of an approved spec or of a delta, archived or not."""
    found = classify(path)
    return found.capability if found else None


def spec_path(capability: str) -> str:
    return f"{SPECS}/{capability}/spec.md"


def change_path(name: str) -> str:
    """The folder of an active change."""
    return f"{CHANGES}/{name}"


def delta_path(change_folder: str, capability: str) -> str:
    return f"{change_folder}/specs/{capability}/spec.md"


def without_date(name: str) -> str:
    """A change's name, given that of its folder in the archive."""
    return re.sub(r"^\d{4}-\d{2}-\d{2}-", "", name)
