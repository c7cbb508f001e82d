"""What the server knows of one folder with a rapid.toml, an `openspec/`, or both."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol.types import Diagnostic

from rapid_core.api.validate import spec_options
from rapid_core.errors import RapidError
from rapid_core.gates.results import Finding
from rapid_core.workspace.layout import OPENSPEC, SPECS, capability_of
from rapid_core.workspace.project import CONFIG_FILE
from rapid_lsp import diagnostics
from rapid_lsp.documents import Documents, FileText
from rapid_lsp.live_specs import LiveSpecs
from rapid_lsp.roots import holds
from rapid_lsp.status import ProjectStatus

if TYPE_CHECKING:
    from rapid_core.api.editor_review import ScenarioRow
    from rapid_lsp.review.state import ReviewState


class OpenProject:
    """A method that changes something returns the files whose diagnostics may now differ."""

    def __init__(self, root: Path, documents: Documents) -> None:
        self.root = root
        self.documents = documents
        self.status = ProjectStatus()
        self.flags: Mapping[Path, Sequence[Finding]] = {}  # The probe's, by file.
        self.scenarios: Sequence[ScenarioRow] | None = None  # None until they are read.
        self.sent_review: object = None
        self.specs = LiveSpecs(root, self.unsaved_specs)
        self._config = root / CONFIG_FILE
        self._specs_folder = root / OPENSPEC
        self._configure()

    def owns(self, path: Path) -> bool:
        return path == self._config or holds(self._specs_folder, path)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def read(self, relative: str) -> FileText:
        return self.documents.read(self.root / relative)

    def unsaved_specs(self) -> dict[str, str]:
        texts = self.documents.texts_below(self._specs_folder).items()
        return {self.relative(path): text for path, text in texts}

    def invalidate(self, paths: Iterable[Path]) -> set[Path]:
        """Note changes on disk or in a buffer; a folder stands for all below it."""
        owned = set()
        for path in paths:
            if holds(path, self.root):
                owned |= {self._config, self._specs_folder}
            elif self.owns(path):
                owned.add(path)
        if self._config in owned:
            self._configure()
        self.specs.invalidate(map(self.relative, owned - {self._config}))
        # The notice on an open spec names the changes that have a delta for it.
        return set(self.documents.texts_below(self.root / SPECS)) if owned else set()

    def validate(self, path: Path) -> set[Path]:
        """Bring the item that holds a file up to date now, ahead of its turn."""
        item = self.specs.tree().item_for_path(self.relative(path))
        return self.specs.validate(item) if item else set()

    def set_status(self, status: ProjectStatus) -> set[Path]:
        before, now = self.status.findings, status.findings
        self.status = status
        differing = {path for path in {*before, *now} if before.get(path) != now.get(path)}
        return {self._config, *differing, *now.keys() & self.documents.buffers.keys()}

    def set_review(self, review: "ReviewState | None") -> set[Path]:
        before, now = self.flags, review.flags_by_file if review else {}
        self.flags = now
        self.scenarios = review.findings.scenarios if review and review.findings else None
        differing = {path for path in {*before, *now} if before.get(path) != now.get(path)}
        return differing | (now.keys() & self.documents.buffers.keys())

    def diagnostics(self, path: Path, file: FileText) -> Iterator[Diagnostic]:
        if from_gates := self.status.findings.get(path):
            unsaved = self.documents.is_unsaved(path)
            for gate, finding, stale in from_gates:
                yield diagnostics.gate_diagnostic(gate, finding, file, stale=stale or unsaved)
        if path == self._config:
            yield from diagnostics.config_diagnostics(file)
        elif self.owns(path):
            name, is_open = self.relative(path), path in self.documents.buffers
            for found in self.specs.findings(name):
                if is_open or found.level != "INFO":  # A mere remark needs someone to look at it.
                    yield diagnostics.spec_diagnostic(found, file)
            if is_open and name.startswith(f"{SPECS}/") and (capability := capability_of(name)):
                changes = self.specs.tree().changes_with_delta(capability)
                yield diagnostics.approved_notice(capability, changes, file)

    def _configure(self) -> None:
        """Read the spec settings. While rapid.toml is broken, its last good ones hold."""
        with contextlib.suppress(RapidError, OSError):
            self.specs.configure(spec_options(self.root, strict=False))
