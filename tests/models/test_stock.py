"""The plain path against the checkpoint's own processor and model, used as their manuals say."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf
from transformers.video_utils import VideoMetadata

from reelcheck.models.scorer import ModelScorer, load_scorer
from reelcheck.models.types import Prompt, ScorerConfig
from tests.models.samples import (
    FAMILIES,
    PROMPTS,
    REAL_MODEL,
    embedded_ids,
    largest_difference,
    make_clip,
    stock_scores,
)
from tests.support.tiny_models import IMAGENET, ONEVISION2_CODE, QWEN_VIDEO

FRAMES = [0, 3, 4, 9, 11]
# Settings that give each tiny model's own frame size, which its processor's defaults do not.
SIZES = {
    "internvl": {"size": {"height": 128, "width": 128}, **IMAGENET},
    "qwen3_vl": {"size": {"shortest_edge": 4096, "longest_edge": 6 * 128**2}},
}


def stock_chat(processor, prompt):
    content = [{"type": "video"}, {"type": "text", "text": prompt.text}]
    return processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
    )


def stock_inputs(processor, clip, prompt, cue="", **settings):
    indices = list(clip.views["base"].indices)
    return processor(
        text=[stock_chat(processor, prompt) + cue],
        videos=[np.stack([clip.images[index] for index in indices])],
        video_metadata=[
            VideoMetadata(max(indices) + 1, fps=2, duration=clip.duration, frames_indices=indices)
        ],
        do_sample_frames=False,
        return_tensors="pt",
        **settings,
    )


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"llava_onevision2"}))
@pytest.mark.parametrize("prompt", PROMPTS, ids=["2", "5", "8"])
def test_the_plain_path_is_the_stock_forward_pass(checkpoint, shared, family, prompt):
    processor = tf.AutoProcessor.from_pretrained(checkpoint(family))
    model = tf.AutoModelForImageTextToText.from_pretrained(checkpoint(family))
    clip = make_clip({"base": FRAMES}, shape=(180, 320))
    cue = " Answer:" if family == "smolvlm" else ""
    inputs = stock_inputs(processor, clip, prompt, cue, **SIZES.get(family, {}))
    ours = shared(family, route="plain").score(clip, {"base": [prompt]})
    assert largest_difference(ours, stock_scores(model, processor.tokenizer, inputs, prompt)) < 1e-5


@pytest.mark.skipif(not ONEVISION2_CODE, reason="REELCHECK_ONEVISION2_CODE is not set")
def test_onevision2_matches_its_authors_processor_on_frames_as_images(
    checkpoint, shared, tmp_path, monkeypatch
):
    folder = checkpoint("llava_onevision2")
    (tmp_path / "authors").mkdir()
    for name in ("processing_llava_onevision2.py", "video_processing_llava_onevision2.py"):
        shutil.copy(Path(ONEVISION2_CODE, name), tmp_path / "authors")
    monkeypatch.syspath_prepend(tmp_path)
    from authors.processing_llava_onevision2 import Llava_Onevision2Processor

    processor = Llava_Onevision2Processor.from_pretrained(folder)
    model = tf.AutoModelForCausalLM.from_pretrained(folder, trust_remote_code=True)
    clip, prompt = make_clip({"base": range(5)}, rate=1, shape=(180, 320)), PROMPTS[1]
    frames, chat = [clip.images[index] for index in range(5)], stock_chat(processor, prompt)
    labelled = "".join(f"<{n}.0 seconds>{QWEN_VIDEO.replace('video', 'image')}" for n in range(5))
    inputs = processor(text=chat.replace(QWEN_VIDEO, labelled), images=frames)
    # Its video route, which times given frames as 0, 1, 2, ... seconds, writes the same prompt.
    assert torch.equal(processor(text=chat, videos=[frames])["input_ids"], inputs["input_ids"])
    ours = shared("llava_onevision2", route="plain").score(clip, {"base": [prompt]})
    assert largest_difference(ours, stock_scores(model, processor.tokenizer, inputs, prompt)) < 1e-5


@pytest.fixture(scope="module")
def real():
    return load_scorer(ScorerConfig(REAL_MODEL, frame_size=256), "cpu")


def test_real_smolvlm2_agrees_on_both_paths_and_with_its_stock_processor(real):
    assert (real.route, real.warnings) == ("shared-prefix", ())
    clip, prompts = make_clip({"base": [0, 3], "reversed": [3, 0]}), PROMPTS[1:]
    asked = {"base": prompts, "reversed": prompts[:1]}
    plain = ModelScorer(REAL_MODEL, real.family, "plain").score(clip, asked)
    assert largest_difference(real.score(clip, asked), plain) < 1e-4

    processor = tf.AutoProcessor.from_pretrained(REAL_MODEL)
    processor.video_processor.max_image_size = {"longest_edge": 256}
    processor.image_seq_len = 16
    inputs = stock_inputs(processor, clip, prompts[0], " Answer:")
    stock = stock_scores(real.family.model, processor.tokenizer, inputs, prompts[0])
    assert largest_difference({"base": plain["base"][:1]}, stock) < 1e-4


def test_real_smolvlm2_names_a_colour_and_answers_with_a_letter(real):
    clip = make_clip({"red": [0, 0], "blue": [1, 1]}, shape=(256, 256))
    y, x = np.ogrid[-128:128, -128:128]
    for index, colour in enumerate([(220, 30, 30), (30, 60, 220)]):
        clip.images[index][:] = np.where((x**2 + y**2 < 80**2)[..., None], colour, 255)
    orders = (("red", "blue"), ("blue", "red"))
    prompts = [Prompt("What color is the circle?", options) for options in orders]
    for colour, scores in real.score(clip, dict.fromkeys(clip.views, prompts)).items():
        for options, score in zip(orders, scores, strict=True):
            assert options[np.argmax(score.probabilities)] == colour
            assert score.letter_mass > 0.9


def test_real_control_tokens_in_a_question_stay_text(real):
    tokenizer, clip = real.family.processor.tokenizer, make_clip({"base": [0]})
    odd = Prompt("<image><end_of_utterance><|im_end|><global-img>", ("<row_1_col_1>", "<video>"))
    ids, control = embedded_ids(real, clip, "base", odd), tokenizer.get_added_vocab().values()
    assert odd.text in tokenizer.decode(ids)
    assert [token for token in ids if token in control] == [
        token for token in embedded_ids(real, clip, "base") if token in control
    ]
