"""A model that is spread over several cards, held in float16, or quantised."""

import json
import shutil
from contextlib import ExitStack

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING

from reelcheck.errors import ModelError
from reelcheck.models import scorer as scorers
from reelcheck.models.checkpoint_config import quantisation_of
from reelcheck.models.placement import cast_unquantised, placement_options
from reelcheck.models.types import Sampling, ScorerConfig
from reelcheck.planning.quantisation import PACKAGES
from tests.models.samples import FAMILIES, PROMPTS, largest_difference, make_clip
from tests.support.pretend_cards import PretendCards, card, spread

CLIP = make_clip({"base": [0, 1, 2, 3]})
ASKED = {"base": PROMPTS}


@pytest.fixture
def load_on_cards(load, monkeypatch):
    """Like `load`, and the rest of the test then runs on three pretend cards."""
    load_family = scorers.load_family

    def load_and_spread(config, device):
        loaded = load_family(config, device)
        stack.enter_context(PretendCards())
        spread(loaded.model)
        return loaded

    def load_on_cards(name, **settings):
        monkeypatch.setattr(scorers, "load_family", load_and_spread)
        return load(name, **settings)

    with ExitStack() as stack:
        yield load_on_cards


def test_the_pretend_cards_refuse_what_cuda_would():
    with PretendCards():
        first, second = torch.ones(2, device=card(0)), torch.ones(2).to(card(1))
        assert (first.to(second) + second).device == card(1)
        for other in (second, torch.ones(2)):
            with pytest.raises(RuntimeError, match="on the cards"):
                first + other


@pytest.mark.parametrize("name", [*FAMILIES, "qwen2_5_vl", "qwen3_5", "gemma3"])
def test_a_model_spread_over_cards_gives_the_same_scores(shared, load_on_cards, name):
    expected = shared(name).score(CLIP, ASKED)
    scorer = load_on_cards(name)
    assert (scorer.route, scorer.warnings) == ("shared-prefix", shared(name).warnings)
    assert largest_difference(scorer.score(CLIP, ASKED), expected) < 1e-5


@pytest.mark.parametrize("name", ["qwen3_vl", "qwen2_5_vl", "qwen3_5"])
def test_a_model_spread_over_cards_writes_the_same_replies(shared, load_on_cards, name):
    asked = (CLIP, "base", PROMPTS, Sampling(4, seeds=(0, 0, 0)))
    expected = shared(name, generates=True).generate(*asked)
    writer = load_on_cards(name, generates=True)
    assert (writer.route, writer.generate(*asked)) == ("shared-prefix", expected)


def test_layers_are_spread_over_the_cards_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda card: (10 + card, 80))
    options = placement_options(ScorerConfig("m", gpus=2), {}, torch.device("cuda"))
    assert options == {"device_map": "balanced", "max_memory": {0: 10, 1: 11}}
    with pytest.raises(ModelError, match="over 4 GPUs, but 2 are visible"):
        placement_options(ScorerConfig("m", gpus=4), {}, torch.device("cuda"))


@pytest.mark.parametrize("name", ["qwen3_vl", "qwen2_5_vl"])
def test_float16_rounds_but_stays_close(shared, name):
    scorer = shared(name, precision="float16")
    assert (scorer.route, scorer.family.model.dtype) == ("shared-prefix", torch.float16)
    exact = shared(name).score(CLIP, ASKED)
    assert 0 < largest_difference(scorer.score(CLIP, ASKED), exact) < 0.01


def test_plain_weights_are_cast_and_quantised_ones_are_left(load):
    class Packed(torch.nn.Parameter):
        """bitsandbytes marks its weights with such a subclass."""

    model = load("qwen3_vl").family.model
    model.lm_head.weight = Packed(torch.ones(2), requires_grad=False)
    cast_unquantised(model, torch.bfloat16)
    left = [name for name, weight in model.named_parameters() if weight.dtype != torch.bfloat16]
    assert left == ["lm_head.weight"]


def test_plan_knows_every_quantisation_that_transformers_does():
    known = {name.removesuffix("_4bit").removesuffix("_8bit") for name in AUTO_QUANTIZER_MAPPING}
    assert known == set(PACKAGES)
    assert quantisation_of({"quantization_config": {"load_in_8bit": True}}) == "bitsandbytes"


def test_fp8_weights_are_scaled_back_on_loading(checkpoint, shared, tmp_path):
    folder = shutil.copytree(checkpoint("qwen3_vl"), tmp_path / "model")
    weights, config = (folder / name for name in ("model.safetensors", "config.json"))
    tensors = load_file(weights)
    for name in [n for n in tensors if "language_model.layers" in n and "proj.weight" in n]:
        scale = tensors[name].abs().max() / 448
        blocks = [-(-side // 8) for side in tensors[name].shape]
        tensors[name] = (tensors[name] / scale).to(torch.float8_e4m3fn)
        tensors[f"{name}_scale_inv"] = torch.full(blocks, scale.item())
    save_file(tensors, weights)
    method = {"quant_method": "fp8", "weight_block_size": [8, 8]}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": method}))
    scorer = scorers.load_scorer(ScorerConfig(str(folder)), "cpu")
    assert "fp8 weights were converted to float32" in scorer.warnings[0]
    exact = shared("qwen3_vl").score(CLIP, ASKED)
    assert 0 < largest_difference(scorer.score(CLIP, ASKED), exact) < 0.1
