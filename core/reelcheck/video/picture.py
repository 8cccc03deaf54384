"""Turns decoded frames into upright RGB images of one size, with square pixels."""

import struct
from fractions import Fraction

import numpy as np
from av.sidedata.sidedata import Type
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

# Models take far smaller frames, and the four views of 8K footage would otherwise fill 5 GB.
MAX_IMAGE_SIDE = 1920


class Converter:
    """Gives every frame the size and orientation that the video's first frame is shown with."""

    def __init__(self, first: VideoFrame, pixel_aspect: Fraction | None) -> None:
        width = first.width * float(pixel_aspect or 1)
        scale = min(1.0, MAX_IMAGE_SIDE / max(width, first.height))
        self._width = max(1, round(width * scale))
        self._height = max(1, round(first.height * scale))
        # The matrix, unlike `frame.rotation`, also tells a mirror image from a half turn.
        matrix = first.side_data.get(Type.DISPLAYMATRIX)
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        self._swaps_axes = abs(b) > abs(a)
        across, down = (c, b) if self._swaps_axes else (a, d)
        self._flipped_axes = tuple(axis for axis, sign in enumerate((down, across)) if sign < 0)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        rgb = self._reformatter.reformat(frame, self._width, self._height, "rgb24", threads=1)
        image = rgb.to_ndarray()
        if self._swaps_axes:
            image = image.swapaxes(0, 1)
        return np.array(np.flip(image, self._flipped_axes), dtype=np.uint8, order="C")
