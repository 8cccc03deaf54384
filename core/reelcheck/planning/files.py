"""Checksums of videos and weights, remembered so that an unchanged file is read once."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from reelcheck import digests, locations, s3
from reelcheck.errors import InputError, IntegrityError, raise_problems
from reelcheck.schema import Document
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document

# A plan that is interrupted loses at most this many checksums.
_BATCH = 256


class _Remembered(Document):
    checksums: dict[str, str]  # by the digest of a location and its stamp


@dataclass(frozen=True, slots=True)
class FileVersion:
    location: str
    stamp: str
    checksum: str

    def require_unchanged(self) -> None:
        # Another node may hold its own copy of the same bytes, with other times.
        if locations.stamp(self.location) != self.stamp:
            self._require_checksum(self.location)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A local path to exactly these bytes."""
        if not s3.is_s3(self.location):
            yield Path(self.location)
            self.require_unchanged()
            return
        with tempfile.TemporaryDirectory(prefix="reelcheck-") as folder:
            path = Path(folder, "media" + PurePosixPath(self.location).suffix)
            self.download(path)
            yield path

    def download(self, path: Path) -> None:
        locations.download(self.location, path)
        self._require_checksum(str(path))

    def _require_checksum(self, location: str) -> None:
        if locations.checksum(location) != self.checksum:
            raise InputError(f"{self.location}: changed since the run was planned; run again")


def stamp_files(files: Iterable[str]) -> dict[str, str | InputError]:
    """Each file's stamp, or why it has none."""

    def attempt(location: str) -> tuple[str, str | InputError]:
        try:
            return location, locations.stamp(location)
        except InputError as error:
            return location, error

    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        return dict(pool.map(attempt, files))


def checksum_files(stamps: Mapping[str, str], memory: Store) -> dict[str, FileVersion]:
    keys = {location: digests.of_values(location, stamp) for location, stamp in stamps.items()}
    problems = []

    def compute(location: str) -> dict[str, str]:
        try:
            checksum = locations.checksum(location)
            if locations.stamp(location) != stamps[location]:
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
    return {file: FileVersion(file, stamp, known[keys[file]]) for file, stamp in stamps.items()}


def _merged(parts: Iterable[dict[str, str]]) -> dict[str, str]:
    return {key: value for part in parts for key, value in part.items()}
