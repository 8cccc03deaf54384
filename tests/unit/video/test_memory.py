"""How much of a clip is held while it is decoded, and the limit on its size."""

import re
import sys
from dataclasses import replace

import pytest

from benchmarks.long_video import measure
from reelcheck.errors import VideoError
from reelcheck.spec.models import MAX_FRAMES
from reelcheck.video import decode
from reelcheck.video.types import MAX_CLIP_BYTES, Sampling, Window
from tests.support.clips import write_clip


def test_the_longest_view_fits_in_full_hd():
    assert MAX_FRAMES * 1920 * 1080 * 3 <= MAX_CLIP_BYTES


def test_a_clip_past_the_limit_is_refused_at_once_with_a_budget_that_fits(tmp_path, monkeypatch):
    path, sampling, taken = write_clip(tmp_path / "clip.mp4"), Sampling("even", 24), {}
    monkeypatch.setattr(decode, "MAX_CLIP_BYTES", 12 * 64 * 48 * 3)
    assert len(decode.decode_clip(path, Window(), {"": sampling}).images) == 12
    monkeypatch.setattr(decode, "MAX_CLIP_BYTES", 12 * 64 * 48 * 3 - 1)
    with pytest.raises(VideoError, match=r"12 frames of 64x48 .* `maxPixels`") as refusal:
        decode.stream_clip(path, Window(), {"": sampling}, None, taken.__setitem__)
    assert not taken
    advised = replace(sampling, max_pixels=int(re.findall(r"\d+", str(refusal.value))[-1]))
    assert decode.decode_clip(path, Window(), {"": advised}).images[0].shape == (47, 63, 3)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_the_frames_are_held_once_and_not_by_the_decoder(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", 100, size=(640, 480))
    few, many = (measure(path, Sampling("even", count)) for count in (2, 100))
    assert many.frames == 100 * 640 * 480 * 3
    assert many.parent - few.parent < 1.1 * many.frames
    assert many.child - few.child < 0.1 * many.frames
