"""Ranking the labels by how unlikely the models find them. No label enters the pool itself.

Every model has the same weight, which its views or samples share. The pool is the normalised
geometric mean of their probabilities. Where there are only letters, it is the share of the votes.
"""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.audit.sheet import Letters, Sheet
from reelcheck.datasets.types import LETTERS
from reelcheck.reliability.responses import Responses
from reelcheck.results.audit import Basis, Suspects
from reelcheck.runs.audit_files import SUSPECTS_SCHEMA, SUSPICION
from reelcheck.runs.columns import places_in
from reelcheck.stats.aurc import Bools, Floats, Ints

SUSPECT_SHARE = 0.1
_FLOOR = 1e-4  # so that no single response can rule an option out
_LETTER_PROBABILITY = 0.8  # what a bare letter stands for beside other models' probabilities
_ODDS = 2  # how many times likelier than a suspect label the suggested option is, at least
# Supports that are equal in theory must be equal on every machine, as ties are broken by rule.
_DIGITS = 11

_Voice = tuple[Ints, Floats]  # a view's letters, and its evidence for each option


def rank_labels(
    about: pa.Table, sheet: Sheet, responses: Responses | None, letters: Letters
) -> tuple[Suspects, pa.Table]:
    """Return the summary and suspects.parquet. `letters` has the models without probabilities."""
    basis: Basis = "mixed" if letters else "probabilities"
    if responses is None or _has_only_letters(responses):
        basis = "votes"
    highest = (int(own.max()) for views in letters.values() for own in views.values())
    width = max(int(sheet.options.max()), 1 + max([int(sheet.gold.max()), *highest]))
    shape, rows = (len(sheet.gold), width), np.arange(len(sheet.gold))
    pooled, models, votes = np.zeros(shape), np.zeros(len(rows)), np.zeros(shape, np.int64)
    voices = [_lettered(views, sheet, width, basis) for views in letters.values()]
    voices += _scored(responses, about["question_id"], width, basis) if responses else []
    for views in voices:
        summed, count = np.zeros(shape), np.zeros(len(rows))
        for given, evidence in views:
            answered = given >= 0
            np.add(summed, evidence, out=summed, where=answered[:, None])
            count += answered
            votes[rows[answered], given[answered]] += 1
        pooled += summed / np.maximum(count, 1)[:, None]
        models += count > 0
    pooled /= np.maximum(models, 1)[:, None]
    if basis != "votes":
        pooled = np.exp(pooled) * (np.arange(width) < sheet.options[:, None])
        pooled /= np.maximum(pooled.sum(axis=1, keepdims=True), _FLOOR)
    pooled = pooled.round(_DIGITS)

    gold_support, unheard = pooled[rows, sheet.gold], models == 0
    suggested = np.where(gold_support == pooled.max(axis=1), sheet.gold, pooled.argmax(axis=1))
    names = pa.array(list(LETTERS))
    columns = {name: about[name] for name in ("question_id", "group_id", "category")} | {
        "gold": names.take(sheet.gold),
        "suggested": names.take(pa.array(suggested, mask=unheard)),
        "gold_support": pa.array(gold_support, mask=unheard),
        "suggested_support": pa.array(pooled[rows, suggested], mask=unheard),
        "answers": votes.sum(axis=1),
        "answers_for_gold": votes[rows, sheet.gold],
        "answers_for_suggested": pa.array(votes[rows, suggested], mask=unheard),
    }
    doubted = ~unheard & (pooled[rows, suggested] >= _ODDS * gold_support)
    if basis == "votes":  # a single letter is only a mistake
        doubted &= votes[rows, suggested] > 1
    suspect = doubted & _in_first_share(pa.table(columns), gold_support, votes[rows, suggested])
    summary = Suspects(
        basis=basis,
        ranked=int((~unheard).sum()),
        count=int(suspect.sum()),
        answers_each=int(votes.sum(axis=1).max()),
    )
    return summary, pa.table(columns | {"suspect": suspect}, SUSPECTS_SCHEMA)


def _in_first_share(table: pa.Table, support: Floats, against: Ints) -> Bools:
    """Return the first tenth of the ranking, and any question that ties with the last of it."""
    order = pc.sort_indices(table, SUSPICION)
    last = order[math.ceil(SUSPECT_SHARE * len(table)) - 1].as_py()
    if not table["gold_support"][last].is_valid:  # so few have an answer that all are in it
        return np.ones(len(table), bool)
    ties = (support == support[last]) & (against >= against[last])
    return np.asarray((support < support[last]) | ties)


def _lettered(views: dict[str, Ints], sheet: Sheet, width: int, basis: Basis) -> Iterator[_Voice]:
    other = (1 - _LETTER_PROBABILITY) / np.maximum(sheet.options - 1, 1)[:, None]
    for view in sorted(views):
        chosen = views[view][:, None] == np.arange(width)
        if basis == "votes":
            yield views[view], chosen.astype(float)
        else:
            yield views[view], np.log(np.where(chosen, _LETTER_PROBABILITY, other))


def _has_only_letters(responses: Responses) -> bool:
    """Return whether every probability is 0 or 1, which is how `check` is given bare letters."""
    return not ((responses.probabilities > 0) & (responses.probabilities < 1)).any()


def _scored(
    responses: Responses, ids: pa.Array, width: int, basis: Basis
) -> list[Iterator[_Voice]]:
    place = places_in(ids, responses.subjects.table["question_id"])

    def views_of(model: int) -> Iterator[_Voice]:
        for view in range(len(responses.views)):
            own = responses.probabilities[:, model, view, :width][place]
            absent = (place < 0) | np.isnan(own[:, 0])
            padded = np.pad(own, [(0, 0), (0, width - own.shape[1])])
            evidence = padded if basis == "votes" else np.log(np.maximum(padded, _FLOOR))
            yield np.where(absent, -1, own.argmax(axis=1)), evidence

    return [views_of(model) for model in range(len(responses.models))]
