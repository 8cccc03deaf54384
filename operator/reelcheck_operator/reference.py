"""The field reference, from the CRD's schema. Run it to print the Markdown."""

import json
from collections.abc import Iterator

from reelcheck_operator.crd import Schema, custom_resource_definition

_HEADING = """\
# Fields of an Evaluation

<!-- Generated from the spec model by `make generated`. -->

An Evaluation has `apiVersion: reelcheck.dev/v1alpha1`, `kind: Evaluation`, a `metadata.name` and a
`spec`. An unknown field is an error. In a cluster only `workers` can be edited and
`routing.budgetUSD` raised, and a job that has been submitted keeps the values that it started with.
"""


def field_reference() -> str:
    (version,) = custom_resource_definition()["spec"]["versions"]
    parts = version["schema"]["openAPIV3Schema"]["properties"]
    lines = [_HEADING, "## spec\n", "| field | type | default | meaning |", "|---|---|---|---|"]
    lines += [f"| {' | '.join(row)} |" for row in _rows(parts["spec"], "")]
    lines += ["\n## status\n", "| field | type | meaning |", "|---|---|---|"]
    lines += [f"| {path} | {kind} | {text} |" for path, kind, _, text in _rows(parts["status"], "")]
    return "\n".join(lines)


def _rows(schema: Schema, path: str) -> Iterator[tuple[str, str, str, str]]:
    for name, field in schema.get("properties", {}).items():
        default = "required" if name in schema.get("required", ()) else ""
        if "default" in field and (field["type"] != "object" or name == "views"):
            default = f"`{json.dumps(field['default'])}`".replace('"', "")
        kind = ", ".join(f"`{value}`" for value in field.get("enum", ())) or field["type"]
        yield f"`{path}{name}`", kind, default, field["description"]
        yield from _rows(field, f"{path}{name}.")
        yield from _rows(field.get("items", {}), f"{path}{name}[].")
        yield from _rows(field.get("additionalProperties", {}), f"{path}{name}.NAME.")


if __name__ == "__main__":
    print(field_reference())
