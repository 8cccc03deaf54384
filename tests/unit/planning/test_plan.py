import json
import os
import shutil

import pytest

from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.job.permissions import Permissions
from reelcheck.planning.prepare import commit
from reelcheck.store import layout, parquet
from tests.support.clips import write_clip
from tests.support.evaluations import Project, question
from tests.support.servers.minio import upload


def sides(prepared):
    return {q.video: q.split for q in prepared.questions}


def test_missing_videos_bad_rows_and_bad_models_are_all_named_at_once(tmp_path, fake_models):
    project = Project.create(tmp_path, {"b": fake_models["b"], "gone": tmp_path / "gone"}, 10, 10)
    (tmp_path / "v3.mp4").unlink()
    (tmp_path / "v7.mp4").unlink()
    project.rows[7]["options"] = []
    project.spec["targetCheck"] = {"development": ["never-run"]}
    with pytest.raises(InputError) as refusal:
        project.prepare()
    heading, *problems = str(refusal.value).splitlines()
    expected = [
        "item 8: has 0 options",
        f"item 4: video {tmp_path}/v3.mp4: not found",
        f"item 8: video {tmp_path}/v7.mp4: not found",
        "model gone:",
        "no run never-run",
    ]
    assert heading == "5 problems:"
    assert all(part in problem for part, problem in zip(expected, problems, strict=True))
    assert project.store.list() == []


def test_a_dataset_in_s3_gives_the_same_questions_as_its_folder(project, bucket):
    local = project.prepare()
    upload(project.folder, f"{bucket}/some data")
    project.spec["dataset"] = {"questions": f"{bucket}/some data/questions.json"}
    assert project.prepare().objects == local.objects
    project.spec["dataset"]["videos"] = f"{bucket}/elsewhere/"
    with pytest.raises(InputError, match=r"(?s)elsewhere/v0.mp4: not found.*v1.mp4: not found"):
        project.prepare()


def test_labels_are_sealed_apart_from_all_that_workers_get(project):
    del project.rows[0]["answer"]
    prepared = project.prepare()
    tables = {key: parquet.from_bytes(content, key) for key, content in prepared.objects.items()}
    assert "answer" not in tables[layout.QUESTIONS].column_names
    gold = {row["question_id"]: row.get("answer") for row in project.rows}
    for key, side in ((layout.PILOT_LABELS, "pilot"), (layout.TEST_LABELS, "test")):
        ids = [q.question_id for q in prepared.questions if q.split == side]
        assert tables[key].to_pydict() == {"question_id": ids, "answer": [gold[i] for i in ids]}
    assert prepared.questions[0].split == "unlabelled"
    assert set(prepared.plan.checksums) == set(tables)


def test_row_order_workers_and_file_times_do_not_make_a_new_run(project):
    digest = project.prepare().plan.digest
    project.rows.reverse()
    project.spec["workers"]["max"] = 7
    os.utime(project.folder / "v0.mp4", (1, 1))
    assert project.prepare().plan.digest == digest
    project.rows[0]["answer"] = "B"
    assert project.prepare().plan.digest != digest


def test_an_unchanged_file_is_checksummed_once(project, monkeypatch):
    project.prepare()
    read, checksum = [], locations.checksum
    monkeypatch.setattr(
        locations, "checksum", lambda file, *rest: read.append(file) or checksum(file, *rest)
    )
    write_clip(project.folder / "v1.mp4", seed=9)
    project.prepare()
    assert read == [str(project.folder / "v1.mp4")]


def test_copies_of_one_video_stay_on_one_side(project):
    for number in range(2, 12):
        shutil.copy(project.folder / "v0.mp4", project.folder / f"v{number}.mp4")
        project.rows.append(question(10 + number, number))
    assert {q.group_id for q in project.prepare().questions} == {"v0.mp4", "v1.mp4"}
    for row in project.rows:
        row["group_id"] = row["video"]
    assert "same footage in both halves" in project.prepare().warnings[0]


def test_later_runs_of_a_name_keep_each_video_on_its_side(tmp_path, fake_models):
    project = Project.create(tmp_path, {"b": fake_models["b"]}, videos=30, questions=30)
    rows, seen = project.rows, {}
    for project.rows in (rows[:4], rows[4:9], rows):
        prepared = project.prepare()
        commit(prepared, project.namespace.history("trial"))
        assert all(seen.setdefault(video, side) == side for video, side in sides(prepared).items())
    project.name = "afresh"
    assert sides(project.prepare()) != seen


