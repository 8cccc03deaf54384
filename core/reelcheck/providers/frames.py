"""Encoding decoded frames as the JPEG images that an API takes."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_JPEG_QUALITY = 90


def fitted_size(width: int, height: int, longest_side: int) -> tuple[int, int]:
    """Return the width and height, scaled down if needed to fit within `longest_side`."""
    scale = min(1, longest_side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_jpeg(pixels: NDArray[np.uint8], size: tuple[int, int]) -> bytes:
    """Return an RGB frame as a JPEG of the given width and height."""
    encoded = io.BytesIO()
    image = Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS)
    image.save(encoded, "JPEG", quality=_JPEG_QUALITY)
    return encoded.getvalue()
