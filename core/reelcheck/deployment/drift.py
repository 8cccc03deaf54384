"""Detecting drift: whether new answers still look like the pilot's. No labels are needed."""

from collections.abc import Iterator, Mapping

import numpy as np

from reelcheck.base import Schema
from reelcheck.reliability.features import response_features
from reelcheck.reliability.responses import Responses
from reelcheck.stats.aurc import Floats, Ints

# A shift counts when it is both too large for chance and large enough to matter.
_STANDARD_ERRORS = 4
_DEVIATIONS = 0.25
# Without a floor, one odd answer would trip a signal that never varied in the pilot.
_LEAST_DEVIATION = 0.1


class Signal(Schema):
    """A summary of one quantity that is watched for drift, such as the mean confidence."""

    mean: float
    deviation: float
    error: float
    """The standard error of the mean, between videos."""


def profile(responses: Responses, model: int, rows: Ints) -> dict[str, Signal]:
    """Return the signals of one model's answers to these rows, by name."""
    if not len(rows):
        return {}
    signals = _signals(responses, model).items()
    return {name: _summarise(values[rows], responses.videos[rows]) for name, values in signals}


def drift_warnings(
    pilot: Mapping[str, Mapping[str, Signal]], responses: Responses
) -> Iterator[str]:
    """Yield a warning for each model whose signals have moved clearly from the pilot's."""
    for model, name in enumerate(responses.models):
        rows, shifts = responses.rows(model), []
        for signal, now in profile(responses, model, rows).items():
            if then := pilot[name].get(signal):
                deviation = max(then.deviation, _LEAST_DEVIATION)
                # A few answers understate their own spread.
                error = np.hypot(then.error, max(now.error, deviation / np.sqrt(len(rows))))
                tolerance = max(_STANDARD_ERRORS * error, _DEVIATIONS * deviation)
                if abs(now.mean - then.mean) > tolerance:
                    shifts.append(f"{signal} is {now.mean:.2f}, and was {then.mean:.2f}")
        if shifts:
            yield (
                f"The answers of {name} have drifted from the pilot: {'; '.join(shifts)}. Its "
                "score and threshold were not checked on such data; label some and check again."
            )


def _signals(responses: Responses, model: int) -> dict[str, Floats]:
    columns = response_features(responses, model)
    signals = {
        "the mean confidence": columns["confidence"],
        "the number of options": responses.option_counts.astype(float),
        "the share of responses present": responses.present.mean(axis=(1, 2)),
    }
    if len(responses.models) > 1:
        signals["the share of models that agree"] = columns["panel:base:share_agreeing"]
    if flips := [columns[f"own:{view}:flips"] for view in responses.views[1:]]:
        signals["the share of views with another answer"] = np.mean(flips, axis=0)
    return signals


def _summarise(values: Floats, video: Ints) -> Signal:
    videos, residuals = len(np.unique(video)), np.bincount(video, weights=values - values.mean())
    variance = videos / (videos - 1) * (residuals @ residuals) if videos > 1 else 0
    error = np.sqrt(variance) / len(values) if videos > 1 else values.std()
    return Signal(mean=values.mean(), deviation=values.std(), error=error)
