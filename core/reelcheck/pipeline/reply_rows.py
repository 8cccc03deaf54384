"""The calls that stored replies answer, read and parsed a few hundred at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from reelcheck.calls.call import make_call
from reelcheck.calls.logprobs import served_scores
from reelcheck.calls.roles import roles_of
from reelcheck.datasets.types import LETTERS
from reelcheck.pipeline.stored_answers import groups_by_object, parsed_text
from reelcheck.providers.tariffs import Tariff
from reelcheck.providers.thinking import thinking_in
from reelcheck.runs.answers import NO_ANSWERS, Row, end_of, from_rows
from reelcheck.runs.columns import places_in, taken, tuples_in
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.evaluation import PRIMARY, named_models
from reelcheck.stats.aurc import Ints
from reelcheck.store.backends import Store
from reelcheck.store.replies import StoredReply, read_sealed_replies

_SERVED = {"route": "reply", "device": "server"}


def reply_rows(
    store: Store, plan: Plan, questions: PlannedQuestions, calls: pa.Table, rows: Ints
) -> pa.Table:
    """Read the answers to these rows of `calls`, which has the manifest's columns."""
    if not len(rows):
        return NO_ANSWERS
    groups = groups_by_object(calls["object"].chunk(0), rows)
    answers = from_rows(_rows(store, plan, questions, calls, groups))
    return taken(answers, np.argsort(np.concatenate(groups)))


def _rows(
    store: Store, plan: Plan, questions: PlannedQuestions, calls: pa.Table, groups: Sequence[Ints]
) -> Iterator[Row]:
    places = places_in(calls["question_id"], questions.table["question_id"])
    primary = roles_of(plan).get(PRIMARY)
    for rows in groups:
        own = list(tuples_in(calls.take(rows), "model", "view", "object"))
        replies = dict(read_sealed_replies(store, dict.fromkeys(name for *_, name in own)))
        pairs = {(name, model) for model, _, name in own}
        read = {(name, model): _answer(replies[name], model, plan) for name, model in pairs}
        for (model, view, name), question in zip(own, questions.take(places[rows]), strict=True):
            row = read[name, model]
            # Only the primary's samples may see the options in another order.
            if primary and model == PRIMARY and row.get("letter"):
                order = make_call(primary, primary.view_named(view), question).order
                row = row | {"letter": LETTERS[order[LETTERS.index(row["letter"])]]}
            yield row


def _answer(stored: StoredReply, model: str, plan: Plan) -> Row:
    reply, panel = stored.reply, named_models(plan.panel, None)
    if model not in panel:
        answer = parsed_text(reply, stored.options, plan) | {"text": end_of(reply.text)}
        if plan.sources[model].is_local and isinstance(reply.raw, dict):
            answer |= {key: reply.raw.get(key) for key in ("warnings", "cue")}
    elif panel[model].generates:
        answer = parsed_text(reply, stored.options, plan) | _SERVED
        answer |= {"text": reply.text, "thinking": end_of(thinking_in(reply.raw))}
    else:
        answer = _from_first_token(stored)
    return answer | _provenance(stored, plan.tariffs[model])


def _from_probabilities(probabilities: list[float] | None) -> Row:
    if not probabilities:
        return {"outcome": "unparseable"}
    letter = LETTERS[probabilities.index(max(probabilities))]
    return {"outcome": "answered", "letter": letter, "probabilities": probabilities}


def _from_first_token(stored: StoredReply) -> Row:
    scores = served_scores(stored.reply.first_token or (), len(stored.options))
    # A reply of one token is always cut off, so only a refusal says more than its token does.
    refused = stored.reply.ending == "refused" and not scores.probabilities
    return ({"outcome": "refused"} if refused else _from_probabilities(scores.probabilities)) | {
        "letter_mass": scores.letter_mass,
        "absent_letters": scores.absent_letters,
        "route": "log-probabilities",
        "device": "server",
    }


def _provenance(stored: StoredReply, tariff: Tariff | None) -> Row:
    usage = stored.reply.usage
    return {
        "model_version": stored.reply.model_version,
        "server": stored.server,
        "seconds": stored.latency_seconds,
        "usage": usage and dict(usage),
        "thinking_tokens": usage and usage.thinking,
        "cost_usd": tariff and tariff.cost_of(stored.reply),
    }
