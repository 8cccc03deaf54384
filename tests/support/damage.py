"""Damaging files, and looking at what a command left in a folder."""

from contextlib import contextmanager
from pathlib import Path


@contextmanager
def flipped(path, random):
    """One bit of the file is flipped within the block."""
    whole = path.read_bytes()
    content, bit = bytearray(whole), random.randrange(8 * len(whole))
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)
    try:
        yield bit
    finally:
        path.write_bytes(whole)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
