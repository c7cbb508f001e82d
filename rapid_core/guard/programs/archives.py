"""Programs whose input says which files they write: patches and archives."""

import contextlib
import itertools
import posixpath
import re
import tarfile
import zipfile
import zlib

from rapid_core.guard.options import is_selected
from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.limits import MAX_WORDS
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, as_lines
from rapid_core.workspace.files import stored_size

TAR_VALUED = "-f --file -C --directory -T --files-from -X --exclude --strip-components -b -I"

_PATCHED = re.compile(
    r'^(?:--- "?([^\t\n"]++)[^\n]*+\n\+\+\+ "?([^\t\n"]++)|diff --git (\S++) (\S++))', re.MULTILINE
)
_ENVELOPE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_LARGEST_LISTED = 512 * 1024  # Listing a larger archive would keep the agent waiting.
_UNPACKED_LIMIT = 16 * 1024 * 1024


def patch(call: ProgramCall) -> None:
    if call.given.has("-o --output"):
        return
    if call.operands:
        call.write(call.operands[0])
        return
    strip = call.given.number("-p --strip", -1)  # By default, all but the file's name.
    for path in _patched_paths(call.read(call.given.values("-i --input"))):
        call.write(_strip(path, strip))


def git_apply(call: ProgramCall) -> None:
    reports = call.given.has("--stat --numstat --summary") and not call.given.has("--apply")
    top = call.disk.zones.top
    here = top if call.shell.locate(".").startswith(f"{top}/") else "."
    for path in [] if reports else _patched_paths(call.read(call.operands)):
        name = posixpath.join(
            call.given.value("--directory"), _strip(path, call.given.number("-p", 1))
        )
        if is_selected([name], call.given.values("--include"), call.given.values("--exclude")):
            call.write(posixpath.join(here, name))


def apply_patch(call: ProgramCall) -> None:
    for path in _ENVELOPE.findall(call.operands[0] if call.operands else call.stdin.text()):
        call.write(path.strip())


def tar(call: ProgramCall) -> Result | None:
    if call.args and not call.args[0].startswith("-"):
        return call.run(["tar", *_with_dashes(call.args)])
    archive = call.given.value("-f --file", "-")
    inside = call.within(posixpath.join("", *call.given.values("-C --directory")))
    if call.given.has("-c --create -r --append -u --update --delete"):
        # What stands for the archive's bytes is the list of its members.
        members = Stream(lambda: as_lines(inside.expand(call.operands)))
        if archive != "-":
            call.shell.write(archive, members)
        for path in call.operands if call.given.has("--remove-files") else []:
            inside.remove_tree(path)
        return Result(None, members)
    if call.given.has("-x --extract --get") and not call.given.has("-O --to-stdout"):
        names = call.stdin.lines() if archive == "-" else _members(call, archive)
        _extract(inside, names, call.operands, call.given.number("--strip-components", 0))
    return None


def git_members(call: ProgramCall) -> str:
    paths = [] if call.given.has("--prefix") else call.operands[1:]
    return as_lines(call.expand(paths)) or UNKNOWN


def unzip(call: ProgramCall) -> None:
    for archive in call.operands[:1]:
        names = _members(call, archive)
        flat = [posixpath.basename(name) for name in names] if call.given.has("-j") else names
        _extract(call.within(call.given.value("-d")), flat, call.operands[1:], 0)


def zip_and_move(call: ProgramCall) -> None:
    for path in call.operands[1:] if call.given.has("-m --move") else []:
        call.remove_tree(path)


def _extract(call: ProgramCall, names: list[str], wanted: list[str], strip: int) -> None:
    patterns = [pattern for name in wanted for pattern in (name, f"{name.rstrip('/')}/*")]
    for name in wanted if UNKNOWN in names and wanted else names:
        if name == UNKNOWN:
            call.write(f"./{UNKNOWN}")
        elif is_selected([name], patterns, call.given.values("--exclude -x")):
            call.write(_strip(name.lstrip("/"), strip))


def _members(call: ProgramCall, archive: str) -> list[str]:
    path = call.shell.locate(archive)
    if written := call.disk.pending_content(path):
        return written.lines()
    call.shell.budget.spend(1_000)
    unreadable = (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*unreadable):
        if call.disk.kind(path) != "file" or not 0 < stored_size(path) <= _LARGEST_LISTED:
            return [UNKNOWN]
        if call.name == "unzip":
            with zipfile.ZipFile(path) as zipped:
                return [name for name in zipped.namelist()[:MAX_WORDS] if not name.endswith("/")]
        with tarfile.open(path) as tarred:
            names = []
            for member in itertools.islice(tarred, MAX_WORDS):
                names += [] if member.isdir() else [member.name]
                if member.offset + member.size > _UNPACKED_LIMIT:
                    break
            return names
    return [UNKNOWN]


def _with_dashes(args: list[str]) -> list[str]:
    """`tar xfC a b` as `tar -x -f a -C b`."""
    rest = args[1:]
    spelled: list[str] = []
    for letter in args[0][:20]:
        taken = 1 if f"-{letter}" in TAR_VALUED.split() else 0
        spelled, rest = [*spelled, f"-{letter}", *rest[:taken]], rest[taken:]
    return (spelled or ["-t"]) + rest


def _patched_paths(text: str) -> list[str]:
    paths = (path.strip() for found in _PATCHED.findall(text) for path in found)
    return [path for path in dict.fromkeys(paths) if path not in ("", "/dev/null")]


def _strip(path: str, count: int) -> str:
    return "/".join(path.split("/")[count:])
