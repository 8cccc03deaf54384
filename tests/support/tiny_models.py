"""Tiny checkpoints with random weights, built offline from each family's real classes.

Their answers depend on the frames and the prompt, and most of their probability falls on the
letters A to D. `llava_onevision2` is remote code and loads only with `trust_remote_code`: a
stand-in, or the authors' own files when REELCHECK_ONEVISION2_CODE names the folder holding them.
"""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers.dynamic_module_utils import get_class_from_dynamic_module

ONEVISION2_CODE = os.environ.get("REELCHECK_ONEVISION2_CODE")
WIDTH = 64
VISION = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
CHAT_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_VIDEO = "<|vision_start|><|video_pad|><|vision_end|>"


@dataclass(frozen=True)
class Size:
    """Overrides of a tiny model's sizes, for the three families that are also built in full."""

    text: dict = field(default_factory=dict)
    tower: dict = field(default_factory=dict)
    frame_tokens: int = 16

    @property
    def width(self):
        return self.text.get("hidden_size", WIDTH)


def build_tiny_model(model_type: str, folder: Path, seed: int = 0) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tf.logging.disable_progress_bar()
    build_model(model_type, folder, Size(), seed).save_pretrained(folder)
    return folder


def build_model(model_type: str, folder: Path, size: Size, seed: int = 0):
    """Return a model with random weights, and save only its processor in the folder."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        model, tokenizer = BUILDERS[model_type](folder, size)
        torch.manual_seed(seed)
        _draw_weights(model)
        _favour_letters(model, tokenizer)
    return model


def build_tiny_adapter(base: Path, folder: Path, seed: int = 0, **settings) -> Path:
    """Save a random LoRA adapter, by default on all of the vision tower and the decoder."""
    from peft import LoraConfig, get_peft_model

    remote = "auto_map" in (base / "config.json").read_text()
    loader = tf.AutoModelForCausalLM if remote else tf.AutoModelForImageTextToText
    model = loader.from_pretrained(str(base), trust_remote_code=remote)
    config = LoraConfig(**{"r": 2, "lora_alpha": 4, "target_modules": "all-linear"} | settings)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        adapted = get_peft_model(model, config)
        for weight in (weight for weight in adapted.parameters() if weight.requires_grad):
            weight.add_(torch.randn_like(weight), alpha=0.05)
    adapted.save_pretrained(folder)
    return folder


def _draw_weights(model):
    """Draw larger weights than the default ones, with which every input gives the same answer."""
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            weight.normal_(std=weight[0].numel() ** -0.5)
        elif name.endswith("bias"):
            weight.zero_()
        elif not name.endswith("weight"):
            weight.normal_()
    model.get_input_embeddings().weight.normal_(std=0.3)


def _favour_letters(model, tokenizer):
    """Keep one channel positive from the embedding to the head, where it acts as a bias."""
    model.get_input_embeddings().weight[:, 0] = 1
    for layer in model.get_decoder().layers:
        layer.self_attn.o_proj.weight[0] = 0
        layer.mlp.down_proj.weight[0] = 0
    head = model.get_output_embeddings().weight
    head[:, 0] = 0
    for rank, letter in enumerate(ascii_uppercase):
        for spelling in (letter, f" {letter}"):
            head[tokenizer.encode(spelling), 0] = 8 if rank < 4 else 6 if rank < 8 else 4


def make_tokenizer(control_tokens, **named_tokens):
    # "\n\n" and ".\n" merge across the joins of a prompt, as in real vocabularies.
    merges = [*(("Ġ", letter) for letter in ascii_uppercase), ("Ċ", "Ċ"), ("Ċ", "Q"), (".", "Ċ")]
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in merges]
    backend = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens([*CHAT_TOKENS, *control_tokens, *named_tokens.values()])
    backend.add_tokens(["<think>"])  # a control token that is not marked special, as in Qwen3
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<|endoftext|>",
        eos_token="<|im_end|>",
        extra_special_tokens=named_tokens,
    )


def make_template(video, image=""):
    parts = {"video": video, "image": image}
    return (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n"
        "{% for part in message.content %}"
        "{{ part.text if part.type == 'text' else " + repr(parts) + "[part.type] }}"
        "{% endfor %}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


def text_settings(tokenizer, **settings):
    return {
        "vocab_size": len(tokenizer),
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": False,
        "pad_token_id": None,
        **settings,
    }


def _smolvlm(folder, _size):
    tokens = ["<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>"]
    tokenizer = make_tokenizer(tokens)
    size = {"size": {"longest_edge": 128}, "max_image_size": {"longest_edge": 128}}
    tf.SmolVLMProcessor(
        tf.SmolVLMImageProcessor(**size),
        tokenizer,
        tf.SmolVLMVideoProcessor(num_frames=64, fps=1, **size),
        image_seq_len=16,
        chat_template=make_template("<video>"),
    ).save_pretrained(folder)
    config = tf.SmolVLMConfig(
        text_config=text_settings(tokenizer, model_type="llama"),
        vision_config={**VISION, "image_size": 128, "patch_size": 16},
        scale_factor=2,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
        tie_word_embeddings=False,
    )
    return tf.SmolVLMForConditionalGeneration(config), tokenizer


def _qwen3_vl(folder, size):
    tokenizer = make_tokenizer(QWEN_TOKENS)
    tf.Qwen3VLProcessor(
        tf.Qwen2VLImageProcessor(patch_size=16),
        tokenizer,
        tf.Qwen3VLVideoProcessor(max_video_tokens=size.frame_tokens),
        chat_template=make_template(QWEN_VIDEO),
    ).save_pretrained(folder)
    start, end, image, video = tokenizer.convert_tokens_to_ids(QWEN_TOKENS)
    sections = [24, 20, 20] if size.text.get("head_dim") == 128 else [4, 2, 2]
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": sections}
    config = tf.Qwen3VLConfig(
        text_config=text_settings(tokenizer, rope_parameters=rope, **size.text),
        vision_config={
            "depth": 2,
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_heads": 2,
            "out_hidden_size": size.width,
            "num_position_embeddings": 16,
            "deepstack_visual_indexes": [0],
            **size.tower,
        },
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
    )
    return tf.Qwen3VLForConditionalGeneration(config), tokenizer


def _internvl(folder, size):
    tokenizer = make_tokenizer(
        [],
        start_image_token="<img>",
        end_image_token="</img>",
        context_image_token="<IMG_CONTEXT>",
        video_token="<video>",
    )
    tf.InternVLProcessor(
        tf.GotOcr2ImageProcessor(**IMAGENET),
        tokenizer,
        tf.InternVLVideoProcessor(),
        image_seq_length=size.frame_tokens,
        chat_template=make_template("<video>\n"),
    ).save_pretrained(folder)
    config = tf.InternVLConfig(
        text_config=text_settings(tokenizer, model_type="qwen3", **size.text),
        vision_config={**VISION, "image_size": 128, "patch_size": 16, **size.tower},
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=size.frame_tokens,
        tie_word_embeddings=False,
    )
    return tf.InternVLForConditionalGeneration(config), tokenizer


def _llava_onevision(folder, _size):
    tokenizer = make_tokenizer(["<image>", "<video>"])
    size = {"height": 64, "width": 64}
    tf.LlavaOnevisionProcessor(
        tf.LlavaOnevisionImageProcessor(size=size),
        tokenizer,
        tf.LlavaOnevisionVideoProcessor(size=size),
        num_image_tokens=16,
        vision_feature_select_strategy="full",
        chat_template=make_template("<video>\n"),
    ).save_pretrained(folder)
    tower = {"model_type": "siglip_vision_model", "vision_use_head": False}
    config = tf.LlavaOnevisionConfig(
        text_config=text_settings(tokenizer, model_type="qwen2"),
        vision_config={**VISION, **tower, "image_size": 64, "patch_size": 16},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        video_token_index=tokenizer.convert_tokens_to_ids("<video>"),
    )
    return tf.LlavaOnevisionForConditionalGeneration(config), tokenizer


def _llava_onevision2(folder, size):
    tokenizer = make_tokenizer(QWEN_TOKENS)
    tokenizer.chat_template = make_template(QWEN_VIDEO)
    tokenizer.save_pretrained(folder)
    tower = {**VISION, "hidden_size": 64, "patch_size": 16, "spatial_merge_size": 2, **size.tower}
    patch, merge = tower["patch_size"], tower["spatial_merge_size"]
    area = (patch * merge) ** 2
    tf.Qwen2VLImageProcessor(
        patch_size=patch,
        merge_size=merge,
        temporal_patch_size=1,
        size={"shortest_edge": 4 * area, "longest_edge": size.frame_tokens * area},
    ).save_pretrained(folder)
    if ONEVISION2_CODE:
        config_file, model_file = "configuration_llava_onevision2", "modeling_llava_onevision2"
        for name in (config_file, model_file):
            shutil.copy(Path(ONEVISION2_CODE, f"{name}.py"), folder)
    else:
        config_file = model_file = "onevision2_stand_in"
        shutil.copy(Path(__file__).parent / f"{model_file}.py", folder)
    auto_map = {
        "AutoConfig": f"{config_file}.LlavaOnevision2Config",
        "AutoModelForCausalLM": f"{model_file}.LlavaOnevision2ForConditionalGeneration",
    }
    config_class, model_class = (
        get_class_from_dynamic_module(name, folder) for name in auto_map.values()
    )
    start, end, image, video = tokenizer.convert_tokens_to_ids(QWEN_TOKENS)
    config = config_class(
        text_config=text_settings(tokenizer, **size.text),
        vision_config={**tower, "out_hidden_size": size.width},
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
        tie_word_embeddings=False,
    )
    config.auto_map = auto_map
    return model_class(config), tokenizer


BUILDERS = {
    "smolvlm": _smolvlm,
    "qwen3_vl": _qwen3_vl,
    "internvl": _internvl,
    "llava_onevision": _llava_onevision,
    "llava_onevision2": _llava_onevision2,
}
