"""How a model's processor resizes a frame, in a form that a decoder can apply without torch."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from reelcheck.video.resample import Filter, Image, resample

Size = tuple[int, int]  # height and width


@dataclass(frozen=True)
class Fitting(ABC):
    """A loaded model gives its fitting, having checked it against its own processor."""

    filter: Filter

    @abstractmethod
    def sizes(self, height: int, width: int, max_pixels: int | None) -> list[Size]:
        """The sizes that a frame is resized to, one after another."""

    def fit(self, image: Image, max_pixels: int | None) -> Image:
        """Return a decoded image at the size that the model takes."""
        for size in self.sizes(image.shape[0], image.shape[1], max_pixels):
            image = resample(image, *size, self.filter)
        return image


@dataclass(frozen=True)
class Square(Fitting):
    """A square, whatever the frame's shape. SmolVLM first gives the frame a longest side."""

    edge: int
    first_longest: int | None = None

    def sizes(self, height: int, width: int, max_pixels: int | None) -> list[Size]:
        if not (longest := self.first_longest):
            return [(self.edge, self.edge)]
        ratio = width / height
        other = int(longest / ratio if width >= height else longest * ratio)
        other = max(1, other + other % 2)
        return [(other, longest) if width >= height else (longest, other), (self.edge, self.edge)]


@dataclass(frozen=True)
class LongestSide(Fitting):
    """The frame's own shape, scaled down if a side is longer than `edge`."""

    edge: int

    def sizes(self, height: int, width: int, max_pixels: int | None) -> list[Size]:
        scale = min(self.edge, longest := max(height, width))
        return [(max(1, round(height * scale / longest)), max(1, round(width * scale / longest)))]


@dataclass(frozen=True)
class WholeTokens(Fitting):
    """Whole tokens of `edge` pixels a side, within the pixel budget or else Qwen's two limits."""

    edge: int
    least_pixels: int
    most_pixels: int
    frame_size: int | None
    enlarges_thin_frames: bool = False  # whether a side is first brought up to one token

    def sizes(self, height: int, width: int, max_pixels: int | None) -> list[Size]:
        edge = self.edge
        if max_pixels:
            return [size_in_tokens(height, width, edge, max_pixels, self.frame_size)]
        if self.enlarges_thin_frames and min(height, width) < edge:
            scale = edge / min(height, width)
            height, width = int(height * scale), int(width * scale)
        rows, columns = round(height / edge), round(width / edge)
        if rows * columns * edge**2 > self.most_pixels:
            scale = math.sqrt(height * width / self.most_pixels)
            rows, columns = (max(1, math.floor(side / scale / edge)) for side in (height, width))
        elif rows * columns * edge**2 < self.least_pixels:
            scale = math.sqrt(self.least_pixels / (height * width))
            rows, columns = (math.ceil(side * scale / edge) for side in (height, width))
        return [(rows * edge, columns * edge)]


def size_in_tokens(
    height: int, width: int, edge: int, budget: int, frame_size: int | None = None
) -> tuple[int, int]:
    """Return a height and width in whole tokens, within the budget and `frame_size` squared.

    As in Qwen's own code, a frame that had to be shrunk is rounded down, and any other to the
    nearest token.
    """
    most = min(budget, frame_size**2) if frame_size else budget
    rows, columns = (max(1, round(side / edge)) for side in (height, width))
    # The decoder rounds down, so a frame that it shrank has no room for another row and column.
    if (height + 1) * (width + 1) > budget or rows * columns * edge**2 > most:
        scale = min(1, (most / (height * width)) ** 0.5)
        rows, columns = (max(1, int(side * scale / edge)) for side in (height, width))
    # A side that was less than a token takes its room from the other.
    room = max(1, most // edge**2)
    return min(rows, room) * edge, min(columns, room) * edge
