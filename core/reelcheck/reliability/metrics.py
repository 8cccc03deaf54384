"""Metrics of how well one model's scores rank and predict its right answers."""

import math

import numpy as np

from reelcheck.reliability.predictions import Predictions
from reelcheck.results.report import Accepted, Figures
from reelcheck.stats.aurc import Bools, Floats, Ints, aurc, gain, risk_curve

ECE_BINS = 15


def metrics_of(answers: Predictions) -> Figures:
    """Return the metrics of the selected and the original score. An undefined one is None."""
    if not len(answers):
        return Figures()
    correct, original, score = answers.correct, answers.original_score, answers.score
    calibrated = not np.isnan(answers.probability).any()
    before, after = aurc(correct, original), aurc(correct, score)
    return Figures(
        questions=len(answers),
        accuracy=float(correct.mean()),
        aurc_original=before,
        aurc=after,
        gain=float(gain(before, after)),
        auroc_original=auroc(correct, original),
        auroc=auroc(correct, score),
        risk_at_half_original=risk_at_half(correct, original),
        risk_at_half=risk_at_half(correct, score),
        ece_original=calibration_error(correct, original),
        ece=calibration_error(correct, score),
        ece_calibrated=calibration_error(correct, answers.probability) if calibrated else None,
        brier_original=brier(correct, original),
        brier=brier(correct, score),
        brier_calibrated=brier(correct, answers.probability) if calibrated else None,
    )


def accepted(answers: Predictions) -> Accepted | None:
    """Return the share and the error rate of the answers that reach the threshold, if any."""
    if answers.threshold is None or not len(answers):
        return None
    kept = answers.correct[answers.score >= answers.threshold]
    return Accepted(coverage=len(kept) / len(answers), risk=1 - kept.mean() if len(kept) else None)


def auroc(correct: Bools, score: Floats) -> float | None:
    """Return the area under the ROC curve, or None if all answers are right or all wrong."""
    if not 0 < correct.mean() < 1:
        return None
    right, wrong = np.sort(score[correct]), np.sort(score[~correct])
    # A tie between a right and a wrong answer is on one side only, and so counts half.
    below, up_to = np.searchsorted(wrong, right, "left"), np.searchsorted(wrong, right, "right")
    return float((below + up_to).sum() / (2 * len(right) * len(wrong)))


def risk_at_half(correct: Bools, score: Floats) -> float:
    """Return the error rate among the higher-scored half of the answers."""
    return float(risk_curve(correct, score)[math.ceil(len(score) / 2) - 1])


def calibration_error(correct: Bools, probability: Floats) -> float:
    """Return the expected calibration error (ECE), over bins of equal width."""
    gaps = np.bincount(calibration_bins(probability), weights=correct - probability)
    return float(np.abs(gaps).sum() / len(correct))


def calibration_bins(probability: Floats) -> Ints:
    return np.minimum((probability * ECE_BINS).astype(np.int64), ECE_BINS - 1)


def brier(correct: Bools, probability: Floats) -> float:
    return float(np.mean((correct - probability) ** 2))
