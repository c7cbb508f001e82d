"""Banners and progress that differ between two runs, and say nothing of the code."""

import re

_LINES = (
    # Deno. Its closing errors only repeat those above them.
    r"Check (?:file://\S+|\S+\.\w+)|error: (?:Type checking failed\.|Test failed)",
    r"error: Found \d+ not formatted files? in \d+ files?",
    r"Stack backtrace:(?:\n +(?:\d+: |at ).*)+",
    # CMake, with Make or Ninja.
    r"=+ CMake output +=+(?:\n(?!=+ End CMake).*)*\n=+ End CMake output =+",
    r"(?:Internal cmake changing into directory|Change Dir|Run Build Command\(s\)): ?.*",
    r"(?:Running test command|Test command failed): .*|Error: cmake execution failed",
    r"\[(?: *\d+%|\d+/\d+)\] (?:Building|Built target|Linking|Generating|Re-checking) .*",
    r"Consolidate compiler generated dependencies .*|ninja: no work to do\.",
    # run-clang-tidy echoes each command, and clang counts the warnings that it then hides.
    r"(?:\[ *\d+/\d+\]\[[\d.]+s\] )?\S*clang-tidy[\w.-]* (?:\S+ )*-p=.*|Running clang-tidy .*",
    r"\d+ warnings? generated\.",
    # PHP-CS-Fixer.
    r"PHP CS Fixer \d.* by .*|PHP runtime: \S+|Running analysis on \d+ cores? .*",
    r"(?:Loaded config .*|Using cache file .*)\.|You can enable parallel runner .*",
    # Minitest and RSpec draw a new seed for each run.
    r"Run options: .*--seed[ =]\d+.*|Randomized with seed \d+",
    # dotnet test.
    r"Results File: .*\.trx|VSTest version .*",
)
_CHATTER = re.compile(f"(?m)^(?:{'|'.join(_LINES)})$")


def without_chatter(text: str) -> str:
    """Every other line keeps its number."""
    return _CHATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
