"""Checking, when a model loads, that the shared-prefix path agrees with the plain path.

In bfloat16, rounding moves a result as far as a wrong position or mask does, and no tolerance
separates the two. So both paths run in float32 arithmetic on the loaded weights, and whole hidden
states are compared: they show a fault even when the model is sure of its answer.
"""

from dataclasses import replace

import numpy as np
import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from reelcheck.errors import ModelError
from reelcheck.models import paths
from reelcheck.models.chat import Chat
from reelcheck.models.family import Family
from reelcheck.models.precision import Float32Arithmetic
from reelcheck.video.types import DecodedClip, ViewFrames

# Relative to the hidden state's norm. On SmolVLM2, rounding gives 1e-6 and a wrong mask over 1e-2.
TOLERANCE = 1e-4

# Every layer gets the same positions and mask, so a few prove as much as all. Qwen3-VL adds
# visual features after each of its first three, and it takes a fourth to read the last of them.
CHECKED_LAYERS = 4

# Each view's last question is compared. The final one has the most that could leak into it: an
# earlier view of another length, an earlier pack, and an earlier question in its own pack.
QUESTIONS = {"first": ["Who?", "Is it?"], "second": ["How?", "Why?", "When?", "What is it?"]}
QUESTIONS_PER_PACK = 2


@torch.inference_mode()
def shared_prefix_problem(family: Family) -> str | None:
    """Return why this model cannot use the shared-prefix path, or None if it can."""
    decoder = family.model.get_decoder()
    # A short sample cannot test a sliding window, so such layers are ruled out.
    if any(type(layer) is not DynamicLayer for layer in DynamicCache(config=decoder.config).layers):
        return "some layers do not attend to the whole prompt"
    layers, decoder.layers = decoder.layers, decoder.layers[:CHECKED_LAYERS]
    try:
        return _compare_paths(replace(family, frame_size=family.frame_sizes[0]))
    finally:
        decoder.layers = layers


def _compare_paths(family: Family) -> str | None:
    packing = paths.Packing(questions=QUESTIONS_PER_PACK)
    clip = _sample_clip(family.frame_sizes[0])
    views = paths.tokenize_views(family, Chat(family), clip, QUESTIONS)
    arithmetic = Float32Arithmetic(family.model.device.type)
    try:
        # Float32 arithmetic would hide a mismatch of types, so run once as scoring will.
        paths.run_shared_prefix(family, clip, views[:1], packing)
        with arithmetic:
            states = paths.run_shared_prefix(family, clip, views, packing)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # remote code can fail in any way, and the plain path may still work
        return f"it failed with {type(error).__name__}: {error}"
    shared = torch.stack([view[-1] for view in states])
    with arithmetic:
        last = [paths.ViewPrompts(view.footage, view.rows[-1:]) for view in views]
        plain = torch.cat(paths.run_plain(family, clip, last))
    if not plain.isfinite().all():
        raise ModelError("its output is not finite (NaN or infinity)")
    difference = float(((shared - plain).norm(dim=1) / plain.norm(dim=1)).max())
    if difference <= TOLERANCE:
        return None
    return f"its result differs from the plain path's by a relative {difference:.1e}"


def _sample_clip(edge: int) -> DecodedClip:
    """Return two frames of random coloured blocks, in two views of different lengths."""
    colours = np.random.default_rng(0).integers(0, 256, (2, 4, 4, 3), dtype=np.uint8)
    blocks = np.arange(edge) * 4 // edge
    images = colours[:, blocks][:, :, blocks]
    views = {"first": ViewFrames((0,), (0.0,)), "second": ViewFrames((1, 0, 0), (2.0, 1.0, 0.0))}
    return DecodedClip(dict(enumerate(images)), views, start=0.0, duration=3.0)
