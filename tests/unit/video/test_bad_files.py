import select
import socket

import av
import numpy as np
import pytest

from reelcheck.errors import VideoError
from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from tests.support.clips import write_clip
from tests.unit.video.checks import packet_spans

EVERY_FRAME = {"all": Sampling("even", 60)}
CONTAINERS = [
    ("mp4", {}),
    ("mp4", {"movflags": "faststart"}),
    ("mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ("mkv", {}),
    ("webm", {}),
    ("webm", {"live": "1"}),
    ("ts", {}),
    ("avi", {}),
    ("flv", {}),
]


def assert_refused(path, cause, window=None):
    with pytest.raises(VideoError, match=cause) as refusal:
        decode_clip(path, window or Window(), EVERY_FRAME)
    assert path.name not in str(refusal.value)
    assert str(path.parent) not in str(refusal.value)


def test_a_missing_file_and_a_folder(tmp_path):
    assert_refused(tmp_path / "gone.mp4", "cannot be read: No such file")
    assert_refused(tmp_path, "cannot be read: Is a directory")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>404 Not Found</html>", "not a video"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 5\n", "not a video"),
        (np.random.default_rng(0).bytes(5000), "not a video"),
    ],
    ids=["empty", "web page", "large file pointer", "noise"],
)
def test_a_file_that_is_no_video(tmp_path, content, cause):
    path = tmp_path / "a.mp4"
    path.write_bytes(content)
    assert_refused(path, cause)


@pytest.mark.parametrize("has_cover", [False, True])
def test_sound_alone(tmp_path, has_cover):
    path = tmp_path / "song.mp4"
    with av.open(path, "w") as container:
        sound = container.add_stream("aac", 8000, layout="mono")
        if has_cover:
            cover = container.add_stream("mjpeg", width=64, height=48, pix_fmt="yuvj420p")
            cover.disposition = av.stream.Disposition.attached_pic
            container.mux(cover.encode(av.VideoFrame(64, 48, "yuvj420p")))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(sound.encode(frame) + sound.encode())
    assert_refused(path, "no video stream")


@pytest.mark.parametrize(("suffix", "options"), CONTAINERS)
def test_a_file_cut_short_is_refused_even_for_a_window_before_the_cut(tmp_path, suffix, options):
    path = write_clip(tmp_path / f"a.{suffix}", 60, muxer_options=options)
    data = path.read_bytes()
    for position, size in packet_spans(path)[20::9]:
        path.write_bytes(data[: position + size // 2])
        assert_refused(path, "cut short", Window(0, 0.5))


@pytest.mark.parametrize(("suffix", "options"), CONTAINERS)
def test_a_hole_in_a_file_never_gives_a_shorter_video(tmp_path, suffix, options):
    path = write_clip(tmp_path / f"a.{suffix}", 60, muxer_options=options)
    data, spans = path.read_bytes(), packet_spans(path)
    for first in (17, 23, 40):
        start, end = spans[first][0], spans[first + 3][0]
        path.write_bytes(data[:start] + bytes(end - start) + data[end:])
        assert_refused(path, "damaged")


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_a_damaged_picture_is_not_patched_over(tmp_path, codec):
    path = write_clip(tmp_path / "a.mp4", 60, size=(256, 192), codec=codec)
    data = bytearray(path.read_bytes())
    position, size = max(packet_spans(path)[1:], key=lambda span: span[1])
    data[position + size // 2 : position + size] = bytes(size - size // 2)
    path.write_bytes(data)
    assert_refused(path, "damaged")


@pytest.mark.parametrize("broken", [1, 25])
def test_an_hevc_frame_that_the_decoder_drops_is_missed(tmp_path, broken):
    path = write_clip(tmp_path / "a.mp4", 60, codec="libx265")
    data = bytearray(path.read_bytes())
    position, size = packet_spans(path)[broken]
    data[position + 6 : position + size] = bytes(size - 6)
    path.write_bytes(data)
    assert_refused(path, "damaged: it holds 60 frames")


def test_frames_past_the_pixel_limit_are_refused_from_the_header(tmp_path):
    path = tmp_path / "huge.y4m"
    path.write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 Ip C420\nFRAME\n" + bytes(100))
    assert_refused(path, "10000x10000, past the limit of 36,000,000 pixels")


def test_a_concat_list_does_not_open_the_file_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.mp4")
    path = tmp_path / "list.mp4"
    path.write_text("ffconcat version 1.0\nfile other.mp4\n")
    with av.open(path) as unguarded:
        assert len(list(unguarded.decode(video=0))) == 12
    assert_refused(path, "playlists are not followed")


def test_a_playlist_opens_neither_files_nor_connections(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        path = tmp_path / "list.m3u8"
        for entry in (write_clip(tmp_path / "other.ts"), url):
            path.write_text(
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{entry}\n#EXT-X-ENDLIST\n"
            )
            assert_refused(path, "playlists are not followed")
        assert select.select([server], [], [], 0)[0] == []
