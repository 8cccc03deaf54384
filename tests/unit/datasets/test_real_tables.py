"""Real files, and those that once failed, read as a plain `table`."""

import json

import pytest

from reelcheck.errors import InputError
from reelcheck.reliability.responses_file import read_responses
from tests.unit.datasets.reading import read
from tests.unit.datasets.rows import golds, proposal_for, save

FAILED = {
    "skipped-letter.jsonl": ({}, [("red", "green", "blue", "white")], {"q1": "C"}, 0),
    "options-object.json": ({}, [("the cook", "the guest")], {"q1": "B"}, 0),
    "own-split.json": ({"columns": {"split": ""}}, [("the cook", "the guest")], {"q1": "B"}, 0),
    "open-rows.jsonl": ({"skipBadRows": True}, [("the cook", "the guest")], {"q1": "B"}, 1),
    "hidden-gold.csv": (
        {"unlabelled": ["NA"]},
        [("the cook", "the guest", "nobody")] * 2,
        {"q1": "B"},
        0,
    ),
    "none-nan.tsv": (
        {"filler": ["nan"]},
        [("None", "Two", "One", "Three"), ("Yes", "No")],
        {"q1": "A", "q2": "B"},
        0,
    ),
}


@pytest.mark.parametrize("name", FAILED)
def test_a_table_that_once_failed_gives_its_right_value(shared_data, name):
    fields, *right = FAILED[name]
    found = read("table", shared_data / "failing" / name, **fields)
    assert [[q.options for q in found.questions], found.answers, found.rows_left_out] == right


def test_without_its_setting_such_a_table_names_it(shared_data):
    folder = shared_data / "failing"
    for name, way_out in (
        ("own-split.json", "--column split="),
        ("open-rows.jsonl", "--skip-bad-rows"),
        ("hidden-gold.csv", "--unlabelled 'NA'"),
    ):
        with pytest.raises(InputError, match=way_out):
            read("table", folder / name)
    assert "--filler 'nan'" in read("table", folder / "none-nan.tsv").warnings[0]


def test_one_model_is_spelt_in_two_ways(shared_data):
    saved = read_responses([str(shared_data / "failing" / "nfd-model.csv")])
    assert (len(saved.calls), len(saved.calls["model"].unique())) == (2, 1)


def rows_in(path):
    text = path.read_text()
    return json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


def by_letter(options, letter):
    return options["ABCDEF".index(letter)]


# For each excerpt, a row's video and the text of its right option. An open-ended row has none.
EXCERPTS = {
    "video_holmes/test_Video-Holmes.json": lambda r: (r["video ID"], r["Options"][r["Answer"]]),
    "minerva/minerva.json": lambda r: (r["video_id"], r[f"answer_choice_{r['answer_id']}"]),
    "mlvu/test_mcq_gt.json": lambda r: (r["video"], str(r["answer"])),
    "longvideobench/lvb_val.json": lambda r: (
        r["video_path"],
        r["candidates"][r["correct_choice"]],
    ),
    "vsi_bench/test.jsonl": lambda r: (
        r["options"] and (r["scene_name"], by_letter(r["options"], r["ground_truth"])[3:])
    ),
}


def check_as_proposed(path, expect, **fields):
    expected = list(map(expect, rows_in(path)))
    found = read("table", path, columns=proposal_for(path), skipBadRows=True, **fields)
    got = list(zip((q.video for q in found.questions), golds(found), strict=True))
    assert got == [(video, gold.strip()) for video, gold in filter(None, expected)]
    assert found.rows_left_out == expected.count(None)


@pytest.mark.parametrize("name", EXCERPTS)
def test_an_excerpt_is_read_with_the_proposed_mapping(shared_data, name):
    check_as_proposed(shared_data / "annotations" / name, EXCERPTS[name])


def test_each_file_of_tvbench_is_read_with_the_proposed_mapping(shared_data):
    paths = list((shared_data / "annotations" / "tvbench" / "json").iterdir())
    assert len(paths) == 10
    for path in paths:
        # Its options and answers are 0 to 3, so the answers could be indices too.
        fields = {"answerFormat": "text"} if path.stem == "object_count" else {}
        check_as_proposed(path, lambda row: (row["video"], row["answer"]), **fields)


def test_lvbench_is_read_once_it_has_a_row_for_each_question(shared_data, tmp_path):
    videos = rows_in(shared_data / "annotations" / "lvbench" / "video_info.meta.jsonl")
    rows = [{"key": video["key"]} | row for video in videos for row in video["qa"]]
    check_as_proposed(
        save(tmp_path / "flat.jsonl", rows),
        lambda r: (r["key"], by_letter(r["question"].strip().split("\n")[-4:], r["answer"])[4:]),
    )
