"""Running git without touching the user's index, and reading commits and blobs."""

import hashlib
import os
import re
import subprocess
from collections.abc import Hashable, Iterable
from pathlib import Path

from rapid_core.errors import RapidError
from rapid_core.workspace.files import read_if_present, signature_of
from rapid_core.workspace.project import Repository

# Git sets these for its own hooks; inherited, they would point us at another index or tree.
LOCATING_VARIABLES = frozenset(
    ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE")
)
_SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}


class GitError(RapidError):
    """Git is missing, or refused."""


def run(folder: Path, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    """Git's output. An exit code outside `ok` is a GitError."""
    return finish(start(folder, *args), stdin=stdin, ok=ok)


def text(folder: Path, *args: str, ok: tuple[int, ...] = (0,)) -> str:
    return os.fsdecode(run(folder, *args, ok=ok)).strip()


def start(folder: Path, *args: str) -> "subprocess.Popen[bytes]":
    """Begin a command that `finish` will collect, so that several can overlap."""
    env = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", "-C", folder, *args], env=env | _SETTINGS, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH.", "Install git, or add it to PATH.") from None


def finish(
    process: "subprocess.Popen[bytes]", *, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        said = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        raise GitError(f"git failed: {said}", "Fix what git reports, then try again.")
    return output


def setting(repository: Repository, key: str, *, kind: str | None = None) -> str:
    """A value of git's configuration, or nothing. `kind` is a --type, such as `bool`."""
    typed = [f"--type={kind}"] if kind else []
    return text(repository.worktree, "config", *typed, "--get", key, ok=(0, 1))


def branch(repository: Repository) -> str | None:
    """The branch checked out, or being rebased or bisected; None on a detached HEAD."""
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"):
        content = os.fsdecode(read_if_present(repository.git_dir / name) or b"").strip()
        ref = content.removeprefix("ref: ")
        if ref == "refs/heads/.invalid":  # The reftable format keeps the real HEAD elsewhere.
            ref = text(repository.worktree, "symbolic-ref", "-q", "HEAD", ok=(0, 1))
        if ref.startswith("refs/heads/"):
            return ref.removeprefix("refs/heads/")
        if ref and name == "BISECT_START":
            return ref
    return None


def refs_version(repository: Repository, refs: Iterable[str]) -> Hashable:
    """Differs whenever HEAD or one of these full refs has moved, without starting git."""
    common, head = repository.common_dir, read_if_present(repository.git_dir / "HEAD") or b""
    names = (*refs, os.fsdecode(head).removeprefix("ref: ").strip())
    shared = (common / "packed-refs", common / "shallow", common / "reftable/tables.list")
    stores = map(signature_of, (*shared, repository.git_dir / "reftable/tables.list"))
    loose = (read_if_present(common / name) for name in names)
    return (head, merging(repository), *loose, *stores)


def merging(repository: Repository) -> str | None:
    """The commit that a merge in progress is bringing in."""
    commits = (read_if_present(repository.git_dir / "MERGE_HEAD") or b"").split()
    return os.fsdecode(commits[0]) if commits else None


def commit_id(repository: Repository, ref: str) -> str | None:
    args = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return text(repository.worktree, *args, ok=(0, 1)) or None


def refs_named(repository: Repository, revision: str) -> list[str]:
    """Each ref that a revision could begin with. Git would quietly prefer a tag to a branch."""
    name = re.split(r"[~^]|@\{", revision)[0]
    meanings = [f"refs/{kind}{name}" for kind in ("", "tags/", "heads/", "remotes/")]
    meanings += [name, f"refs/remotes/{name}/HEAD"]
    listing = text(repository.worktree, "for-each-ref", "--format=%(refname)", "--", *meanings)
    return [ref for ref in listing.split("\n") if ref in meanings]


def merge_base(repository: Repository, *commits: str) -> str | None:
    """Where the first commit left the others."""
    return text(repository.worktree, "merge-base", "--", *commits, ok=(0, 1)) or None


def blob_id(content: bytes, *, like: str) -> str:
    """The id that git gives this content, in the object format of the id `like`."""
    algorithm = hashlib.sha256 if len(like) == 64 else hashlib.sha1
    return algorithm(b"blob %d\0%b" % (len(content), content)).hexdigest()


def read_objects(
    repository: Repository, names: Iterable[str], *, largest: int | None = None
) -> dict[str, bytes]:
    """The blobs that exist among `names`, each an id or `COMMIT:PATH`, up to a size."""
    wanted = [name for name in dict.fromkeys(names) if not re.search(r"[\0\r\n]", name)]
    if wanted and largest is not None:
        request = os.fsencode("\n".join(wanted))
        sizes = run(repository.worktree, "cat-file", "--batch-check=%(objectsize)", stdin=request)
        pairs = zip(wanted, sizes.splitlines(), strict=True)
        wanted = [name for name, size in pairs if size.isdigit() and int(size) <= largest]
    if not wanted:
        return {}
    request = b"".join(os.fsencode(name) + b"\n" for name in wanted)
    output = run(
        repository.worktree, "cat-file", "--batch=%(objecttype) %(objectsize)", stdin=request
    )
    found, position = {}, 0
    for name in wanted:
        body = output.index(b"\n", position) + 1
        kind, _, size = output[position : body - 1].rpartition(b" ")
        position = body + int(size) + 1 if size.isdigit() else body
        if kind == b"blob" and size.isdigit():
            found[name] = output[body : position - 1]
    return found


def worktrees(repository: Repository) -> list[Path]:
    """The repository's worktrees that exist, the main one first."""
    if not (repository.common_dir / "worktrees").is_dir():
        return [repository.worktree]
    listing = run(repository.worktree, "worktree", "list", "--porcelain")  # -z needs git 2.36.
    named = (
        Path(os.path.realpath(os.fsdecode(field.removeprefix(b"worktree "))))
        for field in listing.split(b"\n")
        if field.startswith(b"worktree ")
    )
    return [folder for folder in named if (folder / ".git").exists()]


def is_ignored(folder: Path, path: str) -> bool:
    listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--", path)
    return bool(run(folder, *listing))
