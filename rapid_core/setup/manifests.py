"""The files that make a folder a project. Hooks ask this too, so it imports little."""

import posixpath

_BY_NAME = {
    **dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg", "Pipfile"), "Python"),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), "Java"),
    **dict.fromkeys(("settings.gradle", "settings.gradle.kts"), "Java"),
    **dict.fromkeys(("go.mod", "go.work"), "Go"),
    **dict.fromkeys(("deno.json", "deno.jsonc"), "Deno"),
    **dict.fromkeys(("package.json", "project.json"), "Node"),
    "requirements.txt": "Python",
    "Cargo.toml": "Rust",
    "Gemfile": "Ruby",
    "composer.json": "PHP",
    "CMakeLists.txt": "CMake",
}
_BY_ENDING = dict.fromkeys((".sln", ".slnx", ".csproj", ".fsproj"), ".NET")


def language_of(path: str) -> str | None:
    """The language whose manifest this is, if it is one."""
    name = posixpath.basename(path)
    return _BY_NAME.get(name) or _BY_ENDING.get(posixpath.splitext(name)[1])
