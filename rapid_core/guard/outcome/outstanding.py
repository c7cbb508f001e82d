"""The agent's changes to protected files that are neither undone nor accepted."""

from dataclasses import dataclass

from rapid_core.guard.outcome.change_log import ChangeLog
from rapid_core.guard.outcome.versions import (
    PathChange,
    folders_above,
    read_version,
    without_implied_folders,
)
from rapid_core.ledger.contents import contents_of
from rapid_core.workspace.project import Project


@dataclass(frozen=True)
class ProtectedChange:
    """A file, symlink or empty folder that is not as it was before the agent changed it.

    Content is None where there is nothing to show: the path is absent, a folder, or too large.
    """

    change: PathChange
    before: bytes | None
    after: bytes | None

    @property
    def path(self) -> str:
        """The path from the project's root."""
        return self.change.path

    @property
    def before_mode(self) -> int | None:
        """The earlier `st_mode`; None if the path was absent."""
        return self.change.before.mode if self.change.before else None

    @property
    def after_mode(self) -> int | None:
        return self.change.after.mode if self.change.after else None


def outstanding_changes(project: Project) -> list[ProtectedChange]:
    """The changes whose content is neither back nor accepted. This writes nothing."""
    found = []
    for path, before, after in without_implied_folders(ChangeLog(project).outstanding()):
        now, content = read_version(str(project.root / path)) if after else (None, None)
        earlier = contents_of(project).get(before.digest) if before and before.digest else None
        found.append(ProtectedChange(PathChange(path, before, now), earlier, content))
    return found


def accept_changes(project: Project, changes: list[ProtectedChange]) -> None:
    """Record that exactly this content is accepted. A file edited since stays outstanding."""
    log = ChangeLog(project)
    for content in (change.after for change in changes):
        if content is not None:
            contents_of(project).put(content)
    standing = log.outstanding()
    above = folders_above([change.path for change in changes])
    implied = {*standing} - {*without_implied_folders(standing)}
    folders = sorted(change for change in implied if change.path in above)
    log.add("accepted", [*(change.change for change in changes), *folders])
    log.close_what_is_back()
