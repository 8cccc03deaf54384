"""The final answers: one for every model and every question, whether or not it has a letter.

A panel model's final answer is its call under the base view. It does not depend on the target
check, which only adds scores to it. Benchmark scores, comparisons and the report's question list
read these, with a null `letter` where there is none.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.runs.answers import NO_ANSWERS, Tables, where, with_schema
from reelcheck.runs.columns import (
    among,
    distinct,
    in_schema,
    looked_up,
    places_in,
    plain,
    rows_for,
    taken,
)
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.evaluation import ROUTED, SAMPLE1, named_models
from reelcheck.store import layout

ANSWERED = "answered"
UNREADABLE = "unreadable"  # the call failed, because its video could not be read
MISSING = "missing"  # the responses that were checked have no row for it

_ABOUT = ("question_id", "group_id", "split", "category")
SCHEMA = pa.schema(
    {
        **dict.fromkeys((*_ABOUT, "model", "letter", "outcome"), pa.string()),
        **dict.fromkeys(("original_score", "score", "probability"), pa.float64()),
        "accepted": pa.bool_(),  # whether the score reaches the model's threshold
        "sent": pa.bool_(),  # whether routing sent the question to the resolver
    }
)
_SCORES = ("original_score", "score", "probability", "accepted")


def answers_file(
    plan: Plan | None,
    questions: pa.Table,
    labels: Mapping[str, str],
    calls: pa.Table,
    tables: Tables,
    unreadable: Collection[str] = (),
) -> pa.Table:
    """Return the content of answers.parquet, from the panel's calls and routing's tables.

    Without a plan, the panel is the models that have calls. `unreadable` holds question ids.
    """
    about = {name: questions[name] for name in _ABOUT}
    ids, parts = about["question_id"], []
    gold, on_bad_video = looked_up(ids, labels), among(ids, unreadable)
    for model, letter, outcome in _answers_by_model(plan, ids, calls, tables):
        why = pc.fill_null(outcome, MISSING)
        why = pc.if_else(pc.and_(on_bad_video, pc.equal(why, "failed")), UNREADABLE, why)
        own = {
            "model": pa.repeat(model, len(ids)),
            "answer": letter,
            "outcome": pc.if_else(pc.is_valid(letter), ANSWERED, why),
            "correct": pc.equal(pc.fill_null(letter, ""), gold),
        }
        parts.append(pa.table(about | own))
    return pa.concat_tables(parts)


def released_answers_file(
    plan: Plan | None,
    questions: PlannedQuestions,
    labels: Mapping[str, str],
    tables: Tables,
) -> pa.Table:
    """Return what answers.parquet would hold, for a result of release 0.1."""
    calls = [NO_ANSWERS]
    if (predicted := tables.get(layout.PREDICTIONS)) is not None:
        base = pa.repeat(BASE_VIEW, len(predicted))
        calls.append(with_schema(predicted, view=base, letter=predicted["answer"]))
    if plan:
        subjects, entries = questions.table, tables[layout.MANIFEST]
        # These count only for a question with no prediction, since the first call is taken.
        why = pc.if_else(pc.is_valid(entries["failure"]), "failed", "unparseable")
        calls.append(with_schema(entries, outcome=why))
    else:
        subjects = Responses.from_table(tables[layout.RESPONSES]).subjects.table
    return answers_file(plan, subjects, labels, pa.concat_tables(calls), tables)


def final_answers_in(tables: Tables) -> pa.Table:
    """Return the rows of answers.parquet with their scores, as a table of `SCHEMA`."""
    answers = tables[layout.ANSWERS]
    ids, added = answers["question_id"], {"letter": answers["answer"]}
    if (predicted := tables.get(layout.PREDICTIONS)) is not None:
        places = np.full(len(answers), -1)
        for model in distinct(predicted["model"]):
            own, theirs = among(answers["model"], [model]), among(predicted["model"], [model])
            found = places_in(ids.filter(own), predicted["question_id"].filter(theirs))
            places[own] = np.append(np.flatnonzero(theirs), -1)[found]
        added |= dict(zip(_SCORES, taken(predicted.select(_SCORES), places).columns, strict=True))
    for key, column in ((layout.ROUTING, "disagree"), (layout.ESCALATION, "sent")):
        if key in tables:
            sent = rows_for(ids, tables[key].select(["question_id", column]))[column]
            is_routed = among(answers["model"], [ROUTED])
            added["sent"] = pc.if_else(is_routed, pc.fill_null(sent, False), None)
    return in_schema(SCHEMA, answers, **added)


def _answers_by_model(
    plan: Plan | None, ids: pa.Array, calls: pa.Table, tables: Tables
) -> Iterator[tuple[str, Any, Any]]:
    """Yield each model's name, and the letter and the outcome of each question.

    Where routing has no letter, the outcome is that of the answer that it started from.
    """
    base = calls.select(["question_id", "model", "view", "letter", "outcome"])
    base, given = where(base, view=BASE_VIEW), {}
    for model in sorted(named_models(plan.panel, None) if plan else distinct(base["model"])):
        given[model] = plain(rows_for(ids, where(base, model=model)), "letter", "outcome")
    for model, own in given.items():
        yield model, own["letter"], own["outcome"]
    if plan and plan.trigger:
        own, escalated = given[plan.trigger.model], tables.get(layout.ESCALATION)
        letter = own["letter"] if escalated is None else rows_for(ids, escalated)["answer"]
        yield ROUTED, letter, own["outcome"]
    elif layout.ROUTING in tables:
        routed = rows_for(ids, tables[layout.ROUTING])
        letter, outcome = (pc.list_element(routed[c], 0) for c in ("samples", "sample_outcomes"))
        yield SAMPLE1, letter, outcome
        yield ROUTED, routed["answer"], outcome
