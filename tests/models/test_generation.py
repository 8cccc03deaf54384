"""Generated replies, against transformers' own `generate`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from reelcheck.errors import ModelError
from reelcheck.models import generation, generic, letters, rows
from reelcheck.models.rows import ForkedRows, PackedRows
from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import Generated, Prompt, Sampling, ScorerConfig
from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling as FrameSampling
from reelcheck.video.types import Window
from tests.models.samples import FAMILIES, PROMPTS, make_clip, recorded_calls, room_for
from tests.support.tiny_architectures import ARCHITECTURES

CLIP = make_clip({"base": [0, 3, 6, 9]}, shape=(64, 96))
NOT_ALL_FULL_ATTENTION = {
    *("cohere2_vision", "exaone4_5", "gemma3", "gemma4", "lfm2_vl", "llama4", "minicpmv4_6"),
    *("mllama", "qwen3_5", "qwen3_5_moe", "qwen4"),
}
QUESTIONS = [Prompt(f"{n} is it{' so' * n}?", ("yes", "no")) for n in range(8)]
SWITCH = "{{ '<think>\\n' if enable_thinking else '<think></think>' }}"
# Left to itself, a tiny model repeats one token, which a wrong cache or position would not change.
VARIED = {"no_repeat_ngram_size": 2}
both_batches = pytest.mark.parametrize("name", ["qwen3_vl", "qwen3_5"])
both_routes = pytest.mark.parametrize("route", ["shared-prefix", "plain"])


@pytest.fixture
def configured(shared, monkeypatch):
    """A model that generates, with these values in its checkpoint's generation config."""

    def load(name, route="shared-prefix", **values):
        writer = shared(name, generates=True, route=route)
        for setting, value in values.items():
            monkeypatch.setattr(writer.family.model.generation_config, setting, value)
        return writer

    return load


def write(writer, prompts=PROMPTS, cap=8, **settings):
    return writer.generate(CLIP, "base", prompts, Sampling(cap, (0,) * len(prompts), **settings))


