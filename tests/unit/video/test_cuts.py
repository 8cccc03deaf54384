from fractions import Fraction

import av
import numpy as np
import pytest

from reelcheck.errors import VideoError
from reelcheck.video import cut as cutting
from reelcheck.video.cut import cut_clip, measure_clip
from reelcheck.video.decode import decode_clip
from reelcheck.video.source import Source
from reelcheck.video.types import Cut, Extent, Sampling, Window
from tests.support.clips import Sound, draw_frame, read_number, read_tone, write_clip
from tests.unit.video.checks import packet_spans, remux, steady
from tests.unit.video.test_exact_frames import B_FRAMES, FORMATS, STEADY_ONLY, UNEVEN_TIMES

OPUS = Sound(4, rate=48_000, codec="libopus")


def make_cut(path, window):
    """Cut a window into a new file, and check what holds for every such file."""
    cut = cut_clip(path, window, path.with_name("cut.mp4"))
    assert (cut.path.name, cut.mime_type) == ("cut.mp4", "video/mp4")
    assert measure_clip(path, window).seconds == cut.seconds
    with av.open(cut.path) as container:
        assert [s.codec_context.name for s in container.streams] in (["h264"], ["h264", "aac"])
        assert {stream.start_time for stream in container.streams} == {0}
        assert container.duration / av.time_base == pytest.approx(cut.seconds, abs=1e-3)
    return cut


def pictures(path):
    with av.open(path) as container:
        return [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]


def assert_shows(cut, numbers, times):
    shown = pictures(cut.path)
    assert [read_number(image) for _, image in shown] == list(numbers)
    assert [time for time, _ in shown] == pytest.approx(times, abs=1e-3)


def assert_plays(cut, *stretches):
    """Each stretch is a tone (None for silence) and its length, right to within 15 ms."""
    with av.open(cut.path) as container:
        rate = container.streams.audio[0].rate
        wave = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    start = 0
    for tone, seconds in stretches:
        end = start + seconds
        for time in (start + 0.015 * bool(start), start + seconds / 2, end - 0.03):
            heard = read_tone(wave[round(time * rate) : round((time + 0.015) * rate)], rate)
            assert heard == tone, time
        start = end
    assert start == pytest.approx(cut.seconds, abs=0.03)
    # The encoder fills its last block, and that must not be with what follows the window.
    assert read_tone(np.append(wave[round((cut.seconds + 0.01) * rate) :], 0), rate) is None


@pytest.mark.parametrize(("suffix", "codec", "options"), FORMATS + STEADY_ONLY)
def test_a_cut_holds_exactly_the_windows_frames(tmp_path, suffix, codec, options):
    path = write_clip(tmp_path / f"a.{suffix}", 60, 25, codec=codec, codec_options=options)
    cut = make_cut(path, Window(0.88, 1.6))
    assert_shows(cut, range(22, 40), steady(18, 25))
    assert cut.seconds == pytest.approx(0.72)


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_variable_rate_keeps_its_times_and_the_last_frame_ends_with_the_window(tmp_path, suffix):
    cut = make_cut(write_clip(tmp_path / f"a.{suffix}", times=UNEVEN_TIMES), Window(0.75, 4))
    assert_shows(cut, range(38, 46), [time - 0.76 for time in UNEVEN_TIMES[38:46]])
    assert cut.seconds == pytest.approx(3.24)


def test_a_single_frame(tmp_path):
    cut = make_cut(write_clip(tmp_path / "a.mp4", sound=Sound(1.2)), Window(0.5, 0.51))
    assert_shows(cut, [5], [0])


@pytest.mark.parametrize(
    ("suffix", "sound"),
    [
        ("mp4", Sound(4, rate=44_100, layout="stereo")),
        ("mp4", Sound(4, rate=7350)),
        ("mp4", Sound(4, layout="5.1")),
        ("mov", Sound(4, rate=96_000, codec="pcm_s24le")),
        ("mkv", Sound(4, rate=12_345, layout="3 channels", codec="pcm_s16le")),
        ("mkv", Sound(4, layout="hexadecagonal", codec="pcm_s16le")),
        ("webm", OPUS),
        ("ts", Sound(4, rate=48_000, codec="ac3")),
        ("flv", Sound(4, rate=22_050, codec="libmp3lame")),
        ("avi", Sound(4, rate=8000, codec="pcm_u8")),
        ("mpg", Sound(4, rate=32_000, codec="mp2")),
    ],
    ids=str,
)
def test_a_cut_plays_the_windows_sound_in_sync(tmp_path, suffix, sound):
    cut = make_cut(write_clip(tmp_path / f"a.{suffix}", 100, 25, sound=sound), Window(1.6, 3))
    assert_shows(cut, range(40, 75), steady(35, 25))
    assert_plays(cut, (1, 0.4), (2, 1))


