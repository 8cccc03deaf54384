"""The paper's three models with random weights, built with no network."""

from pathlib import Path
from typing import Any

import torch

from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import Precision, Scorer, ScorerConfig
from tests.support.tiny_models import Size, build_model


def decoder(layers: int, heads: int, shared_heads: int, inner: int) -> dict[str, int]:
    return {
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": shared_heads,
        "head_dim": 128,
        "hidden_size": 128 * heads,
        "intermediate_size": inner,
        "vocab_size": 151_936,
        "max_position_embeddings": 40_960,
    }


QWEN3_8B, QWEN3_14B = decoder(36, 32, 8, 12_288), decoder(40, 40, 8, 17_408)
VIT_LARGE = {
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "patch_size": 14,
}
QWEN_TOWER = {
    "depth": 27,
    "num_heads": 16,
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_position_embeddings": 2304,
    "deepstack_visual_indexes": [8, 16, 24],
}
FULL = {
    "qwen3_vl": Size(QWEN3_8B, QWEN_TOWER, frame_tokens=768),
    "internvl": Size(QWEN3_14B, VIT_LARGE | {"image_size": 448}, frame_tokens=256),
    "llava_onevision2": Size(QWEN3_8B, VIT_LARGE | {"spatial_merge_size": 3}, frame_tokens=512),
}
# The same tokens for each frame, through few and narrow layers.
_SMALL_DECODER = decoder(2, 4, 1, 1536) | {"vocab_size": 1024}
SMALL = {
    "qwen3_vl": Size(_SMALL_DECODER, {}, 768),
    "internvl": Size(_SMALL_DECODER, {"patch_size": 14, "image_size": 448}, 256),
    "llava_onevision2": Size(_SMALL_DECODER, {"patch_size": 14, "spatial_merge_size": 3}, 512),
}


def build_on(device: str, model_type: str, size: Size, folder: Path) -> Any:
    """Build a model directly on the device, since the host may have no room for its weights."""
    torch.set_default_dtype(torch.bfloat16)
    try:
        with torch.device(device):
            return build_model(model_type, folder, size)
    finally:
        torch.set_default_dtype(torch.float32)


def load_random(
    model_type: str, size: Size, device: str, precision: Precision, folder: Path
) -> Scorer:
    """Save a model in the folder, and load it from there as a run does."""
    build_on(device, model_type, size, folder).save_pretrained(folder)
    torch.cuda.empty_cache()
    remote = model_type == "llava_onevision2"
    return load_scorer(ScorerConfig(str(folder), None, precision, trust_remote_code=remote), device)
