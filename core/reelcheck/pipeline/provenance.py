"""What stands behind each model's answers: checkpoint, server, time and cost."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.calls.roles import roles_of
from reelcheck.calls.served_by import ServedBy, origin_warnings
from reelcheck.providers.types import Usage
from reelcheck.results.report import ModelProvenance
from reelcheck.results.routing import Stage
from reelcheck.runs.answers import Row
from reelcheck.runs.columns import among, distinct, filtered, plain
from reelcheck.runs.plan import Plan
from reelcheck.spec.models import ModelSource, PanelModel
from reelcheck.store.records import LOW_LETTER_MASS

_NO_VERSION = "not given"
_OF_A_REPLY = ("model_version", "server", "seconds", "usage", "cost_usd")
_OF_A_CALL = ("object", "letter_mass", "absent_letters", "route", "device", "cue", "warnings")


def describe_model(
    plan: Plan, model: PanelModel, calls: pa.Table
) -> tuple[ModelProvenance, list[str]]:
    """Return the provenance of one panel model, and the warnings about its calls."""
    own = _answered(calls, model.name)
    pinned = next((pinned for pinned in plan.scored_models if pinned.name == model.name), None)
    lora, replies = pinned and pinned.lora, [] if pinned else _replies(own)
    versions = sorted({reply["model_version"] or _NO_VERSION for reply in replies})
    seconds = own["seconds"].to_numpy() if pinned else [reply["seconds"] for reply in replies]
    masses, absent = (
        own[name].drop_null().to_numpy() for name in ("letter_mass", "absent_letters")
    )
    priced = not pinned and plan.tariffs[model.name]
    found = ModelProvenance(
        model=f"{lora.adapter.source} on {lora.base.source}" if lora else model.model,
        revision=pinned.revision if pinned else model.served_revision or ", ".join(versions),
        precision=pinned.precision if pinned else "unknown",
        frame_size=model.frame_size if pinned or model.gets_the_clip else model.frame_side,
        routes=sorted(distinct(own["route"])),
        devices=sorted(distinct(own["device"])),
        median_letter_mass=np.median(masses) if len(masses) else None,
        calls_with_absent_letters=int(np.count_nonzero(absent)),
        calls=len(own),
        seconds=np.cumsum(seconds)[-1],  # added in order, to the last digit of stored reports
        cost_usd=sum(reply["cost_usd"] or 0 for reply in replies) if priced else None,
        **_input_settings(model, own),
        scorer=f"{plugin.name} {plugin.version}" if (plugin := pinned and pinned.scorer) else None,
        request_settings=model.request_settings,
        generation=model.generation_settings,
    )
    warnings = _scorer_warnings(model.name, own)
    if model.generates and not pinned:
        warnings += _cost_warnings(plan, model.name, replies)
    if len(found.cues) > 1:
        warnings.append(f"{model.name} was scored with several cues; set `cue` to one of them.")
    if low := np.count_nonzero(masses < LOW_LETTER_MASS):
        warnings.append(
            f"{model.name} put less than half of its probability on the option letters in "
            f"{low} of {found.calls} calls."
        )
    if incomplete := found.calls_with_absent_letters:
        warnings.append(
            f"In {incomplete} of {found.calls} calls, an option's letter was absent from the top "
            f"log-probabilities of {model.name}. Such an option has probability 0, and the rest "
            "are scaled to sum to 1."
        )
    return found, warnings


def describe_stage(plan: Plan, name: str, calls: pa.Table) -> tuple[Stage, list[str]]:
    """Return the provenance of routing's primary or resolver, and the warnings about it."""
    model, priced = plan.sources[name], plan.tariffs[name]
    own = _answered(calls, name)
    replies = _replies(own)
    usages = [reply["usage"] for reply in replies if reply["usage"]]
    served_by = [ServedBy(reply["model_version"], reply["server"]) for reply in replies]
    stage = Stage(
        provider=model.provider,
        model=model.model,
        revision=model.served_revision,
        model_versions=Counter(sorted(version or _NO_VERSION for version, _ in served_by)),
        servers=Counter(sorted(server for _, server in served_by if server)),
        replies=len(replies),
        seconds=math.fsum(reply["seconds"] for reply in replies),
        usage=Usage(**{part: sum(u[part] or 0 for u in usages) for part in Usage.model_fields}),
        cost_usd=math.fsum(reply["cost_usd"] or 0 for reply in replies) if priced else None,
        request_settings=model.request_settings,
        **_input_settings(model, own),
    )
    warnings = origin_warnings(roles_of(plan)[name], set(served_by))
    return stage, warnings + _scorer_warnings(name, own) + _cost_warnings(plan, name, replies)


def _answered(calls: pa.Table, model: str) -> pa.Table:
    kept = among(calls["model"], [model]) & np.asarray(calls["object"].is_valid())
    return filtered(calls.select([*_OF_A_CALL, *_OF_A_REPLY]), kept)


def _input_settings(model: ModelSource, calls: pa.Table) -> dict[str, Any]:
    return {
        "cues": sorted(distinct(calls["cue"])),
        "processor_options": model.processor_options or {},
        "template_options": model.template_options or {},
    }


def _scorer_warnings(name: str, calls: pa.Table) -> list[str]:
    texts = sorted(distinct(pc.list_flatten(calls["warnings"])))
    return [f"{name}: {text}" for text in texts]


def _cost_warnings(plan: Plan, name: str, replies: list[Row]) -> list[str]:
    if not plan.tariffs[name]:
        return [f"The price of {plan.sources[name].model} is not known, so no cost is given."]
    if unmetered := sum(not reply["usage"] for reply in replies):
        return [f"{name}: the cost omits {unmetered} replies with no full token count."]
    return []


def _replies(calls: pa.Table) -> list[Row]:
    """Return each reply once, since questions that share a reply have paid for it once."""
    rows = plain(calls, "object", *_OF_A_REPLY).to_pylist()
    return list({row["object"]: row for row in rows}.values())
