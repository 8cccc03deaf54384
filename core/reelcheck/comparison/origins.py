"""The stored calls behind each final answer, read from the manifest that every result holds."""

from collections import defaultdict
from dataclasses import dataclass, field

import pyarrow as pa

from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.answers import rows_of
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import PRIMARY, ROUTED, SAMPLE1, named_models


@dataclass(frozen=True, slots=True)
class Origin:
    """What one final answer rests on. Saved probabilities from elsewhere have neither part."""

    # A reply's name holds its checksum, so two runs share it only if the server was asked once.
    replies: set[str] = field(default_factory=set)
    # A local call's key covers the weights, settings, prompt and frames, in whichever store.
    local_keys: set[str] = field(default_factory=set)


def origins_of(plan: Plan, manifest: pa.Table) -> dict[tuple[str, str], Origin]:
    """Return the origin of each final answer, by model and question."""
    local, panel = {model.name for model in plan.models}, named_models(plan.panel, None)
    origins: dict[tuple[str, str], Origin] = defaultdict(Origin)
    for call in rows_of(manifest, "model", "view", "key", "object"):
        role, view = call["model"], call["view"]
        if role not in panel:
            models = [ROUTED, SAMPLE1] if (role, view) == (PRIMARY, SAMPLE1) else [ROUTED]
        elif view == BASE_VIEW:
            models = [role, ROUTED] if plan.trigger and plan.trigger.model == role else [role]
        else:
            continue
        for model in models:
            origin = origins[model, call["question_id"]]
            if role in local:
                origin.local_keys.add(call["key"])
            elif call["object"]:
                origin.replies.add(call["object"])
    return dict(origins)
