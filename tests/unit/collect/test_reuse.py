import os
import shutil

import pytest

from reelcheck.collect.record_index import RecordIndex
from reelcheck.errors import InputError
from reelcheck.store import layout, records
from tests.support.clips import write_clip
from tests.support.evaluations import Project, question


@pytest.fixture
def project(tmp_path, fake_models):
    """Four questions on two clips, for one model under two views: eight calls."""
    return Project.create(tmp_path, {"b": fake_models["b"]})


def counts(report):
    return report.calls.made, report.calls.reused


@pytest.mark.slow
def test_a_second_run_makes_no_call_and_a_new_question_only_its_own(project):
    first, second = project.run(), project.run()
    assert (counts(first), counts(second)) == ((8, 0), (0, 8))
    assert (first.run, first.reliability) == (second.run, second.reliability)
    project.rows.append(question(4, 0))
    assert {call.question_id for call in project.calls_to_make()} == {"q04"}
    assert counts(project.run()) == (2, 8)


def test_names_paths_and_labels_are_no_part_of_a_key(project, fake_models):
    project.run()
    project.name = "renamed"
    moved = shutil.copytree(fake_models["b"], project.folder / "moved")
    (moved / "optimizer.pt").write_bytes(b"no answer depends on this")
    project.panel["models"][0] |= {"name": "other", "model": str(moved)}
    (project.folder / "v0.mp4").rename(project.folder / "v9.mp4")
    for row in project.rows:
        row |= {"question_id": "x" + row["question_id"], "answer": "A", "start": 0}
        row["video"] = row["video"].replace("v0", "v9")
    assert counts(project.run()) == (0, 8)
    assert {row["model"] for row in project.result_rows(layout.PREDICTIONS)} == {"other"}


def test_calls_with_one_key_are_computed_once(project):
    project.rows.append(project.rows[0] | {"question_id": "twin"})
    project.panel["views"] = {"base": 2, "dense": 2}
    project.panel["models"].append(project.panel["models"][0] | {"name": "same"})
    assert counts(project.run()) == (4, 16)
    assert len(project.result_rows(layout.RESPONSES)) == 20


@pytest.mark.parametrize(
    "change", [{"precision": "bfloat16"}, {"frameSize": 96}, {"route": "plain"}]
)
def test_another_setting_is_not_reused(project, change):
    project.run()
    project.panel["models"][0] |= change
    assert len(project.calls_to_make()) == 8


def test_other_weights_or_preprocessing_at_the_same_path_are_not_reused(project):
    folder = shutil.copytree(project.panel["models"][0]["model"], project.folder / "model")
    project.panel["models"][0]["model"] = str(folder)
    project.run()
    planned = project.prepare().weights["b"]
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\1")
    assert counts(project.run()) == (8, 0)
    with pytest.raises(InputError, match="changed since the run was planned"):
        [file.require_unchanged() for file in planned]
    with (folder / "chat_template.jinja").open("a") as template:
        template.write(" ")
    assert len(project.calls_to_make()) == 8


@pytest.mark.parametrize(
    "change",
    [{"options": ["dog", "cat", "bird"]}, {"question": "Another?"}, {"start": 0.3}, {"end": 0.8}],
)
def test_the_same_id_with_another_prompt_or_window_is_not_reused(project, change):
    project.run()
    project.rows[1] |= change
    assert [call.question_id for call in project.calls_to_make()] == ["q01", "q01"]


def test_another_frame_count_recomputes_only_its_view(project):
    project.run()
    project.panel["views"]["reversed"] = 4
    assert [call.view.name for call in project.calls_to_make()] == ["reversed"] * 4


def test_new_bytes_at_the_same_path_size_and_time_are_not_reused(project):
    project.run()
    video = project.folder / "v0.mp4"
    before, content = video.stat(), bytearray(video.read_bytes())
    content[-1] ^= 1
    video.write_bytes(content)
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {call.question_id for call in project.calls_to_make()} == {"q00", "q02"}


