"""Keeping frames within a dataset's pixel budget, for a model whose tokens follow their area.

The decoder has scaled the frames down. Left to itself, a processor would round them up to whole
tokens, enlarge them to its minimum, or shrink them to its default, so they are sized here instead.
"""

from typing import Any

from torch import Tensor
from transformers.image_processing_backends import TorchvisionBackend
from transformers.image_utils import SizeDict

from reelcheck.video.fitting import size_in_tokens as size_in_tokens

NOT_KEPT = (
    "Its processor sizes frames by a rule of its own, so maxPixels limits their detail, but may "
    "not limit their tokens."
)
# With one of these in `processorOptions`, the user wants the processor to size the frames.
SIZING_OPTIONS = {"do_resize", "size", "min_pixels", "max_pixels", "max_video_tokens"}


def token_edge(resizer: Any) -> int | None:
    """Return the pixels along a token's side, if the processor takes frames of any size."""
    patch, merge = (getattr(resizer, name, None) for name in ("patch_size", "merge_size"))
    return patch * merge if isinstance(patch, int) and isinstance(merge, int) else None


def resized(frames: Tensor, size: tuple[int, int], resample: Any) -> Tensor:
    """Return frames of shape (frames, 3, height, width) at this size, by a processor's filter."""
    target = SizeDict(height=size[0], width=size[1])
    fitted: Tensor = TorchvisionBackend().resize(frames, target, resample)
    return fitted
