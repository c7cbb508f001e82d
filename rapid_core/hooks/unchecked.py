"""Telling the person, once, of a project in which the turn worked and no gate runs."""

import contextlib
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence

from rapid_core.errors import RapidError
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.sessions import AgentSession, file_name
from rapid_core.setup.manifests import language_of
from rapid_core.text import inert_line
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import CONFIG_FILE, Project

_MOST_FOLDERS = 200


def unchecked_notices(context: HookContext, changed: Sequence[str]) -> list[str]:
    """`changed` are paths in the repository, also outside this hook's project."""
    project, notices, suspects = context.project, [], []
    for folder, names in _packages_of(project, changed).items():
        there = Project(project.top / folder, project.repository)
        manifests = [posixpath.join(folder, name) for name in names if language_of(name)]
        is_hooked = (
            there.root == project.root or AgentSession(there, context.event.session).fired_at()
        )
        if CONFIG_FILE in names and not is_hooked:
            notices.append(
                f"{inert_line(folder or 'The root')} has a {CONFIG_FILE} of its own, whose gates "
                "no hook runs. `rapid init` at the repository's root installs its hooks."
            )
        elif (folder and set(manifests) & set(changed)) or not _has_gates(project, folder, names):
            # Detection is slow: repeat it only for a new manifest, or a folder twice as full.
            size = len(names).bit_length()
            state = (folder, size, [signature_of(project.top / path) for path in manifests])
            suspects += [folder] if is_first_time(project, state) else []
    with contextlib.suppress(RapidError, OSError):  # `rapid init` would say what is wrong.
        notices += _gaps(project, suspects) if suspects else []
    return [f"Rapid: {notice}" for notice in notices if is_first_time(project, notice)]


def is_first_time(project: Project, news: object) -> bool:
    """Whether no hook of this checkout, of any of its projects, has asked this before."""
    folder = (project.repository or project).cache_dir / "said"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / file_name(ascii(news))).touch(exist_ok=False)
        return True
    return False


def _packages_of(project: Project, paths: Iterable[str]) -> dict[str, list[str]]:
    """The nearest folder of each path that looks like a project, with the names in it."""
    found, seen = {}, set[str]()
    for folder in list(dict.fromkeys(map(posixpath.dirname, paths)))[:_MOST_FOLDERS]:
        while folder not in seen:
            seen.add(folder)
            with contextlib.suppress(OSError):
                names = sorted(os.listdir(project.top / folder))
                if any(name in (CONFIG_FILE, "openspec") or language_of(name) for name in names):
                    found[folder] = names
                    break
            folder = posixpath.dirname(folder)
    return found


def _has_gates(project: Project, folder: str, names: Sequence[str]) -> bool:
    if CONFIG_FILE in names:
        return True
    from rapid_core.config.models import load_config

    with contextlib.suppress(RapidError):
        gates = load_config(project).gates.values()
        return any(project.prefix + gate.directory == folder for gate in gates if gate.directory)
    return True


def _gaps(project: Project, folders: Sequence[str]) -> Iterator[str]:
    from rapid_core.setup.survey import survey

    for plan in survey(Project(project.top, project.repository), ()):
        yield from plan.warnings
        for folder in plan.unchecked:
            if folder.removesuffix(".") in folders:
                name = "The repository's root" if folder == "." else inert_line(folder)
                yield f"{name} has no gates of its own. `rapid init` at the root gives it some."
