"""LLaVA-OneVision-2, whose model is remote code: frames as separate images, each timed."""

from typing import Any

import torch
import transformers
from torch import Tensor

from reelcheck.models.family import LARGEST_FRAME, Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.models.pixel_budget import resized
from reelcheck.video.fitting import WholeTokens, size_in_tokens
from reelcheck.video.resample import Filter

START, END = "<|vision_start|>", "<|vision_end|>"


class LlavaOnevision2(Family):
    """The `llava_onevision2` model type."""

    vision_modules = ("visual",)
    max_aspect_ratio = 200
    keeps_pixel_budget = True

    @staticmethod
    def load_processor(source: str, **options: Any) -> Any:
        # The remote processor wraps these same parts, but needs OpenCV and accepts no frame times.
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        images = transformers.Qwen2VLImageProcessor.from_pretrained(source, **options)
        videos = transformers.Qwen2VLVideoProcessor()
        return transformers.Qwen2VLProcessor(
            images, tokenizer, videos, chat_template=tokenizer.chat_template
        )

    @staticmethod
    def model_loader(settings: dict[str, Any]) -> Any:
        if "AutoModelForCausalLM" in settings.get("auto_map", {}):
            return transformers.AutoModelForCausalLM
        return transformers.AutoModelForImageTextToText

    @property
    def frame_sizes(self) -> range:
        images = self.processor.image_processor
        step = images.patch_size * images.merge_size
        return range(2 * step, LARGEST_FRAME + 1, step)

    @property
    def resizer(self) -> Any:
        return self.processor.image_processor

    def insert_video(self, chat: str, footage: Footage) -> str:
        return chat.replace(f"{START}<|video_pad|>{END}", self.video_text(footage))

    def video_text(self, footage: Footage) -> str:
        images = self.processor.image_processor
        if footage.max_pixels:
            height, width = self._within(footage.max_pixels, footage.height, footage.width)
            patches = height * width // images.patch_size**2
        else:
            patches = images.get_number_of_image_patches(footage.height, footage.width, self._size)
        frame = START + "<|image_pad|>" * (patches // images.merge_size**2) + END
        return "".join(f"<{second:.1f} seconds>{frame}" for second in footage.seconds)

    def fitting(self, filter_: Filter) -> WholeTokens:
        size = self._size.get("size") or self.resizer.size
        limits = size["shortest_edge"], size["longest_edge"]
        return WholeTokens(filter_, self.frame_sizes.step, limits[0], limits[1], self.frame_size)

    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        images, options = self.resizer, {**self._size, **self.processor_options}
        if max_pixels and not is_fitted:
            fitted = self._within(max_pixels, *frames.shape[-2:])
            frames = resized(frames, fitted, options.get("resample", images.resample))
        if max_pixels or is_fitted:
            options["do_resize"] = False
        pixels = images(
            list(frames), input_data_format="channels_first", return_tensors="pt", **options
        )
        _, rows, columns = pixels["image_grid_thw"][0].tolist()
        # Each patch's (0, row, column), in the processor's order: one merged block after another.
        # A video would have its frame index in place of the 0, which an image does not.
        grid = torch.cartesian_prod(torch.arange(1), torch.arange(rows), torch.arange(columns))
        merge = images.merge_size
        blocks = grid.view(rows // merge, merge, columns // merge, merge, 3).transpose(1, 2)
        return {**pixels, "patch_positions": blocks.reshape(-1, 3).repeat(len(frames), 1)}

    def encode(self, pixels: Inputs) -> Tensor:
        return torch.stack(list(self.model.base_model.get_image_features(**pixels)))

    def _within(self, max_pixels: int, height: int, width: int) -> tuple[int, int]:
        return size_in_tokens(height, width, self.frame_sizes.step, max_pixels, self.frame_size)

    @property
    def _size(self) -> Inputs:
        if self.frame_size is None:
            return {}
        least, most = self.frame_sizes[0] ** 2, self.frame_size**2
        return {"size": {"shortest_edge": least, "longest_edge": most}}


FAMILY = LlavaOnevision2
