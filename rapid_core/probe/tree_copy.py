"""A copy of the working tree that runs its own code, for where no overlay can stand in for one.

Dependencies are linked, but whatever in them leads back to the working tree leads to the copy
instead: an editable install, a workspace's package.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from rapid_core.gates.secrets import is_env_file
from rapid_core.gates.toolchains.python_overlay import editable_folders, overlay
from rapid_core.probe.change import Version
from rapid_core.workspace import git
from rapid_core.workspace.files import is_link
from rapid_core.workspace.identity import signature_of
from rapid_core.workspace.project import Project, Repository

_NEVER_COPIED = re.compile(
    r"__pycache__|\.git|\.(?:\w+_)?cache|\.[tn]ox|\.vite(?:-temp|st)?|rapid-probe-\w+"
)
_LARGEST_IGNORED_BYTES = 200_000_000
_MOST_IGNORED_FILES = 10_000


class TreeCopy:
    def __init__(self, project: Project, paths: Collection[str], folder: Path) -> None:
        self._project, self._paths = project, set(paths)
        self.top = folder / "tree" / project.top.name
        self.root = self.top / project.prefix
        self._written: dict[str, object] = {}
        self._secrets: list[Path] = []
        self._environments: dict[Path, Path] = {}
        self.root.mkdir(parents=True)
        for path in git.ignored_paths(project.top):
            self._add_ignored(project.top / path)

    def show(self, version: Version, *, with_secrets: bool) -> None:
        """Make the files those of a version, whatever the last run did to them."""
        for path in self._written.keys() - self._paths:
            self._clear(self.top / path)
            del self._written[path]
        for path in sorted({*self._paths, *version}):
            copy = self.top / path
            if path in version or self._written.get(path, False) != signature_of(copy):
                self._clear(copy)
                if path not in version:
                    self._add(self._project.top / path)
                elif (content := version[path]) is not None:
                    copy.write_bytes(content)
                    with contextlib.suppress(OSError):
                        shutil.copymode(self._project.top / path, copy)
                self._written[path] = False if path in version else signature_of(copy)
        for file in self._secrets:
            self._clear(self._counterpart(file))
            if with_secrets:
                _make_link(self._counterpart(file), file)

    def move_command(
        self, words: list[str], env: Mapping[str, str], program: str
    ) -> tuple[list[str], dict[str, str]]:
        """A command of the working tree, made to run the copy's code."""
        homes = [*self._environments, Path(program).parent.parent, Path(env.get("VIRTUAL_ENV", ""))]
        moves = {str(home): str(self._lend(home)) for home in homes if _is_environment(home)}
        moves[str(self._project.top)] = str(self.top)
        places = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
        pattern = re.compile(rf"(?<![\w./-])(?:{places})(?![\w.-])")

        def move(text: str) -> str:
            return pattern.sub(lambda place: moves[place[0]], text)

        moved = {name: move(value) for name, value in env.items()}
        moved["PATH"] += os.pathsep + env["PATH"]  # Compiled tools stay where they are.
        if sys.platform == "win32" or not any(_is_environment(home) for home in homes[-2:]):
            # No environment was lent, so its editable installs may point at the working tree.
            editable = [move(f) for home in homes for f in editable_folders(home, self._project)]
            sources = self.root / "src" if (self.root / "src").is_dir() else self.root
            search = filter(None, [moved.get("PYTHONPATH"), *editable, str(sources)])
            moved["PYTHONPATH"] = os.pathsep.join(search)
        moved.pop("CARGO_TARGET_DIR", None)
        return [move(word) for word in words], moved | {"UV_NO_SYNC": "1"}

    def move_back(self, output: bytes) -> bytes:
        """Output with the working tree's paths for the copy's, however Windows tools spell them."""
        for separator in dict.fromkeys((os.sep, "/", os.sep * 2)):
            copy, own = (
                str(top).replace(os.sep, separator) for top in (self.top, self._project.top)
            )
            output = output.replace(os.fsencode(copy), os.fsencode(own))
        return output

    def _lend(self, environment: Path) -> Path:
        if environment not in self._environments:
            cache = self.top.parent.parent / f"python-{len(self._environments)}"
            copy = Project(self.root, Repository(self.top, cache, cache))
            self._environments[environment] = overlay(environment, copy, self._project)
        return self._environments[environment]

    def _add_ignored(self, source: Path) -> None:
        copy = self._counterpart(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if _is_environment(source):
            with contextlib.suppress(OSError):  # Few commands name it, and PATH leads there.
                _make_link(copy, self._lend(source))
        elif source.name == "node_modules":
            self._link_packages(source)
        elif is_env_file(source.name):
            self._secrets.append(source)
        elif not _NEVER_COPIED.fullmatch(source.name):
            self._add(source)

    def _link_packages(self, modules: Path) -> None:
        self._counterpart(modules).mkdir()
        for entry in modules.iterdir():
            if entry.name.startswith("@") or entry.name == ".bin":
                self._link_packages(entry)
            elif not _NEVER_COPIED.fullmatch(entry.name):
                self._link(entry)

    def _add(self, source: Path) -> None:
        """A folder here is ignored, or another repository. A large one is left out."""
        with contextlib.suppress(OSError):  # It has gone, or may not be read.
            if is_link(source):
                self._link(source)
            elif source.is_file():
                shutil.copy2(source, self._counterpart(source))
            elif source.is_dir() and _is_small(source):
                self._counterpart(source).mkdir(exist_ok=True)
                for entry in source.iterdir():
                    self._add_ignored(entry)

    def _link(self, source: Path) -> None:
        target = Path(os.path.realpath(source))
        top = self._project.top
        is_own = target.is_relative_to(top) and "node_modules" not in target.relative_to(top).parts
        if is_own and target.is_dir():  # Windows links only to what is there.
            self._counterpart(target).mkdir(parents=True, exist_ok=True)
        _make_link(self._counterpart(source), self._counterpart(target) if is_own else target)

    def _clear(self, copy: Path) -> None:
        """Make room for a file, never through a link: that may lead to the user's own files."""
        for folder in reversed(copy.relative_to(self.top).parents[:-1]):
            if is_link(self.top / folder) or (self.top / folder).is_file():
                (self.top / folder).unlink()
            (self.top / folder).mkdir(exist_ok=True)
        if copy.is_dir() and not is_link(copy):
            shutil.rmtree(copy)
        copy.unlink(missing_ok=True)
        # Python would take the old bytecode for a file of the same size from the same second.
        if copy.suffix == ".py" and not is_link(copy.parent / "__pycache__"):
            for compiled in copy.parent.glob(f"__pycache__/{copy.stem}.*"):
                compiled.unlink()

    def _counterpart(self, path: Path) -> Path:
        return self.top / path.relative_to(self._project.top)


def _make_link(link: Path, target: Path) -> None:
    """On Windows a symlink takes a privilege, so a folder gets a junction and a file is copied."""
    if sys.platform != "win32":
        link.symlink_to(target)
    elif target.is_dir():
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    elif target.is_file():
        shutil.copyfile(target, link)


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


def _is_small(folder: Path) -> bool:
    size = count = 0
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name not in ("node_modules", ".git")]
        size += sum(os.lstat(os.path.join(parent, name)).st_size for name in names)
        count += len(names)
        if size > _LARGEST_IGNORED_BYTES or count > _MOST_IGNORED_FILES:
            return False
    return True
