import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck.errors import VideoError
from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from reelcheck.video.views import frame_positions
from tests.support.clips import read_number, write_clip
from tests.unit.video.checks import VIEWS

TIMES = [(n * n + 20 * n) / 1000 for n in range(80)]
samplings = st.builds(Sampling, st.sampled_from(["even", "centred", "reversed"]), st.integers(1, 9))
moments = st.sampled_from(TIMES) | st.floats(0, 9)


@pytest.fixture(scope="module")
def five_seconds(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("steady") / "a.mp4", 50)


@pytest.fixture(scope="module", params=["mp4", "webm", "ts"])
def slowing_clip(request, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("slowing") / f"a.{request.param}", times=TIMES)


@pytest.mark.parametrize(
    ("window", "first", "last", "duration"),
    [
        (Window(), 0, 49, 5),
        (Window(0.3, 0.7), 3, 6, 0.4),
        (Window(0.31, 0.75), 4, 7, 0.35),
        (Window(end=0.01), 0, 0, 0.01),
        (Window(4.9), 49, 49, 0.1),
        (Window(4, 600), 40, 49, 1),
    ],
)
def test_a_window_includes_its_start_and_not_its_end(five_seconds, window, first, last, duration):
    clip = decode_clip(five_seconds, window, VIEWS)
    assert (min(clip.images), max(clip.images)) == (first, last)
    assert (clip.start, clip.duration) == pytest.approx((first / 10, duration))


@pytest.mark.parametrize("window", [Window(5), Window(7, 9), Window(1.01, 1.09), Window(2, 1)])
def test_a_window_with_no_frame_gives_the_videos_length(five_seconds, window):
    with pytest.raises(VideoError, match=r"no frame lies between .* the video is 5 s long"):
        decode_clip(five_seconds, window, VIEWS)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(start=moments, end=st.none() | moments, sampling=samplings, other=samplings)
def test_a_view_samples_its_window_whatever_else_is_asked(
    slowing_clip, start, end, sampling, other
):
    inside = [i for i, time in enumerate(TIMES) if start <= time and (end is None or time < end)]
    if not inside:
        with pytest.raises(VideoError, match="no frame lies"):
            decode_clip(slowing_clip, Window(start, end), {"v": sampling})
        return
    alone = decode_clip(slowing_clip, Window(start, end), {"v": sampling})
    together = decode_clip(slowing_clip, Window(start, end), {"other": other, "v": sampling})
    expected = tuple(inside[position] for position in frame_positions(sampling, len(inside)))
    assert alone.views["v"] == together.views["v"]
    assert alone.views["v"].indices == expected
    assert alone.views["v"].timestamps == tuple(TIMES[index] for index in expected)
    for index, image in alone.images.items():
        assert read_number(image) == index
        assert np.array_equal(image, together.images[index])


@pytest.mark.parametrize(
    ("window", "first", "last"),
    [
        (Window(end_frame=1), 0, 0),
        (Window(1, end_frame=25), 10, 24),
        (Window(1, 2, end_frame=25), 10, 19),
        (Window(1, 3, end_frame=25), 10, 24),
        (Window(end_frame=500), 0, 49),
    ],
)
def test_a_cut_off_applies_as_well_as_the_end(five_seconds, window, first, last):
    clip = decode_clip(five_seconds, window, VIEWS)
    shown = [read_number(image) for image in clip.images.values()]
    assert (min(shown), max(shown)) == (first, last)
    assert clip.duration == pytest.approx((last + 1 - first) / 10)


@pytest.mark.parametrize("window", [Window(end_frame=0), Window(2, end_frame=20)])
def test_a_cut_off_that_leaves_no_frame_is_named(five_seconds, window):
    with pytest.raises(VideoError, match=f"no frame lies .* before frame {window.end_frame};"):
        decode_clip(five_seconds, window, VIEWS)
