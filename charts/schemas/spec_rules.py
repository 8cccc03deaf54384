"""The validation rules, in CEL, with which the API server refuses a bad spec at apply time.

They mirror the validators of `reelcheck.spec`, which the operator and the job apply again.
"""

import json
from string import ascii_uppercase

from pydantic.alias_generators import to_camel

from charts.schemas.structural import JsonSchema, structural_schema
from reelcheck.spec.cluster import KEY_PREFIX
from reelcheck.spec.dataset import FORMATS, TABLE_COLUMNS
from reelcheck.spec.evaluation import ROUTED, SAMPLE1, SCORING_PANEL, EvaluationSpec
from reelcheck.spec.models import (
    CHEAPER_TIER,
    LACKING_EFFORT,
    ONLY_GENERATING,
    ONLY_SCORING,
    WITHOUT_PROBABILITIES,
    fields_unused_by,
)

# These decide no result.
_EDITABLE = (
    *("suspend", "workers", "budgetUSD", "cluster", "trackers", "backoffLimit"),
    *("startDeadlineSeconds", "progressDeadlineSeconds", "activeDeadlineSeconds"),
    "ttlSecondsAfterFinished",
)
_FIXED = "cannot be changed; delete the Evaluation and apply it again, which reuses stored records"
_IN_REACH = "must be an s3:// URI, or an absolute path in a volume"


def require(schema: JsonSchema, rule: str, message: str) -> None:
    """Add a CEL rule to the schema."""
    schema.setdefault("x-kubernetes-validations", []).append({"rule": rule, "message": message})


def evaluation_spec_schema() -> JsonSchema:
    """Return the schema of an Evaluation's spec, with its rules."""
    spec = structural_schema(EvaluationSpec, defaults=True)
    fields = spec["properties"]
    _add_dataset_rules(fields["dataset"])
    _add_dataset_rules(fields["datasets"]["items"])
    fields["datasets"]["items"]["required"] = ["name"]
    del fields["datasets"]["default"]
    rule = "has(self.dataset) != (has(self.datasets) && size(self.datasets) > 0)"
    require(spec, rule, "needs either a dataset or a list of datasets")
    _add_section_rules(spec)
    _add_tracker_rules(fields["trackers"])
    # CEL sees a number that is written without a point as an integer, and so it is converted.
    rule = "self <= 1.0 || double(self) == double(int(self))"
    require(fields["workers"]["properties"]["gpus"], rule, "above 1 must be a whole number")
    fields["targetCheck"]["properties"]["development"]["x-kubernetes-list-type"] = "set"

    models, routing = fields["panel"]["properties"]["models"], fields["routing"]["properties"]
    _add_model_rules(models["items"], in_panel=True)
    _add_answer_rules(models["items"])
    for model in (routing["primary"], routing["resolver"]):
        _add_model_rules(model, in_panel=False)
    cluster = fields["cluster"]["properties"]
    for named in (models, cluster["keys"], fields["datasets"]):
        named |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    cluster["volumes"]["x-kubernetes-list-type"] = "set"
    rule = "!has(self.modelCache) || !(self.modelCache in self.volumes)"
    require(fields["cluster"], rule, "modelCache is written to, and so cannot be one of volumes")
    for pods in ("head", "cpuWorkers", "gpuWorkers"):
        require(
            cluster[pods]["properties"]["tolerations"]["items"],
            "self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)",
            "`Exists` takes no value, and `Equal` needs a key",
        )
    return spec


def make_immutable(spec: JsonSchema) -> None:
    """Add rules that forbid editing any field that can decide a result."""
    for parent, editable in ((spec, _EDITABLE), (spec["properties"]["routing"], ("budgetUSD",))):
        for name, field in parent["properties"].items():
            if name in editable:
                continue
            if name != "routing":  # whose own fields have the rule
                require(field, "self == oldSelf", f"{name} {_FIXED}")
            if "default" not in field and name not in parent.get("required", ()):
                require(parent, f"has(self.{name}) == has(oldSelf.{name})", f"{name} {_FIXED}")


def _add_dataset_rules(dataset: JsonSchema) -> None:
    fields = dataset["properties"]
    for name in ("questions", "videos", "companions", "splitFile", "subtitleFolder", "corrections"):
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
        dataset,
        f"!(self.format in {json.dumps(FORMATS[1:])}) "
        "|| (!has(self.unlabelled) || size(self.unlabelled) == 0) "
        "&& (!has(self.filler) || size(self.filler) == 0)",
        "unlabelled and filler do not apply to a benchmark's format",
    )
    rule = f"has(self.questions) || self.format in {json.dumps(FORMATS[1:])}"
    require(dataset, rule, "questions is required, except for a benchmark's format")
    whole = _unset(dataset, "subtitleMode")
    rule = f"has(self.subtitles) && self.subtitles || !has(self.subtitleFolder) && ({whole})"
    require(dataset, rule, "subtitleMode and subtitleFolder need subtitles: true")
    require(
        fields["columns"],
        f"self.all(name, name in {json.dumps([*TABLE_COLUMNS, *ascii_uppercase])})",
        f"the names on the left must be among {', '.join(TABLE_COLUMNS)}, and A to Z",
    )


