"""The pydantic bases: snake_case in Python, camelCase in every file."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Schema(BaseModel):
    """Part of something that Reelcheck writes and later reads back."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        frozen=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
    )


class Document(Schema):
    """A whole JSON object in the store."""

    format_version: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class SpecSchema(Schema):
    """Part of what a user writes: a wrong type or an unknown field is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, validate_by_name=False)


def added_field(default: Any, **constraints: Any) -> Any:
    """Declare a field that the first release did not have. It is written only when it is set.

    While the field has its default, plans keep their digests, and older releases can read every
    plan, decision and job order. The default must therefore mean what those releases did.
    """
    return Field(default, exclude_if=lambda value: value == default, **constraints)
