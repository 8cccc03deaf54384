"""Refusing, before anything is spent, a model whose requests its vendor would find too large."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from reelcheck.calls.roles import Role
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import VideoError, raise_problems
from reelcheck.files.versions import video_for_decoding
from reelcheck.providers.frames import fitted_size, to_jpeg
from reelcheck.providers.types import Frames
from reelcheck.providers.vendors import RequestLimits, vendor_of
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling
from reelcheck.video.views import frame_count

_CLIPS_TRIED = 8
_FRAMES_TRIED = Sampling("centred", 4)
_MOST_BYTES_A_PIXEL = 1  # of a JPEG at our quality, even of noise
_BASE64 = 4 / 3


def require_requests_fit(index: ReplyIndex, deadline_seconds: float) -> None:
    """Raise an `InputError` if none of the clips tried would fit in a request of some role."""
    problems = {}
    for name, role in index.roles.items():
        limits = vendor_of(role.model).request_limits
        # A server of one's own may speak a vendor's protocol without having its limits.
        if not limits or (role.model.endpoint and limits.family not in role.model.model):
            continue
        if problem := _problem(role, limits, index, deadline_seconds):
            problems[name] = f"model {name}: {role.model.model} {problem}"
    to_call = index.roles_to_call() if problems else set()
    raise_problems([problem for name, problem in problems.items() if name in to_call])


def _problem(role: Role, limits: RequestLimits, index: ReplyIndex, deadline: float) -> str | None:
    count, side, field = role.most_frames, role.model.frame_side, role.model.frames_field
    if count > limits.frames:
        return f"takes at most {limits.frames} frames in a request, not {count}; lower `{field}`"
    problem = None
    samplings = [view.sampling for view in role.views if view.sampling]
    # `frameSize` and `maxFrames` are upper bounds, so where they could be too much, clips decide.
    if _too_large(limits, count, side, side * side * _MOST_BYTES_A_PIXEL):
        for frames in _some_frames(index, side, samplings[0].max_pixels, deadline):
            count = max(frame_count(sampling, frames.duration) for sampling in samplings)
            each = fmean(map(len, frames.jpegs))
            if not (problem := _too_large(limits, count, max(frames.width, frames.height), each)):
                break
    return problem and f"{problem}; lower `frameSize` or `{field}`"


def _too_large(limits: RequestLimits, count: int, side: int, jpeg_bytes: float) -> str | None:
    if count > limits.large_frames and side > limits.side:
        return (
            f"takes frames of at most {limits.side} pixels a side when there are more than "
            f"{limits.large_frames}, and these have {side}"
        )
    if (megabytes := count * jpeg_bytes * _BASE64 / 2**20) > limits.megabytes:
        return (
            f"takes requests of at most {limits.megabytes} MB, and {count} frames of these clips "
            f"make about {megabytes:.0f} MB"
        )
    return None


def _some_frames(
    index: ReplyIndex, side: int, max_pixels: int | None, deadline: float
) -> Iterator[Frames]:
    """A few frames each of some clips that are still to be asked about, as they would be sent."""
    prepared, views = index.prepared, {"": replace(_FRAMES_TRIED, max_pixels=max_pixels)}
    questions = prepared.questions if prepared.plan.trigger else index.unfinished
    videos = {question.clip: prepared.videos[question.video] for question in questions}
    for clip in sorted(videos, key=lambda clip: clip.key)[:_CLIPS_TRIED]:
        with suppress(VideoError), video_for_decoding(videos[clip]) as path:
            decoded = decode_with_deadline(path, clip.window, views, deadline)
            images = list(decoded.images.values())
            height, width, _ = images[0].shape
            size = fitted_size(width, height, side)
            jpegs = tuple(to_jpeg(image, size) for image in images)
            yield Frames(jpegs, *size, duration=decoded.duration)
