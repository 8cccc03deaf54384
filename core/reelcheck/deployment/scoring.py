"""Applying a bundle to new, unlabelled answers."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from reelcheck.deployment.bundle import Bundle, load_bundle
from reelcheck.deployment.drift import drift_warnings
from reelcheck.errors import ScoreWarning
from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.predictions import predictions_of, predictions_table
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.responses_file import read_responses, read_rows
from reelcheck.reliability.target_check import CheckOutcome

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Scored:
    """The scored answers, and the warnings about them."""

    table: pa.Table
    warnings: list[str]


def score(bundle: Bundle | Location, responses: Location | Iterable[Mapping[str, Any]]) -> pa.Table:
    """Return a row for each question and model, with its `score`, `probability` and `accepted`.

    `responses` is the path of a responses table, or its rows as dicts. Models or views other than
    those that were checked raise `InputError`. Answers unlike the pilot's give a `ScoreWarning`.
    """
    scored = apply(bundle if isinstance(bundle, Bundle) else load_bundle(bundle), responses)
    for text in scored.warnings:
        warnings.warn(text, ScoreWarning, stacklevel=2)
    return scored.table


def apply(bundle: Bundle, given: Location | Iterable[Mapping[str, Any]]) -> Scored:
    """Do the work of `score`, but return the warnings instead of issuing them."""
    is_file = isinstance(given, str | os.PathLike)
    saved = read_responses([str(given)], grouped=False) if is_file else read_rows(given)  # type: ignore[arg-type]
    responses = saved.to_responses()
    bundle.require_same_panel(responses.given_setups(), saved.source)
    table = predictions_table(predictions_of(responses, adopted(bundle, responses), {}))
    notes = [*saved.warnings, *responses.gaps(), *bundle_warnings(bundle, responses)]
    if bundle.protocol:
        notes.append(
            f"This score was checked under the protocol: {bundle.protocol}. A table of responses "
            "does not show its protocol, so make sure that these had the same."
        )
    return Scored(table.drop_columns(["split", "correct"]), notes)


def adopted(bundle: Bundle, responses: Responses) -> CheckOutcome:
    """Return the bundle's decision in the form of one that was made on these responses."""
    scores = {name: np.empty(0) for name in responses.models}
    if "pilot" in responses.splits:
        for model, name in enumerate(responses.models):
            pilot = ModelAnswers.of(responses, model, "pilot", {})
            scores[name] = pilot.scored_by(bundle.fitted.estimator(bundle.decision, name))
    decision = bundle.decision.model_copy(update={"taken_from": bundle.run, "development": []})
    return CheckOutcome(decision, bundle.fitted, scores)


def bundle_warnings(bundle: Bundle, responses: Responses) -> list[str]:
    """Return the reasons to doubt the bundle's scores on these responses."""
    failed = [] if bundle.passed else [f"This decision did not pass its check. {bundle.verdict}"]
    return [*failed, *_missing_views(responses), *drift_warnings(bundle.pilot, responses)]


def _missing_views(responses: Responses) -> list[str]:
    usual = responses.present.any(axis=0)
    rows = np.flatnonzero((usual & ~responses.present)[:, :, 1:].any(axis=(1, 2)))
    if not len(rows):
        return []
    return [
        f"Responses under some views are missing for {len(rows)} of {len(responses.subjects)} "
        f"questions, such as {responses.subjects[rows[0]].question_id}. Their scores may be "
        "less reliable than the check showed."
    ]
