"""The checks of an Evaluation's spec that the API server can make at apply time, in CEL."""

import json
from string import ascii_uppercase

from pydantic.alias_generators import to_camel

from reelcheck.spec.cluster import KEY_PREFIX
from reelcheck.spec.evaluation import FORMATS, ROUTED, SAMPLE1, TABLE_COLUMNS, EvaluationSpec
from reelcheck.spec.models import fields_unused_by
from reelcheck_operator.api.structural import Schema, structural_schema

_MUTABLE = ("suspend", "workers", "routing")
_FIXED = "cannot be changed; delete the Evaluation and apply it again, which reuses stored records"
_IN_REACH = "must be an s3:// URI, or an absolute path in a volume"


def require(schema: Schema, rule: str, message: str) -> None:
    schema.setdefault("x-kubernetes-validations", []).append({"rule": rule, "message": message})


def evaluation_spec_schema() -> Schema:
    spec = structural_schema(EvaluationSpec, defaults=True)
    fields = spec["properties"]
    require(spec, "has(self.panel) || has(self.routing)", "needs a panel, a routing or both")
    require(
        spec,
        "has(self.panel) || size(self.targetCheck.development) == 0",
        "targetCheck.development needs a panel",
    )
    _add_dataset_rules(fields["dataset"])
    _add_analysis_rules(spec)
    fields["targetCheck"]["properties"]["development"]["x-kubernetes-list-type"] = "set"

    models, routing = fields["panel"]["properties"]["models"], fields["routing"]["properties"]
    for model in (models["items"], routing["primary"], routing["resolver"]):
        _add_model_rules(model)
    cluster = fields["cluster"]["properties"]
    for named in (models, cluster["keys"]):
        named |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    cluster["volumes"]["x-kubernetes-list-type"] = "set"
    require(
        fields["cluster"],
        "!has(self.modelCache) || !(self.modelCache in self.volumes)",
        "modelCache is written to, and so cannot be one of volumes",
    )
    for pods in ("head", "cpuWorkers", "gpuWorkers"):
        require(
            cluster[pods]["properties"]["tolerations"]["items"],
            "self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)",
            "`Exists` takes no value, and `Equal` needs a key",
        )
    return spec


def make_immutable(spec: Schema) -> None:
    for parent, mutable in ((spec, _MUTABLE), (spec["properties"]["routing"], ("budgetUSD",))):
        for name, field in parent["properties"].items():
            if name not in mutable:
                require(field, "self == oldSelf", f"{name} {_FIXED}")
            optional = "default" not in field and name not in parent.get("required", ())
            if optional and name != "budgetUSD":
                require(parent, f"has(self.{name}) == has(oldSelf.{name})", f"{name} {_FIXED}")


def _add_dataset_rules(dataset: Schema) -> None:
    fields = dataset["properties"]
    for name in ("questions", "videos", "companions", "splitFile"):
        require(
            fields[name],
            f"{_in_reach('self')} || self.startsWith('hf://')",
            "must be an s3:// URI, an hf:// URI, or an absolute path in a volume",
        )
    require(
        dataset,
        f"!(self.format in {json.dumps(FORMATS[1:])}) "
        "|| size(self.columns) == 0 && self.answerFormat == 'auto'",
        "columns and answerFormat do not apply to a benchmark's format",
    )
    require(
        fields["columns"],
        f"self.all(name, name in {json.dumps([*TABLE_COLUMNS, *ascii_uppercase])})",
        f"the names on the left must be among {', '.join(TABLE_COLUMNS)}, and A to Z",
    )


def _add_analysis_rules(spec: Schema) -> None:
    require(
        spec["properties"]["targetCheck"],
        "!has(self.from) || !has(self.maxRisk) && size(self.development) == 0 "
        "&& self.policy == 'paper'",
        "policy, development and maxRisk belong to the run that `from` names",
    )
    check = "has(self.targetCheck.from) || has(self.targetCheck.maxRisk)"
    require(
        spec,
        f"has(self.panel) || !({check} || size(self.report.studies) > 0)",
        "targetCheck.from, maxRisk and report.studies need a panel",
    )
    no_trigger = "!has(self.routing) || !has(self.routing.trigger)"
    in_panel = "has(self.panel) && self.panel.models.exists(m, m.name == {})".format
    require(
        spec,
        f"{no_trigger} || {in_panel('self.routing.trigger.model')}",
        "routing.trigger.model must name a model of the panel",
    )
    require(
        spec,
        f"{no_trigger} || has(self.routing.trigger.share) || {check}",
        "routing.trigger needs a share, or targetCheck.maxRisk",
    )
    require(
        spec,
        "!has(self.regression) || self.regression.models.all(name, "
        f"has(self.routing) && name in {json.dumps([SAMPLE1, ROUTED])} || {in_panel('name')})",
        f"regression.models must name models of the panel, or {ROUTED}",
    )


def _add_model_rules(model: Schema) -> None:
    fields = model["properties"]
    unused = {
        provider: set(map(to_camel, fields_unused_by(provider)))
        for provider in fields["provider"]["enum"]
    }
    for name, field in fields.items():
        if providers := [provider for provider in unused if name in unused[provider]]:
            unset = f"!has(self.{name})"
            if "default" in field:
                default = float(field["default"]) if field["type"] == "number" else field["default"]
                unset = f"self.{name} == {json.dumps(default)}"
            require(
                model,
                f"!(self.provider in {json.dumps(providers)}) || {unset}",
                f"{name} does not apply to provider {' or '.join(providers)}",
            )
    located = _in_reach("self.model")
    require(model, f"!self.pointer || {located}", f"a pointer {_IN_REACH}")
    require(
        model,
        "!self.pointer || self.revision == 'main'",
        "revision does not apply to a pointer; put it in the pointer file",
    )
    require(
        model,
        "has(self.adapter) || self.adapterRevision == 'main'",
        "adapterRevision needs an adapter",
    )
    require(
        model,
        f"!self.trustRemoteCode || {located} || self.revision.matches('^[0-9a-f]{{40}}$')",
        "trustRemoteCode needs a full commit as the revision",
    )
    require(
        fields["apiKeyEnv"], f"self.startsWith('{KEY_PREFIX}')", f"must start with {KEY_PREFIX}"
    )


def _in_reach(value: str) -> str:
    return f"{value}.startsWith('s3://') || {value}.startsWith('/')"
