"""LLaVA-OneVision: square frames of one size, without labels, then a learned newline."""

import torch
from torch import Tensor

from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.video.fitting import Square
from reelcheck.video.resample import Filter


class LlavaOnevision(Family):
    """The `llava_onevision` model type."""

    vision_modules = ("vision_tower", "multi_modal_projector")
    visual_token_setting = "video_token_id"

    @property
    def frame_sizes(self) -> range:
        edge = self.model.config.vision_config.image_size
        return range(edge, edge + 1)

    def video_text(self, footage: Footage) -> str:
        video = {"pixel_values_videos": [footage.without_pixels]}
        return str(self.processor.replace_video_token(video, 0))

    def fitting(self, filter_: Filter) -> Square:
        return Square(filter_, self.frame_sizes[0])

    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        size = {"height": self.frame_sizes[0], "width": self.frame_sizes[0]}
        return self.process_video(frames, size=size)

    def encode(self, pixels: Inputs) -> Tensor:
        with_newline: Tensor = self.model.base_model.get_video_features(**pixels).pooler_output[0]
        return torch.unflatten(with_newline[:-1], 0, (pixels["pixel_values_videos"].shape[1], -1))

    def decoder_inputs(self, ids: Tensor, features: Tensor, footage: Footage) -> Inputs:
        newline = self.model.base_model.image_newline[None]
        return super().decoder_inputs(ids, torch.cat([features, newline]), footage)


FAMILY = LlavaOnevision
