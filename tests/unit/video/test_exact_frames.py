import struct
from itertools import accumulate

import av
import numpy as np
import pytest

from reelcheck.video.decode import decode_clip
from reelcheck.video.source import Source
from reelcheck.video.types import Sampling, Window
from tests.support.clips import read_number, write_clip
from tests.unit.video.checks import VIEWS, assert_exact, remux, steady

B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
UNEVEN_TIMES = list(accumulate([0] + [0.02] * 40 + [0.5, 0.04, 1.3] * 10 + [0.1] * 29))
FORMATS = [
    ("mp4", "libx264", B_FRAMES),
    ("mp4", "libx264", OPEN_GOP),
    ("mp4", "libx264", {"intra-refresh": "1"}),
    ("mp4", "libx265", {}),
    ("mkv", "libx264", OPEN_GOP),
    ("flv", "libx264", B_FRAMES),
    ("ts", "libx264", B_FRAMES),
    ("webm", "libvpx-vp9", {}),
    ("webm", "libvpx", {}),
]
STEADY_ONLY = [
    ("avi", "mpeg4", {"bf": "2"}),
    ("avi", "libx264", B_FRAMES),
    ("h264", "libx264", B_FRAMES),
    ("mpg", "mpeg2video", {"bf": "2"}),
]


@pytest.mark.parametrize(("suffix", "codec", "options"), FORMATS + STEADY_ONLY)
def test_frames_and_times_are_exact(tmp_path, suffix, codec, options):
    path = write_clip(tmp_path / f"a.{suffix}", 100, 25, codec=codec, codec_options=options)
    assert assert_exact(path, steady(100, 25)).duration == pytest.approx(4)


@pytest.mark.parametrize(("suffix", "codec", "options"), FORMATS)
def test_a_variable_rate_gives_true_times(tmp_path, suffix, codec, options):
    path = tmp_path / f"a.{suffix}"
    write_clip(path, times=UNEVEN_TIMES, codec=codec, codec_options=options)
    assert_exact(path, UNEVEN_TIMES)


@pytest.mark.parametrize("frames", [1, 2, 9])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "avi", "h264"])
def test_a_short_clip_repeats_its_true_frames(tmp_path, frames, suffix):
    assert_exact(write_clip(tmp_path / f"a.{suffix}", frames), steady(frames))


def test_eight_of_300_frames_are_exactly_those_eight(tmp_path):
    clip = decode_clip(write_clip(tmp_path / "a.mp4", 300), Window(), {"v": Sampling("even", 8)})
    numbers = [read_number(image) for image in clip.images.values()]
    assert numbers == [0, 43, 85, 128, 171, 214, 256, 299]


