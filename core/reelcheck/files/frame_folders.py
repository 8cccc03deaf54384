"""Which files of a folder are a video's frames, and in what order."""

import posixpath
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

from reelcheck.errors import InputError
from reelcheck.files import locations, s3
from reelcheck.files.sources import Entries, Fingerprint

_FRAME_KINDS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_OTHER_MEDIA = {".avi", ".bmp", ".gif", ".mkv", ".mov", ".mp4", ".tif", ".tiff", ".webm", ".webp"}
_MAX_FRAME_BYTES = 1 << 27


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


def read_frames(folder: str) -> Iterator[tuple[str, bytes]]:
    def read(name: str) -> tuple[str, bytes]:
        return name, locations.read_bytes(f"{folder.rstrip('/')}/{name}", _MAX_FRAME_BYTES)

    if not (entries := locations.entries_in(folder)):
        raise InputError(f"{folder}: not found")
    names = list(frames_among(entries, folder))
    for start in range(0, len(names), s3.PARALLEL_REQUESTS):
        yield from _readers().map(read, names[start : start + s3.PARALLEL_REQUESTS])


@cache
def _readers() -> ThreadPoolExecutor:
    """One pool for all the folders that are being read at once."""
    return ThreadPoolExecutor(s3.PARALLEL_REQUESTS)


def _in_order(names: list[str], folder: str) -> list[str]:
    def unclear(first: str, second: str) -> InputError:
        return InputError(
            f"{folder}: the order of {first} and {second} is not clear; "
            "frames' names must differ in one number, and in nothing else"
        )

    # Text lies at the even places, and numbers at the odd ones.
    parts = {name: re.split("([0-9]+)", posixpath.splitext(name)[0].lower()) for name in names}
    numbers = {name: [int(number) for number in parts[name][1::2]] for name in names}
    ordered = sorted(names, key=numbers.__getitem__)
    places, steps = set(), {}
    for first, second in pairwise(ordered):
        if parts[first][::2] != parts[second][::2] or numbers[first] == numbers[second]:
            raise unclear(first, second)
        changes = [b - a for a, b in zip(numbers[first], numbers[second], strict=True)]
        places |= {place for place, change in enumerate(changes) if change}
        if len(places) > 1:
            raise unclear(first, second)
        steps[first, second] = sum(changes)
    # Every later frame would be shown too early. Steps of 33 and 34 ms, or of 5 frames, are fine.
    usual = min(steps.values(), default=0)
    for (first, second), step in steps.items():
        if step >= 2 * usual:
            raise InputError(f"{folder}: frames are missing between {first} and {second}")
    return ordered
