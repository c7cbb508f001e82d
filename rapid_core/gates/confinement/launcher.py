"""The program that stands between Rapid and a confined command on Linux.

It reads a plan from stdin and makes the namespaces and mounts, or has bubblewrap make them. As the
first process inside, it then starts the command; when it ends, the kernel kills all that is left.
It runs as a script, without site-packages, and imports little so as to start quickly.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` takes 5 ms to import.
import contextlib
import ctypes
import marshal
import os
import stat
import sys

assert sys.platform == "linux"

_libc = ctypes.CDLL(None, use_errno=True)

_NEW_USER = 0x10000000
_NEW_MOUNTS_IPC_PIDS_NETWORK_HOSTNAME = 0x20000 | 0x8000000 | 0x20000000 | 0x40000000 | 0x4000000
_NO_SUID, _NO_DEVICES, _NO_EXEC = 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_DETACH = 2
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_DEATH_SIGNAL, _DROP_CAPABILITY, _NO_NEW_PRIVILEGES = 1, 24, 38
_CAPABILITIES_VERSION = 0x20080522
# Root keeps its power over files, users, signals and low ports, all of which are the view's.
_KEPT_CAPABILITIES = (0, 1, 3, 4, 5, 6, 7, 10)
_INTERNET, _DATAGRAMS, _SET_INTERFACE_FLAGS = 2, 2, 0x8914
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "ptmx": "pts/ptmx",
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
}
# The view is put together over a folder that every system has, and that no view needs.
_STAGE = "/dev/pts"
_ROOT = f"{_STAGE}/root"


def main() -> int:
    # Rapid sends these to the command too. They wait here, while it tidies up.
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    os.lseek(0, 0, os.SEEK_SET)
    plan = marshal.loads(sys.stdin.buffer.read())
    if "inside" not in sys.argv:
        call("prctl", _SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != plan["caller"]:
            return 1
        if plan["bubblewrap"]:
            enter_bubblewrap(plan["bubblewrap"], plan["mounts"])
        enter_namespaces()
        if first := os.fork():
            return exit_code(os.waitpid(first, 0)[1])
        call("prctl", _SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        build_view(plan["mounts"], plan["folder"])
        start_loopback()
        drop_privileges()
    for path, content in plan["files"].items():
        replace_file(path, content)
    os.chdir(plan["folder"])
    os.write(1, plan["started"])
    return run(plan["argv"], plan["env"]) if plan["argv"] else 0


def enter_bubblewrap(program: str, mounts: list[tuple[str, ...]]) -> None:
    options = ["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"]
    options += [word for mount in mounts for word in mount]
    os.execv(program, [program, *options, "--", *sys.orig_argv, "inside"])


def enter_namespaces() -> None:
    """Root does without a user namespace if it can, since in one it may not use others' files."""
    user, group = os.geteuid(), os.getegid()
    with contextlib.suppress(PermissionError):
        call("unshare", _NEW_MOUNTS_IPC_PIDS_NETWORK_HOSTNAME)
        return
    call("unshare", _NEW_USER | _NEW_MOUNTS_IPC_PIDS_NETWORK_HOSTNAME)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())


def build_view(mounts: list[tuple[str, ...]], folder: str) -> None:
    mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    mount("tmpfs", _STAGE, "tmpfs")
    mount("tmpfs", make_folder(_ROOT), "tmpfs", options="mode=755")
    for option, source, *rest in mounts:
        path = rest[-1] if rest else source
        try:
            add_mount(option, source, _ROOT + path)
        except OSError:
            # The view is as safe without a folder or a file, and few commands will miss it.
            is_needed = f"{folder}/".startswith(f"{path}/")
            if is_needed or option not in ("--overlay-src", "--ro-bind-try"):
                raise
    os.chdir(_ROOT)
    call("pivot_root", ".", ".")
    call("umount2", ".", _DETACH)


def add_mount(option: str, source: str, target: str) -> None:
    """Do what bubblewrap does for this option."""
    match option:
        case "--overlay-src":
            add_overlay(source, make_folder(target))
        case "--tmpfs":
            mount("tmpfs", make_folder(target), "tmpfs")
        case "--symlink":
            os.symlink(source, target)
        case "--dev":
            add_devices(make_folder(target))
        case "--proc":
            mount("proc", make_folder(target), "proc", _NO_SUID | _NO_DEVICES | _NO_EXEC)
        case _:
            bind(source, target, read_only=option != "--bind")


