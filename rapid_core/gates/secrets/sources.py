"""A project's secrets: those in an environment, and in `.env*` files."""

import contextlib
import functools
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from rapid_core.gates.parsers.plain import ESCAPE
from rapid_core.gates.secrets.masking import Masker
from rapid_core.gates.secrets.values import Variable, find_secrets
from rapid_core.gates.toolchains.folders import enclosing_folders, main_checkout
from rapid_core.workspace import cache, git
from rapid_core.workspace.files import stored_size
from rapid_core.workspace.identity import changed_at, is_settled
from rapid_core.workspace.project import Project, find_repository
from rapid_core.workspace.snapshot import uses_git

_NOT_THE_PROJECTS = re.compile(
    r"node_modules|site-packages|__pycache__|target|\.?venv|\.(?:git|tox|nox|gradle|next|\w*cache)"
)
_MOST_FOLDERS = 20_000
_FOLDERS_WORTH_A_CACHE = 20
_LARGEST_FILE = 1024 * 1024

Listing = tuple[int, list[str], list[str]]
"""A folder's change time, its subfolders and its env files."""


class Secrets:
    """Masks what is secret in a folder's project. Nothing is read until there is text to mask."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._project, self._env = Project(folder, find_repository(folder)), env

    def mask(self, content: bytes) -> bytes:
        """Content without its secrets; if it had any, without its colours too."""
        if not content or not self._found:
            return content
        # A highlighted diff has colour codes in the middle of a value.
        plain = re.sub(ESCAPE.pattern.encode(), b"", content) if b"\x1b" in content else content
        masked = self._masker.mask(plain)
        if masked != plain and self._committed:
            masked = Masker(self._found - self._committed, self._is_path).mask(plain)
        return content if masked == plain else masked

    @functools.cached_property
    def _files(self) -> list[Path]:
        return env_files(self._project)

    @functools.cached_property
    def _found(self) -> set[str]:
        variables = list(self._env.items())
        for file in self._files:
            with contextlib.suppress(OSError):
                if 0 < stored_size(file) <= _LARGEST_FILE:
                    variables += parse_env_file(file.read_bytes())
        return find_secrets(variables)

    @functools.cached_property
    def _committed(self) -> set[str]:
        """What anyone with a clone can read, as in `.env.example`, and so is no secret."""
        project, contents = self._project, {}
        if project.repository and uses_git(project):
            inside = (file for file in self._files if file.is_relative_to(project.top))
            names = [f"HEAD:{file.relative_to(project.top).as_posix()}" for file in inside]
            with contextlib.suppress(git.GitError):
                contents = git.read_objects(project.repository, names)
        return self._found & find_secrets(v for c in contents.values() for v in parse_env_file(c))

    @functools.cached_property
    def _masker(self) -> Masker:
        return Masker(self._found, self._is_path)

    def _is_path(self, printed: bytes) -> bool:
        """Whether this names a file of the project, or a Python module or a class in one."""
        path = os.fsdecode(printed)
        module = path.replace(".", "/")
        guesses = (path, f"{module}.py", f"{os.path.dirname(module)}.py")
        return any(os.path.exists(os.path.join(self._project.root, guess)) for guess in guesses)


def mask_note(project: Project, note: str) -> str:
    """What a person or an agent wrote, fit to be stored."""
    written = note.encode(errors="replace")
    masked = Secrets(project.root, os.environ).mask(written)
    return note if masked == written else masked.decode(errors="replace")


def is_env_file(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")


def parse_env_file(content: bytes) -> Iterator[Variable]:
    """Every variable, also those that are set twice, commented out or not quite well formed."""
    from dotenv.parser import parse_stream

    text = content.decode(json.detect_encoding(content), errors="replace")
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if binding.key and binding.value:
            yield binding.key, binding.value.strip("`")  # Node's loader takes those as quotes.
            continue
        for name, value in re.findall(r"([\w.-]+)[ \t]*[=:][ \t]*(.+)", binding.original.string):
            yield name, value.partition(" #")[0].strip("\"'` \t")


def env_files(project: Project) -> list[Path]:
    """The env files in the project, and in the folders above it in the repository.

    Loaders look upwards, so from a linked worktree they may find the main checkout's.
    """
    above = enclosing_folders(project)[1:]
    if main := main_checkout(project):
        above += enclosing_folders(main)
    files = [folder / name for folder in above for name in _list(str(folder), None)[2]]

    memo = project.cache_dir / "env-files"
    before, after = cache.load(memo) or {}, {}
    folders = [str(project.root)]
    for folder in folders:
        _, subfolders, names = after[folder] = _list(folder, before.get(folder))
        files += (Path(folder, name) for name in names)
        if len(folders) < _MOST_FOLDERS:
            folders += subfolders
    if len(after) >= _FOLDERS_WORTH_A_CACHE and after != before:
        cache.store(memo, after)
    return files


def _list(folder: str, earlier: Listing | None) -> Listing:
    """A folder's listing, which is the earlier one if nothing came or went since."""
    subfolders, names = [], []
    try:
        status = os.stat(folder)
        if earlier and earlier[0] == changed_at(status):
            return earlier
        changed = changed_at(status) if is_settled(status) else 0
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if is_env_file(entry.name):
                        names.append(entry.name)
                elif not _NOT_THE_PROJECTS.fullmatch(entry.name):
                    subfolders.append(entry.path)
    except OSError:
        return 0, [], []
    return changed, subfolders, names
