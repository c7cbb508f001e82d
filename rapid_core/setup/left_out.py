"""What the project's CI runs besides its languages' gates: further gates, and the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal


class LeftOut(NamedTuple):
    reason: str
    commands: list[str]


class RestOfCi(NamedTuple):
    gates: list[Proposal]
    left_out: list[LeftOut]


def rest_of_ci(
    files: ProjectFiles, gates: Sequence[Proposal], elsewhere: Sequence[str] = ()
) -> RestOfCi:
    """`elsewhere` are the folders below that are projects of their own."""
    return RestOfCi([], [])
