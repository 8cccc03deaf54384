"""Qwen3-VL: frames in timed pairs, three position axes, and features for several layers."""

import torch
from torch import Tensor
from transformers.models.qwen3_vl.video_processing_qwen3_vl import smart_resize

from reelcheck.models.family import LARGEST_FRAME, Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.models.pixel_budget import resized
from reelcheck.video.fitting import WholeTokens, size_in_tokens
from reelcheck.video.resample import Filter


class Qwen3VL(Family):
    """The `qwen3_vl` model type."""

    vision_modules = ("visual",)
    visual_token_setting = "video_token_id"
    max_aspect_ratio = 200
    keeps_pixel_budget = True

    @property
    def frame_sizes(self) -> range:
        step = self._token_edge
        return range(2 * step, LARGEST_FRAME + 1, step)

    @property
    def group_size(self) -> int:
        return int(self.processor.video_processor.temporal_patch_size)

    def video_text(self, footage: Footage) -> str:
        video = {"video_grid_thw": self._grid(footage), "video_metadata": [footage.metadata]}
        return str(self.processor.replace_video_token(video, 0))

    def fitting(self, filter_: Filter) -> WholeTokens:
        edge, limits = self._token_edge, self._pixel_limits
        return WholeTokens(filter_, edge, *limits, self.frame_size, enlarges_thin_frames=True)

    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        if max_pixels and not is_fitted:
            fitted = self._within(max_pixels, *frames.shape[-2:])
            resample = self.processor_options.get("resample", self.resizer.resample)
            frames = resized(frames, fitted, resample)
        if max_pixels or is_fitted:
            return self.process_video(frames, do_resize=False, cap_pixels_per_frame=False)
        # The processor's limits are for a whole video, so multiply ours by the number of frames.
        least, most = (len(frames) * pixels for pixels in self._pixel_limits)
        size = {"shortest_edge": least, "longest_edge": most}
        return self.process_video(frames, size=size, cap_pixels_per_frame=False)

    def encode(self, pixels: Inputs) -> Tensor:
        output = self.model.base_model.get_video_features(**pixels)
        layers = [output.pooler_output[0], *(layer[0] for layer in output.deepstack_features)]
        pairs = int(pixels["video_grid_thw"][0, 0])
        return torch.unflatten(torch.stack(layers, dim=1), 0, (pairs, -1))

    def model_inputs(self, ids: Tensor, pixels: Inputs) -> Inputs:
        return {**super().model_inputs(ids, pixels), "mm_token_type_ids": self._token_types(ids)}

    def decoder_inputs(self, ids: Tensor, features: Tensor, footage: Footage) -> Inputs:
        first, *deeper = features.unbind(dim=1)
        positions, _ = self.model.base_model.get_rope_index(
            ids, self._token_types(ids), video_grid_thw=self._grid(footage)
        )
        return {
            **super().decoder_inputs(ids, first, footage),
            "position_ids": positions,
            "visual_pos_masks": ids == self.visual_token_id,
            "deepstack_visual_embeds": deeper,
        }

    def piece_of(self, inputs: Inputs, part: slice) -> Inputs:
        if (visual := inputs.get("visual_pos_masks")) is None:
            return super().piece_of(inputs, part)
        rows = slice(int(visual[:, : part.start].sum()), int(visual[:, : part.stop].sum()))
        return {
            **super().piece_of(inputs, part),
            "visual_pos_masks": visual[:, part],
            "deepstack_visual_embeds": [layer[rows] for layer in inputs["deepstack_visual_embeds"]],
        }

    @property
    def _token_edge(self) -> int:
        videos = self.processor.video_processor
        return int(videos.patch_size * videos.merge_size)

    @property
    def _pixel_limits(self) -> tuple[int, int]:
        """The fewest and the most pixels in a resized frame."""
        token = self._token_edge**2
        own = self.processor.video_processor.max_video_tokens * token
        return 4 * token, self.frame_size**2 if self.frame_size else own

    def _within(self, max_pixels: int, height: int, width: int) -> tuple[int, int]:
        return size_in_tokens(height, width, self._token_edge, max_pixels, self.frame_size)

    def _grid(self, footage: Footage) -> Tensor:
        """Return the patches in time, height and width that the processor would produce."""
        least, most = (self.group_size * pixels for pixels in self._pixel_limits)
        height, width = smart_resize(
            self.group_size,
            footage.height,
            footage.width,
            temporal_factor=self.group_size,
            factor=self._token_edge,
            min_pixels=least,
            max_pixels=most,
        )
        if footage.max_pixels:
            height, width = self._within(footage.max_pixels, footage.height, footage.width)
        patch = self.processor.video_processor.patch_size
        return torch.tensor([[len(footage.groups), height // patch, width // patch]])

    def _token_types(self, ids: Tensor) -> Tensor:
        types = self.processor.create_mm_token_type_ids(ids.tolist())
        return torch.tensor(types, device=ids.device)


FAMILY = Qwen3VL
