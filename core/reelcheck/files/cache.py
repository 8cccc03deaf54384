"""This node's cache of videos, shared by its processes and kept under a size limit.

A finished file is named KEY.SIZE, and each process that uses it holds a shared lock on it. A file
that is still being written lies in a folder KEY.SIZE.part, which its writer locks. The kernel
releases a killed process's locks, so whatever can be locked is safe to delete. Files are added,
renamed and deleted only under a lock on the cache's folder.

A sparse file, which grows while it is in use, is named KEY.0 and counts as the room that it takes.
"""

import fcntl
import math
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from reelcheck.errors import DiskError

FOLDER_VARIABLE = "REELCHECK_CACHE"
BOUND_VARIABLE = "REELCHECK_CACHE_GB"
DEFAULT_GB = 20
_PART = ".part"
_ENTRY = re.compile(r"[0-9a-f]+\.([0-9]+)(\.part)?")
# Freeing more room than one file needs saves sorting all the files by age for each new one.
_TRIMMED_SHARE = 0.95
_STAT_BLOCK_BYTES = 512
_FILES_FOR_EACH_UNCHECKED_USE = 16


def cache_root() -> Path:
    """The folder that holds all of this node's caches."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "reelcheck")
    return Path(os.environ.get(FOLDER_VARIABLE) or default).expanduser().absolute()


@dataclass(frozen=True)
class Cache:
    """A folder of files, from which the least recently used are deleted past `max_bytes`."""

    folder: Path
    max_bytes: int

    @classmethod
    def of_this_node(cls) -> "Cache":
        """The cache that the environment variables describe."""
        given = os.environ.get(BOUND_VARIABLE) or str(DEFAULT_GB)
        with suppress(ValueError):
            if 0 <= float(given) < math.inf:
                return cls(cache_root() / "videos", round(float(given) * 1e9))
        raise DiskError(f"{BOUND_VARIABLE} must be a number of gigabytes, not {given}")

    @classmethod
    def for_archives(cls) -> "Cache":
        """The cache of files from archives. It evicts none unless someone has set a limit.

        Benchmarks are larger than the default limit, and would be fetched again for each model.
        """
        if os.environ.get(BOUND_VARIABLE):
            return cls.of_this_node()
        return cls(cache_root() / "benchmarks", sys.maxsize)

    def require_room(self, sizes: Mapping[str, int]) -> None:
        """Raise `DiskError` unless the disk has room for the files, by key, that it lacks."""
        with self._explained(), self._names_locked():
            used, _ = self._trim()
            lacking = [size for key, size in sizes.items() if not self._path(key, size).exists()]
            free = shutil.disk_usage(self.folder).free
        # Past the limit, new files take the place of old ones.
        needed = min(sum(lacking), self.max_bytes - used)
        if needed > free:
            raise DiskError(
                f"the videos to download need {needed / 1e9:,.1f} GB in {self.folder}, which has "
                f"{free / 1e9:,.1f} GB free. Make room, set {FOLDER_VARIABLE} to a larger disk, "
                f"lower dataset.limit, or set {BOUND_VARIABLE} to keep only so many gigabytes"
            )

    @contextmanager
    def hold(self, key: str, size: int, make: Callable[[Path], object]) -> Iterator[Path]:
        """Give the path of the file for `key`, which is not deleted before the block ends.

        If the file is absent, one caller writes it with `make` while the others wait.
        """
        path = self._path(key, size)
        with self._trimmed_afterwards(), ExitStack() as in_use:
            with self._explained():
                self._acquire(path, size, make, in_use)
            yield path

    @contextmanager
    def adding(self, size: int) -> Iterator[tuple[Path, Callable[[str], None]]]:
        """Give a path to write a new file to, and a function that keeps it under a key.

        This is for a file whose key, its checksum, is known only once it has been written.
        """
        part = self.folder / f"{uuid.uuid4().hex}.{size}{_PART}"
        with self._trimmed_afterwards(), self._explained(), ExitStack() as making:
            with self._names_locked():
                self._claim(part, size, making)
            yield part / "file", lambda key: self._publish(part, self._path(key, size), making)

    def has(self, key: str, size: int) -> bool:
        """Whether the file is there now. Only `hold` keeps it there."""
        with self._explained():
            return self._path(key, size).exists()

    def hold_sparse(self, key: str) -> AbstractContextManager[Path]:
        """`hold` for a file that starts empty, and is written to in `growing`."""
        return self.hold(key, 0, Path.touch)

    @contextmanager
    def growing(self, key: str, added: int) -> Iterator[None]:
        """Wait for the turn to add at most so many bytes to a sparse file. Keys share 256 locks."""
        lock = self.folder.with_name(f".{self.folder.name}.locks") / key[:2]
        with self._trimmed_afterwards(added), self._explained():
            lock.mkdir(parents=True, exist_ok=True)
            with _opened(lock) as descriptor:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield

    def _path(self, key: str, size: int) -> Path:
        return self.folder / f"{key}.{size}"

    def _acquire(
        self, path: Path, size: int, make: Callable[[Path], object], in_use: ExitStack
    ) -> None:
        part = path.with_name(path.name + _PART)
        while True:
            with ExitStack() as making:
                with self._names_locked():
                    if path.exists():
                        return _use(path, in_use)
                    is_claimed = self._claim(part, size, making)
                    other_maker = None if is_claimed else making.enter_context(_opened(part))
                if other_maker is not None:
                    fcntl.flock(other_maker, fcntl.LOCK_SH)
                    continue
                make(part / "file")
                return self._publish(part, path, in_use)

    def _claim(self, part: Path, size: int, making: ExitStack) -> bool:
        """Take the right to write a file. Returns False if a live process already has it."""
        if part.exists() and not _delete_if_free(part):
            return False
        part.mkdir()
        fcntl.flock(making.enter_context(_opened(part)), fcntl.LOCK_EX)
        self._trim_if_due(added=size)
        return True

    def _publish(self, part: Path, path: Path, in_use: ExitStack) -> None:
        """Give a finished file its final name, and mark it as in use."""
        with _opened(part / "file") as descriptor:
            os.fsync(descriptor)
        with self._names_locked():
            if not path.exists():  # a plan may have added it meanwhile
                (part / "file").rename(path)
            shutil.rmtree(part)
            _use(path, in_use)

    def _trim_if_due(self, added: int = 0) -> None:
        """Trim the cache if it may be over its limit, or has not been listed for a while.

        Listing the folder at every use would take time in the square of the number of files. So a
        small file holds an upper bound on their total size, and the number of uses left before the
        next listing.
        """
        note, total, uses_left = self.folder.with_name(f".{self.folder.name}.usage"), 0, 0
        with suppress(FileNotFoundError, ValueError):
            total, uses_left = map(int, note.read_text().split())
        if uses_left > 0 and total + added <= self.max_bytes:
            total, uses_left = total + added, uses_left - 1
        else:
            total, files = self._trim()
            uses_left = files // _FILES_FOR_EACH_UNCHECKED_USE
        note.write_text(f"{total} {uses_left}")

    def _trim(self) -> tuple[int, int]:
        """Delete files until the rest fit. Returns the bytes left and the number of files seen.

        A file larger than the limit evicts no other, and is deleted once it is not in use.
        """
        sizes, oversized = {}, 0
        for name in os.listdir(self.folder):  # noqa: PTH208 (far quicker)
            if entry := _ENTRY.fullmatch(name):
                size = int(entry[1]) or (self.folder / name).stat().st_blocks * _STAT_BLOCK_BYTES
                fits = size <= self.max_bytes
                is_gone = (entry[2] or not fits) and _delete_if_free(self.folder / name)
                if fits and not is_gone:
                    sizes[name] = size
                elif not is_gone:
                    oversized += size
        total = sum(sizes.values())
        if total > self.max_bytes:
            for name in sorted(sizes, key=lambda name: (self.folder / name).stat().st_mtime_ns):
                if total > _TRIMMED_SHARE * self.max_bytes and _delete_if_free(self.folder / name):
                    total -= sizes[name]
        return total + oversized, len(sizes)

    @contextmanager
    def _trimmed_afterwards(self, added: int = 0) -> Iterator[None]:
        try:
            yield
        finally:
            with self._explained(), self._names_locked():
                self._trim_if_due(added)

    @contextmanager
    def _names_locked(self) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _opened(self.folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, DiskError) as error:
            raise DiskError(
                f"the video cache {self.folder} cannot be written "
                f"({getattr(error, 'strerror', None) or error}); make room, lower "
                f"{BOUND_VARIABLE}, or set {FOLDER_VARIABLE} to another folder"
            ) from error


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    """Open a descriptor to lock. Each has its own lock, so threads exclude each other too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _use(path: Path, in_use: ExitStack) -> None:
    """Lock a file against deletion until `in_use` closes, and mark it as recently used."""
    fcntl.flock(in_use.enter_context(_opened(path)), fcntl.LOCK_SH)
    now = time.time_ns()  # finer than the file system's own clock
    os.utime(path, ns=(now, now))


def _delete_if_free(path: Path) -> bool:
    with _opened(path) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return True
