"""A video's frames and their times, never taken from its header, and those that a window holds.

Reading packets is hundreds of times faster than decoding them, and in most files each packet is
one frame, with its timestamp. Where that is in doubt, the whole video is decoded to count.
"""

from array import array
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import numpy as np
from av import Packet
from av.video.stream import VideoStream
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.partial import VideoFile, whole_file
from reelcheck.video.source import Source, open_source
from reelcheck.video.structure import check_structure
from reelcheck.video.types import Window

# H.264 and HEVC reorder at most this many frames.
_PROBED_FRAMES = 16
# An MPEG-4 packet this small may be a placeholder for a dropped frame.
_MPEG4_PLACEHOLDER_BYTES = 19
# FFmpeg's own assumption for a stream that states no rate.
_DEFAULT_FRAME_RATE = 25
_NO_PTS = -(2**63)


@dataclass(frozen=True)
class Keyframes:
    """Where decoding can begin: each keyframe's number among the packets, and its timestamp."""

    packet_numbers: NDArray[np.int64]
    times: NDArray[np.int64]

    def before(self, pts: int) -> int:
        """The place of the last keyframe that is shown no later than this, or -1."""
        return int(np.searchsorted(self.times, pts, side="right")) - 1


@dataclass(frozen=True)
class Clock:
    """From `start` seconds into the video, the file's own clock is ahead by `zero` seconds."""

    start: float
    zero: float


@dataclass(frozen=True)
class Timeline:
    """When each frame is shown, on the file's own clock, in units of `tick` seconds."""

    times: NDArray[np.int64]
    end_pts: int
    tick: Fraction
    keyframes: Keyframes | None  # None when the frames had to be counted by decoding them
    clocks: tuple[Clock, ...]  # more than one where recordings were joined

    def seconds(self, index: int) -> float:
        """A frame's time in seconds from the first. The index after the last gives the length."""
        pts = int(self.times[index]) if index < len(self.times) else self.end_pts
        return float((pts - int(self.times[0])) * self.tick)

    def seconds_of(self, frames: range) -> NDArray[np.float64]:
        """`seconds` for each of a run of frames."""
        ticks = (self.times[frames.start : frames.stop] - self.times[0]).astype(np.float64)
        return np.asarray(ticks * self.tick.numerator / self.tick.denominator, np.float64)

    def frames_in(self, window: Window) -> range:
        """The frames with `start <= time < end`, and before the cut-off."""
        every = range(len(self.times))[: window.end_frame]
        first = bisect_left(every, window.start, key=self.seconds)
        if window.end is None:
            return every[first:]
        return every[first : bisect_left(every, window.end, key=self.seconds)]


@dataclass(frozen=True)
class Segment:
    """The frames of a video that lie in a window."""

    timeline: Timeline
    frames: range
    start: float  # when the first frame is shown
    end: float  # when the last frame or the window ends, whichever is sooner


def find_segment(video: VideoFile, window: Window) -> Segment:
    """The frames with `window.start <= time < window.end`. A cut-off or broken file is refused."""
    check_structure(video)
    timeline = read_timeline(video)
    frames = timeline.frames_in(window)
    if not frames:
        until = "the end" if window.end is None else f"{window.end:g} s"
        until += "" if window.end_frame is None else f", before frame {window.end_frame}"
        length = timeline.seconds(len(timeline.times))
        raise VideoError(
            f"no frame lies between {window.start:g} s and {until}; the video is {length:g} s long"
        )
    end = timeline.seconds(frames.stop)
    if window.end is not None:
        end = min(end, window.end)
    return Segment(timeline, frames, timeline.seconds(frames.start), end)


def read_timeline(video: VideoFile) -> Timeline:
    """A video's timeline, from its packets if they can be trusted, or else by decoding it."""
    with open_source(video) as source:
        scanned, clock_restarts = _scan_packets(source)
    if scanned is not None and _starts_as_scanned(video, scanned):
        return scanned
    with open_source(whole_file(video)) as source:
        counted = _count_by_decoding(source, clock_restarts)
        is_hevc = source.stream.codec_context.name == "hevc"
    # Other decoders flag a broken frame; HEVC's drops it, and those that depend on it.
    if is_hevc and scanned and scanned.keyframes and len(scanned.keyframes.times):
        held = np.count_nonzero(scanned.times >= scanned.keyframes.times[0])
        if (decoded := len(counted.times)) < held:
            raise VideoError(f"the file is damaged: it holds {held} frames and {decoded} decode")
    return counted