@pytest.mark.parametrize(
    ("sound", "window", "stretches"),
    [
        (Sound(4), Window(0.95, 2), [(1, 1)]),
        (Sound(4, start=1.5), Window(1, 3), [(None, 0.5), (1, 0.5), (2, 1)]),
        (Sound(4, start=3), Window(0, 1), [(None, 1)]),
        (Sound(1.5), Window(1, 3), [(1, 0.5), (None, 1.5)]),
        (Sound(6), Window(3), [(3, 1), (4, 1), (5, 1)]),
        (Sound(6), Window(0, 4.5), [(0, 1), (1, 1), (2, 1), (3, 1), (4, 0.5)]),
    ],
    ids=["between frames", "starts late", "starts after", "ends early", "ends late", "ends after"],
)
def test_sound_that_does_not_start_or_end_with_the_picture(tmp_path, sound, window, stretches):
    assert_plays(make_cut(write_clip(tmp_path / "a.mp4", 40, sound=sound), window), *stretches)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_follows_a_picture_whose_clock_starts_late(tmp_path, suffix):
    times = [5.5 + time for time in steady(15)]
    cut = make_cut(write_clip(tmp_path / f"a.{suffix}", times=times, sound=Sound(7, 4)), Window())
    assert_shows(cut, range(15), steady(15))
    assert_plays(cut, (5, 0.5), (6, cut.seconds - 0.5))
    assert cut.seconds == pytest.approx(1.5, abs=0.07)


def test_joined_recordings_stay_in_sync_though_their_sound_differs(tmp_path):
    options = {"mpegts_flags": "initial_discontinuity"}
    parts = [
        write_clip(tmp_path / "part.ts", 20, sound=sound, muxer_options=options).read_bytes()
        for sound in (Sound(2.5, rate=48_000), Sound(2, rate=44_100, layout="stereo"))
    ]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(parts))
    cut = make_cut(path, Window(1.5, 3.5))
    assert_shows(cut, [*range(15, 20), *range(15)], steady(20))
    assert_plays(cut, (1, 0.5), (0, 1), (1, 0.5))


def test_frames_stamped_in_stored_order_midway_are_cut_exactly(tmp_path):
    def stamp_in_stored_order(packets):
        for packet, stamp in zip(packets[48:], sorted(p.pts for p in packets[48:]), strict=True):
            packet.pts = stamp
        return packets

    whole = write_clip(tmp_path / "whole.mp4", 96, codec_options=B_FRAMES)
    cut = make_cut(remux(whole, tmp_path / "a.mp4", stamp_in_stored_order), Window(3, 7))
    assert_shows(cut, range(30, 70), steady(40))


def test_the_frames_that_a_trimmed_mp4_hides_are_not_handed_on(tmp_path):
    def hide_five(packets):
        shift = round(0.5 / packets[0].time_base)
        for packet in packets:
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packets

    path = remux(write_clip(tmp_path / "whole.mp4", 20), tmp_path / "a.mp4", hide_five)
    assert_shows(make_cut(path, Window()), range(5, 20), steady(15))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_turned_clip_is_stored_upright(tmp_path, rotation, mirrored):
    path = write_clip(tmp_path / "a.mp4", rotation=rotation, mirrored=mirrored)
    cut = make_cut(path, Window(0.5, 0.6))
    assert np.abs(pictures(cut.path)[0][1].astype(int) - draw_frame(5)).mean() < 10
    tagged = decode_clip(cut.path, Window(), {"v": Sampling("even", 1)}).images[0]
    assert np.array_equal(tagged, pictures(cut.path)[0][1])


@pytest.mark.parametrize(
    ("name", "settings", "decoded", "stored"),
    [
        ("a.mp4", {"pixel_aspect": Fraction(2), "rotation": 90}, (64, 96), (64, 96)),
        ("a.webm", {"size": (65, 49)}, (65, 49), (66, 50)),
        ("a.mp4", {"size": (2560, 160)}, (1920, 120), (1920, 120)),
    ],
)
def test_sizes_are_upright_square_and_even(tmp_path, name, settings, decoded, stored):
    path = write_clip(tmp_path / name, 3, **settings)
    assert measure_clip(path, Window(0, 0.2)) == Extent(0.2, *decoded)
    assert decode_clip(path, Window(), {"v": Sampling("even", 1)}).images[1].shape[1::-1] == decoded
    cut = make_cut(path, Window(0, 0.2))
    assert_shows(cut, [0, 1], steady(2))
    with av.open(cut.path) as container:
        stream = container.streams.video[0]
        assert (stream.width, stream.height, stream.sample_aspect_ratio or 1) == (*stored, 1)


@pytest.mark.parametrize(
    ("codec", "pixels", "tags"),
    [
        ("libx264", "yuv420p", {"colorspace": "bt709"}),
        ("libx264", "yuv420p", {"color_range": "pc"}),
        ("libx264", "yuv444p10le", {"colorspace": "bt2020nc"}),
        ("mjpeg", "yuvj420p", {}),
        ("ffv1", "bgr0", {}),
        ("ffv1", "gray", {}),
    ],
)
def test_colours_are_kept(tmp_path, codec, pixels, tags):
    path = tmp_path / "a.mkv"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, tags, width=64, height=48, pix_fmt=pixels)
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), (40, 210, 70), np.uint8))
        container.mux(stream.encode(frame) + stream.encode())
    ((_, before),), ((_, after),) = pictures(path), pictures(make_cut(path, Window()).path)
    assert np.abs(before.astype(int) - after).max() <= 4


