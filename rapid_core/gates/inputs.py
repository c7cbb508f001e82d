"""What a gate's result depends on, reduced to digests."""

import contextlib
import os
import posixpath
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

from rapid_core.config.models import Gate
from rapid_core.gates.environment import dependency_folders
from rapid_core.gates.records import digest_of
from rapid_core.gates.ticks import without_ticks
from rapid_core.gates.unseen import env_files, signatures, unseen_state
from rapid_core.workspace import cache
from rapid_core.workspace.globs import Matcher, matcher
from rapid_core.workspace.identity import signature, signature_of
from rapid_core.workspace.listing import SUBMODULE, Snapshot
from rapid_core.workspace.project import Project
from rapid_core.workspace.snapshot import uses_git

_GLOB_CHARACTER = re.compile(r"[*?\[\]{}!\\]")
# These only describe the terminal, the shell or the agent that asked for the check.
_CIRCUMSTANTIAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|SHELL|PS\d|PROMPT_COMMAND|HIST\w+|TTY|GPG_TTY|WINDOWID|STY"
    r"|TERM|TERMINFO|COLORTERM|COLORFGBG|LS_?COLORS|LESS\w*|(?:GIT_)?(?:PAGER|EDITOR|ASKPASS)|VISUAL"
    r"|SSH_(?:CLIENT|CONNECTION|TTY)|NVIM|MYVIMRC|VIM(?:RUNTIME)?|TMUX|VIRTUAL_ENV_PROMPT"
    r"|(?:TERM|LC_TERMINAL|TMUX|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|VTE|WT|ZELLIJ|VSCODE"
    r"|XDG_SESSION|STARSHIP|DIRENV|BASH_FUNC|CLAUDE|CODEX|COPILOT|CURSOR|GEMINI_CLI)_.*"
    r"|GEMINI_(?:PROJECT_DIR|SESSION_ID|CWD|PLANS_DIR)|OPENCODE(?:_.*)?|AGENT|RAPID_GATE_.*"
    r"|RAPID_(?:DEBUG|NO_DAEMON)|COREPACK_ENABLE_AUTO_PIN|(?i:NoDefaultCurrentDirectoryInExePath)"
    r"|__CFBundleIdentifier|XPC_(?:FLAGS|SERVICE_NAME)|SESSIONNAME|PROMPT"
)


def tools_digest(project: Project, program: str) -> str:
    """Identifies a gate's program and the project's installed packages."""
    packages = [(str(folder), _installed(folder)) for folder in dependency_folders(project)]
    return digest_of(program, signature_of(Path(program)), packages)


def inputs_digest(
    project: Project, gate: Gate, snapshot: Snapshot, env: Mapping[str, str]
) -> str | None:
    """Identifies the files that a gate may read and its environment; None if that can't be done."""
    # Without git a snapshot leaves out too much, as it does if git ignores the whole project.
    if snapshot.nested or not uses_git(project) or not snapshot.under(project.prefix).records:
        return None
    if gate.inputs:
        files = _declared_files(project, gate, snapshot)
    else:
        files = digest_of(without_ticks(project, snapshot).digest, unseen_state(project, snapshot))
    variables = sorted(item for item in env.items() if not _CIRCUMSTANTIAL.fullmatch(item[0]))
    place = (str(project.root), zlib.crc32(snapshot.left_out))
    return files and digest_of(files, place, variables, _cache_id(project))


def input_matcher(project: Project, gate: Gate) -> Matcher:
    """Whether a repository path is among a gate's declared `inputs`."""
    prefix = _GLOB_CHARACTER.sub(r"\\\g<0>", project.prefix)
    return matcher(
        tuple(
            "!" * pattern.startswith("!") + _from_top(prefix, pattern.removeprefix("!"))
            for pattern in gate.inputs or ()
        )
    )


def _declared_files(project: Project, gate: Gate, snapshot: Snapshot) -> str | None:
    """Identifies the files among a gate's `inputs`; None if they match nothing."""
    is_input = input_matcher(project, gate)
    declared = snapshot.matching(is_input)
    unlisted = [
        state for glob in gate.inputs or () for state in _beyond_snapshot(project, glob, snapshot)
    ]
    ignored = (path for path in snapshot.ignored if not path.endswith("/") and is_input(path))
    unlisted += signatures(project, ignored).items()
    if not declared.records and not unlisted:
        return None
    # A submodule is one entry, which a glob for files inside it would miss.
    submodules = re.findall(rb"\0%b [^\0]+" % SUBMODULE.encode(), b"\0" + snapshot.records)
    return digest_of(
        declared.digest, unlisted, submodules, signatures(project, env_files(snapshot))
    )


def _cache_id(project: Project) -> str:
    """Made anew when the cache folder is deleted, so that deleting it runs every gate again."""
    file = project.cache_dir / "gates" / "id"
    if not (token := cache.load(file)):
        cache.store(file, token := os.urandom(8).hex())
    return str(token)


def _from_top(prefix: str, pattern: str) -> str:
    path = posixpath.normpath(prefix + pattern)
    return "**" if path == "." else path


def _beyond_snapshot(project: Project, glob: str, snapshot: Snapshot) -> list[object]:
    """The state of the files where a glob begins, if that is ignored or outside the repository."""
    literal = _GLOB_CHARACTER.split(glob)[0]
    start = literal if literal == glob else posixpath.dirname(literal)
    base = posixpath.normpath(project.prefix + start)
    location = project.top / base
    listed = not location.is_symlink() and (
        snapshot.get(base) or snapshot.under(f"{base}/").records
    )
    if not start or base == "." or listed:
        return []
    files = [location] if location.is_file() else sorted(location.rglob("*"))
    return [(str(file), signature_of(file)) for file in files if file.is_file()]


def _installed(folder: Path) -> list[object]:
    """Installing, upgrading or removing a package shows in the folder's own entries."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [
            (entry.name, signature(entry.stat(follow_symlinks=False)))
            for entry in sorted(entries, key=lambda entry: entry.name)
            if not _is_tool_cache(entry)
        ]
    return []


def _is_tool_cache(entry: os.DirEntry[str]) -> bool:
    hidden = entry.name.startswith(".") and entry.name not in (".bin", ".pnpm")
    return entry.name == "__pycache__" or (hidden and entry.is_dir())
