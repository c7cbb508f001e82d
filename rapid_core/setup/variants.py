"""Commands of one tool that check different files although they name none."""

import posixpath
import re
from collections.abc import Sequence

from rapid_core.setup.automation.effects import BUILDS, effect_of
from rapid_core.setup.automation.step import Step
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.typescript import COMPILERS, emits

_USUAL_SETTINGS = re.compile(r"(?:vitest|vite|jest)\.config\.\w+|Cargo\.toml")
_OUTPUT = re.compile(r"(?<![\w@-])(?:dist|build|lib|out)(?=/)")


def variant_of(step: Step) -> str:
    """The settings file or the mode that sets a command apart from its tool's plain one."""
    if (path := _settings_file(step)) and not _USUAL_SETTINGS.fullmatch(path):
        return path
    if step.words[0] == "pytest" and " --doctest-" in step.text:
        # Without a path it also runs the usual tests.
        paths = [word for word in step.operands("-[kmnpoW]") if word != "."]
        return "doctest" if paths and not any("test" in path for path in paths) else ""
    return "types" if "--typecheck.only" in step.words else ""


def needs_a_build(steps: Sequence[Step], files: ProjectFiles) -> bool:
    """Whether a command's own settings file points at output that its script does not build."""
    if not steps or steps[0].words[0] == "cargo" or not (path := _settings_file(steps[0])):
        return False
    folders = _OUTPUT.findall(files.read(path))
    reads_output = re.search("build|dist", path) or not all(map(files.exists, folders))
    return bool(reads_output) and not builds_first(steps[0], files)


def builds_first(step: Step, files: ProjectFiles) -> bool:
    builds = (each for each in step.before if effect_of(each) == BUILDS)
    return any(each.words[0] not in COMPILERS or emits(each, files) for each in builds)


def _settings_file(step: Step) -> str:
    is_runner = step.words[0] in ("vitest", "jest")
    named = step.option("-c", "--config") if is_runner else step.option("--manifest-path")
    return posixpath.normpath(named[-1]) if named else ""
