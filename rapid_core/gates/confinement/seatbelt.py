"""Confinement on macOS. Seatbelt can only refuse: it has no overlay and no private loopback."""

from collections.abc import Sequence
from pathlib import Path

# Of two rules that match, the later one holds.
_RULES = """\
(version 1)
(allow default)
(deny network* file-write* signal mach-lookup appleevent-send lsopen job-creation)
(allow signal (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""


def seatbelt_command(writable: Sequence[Path], secret: Sequence[Path]) -> list[str]:
    """The words to put before a command. Paths are parameters, so none is read as a rule."""
    rules: list[str] = []
    parameters = []
    for rule, paths in (("allow file-write* network*", writable), ("deny file-read*", secret)):
        for path in paths:
            name = f"PATH{len(rules)}"
            rules.append(f'({rule} (subpath (param "{name}")))')
            parameters += ["-D", f"{name}={path}"]
    return ["/usr/bin/sandbox-exec", *parameters, "-p", _RULES + "\n".join(rules)]
