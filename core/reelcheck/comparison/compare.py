"""Comparing a run with its baseline, and a panel's models with each other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from reelcheck.comparison.grading import GradedAnswer, GradedRun
from reelcheck.reliability.predictions import Predictions
from reelcheck.results.comparison import Comparison, Difference, Flip, ModelChange, ModelPair
from reelcheck.spec.analysis import Metric, Regression
from reelcheck.spec.evaluation import SAMPLE1
from reelcheck.stats.paired import Pairs, judge

_WORDS = {"accuracy": "accuracy", "aurc": "AURC", "aurcOriginal": "AURC of its own confidence"}


def watched_models(run: GradedRun, settings: Regression) -> list[str]:
    """Return the models to compare: those in the settings, or by default all but sample 1.

    Sample 1 would be a second test of much the same thing as the routed answer.
    """
    usual = [m for m in run.models if m != SAMPLE1 and _counted(run.models[m], settings.metric)]
    return list(dict.fromkeys(settings.models or usual))


def shared_questions(before: GradedRun, after: GradedRun, model: str, metric: Metric) -> list[str]:
    """Return the unchanged questions on which both runs have this metric for this model."""
    one, other = (_counted(run.models.get(model, {}), metric) for run in (before, after))
    return sorted(key for key in one & other if _is_same_question(before, after, key))


def pair(
    before: GradedRun, after: GradedRun, model: str, metric: Metric, keys: Sequence[str]
) -> Pairs:
    """Return one model's results in both runs, paired by question."""
    answers = [[run.models[model][key] for key in keys] for run in (before, after)]
    scores = [[m.score if metric == "aurc" else m.original_score for m in row] for row in answers]
    return Pairs(
        correct=np.array([[answer.correct for answer in row] for row in answers]),
        video=np.unique([answer.group_id for answer in answers[1]], return_inverse=True)[1],
        scores=None if metric == "accuracy" else np.array(scores),
    )


def compare(baselines: Mapping[str, GradedRun], run: GradedRun, settings: Regression) -> Comparison:
    """Compare each watched model with its own baseline, since their best runs may differ."""
    metric, watched = settings.metric, watched_models(run, settings)
    shared = {m: shared_questions(baselines[m], run, m, metric) for m in watched if m in baselines}
    shared = {model: keys for model, keys in shared.items() if keys}
    family = {m: pair(baselines[m], run, m, metric, keys) for m, keys in shared.items()}
    models, flips = {}, []
    for model, change in zip(family, judge(list(family.values())), strict=True):
        own = list(_flips(baselines[model], run, model, shared[model]))
        flips += own
        drop = round(abs(change.points), 9)  # rounded, so that a drop of exactly the limit counts
        models[model] = ModelChange(
            **dict(change),
            baseline=baselines[model].name,
            regressed=change.verdict == "worse" and drop >= settings.min_drop,
            now_right=sum(flip.now_right for flip in own),
            now_wrong=sum(not flip.now_right for flip in own),
        )
    used = {baselines[model].name: baselines[model] for model in models}
    notes = [note for before in used.values() for note in _question_notes(before, run)]
    notes += [note for m in watched for note in _model_notes(baselines.get(m), run, m, metric)]
    gone = {model for before in used.values() for model in watched_models(before, settings)}
    for model in sorted(gone - run.models.keys() - set(watched)):
        notes.append(f"{model} was not compared: {run.name} has no model of that name.")
    return Comparison(
        metric=metric,
        min_drop=settings.min_drop,
        regressed=any(change.regressed for change in models.values()) if models else None,
        verdict=_verdict(models, settings),
        models=models,
        notes=notes,
        differences=[item for before in used.values() for item in _differences(before, run)],
        flips=flips,
    )


