"""A model in memory, with its processor and the settings that shape its input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torchvision.transforms import InterpolationMode
from transformers.image_utils import PILImageResampling

from reelcheck.errors import ModelError

Inputs = dict[str, Any]

# Reelcheck chooses the frames, and reads what the processor returns.
_FIXED_OPTIONS = {
    *("do_sample_frames", "fps", "num_frames", "max_frames", "min_frames", "video_metadata"),
    *("device", "return_tensors", "return_metadata", "data_format", "input_data_format"),
}


@dataclass(frozen=True)
class LoadedModel:
    """Any chat model with its processor. A subclass of `Family` knows more, and so runs faster."""

    model: Any
    processor: Any
    frame_size: int | None  # None means the model's default
    cue: str = ""  # the start of the reply, after which the model writes its letter
    processor_options: Mapping[str, Any] = field(default_factory=dict)
    template_options: Mapping[str, Any] = field(default_factory=dict)
    generates: bool = False

    @property
    def context(self) -> int | None:
        """The most tokens that a prompt may have, if the model states a limit."""
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None)

    def resizing_device(self, resizer: Any) -> Any:
        """Return where an image or video processor should work: on the model's device if it can."""
        filter_ = self.processor_options.get("resample", getattr(resizer, "resample", None))
        # A GPU has no Lanczos filter, and transformers would use another.
        lanczos = filter_ in (PILImageResampling.LANCZOS, InterpolationMode.LANCZOS)
        return "cpu" if lanczos else self.model.device

    def require_options_among(self, known: set[str]) -> None:
        """Refuse a processor option that transformers would ignore, or that Reelcheck sets."""
        if unknown := sorted(set(self.processor_options) - (known := known - _FIXED_OPTIONS)):
            raise ModelError(
                f"processorOptions cannot set {unknown[0]} for this model; "
                f"it can set {', '.join(sorted(known))}"
            )


def options_of(resizer: Any) -> set[str]:
    """Return the names of the options that an image or video processor takes."""
    return set(resizer.valid_kwargs.__annotations__)
