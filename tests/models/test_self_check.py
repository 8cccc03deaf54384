"""Each way to get the shared prefix wrong is injected, and must be found in every precision."""

import json
import shutil

import pytest
import torch
from transformers import DynamicCache

from reelcheck.models import paths
from reelcheck.models.families.qwen3_vl import Qwen3VL
from reelcheck.models.scorer import load_scorer
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import ScorerConfig
from tests.models.samples import FAMILIES, PROMPTS, REAL_MODEL, make_clip

PRECISIONS = ["float32", "bfloat16", "mixed"]
right_positions, right_mask, right_run = (
    paths.pack_positions,
    paths.pack_mask,
    paths.DecoderPrefix.run,
)


def positions_restart_at_zero(patch, model):
    patch.setattr(paths, "pack_positions", lambda lengths, first: right_positions(lengths, 0))


def positions_one_out(patch, model):
    patch.setattr(paths, "pack_positions", lambda lengths, at: right_positions(lengths, at + 1))


def positions_left_implicit(patch, model):
    patch.setattr(paths, "pack_positions", lambda lengths, first: None)


def questions_see_each_other(patch, model):
    patch.setattr(paths, "pack_mask", lambda owners, *rest: right_mask(0 * owners, *rest))


def tokens_see_ahead(patch, model):
    def mask(owners, new, prefix_length, dtype):
        causal = right_mask(owners, new, prefix_length, dtype)
        own = causal[..., prefix_length:]
        own.copy_(torch.maximum(own, own.mT))
        return causal

    patch.setattr(paths, "pack_mask", mask)


def boolean_mask_under_eager(patch, model):
    patch.setattr(model.get_decoder().config, "_attn_implementation", "eager")
    patch.setattr(paths, "pack_mask", lambda *arguments: right_mask(*arguments) == 0)


def earlier_pack_left_in_the_cache(patch, model):
    def run(self, *pack):
        self.length = self.cache.get_seq_length()
        return right_run(self, *pack)

    patch.setattr(DynamicCache, "crop", lambda *_: None)
    patch.setattr(paths.DecoderPrefix, "run", run)


def features_of_other_frames(patch, model):
    run_view = paths.FamilyRunner._run_view

    def run(runner, view, features, size):
        swapped = dict(zip(features, reversed(features.values()), strict=True))
        return run_view(runner, view, swapped, size)

    patch.setattr(paths.FamilyRunner, "_run_view", run)


def rope_delta_ignored(patch, model):
    def run(self, *pack):
        self.next_position = self.length
        return right_run(self, *pack)

    patch.setattr(paths.DecoderPrefix, "run", run)


def rope_delta_of_another_video(patch, model):
    deltas = []

    def run(self, *pack):
        deltas.append(self.next_position - self.length)
        self.next_position = self.length + deltas[0]
        return right_run(self, *pack)

    patch.setattr(paths.DecoderPrefix, "run", run)


def deepstack_dropped(patch, model):
    inputs = Qwen3VL.decoder_inputs
    patch.setattr(
        Qwen3VL, "decoder_inputs", lambda *args: {**inputs(*args), "deepstack_visual_embeds": None}
    )


FAULTS = [
    positions_restart_at_zero,
    positions_one_out,
    positions_left_implicit,
    questions_see_each_other,
    tokens_see_ahead,
    boolean_mask_under_eager,
    earlier_pack_left_in_the_cache,
    features_of_other_frames,
]
QWEN_FAULTS = [rope_delta_ignored, rope_delta_of_another_video, deepstack_dropped]


def verdict(scorer, fault):
    with pytest.MonkeyPatch.context() as patch:
        fault(patch, scorer.family.model)
        return shared_prefix_problem(scorer.family) or "passed"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_healthy_model_passes(shared, family, precision):
    scorer = shared(family, precision=precision)
    assert (scorer.route, scorer.warnings) == ("shared-prefix", ())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_healthy_model_passes_under_eager_attention(load, family):
    def eager(patch, model):
        patch.setattr(model.get_decoder().config, "_attn_implementation", "eager")

    assert verdict(load(family, precision="bfloat16"), eager) == "passed"


@pytest.mark.parametrize(
    ("family", "fault"),
    [(family, fault) for family in FAMILIES for fault in FAULTS]
    + [("qwen3_vl", fault) for fault in QWEN_FAULTS],
)
@pytest.mark.parametrize("precision", PRECISIONS[:2])
def test_every_fault_shows_in_the_numbers(shared, family, fault, precision):
    assert "differs from the plain path" in verdict(shared(family, precision=precision), fault)


def test_real_weights_in_bfloat16_pass_and_show_the_subtlest_faults():
    scorer = load_scorer(ScorerConfig(REAL_MODEL, precision="bfloat16"), "cpu")
    assert scorer.route == "shared-prefix"
    for fault in (positions_one_out, questions_see_each_other, boolean_mask_under_eager):
        assert "differs from the plain path" in verdict(scorer, fault)


def test_a_model_that_fails_gives_the_plain_results_and_says_so(load, monkeypatch):
    positions_one_out(monkeypatch, None)
    scorer, clip = load("internvl", precision="mixed"), make_clip({"base": [0, 1]})
    assert scorer.route == "plain"
    assert "failed its self-check" in scorer.warnings[0]
    plain = load("internvl", precision="mixed", route="plain")
    assert plain.warnings == ()
    assert scorer.score(clip, {"base": PROMPTS}) == plain.score(clip, {"base": PROMPTS})


def test_an_error_that_only_bfloat16_meets_is_found(load, monkeypatch):
    monkeypatch.setattr(
        paths, "pack_mask", lambda *arguments: right_mask(*arguments[:-1], torch.float16)
    )
    scorer = load("internvl", precision="bfloat16")
    assert scorer.route == "plain"
    assert "it failed with RuntimeError" in scorer.warnings[0]


def test_a_sliding_window_rules_out_the_shared_prefix(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("internvl"), tmp_path / "sliding")
    settings = json.loads((folder / "config.json").read_text())
    settings["text_config"].update(
        use_sliding_window=True,
        sliding_window=1024,
        layer_types=["full_attention", "sliding_attention"],
    )
    (folder / "config.json").write_text(json.dumps(settings))
    scorer = load_scorer(ScorerConfig(str(folder)), "cpu")
    assert scorer.route == "plain"
    assert "do not attend to the whole prompt" in scorer.warnings[0]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_check_leaves_the_model_as_it_was(shared, precision):
    checked, unchecked = (
        shared("qwen3_vl", precision=precision, route=route).family.model.state_dict()
        for route in ("shared-prefix", "plain")
    )
    torch.testing.assert_close(checked, unchecked, rtol=0, atol=0)
