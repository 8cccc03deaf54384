import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck.video.types import Sampling
from reelcheck.video.views import frame_positions


def test_positions_are_the_published_ones():
    base = frame_positions(Sampling("even", 16), 2773)
    assert base[:5] + base[-2:] == (0, 185, 370, 554, 739, 2587, 2772)
    shifted = frame_positions(Sampling("centred", 8), 2773)
    assert shifted == (173, 519, 866, 1213, 1559, 1906, 2253, 2599)
    assert frame_positions(Sampling("even", 24), 2773)[:5] == (0, 121, 241, 362, 482)
    backwards = frame_positions(Sampling("reversed", 8), 2773)
    assert backwards == (2772, 2376, 1980, 1584, 1188, 792, 396, 0)


@pytest.mark.parametrize("spacing", ["even", "centred", "reversed"])
def test_a_single_frame_is_the_middle_one(spacing):
    assert frame_positions(Sampling(spacing, 1), 9) == (4,)


@pytest.mark.parametrize(
    ("phase", "positions"),
    [
        (Fraction(0), (0, 25, 50, 75)),
        (Fraction(1, 5), (5, 30, 55, 80)),
        (Fraction(1, 2), (12, 37, 62, 87)),
        (Fraction(99, 100), (24, 49, 74, 99)),
    ],
)
def test_the_phase_moves_centred_frames_within_their_segments(phase, positions):
    moved = frame_positions(Sampling("centred", 4, phase), 100)
    assert moved == positions
    assert {type(position) for position in moved} == {int}
    for spacing in ("even", "reversed"):
        unmoved = frame_positions(Sampling(spacing, 4), 100)
        assert frame_positions(Sampling(spacing, 4, phase), 100) == unmoved


def test_halves_round_to_even():
    assert frame_positions(Sampling("even", 3), 6) == (0, 2, 5)
    assert frame_positions(Sampling("even", 3), 8) == (0, 4, 7)


@pytest.mark.parametrize(("frames", "length"), [(0, 5), (4, 0)])
def test_nothing_to_sample_is_refused(frames, length):
    with pytest.raises(ValueError, match="cannot take"):
        frame_positions(Sampling("even", frames), length)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["even", "centred", "reversed"]), st.integers(1, 64), st.integers(1, 10**6))
def test_positions_are_ordered_inside_the_segment_and_repeat_only_if_they_must(spacing, n, length):
    positions = frame_positions(Sampling(spacing, n), length)
    assert len(positions) == n
    assert list(positions) == sorted(positions, reverse=spacing == "reversed")
    assert 0 <= min(positions) <= max(positions) < length
    assert len(set(positions)) == min(n, length)


def test_a_process_that_only_asks_for_frames_never_loads_ffmpeg():
    code = "import sys, reelcheck.video.views, reelcheck.video.process; print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
