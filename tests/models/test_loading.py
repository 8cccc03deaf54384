"""Loading, precision, and the models that must be refused."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers.integrations import hub_kernels

from reelcheck.errors import ModelError
from reelcheck.models.letters import LetterHead, letter_tokens
from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import ScorerConfig
from tests.models.samples import FAMILIES, PROMPTS, largest_difference, make_clip
from tests.support.tiny_models import BUILDERS, build_tiny_model

CLIP = make_clip({"base": [0, 1, 2]})


@pytest.fixture
def folder(checkpoint, tmp_path):
    return shutil.copytree(checkpoint("smolvlm"), tmp_path / "model")


def edit_weights(folder, edit):
    weights = load_file(folder / "model.safetensors")
    edit(weights)
    save_file(weights, folder / "model.safetensors")


def assert_refused(folder, message, **settings):
    with pytest.raises(ModelError, match=message) as error:
        load_scorer(ScorerConfig(str(folder), **settings), "cpu")
    assert str(folder) in str(error.value)


def test_the_families_are_listed_without_importing_torch():
    code = (
        "import sys; from reelcheck.models.families import supported_model_types as types;"
        "print(*sorted(types()), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == [*sorted(BUILDERS), "False"]


def test_a_seed_decides_a_tiny_models_weights(checkpoint, tmp_path):
    first = (checkpoint("qwen3_vl") / "model.safetensors").read_bytes()
    same, other = (
        (
            build_tiny_model("qwen3_vl", tmp_path / str(seed), seed) / "model.safetensors"
        ).read_bytes()
        for seed in (0, 1)
    )
    assert first == same != other


def test_a_folder_without_a_model_is_refused(tmp_path):
    assert_refused(tmp_path, "config.json")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_truncated_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    assert_refused(folder, "Cannot load")


def test_missing_weights_are_never_made_up(folder):
    edit_weights(folder, lambda weights: weights.pop("lm_head.weight"))
    assert_refused(folder, "lacks 1 weights, such as lm_head.weight")


def test_weights_of_the_wrong_shape_are_refused(folder):
    edit_weights(folder, lambda weights: weights.update({"lm_head.weight": torch.ones(3, 3)}))
    assert_refused(folder, "mismatch")


def test_a_text_only_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    assert_refused(tmp_path, "of type gpt2, which .* a model of images and text")


def test_remote_code_needs_consent(checkpoint):
    assert_refused(checkpoint("llava_onevision2"), "trust_remote_code")


@pytest.mark.parametrize(
    ("family", "size", "advice"),
    [
        ("smolvlm", 100, "a multiple of 32 from 32 to 128"),
        ("smolvlm", 0, "a multiple of 32"),
        ("internvl", 256, "a multiple of 32 from 32 to 128"),
        ("qwen3_vl", 80, "a multiple of 32 from 64"),
        ("llava_onevision", 32, "64"),
    ],
)
def test_an_unsupported_frame_size_is_refused_with_advice(checkpoint, family, size, advice):
    assert_refused(checkpoint(family), f"frame size {size} .* must be {advice}", frame_size=size)


@pytest.mark.parametrize(
    ("template", "message"),
    [("{{ messages[0].content[1].text }}", "video before"), ("<video>", "question exactly once")],
)
def test_a_template_that_drops_the_video_or_question_is_refused(
    checkpoint, tmp_path, template, message
):
    folder = shutil.copytree(checkpoint("internvl"), tmp_path / "model")
    (folder / "chat_template.jinja").write_text(template)
    assert_refused(folder, message)


@pytest.mark.parametrize("route", ["shared-prefix", "plain"])
@pytest.mark.parametrize("name", ["lm_head.weight", "model.text_model.norm.weight"])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_model_that_gives_nan_yields_no_scores(folder, route, name, value):
    edit_weights(folder, lambda weights: weights[name][0].fill_(value))
    with pytest.raises(ModelError, match="not finite"):
        load_scorer(ScorerConfig(str(folder), route=route), "cpu").score(CLIP, {"base": PROMPTS})


def test_a_model_that_avoids_letters_shows_it_in_the_letter_mass(folder):
    edit_weights(folder, lambda weights: weights["lm_head.weight"][:, 0].neg_())
    scores = load_scorer(ScorerConfig(str(folder)), "cpu").score(CLIP, {"base": PROMPTS})
    assert max(score.letter_mass for score in scores["base"]) < 0.01


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("route", ["shared-prefix", "plain"])
@pytest.mark.parametrize("precision", ["bfloat16", "mixed"])
def test_lower_precisions_round_but_stay_close(shared, family, route, precision):
    scorer = shared(family, precision=precision, route=route)
    exact = shared(family).score(CLIP, {"base": PROMPTS})
    assert 1e-5 < largest_difference(scorer.score(CLIP, {"base": PROMPTS}), exact) < 0.05
    language_types = {weight.dtype for weight in scorer.family.model.get_decoder().parameters()}
    assert language_types == {torch.bfloat16 if precision == "bfloat16" else torch.float32}


def test_options_that_bfloat16_would_tie_are_told_apart(shared):
    tokenizer = shared("smolvlm").family.processor.tokenizer
    head = torch.nn.Linear(2, len(tokenizer), bias=False, dtype=torch.bfloat16).requires_grad_(
        False
    )
    a, b = letter_tokens(tokenizer, "A"), letter_tokens(tokenizer, "B")
    head.weight.zero_()
    head.weight[a + b, 0], head.weight[b, 1] = 32, 1 / 16
    state = torch.ones(1, 2, dtype=torch.bfloat16)
    assert head(state)[0, a[0]] == head(state)[0, b[0]]
    [scores] = LetterHead(head, tokenizer).read(state, [2])
    assert scores.probabilities[1] == pytest.approx(torch.tensor(1 / 16).sigmoid().item(), abs=1e-5)


@pytest.fixture
def gpu_without_hub(monkeypatch):
    monkeypatch.setattr(hub_kernels, "get_device_type", lambda *_, **__: "cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    # `pytest.fail` gets past the fallbacks that catch `Exception`.
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda name, **_: pytest.fail(name))


@pytest.mark.parametrize("name", [*FAMILIES, "qwen3_5_moe", "lfm2_vl", "gemma3"])
def test_a_folder_loads_without_the_hub_on_what_looks_like_a_gpu(load, gpu_without_hub, name):
    scorer = load(name)
    assert (scorer.route, scorer.family.model.use_kernels) == ("shared-prefix", False)


@pytest.mark.parametrize(
    ("name", "setting", "value", "used"),
    [
        ("qwen3_vl", "attn_implementation", "flash_attention_2", "sdpa"),
        ("qwen3_vl", "attn_implementation", "eager", "eager"),
        ("qwen2_5_vl", "attn_implementation", "kernels-community/flash-attn2", "sdpa"),
        ("llava", "attn_implementation", "flex_attention", "sdpa"),
        ("qwen3_vl_moe", "experts_implementation", "sonicmoe", "auto"),
    ],
)
def test_a_config_cannot_ask_for_a_kernel(
    checkpoint, tmp_path, gpu_without_hub, name, setting, value, used
):
    path = shutil.copytree(checkpoint(name), tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {setting: value}))
    scorer = load_scorer(ScorerConfig(str(path.parent), cue=""), "cpu")
    config = scorer.family.model.config.get_text_config()
    assert (scorer.route, getattr(config, f"_{setting}")) == ("shared-prefix", used)
