"""The workspace: its projects, and what each edit or change on disk sets in motion."""

import asyncio
import time
from collections.abc import Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pygls.exceptions import FeatureNotificationError
from pygls.lsp.server import LanguageServer

from rapid_lsp.diagnostics import Publisher
from rapid_lsp.documents import Documents
from rapid_lsp.model.desk import OpenProject
from rapid_lsp.model.problems import Problem
from rapid_lsp.model.roots import folders_above, is_root, markers_above, project_at
from rapid_lsp.model.standing import IGNORE_RULES, ProjectStatus, is_affected
from rapid_lsp.model.watch_scope import MARKERS, SPECS_FOLDER, holds
from rapid_lsp.status import StatusFeed
from rapid_lsp.watching.batch import Batch
from rapid_lsp.watching.paths import PathWatcher
from rapid_lsp.watching.trees import TreeWatcher

_SETTLE_SECONDS = 0.02
_SLICE_SECONDS = 0.002


class Session:
    def __init__(self, server: LanguageServer) -> None:
        self.documents = Documents(server)
        self.desks: dict[Path, OpenProject] = {}
        self.feeds: dict[Path, StatusFeed] = {}
        self._server = server
        self._publisher = Publisher(server, self.documents, self.problems)
        self._trees = TreeWatcher(Batch(self._files_changed).add)
        self._paths = PathWatcher(Batch(self._state_changed).add)
        self._found: set[Path] = set()  # Folders in which a marker was seen.
        self._markers: set[Path] = set()  # Those that may appear above a workspace folder.
        self._unpublished: set[Path] = set()
        self._has_work = asyncio.Event()
        self._tasks: dict[object, asyncio.Task[None]] = {}

    def start(self) -> None:
        self._spawn(self._trees, self._trees.run())
        self._spawn(self, self._work())
        self.survey()

    def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        self._tasks.clear()
        self._paths.close()

    def desk_for(self, path: Path) -> OpenProject | None:
        """The innermost one whose rapid.toml or `openspec/` this is."""
        desks = (self.desks.get(folder) for folder in path.parents)
        return next((desk for desk in desks if desk and desk.owns(path)), None)

    def problems(self, path: Path) -> list[Problem]:
        return [problem for desk in self.desks.values() for problem in desk.problems(path)]

    def edited(self, path: Path) -> None:
        """A buffer was opened, changed or closed. Its own diagnostics go out before all else."""
        desk = self.desk_for(path)
        affected = desk.changed([path]) | desk.validate(path) if desk else set()
        self._publisher.publish(path, even_if_same=desk is not None)
        self._later(affected - {path})

    def survey(self) -> None:
        """Work out which folders to serve, and start or stop doing so."""
        if not self._tasks:  # Not started, or stopped.
            return
        folders = self.documents.folders()
        starts = folders | {path.parent for path in self.documents.opened}
        above = {folder for start in starts for folder in folders_above(start)}
        inside = (root for root in self._found if any(holds(f, root) for f in folders))
        roots = set(filter(is_root, above.union(inside)))
        for root in self.desks.keys() - roots:
            del self.desks[root]
            self._later(self._publisher.shown())
        for root in roots - self.desks.keys():
            self.desks[root] = OpenProject(root, self.documents.buffers)
            self._has_work.set()
        for root in sorted(roots | self.feeds.keys()):
            self._follow_project(root)
        tops = {feed.project.top for feed in self.feeds.values()}
        own = {root if root in self.feeds else root / SPECS_FOLDER for root in roots}
        self._trees.follow(folders | tops | own)
        self._markers = {marker for folder in folders for marker in markers_above(folder)}
        self._watch_state()

    def _follow_project(self, root: Path) -> None:
        feed, project = self.feeds.get(root), project_at(root) if root in self.desks else None
        if feed and project and feed.project != project:  # A repository came or went.
            feed.project = project
            feed.refresh(urgent=True)
            self._trees.rewalk(str(project.top))
        elif project and not feed:
            deliver = partial(self._stand, self.desks[root])
            feed = StatusFeed(self._server, project, self._watch_state, self._trees.covers, deliver)
            self.feeds[root] = feed
            self._spawn(feed, feed.run())
        elif feed and not project:
            self._tasks.pop(self.feeds.pop(root)).cancel()
            feed.withdraw()
            if root in self.desks:
                self._stand(self.desks[root], ProjectStatus())

    def _watch_state(self) -> bool:
        feeds = self.feeds.values()
        return self._paths.follow(self._markers.union(*(feed.state_paths for feed in feeds)))

    def _files_changed(self, paths: set[Path]) -> None:
        self._found |= {path.parent for path in paths if path.name in MARKERS}
        self.survey()
        for feed in self._feeds_affected_by(paths):
            feed.refresh(urgent=False)
        for desk in self.desks.values():
            self._later(desk.changed(paths))

    def _state_changed(self, paths: set[Path]) -> None:
        self.survey()
        for feed in self._feeds_affected_by(paths):
            feed.refresh(urgent=True)
            if any(path.name in IGNORE_RULES for path in paths):
                self._trees.reconsider(str(feed.project.top))

    def _feeds_affected_by(self, paths: set[Path]) -> list[StatusFeed]:
        return [feed for feed in self.feeds.values() if is_affected(feed.project, paths)]

    def _stand(self, desk: OpenProject, standing: ProjectStatus) -> None:
        lenses_differ = standing.status != desk.standing.status
        self._later(desk.stand(standing))
        workspace = self._server.client_capabilities.workspace
        can_refresh = workspace and workspace.code_lens and workspace.code_lens.refresh_support
        if lenses_differ and can_refresh:
            self._server.workspace_code_lens_refresh(None)

    def _later(self, paths: Iterable[Path]) -> None:
        self._unpublished.update(paths)
        self._has_work.set()

    async def _work(self) -> None:
        """Validate and publish whatever is outdated, in slices between the editor's messages."""
        while True:
            await self._has_work.wait()
            await asyncio.sleep(_SETTLE_SECONDS)
            pause = time.monotonic() + _SLICE_SECONDS
            while self._step():
                if time.monotonic() > pause:
                    await asyncio.sleep(0)
                    pause = time.monotonic() + _SLICE_SECONDS
            self._has_work.clear()

    def _step(self) -> bool:
        try:
            if self._unpublished:
                self._publisher.publish(self._unpublished.pop())
                return True
            for desk in self.desks.values():
                if (affected := desk.validate_next()) is not None:
                    self._unpublished |= affected
                    return True
        except Exception as error:  # One item must not take the others with it.
            self._server.report_server_error(error, FeatureNotificationError)
            return True
        return False

    def _spawn(self, owner: object, work: Coroutine[Any, Any, None]) -> None:
        async def reported() -> None:
            try:
                await work
            except Exception as error:
                self._server.report_server_error(error, FeatureNotificationError)

        self._tasks[owner] = asyncio.create_task(reported())
