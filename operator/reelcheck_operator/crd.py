"""The CustomResourceDefinition, from the spec and status models. Run it to print the YAML."""

import sys
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML

from reelcheck.spec import GROUP, VERSION, EvaluationSpec
from reelcheck_operator.status import Status

PLURAL = "evaluations"
_RULES = "x-kubernetes-validations"
_FIXED = "cannot be changed; delete the Evaluation and apply it again, which reuses stored records"
_COLUMNS = (
    ("Phase", "string", ".status.phase"),
    ("Percent", "integer", ".status.progress.percent"),
    ("Passed", "string", '.status.conditions[?(@.type=="TargetCheckPassed")].status'),
    ("Age", "date", ".metadata.creationTimestamp"),
)

Schema = dict[str, Any]


def custom_resource_definition() -> Schema:
    spec = structural_schema(EvaluationSpec, defaults=True)
    routing = spec["properties"]["routing"]
    for parent, mutable in ((spec, ("routing", "workers")), (routing, ("budgetUSD",))):
        for field in parent["properties"].keys() - set(mutable):
            parent["properties"][field][_RULES] = [_rule("self == oldSelf", f"{field} {_FIXED}")]
    spec[_RULES] = [
        _rule("has(self.panel) || has(self.routing)", "needs a panel, a routing or both"),
        *(
            _rule(f"has(self.{field}) == has(oldSelf.{field})", f"{field} {_FIXED}")
            for field in ("panel", "routing")
        ),
    ]
    routing[_RULES] = [
        _rule(
            "!has(self.budgetUSD) || has(oldSelf.budgetUSD) && self.budgetUSD >= oldSelf.budgetUSD",
            "budgetUSD can only be raised, since a running job would not heed a lower one; "
            "delete the Evaluation and apply it again",
        )
    ]
    spec["properties"]["panel"]["properties"]["models"] |= {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
    }
    schema = {
        "type": "object",
        "description": "One evaluation of video-language models on one dataset.",
        "required": ["spec"],
        "properties": {
            "spec": spec | {"description": "What to evaluate."},
            "status": structural_schema(Status, defaults=False) | {"description": "How it went."},
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": name, "type": kind, "jsonPath": path} for name, kind, path in _COLUMNS
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": "Evaluation", "plural": PLURAL, "singular": "evaluation"},
            "versions": [version],
        },
    }


def _rule(expression: str, message: str) -> Schema:
    return {"rule": expression, "message": message}


def structural_schema(model: type[BaseModel], *, defaults: bool) -> Schema:
    """Pydantic's JSON Schema in Kubernetes' dialect: no references, unions or constants."""
    root = model.model_json_schema()
    definitions = root.pop("$defs")

    def convert(given: Schema) -> Schema:
        node = dict(given)
        if "anyOf" in node:
            (only,) = (branch for branch in node.pop("anyOf") if branch != {"type": "null"})
            node = only | node
        if "$ref" in node:
            node = definitions[node.pop("$ref").rpartition("/")[2]] | node
        node.pop("title", None)
        if (default := node.pop("default", None)) is not None and defaults:
            node["default"] = _without_nulls(default)
        if "const" in node:
            node["enum"] = [node.pop("const")]
        for bound in ("Minimum", "Maximum"):
            if f"exclusive{bound}" in node:
                node[bound.lower()], node[f"exclusive{bound}"] = node[f"exclusive{bound}"], True
        if "properties" in node:
            node.pop("additionalProperties", None)
            node["properties"] = {name: convert(item) for name, item in node["properties"].items()}
        for child in ("items", "additionalProperties"):
            if child in node:
                node[child] = convert(node[child])
        return node

    return convert(root)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value


if __name__ == "__main__":
    print("# Generated from the spec model by `make generated`.")
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style = False
    writer.width = 1000
    writer.representer.ignore_aliases = lambda _value: True
    writer.dump(custom_resource_definition(), sys.stdout)
