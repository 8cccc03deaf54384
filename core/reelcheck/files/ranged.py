"""Reading a remote file by ranges: as a seekable stream, or into a partial copy on disk."""

import io
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from reelcheck.errors import SourceUnavailableError
from reelcheck.video.partial import BLOCK_BYTES, missing_among

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Reading and discarding this many bytes takes about as long as making a new request.
_SKIPPED_BYTES = 1 << 20
_BLOCKS_IN_A_REQUEST = (4 << 20) // BLOCK_BYTES
_PARALLEL_REQUESTS = 8


def fill_blocks(
    path: Path, size: int, blocks: Sequence[int], read: Callable[[range], bytes]
) -> None:
    """Add those of these ascending blocks that it lacks to a partial copy (see `video.partial`)."""

    def copy(run: range) -> None:
        span = range(run.start * BLOCK_BYTES, min(run.stop * BLOCK_BYTES, size))
        content = read(span)
        with path.open("r+b") as own:
            own.seek(span.start)
            own.write(content)

    with path.open("r+b") as file, ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        runs = list(_runs(missing_among(blocks, file.fileno(), size)))
        list(pool.map(copy, runs))
        os.fsync(file.fileno())  # or after a power cut, a block might be marked and yet be empty
        for run in runs:
            file.seek(size + run.start)
            file.write(b"\1" * len(run))


def _runs(blocks: Sequence[int]) -> Iterator[range]:
    """Group ascending blocks into runs of neighbours, each for one request."""
    first = 0
    for after, block in enumerate(blocks, start=1):
        is_last = after == len(blocks) or blocks[after] != block + 1
        if is_last or after - first == _BLOCKS_IN_A_REQUEST:
            yield range(blocks[first], block + 1)
            first = after


def open_ranged(
    blocks_from: Callable[[int], Generator[bytes]], size: Callable[[], int], *, skips: bool = True
) -> BinaryIO:
    """A buffered stream over `blocks_from(offset)`, which yields a file's bytes from there on.

    It keeps one request open for as long as it can. Nothing is requested before the first read,
    and `size` is called only to seek from the end. With `skips`, a short seek forwards reads on and
    makes no new request.
    """
    return io.BufferedReader(RangedFile(blocks_from, size, skips))


class RangedFile(io.RawIOBase):
    """The raw stream of `open_ranged`. It retries after an outage as long as it makes progress."""

    def __init__(
        self,
        blocks_from: Callable[[int], Generator[bytes]],
        size: Callable[[], int],
        skips: bool = True,
    ) -> None:
        self._blocks_from, self._size = blocks_from, size
        self._skipped_bytes = _SKIPPED_BYTES if skips else 0
        self._blocks = blocks_from(0)
        self._block = memoryview(b"")
        self._requested_from = self._received_to = self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._position if whence == io.SEEK_CUR else self._size()
        if offset < 0:
            raise OSError("cannot seek before the start")
        self._position = offset
        return offset

    def readinto(self, buffer: "WriteableBuffer") -> int:
        ahead = self._position - self._received_to
        if not -len(self._block) <= ahead <= (self._skipped_bytes if self._block else 0):
            self._request()
        while self._position >= self._received_to:
            try:
                block = next(self._blocks, None)
            except SourceUnavailableError:
                made_progress = self._received_to > self._requested_from
                self._request()
                if made_progress:
                    continue
                raise
            if block is None:
                return 0
            self._block = memoryview(block)
            self._received_to += len(block)
        target = memoryview(buffer)
        part = self._block[self._position - self._received_to :][: len(target)]
        target[: len(part)] = part
        self._position += len(part)
        return len(part)

    def close(self) -> None:
        self._blocks.close()
        super().close()

    def _request(self) -> None:
        self._blocks.close()
        self._blocks, self._block = self._blocks_from(self._position), memoryview(b"")
        self._requested_from = self._received_to = self._position
