"""The interface between the scoring paths and an architecture. `families/` has the subclasses."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor

from reelcheck.errors import ModelError
from reelcheck.models.footage import Footage
from reelcheck.models.loaded import Inputs as Inputs
from reelcheck.models.loaded import LoadedModel, options_of
from reelcheck.video.fitting import Fitting
from reelcheck.video.resample import Filter

# The limit for vision towers that take any frame size. It only catches typing mistakes.
LARGEST_FRAME = 4096
_COLOUR_OPTIONS = {
    *("do_normalize", "image_mean", "image_std", "do_rescale", "rescale_factor", "resample")
}


@dataclass(frozen=True)
class Family(LoadedModel, ABC):
    """A model whose frames can be encoded apart from a prompt, and so once for all views."""

    # The parts of `model.base_model` that run in bfloat16 at mixed precision.
    vision_modules: ClassVar[tuple[str, ...]]
    # The config's name for the token whose embedding a visual feature replaces.
    visual_token_setting: ClassVar[str] = "image_token_id"
    # The default cue, for a model that does not begin its reply with the letter.
    answer_cue: ClassVar[str] = ""
    # The processor refuses frames whose long side is more than this many times the short one.
    max_aspect_ratio: ClassVar[float] = math.inf
    # Whether a frame's tokens follow its area, so that `preprocess` keeps to `max_pixels`.
    keeps_pixel_budget: ClassVar[bool] = False

    def __post_init__(self) -> None:
        # `frame_size` sets the size, from which `video_text` counts the tokens.
        self.require_options_among(options_of(self.resizer) & _COLOUR_OPTIONS)
        sizes = self.frame_sizes
        if self.frame_size is not None and self.frame_size not in sizes:
            allowed = f"a multiple of {sizes.step} from {sizes[0]} to {sizes[-1]}"
            raise ModelError(
                f"frame size {self.frame_size} is not supported: "
                f"it must be {allowed if len(sizes) > 1 else sizes[0]}"
            )

    @staticmethod
    def load_processor(source: str, **options: Any) -> Any:
        """Load the checkpoint's tokenizer, chat template and video processor."""
        return AutoProcessor.from_pretrained(source, **options)

    @staticmethod
    def model_loader(settings: dict[str, Any]) -> Any:
        """Return the auto class that loads a checkpoint with this `config.json`."""
        return AutoModelForImageTextToText

    @property
    @abstractmethod
    def frame_sizes(self) -> range:
        """The values that `frame_size` may take."""

    @property
    def resizer(self) -> Any:
        """The image or video processor that `preprocess` uses."""
        return self.processor.video_processor

    @property
    def group_size(self) -> int:
        """How many consecutive frames the vision tower encodes as one."""
        return 1

    @property
    def visual_token_id(self) -> int:
        """The token whose embedding a visual feature replaces."""
        return int(getattr(self.model.config, self.visual_token_setting))

    @abstractmethod
    def video_text(self, footage: Footage) -> str:
        """Return the text that stands for a video: time labels and a token for each feature."""

    @abstractmethod
    def preprocess(
        self, frames: Tensor, max_pixels: int | None = None, *, is_fitted: bool = False
    ) -> Inputs:
        """Return the pixel arguments for uint8 frames of shape (frames, 3, height, width).

        With `is_fitted`, they have been resized by this family's `fitting` already.
        """

    @abstractmethod
    def fitting(self, filter_: Filter) -> Fitting:
        """Return how `preprocess` resizes a frame, so that the decoders can do it."""

    @abstractmethod
    def encode(self, pixels: Inputs) -> Tensor:
        """Return visual features of shape (groups, tokens, ...). Groups must be independent."""

    def insert_video(self, chat: str, footage: Footage) -> str:
        """Return the rendered chat with its video placeholder replaced by `video_text`."""
        texts, _ = self.processor.get_text_with_replacements(
            [chat], videos_replacements=[self.video_text(footage)]
        )
        return str(texts[0])

    def model_inputs(self, ids: Tensor, pixels: Inputs) -> Inputs:
        """Return the arguments of an ordinary forward pass."""
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids), **pixels}

    def decoder_inputs(self, ids: Tensor, features: Tensor, footage: Footage) -> Inputs:
        """Return the language model's arguments, given visual features of shape (tokens, ...)."""
        inputs = self.text_inputs(ids)
        embeddings = inputs["inputs_embeds"]
        # In a model that is spread over cards, each of these may be on another.
        embeddings[ids.to(embeddings.device) == self.visual_token_id] = features.to(embeddings)
        return inputs

    def text_inputs(self, ids: Tensor) -> Inputs:
        """Return the language model's arguments for a prompt without frames."""
        embeddings = self.model.get_input_embeddings()(ids)
        positions = torch.arange(ids.shape[1], device=ids.device)
        return {"inputs_embeds": embeddings, "position_ids": positions[None]}

    def piece_of(self, inputs: Inputs, part: slice) -> Inputs:
        """Return the part of `decoder_inputs` or `text_inputs` that belongs to these tokens."""
        embeddings, positions = inputs["inputs_embeds"], inputs["position_ids"]
        return {"inputs_embeds": embeddings[:, part], "position_ids": positions[..., part]}

    def process_video(self, frames: Tensor, **defaults: Any) -> Inputs:
        """Run the video processor on exactly these frames, with no sampling of its own."""
        fixed = {"do_sample_frames": False, "input_data_format": "channels_first"}
        options = {**defaults, **self.processor_options, **fixed}
        return dict(self.resizer([frames], return_tensors="pt", **options))
