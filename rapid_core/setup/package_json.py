"""Reading package.json."""

import contextlib
import json
import posixpath
import re
from typing import Any

from rapid_core.setup.project_files import ProjectFiles, join, table

_COMMENT = r"(?>//[^\n]*|/\*.*?\*/)"
_STRING_OR_EXTRA = re.compile(
    rf'("(?:\\.|[^"\\])*")|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[]}}])', re.DOTALL
)
MANAGERS = {"npm": "npm", "pnpm": "pnpm", "yarn": "Yarn", "bun": "Bun"}
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def load(text: str) -> dict[str, Any]:
    """A JSON object, with the comments and trailing commas that tsconfig.json and Bun allow."""
    return table(json.loads(_STRING_OR_EXTRA.sub(lambda match: match[1] or "", text)))


def parse(text: str) -> dict[str, Any]:
    """Like `load`, but empty where that fails."""
    with contextlib.suppress(ValueError):
        return load(text)
    return {}


def types_file(files: ProjectFiles) -> str:
    package = parse(files.read("package.json"))
    return str(package.get("types") or package.get("typings") or "index.d.ts")


def scripts(package: dict[str, Any]) -> dict[str, str]:
    return {name: text for name, text in table(package, "scripts").items() if isinstance(text, str)}


def declared(files: ProjectFiles) -> dict[str, Any]:
    """The packages that this one and those above it depend on, with their ranges."""
    packages = [parse(files.read(path)) for path in reversed(files.nearby("package.json"))]
    kinds = ("dependencies", "devDependencies")
    return {name: v for each in packages for kind in kinds for name, v in table(each, kind).items()}


def manager(files: ProjectFiles) -> str:
    packages = (parse(files.read(path)) for path in files.nearby("package.json"))
    named = (str(package.get("packageManager")).partition("@")[0] for package in packages)
    locked = (_LOCK_FILES[posixpath.basename(path)] for path in files.nearby(*_LOCK_FILES))
    return next((name for name in (*named, *locked) if name in MANAGERS), "npm")


def version_of(files: ProjectFiles, name: str) -> tuple[int, ...] | None:
    """A package's version as installed; else the lowest that the project allows."""
    homes = (join(files.folder, posixpath.dirname(path)) for path in files.nearby("package.json"))
    installed = (parse(files.load(join(h, f"node_modules/{name}/package.json"))) for h in homes)
    texts = (*(each.get("version") for each in installed), declared(files).get(name))
    found = (re.match(r"[~^>=v ]*(\d{1,9})(?:\.(\d{1,9}))?", str(text)) for text in texts)
    return next(((int(each[1]), int(each[2] or 0)) for each in found if each), None)


def is_before(files: ProjectFiles, name: str, *version: int) -> bool:
    """Whether a package is known to be older than this version."""
    return (version_of(files, name) or version) < version
