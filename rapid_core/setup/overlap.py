"""Where the root and a package below it have the same tool, which of the two runs it."""

import itertools
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rapid_core.setup.automation.launchers import without_launcher
from rapid_core.setup.manifests import language_of
from rapid_core.setup.project_files import ProjectFiles, table
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.workspace import literal

# These walk the tree and take each file's nearest settings, so one run at the root does for all.
_WALKERS = re.compile(r"(?:ruff|black|flake8|isort|prettier|biome|oxlint|oxfmt|eslint)\b")
_NAMES_SETTINGS = re.compile(r"-[cp]|--(?:config[\w-]*|project|ignore[\w-]*|[\w-]*exclude)")
_SKIPS = {
    "ruff check": "--extend-exclude={}",
    "eslint": "--ignore-pattern={}/",
    "prettier": "!{}/**",
    "pytest": "--ignore={}",
}
_OWN_CODE = ("src/*", "lib/*", "tests/*", "test/*")
_TESTS = ("*test*.py", "*test*.[cmjt]*[sx]", "*spec*.[cmjt]*[sx]")

Packages = Mapping[str, Sequence[Stack]]


def give_way(files: ProjectFiles, root: Sequence[Stack], packages: Packages) -> list[Stack]:
    """The root's stacks, without the gates that only shared settings imply and packages have too.

    What the project itself runs at the root stays there.
    """
    inside = tuple(f"{folder}/" for folder in packages)
    has_code = any(not path.startswith(inside) for path in files.matching(*_OWN_CODE))
    has_tests = any(not path.startswith(inside) for path in files.matching(*_TESTS))
    stacks = [stack for each in packages.values() for stack in each]
    tested = {stack.language for stack in stacks if any(gate.is_suite for gate in stack.gates)}
    declared = set(map(language_of, files.nearby("*")))
    below = {stack.language for stack in stacks}

    def stays(gate: Proposal, language: str) -> bool:
        if gate.steps or has_code or builds_references(gate):
            return True
        if language not in declared:
            return language not in below
        if gate.is_suite and not has_tests and language in tested:
            return False
        alike = _alike(gate, packages)
        differ = (each.steps or _has_own_settings(files, f, each) for f, each in alike)
        return not alike or (bool(_WALKERS.match(_tool(gate))) and not any(differ))

    return [replace(s, gates=[g for g in s.gates if stays(g, s.language)]) for s in root]


def skip_packages(
    files: ProjectFiles, root: Sequence[Stack], members: Packages, projects: Packages
) -> list[Stack]:
    """The root's stacks, leaving out other projects, and members whose settings it would miss."""

    def skipping(gate: Proposal) -> Proposal:
        folders = [f for f, each in _alike(gate, members) if _has_own_settings(files, f, each)]
        folders += [folder for folder, _ in _alike(gate, projects)]
        folders = [folder for folder in dict.fromkeys(folders) if _reaches(files, gate, folder)]
        if not (option := _SKIPS.get(_tool(gate))) or gate.command[0] == "sh":
            return gate
        left_out = [f"!{literal(folder)}" for folder in folders if gate.match]
        command = [*gate.command, *map(option.format, folders)]
        return replace(gate, command=command, match=[*gate.match, *left_out])

    return [replace(stack, gates=list(map(skipping, stack.gates))) for stack in root]


def left_to_member(
    files: ProjectFiles, root: Sequence[Stack], folder: str, members: Packages
) -> list[Stack]:
    """A member's stacks, without the gates whose work one at the root does.

    A gate that only settings imply also goes if the project runs another tool for that purpose
    there, or runs this one in other members and so has chosen to leave this member out.
    """

    def is_left(gate: Proposal, language: str) -> bool:
        above = [each for stack in root if stack.language == language for each in stack.gates]
        if _has_own_settings(files, folder, gate):
            return True
        if gate.steps:
            rivals = [each for each in above if _tool(each) == _tool(gate)]
        elif not gate.is_suite and any(each.steps for _, each in _alike(gate, members)):
            return False
        else:
            rivals = [e for e in above if _tool(e) == _tool(gate) or e.name.endswith(gate.name)]
        return not any(each.enabled and _reaches(files, each, folder) for each in rivals)

    own = members.get(folder, ())
    left = (replace(s, gates=[g for g in s.gates if is_left(g, s.language)]) for s in own)
    return [stack for stack in left if stack.gates]


def builds_references(gate: Proposal) -> bool:
    """Whether it is `tsc --build`, which also checks, and writes to, the projects referred to."""
    return _tool(gate).endswith(("tsc", "tsgo")) and bool({"-b", "--build"} & set(gate.command))


def _alike(gate: Proposal, packages: Packages) -> list[tuple[str, Proposal]]:
    below = ((f, each) for f, stacks in packages.items() for s in stacks for each in s.gates)
    return [(folder, each) for folder, each in below if _tool(each) == _tool(gate)]


def _tool(gate: Proposal) -> str:
    words = without_launcher(gate.command)
    if words[:1] in (["ruff"], ["go"], ["cargo"], ["deno"]):
        return " ".join(words[:2])
    is_wrapper = words[:1] in (["sh"], ["npm"], ["pnpm"], ["yarn"], ["run"])
    return " ".join(gate.command if is_wrapper else words[:1])


def _has_own_settings(files: ProjectFiles, folder: str, gate: Proposal) -> bool:
    """Before version 10, ESLint reads only the settings of the folder that it starts in."""
    names = (f"{folder}/eslint.config.*", f"{folder}/.eslintrc*")
    is_nx = "nx.json" in files  # Its root settings ignore every file.
    return _tool(gate) == "eslint" and bool(files.matching(*names[: 1 + is_nx]))


def _reaches(files: ProjectFiles, gate: Proposal, folder: str) -> bool:
    """Whether a gate at the root checks this folder."""
    words = without_launcher(gate.command)
    if targets := _targets(files, words):
        return any(_is_near(target, folder) for target in targets)
    if gate.is_suite and gate.suite_files:
        globs = (glob for glob in gate.suite_files.match if not glob.startswith("!"))
        return any(_is_near(glob, folder) for glob in globs)
    settings = _settings_that_name_files(files, words)
    if not re.search(r"\b(?:files|include|packages|references)\b", settings):
        return True
    paths = re.findall(r"[\w@*.][\w@*./-]*", settings)
    return any(_is_near(path, folder) for path in paths if path.strip("*."))


def _targets(files: ProjectFiles, words: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in itertools.pairwise(words)
        if not (word.startswith(("-", "!")) or _NAMES_SETTINGS.fullmatch(before))
        and ("*" in word or (word and files.exists(word)))
    ]


def _settings_that_name_files(files: ProjectFiles, words: Sequence[str]) -> str:
    tool = words[0]
    if tool.endswith(("tsc", "tsgo")):
        named = re.search(r" (?:-p|--project) (\S+\.json)", " ".join(words))
        return files.read(posixpath.normpath(named[1]) if named else "tsconfig.json")
    if tool.endswith(("mypy", "pyright")):
        own = files.text("mypy.ini", ".mypy.ini") if tool == "mypy" else files.text("pyright*.json")
        return own or str(table(files.toml("pyproject.toml"), "tool", tool))
    return ""


def _is_near(target: str, folder: str) -> bool:
    """Whether a path or a glob is in this folder, or holds it."""
    start = posixpath.normpath(re.sub(r"[^/]*[*{].*", "", target))
    return start == "." or f"{folder}/".startswith(f"{start}/") or start.startswith(f"{folder}/")
