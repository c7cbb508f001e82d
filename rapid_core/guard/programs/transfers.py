"""Programs that put files somewhere else: cp, mv, ln and their kin."""

import posixpath
import re
from collections.abc import Iterator

from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.values import UNKNOWN, Stream, safe_replace

TARGET = "-t --target-directory"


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
