"""The frames and times of one view of a clip, as a model receives them."""

from dataclasses import dataclass

import torch
from transformers.video_utils import VideoMetadata

from reelcheck.video.types import DecodedClip

MILLISECONDS = 1000


@dataclass(frozen=True)
class Footage:
    """A view's frame indices in order, grouped as the vision tower encodes them, with times.

    Without groups, the question is asked as text alone.
    """

    groups: tuple[tuple[int, ...], ...]
    seconds: tuple[float, ...]
    duration: float
    height: int  # as decoded, before any resizing for this model
    width: int
    seconds_a_frame: float
    max_pixels: int | None = None  # the dataset's pixel budget

    @classmethod
    def of(cls, clip: DecodedClip, view: str, group_size: int) -> "Footage":
        """Return a view's footage. The last frame is repeated to fill the last group."""
        if not (indices := list(clip.views[view].indices)):
            return cls((), (), duration=0, height=0, width=0, seconds_a_frame=0)
        seconds = clip.seconds(view)
        spacing = (seconds[-1] - seconds[0]) / max(1, len(seconds) - 1)
        spacing = spacing or clip.duration / len(seconds)
        short_by = -len(indices) % group_size
        indices += indices[-1:] * short_by
        seconds += seconds[-1:] * short_by
        starts = range(0, len(indices), group_size)
        groups = tuple(tuple(indices[start : start + group_size]) for start in starts)
        width, height = clip.fitted_from or clip.images[indices[0]].shape[1::-1]
        return cls(groups, tuple(seconds), clip.duration, height, width, spacing, clip.max_pixels)

    @property
    def metadata(self) -> VideoMetadata:
        """The times for a processor, which computes index / rate: here, milliseconds / 1000."""
        # Qwen2.5-VL spaces its frames by their share of the total.
        total = round(len(self.seconds) * self.seconds_a_frame * MILLISECONDS)
        return VideoMetadata(
            total_num_frames=max(1, total),
            fps=MILLISECONDS,
            duration=round(self.duration, 3),
            frames_indices=[round(second * MILLISECONDS) for second in self.seconds],
        )

    @property
    def without_pixels(self) -> torch.Tensor:
        """A video of this shape without pixels, for processors that only count its frames."""
        return torch.empty(len(self.seconds), 3, self.height, self.width, device="meta")
