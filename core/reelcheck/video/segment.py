"""Finds the frames of a video that a window holds."""

from dataclasses import dataclass
from pathlib import Path

from reelcheck.errors import VideoError
from reelcheck.video.structure import check_structure
from reelcheck.video.timeline import Timeline, read_timeline
from reelcheck.video.types import Window


@dataclass(frozen=True)
class Segment:
    """The frames of a video that lie in a window."""

    timeline: Timeline
    frames: range
    start: float  # when the first frame is shown
    end: float  # when the last frame or the window ends, whichever is sooner


def find_segment(path: Path, window: Window) -> Segment:
    """The frames with `window.start <= time < window.end`. A cut-off or broken file is refused."""
    check_structure(path)
    timeline = read_timeline(path)
    frames = timeline.frames_in(window)
    if not frames:
        until = "the end" if window.end is None else f"{window.end:g} s"
        until += "" if window.end_frame is None else f", before frame {window.end_frame}"
        length = timeline.seconds(len(timeline.times))
        raise VideoError(
            f"no frame lies between {window.start:g} s and {until}; the video is {length:g} s long"
        )
    end = timeline.seconds(frames.stop)
    if window.end is not None:
        end = min(end, window.end)
    return Segment(timeline, frames, timeline.seconds(frames.start), end)