def test_times_of_a_4_and_an_80_second_clip_differ_twentyfold(tmp_path):
    short, long = (
        decode_clip(write_clip(tmp_path / "a.mp4", 40, fps), Window(), VIEWS) for fps in (10, 0.5)
    )
    assert (short.duration, long.duration) == (4, 80)
    stretched = [20 * time for time in short.views["shifted"].timestamps]
    assert long.views["shifted"].timestamps == pytest.approx(stretched)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_time_counts_from_the_first_frame_whatever_the_files_clock_says(tmp_path, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", times=[100 + time for time in steady(50)])
    assert assert_exact(path, steady(50)).start == 0


@pytest.mark.parametrize("hidden", [5, 17])
def test_a_trimmed_mp4_starts_where_its_edit_list_says(tmp_path, hidden):
    def move_before_zero(packets):
        shift = round(hidden / 10 / packets[0].time_base)
        for packet in packets:
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packets

    whole = write_clip(tmp_path / "whole.mp4", 80, codec_options=B_FRAMES)
    path = remux(whole, tmp_path / "trimmed.mp4", move_before_zero)
    assert_exact(path, steady(80 - hidden), range(hidden, 80))


def test_a_recording_that_starts_between_keyframes_starts_at_its_first_picture(tmp_path):
    whole = write_clip(tmp_path / "whole.ts", 60, codec_options={"x264-params": "scenecut=0"})
    with av.open(whole) as container:
        start = [packet.pos for packet in container.demux(video=0)][5]
    path = tmp_path / "late.ts"
    path.write_bytes(whole.read_bytes()[start:])
    assert_exact(path, steady(48), range(12, 60))


@pytest.mark.parametrize("first_wrong", [0, 48])
def test_frames_stamped_in_stored_order_are_still_exact(tmp_path, first_wrong):
    def stamp_in_stored_order(packets):
        wrong = packets[first_wrong:]
        for packet, stamp in zip(wrong, sorted(packet.pts for packet in wrong), strict=True):
            packet.pts = stamp
        return packets

    whole = write_clip(tmp_path / "whole.mp4", 96, codec_options=B_FRAMES)
    assert_exact(remux(whole, tmp_path / "a.mp4", stamp_in_stored_order), steady(96))


def test_recordings_joined_end_to_end_get_one_rising_clock(tmp_path):
    part = write_clip(
        tmp_path / "part.ts", 32, muxer_options={"mpegts_flags": "initial_discontinuity"}
    )
    path = tmp_path / "joined.ts"
    path.write_bytes(2 * part.read_bytes())
    assert_exact(path, steady(64), [*range(32), *range(32)])


def test_a_header_that_overstates_the_frame_count_is_ignored(tmp_path):
    path = write_clip(tmp_path / "a.avi", 30)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, 500)
    struct.pack_into("<I", data, data.index(b"strh") + 40, 500)
    path.write_bytes(data)
    with av.open(path) as container:
        assert container.streams.video[0].frames == 500
    assert assert_exact(path, steady(30)).duration == 3


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("webm", {"live": "1"}), ("mp4", {"movflags": "frag_keyframe+empty_moov"})],
)
def test_a_live_recording_with_no_length_in_its_header_is_read_whole(tmp_path, suffix, options):
    assert_exact(write_clip(tmp_path / f"a.{suffix}", 50, muxer_options=options), steady(50))


def test_a_phones_trailer_after_the_mp4_is_ignored(tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes() + b"a vendor's own notes")
    assert_exact(path, steady(12))


@pytest.mark.parametrize("name", ["plain", "a.txt", "a.m3u8", "concat:x%d é.png"])
def test_the_files_name_changes_nothing(tmp_path, name):
    assert_exact(write_clip(tmp_path / "a.ts", 30).rename(tmp_path / name), steady(30))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts"])
def test_a_long_video_is_not_decoded_whole(tmp_path, monkeypatch, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", 600)
    calls, decode = [], Source.decode
    monkeypatch.setattr(Source, "decode", lambda *args: calls.append(1) or decode(*args))
    clip = decode_clip(path, Window(), {"v": Sampling("even", 4)})
    assert [read_number(image) for image in clip.images.values()] == [0, 200, 399, 599]
    assert len(calls) < 100


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("bigbuckbunny.mp4", 132),
        ("box.mp4", 455),
        ("cockatoo.mp4", 280),
        ("cup.mp4", 217),
        ("dog.mp4", 41),
        ("realshort.mp4", 36),
        ("tree.avi", 68),
    ],
)
@pytest.mark.slow
def test_real_footage_equals_a_plain_decode(shared_data, name, frames):
    path = shared_data / "clips" / name
    clips = [decode_clip(path, Window(), v) for v in (VIEWS, {"v": Sampling("centred", 2)})]
    assert clips[0].views["base"].indices[-1] == frames - 1
    times = []
    with av.open(path) as container:
        for index, frame in enumerate(container.decode(video=0)):
            times.append(frame.time)
            for image in (clip.images[index] for clip in clips if index in clip.images):
                assert np.array_equal(image, frame.to_ndarray(format="rgb24")), index
    assert len(times) == frames
    for view in clips[0].views.values():
        assert view.timestamps == pytest.approx([sorted(times)[i] for i in view.indices])
