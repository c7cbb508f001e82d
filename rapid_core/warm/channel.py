"""Where a warm process listens, and how messages travel.

Every hook imports this, so it uses only `_socket` and what the interpreter has already loaded.
"""

import _socket
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform != "win32"

READY = b"+"
"""A worker's greeting: its code is current, and it will run the request that follows."""

_STARTUP_VARIABLES = (b"PYTHON", b"LANG", b"LC_", b"LD_", b"DYLD_")
_LONGEST_ADDRESS = 103  # macOS allows the fewest bytes.
_HEADER = 8
_PRIME = 0xF3A1_9C4E_7B52_D627


def find_address(environment: dict[bytes, bytes]) -> str | None:
    """The socket for callers like this one, in a folder that only this user can enter."""
    # Importing hashlib would cost more than the rest of the relay.
    name = f"{int.from_bytes(ascii(_identity(environment)).encode()) % _PRIME:016x}"
    for base in (environment.get(b"XDG_RUNTIME_DIR"), environment.get(b"TMPDIR"), b"/tmp"):
        if base and base.startswith(b"/"):
            folder = f"{os.fsdecode(base)}/rapid-{os.geteuid()}"
            address = f"{folder}/{name}"
            if len(os.fsencode(address)) <= _LONGEST_ADDRESS and _is_private(folder):
                return address
    return None


def startup_variables(environment: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """Those that shape an interpreter as it starts. A warm process is given no others."""
    return {k: v for k, v in sorted(environment.items()) if k.startswith(_STARTUP_VARIABLES)}


def send(connection: _socket.socket, message: "tuple[Any, ...]") -> None:
    body = marshal.dumps(message)
    connection.sendall(len(body).to_bytes(_HEADER) + body)


def receive(connection: _socket.socket) -> bytearray:
    """One whole message, for `marshal.loads`."""
    return _read(connection, int.from_bytes(_read(connection, _HEADER)))


def _read(connection: _socket.socket, size: int) -> bytearray:
    content = bytearray(size)
    rest = memoryview(content)
    while rest:
        count = connection.recv_into(rest)
        if not count:
            raise ConnectionResetError("The other side left.")
        rest = rest[count:]
    return content


def _identity(environment: dict[bytes, bytes]) -> list[object]:
    """What a forked worker cannot take over from its caller, and so must already share."""
    identity: list[object] = [sys.executable, sys.version, sys.path, __file__]
    identity += [startup_variables(environment), os.getegid(), os.getgroups(), os.nice(0)]
    try:  # A container or a sandbox that shares /tmp must run its gates inside itself.
        identity += [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid")]
        with open("/proc/self/limits", "rb", buffering=0) as limits:
            identity.append(limits.read(4096).split())
    except OSError:
        identity.append("no /proc")
    return identity


def _is_private(folder: str) -> bool:
    try:
        if not os.path.lexists(folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return False
    return status.st_uid == os.geteuid() and status.st_mode & 0o170777 == 0o040700
