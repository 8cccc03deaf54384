"""A folder of frames as one video: its fingerprint, its checksum and its video file."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import InputError, VideoError
from reelcheck.files import locations
from reelcheck.files.cache import Cache
from reelcheck.files.frame_folders import frames_among, read_frames
from reelcheck.files.sources import Entries, Fingerprint
from reelcheck.files.transfers import OnBytes


def fingerprint(entries: Entries, folder: str) -> Fingerprint:
    """One fingerprint for all the frames among a folder's entries."""
    frames = frames_among(entries, folder)
    size = sum(frame.size for frame in frames.values())
    if all(checksums := [frame.checksum for frame in frames.values()]):
        content = digests.of_values(*checksums)
        return Fingerprint(f"sha256:{content}", size, content, is_frame_folder=True)
    version = digests.of_values({name: str(frame) for name, frame in frames.items()})
    return Fingerprint(version, size, is_frame_folder=True)


def checksum_at(rate: Fraction, content: str) -> str:
    """The checksum of the video that shows the frames with the digest `content` at this rate."""
    return digests.of_values("frames", content, str(rate))


def digest_content(folder: str, rate: Fraction, size: int, on_bytes: OnBytes) -> str:
    """A digest of the frames' bytes and order, but not of their names.

    Remote frames are kept in the cache as a video, so that they are downloaded only once.
    """
    from reelcheck.video.join import join_frames  # imports PyAV and Pillow

    checksums: list[str] = []
    frames = _checksummed_frames(folder, checksums, on_bytes)
    if locations.is_remote(folder):
        # A damaged frame fails its video's questions later, and not the plan.
        with suppress(VideoError), Cache.of_this_node().adding(size) as (path, keep_as):
            join_frames(frames, rate, path)
            keep_as(checksum_at(rate, digests.of_values(*checksums)))
    deque(frames, maxlen=0)
    return digests.of_values(*checksums)


def write_video(folder: str, rate: Fraction, path: Path, on_bytes: OnBytes) -> str:
    """Write the frames to `path` as a video, and return their digest as `digest_content` does."""
    from reelcheck.video.join import join_frames

    checksums: list[str] = []
    try:
        join_frames(_checksummed_frames(folder, checksums, on_bytes), rate, path)
    except VideoError as error:
        raise InputError(f"{folder}: {error}") from error
    return digests.of_values(*checksums)


def _checksummed_frames(
    folder: str, checksums: list[str], on_bytes: OnBytes
) -> Iterator[tuple[str, bytes]]:
    """Yield each frame's name and bytes, and append its checksum to `checksums`."""
    for name, content in read_frames(folder):
        checksums.append(digests.of_bytes(content))
        on_bytes(len(content))
        yield name, content
