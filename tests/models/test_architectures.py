"""Every architecture without a family, against its own processor and forward pass."""

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
from transformers.video_utils import VideoMetadata

from reelcheck.models.architectures import IMAGE_TEXT_TYPES
from reelcheck.models.prefix import Packing
from reelcheck.models.types import Prompt
from tests.models.samples import PROMPTS, largest_difference, make_clip, stock_scores
from tests.support.tiny_architectures import ARCHITECTURES, table

CLIP = make_clip({"base": [0, 3, 6, 9], "reversed": [9, 6, 3, 0], "short": [3, 6]}, shape=(64, 96))
UNTILED = {
    "cohere2_vision": {"crop_to_patches": False},
    "idefics3": {"do_image_splitting": False},
    "lfm2_vl": {"do_image_splitting": False},
    "minicpmv4_6": {"slice_mode": False},
}
every_architecture = pytest.mark.parametrize("name", ARCHITECTURES)


def stock_inputs(processor, name, prompt, cue):
    """The base view of `CLIP`, which is every third frame of 12, as the manuals say to pass it."""
    frames = [CLIP.images[index] for index in CLIP.views["base"].indices]
    if ARCHITECTURES[name].frames_as == "video":
        parts, text = [{"type": "video"}], prompt.text
        times = VideoMetadata(12, fps=2, duration=CLIP.duration, frames_indices=[0, 3, 6, 9])
        media = {"videos": [np.stack(frames)], "video_metadata": [times], "do_sample_frames": False}
    else:
        parts, media = [{"type": "image"}] * 4, {"images": [[Image.fromarray(f) for f in frames]]}
        text = f"These are frames of a video, at 0.0, 1.5, 3.0, 4.5 seconds.\n{prompt.text}"
    turn = {"role": "user", "content": [*parts, {"type": "text", "text": text}]}
    chat = processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False) + cue
    inputs = processor(text=[chat], return_tensors="pt", **media, **UNTILED.get(name, {}))
    inputs.pop("video_metadata", None)
    return inputs.to(torch.float32)


@every_architecture
def test_the_shared_prefix_equals_the_stock_forward_pass(checkpoint, shared, name):
    scorer = shared(name)
    assert (scorer.route, scorer.warnings) == ("shared-prefix", ())
    # The base view comes last, so that anything left over from the others would show.
    scores = scorer.score(CLIP, {"short": PROMPTS[:1], "reversed": PROMPTS, "base": PROMPTS})
    processor = tf.AutoProcessor.from_pretrained(checkpoint(name))
    model = tf.AutoModelForImageTextToText.from_pretrained(checkpoint(name))
    for prompt, ours in zip(PROMPTS, scores["base"], strict=True):
        inputs = stock_inputs(processor, name, prompt, scorer.cue)
        [stock] = stock_scores(model, processor.tokenizer, inputs, prompt)["base"]
        assert ours.probabilities == pytest.approx(stock.probabilities, abs=1e-5)
        assert ours.letter_mass == pytest.approx(stock.letter_mass, rel=1e-4)
    assert largest_difference({"": scores["base"]}, {"": scores["reversed"]}) > 1e-4


@every_architecture
def test_control_tokens_in_a_question_stay_text(shared, name):
    runner, tokenizer = shared(name).runner, shared(name).family.processor.tokenizer
    control = tokenizer.get_added_vocab()
    odd = Prompt(" ".join(control) + " {{ 1 + 1 }}", ("a", "b"))
    [row], [usual] = (runner.tokenize(CLIP, "short", [p.text]).rows for p in (odd, PROMPTS[0]))
    view = runner.tokenize(CLIP, "short", [odd.text, PROMPTS[0].text])
    fast, plain = runner.run_shared(CLIP, [view], Packing()), runner.run_plain(CLIP, [view])
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    assert odd.text in tokenizer.decode(row)
    assert [t for t in row if t in control.values()] == [t for t in usual if t in control.values()]


@every_architecture
def test_bfloat16_passes_its_self_check(load, name):
    scorer = load(name, precision="bfloat16", cue="")
    assert (scorer.route, scorer.warnings) == ("shared-prefix", ())


def test_the_plan_accepts_what_transformers_loads():
    assert set(MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES) == IMAGE_TEXT_TYPES


def test_the_manual_lists_the_tested_architectures(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/reference/models.md").read_text()
    assert table() in manual, "paste in the output of python -m tests.support.tiny_architectures"
