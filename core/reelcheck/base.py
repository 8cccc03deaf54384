"""The pydantic base classes. Fields are snake_case in Python and camelCase in files."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


def _unwrap_descriptions(schema: dict[str, Any]) -> None:
    """Join the lines of each field's docstring, which must fit in a cell of the field reference."""
    for field in schema.get("properties", {}).values():
        if "description" in field:
            field["description"] = " ".join(field["description"].split())


class Schema(BaseModel):
    """The base of every immutable model that Reelcheck writes as JSON and reads back."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        frozen=True,
        json_schema_extra=_unwrap_descriptions,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
    )


class Document(Schema):
    """A model that is stored as a whole JSON file, with a format version."""

    format_version: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class SpecSchema(Schema):
    """The base of every part of a spec. A wrong type or an unknown field is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, validate_by_name=False)


def added_field(default: Any, **constraints: Any) -> Any:
    """Declare a field that release 0.1 did not have. It is written only when it is set.

    While the field has its default, plans keep their digests, and older releases can read every
    plan, decision and job order. The default must therefore mean what those releases did.
    """
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def require_distinct(names: list[str], field: str) -> None:
    """Raise a validator's `ValueError` if a list of a spec repeats a name."""
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{field} has the name {', '.join(repeated)} more than once")