def _scan_packets(source: Source) -> tuple[Timeline | None, bool]:
    """The timeline that the packets give, unless it is in doubt, and whether the clock restarts."""
    shown, key_numbers, key_times = array("q"), array("q"), array("q")
    latest, last_shown, last_duration, count = _NO_PTS, _NO_PTS, 0, 0
    doubtful = clock_restarts = False
    codec = source.stream.codec_context.name
    for count, packet in enumerate(source.packets(), start=1):
        pts = packet.pts
        doubtful = doubtful or _needs_decoding(packet, codec, is_first=count == 1)
        if pts is None:
            continue
        # A trimmed MP4 shows frames that depend on a discarded keyframe, so those count here.
        if packet.is_keyframe:
            clock_restarts = clock_restarts or pts < latest
            key_numbers.append(count - 1)
            key_times.append(pts)
        latest = max(latest, pts)
        if not packet.is_discard:
            shown.append(pts)
            if pts > last_shown:
                last_shown, last_duration = pts, packet.duration or 0
    if count < (listed := len(source.stream.index_entries)):
        raise VideoError(
            f"the file is damaged or cut short: it lists {listed} frames and holds {count}"
        )
    times = np.frombuffer(shown, np.int64)
    times.sort()
    if doubtful or clock_restarts or not shown or (times[1:] == times[:-1]).any():
        return None, clock_restarts
    keyframes = Keyframes(np.frombuffer(key_numbers, np.int64), np.frombuffer(key_times, np.int64))
    end_pts = last_shown + _duration_or_usual(last_duration, source.stream)
    tick = _tick(source.stream)
    clocks = _find_clocks(times[:1], times[:1], tick)
    return Timeline(times, end_pts, tick, keyframes, clocks), clock_restarts


def _needs_decoding(packet: "Packet[VideoStream]", codec: str, *, is_first: bool) -> bool:
    """Whether a packet may be no frame, or carries settings that later frames depend on."""
    has_settings = packet.has_sidedata("new_extradata") or packet.has_sidedata("palette")
    return (
        packet.pts is None
        or codec == "vp8"  # its hidden reference frames are packets of their own
        or (codec == "mpeg4" and packet.size <= _MPEG4_PLACEHOLDER_BYTES)
        or (has_settings and not is_first)
    )


def _starts_as_scanned(video: VideoFile, timeline: Timeline) -> bool:
    """Whether the first frames decode with the timestamps that the packets gave."""
    with open_source(video) as source:
        decoded = [frame.pts for frame in islice(source.frames(), _PROBED_FRAMES)]
    return bool(decoded == timeline.times[:_PROBED_FRAMES].tolist())


def _count_by_decoding(source: Source, clock_restarts: bool) -> Timeline:
    decoded, durations = array("q"), array("q")
    for frame in source.frames():
        decoded.append(_NO_PTS if frame.pts is None else frame.pts)
        durations.append(_duration_or_usual(frame.duration, source.stream))
    if not decoded:
        raise VideoError("the file holds no frame that can be decoded")
    times = stored = np.frombuffer(decoded, np.int64)
    if clock_restarts or times.min() in (_NO_PTS, times.max()):
        times = _bridge_gaps(times, np.frombuffer(durations, np.int64))
    else:
        # A decoder returns frames in showing order, even if their timestamps are in stored order.
        times.sort()
    tick = _tick(source.stream)
    clocks = _find_clocks(stored, times, tick)
    end_pts = int(times[-1]) + durations[-1]
    return Timeline(times, end_pts, tick, None, clocks if clock_restarts else clocks[:1])


def _find_clocks(
    stored: NDArray[np.int64], times: NDArray[np.int64], tick: Fraction
) -> tuple[Clock, ...]:
    """Find where the file's clock restarts, by comparing its timestamps with the repaired ones.

    The sound shares the file's clock, and needs this to stay in sync.
    """
    known = np.flatnonzero(stored != _NO_PTS)
    firsts = [*known[:1], *known[1:][np.diff(stored[known]) < 0]]
    pairs = ((int(times[first] - times[0]), int(stored[first])) for first in firsts)
    clocks = tuple(Clock(float(at * tick), float((pts - at) * tick)) for at, pts in pairs)
    return clocks or (Clock(0.0, 0.0),)


def _bridge_gaps(times: NDArray[np.int64], durations: NDArray[np.int64]) -> NDArray[np.int64]:
    """Make timestamps ascend. Where one is absent or steps back, add the last frame's duration."""
    rises = (times[:-1] != _NO_PTS) & (times[1:] > times[:-1])
    steps = np.where(rises, np.diff(times), durations[:-1])
    return np.concatenate(([0], np.cumsum(steps)))


def _duration_or_usual(duration: int, stream: VideoStream) -> int:
    if duration > 0:
        return duration
    return max(1, round(1 / ((stream.guessed_rate or _DEFAULT_FRAME_RATE) * _tick(stream))))


def _tick(stream: VideoStream) -> Fraction:
    if not stream.time_base:
        raise VideoError("the file is damaged: its video stream has no clock")
    return Fraction(stream.time_base.numerator, stream.time_base.denominator)
