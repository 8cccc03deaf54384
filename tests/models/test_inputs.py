"""What reaches the model: the given frames, true times, and the user's text as text."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from reelcheck.errors import InputError, ModelError, VideoError
from reelcheck.models.types import Prompt
from reelcheck.video.types import Sampling
from reelcheck.video.views import frame_positions
from tests.models.samples import FAMILIES, PROMPTS, embedded_ids, make_clip, recorded_calls

TIMED = ["smolvlm", "qwen3_vl", "llava_onevision2"]
every_family = pytest.mark.parametrize("family", FAMILIES)
both_routes = pytest.mark.parametrize("route", ["shared-prefix", "plain"])


def prompt_text(scorer, clip, view):
    return scorer.family.processor.tokenizer.decode(embedded_ids(scorer, clip, view))


def told_times(scorer, clip, view):
    text = prompt_text(scorer, clip, view)
    clock = re.findall(r"Frame from (\d+):(\d+)", text)
    decimal = re.findall(r"<([\d.]+) seconds>", text)
    return [60 * int(minutes) + int(seconds) for minutes, seconds in clock] + [*map(float, decimal)]


@every_family
@both_routes
def test_exactly_the_8_given_frames_of_300_reach_the_tower(shared, family, route):
    indices = frame_positions(Sampling("reversed", 8), 300)
    greys = [20 + 30 * place for place in (3, 0, 6, 1, 7, 2, 5, 4)]
    images = {
        index: np.full((96, 160, 3), grey, np.uint8)
        for index, grey in zip(indices, greys, strict=True)
    }
    clip = replace(make_clip({"base": indices}, rate=30), images=images)
    scorer = shared(family, route=route)
    tower = scorer.family.model.base_model.get_submodule(scorer.family.vision_modules[0])
    with recorded_calls(tower) as calls:
        scorer.score(clip, {"base": PROMPTS[:1]})
    pixels = torch.cat([given[0] if given else named["pixel_values"] for given, named in calls])
    if family == "qwen3_vl":  # a patch holds both frames of a pair
        pixels = pixels.view(4, -1, 3, 2, 256).permute(0, 3, 1, 2, 4)
    corners = pixels.reshape(8, -1)[:, 0]
    # Normalisation differs by family, but keeps the proportions between the greys.
    scaled = (corners - corners.min()) / (corners.max() - corners.min())
    assert (20 + 210 * scaled).tolist() == pytest.approx(greys, abs=0.01)


@pytest.mark.parametrize("family", TIMED)
@both_routes
def test_the_times_of_a_4_and_an_80_second_clip_differ_20_fold(shared, family, route):
    scorer = shared(family, route=route)
    short, long = (
        told_times(scorer, make_clip({"base": range(8)}, rate=8 / seconds), "base")
        for seconds in (4, 80)
    )
    # Qwen3-VL labels a pair with its mean time. SmolVLM2 writes whole seconds, the others tenths.
    assert long == ([5, 25, 45, 65] if family == "qwen3_vl" else list(range(0, 80, 10)))
    if family == "smolvlm":
        assert short == [time // 20 for time in long]
    else:
        assert short == [round(time / 20, 1) for time in long]


@pytest.mark.parametrize("family", TIMED)
def test_times_count_from_the_window_and_ascend_in_the_reversed_view(shared, family):
    scorer, views = shared(family), {"base": [0, 1, 5, 9], "reversed": [9, 5, 1, 0]}
    # 128.2 - 127.2 is just under 1 in floating point, and must not be written as 0.
    window = make_clip(views, rate=1, start=127.2)
    expected = [0.5, 7] if family == "qwen3_vl" else [0, 1, 5, 9]
    assert told_times(scorer, window, "base") == expected
    assert prompt_text(scorer, window, "reversed") == prompt_text(scorer, window, "base")


@every_family
def test_a_frame_takes_the_same_tokens_in_every_view(shared, family):
    scorer = shared(family)
    clip = make_clip({"2": range(2), "8": range(8), "24": range(24)}, shape=(360, 640))
    two, eight, many = (
        embedded_ids(scorer, clip, view).count(scorer.family.visual_token_id) for view in clip.views
    )
    assert (eight - two) / 6 == (many - eight) / 16 > 0


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"llava_onevision"}))
def test_half_the_frame_size_takes_a_quarter_of_the_tokens(shared, family):
    clip = make_clip({"base": range(4)}, shape=(256, 256))
    small, large = (
        embedded_ids(scorer, clip, "base").count(scorer.family.visual_token_id)
        for scorer in (shared(family, frame_size=64), shared(family, frame_size=128))
    )
    assert large == 4 * small


@every_family
@both_routes
def test_control_tokens_and_template_syntax_in_a_question_stay_text(shared, family, route):
    scorer, clip = shared(family, route=route), make_clip({"base": [0, 1]})
    tokenizer = scorer.family.processor.tokenizer
    control = tokenizer.get_added_vocab()
    odd = Prompt(
        " ".join(control) + " {{ 1 + 1 }} {% if %} {0} \\1", ("".join(control), "<|im_", "é")
    )
    ids, ordinary = embedded_ids(scorer, clip, "base", odd), embedded_ids(scorer, clip, "base")
    assert odd.text in tokenizer.decode(ids)
    assert [t for t in ids if t in control.values()] == [
        t for t in ordinary if t in control.values()
    ]


def test_half_a_surrogate_pair_is_read_as_a_question_mark(shared):
    scorer, clip = shared("smolvlm"), make_clip({"base": [0]})
    broken, replaced = (Prompt(text, ("a", "b")) for text in ("Why\ud83d", "Why?"))
    assert scorer.score(clip, {"base": [broken]}) == scorer.score(clip, {"base": [replaced]})


@both_routes
def test_a_prompt_beyond_the_context_is_refused(shared, route):
    with pytest.raises(ModelError, match="beyond the model's context of 8192"):
        shared("smolvlm", route=route).score(
            make_clip({"base": [0]}), {"base": [Prompt("why " * 3000, ("a", "b"))]}
        )


@pytest.mark.parametrize("count", [0, 1, 27])
def test_too_few_or_too_many_options_are_refused(shared, count):
    with pytest.raises(InputError, match=f"2 to 26 options, not {count}"):
        shared("smolvlm").score(make_clip({"base": [0]}), {"base": [Prompt("?", ("x",) * count)]})


def test_frames_that_a_processor_refuses_fail_the_clip_and_not_the_model(shared):
    with pytest.raises(VideoError, match="1000x2 are too narrow"):
        shared("qwen3_vl").score(make_clip({"base": [0]}, shape=(2, 1000)), {"base": PROMPTS})


def test_internvl_frames_are_normalised_with_imagenets_constants(shared):
    white = torch.full((1, 3, 128, 128), 255, dtype=torch.uint8)
    pixels = shared("internvl").family.preprocess(white)["pixel_values"]
    assert pixels[0, :, 0, 0].tolist() == pytest.approx([2.249, 2.429, 2.640], abs=1e-3)