def test_an_unfinished_run_never_resolves_its_branch_again(project, fake_models, monkeypatch):
    branches = {"main": "1" * 40}

    def download(_repository, name, revision):
        snapshot = project.folder / branches.get(revision, revision)
        return shutil.copytree(fake_models["b"], snapshot, dirs_exist_ok=True) / name

    monkeypatch.setattr("reelcheck.files.hub.download_file", download)
    project.panel["models"][0]["model"] = "org/model"
    run = commit(project.prepare(), project.namespace.history("trial"))
    branches["main"] = "2" * 40
    assert project.prepare().plan.digest == run.digest
    run.set_finished("0" * 16)
    assert project.prepare().plan.models[0].revision == "2" * 40


def test_auto_precision_follows_the_device(project):
    del project.panel["models"][0]["precision"]
    precisions = [project.prepare(on_gpu).plan.models[0].precision for on_gpu in (False, True)]
    assert precisions == ["float32", "bfloat16"]


def test_an_unsupported_family_is_refused_before_anything_loads(project):
    (project.folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    project.panel["models"][0]["model"] = "."
    with pytest.raises(InputError, match=r"of type bert, which .* a model of images and text"):
        project.prepare()


@pytest.mark.parametrize(
    "video", ["../outside.mp4", "link.mp4", "s3://team/store/other/records/x.parquet"]
)
def test_in_a_cluster_a_table_cannot_name_files_beyond_its_bounds(tmp_path, fake_models, video):
    project = Project.create(tmp_path / "volume", {"b": fake_models["b"]})
    (project.folder / "link.mp4").symlink_to(write_clip(tmp_path / "outside.mp4"))
    permissions = Permissions(
        store="s3://team/store", folders=[str(project.folder), str(fake_models["b"])]
    )
    project.prepare(permissions=permissions)
    project.rows[0]["video"] = video
    with pytest.raises(InputError, match=r"item 1: .*(must be in S3|inside the store)"):
        project.prepare(permissions=permissions)


def test_a_resumed_run_keeps_its_precision_when_the_gpus_are_away(project):
    del project.panel["models"][0]["precision"]
    first = project.prepare(on_gpu=True)
    commit(first, project.namespace.history("trial"))
    assert project.prepare(on_gpu=False).plan == first.plan


def test_a_split_column_does_not_outlast_its_removal(project):
    hashed = sides(project.prepare())
    for row in project.rows:
        row["split"] = "test"
    commit(project.prepare(), project.namespace.history("trial"))
    for row in project.rows:
        del row["split"]
    assert sides(project.prepare()) == hashed


def test_kept_sides_that_miss_the_fraction_are_pointed_out(tmp_path, fake_models):
    project = Project.create(tmp_path, {"b": fake_models["b"]}, 8, 8)
    commit(whole := project.prepare(), project.namespace.history("trial"))
    assert whole.warnings == []
    project.rows = [row for row in project.rows if sides(whole)[row["video"]] == "pilot"]
    assert "The pilot has 4 of 4" in project.prepare().warnings[0]


def as_type(project, folder, **config):
    """Point the project's first model at a copy of its checkpoint, with these changes."""
    model = project.panel["models"][0]
    path = shutil.copytree(model["model"], folder) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    model["model"] = str(folder)
    return model


@pytest.mark.parametrize(
    ("config", "versions"),
    [
        ({"model_type": "qwen3_vl"}, {}),
        ({"model_type": "internvl"}, {"internvl": 2}),
        ({"model_type": "qwen3_5"}, {"generic": 1, "cue": 1}),
        (
            {"model_type": "ours", "auto_map": {"AutoModelForImageTextToText": "ours.Model"}},
            {"generic": 1, "cue": 1},
        ),
    ],
)
def test_any_image_text_model_is_planned_with_its_codes_versions(
    project, tmp_path, config, versions
):
    as_type(project, tmp_path / "copy", **config)
    assert project.prepare().plan.models[0].versions == versions


def test_an_encoder_decoder_model_is_refused(project, tmp_path):
    as_type(project, tmp_path / "copy", model_type="florence2", is_encoder_decoder=True)
    with pytest.raises(InputError, match="is an encoder-decoder model"):
        project.prepare()


def test_each_input_setting_has_its_own_key_and_reaches_the_scorer(project, tmp_path):
    model, keys = as_type(project, tmp_path / "copy", model_type="gemma3"), set()
    options = {"processorOptions": {"size": {"height": 8}}, "templateOptions": {"brief": True}}
    for name, value in [("route", "plain"), ("cue", ""), ("cue", "So:"), *options.items()]:
        model[name] = value
        keys.add((pinned := project.prepare().plan.models[0]).key)
    config = pinned.scorer_config()
    assert (len(keys), pinned.versions, config.cue) == (5, {"generic": 1}, "So:")
    assert [config.processor_options, config.template_options] == [*options.values()]
