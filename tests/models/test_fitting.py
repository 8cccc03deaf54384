"""Frames that a decoder resizes must reach the model as the very pixels that they were before."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2.functional import resize

from reelcheck.collect.loading import fitting_for_decoders
from reelcheck.collect.pool import PoolShape
from reelcheck.models.fitting import checked_fitting, fitted_clip
from reelcheck.models.scorer import ModelScorer
from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.video.decode import decode_clip
from reelcheck.video.fitting import Square
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.resample import resample
from reelcheck.video.types import Sampling, Window
from tests.models.samples import FAMILIES, PROMPTS, largest_difference
from tests.support.clips import write_clip
from tests.support.evaluations import Project

ON_A_GPU = PoolShape(scorers=1, gpus=1, threads=1, api_workers=1)
SHAPES = [(1080, 1920), (480, 270), (96, 160), (64, 64), (7, 300), (333, 501)]


def noise(height, width):
    return np.random.default_rng([height, width]).integers(0, 256, (height, width, 3), np.uint8)


def frames_of(image, count=1):
    return torch.from_numpy(np.stack([image] * count)).permute(0, 3, 1, 2)


@pytest.mark.parametrize("filter_", ["bilinear", "bicubic", "lanczos"])
def test_resampling_equals_torchvision_bit_for_bit(filter_):
    random = np.random.default_rng(0)
    drawn = [random.integers(1, most, 4).tolist() for most in (12, 300) for _ in range(40)]
    for height, width, *size in [*drawn, (720, 1280, 1152, 2048), (1152, 2048, 64, 64)]:
        image = noise(height, width)
        for pixels in (image, 255 * (image > 20).astype(np.uint8)):  # the latter overshoots
            expected = resize(frames_of(pixels), size, InterpolationMode(filter_))
            assert torch.equal(frames_of(resample(pixels, *size, filter_)), expected)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("settings", [{}, {"processor_options": {"resample": 2}}])
def test_a_family_gets_the_pixels_that_its_processor_makes(load, name, settings):
    own = load(name, route="plain", **settings).family
    for family in (own, replace(own, frame_size=own.frame_sizes[:3][-1])):
        fitting = checked_fitting(family)
        for shape, budget in [*((s, None) for s in SHAPES), ((96, 160), 15_360), ((50, 70), 10**5)]:
            image, count = noise(*shape), family.group_size
            expected = family.preprocess(frames_of(image, count), budget)
            fitted = frames_of(fitting.fit(image, budget), count)
            pixels = family.preprocess(fitted, budget, is_fitted=True)
            assert pixels.keys() == expected.keys()
            assert all(torch.equal(pixels[key], expected[key]) for key in pixels), (shape, budget)


@pytest.mark.parametrize(
    ("name", "frame_size"), [*((name, None) for name in FAMILIES), ("qwen2_5_vl", 84)]
)
def test_scores_do_not_depend_on_who_resized_the_frames(load, tmp_path, name, frame_size):
    path, prompts = write_clip(tmp_path / "a.mp4", size=(200, 150)), {"base": PROMPTS[:2]}
    for budget in (None, 12_000):
        scorer = load(name, frame_size=frame_size)
        views = {"base": Sampling("even", 3, max_pixels=budget)}
        as_decoded = decode_clip(path, Window(), views)
        expected, fitting = scorer.score(as_decoded, prompts), scorer.hand_over_resizing()
        fitted = decode_with_deadline(path, Window(), views, 60, fitting)
        assert fitted.images[0].shape != as_decoded.images[0].shape
        assert np.array_equal(fitted.images[0], fitted_clip(as_decoded, fitting).images[0])
        for clip in (fitted, as_decoded):
            assert largest_difference(scorer.score(clip, prompts), expected) == 0


def test_a_model_keeps_its_resizing_if_the_decoders_cannot_match_it(load, monkeypatch):
    assert checked_fitting(load("qwen2_5_vl", route="plain").family) is None
    nearest = load("internvl", route="plain", processor_options={"resample": 0}).family
    assert checked_fitting(nearest) is None
    family = load("smolvlm", route="plain").family
    in_one_step = Square("lanczos", family.frame_sizes[-1])
    monkeypatch.setattr(type(family), "fitting", lambda *_: in_one_step)
    assert checked_fitting(family) is None


def test_a_run_sends_a_gpu_frames_of_its_models_size_and_stores_the_same(
    tmp_path, checkpoint, monkeypatch
):
    shapes, score, stored = [], ModelScorer.score, []

    def watched(scorer, clip, prompts):
        shapes.append(clip.images[0].shape[:2])
        return score(scorer, clip, prompts)

    for shape in (replace(ON_A_GPU, gpus=0), ON_A_GPU):
        project = Project.create(tmp_path / str(shape.gpus), {"a": checkpoint("smolvlm")}, 5, 5)
        project.spec["report"] = {"thumbnails": 0}
        with monkeypatch.context() as patches:
            patches.setattr(ModelScorer, "score", watched)
            patches.setattr(LocalExecutor, "pool_shape", lambda *_, shape=shape: shape)
            project.run()
        stored.append({record["key"]: record["probabilities"] for record in project.records()})
    assert stored[0] == stored[1]
    assert shapes[:6] == [(48, 64)] * 6  # the first clips are decoded while the model loads
    assert shapes.count((64, 64)) >= 2


def test_another_packages_scorer_gets_frames_as_they_are_decoded():
    wrapper = SimpleNamespace(hand_over_resizing=lambda: Square("bicubic", 32))
    assert fitting_for_decoders(SimpleNamespace(scorer=None), wrapper, ON_A_GPU)
    assert fitting_for_decoders(SimpleNamespace(scorer="theirs"), wrapper, ON_A_GPU) is None
