"""Which checkpoints can be scored, judged by their `config.json`. This module imports no torch."""

from collections.abc import Mapping
from typing import Any

from reelcheck.models.families import supported_model_types
from reelcheck.models.types import CUE_VERSION, FAMILY_VERSIONS, GENERIC_VERSION

# The types that `AutoModelForImageTextToText` loads. Asking transformers would import torch, so a
# test keeps this list equal to its own.
_LISTED = """
apertus1p5 aria aya_vision blip blip-2 chameleon cohere2_vision cohere_compass cosmos3_edge
cosmos3_omni deepseek_ocr2 deepseek_vl deepseek_vl_hybrid diffusion_gemma dots3_note emu3
ernie4_5_vl_moe evolla exaone4_5 fast_vlm florence2 fuyu gemma3 gemma3n gemma4 gemma4_unified git
glm46v glm4v glm4v_moe glm5_next glm_ocr glmga got_ocr2 granite4_vision granite_docling hunyuan_vl
hy_v4_vl hyperclovax_vision_v2 idefics idefics2 idefics3 inkling2 inkling2_loop inkling_mm_model
instructblip instructblipvideo internvl janus kimi_k25 kosmos-2 kosmos-2.5 lfm2_vl lfm3_vl
lighton_ocr llama4 llava llava_next llava_next_video llava_onevision llava_onevision1_5
minicpm_ocr minicpmv4_6 minicpmv4_7 minimax_m3_vl mistral3 mistral4 mistral_large4 mllama molmo2
molmo3 muse_glimmer muse_spark nemotron_h_omni ovis2 ovis2_5 paddleocr_vl paligemma perception_lm
pi0 pi05 pix2struct pp_chart2table pp_formulanet qianfan_ocr qwen2_5_omni_thinker qwen2_5_vl
qwen2_vl qwen3_5 qwen3_5_moe qwen3_omni_moe_thinker qwen3_vl qwen3_vl_moe qwen4 qwen4_exp
qwen4_moe shieldgemma2 smolvlm step3p7 t5gemma2 udop unlimited_ocr video_llama_3 video_llava
vipllava vision-encoder-decoder
"""
IMAGE_TEXT_TYPES = frozenset(_LISTED.split())


def why_not_scorable(config: Mapping[str, Any]) -> str | None:
    """Return what a model with this config is, if that rules it out, and otherwise None."""
    model_type = str(config["model_type"])
    remote = "AutoModelForImageTextToText" in (config.get("auto_map") or ())
    if not (remote or model_type in IMAGE_TEXT_TYPES | supported_model_types()):
        return (
            f"is of type {model_type}, which transformers does not load as a model of images and "
            "text (AutoModelForImageTextToText); use a vision-language model in the transformers "
            "layout, or run it in a server and use provider openai"
        )
    if config.get("is_encoder_decoder"):
        return f"is an encoder-decoder model ({model_type}); only chat models can be scored"
    return None


def scoring_versions(model_type: str | None, cue: str | None) -> dict[str, int]:
    """Return the versions of the code that scores this type of model, beyond `SCORER_VERSION`."""
    if model_type is None or model_type in supported_model_types():
        return {name: number for name, number in FAMILY_VERSIONS.items() if name == model_type}
    return {"generic": GENERIC_VERSION} | ({"cue": CUE_VERSION} if cue is None else {})
