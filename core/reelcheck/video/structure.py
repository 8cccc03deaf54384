"""Finds cut and broken files by the byte lengths that their containers declare.

FFmpeg reads such files as shorter videos and raises nothing. Declared frame counts and durations
cannot expose them, because whole files often overstate those.
"""

import struct
from typing import BinaryIO

from reelcheck.errors import VideoError
from reelcheck.video.partial import PartialVideo, VideoFile, WholeFileNeededError, open_bytes

_CUT_SHORT = "the file is cut short: it ends in the middle of its data"
_BROKEN = "the file is damaged: its container's structure is broken"

_MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MATROSKA_CLUSTER = b"\x1f\x43\xb6\x75"
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
# Each box of a partial video may cost a request.
_MOST_REMOTE_BOXES = 16
_FLV_TAG_HEADER_BYTES = 11
_RIFF_UNKNOWN_LENGTH = 0xFFFFFFFF
_TS_PACKET_BYTES = 188
_TS_SYNC = b"\x47"


def check_structure(video: VideoFile) -> None:
    """Check an MP4, AVI, Matroska, FLV or MPEG-TS file. Other formats pass unchecked.

    A partial video must be an MP4 with one index of all its frames, and that is fetched.
    """
    try:
        with open_bytes(video) as (file, size):
            head = file.read(3 * _TS_PACKET_BYTES)
            if isinstance(video, PartialVideo):
                if head[4:8] not in _MP4_FIRST_BOXES:
                    raise WholeFileNeededError
                video.require([_mp4_index(file, size)])
            if head[4:8] in _MP4_FIRST_BOXES:
                _check_mp4(file, size)
            elif head.startswith(b"RIFF"):
                _check_riff(file, size)
            elif head.startswith(_MATROSKA_MAGIC):
                _check_matroska(file, size)
            elif head.startswith(b"FLV"):
                _check_flv(file, size)
            elif head[::_TS_PACKET_BYTES] == 3 * _TS_SYNC:
                _check_transport_stream(file, size)
    except OSError as error:
        raise VideoError(f"the file cannot be read: {error.strerror}") from error


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _mp4_box(file: BinaryIO, position: int) -> tuple[bytes, int]:
    """A box's kind and length. Only the short form may be 0, which means the rest of the file."""
    length, kind = struct.unpack(">I4s", _read_at(file, position, 8))
    return kind, max(1, int.from_bytes(file.read(8))) if length == 1 else length


def _mp4_index(file: BinaryIO, size: int) -> range:
    """Where the `moov` box is. A file in fragments has its index spread all through it."""
    position, index = 0, None
    for _ in range(_MOST_REMOTE_BOXES):
        kind, length = _mp4_box(file, position) if position + 8 <= size else (b"", 0)
        if kind == b"moof":
            break
        if length < 8 or position + length > size:
            if index:
                return index
            break
        if kind == b"moov":
            index = range(position, position + length)
        position += length
    raise WholeFileNeededError


def _check_mp4(file: BinaryIO, size: int) -> None:
    position, fragmented = 0, False
    while position + 8 <= size:
        kind, length = _mp4_box(file, position)
        if length == 0 and kind == b"mdat":  # it runs to the end of the file
            return
        fragmented = fragmented or kind == b"moof"
        if length < 8 or position + length > size:
            if kind in (b"moov", b"moof", b"mdat"):
                raise VideoError(_CUT_SHORT)
            if fragmented:
                raise VideoError(_BROKEN)
            return  # phones append trailers that are not boxes
        # A fragment lists its own frames, so the boxes inside it are checked too.
        position += 8 if kind in (b"moof", b"traf") else length


def _check_flv(file: BinaryIO, size: int) -> None:
    position = int.from_bytes(_read_at(file, 5, 4)) + 4
    while position < size:
        length = _FLV_TAG_HEADER_BYTES + int.from_bytes(_read_at(file, position + 1, 3))
        position += length + 4
        if position > size:
            raise VideoError(_CUT_SHORT)
        if int.from_bytes(_read_at(file, position - 4, 4)) != length:  # a tag ends with its length
            raise VideoError(_BROKEN)


def _check_transport_stream(file: BinaryIO, size: int) -> None:
    if size % _TS_PACKET_BYTES:
        raise VideoError(_CUT_SHORT)
    file.seek(0)
    while packets := file.read(1024 * _TS_PACKET_BYTES):
        if packets[::_TS_PACKET_BYTES].strip(_TS_SYNC):
            raise VideoError(_BROKEN)


def _check_riff(file: BinaryIO, size: int) -> None:
    position = 0
    while position + 8 <= size:
        kind, length = struct.unpack("<4sI", _read_at(file, position, 8))
        if kind != b"RIFF" or length == _RIFF_UNKNOWN_LENGTH:
            return
        if position + 8 + length > size:
            raise VideoError(_CUT_SHORT)
        position += 8 + length + length % 2


def _check_matroska(file: BinaryIO, size: int) -> None:
    """Check every block's length, since FFmpeg skips from a broken one to the next cluster."""
    position, end = 0, size
    while position < end:
        kind = _matroska_field(file, position)
        field = _matroska_field(file, position + len(kind))
        position += len(kind) + len(field)
        unknown = (1 << 7 * len(field)) - 1  # what a live recording writes as a length
        length = int.from_bytes(field) & unknown
        if length == unknown and kind in (_MATROSKA_SEGMENT, _MATROSKA_CLUSTER):
            continue
        if position + length > end:
            raise VideoError(_CUT_SHORT if kind == _MATROSKA_SEGMENT or end == size else _BROKEN)
        if kind == _MATROSKA_SEGMENT:
            end = position + length
        elif kind != _MATROSKA_CLUSTER:
            position += length


def _matroska_field(file: BinaryIO, position: int) -> bytes:
    """An element's id or length, whose first set bit gives its width."""
    data = _read_at(file, position, 8)
    width = 9 - data[0].bit_length() if data else 1
    if width > 8:
        raise VideoError(_BROKEN)
    if width > len(data):
        raise VideoError(_CUT_SHORT)
    return data[:width]
