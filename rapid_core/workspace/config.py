"""The models of rapid.toml."""

import shlex
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rapid_core.workspace.config_file import ConfigError, decode, parse_toml
from rapid_core.workspace.project import CONFIG_FILE, Project

Command = str | list[str]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Partial(_Table):
    match: list[str]
    full: list[str] = []
    command: Command | None = None


class Gate(_Table):
    command: Command | None = None
    uses: Literal["openspec", "openspec-archived"] | None = None
    strict: bool = True
    enabled: bool = True
    parallel: bool = False
    on_edit: bool = True
    cache: bool = True
    timeout: Annotated[float, Field(gt=0)] = 300
    profiles: list[str] = ["default"]
    inputs: list[str] | None = None
    env: dict[str, str] = {}
    partial: Partial | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.command is None) == (self.uses is None):
            raise ValueError("give either `command` or `uses`")
        return self


class Guard(_Table):
    protect: list[str] = []


class Specs(_Table):
    disable: list[str] = []
    keywords: list[str] = []


class Verify(_Table):
    require: list[str] = ["**"]


class Config(_Table):
    gates: dict[str, Gate] = {}
    guard: Guard = Field(default_factory=Guard)
    specs: Specs = Field(default_factory=Specs)
    verify: Verify = Field(default_factory=Verify)


def load_config(project: Project) -> Config:
    path = project.root / CONFIG_FILE
    return parse_config(path.read_bytes(), str(path))


def parse_config(content: bytes, file: str) -> Config:
    """`file` names the source in errors."""
    try:
        return Config.model_validate(parse_toml(decode(content, file), file))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise ConfigError(file, 1, f"{key}: {first['msg']}", f"Correct `{key}`.") from None


def argv(command: Command) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else command
