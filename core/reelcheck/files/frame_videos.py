"""A folder of frames as one video: its stamp, its checksum and its file."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import InputError, VideoError
from reelcheck.files import locations
from reelcheck.files.cache import Cache
from reelcheck.files.frame_folders import frames_among, read_frames
from reelcheck.video.join import join_frames

_STAMP = ":frames:"


def stamp(entries: Mapping[str, str | None], folder: str) -> str:
    frames = frames_among(entries, folder)
    size = sum(map(locations.size_in, frames.values()))
    listed = [locations.checksum_in(stamp) for stamp in frames.values()]
    mark = f"sha256:{digests.of_values(*listed)}" if all(listed) else digests.of_values(frames)
    return f"{mark}{_STAMP}{size}"


def is_stamp(stamp: str) -> bool:
    return _STAMP in stamp


def checksum_at(rate: Fraction, content: str) -> str:
    """`content` digests the frames' bytes and order, but not their names."""
    return digests.of_values("frames", content, str(rate))


def digest_content(folder: str, rate: Fraction, size: int) -> str:
    """Frames that have to be fetched for it stay in the cache, as a video."""
    checksums: list[str] = []
    frames = _read_noting(folder, checksums)
    if locations.is_remote(folder):
        # A damaged frame fails its video's questions later, and not the plan.
        with suppress(VideoError), Cache.of_this_node().adding(size) as (path, keep_as):
            join_frames(frames, rate, path)
            keep_as(checksum_at(rate, digests.of_values(*checksums)))
    deque(frames, maxlen=0)
    return digests.of_values(*checksums)


def write_video(folder: str, rate: Fraction, path: Path) -> str:
    """Returns the digest of the content that was read."""
    checksums: list[str] = []
    try:
        join_frames(_read_noting(folder, checksums), rate, path)
    except VideoError as error:
        raise InputError(f"{folder}: {error}") from error
    return digests.of_values(*checksums)


def _read_noting(folder: str, checksums: list[str]) -> Iterator[tuple[str, bytes]]:
    for name, content in read_frames(folder):
        checksums.append(digests.of_bytes(content))
        yield name, content
