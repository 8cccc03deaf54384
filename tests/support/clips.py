"""Tiny videos for tests. Every frame carries its own number as a bar code.

Their sound, if any, is a tone whose pitch gives the number of the second.
"""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

BITS = 16
CODEC_BY_SUFFIX = {".webm": "libvpx-vp9", ".avi": "mpeg4", ".mpg": "mpeg2video"}
FAST_OPTIONS = {
    # With its macroblock tree on, x264 gives other bytes from run to run.
    "libx264": {"preset": "veryfast", "mbtree": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}
TONE_STEP_HERTZ = 200
TONES = 16


@dataclass(frozen=True)
class Sound:
    """A track that plays from `start` to `end` on the file's clock."""

    end: float
    start: float = 0
    rate: int = 16_000
    layout: str = "mono"
    codec: str = "aac"


def draw_frame(number: int, seed: int = 0, size: tuple[int, int] = (64, 48)) -> np.ndarray:
    """The bar code fills the top third. Below it a square moves over the seed's own pattern."""
    width, height = size
    colour = np.array(colorsys.hsv_to_rgb(seed * 0.618 % 1, 0.9, 200))
    tiles = colour + np.random.default_rng(seed).integers(0, 56, (4, 4, 3))
    rows, columns = np.arange(height) * 4 // height, np.arange(width) * 4 // width
    image = tiles[rows][:, columns].astype(np.uint8)
    side = height // 4
    left = number * 4 % (width - side)
    image[2 * side : 3 * side, left : left + side] = 255
    bits = number >> (np.arange(width) * BITS // width) & 1
    image[: height // 3] = 255 * bits[:, None]
    return image


def read_number(image: np.ndarray) -> int:
    """The number of an upright frame drawn by `draw_frame`, at any scale."""
    height, width = image.shape[:2]
    row = image[height // 6].mean(axis=1)
    return sum(int(row[int((bit + 0.5) * width / BITS)] > 127) << bit for bit in range(BITS))


def read_tone(samples: np.ndarray, rate: int) -> int | None:
    """The second (modulo `TONES`) that a stretch of a `Sound` is from, or None for silence."""
    if np.abs(samples).max() < 0.02:
        return None
    hertz = np.abs(np.fft.rfft(samples, rate)).argmax()
    return round(hertz / TONE_STEP_HERTZ) - 2


def _encode_tones(stream: av.AudioStream, sound: Sound) -> list[av.Packet]:
    stamps = np.arange(round(sound.start * sound.rate), round(sound.end * sound.rate))
    hertz = (stamps // sound.rate % TONES + 2) * TONE_STEP_HERTZ
    wave = (16_000 * np.sin(2 * np.pi * hertz * stamps / sound.rate)).astype(np.int16)
    packets = []
    for first in range(0, len(stamps), 1024):
        block = wave[first : first + 1024].repeat(stream.channels)
        frame = av.AudioFrame.from_ndarray(block[None], "s16", sound.layout)
        frame.rate, frame.time_base = sound.rate, Fraction(1, sound.rate)
        frame.pts = int(stamps[first])
        packets += stream.encode(frame)
    return packets + stream.encode()


def write_clip(
    path: Path,
    frames: int = 12,
    fps: float = 10,
    seed: int = 0,
    *,
    size: tuple[int, int] = (64, 48),
    times: Sequence[float] | None = None,
    codec: str | None = None,
    codec_options: Mapping[str, str] | None = None,
    muxer_options: Mapping[str, str] | None = None,
    keyframe_every: int = 12,
    rotation: int = 0,
    mirrored: bool = False,
    pixel_aspect: Fraction | None = None,
    sound: Sound | None = None,
) -> Path:
    """Write a clip in the format that its suffix names; the same arguments give the same bytes.

    `times` gives each frame's time in place of `frames`. With `rotation` (anticlockwise degrees)
    or `mirrored`, frames are stored turned, under the tag that sets them upright again.
    """
    codec = codec or CODEC_BY_SUFFIX.get(path.suffix, "libx264")
    rate = Fraction(fps).limit_denominator(1001)
    clock = 1 / rate if times is None else Fraction(1, 1000)
    stamps = range(frames) if times is None else [round(time / clock) for time in times]
    path.parent.mkdir(parents=True, exist_ok=True)
    muxer_options = {"fflags": "+bitexact", **(muxer_options or {})}
    with av.open(path, "w", container_options=muxer_options) as container:
        options = {**FAST_OPTIONS.get(codec, {}), **(codec_options or {})}
        stream = container.add_stream(codec, rate, options)
        stream.width, stream.height = size[::-1] if rotation % 180 else size
        stream.codec_context.time_base = clock
        stream.codec_context.gop_size = keyframe_every
        stream.codec_context.thread_count = 1
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        tones = []
        if sound:
            track = container.add_stream(sound.codec, sound.rate, layout=sound.layout)
            tones = _encode_tones(track, sound)
        for number, stamp in enumerate(stamps):
            while tones and tones[0].pts * tones[0].time_base < stamp * clock:
                container.mux(tones.pop(0))
            image = draw_frame(number, seed, size)
            image = np.rot90(np.fliplr(image) if mirrored else image, -rotation // 90)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image))
            frame.pts, frame.time_base = stamp, clock
            container.mux(stream.encode(frame.reformat(format=stream.pix_fmt, threads=1)))
        container.mux(stream.encode() + tones)
    return path


def write_endless_clip(path: Path) -> Path:
    """A valid 4 MB video that keeps a real decoder busy for an hour or so, whatever its suffix.

    It is raw H.264, which has to be decoded to be counted: 320,000 huge frames, all alike.
    """
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width = encoder.height = 4096
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": "30"}
    frame = av.VideoFrame.from_ndarray(np.full((6144, 4096), 128, np.uint8), "yuv420p")
    packets = []
    # H.264 numbers its frames modulo 16 here, so the 16 after the keyframe can be repeated.
    for frame.pts in range(17):
        packets += map(bytes, encoder.encode(frame))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(packets[0] + b"".join(packets[1:]) * 20_000)
    return path
