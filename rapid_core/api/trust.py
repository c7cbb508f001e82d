"""Accepting a project's gates, so that the hooks in the person's own settings run them."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rapid_core.config.models import Gate, parse_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.errors import Refused
from rapid_core.hooks.trust import (
    Digests,
    gate_digests,
    load_trusted,
    read_config,
    save_trusted,
    store_folder,
)
from rapid_core.runs.approvals.person import require_person
from rapid_core.workspace import git
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.project import (
    CONFIG_FILE,
    Project,
    existing_folder,
    find_project,
    find_project_or_folder,
)
from rapid_core.workspace.snapshot import uses_git


class Request(NamedTuple):
    """One project's gates, as they are put to the person."""

    project: Project
    gates: dict[str, Gate]
    digests: Digests
    accepted: list[Digests]

    def is_new(self, gate: str) -> bool:
        return all(version.get(gate) != self.digests[gate] for version in self.accepted)


def trust(directory: Path, confirm: Callable[[list[Request]], bool]) -> bool:
    """Accept the gates of the project here and of those below. Says if any was not yet."""
    here = find_project_or_folder(existing_folder(directory))
    require_person(spell_command(here, "trust"))
    found = list(_requests_from(here)) or [_request(find_project(directory))]
    requests = [each for each in found if each.digests not in each.accepted]
    if requests and not confirm(requests):
        raise Refused("Nothing was accepted.", "Run `rapid trust` again when you have read them.")
    for project, _, digests, _ in requests:  # What was shown, whatever the file holds by now.
        trusted = load_trusted(project, store_folder())
        trusted.setdefault(project.prefix, []).append(digests)
        save_trusted(project, trusted)
    return bool(requests)


def revoke(directory: Path) -> bool:
    """Forget what was accepted for the project here and those below. Says if there was any."""
    here = find_project_or_folder(existing_folder(directory))
    require_person(spell_command(here, "trust", "--revoke"))
    trusted = load_trusted(here, store_folder())
    rest = {prefix: each for prefix, each in trusted.items() if not prefix.startswith(here.prefix)}
    if rest != trusted:
        save_trusted(here, rest)
    return rest != trusted


def is_accepted(project: Project) -> bool:
    request = _request(project)
    return request.digests in request.accepted


def _request(project: Project) -> Request:
    content = read_config(project)
    gates = parse_config(content, str(project.root / CONFIG_FILE)).gates
    accepted = load_trusted(project, store_folder()).get(project.prefix, [])
    return Request(project, gates, gate_digests(project, content), accepted)


def _requests_from(here: Project) -> Iterator[Request]:
    if (here.root / CONFIG_FILE).exists():
        yield _request(here)
    for path in sorted(set(git.visible_files(here.top))) if uses_git(here) else ():
        is_below = path.removeprefix(here.prefix).endswith(f"/{CONFIG_FILE}")
        if is_below and path.startswith(here.prefix) and (here.top / path).exists():
            with contextlib.suppress(ConfigError):  # It may be a test's sample.
                yield _request(Project((here.top / path).parent, here.repository))
