"""InternVL in the transformers layout: one square tile a frame, numbered but not timed."""

from copy import copy

from torch import Tensor

from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.video.fitting import Square
from reelcheck.video.resample import Filter


class InternVL(Family):
    """The `internvl` model type."""

    vision_modules = ("vision_tower", "multi_modal_projector")

    @property
    def frame_sizes(self) -> range:
        config = self.model.config
        step = round(config.vision_config.patch_size[0] / config.downsample_ratio)
        return range(step, config.vision_config.image_size[0] + 1, step)

    @property
    def _edge(self) -> int:
        # The tower's size, since the video processor's default of 384 does not fit it.
        return self.frame_size or self.frame_sizes[-1]

    def video_text(self, footage: Footage) -> str:
        processor = copy(self.processor)
        processor.image_seq_length = (self._edge // self.frame_sizes.step) ** 2
        video = {"pixel_values_videos": [footage.without_pixels]}
        return str(processor.replace_video_token(video, 0))

    def fitting(self, filter_: Filter) -> Square:
        return Square(filter_, self._edge)

    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        size = {"height": self._edge, "width": self._edge}
        # The video processor has CLIP's constants, which the model was not trained with.
        images = self.processor.image_processor
        trained = {"image_mean": images.image_mean, "image_std": images.image_std}
        video = self.process_video(frames, size=size, **trained)
        return {"pixel_values": video["pixel_values_videos"][0]}

    def encode(self, pixels: Inputs) -> Tensor:
        features: Tensor = self.model.base_model.get_image_features(**pixels).pooler_output
        return features


FAMILY = InternVL
