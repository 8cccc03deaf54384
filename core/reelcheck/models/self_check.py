"""The proof, at load, that the shared-prefix path computes what the plain path does.

In bfloat16, rounding moves a result as far as a wrong position or mask does, and no tolerance
separates the two. So both paths run in float32 arithmetic on the loaded weights, and whole hidden
states are compared: they show a fault even when the model is sure of its answer.
"""

from dataclasses import replace

import numpy as np
import torch
from transformers import DynamicCache

from reelcheck.models.chat import Chat
from reelcheck.models.family import Family
from reelcheck.models.paths import ViewPrompts, run_plain, run_shared_prefix, tokenize_views
from reelcheck.models.precision import Float32Arithmetic
from reelcheck.video.types import DecodedClip, ViewFrames

# A share of the state's length. Rounding gives about 1e-6; being one position out, over 1e-2.
TOLERANCE = 1e-3

# The last question is the one compared, as it has the most that could leak into it: an earlier
# view of another length, an earlier pack, and an earlier question in its own pack.
QUESTIONS = {"earlier": ["Who?"], "compared": ["How?", "Why?", "When?", "What is it?"]}
QUESTIONS_PER_PACK = 2


def find_fault(family: Family) -> str | None:
    """Why this model cannot use the shared-prefix path, or None if it can."""
    if any(DynamicCache(config=family.model.get_decoder().config).is_sliding):
        # The sample is too short to reach the end of a window.
        return "its attention has a sliding window"
    family = replace(family, frame_size=family.frame_sizes[0])
    clip = _sample_clip(family.frame_sizes[0])
    views = tokenize_views(family, Chat(family), clip, QUESTIONS)
    last = ViewPrompts(views[-1].footage, views[-1].rows[-1:])
    arithmetic = Float32Arithmetic(family.model.device.type)
    try:
        with arithmetic:
            shared = run_shared_prefix(family, clip, views, QUESTIONS_PER_PACK)[-1][-1]
    except Exception as error:  # remote code can fail in any way, and the plain path may yet work
        return f"it failed with {type(error).__name__}: {error}"
    with arithmetic:
        plain = run_plain(family, clip, [last])[0][0]
    difference = float(torch.dist(shared, plain) / plain.norm())
    if difference <= TOLERANCE:
        return None
    return f"its result differs from the plain path's by {difference:.2%}"


def _sample_clip(edge: int) -> DecodedClip:
    colours = np.random.default_rng(0).integers(0, 256, (2, 4, 4, 3), dtype=np.uint8)
    block = -(-edge // 4)
    images = colours.repeat(block, axis=1).repeat(block, axis=2)
    views = {
        "earlier": ViewFrames((0,), (0.0,)),
        "compared": ViewFrames((1, 0, 0), (2.0, 1.0, 0.0)),
    }
    return DecodedClip(dict(enumerate(images)), views, start=0.0, duration=3.0)
