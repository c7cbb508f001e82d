"""The models of rapid.toml. Their descriptions are what the JSON Schema shows in an editor."""

import shlex
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from rapid_core.config import rules
from rapid_core.config.errors import explain_errors
from rapid_core.config.toml_file import ConfigError, decode, parse_toml
from rapid_core.workspace.project import CONFIG_FILE, Project

if TYPE_CHECKING:
    from rapid_core.specs.validate import Options

Command = str | list[str]
Name = Annotated[str, AfterValidator(rules.check_name)]
Globs = Annotated[
    list[Annotated[str, AfterValidator(rules.check_glob)]], AfterValidator(rules.check_expansion)
]
InputGlobs = Annotated[
    list[Annotated[str, AfterValidator(rules.check_input)]], AfterValidator(rules.check_expansion)
]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Partial(_Table):
    """What the gate does when only some files are checked, as after an edit."""

    match: Globs = Field(
        min_length=1, description="Globs of the files that concern the gate; others skip it."
    )
    full: Globs = Field(
        default=[], description="Globs of the files whose change runs the whole gate."
    )
    command: Annotated[Command, AfterValidator(rules.check_partial_command)] | None = Field(
        default=None,
        description="The narrowed command, in which the word {paths} becomes the matching files. "
        "Without it, the gate's own command runs.",
    )


class TestFiles(_Table):
    """How to run some of a suite's files. Those that failed last go first, and a suite outside
    the default profile still runs those and the changed ones at the end of a turn."""

    match: Globs = Field(min_length=1, description="Globs of the files that hold tests.")
    command: Annotated[Command, AfterValidator(rules.check_partial_command)] = Field(
        description="The command, in which the word {paths} becomes the files."
    )


class Gate(_Table):
    """One check. Give either `command` or `uses`."""

    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["command"]}, {"required": ["uses"]}]}
    )

    command: Annotated[Command, AfterValidator(rules.check_whole_command)] | None = Field(
        default=None,
        description="A program and its arguments, as a string or a list. It runs in the project's "
        "folder, without a shell. {report} becomes a temporary file that Rapid reads afterwards.",
    )
    uses: Literal["openspec", "openspec-archived"] | None = Field(
        default=None,
        description="A built-in check: of specs and active changes, or of archived changes.",
    )
    directory: Annotated[str, AfterValidator(rules.check_directory)] = Field(
        default="",
        description="The folder below the project that the command runs in, such as a workspace's "
        "member. Globs still start at the project. A turn that changed none of the gate's "
        "`inputs` does not run it.",
    )
    strict: bool | None = Field(
        default=None,
        description="Whether warnings fail the gate. By default they do only with `uses`.",
    )
    enabled: bool = Field(default=True, description="Whether the gate runs at all.")
    parallel: bool = Field(
        default=False,
        description="Whether it may overlap other parallel gates. The rest run alone, in order.",
    )
    on_edit: bool = Field(
        default=True,
        description="Whether it runs after each edit, besides turn end and explicit checks.",
    )
    defer: list[Annotated[str, AfterValidator(rules.check_text)]] = Field(
        default=[],
        description="Rules that half-written code breaks, such as an unused import. After an edit "
        "their findings wait for the end of the turn. `*` stands for any text. A finding without "
        "a rule is matched by its message.",
    )
    background: bool = Field(
        default=False,
        description="Whether it starts when the agent's edits pause, so that its result is ready "
        "at the end of the turn.",
    )
    confine: bool = Field(
        default=True,
        description="Whether it is confined in the background. Turn this off only for a tool that "
        "reads the code without running it, such as a type checker.",
    )
    cache: bool = Field(
        default=True, description="Whether a pass is reused while its inputs are the same."
    )
    timeout: float = Field(
        default=300,
        gt=0,
        le=rules.LONGEST_TIMEOUT,
        description="Seconds until the gate is stopped.",
    )
    profiles: list[Name] = Field(
        default=["default"],
        min_length=1,
        description="The profiles that include the gate. Hooks run `default`; sign-off runs "
        "`default` and `signoff`.",
    )
    inputs: InputGlobs | None = Field(
        default=None,
        min_length=1,
        description="Globs of all the files that the result depends on, which may begin with ../. "
        "By default, the whole repository.",
    )
    env: dict[
        Annotated[str, AfterValidator(rules.check_variable)],
        Annotated[str, AfterValidator(rules.check_text)],
    ] = Field(
        default={}, description="Environment variables for the command. Values are not expanded."
    )
    partial: Partial | None = None
    test_files: TestFiles | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        rules.check_kind(self.model_fields_set)
        return self

    @property
    def is_strict(self) -> bool:
        return bool(self.uses) if self.strict is None else self.strict


class GuardSettings(_Table):
    """The guard of approved specs."""

    protect: Globs = Field(
        default=[], description="Globs of more files that the agent may not change."
    )


class Specs(_Table):
    """OpenSpec validation."""

    disable: list[Annotated[str, AfterValidator(rules.check_rule_code)]] = Field(
        default=[], description="Codes of Rapid's own rules to turn off."
    )
    keywords: list[Annotated[str, AfterValidator(rules.check_keyword)]] = Field(
        default=[], description="Words that make a requirement normative, besides SHALL and MUST."
    )
    auto_gates: bool = Field(
        default=False,
        description="Whether the gates `specs` and `archived` are added while there is an "
        "openspec/ folder, unless a gate has `uses`.",
    )

    def options(self, *, strict: bool) -> "Options":
        """These settings as the validator takes them."""
        from rapid_core.specs.validate import Options

        return Options(strict, False, frozenset(self.disable), tuple(self.keywords))


class Verify(_Table):
    """What `rapid verify` asks of a branch."""

    require: Globs = Field(
        default=["**"], description="Globs of the files whose change needs a receipt."
    )
    approvals: int = Field(
        default=1, ge=1, description="How many different signers each receipt needs."
    )


class Config(_Table):
    """Rapid's settings for the project in this folder."""

    gates: dict[Name, Gate] = Field(
        default={}, description="The checks, by name, in the order they run."
    )
    guard: GuardSettings = Field(default_factory=GuardSettings)
    specs: Specs = Field(default_factory=Specs)
    verify: Verify = Field(default_factory=Verify)


def load_config(project: Project) -> Config:
    path = project.root / CONFIG_FILE
    content = path.read_bytes() if project.pinned_config is None else project.pinned_config
    return with_spec_gates(parse_config(content, str(path)), project)


def with_spec_gates(config: Config, project: Project) -> Config:
    """`config` with the gates that `specs.auto_gates` asks for."""
    is_wanted = config.specs.auto_gates and not any(gate.uses for gate in config.gates.values())
    if not (is_wanted and (project.root / "openspec").is_dir()):
        return config
    gates = dict(config.gates)
    for name, uses in (("specs", "openspec"), ("archived", "openspec-archived")):
        gates[uses if name in gates else name] = Gate.model_validate({"uses": uses})
    return config.model_copy(update={"gates": gates})


def parse_config(content: bytes, file: str) -> Config:
    """Read and check a rapid.toml, which errors call `file`. Their `problems` hold every fault."""
    text = decode(content, file)
    try:
        return Config.model_validate(parse_toml(text, file))
    except ValidationError as error:
        raise ConfigError.combine(explain_errors(error, Config, text, file)) from None


def argv(command: Command) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else command
