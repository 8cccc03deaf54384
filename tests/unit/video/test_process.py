import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from reelcheck.errors import VideoError
from reelcheck.video.children import stop_idle_children
from reelcheck.video.cut import cut_clip
from reelcheck.video.decode import decode_clip
from reelcheck.video.process import cut_with_deadline, decode_with_deadline, measure_with_deadline
from reelcheck.video.types import Cut, Extent, Sampling, Window
from tests.support.clips import Sound, write_clip, write_endless_clip
from tests.unit.video.checks import VIEWS, packet_spans, remux

PATIENCE_SECONDS = 120
DECODE = "from reelcheck.video.decode import decode_clip; decode_clip(*request)"
CUT = (
    "from reelcheck.video.cut import cut_clip;"
    "cut_clip(request[0], Window(0.1, 300), request[0].with_name('cut.mp4'))"
)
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


def decoders():
    found = []
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            if "reelcheck.video.child" in process.cmdline():
                found.append(process)
    return found


@pytest.fixture
def good(tmp_path):
    return write_clip(tmp_path / "good.mp4")


@pytest.fixture
def idle(good):
    """The only decoding process, which has answered once."""
    if len(decoders()) > 1:
        stop_idle_children()
    assert_decodes(good)
    (child,) = decoders()
    return child


def assert_decodes(path):
    assert len(decode_with_deadline(path, Window(), VIEWS, PATIENCE_SECONDS).images) == 12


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


@pytest.mark.slow
def test_a_decoder_that_ignores_sigterm_is_killed_while_others_finish(good, endless):
    stop_idle_children()
    # An ignored signal stays ignored in a child.
    with ignoring(signal.SIGTERM), ThreadPoolExecutor() as pool:
        stuck = pool.submit(decode_with_deadline, endless, Window(), VIEWS, 2)
        assert_decodes(good)
        with pytest.raises(VideoError, match=r"^decoding was killed at its deadline of 2 s$"):
            stuck.result()
    assert decoder_of(endless) is None


def test_a_deadline_that_passes_before_the_child_starts(endless):
    stop_idle_children()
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


def test_a_parent_that_ignores_sigchld_still_tells_success_from_a_crash(good, endless):
    with ignoring(signal.SIGCHLD):
        assert_decodes(good)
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


def test_a_child_is_reused_after_a_refusal_and_after_its_thread_has_ended(tmp_path, good):
    stop_idle_children()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(assert_decodes, good).result()
    (child,) = decoders()
    with pytest.raises(VideoError, match="No such file"):
        measure_with_deadline(tmp_path / "gone.mp4", Window(), PATIENCE_SECONDS)
    assert_decodes(good)
    assert decoders() == [child]


def test_a_child_that_died_while_idle_does_not_fail_the_next_clip(idle, good):
    idle.kill()
    assert_decodes(good)
    assert idle not in decoders()


def test_a_child_that_missed_its_deadline_is_not_reused(idle, endless):
    with pytest.raises(VideoError, match="deadline"):
        measure_with_deadline(endless, Window(), 0.05)
    assert has_ended(idle)
    assert decoders() == []


def test_an_unforeseen_error_gives_its_last_line_and_ends_the_child(idle, good):
    with pytest.raises(VideoError, match="the decoder crashed: ValueError: cannot take 0 frames"):
        decode_with_deadline(good, Window(), {"none": Sampling("even", 0)}, PATIENCE_SECONDS)
    assert has_ended(idle)


def test_threads_share_children_and_each_gets_its_own_answer(tmp_path):
    paths = [write_clip(tmp_path / f"{frames}.mp4", frames) for frames in range(1, 7)] * 5
    stop_idle_children()
    with ThreadPoolExecutor(3) as pool:
        extents = pool.map(lambda p: measure_with_deadline(p, Window(), PATIENCE_SECONDS), paths)
        assert list(extents) == [Extent(int(path.stem) / 10, 64, 48) for path in paths]
    assert len(decoders()) <= 3


def test_a_used_child_follows_the_callers_folder_and_cuts_the_same_bytes(idle, good, monkeypatch):
    monkeypatch.chdir(good.parent)
    path = write_clip(Path("a.mp4"), 30, sound=Sound(3))
    assert cut_with_deadline(path, Window(), Path("cuts"), 60) == Cut(path, "video/mp4", 3)
    expected = cut_clip(path, Window(1, 2), good.parent / "expected.mp4").path.read_bytes()
    cuts = [cut_with_deadline(path, Window(1, 2), Path("cuts"), 60).path for _ in range(2)]
    assert sorted(Path("cuts").iterdir()) == sorted(cuts)
    assert [cut.read_bytes() for cut in cuts] == [expected, expected]
    assert decoders() == [idle]


def test_a_cut_that_fails_midway_leaves_no_file(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 60, size=(256, 192))
    data = bytearray(path.read_bytes())
    position, size = max(packet_spans(path)[40:], key=lambda span: span[1])
    data[position + size // 2 : position + size] = bytes(size - size // 2)
    path.write_bytes(data)
    with pytest.raises(VideoError, match="damaged"):
        cut_with_deadline(path, Window(0.1), tmp_path / "cuts", PATIENCE_SECONDS)
    assert list((tmp_path / "cuts").iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems return memory when they choose")
def test_an_idle_child_holds_no_clip(idle, tmp_path):
    before = idle.memory_info().rss
    path = write_clip(tmp_path / "a.mp4", 24, size=(960, 540))
    clip = decode_with_deadline(path, Window(), VIEWS, PATIENCE_SECONDS)
    clip_bytes = sum(image.nbytes for image in clip.images.values())
    assert eventually(lambda: idle.memory_info().rss - before < clip_bytes / 4)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"], ids=["exits", "is killed"])
def test_an_idle_child_ends_with_its_parent_and_does_not_hold_it_back(good, ending):
    code = (
        "import os; from reelcheck.video.process import *; decode_with_deadline(*request, 600);"
        f"print(flush=True); sys.stdin.read(); {ending}"
    )
    command = [sys.executable, "-W", "error", "-c", PRELUDE + code, good]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        assert parent.communicate(timeout=PATIENCE_SECONDS) == (b"", b"")
    assert eventually(lambda: has_ended(child))


@pytest.mark.slow
def test_a_forked_process_does_not_share_its_parents_children(good):
    code = """
import os, psutil
from reelcheck.video.process import decode_with_deadline
decode_with_deadline(*request, 600)
if os.fork() == 0:
    decode_with_deadline(*request, 600)
    print(len(psutil.Process().children()))
else:
    os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", PRELUDE + code, good]) == b"1\n"


def peak_bytes(path, work):
    # Unlike getrusage, this figure does not start from the parent's.
    code = f"{work};print(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    return 1024 * int(subprocess.check_output([sys.executable, "-c", PRELUDE + code, path]))


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.parametrize(
    ("suffix", "work"),
    [("mp4", DECODE), ("h264", DECODE), ("mp4", CUT)],
    ids=["scanned", "decoded whole", "cut"],
)
@pytest.mark.slow
def test_memory_does_not_grow_with_the_videos_length(tmp_path, suffix, work):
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
    assert peak_bytes(long, work) - peak_bytes(short, work) < 10_000_000
