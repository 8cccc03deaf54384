"""Making a window of a video into a file to upload to Gemini, or measuring that file.

The original is uploaded as it is when the window covers it and its format is plain. Anything else
is encoded as a new MP4.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from reelcheck.video.encode import write_segment
from reelcheck.video.picture import converter_for
from reelcheck.video.sound import find_sound_end
from reelcheck.video.source import Source, open_source, picture_streams
from reelcheck.video.timeline import Segment, Timeline, find_segment
from reelcheck.video.types import Cut, Extent, Window

MAX_UPLOAD_BYTES = 2_000_000_000
MP4 = "video/mp4"
_QUICKTIME = "video/quicktime"
_WEBM = "video/webm"
_CODECS = {
    MP4: {"h264", "aac", "mp3"},
    _QUICKTIME: {"h264", "aac", "mp3"},
    _WEBM: {"vp8", "vp9", "opus", "vorbis"},
}
_MP4_BRANDS = (b"iso", b"mp4", b"avc1", b"M4V", b"dash")
_WEBM_DOCTYPE = b"\x42\x82\x84webm"
_PIXEL_FORMATS = ("yuv420p", "yuvj420p")
# Many muxers start the picture a few frames late.
_MAX_CLOCK_OFFSET_SECONDS = 0.25


@dataclass(frozen=True)
class _Plan:
    """The frames to upload, and the clip's length with its sound."""

    segment: Segment
    seconds: float
    original_mime_type: str | None  # set when the original file can be uploaded


def cut_clip(path: Path, window: Window, target: Path) -> Cut:
    """The window as a file to upload: the original if that will do, or a new MP4 at `target`."""
    plan = _plan(path, window)
    if plan.original_mime_type is not None:
        return Cut(path, plan.original_mime_type, plan.seconds)
    write_segment(path, plan.segment, plan.seconds, target, MAX_UPLOAD_BYTES)
    return Cut(target, MP4, plan.seconds)


def measure_clip(path: Path, window: Window) -> Extent:
    """The length and frame size that `cut_clip` would give, found without encoding."""
    return Extent(_plan(path, window).seconds, *converter_for(path).size)


def _plan(path: Path, window: Window) -> _Plan:
    segment = find_segment(path, window)
    timeline = segment.timeline
    if segment.frames.stop < len(timeline.times):
        return _Plan(segment, segment.end - segment.start, None)
    # The sound may go on after the last frame.
    with open_source(path) as source:
        sound_end = find_sound_end(source, timeline)
        fits = path.stat().st_size < MAX_UPLOAD_BYTES
    limit = math.inf if window.end is None else window.end
    covers_all = segment.frames.start == 0 and sound_end <= limit
    if covers_all and fits and (mime_type := _plain_mime_type(path, timeline)):
        # A player counts from the file's own zero, which may lie a little before the first frame.
        lead = max(0.0, timeline.clocks[0].zero)
        end = max(timeline.seconds(segment.frames.stop), sound_end)
        return _Plan(segment, lead + end, mime_type)
    return _Plan(segment, max(segment.end, min(sound_end, limit)) - segment.start, None)


def _plain_mime_type(path: Path, timeline: Timeline) -> str | None:
    """The file's MIME type, or None if another decoder might see other frames or times in it."""
    with open_source(path) as source, path.open("rb") as file:
        mime_type = _container_type(file.read(64))
        if mime_type and _has_plain_streams(source, _CODECS[mime_type]):
            return mime_type if _has_plain_timing(source, timeline) else None
    return None


def _container_type(head: bytes) -> str | None:
    if head[4:12] == b"ftypqt  ":
        return _QUICKTIME
    if head[4:8] == b"ftyp":
        return MP4 if head[8:12].startswith(_MP4_BRANDS) else None
    return _WEBM if _WEBM_DOCTYPE in head else None


def _has_plain_streams(source: Source, codecs: set[str]) -> bool:
    pictures, sounds = picture_streams(source.container), source.container.streams.audio
    decoders = [stream.codec_context for stream in (*pictures, *sounds)]
    return (
        len(pictures) == 1
        and len(sounds) <= 1
        and all(d is not None and d.codec.canonical_name in codecs for d in decoders)
        and source.stream.codec_context.pix_fmt in _PIXEL_FORMATS
    )


def _has_plain_timing(source: Source, timeline: Timeline) -> bool:
    return (
        source.container.duration is not None  # a live recording states none
        and source.stream.frames <= len(timeline.times)  # a trimmed MP4 hides frames
        and len(timeline.clocks) == 1
        and abs(timeline.clocks[0].zero) <= _MAX_CLOCK_OFFSET_SECONDS
    )
