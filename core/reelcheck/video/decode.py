"""Decodes the frames that a set of views takes from a window of a video."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.fetch import Frames, read_frames
from reelcheck.video.fitting import Fitting
from reelcheck.video.partial import VideoFile
from reelcheck.video.picture import converter_for
from reelcheck.video.timeline import Segment, find_segment
from reelcheck.video.types import (
    BYTES_A_PIXEL,
    MAX_CLIP_BYTES,
    DecodedClip,
    Sampling,
    ViewFrames,
    Window,
)
from reelcheck.video.views import pick_frames


def decode_clip(path: Path, window: Window, views: Mapping[str, Sampling]) -> DecodedClip:
    """Sample each view from the frames with `window.start <= time < window.end`.

    A view's frames depend on the file's bytes, the window and its own sampling, and on nothing
    else. A `VideoError` gives the cause and leaves naming the video to the caller.
    """
    images: dict[int, NDArray[np.uint8]] = {}
    return replace(stream_clip(path, window, views, None, images.__setitem__), images=images)


def stream_clip(
    video: VideoFile,
    window: Window,
    views: Mapping[str, Sampling],
    fitting: Fitting | None,
    take: Callable[[int, NDArray[np.uint8]], None],
) -> DecodedClip:
    """`decode_clip`, but each image goes to `take` with its index, and none is kept.

    If an index comes twice, its later image is the right one. With a `fitting`, the images have the
    size that one model takes.
    """
    max_pixels, *others = {sampling.max_pixels for sampling in views.values()} or {None}
    if others:
        raise ValueError("views that share their frames must have the same pixel budget")
    segment = find_segment(video, window)
    picked, fitted_from = _pick(segment, views), None
    if wanted := sorted({index for view in picked.values() for index in view.indices}):
        convert = converter_for(video, max_pixels)
        _require_room(len(wanted), *convert.size)
        fitted_from = convert.size if fitting else None

        def hand_over(frames: Frames) -> None:
            for index, frame in frames:
                image = convert(frame)
                take(index, fitting.fit(image, max_pixels) if fitting else image)

        read_frames(video, segment.timeline, wanted, hand_over)
    duration = segment.end - segment.start
    return DecodedClip({}, picked, segment.start, duration, max_pixels, fitted_from)


def _pick(segment: Segment, views: Mapping[str, Sampling]) -> dict[str, ViewFrames]:
    starts, picked = segment.timeline.seconds_of(segment.frames), {}
    for name, sampling in views.items():
        positions, times = zip(*pick_frames(sampling, starts, segment.end), strict=True)
        picked[name] = ViewFrames(tuple(segment.frames[at] for at in positions), times)
    return picked


def _require_room(count: int, width: int, height: int) -> None:
    if (size := count * width * height * BYTES_A_PIXEL) > MAX_CLIP_BYTES:
        raise VideoError(
            f"its {count} frames of {width}x{height} would take {size / 2**30:.2f} GiB, past the "
            f"limit of {MAX_CLIP_BYTES / 2**30:g} GiB for one clip; take fewer frames, or set the "
            f"dataset's `maxPixels` to at most {MAX_CLIP_BYTES // (count * BYTES_A_PIXEL)}"
        )
