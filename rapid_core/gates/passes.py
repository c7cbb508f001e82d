"""The cache: each gate's recent passes, by the key of what they depended on."""

from dataclasses import replace
from pathlib import Path

from rapid_core.gates.results import GateResult, as_plain, from_plain
from rapid_core.workspace import cache

_MOST_PASSES = 8


def recall(file: Path, key: str) -> GateResult | None:
    kept = (cache.load(file) or {}).get(key)
    # The log on disk may be that of a later run.
    return replace(from_plain(kept), cached=True, seconds=0, log=None) if kept else None


def update(file: Path, key: str, result: GateResult) -> None:
    """Keep a pass. Anything else withdraws an earlier pass of the same content."""
    passes = cache.load(file) or {}
    if passes.pop(key, None) is None and result.blocks:
        return
    if not result.blocks:
        passes[key] = as_plain(result)
    cache.store(file, dict(list(passes.items())[-_MOST_PASSES:]))
