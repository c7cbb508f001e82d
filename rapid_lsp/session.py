"""The workspace: its projects, and what each edit or change on disk sets in motion."""

import asyncio
import time
from collections.abc import Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pygls.exceptions import FeatureNotificationError
from pygls.lsp.server import LanguageServer

from rapid_core.api.editor.desk import Desk
from rapid_core.api.editor.problems import Problem
from rapid_core.api.editor.reach import MARKERS, SPECS_FOLDER
from rapid_core.api.editor.roots import folders_above, is_root, project_at
from rapid_core.api.editor.standing import IGNORE_RULES, Standing, is_affected
from rapid_lsp.diagnostics import Publisher
from rapid_lsp.documents import Documents
from rapid_lsp.status import StatusFeed
from rapid_lsp.watching.paths import PathWatcher
from rapid_lsp.watching.trees import TreeWatcher

_SETTLE_SECONDS = 0.02
_SLICE_SECONDS = 0.002


class Session:
    def __init__(self, server: LanguageServer) -> None:
        self.documents = Documents(server)
        self.desks: dict[Path, Desk] = {}
        self.feeds: dict[Path, StatusFeed] = {}
        self._server = server
        self._publisher = Publisher(server, self.documents, self.problems)
        self._trees = TreeWatcher(self._changed)
        self._paths = PathWatcher(self._state_changed)
        self._found: set[Path] = set()  # Folders in which a marker was seen.
        self._above: set[Path] = set()  # Folders above the workspace's and the open documents.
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
        self._paths.close()

    def desk_for(self, path: Path) -> Desk | None:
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
        folders = self.documents.folders()
        starts = folders | {path.parent for path in self.documents.opened}
        self._above = {folder for start in starts for folder in folders_above(start)}
        inside = (root for root in self._found if any(map(root.is_relative_to, folders)))
        roots = set(filter(is_root, self._above.union(inside)))
        for root in self.desks.keys() - roots:
            del self.desks[root]
            self._later(self._publisher.shown())
        for root in roots - self.desks.keys():
            self.desks[root] = Desk(root, self.documents.buffers)
            self._later(self.desks[root].changed([root]))
        for root in sorted(roots | self.feeds.keys()):
            self._follow_project(root)
        tops = {feed.project.top for feed in self.feeds.values()}
        self._trees.follow(folders | tops | {root / SPECS_FOLDER for root in roots - {*self.feeds}})
        self._watch_state()

    def _follow_project(self, root: Path) -> None:
        feed, project = self.feeds.get(root), project_at(root) if root in self.desks else None
        if feed and project and feed.project != project:  # A repository came or went.
            feed.project = project
            feed.refresh()
            self._trees.rewalk(str(project.top))
        elif project and not feed:
            deliver = partial(self._stand, self.desks[root])
            self.feeds[root] = feed = StatusFeed(self._server, project, self._watch_state, deliver)
            self._spawn(feed, feed.run())
        elif feed and not project:
            self._tasks.pop(self.feeds.pop(root)).cancel()
            feed.withdraw()
            if root in self.desks:
                self._stand(self.desks[root], Standing())

    def _watch_state(self) -> bool:
        markers = {folder / marker for folder in self._above for marker in MARKERS}
        return self._paths.follow(markers.union(*(f.state_paths for f in self.feeds.values())))

    def _changed(self, names: set[str]) -> None:
        paths = set(map(Path, names))
        marked = {path.parent for path in paths if path.name in MARKERS}
        self._found |= marked
        if marked or any(not paths.isdisjoint((root, *root.parents)) for root in self.desks):
            self.survey()
        for desk in self.desks.values():
            self._later(desk.changed(paths))
        self._refresh(paths)

    def _state_changed(self, names: set[str]) -> None:
        self.survey()
        paths = set(map(Path, names))
        for feed in self._refresh(paths):
            if any(path.name in IGNORE_RULES for path in paths):
                self._trees.reconsider(str(feed.project.top))

    def _refresh(self, paths: set[Path]) -> list[StatusFeed]:
        feeds = [feed for feed in self.feeds.values() if is_affected(feed.project, paths)]
        for feed in feeds:
            feed.refresh()
        return feeds

    def _stand(self, desk: Desk, standing: Standing) -> None:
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
