"""The final answers: one for every model and every question, whether or not it has a letter.

A panel model's final answer is its call under the base view. It does not depend on the target
check, which only adds scores to it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.reliability.responses import BASE_VIEW, QuestionInfo, Responses
from reelcheck.runs.answers import NO_ANSWERS, Tables, where, with_schema
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.spec.evaluation import ROUTED, SAMPLE1, named_models
from reelcheck.store import layout

ANSWERED = "answered"
UNREADABLE = "unreadable"  # the call failed, because its video could not be read
MISSING = "missing"  # the responses that were checked have no row for it

_ABOUT = ("question_id", "group_id", "split", "category")
_SCORES = ("original_score", "score", "probability", "accepted")


def answers_file(
    plan: Plan | None,
    questions: Sequence[QuestionInfo],
    labels: Mapping[str, str],
    calls: pa.Table,
    tables: Tables,
    unreadable: Collection[str] = (),
) -> pa.Table:
    """Return the content of answers.parquet, from the panel's calls and routing's tables.

    Without a plan, the panel is the models that have calls. `unreadable` holds question ids.
    """
    text = partial(pa.array, type=pa.string())
    about = {name: text([getattr(q, name) for q in questions]) for name in _ABOUT}
    ids, parts = about["question_id"], []
    gold = text([labels.get(question.question_id) for question in questions])
    on_bad_video = pc.is_in(ids, text(unreadable))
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
    questions: Sequence[PlannedQuestion],
    labels: Mapping[str, str],
    tables: Tables,
) -> pa.Table:
    """Return what answers.parquet would hold, for a result of the first release."""
    calls = [NO_ANSWERS]
    if (predicted := tables.get(layout.PREDICTIONS)) is not None:
        base = pa.repeat(BASE_VIEW, len(predicted))
        calls.append(with_schema(predicted, view=base, letter=predicted["answer"]))
    if plan:
        subjects, entries = [question.subject for question in questions], tables[layout.MANIFEST]
        # These count only for a question with no prediction, since the first call is taken.
        why = pc.if_else(pc.is_valid(entries["failure"]), "failed", "unparseable")
        calls.append(with_schema(entries, outcome=why))
    else:
        subjects = list(Responses.from_table(tables[layout.RESPONSES]).subjects)
    return answers_file(plan, subjects, labels, pa.concat_tables(calls), tables)


def final_answers_in(tables: Tables) -> pa.Table:
    """Return the rows of answers.parquet in the form of the answers table, with their scores."""
    answers, parts = tables[layout.ANSWERS], [NO_ANSWERS]
    for model in answers["model"].unique().to_pylist():
        own = where(answers, model=model)
        ids, added = own["question_id"], {"letter": own["answer"]}
        if layout.PREDICTIONS in tables:
            scored = _in_order(ids, where(tables[layout.PREDICTIONS], model=model))
            added |= {name: scored[name] for name in _SCORES}
        for key, sent in ((layout.ROUTING, "disagree"), (layout.ESCALATION, "sent")):
            if model == ROUTED and key in tables:
                added["sent"] = pc.fill_null(_in_order(ids, tables[key])[sent], False)
        parts.append(with_schema(own, **added))
    return pa.concat_tables(parts)


def _answers_by_model(
    plan: Plan | None, ids: pa.Array, calls: pa.Table, tables: Tables
) -> Iterator[tuple[str, Any, Any]]:
    """Yield each model's name, and the letter and the outcome of each question.

    Where routing has no letter, the outcome is that of the answer that it started from.
    """
    base = where(
        calls.select(["question_id", "model", "view", "letter", "outcome"]), view=BASE_VIEW
    )
    panel = named_models(plan.panel, None) if plan else base["model"].unique().to_pylist()
    given = {model: _in_order(ids, where(base, model=model)) for model in sorted(panel)}
    for model, own in given.items():
        yield model, own["letter"], own["outcome"]
    if plan and plan.trigger:
        own, escalated = given[plan.trigger.model], tables.get(layout.ESCALATION)
        letter = own["letter"] if escalated is None else _in_order(ids, escalated)["answer"]
        yield ROUTED, letter, own["outcome"]
    elif layout.ROUTING in tables:
        routed = _in_order(ids, tables[layout.ROUTING])
        letter, outcome = (pc.list_element(routed[c], 0) for c in ("samples", "sample_outcomes"))
        yield SAMPLE1, letter, outcome
        yield ROUTED, routed["answer"], outcome


def _in_order(ids: Any, table: pa.Table) -> pa.Table:
    """Return the table's first row for each question id, or a row of nulls if it has none."""
    return table.take(pc.index_in(ids, table["question_id"].combine_chunks()))
