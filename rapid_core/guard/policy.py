"""Reading `[guard] protect`, once for each version of rapid.toml."""

import os
from typing import NamedTuple

from rapid_core.errors import RapidError
from rapid_core.guard.outcome.check import state_folder
from rapid_core.workspace import cache
from rapid_core.workspace.identity import is_settled, signature
from rapid_core.workspace.project import CONFIG_FILE, Project


class Policy(NamedTuple):
    """The globs to protect. While rapid.toml is broken or gone, those last read still hold."""

    globs: tuple[str, ...]
    notice: str = ""  # For the person, the first time a broken version is met.


def load_policy(project: Project) -> Policy:
    memo = state_folder(project) / "policy"
    stamp, globs = cache.load(memo) or (None, ())
    try:
        status = os.stat(project.root / CONFIG_FILE)
    except OSError:
        return Policy(globs)
    if signature(status) == stamp:
        return Policy(globs)
    settled = is_settled(status)
    try:
        policy = Policy(_read(project))
    except (RapidError, OSError) as error:
        policy = Policy(globs, f"Rapid's guard keeps to its earlier `protect` list. {error}")
    cache.store(memo, (signature(status) if settled else None, policy.globs))
    return policy


def _read(project: Project) -> tuple[str, ...]:
    """Read the guard's table alone, so that a mistake in a gate protects nothing less."""
    from rapid_core.config.toml_file import read_toml

    table = read_toml(project.root / CONFIG_FILE).get("guard")
    if table is None:
        return ()
    from pydantic import ValidationError

    from rapid_core.config.models import GuardSettings, load_config

    try:
        return tuple(GuardSettings.model_validate(table).protect)
    except ValidationError:  # The full reader words the error.
        return tuple(load_config(project).guard.protect)
