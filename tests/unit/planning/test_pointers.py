import shutil
from functools import partial

import boto3
import pytest
from botocore.config import Config
from huggingface_hub import hf_hub_download

from reelcheck.errors import InputError, SourceUnavailableError
from reelcheck.files import s3
from reelcheck.job.permissions import Permissions
from reelcheck.planning.pointers import read_pointer
from reelcheck.planning.prepare import commit
from tests.support.servers.minio import upload
from tests.support.servers.processes import free_port


@pytest.fixture
def pointer(project, fake_models):
    for step, model in (("step-1", "b"), ("step-2", "c")):
        shutil.copytree(fake_models[model], project.folder / step)
    project.panel["models"][0] |= {"model": "latest.txt", "pointer": True}
    return project.folder / "latest.txt"


@pytest.mark.parametrize(
    ("content", "model", "revision"),
    [
        (b"step-1", "{}/step-1", "main"),
        (b"\xef\xbb\xbf# tonight\r\n\r\n  ./step 1/ \r\n", "{}/step 1", "main"),
        (b"s3://bucket/step-1\n", "s3://bucket/step-1", "main"),
        (b"hf://org/name@v2\n", "org/name", "v2"),
    ],
)
def test_a_pointer_is_one_line(tmp_path, content, model, revision):
    (tmp_path / "latest").write_bytes(content)
    assert read_pointer(str(tmp_path / "latest")) == (model.format(tmp_path), revision)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "has 0"), ("step-1\nstep-2", "has 2"), ("step-3", r"latest.txt named .*step-3")],
)
def test_a_pointer_that_names_no_one_checkpoint_is_refused(project, pointer, content, cause):
    pointer.write_text(content)
    with pytest.raises(InputError, match=cause):
        project.prepare()


def test_a_pointer_is_read_once_for_each_run(project, pointer):
    pointer.write_text("step-1")
    run = commit(project.prepare(), project.namespace.history("trial"))
    pointer.write_text("step-2")
    assert project.prepare().plan.digest == run.digest
    run.set_finished("0" * 16)
    assert project.prepare().plan.models[0].source == str(project.folder / "step-2")


def test_a_pointer_cannot_lead_beyond_the_specs_bounds(project, pointer, fake_models):
    permissions = Permissions(store="s3://team/store", folders=[str(project.folder)])
    for target, cause in ((fake_models["b"], "must be in S3"), ("s3://team/store/b/runs", "store")):
        pointer.write_text(str(target))
        with pytest.raises(InputError, match=cause):
            project.prepare(permissions=permissions)


def test_the_same_weights_in_s3_are_the_same_model(project, fake_models, bucket):
    local = project.prepare().plan.models[0]
    for prefix in ("step-1", "step-1/optimizer", "step-10"):
        upload(fake_models["b"], f"{bucket}/{prefix}")
    project.panel["models"][0]["model"] = f"{bucket}/step-1/"
    assert project.prepare().plan.models[0].key == local.key


def test_an_outage_is_not_taken_for_bad_input(project, monkeypatch):
    nobody = f"http://127.0.0.1:{free_port()}"
    once = Config(retries={"total_max_attempts": 1})
    monkeypatch.setattr(s3, "client", lambda: boto3.client("s3", endpoint_url=nobody, config=once))
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", partial(hf_hub_download, endpoint=nobody)
    )
    monkeypatch.setattr("time.sleep", lambda _: None)
    for project.panel["models"][0]["model"] in ("s3://bucket/step-1", "org/model"):
        with pytest.raises(SourceUnavailableError):
            project.prepare()
