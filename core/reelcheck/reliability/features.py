"""The features that a learned score reads: how an answer compares across models and views."""

import math

import numpy as np

from reelcheck.reliability.responses import Responses
from reelcheck.stats.aurc import Bools, Floats, Ints

CONFIDENCE_FEATURES = 4  # the first columns, which use only the model's own base view
_BLOCK_CELLS = 1 << 16  # the probabilities of a block of questions, which fit in a CPU's cache


def response_features(
    responses: Responses, model: int, rows: Ints | slice = slice(None)
) -> dict[str, Floats]:
    """Return named columns with a row for each question: 53 for three models under four views.

    A missing view gives presence 0 and zeros. A peer with no answer gives NaN, for the estimators
    to impute. Rows where this model itself has no answer mean nothing.
    """
    from scipy.special import entr

    present, option_counts = responses.present[rows], responses.option_counts[rows]
    probabilities = np.where(present[..., None], responses.probabilities[rows], 0.0)
    answer = responses.answers(model, rows)
    support = np.take_along_axis(probabilities, answer[:, None, None, None], axis=3)[..., 0]
    agrees = probabilities.argmax(axis=3) == answer[:, None, None]
    own = probabilities[:, model, 0]
    top_two = np.sort(own, axis=1)[:, -2:]

    def entropy(p: Floats) -> Floats:
        return np.asarray(entr(p).sum(axis=1) / np.log(option_counts))

    def panel(view: int) -> dict[str, Floats]:
        members = present[:, :, view]
        mean_support = _mean(support[:, :, view], members)
        spread = _mean((support[:, :, view] - mean_support[:, None]) ** 2, members)
        return {
            "share_agreeing": _mean(agrees[:, :, view], members),
            "mean_support": mean_support,
            "support_deviation": np.sqrt(spread),
            "entropy": entropy(_mean(probabilities[:, :, view], members[:, :, None])),
        }

    columns = {
        "confidence": support[:, model, 0],
        "entropy": entropy(own),
        "margin": top_two[:, 1] - top_two[:, 0],
        "option_count": option_counts / 5,
    }
    for peer, name in enumerate(responses.models):
        columns[f"identity:{name}"] = np.full(len(own), float(peer == model))
    columns |= {f"panel:base:{name}": values for name, values in panel(0).items()}
    for peer, name in enumerate(responses.models):
        columns[f"model:{name}:is_self"] = columns[f"identity:{name}"]
        for feature, values in {
            "agrees": agrees[:, peer, 0],
            "support": support[:, peer, 0],
            "divergence": _jensen_shannon(own, probabilities[:, peer, 0]),
        }.items():
            columns[f"model:{name}:{feature}"] = np.where(present[:, peer, 0], values, np.nan)
    for view, name in enumerate(responses.views[1:], start=1):
        for feature, values in {
            "present": present[:, model, view],
            "divergence": _jensen_shannon(own, probabilities[:, model, view]),
            "entropy_change": entropy(probabilities[:, model, view]) - columns["entropy"],
            "support_change": support[:, model, view] - columns["confidence"],
            "flips": ~agrees[:, model, view],
        }.items():
            columns[f"own:{name}:{feature}"] = np.where(present[:, model, view], values, 0.0)
    for view, name in enumerate(responses.views[1:], start=1):
        columns[f"panel:{name}:share_present"] = present[:, :, view].mean(axis=1)
        columns |= {f"panel:{name}:{feature}": values for feature, values in panel(view).items()}
    return columns


def feature_names(responses: Responses) -> list[str]:
    return list(response_features(responses, 0, slice(0)))


def feature_matrix(responses: Responses, model: int, rows: Ints | None = None) -> Floats:
    """Return `response_features` as an array of question x feature, for these rows or all."""
    rows = np.arange(len(responses.subjects)) if rows is None else rows
    matrix = np.empty((len(rows), len(feature_names(responses))))
    step = max(256, _BLOCK_CELLS // math.prod(responses.probabilities.shape[1:]))
    for start in range(0, len(rows), step):
        columns = response_features(responses, model, rows[start : start + step])
        matrix[start : start + step] = np.array(list(columns.values())).T
    return matrix


def _mean(values: Floats | Bools, members: Bools) -> Floats:
    """Return the mean over the models that are present, or 0 when none is."""
    return np.asarray((values * members).sum(axis=1) / np.maximum(members.sum(axis=1), 1))


def _jensen_shannon(p: Floats, q: Floats) -> Floats:
    """Return the Jensen-Shannon divergence of each pair of rows, in bits."""
    from scipy.special import entr

    return np.asarray((entr((p + q) / 2) - (entr(p) + entr(q)) / 2).sum(axis=1) / np.log(2))
