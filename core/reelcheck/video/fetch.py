"""Decoding the frames with given indices, and as few others as possible.

To reach a keyframe, the reader passes over packets without decoding them. That costs no more than
listing them did, and cannot land in the wrong place, as a container's own seek does in MPEG-TS or
with a bad index.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
from av.video.frame import VideoFrame
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.partial import PartialVideo, VideoFile, whole_file
from reelcheck.video.source import SkimmedSource, Source, open_source
from reelcheck.video.timeline import Keyframes, Timeline

Frames = Iterator[tuple[int, VideoFrame]]
Result = TypeVar("Result")

# A decoder usually needs no more than so many later packets before it returns a frame.
_USUAL_DELAY = 4


class _UnexpectedFrameError(Exception):
    """After a skip, the decoder did not return the frames that the timeline lists."""


def read_frames(
    video: VideoFile, timeline: Timeline, wanted: Sequence[int], consume: Callable[[Frames], Result]
) -> Result:
    """Stream the frames with these ascending indices to `consume`, and return its result.

    If skipping to keyframes goes wrong, `consume` is called again with frames that are decoded in
    order.
    """
    if timeline.keyframes is not None:
        try:
            with open_source(video) as source:
                if isinstance(video, PartialVideo):
                    assert isinstance(source, SkimmedSource)
                    numbers = _likely_packets(timeline.times, timeline.keyframes, wanted)
                    listed = len(source.stream.index_entries)
                    video.require(source.span_of(n) for n in numbers if n < listed)
                reader = _SkippingReader(source, timeline.times, timeline.keyframes)
                return consume((index, reader.read(index)) for index in wanted)
        except (_UnexpectedFrameError, VideoError):
            pass  # a false keyframe looks like damage; real damage shows again below
    with open_source(whole_file(video)) as source:
        return consume(_in_order(source, timeline, wanted))


def _likely_packets(
    times: NDArray[np.int64], keyframes: Keyframes, wanted: Sequence[int]
) -> Iterator[int]:
    """The numbers of the packets from each frame's keyframe to it, to be fetched all at once."""
    for key, index in {keyframes.before(times[index]): index for index in wanted}.items():
        if key >= 0:
            first = int(keyframes.packet_numbers[key])
            between = index - int(np.searchsorted(times, keyframes.times[key]))
            yield from range(first, first + between + 1 + _USUAL_DELAY)


def _in_order(source: Source, timeline: Timeline, wanted: Sequence[int]) -> Frames:
    """Yield the wanted frames by decoding every frame from the start."""
    upcoming, count = iter(wanted), 0
    due: int | None = next(upcoming)
    for count, frame in enumerate(source.frames(), start=1):
        if count - 1 == due:
            yield count - 1, frame
            due = next(upcoming, None)
        # If skipping failed, the timeline may be wrong, so the rest of the frames are counted too.
        if due is None and timeline.keyframes is None:
            return
    # Sampling afresh from the new count would make a view's frames depend on the other views,
    # since they decide whether the difference is noticed.
    if count != (held := len(timeline.times)):
        raise VideoError(f"the file is damaged: it holds {held} frames and {count} decode")


class _SkippingReader:
    """Reads frames by ascending index, and checks each one's timestamp against the timeline."""

    def __init__(self, source: Source, times: NDArray[np.int64], keyframes: Keyframes) -> None:
        self._source = source
        self._times = times
        self._keyframes = keyframes
        self._packets = source.packets()
        self._packets_read = 0
        self._frames = self._decode_onwards()
        self._index = 0
        # The first packet may hold settings for the whole stream, such as a palette.
        self._frame = self._next_frame()

    def read(self, index: int) -> VideoFrame:
        key = self._keyframes.before(self._times[index])
        if key >= 0 and self._keyframes.packet_numbers[key] > self._packets_read:
            self._skip_to(int(self._keyframes.packet_numbers[key]), int(self._keyframes.times[key]))
        while self._index < index:
            self._index += 1
            self._frame = self._next_frame()
        return self._frame

    def _skip_to(self, packet_number: int, pts: int) -> None:
        for _ in islice(self._packets, packet_number - self._packets_read):
            self._packets_read += 1
        self._source.stream.codec_context.flush_buffers()
        # Frames shown before the keyframe may refer to pictures that were skipped.
        self._frames = (f for f in self._decode_onwards() if f.pts is None or f.pts >= pts)
        self._index = int(np.searchsorted(self._times, pts))
        self._frame = self._next_frame()
        if not self._frame.key_frame:
            raise _UnexpectedFrameError

    def _decode_onwards(self) -> Iterator[VideoFrame]:
        for packet in self._packets:
            self._packets_read += 1
            yield from self._source.decode(packet)
        yield from self._source.decode(None)

    def _next_frame(self) -> VideoFrame:
        frame = next(self._frames, None)
        if frame is None or frame.pts != self._times[self._index]:
            raise _UnexpectedFrameError
        return frame
