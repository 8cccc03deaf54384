"""The stored calls behind each final answer, read from the manifest that every result holds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from reelcheck.reliability.columns import numbered
from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.columns import among, filtered, places_in
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import PRIMARY, SAMPLE1, named_models
from reelcheck.stats.aurc import Bools
from reelcheck.store.manifest import Manifest

# What a final answer rests on, as sorted lists. Saved probabilities from elsewhere have neither.
ORIGIN = {
    # A reply's name holds its checksum, so two runs share it only if the server was asked once.
    "replies": pa.list_(pa.string()),
    # A local call's key covers the weights, settings, prompt and frames, in whichever store.
    "local_keys": pa.list_(pa.string()),
}


def origins_of(
    plan: Plan, manifest: Manifest, models: Sequence[str], ids: pa.ChunkedArray
) -> dict[str, dict[str, pa.Array]]:
    """Return each model's columns of `ORIGIN`, with a row for each of these questions."""
    local, panel = [model.name for model in plan.models], list(named_models(plan.panel, None))
    parts: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)
    for batch in map(pa.table, manifest.batches("question_id", "model", "view", "key", "object")):
        calls = filtered(batch, among(batch["view"], [BASE_VIEW]) | ~among(batch["model"], panel))
        is_local = among(calls["model"], local)
        for model in models:
            own = _is_behind(model, calls, plan, panel)
            parts[model, "replies"].append(_texts(calls, "object", own & ~is_local))
            parts[model, "local_keys"].append(_texts(calls, "key", own & is_local))
    return {
        model: {name: _by_question(parts.pop((model, name)), ids) for name in ORIGIN}
        for model in models
    }


def _is_behind(model: str, calls: pa.Table, plan: Plan, panel: Sequence[str]) -> Bools:
    """Return which of these calls the model's final answers rest on."""
    roles = calls["model"]
    if model in panel:
        return among(roles, [model])
    if model == SAMPLE1:
        return among(roles, [PRIMARY]) & among(calls["view"], [SAMPLE1])
    return ~among(roles, panel) | among(roles, [plan.trigger.model] if plan.trigger else [])


def _texts(calls: pa.Table, column: str, kept: Bools) -> pa.Table:
    rows = pa.table({"question_id": calls["question_id"], "text": calls[column]})
    return rows.filter(kept & np.asarray(rows["text"].is_valid()))  # a slice would keep the batch


def _by_question(parts: Sequence[pa.Table], ids: pa.ChunkedArray) -> pa.Array:
    """Return the sorted list of each question's distinct texts."""
    rows = pa.concat_tables(parts)
    texts, numbers = numbered(rows["text"])
    places = places_in(rows["question_id"], ids).astype(np.int64)
    places, numbers = np.divmod(np.unique((places * len(texts) + numbers)[places >= 0]), len(texts))
    starts = places.searchsorted(np.arange(len(ids) + 1))
    return pa.ListArray.from_arrays(starts, texts.take(numbers))
