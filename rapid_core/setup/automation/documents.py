"""Values from YAML, TOML and JSON files, which may have any shape."""

import contextlib
import functools
from typing import Any

from rapid_core.setup.project_files import table
from rapid_core.specs import yaml12


@functools.cache
def load_yaml(text: str) -> dict[str, Any]:
    """A YAML mapping; empty if the text is none."""
    with contextlib.suppress(ValueError):
        return table(yaml12.load(text))
    return {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_text(value: object) -> str:
    """A single value as a shell would be given it. Anything else is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def as_texts(value: object) -> list[str]:
    return [text for each in as_list(value) if (text := as_text(each))]


def as_variables(value: object) -> dict[str, str]:
    return {str(name): as_text(each) for name, each in table(value).items()}
