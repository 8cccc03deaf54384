"""The faster operations on a CPU give what torch's own do."""

import pytest
import torch
from transformers.activations import GELUTanh

from reelcheck.models.cpu_kernels import prefer_sigmoid_gelu
from reelcheck.models.scorer import ModelScorer
from tests.models.samples import PROMPTS, largest_difference, make_clip


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_gelu_differs_only_by_float32_rounding_and_keeps_its_input(dtype):
    extremes = torch.tensor([0, 1e-30, -1e-30, 6e4, -6e4])
    states = torch.cat([torch.linspace(-12, 12, 10_001), extremes]).to(dtype)
    before, layer = states.clone(), GELUTanh()
    expected = layer(states)
    prefer_sigmoid_gelu(layer)
    tolerance = 1e-6 if dtype == torch.float32 else 0
    torch.testing.assert_close(layer(states), expected, rtol=0, atol=tolerance)
    assert torch.equal(states, before)


def test_a_loaded_model_has_the_faster_gelu_and_the_same_answers(load):
    scorer, clip = load("smolvlm"), make_clip({"base": [0, 1, 2]})
    layers = [layer for layer in scorer.family.model.modules() if type(layer) is GELUTanh]
    assert [layer.act.__name__ for layer in layers] == ["_gelu"]
    scores = scorer.score(clip, {"base": PROMPTS})
    layers[0].act = GELUTanh().act
    expected = ModelScorer("tiny", scorer.family, "plain").score(clip, {"base": PROMPTS})
    assert largest_difference(scores, expected) < 1e-5
