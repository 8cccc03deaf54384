"""Videos in S3 that are read by ranges. `served` counts the bytes that MinIO sends."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from reelcheck.errors import SourceUnavailableError, VideoError
from reelcheck.files import locations, s3, versions
from reelcheck.files.versions import FileVersion, video_for_decoding
from reelcheck.pipeline.shown import frames_at
from reelcheck.video.decode import decode_clip
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling, Window
from tests.support.clips import Sound, write_clip
from tests.support.servers.s3_front import BROKEN_BODY, in_front
from tests.unit.video.checks import packet_spans, remux
from tests.unit.video.test_exact_frames import B_FRAMES, OPEN_GOP, UNEVEN_TIMES

pytestmark = pytest.mark.server

SIXTEEN = {"base": Sampling("even", 16)}
FEW = {"few": Sampling("centred", 3), "ends": Sampling("even", 2)}


@pytest.fixture
def front(minio, monkeypatch):
    monkeypatch.setattr(versions, "SMALLEST_READ_BY_RANGES", 0)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with in_front(monkeypatch, s3.client().meta.endpoint_url) as server:
        yield server


@pytest.fixture
def planned(bucket, front):
    def plan(path):
        s3.client().put_object(Bucket=bucket[5:], Key=path.name, Body=path.read_bytes())
        uri = f"{bucket}/{path.name}"
        version = FileVersion(uri, locations.fingerprint(uri), locations.checksum(str(path)))
        front.requests.clear()
        front.served_bytes = 0
        return version

    return plan


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """An hour at one frame a second, whose frames weigh about as much as real ones."""
    path = tmp_path_factory.mktemp("hour") / "hour.mp4"
    padded = {"x264-params": "nal-hrd=cbr:bitrate=32:vbv-maxrate=32:vbv-bufsize=32:filler=1"}
    return write_clip(path, 3600, 1, codec_options=padded)


def decoded(version, views=FEW, window=None, deadline=60):
    with video_for_decoding(version) as video:
        return decode_with_deadline(video, window or Window(), views, deadline)


def assert_same(clip, expected):
    assert replace(clip, images={}) == replace(expected, images={})
    assert clip.images.keys() == expected.images.keys()
    assert all(np.array_equal(image, expected.images[at]) for at, image in clip.images.items())


def is_whole(version, cache):
    return cache.has(version.checksum, version.fingerprint.size)


@pytest.mark.slow
def test_sixteen_frames_of_an_hour_and_their_thumbnails_cost_under_a_fifth(
    hour, planned, front, cache
):
    version = planned(hour)
    assert_same(clip := decoded(version, SIXTEEN), decode_clip(hour, Window(), SIXTEEN))
    once = front.served_bytes
    decoded(version, SIXTEEN)
    assert front.served_bytes == once  # a second model on this node

    shutil.rmtree(cache.folder)  # the report is made on another node
    with video_for_decoding(version) as video:
        assert frames_at(video, clip.views["base"].indices, 60).keys() == clip.images.keys()
    assert 0 < once < front.served_bytes <= version.fingerprint.size / 5
    assert {request.headers["If-Match"] for request in front.requests} == {
        version.fingerprint.version
    }


@pytest.mark.slow
def test_windows_that_cover_a_video_fetch_each_byte_once(hour, planned, front):
    version, dense = planned(hour), {"dense": Sampling("even", 75)}
    windows = [Window(start, start + 900) for start in (0, 0, 900, 1800, 2700)]
    with ThreadPoolExecutor(2) as pool:
        clips = list(pool.map(lambda window: decoded(version, dense, window), windows))
    assert_same(clips[3], decode_clip(hour, windows[3], dense))
    assert version.fingerprint.size / 2 < front.served_bytes <= version.fingerprint.size


def test_a_request_for_most_of_a_video_takes_all_of_it_at_once(hour, planned, front, cache):
    version = planned(hour)
    decoded(version, {"dense": Sampling("even", 600)})
    assert is_whole(version, cache)
    assert front.served_bytes < 1.05 * version.fingerprint.size


@pytest.mark.parametrize(("suffix", "room"), [("mp4", 0.5), ("mkv", 2.5)])
def test_a_partial_copy_counts_only_as_what_it_holds(
    hour, tmp_path, planned, front, monkeypatch, suffix, room
):
    both = [
        planned(remux(hour, tmp_path / f"{count}.{suffix}", lambda packets, n=count: packets[:n]))
        for count in (3599, 3600)
    ]
    monkeypatch.setenv("REELCHECK_CACHE_GB", str(room * hour.stat().st_size / 1e9))
    for _ in range(2):
        front.served_bytes = 0
        for version in both:
            decoded(version)
    assert front.served_bytes == 0


def test_a_partial_copy_that_outgrows_the_cache_is_deleted(hour, planned, cache, monkeypatch):
    monkeypatch.setenv("REELCHECK_CACHE_GB", "0.0001")
    assert_same(decoded(planned(hour)), decode_clip(hour, Window(), FEW))
    assert not list(cache.folder.iterdir())


def test_a_multipart_upload_in_a_versioned_bucket_is_read_by_ranges(hour, bucket, front, cache):
    client, uri = s3.client(), f"{bucket}/hour.mp4"
    client.put_bucket_versioning(Bucket=bucket[5:], VersioningConfiguration={"Status": "Enabled"})
    client.put_object(Bucket=bucket[5:], Key="hour.mp4", Body=b"an earlier version")
    client.upload_file(str(hour), bucket[5:], "hour.mp4")
    listed = locations.entries_in(bucket)["hour.mp4"]
    assert listed.version.endswith('-2"')
    version = FileVersion(uri, listed, locations.checksum(str(hour)))
    assert_same(decoded(version), decode_clip(hour, Window(), FEW))
    assert not is_whole(version, cache)


def test_a_small_video_comes_whole(tmp_path, planned, front, monkeypatch):
    monkeypatch.setattr(versions, "SMALLEST_READ_BY_RANGES", 1 << 20)
    version = planned(write_clip(tmp_path / "a.mp4"))
    decoded(version)
    assert front.served_bytes == version.fingerprint.size


def padded(path):
    """An MP4 with a large box after it, so that its frames are never most of it."""
    size = 2_000_000
    path.write_bytes(path.read_bytes() + size.to_bytes(4) + b"free" + bytes(size - 8))
    return path


def trimmed(packets):
    for packet in packets:
        packet.pts, packet.dts = (t - 5 * packet.duration for t in (packet.pts, packet.dts))
    return packets


def without_durations(packets):
    for packet in packets:
        packet.duration = 0
    return packets


def in_stored_order(packets):
    for packet in packets:
        packet.pts = packet.dts = packet.dts + 2 * packet.duration
    return packets


def with_false_keyframes(packets):
    for packet in packets:
        packet.is_keyframe = True
    return packets


LARGE = {"size": (192, 144), "frames": 150}
AWKWARD = {
    "B-frames": (True, {"codec_options": B_FRAMES}, None),
    "open groups": (True, {"codec_options": OPEN_GOP}, None),
    "a variable rate": (True, {"times": UNEVEN_TIMES}, None),
    "the index first": (True, {"muxer_options": {"movflags": "faststart"}}, None),
    "sound": (True, {"sound": Sound(15)}, None),
    "turned": (True, {"rotation": 90}, None),
    "HEVC": (True, {"codec": "libx265"}, None),
    "VP9": (True, {"codec": "libvpx-vp9"}, None),
    "AV1": (True, {"codec": "libsvtav1", "codec_options": {"preset": "13"}, "frames": 60}, None),
    "trimmed": (True, {"codec_options": B_FRAMES}, trimmed),
    "no durations": (True, {}, without_durations),
    "one frame": (True, {"frames": 1}, None),
    "times in stored order": (False, {"codec_options": B_FRAMES}, in_stored_order),
    "false keyframes": (False, {"codec_options": B_FRAMES}, with_false_keyframes),
    "fragments": (False, {"muxer_options": {"movflags": "frag_keyframe"}}, None),
    "MPEG-4": (False, {"codec": "mpeg4"}, None),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_mp4_gives_the_frames_of_its_whole_file(tmp_path, planned, cache, kind):
    by_ranges, options, edit = AWKWARD[kind]
    path = write_clip(tmp_path / "a.mp4", **LARGE | options)
    path = padded(remux(path, tmp_path / "b.mp4", edit) if edit else path)
    version = planned(path)
    for window in (Window(), Window(0, 4.55)):
        assert_same(decoded(version, FEW, window), decode_clip(path, window, FEW))
    assert is_whole(version, cache) != by_ranges


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_a_container_without_a_full_index_comes_whole(hour, tmp_path, planned, front, suffix):
    version = planned(path := remux(hour, tmp_path / f"a.{suffix}", lambda packets: packets[:1200]))
    assert_same(decoded(version), decode_clip(path, Window(), FEW))
    assert 1 < front.served_bytes / version.fingerprint.size < 1.05


@pytest.mark.parametrize("damage", ["cut", "frame"])
def test_a_damaged_video_fails_as_its_whole_file_does(tmp_path, planned, damage):
    path = write_clip(tmp_path / "a.mp4", **LARGE, muxer_options={"movflags": "faststart"})
    content, (start, size) = bytearray(path.read_bytes()), packet_spans(path)[72]
    content[start : start + size] = b"\xff" * size
    path.write_bytes(content[:start] if damage == "cut" else content)
    with pytest.raises(VideoError) as expected:
        decode_clip(path if damage == "cut" else padded(path), Window(), FEW)
    with pytest.raises(VideoError) as raised:
        decoded(planned(path))
    assert str(raised.value) == str(expected.value)


@pytest.mark.parametrize("ignores_conditions", [False, True])
def test_a_video_that_changes_between_two_ranges_gives_no_frames(
    hour, planned, front, bucket, ignores_conditions
):
    version = planned(hour)
    decoded(version, FEW, Window(0, 10))
    content = hour.read_bytes()
    s3.client().put_object(Bucket=bucket[5:], Key=hour.name, Body=content[:-1] + b"!")
    if ignores_conditions:

        def drop_condition(params, **_):
            params.pop("IfMatch", None)

        s3.client().meta.events.register("provide-client-params.s3.GetObject", drop_condition)
    with pytest.raises(VideoError, match=r"hour\.mp4: changed since the run was planned"):
        decoded(version)


def test_the_same_bytes_under_another_etag_are_still_read(hour, planned):
    version = planned(hour)
    version = replace(version, fingerprint=replace(version.fingerprint, version='"earlier"'))
    assert_same(decoded(version), decode_clip(hour, Window(), FEW))


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ((503, "SlowDown"), SourceUnavailableError),
        ((403, "AccessDenied"), SourceUnavailableError),
        (BROKEN_BODY, SourceUnavailableError),
        ((404, "NoSuchKey"), VideoError),
    ],
)
def test_an_outage_while_decoding_is_no_fault_of_the_video(hour, planned, front, fault, error):
    version = planned(hour)
    decoded(version, {})  # its index is here, and its frames are not
    front.fault = lambda _: fault
    with pytest.raises(error):
        decoded(version)
    front.fault = lambda _: None
    assert_same(decoded(version), decode_clip(hour, Window(), FEW))


def test_the_deadline_leaves_out_the_wait_for_s3(hour, planned, front, monkeypatch):
    version, clock = planned(hour), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 1000 * len(front.requests))
    assert decoded(version).images
