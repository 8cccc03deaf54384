"""Lists the fields of the documents that other releases must be able to read."""

from typing import get_args

from pydantic import BaseModel


def fields_by_path(annotation, path):
    """Yield the path of each model within `annotation`, with its fields by their JSON names."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias: field for field in annotation.model_fields.values()}
        yield path, fields
        for name, field in fields.items():
            yield from fields_by_path(field.annotation, f"{path}.{name}")
    for argument in get_args(annotation):
        yield from fields_by_path(argument, path)
