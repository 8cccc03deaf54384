"""Which changes to a checkpoint's folder void its records."""

import shutil

import pytest

from reelcheck import digests
from reelcheck.files import locations
from reelcheck.planning import pin_models
from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, fake_models, monkeypatch):
    # The sleeping scorer is a plugin. Here it stands for a model that Reelcheck loads itself.
    monkeypatch.setattr(pin_models, "_runs_other_code", lambda model, _: model.trust_remote_code)
    folder = shutil.copytree(fake_models["b"], tmp_path / "checkpoint")
    (folder / "args.json").write_text("{}")
    return Project.create(tmp_path, {"b": folder})


@pytest.fixture
def folder(project):
    return project.folder / "checkpoint"


@pytest.fixture(params=["this version", "release 0.1"])
def first(request, project, folder):
    """A finished run. The release gave a folder this digest, and stored no list of its files."""
    prepared = project.prepare()
    files = {path.name: locations.checksum(str(path)) for path in folder.iterdir()}
    assert prepared.plan.models[0].revision == "sha256:" + digests.of_values(files)
    project.run()
    if request.param == "release 0.1":
        shutil.rmtree(project.namespace.checkpoints.uri)
    return prepared


def changes(project):
    return [warning for warning in project.prepare().warnings if "has changed" in warning]


def test_files_that_are_never_loaded_void_nothing(project, folder, first):
    for name in ("metrics.json", "training_config.json", "convert.py", "args.json"):
        (folder / name).write_text('{"step": 2}')
        prepared = project.prepare()
        assert prepared.digest == first.digest
        assert not any(file.location.endswith(name) for file in prepared.weights["b"])
    assert changes(project) == []
    assert project.run().calls.made == 0


def test_a_copy_with_a_new_file_has_the_records_under_another_name(project, folder, first):
    copy = shutil.copytree(folder, project.folder / "copy")
    (copy / "metrics.json").write_text("{}")
    project.panel["models"][0]["model"] = str(copy)
    shutil.rmtree(project.namespace.history("trial").store.uri)
    assert project.run().calls.made == 0


@pytest.mark.parametrize("name", ["generation_config.json", "video_preprocessor_config.json"])
def test_a_file_that_is_loaded_voids_the_records_and_is_named(project, folder, first, name):
    (folder / name).write_text("{}")
    for _ in range(2):  # a plan does not use the warning up
        assert f"(added: {name})" in changes(project)[0]
    assert project.run().calls.reused == 0
    assert changes(project) == []
    (folder / name).write_text('{"a": 1}')
    (folder / "metrics.json").write_text("{}")
    assert f"(changed: {name})" in changes(project)[0]


def test_a_models_own_code_may_read_any_file(project, folder):
    project.panel["models"][0]["trustRemoteCode"] = True
    project.run()
    (folder / "args.json").write_text('{"tiles": 2}')
    assert "(changed: args.json)" in changes(project)[0]


def test_a_plugin_may_read_any_file(tmp_path, fake_models):
    folder = shutil.copytree(fake_models["b"], tmp_path / "checkpoint")
    (folder / "args.json").write_text("{}")
    project = Project.create(tmp_path, {"b": folder})
    project.run()
    (folder / "args.json").write_text('{"tiles": 2}')
    assert "(changed: args.json)" in changes(project)[0]
