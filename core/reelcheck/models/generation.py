"""Writing the replies to a view's prompts, as batches that go on from one prefill."""

from collections.abc import Sequence
from typing import Any

import torch

from reelcheck.models.loaded import LoadedModel
from reelcheck.models.memory import ClipRun
from reelcheck.models.prefix import Prefix
from reelcheck.models.replies import Reply
from reelcheck.models.rows import ForkedRows, PackedRows, Rows
from reelcheck.models.runner import Runner, ViewPrompts
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import Sampling
from reelcheck.video.types import DecodedClip

REPLIES_AT_ONCE = 32
# A CPU gives no error when copies of the cache fill its memory: the process is killed.
COPIES_ON_A_CPU = 8


def proven_rows(loaded: LoadedModel) -> type[Rows] | str:
    """Return the fastest kind of batch that equals the plain pass, or else why none does."""
    if shared_prefix_problem(loaded, rows=PackedRows) is None:
        return PackedRows
    return shared_prefix_problem(loaded, rows=ForkedRows) or ForkedRows


def write_shared(
    loaded: LoadedModel,
    run: ClipRun,
    view: ViewPrompts,
    sampling: Sampling,
    rows: type[Rows],
) -> list[Reply | None]:
    """Return the reply to each prompt, with None for one that does not fit the memory."""
    if not (prefilled := run.prefill(view)):
        return [None] * len(view.rows)
    prefix, suffixes = prefilled
    seeded = zip(view.rows, sampling.seeds, strict=True)
    replies = [Reply(loaded, row, sampling, seed) for row, seed in seeded]
    on_cpu = prefix.device.type == "cpu"
    size = COPIES_ON_A_CPU if rows.copies_the_prefix and on_cpu else REPLIES_AT_ONCE
    # Questions of like length begin their replies together.
    waiting = sorted(zip(suffixes, replies, strict=True), key=lambda pair: len(pair[0]))
    while waiting:
        batch, waiting = waiting[:size], waiting[size:]
        if not _fits(prefix, rows, batch) and len(batch) > 1:
            size = len(batch) // 2
            waiting = [pair for pair in batch if not pair[1].is_complete] + waiting
    return [reply if reply.is_complete else None for reply in replies]


def _fits(prefix: Prefix, rows: type[Rows], batch: Sequence[tuple[list[int], Reply]]) -> bool:
    """Complete the replies, unless memory runs out. They then keep the tokens that they have."""
    try:
        _complete(rows(prefix, len(batch)), batch)
        return True
    except torch.OutOfMemoryError:
        pass  # outside `except`, the error's tensors are freed
    torch.cuda.empty_cache()
    return False


def _complete(rows: Rows, batch: Sequence[tuple[list[int], Reply]]) -> None:
    replies = [reply for _, reply in batch]
    unread = [suffix + reply.tokens for suffix, reply in batch]
    while True:
        counts, logits = rows.advance(unread)
        steps = zip(replies, unread, counts, logits, strict=True)
        unread = [tokens[count:] or [reply.add(row)] for reply, tokens, count, row in steps]
        if not (going := [at for at, reply in enumerate(replies) if not reply.is_complete]):
            return
        if len(going) < len(replies):
            rows.keep(going)
            replies, unread = [replies[at] for at in going], [unread[at] for at in going]


def write_plain(
    loaded: LoadedModel,
    runner: Runner[Any],
    clip: DecodedClip,
    view: ViewPrompts,
    sampling: Sampling,
) -> list[Reply | None]:
    """Return the same from the model's own `generate`, with a whole pass for each prompt."""

    def write(place: int, seed: int) -> Reply | None:
        try:
            inputs = runner.model_inputs(clip, view, place)
            reply = Reply(loaded, inputs["input_ids"][0].tolist(), sampling, seed)
            reply.write_plainly(inputs)
            return reply
        except torch.OutOfMemoryError:
            return None

    return [write(place, seed) for place, seed in enumerate(sampling.seeds)]
