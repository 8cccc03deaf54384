"""Resizing an image to the very bytes that torchvision gives on a CPU, without importing torch.

torch would cost each decoder seconds and hundreds of megabytes. It filters rows and then columns,
with weights that are rounded to 16 bits, and rounds to bytes after each pass. Pillow keeps more
bits, and so differs. Here the whole numbers are multiplied as floats, in which they stay exact.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Filter = Literal["bilinear", "bicubic", "lanczos"]
Image = NDArray[np.uint8]
_Floats = NDArray[np.floating]

_MOST_FRACTION_BITS = 22
_WEIGHT_LIMIT = 2**15
_EXACT_IN_FLOAT32 = 2**24
# Each product makes so many rows, from only the rows near them.
_BAND = 16


def _bicubic(x: _Floats) -> _Floats:
    near, far = (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2
    return np.where(x < 1, near, far)


# Each filter's radius, and its weight at a distance within that.
_FILTERS: dict[Filter, tuple[int, Callable[[_Floats], _Floats]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, _bicubic),
    "lanczos": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
}


def resample(image: Image, height: int, width: int, filter_: Filter) -> Image:
    """Return an image of shape (height, width, channels), resized with antialiasing."""
    if width != image.shape[1]:
        image = _transposed(_with_rows(_transposed(image), width, filter_))
    return _with_rows(image, height, filter_) if height != len(image) else image


def _transposed(image: Image) -> Image:
    pixels = np.ascontiguousarray(image).view(f"V{image.shape[2]}")  # a pixel moves as one item
    return np.ascontiguousarray(pixels.swapaxes(0, 1)).view(np.uint8)


def _with_rows(image: Image, count: int, filter_: Filter) -> Image:
    rows, result = image.reshape(len(image), -1), np.empty((count, *image.shape[1:]), np.uint8)
    for band, (first, weights) in enumerate(_bands(len(image), count, filter_)):
        sums = weights @ rows[first : first + weights.shape[1]].astype(weights.dtype)
        sums += 0.5
        result.reshape(count, -1)[band * _BAND :][:_BAND] = sums.clip(0, 255, out=sums)
    return result


@lru_cache(maxsize=16)
def _bands(old: int, new: int, filter_: Filter) -> list[tuple[int, _Floats]]:
    """For each band of new rows, the first old row that it reads, and its weights from there."""
    (radius, weight_at), scale = _FILTERS[filter_], old / new
    stretch = max(scale, 1.0)
    centres = scale * (np.arange(new) + 0.5)
    firsts = (centres - radius * stretch + 0.5).astype(int).clip(min=0)
    stops = (centres + radius * stretch + 0.5).astype(int).clip(max=old)
    taps = firsts[:, None] + np.arange((stops - firsts).max())
    distances = np.abs((taps - centres[:, None] + 0.5) * (1 / stretch))
    weights = np.where((taps < stops[:, None]) & (distances < radius), weight_at(distances), 0)
    weights /= weights.cumsum(axis=1)[:, -1:]  # added in order, as torch adds them

    bits, largest = 0, weights.max()
    while bits < _MOST_FRACTION_BITS and int(0.5 + largest * 2 ** (bits + 1)) < _WEIGHT_LIMIT:
        bits += 1
    whole = np.trunc(weights * 2**bits + np.copysign(0.5, weights))
    fits = 256 * whole.clip(min=0).sum(axis=1).max() < _EXACT_IN_FLOAT32

    bands: list[tuple[int, _Floats]] = []
    for start in range(0, new, _BAND):
        own, first = slice(start, start + _BAND), int(firsts[start])
        dense = np.zeros((len(taps[own]), taps[own].max() + 1 - first))
        np.put_along_axis(dense, taps[own] - first, whole[own] / 2**bits, axis=1)
        bands.append((first, dense[:, : old - first].astype(np.float32 if fits else np.float64)))
    return bands
