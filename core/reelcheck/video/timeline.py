"""Lists a video's frames and their times, from the file alone and never from its header's count.

Reading packets is hundreds of times faster than decoding them, and in most files each packet is
one frame, stamped with its time. Where that is in doubt, the whole video is decoded to count.
"""

from array import array
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from av import Packet
from av.video.stream import VideoStream
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.source import Source, open_source
from reelcheck.video.types import Window

# H.264 and HEVC reorder at most this many frames.
_PROBED_FRAMES = 16
# An MPEG-4 packet this small may be a placeholder for a dropped frame.
_MPEG4_PLACEHOLDER_BYTES = 19
# FFmpeg's own assumption for a stream that states no rate.
_DEFAULT_FRAME_RATE = 25
_NO_STAMP = -(2**63)


@dataclass(frozen=True)
class Keyframes:
    """Where decoding can begin: each keyframe's number among the packets, and its stamp."""

    packet_numbers: NDArray[np.int64]
    stamps: NDArray[np.int64]


@dataclass(frozen=True)
class Clock:
    """From `start` seconds into the video, the file's own clock is ahead by `zero` seconds."""

    start: float
    zero: float


@dataclass(frozen=True)
class Timeline:
    """When each frame is shown, in ticks of `tick` seconds on the file's own clock."""

    stamps: NDArray[np.int64]
    end_stamp: int
    tick: Fraction
    keyframes: Keyframes | None  # None when the frames had to be counted by decoding them
    clocks: tuple[Clock, ...]  # more than one where recordings were joined

    def seconds(self, index: int) -> float:
        """A frame's time from the first frame. One past the last frame is the video's length."""
        stamp = int(self.stamps[index]) if index < len(self.stamps) else self.end_stamp
        return float((stamp - int(self.stamps[0])) * self.tick)

    def frames_in(self, window: Window) -> range:
        """The frames with `start <= time < end`, and before the cut-off."""
        every = range(len(self.stamps))[: window.end_frame]
        first = bisect_left(every, window.start, key=self.seconds)
        if window.end is None:
            return every[first:]
        return every[first : bisect_left(every, window.end, key=self.seconds)]


@dataclass(frozen=True)
class _Scan:
    timeline: Timeline | None  # None when the packets cannot stand for the frames
    clock_restarts: bool


def read_timeline(path: Path) -> Timeline:
    with open_source(path) as source:
        scan = _scan_packets(source)
    if scan.timeline is not None and _starts_as_scanned(path, scan.timeline):
        return scan.timeline
    with open_source(path) as source:
        counted = _count_by_decoding(source, scan.clock_restarts)
        # Other decoders flag a broken frame; HEVC's drops it, and those that depend on it.
        if scan.timeline is not None and source.stream.codec_context.name == "hevc":
            _check_none_dropped(scan.timeline, len(counted.stamps))
    return counted


def _check_none_dropped(scanned: Timeline, decoded: int) -> None:
    if scanned.keyframes is None or not len(scanned.keyframes.stamps):
        return
    held = np.count_nonzero(scanned.stamps >= scanned.keyframes.stamps[0])
    if decoded < held:
        raise VideoError(f"the file is damaged: it holds {held} frames and {decoded} decode")


def _scan_packets(source: Source) -> _Scan:
    shown, key_numbers, key_stamps = array("q"), array("q"), array("q")
    latest, last_shown, last_duration, count = _NO_STAMP, _NO_STAMP, 0, 0
    doubtful = clock_restarts = False
    codec = source.stream.codec_context.name
    for count, packet in enumerate(source.packets(), start=1):
        stamp = packet.pts
        doubtful = doubtful or _needs_decoding(packet, codec, is_first=count == 1)
        if stamp is None:
            continue
        # A trimmed MP4 shows frames that depend on a discarded keyframe, so those count here.
        if packet.is_keyframe:
            clock_restarts = clock_restarts or stamp < latest
            key_numbers.append(count - 1)
            key_stamps.append(stamp)
        latest = max(latest, stamp)
        if not packet.is_discard:
            shown.append(stamp)
            if stamp > last_shown:
                last_shown, last_duration = stamp, packet.duration or 0
    if count < (listed := len(source.stream.index_entries)):
        raise VideoError(
            f"the file is damaged or cut short: it lists {listed} frames and holds {count}"
        )
    stamps = np.frombuffer(shown, np.int64)
    stamps.sort()
    if doubtful or clock_restarts or not shown or (stamps[1:] == stamps[:-1]).any():
        return _Scan(None, clock_restarts)
    keyframes = Keyframes(np.frombuffer(key_numbers, np.int64), np.frombuffer(key_stamps, np.int64))
    end_stamp = last_shown + _duration_or_usual(last_duration, source.stream)
    tick = _tick(source.stream)
    clocks = _find_clocks(stamps[:1], stamps[:1], tick)
    return _Scan(Timeline(stamps, end_stamp, tick, keyframes, clocks), clock_restarts)


