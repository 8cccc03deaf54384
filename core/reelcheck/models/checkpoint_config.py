"""What a checkpoint's config.json says about its weights. This module does not import torch."""

from collections.abc import Mapping
from typing import Any

Config = Mapping[str, Any]

# transformers would run these with unpinned kernels from the Hub, so they are dequantised instead.
WIDENED_ON_LOAD = ("fp8", "mxfp8", "mxfp4")


def language_part(config: Config) -> Config:
    """Return the settings of the language model, which some checkpoints keep at the top level."""
    nested = config.get("text_config")
    return {**config, **nested} if isinstance(nested, dict) else config


def quantisation_of(config: Config) -> str | None:
    """Return the method by which the weights are quantised, or None if they are not."""
    settings = config.get("quantization_config") or language_part(config).get("quantization_config")
    if not isinstance(settings, dict) or not settings:
        return None
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    return str(settings.get("quant_method", "an unnamed method")).lower()
