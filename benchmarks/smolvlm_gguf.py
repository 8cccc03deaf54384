"""Writes a SmolVLM2 checkpoint as the two files that llama.cpp needs, with float32 weights."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

# The parts of a tensor's name in transformers, and in llama.cpp.
_LANGUAGE_NAMES = {
    "model.text_model.": "",
    "lm_head": "output",
    "embed_tokens": "token_embd",
    "layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "^norm": "output_norm",
    r"self_attn.([qkv])_proj": r"attn_\1",
    "self_attn.o_proj": "attn_output",
    r"mlp.(\w+)_proj": r"ffn_\1",
}
_VISION_NAMES = {
    "model.connector.modality_projection.proj": "mm.model.fc",
    "model.vision_model": "v",
    "embeddings.(patch|position)_embedding": r"\1_embd",
    "encoder.layers": "blk",
    "post_layernorm": "post_ln",
    "layer_norm": "ln",
    r"self_attn.(\w+)_proj": r"attn_\1",
    "mlp.fc1": "ffn_up",
    "mlp.fc2": "ffn_down",
}


def convert(checkpoint: Path, folder: Path) -> tuple[Path, Path]:
    """Write the language model and its vision encoder into the folder, and return their paths."""
    config = json.loads((checkpoint / "config.json").read_text())
    tensors = load_file(checkpoint / "model.safetensors")
    paths = folder / "model.gguf", folder / "mmproj.gguf"
    language, vision = gguf.GGUFWriter(paths[0], "llama"), gguf.GGUFWriter(paths[1], "clip")
    _describe_tokenizer(language, json.loads((checkpoint / "tokenizer.json").read_text()))
    _describe_language_model(language, config["text_config"])
    _describe_vision_encoder(vision, config, tensors)
    for name, tensor in tensors.items():
        if name.startswith(("model.vision_model", "model.connector")):
            vision.add_tensor(_renamed(name, _VISION_NAMES), tensor)
            continue
        is_rotated = name.endswith(("q_proj.weight", "k_proj.weight"))
        rows = _in_pairs(tensor, config["text_config"]["head_dim"]) if is_rotated else tensor
        language.add_tensor(_renamed(name, _LANGUAGE_NAMES), rows)
    for writer in (language, vision):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    return paths


def _renamed(name: str, parts: Mapping[str, str]) -> str:
    for old, new in parts.items():
        name = re.sub(old, new, name)
    return name


def _in_pairs(weight: np.ndarray, head_size: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows together, and transformers a head's two halves."""
    halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def _describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict) -> None:
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = [gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens]
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<end_of_utterance>"])
    writer.add_add_bos_token(False)


def _describe_language_model(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_vision_encoder(writer: gguf.GGUFWriter, config: dict, tensors: Mapping) -> None:
    tower = config["vision_config"]
    widening = [t for name, t in tensors.items() if name.endswith("mlp.fc1.weight")]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(tower["image_size"])
    # With any other size, each frame is encoded twice or more: in tiles, and as an overview.
    writer.add_vision_preproc_image_size(0)
    writer.add_vision_patch_size(tower["patch_size"])
    writer.add_vision_embedding_length(tower["hidden_size"])
    writer.add_vision_feed_forward_length(len(widening[0]))
    writer.add_vision_block_count(len(widening))
    writer.add_vision_head_count(tower["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
