"""All that an editor shows for one folder with a rapid.toml, an `openspec/`, or both."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from rapid_core.api.validate import spec_options
from rapid_core.errors import RapidError
from rapid_core.workspace.layout import SPECS, capability_of
from rapid_core.workspace.project import CONFIG_FILE
from rapid_lsp.model import lenses, problems
from rapid_lsp.model.buffers import Buffers
from rapid_lsp.model.files import tasks_at
from rapid_lsp.model.lenses import Lens
from rapid_lsp.model.live_specs import LiveSpecs
from rapid_lsp.model.problems import Problem
from rapid_lsp.model.standing import ProjectStatus
from rapid_lsp.model.watch_scope import SPECS_FOLDER, holds


class OpenProject:
    """Paths are absolute. A method that changes something gives the files it may have affected."""

    def __init__(self, root: Path, buffers: Buffers) -> None:
        self.root = root
        self.standing = ProjectStatus()
        self.specs = LiveSpecs(root, self.unsaved_specs)
        self._buffers = buffers
        self._config = root / CONFIG_FILE
        self._specs_folder = root / SPECS_FOLDER
        self._configure()

    def owns(self, path: Path) -> bool:
        return path == self._config or holds(self._specs_folder, path)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def unsaved_specs(self) -> dict[str, str]:
        texts = self._buffers.below(self._specs_folder).items()
        return {self.relative(path): text for path, text in texts}

    def changed(self, paths: Iterable[Path]) -> set[Path]:
        """Note changes on disk or in a buffer; a folder stands for all below it."""
        owned = set()
        for path in paths:
            if holds(path, self.root):
                owned |= {self._config, self._specs_folder}
            elif self.owns(path):
                owned.add(path)
        if self._config in owned:
            self._configure()
        self.specs.changed(map(self.relative, owned - {self._config}))
        # The notice on an open spec names the changes that have a delta for it.
        return set(self._buffers.below(self.root / SPECS)) if owned else set()

    def validate(self, path: Path) -> set[Path]:
        """Bring the item that holds a file up to date now, ahead of its turn."""
        item = self.specs.tree().item_for_path(self.relative(path))
        return {self.root / each for each in self.specs.validate(item)} if item else set()

    def validate_next(self) -> set[Path] | None:
        """Bring one more item up to date; None when all are."""
        item = self.specs.next_item()
        return {self.root / each for each in self.specs.validate(item)} if item else None

    def stand(self, standing: ProjectStatus) -> set[Path]:
        before, now = self.standing.problems, standing.problems
        self.standing = standing
        differing = {path for path in {*before, *now} if before.get(path) != now.get(path)}
        return {self._config, *differing, *now.keys() & self._buffers.texts.keys()}

    def problems(self, path: Path) -> list[Problem]:
        found = []
        if from_gates := self.standing.problems.get(path):
            lines, unsaved = self._buffers.lines(path), self._buffers.is_unsaved(path)
            found += [problems.from_gate(each, lines, unsaved=unsaved) for each in from_gates]
        if path == self._config:
            found += problems.in_config(self._buffers.text(path), self._buffers.lines(path))
        elif self.owns(path):
            found += self._spec_problems(path)
        return found

    def lenses(self, path: Path) -> list[Lens]:
        if not self._config.exists():
            return []
        status, unsaved = self.standing.status, self._buffers.is_unsaved(path)
        if path == self._config:
            text = self._buffers.text(path)
            return list(lenses.config_lenses(status, text, unsaved=unsaved)) if status else []
        name = self.relative(path)
        tasks = tasks_at(self.specs.tree(), name)
        found = list(lenses.task_lenses(tasks))
        if status and status["run"] and name.startswith(f"{status['run']['folder']}/"):
            found += lenses.change_lenses(status, unsaved=unsaved and not tasks)
        return found

    def _spec_problems(self, path: Path) -> list[Problem]:
        """Remarks that fail nothing are kept for files that someone is looking at."""
        name = self.relative(path)
        found = list(map(problems.from_spec, self.specs.findings(name)))
        if path not in self._buffers.texts:
            return [problem for problem in found if problem.severity != "info"]
        if name.startswith(f"{SPECS}/") and (capability := capability_of(name)):
            changes = self.specs.tree().changes_with_delta(capability)
            found.append(problems.approved_notice(capability, changes, self._buffers.lines(path)))
        return found

    def _configure(self) -> None:
        """While rapid.toml is broken, its last good settings hold."""
        with contextlib.suppress(RapidError, OSError):
            self.specs.configure(spec_options(self.root, strict=False))
