"""Running out of memory makes the batches smaller, and fails only the prompts that cannot fit."""

import pickle

import pytest
import torch

from reelcheck.models.prefix import Packing
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import OptionScores, PartlyScoredError, Prompt
from tests.models.samples import FAMILIES, PROMPTS, largest_difference, make_clip, room_for

CLIP = make_clip({"base": range(6), "long": range(40)}, shape=(64, 64))
QUESTIONS = [Prompt(f"{n} is it{' so' * n}?", ("yes", "no")) for n in range(8)]
both_routes = pytest.mark.parametrize("route", ["shared-prefix", "plain"])
both_runners = pytest.mark.parametrize("name", ["qwen3_vl", "qwen2_5_vl"])


@both_runners
def test_packs_shrink_for_one_clip_only(shared, name):
    scorer, asked = shared(name), {"base": QUESTIONS}
    with room_for(scorer, 10**6) as usual:
        expected = scorer.score(CLIP, asked)
    with room_for(scorer, max(usual) // 2):
        assert largest_difference(scorer.score(CLIP, asked), expected) < 1e-5
    with room_for(scorer, 10**6) as afterwards:
        scorer.score(CLIP, asked)
    assert afterwards == usual


@both_runners
@both_routes
def test_a_prompt_that_does_not_fit_at_once_is_prefilled_in_pieces(shared, name, route):
    scorer = shared(name, route=route)
    asked = {"long": [Prompt("Well, " * 100 + p.question, p.options) for p in PROMPTS]}
    expected = scorer.score(CLIP, asked)
    with room_for(scorer, 512) as sizes:
        assert largest_difference(scorer.score(CLIP, asked), expected) < 1e-5
    assert 512 in sizes


@both_runners
@both_routes
def test_only_the_question_that_cannot_fit_fails(shared, name, route):
    scorer, huge = shared(name, route=route), Prompt("Why? " * 300, ("yes", "no"))
    expected = scorer.score(CLIP, {"base": QUESTIONS})
    with room_for(scorer, 10**6, in_all=1000), pytest.raises(PartlyScoredError) as raised:
        scorer.score(CLIP, {"base": [*QUESTIONS[:3], huge, *QUESTIONS[3:]]})
    results = list(pickle.loads(pickle.dumps(raised.value)).results["base"])
    assert "with 6 frames ran out of memory; use fewer frames" in results.pop(3)
    assert largest_difference({"base": results}, expected) < 1e-5


@both_runners
def test_a_view_that_cannot_fit_fails_alone_and_is_not_tried_for_every_question(shared, name):
    scorer, many = shared(name), QUESTIONS * 8
    clip = make_clip({"base": [0, 1], "long": range(40)})
    with room_for(scorer, 10**6) as sizes:
        scorer.score(clip, {"long": many[:2]})
    with room_for(scorer, 10**6, sizes[0] - 1) as tries, pytest.raises(PartlyScoredError) as raised:
        scorer.score(clip, {"long": many, "base": PROMPTS[:1]})
    assert {type(result) for result in raised.value.results["long"]} == {str}
    assert {type(result) for result in raised.value.results["base"]} == {OptionScores}
    assert len(tries) < len(many)


@pytest.mark.parametrize("name", [*FAMILIES, "qwen2_5_vl", "qwen3_vl_moe", "qwen3_5", "idefics3"])
def test_a_prefill_in_pieces_passes_the_self_check(shared, name):
    assert shared_prefix_problem(shared(name).family, in_pieces=True) is None


def test_an_image_whose_tokens_see_each_other_is_never_cut(shared):
    scorer = shared("gemma3")
    with room_for(scorer, 512), pytest.raises(PartlyScoredError, match="out of memory"):
        scorer.score(CLIP, {"long": PROMPTS})


@pytest.mark.parametrize("name", ["qwen3_vl", "smolvlm", "qwen3_5", "gemma3", "mllama"])
@torch.inference_mode()
def test_a_fork_of_the_prefix_can_be_continued_a_token_at_a_time(shared, name):
    runner = shared(name).runner
    view = runner.tokenize(CLIP, "base", ["Question: Is it red?", "Question: Is it big?"])
    prefix, suffixes = runner.prefill(CLIP, view, Packing())
    cache, ids, first = prefix.fork(2), torch.tensor(suffixes), torch.zeros(2, dtype=torch.long)
    for step in range(ids.shape[1]):
        logits = prefix.next_logits(cache, ids[:, step, None], torch.full((2, 1), step), first)
    torch.testing.assert_close(logits, prefix.run_batch(suffixes), atol=1e-4, rtol=1e-4)
