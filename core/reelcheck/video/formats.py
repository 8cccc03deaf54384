"""Tells from a file's content whether Gemini can be given it as it is."""

from pathlib import Path

from av.stream import Disposition

from reelcheck.video.source import Source, open_source
from reelcheck.video.timeline import Timeline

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


def plain_mime_type(path: Path, timeline: Timeline) -> str | None:
    """The file's type, unless it is unusual or another reader might see other frames or times."""
    with open_source(path) as source, path.open("rb") as file:
        mime_type = _container_type(file.read(64))
        is_plain = (
            mime_type is not None
            and _has_plain_streams(source, _CODECS[mime_type])
            and _has_plain_timing(source, timeline)
        )
    return mime_type if is_plain else None


def _container_type(head: bytes) -> str | None:
    if head[4:12] == b"ftypqt  ":
        return _QUICKTIME
    if head[4:8] == b"ftyp":
        return MP4 if head[8:12].startswith(_MP4_BRANDS) else None
    return _WEBM if _WEBM_DOCTYPE in head else None


def _has_plain_streams(source: Source, codecs: set[str]) -> bool:
    streams = source.container.streams
    pictures = [s for s in streams.video if not s.disposition & Disposition.attached_pic]
    decoders = [stream.codec_context for stream in (*pictures, *streams.audio)]
    return (
        len(pictures) == 1
        and len(streams.audio) <= 1
        and all(d is not None and d.codec.canonical_name in codecs for d in decoders)
        and source.stream.codec_context.pix_fmt in _PIXEL_FORMATS
    )


def _has_plain_timing(source: Source, timeline: Timeline) -> bool:
    return (
        source.container.duration is not None  # a live recording states none
        and source.stream.frames <= len(timeline.stamps)  # a trimmed MP4 hides frames
        and len(timeline.clocks) == 1
        and abs(timeline.clocks[0].zero) <= _MAX_CLOCK_OFFSET_SECONDS
    )
