"""The shared-prefix path gives what the plain one does, for less work."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck.models.types import Prompt
from reelcheck.video.types import Sampling
from reelcheck.video.views import frame_positions
from tests.models.samples import FAMILIES, PROMPTS, largest_difference, make_clip, recorded_calls

VIEWS = {"base": [0, 2, 4, 6, 8], "dense": list(range(9)), "reversed": [8, 6, 4, 2, 0]}
MANY = [*PROMPTS, *(Prompt(f"Is it {'very ' * n}late?", ("yes", "no", "maybe")) for n in range(7))]
every_family = pytest.mark.parametrize("family", FAMILIES)


def assert_paths_agree(shared, family, clip, prompts, **settings):
    fast, plain = shared(family, **settings), shared(family, route="plain", **settings)
    assert (fast.route, plain.route) == ("shared-prefix", "plain")
    scores = fast.score(clip, prompts)
    assert largest_difference(scores, plain.score(clip, prompts)) < 1e-4
    return scores


@every_family
@pytest.mark.parametrize("frame_size", [None, 64])
def test_the_paths_agree_in_float32(shared, family, frame_size):
    prompts = {"base": MANY, "dense": PROMPTS[::-1], "reversed": PROMPTS[1:2]}
    assert_paths_agree(shared, family, make_clip(VIEWS), prompts, frame_size=frame_size)


@every_family
def test_answers_depend_on_the_frames_their_order_and_the_question(shared, family):
    clip = make_clip({"base": [0, 1, 2, 3], "reversed": [3, 2, 1, 0], "other": [4, 5, 6, 7]})
    prompts = [PROMPTS[1], Prompt("Which is last?", PROMPTS[1].options)]
    scores = shared(family).score(clip, dict.fromkeys(clip.views, prompts))
    reference = {"": scores["base"][:1]}
    for changed in (scores["reversed"][:1], scores["other"][:1], scores["base"][1:]):
        assert largest_difference(reference, {"": changed}) > 1e-3


@every_family
def test_probabilities_follow_each_row_of_2_5_8_and_26_options(shared, family):
    prompts = [*PROMPTS, Prompt("Which?", tuple(map(str, range(26))))]
    scores = assert_paths_agree(shared, family, make_clip(VIEWS), {"base": prompts})["base"]
    assert [len(score.probabilities) for score in scores] == [2, 5, 8, 26]
    for score in scores:
        assert sum(score.probabilities) == pytest.approx(1)
        assert 0 < score.letter_mass <= 1


@every_family
@pytest.mark.parametrize(("length", "asked"), [(1, 16), (9, 16), (1, 1), (9, 3)])
def test_short_clips_and_odd_counts_are_scored(shared, family, length, asked):
    clip = make_clip({"base": frame_positions(Sampling("even", asked), length)})
    assert_paths_agree(shared, family, clip, {"base": PROMPTS})


@every_family
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 300), (333, 47), (720, 1280)])
def test_frames_of_any_shape_are_scored(shared, family, shape):
    clip = make_clip({"base": [0, 1, 2]}, shape=shape)
    assert_paths_agree(shared, family, clip, {"base": PROMPTS[:2]})


@every_family
def test_a_result_does_not_depend_on_its_company(shared, family):
    scorer, clip = shared(family), make_clip(VIEWS)
    together = scorer.score(clip, {"reversed": PROMPTS, "base": [*MANY, MANY[0]]})["base"]
    alone = [scorer.score(clip, {"base": [prompt]})["base"][0] for prompt in [*MANY, MANY[0]]]
    assert largest_difference({"": together}, {"": alone}) < 1e-4


def test_only_the_views_asked_for_are_returned(shared):
    scorer, clip = shared("smolvlm"), make_clip(VIEWS)
    scores = scorer.score(clip, {"dense": [], "base": PROMPTS})
    assert {view: len(listed) for view, listed in scores.items()} == {"dense": 0, "base": 3}
    assert scorer.score(clip, {}) == {}


@every_family
def test_each_frame_is_prepared_once_and_each_view_prefilled_once(shared, family, monkeypatch):
    scorer, counts = shared(family), []
    preprocess = type(scorer.family).preprocess

    def counted(self, frames, max_pixels, **options):
        counts.append(len(frames))
        return preprocess(self, frames, max_pixels, **options)

    monkeypatch.setattr(type(scorer.family), "preprocess", counted)
    clip = make_clip({"base": [0, 1, 2, 3], "dense": [0, 1, 2, 3, 4, 5], "spare": [6, 7]})
    with recorded_calls(scorer.family.model.get_decoder()) as calls:
        scorer.score(clip, {"base": MANY, "dense": MANY})
    assert sum(counts) == 6
    assert ["inputs_embeds" in arguments for _, arguments in calls] == [True, False, False] * 2


texts = st.lists(
    st.text(max_size=8) | st.sampled_from(["<video>", "<|im_end|>", "\n", " ", "\ue000"]),
    max_size=4,
).map("".join)
prompts = st.builds(Prompt, texts, st.lists(texts, min_size=2, max_size=6).map(tuple))
views = st.tuples(
    st.lists(st.integers(0, 5), min_size=1, max_size=5), st.lists(prompts, min_size=1, max_size=10)
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    family=st.sampled_from(FAMILIES),
    views=st.dictionaries(st.sampled_from("ab"), views, min_size=1),
)
def test_the_paths_agree_on_any_frames_and_questions(shared, family, views):
    clip = make_clip({name: frames for name, (frames, _) in views.items()})
    assert_paths_agree(shared, family, clip, {name: asked for name, (_, asked) in views.items()})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@every_family
def test_a_gpu_is_used_and_agrees_with_the_cpu(load, family):
    # These frames need no resizing, which a GPU rounds differently.
    edge = 64 if family == "llava_onevision" else 128
    clip, prompts = make_clip(VIEWS, shape=(edge, edge)), dict.fromkeys(VIEWS, MANY)
    on_gpu = load(family, device=None)
    assert (on_gpu.family.model.device.type, on_gpu.route) == ("cuda", "shared-prefix")
    expected = load(family, route="plain").score(clip, prompts)
    assert largest_difference(on_gpu.score(clip, prompts), expected) < 1e-4
    for precision in ("bfloat16", "mixed"):
        rounded = load(family, device="cuda", precision=precision)
        assert rounded.route == "shared-prefix"
        assert largest_difference(rounded.score(clip, prompts), expected) < 0.05
