"""Bad specs, for both places that hold the rules: pydantic and the API server.

Each row has changes to `SPEC`, what the API server says, and what the command says. The last is
None where only a cluster has the rule.
"""

MODEL = {"name": "m", "model": "org/m"}
SPEC = {"dataset": {"questions": "s3://bucket/q.csv"}, "panel": {"models": [MODEL]}}
NAMED = {"name": "a", "format": "mlvu"}


def with_model(**fields):
    return {"panel": {"models": [MODEL | fields]}}


def with_dataset(**fields):
    return {"dataset": {"questions": "/q.csv"} | fields}


def with_resolver(provider, **fields):
    return {"routing": {"resolver": {"provider": provider, "model": "m"} | fields}}


def with_wandb(**fields):
    return {"trackers": {"wandb": {"project": "p"} | fields}}


BAD_SPECS = [
    ({"workers": {"gpus": 1.5}}, "must be a whole number", "must be a whole number"),
    (with_model(provider="openai", scorer="lab"), "scorer does not apply", "scorer does not apply"),
    ({"wrokers": {}}, 'unknown field "spec.wrokers"', "spec.wrokers"),
    ({"panel": {"models": []}}, "spec.panel.models", "spec.panel.models"),
    ({"panel": {"models": [MODEL, MODEL]}}, "Duplicate value", "more than once"),
    (with_model(precision="int4"), "Unsupported value", "precision"),
    ({"targetCheck": {"pilotFraction": 1}}, "should be less than 1", "pilotFraction"),
    ({"targetCheck": {"development": ["other-team/run"]}}, "should match", "development[0]"),
    ({"targetCheck": {"development": ["a", "a"]}}, "Duplicate value", "more than once"),
    ({"datasets": [NAMED]}, "either a dataset or a list", "either a dataset or a list"),
    ({"dataset": None}, "either a dataset or a list", "either a dataset or a list"),
    ({"dataset": None, "datasets": [NAMED, NAMED]}, "Duplicate value", "more than once"),
    ({"dataset": None, "datasets": [{"format": "mlvu"}]}, "name: Required", "[0] needs a name"),
    ({"dataset": None, "datasets": [NAMED | {"name": "../a"}]}, "should match", "[0].name"),
    ({"dataset": None, "datasets": [NAMED | {"videos": "v"}]}, "must be an s3:// URI", None),
    ({"dataset": {}}, "questions is required", "questions is required"),
    (with_dataset(subtitleMode="sampled"), "need subtitles: true", "need subtitles: true"),
    (with_dataset(views={"base": 0}), "greater than or equal to 1", "views.base: Input should"),
    (with_dataset(views={"base": {"fps": 1}}), "maxFrames: Required", "views.base.maxFrames"),
    (with_dataset(questions="q.csv"), "must be an s3:// URI", None),
    (with_dataset(splitFile="s.csv"), "an hf:// URI", None),
    (with_dataset(format="mvbnech"), "should match", "dataset.format"),
    (with_dataset(columns={"qid": "x"}), "names on the left", "'qid'"),
    (with_dataset(format="star", columns={"A": "x"}), "do not apply", "do not apply"),
    (with_dataset(format="star", filler=["nan"]), "filler do not apply", "filler do not apply"),
    ({"targetCheck": {"from": "checked", "maxRisk": 0.1}}, "belong to the run", "maxRisk"),
    (
        {"routing": {"trigger": {"model": "other", "share": 0.1}}},
        "a model of the panel",
        "trigger.model",
    ),
    ({"routing": {"trigger": {"model": "m"}}}, "needs a share", "needs a share"),
    ({"regression": {"models": ["other"]}}, "must name models of the panel", "regression.models"),
    ({"regression": {"notWorseThan": 2, "metric": "aurc"}}, "only to accuracy", "only to accuracy"),
    ({"report": {"studies": ["all"]}}, "Unsupported value", "studies[0]"),
    (with_model(adapterRevision="v2"), "needs an adapter", "needs an adapter"),
    (with_model(maxAttempts=2), "maxAttempts does not apply to provider local", "maxAttempts"),
    (
        with_model(provider="openai", processorOptions={"size": {"height": 8}}),
        "processorOptions does not apply",
        "processorOptions does not apply",
    ),
    (with_model(framesAs="video"), "framesAs does not apply", "framesAs does not apply"),
    (with_model(extraBody={"seed": 1}), "extraBody does not apply to provider", "extraBody"),
    (with_model(temperature=1), "temperature needs answer: generate", "needs answer: generate"),
    (with_model(thinking=True), "thinking needs answer: generate", "needs answer: generate"),
    (with_model(answer="generate", cue="A:"), "cue does not apply", "cue does not apply"),
    (with_model(answer="generate", effort="low"), "effort does not apply", "effort does not apply"),
    (with_model(provider="gemini", answer="score"), "no probabilities", "no probabilities"),
    (with_model(provider="anthropic", seed=1), "seed does not apply", "seed does not apply"),
    (with_model(provider="gemini", effort="max"), "has no effort max", "has no effort max"),
    (
        with_model(answer="generate") | {"targetCheck": {"maxRisk": 0.1}},
        "a model that gives probabilities",
        "a model that gives probabilities",
    ),
    (
        with_model(answer="generate") | {"routing": {"trigger": {"model": "m", "share": 0.1}}},
        "that gives probabilities",
        "gives no probabilities",
    ),
    ({"budgetUSD": -1}, "spec.budgetUSD", "spec.budgetUSD"),
    (with_model(trustRemoteCode=True), "needs a full commit", None),
    (with_model(pointer=True), "a pointer must be", None),
    (with_model(provider="openai", apiKeyEnv="AWS_SECRET_ACCESS_KEY"), "REELCHECK_KEY_", None),
    (
        {"routing": {"resolver": {"provider": "anthropic", "model": "c", "temperature": 1}}},
        "temperature does not apply",
        "temperature does not apply",
    ),
    (with_resolver("gemini", effort="max"), "has no effort max", "has no effort max"),
    (with_resolver("anthropic", effort="minimal"), "has no effort", "has no effort"),
    (with_resolver("gemini", tier="batch"), "tier batch", "tier batch"),
    (with_resolver("anthropic", tier="flex"), "tier flex", "tier flex"),
    (with_model(tier="batch"), "tier batch", "tier batch"),
    (with_resolver("anthropic", fps=2), "fps does not apply", "fps does not apply"),
    (with_resolver("gemini", fps=2, frames=8), "be set with frames", "be set with frames"),
    ({"trackers": {"step": 1}}, "needs mlflow, wandb or both", "needs mlflow, wandb or both"),
    (with_wandb(project="a/b"), "should match", "wandb.project: may not be empty, or hold"),
    (with_wandb(endpoint="https://h"), "endpoint needs apiKeyEnv", "endpoint needs apiKeyEnv"),
    (with_wandb(apiKeyEnv="AWS_SECRET_ACCESS_KEY"), "must start with REELCHECK_KEY_", None),
    (
        {"trackers": {"mlflow": {"experiment": "e", "username": "u"}}},
        "username needs apiKeyEnv",
        "username needs apiKeyEnv",
    ),
    ({"cluster": {"keys": [{"name": "WANDB_BASE_URL", "secret": "s"}]}}, "should match", "name"),
    ({"cluster": {"keys": [{"name": "LD_PRELOAD", "secret": "s"}]}}, "should match", "[0].name"),
    ({"cluster": {"keys": [{"name": "HF_TOKEN", "secret": "other/s"}]}}, "should match", "secret"),
    ({"cluster": {"volumes": ["a"], "modelCache": "a"}}, "cannot be one of volumes", None),
    ({"cluster": {"volumes": ["../etc"]}}, "should match", "volumes[0]"),
    ({"cluster": {"head": {"memory": "8"}}}, "should match", "head.memory"),
    ({"cluster": {"head": {"tolerations": [{}]}}}, "needs a key", None),
    *(
        (changes, f'unknown field "spec.{path}"', f"spec.{path}")
        for name in ("store", "image", "serviceAccountName", "rayAddress")
        for path, changes in ((name, {name: "x"}), (f"cluster.{name}", {"cluster": {name: "x"}}))
    ),
]
