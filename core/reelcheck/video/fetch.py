"""Decodes the frames with given indices, and as few others as it can.

To reach a keyframe it passes over packets without decoding them. That costs no more than the scan
did, and cannot miss as a container's own seek does in MPEG-TS or with a bad index.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from av.video.frame import VideoFrame
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.source import Source, open_source
from reelcheck.video.timeline import Keyframes, Timeline

Image = NDArray[np.uint8]
Frames = Iterator[tuple[int, VideoFrame]]
Result = TypeVar("Result")


class _UnexpectedFrameError(Exception):
    """After a skip, the decoder did not return the frames that the timeline lists."""


def fetch_frames(
    path: Path, timeline: Timeline, wanted: Collection[int], convert: Callable[[VideoFrame], Image]
) -> dict[int, Image]:
    return read_frames(
        path, timeline, sorted(wanted), lambda frames: {i: convert(frame) for i, frame in frames}
    )


def read_frames(
    path: Path, timeline: Timeline, wanted: Sequence[int], consume: Callable[[Frames], Result]
) -> Result:
    """Stream the frames with these rising indices to `consume`, which may have to start again."""
    if timeline.keyframes is not None:
        try:
            with open_source(path) as source:
                reader = _SkippingReader(source, timeline.stamps, timeline.keyframes)
                return consume((index, reader.read(index)) for index in wanted)
        except (_UnexpectedFrameError, VideoError):
            pass  # a false keyframe looks like damage; real damage shows again below
    with open_source(path) as source:
        return consume(_in_order(source, timeline, wanted))


def _in_order(source: Source, timeline: Timeline, wanted: Sequence[int]) -> Frames:
    last_wanted, count = wanted[-1], 0
    for count, frame in enumerate(source.frames(), start=1):
        if count - 1 in wanted:
            yield count - 1, frame
        # A scanned timeline that led here is in doubt until every frame is counted.
        if count > last_wanted and timeline.keyframes is None:
            return
    # Sampling afresh from the new count would make a view's frames depend on the other views,
    # since they decide whether the difference is noticed.
    if count != len(timeline.stamps):
        raise VideoError(
            f"the file is damaged: it holds {len(timeline.stamps)} frames and {count} decode"
        )


class _SkippingReader:
    """Reads frames by rising index, and checks every decoded stamp against the timeline."""

    def __init__(self, source: Source, stamps: NDArray[np.int64], keyframes: Keyframes) -> None:
        self._source = source
        self._stamps = stamps
        self._keyframes = keyframes
        self._packets = source.packets()
        self._packets_read = 0
        self._frames = self._decode_onwards()
        self._index = 0
        # The first packet may hold settings for the whole stream, such as a palette.
        self._frame = self._checked(next(self._frames, None))

    def read(self, index: int) -> VideoFrame:
        key = int(np.searchsorted(self._keyframes.stamps, self._stamps[index], side="right")) - 1
        if key >= 0 and self._keyframes.packet_numbers[key] > self._packets_read:
            self._skip_to(
                int(self._keyframes.packet_numbers[key]), int(self._keyframes.stamps[key])
            )
        while self._index < index:
            self._index += 1
            self._frame = self._checked(next(self._frames, None))
        return self._frame

    def _skip_to(self, packet_number: int, stamp: int) -> None:
        for _ in islice(self._packets, packet_number - self._packets_read):
            self._packets_read += 1
        self._source.stream.codec_context.flush_buffers()
        # Frames shown before the keyframe may refer to pictures that were skipped.
        self._frames = (f for f in self._decode_onwards() if f.pts is None or f.pts >= stamp)
        self._index = int(np.searchsorted(self._stamps, stamp))
        self._frame = self._checked(next(self._frames, None))
        if not self._frame.key_frame:
            raise _UnexpectedFrameError

    def _decode_onwards(self) -> Iterator[VideoFrame]:
        for packet in self._packets:
            self._packets_read += 1
            yield from self._source.decode(packet)
        yield from self._source.decode(None)

    def _checked(self, frame: VideoFrame | None) -> VideoFrame:
        if frame is None or frame.pts != self._stamps[self._index]:
            raise _UnexpectedFrameError
        return frame
