"""The stored calls behind each final answer, read from the manifest that every result holds."""

from dataclasses import dataclass

import pyarrow as pa

from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.columns import among, filtered, tuples_in
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import PRIMARY, ROUTED, SAMPLE1, named_models
from reelcheck.store.manifest import Manifest


@dataclass(frozen=True, slots=True)
class Origin:
    """What one final answer rests on. Saved probabilities from elsewhere have neither part."""

    # A reply's name holds its checksum, so two runs share it only if the server was asked once.
    replies: frozenset[str] = frozenset()
    # A local call's key covers the weights, settings, prompt and frames, in whichever store.
    local_keys: tuple[str, ...] = ()  # sorted


NO_ORIGIN = Origin()


def origins_of(plan: Plan, manifest: Manifest) -> dict[str, dict[str, Origin]]:
    """Return the origin of each final answer, by model and question."""
    local, panel = {model.name for model in plan.models}, named_models(plan.panel, None)
    origins: dict[str, dict[str, Origin]] = {}
    for calls in map(pa.table, manifest.batches("question_id", "model", "view", "key", "object")):
        answering = filtered(
            calls, among(calls["view"], [BASE_VIEW]) | ~among(calls["model"], panel)
        )
        for question, role, view, key, name in tuples_in(answering, *calls.column_names):
            if role not in panel:
                models = [ROUTED, SAMPLE1] if (role, view) == (PRIMARY, SAMPLE1) else [ROUTED]
            else:
                models = [role, ROUTED] if plan.trigger and plan.trigger.model == role else [role]
            for model in models:
                own = origins.setdefault(model, {})
                origin = own.get(question, NO_ORIGIN)
                if role in local:
                    own[question] = Origin(origin.replies, tuple(sorted({*origin.local_keys, key})))
                elif name:
                    own[question] = Origin(origin.replies | {name}, origin.local_keys)
    return origins
