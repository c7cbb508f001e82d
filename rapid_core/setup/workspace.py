"""The packages below a folder: which belong to its workspace, and what each one depends on."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rapid_core.setup import package_json
from rapid_core.setup.manifests import language_of
from rapid_core.setup.project_files import ProjectFiles, join, table
from rapid_core.workspace.globs import matcher

# Code that is shown, copied or tested against, and not the project's own work.
SAMPLES = re.compile(
    r"(?:^|/)(?:\.[^/]+|_*(?:examples?|fixtures?|samples?|templates?|playgrounds?|demos?|testdata"
    r"|vendor|third[-_]?party)_*)(?:/|$)"
)
_SHARED_ENDINGS = {
    "Python": "toml,ini,cfg,lock,txt,py",
    "Node": "json,jsonc,yaml,yml,lock,js,cjs,mjs,ts,mts",
}
_OTHER_ENDINGS = "toml,json,yaml,yml,lock,xml,gradle,kts,properties,props,targets,mod,sum,work,txt"
_DOT_FILES = ".{*rc,*ignore,env*,editorconfig,flake8,cargo,config,mvn}"
_NOT_CODE = re.compile(r"(?i)\.(?:mdx?|rst|txt|png|jpe?g|gif|svg|ico|webp|pdf)$")
_SETTINGS = re.compile(r"\.(?:jsonc?|toml|ini|cfg|mod|txt|xml|kts|gradle|\w+proj)$|config|rc\b")
_NAMES = {
    "pyproject.toml": r"""(?m)^name\s*=\s*["']([^"']+)""",
    "Cargo.toml": r"""(?m)^name\s*=\s*["']([^"']+)""",
    "go.mod": r"(?m)^module\s+(\S+)",
}
_MOST_FOLDERS = 100


