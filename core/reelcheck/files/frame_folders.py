"""A folder of JPEG or PNG frames as one video: their order, checksum and video file."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import InputError, VideoError
from reelcheck.files import locations, s3
from reelcheck.files.cache import Cache
from reelcheck.files.sources import Entries, Fingerprint
from reelcheck.files.transfers import OnBytes

_FRAME_KINDS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_OTHER_MEDIA = {".avi", ".bmp", ".gif", ".mkv", ".mov", ".mp4", ".tif", ".tiff", ".webm", ".webp"}
_MAX_BYTES = 1 << 27
# One pool for all the folders that are being read at once. Its threads start on first use.
_readers = ThreadPoolExecutor(s3.PARALLEL_REQUESTS)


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
    frames = _read_frames(folder, checksums, on_bytes)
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
        join_frames(_read_frames(folder, checksums, on_bytes), rate, path)
    except VideoError as error:
        raise InputError(f"{folder}: {error}") from error
    return digests.of_values(*checksums)


def _read_frames(
    folder: str, checksums: list[str], on_bytes: OnBytes
) -> Iterator[tuple[str, bytes]]:
    """Yield each frame's name and bytes in playing order, and add its checksum to `checksums`."""

    def read(name: str) -> tuple[str, bytes]:
        return name, locations.read_bytes(f"{folder.rstrip('/')}/{name}", _MAX_BYTES, on_bytes)

    if not (entries := locations.entries_in(folder)):
        raise InputError(f"{folder}: not found")
    names = list(frames_among(entries, folder))
    for start in range(0, len(names), s3.PARALLEL_REQUESTS):
        for name, content in _readers.map(read, names[start : start + s3.PARALLEL_REQUESTS]):
            checksums.append(digests.of_bytes(content))
            yield name, content


def frames_among(entries: Entries, folder: str) -> dict[str, Fingerprint]:
    """The frames' fingerprints by name, in playing order, without hidden files or notes."""
    kinds: dict[str, list[str]] = {}
    for name in sorted(entries):
        suffix = posixpath.splitext(name)[1].lower()
        if not name.startswith(".") and (suffix in _FRAME_KINDS or suffix in _OTHER_MEDIA):
            kinds.setdefault(_FRAME_KINDS.get(suffix, suffix), []).append(name)
    if not kinds.keys() & _FRAME_KINDS.values():
        raise InputError(f"{folder}: a folder that holds no .jpg or .png frames")
    names, *others = kinds.values()
    if others:
        raise InputError(
            f"{folder}: a folder of frames must hold one kind, not {names[0]} and {others[0][0]}"
        )
    frames = {}
    for name in _in_order(names, folder):
        if (fingerprint := entries[name]) is None:
            raise InputError(f"{folder}: its frame {name} is a folder or a broken link")
        frames[name] = fingerprint
    return frames


def _in_order(names: list[str], folder: str) -> list[str]:
    """Sort frames by the number in their names. An unclear order or a gap is an error."""
    # Text lies at the even places, and numbers at the odd ones.
    parts = {name: re.split("([0-9]+)", posixpath.splitext(name)[0].lower()) for name in names}
    numbers = {name: [int(number) for number in parts[name][1::2]] for name in names}
    ordered = sorted(names, key=numbers.__getitem__)
    places, steps = set(), {}
    for first, second in pairwise(ordered):
        changes = [b - a for a, b in zip(numbers[first], numbers[second], strict=False)]
        places |= {place for place, change in enumerate(changes) if change}
        if parts[first][::2] != parts[second][::2] or not any(changes) or len(places) > 1:
            raise InputError(
                f"{folder}: the order of {first} and {second} is not clear; "
                "frames' names must differ in one number, and in nothing else"
            )
        steps[first, second] = sum(changes)
    # After a gap, every frame would be shown too early. Steps of 33 and 34, or of 5, are no gap.
    usual = min(steps.values(), default=0)
    for (first, second), step in steps.items():
        if step >= 2 * usual:
            raise InputError(f"{folder}: frames are missing between {first} and {second}")
    return ordered
