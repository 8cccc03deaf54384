"""Checking, when a model loads, that the shared-prefix path agrees with the plain path.

In bfloat16, rounding moves a result as far as a wrong position or mask does, and no tolerance
separates the two. So both paths run in float32 arithmetic on the loaded weights, and whole hidden
states or logits are compared: they show a fault even when the model is sure of its answer.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from reelcheck.errors import ModelError
from reelcheck.models.family import Family
from reelcheck.models.generic import GenericRunner
from reelcheck.models.loaded import LoadedModel
from reelcheck.models.paths import FamilyRunner
from reelcheck.models.precision import Float32Arithmetic
from reelcheck.models.prefix import Packing, Prefix
from reelcheck.models.rows import Rows
from reelcheck.models.runner import Runner, ViewPrompts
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
# The pieces of a checked prefill are so short that some begin and end inside a frame.
TOKENS_PER_PIECE = 13
# A model without a family is checked at full depth, on a prompt that outgrows its sliding window.
LONGEST_WINDOW = 8192
SAMPLE_EDGE = 224


@torch.inference_mode()
def shared_prefix_problem(
    loaded: LoadedModel, *, in_pieces: bool = False, rows: type[Rows] | None = None
) -> str | None:
    """Return why this model cannot score on the shared-prefix path, or generate as such `rows`."""
    packing = Packing(QUESTIONS_PER_PACK, tokens=TOKENS_PER_PIECE if in_pieces else None)
    cached = DynamicCache(config=loaded.model.config.get_text_config()).layers
    all_attend = all(type(layer) is DynamicLayer for layer in cached)
    # A pack's mask would lift a sliding window, so such layers are ruled out.
    if not all_attend and (not rows.copies_the_prefix if rows else isinstance(loaded, Family)):
        return "some layers do not attend to the whole prompt"
    window = max((getattr(layer, "sliding_window", 0) for layer in cached), default=0)
    if window > LONGEST_WINDOW and window < (loaded.context or 2 * window):
        return f"its sliding window of {window} tokens is too long to check"
    lead = "Question:" + " a" * (window if window <= LONGEST_WINDOW else 0) + " "
    compare = partial(_compare_paths, loaded, packing, lead, rows)
    if not isinstance(loaded, Family):
        return compare(GenericRunner(loaded), sample_clip())
    decoder, edge = loaded.model.get_decoder(), loaded.frame_sizes[0]
    layers = decoder.layers
    decoder.layers = layers[:CHECKED_LAYERS] if all_attend else layers
    try:
        return compare(FamilyRunner(replace(loaded, frame_size=edge)), sample_clip(edge))
    finally:
        decoder.layers = layers


def _compare_paths(
    loaded: LoadedModel,
    packing: Packing,
    lead: str,
    rows: type[Rows] | None,
    runner: Runner[Any],
    clip: DecodedClip,
) -> str | None:
    def run_shared(views: list[ViewPrompts]) -> list[Tensor]:
        if rows is None:
            return runner.run_shared(clip, views, packing)
        return [_as_generating(rows, *runner.prefill(clip, view, packing)) for view in views]

    arithmetic = Float32Arithmetic(loaded.model.device.type)
    with arithmetic:  # as on the plain path, for a processor that computes in bfloat16
        views = [runner.tokenize(clip, v, [lead + q for q in QUESTIONS[v]]) for v in QUESTIONS]
    try:
        # Float32 arithmetic would hide a mismatch of types, so run once as scoring will.
        run_shared(views[:1])
        with arithmetic:
            outputs = run_shared(views)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # remote code can fail in any way, and the plain path may still work
        # If that fails too, the model is refused now and not at every clip.
        runner.run_plain(clip, [views[0].select([-1])])
        return f"it failed with {type(error).__name__}: {error}"
    shared = torch.stack([view[-1] for view in outputs])
    with arithmetic:
        plain = torch.cat(runner.run_plain(clip, [view.select([-1]) for view in views]))
        plain = runner.logits(plain) if rows else plain
    if not plain.isfinite().all():
        raise ModelError("its output is not finite (NaN or infinity)")
    # An offset that all logits share says nothing, and must not hide a difference.
    spread = (plain - plain.mean(dim=1, keepdim=True)).norm(dim=1)
    difference = float(((shared - plain).norm(dim=1) / spread).max())
    if difference <= TOLERANCE:
        return None
    return f"its result differs from the plain path's by a relative {difference:.1e}"


def _as_generating(kind: type[Rows], prefix: Prefix, suffixes: list[list[int]]) -> Tensor:
    """Return the logits after the last suffix, which ends a token at a time as other rows leave."""
    rows, unread = kind(prefix, len(suffixes)), suffixes
    given = [suffix[: -len(suffixes)] or suffix[:1] for suffix in suffixes]
    while True:
        counts, logits = rows.advance(given)
        unread = [tokens[count:] for tokens, count in zip(unread, counts, strict=True)]
        if not unread[-1]:
            return logits[-1:]
        # The first row leaves at each step, so that those which stay are renumbered.
        going = [at for at, tokens in enumerate(unread) if tokens and (at or len(unread) == 1)]
        rows.keep(going)
        unread = [unread[at] for at in going]
        given = [tokens[:1] for tokens in unread]


def sample_clip(edge: int = SAMPLE_EDGE) -> DecodedClip:
    """Return two frames of random coloured blocks, in two views of different lengths."""
    colours = np.random.default_rng(0).integers(0, 256, (2, 4, 4, 3), dtype=np.uint8)
    blocks = np.arange(edge) * 4 // edge
    images = colours[:, blocks][:, :, blocks]
    views = {"first": ViewFrames((0,), (0.0,)), "second": ViewFrames((1, 0, 0), (2.0, 1.0, 0.0))}
    return DecodedClip(dict(enumerate(images)), views, start=0.0, duration=3.0)
