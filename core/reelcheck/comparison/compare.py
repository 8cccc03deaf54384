"""Comparing a run with its baseline, and a panel's models with each other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa

from reelcheck.comparison import wording
from reelcheck.comparison.alignment import aligned
from reelcheck.comparison.grading import GradedRun
from reelcheck.comparison.pairing import Pairing, renamed, watched_models
from reelcheck.errors import InputError
from reelcheck.reliability.columns import numbered
from reelcheck.reliability.predictions import Predictions
from reelcheck.results.comparison import (
    MIN_SHARE,
    Change,
    Comparison,
    Difference,
    Doubt,
    Flip,
    ModelChange,
    ModelPair,
)
from reelcheck.runs.answers import NO_ANSWERS, having, where
from reelcheck.spec.analysis import Regression
from reelcheck.stats.paired import Pairs, judge, lower_bound


def compare_runs(
    before: GradedRun, after: GradedRun, settings: Regression, pairs: Sequence[tuple[str, str]] = ()
) -> Comparison:
    """Compare two results. Each of `pairs` names a model of `before`, and one of `after`.

    If nothing can be compared, a gate does not pass. Without a gate, that is an `InputError`.
    """
    before, after = aligned(before, after)
    old_names = {new: old for old, new in pairs}
    for old, new in pairs:
        _require_model(old, before)
        _require_model(new, after)
        if old_names[new] != old:
            raise InputError(f"{new} is paired with both {old} and {old_names[new]}; choose one")
    for model in settings.models:
        _require_model(model, before, after)
    models = [new for m in settings.models for new in [n for o, n in pairs if o == m] or [m]]
    baseline = renamed(before, old_names) if pairs else before
    settings = settings.model_copy(update={"models": models})
    replaced = sorted(old_names.keys() & before.models.keys() - set(old_names.values()))
    notes = [f"{m} of {before.name} is left out: {old_names[m]} takes its place." for m in replaced]
    found = compare(baseline, after, settings, notes=notes)
    if settings.not_worse_than is None and (not found.models or set(models) - set(found.models)):
        reasons = " ".join(found.notes) or "No model has labelled answers with this metric."
        raise InputError(f"cannot compare {settings.metric}. {reasons}")
    return found


def compare(
    baseline: GradedRun | None,
    run: GradedRun,
    settings: Regression,
    best: Mapping[str, GradedRun] | None = None,
    notes: Sequence[str] = (),
    damaged: Sequence[str] = (),
) -> Comparison:
    """Compare each watched model with the baseline, or with its own `best` run if it has one.

    `damaged` has a sentence for each unreadable run that might have been the baseline.
    """
    baselines = dict.fromkeys(watched_models(baseline, settings), baseline) if baseline else {}
    baselines |= best or {}
    watched = {m: Pairing(before, run, m, settings.metric) for m, before in baselines.items()}
    paired = {model: pairing for model, pairing in watched.items() if pairing.compared}
    changes = zip(paired.items(), judge([one.pairs for one in paired.values()]), strict=True)
    models = {model: _model_change(one, change, settings) for (model, one), change in changes}

    doubts = [] if watched else [Doubt(reason="NoBaseline", message=wording.no_baseline(baseline))]
    doubts += [Doubt(reason="DamagedBaseline", message=message) for message in damaged]
    for model, pairing in watched.items():
        doubts += _doubts(pairing, models.get(model), settings)
    used = {one.before.name: one.before for one in paired.values()}
    new = [m for m in watched_models(run, settings) if m not in watched] if baseline else []
    regressed = any(change.regressed for change in models.values()) if models else None
    caveats = [*wording.protocol_notes(list(paired.values()))]
    caveats += wording.left_out_notes([*used.values(), run]) if used else ()
    caveats += (note for before in used.values() for note in wording.correction_notes(before, run))
    caveats += wording.import_notes(list(paired.values()))
    found = Comparison(
        metric=settings.metric,
        min_drop=settings.least_regression,
        not_worse_than=settings.not_worse_than,
        regressed=regressed,
        passed=None if settings.not_worse_than is None else not (regressed or doubts),
        verdict="",
        doubts=doubts,
        models=models,
        notes=[
            *damaged,
            *caveats,
            *notes,
            *(note for before in used.values() for note in wording.question_notes(before, run)),
            *(wording.not_compared(one) for model, one in watched.items() if model not in paired),
            *(f"{m} was not compared: the baseline has no result of that name." for m in new),
        ],
        differences=[item for before in used.values() for item in _differences(before, run)],
        flips=[flip for pairing in paired.values() for flip in _flips(pairing)],
        caveats=caveats,
    )
    return found.model_copy(update={"verdict": wording.verdict(found)})


def compare_models(
    panel: Sequence[Predictions],
    seed: int,
    answers: pa.Table = NO_ANSWERS,
    generating: Sequence[str] = (),
) -> list[ModelPair]:
    """Compare every two models in accuracy.

    Two with probabilities are compared on the labelled questions that both answered. Where one is
    `generating`, all labelled questions of answers.parquet count, and one with no letter as wrong:
    leaving out the replies that were cut off would drop just the hard questions.
    """
    labelled = [predictions.of_split("pilot", "test") for predictions in panel]
    family = {}
    for one, other in combinations(labelled, 2):
        _, mine, theirs = np.intersect1d(one.rows, other.rows, True, return_indices=True)
        if len(mine):
            correct = np.array([one.correct[mine], other.correct[theirs]])
            video = np.unique(one.video[mine], return_inverse=True)[1]
            family[one.model, other.model] = Pairs(correct, video)
    for names in combinations(sorted([*(one.model for one in panel), *generating]), 2):
        if set(names) & set(generating):
            rows = [having(where(answers, model=name), "correct") for name in names]
            if len(rows[0]):
                video = numbered(rows[0]["group_id"])[1].astype(np.int64)
                family[names] = Pairs(np.array([own["correct"].to_numpy() for own in rows]), video)
    changes = zip(family, judge(list(family.values()), seed), strict=True)
    return [ModelPair(first=one, second=other, change=change) for (one, other), change in changes]


def _require_model(model: str, *runs: GradedRun) -> None:
    if not any(model in run.models for run in runs):
        known = ", and ".join(f"{run.name} has {', '.join(run.models)}" for run in runs)
        raise InputError(f"there is no model {model}: {known}")


def _model_change(pairing: Pairing, change: Change, settings: Regression) -> ModelChange:
    (was_right, is_right), bound = pairing.pairs.correct, None
    if settings.not_worse_than is not None:
        # An unchanged model is no sample of a change: it would answer any question alike.
        bound = 0 if pairing.unchanged else lower_bound(pairing.cautious_pairs)
    drop = round(abs(change.points), 9)  # rounded, so that a drop of exactly the limit counts
    then, now = pairing.protocols
    old_letters, new_letters = pairing.both("letter")
    return ModelChange(
        **dict(change),
        baseline=pairing.before.name,
        baseline_model=pairing.before.old_names.get(pairing.model),
        baseline_questions=pairing.expected,
        regressed=change.verdict == "worse" and drop >= settings.least_regression,
        now_right=int(np.sum(is_right & ~was_right)),
        now_wrong=int(np.sum(was_right & ~is_right)),
        changed_videos=pairing.pairs.changed_videos,
        unanswered_before=old_letters.null_count,
        unanswered_after=new_letters.null_count,
        same_replies=int(pairing.same_replies.sum()),
        unchanged=pairing.unchanged,
        lower_bound=bound,
        protocol_before=then.summary if then else None,
        protocol_after=now.summary if now else None,
        rows_left_out_before=pairing.before.rows_left_out,
        rows_left_out_after=pairing.after.rows_left_out,
    )


def _doubts(pairing: Pairing, change: ModelChange | None, settings: Regression) -> list[Doubt]:
    """Return the first thing that keeps this model from passing a gate, other than a regression."""
    model, needed = pairing.model, MIN_SHARE * pairing.expected
    margin = settings.not_worse_than
    if change is None:
        return [Doubt(model=model, reason="NotCompared", message=wording.not_compared(pairing))]
    if change.questions < needed:
        return [Doubt(model=model, reason="MissingQuestions", message=wording.missing(pairing))]
    if change.questions - pairing.lost_before.sum() < needed:
        return [Doubt(model=model, reason="MissingQuestions", message=wording.lost(pairing))]
    if change.questions - change.same_replies < needed:
        return [Doubt(model=model, reason="SameReplies", message=wording.same_replies(pairing))]
    if pairing.is_replayed:
        return [Doubt(model=model, reason="SameReplies", message=wording.replayed(model))]
    if change.unchanged or change.regressed:
        return []
    if margin is not None and pairing.ungrouped:
        return [Doubt(model=model, reason="UnknownVideos", message=wording.unknown_videos(model))]
    if margin is not None and change.lower_bound is not None and change.lower_bound < -margin:
        message = wording.possible_drop(pairing, change.lower_bound, margin)
        return [Doubt(model=model, reason="DropNotRuledOut", message=message)]
    if change.detectable is None:
        return [Doubt(model=model, reason="TooFewVideos", message=wording.too_few_videos(model))]
    if margin is None and _is_likely_drop(pairing, change, settings.min_drop):
        return [Doubt(model=model, reason="DropNotRuledOut", message=wording.likely_drop(model))]
    return []


def _is_likely_drop(pairing: Pairing, change: ModelChange, min_drop: float) -> bool:
    """Whether a drop that would count is inconclusive only by the test's guards against chance."""
    low, high = change.interval or (0, 0)
    drop = round(-pairing.pairs.improvement, 9)
    return drop > 0 and drop >= min_drop and not low <= 0 <= high


def _flips(pairing: Pairing) -> Iterator[Flip]:
    (was_right, is_right), (old, new) = pairing.pairs.correct, pairing.both("letter")
    ids = pairing.both("question_id")[0]
    rows = pa.table({"question_id": ids, "before": old, "after": new, "now_right": is_right})
    for row in rows.filter(was_right != is_right).to_pylist():
        yield Flip(model=pairing.model, **row)


def _differences(before: GradedRun, after: GradedRun) -> Iterator[Difference]:
    if before.imported != after.imported:  # what an import lacks is unknown, and not different
        return
    for setting in sorted(before.settings.keys() | after.settings.keys()):
        old, new = before.settings.get(setting), after.settings.get(setting)
        if old != new:
            yield Difference(baseline=before.name, setting=setting, before=old, after=new)
