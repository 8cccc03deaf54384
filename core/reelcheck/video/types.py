"""What is asked of a decoder, and what it hands to a scorer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# Part of every record's key: raise it when the same request would yield other frames or pixels.
DECODER_VERSION = 1
# Models take far smaller frames, and the four views of 8K footage would otherwise fill 5 GB.
MAX_IMAGE_SIDE = 1920
BYTES_A_PIXEL = 3
# The most that a clip's decoded frames may take. The longest view fits at 1920x1080.
MAX_CLIP_BYTES = 6 * 2**30

Spacing = Literal["even", "centred", "reversed", "shuffled"]


@dataclass(frozen=True)
class Sampling:
    """How one view picks its frames from a clip."""

    spacing: Spacing
    frames: int
    phase: Fraction = Fraction(1, 2)  # how far into its segment each `centred` frame lies
    fps: float | None = None  # with a rate, `frames` is the most that are taken, spaced by time
    by_time: bool = False  # whether a fixed count is spaced by time, and not by frame
    max_pixels: int | None = None  # larger frames are scaled down to this area
    seed: str = ""  # decides the order of `shuffled` frames

    @property
    def options(self) -> dict[str, float]:
        """The settings that release 0.1 lacked and that are in use, for a call's key."""
        given = {"fps": self.fps, "byTime": self.by_time, "maxPixels": self.max_pixels}
        return {name: float(value) for name, value in given.items() if value}


@dataclass(frozen=True)
class Window:
    """A part of a video, in seconds from its first frame. With no `end`, it runs to the last."""

    start: float = 0.0
    end: float | None = None
    end_frame: int | None = None  # a second limit: the index of the first frame that is not shown

    @property
    def most_seconds(self) -> float:
        """The longest that its clip can be, whatever the video."""
        return math.inf if self.end is None else self.end - self.start


@dataclass(frozen=True)
class ViewFrames:
    """One view's frames in the order they are fed, counted and timed from the video's start."""

    indices: tuple[int, ...]
    timestamps: tuple[float, ...]


NO_FRAMES = ViewFrames((), ())


@dataclass(frozen=True)
class DecodedClip:
    """The frames that a clip's views need, and which of them each view shows.

    `images` holds each distinct frame once, by its index, as upright RGB. All are of one size.
    """

    images: Mapping[int, NDArray[np.uint8]]
    views: Mapping[str, ViewFrames]
    start: float  # when the clip's first frame is shown, in the video's time
    duration: float
    max_pixels: int | None = None  # the views' pixel budget, which the images are within
    # The decoded width and height, if the images have been resized for one of our own scorers.
    fitted_from: tuple[int, int] | None = None

    def seconds(self, view: str) -> list[float]:
        """The times that a model is told. They ascend, or they would reveal the frames' order."""
        return sorted(max(0.0, time - self.start) for time in self.views[view].timestamps)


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
