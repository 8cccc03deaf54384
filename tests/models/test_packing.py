"""Both kinds of attention, the choice between them, and running out of memory."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode

from reelcheck.errors import ModelError
from reelcheck.models import attention_trial, paths, split_attention
from reelcheck.models.attention_trial import Trial, choose_attention, faster_attention, try_both
from reelcheck.models.paths import Packing
from reelcheck.models.scorer import ModelScorer
from reelcheck.models.self_check import find_fault
from reelcheck.models.types import Prompt
from tests.models.samples import FAMILIES, largest_difference, make_clip

CLIP = make_clip({"base": [0, 1, 2, 3, 4, 5]})


def questions(lengths):
    return {
        "base": [Prompt(f"{n} is it{' so' * k}?", ("yes", "no")) for n, k in enumerate(lengths)]
    }


def packed(scorer, **packing):
    return ModelScorer("tiny", scorer.family, "shared-prefix", packing=Packing(**packing))


@given(st.sampled_from(FAMILIES), st.lists(st.integers(0, 12), min_size=2, max_size=10))
def test_split_attention_gives_the_masked_results(shared, family, lengths):
    masked, split = (packed(shared(family), attention=way) for way in ("masked", "split"))
    asked = questions(lengths)
    assert largest_difference(split.score(CLIP, asked), masked.score(CLIP, asked)) < 1e-5


@pytest.mark.parametrize("family", FAMILIES)
def test_no_mask_spans_the_prefix_under_split_attention(shared, family, monkeypatch):
    masks, attend = [], torch.nn.functional.scaled_dot_product_attention

    def recorded(*arguments, attn_mask=None, is_causal=False, **options):
        masks.append(attn_mask if attn_mask is not None and attn_mask.shape[-2] > 64 else None)
        return attend(*arguments, attn_mask=attn_mask, is_causal=is_causal, **options)

    scorer = shared(family)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recorded)
    packed(scorer, attention="split").score(CLIP, questions([9, 9, 9]))
    assert masks
    assert all(mask is None for mask in masks)
    packed(scorer, attention="masked").score(CLIP, questions([9, 9, 9]))
    assert any(mask is not None for mask in masks)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_the_cuda_kernels_take_these_arguments_and_give_these_shapes(dtype):
    with FakeTensorMode():
        query, key = (torch.empty(1, 8, n, 128, dtype=dtype, device="cuda") for n in (50, 700))
        output, weight = split_attention.attend(query, key, key, 0.1, causal=False)
    assert (output.shape, weight.shape, weight.dtype) == (query.shape, (1, 8, 50), torch.float32)


@pytest.mark.parametrize("family", FAMILIES)
@torch.inference_mode()
def test_split_attention_passes_the_self_check_and_the_trial(shared, family):
    loaded = shared(family, precision="bfloat16").family
    assert find_fault(loaded, "split") is None
    assert try_both(loaded.model.get_decoder(), 100).difference < 0.05


@pytest.mark.parametrize(
    ("split_seconds", "difference", "chosen"),
    [(1, 0.01, "split"), (3, 0.01, "masked"), (1, 0.5, "masked"), (1, float("nan"), "masked")],
)
@torch.inference_mode()
def test_split_attention_is_chosen_if_it_is_faster_and_right(
    shared, monkeypatch, split_seconds, difference, chosen
):
    trial = Trial({"masked": 2, "split": split_seconds}, difference)
    monkeypatch.setattr(attention_trial, "try_both", lambda *_: trial)
    family = shared("internvl").family
    assert (faster_attention(family), choose_attention(family)) == (chosen, "masked")


@torch.inference_mode()
def test_a_card_without_the_kernel_keeps_the_mask(shared, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("FlashAttention only supports Ampere GPUs or newer")

    scorer = shared("internvl")
    monkeypatch.setattr(split_attention, "attend", refuse)
    assert faster_attention(scorer.family) == "masked"
    assert find_fault(scorer.family) is None


def with_room_for(monkeypatch, most):
    sizes, run = [], paths.Prefix.run

    def limited(self, suffixes, attention):
        sizes.append(len(suffixes))
        if len(suffixes) > most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return run(self, suffixes, attention)

    monkeypatch.setattr(paths.Prefix, "run", limited)
    return sizes


def test_running_out_of_memory_shrinks_the_pack_for_good(shared, monkeypatch):
    scorer, asked = packed(shared("qwen3_vl")), questions(range(8))
    expected = scorer.score(CLIP, asked)
    sizes = with_room_for(monkeypatch, 3)
    for _ in range(2):
        assert largest_difference(scorer.score(CLIP, asked), expected) < 1e-5
    assert sizes == [8, 4, *[2] * 8]


def test_no_room_for_one_question_is_an_error(shared, monkeypatch):
    scorer = packed(shared("qwen3_vl"))
    sizes = with_room_for(monkeypatch, 0)
    with pytest.raises(ModelError, match="out of memory"):
        scorer.score(CLIP, questions(range(8)))
    assert sizes == [8, 4, 2, 1]
