"""Programs that put files in place: cp, mv, ln and their kin, patches and archives."""

import contextlib
import itertools
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator

from rapid_core.guard.options import is_selected
from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.limits import MAX_WORDS
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, as_lines, safe_replace
from rapid_core.workspace.files import stored_size

TARGET = "-t --target-directory"
TAR_VALUED = "-f --file -C --directory -T --files-from -X --exclude --strip-components -b -I"

_PATCHED = re.compile(
    r'^(?:--- "?([^\t\n"]++)[^\n]*+\n\+\+\+ "?([^\t\n"]++)|diff --git (\S++) (\S++))', re.MULTILINE
)
_ENVELOPE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_LARGEST_LISTED = 512 * 1024  # Listing a larger archive would keep the agent waiting.
_UNPACKED_LIMIT = 16 * 1024 * 1024


def copy(call: ProgramCall) -> None:
    if call.given.has("-s --symbolic-link -l --link"):
        return link(call)
    for source, destination in _pairs(call):
        _copy_one(call, source, destination)
    return None


def move(call: ProgramCall) -> None:
    for source, destination in _pairs(call):
        origin, moved = (call.shell.locate(path, follow=False) for path in (source, destination))
        call.copy_tree(origin, moved)
        call.disk.put(moved, call.disk.kind(origin), _content(call, origin))
        call.remove_tree(source)


def link(call: ProgramCall) -> None:
    if len(call.operands) == 1 and not call.given.has(TARGET):
        call.operands.append(".")
    as_typed = call.given.has("-s --symbolic --symbolic-link") and not call.given.has("-r")
    for source, destination in _pairs(call):
        call.replace(destination)
        # A write to a hard link reaches its source too, so it is followed like a symlink.
        target = source if as_typed else call.shell.locate(source)
        call.disk.put(call.shell.locate(destination, follow=False), "link", Stream(target))


def install(call: ProgramCall) -> None:
    if call.given.has("-d --directory"):
        for folder in call.operands:
            call.make_folder(folder)
    else:
        for _, destination in _pairs(call):
            call.replace(destination)


def synchronise(call: ProgramCall) -> None:
    """Foresee rsync, for which `folder/` means what the folder holds."""
    *sources, destination = call.operands or [""]
    for source in sources:
        whole = call.is_folder(source) and not source.endswith("/")
        inside = whole or (call.is_folder(destination) and not source.endswith("/"))
        target = posixpath.join(destination, posixpath.basename(source) if inside else "")
        if not _leaves_out_openspec(call, target):
            _copy_one(call, source, target)
            if any(name.startswith("--del") for name, _ in call.given.options):
                call.write_tree(target)
        if call.given.has("--remove-source-files"):
            call.remove_tree(source)


def rename(call: ProgramCall) -> None:
    """Foresee either program of that name: `rename s/a/b/ FILE...` or `rename a b FILE...`."""
    expression = bool(call.operands) and re.match(r"(?:s|y|tr)\W", call.operands[0])
    for path in call.operands[1 if expression else 2 :]:
        if expression or safe_replace(path, call.operands[0], call.operands[1], 1) != path:
            call.remove(path)


def copy_blocks(call: ProgramCall) -> None:
    call.write(*(operand[3:] for operand in call.operands if operand.startswith("of=")))


def tee(call: ProgramCall) -> None:
    for path in call.operands:
        call.shell.write(path, None if call.given.has("-a --append") else call.stdin)


def download(call: ProgramCall) -> None:
    """Foresee curl and wget, where the file is named after the address."""
    folder = call.given.value("-P --directory-prefix --output-dir", ".")
    by_address = call.given.has("-O --remote-name") == (call.name == "curl")
    if by_address and not call.given.has("--output-document --spider"):
        for address in call.operands:
            if "://" in address:
                call.write(posixpath.join(folder, posixpath.basename(address) or UNKNOWN))


def _pairs(call: ProgramCall) -> Iterator[tuple[str, str]]:
    """Each source, and the path it ends up at."""
    sources, target = call.operands, call.given.value(TARGET)
    into = bool(target)
    if not target and len(sources) > 1:
        *sources, target = sources
        is_link = call.disk.kind(call.shell.locate(target, follow=False)) == "link"
        as_file = call.given.has("-T --no-target-directory") or (
            call.name == "ln" and is_link and call.given.has("-n -h --no-dereference")
        )
        into = not as_file and (len(sources) > 1 or target.endswith("/") or call.is_folder(target))
    for source in sources if target else []:
        whole_path = call.given.has("--parents")
        name = source.lstrip("/") if whole_path else posixpath.basename(source.rstrip("/"))
        yield source, posixpath.join(target, name.replace("..", ".")) if into else target


def _copy_one(call: ProgramCall, source: str, destination: str) -> None:
    origin = call.shell.locate(source)
    if call.disk.kind(origin) == "folder":
        call.copy_tree(origin, call.shell.locate(destination))
        call.make_folder(destination)
    else:
        call.shell.write(destination, call.disk.pending_content(origin))


def _content(call: ProgramCall, path: str) -> Stream | None:
    target = call.disk.target(path)
    return call.disk.pending_content(path) if target is None else Stream(target)


def _leaves_out_openspec(call: ProgramCall, target: str) -> bool:
    excluded = (pattern.strip("/*") for pattern in call.given.values("--exclude"))
    return "openspec" in excluded and not call.is_guarded(target)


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
        stripped = _strip(path, call.given.number("-p", 1))
        name = posixpath.join(call.given.value("--directory"), stripped)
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
