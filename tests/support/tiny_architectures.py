"""Tiny checkpoints of architectures that have no family, with their real classes.

Weights are random and chat templates are stand-ins. Each has every kind of layer that the real
model has, and any sliding window is shorter than a prompt.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import transformers as tf

from tests.support.tiny_models import (
    QWEN_TOKENS,
    QWEN_VIDEO,
    VISION,
    WIDTH,
    make_template,
    make_tokenizer,
    text_settings,
)

SQUARE = {"height": 64, "width": 64}
AREA = {"shortest_edge": 56**2, "longest_edge": 112**2}
PATCHES = {**VISION, "image_size": 64, "patch_size": 16}
SIGLIP = {**PATCHES, "model_type": "siglip_vision_model", "vision_use_head": False}
QWEN_TOWER = {
    "depth": 2,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_heads": 2,
    "out_hidden_size": WIDTH,
}
QWEN3_TOWER = {**QWEN_TOWER, "num_position_embeddings": 16}
WINDOWED_TOWER = {**QWEN_TOWER, "fullatt_block_indexes": [1]}
ROPE = {"rope_type": "default", "rope_theta": 1e4}
THREE_AXES = {"rope_parameters": {**ROPE, "mrope_section": [4, 2, 2]}}
HALF_ROTATED = {
    "rope_parameters": {**ROPE, "mrope_section": [2, 1, 1], "partial_rotary_factor": 0.5}
}
SLIDING = {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
LINEAR = {
    **HALF_ROTATED,
    "layer_types": ["linear_attention", "full_attention"],
    **{"linear_key_head_dim": 8, "linear_value_head_dim": 8},
    **{"linear_num_key_heads": 2, "linear_num_value_heads": 4},
}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 32}
QWEN_IMAGE = QWEN_VIDEO.replace("video", "image")
IMAGE_MARKS = {"boi_token": "<begin>", "eoi_token": "<end>", "image_token": "<patch>"}


def build_tiny_architecture(model_type, folder):
    """Save a checkpoint of this type in the folder, and return the folder."""
    processor, settings = ARCHITECTURES[model_type].build()
    config = tf.AutoConfig.for_model(model_type, **settings)
    tf.logging.disable_progress_bar()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = tf.AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
        for name, weight in model.named_parameters():
            if weight.ndim > 1:
                inputs = weight.shape[-1] if weight.ndim == 3 else weight[0].numel()
                weight.normal_(std=min(0.3, inputs**-0.5))
            elif name.endswith("_gate"):  # or cross-attention would be shut
                weight.fill_(1)
            elif name.endswith("A_log"):  # or linear attention would forget the frames
                weight.fill_(-4)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _text(tokenizer, **settings):
    # Some processors add a few tokens of their own.
    ids = {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    return text_settings(tokenizer, **{"vocab_size": len(tokenizer) + 48, **ids, **settings})


def _ids(tokenizer, **tokens):
    return {f"{name}_token_id": tokenizer.convert_tokens_to_ids(t) for name, t in tokens.items()}


def _qwen(processor, tower, frames_a_patch=2, **text):
    tokenizer, third = make_tokenizer(QWEN_TOKENS), processor == "Qwen3VLProcessor"
    pixels = {"size": AREA, "temporal_patch_size": frames_a_patch}
    pixels |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3} if third else {}
    made = getattr(tf, processor)(
        image_processor=tf.Qwen2VLImageProcessor(patch_size=16 if third else 14, **pixels),
        video_processor=(tf.Qwen3VLVideoProcessor if third else tf.Qwen2VLVideoProcessor)(**pixels),
        tokenizer=tokenizer,
        chat_template=make_template(QWEN_VIDEO, QWEN_IMAGE),
    )
    names = dict(zip(("vision_start", "vision_end", "image", "video"), QWEN_TOKENS, strict=True))
    parts = {"text_config": _text(tokenizer, **text), "vision_config": dict(tower)}
    return made, parts | _ids(tokenizer, **names)


def _glm(classes, **text):
    names = {}
    for kind in ("image", "video"):
        names[kind] = f"<|{kind}|>"
        names |= {f"{kind}_start": f"<|begin_of_{kind}|>", f"{kind}_end": f"<|end_of_{kind}|>"}
    tokenizer, part = make_tokenizer([*names.values()]), "<|begin_of_{0}|><|{0}|><|end_of_{0}|>"
    processor = getattr(tf, f"{classes}Processor")(
        image_processor=getattr(tf, f"{classes}ImageProcessor")(size=AREA),
        video_processor=getattr(tf, f"{classes}VideoProcessor")(size=AREA),
        tokenizer=tokenizer,
        chat_template=make_template(part.format("video"), part.format("image")),
    )
    text, tower = _text(tokenizer, **HALF_ROTATED, **text), {**QWEN_TOWER, "image_size": 56}
    return processor, {"text_config": text, "vision_config": tower, **_ids(tokenizer, **names)}


def _llava(processor, images, videos=None, **more):
    tokenizer = make_tokenizer(["<image>", "<video>"])
    crop = {"size": {"shortest_edge": 64}, "crop_size": SQUARE}
    made = getattr(tf, processor)(
        image_processor=getattr(tf, images)(**crop, **more),
        **({"video_processor": getattr(tf, videos)(**crop)} if videos else {}),
        tokenizer=tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=make_template("<video>\n", "<image>\n"),
    )
    image, video = tokenizer.convert_tokens_to_ids(["<image>", "<video>"])
    return made, {
        "text_config": _text(tokenizer, model_type="llama"),
        "vision_config": {**PATCHES, "model_type": "clip_vision_model", "num_hidden_layers": 2},
        "image_token_index": image,
        **({"video_token_index": video} if videos else {}),
        **more,
    }


def _vipllava():
    processor, settings = _llava("LlavaProcessor", "CLIPImageProcessor")
    return processor, settings | {"vision_feature_layers": [-1, -2]}


def _gemma3():
    tokenizer = make_tokenizer([], **IMAGE_MARKS)
    images, template = tf.Gemma3ImageProcessor(size=SQUARE), make_template("", "<begin>")
    return tf.Gemma3Processor(images, tokenizer, template, image_seq_length=16), {
        "text_config": _text(tokenizer, **SLIDING, query_pre_attn_scalar=16),
        "vision_config": dict(SIGLIP),
        "mm_tokens_per_image": 16,
        **{f"{name}_index": tokenizer.convert_tokens_to_ids(t) for name, t in IMAGE_MARKS.items()},
    }


def _gemma4():
    sound = {"audio_token": "<sound>", "boa_token": "<listen>", "eoa_token": "<heard>"}
    tokenizer = make_tokenizer(["<|video|>"], **IMAGE_MARKS, **sound)
    processor = tf.Gemma4Processor(
        feature_extractor=tf.Gemma4AudioFeatureExtractor(),
        image_processor=tf.Gemma4ImageProcessor(),
        video_processor=tf.Gemma4VideoProcessor(),
        tokenizer=tokenizer,
        chat_template=make_template("<|video|>", "<patch>"),
    )
    text = _text(tokenizer, sliding_window=24, layer_types=2 * SLIDING["layer_types"])
    text |= {"num_hidden_layers": 4, "num_kv_shared_layers": 2, "global_head_dim": 16}
    text |= {"vocab_size_per_layer_input": text["vocab_size"], "hidden_size_per_layer_input": 8}
    text |= {"use_bidirectional_attention": "vision", "final_logit_softcapping": 3.0}
    ids = _ids(
        tokenizer, boi="<begin>", eoi="<end>", image="<patch>", video="<|video|>", audio="<sound>"
    )
    tower = {**VISION, "num_key_value_heads": 2, "head_dim": 16}
    return processor, {"text_config": text, "vision_config": tower, **ids}


def _idefics(version):
    marks = ["<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>"]
    tokenizer, edge = make_tokenizer(marks), {"longest_edge": 64}
    if version == 3:  # which would cut a frame into tiles, as the real one does
        images, more = (
            tf.Idefics3ImageProcessor(size={"longest_edge": 256}, max_image_size=edge),
            {},
        )
    else:
        images = tf.Idefics2ImageProcessor(size={**edge, "shortest_edge": 32})
        heads = {"resampler_n_heads": 2, "resampler_head_dim": 16, "num_key_value_heads": 2}
        sizes = {"hidden_size": WIDTH, "resampler_n_latents": 4, "resampler_depth": 1}
        more = {"perceiver_config": heads | sizes}
    processor = getattr(tf, f"Idefics{version}Processor")(
        images, tokenizer, image_seq_len=4, chat_template=make_template("", "<image>")
    )
    parts = {"text_config": _text(tokenizer, model_type="llama"), "vision_config": dict(PATCHES)}
    return processor, parts | more | _ids(tokenizer, image="<image>", pad=tokenizer.pad_token)


def _lfm2():
    tokenizer = make_tokenizer(["<image>", "<|image_start|>", "<|image_end|>", "<|img_thumbnail|>"])
    images = tf.Lfm2VlImageProcessor(min_image_tokens=4, max_image_tokens=16, tile_size=64)
    return tf.Lfm2VlProcessor(images, tokenizer, chat_template=make_template("", "<image>")), {
        "text_config": _text(tokenizer, layer_types=["conv", "full_attention"]),
        "vision_config": dict(VISION),
        "projector_hidden_size": 32,
        **_ids(tokenizer, image="<image>"),
    }


def _mistral3():
    tokenizer = make_tokenizer(["[IMG]", "[IMG_BREAK]", "[IMG_END]"])
    images = tf.PixtralImageProcessor(size={"longest_edge": 112}, patch_size=14)
    processor = tf.PixtralProcessor(
        images, tokenizer, 14, spatial_merge_size=2, chat_template=make_template("", "[IMG]")
    )
    tower = {**VISION, "model_type": "pixtral", "image_size": 112, "patch_size": 14, "head_dim": 16}
    return processor, {
        "text_config": _text(tokenizer, model_type="mistral", sliding_window=None),
        "vision_config": tower,
        "image_token_index": tokenizer.convert_tokens_to_ids("[IMG]"),
    }


def _mllama():
    tokenizer = make_tokenizer(["<|image|>", "<|python_tag|>"])
    tokenizer.bos_token = "<|im_start|>"
    images = tf.MllamaImageProcessor(size={"height": 56, "width": 56})
    tower = {"hidden_size": 32, "intermediate_size": 64, "attention_heads": 2, "image_size": 56}
    tower |= {"num_hidden_layers": 2, "num_global_layers": 1, "intermediate_layers_indices": [0]}
    layers = {"num_hidden_layers": 3, "cross_attention_layers": [1]}
    return tf.MllamaProcessor(images, tokenizer, make_template("", "<|image|>")), {
        "text_config": _text(tokenizer, **layers, bos_token_id=tokenizer.bos_token_id),
        "vision_config": tower | {"vision_output_dim": 64},
        "image_token_index": tokenizer.convert_tokens_to_ids("<|image|>"),
    }


def _llama4():
    names = ("image", "image_start", "image_end", "patch", "tile_x_separator", "tile_y_separator")
    tokenizer = make_tokenizer([f"<|{name}|>" for name in names])
    images = tf.Llama4ImageProcessor(size={"height": 56, "width": 56}, max_patches=1)
    text = {"intermediate_size_mlp": 64, "num_local_experts": 2, "no_rope_layer_interval": 2}
    widths = dict.fromkeys(("vision_output_dim", "projector_input_dim", "projector_output_dim"), 32)
    return tf.Llama4Processor(images, tokenizer, chat_template=make_template("", "<|image|>")), {
        "text_config": _text(tokenizer, **text, attention_chunk_size=32),
        "vision_config": {**VISION, **widths, "intermediate_size": 128, "image_size": 56},
        "image_token_index": tokenizer.convert_tokens_to_ids("<|patch|>"),
    }


def _video_llama_3():
    tokenizer = make_tokenizer(QWEN_TOKENS)
    processor = tf.VideoLlama3Processor(
        image_processor=tf.VideoLlama3ImageProcessor(),
        video_processor=tf.VideoLlama3VideoProcessor(),
        tokenizer=tokenizer,
        chat_template=make_template("<|video_pad|>\n", "<|image_pad|>"),
    )
    return processor, {
        "text_config": _text(tokenizer, model_type="qwen2"),
        "vision_config": {**VISION, "patch_size": 14},
        **_ids(tokenizer, image="<|image_pad|>", video="<|video_pad|>"),
    }


def _molmo2():
    names = {"image_start": "<im_start>", "image_end": "<im_end>"}
    names |= {"frame_start": "<frame_start>", "frame_end": "<frame_end>"}
    names |= {"low_res_image_start": "<low_res_im_start>"}
    others = ["<im_col>", "<im_low>", "<im_patch>", "<|image|>", "<|video|>"]
    tokenizer = make_tokenizer([*names.values(), *others])
    processor = tf.Molmo2Processor(
        image_processor=tf.Molmo2ImageProcessor(),
        video_processor=tf.Molmo2VideoProcessor(),
        tokenizer=tokenizer,
        chat_template=make_template("<|video|>", "<|image|>"),
    )
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    layer = {"hidden_size": 32, "intermediate_size": 64, **heads}
    return processor, {
        "text_config": _text(tokenizer),
        "vision_config": {**layer, "num_hidden_layers": 1},
        "adapter_config": {**layer, "vision_feature_layer": [0], "text_hidden_size": WIDTH},
        "image_patch_id": tokenizer.convert_tokens_to_ids("<im_patch>"),
        **_ids(tokenizer, **names),
    }


def _minicpm():
    ends = (f"{part}_{end}" for part in ("image", "image_id", "slice") for end in ("start", "end"))
    tokenizer = make_tokenizer([], **{f"{n}_token": f"<{n}>" for n in ("image", "video", *ends)})
    processor = tf.MiniCPMV4_6Processor(
        image_processor=tf.MiniCPMV4_6ImageProcessor(),
        video_processor=tf.MiniCPMV4_6VideoProcessor(scale_resolution=112),
        tokenizer=tokenizer,
        chat_template=make_template("<video>", "<image>"),
    )
    merging = {"patch_size": 14, "insert_layer_id": 0}
    return processor, {
        "text_config": _text(tokenizer, model_type="qwen3_5_text", **LINEAR),
        "vision_config": {**VISION, **merging, "num_hidden_layers": 2},
        **merging,
        **_ids(tokenizer, image="<image>", video="<video>"),
    }


def _cohere():
    tokenizer = make_tokenizer([], **IMAGE_MARKS, img_line_break_token="<break>")
    images = tf.Cohere2VisionImageProcessor(size=SQUARE, patch_size=2)
    template = make_template("", "<patch>")
    return tf.Cohere2VisionProcessor(images, tokenizer, chat_template=template), {
        "text_config": _text(tokenizer, **SLIDING),
        "vision_config": dict(SIGLIP),
        "alignment_intermediate_size": 64,
        **_ids(tokenizer, image="<patch>"),
    }


@dataclass(frozen=True)
class Architecture:
    """A row of the manual's table, and what returns a tiny processor and config for it."""

    title: str
    frames_as: str
    build: Callable


