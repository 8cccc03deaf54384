"""A tiny vision-language model for llama.cpp, with weights that are set by hand.

Like SmolVLM, it begins a reply with the word "Answer", and gives a letter only after a colon. One
layer of random attention makes the letters' probabilities depend on the frames and the question.
"""

from string import ascii_uppercase

import gguf
import numpy as np

WIDTH, HEADS, IMAGE, PATCH = 64, 2, 32, 8
TEMPLATE = (
    "{% for message in messages %}{{ message.role }}\n{{ message.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
SPECIAL = ["<end>", "<fake_token_around_image>", "<global-img>", "<row_1_col_1>"]
# The first three coordinates of an embedding say which kind of token comes next.
WORD, LETTER, END = range(3)


def write_tiny_gguf(folder):
    """Write the language model and its vision encoder, and return their paths."""
    random = np.random.default_rng(0)

    def noise(*shape, scale=0.1):
        return random.normal(0, scale, shape).astype(np.float32)

    paths = folder / "model.gguf", folder / "mmproj.gguf"
    _write_language_model(gguf.GGUFWriter(paths[0], "llama"), noise)
    _write_vision_encoder(gguf.GGUFWriter(paths[1], "clip"), noise)
    return paths


def _write_language_model(writer, noise):
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, printable), *(chr(256 + n) for n in range(256 - len(printable)))]
    newline = chr(256 + ord("\n"))  # as GPT-2 spells the bytes
    tokens += [2 * newline, "Answer", *SPECIAL]  # llama.cpp puts a blank line before an image
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in SPECIAL else 1 for token in tokens])
    writer.add_token_merges([f"{newline} {newline}"])
    writer.add_bos_token_id(tokens.index("<end>"))
    writer.add_eos_token_id(tokens.index("<end>"))
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    writer.add_block_count(1)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)

    letters = [tokens.index(letter) for letter in ascii_uppercase[:4]]
    embedding, output = noise(len(tokens), WIDTH), noise(len(tokens), WIDTH)
    embedding[:, :3] = output[:, :3] = 0
    embedding[:, WORD] = 2
    embedding[tokens.index(":"), :3] = 2 * np.eye(3)[LETTER]
    embedding[[*letters, tokens.index("Answer")], :3] = 2 * np.eye(3)[END]
    output[tokens.index("Answer"), WORD] = output[tokens.index("<end>"), END] = 3
    output[letters, LETTER], output[letters, WORD] = 3, -3
    tensors = {"token_embd": embedding, "output": output}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = noise(WIDTH, WIDTH, scale=0.05)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        tensors[name] = np.ones(WIDTH, np.float32)
    _finish(writer, {f"{name}.weight": tensor for name, tensor in tensors.items()})


def _write_vision_encoder(writer, noise):
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(WIDTH)
    writer.add_vision_projector_scale_factor(2)
    writer.add_vision_image_size(IMAGE)
    writer.add_vision_preproc_image_size(IMAGE)
    writer.add_vision_patch_size(PATCH)
    writer.add_vision_embedding_length(WIDTH)
    writer.add_vision_feed_forward_length(WIDTH)
    writer.add_vision_block_count(1)
    writer.add_vision_head_count(HEADS)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    tensors = {
        "v.patch_embd.weight": noise(WIDTH, 3, PATCH, PATCH),
        "v.position_embd.weight": noise((IMAGE // PATCH) ** 2, WIDTH),
        "mm.model.fc.weight": noise(WIDTH, 4 * WIDTH),
    }
    for name in ("attn_q", "attn_k", "attn_v", "attn_out", "ffn_up", "ffn_down"):
        tensors[f"v.blk.0.{name}.weight"] = noise(WIDTH, WIDTH)
    for name in ("blk.0.ln1", "blk.0.ln2", "post_ln"):
        tensors[f"v.{name}.weight"] = np.ones(WIDTH, np.float32)
    _finish(writer, tensors)


def _finish(writer, tensors):
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
