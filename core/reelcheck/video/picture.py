"""Turns decoded frames into upright images of one size, with square pixels."""

import errno
import struct
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.frame import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.partial import VideoFile
from reelcheck.video.source import open_source
from reelcheck.video.types import MAX_IMAGE_SIDE
from reelcheck.video.views import size_within

# By their numbers in ITU-T H.273.
_RARE_MATRICES = {8: "YCgCo", 10: "BT.2020 with constant luminance", 14: "ICtCp"}


class Converter:
    """Gives every frame the size and orientation that the video's first frame is shown with."""

    def __init__(
        self, first: VideoFrame, pixel_aspect: Fraction | None, max_pixels: int | None = None
    ) -> None:
        width = first.width * float(pixel_aspect or 1)
        scale = min(1.0, MAX_IMAGE_SIDE / max(width, first.height))
        whole = max(1, round(width * scale)), max(1, round(first.height * scale))
        self._width, self._height = size_within(*whole, max_pixels)
        # Models' own processors shrink a frame with a bicubic filter.
        self._filter = "BILINEAR" if (self._width, self._height) == whole else "BICUBIC"
        # The matrix, unlike `frame.rotation`, also tells a mirror image from a half turn.
        matrix = first.side_data.get(Type.DISPLAYMATRIX)
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        self._swaps_axes = abs(b) > abs(a)
        # The width and height of an upright image, and those rounded up to even, as H.264 needs.
        self.size = (self._height, self._width) if self._swaps_axes else (self._width, self._height)
        self.even_size = _even(self.size[0]), _even(self.size[1])
        across, down = (c, b) if self._swaps_axes else (a, d)
        self._flipped_axes = tuple(axis for axis, sign in enumerate((down, across)) if sign < 0)
        self._reformatter = VideoReformatter()
        # FFmpeg reads an untagged frame as BT.601, so that is what an encoded copy is tagged with.
        is_kept = first.colorspace in (Colorspace.ITU709, Colorspace.BT2020)
        self.colorspace = Colorspace(first.colorspace) if is_kept else Colorspace.ITU601
        self.color_primaries, self.color_trc = first.color_primaries, first.color_trc

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        rgb = self._reformat(frame, self._width, self._height, "rgb24", interpolation=self._filter)
        return np.array(self._upright(rgb.to_ndarray()), dtype=np.uint8, order="C")

    def to_yuv(self, frame: VideoFrame) -> VideoFrame:
        """A 4:2:0 frame of `even_size` for an encoder, with none of the decoded frame's tags."""
        stored = self._reformat(
            frame,
            _even(self._width),
            _even(self._height),
            "yuv420p",
            dst_colorspace=self.colorspace,
            dst_color_range=ColorRange.MPEG,
        )
        upright = VideoFrame(*self.even_size, "yuv420p")
        for source, target in zip(stored.planes, upright.planes, strict=True):
            _pixels(target)[:] = self._upright(_pixels(source))
        return upright

    def _reformat(
        self, frame: VideoFrame, width: int, height: int, pixels: str, **options: Any
    ) -> VideoFrame:
        try:
            return self._reformatter.reformat(frame, width, height, pixels, threads=1, **options)
        except av.FFmpegError as error:
            if error.errno != errno.ENOTSUP:
                raise
            matrix = _RARE_MATRICES.get(frame.colorspace, f"number {frame.colorspace}")
            raise VideoError(
                f"FFmpeg cannot convert its colours ({frame.format.name}, with the colour matrix "
                f"{matrix}); encode it again as BT.709"
            ) from error

    def _upright(self, image: NDArray[Any]) -> NDArray[Any]:
        return np.flip(image.swapaxes(0, 1) if self._swaps_axes else image, self._flipped_axes)


def converter_for(video: VideoFile, max_pixels: int | None = None) -> Converter:
    """The converter that matches a video's first frame."""
    with open_source(video) as source:
        return Converter(next(source.frames()), source.stream.sample_aspect_ratio, max_pixels)


def _even(length: int) -> int:
    return length + length % 2


def _pixels(plane: VideoPlane) -> NDArray[np.uint8]:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
