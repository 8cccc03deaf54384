"""Running out of memory makes the packs of questions smaller."""

import pytest
import torch

from reelcheck.errors import ModelError
from reelcheck.models import paths
from reelcheck.models.scorer import ModelScorer
from reelcheck.models.types import Prompt
from tests.models.samples import largest_difference, make_clip

CLIP = make_clip({"base": [0, 1, 2, 3, 4, 5]})


def questions(lengths):
    return {
        "base": [Prompt(f"{n} is it{' so' * k}?", ("yes", "no")) for n, k in enumerate(lengths)]
    }


def fresh_scorer(shared):
    return ModelScorer("tiny", shared("qwen3_vl").family, "shared-prefix")


def with_room_for(monkeypatch, most):
    sizes, run = [], paths.Prefix.run

    def limited(self, suffixes):
        sizes.append(len(suffixes))
        if len(suffixes) > most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return run(self, suffixes)

    monkeypatch.setattr(paths.Prefix, "run", limited)
    return sizes


def test_running_out_of_memory_shrinks_the_pack_for_good(shared, monkeypatch):
    scorer, asked = fresh_scorer(shared), questions(range(8))
    expected = scorer.score(CLIP, asked)
    sizes = with_room_for(monkeypatch, 3)
    for _ in range(2):
        assert largest_difference(scorer.score(CLIP, asked), expected) < 1e-5
    assert sizes == [8, 4, *[2] * 8]


def test_no_room_for_one_question_is_an_error(shared, monkeypatch):
    scorer = fresh_scorer(shared)
    sizes = with_room_for(monkeypatch, 0)
    with pytest.raises(ModelError, match="out of memory"):
        scorer.score(CLIP, questions(range(8)))
    assert sizes == [8, 4, 2, 1]
