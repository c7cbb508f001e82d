"""What each tool accepts. Anything else is refused, so that a misspelling cannot widen a call."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from rapid_core.errors import RapidError
from rapid_core.text import listed
from rapid_core.workspace.programs import from_git_bash

Name = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
PathName = Annotated[Name, AfterValidator(from_git_bash)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    directory: PathName | None = Field(
        None,
        description="Absolute path of the folder you are working in. "
        "Required when the repository has several worktrees or projects.",
    )

    @classmethod
    def read(cls, given: dict[str, Any]) -> Self:
        """A null counts as leaving a known argument out."""
        present = {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}
        try:
            return cls.model_validate(present)
        except ValidationError as error:
            problems = [f"`{'.'.join(map(str, e['loc']))}` ({e['msg']})" for e in error.errors()]
            raise RapidError(
                f"These arguments cannot be used: {listed(problems)}.",
                f"This tool takes {', '.join(cls.model_fields)}.",
            ) from None

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Without titles, nulls and defaults, which the model would read on every turn."""
        schema = cls.model_json_schema()
        return {
            "type": "object",
            "properties": {name: _plain(field) for name, field in schema["properties"].items()},
            "required": schema.get("required", []),
            "additionalProperties": False,
        }


class TaskArguments(Arguments):
    id: Name | None = Field(None, description="Such as 1.2. Default: the first open task.")


class CheckArguments(Arguments):
    profile: Name | None = Field(None, description="Run this profile, not the default one.")
    gates: list[Name] = Field([], description="Run only these gates.")
    paths: list[PathName] = Field(
        [], description="Narrow the gates to these files, absolute or relative to the project."
    )
    exclude_spec: bool = Field(False, description="Leave out the spec gates.")
    fail_fast: bool = Field(False, description="Stop at the first gate that fails.")
    no_cache: bool = Field(False, description="Run a gate even if it passed on this content.")
    signoff: bool = Field(False, description="Run every sign-off gate afresh, when `next` asks.")


class AttachArguments(Arguments):
    file: PathName = Field(description="A file inside the project, absolute or relative to it.")
    task: Name | None = Field(None, description="The id of the task that it is evidence for.")
    note: str | None = Field(None, description="What it shows, for the person who approves.")


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    shape = field.get("anyOf", [field])[0]
    items = {"items": {"type": shape["items"]["type"]}} if "items" in shape else {}
    return {"type": shape["type"], **items, "description": field["description"]}
