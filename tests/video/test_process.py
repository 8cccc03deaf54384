import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from reelcheck.errors import VideoError
from reelcheck.video.decode import decode_clip
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Window
from tests.clips import write_clip, write_endless_clip
from tests.video.checks import VIEWS, remux

PATIENCE_SECONDS = 120
PRELUDE = """
import sys
from pathlib import Path
from reelcheck.video.types import Sampling, Window
request = Path(sys.argv[1]), Window(), {"base": Sampling("even", 16)}
"""


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return write_endless_clip(tmp_path_factory.mktemp("endless") / "a.mp4")


@contextmanager
def ignoring(number):
    previous = signal.signal(number, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(number, previous)


def eventually(probe):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := probe()):
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return result


def decoder_of(path):
    """The descendant of this process that has the video open, if there is one."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path == str(path) for file in process.open_files()):
                return process
    return None


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_child_returns_what_decoding_in_place_does(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 60, size=(320, 240))
    expected = decode_clip(path, Window(1, 5), VIEWS)
    clip = decode_with_deadline(path, Window(1, 5), VIEWS, PATIENCE_SECONDS)
    assert (clip.views, clip.start, clip.duration) == (expected.views, 1, 4)
    np.testing.assert_equal(clip.images, expected.images)
    assert all(image.flags.writeable for image in clip.images.values())


def test_the_childs_refusal_arrives_unchanged(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(VideoError, match=r"^the file is empty$"):
        decode_with_deadline(tmp_path / "a.mp4", Window(), VIEWS, PATIENCE_SECONDS)


def test_a_decoder_that_ignores_sigterm_is_killed_while_others_finish(tmp_path, endless):
    good = write_clip(tmp_path / "a.mp4")
    # An ignored signal stays ignored in a child.
    with ignoring(signal.SIGTERM), ThreadPoolExecutor() as pool:
        stuck = pool.submit(decode_with_deadline, endless, Window(), VIEWS, 2)
        assert len(decode_with_deadline(good, Window(), VIEWS, PATIENCE_SECONDS).images) == 12
        with pytest.raises(VideoError, match=r"^decoding was killed at its deadline of 2 s$"):
            stuck.result()
    assert decoder_of(endless) is None


def test_a_deadline_that_passes_before_the_child_starts(endless):
    with pytest.raises(VideoError, match="deadline"):
        decode_with_deadline(endless, Window(), VIEWS, 0.001)


def crash_while_decoding(path):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(decode_with_deadline, path, Window(), VIEWS, PATIENCE_SECONDS)
        eventually(lambda: decoder_of(path)).kill()
        call.result()


def test_a_crash_names_its_signal(endless):
    with pytest.raises(VideoError, match="the decoder crashed: Killed"):
        crash_while_decoding(endless)


def test_a_parent_that_ignores_sigchld_still_tells_success_from_a_crash(tmp_path, endless):
    good = write_clip(tmp_path / "a.mp4")
    with ignoring(signal.SIGCHLD):
        assert len(decode_with_deadline(good, Window(), VIEWS, PATIENCE_SECONDS).images) == 12
        with pytest.raises(VideoError, match="the decoder crashed"):
            crash_while_decoding(endless)


def test_the_child_does_not_outlive_a_killed_parent(endless):
    code = "from reelcheck.video.process import *; decode_with_deadline(*request, 600)"
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code, endless]) as parent:
        try:
            child = eventually(lambda: decoder_of(endless))
        finally:
            parent.kill()
    try:
        assert eventually(lambda: has_ended(child))
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def peak_bytes(path):
    # Unlike getrusage, this figure does not start from the parent's.
    code = (
        "from reelcheck.video.decode import decode_clip; decode_clip(*request);"
        "print(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    return 1024 * int(subprocess.check_output([sys.executable, "-c", PRELUDE + code, path]))


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.parametrize("suffix", ["mp4", "h264"], ids=["scanned", "decoded whole"])
def test_memory_does_not_grow_with_the_videos_length(tmp_path, suffix):
    def repeat(packets):
        length = round(6 / packets[0].time_base)
        for turn in range(200):
            for packet in packets:
                copy = type(packet)(bytes(packet))
                copy.pts, copy.dts = packet.pts + turn * length, packet.dts + turn * length
                copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
                yield copy

    original = write_clip(tmp_path / "original.mp4", 60, size=(160, 120))
    short = remux(original, tmp_path / f"short.{suffix}", list)
    long = remux(original, tmp_path / f"long.{suffix}", repeat)
    # Keeping its 12,000 frames would take 350 MB before any became RGB.
    assert peak_bytes(long) - peak_bytes(short) < 10_000_000
