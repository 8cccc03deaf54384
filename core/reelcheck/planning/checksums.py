"""Checksums of videos and weights, remembered so that an unchanged file is read once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import InputError, IntegrityError, raise_problems
from reelcheck.files import frame_videos, locations, s3
from reelcheck.files.cache import Cache
from reelcheck.files.versions import FileVersion
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document

# A plan that is interrupted loses at most this many checksums.
_BATCH = 256
_MAX_RATE = 1000
# A page of a listing has 1,000 files, and takes about as long as asking for this many singly.
_FILES_WORTH_A_PAGE = 100


class _Remembered(Document):
    checksums: dict[str, str]  # by the digest of a location and its stamp


def stamp_files(files: Iterable[str]) -> dict[str, str | InputError]:
    """Each file's stamp, or why it has none."""
    return _stamp_all(files, locations.stamp)


def stamp_videos(videos: Iterable[str]) -> dict[str, str | InputError]:
    """As `stamp_files`, but a folder of frames will do. An absent one ends in ": not found"."""
    listed: dict[str, str] = {}
    folders = defaultdict(set)
    for video in (videos := list(videos)):
        if s3.is_s3(video):
            folders[locations.parent(video)].add(video)
    for folder, wanted in folders.items():
        if pages := len(wanted) // _FILES_WORTH_A_PAGE:
            with suppress(InputError):  # a reader need not have the right to list
                entries = locations.entries_in(folder, pages)
                listed |= {f"{folder}/{name}": stamp for name, stamp in entries.items() if stamp}
    unlisted = _stamp_all((video for video in videos if video not in listed), _stamp_video)
    return {video: listed.get(video) or unlisted[video] for video in videos}


def checksum_files(stamps: Mapping[str, str], memory: Store) -> dict[str, FileVersion]:
    checksums = _checksums(stamps, memory, locations.checksum)
    return {file: FileVersion(file, stamp, checksums[file]) for file, stamp in stamps.items()}


def checksum_videos(
    stamps: Mapping[str, str], rates: Mapping[str, float], memory: Store
) -> dict[str, FileVersion]:
    """What has to be fetched for it stays in this node's cache. Only folders need a rate."""
    folders = sorted(video for video, stamp in stamps.items() if frame_videos.is_stamp(stamp))
    raise_problems(
        [
            f"{folder}: a folder of frames needs their rate; give it in the `fps` column, "
            f"from {1 / _MAX_RATE} to {_MAX_RATE}"
            for folder in folders
            if not 1 / _MAX_RATE <= rates.get(folder, 0) <= _MAX_RATE
        ]
    )
    exact = {folder: Fraction(rates[folder]).limit_denominator(1001) for folder in folders}

    def read(video: str) -> str:
        size = locations.size_in(stamps[video])
        if video in exact:
            return frame_videos.digest_content(video, exact[video], size)
        return _fetch(video, size) if locations.is_remote(video) else locations.checksum(video)

    checksums = _checksums(stamps, memory, read)
    checksums |= {
        video: frame_videos.checksum_at(exact[video], checksums[video]) for video in exact
    }
    return {
        video: FileVersion(video, stamp, checksums[video], exact.get(video))
        for video, stamp in stamps.items()
    }


def _stamp_video(location: str) -> str:
    try:
        return locations.stamp(location)
    except InputError as error:
        if locations.is_no_file(error) and (entries := locations.entries_in(location)):
            return frame_videos.stamp(entries, location)
        raise


def _stamp_all(files: Iterable[str], stamp: Callable[[str], str]) -> dict[str, str | InputError]:
    def attempt(location: str) -> tuple[str, str | InputError]:
        try:
            return location, stamp(location)
        except InputError as error:
            return location, error

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        return dict(pool.map(attempt, files))


def _fetch(video: str, size: int) -> str:
    with Cache.of_this_node().adding(size) as (path, keep_as):
        locations.download(video, path)
        checksum = locations.checksum(str(path))
        keep_as(checksum)
    return checksum


def _checksums(
    stamps: Mapping[str, str], memory: Store, read: Callable[[str], str]
) -> dict[str, str]:
    listed = {file: found for file in stamps if (found := locations.checksum_in(stamps[file]))}
    keys = {file: digests.of_values(file, stamps[file]) for file in stamps if file not in listed}
    problems = []

    def compute(location: str) -> dict[str, str]:
        try:
            checksum = read(location)
            if _stamp_video(location) != stamps[location]:
                raise InputError(f"{location}: changed while it was being read")
        except InputError as error:
            problems.append(str(error))
            return {}
        return {keys[location]: checksum}

    def recall(key: str) -> dict[str, str]:
        with suppress(IntegrityError):  # its files are simply read again
            return read_document(memory, key, _Remembered, key.removesuffix(".json")).checksums
        return {}

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        known = _merged(pool.map(recall, memory.list()))
        unknown = [location for location, key in keys.items() if key not in known]
        for start in range(0, len(unknown), _BATCH):
            if fresh := _merged(pool.map(compute, unknown[start : start + _BATCH])):
                content = _Remembered(checksums=fresh).to_bytes()
                memory.put(f"{digests.of_bytes(content)}.json", content)
                known |= fresh
    raise_problems(sorted(problems))
    return listed | {file: known[key] for file, key in keys.items()}


def _merged(parts: Iterable[dict[str, str]]) -> dict[str, str]:
    return {key: value for part in parts for key, value in part.items()}