def test_a_deleted_shard_is_recomputed_and_one_written_twice_changes_nothing(project):
    first = project.run()
    predictions = project.result_rows(layout.PREDICTIONS)
    lost = project.record_files()[0]
    content = lost.read_bytes()
    lost.unlink()
    assert counts(project.run()) == (4, 4)
    sealed = project.results().uri

    lost.write_bytes(content)  # older than its replacement, yet it must not displace it
    again = project.run()
    assert (len(project.records()), counts(again)) == (12, (0, 8))
    assert (project.results().uri, again.reliability) == (sealed, first.reliability)
    assert project.result_rows(layout.PREDICTIONS) == predictions


def test_a_damaged_object_is_superseded_and_never_rewritten(project):
    project.run()
    damaged = project.record_files()[0]
    damaged.write_bytes(stump := damaged.read_bytes()[:100])
    assert counts(project.run()) == (4, 4)
    assert (damaged.read_bytes(), len(project.record_files())) == (stump, 3)


def test_what_a_worker_stored_just_before_dying_is_not_repeated(project):
    index = RecordIndex(project.prepare(), project.namespace)
    stored, lost = sorted(index.batches(), key=lambda batch: batch.video.location)
    project.rows = [row for row in project.rows if row["video"] == "v0.mp4"]
    project.run()
    for batch in (stored, lost):
        index.recover_batch(batch)
    assert index.missing_part(stored) is None
    assert index.missing_part(lost).calls == lost.calls
    assert index.calls["b"].made == 4


def test_records_follow_each_rows_options_and_hold_the_true_frames(project):
    write_clip(project.folder / "v0.mp4", frames=1)
    write_clip(project.folder / "v1.mp4", frames=9, fps=2)
    project.panel["views"] = {"base": 16}
    project.rows = [question(k, k % 2, options=list("stuvwxyz"[:k]), answer="B") for k in (2, 5, 8)]
    project.run()
    records = {len(record["options"]): record for record in project.records()}
    for options, record in records.items():
        assert len(record["probabilities"]) == options
        assert sum(record["probabilities"]) == pytest.approx(1)
        assert "answer" not in record
    assert records[2]["frame_indices"] == records[8]["frame_indices"] == [0] * 16
    assert records[5]["frame_indices"] == [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8]
    assert records[5]["timestamps"] == [index / 2 for index in records[5]["frame_indices"]]
    filled = [
        sum(row[f"p_{c}"] is not None for c in "ABCDEFGH")
        for row in project.result_rows(layout.RESPONSES)
    ]
    assert filled == [2, 5, 8]


def test_hidden_labels_give_predictions_and_no_figures(project):
    for row in project.rows:
        del row["answer"]
    reliability = project.run().reliability
    assert (reliability.evaluated, reliability.passed, reliability.gain) == (False, None, None)
    assert reliability.models["b"].accuracy is None
    assert reliability.verdict.startswith("Not evaluated")
    rows = project.result_rows(layout.PREDICTIONS)
    assert [(row["split"], row["correct"]) for row in rows] == [("unlabelled", None)] * 4
    assert all(row["answer"] in "ABC" for row in rows)


def test_what_another_evaluation_stores_meanwhile_is_not_computed(project):
    index = RecordIndex(project.prepare(), project.namespace)
    project.name, project.rows = "rival", project.rows[:3]
    project.run()
    store = project.namespace.records
    for batch in index.batches():
        index.adopt_new(batch, records.objects_in(store, batch.folder))
    assert [call.question_id for batch in index.batches() for call in batch.calls] == ["q03"] * 2
    assert dict(index.calls["b"]) == {"made": 0, "reused": 6, "failed": 0}


def test_sealed_objects_are_not_opened_until_they_are_rechecked(project, monkeypatch):
    project.labels = {"reelcheck.dev/schedule": "nightly"}
    project.run()
    damaged = project.record_files()[0]
    damaged.write_bytes(damaged.read_bytes()[:100])
    for project.name in ("trial", "tomorrow"):
        prepared = project.prepare()
        with monkeypatch.context() as patch:
            patch.setattr(records, "parquet", None)
            index = RecordIndex(prepared, project.namespace)
        assert (index.batches(), index.calls["b"].reused) == ([], 8)
        assert index.forget_damaged()
        assert ([len(batch.calls) for batch in index.batches()], index.calls["b"].reused) == (
            [4],
            4,
        )
        assert not index.forget_damaged()
