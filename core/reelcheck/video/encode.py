"""Writes a segment of a video, with its sound, as an H.264 and AAC MP4."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from reelcheck.errors import VideoError
from reelcheck.video.fetch import Frames, read_frames
from reelcheck.video.picture import Converter, converter_for
from reelcheck.video.sound import Samples, read_sound, sound_stream
from reelcheck.video.source import open_source
from reelcheck.video.timeline import Segment

_TICKS_PER_SECOND = 90_000
# With its macroblock tree on, x264 gives other bytes from run to run. Without B-frames, packets
# leave in showing order, so each can be given its frame's duration.
_X264_OPTIONS = {"preset": "veryfast", "crf": "17", "mbtree": "0", "bf": "0"}
_AMPLE_BIT_RATE = 100_000_000
_BIT_RATE_PER_CHANNEL = 80_000
_KEPT_SAMPLE_RATES = (16_000, 22_050, 24_000, 32_000, 44_100)
_USUAL_SAMPLE_RATE = 48_000

_Packets = Iterator["av.Packet[Any]"]


def write_segment(
    path: Path, segment: Segment, seconds: float, target: Path, max_bytes: int
) -> None:
    """Write a segment to `target`. Its first frame is at 0 s, and its sound lasts for `seconds`."""
    converter = converter_for(path)

    def write(frames: Frames) -> None:
        # The sound is read through a second handle, as it may be stored far from its frames.
        with open_source(path) as source, _open_output(target) as output:
            picture = _add_picture(output, converter, segment, max_bytes * 8 / seconds)
            tracks = [_encode_picture(picture, frames, converter, segment)]
            if (original := sound_stream(source)) is not None:
                sound = _add_sound(output, original)
                start, end = segment.start, segment.start + seconds
                blocks = read_sound(source, original, segment.timeline, start, end, sound.rate)
                tracks.append(_encode_sound(sound, blocks))
            for packet in heapq.merge(*tracks, key=_packet_time):
                with _writing():
                    output.mux(packet)

    read_frames(path, segment.timeline, segment.frames, write)
    if target.stat().st_size >= max_bytes:
        raise VideoError(f"the clip is too long to fit in an upload of {max_bytes:,} bytes")


@contextmanager
def _writing() -> Iterator[None]:
    """Report an error in the block as a failure to write, and not as a damaged video."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"the cut clip cannot be written: {error.strerror}") from error


@contextmanager
def _open_output(target: Path) -> Iterator[OutputContainer]:
    # The default clock of a millisecond would round the tracks' lengths.
    options = {"movflags": "faststart", "movie_timescale": str(_TICKS_PER_SECOND)}
    with _writing():
        target.parent.mkdir(parents=True, exist_ok=True)
        output = av.open(f"file:{target}", "w", "mp4", container_options=options)
    try:
        yield output
    except BaseException:
        with suppress(av.FFmpegError, OSError):
            output.close()
        raise
    with _writing():
        output.close()


def _packet_time(packet: "av.Packet[Any]") -> float:
    return (packet.dts or 0) * float(packet.time_base or 0)


def _add_picture(
    output: OutputContainer, converter: Converter, segment: Segment, file_bit_rate: float
) -> VideoStream:
    options = dict(_X264_OPTIONS)
    # Only a long clip meets this ceiling. It gives up some quality to fit in an upload.
    ceiling = round(0.9 * file_bit_rate) - 2 * _BIT_RATE_PER_CHANNEL
    if 0 < ceiling < _AMPLE_BIT_RATE:
        options |= {"maxrate": str(ceiling), "bufsize": str(2 * ceiling)}
    seconds = segment.timeline.seconds(segment.frames.stop) - segment.start
    rate = Fraction(len(segment.frames) / max(seconds, 0.001)).limit_denominator(1001)
    stream = output.add_stream("libx264", rate or 1, options)
    stream.width, stream.height = converter.even_size
    stream.pix_fmt = "yuv420p"
    encoder = stream.codec_context
    stream.time_base = encoder.time_base = Fraction(1, _TICKS_PER_SECOND)
    encoder.thread_count = 1
    encoder.color_range, encoder.colorspace = ColorRange.MPEG, converter.colorspace
    encoder.color_primaries, encoder.color_trc = converter.color_primaries, converter.color_trc
    return stream


def _encode_picture(
    stream: VideoStream, frames: Frames, converter: Converter, segment: Segment
) -> _Packets:
    durations: dict[int | None, int] = {}

    def encode(frame: VideoFrame | None) -> _Packets:
        for packet in stream.encode(frame):
            packet.duration = durations.pop(packet.pts)
            yield packet

    pts = 0
    for index, decoded in frames:
        until = min(segment.timeline.seconds(index + 1), segment.end) - segment.start
        # Frames that share a time still need timestamps of their own.
        durations[pts] = duration = max(1, round(until * _TICKS_PER_SECOND) - pts)
        frame = converter.to_yuv(decoded)
        frame.time_base, frame.pts = Fraction(1, _TICKS_PER_SECOND), pts
        yield from encode(frame)
        pts += duration
    yield from encode(None)


def _add_sound(output: OutputContainer, original: AudioStream) -> AudioStream:
    if original.codec_context is None:
        raise VideoError("there is no decoder for the file's sound codec")
    rate = original.rate if original.rate in _KEPT_SAMPLE_RATES else _USUAL_SAMPLE_RATE
    stream = output.add_stream("aac", rate, {"aac_coder": "fast"})
    stream.layout = "stereo" if original.channels == 2 else "mono"
    stream.bit_rate = _BIT_RATE_PER_CHANNEL * stream.channels
    stream.codec_context.thread_count = 1
    return stream


def _encode_sound(stream: AudioStream, blocks: Iterator[Samples]) -> _Packets:
    written = 0
    for samples in blocks:
        # An average needs no knowledge of the layout, which many files leave unsaid.
        if samples.shape[1] != stream.channels:
            samples = samples.mean(axis=1, keepdims=True).repeat(stream.channels, axis=1)
        planes = np.ascontiguousarray(samples.T)
        frame = av.AudioFrame.from_ndarray(planes, "fltp", stream.layout.name)
        frame.rate, frame.time_base, frame.pts = stream.rate, Fraction(1, stream.rate), written
        written += len(samples)
        yield from stream.encode(frame)
    yield from stream.encode(None)
