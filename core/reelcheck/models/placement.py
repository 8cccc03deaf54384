"""Placing a model's weights on one GPU or several, and what to say when the cards do not suit."""

from typing import Any

import torch
from transformers import (
    CompressedTensorsConfig,
    FineGrainedFP8Config,
    PreTrainedConfig,
)
from transformers.utils.import_utils import is_accelerate_available
from transformers.utils.quantization_config import Mxfp4Config

from reelcheck.errors import ModelError
from reelcheck.models.checkpoint_config import WIDENED_ON_LOAD, Config, quantisation_of
from reelcheck.models.types import FIRST_WITH_BFLOAT16, ScorerConfig

TOO_LARGE = (
    "its weights do not fit in the GPU memory that it was given. Raise workers.gpus to spread it "
    "over more cards, or use a quantised checkpoint; `reelcheck plan` estimates what it needs"
)


def placement_options(
    config: ScorerConfig, settings: Config, device: torch.device
) -> dict[str, Any]:
    """Return the arguments of `from_pretrained` that decide where and how the weights are held."""
    options: dict[str, Any] = {}
    if (method := quantisation_of(settings)) in WIDENED_ON_LOAD:
        kinds = {"mxfp4": Mxfp4Config, "compressed-tensors": CompressedTensorsConfig}
        kind = kinds.get(str(method), FineGrainedFP8Config)
        options["quantization_config"] = kind(dequantize=True)
    if device.type == "cuda" and config.gpus > 1:
        if (found := torch.cuda.device_count()) < config.gpus:
            raise ModelError(f"it is to be spread over {config.gpus} GPUs, but {found} are visible")
        # Only cards are listed, so that no layer is left on the CPU and made to crawl.
        free = {card: torch.cuda.mem_get_info(card)[0] for card in range(config.gpus)}
        return options | {"device_map": "balanced", "max_memory": free}
    # Straight to the device where possible, as the host may have less memory than the card.
    if is_accelerate_available() and (device.type != "cpu" or method):
        options["device_map"] = device
    return options


def cast_unquantised(model: Any, dtype: torch.dtype) -> None:
    """Convert the weights that bitsandbytes' loader leaves in the checkpoint's own precision."""
    kept = {*(model._keep_in_fp32_modules or ()), *(model._keep_in_fp32_modules_strict or ())}
    for name, weight in model.named_parameters():
        is_plain = type(weight) is torch.nn.Parameter and weight.is_floating_point()
        if is_plain and not any(part in name for part in kept):
            weight.data = weight.data.to(dtype)


def require_on_cards(model: torch.nn.Module) -> None:
    """Refuse a model of which accelerate has left a part on the disk, for lack of room."""
    if "disk" in getattr(model, "hf_device_map", {}).values():
        raise ModelError(TOO_LARGE)


def placement_warnings(config: ScorerConfig, device: torch.device) -> list[str]:
    """Return what a reader should know about the number formats that the model really ran in."""
    warnings = []
    settings, _ = PreTrainedConfig.get_config_dict(config.source, revision=config.revision)
    if (method := quantisation_of(settings)) in WIDENED_ON_LOAD:
        warnings.append(
            f"Its {method} weights were converted to {config.precision} on loading, so its answers "
            f"can differ slightly from those of a server that computes in {method}."
        )
    if config.precision in ("bfloat16", "mixed") and _lacks_bfloat16(device):
        warnings.append(
            f"The {torch.cuda.get_device_name(device)} only emulates bfloat16, which is slow. "
            "`precision: float16` is faster there."
        )
    return warnings


def _lacks_bfloat16(device: torch.device) -> bool:
    on_nvidia = device.type == "cuda" and not torch.version.hip
    return on_nvidia and torch.cuda.get_device_capability(device)[0] < FIRST_WITH_BFLOAT16
