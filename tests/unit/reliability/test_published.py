"""`reelcheck check` on records and labels as the reliability paper's authors publish them."""

import json

import pyarrow.parquet as pq
import pytest

from reelcheck.reliability.responses_file import read_responses
from tests.support.commands import reelcheck
from tests.support.panels import simulate

VIEWS = {"base": "base", "other": "dense_acquisition"}
ROLES = {"pilot": "calibration", "test": "test"}
LABEL_FILES = {"pilot": "pilot_labels.csv", "test": "sealed_test_labels.csv"}


def publish(panel, folder):
    """Two shards for each model, and a label file for each half."""
    for row in panel.responses:
        record = {
            "answer": "A",
            "candidate_probabilities": [row[f"p_{letter}"] for letter in "ABCD"],
            "frame_budget": 16,
            "model_id": row["model"],
            "model_revision": "0c35",
            "question_id": row["question_id"],
            "role": ROLES[row["split"]],
            "video_id": row["group_id"],
            "view_id": VIEWS[row["view"]],
        }
        shard = folder / "shards" / row["model"] / f"shard_{int(row['group_id'][-1]) % 2}"
        shard.mkdir(parents=True, exist_ok=True)
        with (shard / "responses.jsonl").open("a") as file:
            print(json.dumps(record), file=file)
    for side, name in LABEL_FILES.items():
        rows = [
            f"{label['question_id']},{label['question_id'][:4]},{'ABCD'.index(label['answer'])}"
            for label in panel.labels
            if label["question_id"] in panel.ids(side)
        ]
        (folder / name).write_text("\n".join(["question_id,video_id,gold_candidate_index", *rows]))


def check(folder):
    labels = (f"--labels={folder / name}" for name in LABEL_FILES.values())
    return reelcheck("check", folder / "shards", *labels, "--output", folder / "out")


def test_the_real_records_are_read_as_they_are(shared_data):
    path = shared_data / "published-records/responses.jsonl"
    saved = read_responses([str(path)])
    assert saved.calls["view"].to_pylist() == ["base", "shifted", "dense", "reversed"]
    assert saved.calls["probabilities"].to_pylist() == [
        json.loads(line)["candidate_probabilities"] for line in path.read_text().splitlines()
    ]
    assert [facts.split for facts in saved.questions.values()] == ["pilot"]


@pytest.mark.slow
def test_shards_give_the_result_of_one_table(tmp_path):
    panel = simulate(videos=24, models=("org/m1", "org/m2"))
    publish(panel, tmp_path)
    assert check(tmp_path).code == 0
    tables = panel.write(tmp_path / "plain")
    arguments = (tables / "responses.csv", "--labels", tables / "labels.csv")
    assert reelcheck("check", *arguments, "--output", tables / "out").code == 0
    ours, theirs = (
        pq.read_table(folder / "out/predictions.parquet").drop_columns("category")
        for folder in (tables, tmp_path)
    )
    assert ours.num_rows == 192
    assert ours == theirs


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("shards/m1/shard_1/responses.jsonl", '"0c35"', '"72c8"', "model_revision is '72c8', but"),
        ("shards/m1/shard_1/responses.jsonl", ": 16", ": 8", "frame_budget is 8, but 16"),
        ("shards/m1/shard_1/responses.jsonl", '"calibration"', '"policy"', "role is 'policy'"),
        ("shards/m1/shard_1/responses.jsonl", '"v001-0"', '"v000-0"', "shard_0/responses.jsonl"),
        ("pilot_labels.csv", ",v000,", ",v999,", "video_id is 'v999', but 'v000'"),
        ("pilot_labels.csv", "v000-0,v000", "v003-0,v003", "is also on line 2 of"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, file, old, new, cause):
    publish(simulate(videos=4, models=("m1",)), tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    outcome = check(tmp_path)
    assert outcome.code == 2
    assert cause in outcome.err
