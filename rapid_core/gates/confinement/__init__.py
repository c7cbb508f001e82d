"""Running what is speculative, such as a mutant or half-written code, where it can do no harm.

`means` finds what this machine confines with, and `running` runs a command so. `credentials` says
what the command may not read. On Linux `mounts` plans its view of the files and `launcher` builds
it; `seatbelt` is for macOS.
"""

from rapid_core.gates.confinement.means import Confinement, ConfinementError, find_confinement
from rapid_core.gates.confinement.running import Confined, run_confined

__all__ = ["Confined", "Confinement", "ConfinementError", "find_confinement", "run_confined"]
