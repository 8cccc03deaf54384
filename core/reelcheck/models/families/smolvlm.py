"""SmolVLM2: square frames, each labelled with its time in whole seconds."""

from copy import copy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.video.fitting import Square
from reelcheck.video.resample import Filter


class SmolVLM(Family):
    """The `smolvlm` model type."""

    vision_modules = ("vision_model", "connector")
    # Without this cue, as little as a quarter of the probability falls on letters.
    answer_cue = " Answer:"

    @property
    def frame_sizes(self) -> range:
        config = self.model.config
        step = config.vision_config.patch_size * config.scale_factor
        return range(step, config.vision_config.image_size + 1, step)

    @cached_property
    def _sized_processor(self) -> Any:
        # These two settings cannot be passed with a call.
        processor = copy(self.processor)
        processor.video_processor = copy(processor.video_processor)
        edge = self.frame_size or self.frame_sizes[-1]
        processor.video_processor.max_image_size = {"longest_edge": edge}
        processor.image_seq_len = (edge // self.frame_sizes.step) ** 2
        return processor

    @property
    def resizer(self) -> Any:
        return self._sized_processor.video_processor

    def video_text(self, footage: Footage) -> str:
        video = {"video_metadata": [footage.metadata]}
        return str(self._sized_processor.replace_video_token(video, 0))

    def fitting(self, filter_: Filter) -> Square:
        edge = self.resizer.max_image_size["longest_edge"]
        return Square(filter_, edge, first_longest=self.resizer.size.get("longest_edge"))

    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        return self.process_video(frames, **({"do_resize": False} if is_fitted else {}))

    def encode(self, pixels: Inputs) -> Tensor:
        features: Tensor = self.model.base_model.get_image_features(**pixels).pooler_output[0]
        return torch.unflatten(features, 0, (pixels["pixel_values"].shape[1], -1))


FAMILY = SmolVLM
