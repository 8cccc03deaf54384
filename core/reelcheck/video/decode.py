"""Decodes the frames that a set of views takes from a window of a video."""

from collections.abc import Mapping
from pathlib import Path

from reelcheck.errors import VideoError
from reelcheck.video.fetch import fetch_frames
from reelcheck.video.picture import Converter
from reelcheck.video.source import check_whole, open_source
from reelcheck.video.timeline import read_timeline
from reelcheck.video.types import DecodedClip, Sampling, ViewFrames, Window
from reelcheck.video.views import frame_positions


def decode_clip(path: Path, window: Window, views: Mapping[str, Sampling]) -> DecodedClip:
    """Sample each view from the frames with `window.start <= time < window.end`.

    A view's frames depend on the file's bytes, the window and its own sampling, and on nothing
    else. A `VideoError` gives the cause and leaves naming the video to the caller.
    """
    check_whole(path)
    timeline = read_timeline(path)
    segment = timeline.frames_in(window)
    if not segment:
        until = "the end" if window.end is None else f"{window.end:g} s"
        length = timeline.seconds(len(timeline.stamps))
        raise VideoError(
            f"no frame lies between {window.start:g} s and {until}; the video is {length:g} s long"
        )
    picked = {}
    for name, sampling in views.items():
        indices = tuple(segment[position] for position in frame_positions(sampling, len(segment)))
        picked[name] = ViewFrames(indices, tuple(map(timeline.seconds, indices)))
    wanted = {index for view in picked.values() for index in view.indices}
    images = fetch_frames(path, timeline, wanted, _converter_for(path)) if wanted else {}
    start, end = timeline.seconds(segment.start), timeline.seconds(segment.stop)
    if window.end is not None:
        end = min(end, window.end)
    return DecodedClip(images, picked, start, end - start)


def _converter_for(path: Path) -> Converter:
    with open_source(path) as source:
        return Converter(next(source.frames()), source.stream.sample_aspect_ratio)
