"""A team's own checkpoints and adapters: what is refused, what is pinned, and what is rescored."""

import json
import shutil
from dataclasses import replace

import pytest
import transformers as tf
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.collect.loading import load_pinned
from reelcheck.errors import InputError
from reelcheck.files import hub, locations
from reelcheck.files.sources import NoSuchFileError
from reelcheck.job.permissions import Permissions
from reelcheck.pipeline.run import used_checkpoints
from reelcheck.planning.checkpoint_files import model_files
from reelcheck.planning.prepare import commit
from tests.models.samples import PROMPTS, largest_difference, make_clip
from tests.support.evaluations import Project
from tests.support.servers.minio import upload
from tests.support.tiny_models import build_tiny_adapter, build_tiny_model

INDEX = "model.safetensors.index.json"


@pytest.fixture
def project(tmp_path, tiny_models):
    """Four questions on two clips, for one model under two views: eight calls."""
    return Project.create(tmp_path, {"b": tiny_models["b"]})


@pytest.fixture(scope="module")
def built(tmp_path_factory, tiny_models):
    folder = tmp_path_factory.mktemp("built")
    shutil.copytree(tiny_models["b"], folder / "sharded", ignore=lambda *_: ["model.safetensors"])
    model = tf.AutoModelForImageTextToText.from_pretrained(tiny_models["b"])
    model.save_pretrained(folder / "sharded", max_shard_size="200KB")
    for seed in (1, 2):
        build_tiny_adapter(tiny_models["b"], folder / f"adapter-{seed}", seed)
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


@pytest.mark.parametrize("in_s3", [False, True])
def test_all_that_a_checkpoint_lacks_is_named_at_once(project, model, sharded, in_s3, request):
    assert len(project.calls_to_make()) == 8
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


def test_old_weights_cannot_hide_new_shards(project, sharded, tiny_models):
    shutil.copy(tiny_models["b"] / "model.safetensors", sharded)
    assert "model.safetensors would be loaded in place of the shards" in refusal(project)


def test_weights_that_end_anywhere_else_are_refused(tiny_models, tmp_path):
    folder = shutil.copytree(tiny_models["b"], tmp_path / "model")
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


def test_an_adapter_must_be_whole_and_alone(project, model, adapter, tiny_models):
    model["adapter"] = "adapter"
    assert "itself an adapter" in refusal(replace(project, panel=with_model(project, "adapter")))
    weights = adapter / "adapter_model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "adapter_model.safetensors has" in refusal(project)
    weights.unlink()
    assert "is incomplete: no adapter_model.safetensors" in refusal(project)
    shutil.copy(tiny_models["b"] / "model.safetensors", adapter)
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


def test_new_weights_or_a_new_adapter_rescore_that_model_alone(project, model, adapter, built):
    own = build_tiny_model("qwen3_vl", project.folder / "own", seed=1)
    project.panel["models"] += [
        model | {"name": "own", "model": "own"},
        model | {"name": "tuned", "model": "adapter"},
    ]

    def rescored():
        before = {row["key"] for row in project.records()}
        report = project.run()
        new = [row["model"] for row in project.records() if row["key"] not in before]
        assert len(new) == report.calls.made == 8 * len(set(new))
        return set(new), report.panel["tuned"], used_checkpoints(project.prepare().plan)["tuned"]

    models, first, first_used = rescored()
    assert models == {"b", "own", "tuned"}
    assert (first.model, first.routes) == (f"{adapter} on {model['model']}", ["shared-prefix"])
    assert (first_used.path, first_used.digest) == (str(adapter), first.revision)
    assert len({tuple(row["probabilities"]) for row in project.records()}) == 24
    build_tiny_model("qwen3_vl", own, seed=2)
    assert rescored() == ({"own"}, first, first_used)
    shutil.copytree(built / "adapter-2", adapter, dirs_exist_ok=True)
    models, second, second_used = rescored()
    assert models == {"tuned"}
    assert second_used.digest == second.revision != first.revision


def test_an_adapter_and_its_base_load_from_s3(project, model, adapter, built, bucket):
    def scores(prepared):
        scorer, _ = load_pinned(prepared.plan.models[0], prepared.weights["b"], 1, False)
        return scorer.score(make_clip({"base": [0, 1]}), {"base": PROMPTS})

    alone = scores(project.prepare())
    model["adapter"] = "adapter"
    local = scores(project.prepare())
    configure(adapter, base_model_name_or_path=f"{bucket}/base/")
    upload(built / "sharded", f"{bucket}/base")
    upload(adapter, f"{bucket}/base/tuned")
    model |= {"model": f"{bucket}/base/tuned", "adapter": None}
    prepared = project.prepare()
    assert largest_difference(scores(prepared), local) < 1e-6 < largest_difference(local, alone)
    shutil.copy(built / "adapter-2" / "adapter_model.safetensors", adapter)
    upload(adapter, model["model"])
    assert pinned(project).key != prepared.plan.models[0].key
    with pytest.raises(InputError, match="changed since the run was planned"):
        scores(prepared)


def test_routing_takes_an_adapter(project, model, adapter):
    local = {"provider": "local", "model": model["model"], "frames": 2, "frameSize": 64}
    project.panel["models"] = []
    project.spec["routing"] = {"primary": local, "resolver": local}

    def probabilities():
        project.run()
        store = project.namespace.history("trial").replies
        replies = [json.loads(store.get(key))["reply"] for key in store.list()]
        return {(r["modelVersion"], tuple(r["raw"]["probabilities"])) for r in replies}

    alone = probabilities()
    project.spec["routing"]["primary"] = local | {"adapter": "adapter"}
    adapted = {values for version, values in probabilities() if "@lora:sha256:" in version}
    assert len(adapted) == 12
    assert not adapted & {values for _, values in alone}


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
