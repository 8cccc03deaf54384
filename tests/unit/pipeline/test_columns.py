"""The columnar helpers against plain Python, and reading records in groups."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.errors import IntegrityError
from reelcheck.files.csv_output import csv_of_columns, csv_text
from reelcheck.parallel import map_here
from reelcheck.pipeline import record_rows, stored_answers
from reelcheck.pipeline.gather import gather
from reelcheck.runs.columns import (
    among,
    differs,
    distinct,
    filtered,
    highest,
    places_in,
    plain,
    taken,
)
from reelcheck.runs.plan import read_plan
from reelcheck.store import parquet
from reelcheck.store.manifest import Manifest
from tests.support.evaluations import question, sleeping_project

CHUNKS = st.lists(st.lists(st.sampled_from([*"abcd", None]), max_size=4), max_size=4)


def encoded(chunks):
    parts = [pa.array(part, pa.string()).dictionary_encode() for part in chunks]
    return pa.chunked_array(parts, pa.dictionary(pa.int32(), pa.string()))


TEXT_LISTS = st.none() | st.lists(st.sampled_from(["", "a", None]), max_size=2)


@given(st.lists(st.tuples(TEXT_LISTS, TEXT_LISTS)), st.integers(0, 4), st.integers(0, 4))
def test_lists_differ_where_python_says_so_however_they_are_chunked(rows, one_cut, other_cut):
    one, other = (pa.array([row[side] for row in rows], pa.list_(pa.string())) for side in (0, 1))
    one = pa.chunked_array([one[:one_cut], one[one_cut:]])
    other = pa.chunked_array([other[:other_cut], other[other_cut:]])
    assert differs(one, other).tolist() == [left != right for left, right in rows]


@given(CHUNKS, st.lists(st.sampled_from("abcx"), max_size=4))
def test_a_column_with_a_dictionary_for_each_chunk_reads_like_a_list(chunks, wanted):
    column, values = encoded(chunks), [value for part in chunks for value in part]
    assert among(column, wanted).tolist() == [value in wanted for value in values]
    places = [wanted.index(value) if value in wanted else -1 for value in values]
    assert places_in(column, wanted).tolist() == places
    assert distinct(column) == list(dict.fromkeys(filter(None, values)))
    table = pa.table({"text": column, "empty": pa.nulls(len(values), pa.int64())})
    kept = filtered(table, among(column, wanted))
    assert kept.to_pylist() == [row for row in table.to_pylist() if row["text"] in wanted]
    found = taken(plain(table), places_in(pa.array(wanted, pa.string()), column))
    assert found["text"].to_pylist() == [value if value in values else None for value in wanted]


@given(st.lists(st.none() | st.lists(st.sampled_from([0.0, 0.25, 0.5]), max_size=4), min_size=1))
def test_the_highest_is_the_first_of_those_that_tie(lists):
    first, sharing = highest(pa.array(lists, pa.list_(pa.float64()))[1:])
    assert first.tolist() == [own.index(max(own)) if own else -1 for own in lists[1:]]
    assert sharing.tolist() == [own.count(max(own)) if own else 0 for own in lists[1:]]


@given(st.lists(st.tuples(*[st.sampled_from(["a", " =1", "-", '"', None, -1.5, True])] * 2)))
def test_columns_give_the_same_csv_as_rows(rows):
    assert csv_of_columns(zip(*rows, strict=True)) == csv_text(rows)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = sleeping_project(tmp_path_factory.mktemp("finished"), videos=3)
    project.rows = [question(number, number % 3) for number in range(12)]
    project.run()
    run = project.namespace.find_run(project.name)
    return (
        project,
        (project.namespace, run, read_plan(run)),
        Manifest.read(run, run.require_finished()),
    )


def test_a_large_run_is_read_in_groups_with_each_object_once(finished, monkeypatch):
    project, where, manifest = finished
    groups = []

    def watched(function, shared, items):
        groups.extend(items)
        return map_here(function, shared, items)

    whole = gather(*where, manifest, watched).calls
    assert not groups  # a small run starts no task
    monkeypatch.setattr(record_rows, "FEWEST_OBJECTS_FOR_TASKS", 3)
    monkeypatch.setattr(stored_answers, "_MOST_OBJECTS", 2)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 5)
    assert gather(*where, manifest, watched).calls.to_pylist() == whole.to_pylist()
    assert [len(group.objects) for group in groups] == [2, 1]
    read, stored = (
        {(row["question_id"], row["view"]): row["probabilities"] for row in rows}
        for rows in (whole.to_pylist(), project.records())
    )
    assert (len(read), read) == (24, stored)


def test_a_key_must_be_in_the_very_object_that_the_manifest_names(finished):
    _, where, manifest = finished
    rows = pa.Table.from_batches(manifest.batches()).to_pylist()
    rows[0]["object"] = next(row["object"] for row in rows if row["object"] != rows[0]["object"])
    with pytest.raises(IntegrityError, match=f"{rows[0]['object']} has no record {rows[0]['key']}"):
        gather(*where, Manifest.of([pa.Table.from_pylist(rows)]))
