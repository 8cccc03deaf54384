"""Opening a file's video stream, so that what is read depends on the file's bytes alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from reelcheck.errors import VideoError
from reelcheck.video.partial import PartialReader, VideoFile, WholeFileNeededError, open_bytes

# Room for 8K footage. A decoder keeps up to 17 frames, about 1 GB at this size.
MAX_FRAME_PIXELS = 36_000_000
# No protocol has this name, so a playlist can open none of its entries.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
# With these codecs, an MP4's index says all that the timeline takes from a packet.
_SKIMMED_CODECS = {"h264", "hevc", "av1", "vp9"}
# The frame that is shown last is among so many of the last packets.
_LAST_PACKETS = 17


@dataclass(frozen=True)
class Source:
    """An open video, read once from its start."""

    container: InputContainer
    stream: VideoStream

    def packets(self) -> Iterator["av.Packet[VideoStream]"]:
        for packet in self.container.demux(self.stream):
            if packet.is_corrupt:
                raise VideoError("the file is damaged or cut short: a frame's data is incomplete")
            # An empty packet would tell the decoder that the stream is over.
            if packet.size:
                yield packet

    def decode(self, packet: "av.Packet[VideoStream] | None") -> list[VideoFrame]:
        """Decode a packet into any frames that are ready. `None` flushes the remaining ones."""
        frames = self.stream.decode(packet)
        for frame in frames:
            _check_size(frame.width, frame.height)
            if frame.is_corrupt:
                raise VideoError("the file is damaged or cut short: a frame decodes with errors")
        return frames

    def frames(self) -> Iterator[VideoFrame]:
        for packet in self.packets():
            yield from self.decode(packet)
        yield from self.decode(None)


@dataclass(frozen=True)
class SkimmedSource(Source):
    """An MP4 whose packets are listed from its index, and get their bytes only to be decoded.

    FFmpeg still passes over every packet, so their times are those that the whole file gives.
    """

    reader: PartialReader

    def __post_init__(self) -> None:
        count = len(self.stream.index_entries)
        if not count or self.stream.codec_context.codec.canonical_name not in _SKIMMED_CODECS:
            raise WholeFileNeededError
        for other in self.container.streams:
            if other.index != self.stream.index:
                other.discard = Discard.all
        # If the index gives the last frame no duration, FFmpeg looks for one in its bytes.
        last = [self.span_of(number) for number in range(count)[-_LAST_PACKETS:]]
        self.reader.real = range(last[0].start, last[-1].stop)

    def span_of(self, packet_number: int) -> range:
        """Where a packet's bytes are."""
        entry = self.stream.index_entries[packet_number]
        return range(entry.pos, entry.pos + entry.size)

    def packets(self) -> Iterator["av.Packet[VideoStream]"]:
        entries = iter(self.stream.index_entries)
        for packet in super().packets():
            entry = next(entries, None)
            if entry is None or (entry.pos, entry.size) != (packet.pos, packet.size):
                raise WholeFileNeededError
            packet.is_keyframe = entry.is_keyframe
            yield packet

    def decode(self, packet: "av.Packet[VideoStream] | None") -> list[VideoFrame]:
        if packet is not None:
            assert packet.pos is not None
            packet.update(self.reader.bytes_at(range(packet.pos, packet.pos + packet.size)))
        return super().decode(packet)


@contextmanager
def open_source(video: VideoFile) -> Iterator[Source]:
    """Open a video. FFmpeg's and the system's errors leave the block as `VideoError`."""
    with _explained(), open_bytes(video) as (file, size):
        if size == 0:
            raise VideoError("the file is empty")
        if not isinstance(file, PartialReader):
            with _open_container(file) as container:
                yield Source(container, _picture_stream(container))
            return
        try:
            with _open_container(file) as container:
                yield SkimmedSource(container, _picture_stream(container), file)
        except (VideoError, av.FFmpegError) as error:  # only the whole file can show it damaged
            raise WholeFileNeededError from error


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise VideoError(f"the file is damaged or cut short: {error.strerror}") from error
    except OSError as error:
        raise VideoError(f"the file cannot be read: {error.strerror}") from error


def _open_container(file: BinaryIO) -> InputContainer:
    try:
        return av.open(file, "r", container_options=_NO_PROTOCOLS, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise VideoError(
            "the file is not a video, or its header is damaged (playlists are not followed)"
        ) from error


def picture_streams(container: InputContainer) -> list[VideoStream]:
    """The video streams, without a song's cover, which is listed as one too."""
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def _picture_stream(container: InputContainer) -> VideoStream:
    if not (streams := picture_streams(container)):
        raise VideoError("the file has no video stream")
    stream = streams[0]
    if stream.codec_context is None:
        raise VideoError("there is no decoder for the file's video codec")
    _check_size(stream.width, stream.height)
    # With more threads, decoders patch over damage without always flagging the frame.
    stream.codec_context.thread_count = 1
    # The decoder counts its padding too, so this only stops a stream that grows far too large.
    stream.codec_context.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
    return stream


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise VideoError(
            f"its frames are {width}x{height}, past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
