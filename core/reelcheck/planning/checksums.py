"""Checksums of videos and weights. They are stored, so that an unchanged file is read only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import InputError, IntegrityError, raise_problems
from reelcheck.files import frame_folders, locations, s3
from reelcheck.files.archives import inside
from reelcheck.files.cache import Cache
from reelcheck.files.sources import Fingerprint, NoSuchFileError
from reelcheck.files.transfers import OnBytes, tracked
from reelcheck.files.versions import FileVersion
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.store.backends import Store, keys_like
from reelcheck.store.documents import read_document

# A batch is stored as soon as it is read, so an interrupted plan loses only those under way.
_BATCH_FILES = 256
# A batch of large files ends sooner, but has enough of them to keep several requests going.
_BATCH_BYTES, _FEWEST_FILES = 2**31, 8
_MAX_RATE = 1000
# A page of a listing has 1,000 files, and takes about as long as asking for this many one by one.
_FILES_WORTH_A_PAGE = 100


class _StoredChecksums(Document):
    checksums: dict[str, str]  # by the digest of a location and its fingerprint


class _File(NamedTuple):
    location: str
    fingerprint: Fingerprint
    rate: Fraction | None = None  # for a folder of frames

    @property
    def key(self) -> str:
        # A file in an archive is known by that archive's content, at whatever commit.
        location = "" if self.fingerprint.packed else self.location
        return digests.of_values(location, str(self.fingerprint))


@dataclass(frozen=True)
class _Job:
    """How to checksum a file, and where to store the result. It may be sent to another node."""

    read: Callable[[_File, OnBytes], str]
    store: Store
    on_bytes: OnBytes


def fingerprint_videos(videos: Iterable[str]) -> dict[str, Fingerprint | InputError]:
    """The fingerprint of each video file or folder of frames, or the reason why it has none."""
    listed: dict[str, Fingerprint] = {}
    folders = defaultdict(set)
    for video in (videos := list(videos)):
        if s3.is_s3(video):
            folders[locations.parent(video)].add(video)
    for folder, wanted in folders.items():
        if pages := len(wanted) // _FILES_WORTH_A_PAGE:
            with suppress(InputError):  # the right to read does not imply the right to list
                entries = s3.entries_in(folder, pages)
                listed |= {f"{folder}/{name}": found for name, found in entries.items() if found}

    def attempt(video: str) -> tuple[str, Fingerprint | InputError]:
        try:
            return video, listed.get(video) or _fingerprint_video(video)
        except InputError as error:
            return video, error

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        return dict(pool.map(attempt, videos))


def checksum_files(fingerprints: Mapping[str, Fingerprint], store: Store) -> dict[str, FileVersion]:
    """The present version of each of a model's files, by location."""
    files = [_File(*item) for item in fingerprints.items()]
    checksums = _checksums(files, store, _read_file, "model files", map_here)
    return {file: FileVersion(file, found, checksums[file]) for file, found in fingerprints.items()}


def checksum_videos(
    fingerprints: Mapping[str, Fingerprint],
    rates: Mapping[str, float],
    store: Store,
    parallel_map: ParallelMap = map_here,
) -> dict[str, FileVersion]:
    """The present version of each video, by location. Only a folder of frames needs a rate.

    Videos in S3 are read where `parallel_map` runs them. They stay in that node's cache if it
    could hold them all.
    """
    folders = sorted(video for video, found in fingerprints.items() if found.is_frame_folder)
    advice = f"give it in the `fps` column, from {1 / _MAX_RATE} to {_MAX_RATE}"
    unrated = [name for name in folders if not 1 / _MAX_RATE <= rates.get(name, 0) <= _MAX_RATE]
    raise_problems([f"{name}: a folder of frames needs their rate; {advice}" for name in unrated])
    exact = {folder: Fraction(rates[folder]).limit_denominator(1001) for folder in folders}
    files = [_File(video, found, exact.get(video)) for video, found in fingerprints.items()]
    read = partial(_read_video, _size(file for file in files if s3.is_s3(file.location)))
    checksums = _checksums(files, store, read, "videos", parallel_map)
    for video, rate in exact.items():
        checksums[video] = frame_folders.checksum_at(rate, checksums[video])
    return {
        video: FileVersion(video, found, checksums[video], exact.get(video))
        for video, found in fingerprints.items()
    }


