"""Makes a window of a video into a file for a model that takes uploads, or measures that file."""

import math
from dataclasses import dataclass
from pathlib import Path

from reelcheck.video.encode import write_segment
from reelcheck.video.formats import MP4, plain_mime_type
from reelcheck.video.picture import converter_for
from reelcheck.video.segment import Segment, find_segment
from reelcheck.video.sound import find_sound_end
from reelcheck.video.source import open_source
from reelcheck.video.types import Cut, Extent, Window

MAX_UPLOAD_BYTES = 2_000_000_000


@dataclass(frozen=True)
class _Plan:
    segment: Segment
    seconds: float
    original_type: str | None  # set when the file itself will do


def cut_clip(path: Path, window: Window, target: Path) -> Cut:
    """The file itself if it is plain and the window covers it, or else a new MP4 at `target`."""
    plan = _plan(path, window)
    if plan.original_type is not None:
        return Cut(path, plan.original_type, plan.seconds)
    write_segment(path, plan.segment, plan.seconds, target, MAX_UPLOAD_BYTES)
    return Cut(target, MP4, plan.seconds)


def measure_clip(path: Path, window: Window) -> Extent:
    return Extent(_plan(path, window).seconds, *converter_for(path).size)


def _plan(path: Path, window: Window) -> _Plan:
    segment = find_segment(path, window)
    timeline = segment.timeline
    if segment.frames.stop < len(timeline.stamps):
        return _Plan(segment, segment.end - segment.start, None)
    # The sound may go on after the last frame.
    with open_source(path) as source:
        sound_end = find_sound_end(source, timeline)
        fits = path.stat().st_size < MAX_UPLOAD_BYTES
    limit = math.inf if window.end is None else window.end
    covers_all = segment.frames.start == 0 and sound_end <= limit
    if covers_all and fits and (mime_type := plain_mime_type(path, timeline)):
        # A player counts from the file's own zero, which may lie a little before the first frame.
        lead = max(0.0, timeline.clocks[0].zero)
        end = max(timeline.seconds(segment.frames.stop), sound_end)
        return _Plan(segment, lead + end, mime_type)
    return _Plan(segment, max(segment.end, min(sound_end, limit)) - segment.start, None)
