"""Decodes the frames that a set of views takes from a window of a video."""

from collections.abc import Mapping
from pathlib import Path

from reelcheck.video.fetch import read_frames
from reelcheck.video.picture import converter_for
from reelcheck.video.timeline import find_segment
from reelcheck.video.types import DecodedClip, Sampling, ViewFrames, Window
from reelcheck.video.views import frame_positions


def decode_clip(path: Path, window: Window, views: Mapping[str, Sampling]) -> DecodedClip:
    """Sample each view from the frames with `window.start <= time < window.end`.

    A view's frames depend on the file's bytes, the window and its own sampling, and on nothing
    else. A `VideoError` gives the cause and leaves naming the video to the caller.
    """
    segment = find_segment(path, window)
    timeline, frames = segment.timeline, segment.frames
    picked = {}
    for name, sampling in views.items():
        indices = tuple(frames[position] for position in frame_positions(sampling, len(frames)))
        picked[name] = ViewFrames(indices, tuple(map(timeline.seconds, indices)))
    wanted = sorted({index for view in picked.values() for index in view.indices})
    images = {}
    if wanted:
        convert = converter_for(path)
        images = read_frames(path, timeline, wanted, lambda read: {i: convert(f) for i, f in read})
    return DecodedClip(images, picked, segment.start, segment.end - segment.start)