def _fingerprint_video(location: str) -> Fingerprint:
    try:
        return locations.fingerprint(location)
    except NoSuchFileError:
        if entries := locations.entries_in(location):
            return frame_folders.fingerprint(entries, location)
        raise


def _read_file(file: _File, on_bytes: OnBytes) -> str:
    return locations.checksum(file.location, on_bytes)


def _read_video(bytes_in_s3: int, file: _File, on_bytes: OnBytes) -> str:
    video, found, rate = file
    if rate:
        return frame_folders.digest_content(video, rate, found.size, on_bytes)
    if found.packed:
        with inside.held(found, on_bytes) as path:
            return locations.checksum(str(path))
    if not locations.is_remote(video):
        return _read_file(file, on_bytes)
    cache = Cache.of_this_node()
    # A node reads dozens at once. They would overfill its disk, and be evicted before their use.
    if s3.is_s3(video) and bytes_in_s3 > cache.max_bytes:
        return _read_file(file, on_bytes)
    with cache.adding(found.size) as (path, keep_as):
        locations.download(video, path, on_bytes)
        keep_as(checksum := locations.checksum(str(path)))
    return checksum


def _checksums(
    files: Sequence[_File],
    store: Store,
    read: Callable[[_File, OnBytes], str],
    kind: str,
    parallel_map: ParallelMap,
) -> dict[str, str]:
    """Each file's checksum: the one that its source lists, or a stored one, or else a new one."""
    known = _stored_checksums(store)
    unknown = [file for file in files if not (file.fingerprint.checksum or file.key in known)]
    if packed := [file.fingerprint for file in unknown if file.fingerprint.packed]:
        inside.require_room(packed)
    # Another node may see a path with other times, and the room for archives was checked here.
    shared = _batches([file for file in unknown if s3.is_s3(file.location)])
    own = _batches([file for file in unknown if not s3.is_s3(file.location)])
    if len(shared) == 1:  # sending it elsewhere would save no time
        shared, own = [], own + shared
    is_remote = any(locations.is_remote(file.location) for file in unknown)
    action, done = "Downloading" if is_remote else "Checksumming", 0
    problems: list[str] = []
    with tracked(f"{action} {kind}", _size(unknown)) as transfer:
        job = _Job(read, store, transfer.advance)
        for run, batches in ((map_here, own), (parallel_map, shared)):
            results = run(_checksum_batch, job, batches) if batches else ()
            for batch, (fresh, failures) in zip(batches, results, strict=True):
                known |= fresh
                problems += failures
                done += _size(batch)
                transfer.done_bytes = done  # another node has advanced only its own copy
    raise_problems(sorted(problems))
    return {file.location: file.fingerprint.checksum or known[file.key] for file in files}


def _stored_checksums(store: Store) -> dict[str, str]:
    def recall(key: str) -> dict[str, str]:
        with suppress(IntegrityError):  # its files are simply read again
            return read_document(store, key, _StoredChecksums, key.removesuffix(".json")).checksums
        return {}

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        return _merged(pool.map(recall, keys_like(store, r"[0-9a-f]{64}\.json")))


def _batches(files: Sequence[_File]) -> list[list[_File]]:
    batches: list[list[_File]] = []
    count = size = 0
    for file in files:
        if count in (0, _BATCH_FILES) or (size >= _BATCH_BYTES and count >= _FEWEST_FILES):
            batches.append([])
            count = size = 0
        batches[-1].append(file)
        count, size = count + 1, size + file.fingerprint.size
    return batches


def _checksum_batch(job: _Job, batch: Sequence[_File]) -> tuple[dict[str, str], list[str]]:
    """Store the checksums of these files. Returns them by key, and why any other file has none."""
    problems: list[str] = []

    def compute(file: _File) -> dict[str, str]:
        try:
            checksum = job.read(file, job.on_bytes)
            if _fingerprint_video(file.location) != file.fingerprint:
                raise InputError(f"{file.location}: changed while it was being read")
        except InputError as error:
            problems.append(str(error))
            return {}
        return {file.key: checksum}

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        if fresh := _merged(pool.map(compute, batch)):
            content = _StoredChecksums(checksums=fresh).to_bytes()
            job.store.put(f"{digests.of_bytes(content)}.json", content)
    return fresh, problems


def _size(files: Iterable[_File]) -> int:
    return sum(file.fingerprint.size for file in files)


def _merged(parts: Iterable[dict[str, str]]) -> dict[str, str]:
    return {key: value for part in parts for key, value in part.items()}