@dataclass(frozen=True)
class Workspace:
    """Folders are given from that of `files`, which need not declare a workspace."""

    files: ProjectFiles

    @cached_property
    def packages(self) -> dict[str, set[str]]:
        """Each folder below that has a manifest, with its languages."""
        found: dict[str, set[str]] = {}
        for path in self.files.matching("*/*"):
            is_stray = path.endswith("/project.json") and "nx.json" not in self.files
            if (language := language_of(path)) and not is_stray:
                found.setdefault(posixpath.dirname(path), set()).add(language)
        return dict(sorted(found.items()))

    @cached_property
    def members(self) -> list[str]:
        """The packages of its npm, pnpm, Yarn, Bun, Lerna, Nx or uv workspace."""
        files = self.files
        declared = self.package(".").get("workspaces")
        uv = table(files.toml("pyproject.toml"), "tool", "uv", "workspace")
        globs = {
            "package.json": [
                *_strings(table(declared).get("packages", declared)),
                *_strings(package_json.parse(files.read("lerna.json")).get("packages")),
                *_strings(_yaml(files.read("pnpm-workspace.yaml")).get("packages")),
            ],
            "pyproject.toml": [
                *_strings(uv.get("members")),
                *(f"!{glob}" for glob in _strings(uv.get("exclude"))),
            ],
            "project.json": ["**"] if "nx.json" in files else [],
        }
        return [
            folder
            for folder in self.packages
            if any(self._is_listed(folder, name, each) for name, each in globs.items())
        ]

    def package(self, folder: str, name: str = "package.json") -> dict[str, Any]:
        return package_json.parse(self.files.read(join(folder, name)))

    def needs(self, folder: str) -> list[str]:
        """The packages and files that this one depends on, each after those that it does."""
        found: list[str] = []
        seen = {folder}

        def visit(dependent: str) -> None:
            for each in self._direct_needs.get(dependent, ()):
                if each not in seen:
                    seen.add(each)
                    visit(each)
                    found.append(each)

        visit(folder)
        return found

    def inputs(self, folder: str) -> list[str]:
        """Globs of what a package's checks read: itself, its dependencies and what all share."""
        above = [folder[: slash.end()] for slash in re.finditer("/", folder)]
        paths = [*sorted(self.needs(folder)), *self._shared_folders(above)]
        if len(paths) > _MOST_FOLDERS:
            paths = sorted({path.partition("/")[0] for path in paths})
        kinds = (_SHARED_ENDINGS.get(each, _OTHER_ENDINGS) for each in self._languages(folder))
        endings = ",".join(dict.fromkeys(",".join(kinds).split(",")))
        settings = [f"{literal(level)}*.{{{endings}}}" for level in ("", *above)]
        own = map(literal, dict.fromkeys([folder, *paths]))
        return [*own, *settings, _DOT_FILES]

    def _languages(self, folder: str) -> list[str]:
        return sorted(self.packages.get(folder, ())) or ["Python"]  # Which needs no manifest.

    def _is_listed(self, folder: str, manifest: str, globs: Sequence[str]) -> bool:
        patterns = tuple(f"{glob.rstrip('/')}/{manifest}" for glob in globs)
        return f"{folder}/{manifest}" in self.files and matcher(patterns)(f"{folder}/{manifest}")

    def _shared_folders(self, above: Sequence[str]) -> Iterator[str]:
        """Folders beside a package or above it that hold code or data, and are no package's."""
        for folder in self._loose_folders:
            parent = folder[: folder.rfind("/") + 1]
            if not parent or parent in above:
                yield folder

    @cached_property
    def _loose_folders(self) -> list[str]:
        ways = {each[: name.end()] for each in self.packages for name in re.finditer("[^/]+", each)}
        found = set()
        for path in self.files.matching("[!.]*/*"):
            folders = (path[: slash.start()] for slash in re.finditer("/", path))
            first = next((f for f in folders if f not in ways or f in self.packages), None)
            if first and first not in self.packages and not _NOT_CODE.search(path):
                found.add(first)
        return sorted(found - {"docs", "doc", "examples", "openspec"})

    @cached_property
    def _direct_needs(self) -> dict[str, list[str]]:
        names = {name: folder for folder in self.packages for name in self._names(folder)}
        aliased = list(self._aliased_paths())
        found = {}
        for folder, languages in self.packages.items():
            named = (names[name] for name in self._names_used(folder) if name in names)
            alike = (each for each in named if self.packages[each] & languages)
            paths = [*self._paths_named(folder), *(aliased if "Node" in languages else ())]
            found[folder] = sorted({*alike, *filter(None, map(self._holder, paths))} - {folder})
        return found

    def _names(self, folder: str) -> Iterator[str]:
        for manifest in ("package.json", "project.json"):
            yield from _strings([self.package(folder, manifest).get("name")])
        for manifest, pattern in _NAMES.items():
            yield from map(_plain, re.findall(pattern, self.files.read(f"{folder}/{manifest}"))[:1])
        if "Java" in self.packages[folder]:
            yield _plain(posixpath.basename(folder))

    def _names_used(self, folder: str) -> Iterator[str]:
        package = self.package(folder)
        for key in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"):
            yield from table(package, key)
        yield from _strings(self.package(folder, "project.json").get("implicitDependencies"))
        for manifest in (*_NAMES, "pom.xml", "build.gradle", "build.gradle.kts"):
            text = self.files.read(f"{folder}/{manifest}")
            yield from map(_plain, re.findall(r"\w[\w./-]*", text.replace(".workspace", "")))

    def _paths_named(self, folder: str) -> Iterator[str]:
        """What a package's settings name outside it: a path dependency, or settings to extend."""
        for path in self._settings.get(folder, ()):
            text = self.files.read(path).replace("\\", "/")
            for named in re.findall(r"(?<![\w./])(?:\.\./)+[\w@.][\w@./-]*", text):
                yield join(folder, named)

    @cached_property
    def _settings(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files.matching("*/*"):
            folder, _, name = path.rpartition("/")
            if folder in self.packages and _SETTINGS.search(name):
                found.setdefault(folder, []).append(path)
        return found

    def _aliased_paths(self) -> Iterator[str]:
        """What any package can import through the root tsconfig's `paths`, without saying so."""
        for name in ("tsconfig.json", "tsconfig.base.json"):
            for targets in table(self.package(".", name), "compilerOptions", "paths").values():
                for target in map(posixpath.normpath, _strings(targets)):
                    yield target.partition("*")[0].rstrip("/")

    def _holder(self, path: str) -> str | None:
        """The package that a path is in; else the path, unless it is one of the root's files."""
        holders = [folder for folder in self.packages if f"{path}/".startswith(f"{folder}/")]
        if holders:
            return max(holders, key=len)
        is_at_root = path in self.files and "/" not in path
        is_outside = path in ("", ".") or path.startswith("..")
        return None if is_at_root or is_outside or not self.files.exists(path) else path


def literal(path: str) -> str:
    """The glob that matches just this path."""
    return re.sub(r"[][{}*?]|^!", lambda c: "\\!" if c[0] == "!" else f"[{c[0]}]", path)


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def _strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _yaml(text: str) -> dict[str, Any]:
    if text:
        from rapid_core.specs.yaml12 import load

        with contextlib.suppress(ValueError):
            return table(load(text))
    return {}