@torch.inference_mode()
def stock_tokens(writer, prompt, cap=8, seed=0, **settings):
    """The prompt's length, and the tokens that `generate` adds to it."""
    view = writer.runner.tokenize(CLIP, "base", [prompt.text])
    inputs = writer.runner.model_inputs(CLIP, view, 0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        [ids] = writer.family.model.generate(**inputs, max_new_tokens=cap, **settings)
    return len(view.rows[0]), ids[len(view.rows[0]) :].tolist()


def stock_reply(writer, prompt, cap=8, seed=0, **settings):
    length, tokens = stock_tokens(writer, prompt, cap, seed, **settings)
    ended = tokens[-1] in np.ravel(writer.family.model.generation_config.eos_token_id)
    text = writer.family.processor.tokenizer.decode(tokens[:-1] if ended else tokens)
    return Generated(text, not ended, length, len(tokens))


@pytest.mark.parametrize("name", [*FAMILIES, *ARCHITECTURES])
def test_a_batch_writes_what_greedy_generate_writes(load, name):
    writer = load(name, generates=True)
    assert (writer.route, writer.warnings, writer.cue) == ("shared-prefix", (), "")
    assert writer.rows is (ForkedRows if name in NOT_ALL_FULL_ATTENTION else PackedRows)
    writer.family.model.generation_config.update(**VARIED)
    assert write(writer) == [stock_reply(writer, prompt) for prompt in PROMPTS]


@both_batches
def test_a_reply_ends_at_any_end_token_and_leaves_the_batch(configured, name):
    first, last = (stock_tokens(configured(name, **VARIED), QUESTIONS[at], 12)[1] for at in (0, -1))
    writer = configured(name, eos_token_id=[first[-1], last[6]])
    with recorded_calls(writer.family.model.get_input_embeddings()) as calls:
        replies = write(writer, QUESTIONS, 12)
    assert replies == [stock_reply(writer, prompt, 12) for prompt in QUESTIONS]
    assert len({reply.output_tokens for reply in replies}) > 1
    # The prefix is read once, and then each reply's own tokens but its last.
    prefix, *others = (ids.numel() for (ids,), _ in calls)
    assert sum(others) == sum(r.prompt_tokens - prefix + r.output_tokens - 1 for r in replies)


@both_routes
def test_an_end_token_just_at_the_cap_is_no_truncation(configured, route):
    _, tokens = stock_tokens(configured("qwen3_vl", route, **VARIED), PROMPTS[0])
    end = max(tokens, key=tokens.index)
    writer, cap = configured("qwen3_vl", route, eos_token_id=end), tokens.index(end) + 1
    [ended], [cut] = (write(writer, PROMPTS[:1], limit) for limit in (cap, cap - 1))
    assert (ended.truncated, cut.truncated, ended.text) == (False, True, cut.text)


@both_routes
@pytest.mark.parametrize(
    "values",
    [
        lambda first: {"repetition_penalty": 3.0},
        lambda first: {"no_repeat_ngram_size": 1},
        lambda first: {"suppress_tokens": [first]},
        lambda first: {"begin_suppress_tokens": [first]},
        lambda first: {"eos_token_id": first, "min_new_tokens": 3},
        lambda first: {"forced_eos_token_id": 7, "eos_token_id": 7},
    ],
)
def test_the_checkpoints_generation_config_is_honoured(configured, route, values):
    usual = write(configured("qwen2_5_vl"), cap=16)
    _, [first] = stock_tokens(configured("qwen2_5_vl"), PROMPTS[0], 1)
    writer = configured("qwen2_5_vl", route, **values(first))
    assert write(writer, cap=16) == [stock_reply(writer, p, 16) for p in PROMPTS] != usual


@both_routes
def test_a_checkpoint_cannot_turn_on_sampling_or_beams(configured, route):
    usual = write(configured("qwen2_5_vl"))
    assert write(configured("qwen2_5_vl", route, do_sample=True, num_beams=3)) == usual


@both_batches
@both_routes
@pytest.mark.parametrize("limits", [{}, {"top_k": 3}, {"top_p": 0.4}])
def test_a_sampled_reply_depends_on_its_own_seed_alone(configured, name, route, limits):
    writer, state = configured(name, route), torch.get_rng_state()
    asked, seeds = [*PROMPTS, PROMPTS[0]], (5, 6, 7, 2**64 - 1)
    replies = writer.generate(CLIP, "base", asked, Sampling(8, seeds, 0.7, **limits))
    assert torch.equal(torch.get_rng_state(), state)
    stock = {"do_sample": True, "temperature": 0.7, "top_k": 0} | limits
    alone = [stock_reply(writer, p, 8, s, **stock) for p, s in zip(asked, seeds, strict=True)]
    assert replies == alone
    assert replies[0] != replies[3]


def test_the_checkpoint_gives_the_limits_that_are_not_set(configured):
    writer = configured("qwen3_vl", top_k=1)
    assert write(writer, temperature=1) == write(writer) != write(writer, temperature=1, top_k=0)


@both_batches
def test_more_prompts_than_a_batch_holds_keep_their_order(configured, monkeypatch, name):
    writer = configured(name)
    expected = write(writer, QUESTIONS)
    monkeypatch.setattr(generation, "REPLIES_AT_ONCE", 3)
    monkeypatch.setattr(generation, "COPIES_ON_A_CPU", 3)
    monkeypatch.setattr(rows, "_MOST_TOKENS", 20)
    assert write(writer, QUESTIONS[::-1]) == expected[::-1]


@both_batches
def test_replies_go_on_in_smaller_batches_when_memory_runs_out(configured, name):
    writer = configured(name)
    with recorded_calls(writer.family.model.get_output_embeddings()) as usual:
        expected = write(writer, QUESTIONS, 20, temperature=1)
    sizes = []

    def fail_once(_, given):
        sizes.append(len(given[0]))
        if len(sizes) == len(usual) // 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    with writer.family.model.get_output_embeddings().register_forward_pre_hook(fail_once):
        assert write(writer, QUESTIONS, 20, temperature=1) == expected
    assert max(sizes[len(usual) // 2 :]) <= len(QUESTIONS) // 2


@both_batches
@both_routes
def test_only_the_prompts_that_cannot_fit_fail(configured, name, route):
    writer = configured(name, route)
    huge, endless = (Prompt("Why? " * count, ("yes", "no")) for count in (300, 3000))
    sampling = Sampling(8, tuple(range(5)), temperature=1)
    expected = writer.generate(CLIP, "base", PROMPTS, replace(sampling, seeds=(2, 3, 4)))
    with room_for(writer, 10**6, in_all=1000):
        first, second, *others = writer.generate(CLIP, "base", [huge, endless, *PROMPTS], sampling)
    assert "ran out of memory" in first
    assert "beyond the model's context" in second
    assert others == expected


@both_batches
def test_a_prefix_is_cut_into_pieces_and_fails_only_if_they_do_not_fit(configured, name):
    writer, asked = configured(name), [replace(p, question="Well, " * 100) for p in PROMPTS]
    expected = write(writer, asked)
    with room_for(writer, 512):
        assert write(writer, asked) == expected
    with room_for(writer, 10):
        assert ["ran out of memory" in cause for cause in write(writer, asked)] == [True] * 3


@both_routes
def test_the_models_context_cuts_a_reply_off(configured, monkeypatch, route):
    writer = configured("qwen3_vl", route)
    [short] = write(writer, PROMPTS[:1], 3)
    config = writer.family.model.config.text_config
    monkeypatch.setattr(config, "max_position_embeddings", short.prompt_tokens + 2)
    assert write(writer, PROMPTS[:1], 100) == [short]


@both_routes
def test_a_model_that_overflows_writes_nothing(configured, route):
    writer = configured("qwen3_vl", route)
    head = writer.family.model.get_output_embeddings()
    overflow = head.register_forward_hook(lambda _, given, logits: logits * torch.nan)
    with overflow, pytest.raises(ModelError, match=r"Cannot generate with .* not finite"):
        write(writer)


def rows_see_each_other(patch):
    right = rows.pack_mask
    patch.setattr(rows, "pack_mask", lambda owners, *rest: right(0 * owners, *rest))


def wrong_row_is_kept(patch):
    for kind in (PackedRows, ForkedRows):
        patch.setattr(kind, "keep", lambda r, kept, keep=kind.keep: keep(r, range(len(kept))))


def positions_count_on_from_the_length(patch):
    def build(prefix, *given, right=generic.ModelPrefix.__init__):
        right(prefix, *given)
        prefix._next_position = torch.full_like(prefix._next_position, prefix.length)

    patch.setattr(generic.ModelPrefix, "__init__", build)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("name", "fault", "left"),
    [
        ("qwen3_vl", rows_see_each_other, ForkedRows),
        ("qwen3_vl", wrong_row_is_kept, None),
        ("qwen3_5", wrong_row_is_kept, None),
        ("qwen2_5_vl", positions_count_on_from_the_length, None),
    ],
)
def test_a_faulty_batch_is_found_at_load(load, monkeypatch, name, fault, left, precision):
    assert load(name, generates=True, precision=precision).route == "shared-prefix"
    fault(monkeypatch)
    writer = load(name, generates=True, precision=precision)
    assert (writer.rows, writer.route) == (left, "shared-prefix" if left else "plain")
    assert ["differs from the plain path" in text for text in writer.warnings] == [True] * (
        not left
    )
    if precision == "float32":
        assert write(writer) == [stock_reply(writer, prompt) for prompt in PROMPTS]


@both_batches
def test_thinking_follows_the_switch_and_its_text_begins_with_its_tag(with_template, name):
    for thinking in (True, False):
        options = {"enable_thinking": thinking}
        writer = with_template(name, lambda t: t + SWITCH, generates=True, template_options=options)
        [reply], stock = write(writer, PROMPTS[:1]), stock_reply(writer, PROMPTS[0])
        assert (reply.text, writer.warnings) == ("<think>\n" * thinking + stock.text, ())


def test_a_template_that_calls_the_switch_thinking_gets_it_too(with_template):
    ending, options = SWITCH.replace("enable_", ""), {"enable_thinking": True}
    writer = with_template("llava", lambda t: t + ending, generates=True, template_options=options)
    assert write(writer)[0].text.startswith("<think>\n")


@pytest.mark.parametrize(
    ("ending", "options", "said"),
    [
        ("", {"enable_thinking": True}, "thinks only if it was trained to"),
        ("{{ '' if enable_thinking }}", {"enable_thinking": True}, "only if it was trained to"),
        ("<think>", {"enable_thinking": False}, "always thinks"),
        ("<think>", {}, "always thinks"),
    ],
)
def test_a_template_that_ignores_the_switch_gets_a_warning(with_template, ending, options, said):
    writer = with_template("llava", lambda t: t + ending, generates=True, template_options=options)
    [warning] = writer.warnings
    assert "ignores enable_thinking" in warning
    assert said in warning


def test_generating_needs_no_cue_and_no_letters(load, monkeypatch):
    monkeypatch.delattr(letters, "letter_tokens")
    writer = load("smolvlm", generates=True)
    assert (writer.cue, len(write(writer)), write(writer, [])) == ("", 3, [])
    with pytest.raises(ModelError, match="loaded to generate, so it cannot score"):
        writer.score(CLIP, {"base": PROMPTS})


@torch.inference_mode()
def test_real_smolvlm_writes_what_its_manual_gives(shared_data):
    config = ScorerConfig("HuggingFaceTB/SmolVLM-256M-Instruct", generates=True)
    writer = load_scorer(config, "cpu")
    clip = decode_clip(shared_data / "clips/dog.mp4", Window(), {"base": FrameSampling("even", 1)})
    asked = [Prompt("What is shown?", ("a car", "a dog", "a parrot")), PROMPTS[2]]
    replies = writer.generate(clip, "base", asked, Sampling(16, (0, 0)))
    assert (writer.rows, writer.warnings, replies[0].text.strip()) == (PackedRows, (), "Answer: B")
    processor, [frame] = writer.family.processor, clip.images.values()
    [second] = clip.views["base"].timestamps
    for prompt, reply in zip(asked, replies, strict=True):
        text = f"These are frames of a video, at {second:.1f} seconds.\n{prompt.text}"
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}
        chat = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(text=chat, images=[frame], do_image_splitting=False, return_tensors="pt")
        [ids] = writer.family.model.generate(**inputs, max_new_tokens=16, do_sample=False)
        written = processor.decode(ids[reply.prompt_tokens :], skip_special_tokens=True)
        assert (reply.text, reply.prompt_tokens + reply.output_tokens) == (written, len(ids))
