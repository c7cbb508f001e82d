"""The policy: rapid.toml, the known findings and the signers."""

import functools
from collections.abc import Callable, Iterable, Mapping

from rapid_core.ledger.contents import contents_of
from rapid_core.runs.approvals.statements import fingerprints
from rapid_core.workspace import git, sparse
from rapid_core.workspace.files import with_line_feeds
from rapid_core.workspace.project import BASELINE_FILE, POLICY_FILES, Project

Policy = Mapping[str, bytes | None]
Fingerprints = Mapping[str, str | None]


def working_policy(project: Project) -> Policy:
    return {name: sparse.read_project_file(project, name) for name in POLICY_FILES}


@functools.lru_cache(maxsize=16)
def policy_at(project: Project, commit: str | None) -> Policy:
    assert project.repository
    names = {name: f"{commit}:{project.prefix}{name}" for name in POLICY_FILES}
    blobs = git.read_objects(project.repository, names.values()) if commit else {}
    return {name: blobs.get(where) for name, where in names.items()}


def keep_copies(project: Project, files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    """Store contents beside the ledger, each under its fingerprint."""
    store = contents_of(project)
    return {
        name: None if content is None else store.put(with_line_feeds(content))
        for name, content in files.items()
    }


def kept_copies(project: Project, copies: Fingerprints) -> dict[str, bytes | None]:
    """What `keep_copies` stored. A copy that was lost reads as no file, so that all is shown."""
    store = contents_of(project)
    return {name: store.get(digest) if digest else None for name, digest in copies.items()}


def departures(
    policy: Policy, accepted: Iterable[Fingerprints], content_of: Callable[[str], bytes | None]
) -> list[str]:
    """The files that match no accepted version. Pruning the known findings is no departure."""
    current, versions = fingerprints(policy), list(accepted)

    def is_accepted(name: str) -> bool:
        known = [version[name] for version in versions if name in version]
        if current[name] in known:
            return True
        earlier = filter(None, map(content_of, filter(None, known)))
        return name == BASELINE_FILE and any(_was_pruned(old, policy[name]) for old in earlier)

    return [name for name in policy if not is_accepted(name)]


def departures_from_base(
    policy: Policy, base: Policy, approved: Iterable[Fingerprints]
) -> list[str]:
    """As `departures`, knowing only what a fresh clone knows."""
    at_base = fingerprints(base)
    contents = {at_base[name]: base[name] for name in base}
    return departures(policy, [at_base, *approved], contents.get)


def _was_pruned(old: bytes, new: bytes | None) -> bool:
    from rapid_core.gates.baseline.file import excuses_no_more

    return excuses_no_more(new, than=old)
