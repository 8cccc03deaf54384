"""Pairing two runs' columns, against the same rules in plain Python."""

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck.comparison.grading import GRADED, GradedRun
from reelcheck.comparison.pairing import Pairing
from reelcheck.runs.questions import QUESTION_COLUMNS

# What a run knows of one question: the question itself, and the model's answer.
ROW = st.fixed_dictionaries(
    {
        "options": st.sampled_from([["x", "y"]] * 4 + [["x", "z"], ["xy"]]),
        "gold": st.sampled_from("AAAAB"),
        "split": st.sampled_from(["test", "pilot"]),
        "letter": st.sampled_from(["A", "B", None]),
        "score": st.sampled_from([0.5, None]),
        "is_lost": st.booleans(),
        "replies": st.sampled_from([None, [], ["r"], ["s"], ["r", "s"]]),
        "local_keys": st.sampled_from([None, [], ["k"], ["k", "l"]]),
    }
)
ROWS = st.dictionaries(st.sampled_from(["q10", "q9", "é", "Z"]), ROW)


def run_of(rows):
    listed = [
        row | {"question_id": key, "group_id": key, "correct": row["letter"] == row["gold"]}
        for key, row in rows.items()
    ]
    answers, questions = (pa.Table.from_pylist(listed, own) for own in (GRADED, QUESTION_COLUMNS))
    labels = {key: row["gold"] for key, row in rows.items()}
    return GradedRun("run", labels, {"m": answers}, questions, {})


@settings(max_examples=60)
@given(ROWS, ROWS, st.sampled_from(["accuracy", "aurc"]))
def test_unchanged_questions_are_paired_by_id_in_whichever_order_they_come(old, new, metric):
    def is_compared(key):
        both = old[key], new[key]
        is_same = all(old[key][name] == new[key][name] for name in ("options", "gold"))
        is_scored = all(row["score"] and row["split"] == "test" for row in both)
        return is_same and (metric == "accuracy" or is_scored)

    keys = sorted(filter(is_compared, old.keys() & new.keys()))
    pairing = Pairing(run_of(old), run_of(new), "m", metric)
    assert [ids.to_pylist() for ids in pairing.both("question_id")] == [keys, keys]
    if keys:
        shared = [bool({*(old[k]["replies"] or ())} & {*(new[k]["replies"] or ())}) for k in keys]
        assert pairing.same_replies.tolist() == shared
        assert pairing.lost_twice.tolist() == [
            old[k]["is_lost"] and new[k]["is_lost"] for k in keys
        ]


def test_a_model_is_unchanged_only_if_every_answer_rests_on_the_same_local_calls_alone():
    row = {"options": ["x"], "gold": "A", "letter": "A", "replies": [], "local_keys": ["k", "l"]}

    def is_unchanged(before, after):
        runs = (run_of({"q1": row, "q2": row | own}) for own in (before, after))
        return Pairing(*runs, "m", "accuracy").unchanged

    assert is_unchanged({}, {})
    assert is_unchanged({"letter": None}, {"letter": None})
    for change in ({"letter": None}, {"local_keys": ["k"]}, {"replies": ["r"]}):
        assert not is_unchanged({}, change)
        assert not is_unchanged(change, {})
    for both in ({"local_keys": []}, {"local_keys": None}, {"replies": ["r"]}):
        assert not is_unchanged(both, both)
