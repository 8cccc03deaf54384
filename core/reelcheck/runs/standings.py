"""Ranking the models by accuracy, and testing whether the first one really leads."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.reliability.columns import numbered
from reelcheck.results.comparison import Change, ModelPair
from reelcheck.results.standings import Gap, Standings
from reelcheck.runs.answers import having, where
from reelcheck.stats.paired import Pairs, judge

_Changes = dict[tuple[str, str], Change]


def standings_of(answers: pa.Table, tested: Sequence[ModelPair] = ()) -> Standings | None:
    """Return the standings, given answers.parquet. It takes two models with labelled answers.

    The first model is picked by the same data that test it, so any pair might have been the one at
    the top. The correction therefore covers all pairs, and not only those with the first.
    If the pairs already `tested` are those same tests, their results are used.
    """
    labelled = having(answers.select(["question_id", "group_id", "model", "correct"]), "correct")
    names = sorted(labelled["model"].unique().to_pylist())
    if len(names) < 2:
        return None
    rows = {name: where(labelled, model=name) for name in names}
    order = sorted(names, key=lambda name: -rows[name]["correct"].to_numpy().mean())
    changes = _reused(tested, rows) or _tested(rows)
    first, gaps = order[0], {}
    for name in order[1:]:
        for pair, sign in (((name, first), 1), ((first, name), -1)):
            if change := changes.get(pair):
                gaps[name] = _gap(change, sign)
    leads = sum(gap.behind for gap in gaps.values()) == len(order) - 1
    return Standings(order=order, leader=first if leads else None, pairs=len(changes), gaps=gaps)


def _reused(tested: Sequence[ModelPair], rows: Mapping[str, pa.Table]) -> _Changes:
    """Return the earlier tests, if they cover every pair and left out no question."""
    changes = {(pair.first, pair.second): pair.change for pair in tested}
    all_pairs = set(map(frozenset, changes)) == set(map(frozenset, combinations(rows, 2)))
    sizes = {*map(len, rows.values()), *(change.questions for change in changes.values())}
    return changes if all_pairs and len(sizes) == 1 else {}


def _tested(rows: Mapping[str, pa.Table]) -> _Changes:
    family = {}
    for one, other in combinations(rows, 2):
        places = pc.index_in(rows[one]["question_id"], rows[other]["question_id"].combine_chunks())
        both = rows[one].filter(pc.is_valid(places)), rows[other].take(places.drop_null())
        if len(both[0]):
            video = numbered(both[0]["group_id"])[1].astype(np.int64)
            family[one, other] = Pairs(np.array([own["correct"].to_numpy() for own in both]), video)
    return dict(zip(family, judge(list(family.values())), strict=True))


def _gap(change: Change, sign: int) -> Gap:
    points = sign * change.points
    return Gap(
        points=points or 0,  # and not minus zero
        questions=change.questions,
        videos=change.videos,
        p_value=change.p_value,
        detectable=change.detectable,
        behind=points > 0 and change.verdict != "inconclusive",
    )