def _add_section_rules(spec: JsonSchema) -> None:
    """Add the rules on which sections of the spec need or exclude each other."""
    require(
        spec["properties"]["targetCheck"],
        "!has(self.from) || !has(self.maxRisk) && size(self.development) == 0 "
        "&& self.policy == 'paper'",
        "policy, development and maxRisk belong to the run that `from` names",
    )
    check = "has(self.targetCheck.from) || has(self.targetCheck.maxRisk)"
    no_trigger = "!has(self.routing) || !has(self.routing.trigger)"
    in_panel = "has(self.panel) && self.panel.models.exists(m, m.name == {})".format
    require(spec, "has(self.panel) || has(self.routing)", "needs a panel, a routing or both")
    scoring = f"has(self.panel) && self.panel.models.exists(m, !{_generates('m')})"
    rule = f"{scoring} || size(self.targetCheck.development) == 0"
    require(spec, rule, f"targetCheck.development needs {SCORING_PANEL}")
    rule = f"{scoring} || !({check} || size(self.report.studies) > 0)"
    require(spec, rule, f"targetCheck.from, maxRisk and report.studies need {SCORING_PANEL}")
    triggers = in_panel(f"self.routing.trigger.model && !{_generates('m')}")
    message = "routing.trigger.model must name a model of the panel that gives probabilities"
    require(spec, f"{no_trigger} || {triggers}", message)
    rule = f"{no_trigger} || has(self.routing.trigger.share) || {check}"
    require(spec, rule, "routing.trigger needs a share, or targetCheck.maxRisk")
    known = f"has(self.routing) && name in {json.dumps([SAMPLE1, ROUTED])} || {in_panel('name')}"
    rule = f"!has(self.regression) || self.regression.models.all(name, {known})"
    require(spec, rule, f"regression.models must name models of the panel, or {ROUTED}")
    rule = "!has(self.notWorseThan) || self.metric == 'accuracy'"
    require(spec["properties"]["regression"], rule, "notWorseThan applies only to accuracy")


def _add_model_rules(model: JsonSchema, *, in_panel: bool) -> None:
    fields = model["properties"]
    unused = {
        provider: set(map(to_camel, fields_unused_by(provider, in_panel=in_panel)))
        for provider in fields["provider"]["enum"]
    }
    for name in fields:
        if providers := [provider for provider in unused if name in unused[provider]]:
            rule = f"!(self.provider in {json.dumps(providers)}) || {_unset(model, name)}"
            require(model, rule, f"{name} does not apply to provider {' or '.join(providers)}")
    for provider, effort in LACKING_EFFORT.items():
        rule = f"self.provider != '{provider}' || !has(self.effort) || self.effort != '{effort}'"
        require(model, rule, f"provider {provider} has no effort {effort}")
    for provider, tier in CHEAPER_TIER.items():
        rule = f"self.provider == '{provider}' || !has(self.tier) || self.tier != '{tier}'"
        require(model, rule, f"tier {tier} needs provider {provider}")
    if not in_panel:
        rule = "!has(self.fps) || !has(self.frames)"
        require(model, rule, "fps applies to a whole clip, and so cannot be set with frames")
    located = _in_reach("self.model")
    require(model, f"!self.pointer || {located}", f"a pointer {_IN_REACH}")
    rule = "!self.pointer || self.revision == 'main'"
    require(model, rule, "revision does not apply to a pointer; put it in the pointer file")
    rule = "has(self.adapter) || self.adapterRevision == 'main'"
    require(model, rule, "adapterRevision needs an adapter")
    rule = f"!self.trustRemoteCode || {located} || self.revision.matches('^[0-9a-f]{{40}}$')"
    require(model, rule, "trustRemoteCode needs a full commit as the revision")
    _add_key_rule(model)


def _add_key_rule(server: JsonSchema) -> None:
    rule = f"self.startsWith('{KEY_PREFIX}')"
    require(server["properties"]["apiKeyEnv"], rule, f"must start with {KEY_PREFIX}")


def _add_tracker_rules(trackers: JsonSchema) -> None:
    require(trackers, "has(self.mlflow) || has(self.wandb)", "needs mlflow, wandb or both")
    for name, field in (("mlflow", "username"), ("wandb", "endpoint")):
        server = trackers["properties"][name]
        require(server, f"!has(self.{field}) || has(self.apiKeyEnv)", f"{field} needs apiKeyEnv")
        _add_key_rule(server)


def _add_answer_rules(model: JsonSchema) -> None:
    """Add the rules on which fields go with scoring, and which with generating."""
    generates = _generates("self")
    rule = f"!{generates} || !has(self.answer) || self.answer == 'generate'"
    require(model, rule, "this provider gives no probabilities; remove `answer`")
    for name in map(to_camel, ONLY_SCORING):
        rule = f"!{generates} || {_unset(model, name)}"
        require(model, rule, f"{name} does not apply to a model that generates")
    for name in map(to_camel, ONLY_GENERATING):
        require(model, f"{generates} || {_unset(model, name)}", f"{name} needs answer: generate")
    rule = f"{generates} || self.provider != 'local' || !has(self.thinking)"
    require(model, rule, "thinking needs answer: generate")


def _generates(model: str) -> str:
    """Return a CEL expression for whether this panel member generates."""
    vendor = f"{model}.provider in {json.dumps(WITHOUT_PROBABILITIES)}"
    return f"({vendor} || has({model}.answer) && {model}.answer == 'generate')"


def _unset(model: JsonSchema, name: str) -> str:
    """Return a CEL expression for whether this field has its default."""
    if "default" not in (field := model["properties"][name]):
        return f"!has(self.{name})"
    default = float(field["default"]) if field["type"] == "number" else field["default"]
    # The API server fills in no default for an `added_field`.
    return f"!has(self.{name}) || self.{name} == {json.dumps(default)}"


def _in_reach(value: str) -> str:
    """Return a CEL expression for whether a pod can read this location."""
    return f"{value}.startsWith('s3://') || {value}.startsWith('/')"
