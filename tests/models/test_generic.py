"""A model without a family: its input, its cue, its settings and its self-check."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from reelcheck.errors import ModelError, VideoError
from reelcheck.models import cue, generic
from reelcheck.models.scorer import load_scorer
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import PartlyScoredError, Prompt, ScorerConfig
from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from tests.models.samples import PROMPTS, largest_difference, make_clip

REAL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
CLIP, ASKED = make_clip({"base": [0, 1, 2, 3]}, shape=(64, 96)), {"base": PROMPTS}
THINKING = "{{ '<think></think>' if enable_thinking is false else '<think>' }}"


def view_of(scorer, clip=CLIP):
    return scorer.runner.tokenize(clip, "base", [PROMPTS[0].text])


def prompt_of(scorer, clip=CLIP):
    return scorer.family.processor.tokenizer.decode(view_of(scorer, clip).rows[0])


def test_every_frame_reaches_a_video_model_with_its_true_spacing(shared):
    inputs = view_of(shared("qwen2_5_vl"), make_clip({"base": range(0, 300, 30)}, rate=10)).inputs
    assert inputs["video_grid_thw"][0, 0] == 5
    assert inputs["second_per_grid_ts"].tolist() == pytest.approx([6])


@pytest.mark.parametrize(
    ("name", "times"),
    [("qwen3_5", ["<1.0 seconds>", "<9.0 seconds>"]), ("gemma3", ["at 0.0, 2.0, 9.0 seconds"])],
)
def test_times_count_from_the_window_and_do_not_reveal_a_reversal(shared, name, times):
    prompt = prompt_of(shared(name), make_clip({"base": [9, 2, 0]}, rate=1, start=100))
    assert all(time in prompt for time in times)


def test_frames_are_not_cut_into_tiles_unless_asked(shared, load):
    tiled = load("idefics3", cue="", processor_options={"do_image_splitting": True})
    counts = [view_of(s).inputs["pixel_values"].shape[1] for s in (shared("idefics3"), tiled)]
    assert counts[0] == 4 < counts[1] / 4
    assert tiled.route == "shared-prefix"


def test_a_qwen_frame_keeps_to_its_makers_limit_unless_asked(load):
    def tokens(**options):
        options["size"] = {"shortest_edge": 4096, "longest_edge": 25_165_824}  # as published
        scorer = load("qwen3_5", cue="", route="plain", processor_options=options)
        view = view_of(scorer, make_clip({"base": [0, 1]}, shape=(1080, 1920)))
        return view.rows[0].count(scorer.family.model.config.video_token_id)

    assert 700 < tokens() <= 768 < 2000 < tokens(cap_pixels_per_frame=False)


def test_the_frame_size_limits_the_longer_side(load):
    scorer = load("mistral3", frame_size=56, cue="")
    inputs = view_of(scorer, make_clip({"base": [0]}, shape=(360, 720))).inputs
    assert inputs["pixel_values"].shape[-2:] == (28, 56)


@pytest.mark.parametrize("name", ["qwen3_5", "smolvlm", "llava_onevision2"])
def test_processor_options_change_the_input(shared, load, name):
    raw = load(name, cue=shared(name).cue, processor_options={"do_normalize": False})
    assert largest_difference(raw.score(CLIP, ASKED), shared(name).score(CLIP, ASKED)) > 1e-4


@pytest.mark.parametrize("name", ["qwen3_5", "qwen3_vl"])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"processor_options": {"do_normalise": False}}, "cannot set do_normalise .* do_normalize"),
        ({"processor_options": {"do_sample_frames": True}}, "cannot set do_sample_frames"),
        ({"template_options": {"enable_thinking": True}}, "template does not read"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(load, name, settings, message):
    with pytest.raises(ModelError, match=message):
        load(name, **settings)


def test_colours_that_differ_between_video_and_images_get_a_warning(shared):
    loaded = shared("qwen2_vl").family
    processor = type(loaded.processor).from_pretrained(loaded.model.name_or_path)
    processor.video_processor.image_mean = (0.485, 0.456, 0.406)
    [warning] = generic.GenericRunner(replace(loaded, processor=processor)).warnings
    assert "different values of image_mean" in warning


def test_a_templates_date_is_fixed(with_template):
    dated = with_template("gemma3", lambda t: "{{ strftime_now('%-d %b, %Y-%m-%d') }}" + t, cue="")
    assert prompt_of(dated).count("15 Jan, 2025-01-15") == 1


def test_a_family_keeps_its_templates_default_and_is_told_how_to_stop_thinking(with_template):
    default = with_template("qwen3_vl", lambda t: t + THINKING)
    assert prompt_of(default).endswith("\n<think>")
    assert ["templateOptions: {enable_thinking: false}" in w for w in default.warnings] == [True]
    options = {"enable_thinking": False}
    off = with_template("qwen3_vl", lambda t: t + THINKING, template_options=options)
    assert (prompt_of(off)[-8:], off.warnings) == ("</think>", ())


def test_thinking_is_off_unless_asked_for(with_template):
    name = "qwen3_5"
    assert prompt_of(with_template(name, lambda t: t + THINKING, cue="")).endswith("</think>")
    asked = {"cue": "", "template_options": {"enable_thinking": True}}
    assert prompt_of(with_template(name, lambda t: t + THINKING, **asked)).endswith("\n<think>")


@pytest.mark.parametrize(("name", "turn"), [("gemma3", "assistant\n"), ("smolvlm", "Assistant:")])
def test_a_cue_that_is_set_ends_the_prompt(load, name, turn):
    scorer = load(name, cue="My answer:")
    assert (scorer.cue, prompt_of(scorer)[-20:]) == ("My answer:", f"{turn}My answer:")


def test_the_cue_of_a_model_that_always_thinks_ends_its_thought(with_template):
    assert with_template("qwen2_vl", lambda t: t + "<think>").cue.startswith("\n</think>\n\n")


@pytest.mark.parametrize(("given", "warns"), [(None, True), ("\n</think>\n\n", False)])
def test_a_family_that_always_thinks_is_told_the_cue_that_it_needs(with_template, given, warns):
    warnings = with_template("qwen3_vl", lambda t: t + "<think>\n", cue=given).warnings
    assert [r'cue: "\n</think>\n\n"' in warning for warning in warnings] == [True] * warns


def test_the_cue_found_is_the_first_good_enough_or_else_the_best(shared, load, monkeypatch):
    cues, clip = ["", "Answer:", "The answer is"], cue.sample_clip()
    scores = [load("qwen2_vl", cue=c).score(clip, {"first": cue.PROMPTS})["first"] for c in cues]
    masses = [min(score.letter_mass for score in listed) for listed in scores]
    assert shared("qwen2_vl").cue == cues[np.argmax(masses)]
    monkeypatch.setattr(cue, "ENOUGH_LETTER_MASS", 0)
    assert load("qwen2_vl").cue == ""


def positions_count_on_from_the_length(prefix):
    prefix._next_position = torch.full_like(prefix._next_position, prefix.length)


def cross_attention_mask_dropped(prefix):
    prefix._carried = {name: torch.zeros_like(mask) for name, mask in prefix._carried.items()}


def recurrent_state_lost(prefix):
    prefix.cache.layers[0].recurrent_states[0].zero_()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("glm4v", positions_count_on_from_the_length),
        ("mllama", cross_attention_mask_dropped),
        ("qwen3_5", recurrent_state_lost),
    ],
)
def test_a_faulty_prefix_is_found_at_load(load, monkeypatch, name, fault, precision):
    build = generic.ModelPrefix.__init__
    monkeypatch.setattr(generic.ModelPrefix, "__init__", lambda *a: build(*a) or fault(a[0]))
    scorer, plain = (load(name, precision=precision, route=r) for r in ("shared-prefix", "plain"))
    assert scorer.route == "plain"
    assert "differs from the plain path" in scorer.warnings[0]
    assert scorer.score(CLIP, ASKED) == plain.score(CLIP, ASKED)


def test_the_self_check_outgrows_a_long_sliding_window(load, monkeypatch):
    loaded, lengths, fork = load("gemma3", cue="").family, [], generic.ModelPrefix.fork
    loaded.model.config.text_config.sliding_window = 600
    monkeypatch.setattr(
        generic.ModelPrefix, "fork", lambda p, n: lengths.append(p.length) or fork(p, n)
    )
    assert shared_prefix_problem(loaded) is None
    assert min(lengths) > 600


def test_a_template_that_puts_the_frames_last_gets_the_plain_route(with_template):
    scorer = with_template("llava", lambda t: t.replace("message.content", "message.content[::-1]"))
    assert scorer.route == "plain"
    assert "do not end with the question" in scorer.warnings[0]
    assert len(scorer.score(CLIP, ASKED)["base"]) == 3


@pytest.mark.parametrize(
    "name", ["qwen2_5_vl", "gemma3", "idefics3", "llama4", "molmo2", "video_llama_3"]
)
def test_mixed_precision_rounds_but_stays_close(shared, load, name):
    mixed = load(name, precision="mixed", cue=shared(name).cue)
    assert 0 < largest_difference(mixed.score(CLIP, ASKED), shared(name).score(CLIP, ASKED)) < 0.05
    assert mixed.route == "shared-prefix"


@pytest.mark.parametrize("name", ["qwen3_5", "smolvlm"])
def test_only_the_prompt_beyond_the_context_fails(shared, name):
    with pytest.raises(PartlyScoredError) as raised:
        shared(name).score(CLIP, {"base": [Prompt("why " * 3000, ("a", "b")), *PROMPTS]})
    cause, *others = raised.value.results["base"]
    assert "beyond the model's context of 8192 tokens; use fewer frames" in cause
    assert largest_difference({"base": others}, shared(name).score(CLIP, ASKED)) < 1e-5


def test_frames_that_the_processor_refuses_fail_the_clip_and_not_the_model(shared):
    with pytest.raises(VideoError, match="frames of 1000x2"):
        shared("qwen2_5_vl").score(make_clip({"base": [0]}, shape=(2, 1000)), ASKED)


def test_real_smolvlm_needs_only_its_id(shared_data):
    scorer = load_scorer(ScorerConfig(REAL_MODEL), "cpu")
    assert (scorer.route, scorer.warnings, scorer.cue) == ("shared-prefix", (), " Answer:")
    clip = decode_clip(shared_data / "clips/dog.mp4", Window(), {"base": Sampling("even", 2)})
    orders = (("a dog", "a parrot", "a car"), ("a car", "a dog", "a parrot"))
    scores = scorer.score(clip, {"base": [Prompt("What is shown?", o) for o in orders]})["base"]
    assert [np.argmax(score.probabilities) for score in scores] == [0, 1]
    assert min(score.letter_mass for score in scores) > 0.9
