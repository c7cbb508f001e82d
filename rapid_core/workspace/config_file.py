"""Reading rapid.toml as plain TOML, which is far cheaper than loading its models."""

import re
import tomllib
from pathlib import Path
from typing import Any

from rapid_core.errors import RapidError


class ConfigError(RapidError):
    """rapid.toml is wrong. `line` counts from 1."""

    def __init__(self, file: str, line: int, problem: str, remedy: str) -> None:
        super().__init__(f"{file}:{line}: {problem}", remedy)
        self.line = line
        self.problem = problem


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(decode(path.read_bytes(), str(path)), str(path))


def decode(content: bytes, file: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError(file, line, "the file is not UTF-8", "Save it as UTF-8.") from None


def parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = int(place[1]) if place else text.count("\n") + 1
        raise ConfigError(file, line, f"invalid TOML: {error}", "Correct the syntax.") from None
