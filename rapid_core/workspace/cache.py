"""Cache files of plain values. One that is missing, damaged or unwritable is just a miss."""

import contextlib
import marshal
import zlib
from pathlib import Path
from typing import Any

from rapid_core import __version__
from rapid_core.workspace.files import when_free, write_atomically


def load(path: Path) -> Any:
    """The stored value, or None."""
    try:
        content = memoryview(when_free(path.read_bytes))
    except OSError:
        return None
    return marshal.loads(content[4:]) if content[:4] == _checksum(content[4:]) else None


def store(path: Path, value: Any) -> bool:
    """Keep `value`, and say whether that worked. It holds what `marshal` can store."""
    body = marshal.dumps(value)
    with contextlib.suppress(OSError):
        write_atomically(path, _checksum(body) + body, durable=False)
        return True
    return False


def _checksum(body: bytes | memoryview) -> bytes:
    # Seeded with the versions, so that what another Rapid or Python wrote is a miss as well.
    return zlib.crc32(body, zlib.crc32(f"{__version__} {marshal.version}".encode())).to_bytes(4)
