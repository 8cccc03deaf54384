"""What a checkpoint's config.json says about its weights. This module does not import torch."""

from collections.abc import Mapping
from typing import Any

Config = Mapping[str, Any]

# These are dequantised on loading. transformers would run the first three with unpinned kernels
# from the Hub, and would dequantise the last in its first pass, after the layers were placed.
WIDENED_ON_LOAD = ("fp8", "mxfp8", "mxfp4", "compressed-tensors")


def language_part(config: Config) -> Config:
    """Return the settings of the language model, which some checkpoints keep at the top level."""
    nested = config.get("text_config")
    return {**config, **nested} if isinstance(nested, dict) else config


def quantisation_of(config: Config) -> str | None:
    """Return the method by which the weights are quantised, or None if they are not."""
    if not (settings := _quantisation_settings(config)):
        return None
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    return str(settings.get("quant_method", "an unnamed method")).lower()


def widened_bits(config: Config) -> int | None:
    """Return the bits in which a weight is stored, if it is dequantised on loading."""
    if (method := quantisation_of(config)) not in WIDENED_ON_LOAD:
        return None
    groups = _quantisation_settings(config).get("config_groups") or {}
    schemes = [group.get("weights") or {} for group in groups.values() if isinstance(group, dict)]
    usual = 4 if method == "mxfp4" else 8
    return min((int(scheme.get("num_bits", usual)) for scheme in schemes), default=usual)


def _quantisation_settings(config: Config) -> Config:
    settings = config.get("quantization_config") or language_part(config).get("quantization_config")
    return settings if isinstance(settings, dict) else {}
