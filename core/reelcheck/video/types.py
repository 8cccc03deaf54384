"""What is asked of a decoder, and what it hands to a scorer."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# Part of every record's key: raise it when the same request would yield other frames or pixels.
DECODER_VERSION = 1

Spacing = Literal["even", "centred", "reversed"]


@dataclass(frozen=True)
class Sampling:
    """How one view picks its frames from a clip."""

    spacing: Spacing
    frames: int
    phase: Fraction = Fraction(1, 2)  # how far into its segment each `centred` frame lies


@dataclass(frozen=True)
class Window:
    """A part of a video, in seconds from its first frame. No `end` means to the last frame."""

    start: float = 0.0
    end: float | None = None
    end_frame: int | None = None  # a cut-off as well: the first frame, from 0, that is not shown


@dataclass(frozen=True)
class ViewFrames:
    """One view's frames in the order they are fed, counted and timed from the video's start."""

    indices: tuple[int, ...]
    timestamps: tuple[float, ...]


@dataclass(frozen=True)
class DecodedClip:
    """Each distinct frame once, as upright RGB of one size, and the views that refer to them."""

    images: Mapping[int, NDArray[np.uint8]]
    views: Mapping[str, ViewFrames]
    start: float  # when the clip's first frame is shown, in the video's time
    duration: float


@dataclass(frozen=True)
class Cut:
    """A file that holds a window of a video, with its sound, and nothing else of it."""

    path: Path
    mime_type: str
    seconds: float  # the longer of picture and sound


@dataclass(frozen=True)
class Extent:
    """How long a window's `Cut` would be, and how large its decoded frames."""

    seconds: float
    width: int
    height: int