@pytest.mark.parametrize("window", [Window(), Window(0, 600)])
@pytest.mark.parametrize(
    ("suffix", "sound", "mime_type", "seconds"),
    [
        ("mp4", None, "video/mp4", 2),
        ("mp4", Sound(3), "video/mp4", 3),
        ("mov", Sound(1), "video/quicktime", 2),
        ("webm", OPUS, "video/webm", 4),
    ],
)
def test_a_whole_plain_file_is_handed_on(tmp_path, window, suffix, sound, mime_type, seconds):
    path = write_clip(tmp_path / f"a.{suffix}", 20, sound=sound).rename(tmp_path / "a.avi")
    cut = cut_clip(path, window, tmp_path / "cut.mp4")
    assert cut == Cut(path, mime_type, measure_clip(path, window).seconds)
    assert seconds <= cut.seconds < seconds + 0.03
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        ("mkv", {"codec": "libvpx-vp9"}),
        ("ts", {}),
        ("mp4", {"codec": "mpeg4"}),
        ("mov", {"sound": Sound(1, codec="pcm_s16le")}),
        ("webm", {"muxer_options": {"live": "1"}}),
    ],
)
def test_any_other_whole_file_is_encoded_whatever_its_name(tmp_path, suffix, settings):
    path = write_clip(tmp_path / f"a.{suffix}", **settings).rename(tmp_path / "named.mp4")
    assert_shows(make_cut(path, Window()), range(12), steady(12))


def test_a_file_past_the_upload_limit_is_shrunk_or_refused(tmp_path, monkeypatch):
    path = tmp_path / "noise.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast"}, width=128, height=96)
        for image in np.random.default_rng(0).integers(0, 256, (100, 96, 128, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    monkeypatch.setattr(cutting, "MAX_UPLOAD_BYTES", 200_000)
    assert make_cut(path, Window()).path.stat().st_size < 200_000 < path.stat().st_size
    monkeypatch.setattr(cutting, "MAX_UPLOAD_BYTES", 1000)
    with pytest.raises(VideoError, match="too long to fit in an upload of 1,000 bytes"):
        make_cut(path, Window())


def test_a_late_window_is_not_decoded_from_the_start(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", 300, sound=Sound(30))
    calls, decode = [], Source.decode
    monkeypatch.setattr(Source, "decode", lambda *args: calls.append(1) or decode(*args))
    cut = cut_clip(path, Window(28, 29), tmp_path / "cut.mp4")
    assert_shows(cut, range(280, 290), steady(10))
    assert_plays(cut, (12, 1))
    assert len(calls) < 70


def test_damaged_sound_fails_only_the_windows_that_hold_it(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 40, sound=Sound(4))
    data = bytearray(path.read_bytes())
    position, size = packet_spans(path, "audio")[40]
    data[position : position + size] = b"\x55" * size
    path.write_bytes(data)
    assert_plays(make_cut(path, Window(1.5, 2.3)), (1, 0.5), (2, 0.3))
    with pytest.raises(VideoError, match=r"its sound does not decode at 2\.5 s"):
        make_cut(path, Window(2, 3))


def test_refusals_name_their_cause(tmp_path):
    path = write_clip(tmp_path / "a.mp4", muxer_options={"movflags": "faststart"})
    with pytest.raises(VideoError, match="no frame lies between 5 s and the end"):
        make_cut(path, Window(5))
    with pytest.raises(VideoError, match="the cut clip cannot be written"):
        cut_clip(path, Window(0.5), path / "cut.mp4")
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(VideoError, match="cut short"):
        make_cut(path, Window())


@pytest.mark.parametrize("name", ["box.mp4", "realshort.mp4", "tree.avi"])
@pytest.mark.slow
def test_real_footage_looks_the_same(shared_data, tmp_path, name):
    path, window, views = shared_data / "clips" / name, Window(0.3, 0.9), {"v": Sampling("even", 2)}
    before = decode_clip(path, window, views)
    after = decode_clip(cut_clip(path, window, tmp_path / "cut.mp4").path, Window(), views)
    assert after.duration == pytest.approx(before.duration, abs=1e-3)
    for original, copy in zip(before.images.values(), after.images.values(), strict=True):
        assert np.abs(original.astype(int) - copy).mean() < 3


@pytest.mark.parametrize(
    ("window", "frames"),
    [
        (Window(end_frame=15), 15),
        (Window(end=3, end_frame=15), 15),
        (Window(end=1.3, end_frame=15), 13),
    ],
)
def test_neither_picture_nor_sound_goes_past_a_cut_off(tmp_path, window, frames):
    cut = make_cut(write_clip(tmp_path / "a.mp4", 40, sound=Sound(4)), window)
    assert_shows(cut, range(frames), steady(frames))
    assert cut.seconds == pytest.approx(frames / 10)
    assert_plays(cut, (0, 1), (1, frames / 10 - 1))
