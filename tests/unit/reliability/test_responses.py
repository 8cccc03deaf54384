"""The array of responses is the same from every form of table, whatever its order and chunks."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from reelcheck.errors import InputError
from reelcheck.reliability import features, responses
from reelcheck.reliability.responses import ModelSetup, QuestionInfo, Responses, Subjects
from reelcheck.reliability.responses_file import read_rows

INFOS = [
    QuestionInfo(f"{'qQé'[n % 3]}{n}", f"v{n % 4}", "test", 2 + n % 3, [None, "b", "a"][n % 3])
    for n in range(300)
]
SETUPS = {"m": {"base": ModelSetup(frame_budget=16, model_revision="r")}}


def calls(seed):
    random = np.random.default_rng(seed)
    rows = [
        {"question_id": info.question_id, "model": model, "view": view}
        | {"probabilities": random.dirichlet([1] * info.option_count).tolist()}
        for info in INFOS[1:]
        for model in ("m", "a")
        for view in ("dense", "base", "all")
        if random.random() < 0.7
    ]
    return [rows[place] for place in random.permutation(len(rows))]


def encoded_in_chunks(table):
    """Each chunk has a dictionary of its own, as the row groups of a Parquet file do."""
    parts = [table.slice(start, 97) for start in range(0, len(table), 97)]
    for place, part in enumerate(parts):
        columns = [pc.dictionary_encode(c) if c.type == pa.string() else c for c in part.columns]
        parts[place] = pa.table(columns, part.column_names)
    return pa.concat_tables(parts)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(responses, "_BATCH_ROWS", 50)


@pytest.mark.parametrize("form", [lambda table: table, encoded_in_chunks])
@pytest.mark.parametrize("seed", range(2))
def test_every_call_lands_in_its_own_cell_and_survives_the_stored_table(form, seed):
    rows = calls(seed)
    failed = {"question_id": INFOS[0].question_id, "model": "x", "view": "y", "probabilities": None}
    table = form(pa.Table.from_pylist([*rows[:60], failed, *rows[60:]]))
    built = Responses.from_calls(Subjects.of(INFOS).table, table, SETUPS)
    ids = sorted({row["question_id"] for row in rows})
    assert list(built.subjects) == [i for key in ids for i in INFOS if i.question_id == key]
    assert (built.models, built.views) == (("a", "m"), ("base", "all", "dense"))
    expected = np.full((len(ids), 2, 3, 4), np.nan)
    for row in rows:
        model, view = built.models.index(row["model"]), built.views.index(row["view"])
        expected[ids.index(row["question_id"]), model, view] = [*row["probabilities"], 0, 0][:4]
    np.testing.assert_array_equal(built.probabilities, expected)
    assert {task: own.tolist() for task, own in built.tasks.items()} == {
        task: [n for n, info in enumerate(built.subjects) if info.category == task] for task in "ab"
    }

    again = Responses.from_table(form(built.to_table()))
    assert (again.subjects, again.given_setups()) == (built.subjects, built.given_setups())
    np.testing.assert_array_equal(again.probabilities, expected)


def test_features_do_not_depend_on_the_block_or_on_the_other_rows(monkeypatch):
    built = Responses.from_calls(Subjects.of(INFOS).table, pa.Table.from_pylist(calls(0)))
    whole, rows = features.feature_matrix(built, 1), np.arange(1, 258)
    monkeypatch.setattr(features, "_BLOCK_CELLS", 1)
    np.testing.assert_array_equal(features.feature_matrix(built, 1, rows), whole[rows])
    base = features.feature_matrix(built.aligned(built.models, ["base"]), 1)
    np.testing.assert_array_equal(whole[:, : base.shape[1]], base)  # as the baselines assume


@pytest.mark.parametrize(
    ("column", "first", "second", "message"),
    [
        ("category", 1, True, "row 2: category is 'True', but '1' for the same question on row 1"),
        ("category", "a", ["a"], "row 2: category must be text"),
        ("frame_size", 1, True, "row 2: frame_size is 'True', which is not a number"),
    ],
)
def test_a_cell_that_only_equals_an_earlier_one_is_read_anew(column, first, second, message):
    row = {"question_id": "q", "model": "m", "view": "base", "p_A": 0.5, "p_B": 0.5}
    other = {"view": "dense"} if column == "category" else {"question_id": "r"}
    with pytest.raises(InputError, match=message):
        read_rows([row | {column: first}, row | other | {column: second}])