def add_overlay(source: str, target: str) -> None:
    lower = os.open(source, os.O_PATH)  # By number, as a name may hold `,` or `:`.
    layer = f"{_STAGE}/{len(os.listdir(_STAGE))}"
    upper, work = make_folder(f"{layer}/upper"), make_folder(f"{layer}/work")
    os.chmod(upper, stat.S_IMODE(os.stat(lower).st_mode) | stat.S_IRWXU)
    options = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work},userxattr"
    mount("overlay", target, "overlay", _NO_SUID | _NO_DEVICES, options)
    os.close(lower)


def add_devices(target: str) -> None:
    for name in _DEVICES:
        bind(f"/dev/{name}", f"{target}/{name}", read_only=True)
    for name, destination in _DEVICE_LINKS.items():
        os.symlink(destination, f"{target}/{name}")
    mount("tmpfs", make_folder(f"{target}/shm"), "tmpfs")
    mount("devpts", make_folder(f"{target}/pts"), "devpts", options="newinstance,ptmxmode=666")


def bind(source: str, target: str, *, read_only: bool) -> None:
    if os.path.isdir(source):
        make_folder(target)
    elif not os.path.exists(target):
        make_folder(os.path.dirname(target))
        os.mknod(target)
    mount(source, target, flags=_BIND | _RECURSIVE)
    if read_only:
        change = (ctypes.c_uint64 * 4)(_READ_ONLY)
        try:
            call("syscall", _MOUNT_SETATTR, _AT_CWD, target, _AT_RECURSIVE, change, 32)
        except OSError as error:
            sys.exit(f"{target} could not be made read-only: {error}")


def start_loopback() -> None:
    name, up = b"lo".ljust(16, b"\0"), (1).to_bytes(2, sys.byteorder)
    socket = call("socket", _INTERNET, _DATAGRAMS, 0)
    call("ioctl", socket, _SET_INTERFACE_FLAGS, ctypes.create_string_buffer(name + up, 40))
    os.close(socket)


def drop_privileges() -> None:
    """Leave the programs that this starts no means to undo a mount, even as root."""
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            if capability not in _KEPT_CAPABILITIES:
                call("prctl", _DROP_CAPABILITY, capability, 0, 0, 0)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION), (ctypes.c_uint32 * 6)()
    call("capget", header, sets)
    sets[2] = sets[5] = 0  # The inheritable ones, which would outlast the drop.
    call("capset", header, sets)


def replace_file(path: str, content: bytes | None) -> None:
    if os.path.islink(path) or (content is None and os.path.exists(path)):
        os.unlink(path)
    if content is not None:
        make_folder(os.path.dirname(path))
        with open(path, "wb") as file:
            file.write(content)


def run(argv: list[str], env: dict[str, str]) -> int:
    """Run the command, reaping orphans meanwhile."""
    if signal.sigpending():
        return 1
    try:
        command = os.posix_spawnp(
            argv[0],
            argv,
            env,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setsigmask=(),
            setsigdef=(signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ),
        )
    except OSError as error:
        print(error, flush=True)
        return 127
    while (ended := os.wait())[0] != command:
        pass
    # Asked to stop, a wrapper may end while the test runner under it is still tidying up.
    with contextlib.suppress(ChildProcessError):
        while signal.sigpending():
            os.wait()
    return exit_code(ended[1])


def exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def make_folder(path: str) -> str:
    os.makedirs(path, exist_ok=True)
    return path


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    try:
        call("mount", source, target, kind, flags, options)
    except OSError as error:
        error.filename = f"mount {source} on {target.removeprefix(_ROOT)}"
        raise


def call(function: str, *arguments: object) -> int:
    """Call the C library."""
    words = [os.fsencode(a) if isinstance(a, str) else a for a in arguments]
    result: int = getattr(_libc, function)(
        *(ctypes.c_long(word) if isinstance(word, int) else word for word in words)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), function)
    return result


if __name__ == "__main__":
    try:
        os._exit(main())
    except OSError as failure:
        sys.exit(f"{failure.filename}: {failure.strerror}")
