"""A remote video of which this node holds only some blocks.

They lie at their own offsets in a sparse file. After the video's last byte, that file has one byte
for each block, which is set once the block is there. A decoder process reads the file, and asks its
parent for what is missing, so it needs no credentials and sees none of the network's errors.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK_BYTES = 1 << 15
# A read that nobody foresaw is usually followed by the next, and a request takes longer than this.
_READ_AHEAD_BYTES = 3 * BLOCK_BYTES


class WholeFileNeededError(Exception):
    """Some blocks will not do for this request, so it must be made again with the whole file."""


@dataclass(frozen=True)
class PartialVideo:
    """The sparse file, and the ways to add blocks to it and to get a whole copy instead."""

    path: Path
    size: int  # of the video
    fetch: Callable[[Sequence[int]], None]  # takes blocks' numbers, in ascending order
    whole: Callable[[], Path]

    def require(self, spans: Iterable[range]) -> None:
        """Fetch the missing bytes of these spans, unless they are most of the video."""
        blocks = sorted({block for span in spans for block in blocks_of(span, self.size)})
        with self.path.open("rb") as file:
            missing = missing_among(blocks, file.fileno(), self.size)
        if 2 * len(missing) * BLOCK_BYTES > self.size:
            raise WholeFileNeededError
        if missing:
            self.fetch(missing)


VideoFile = Path | PartialVideo


def whole_file(video: VideoFile) -> Path:
    """A path to all of a video. In a decoder process, a partial one ends the request instead."""
    return video.whole() if isinstance(video, PartialVideo) else video


def blocks_of(span: range, size: int) -> range:
    """The numbers of the blocks that hold these bytes of a video of `size` bytes."""
    return range(span.start // BLOCK_BYTES, -(-min(span.stop, size) // BLOCK_BYTES))


def missing_among(blocks: Sequence[int], descriptor: int, size: int) -> list[int]:
    """Those of these ascending blocks that a sparse file lacks."""
    if not blocks:
        return []
    count = blocks[-1] + 1 - blocks[0]
    marks = os.pread(descriptor, count, size + blocks[0]).ljust(count, b"\0")
    return [block for block in blocks if not marks[block - blocks[0]]]


class PartialReader(io.RawIOBase):
    """A partial video as a stream. A read that touches no byte of `real` gives zeros, for free."""

    def __init__(self, video: PartialVideo, descriptor: int) -> None:
        self._video, self._descriptor, self._position = video, descriptor, 0
        self.real = range(video.size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._video.size}
        if origin[whence] + offset < 0:
            raise OSError("cannot seek before the start")
        self._position = origin[whence] + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        span = range(self._position, min(self._position + len(target), self._video.size))
        is_real = span and span.start < self.real.stop and self.real.start < span.stop
        target[: len(span)] = self.bytes_at(span) if is_real else bytes(len(span))
        self._position += len(span)
        return len(span)

    def bytes_at(self, span: range) -> bytes:
        """The video's true bytes, which are fetched if need be."""
        size = self._video.size
        if missing_among(blocks_of(span, size), self._descriptor, size):
            self._video.fetch(blocks_of(range(span.start, span.stop + _READ_AHEAD_BYTES), size))
        return os.pread(self._descriptor, len(span), span.start)


@contextmanager
def open_bytes(video: VideoFile) -> Iterator[tuple[BinaryIO, int]]:
    """Give a video as a stream, with its size. A partial one's is a `PartialReader`."""
    if isinstance(video, PartialVideo):
        with video.path.open("rb") as sparse:
            yield cast(BinaryIO, PartialReader(video, sparse.fileno())), video.size
    else:
        # Opened by descriptor, the file has no name for FFmpeg to guess a format from.
        with video.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            yield file, os.fstat(file.fileno()).st_size
