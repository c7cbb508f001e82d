"""The workspace: its projects, and what each edit or change on disk sets in motion."""

import asyncio
import importlib
import os
from collections.abc import Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.exceptions import FeatureNotificationError
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rapid_core.workspace.layout import OPENSPEC
from rapid_lsp import roots
from rapid_lsp.diagnostics import gate_diagnostic
from rapid_lsp.documents import Documents
from rapid_lsp.open_project import OpenProject
from rapid_lsp.status import ProjectStatus, StatusFeed
from rapid_lsp.watching.notifier import SETTLE_SECONDS, batch_reports
from rapid_lsp.watching.paths import IGNORE_RULES, PathWatcher, is_affected
from rapid_lsp.watching.trees import TreeWatcher

if TYPE_CHECKING:
    from rapid_lsp.review.feed import ReviewFeed
    from rapid_lsp.review.state import ReviewState

_MOST_DIAGNOSTICS_PER_FILE = 500


class Session:
    def __init__(self, server: LanguageServer) -> None:
        self.documents = Documents()
        self.projects: dict[Path, OpenProject] = {}
        self.feeds: dict[Path, StatusFeed] = {}  # For the projects that have a rapid.toml.
        self._server = server
        self._reviews: dict[Path, ReviewFeed] = {}
        self._sends_reviews = False
        self._trees = TreeWatcher(batch_reports(self._on_files_changed))
        self._paths = PathWatcher(batch_reports(self._on_records_changed))
        self._found: set[Path] = set()  # Folders in which a marker was seen.
        self._markers: set[Path] = set()  # Those that may appear above a workspace folder.
        self._published: dict[Path, tuple[str, list[types.Diagnostic]]] = {}
        self._unpublished: set[Path] = set()
        self._has_work = asyncio.Event()
        self._tasks: dict[object, asyncio.Task[None]] = {}

    def start(self, *, sends_reviews: bool) -> None:
        self._sends_reviews = sends_reviews
        self._spawn(self._trees, self._trees.run())
        self._spawn(self, self._work())
        self.find_projects()

    def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        self._tasks.clear()
        self._paths.close()

    def project_of(self, path: Path) -> OpenProject | None:
        """The innermost project whose rapid.toml or `openspec/` this is."""
        projects = (self.projects.get(folder) for folder in path.parents)
        return next((project for project in projects if project and project.owns(path)), None)

    async def review_feed(self, root: Path) -> "ReviewFeed":
        """A project's review, which is followed from the first time that it is asked for."""
        if root in self._reviews:
            return self._reviews[root]
        # Imported on another thread, since typing must not wait for the parsers of code.
        module = await asyncio.to_thread(importlib.import_module, "rapid_lsp.review.feed")
        if root not in self._reviews:
            project, show = (
                self.feeds[root].project,
                partial(self._show_review, self.projects[root]),
            )
            feed = module.ReviewFeed(project, partial(self.documents.uri, project.top), show)
            self._reviews[root] = feed
            self._spawn(feed, feed.run())
        return self._reviews[root]

    def on_edit(self, path: Path) -> None:
        """Follow a buffer that was opened, changed or closed. Its own diagnostics go out first."""
        project = self.project_of(path)
        affected = project.invalidate([path]) | project.validate(path) if project else set()
        self._publish(path, even_if_same=project is not None)
        self._publish_later(affected - {path})

    def find_projects(self) -> None:
        """Work out which folders to serve, and start or stop doing so."""
        if not self._tasks:  # Not started, or stopped.
            return
        spelt = filter(None, (to_fs_path(f.uri) for f in self._server.workspace.folders.values()))
        folders = self.documents.folders = {Path(os.path.realpath(f)): Path(f) for f in spelt}
        starts = {*folders, *(path.parent for path in self.documents.buffers)}
        above = {folder for start in starts for folder in roots.folders_above(start)}
        inside = (root for root in self._found if any(roots.holds(f, root) for f in folders))
        served = set(filter(roots.is_root, above.union(inside)))
        for root in self.projects.keys() - served:
            del self.projects[root]
            self._publish_later(self._published)
        for root in served - self.projects.keys():
            self.projects[root] = OpenProject(root, self.documents)
            self._has_work.set()
        for root in sorted(served | self.feeds.keys()):
            self._follow_status(root)
        tops = {feed.project.top for feed in self.feeds.values()}
        own = {root if root in self.feeds else root / OPENSPEC for root in served}
        self._trees.follow({*folders, *tops, *own})
        self._markers = {marker for folder in folders for marker in roots.markers_above(folder)}
        self._watch_records()

    def _follow_status(self, root: Path) -> None:
        feed = self.feeds.get(root)
        project = roots.project_at(root) if root in self.projects else None
        if feed and project and feed.project != project:  # A repository came or went.
            feed.project = project
            self._stop_review(root)
            feed.refresh(urgent=True)
            self._trees.rewalk(str(project.top))
        elif project and not feed:
            show = partial(self._on_status, self.projects[root])
            feed = StatusFeed(self._server, project, self._watch_records, self._trees.covers, show)
            self.feeds[root] = feed
            self._spawn(feed, feed.run())
        elif feed and not project:
            self._tasks.pop(self.feeds.pop(root)).cancel()
            self._stop_review(root)
            feed.withdraw()
            if root in self.projects:
                self._show_status(self.projects[root], ProjectStatus())

    def _stop_review(self, root: Path) -> None:
        if review := self._reviews.pop(root, None):
            self._tasks.pop(review).cancel()
            if root in self.projects:
                self._publish_later(self.projects[root].set_review(None))

    def _watch_records(self) -> bool:
        return self._paths.follow(self._markers.union(*(f.paths for f in self.feeds.values())))

    def _on_files_changed(self, paths: set[Path]) -> None:
        self._found |= {path.parent for path in paths if path.name in roots.MARKERS}
        self.find_projects()
        for feed in self.feeds.values():
            if is_affected(feed.project, paths):
                feed.refresh(urgent=False)
        for project in self.projects.values():
            self._publish_later(project.invalidate(paths))

    def _on_records_changed(self, paths: set[Path]) -> None:
        self.find_projects()
        for feed in self.feeds.values():
            if is_affected(feed.project, paths):
                feed.refresh(urgent=True)
                if any(path.name in IGNORE_RULES for path in paths):
                    self._trees.reconsider(str(feed.project.top))

    async def _on_status(self, project: OpenProject, status: ProjectStatus) -> None:
        """Whatever may change the status may change the review."""
        self._show_status(project, status)
        (await self.review_feed(project.root)).refresh()

    def _show_status(self, project: OpenProject, status: ProjectStatus) -> None:
        lenses_differ = status.view != project.status.view
        self._publish_later(project.set_status(status))
        if lenses_differ:
            self._refresh_lenses()

    def _show_review(
        self, project: OpenProject, state: "ReviewState | None", view: dict[str, Any]
    ) -> None:
        scenarios = project.scenarios
        self._publish_later(project.set_review(state))
        if self._sends_reviews and view != project.sent_review:
            project.sent_review = view
            self._server.protocol.notify("rapid/review", {**view, "directory": str(project.root)})
        if scenarios != project.scenarios:
            self._refresh_lenses()

    def _refresh_lenses(self) -> None:
        workspace = self._server.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self._server.workspace_code_lens_refresh(None)

    def _publish(self, path: Path, *, even_if_same: bool = False) -> None:
        """Send a file's diagnostics, errors first, if they differ from those that it shows."""
        file, buffer = self.documents.read(path), self.documents.buffers.get(path)
        found = [each for p in self.projects.values() for each in p.diagnostics(path, file)]
        # A change that spans several projects is in the review of each.
        flags = {flag: None for p in self.projects.values() for flag in p.flags.get(path, ())}
        unsaved = bool(flags) and self.documents.is_unsaved(path)
        found += (gate_diagnostic("probe", flag, file, stale=unsaved) for flag in flags)
        diagnostics = sorted(found, key=lambda each: each.severity or 0)
        del diagnostics[_MOST_DIAGNOSTICS_PER_FILE:]
        earlier_uri, earlier = self._published.pop(path, (file.uri, []))
        if diagnostics:
            self._published[path] = (file.uri, diagnostics)
        send = self._server.text_document_publish_diagnostics
        if earlier_uri != file.uri:  # It was opened, or closed, under another spelling.
            send(types.PublishDiagnosticsParams(earlier_uri, []))
            earlier = []
        if even_if_same or diagnostics != earlier:
            version = buffer.version if buffer else None
            send(types.PublishDiagnosticsParams(file.uri, diagnostics, version))

    def _publish_later(self, paths: Iterable[Path]) -> None:
        self._unpublished.update(paths)
        self._has_work.set()

    async def _work(self) -> None:
        """Validate and publish whatever is outdated, between the editor's messages."""
        while True:
            await self._has_work.wait()
            await asyncio.sleep(SETTLE_SECONDS)
            while self._step():
                await asyncio.sleep(0)
            self._has_work.clear()

    def _step(self) -> bool:
        """Publish one file or validate one item. False when nothing is left to do."""
        try:
            if self._unpublished:
                self._publish(self._unpublished.pop())
                return True
            for project in self.projects.values():
                if item := project.specs.next_item():
                    self._unpublished |= project.specs.validate(item)
                    return True
        except Exception as error:  # One item must not take the others with it.
            self._server.report_server_error(error, FeatureNotificationError)
            return True
        return False

    def _spawn(self, owner: object, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                await work
            except Exception as error:
                self._server.report_server_error(error, FeatureNotificationError)

        self._tasks[owner] = asyncio.create_task(run())
