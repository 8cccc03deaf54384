"""An archive's parts as one stream."""

import posixpath
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from tarfile import BLOCKSIZE
from typing import BinaryIO

from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.files.archives.finding import Archive
from reelcheck.files.ranged import open_ranged
from reelcheck.files.transfers import Transfer, tracked

_TAR_END = bytes(2 * BLOCKSIZE)


@contextmanager
def open_joined(archive: Archive) -> Iterator[BinaryIO]:
    sizes = {part: locations.fingerprint(part).size for part in archive.parts}
    _require_whole_parts(sizes)
    total = sum(sizes.values())
    with (
        tracked(f"Unpacking {posixpath.basename(archive.name)}", total) as transfer,
        open_ranged(partial(_blocks, sizes, transfer), lambda: total) as stream,
    ):
        yield stream


def _blocks(sizes: dict[str, int], transfer: Transfer, start: int) -> Generator[bytes]:
    transfer.done_bytes = start
    for part, size in sizes.items():
        if start < size:
            with locations.open_binary(part, max(0, start)) as stream:
                while block := stream.read(1 << 18):
                    transfer.advance(len(block))
                    yield block
        start -= size


def _require_whole_parts(sizes: dict[str, int]) -> None:
    """A tar that lacks whole blocks can read as a sound one; any other loss breaks a header."""
    run: list[str] = []
    for number, (part, size) in enumerate(sizes.items(), 1):
        if not size:
            raise InputError(f"{part}: the file is empty")
        run.append(part)
        if number == len(sizes) or _ends_a_tar(part, size):
            usual = max(sizes[member] for member in run)
            for inner in run[:-1]:
                if sizes[inner] < usual and (usual - sizes[inner]) % BLOCKSIZE == 0:
                    raise InputError(
                        f"{inner}: cut short, at {sizes[inner]:,} bytes where other parts "
                        f"have {usual:,}"
                    )
            run = []


def _ends_a_tar(part: str, size: int) -> bool:
    with locations.open_binary(part, max(0, size - len(_TAR_END))) as stream:
        return not any(stream.read())
