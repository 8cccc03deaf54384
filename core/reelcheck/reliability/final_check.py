"""The final check: whether the scores that the pilot selected hold up on the test split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from reelcheck.reliability.metrics import accepted, metrics_of
from reelcheck.reliability.predictions import Predictions
from reelcheck.results.decision import Decision
from reelcheck.results.report import Criterion, Figures, ModelResult, Reliability
from reelcheck.spec.target_check import FinalCheck, TargetCheck
from reelcheck.stats.aurc import Floats, Ints, gain
from reelcheck.stats.bootstrap import Ranking, percentile_interval, resampled_aurcs

# With fewer videos, resampling them understates the spread.
STEADY_VIDEOS = 30
# The smallest pilot on which the test of a whole panel was shown to keep its error rate.
_STEADY_PANEL_VIDEOS = 10
# In simulation a harm to one model often went unseen on 50 pilot questions, and never on 290.
_STEADY_QUESTIONS = 100
_SAME_CONFIDENCE = 1e-9


def final_check(panel: Sequence[Predictions], decision: Decision) -> Reliability:
    """Return each model's test metrics, and whether the decision meets every criterion."""
    tests = [predictions.of_split("test") for predictions in panel]
    videos = np.unique(np.concatenate([test.video for test in tests]))
    evaluated = all(len(test) for test in tests)
    draws = _resampled_gains(tests, videos, decision.settings) if evaluated else None
    models = {
        test.model: ModelResult(
            **dict(decision.models[test.model]),
            **dict(metrics_of(test)),
            interval=None if draws is None else percentile_interval(draws[index], len(videos)),
            accepted=accepted(test),
            labelled_questions=len(labelled := panel[index].of_split("pilot", "test")),
            labelled_accuracy=float(labelled.correct.mean()) if len(labelled) else None,
            tasks=_by_task(test),
        )
        for index, test in enumerate(tests)
    }
    interval = None if draws is None else percentile_interval(draws.mean(axis=0), len(videos))
    gains = [model.gain for model in models.values() if model.gain is not None]
    criteria = _criteria(gains, interval, models, panel, decision.settings) if evaluated else []
    passed = all(criterion.met for criterion in criteria) if evaluated else None
    constant = [
        p.model for p in panel if len(p) > 1 and np.ptp(p.original_score) < _SAME_CONFIDENCE
    ]
    verdict = _verdict(passed, models, criteria, decision.taken_from)
    if passed and (flat := [name for name in constant if models[name].selected != "original"]):
        verdict += f" That shows little for {', '.join(flat)}, whose own confidence never varies."
    if decision.panel_test:
        verdict += " The pilot's verdict is about the panel as a whole, not about each model."
    return Reliability(
        evaluated=evaluated,
        passed=passed,
        verdict=verdict,
        gain=float(np.mean(gains)) if evaluated else None,
        interval=interval,
        policy=decision.settings.policy,
        max_risk=decision.settings.max_risk,
        taken_from=decision.taken_from,
        test_videos=len(videos),
        criteria=criteria,
        development=decision.development,
        models=models,
        calls_per_question=int(panel[0].responses.present.any(axis=0).sum()),
        constant_confidence=constant,
        panel_test=decision.panel_test,
    ).with_plain_verdict()


def follows_from_own_figures(stored: Reliability, fresh: Reliability, limits: FinalCheck) -> bool:
    """Return whether a stored check has the outcome that `fresh` would have with its figures."""
    gains = [model.gain for model in stored.models.values() if model.gain is not None]
    if not (fresh.evaluated and gains):
        return False
    by_figures = _gain_criteria(gains, stored.interval, limits)
    expected = {one.name: one.met for one in (*fresh.criteria, *by_figures)}
    claimed = [(one.name, one.met) for one in stored.criteria]
    return claimed == list(expected.items()) and stored.passed == all(expected.values())


def fragility_warnings(reliability: Reliability) -> list[str]:
    """Return a warning for each reason to doubt the result, such as too few videos."""
    judged = [model.pilot_videos for model in reliability.models.values() if model.candidates]
    warnings = []
    steady = _STEADY_PANEL_VIDEOS if reliability.panel_test else STEADY_VIDEOS
    if judged and min(judged) < steady:
        warnings.append(
            f"The pilot has only {min(judged)} videos. With fewer than {steady}, a useless "
            "score is chosen more often than targetCheck.alpha allows. Label more videos."
        )
    warnings += _few_labels_warnings(reliability)
    for name, model in reliability.models.items():
        if model.other_folds and 2 * (model.agreeing_folds or 0) <= model.other_folds:
            warnings.append(
                f"The choice of {model.selected} for {name} is a close call: only "
                f"{model.agreeing_folds} of {model.other_folds} repeats of the cross-validation, "
                "with the pilot's videos shuffled, made the same choice."
            )
    warnings += [
        f"{use.namesake_rows} answers of development run {use.name} were left out of training, "
        "because their videos have the same names as videos in this dataset. If they are "
        "different footage, give them another group_id."
        for use in reliability.development
        if use.namesake_rows
    ]
    warnings += _threshold_warnings(reliability)
    if reliability.interval and reliability.test_videos < STEADY_VIDEOS and not reliability.skipped:
        warnings.append(
            f"The test split has only {reliability.test_videos} videos, so its figures are rough."
        )
    return warnings