def _as(frames_as, title, build, *arguments, **settings):
    return Architecture(title, frames_as, partial(build, *arguments, **settings))


_video, _images = partial(_as, "video"), partial(_as, "images")
_QWEN2_TOWER = {"depth": 1, "embed_dim": 32, "hidden_size": WIDTH, "num_heads": 2}
_DEEPSTACK = {**QWEN3_TOWER, "deepstack_visual_indexes": [0]}
_QWEN_EXPERTS = {**EXPERTS, "num_experts": 4}
_SPARSE = LINEAR | {"layer_types": ["linear_attention", "indexed_attention"], "hc_lowrank": 8}
_SPARSE |= {"indexer_n_heads": 16, "indexer_head_dim": 16, "indexer_budget": 32}
_QWEN3, _EXAONE, _NEXT = "Qwen3VLProcessor", "Exaone4_5_Processor", "LlavaNextImageProcessor"

ARCHITECTURES = {
    "cohere2_vision": _images("Command A Vision", _cohere),
    "exaone4_5": _video(
        "EXAONE 4.5",
        *(_qwen, _EXAONE, {**WINDOWED_TOWER, "num_key_value_heads": 2}),
        **SLIDING | {"model_type": "exaone4"},
    ),
    "gemma3": _images("Gemma 3", _gemma3),
    "gemma4": _video("Gemma 4", _gemma4),
    "glm46v": _video("GLM-4.6V", _glm, "Glm46V"),
    "glm4v": _video("GLM-4V", _glm, "Glm4v"),
    "glm4v_moe": _video("GLM-4.5V", _glm, "Glm4v", **EXPERTS, n_routed_experts=4),
    "idefics2": _images("Idefics2", _idefics, 2),
    "idefics3": _images("Idefics3, SmolVLM", _idefics, 3),
    "lfm2_vl": _images("LFM2-VL", _lfm2),
    "llama4": _images("Llama 4", _llama4),
    "llava": _images("LLaVA", _llava, "LlavaProcessor", "CLIPImageProcessor"),
    "llava_next": _images(
        "LLaVA-NeXT", _llava, "LlavaNextProcessor", _NEXT, image_grid_pinpoints=[[64, 128]]
    ),
    "llava_next_video": _video(
        "LLaVA-NeXT-Video", _llava, "LlavaNextVideoProcessor", _NEXT, "LlavaNextVideoVideoProcessor"
    ),
    "llava_onevision1_5": _video("LLaVA-OneVision-1.5", _qwen, _EXAONE, QWEN_TOWER, 1),
    "minicpmv4_6": _video("MiniCPM-V 4.6", _minicpm),
    "mistral3": _images("Mistral 3", _mistral3),
    "mllama": _images("Llama 3.2 Vision", _mllama),
    "molmo2": _video("Molmo 2", _molmo2),
    "qwen2_5_vl": _video("Qwen2.5-VL", _qwen, "Qwen2_5_VLProcessor", WINDOWED_TOWER, **THREE_AXES),
    "qwen2_vl": _video("Qwen2-VL", _qwen, "Qwen2VLProcessor", _QWEN2_TOWER, **THREE_AXES),
    "qwen3_5": _video("Qwen3.5", _qwen, _QWEN3, QWEN3_TOWER, **LINEAR),
    "qwen3_5_moe": _video("Qwen3.5-MoE", _qwen, _QWEN3, QWEN3_TOWER, **LINEAR, **_QWEN_EXPERTS),
    "qwen3_vl_moe": _video(
        "Qwen3-VL-MoE", _qwen, _QWEN3, _DEEPSTACK, **THREE_AXES, **_QWEN_EXPERTS
    ),
    "qwen4": _video("Qwen4", _qwen, _QWEN3, QWEN3_TOWER, **_SPARSE),
    "video_llama_3": _video("VideoLLaMA 3", _video_llama_3),
    "video_llava": _video(
        "Video-LLaVA",
        *(_llava, "VideoLlavaProcessor", "VideoLlavaImageProcessor", "VideoLlavaVideoProcessor"),
    ),
    "vipllava": _images("ViP-LLaVA", _vipllava),
}


def table():
    """The rows of the manual's table of these architectures."""
    rows = ["| Frames go as | Architectures (`model_type`) |", "|---|---|"]
    for kind in ("video", "images"):
        names = (f"{a.title} (`{n}`)" for n, a in ARCHITECTURES.items() if a.frames_as == kind)
        rows.append(f"| {kind.capitalize()} | {', '.join(sorted(names, key=str.lower))} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(table())
