"""Giving an imported result the question ids of the result that it is compared with."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from reelcheck.comparison.grading import GRADED, NONE_GRADED, GradedRun
from reelcheck.datasets.imports.matching import Asked, match_questions
from reelcheck.runs.columns import in_schema, looked_up, tuples_in


def aligned(before: GradedRun, after: GradedRun) -> tuple[GradedRun, GradedRun]:
    """Return both runs under common ids. Reelcheck's own runs always keep theirs."""
    if after.imported and not before.imported:
        return before, in_terms_of(after, before)
    return in_terms_of(before, after), after


def in_terms_of(run: GradedRun, other: GradedRun) -> GradedRun:
    """Return an imported run with the ids of `other`, and with its videos where it has them."""
    if not run.imported:
        return run
    found = match_questions(run.asked, [*_asked_in(other)])
    # An id that matched nothing must not meet its namesake, which is another question.
    ids = {key: f"{key} (imported)" if key in other.labels else key for key in run.labels}
    ids |= {key: same.question_id for key, same in found.items() if key in ids}
    theirs = {key: group for key, group in _groups(other).items() if key not in other.ungrouped}
    # Names of videos from two sources cannot be mixed, as one video could get both.
    takes_theirs = all(ids[key] in theirs for key in ids.keys() & found.keys())
    videos = theirs if takes_theirs else {}
    models = {}
    for model, answers in run.models.items():
        keys = looked_up(answers["question_id"], ids)
        groups = pc.coalesce(looked_up(keys, videos), answers["group_id"])
        models[model] = in_schema(GRADED, answers, question_id=keys, group_id=groups)
    return replace(
        run,
        labels={ids[key]: gold for key, gold in run.labels.items()},
        models=models,
        asked=[replace(one, question_id=ids[one.question_id]) for one in run.asked],
        ungrouped={ids[key] for key in run.ungrouped} - videos.keys(),
    )


def _asked_in(run: GradedRun) -> Iterator[Asked]:
    yield from run.asked
    groups, rows = (
        _groups(run),
        tuples_in(run.questions, "question_id", "question", "options", "video"),
    )
    known = {key: (text, tuple(options), video) for key, text, options, video in rows}
    for key in () if run.imported else run.labels:
        text, options, video = known.get(key, ("", (), None))
        yield Asked(key, text, options, video, group=groups.get(key))


def _groups(run: GradedRun) -> dict[str, str]:
    answers = next(iter(run.models.values()), NONE_GRADED)
    return dict(tuples_in(answers, "question_id", "group_id"))
