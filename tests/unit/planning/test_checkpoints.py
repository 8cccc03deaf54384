"""A team's own checkpoints and adapters: what is refused, and what is pinned."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.errors import InputError
from reelcheck.files import hub, locations
from reelcheck.files.sources import NoSuchFileError
from reelcheck.job.permissions import Permissions
from reelcheck.planning.checkpoint_files import model_files
from reelcheck.planning.prepare import commit
from tests.support.servers.minio import upload

INDEX = "model.safetensors.index.json"


@pytest.fixture(scope="module")
def built(tmp_path_factory, fake_models):
    """A model in three shards and an adapter, with weights that are only valid as files."""
    folder = tmp_path_factory.mktemp("built")
    sharded, adapter = shutil.copytree(fake_models["b"], folder / "sharded"), folder / "adapter-1"
    adapter.mkdir()
    shards = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3)]
    for name in shards:
        shutil.copy(sharded / "model.safetensors", sharded / name)
    (sharded / INDEX).write_text(json.dumps({"weight_map": dict(zip("abc", shards, strict=True))}))
    (sharded / "model.safetensors").rename(adapter / "adapter_model.safetensors")
    config = {"peft_type": "LORA", "base_model_name_or_path": str(fake_models["b"])}
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def model(project):
    return project.panel["models"][0]


@pytest.fixture
def sharded(project, model, built):
    model["model"] = "sharded"
    return shutil.copytree(built / "sharded", project.folder / "sharded")


@pytest.fixture
def adapter(project, built):
    return shutil.copytree(built / "adapter-1", project.folder / "adapter")


def configure(adapter, **changes):
    path = adapter / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def refusal(project, **options):
    with pytest.raises(InputError) as error:
        project.prepare(**options)
    return str(error.value)


def pinned(project):
    return project.prepare().plan.models[0]


@pytest.mark.parametrize("in_s3", [False, pytest.param(True, marks=pytest.mark.server)])
def test_all_that_a_checkpoint_lacks_is_named_at_once(project, model, sharded, in_s3, request):
    assert pinned(project).source == str(sharded)
    gone, cut, empty, *_ = sorted(sharded.glob("*.safetensors"))
    size = cut.stat().st_size
    cut.write_bytes(cut.read_bytes()[:-1])
    empty.write_bytes(b"")
    for name in (gone.name, "tokenizer.json", "processor_config.json", "chat_template.jinja"):
        (sharded / name).unlink()
    (sharded / "tokenizer_config.json").write_text('{"pad_')
    if in_s3:
        model["model"] = request.getfixturevalue("bucket") + "/step 1"
        upload(sharded, model["model"])
    assert refusal(project).partition(" is incomplete: ")[2].split("; ") == [
        "no tokenizer.json or tokenizer.model or vocab.json",
        "no processor_config.json or preprocessor_config.json",
        "no chat_template.jinja",
        f"no {gone.name}, which its index lists",
        f"{cut.name} has {size - 1:,} bytes, and its header says {size:,}",
        f"{empty.name} is empty",
        "tokenizer_config.json is not valid JSON",
    ]


@pytest.mark.parametrize(
    ("pattern", "content", "cause"),
    [
        (INDEX, None, f"no {INDEX} for shards such as model-00001-of-"),
        (INDEX, "{}", "lists no weights"),
        (INDEX, '{"weight_map": {', f"{INDEX} is not valid JSON"),
        ("model*", None, "no weights"),
        ("config.json", None, "no config.json"),
        ("model-00001*", "version https://git-lfs", "has no whole safetensors header"),
        ("model-00001*", "\0" * 1000, "has no whole safetensors header"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_broken_checkpoint_is_refused(project, sharded, pattern, content, cause):
    for path in sharded.glob(pattern):
        path.unlink() if content is None else path.write_text(content)
    assert cause in refusal(project)


def test_old_weights_cannot_hide_new_shards(project, sharded, fake_models):
    shutil.copy(fake_models["b"] / "model.safetensors", sharded)
    assert "model.safetensors would be loaded in place of the shards" in refusal(project)


def test_weights_that_end_anywhere_else_are_refused(fake_models, tmp_path):
    folder = shutil.copytree(fake_models["b"], tmp_path / "model")
    whole = (folder / "model.safetensors").read_bytes()

    @given(st.integers(0, len(whole) + 9).filter(lambda size: size != len(whole)))
    def check(size):
        (folder / "model.safetensors").write_bytes(whole.ljust(size)[:size])
        with pytest.raises(InputError, match=r"incomplete: model\.safetensors (is|has)"):
            model_files(str(folder), locations.names_in(str(folder)))

    check()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"peft_type": "PROMPT_TUNING"}, "only LORA is supported"),
        ({"alora_invocation_tokens": [1]}, "cannot be merged"),
        ({"base_model_name_or_path": None}, "give it as `model`, and this as `adapter`"),
        ({"base_model_name_or_path": "./base"}, "no Hub id, absolute path or s3:// prefix"),
        ({"base_model_name_or_path": "/no/such/base"}, "/no/such/base is not a folder"),
    ],
)
def test_an_adapter_that_cannot_be_used_is_refused(project, model, adapter, changes, cause):
    model["model"] = "adapter"
    configure(adapter, **changes)
    assert cause in refusal(project)


def test_an_adapter_must_be_whole_and_alone(project, model, adapter, fake_models):
    model["adapter"] = "adapter"
    assert "itself an adapter" in refusal(replace(project, panel=with_model(project, "adapter")))
    weights = adapter / "adapter_model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "adapter_model.safetensors has" in refusal(project)
    weights.unlink()
    assert "is incomplete: no adapter_model.safetensors" in refusal(project)
    shutil.copy(fake_models["b"] / "model.safetensors", adapter)
    assert "holds an adapter and also model.safetensors" in refusal(project)


def with_model(project, source):
    return project.panel | {"models": [project.panel["models"][0] | {"model": source}]}


def test_every_way_to_name_an_adapter_is_the_same_model(project, model, adapter):
    base = pinned(project)
    (project.folder / "latest.txt").write_text("adapter")
    (adapter / "optimizer.pt").write_text("cannot change an answer")
    keys = set()
    for names in (
        {"adapter": "adapter"},
        {"model": "adapter"},
        {"model": "latest.txt", "pointer": True},
    ):
        project.panel["models"] = [model | names]
        keys.add(pinned(project).key)
    assert len(keys) == 1
    assert base.key not in keys
    assert pinned(project).revision.endswith(f"+{base.revision}")


def test_permissions_cover_an_adapter_and_the_base_it_names(project, model, adapter, built):
    def refused_within(*folders, remote_code=False):
        allowed = [str(folder) for folder in (project.folder, *folders)]
        limits = Permissions(store="s3://team/store", folders=allowed, remote_code=remote_code)
        return refusal(project, permissions=limits)

    base = model["model"]
    model["adapter"] = str(built / "adapter-1")
    assert f"{built}/adapter-1: in a cluster, files must be in S3" in refused_within(base)
    model |= {"model": "adapter", "adapter": None}
    assert f"{base}: in a cluster, files must be in S3" in refused_within()
    configure(adapter, base_model_name_or_path="s3://team/store/other/records")
    assert "inside the store" in refused_within()
    configure(adapter, base_model_name_or_path="org/base")
    model["trustRemoteCode"] = True
    assert "needs a full commit" in refused_within(remote_code=True)


@pytest.mark.parametrize(
    "names",
    [
        {"model": "org/base", "revision": "v1", "adapter": "org/lora", "adapterRevision": "v2"},
        {"model": "org/lora", "revision": "v2"},
        {"model": "adapter.txt", "pointer": True},
        {"model": "base.txt", "pointer": True, "adapter": "org/lora", "adapterRevision": "v2"},
    ],
)
def test_both_hub_commits_are_kept_until_a_run_ends(project, model, adapter, monkeypatch, names):
    configure(adapter, base_model_name_or_path="org/base", revision="v1")
    (project.folder / "adapter.txt").write_text("hf://org/lora@v2")
    (project.folder / "base.txt").write_text("hf://org/base@v1")
    repositories, tags = {"org/base": model["model"], "org/lora": adapter}, {"v1": "1", "v2": "2"}

    def download(repository, name, revision):
        snapshot = project.folder / tags.get(revision, revision)
        path = shutil.copytree(repositories[repository], snapshot, dirs_exist_ok=True) / name
        if not path.exists():
            raise NoSuchFileError(name)
        return path

    monkeypatch.setattr(hub, "download_file", download)
    model |= names
    run = commit(project.prepare(), project.namespace.history("trial"))
    tags |= {"v1": "3", "v2": "4"}
    assert project.prepare().plan.digest == run.digest
    config = pinned(project).scorer_config()
    assert (config.source, config.revision) == ("org/base", "1")
    assert (config.adapter, config.adapter_revision) == ("org/lora", "2")
    run.set_finished("0" * 16)
    assert pinned(project).revision == "lora:4+3"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"adapterRevision": "v2"}, "adapterRevision needs an adapter"),
        ({"adapter": "adapter", "adapterRevision": "v2"}, "which has no revision v2"),
        ({"provider": "openai", "precision": "auto", "adapter": "x"}, "adapter does not apply"),
    ],
)
def test_fields_that_would_do_nothing_are_refused(project, model, adapter, fields, cause):
    model |= fields
    assert cause in refusal(project)


def test_a_trainers_metrics_rescore_nothing(project, model, sharded):
    model["model"] = str(sharded)
    before = project.prepare().plan.models
    (sharded / "eval_results.json").write_text("{}")
    assert project.prepare().plan.models == before
