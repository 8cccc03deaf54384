"""Reads a video's sound, timed on the picture's timeline."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.resampler import AudioResampler
from av.audio.stream import AudioStream
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.source import Source
from reelcheck.video.timeline import Timeline

Samples = NDArray[np.float32]  # a row for each instant, a column for each channel

# A decoder needs some packets before its output is right, and may hold some back.
_MARGIN_SECONDS = 0.5
# Timestamps are rounded and jitter. Following them more closely than this would add clicks.
_SYNC_SECONDS = 0.02
_CLOCK_RESTART_SECONDS = 0.1
_SILENT_BLOCK_SAMPLES = 4096


@dataclass(frozen=True)
class _TimedPacket:
    """A sound packet, with its start and end in seconds from the video's first frame."""

    packet: "av.Packet[AudioStream]"
    start: float
    end: float
    clock_zero: float


def sound_stream(source: Source) -> AudioStream | None:
    """The first sound track, preferring one that can be decoded."""
    # MPEG-TS can announce a track that never comes, which then has no sample rate.
    streams = [s for s in source.container.streams.audio if s.codec_context is None or s.rate]
    return min(streams, key=lambda stream: stream.codec_context is None, default=None)


def find_sound_end(source: Source, timeline: Timeline) -> float:
    """When the sound ends, or 0 if there is none. Nothing is decoded."""
    stream = sound_stream(source)
    packets = () if stream is None else _timed_packets(source, stream, timeline)
    # A rounding error must not put the sound's end past a window that ends with it.
    return round(max((timed.end for timed in packets), default=0.0), 6)


def read_sound(
    source: Source, stream: AudioStream, timeline: Timeline, start: float, end: float, rate: int
) -> Iterator[Samples]:
    """Yield samples that fill the time from `start` to `end` exactly, with silence in any gap."""
    length, filled = round((end - start) * rate), 0
    frames = _decode_between(_timed_packets(source, stream, timeline), start, end)
    for time, samples in _resample(frames, rate):
        position = round((time - start) * rate)
        samples = samples[max(0, -position) : max(0, length - position)]
        if not len(samples):
            continue
        gap = max(0, position) - filled
        if not filled or abs(gap) > _SYNC_SECONDS * rate:
            yield from _silence(gap)
            filled += max(0, gap)
            samples = samples[max(0, -gap) :]
        samples = samples[: length - filled]
        if len(samples):
            yield samples
            filled += len(samples)
    yield from _silence(length - filled)


def _silence(count: int) -> Iterator[Samples]:
    for done in range(0, count, _SILENT_BLOCK_SAMPLES):
        yield np.zeros((min(_SILENT_BLOCK_SAMPLES, count - done), 1), np.float32)


def _timed_packets(
    source: Source, stream: AudioStream, timeline: Timeline
) -> Iterator[_TimedPacket]:
    """Yield the sound's packets with their times on the picture's timeline.

    Where recordings were joined, the sound's clock restarts as often as the picture's.
    """
    clocks, tick = timeline.clocks, float(stream.time_base or 0)
    part, previous, upcoming = 0, -math.inf, 0.0
    for packet in source.container.demux(stream):
        if not packet.size:
            continue
        time = upcoming if packet.pts is None else packet.pts * tick
        if time < previous - _CLOCK_RESTART_SECONDS and part + 1 < len(clocks):
            part += 1
        previous, upcoming = time, time + (packet.duration or 0) * tick
        zero = clocks[part].zero
        if part + 1 == len(clocks) or time - zero < clocks[part + 1].start:
            yield _TimedPacket(packet, time - zero, upcoming - zero, zero)


def _decode_between(
    packets: Iterable[_TimedPacket], start: float, end: float
) -> Iterator[tuple[float, AudioFrame]]:
    """Yield the sound frames around `start` to `end`, each with its time."""
    upcoming = None
    for timed in packets:
        if timed.start > end + _MARGIN_SECONDS:
            return
        if timed.end < start - _MARGIN_SECONDS:
            continue
        try:
            frames = timed.packet.decode()
        except av.FFmpegError:
            if timed.end <= start or timed.start >= end:  # only the margin is damaged
                continue
            problem = f"the file is damaged: its sound does not decode at {timed.start:.1f} s"
            raise VideoError(problem) from None
        for frame in frames:
            time = timed.start if upcoming is None else upcoming
            if frame.pts is not None and frame.time_base:
                time = float(frame.pts * frame.time_base) - timed.clock_zero
            upcoming = time + frame.samples / frame.rate
            yield time, frame


def _resample(
    frames: Iterable[tuple[float, AudioFrame]], rate: int
) -> Iterator[tuple[float, Samples]]:
    resampler, setup = AudioResampler(), None
    for time, frame in frames:
        # A broadcast can change its rate or channels midway.
        if setup != (setup := (frame.format.name, frame.layout.name, frame.rate)):
            resampler = AudioResampler("flt", rate=rate, threads=1)
        frame.time_base, frame.pts = Fraction(1, frame.rate), round(time * frame.rate)
        for block in resampler.resample(frame):
            samples = np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1)
            yield time if block.time is None else block.time, samples