def _needs_decoding(packet: "Packet[VideoStream]", codec: str, *, is_first: bool) -> bool:
    """Whether a packet may be no frame, or carries settings that later frames depend on."""
    return (
        packet.pts is None
        or codec == "vp8"  # its hidden reference frames are packets of their own
        or (codec == "mpeg4" and packet.size <= _MPEG4_PLACEHOLDER_BYTES)
        or (
            not is_first
            and (packet.has_sidedata("new_extradata") or packet.has_sidedata("palette"))
        )
    )


def _starts_as_scanned(path: Path, timeline: Timeline) -> bool:
    with open_source(path) as source:
        decoded = [frame.pts for frame in islice(source.frames(), _PROBED_FRAMES)]
    return bool(decoded == timeline.stamps[:_PROBED_FRAMES].tolist())


def _count_by_decoding(source: Source, clock_restarts: bool) -> Timeline:
    decoded, durations = array("q"), array("q")
    for frame in source.frames():
        decoded.append(_NO_STAMP if frame.pts is None else frame.pts)
        durations.append(_duration_or_usual(frame.duration, source.stream))
    if not decoded:
        raise VideoError("the file holds no frame that can be decoded")
    stamps = stored = np.frombuffer(decoded, np.int64)
    if clock_restarts or stamps.min() in (_NO_STAMP, stamps.max()):
        stamps = _bridge_gaps(stamps, np.frombuffer(durations, np.int64))
    else:
        # A decoder returns frames in showing order even where a muxer stamped them in stored order.
        stamps.sort()
    tick = _tick(source.stream)
    clocks = _find_clocks(stored, stamps, tick)
    end_stamp = int(stamps[-1]) + durations[-1]
    return Timeline(stamps, end_stamp, tick, None, clocks if clock_restarts else clocks[:1])


def _find_clocks(
    stored: NDArray[np.int64], stamps: NDArray[np.int64], tick: Fraction
) -> tuple[Clock, ...]:
    """Relate the stamps in the file, which its sound shares, to the rising ones made from them."""
    known = np.flatnonzero(stored != _NO_STAMP)
    firsts = [*known[:1], *known[1:][np.diff(stored[known]) < 0]]
    pairs = ((int(stamps[first] - stamps[0]), int(stored[first])) for first in firsts)
    clocks = tuple(Clock(float(at * tick), float((stamp - at) * tick)) for at, stamp in pairs)
    return clocks or (Clock(0.0, 0.0),)


def _bridge_gaps(stamps: NDArray[np.int64], durations: NDArray[np.int64]) -> NDArray[np.int64]:
    """A rising clock: where a stamp is absent or steps back, the frame before lasts as it says."""
    rises = (stamps[:-1] != _NO_STAMP) & (stamps[1:] > stamps[:-1])
    steps = np.where(rises, np.diff(stamps), durations[:-1])
    return np.concatenate(([0], np.cumsum(steps)))


def _duration_or_usual(duration: int, stream: VideoStream) -> int:
    if duration > 0:
        return duration
    return max(1, round(1 / ((stream.guessed_rate or _DEFAULT_FRAME_RATE) * _tick(stream))))


def _tick(stream: VideoStream) -> Fraction:
    if not stream.time_base:
        raise VideoError("the file is damaged: its video stream has no clock")
    return Fraction(stream.time_base.numerator, stream.time_base.denominator)
