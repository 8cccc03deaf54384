"""Small files that would take all memory or time are refused, by every reader."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reelcheck.datasets.labels import read_labels
from reelcheck.errors import InputError
from reelcheck.files import tables
from reelcheck.reliability.responses_file import read_responses
from reelcheck.spec.loading import load_evaluation
from reelcheck.spec.yaml_text import parse_yaml
from tests.unit.datasets.reading import read

ROW = {"question_id": "q", "video": "v", "question": "Hm?", "A": "x", "B": "y", "answer": "A"}
ROW |= {"group_id": "v", "model": "m", "view": "base", "p_A": "0.5", "p_B": "0.5"}
NAMES = [*ROW, *(f"c{number}" for number in range(40_000)), "c39999"]


def as_split_file(path):
    (questions := path.with_name("questions.json")).write_text(json.dumps([ROW]))
    return read("table", questions, splitFile=str(path))


@pytest.fixture(params=["questions", "labels", "responses", "split file"])
def reader(request):
    return {
        "questions": lambda path: read("table", path),
        "labels": lambda path: read_labels([str(path)], {"q": 2}),
        "responses": lambda path: read_responses([str(path)]),
        "split file": as_split_file,
    }[request.param]


def write_parquet(path, column, **options):
    columns = {name: [cell] * len(column) for name, cell in ROW.items()} | {"category": column}
    pq.write_table(pa.table(columns), path, store_schema=False, compression="zstd", **options)
    return path


@pytest.mark.parametrize("nested", [False, True])
def test_parquet_rows_that_share_a_huge_value_are_refused(tmp_path, reader, nested):
    column = pa.DictionaryArray.from_arrays([0] * 3000, ["x" * 2_000_000])
    column = pa.ListArray.from_arrays(range(3001), column) if nested else column
    path = write_parquet(tmp_path / "t.parquet", column, dictionary_pagesize_limit=1 << 22)
    assert path.stat().st_size < 10_000
    with pytest.raises(InputError, match="unpacked, are larger than the limit of 1024 MiB"):
        reader(path)


def test_parquet_rows_that_share_a_prefix_are_measured_too(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 1 << 20)
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    with pytest.raises(InputError, match="unpacked, are larger"):
        read("table", write_parquet(tmp_path / "t.parquet", ["x" * 20_000] * 100, **options))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_very_many_columns_with_one_repeat_are_refused(tmp_path, reader, suffix):
    item = "{" + ",".join(f'"{name}":1' for name in NAMES) + "}"
    path = tmp_path / f"t.{suffix}"
    path.write_text({"csv": ",".join(NAMES), "json": f"[{item}]", "jsonl": item}[suffix])
    with pytest.raises(InputError, match=r"c39999 appears twice|more than the limit of 10,000"):
        reader(path)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"category": "x" * 200_000}, "longer than the limit"),
        ({"start": "1" * 10**5 + "x"}, "not a"),
    ],
)
def test_a_very_long_cell_is_refused(tmp_path, cells, cause):
    (tmp_path / "t.json").write_text(json.dumps([ROW | cells]))
    with pytest.raises(InputError, match=cause):
        read("table", tmp_path / "t.json")


def test_reading_stops_after_too_many_bad_rows(tmp_path, reader, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BAD_ROWS", 10)
    (tmp_path / "t.csv").write_text(",".join(ROW) + "\nx" * 100)
    with pytest.raises(InputError, match=r"limit of 10 bad rows\n.*11 rows have this fault"):
        reader(tmp_path / "t.csv")


DOUBLING = "k0: &k0 {a: 1}\n" + "".join(
    f"k{n + 1}: &k{n + 1} {{<<: [*k{n}, *k{n}]}}\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(DOUBLING, "line 11: more than the limit of 10,000", id="merge keys"),
        ("&a [*a]", "more than the limit of 10,000"),
        pytest.param("- " * 5000, "nested more deeply than the limit of 32", id="nesting"),
        ("? [[a]]", "line 1: a field's name must be text"),
        ("a: &a [[b]]\n*a : 1", "line 2: a field's name must be text"),
        ("a: !!bool maybe", "not valid YAML"),
        ("%YAML 1.7\n---\na: 1", "not valid YAML"),
    ],
)
def test_a_spec_that_cannot_be_built_is_refused(tmp_path, text, cause):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"spec\.yaml.*{cause}"):
        load_evaluation(tmp_path / "spec.yaml")


def test_ordinary_anchors_and_merge_keys_are_read():
    (document,) = parse_yaml("a: &m {x: &n 1}\nb: {<<: *m, y: *n}", "spec.yaml")
    assert document["b"] == {"x": 1, "y": 1}