def _few_labels_warnings(reliability: Reliability) -> Iterator[str]:
    if reliability.policy == "few-labels" and reliability.development:
        yield (
            "The policy few-labels trains no score on the development runs. They serve only the "
            "baselines and the studies."
        )
    pooled = {name: m for name, m in reliability.models.items() if m.selected == "panel-pool"}
    if pooled and (size := min(m.pilot_questions for m in pooled.values())) < _STEADY_QUESTIONS:
        yield (
            f"The pilot has only {size} questions, so the pool's weights are rough, and a harm to "
            "one model may go unseen. Label more videos."
        )
    doubtful = [name for name, m in pooled.items() if m.candidates["panel-pool"].pilot_gain < 0]
    if doubtful:
        yield (
            f"On the pilot, panel-pool was worse than the own confidence of {', '.join(doubtful)}, "
            "though not clearly. It was chosen for the panel as a whole, so read each model's test "
            "gain before you use it."
        )


def _threshold_warnings(reliability: Reliability) -> Iterator[str]:
    if (limit := reliability.max_risk) is None:
        return
    if none := [name for name, model in reliability.models.items() if not model.threshold]:
        yield (
            f"No threshold qualifies for {', '.join(none)}: the pilot cannot show that at most "
            f"{100 * limit:g}% of the answers are wrong, even among the highest-scored fifth."
        )
    for name, model in reliability.models.items():
        if model.accepted and (model.accepted.risk or 0) > limit:
            yield (
                f"On the test split, {model.accepted.risk:.1%} of the accepted answers of {name} "
                f"are wrong, which is above the limit of {100 * limit:g}%."
            )


def _resampled_gains(tests: Sequence[Predictions], videos: Ints, settings: TargetCheck) -> Floats:
    """Return an array of model x resample. A model that keeps its own confidence gains 0."""
    resamples, seed = settings.final_check.resamples, settings.seed
    changed = [not np.array_equal(test.score, test.original_score) for test in tests]
    rankings = [
        Ranking(test.correct, score, np.searchsorted(videos, test.video))
        for test in compress(tests, changed)
        for score in (test.original_score, test.score)
    ]
    gains = np.zeros((len(tests), resamples))
    if rankings:
        aurcs = resampled_aurcs(rankings, len(videos), resamples, seed)
        gains[changed] = gain(aurcs[0::2], aurcs[1::2])
    return gains


def _by_task(test: Predictions) -> dict[str, Figures]:
    """Return the metrics of each category in which the model answered a question."""
    answered = np.zeros(len(test.responses.subjects), dtype=bool)
    answered[test.rows] = True
    return {
        task: metrics_of(replace(test, rows=rows[answered[rows]]))
        for task, rows in test.responses.tasks.items()
        if answered[rows].any()
    }


def _criteria(
    gains: Sequence[float],
    interval: tuple[float, float] | None,
    models: Mapping[str, ModelResult],
    panel: Sequence[Predictions],
    settings: TargetCheck,
) -> list[Criterion]:
    """Return the conditions for passing, and whether each is met."""
    kept = [answers for answers in panel if models[answers.model].selected == "original"]
    return [
        Criterion(
            name="LearnedScoreUsed",
            requirement="some model uses a learned score",
            met=len(kept) < len(panel),
        ),
        *_gain_criteria(gains, interval, settings.final_check),
        Criterion(
            name="OriginalsUntouched",
            requirement="each model without a learned score keeps its own confidence unchanged",
            met=all(np.array_equal(answers.score, answers.original_score) for answers in kept),
        ),
    ]


def _gain_criteria(
    gains: Sequence[float], interval: tuple[float, float] | None, limits: FinalCheck
) -> list[Criterion]:
    return [
        Criterion(
            name="MeanGain",
            requirement=f"the gain averaged over the models is at least {limits.min_mean_gain:g}%",
            met=bool(np.mean(gains) >= limits.min_mean_gain),
        ),
        Criterion(
            name="IntervalAboveZero",
            requirement="the 95% interval of the mean gain lies above zero",
            met=interval is not None and interval[0] > 0,
        ),
        Criterion(
            name="NoModelHarmed",
            requirement=f"no model's gain is below {limits.min_model_gain:g}%",
            met=min(gains) >= limits.min_model_gain,
        ),
    ]


def _verdict(
    passed: bool | None,
    models: Mapping[str, ModelResult],
    criteria: Sequence[Criterion],
    taken_from: str | None,
) -> str:
    """Return the sentences that state the result in report.json."""
    learned = [name for name, model in models.items() if model.selected != "original"]
    kept = [name for name in models if name not in learned]
    silent = [name for name, model in models.items() if not model.questions]
    if 0 < len(silent) < len(models):
        return f"Not evaluated: {', '.join(silent)} answered no test question."
    if passed is None and taken_from:
        return f"Scored with the decision of {taken_from}. There are no new labels to check it."
    if passed is None:
        return "Not evaluated: there are no labelled test questions, so no score was checked."
    if passed:
        rest = f" Keep the original confidence for {', '.join(kept)}." if kept else ""
        return f"Passed: a learned score may replace the confidence of {', '.join(learned)}.{rest}"
    if not learned:
        return "Not passed: keep each model's own confidence. The pilot supported no learned score."
    unmet = "; ".join(criterion.requirement for criterion in criteria if not criterion.met)
    return (
        "Not passed: keep each model's own confidence. The pilot chose a learned score for "
        f"{', '.join(learned)}, but the test split did not show that {unmet}."
    )