def compare_models(panel: Sequence[Predictions], seed: int) -> list[ModelPair]:
    """Compare every two models in accuracy, on the labelled questions that both answered."""
    labelled = [predictions.of_split("pilot", "test") for predictions in panel]
    ids = {one.model: np.array([s.question_id for s in one.subjects]) for one in labelled}
    family = {}
    for one, other in combinations(labelled, 2):
        _, mine, theirs = np.intersect1d(ids[one.model], ids[other.model], return_indices=True)
        if len(mine):
            correct = np.array([one.correct[mine], other.correct[theirs]])
            video = np.unique(one.video[mine], return_inverse=True)[1]
            family[one.model, other.model] = Pairs(correct, video)
    changes = zip(family, judge(list(family.values()), seed), strict=True)
    return [ModelPair(first=one, second=other, change=change) for (one, other), change in changes]


def _counted(answers: Mapping[str, GradedAnswer], metric: Metric) -> set[str]:
    if metric == "accuracy":
        return set(answers)
    scored = {key for key, answer in answers.items() if answer.score is not None}
    return {key for key in scored if answers[key].split == "test"}


def _is_same_question(before: GradedRun, after: GradedRun, key: str) -> bool:
    prompts = {run.questions[key].prompt for run in (before, after) if key in run.questions}
    return before.labels[key] == after.labels[key] and len(prompts) < 2


def _flips(before: GradedRun, after: GradedRun, model: str, keys: Sequence[str]) -> Iterator[Flip]:
    for key in keys:
        old, new = before.models[model][key], after.models[model][key]
        if old.correct != new.correct:
            letters = {"before": old.letter, "after": new.letter}
            yield Flip(model=model, question_id=key, now_right=new.correct, **letters)


def _question_notes(before: GradedRun, after: GradedRun) -> Iterator[str]:
    both = before.labels.keys() & after.labels.keys()
    if not len(both) == len(before.labels) == len(after.labels):
        yield (
            f"The runs have different questions, and are compared on the {len(both)} that they "
            f"share: {before.name} has {len(before.labels)} with a label, and {after.name} has "
            f"{len(after.labels)}."
        )
    if changed := [key for key in both if not _is_same_question(before, after, key)]:
        yield (
            f"Left out, since their text, options or gold answer changed after {before.name}: "
            f"{len(changed)} questions, such as {min(changed)}."
        )
    known = both & before.questions.keys() & after.questions.keys()
    if recut := [key for key in known if before.questions[key].clip != after.questions[key].clip]:
        yield f"The video or window of {len(recut)} questions changed, such as {min(recut)}."


def _model_notes(
    before: GradedRun | None, run: GradedRun, model: str, metric: Metric
) -> Iterator[str]:
    if before is None or model not in before.models:
        yield f"{model} was not compared: no baseline has a model of that name."
    elif not (shared := len(shared_questions(before, run, model, metric))):
        yield f"{model} was not compared: it shares no question with {before.name}."
    elif shared < (own := len(_counted(run.models[model], metric))):
        yield f"{model} was compared on {shared} of its {own} questions."


def _differences(before: GradedRun, after: GradedRun) -> Iterator[Difference]:
    for setting in sorted(before.settings.keys() | after.settings.keys()):
        old, new = before.settings.get(setting), after.settings.get(setting)
        if old != new:
            yield Difference(baseline=before.name, setting=setting, before=old, after=new)


def _verdict(models: Mapping[str, ModelChange], settings: Regression) -> str:
    if not models:
        return "Not compared: there is no earlier result of these models on these questions."
    sentences = []
    for name, change in models.items():
        sentence = f"{name} is {_describe(change, _WORDS[settings.metric])}"
        if change.verdict == "worse" and not change.regressed:
            sentence += f", which is within the allowed drop of {settings.min_drop:g} points"
        sentences.append(f"{sentence}.")
    regressed = any(change.regressed for change in models.values())
    return " ".join(["Regressed:" if regressed else "No regression was found:", *sentences])


def _describe(change: ModelChange, metric: str) -> str:
    moved = f"{metric} {change.points:+z.1f} points"
    if change.verdict != "inconclusive":
        return f"{change.verdict}, {moved}"
    if change.detectable is None:
        return f"inconclusive, {moved} ({change.videos} videos are too few to detect any change)"
    return (
        f"inconclusive, {moved} (with this much data, only a change of about "
        f"{change.detectable:.1f} points or more would be detected)"
    )
