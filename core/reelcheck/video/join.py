"""Puts JPEG or PNG frames into a QuickTime file as they are, so that no pixel changes."""

import io
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from PIL import Image

from reelcheck.errors import VideoError

_CODECS = {"JPEG": "mjpeg", "MPO": "mjpeg", "PNG": "png"}


def join_frames(frames: Iterator[tuple[str, bytes]], rate: Fraction, target: Path) -> None:
    """Write named images as a video. Frame `n`, from 0, is shown at exactly `n / rate` seconds."""
    first = next(frames)
    codec, (width, height) = _inspect(*first)
    tick = Fraction(1, rate.numerator)
    with av.open(f"file:{target}", "w", "mov") as output:
        stream = output.add_mux_stream(codec, rate, width=width, height=height)
        stream.time_base = tick
        for number, (name, content) in enumerate(chain([first], frames)):
            if _inspect(name, content)[0] != codec:
                raise VideoError(f"its frames {first[0]} and {name} are of different formats")
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = stream, tick, True
            packet.pts = packet.dts = number * rate.denominator
            packet.duration = rate.denominator
            output.mux(packet)


def _inspect(name: str, content: bytes) -> tuple[str, tuple[int, int]]:
    """A frame's codec and size. A cut-off image is refused here, as FFmpeg would accept it."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as image:
            codec, size = _CODECS[str(image.format)], image.size
            if codec == "png":
                image.verify()
            else:
                image.draft(None, (1, 1))  # the smallest scale still reads every byte
                image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VideoError(f"its frame {name} is damaged, or is no JPEG or PNG") from error
    return codec, size
